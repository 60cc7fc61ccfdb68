//! Who waits for whom, what they find afterwards, and how waits end.

use std::thread;

use weir_storage::{Access, LockMode, Locked, RowLock, Store, Wait};

use crate::fixture::*;

/// Until a request for the strongest lock on `id` has queued, which keeps even readers out.
fn wait_for_queue(store: &Store, id: weir_storage::TableId) {
    eventually(|| impatient(store).table(id, LockMode::AccessShare).is_err());
}

#[test]
fn a_row_lock_reports_what_has_happened_since_the_snapshot() {
    let store = keyed_store(&[(1, 0), (2, 0), (3, 0), (4, 0)]);
    let mut late = impatient(&store);
    let table = late.table(T, LockMode::RowExclusive).unwrap();
    let snapshot = late.start_statement(Access::Write);
    let id = |key| find(&table, &snapshot, key).unwrap().id();

    let (mut committing, mut failing) = (begin(&store), begin(&store));
    add(&mut committing, T, 1, 5).unwrap();
    delete(&mut committing, T, 2).unwrap();
    add(&mut failing, T, 3, 5).unwrap();
    (1..=3).for_each(|key| {
        assert_eq!(code(late.lock_row(&table, &snapshot, id(key), RowLock::Update, Wait::Block)), "57014")
    });
    let position = committing.commit().unwrap();
    drop(failing);
    store.merge(T, &Default::default()).unwrap();

    assert!(
        matches!(late.lock_row(&table, &snapshot, id(1), RowLock::Update, Wait::Block), Ok(Locked::Changed(newest)) if pair(&newest) == (1, 5))
    );
    assert_eq!(late.seen(), position);
    assert!(matches!(late.lock_row(&table, &snapshot, id(2), RowLock::Update, Wait::Block), Ok(Locked::Gone)));
    assert!(matches!(late.lock_row(&table, &snapshot, id(3), RowLock::Update, Wait::Block), Ok(Locked::Unchanged(_))));
    late.update(&table, id(3), row(3, 1)).unwrap();
    assert!(
        matches!(late.lock_row(&table, &snapshot, id(3), RowLock::Update, Wait::Block), Ok(Locked::Written)),
        "a statement writes a row once"
    );
}

#[test]
fn a_lock_without_a_write_lasts_through_a_merge() {
    let store = keyed_store(&[(1, 0)]);
    let mut holder = begin(&store);
    let table = holder.table(T, LockMode::RowShare).unwrap();
    let snapshot = holder.start_statement(Access::Write);
    holder.lock_row(&table, &snapshot, find(&table, &snapshot, 1).unwrap().id(), RowLock::Update, Wait::Block).unwrap();
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(code(add(&mut impatient(&store), T, 1, 1)), "57014");
    assert_eq!(holder.commit(), Ok(store.committed()), "it takes no position");
    assert_eq!(add(&mut impatient(&store), T, 1, 1), Ok(true));
}

#[test]
fn a_key_is_undecided_while_its_writer_is_open() {
    for commits in [true, false] {
        let store = keyed_store(&[(1, 0)]);
        let mut first = begin(&store);
        change(&mut first, T, 1, |value| Some((2, value))).unwrap();
        [1, 2].into_iter().for_each(|key| assert_eq!(code(insert(&mut impatient(&store), T, key, 0)), "57014"));
        thread::scope(|scope| {
            let store = &store;
            let waiters = [1, 2].map(|key| scope.spawn(move || insert(&mut begin(store), T, key, 0).is_ok()));
            if commits {
                first.commit().map(drop).unwrap()
            } else {
                drop(first)
            }
            assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [commits, !commits]);
        });
    }
}

#[test]
fn table_locks_conflict_as_in_postgresql() {
    use LockMode::*;
    let modes = [
        AccessShare,
        RowShare,
        RowExclusive,
        ShareUpdateExclusive,
        Share,
        ShareRowExclusive,
        Exclusive,
        AccessExclusive,
    ];
    let store = keyed_store(&[]);
    let conflicts = modes.map(|held| {
        let mut holder = begin(&store);
        holder.table(T, held).unwrap();
        String::from_iter(modes.map(|wanted| if impatient(&store).table(T, wanted).is_ok() { '.' } else { 'X' }))
    });
    assert_eq!(
        conflicts,
        [".......X", "......XX", "....XXXX", "...XXXXX", "..XX.XXX", "..XXXXXX", ".XXXXXXX", "XXXXXXXX"]
    );
}

#[test]
fn a_cycle_over_every_kind_of_lock_has_exactly_one_victim() {
    let store = keyed_store(&[(1, 0)]);
    create(&store, U);
    let take = |transaction: &mut weir_storage::Transaction, lock: usize| match lock % 4 {
        0 => add(transaction, T, 1, 1).map(drop),
        1 => transaction.table(U, LockMode::Exclusive).map(drop),
        2 => transaction.lock_key(7, LockMode::Exclusive),
        _ => Ok(insert(transaction, T, 2, 0)?),
    };
    let transactions = [0, 1, 2, 3].map(|lock| {
        let mut transaction = begin(&store);
        take(&mut transaction, lock).unwrap();
        (lock, transaction)
    });
    thread::scope(|scope| {
        let threads = transactions.map(|(lock, mut transaction)| scope.spawn(move || take(&mut transaction, lock + 1)));
        let errors: Vec<_> = threads.into_iter().filter_map(|thread| thread.join().unwrap().err()).collect();
        assert_eq!(errors.iter().map(|error| error.code.to_string()).collect::<Vec<_>>(), ["40P01"]);
    });
}

#[test]
fn a_cycle_through_a_queue_is_undone_with_no_victim() {
    let store = keyed_store(&[(1, 0)]);
    create(&store, U);
    let (mut reader, mut writer) = (begin(&store), begin(&store));
    reader.table(U, LockMode::AccessShare).unwrap();
    add(&mut writer, T, 1, 1).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| begin(&store).truncate(U).unwrap());
        wait_for_queue(&store, U);
        scope.spawn(move || writer.table(U, LockMode::AccessShare).unwrap());
        scope.spawn(move || add(&mut reader, T, 1, 1).unwrap());
    });
}

#[test]
fn a_holder_goes_ahead_of_those_who_wait_for_it() {
    let store = keyed_store(&[]);
    let mut holder = begin(&store);
    holder.table(T, LockMode::AccessShare).unwrap();
    thread::scope(|scope| {
        let dropper = scope.spawn(|| begin(&store).drop_table(T));
        wait_for_queue(&store, T);
        holder.drop_table(T).unwrap();
        holder.commit().unwrap();
        assert_eq!(code(dropper.join().unwrap()), "42P01");
    });
}
