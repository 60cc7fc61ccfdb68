//! The embedded library.

use weir::arrow_array::cast::AsArray;
use weir::arrow_array::types::Int32Type;
use weir::{Connection, Database, Date, ServerOptions, SqlState, Status, Value};

fn connect() -> Connection {
    Database::in_memory().unwrap().connect().unwrap()
}

#[test]
fn each_statement_has_its_result() {
    let mut connection = connect();
    let results = connection.run("DROP TABLE IF EXISTS t; CREATE TABLE t (a int); SELECT 1 AS a, NULL AS b").unwrap();
    let printed: Vec<String> = results.iter().map(ToString::to_string).collect();
    assert_eq!(printed, ["DROP TABLE\n", "CREATE TABLE\n", " a | b\n---+---\n 1 |\n(1 row)\n"]);
    assert_eq!(results[0].notices[0].message, "table \"t\" does not exist, skipping");
    assert_eq!(connection.execute("INSERT INTO t VALUES (1), (2)").unwrap(), 2);
}

#[test]
fn a_parameter_is_typed_as_its_literal_would_be() {
    let mut connection = connect();
    connection.execute("CREATE TABLE t (n smallint, day date, price numeric(5, 2), note text)").unwrap();
    let values = [7.into(), "2024-02-29".into(), 1.5.into(), Value::Null];
    let rows = connection.query("INSERT INTO t VALUES ($1, $2, $3, $4) RETURNING *", &values).unwrap();
    assert_eq!(rows.lines(), ["7|2024-02-29|1.50|NULL"]);
    let day: Date = rows.rows[0][1].as_date().unwrap();
    let values = [day.into(), vec![6.into(), 7.into()].into(), i64::MAX.into()];
    let rows = connection.query("SELECT $1 + 1, $3 FROM t WHERE n = ANY($2)", &values).unwrap();
    assert_eq!(rows.lines(), ["2024-03-01|9223372036854775807"]);

    assert_eq!(
        connection.query("SELECT $1::int", &["x".into()]).unwrap_err().code,
        SqlState::INVALID_TEXT_REPRESENTATION
    );
    assert!(connection.query("SELECT $1::int", &[]).unwrap_err().message.contains("requires 1"));
    assert_eq!(connection.status(), Status::Idle);
}

#[test]
fn a_result_comes_as_arrow_batches() {
    let mut connection = connect();
    let sql = "SELECT n, n / 4.0 AS quarter FROM generate_series(1, $1) n";
    let batches = connection.query_arrow(sql, &[10_000.into()]).unwrap();
    let numbers = batches.iter().flat_map(|batch| batch.column(0).as_primitive::<Int32Type>().values().to_vec());
    assert!(batches.len() > 1 && numbers.eq(1..=10_000));
    assert_eq!(batches[0].column(1).as_string_view().value(0), "0.25000000000000000000");
    let [empty] = &connection.query_arrow(sql, &[0.into()]).unwrap()[..] else { panic!("not one batch") };
    assert_eq!((empty.num_rows(), empty.schema().field(1).name().as_str()), (0, "quarter"));
}

#[test]
fn copy_takes_any_reader_and_writer() {
    let mut connection = connect();
    connection.execute("CREATE TABLE t (a int)").unwrap();
    assert_eq!(connection.copy_in("COPY t FROM STDIN", &b"1\n2\n"[..]).unwrap(), 2);
    let mut copied = Vec::new();
    assert_eq!(connection.copy_out("COPY t TO STDOUT", &mut copied).unwrap(), 2);
    assert_eq!(copied, b"1\n2\n");
    assert_eq!(connection.copy_out("COPY t TO STDOUT", &mut [0; 1][..]).unwrap_err().code, SqlState::IO_ERROR);
    assert_eq!(connection.execute("COPY t FROM STDIN").unwrap_err().hint.as_deref(), Some("Use Connection::copy_in."));
}

#[test]
fn a_copy_of_many_groups_keeps_its_order_its_defaults_and_its_constraints() {
    const COPY: &str = "COPY t (n, kind) FROM STDIN (FORMAT csv)";
    let mut connection = connect();
    connection.execute("CREATE TABLE kinds (kind text PRIMARY KEY); INSERT INTO kinds VALUES ('a'), ('b')").unwrap();
    let columns =
        "id serial, n int CHECK (n > 0), twice int GENERATED ALWAYS AS (2 * n) STORED, kind text REFERENCES kinds";
    connection.execute(&format!("CREATE TABLE t ({columns})")).unwrap();
    let data = String::from_iter((1..=140_000).map(|n| format!("{n},a\n")));
    assert_eq!(connection.copy_in(COPY, data.as_bytes()).unwrap(), 140_000);
    let kept = connection.query("SELECT count(*) FROM t WHERE id = n AND twice = 2 * n", &[]).unwrap();
    assert_eq!(kept.lines(), ["140000"]);

    // Of two faults the first is told, whichever block is parsed first.
    let faulty = data.replace("\n2000,a", "\n-1,a").replace("\n70000,a", "\nx,a");
    let error = connection.copy_in(COPY, faulty.as_bytes()).unwrap_err();
    assert_eq!(
        (error.code, error.context.as_deref()),
        (SqlState::CHECK_VIOLATION, Some("COPY t, line 2000: \"-1,a\""))
    );
    let orphan = data[..40_000].replace("\n2000,a", "\n2000,c");
    let orphan = &orphan[..=orphan.rfind('\n').unwrap()];
    assert_eq!(connection.copy_in(COPY, orphan.as_bytes()).unwrap_err().code, SqlState::FOREIGN_KEY_VIOLATION);
}

#[test]
fn a_folder_is_free_once_the_last_handle_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let mut connection = Database::open(folder.path()).unwrap().connect().unwrap();
    connection.execute("CREATE TABLE t AS SELECT 1 AS a; CREATE LIVE VIEW v AS SELECT sum(a) FROM t").unwrap();
    connection.execute("BEGIN; INSERT INTO t VALUES (2)").unwrap();
    assert_eq!(Database::open(folder.path()).err().unwrap().code, SqlState::OBJECT_IN_USE);
    drop(connection);

    let database = Database::open(folder.path()).unwrap();
    let mut connection = database.connect().unwrap();
    assert_eq!(connection.query("SELECT * FROM v", &[]).unwrap().lines(), ["1"]);
    database.close().unwrap();
    assert_eq!(connection.execute("INSERT INTO t VALUES (3)").unwrap_err().code, SqlState::ADMIN_SHUTDOWN);
}

#[test]
fn a_program_can_serve_its_database() {
    let database = Database::in_memory().unwrap();
    database.connect().unwrap().execute("CREATE TABLE t AS SELECT 7 AS a").unwrap();
    let server = database.serve("127.0.0.1:0", ServerOptions::default()).unwrap();
    let log_in = || postgres::Client::connect(&format!("postgresql://weir:pw@{}", server.address()), postgres::NoTls);
    assert!(log_in().is_err());
    assert!(database.set_password("pw").unwrap() && !database.set_password("pw").unwrap());
    assert_eq!(log_in().unwrap().query_one("SELECT a FROM t", &[]).unwrap().get::<_, i32>(0), 7);
}

#[test]
fn a_deep_statement_needs_no_large_stack_of_the_caller() {
    let sql = format!("SELECT {}1{}", "abs(".repeat(900), ")".repeat(900));
    let thread = std::thread::Builder::new().stack_size(1 << 20).spawn(move || connect().query(&sql, &[]));
    assert_eq!(thread.unwrap().join().unwrap().unwrap().lines(), ["1"]);
}
