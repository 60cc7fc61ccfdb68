//! Change streams, with a follower that steps only when a test says so.

use weir_simulation::SimulatedDisk;
use weir_storage::{Access, LockMode, Options, Store, TableId};
use weir_types::{Interrupt, error};

use crate::fixture::*;
use crate::summing_view::SummingView;

const V: TableId = TableId(3);
const C: TableId = TableId(4);
const W: TableId = TableId(5);

fn capture(store: &Store, source: TableId) {
    commit(store, |transaction| drop(transaction.create_change_stream(C, source, true).unwrap()));
}

/// `T` with the row (1, 1), `V` over it after its first step, and `C` of that.
fn captured_view(store: &Store) -> SummingView {
    create(store, T);
    commit(store, |transaction| insert(transaction, T, 1, 1).unwrap());
    let mut view = SummingView::create(store, V, &[T], false);
    view.step();
    capture(store, V);
    view
}

fn bump(store: &Store) {
    commit(store, |transaction| assert!(add(transaction, T, 1, 1).unwrap()));
}

/// Each row's value times its `_diff`, in the order of offsets, once all that has been caused is there.
fn appended(store: &Store) -> Vec<i64> {
    store.wait_for_changes(C, store.committed(), &Interrupt::default()).unwrap();
    let mut transaction = begin(store);
    let stream = transaction.table(C, LockMode::AccessShare).unwrap();
    let mut rows = records(&stream, &transaction.start_statement(Access::Write));
    rows.sort_by_key(|row| row.hidden(1));
    rows.iter().map(|row| int(row, 1) * int(row, 2)).collect()
}

#[test]
fn a_writer_appends_to_the_streams_that_exist_at_its_commit() {
    let store = keyed_store(&[(1, 1)]);
    let mut early = begin(&store);
    add(&mut early, T, 1, 1).unwrap();
    let mut creator = impatient(&store);
    creator.create_change_stream(C, T, true).unwrap();
    creator.commit().unwrap();
    early.commit().unwrap();
    assert_eq!(appended(&store), [-1, 2]);
}

#[test]
fn a_commit_that_has_waited_appends_again_if_the_streams_have_changed() {
    let disk = SimulatedDisk::default();
    let store = Store::open(disk.clone(), Options { backlog: 1, ..manual() }).unwrap();
    create(&store, T);
    let view = SummingView::create(&store, V, &[T], false);
    commit(&store, |transaction| insert(transaction, T, 1, 1).unwrap());
    commit(&store, |transaction| drop(transaction.create_change_stream(W, T, true).unwrap()));
    std::thread::scope(|scope| {
        // The view's backlog is full, so this stops between appending and committing.
        scope.spawn(|| bump(&store));
        std::thread::sleep(std::time::Duration::from_millis(100));
        capture(&store, T);
        commit(&store, |transaction| transaction.drop_table(W).unwrap());
        view.spawn();
    });
    assert_eq!(appended(&store), [-1, 2]);
    assert_eq!(appended(&open(&disk.copy())), [-1, 2]);
}

#[test]
fn only_a_table_whose_commits_are_heard_one_by_one_is_watched() {
    let store = keyed_store(&[]);
    let is_watched = || store.table(T).unwrap().is_watched();
    let _views = [SummingView::create(&store, V, &[T], false), SummingView::create(&store, W, &[V], false)];
    for source in [T, V, W] {
        assert!(!is_watched());
        capture(&store, source);
        assert!(is_watched());
        commit(&store, |transaction| transaction.drop_table(C).unwrap());
        assert!(!is_watched());
        let _tap = store.tap(source).unwrap();
        assert!(is_watched());
    }
}

#[test]
fn no_checkpoint_gets_ahead_of_a_view_s_changes() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    let mut view = captured_view(&store);
    (0..3).for_each(|_| bump(&store));
    view.step();
    let patience = Interrupt::default();
    patience.arm(Some(std::time::Duration::from_millis(100)));
    assert_eq!(code(store.checkpoint(&patience)), "57014");
    drop(view);
    assert_eq!(code(store.checkpoint(&Interrupt::default())), "55000");
    store.close().unwrap();
    for _ in 0..2 {
        let store = open(&disk);
        SummingView::follow(&store, V, &[T]).spawn();
        assert_eq!(appended(&store), [-1, 2, -2, 3, -3, 4]);
        store.close().unwrap();
    }
}

#[test]
fn a_failed_view_s_changes_are_lost_only_once_a_checkpoint_has_passed_them() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    let view = captured_view(&store);
    bump(&store);
    view.follower.fail(error!(OUT_OF_MEMORY, "out of memory"));
    let wait = |store: &Store| store.wait_for_changes(C, store.committed(), &Interrupt::default());
    assert_eq!(code(wait(&store)), "53200");

    let crashed = open(&disk.copy());
    SummingView::follow(&crashed, V, &[T]).spawn();
    assert_eq!(appended(&crashed), [-1, 2]);

    store.close().unwrap();
    for sum in [3, 4] {
        let store = open(&disk);
        SummingView::follow(&store, V, &[T]).spawn();
        bump(&store);
        assert_eq!(read(&store, V), [(1, sum)].into());
        assert_eq!((code(wait(&store)).as_str(), store.table(C).unwrap().rows()), ("55000", 0));
        store.close().unwrap();
    }
}

#[test]
fn a_view_s_changes_wait_for_room_on_the_disk_and_its_readers_do_not() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    let mut view = captured_view(&store);
    create(&store, U);
    (0..2).for_each(|_| bump(&store));
    disk.leave_room(Some(0));
    let fill = |key: &i64| {
        let mut transaction = begin(&store);
        insert(&mut transaction, U, *key, 0).is_ok() && transaction.commit().is_ok()
    };
    assert!((0..100_000).take_while(fill).count() < 100_000);
    assert_eq!((view.step(), view.step()), (Some(1), Some(1)));
    assert_eq!(read(&store, V), [(1, 3)].into());
    assert_eq!(code(store.wait_for_changes(C, store.committed(), &Interrupt::default())), "53100");
    disk.leave_room(None);
    assert_eq!(appended(&store), [-1, 2, -2, 3]);
}

#[test]
fn a_full_backlog_over_a_view_s_changes_slows_the_writers_beneath() {
    let store = Store::in_memory(Options { backlog: 10, ..manual() }).unwrap();
    let mut view = captured_view(&store);
    let mut above = SummingView::create(&store, W, &[C], false);
    let mut write = || {
        let mut transaction = impatient(&store);
        add(&mut transaction, T, 1, 1).and_then(|_| transaction.commit()).is_ok() && view.step().is_some()
    };
    assert!((1..10).contains(&(0..100).take_while(|_| write()).count()));
    (0..2).for_each(|_| assert!(above.step().is_some()));
    assert!(write());
}
