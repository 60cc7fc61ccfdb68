//! Files that have been cut, changed or lost: a torn tail is dropped, and anything else stops the start.

use weir_simulation::SimulatedDisk;
use weir_storage::{Disk, Store};
use weir_types::{Error, Interrupt};

use crate::fixture::*;

const LOG: &str = "log-0000000001";
const FILE_HEADER: usize = 32;

/// The length of a log segment without the zeros at its end.
fn used(disk: &SimulatedDisk, name: &str) -> usize {
    let mut bytes = &disk.read(name)[..];
    let zeros = vec![0; 4096];
    while let Some(rest) = bytes.strip_suffix(&zeros[..]) {
        bytes = rest;
    }
    bytes.iter().rposition(|byte| *byte != 0).unwrap() + 1
}

/// A log that creates `T` and adds three rows, with a flush after each commit; and where each of these four ends.
fn short_log() -> (SimulatedDisk, Store, Vec<usize>) {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    commit(&store, |transaction| transaction.put_object(1, b"x").unwrap());
    let mut ends = vec![used(&disk, LOG)];
    for key in 0..3 {
        commit(&store, |transaction| insert(transaction, T, key, 1).unwrap());
        ends.push(used(&disk, LOG));
    }
    (disk, store, ends)
}

#[track_caller]
fn refusal(disk: &SimulatedDisk) -> Error {
    let contents = || disk.names("").iter().map(|name| disk.read(name)).collect::<Vec<_>>();
    let before = contents();
    let error = Store::open(disk.clone(), manual()).err().expect("it should have been refused");
    assert!(before == contents(), "a refused start has changed the files");
    error
}

#[track_caller]
fn is_named(disk: &SimulatedDisk, name: &str) {
    let error = refusal(disk);
    assert_eq!(error.code.to_string(), "XX001", "{name}: {error}");
    assert!(error.message.contains(name) && error.message.contains(" byte "), "{name}: {error}");
}

#[test]
fn a_log_torn_at_any_byte_keeps_the_whole_commits_and_goes_on() {
    let (disk, _store, ends) = short_log();
    for cut in ends[0]..=ends[3] {
        let whole = ends[1..].iter().filter(|end| **end <= cut).count();
        let disk = disk.with(LOG, |bytes| {
            // What the flush has not reached is zeros, or in a segment that is used again, anything.
            bytes[cut..ends[3]].iter_mut().for_each(|byte| *byte = if cut % 2 == 0 { 0 } else { !*byte });
        });
        let store = open(&disk);
        assert_eq!(read(&store, T).len(), whole, "cut at {cut}");
        commit(&store, |transaction| insert(transaction, T, 9, 9).unwrap());
        assert_eq!(read(&open(&disk.copy()), T).len(), whole + 1, "cut at {cut}");
    }
}

#[test]
fn a_changed_byte_is_damage_unless_it_is_in_the_last_flush() {
    let (disk, store, ends) = short_log();
    let flipped = |at: usize| disk.with(LOG, |bytes| bytes[at] ^= 0x10);
    (FILE_HEADER..ends[2]).for_each(|at| is_named(&flipped(at), LOG));
    assert!(refusal(&flipped(ends[1] + 30)).message.contains(&format!("at byte {}", ends[1])));
    (ends[2]..ends[3]).for_each(|at| assert_eq!(read(&open(&flipped(at)), T).len(), 2, "byte {at}"));
    drop(store);
    assert_eq!(refusal(&flipped(ends[3] - 1)).code.to_string(), "XX001", "closing marks the last flush as durable");
}

#[test]
fn a_commit_behind_a_torn_one_never_comes_back() {
    let (disk, store, ends) = short_log();
    for key in [10, 11] {
        let mut transaction = begin(&store);
        insert(&mut transaction, T, key, 1).unwrap();
        transaction.commit().unwrap();
    }
    store.wait_durable(store.committed()).unwrap();
    let disk = disk.with(LOG, |bytes| bytes[ends[3]] ^= 1);
    let store = open(&disk);
    // As long as the torn commit, so that it ends where the next one starts.
    commit(&store, |transaction| insert(transaction, T, 12, 1).unwrap());
    assert_eq!(read(&open(&disk.copy()), T).into_keys().collect::<Vec<_>>(), [0, 1, 2, 12]);
}

#[test]
fn a_missing_or_cut_file_is_damage() {
    let (disk, store, _) = short_log();
    store.checkpoint(&Interrupt::default()).unwrap();
    commit(&store, |transaction| transaction.put_object(1, &vec![1; 800_000]).unwrap());
    let names = disk.names("");
    assert_eq!(names, ["data-0000000001", LOG, "log-0000000002", "log-0000000003", "manifest"]);
    for name in &names {
        let lacking = disk.copy();
        lacking.remove(name).unwrap();
        assert_eq!(refusal(&lacking).message, format!("file \"{name}\" is damaged: it is missing"));
        let len = disk.read(name).len();
        [0, 10, len / 2, len - 1]
            .into_iter()
            .for_each(|len| is_named(&disk.with(name, |bytes| bytes.truncate(len)), name));
    }
}

#[test]
fn a_file_in_the_place_of_another_is_damage() {
    let [disk, twin] = [0, 1].map(|key| {
        let (disk, store, _) = short_log();
        commit(&store, |transaction| insert(transaction, T, 7 + key, 1).unwrap());
        store.checkpoint(&Interrupt::default()).unwrap();
        commit(&store, |transaction| transaction.put_object(1, &vec![key as u8; 300_000]).unwrap());
        disk.copy()
    });
    let names = disk.names("");
    for name in &names {
        for other in names.iter().filter(|other| *other != name) {
            is_named(&disk.with(name, |bytes| *bytes = disk.read(other)), name);
        }
        // Another database's manifest is sound by itself, and shows in the first file that it needs.
        let blamed = if name == "manifest" { &names[0] } else { name };
        is_named(&disk.with(name, |bytes| *bytes = twin.read(name)), blamed);
    }
}

#[test]
fn any_changed_byte_of_a_checkpoint_or_a_header_is_noticed() {
    let (disk, store, _) = short_log();
    store.close().unwrap();
    for name in disk.names("") {
        for at in 0..if name == LOG { FILE_HEADER } else { disk.read(&name).len() } {
            is_named(&disk.with(&name, |bytes| bytes[at] ^= 2), &name);
        }
        let error = refusal(&disk.with(&name, |bytes| {
            bytes[8] = 2;
            let checksum = crc32c::crc32c(&bytes[..FILE_HEADER - 4]);
            bytes[FILE_HEADER - 4..FILE_HEADER].copy_from_slice(&checksum.to_le_bytes());
        }));
        assert!(error.code.to_string() == "0A000" && error.message.contains("format version 2"), "{name}: {error}");
    }
}
