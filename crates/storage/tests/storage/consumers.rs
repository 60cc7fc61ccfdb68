//! Reading a stream by position, through the tail and by scanning, and holding its rows back.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use fastrand::Rng;
use weir_simulation::{SimulatedDisk, seeds};
use weir_storage::{Consumer, GROUP_ROWS, LockMode, Options, Position, Store, TableDefinition, Transaction};
use weir_types::{Interrupt, Type};

use crate::fixture::*;
use crate::streams::SetClock;

/// Enough for a group of their own.
const LOADED: i64 = 4200;

/// A row's batch and key.
type Event = (Position, i64);

fn stream_store(disk: &SimulatedDisk, options: Options, definition: TableDefinition) -> Store {
    let store = Store::open(disk.clone(), options).unwrap();
    commit(&store, |transaction| drop(transaction.create_table(T, definition).unwrap()));
    store
}

fn plain_store() -> Store {
    stream_store(&SimulatedDisk::default(), manual(), pair_stream(None))
}

fn consume(store: &Store, floor: Position) -> Consumer {
    store.consume(T, floor, &Arc::default()).unwrap()
}

fn write(transaction: &mut Transaction, keys: Range<i64>) {
    let table = transaction.table(T, LockMode::RowExclusive).unwrap();
    for key in keys {
        transaction.insert(&table, row(key, 0)).unwrap();
    }
}

fn send(store: &Store, keys: Range<i64>) -> Vec<Event> {
    let position = commit(store, |transaction| write(transaction, keys.clone()));
    keys.map(|key| (position, key)).collect()
}

/// Reads on from `after` to the last commit. Each read must give whole batches, and offsets with no gaps.
#[track_caller]
fn read_all(store: &Store, consumer: &Consumer, mut after: Position) -> Vec<Event> {
    let (stream, snapshot, mut rows) = (store.table(T).unwrap(), begin(store).latest(), Vec::new());
    while after < snapshot.position() {
        let batches = consumer.read(&stream, &snapshot, after).unwrap();
        assert!(batches.through > after, "it stands still");
        for record in &batches.rows {
            let batch = Position(int(record, 2) as u64);
            assert!(after < batch && batch <= batches.through, "{record:?}");
            rows.push((int(record, 3), (batch, int(record, 0))));
        }
        after = batches.through;
    }
    assert!(rows.is_sorted_by(|one, next| one.0 + 1 == next.0));
    rows.into_iter().map(|(_, event)| event).collect()
}

fn keys(store: &Store) -> Vec<i64> {
    read(store, T).into_keys().collect()
}

#[test]
fn the_tail_and_a_scan_give_each_batch_in_the_order_of_commits() {
    for seed in seeds(2) {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let store = stream_store(&disk, manual(), pair_stream(None));
        let (consumer, mut after, mut seen) = (consume(&store, Position::default()), Position::default(), Vec::new());
        let (mut writers, mut model) = ([(); 3].map(|()| (begin(&store), Vec::new())), Vec::new());
        for first in (0..80).map(|number| number * LOADED) {
            let (transaction, written) = &mut writers[rng.usize(..3)];
            match rng.u8(..24) {
                0 => {
                    load(transaction, T, first..first + LOADED).unwrap();
                    written.extend(first..first + LOADED);
                }
                1 => (*transaction, *written) = (begin(&store), Vec::new()),
                2 | 3 => store.merge(T, &Interrupt::default()).unwrap(),
                4 => store.checkpoint(&Interrupt::default()).unwrap(),
                5..8 => {
                    seen.extend(read_all(&store, &consumer, after));
                    after = store.committed();
                }
                8..15 => {
                    let position = std::mem::replace(transaction, begin(&store)).commit().unwrap();
                    model.extend(written.drain(..).map(|key| (position, key)));
                }
                _ => {
                    write(transaction, first..first + 3);
                    written.extend(first..first + 3);
                }
            }
        }
        seen.extend(read_all(&store, &consumer, after));
        assert!(seen == model, "seed {seed}");
        store.wait_durable(store.committed()).unwrap();
        let restarted = Store::open(disk.crash(&mut rng), manual()).unwrap();
        for store in [&store, &restarted] {
            let after = Position(rng.u64(..store.committed().0));
            let later = model.iter().filter(|(batch, _)| *batch > after);
            assert!(read_all(store, &consume(store, after), after).iter().eq(later), "seed {seed}, after {after}");
        }
    }
}

