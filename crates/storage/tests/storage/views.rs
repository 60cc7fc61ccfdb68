//! Feeds: where steps are cut, who waits, what a restart replays, and taps.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use fastrand::Rng;
use weir_simulation::SimulatedDisk;
use weir_storage::{Access, Follower, IndexDefinition, Options, Snapshot, Store, TableId};
use weir_types::{Interrupt, Result, error};

use crate::concurrency::{open_accounts, transfers};
use crate::fixture::*;
use crate::model::random_statement;
use crate::streams::SetClock;
use crate::summing_view::{POISON, SummingView, sums};

const V: TableId = TableId(10);
const W: TableId = TableId(11);

fn snapshot(store: &Store) -> Snapshot {
    begin(store).start_statement(Access::Read)
}

fn read_at(store: &Store, id: TableId, snapshot: &Snapshot) -> Result<Pairs> {
    let table = store.table(id).unwrap();
    table.wait(snapshot, &Interrupt::default()).map(|()| pairs(&table, snapshot))
}

fn bump(store: &Store, key: i64, amount: i64) {
    commit(store, |transaction| assert_eq!(add(transaction, T, key, amount), Ok(true)));
}

/// The new rows of the next step.
fn news(follower: &mut Follower, input: TableId) -> Vec<(i64, i64)> {
    let step = follower.next().unwrap();
    let (mut changes, mut rows) = (step.changes(input), Vec::new());
    while let Some(change) = changes.advance().unwrap() {
        rows.extend(change.new.map(pair));
    }
    step.finish(None);
    rows
}

#[test]
fn a_step_nets_out_many_commits_and_is_cut_at_each_snapshot() {
    let store = keyed_store(&[(1, 1), (2, 2), (3, 3)]);
    let mut view = SummingView::create(&store, V, &[T], false);
    (0..20).for_each(|_| bump(&store, 1, 1));
    let middle = snapshot(&store);
    (0..20).for_each(|_| bump(&store, 1, 1));
    commit(&store, |transaction| insert(transaction, T, 9, 9).unwrap());
    commit(&store, |transaction| assert_eq!(delete(transaction, T, 9), Ok(true)));
    store.merge(T, &Default::default()).unwrap();

    let table = store.table(V).unwrap();
    assert_eq!(code(table.wait(&middle, &cancelled())), "57014");
    assert_eq!((view.step(), view.step()), (Some(3), Some(1)));
    assert_eq!(table.progress().map(|progress| (progress.position, progress.lag)), Some((middle.position(), 22)));
    assert_eq!(view.step(), Some(1));
    assert_eq!((read_at(&store, V, &middle).unwrap()[&1], read(&store, V)[&1]), (21, 41));

    drop(middle);
    create(&store, U);
    store.merge(T, &Default::default()).unwrap();
    assert_eq!(store.table(T).unwrap().statistics().delta_rows, 0, "an idle view holds nothing back");
    assert_eq!(table.wait(&snapshot(&store), &cancelled()), Ok(()), "nor does it wait for other tables' commits");
}

#[test]
fn views_over_views_agree_with_random_histories_at_every_snapshot() {
    for seed in 0..3 {
        let (mut rng, store, mut model) = (Rng::with_seed(seed), keyed_store(&[]), Pairs::new());
        let mut lagging = Some(SummingView::create(&store, V, &[T], false));
        SummingView::create(&store, W, &[V, T], false).spawn();
        commit(&store, |transaction| {
            transaction.create_index(V, IndexDefinition { unique: false, ..key_index() }).unwrap()
        });
        let mut readers = Vec::new();
        for round in 0..200 {
            commit(&store, |transaction| {
                for _ in 0..rng.usize(1..6) {
                    random_statement(&mut rng, transaction, &mut model, 20);
                    if rng.u8(..60) == 0 {
                        transaction.truncate(T).unwrap();
                        model.clear();
                    }
                }
                if round == 150 {
                    load(transaction, T, 100..4200).unwrap();
                    assert_eq!(delete(transaction, T, 100), Ok(true));
                    model.extend((101..4200).map(|key| (key, scrambled(key))));
                }
            });
            if round == 100 {
                lagging.take().map(SummingView::spawn);
            }
            if rng.u8(..8) == 0 {
                readers.push((snapshot(&store), sums([&model])));
                [T, V, W].into_iter().for_each(|id| store.merge(id, &Default::default()).unwrap());
            }
        }
        for (snapshot, expected) in readers {
            assert_eq!(read_at(&store, W, &snapshot).unwrap(), sums([&expected, &expected]));
            assert_eq!(read_at(&store, V, &snapshot).unwrap(), expected);
            assert_eq!(find(&store.table(V).unwrap(), &snapshot, 1).map(|row| int(&row, 1)), expected.get(&1).copied());
        }
    }
}

