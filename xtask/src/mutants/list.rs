//! The safeguards that are taken out, and the tests that must miss each.

pub struct Mutant {
    /// What is taken out.
    pub name: &'static str,
    pub file: &'static str,
    /// An expression that is in the file exactly once.
    pub from: &'static str,
    pub to: &'static str,
    /// A test binary, and a filter.
    pub tests: (&'static str, &'static str),
}

const CRASHES: (&str, &str) = ("storage", "crashes::a_crash");
const LOG: (&str, &str) = ("storage", "log::");
const SCRIPT: (&str, &str) = ("database", "simulation::scripted::a_crash");
const BANK: (&str, &str) = ("database", "simulation::bank");
const LISTS: (&str, &str) = ("database", "simulation::lists::serializable");

pub const MUTANTS: &[Mutant] = &[
    Mutant {
        name: "the flush of a commit",
        file: "crates/storage/src/log/mod.rs",
        from: "file.sync()",
        to: "Ok(())",
        tests: SCRIPT,
    },
    Mutant {
        name: "the flush of a new segment",
        file: "crates/storage/src/log/segment.rs",
        from: "self.file.sync()",
        to: "Ok(())",
        tests: SCRIPT,
    },
    Mutant {
        name: "the flush of a segment's name",
        file: "crates/storage/src/log/segment.rs",
        from: "disk.sync_folder()",
        to: "Ok(())",
        tests: LOG,
    },
    Mutant {
        name: "the flush of a data file",
        file: "crates/storage/src/checkpoint/data_file.rs",
        from: "file.sync()",
        to: "Ok(())",
        tests: SCRIPT,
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
        from: "files.log.flush()",
        to: "Ok(())",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of a manifest",
        file: "crates/storage/src/checkpoint/mod.rs",
        from: "file.sync()",
        to: "Ok(())",
        tests: SCRIPT,
    },
    Mutant {
        name: "the flush of a manifest's name",
        file: "crates/storage/src/checkpoint/mod.rs",
        from: "disk.sync_folder()",
        to: "Ok(())",
        tests: CRASHES,
    },
    Mutant {
        name: "the flush of what a start has read",
        file: "crates/storage/src/log/reader.rs",
        from: "file.sync()",
        to: "Ok(())",
        tests: ("storage", "log::what_a_start"),
    },
    Mutant {
        name: "the flush of the names that a start has found",
        file: "crates/storage/src/recovery/mod.rs",
        from: "disk.sync_folder()",
        to: "Ok(())",
        tests: LOG,
    },
    Mutant {
        name: "the rewriting of what a failed flush has left",
        file: "crates/storage/src/log/reader.rs",
        from: "flushed < at",
        to: "false",
        tests: LOG,
    },
    Mutant {
        name: "the clearing of a torn tail",
        file: "crates/storage/src/log/reader.rs",
        from: "is_blank(&bytes[at.offset as usize..])",
        to: "true",
        tests: ("storage", "damage::a_commit"),
    },
    Mutant {
        name: "the address in a frame's checksum",
        file: "crates/storage/src/format/frame.rs",
        from: "at.to_number()",
        to: "0",
        tests: LOG,
    },
    Mutant {
        name: "a reply's wait for the flush",
        file: "crates/database/src/session/transaction.rs",
        from: "self.shared.store.wait_durable(position)",
        to: "Ok(())",
        tests: SCRIPT,
    },
    Mutant {
        name: "a reply's wait for a sequence's ceiling",
        file: "crates/database/src/session/transaction.rs",
        from: "position.max(self.context.draws.position())",
        to: "position",
        tests: ("database", "durability::"),
    },
    Mutant {
        name: "the wait for a locked row",
        file: "crates/storage/src/transaction/row_lock.rs",
        from: "blockers.is_empty()",
        to: "true",
        tests: BANK,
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
        file: "crates/storage/src/serializable/mod.rs",
        from: "versions.any(|record| reads.covers(&record))",
        to: "false",
        tests: LISTS,
    },
    Mutant {
        name: "the check of a key that another is writing",
        file: "crates/storage/src/transaction/unique.rs",
        from: "index.is_deferrable()",
        to: "true",
        tests: ("storage", "concurrency::racing_writers"),
    },
    Mutant {
        name: "the lock on a foreign key's parent",
        file: "crates/storage/src/transaction/row_lock.rs",
        from: "takes && state.lock(id.slot(), stamp, lock)",
        to: "takes && lock != RowLock::KeyShare && state.lock(id.slot(), stamp, lock)",
        tests: BANK,
    },
];
