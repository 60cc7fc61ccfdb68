//! The safeguards that are taken out, and the tests that must miss each.

pub struct Mutant {
    /// What is taken out.
    pub name: &'static str,
    pub file: &'static str,
    /// It occurs in the file exactly once.
    pub from: &'static str,
    pub to: &'static str,
    /// A test binary, and a filter.
    pub tests: (&'static str, &'static str),
}

const CRASHES: (&str, &str) = ("storage", "crashes::a_crash");
const LOG: (&str, &str) = ("storage", "log::");
const BANK: (&str, &str) = ("database", "simulation::bank");
const LISTS: (&str, &str) = ("database", "simulation::lists");

pub const MUTANTS: &[Mutant] = &[
    Mutant {
        name: "the flush of a commit",
        file: "crates/storage/src/log/mod.rs",
        from: ".and_then(|()| file.sync())",
        to: "",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of a new segment",
        file: "crates/storage/src/log/segment.rs",
        from: "self.file.sync()?;",
        to: "",
        tests: LOG,
    },
    Mutant {
        name: "the flush of a segment's name",
        file: "crates/storage/src/log/segment.rs",
        from: "disk.sync_folder()?;",
        to: "",
        tests: LOG,
    },
    Mutant {
        name: "the flush of a data file",
        file: "crates/storage/src/checkpoint/data_file.rs",
        from: "file.sync().map_err(failed(\"flush\", &name))?;",
        to: "",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of a data file's name",
        file: "crates/storage/src/checkpoint/data_file.rs",
        from: "self.disk.sync_folder()",
        to: "Ok(())",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of the log before a manifest",
        file: "crates/storage/src/checkpoint/mod.rs",
        from: "files.log.flush()?;",
        to: "",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of a manifest",
        file: "crates/storage/src/checkpoint/mod.rs",
        from: "file.sync()",
        to: "Ok(())",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of a manifest's name",
        file: "crates/storage/src/checkpoint/mod.rs",
        from: ".and_then(|()| disk.sync_folder())",
        to: "",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of what a start has read",
        file: "crates/storage/src/log/reader.rs",
        from: "if flushed < at {",
        to: "if false {",
        tests: LOG,
    },
    Mutant {
        name: "the clearing of a torn tail",
        file: "crates/storage/src/log/reader.rs",
        from: "!is_blank(&bytes[at.offset as usize..])",
        to: "false",
        tests: ("storage", "damage::"),
    },
    Mutant {
        name: "the address in a frame's checksum",
        file: "crates/storage/src/format/frame.rs",
        from: "&at.to_number().to_le_bytes()",
        to: "&[]",
        tests: LOG,
    },
    Mutant {
        name: "the check for a concurrent update",
        file: "crates/storage/src/transaction/row_lock.rs",
        from: "self.isolation != Isolation::ReadCommitted",
        to: "false",
        tests: BANK,
    },
    Mutant {
        name: "the check of a serializable transaction's reads",
        file: "crates/storage/src/transaction/mod.rs",
        from: "let Some(validator) = &self.validator else { return shared.commit(",
        to: "let Some(validator) = self.validator.as_ref().filter(|_| false) else { return shared.commit(",
        tests: LISTS,
    },
    Mutant {
        name: "the check of a key that another is writing",
        file: "crates/storage/src/transaction/unique.rs",
        from: "Some(_) if index.is_deferrable() =>",
        to: "Some(Obstacle::Undecided(_)) =>",
        tests: LISTS,
    },
    Mutant {
        name: "a reply's wait for the flush",
        file: "crates/database/src/session/transaction.rs",
        from: "return self.shared.store.wait_durable(position);",
        to: "",
        tests: ("database", "simulation::scripted::a_crash"),
    },
];