#[test]
fn views_made_beside_writers_are_exact_also_above_durable() {
    let store = Store::open(SimulatedDisk::default(), Options { backlog: 16, ..Options::default() }).unwrap();
    open_accounts(&store);
    let mut made = 0;
    transfers(&store, 400, || {
        let (lower, upper) = (TableId(10 + made), TableId(11 + made));
        made += 2;
        let threads =
            [(lower, T), (upper, lower)].map(|(id, input)| SummingView::create(&store, id, &[input], false).spawn());
        for access in [Access::Read, Access::Write].repeat(10) {
            let snapshot = begin(&store).start_statement(access);
            assert_eq!(read_at(&store, upper, &snapshot).unwrap(), sums([&read_at(&store, T, &snapshot).unwrap()]));
        }
        commit(&store, |transaction| [upper, lower].into_iter().for_each(|id| transaction.drop_table(id).unwrap()));
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

#[test]
fn an_error_stands_only_while_its_cause_does() {
    let store = keyed_store(&[(1, 0)]);
    SummingView::create(&store, V, &[T], false).spawn();
    SummingView::create(&store, W, &[V], false).spawn();
    let snapshots = [0, POISON, -1].map(|amount| {
        bump(&store, 1, amount);
        snapshot(&store)
    });
    for view in [W, V] {
        assert_eq!(read_at(&store, view, &snapshots[2]), Ok([(1, POISON - 1)].into()));
        assert_eq!(code(read_at(&store, view, &snapshots[1])), "22012");
        assert_eq!(read_at(&store, view, &snapshots[0]), Ok(Pairs::new()));
    }
}

#[test]
fn a_full_backlog_slows_writers_until_the_view_steps_or_fails() {
    let store = Store::in_memory(Options { backlog: 10, ..manual() }).unwrap();
    open_accounts(&store);
    let mut view = SummingView::create(&store, V, &[T], false);
    let write = || {
        let mut transaction = impatient(&store);
        add(&mut transaction, T, 1, 1).and_then(|_| transaction.commit())
    };
    let fill = || (0..100).take_while(|_| write().is_ok()).count() as i64;
    let accepted = fill();
    assert!((1..10).contains(&accepted));
    assert_eq!((view.step(), view.step()), (Some(6), Some(1)));
    assert_eq!(read(&store, V), [(1, accepted)].into());
    assert!((1..10).contains(&fill()));
    view.follower.fail(error!(OUT_OF_MEMORY, "out of memory"));
    assert_eq!(fill(), 100);
    assert_eq!(code(read_in(&mut begin(&store), V)), "53200");
}

#[test]
fn a_stream_s_loaded_rows_count_in_the_backlog() {
    let store = Store::in_memory(Options { backlog: 6000, ..manual() }).unwrap();
    create_as(&store, T, pair_stream(None));
    let mut follower = SummingView::create(&store, V, &[T], false).follower;
    let has_room = |key| {
        let mut transaction = impatient(&store);
        insert(&mut transaction, T, key, 0).unwrap();
        transaction.commit().is_ok()
    };
    commit(&store, |transaction| load(transaction, T, 0..5000).unwrap());
    assert!(has_room(-1));
    commit(&store, |transaction| load(transaction, T, 5000..10_000).unwrap());
    assert!(!has_room(-2));
    assert_eq!([news(&mut follower, T).len(), news(&mut follower, T).len()], [0, 5000]);
    assert!(has_room(-3));
}

#[test]
fn a_stream_is_followed_in_offset_order_and_nothing_is_taken_back() {
    let clock = Arc::new(SetClock::default());
    let store = Store::in_memory(Options { clock: clock.clone(), ..manual() }).unwrap();
    create_as(&store, T, pair_stream(Some(Duration::from_secs(1))));
    let overtake = |first: i64| {
        let mut slow = begin(&store);
        insert(&mut slow, T, first + 1, 1).unwrap();
        commit(&store, |transaction| insert(transaction, T, first, 1).unwrap());
        slow.commit().unwrap();
    };
    overtake(1);
    let mut follower = SummingView::create(&store, V, &[T], false).follower;
    overtake(3);
    commit(&store, |transaction| load(transaction, T, 5..4200).unwrap());
    clock.0.store(10, SeqCst);
    store.merge(T, &Default::default()).unwrap();
    overtake(4200);
    assert_eq!(store.table(T).unwrap().rows(), 2);
    commit(&store, |transaction| transaction.truncate(T).unwrap());
    overtake(4202);
    assert_eq!(news(&mut follower, T), [(1, 1), (2, 1)]);
    assert!(news(&mut follower, T).iter().map(|(key, _)| *key).eq(3..4200), "a step ends at a bulk load");
    assert!(news(&mut follower, T).iter().map(|(key, _)| *key).eq(4200..4204));
}

#[test]
fn a_history_comes_back_from_its_saved_state_and_the_log() {
    let (mut disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(3));
    let mut history = Pairs::new();
    for life in 0..8 {
        let store = open(&disk);
        let [lower, upper] = if life == 0 {
            create(&store, T);
            create_as(&store, U, pair_stream(None));
            [SummingView::create(&store, V, &[T], false), SummingView::create(&store, W, &[U, V], true)]
        } else {
            [SummingView::follow(&store, V, &[T]), SummingView::follow(&store, W, &[U, V])]
        };
        let threads = [lower.spawn(), upper.spawn()];
        let mut table = read(&store, T);
        assert_eq!(read(&store, W), sums([&history, &table]), "life {life}");
        for _ in 0..30 {
            let key = history.len() as i64;
            history.insert(key, rng.i64(1..100));
            commit(&store, |transaction| {
                if rng.u8(..5) == 0 {
                    transaction.truncate(U).unwrap();
                }
                insert(transaction, U, key, history[&key]).unwrap();
                random_statement(&mut rng, transaction, &mut table, 10);
            });
            if life % 4 > 0 && rng.u8(..10) == 0 {
                store.checkpoint(&Interrupt::default()).unwrap();
            }
        }
        let crashed = disk.crash(&mut rng);
        store.close().unwrap();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        if life % 3 < 2 {
            disk = crashed;
        }
    }
}

#[test]
fn no_checkpoint_loses_the_state_of_a_view_that_has_stopped() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create_as(&store, T, pair_stream(None));
    let view = SummingView::create(&store, V, &[T], true);
    commit(&store, |transaction| insert(transaction, T, 1, 5).unwrap());
    commit(&store, |transaction| transaction.truncate(T).unwrap());
    drop(view);
    assert_eq!(code(store.checkpoint(&Interrupt::default())), "55000");
    store.close().unwrap();
    open(&disk).close().unwrap();
    let store = open(&disk);
    SummingView::follow(&store, V, &[T]).spawn();
    assert_eq!(read(&store, V), [(1, 5)].into());
}

#[test]
fn a_checkpoint_records_that_a_history_is_lost() {
    let disk = SimulatedDisk::default();
    let store = open(&disk);
    create_as(&store, T, pair_stream(None));
    SummingView::create(&store, V, &[T], true).follower.fail(error!(OUT_OF_MEMORY, "out of memory"));
    store.close().unwrap();
    assert_eq!(open(&disk).follow(V).unwrap().saved(), Some(Vec::new()));
}

#[test]
fn a_tap_hears_of_each_durable_change_to_a_view() {
    let store = open(&SimulatedDisk::default());
    open_accounts(&store);
    let view = SummingView::create(&store, V, &[T], false);
    bump(&store, 1, 100);
    let mut tap = store.tap(V).unwrap();
    assert_eq!(tap.position(), store.committed());
    [5, 0, -5].into_iter().for_each(|amount| bump(&store, 1, amount));
    let mut unflushed = begin(&store);
    add(&mut unflushed, T, 2, 7).unwrap();
    let position = unflushed.commit().unwrap();
    view.spawn();
    assert_eq!([(); 3].map(|()| news(&mut tap, V)), [[(1, 105)], [(1, 100)], [(2, 7)]]);
    assert_eq!(store.durable(), position);
    commit(&store, |transaction| transaction.drop_table(V).unwrap());
    assert!(tap.next().is_none());
    assert_eq!(tap.error().unwrap().code.to_string(), "42P01");
}

#[test]
fn a_tap_that_falls_behind_ends_and_slows_nobody() {
    let store = Store::in_memory(Options { backlog: 10, ..manual() }).unwrap();
    open_accounts(&store);
    let (mut idle, mut stopped) = (store.tap(T).unwrap(), store.tap(T).unwrap());
    stopped.stopper().stop();
    (0..20).for_each(|_| bump(&store, 1, 1));
    assert!(idle.next().is_none() && stopped.next().is_none());
    assert_eq!([idle, stopped].map(|tap| tap.error().unwrap().code.to_string()), ["54000", "57P01"]);
}
