//! Power cuts before any write, flush or rename; and a disk that is full, or fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;
use parking_lot::Mutex;
use weir_simulation::{Action, SimulatedDisk, seeds};
use weir_storage::{Folder, Options, Store};
use weir_types::Interrupt;

use crate::fixture::*;
use crate::model::random_statement;

/// Runs `work`, which adds to `states` just before each commit and says when that is durable. Checks that a crash at
/// any moment leaves one of the states from the last durable one on, and gives the disk as one such crash left it.
fn crash_throughout(
    rng: &mut Rng,
    disk: &SimulatedDisk,
    work: impl FnOnce(&mut Rng, &mut Vec<Pairs>, &AtomicUsize),
) -> SimulatedDisk {
    let (durable, images) = (Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(Vec::new())));
    let (observed, taken, mut chance) = (durable.clone(), images.clone(), rng.fork());
    disk.observe(move |_, contents| taken.lock().push((observed.load(SeqCst), contents.crash(&mut chance))));
    let mut states = Vec::new();
    work(rng, &mut states, &durable);
    let images = std::mem::take(&mut *images.lock());
    let survivor = images[rng.usize(images.len() / 2..images.len())].1.copy();
    for (number, (durable, image)) in images.into_iter().enumerate() {
        let store = Store::open(image, manual()).unwrap_or_else(|error| panic!("crash {number}: {error}"));
        let found = store.table(T).map(|_| read(&store, T)).unwrap_or_default();
        assert!(states[durable..].contains(&found), "crash {number} has lost a commit, or kept part of one");
    }
    survivor
}

#[test]
fn a_crash_at_any_moment_keeps_every_durable_commit() {
    for seed in seeds(3) {
        let (mut rng, mut disk) = (Rng::with_seed(seed), SimulatedDisk::default());
        for _ in 0..4 {
            disk = crash_throughout(&mut rng, &disk, |rng, states, durable| {
                let store = open(&disk);
                if store.table(T).is_none() {
                    create(&store, T);
                }
                states.push(read(&store, T));
                for _ in 0..14 {
                    let (mut transaction, mut model) = (begin(&store), states[states.len() - 1].clone());
                    if rng.u8(..12) == 0 {
                        transaction.truncate(T).unwrap();
                        model.clear();
                    }
                    (0..rng.usize(..40)).for_each(|_| random_statement(rng, &mut transaction, &mut model, 40));
                    // Ballast, which goes in parts and fills segments.
                    transaction.put_object(1, &vec![7; if rng.u8(..5) == 0 { 90_000 } else { 10 }]).unwrap();
                    match rng.u8(..8) {
                        0 => store.checkpoint(&Interrupt::default()).unwrap(),
                        1 => store.merge(T, &Default::default()).unwrap(),
                        2 => continue,
                        _ => {}
                    }
                    states.push(model);
                    let position = transaction.commit().unwrap();
                    if rng.bool() {
                        store.wait_durable(position).unwrap();
                        durable.store(states.len() - 1, SeqCst);
                    }
                }
                store.close().unwrap();
            });
        }
    }
}

#[test]
fn parts_without_a_commit_are_never_taken_over() {
    let mut disk = SimulatedDisk::default();
    create(&open(&disk), T);
    for commits in [false, true] {
        let store = open(&disk);
        let mut transaction = begin(&store);
        load(&mut transaction, T, if commits { 0..9000 } else { 20_000..29_000 }).unwrap();
        if commits {
            transaction.commit().unwrap();
        }
        commit(&store, |other| other.put_object(1, b"flush").unwrap());
        disk = disk.copy();
    }
    assert_eq!(read(&open(&disk), T), (0..9000).map(|key| (key, scrambled(key))).collect());
}

#[test]
fn a_full_disk_refuses_commits_and_breaks_nothing() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create(&store, T);
    disk.leave_room(Some(0));
    let write = |key| {
        let mut transaction = begin(&store);
        insert(&mut transaction, T, key, 0)?;
        transaction.put_object(1, &[0; 30_000])?;
        store.wait_durable(transaction.commit()?)
    };
    let refused = (0..).find(|key| write(*key).is_err()).unwrap();
    assert_eq!(code(write(refused)), "53100");
    assert_eq!(code(store.checkpoint(&Interrupt::default())), "53100");
    let mut large = begin(&store);
    assert_eq!(code(load(&mut large, T, 100..20_000)), "53100");
    disk.leave_room(None);
    insert(&mut large, T, -1, 0).unwrap();
    large.commit().unwrap();
    write(refused).unwrap();
    store.checkpoint(&Interrupt::default()).unwrap();
    assert_eq!(read(&open(&disk.crash(&mut Rng::with_seed(0))), T).len() as i64, refused + 2);
}

#[test]
fn a_failed_flush_is_reported_once_and_never_tried_again() {
    let (disk, failures) = (SimulatedDisk::default(), Arc::new(AtomicUsize::new(0)));
    let counted = failures.clone();
    let on_failure: weir_storage::FailureHandler = Arc::new(move |_| {
        counted.fetch_add(1, SeqCst);
    });
    let store = Store::open(disk.clone(), Options { on_failure: Some(on_failure), ..manual() }).unwrap();
    create(&store, T);
    let write = |key| {
        let mut transaction = begin(&store);
        insert(&mut transaction, T, key, 0)?;
        transaction.commit()
    };
    let lost = write(1).unwrap();
    disk.fail(|call| call.action == Action::Flush);
    assert_eq!(code(store.wait_durable(lost)), "58030");
    disk.fail(|_| false);
    assert_eq!([code(store.wait_durable(lost)), code(write(2)), code(store.close())], ["58030"; 3]);
    assert_eq!((failures.load(SeqCst), read(&store, T).len()), (1, 0));
    assert_eq!(read(&open(&disk.crash(&mut Rng::with_seed(0))), T).len(), 0);
}

#[test]
fn a_commit_that_nobody_waits_for_is_flushed_too() {
    let store = Store::open(SimulatedDisk::default(), Options::default()).unwrap();
    let mut transaction = begin(&store);
    transaction.put_object(1, b"one").unwrap();
    let position = transaction.commit().unwrap();
    eventually(|| store.durable() == position);
}

#[test]
fn a_folder_has_one_store_at_a_time() {
    let parent = tempfile::tempdir().unwrap();
    let open = || Store::open(Folder::new(parent.path().join("data")), Options::default());
    let first = open().unwrap();
    create(&first, T);
    commit(&first, |transaction| insert(transaction, T, 1, 1).unwrap());
    assert_eq!(code(open()), "55006");
    let mut late = begin(&first);
    insert(&mut late, T, 2, 2).unwrap();
    first.close().unwrap();
    let second = open().unwrap();
    assert_eq!(code(late.commit()), "57P01");
    assert_eq!(read(&second, T), [(1, 1)].into());
}
