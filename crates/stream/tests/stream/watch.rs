//! Watches and subscriptions on a table of a store in memory.

use std::ops::Range;
use std::thread;

use weir_plan::{ObjectId, Table, TableColumn, TableKind};
use weir_storage::{Access, LockMode, Options, Store, TableDefinition, TableId};
use weir_stream::{Start, Subscription, Views, Watch};
use weir_types::{Budget, Interrupt, Result, SqlState, Type, Value};

struct Fixture {
    views: Views,
    store: Store,
    table: Table,
    budget: Budget,
}

impl Fixture {
    /// `bytes` is the budget of the watches alone.
    fn new(bytes: usize) -> Fixture {
        let (store, budget) = (Store::in_memory(Options::default()).unwrap(), Budget::new(bytes));
        let (id, mut transaction) = (store.next_id(), store.begin(&Interrupt::default()));
        transaction.create_table(TableId(id), TableDefinition::table(vec![Type::Int8])).unwrap();
        store.wait_durable(transaction.commit().unwrap()).unwrap();
        let (columns, kind) = (vec![TableColumn::new("n", Type::Int8)], TableKind::Table { unlogged: false });
        let table = Table::new(ObjectId(id), "public".into(), "t".into(), kind, columns);
        Fixture { views: Views::open(&store, &budget).unwrap(), store, table, budget }
    }

    fn insert(&self, numbers: Range<i64>) {
        let mut transaction = self.store.begin(&Interrupt::default());
        let table = transaction.table(TableId(self.table.id.0), LockMode::RowExclusive).unwrap();
        transaction.start_statement(Access::Write);
        numbers.for_each(|number| assert!(transaction.insert(&table, [Value::Int(number)].into()).is_ok()));
        self.store.wait_durable(transaction.commit().unwrap()).unwrap();
    }

    /// A watch that has had its first run.
    fn watch(&self) -> Watch {
        let mut watch = self.views.watch(&self.table).unwrap();
        assert_eq!(round(&mut watch), Ok(None));
        watch.reads_at(self.store.committed());
        watch.succeed();
        watch
    }
}

/// The first round of a run.
fn round(watch: &mut Watch) -> Result<Option<Vec<i64>>> {
    watch.begin_run();
    let events = watch.next(&Interrupt::default())?;
    Ok(events.rows.map(|rows| rows.iter().map(|row| row[0].as_int().unwrap()).collect()))
}

#[test]
fn a_round_comes_again_until_its_run_succeeds() {
    let fixture = Fixture::new(usize::MAX);
    fixture.insert(0..1);
    let mut watch = fixture.watch();
    fixture.insert(1..3);
    assert_eq!(round(&mut watch), Ok(Some(vec![1, 2])));
    assert_eq!(round(&mut watch), Ok(Some(vec![1, 2])));
    watch.succeed();
    fixture.insert(3..4);
    assert_eq!(round(&mut watch), Ok(Some(vec![3])));
}

#[test]
fn a_first_run_covers_the_commits_up_to_its_snapshot() {
    let fixture = Fixture::new(usize::MAX);
    let mut watch = fixture.views.watch(&fixture.table).unwrap();
    assert_eq!(round(&mut watch), Ok(None));
    fixture.insert(0..1);
    watch.reads_at(fixture.store.committed());
    fixture.insert(1..2);
    watch.succeed();
    assert_eq!(round(&mut watch), Ok(Some(vec![1])));
}

#[test]
fn a_wait_ends_on_a_cancel() {
    let fixture = Fixture::new(usize::MAX);
    let (mut watch, interrupt) = (fixture.watch(), Interrupt::default());
    thread::scope(|scope| {
        scope.spawn(|| interrupt.cancel());
        assert_eq!(watch.next(&interrupt).err().map(|error| error.code), Some(SqlState::QUERY_CANCELED));
    });
    fixture.insert(0..1);
    assert_eq!(round(&mut watch), Ok(Some(vec![0])));
}

#[test]
fn a_watch_that_falls_behind_fails_alone_and_starts_over() {
    let fixture = Fixture::new(1 << 20);
    let (mut idle, mut busy) = (fixture.watch(), fixture.watch());
    for start in (0..5000).step_by(500) {
        fixture.insert(start..start + 500);
        assert_eq!(round(&mut busy), Ok(Some((start..start + 500).collect())));
        busy.succeed();
        assert!(fixture.budget.used() <= fixture.budget.limit() / 8);
    }
    assert_eq!(round(&mut idle).unwrap_err().code, SqlState::PROGRAM_LIMIT_EXCEEDED);
    assert_eq!(round(&mut idle), Ok(None));
}

#[test]
fn a_commit_that_is_too_large_is_never_delivered_in_part() {
    let fixture = Fixture::new(1 << 20);
    let mut watch = fixture.watch();
    fixture.insert(0..5000);
    assert_eq!(round(&mut watch).unwrap_err().code, SqlState::PROGRAM_LIMIT_EXCEEDED);
}

fn next_numbers(subscription: &mut Subscription, count: usize) -> Result<Vec<i64>> {
    let mut numbers = Vec::new();
    while numbers.len() < count {
        match subscription.peek()? {
            Some(_) => numbers.extend(subscription.pop().and_then(|change| change.row[0].as_int())),
            None => subscription.sleep(&Interrupt::default(), None)?,
        }
    }
    Ok(numbers)
}

#[test]
fn a_thousand_subscriptions_cost_one_copy_of_each_change() {
    let used_by = |count| {
        let fixture = Fixture::new(usize::MAX);
        let subscribe = |_| fixture.views.subscribe(&fixture.table, Start::Now, &Interrupt::default()).unwrap();
        let mut all: Vec<_> = (0..count).map(subscribe).collect();
        fixture.insert(0..5000);
        assert_eq!(next_numbers(&mut all[0], 1), Ok(vec![0]));
        let used = fixture.budget.used();
        assert_eq!(next_numbers(all.last_mut().unwrap(), 5000), Ok((0..5000).collect()));
        used
    };
    assert!(used_by(2) > 0);
    assert_eq!(used_by(2), used_by(1000));
}

#[test]
fn a_subscription_that_falls_behind_fails_alone_even_within_its_contents() {
    let fixture = Fixture::new(4 << 20);
    fixture.insert(0..1000);
    let subscribe = |start| fixture.views.subscribe(&fixture.table, start, &Interrupt::default()).unwrap();
    let [unread, idle, mut busy] = [Start::Contents, Start::Now, Start::Now].map(subscribe);
    for start in (0..20_000).step_by(500) {
        fixture.insert(start..start + 500);
        assert_eq!(next_numbers(&mut busy, 500), Ok((start..start + 500).collect()));
        assert!(fixture.budget.used() <= fixture.budget.limit() / 4);
    }
    for mut behind in [unread, idle] {
        assert_eq!(next_numbers(&mut behind, 1000).unwrap_err().code, SqlState::PROGRAM_LIMIT_EXCEEDED);
    }
}
