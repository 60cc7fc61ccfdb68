//! Several transactions that wait for one row. The outcomes hold in whatever order they arrive.

use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use weir_storage::Transaction;
use weir_types::{Interrupt, Result};

use crate::fixture::*;

/// Adds one to a row, and leaves the transaction open. The pause makes it likely that callers queue in their order.
fn queue<'scope>(
    scope: &'scope Scope<'scope, '_>,
    mut transaction: Transaction,
    key: i64,
) -> ScopedJoinHandle<'scope, (Result<bool>, Transaction)> {
    let thread = scope.spawn(move || (add(&mut transaction, T, key, 1), transaction));
    thread::sleep(Duration::from_millis(10));
    thread
}

#[test]
fn nobody_waits_for_one_who_has_given_up() {
    let store = keyed_store(&[(1, 0)]);
    let (mut holder, interrupt) = (begin(&store), Interrupt::default());
    add(&mut holder, T, 1, 1).unwrap();
    thread::scope(|scope| {
        let (first, second) = (queue(scope, store.begin(&interrupt), 1), queue(scope, begin(&store), 1));
        interrupt.cancel();
        let (outcome, _still_open) = first.join().unwrap();
        assert_eq!(code(outcome), "57014");
        holder.commit().unwrap();
        let (outcome, transaction) = second.join().unwrap();
        assert_eq!(outcome, Ok(true));
        transaction.commit().unwrap();
    });
    assert_eq!(read(&store, T), [(1, 2)].into());
}

#[test]
fn all_who_wait_learn_that_the_row_is_gone() {
    let store = keyed_store(&[(1, 0)]);
    let mut holder = begin(&store);
    delete(&mut holder, T, 1).unwrap();
    thread::scope(|scope| {
        let waiters = [(); 3].map(|()| queue(scope, begin(&store), 1));
        holder.commit().unwrap();
        let ended = waiters.map(|waiter| waiter.join().unwrap());
        assert!(ended.iter().all(|(outcome, _)| *outcome == Ok(false)));
    });
}

#[test]
fn a_deadlock_is_found_through_those_who_came_earlier() {
    let store = keyed_store(&[(1, 0), (2, 0)]);
    let [mut holder, bystander, mut last] = [(); 3].map(|()| begin(&store));
    add(&mut holder, T, 1, 1).unwrap();
    add(&mut last, T, 2, 1).unwrap();
    let outcomes = thread::scope(|scope| {
        let threads = [(bystander, 1), (last, 1), (holder, 2)].map(|(transaction, key)| {
            let waiter = queue(scope, transaction, key);
            scope.spawn(move || waiter.join().unwrap().0)
        });
        threads.map(|thread| thread.join().unwrap())
    });
    assert!(outcomes[1].is_ok() != outcomes[2].is_ok(), "{outcomes:?}");
    assert!(outcomes.into_iter().all(|outcome| outcome == Ok(true) || code(outcome) == "40P01"));
}
