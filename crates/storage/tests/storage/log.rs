//! The log: what goes into it, how its files are used again, and what it does on a full or failing disk.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use fastrand::Rng;
use weir_simulation::{Action, SimulatedDisk, seeds};
use weir_storage::{Access, LockMode, Options, Store, TableDefinition};
use weir_types::{Interrupt, Result, Type, Value};

use crate::fixture::*;

/// Logs about `bytes`, as the catalog object 1, which starts with `round`.
fn write(store: &Store, round: u8, bytes: usize) -> Result<()> {
    let mut transaction = begin(store);
    transaction.put_object(1, &vec![round; bytes])?;
    store.wait_durable(transaction.commit()?)
}

fn last_round(disk: &SimulatedDisk) -> u8 {
    open(disk).objects()[0].1[0]
}

#[test]
fn an_update_of_a_wide_row_logs_only_what_has_changed() {
    let disk = SimulatedDisk::default();
    let (store, wide) = (open(&disk), |count: i64| [1.into(), count.into(), Value::Text("w".repeat(100_000).into())]);
    commit(&store, |transaction| {
        let table = transaction.create_table(T, TableDefinition::table(vec![Type::Int8, Type::Int8, Type::Text]));
        transaction.insert(&table.unwrap(), wide(0).into()).unwrap();
    });
    for count in 1..=20 {
        commit(&store, |transaction| {
            let table = transaction.table(T, LockMode::RowExclusive).unwrap();
            let id = records(&table, &transaction.start_statement(Access::Write))[0].id();
            transaction.update(&table, id, wide(count).into()).unwrap();
        });
    }
    assert_eq!(disk.names("log").len(), 1);
    let store = open(&disk.copy());
    assert!(records(&store.table(T).unwrap(), &begin(&store).start_statement(Access::Read))[0].values() == wide(20));
}

#[test]
fn a_commit_to_an_unlogged_table_needs_no_flush() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create_as(&store, U, TableDefinition { logged: false, ..pair_table() });
    let flushes = disk.flushes();
    let position = commit(&store, |transaction| insert(transaction, U, 1, 1).unwrap());
    assert_eq!((disk.flushes(), store.durable(), read(&store, U).len()), (flushes, position, 1));
    write(&store, 7, 1).unwrap();
    assert_eq!(last_round(&disk.copy()), 7);
}

#[test]
fn an_endless_log_goes_round_in_the_same_files_and_old_frames_never_count() {
    for seed in seeds(1) {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let store = Store::open(disk.clone(), Options { checkpoint_bytes: 600_000, ..Options::default() }).unwrap();
        write(&store, 0, 1).unwrap();
        let (durable, (sender, crashes)) = (Arc::new(AtomicU8::new(0)), mpsc::channel());
        let (observed, mut chance) = (durable.clone(), rng.fork());
        disk.observe(move |call, contents| {
            let recycles = call.action == Action::Rename && call.name.starts_with("log-");
            let _ = sender.send((observed.load(SeqCst), contents.crash(&mut chance), recycles));
        });
        let mut recycled = 0;
        for round in 1..100 {
            write(&store, round, rng.usize(1..90_000)).unwrap();
            durable.store(round, SeqCst);
            for (durable, crashed, recycles) in crashes.try_iter() {
                assert!(last_round(&crashed).checked_sub(durable).is_some_and(|more| more <= 1), "seed {seed}");
                recycled += usize::from(recycles);
            }
            eventually(|| disk.names("log-").len() <= 7);
        }
        assert!(recycled >= 4, "seed {seed}: few segments were used again");
        store.checkpoint(&Interrupt::default()).unwrap();
        assert!(disk.names("log-").len() <= 2, "a checkpoint that is asked for keeps no spare");
    }
}

#[test]
fn a_nearly_full_disk_is_used_up_and_neither_a_stop_nor_a_start_needs_room() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    disk.leave_room(Some(300 << 10));
    let refused = (0..).find(|round| write(&store, *round, 50_000).is_err()).unwrap();
    assert_eq!((refused, code(write(&store, 99, 50_000))), (10, "53100".to_owned()));
    disk.leave_room(Some(0));
    store.close().unwrap();
    let store = open(&disk);
    assert_eq!((store.objects()[0].1[0], code(write(&store, 99, 50_000))), (9, "53100".to_owned()));
    disk.leave_room(None);
    write(&store, 10, 50_000).unwrap();
    assert_eq!(last_round(&disk.copy()), 10);
}

#[test]
fn a_name_that_a_killed_process_has_not_flushed_is_made_durable_before_it_is_relied_on() {
    let (disk, (sender, kills)) = (SimulatedDisk::default(), mpsc::channel());
    disk.observe(move |call, contents| {
        drop((call.action == Action::FlushFolder).then(|| sender.send(contents.kill())))
    });
    drop(open(&disk));
    for killed in kills.try_iter() {
        write(&open(&killed), 1, 1).unwrap();
        (0..8).for_each(|seed| assert_eq!(last_round(&killed.crash(&mut Rng::with_seed(seed))), 1));
    }
}

#[test]
fn what_a_start_reads_from_the_cache_after_a_failed_flush_is_made_durable() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    disk.fail(|call| call.action == Action::Flush);
    assert_eq!(code(write(&store, 1, 5000)), "58030");
    let disk = disk.copy();
    assert_eq!(last_round(&disk), 1);
    (0..8).for_each(|seed| assert_eq!(last_round(&disk.crash(&mut Rng::with_seed(seed))), 1));
}
