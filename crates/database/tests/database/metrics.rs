//! What the metrics count, and the views that describe the server and its objects.

use std::time::Duration;

use weir_database::{Connection, Formats, Protocol};
use weir_types::{Result, Value, error};

use crate::driver::{Recorder, Sql, alone, code, connect, in_folder, in_memory};

/// Read from the text, which is no statement and so counts as none.
fn sample(connection: &mut Connection, series: &str) -> f64 {
    let text = connection.metrics().unwrap();
    let found = text.lines().find_map(|line| line.strip_prefix("weir_")?.strip_prefix(series)?.strip_prefix(' '));
    found.unwrap_or_else(|| panic!("no {series} in:\n{text}")).parse().unwrap()
}

/// Those that succeeded, and those that failed.
fn statements(connection: &mut Connection, kind: &str) -> [f64; 2] {
    ["ok", "error"]
        .map(|outcome| sample(connection, &format!("statements_total{{kind=\"{kind}\",outcome=\"{outcome}\"}}")))
}

fn extended(connection: &mut Connection, sql: &str, values: &[Value], rows_at_a_time: usize) -> Result<()> {
    connection.prepare("", sql, &[])?;
    connection.bind("", "", Formats::TEXT, |_, _| Ok(values.to_vec()))?;
    while connection.execute("", rows_at_a_time, &mut Recorder::default())? == weir_database::Progress::Suspended {}
    connection.sync()
}

#[test]
fn each_statement_is_counted_once_and_outlasts_its_connection() {
    let database = in_memory();
    let mut user = connect(&database);
    user.ok("CREATE TABLE t (n int UNIQUE INITIALLY DEFERRED); INSERT INTO t VALUES (1), (2), (3); TABLE t");
    for sql in ["SELECT 1", "SELECT 2", "", "UPDATE t SET n = 4 WHERE n = 3"] {
        user.ok(sql);
    }
    user.fails("SELECT 1; SELECT 1 / 0; SELECT 3", "22012");
    user.fails("SELEC", "42601");
    extended(&mut user, "TABLE t", &[], 2).unwrap();
    extended(&mut user, "INSERT INTO t VALUES ($1)", &[Value::Int(5)], 0).unwrap();
    // It fails only as it commits.
    assert_eq!(code(extended(&mut user, "INSERT INTO t VALUES ($1)", &[Value::Int(5)], 0)), "23505");
    assert_eq!(code(extended(&mut user, "DELETE FROM t WHERE n = $1", &[], 0)), "08P01");
    drop(user);
    let admin = &mut connect(&database);
    let counts = ["select", "insert", "update", "delete", "ddl", "other"].map(|kind| statements(admin, kind));
    assert_eq!(counts, [[5.0, 1.0], [2.0, 1.0], [1.0, 0.0], [0.0, 1.0], [1.0, 0.0], [0.0, 1.0]]);
    assert_eq!(sample(admin, "statement_duration_seconds_count{kind=\"select\"}"), 6.0);
    assert_eq!((sample(admin, "rows_returned_total"), sample(admin, "rows_written_total")), (9.0, 5.0));
    assert_eq!((sample(admin, "connections_opened_total"), sample(admin, "connections{state=\"idle\"}")), (2.0, 1.0));
}

#[test]
fn a_transaction_is_counted_once_however_it_ends() {
    let database = in_memory();
    let (mut user, mut admin) = (connect(&database), connect(&database));
    for sql in ["BEGIN", "SELECT 1", "COMMIT", "SELECT 1 / 0", "BEGIN", "SELECT 1 / 0", "SELECT 1", "COMMIT"] {
        drop(user.attempt(sql));
    }
    for sql in ["BEGIN; SAVEPOINT a; SELECT 1 / 0", "ROLLBACK TO a; COMMIT", "BEGIN"] {
        drop(user.attempt(sql));
    }
    drop(user);
    let outcomes = "SELECT labels ->> 'outcome', value FROM sys.metrics WHERE name = 'weir_transactions_total'";
    assert_eq!(admin.rows(outcomes), ["commit|2", "rollback|3"]);
}

