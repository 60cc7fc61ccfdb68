//! Files that have been cut, changed or lost: a torn tail is dropped, and anything else stops the start.

use weir_simulation::SimulatedDisk;
use weir_storage::{Disk, Store};
use weir_types::{Error, Interrupt};

use crate::fixture::*;

const LOG: &str = "log-0000000001";
const FILE_HEADER: usize = 24;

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

#[test]
fn a_log_cut_at_any_byte_keeps_the_whole_commits_and_goes_on() {
    let (disk, _store, ends) = short_log();
    for cut in ends[0]..=ends[3] {
        let whole = ends[1..].iter().filter(|end| **end <= cut).count();
        let disk = disk.with(LOG, |bytes| {
            let len = bytes.len();
            bytes.truncate(cut);
            bytes.extend_from_slice(&vec![0; (len - cut) * (cut % 2)]);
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
    for at in FILE_HEADER..ends[2] {
        let error = refusal(&flipped(at));
        assert_eq!(error.code.to_string(), "XX001", "byte {at}");
        assert!(error.message.contains(LOG));
    }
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
        let mut broken = vec![lacking, disk.with(name, Vec::clear)];
        if name != "log-0000000003" {
            broken.push(disk.with(name, |bytes| bytes.truncate(bytes.len() / 2)));
        }
        for error in broken.iter().map(refusal) {
            assert!(error.code.to_string() == "XX001" && error.message.contains(name), "{name}: {error}");
        }
    }
}

#[test]
fn any_changed_byte_of_a_checkpoint_or_a_header_is_noticed() {
    let (disk, store, _) = short_log();
    store.close().unwrap();
    for name in disk.names("") {
        for at in 0..if name == LOG { FILE_HEADER } else { disk.read(&name).len() } {
            let error = refusal(&disk.with(&name, |bytes| bytes[at] ^= 2));
            let is_version = (8..12).contains(&at);
            assert_eq!(error.code.to_string(), if is_version { "0A000" } else { "XX001" }, "{name}, byte {at}");
            assert!(error.message.contains(&name) && error.message.contains("format version") == is_version, "{error}");
        }
    }
}
