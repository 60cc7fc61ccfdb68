//! Sequences: how they count, what a rollback undoes, and what a crash may skip.

use std::collections::BTreeSet;

use fastrand::Rng;
use weir_simulation::{SimulatedDisk, seeds};
use weir_storage::{SequenceId, SequenceState, SequenceSteps, Sequences, Store};
use weir_types::Interrupt;

use crate::fixture::*;

const S: SequenceId = SequenceId(9);
const UP: SequenceSteps = SequenceSteps { increment: 1, min: 1, max: i64::MAX, cycles: false };

fn at(last: i64) -> SequenceState {
    SequenceState { last, is_called: false }
}

fn next(sequences: &Sequences) -> i64 {
    sequences.next(S, &UP).unwrap().unwrap().0
}

fn with_sequence(disk: &SimulatedDisk) -> Store {
    let store = open(disk);
    commit(&store, |transaction| transaction.put_sequence(S, at(1)));
    store
}

#[test]
fn it_counts_either_way_up_to_its_limit_or_round_and_round() {
    let store = with_sequence(&SimulatedDisk::default());
    let sequences = store.sequences();
    let take = |start, steps| {
        sequences.set(S, at(start)).unwrap();
        (0..4).map_while(|_| Some(sequences.next(S, &steps).unwrap()?.0)).collect::<Vec<_>>()
    };
    assert_eq!(take(i64::MAX - 2, SequenceSteps { increment: 2, ..UP }), [i64::MAX - 2, i64::MAX]);
    assert_eq!(take(4, SequenceSteps { increment: -2, max: 5, cycles: true, ..UP }), [4, 2, 5, 3]);
    assert_eq!(take(0, SequenceSteps { increment: i64::MIN, min: i64::MIN, ..UP }), [0, i64::MIN]);
}

#[test]
fn a_restart_or_a_drop_is_private_and_can_be_rolled_back() {
    let disk = SimulatedDisk::default();
    let store = with_sequence(&disk);
    let mut restarting = begin(&store);
    restarting.put_sequence(S, at(100));
    assert_eq!([next(&restarting.sequences()), next(&store.sequences())], [100, 1]);
    restarting.drop_sequence(S);
    drop(restarting);
    assert_eq!(next(&store.sequences()), 2);

    commit(&store, |transaction| {
        transaction.put_sequence(S, at(500));
        assert_eq!([next(&transaction.sequences()), next(&store.sequences())], [500, 3]);
    });
    assert_eq!([next(&open(&disk.copy()).sequences()), next(&store.sequences())], [501, 501]);
    commit(&store, |transaction| transaction.drop_sequence(S));
    assert_eq!([code(store.sequences().state(S)), code(open(&disk.copy()).sequences().state(S))], ["42P01"; 2]);
}

#[test]
fn a_crash_skips_a_few_values_and_a_clean_stop_none() {
    for seed in seeds(2) {
        let (mut rng, mut disk) = (Rng::with_seed(seed), SimulatedDisk::default());
        let (mut store, mut told, mut drawn) = (with_sequence(&disk), 0, 0);
        for _ in 0..20 {
            let mut steps = UP;
            for _ in 0..rng.usize(1..80) {
                let (value, position) = store.sequences().next(S, &steps).unwrap().unwrap();
                assert!(value > told && value <= drawn + 34 * 7, "seed {seed}: {value} after {told}");
                drawn = value;
                match rng.u8(..20) {
                    0 => store.checkpoint(&Interrupt::default()).unwrap(),
                    1 => steps.increment = rng.i64(1..=7),
                    2..8 => told = store.wait_durable(position).map(|()| value).unwrap(),
                    _ => {}
                }
            }
            let is_clean = rng.u8(..4) == 0 && store.close().is_ok();
            disk = disk.crash(&mut rng);
            store = open(&disk);
            assert!(!is_clean || store.sequences().state(S).unwrap().last == drawn, "seed {seed}");
        }
    }
}

#[test]
fn threads_never_share_a_value() {
    let store = with_sequence(&SimulatedDisk::default());
    let values: BTreeSet<i64> = std::thread::scope(|scope| {
        let threads = [(); 4].map(|()| scope.spawn(|| (0..500).map(|_| next(&store.sequences())).collect::<Vec<_>>()));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(values, (1..=2000).collect());
}