#[test]
fn durations_fall_in_their_buckets() {
    let (database, route) = (in_memory(), "/v1/sql");
    let admin = &mut connect(&database);
    std::thread::scope(|scope| {
        for (status, micros) in [(200, 1000), (200, 1001), (403, 400_000_000)] {
            let database = &database;
            scope.spawn(move || database.count_request(route, status, Duration::from_micros(micros)));
        }
    });
    let mut bucket =
        |le| sample(admin, &format!("http_request_duration_seconds_bucket{{route=\"{route}\",le=\"{le}\"}}"));
    assert_eq!(["0.0005", "0.001", "0.0025", "300", "+Inf"].map(&mut bucket), [0.0, 1.0, 2.0, 2.0, 3.0]);
    assert_eq!(sample(admin, "http_request_duration_seconds_sum{route=\"/v1/sql\"}"), 400.002001);
    assert_eq!(sample(admin, "http_requests_total{route=\"/v1/sql\",status=\"200\"}"), 2.0);
    database.login_failed(Protocol::Http, None, ([127, 0, 0, 1], 1).into(), &error!(INVALID_PASSWORD, "wrong"));
    assert_eq!(sample(admin, "login_failures_total{protocol=\"http\"}"), 1.0);
    extended(admin, "SELECT pg_sleep(0.03)", &[], 0).unwrap();
    assert!(sample(admin, "statement_duration_seconds_sum{kind=\"select\"}") >= 0.03);
}

#[test]
fn the_log_and_checkpoints_are_counted_from_the_start() {
    let folder = tempfile::tempdir().unwrap();
    connect(&in_folder(folder.path())).ok("CREATE TABLE t (a text); INSERT INTO t VALUES ('earlier')");
    let admin = &mut connect(&in_folder(folder.path()));
    admin.ok("INSERT INTO t SELECT string_agg(md5(n::text), '') FROM generate_series(1, 100) n");
    admin.ok("CHECKPOINT");
    assert_eq!((sample(admin, "rows_written_total"), sample(admin, "checkpoints_total")), (1.0, 1.0));
    assert!(sample(admin, "log_written_bytes_total") > 1600.0 && sample(admin, "log_flushes_total") >= 1.0);
    assert_eq!(
        admin.rows("SELECT is_leader, committed_position >= durable_position, connections FROM sys.nodes"),
        ["t|t|1"]
    );
}

#[test]
fn objects_have_their_views_figures_under_escaped_names() {
    let admin = &mut alone();
    admin.ok("CREATE TABLE \"a\"\"b\\c\nd\" AS SELECT 1 AS n; CREATE STREAM s (n int); CREATE TABLE t (n int);
        CREATE TEMP TABLE passing (n int); CREATE LIVE VIEW v AS SELECT sum(10 / n) FROM s;
        CREATE EXPECTATION small ON t CHECK (n < 2) ON VIOLATION WARN; CREATE DATAFLOW copy AS INSERT INTO t SELECT n FROM s;
        CREATE JOB nightly (STEP a AS SELECT 1); ALTER JOB nightly PAUSE");
    admin.ok("INSERT INTO s VALUES (0), (1), (2)");
    admin.ok("CALL sys.drain(); TABLE v");
    for (metric, name, wanted) in [
        ("table_rows", "\"a\\\"b\\\\c\\nd\"", 1.0),
        ("table_inserted_rows_total", "\"t\"", 3.0),
        ("stream_appended_rows_total", "\"s\"", 3.0),
        ("live_view_rejects_total", "\"v\"", 1.0),
        ("dataflow_rows_total", "\"copy\"", 3.0),
        ("expectation_violated_rows_total", "\"small\"", 1.0),
        ("job_state", "\"nightly\",state=\"paused\"", 1.0),
        ("job_state", "\"nightly\",state=\"running\"", 0.0),
    ] {
        assert_eq!(
            sample(admin, &format!("{metric}{{database=\"weir\",schema=\"public\",name={name}}}")),
            wanted,
            "{metric}"
        );
    }
    assert_eq!(sample(admin, "rejects_rows{database=\"weir\"}"), 1.0);
    let text = admin.metrics().unwrap();
    let names = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(['{', ' ']).next().unwrap());
    assert_eq!(Vec::from_iter(names), admin.rows("SELECT name FROM sys.metrics"));
    assert!(!text.contains("passing"));
}

#[test]
fn only_a_monitor_is_shown_the_objects_of_other_databases() {
    let database = in_memory();
    let mut admin = connect(&database);
    admin.ok("CREATE USER ann; CREATE USER scraper IN ROLE pg_monitor; CREATE TABLE here (n int); GRANT SELECT ON here TO ann");
    database.connect("weir", "postgres", &[]).unwrap().ok("CREATE TABLE there (n int); GRANT SELECT ON there TO ann");
    let [mut ann, mut scraper] = ["ann", "scraper"].map(|role| database.connect(role, "weir", &[]).unwrap());
    let tables = "SELECT labels ->> 'database', labels ->> 'name' FROM sys.metrics WHERE name = 'weir_table_rows'";
    assert_eq!(ann.rows(tables), ["weir|here"]);
    assert_eq!(scraper.rows(tables), ["weir|here", "postgres|there"]);
    scraper.fails("TABLE here", "42501");
    scraper.fails("TABLE there", "42P01");
    admin.ok("REVOKE SELECT ON sys.metrics FROM PUBLIC");
    assert_eq!(code(ann.metrics()), "42501");
}

