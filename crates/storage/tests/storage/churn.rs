//! A few keys that are deleted and inserted again and again, whose dead rows scans and key checks take shortcuts past.

use fastrand::Rng;
use weir_storage::{Access, Isolation, LockMode, Store};

use crate::fixture::*;

const KEYS: i64 = 5;

fn store_with_a_churned_key() -> Store {
    let store = keyed_store(&[(1, 0)]);
    for round in 1..10 {
        commit(&store, |transaction| {
            assert_eq!(delete(transaction, T, 1), Ok(true));
            insert(transaction, T, 1, round).unwrap();
        });
    }
    store
}

#[test]
fn random_churn_matches_a_map_at_every_snapshot() {
    for seed in 0..6 {
        let (mut rng, store) = (Rng::with_seed(seed), keyed_store(&[]));
        let (mut committed, mut readers) = (Pairs::new(), Vec::new());
        for _ in 0..60 {
            let (mut transaction, mut model) = (begin(&store), committed.clone());
            let table = transaction.table(T, LockMode::RowExclusive).unwrap();
            let (mut savepoints, mut cursors) = (Vec::new(), Vec::new());
            for _ in 0..rng.usize(1..80) {
                let (key, other, value) = (rng.i64(0..KEYS), rng.i64(0..KEYS), rng.i64(..));
                match rng.u8(..40) {
                    0..2 => savepoints.push((transaction.savepoint(), model.clone(), cursors.len())),
                    2 if !savepoints.is_empty() => {
                        savepoints.truncate(rng.usize(1..=savepoints.len()));
                        let (savepoint, earlier, open) = savepoints.last().unwrap();
                        transaction.rollback_to(savepoint);
                        model.clone_from(earlier);
                        cursors.truncate(*open);
                    }
                    3 => cursors.push((transaction.start_statement(Access::Read), model.clone())),
                    4 if rng.u8(..8) == 0 => store.merge(T, &Default::default()).unwrap(),
                    5..8 if model.contains_key(&key) && key != other => {
                        let moved = change(&mut transaction, T, key, |value| Some((other, value)));
                        assert_eq!(moved.is_ok(), !model.contains_key(&other), "seed {seed}");
                        let value = moved.ok().and_then(|_| model.remove(&key));
                        model.extend(value.map(|value| (other, value)));
                    }
                    8..22 => assert_eq!(delete(&mut transaction, T, key), Ok(model.remove(&key).is_some())),
                    _ => {
                        let inserted = insert(&mut transaction, T, key, value);
                        assert_eq!(inserted.is_ok(), !model.contains_key(&key), "seed {seed}");
                        model.entry(key).or_insert(value);
                    }
                }
                assert_eq!(read_in(&mut transaction, T).unwrap(), model, "seed {seed}");
            }
            readers.push((begin(&store).start_statement(Access::Read), committed.clone()));
            readers.drain(..readers.len().saturating_sub(rng.usize(1..12)));
            for (snapshot, model) in cursors.iter().chain(&readers) {
                assert_eq!(&pairs(&table, snapshot), model, "seed {seed}");
            }
            if rng.u8(..4) > 0 {
                transaction.commit().unwrap();
                committed = model;
            }
        }
    }
}

#[test]
fn a_churned_key_is_undecided_until_its_writer_ends() {
    let store = store_with_a_churned_key();
    let mut writer = begin(&store);
    assert_eq!(delete(&mut writer, T, 1), Ok(true));
    for _ in 0..2 {
        assert_eq!(code(insert(&mut impatient(&store), T, 1, 0)), "57014");
        insert(&mut writer, T, 1, 0).unwrap();
        assert_eq!(code(insert(&mut impatient(&store), T, 1, 0)), "57014");
        assert_eq!(delete(&mut writer, T, 1), Ok(true));
    }
    drop(writer);
    assert_eq!(code(insert(&mut impatient(&store), T, 1, 0)), "23505");
}

#[test]
fn an_older_row_that_takes_a_churned_key_holds_it() {
    let store = keyed_store(&[(2, 0)]);
    commit(&store, |transaction| {
        for _ in 0..10 {
            insert(transaction, T, 1, 0).unwrap();
            assert_eq!(delete(transaction, T, 1), Ok(true));
        }
        assert_eq!(change(transaction, T, 2, |value| Some((1, value))), Ok(true));
        assert_eq!(code(insert(transaction, T, 1, 0)), "23505");
    });
}

#[test]
fn deletions_in_one_page_are_seen_by_their_commits_in_any_order() {
    for first_commits_first in [false, true] {
        let store = keyed_store(&[(1, 0), (2, 0), (3, 0)]);
        let (mut first, mut second) = (begin(&store), begin(&store));
        assert_eq!((delete(&mut first, T, 1), delete(&mut second, T, 2)), (Ok(true), Ok(true)));
        assert_eq!(read_in(&mut second, T).unwrap(), [(1, 0), (3, 0)].into());
        let (early, late, left) = if first_commits_first { (first, second, 2) } else { (second, first, 1) };
        early.commit().unwrap();
        let mut reader = begin(&store);
        reader.set_isolation(Isolation::RepeatableRead);
        assert_eq!(read_in(&mut reader, T).unwrap(), [(left, 0), (3, 0)].into());
        late.commit().unwrap();
        assert_eq!(delete(&mut reader, T, 3), Ok(true));
        assert_eq!(read_in(&mut reader, T).unwrap(), [(left, 0)].into());
    }
}
