//! Which subtrees another engine is offered, and what happens when it steps back.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use weir_exec::{Batches, Columns, Engine, External, Fetched, Inputs, MOST_OFFERED_DEPTH, Offer};
use weir_functions::Context;
use weir_plan::{ObjectId, Plan};
use weir_storage::Part;
use weir_types::{Result, SqlState, Type};

use crate::bench::Bench;

/// Takes scans with no filter.
#[derive(Clone, Copy, PartialEq)]
enum Scanner {
    Runs,
    Declines,
    GivesUp,
}

#[derive(Clone)]
struct Accepted {
    scanner: Scanner,
    table: ObjectId,
    columns: Vec<(usize, Type)>,
    parts: Vec<Part>,
}

impl Engine for Scanner {
    fn name(&self) -> &'static str {
        "Scanner"
    }

    fn accept(&self, plan: &Plan, _: &[String], _: bool) -> Option<Arc<dyn External>> {
        let Plan::Scan(scan) = plan else { return None };
        let columns = scan.columns.iter().map(|(position, column)| (*position, column.ty)).collect();
        let accepted = Accepted { scanner: *self, table: scan.table.id, columns, parts: Vec::new() };
        scan.filter.is_empty().then(|| Arc::new(accepted) as _)
    }
}

impl External for Accepted {
    fn open(&self, inputs: &Inputs<'_>) -> Result<Option<Box<dyn Batches>>> {
        let parts = inputs.table(self.table)?.parts(inputs.snapshot);
        Ok((self.scanner != Scanner::Declines).then(|| Box::new(Accepted { parts, ..self.clone() }) as _))
    }
}

impl Batches for Accepted {
    fn next(&mut self) -> Result<Fetched> {
        if self.scanner == Scanner::GivesUp {
            return Ok(Fetched::GaveUp);
        }
        let Some(part) = self.parts.pop() else { return Ok(Fetched::End) };
        let read = |(position, ty): &(usize, Type)| Ok((part.read(&[*position])?.remove(0), *ty));
        Ok(Fetched::Batch(Columns { rows: part.rows(), arrays: self.columns.iter().map(read).collect::<Result<_>>()? }))
    }
}

fn bench(rows: usize) -> Bench {
    let mut bench = Bench::new();
    bench.create("t", &[("id", Type::Int4), ("n", Type::Int4)], &[(&[0], true)]);
    bench.run(&format!("INSERT INTO t SELECT i, 2 FROM generate_series(1, {rows}) i"));
    bench
}

#[test]
fn the_answer_is_the_same_whoever_runs_the_scan() {
    let bench = bench(10);
    for (scanner, shown) in [
        (Scanner::Runs, "Engine: Scanner"),
        (Scanner::Declines, "Engine: Row (Scanner stepped back)"),
        (Scanner::GivesUp, "Engine: Row (Scanner stepped back)"),
    ] {
        let mut connection = bench.begin();
        connection.offer = Some(Offer { engine: &scanner, forced: true, is_whole: false });
        assert_eq!(connection.run("SELECT sum(id * n) FROM t").unwrap(), ["110"]);
        let expected = format!(
            "Aggregate (actual rows=1 loops=1)\n  Engine: Row\n  ->  Seq Scan on t (actual rows=10 loops=1)\n        {shown}"
        );
        assert_eq!(connection.explain("SELECT sum(n) FROM t", true), expected);
    }
}

#[test]
fn only_much_reading_is_offered() {
    let (small, large) = (bench(10), bench(25_000));
    for (bench, query, is_offered) in [
        (&large, "SELECT sum(n) FROM t", true),
        (&large, "INSERT INTO t SELECT -id, n FROM t", true),
        (&small, "SELECT sum(n) FROM t", false),
        (&large, "SELECT * FROM t LIMIT 5", false),
        (&large, "SELECT * FROM t ORDER BY id DESC LIMIT 5", false),
        (&large, "SELECT max(id) FROM t", false),
        (&large, "SELECT * FROM t a JOIN t b ON b.id = a.n WHERE a.id = 7", false),
        (&large, "UPDATE t SET n = 0", false),
    ] {
        let mut connection = bench.begin();
        connection.offer = Some(Offer { engine: &Scanner::Runs, forced: false, is_whole: false });
        assert_eq!(connection.explain(query, false).contains("Scanner"), is_offered, "{query}");
    }
}

/// Takes nothing, and counts what it is offered.
#[derive(Default)]
struct Counter(AtomicUsize);

impl Engine for Counter {
    fn name(&self) -> &'static str {
        "Counter"
    }

    fn accept(&self, _: &Plan, _: &[String], _: bool) -> Option<Arc<dyn External>> {
        self.0.fetch_add(1, Relaxed);
        None
    }
}

#[test]
fn the_top_of_a_deep_plan_is_not_offered() {
    let deep = || {
        let (bench, counter) = (bench(1), Counter::default());
        let mut connection = bench.begin();
        connection.offer = Some(Offer { engine: &counter, forced: true, is_whole: false });
        let query = (0..2 * MOST_OFFERED_DEPTH)
            .fold("TABLE t".to_owned(), |inner, _| format!("SELECT * FROM ({inner}) t LIMIT 1"));
        assert_eq!(connection.run(&query).unwrap(), ["1|2"]);
        assert_eq!(counter.0.load(Relaxed), MOST_OFFERED_DEPTH);
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(deep).unwrap().join().unwrap();
}

#[test]
fn compiling_heeds_a_cancel_request() {
    let bench = bench(1);
    let mut connection = bench.begin();
    connection.context.interrupt().cancel();
    assert_eq!(connection.open("SELECT 1", Vec::new()).err().unwrap().code, SqlState::QUERY_CANCELED);
}