#[test]
fn steps_make_a_graph() {
    let admin = &mut alone();
    admin.ok("CREATE STREAM calls (n int); CREATE TABLE totals (n bigint); CREATE TABLE rates (n int);
        CREATE DATAFLOW short AS INSERT INTO totals SELECT count(*) FROM calls;
        CREATE DATAFLOW long (
            STREAM priced (n int),
            WINDOW recent ON priced ROWS 10,
            STEP price ON calls AS INSERT INTO priced SELECT c.n * r.n FROM calls c, rates r,
            STEP total ON recent AS INSERT INTO totals SELECT sum(n) FROM recent
        );
        CREATE JOB nightly (
            STEP copy AS CREATE TABLE staged AS TABLE totals,
            STEP load AFTER copy AS INSERT INTO rates SELECT n FROM staged,
            STEP tidy AFTER load AS DELETE FROM totals,
            STEP tell ON FAILURE AS SELECT 'https://ann:sesame@host'
        )");
    let wanted = [
        "short|short|batch|{}|{calls}|{totals}",
        "long|recent|window|{price}|{priced}|{recent}",
        "long|price|batch|{}|{calls,rates}|{priced}",
        "long|total|batch|{recent}|{recent}|{totals}",
        "nightly|copy|run|{}|{totals}|{staged}",
        "nightly|load|run|{copy}|{staged}|{rates}",
        "nightly|tidy|run|{load}|{}|{totals}",
        "nightly|tell|failure|{}|{}|{}",
    ];
    assert_eq!(admin.rows("SELECT name, step, cue, after, reads, writes FROM sys.steps"), wanted);
    assert_eq!(
        admin.rows("SELECT definition FROM sys.steps WHERE step = 'tell'"),
        ["SELECT 'https://ann:********@host'"]
    );
}

#[test]
fn every_listed_object_can_be_named_by_its_kind() {
    let admin = &mut alone();
    admin.ok("CREATE SCHEMA app; SET search_path = app; CREATE TABLE t (id serial PRIMARY KEY, name text);
        CREATE STREAM s (n int); CREATE VIEW v AS TABLE t; CREATE LIVE VIEW l AS TABLE t; CREATE MATERIALIZED VIEW m AS TABLE t;
        CREATE FUNCTION f(n int, OUT twice int) RETURN 2 * n; CREATE PROCEDURE p() LANGUAGE sql AS 'SELECT 1';
        CREATE AGGREGATE a(int) (sfunc = int4pl, stype = int); CREATE TYPE e AS ENUM ('x'); CREATE DOMAIN d AS int;
        CREATE DATAFLOW flow AS TABLE s; CREATE JOB j (STEP a AS SELECT 1); CREATE EXPECTATION x ON t CHECK (id > 0);
        CREATE SECRET word AS 'x'; CREATE TOKEN pass FOR weir; CREATE MATCHER same ON t (name)");
    let subjects =
        admin.rows("SELECT concat(kind, ' ', name, '(' || arguments || ')') FROM sys.objects WHERE schema = 'app'");
    assert_eq!(subjects.len(), 19, "{subjects:?}");
    subjects.iter().for_each(|subject| drop(admin.ok(&format!("COMMENT ON {subject} IS '{subject}'"))));
    assert_eq!(admin.rows("SELECT comment FROM sys.objects WHERE schema = 'app' AND owner = 'weir'"), subjects);
}

#[test]
fn a_wait_for_events_is_no_latency() {
    let database = in_memory();
    let (mut admin, mut waiter) = (connect(&database), connect(&database));
    admin.ok("CREATE STREAM s (n int)");
    let (start, pause) = (std::time::Instant::now(), Duration::from_millis(300));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(pause);
            admin.ok("INSERT INTO s VALUES (1)");
        });
        assert_eq!(waiter.rows("SELECT n FROM /*+EVENT*/ s"), ["1"]);
    });
    // It cannot have been timed from before the insert.
    let most = (start.elapsed() - pause).as_secs_f64();
    assert!(sample(&mut admin, "statement_duration_seconds_sum{kind=\"select\"}") <= most + 0.001);

    waiter.ok("BEGIN; DECLARE c CURSOR FOR SUBSCRIBE s WITH (snapshot = false)");
    let (start, before) =
        (std::time::Instant::now(), sample(&mut admin, "statement_duration_seconds_sum{kind=\"other\"}"));
    extended(&mut waiter, "FETCH c WITH (timeout = '300ms')", &[], 0).unwrap();
    let after = sample(&mut admin, "statement_duration_seconds_sum{kind=\"other\"}");
    assert!(after - before <= (start.elapsed() - pause / 2).as_secs_f64());
}
