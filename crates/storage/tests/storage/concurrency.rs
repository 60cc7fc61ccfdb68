//! Many writers at once, beside merges and readers.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use fastrand::Rng;
use weir_simulation::SimulatedDisk;
use weir_storage::{Access, Store};

use crate::fixture::*;

pub const ACCOUNTS: i64 = 6;

pub fn open_accounts(store: &Store) {
    create(store, T);
    commit(store, |transaction| (0..ACCOUNTS).for_each(|key| insert(transaction, T, key, 0).unwrap()));
}

/// Four threads move amounts between a few rows of `T`, in an order that deadlocks, while `beside` runs over and over.
/// Gives what the committed transfers add up to.
pub fn transfers(store: &Store, each: usize, mut beside: impl FnMut() + Send) -> Pairs {
    let transfer = |rng: &mut Rng, totals: &mut Pairs| {
        let amount = rng.i64(1..100);
        let moves = [(rng.i64(0..ACCOUNTS), amount), (rng.i64(0..ACCOUNTS), -amount)];
        let mut transaction = begin(store);
        match moves
            .iter()
            .try_for_each(|(key, amount)| add(&mut transaction, T, *key, *amount).map(|found| assert!(found)))
        {
            Err(error) => assert_eq!(error.code.to_string(), "40P01"),
            Ok(()) if rng.u8(..8) == 0 => {}
            Ok(()) => {
                store.wait_durable(transaction.commit().unwrap()).unwrap();
                moves.iter().for_each(|(key, amount)| *totals.entry(*key).or_default() += amount);
            }
        }
    };
    let is_over = AtomicBool::new(false);
    let outcomes = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(SeqCst) {
                beside();
            }
        });
        let writers = [0, 1, 2, 3].map(|seed| {
            scope.spawn(move || {
                let (mut rng, mut totals) = (Rng::with_seed(seed), Pairs::new());
                (0..each).for_each(|_| transfer(&mut rng, &mut totals));
                totals
            })
        });
        let outcomes = writers.map(|writer| writer.join());
        is_over.store(true, SeqCst);
        outcomes.map(Result::unwrap)
    });
    (0..ACCOUNTS).map(|key| (key, outcomes.iter().filter_map(|totals| totals.get(&key)).sum())).collect()
}

#[test]
fn hot_rows_lose_no_update_and_every_snapshot_balances() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    open_accounts(&store);
    let expected = transfers(&store, 600, || {
        store.merge(T, &Default::default()).unwrap();
        let balances = read(&store, T);
        assert_eq!((balances.len() as i64, balances.values().sum::<i64>()), (ACCOUNTS, 0));
    });
    assert_eq!(read(&store, T), expected);
    assert_eq!(read(&open(&disk.crash(&mut Rng::with_seed(0))), T), expected);
}

#[test]
fn racing_writers_never_share_a_key() {
    let store = keyed_store(&[]);
    let race = |seed| {
        let (mut rng, mut net) = (Rng::with_seed(seed), 0);
        for _ in 0..800 {
            let (mut transaction, key, other) = (begin(&store), rng.i64(0..8), rng.i64(0..8));
            let outcome = match rng.u8(..4) {
                0 => delete(&mut transaction, T, key).map(|found| -i64::from(found)),
                1 => change(&mut transaction, T, key, |value| Some((other, value))).map(|_| 0),
                _ => insert(&mut transaction, T, key, 0).map(|()| 1).map_err(Into::into),
            };
            match outcome {
                Ok(rows) if rng.u8(..4) > 0 => net += transaction.commit().map(|_| rows).unwrap(),
                Ok(_) => store.merge(T, &Default::default()).unwrap(),
                Err(error) => assert!(["23505", "40P01"].contains(&&*error.code.to_string()), "{error}"),
            }
            let (table, snapshot) = (store.table(T).unwrap(), begin(&store).start_statement(Access::Read));
            assert_eq!(pairs(&table, &snapshot).contains_key(&key), find(&table, &snapshot, key).is_some());
        }
        net
    };
    let net: i64 = thread::scope(|scope| {
        [0, 1, 2, 3].map(|seed| scope.spawn(move || race(seed))).map(|racer| racer.join().unwrap()).iter().sum()
    });
    assert_eq!(read(&store, T).len() as i64, net);
}

#[test]
fn commits_on_one_row_share_a_flush_and_plain_reads_see_only_what_is_durable() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    open_accounts(&store);
    let flushes = disk.flushes();
    let positions = [0; 10].map(|_| {
        let mut transaction = impatient(&store);
        add(&mut transaction, T, 0, 1).unwrap();
        transaction.commit().unwrap()
    });
    assert_eq!(read(&store, T)[&0], 0);
    let mut own = begin(&store);
    own.observe(positions[4]);
    assert_eq!(read_in(&mut own, T).unwrap()[&0], 5);
    store.acknowledge(positions[1]);
    assert_eq!(read(&store, T)[&0], 2);

    let mut refused = begin(&store);
    assert_eq!(code(insert(&mut refused, T, 0, 0)), "23505");
    assert_eq!(refused.commit(), Ok(positions[9]), "it has seen the last commit, though it wrote nothing");
    positions.iter().for_each(|position| store.wait_durable(*position).unwrap());
    assert_eq!((disk.flushes() - flushes, read(&store, T)[&0]), (1, 10));
}