#[test]
fn one_that_is_beyond_the_tail_finds_a_slow_transaction_in_an_old_group() {
    let store = plain_store();
    let (consumer, mut slow) = (consume(&store, Position::default()), begin(&store));
    let mut model = send(&store, 0..1);
    write(&mut slow, -2..0);
    let half = GROUP_ROWS as i64 / 2 + 10;
    (0..2).for_each(|number| model.extend(send(&store, 1 + number * half..1 + (number + 1) * half)));
    model.extend(send(&store, -3..-2));
    let (before, position) = (store.committed(), slow.commit().unwrap());
    model.extend([(position, -2), (position, -1)]);
    model.extend(send(&store, -4..-3));
    for _ in 0..2 {
        assert!(read_all(&store, &consumer, model[0].0) == model[1..]);
        assert_eq!(store.table(T).unwrap().rows_after(&begin(&store).latest(), before), Ok(3));
        store.merge(T, &Interrupt::default()).unwrap();
    }
    drop(consumer);
    assert_eq!(read_all(&store, &consume(&store, before), before), model[model.len() - 3..]);
}

#[test]
fn a_column_that_is_being_added_does_not_show() {
    let store = plain_store();
    let consumer = consume(&store, Position::default());
    let mut model = send(&store, 0..2);
    store.merge(T, &Interrupt::default()).unwrap();
    let start = commit(&store, |transaction| write(transaction, 2..3));
    model.push((start, 2));
    model.extend(send(&store, 3..5));
    let mut altering = begin(&store);
    altering.add_column(T, Type::Text, "new".into()).unwrap();
    assert_eq!(read_all(&store, &consumer, start), model[3..], "through the tail");
    assert_eq!(read_all(&store, &consumer, Position::default()), model, "by scanning");
}

#[test]
fn retention_spares_what_is_above_the_lowest_floor() {
    let (disk, clock) = (SimulatedDisk::default(), Arc::new(SetClock::default()));
    let options = || Options { clock: clock.clone(), awaits_consumers: true, ..manual() };
    let store = stream_store(&disk, options(), pair_stream(Some(Duration::from_secs(1))));
    let batches = [0, 1, 2, 3].map(|key| send(&store, key..key + 1)[0].0);
    clock.0.store(10, SeqCst);
    let left = || {
        store.merge(T, &Interrupt::default()).unwrap();
        keys(&store)
    };
    assert_eq!(left(), [0, 1, 2, 3], "the consumers are not back yet");
    let (slow, fast) = (consume(&store, batches[0]), consume(&store, batches[2]));
    store.start_retention();
    assert_eq!(left(), [1, 2, 3]);
    slow.release(batches[1]);
    slow.release(batches[0]);
    assert_eq!((left(), slow.floor()), (vec![2, 3], batches[1]));
    slow.release_when_saved(batches[3], store.committed());
    assert_eq!(left(), [2, 3]);
    store.checkpoint(&Interrupt::default()).unwrap();
    assert_eq!(left(), [3]);
    drop(fast);
    assert!(left().is_empty());
}

#[test]
fn floors_that_wait_for_a_checkpoint_are_never_raised_early() {
    let store = plain_store();
    let (consumer, first) = (consume(&store, Position::default()), send(&store, 0..1)[0].0);
    store.checkpoint(&Interrupt::default()).unwrap();
    let second = send(&store, 1..2)[0].0;
    consumer.release_when_saved(first, first);
    (0..5000).for_each(|_| consumer.release_when_saved(second, second));
    commit(&store, |transaction| transaction.truncate(T).unwrap());
    assert_eq!(keys(&store), [1]);
}

#[test]
fn truncate_drops_only_what_has_been_processed() {
    let disk = SimulatedDisk::default();
    let store = stream_store(&disk, manual(), pair_stream(None));
    let (consumer, first) = (consume(&store, Position::default()), send(&store, 0..2)[0].0);
    let mut model = send(&store, 2..4);
    consumer.release(first);
    let position = commit(&store, |transaction| {
        transaction.truncate(T).unwrap();
        write(transaction, 4..5);
        transaction.truncate(T).unwrap();
    });
    model.push((position, 4));
    for store in [&store, &Store::open(disk.copy(), manual()).unwrap()] {
        assert_eq!(keys(store), [2, 3, 4]);
        assert_eq!(read_all(store, &consume(store, first), first), model);
    }

    // Now it starts over with new rows, in the places that the tail still lists.
    consumer.release(position);
    commit(&store, |transaction| transaction.truncate(T).unwrap());
    let model = send(&store, 5..12);
    assert_eq!(read_all(&store, &consumer, first), model);
}
