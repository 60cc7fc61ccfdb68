//! Going back to a savepoint: in memory, in the log, and for those who wait.

use std::thread;

use fastrand::Rng;
use weir_simulation::SimulatedDisk;
use weir_storage::LockMode;

use crate::fixture::*;

#[test]
fn random_nests_of_savepoints_match_a_stack_of_maps_also_after_a_restart() {
    for seed in 0..4 {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let store = open(&disk);
        create(&store, T);
        let (mut model, mut loaded) = (Pairs::new(), 1000);
        for _ in 0..3 {
            let (mut transaction, mut stack) = (begin(&store), Vec::new());
            for _ in 0..60 {
                let key = rng.i64(0..12);
                match rng.u8(0..40) {
                    0..8 => stack.push((transaction.savepoint(), model.clone())),
                    8..14 if !stack.is_empty() => {
                        stack.truncate(rng.usize(1..=stack.len()));
                        let (savepoint, earlier) = stack.last().unwrap();
                        transaction.rollback_to(savepoint);
                        model.clone_from(earlier);
                        assert_eq!(read_in(&mut transaction, T).unwrap(), model);
                    }
                    14..16 => drop(stack.pop()),
                    16 => {
                        transaction.truncate(T).unwrap();
                        model.clear();
                    }
                    // Large enough to go to the log at once, in parts.
                    17 if model.len() < 1000 => {
                        loaded += 13_000;
                        load(&mut transaction, T, loaded - 13_000..loaded).unwrap();
                        model.extend((loaded - 13_000..loaded).map(|key| (key, scrambled(key))));
                    }
                    18..24 => assert_eq!(delete(&mut transaction, T, key).unwrap(), model.remove(&key).is_some()),
                    _ => {
                        if insert(&mut transaction, T, key, 1).is_err() {
                            assert!(add(&mut transaction, T, key, 1).unwrap());
                        }
                        *model.entry(key).or_default() += 1;
                    }
                }
            }
            store.wait_durable(transaction.commit().unwrap()).unwrap();
            assert_eq!(store.table(T).unwrap().rows(), model.len() as u64);
        }
        assert_eq!(read(&open(&disk.crash(&mut rng)), T), model, "seed {seed}");
    }
}

#[test]
fn any_number_of_locks_is_given_back_and_the_earlier_ones_stay() {
    let store = keyed_store(&[(1, 0), (2, 0)]);
    let mut holder = begin(&store);
    (0..20).for_each(|key| holder.lock_key(key, LockMode::Exclusive).unwrap());
    add(&mut holder, T, 1, 1).unwrap();
    let savepoint = holder.savepoint();
    for _ in 0..2 {
        (0..40).for_each(|key| holder.lock_key(key, LockMode::Exclusive).unwrap());
        (1..=2).for_each(|key| assert!(add(&mut holder, T, key, 1).unwrap()));
        assert_eq!(code(impatient(&store).lock_key(39, LockMode::Share)), "57014");
        holder.rollback_to(&savepoint);
        let mut other = impatient(&store);
        (0..40).for_each(|key| assert_eq!(other.lock_key(key, LockMode::Share).is_ok(), key >= 20));
        assert_eq!(code(add(&mut other, T, 1, 1)), "57014");
        assert!(add(&mut other, T, 2, 1).unwrap());
    }
}

#[test]
fn no_deadlock_is_imagined_with_a_waiter_that_has_yet_to_wake() {
    let store = keyed_store(&[(1, 0), (2, 0)]);
    create(&store, U);
    for round in 0..100 {
        let (mut first, mut second) = (begin(&store), begin(&store));
        let savepoint = first.savepoint();
        add(&mut first, T, 1, 1).unwrap();
        first.table(U, LockMode::Exclusive).unwrap();
        add(&mut second, T, 2, 1).unwrap();
        thread::scope(|scope| {
            scope.spawn(move || {
                if round % 2 == 0 {
                    add(&mut second, T, 1, 1).unwrap();
                } else {
                    second.table(U, LockMode::Exclusive).unwrap();
                }
                second.commit().unwrap();
            });
            thread::sleep(std::time::Duration::from_micros(500));
            first.rollback_to(&savepoint);
            add(&mut first, T, 2, 1).unwrap();
            first.commit().unwrap();
        });
    }
    assert_eq!(read(&store, T), Pairs::from([(1, 50), (2, 200)]));
}
