//! The simple and extended protocols: implicit transactions, portals, descriptions, notices and settings.

use weir_database::{Client, Connection, Formats, NAME, Progress, ResultColumn, Row, Severity, Status, Tag};
use weir_types::{Error, Result, Type, Value};

use crate::driver::{Recorder, Sql, alone, code, in_memory};

fn bind(db: &mut Connection, portal: &str, statement: &str, values: &[Value]) -> Result<()> {
    db.bind(portal, statement, Formats::TEXT, |_, _| Ok(values.to_vec()))
}

fn execute(db: &mut Connection, statement: &str, values: &[Value]) -> Result<Recorder> {
    let mut recorder = Recorder::default();
    bind(db, "", statement, values)?;
    db.execute("", 0, &mut recorder).map(|_| recorder)
}

#[test]
fn each_statement_of_a_query_gets_its_tag() {
    let done = alone().ok("CREATE TABLE t (a int); INSERT INTO t VALUES (1), (2); UPDATE t SET a = 3;; TABLE t");
    assert_eq!(done.tags, ["CREATE TABLE", "INSERT 0 2", "UPDATE 2", "SELECT 2"]);
    assert_eq!(done.columns, ["a"]);
    assert_eq!(alone().ok(" -- nothing\n;").tags, ["(empty)"]);
}

#[test]
fn the_statements_of_a_query_are_one_transaction_unless_they_commit() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int)");
    db.fails("INSERT INTO t VALUES (1); SELECT 1 / 0", "22012");
    db.fails("INSERT INTO t VALUES (2); COMMIT; INSERT INTO t VALUES (3); SELECT 1 / 0", "22012");
    db.fails("INSERT INTO t VALUES (4); COMMIT; SELEC", "42601");
    assert_eq!(db.rows("TABLE t"), ["2"]);
    db.fails("SELECT 1; VACUUM", "25001");
}

#[test]
fn an_error_is_placed_in_the_whole_text() {
    let sql = "SELECT 1; SELECT nope";
    assert_eq!(alone().fails(sql, "42703").position, sql.find("nope"));
}

#[test]
fn a_failed_block_accepts_only_its_end() {
    let mut db = alone();
    db.ok("SELECT 1");
    db.ok("BEGIN; CREATE TABLE t (a int)");
    assert_eq!(db.status(), Status::InTransaction);
    db.fails("SELECT nope", "42703");
    assert_eq!(db.status(), Status::Failed);
    for sql in ["SELECT 1", "SELECT 2 + 2", "SHOW timezone", "BEGIN"] {
        db.fails(sql, "25P02");
    }
    assert_eq!(code(db.prepare("", "SELECT 1", &[])), "25P02");
    assert_eq!(db.ok("COMMIT").tags, ["ROLLBACK"]);
    assert_eq!(db.status(), Status::Idle);
    db.fails("TABLE t", "42P01");
}

#[test]
fn a_statement_is_described_with_the_types_that_its_parameters_need() {
    let mut db = alone();
    db.ok("CREATE TABLE t (id bigint, name varchar(5))");
    db.prepare("s", "SELECT name, $2 AS given FROM t WHERE id = $1", &[Type::Unknown, Type::Date]).unwrap();
    let description = db.describe_statement("s").unwrap();
    assert_eq!(*description.parameters, [Type::Int8, Type::Date]);
    let columns = description.columns.unwrap();
    assert_eq!(columns.iter().map(|column| column.ty).collect::<Vec<_>>(), [Type::Varchar(Some(5)), Type::Date]);
    let (oid, number) = columns[0].origin.unwrap();
    let sql = format!("SELECT attname FROM pg_attribute WHERE attrelid = {oid} AND attnum = {number}");
    assert_eq!(db.rows(&sql), ["name"]);
    db.prepare("", "DELETE FROM t", &[]).unwrap();
    assert!(db.describe_statement("").unwrap().columns.is_none());
}

#[test]
fn misused_statements_and_portals_are_errors() {
    let mut db = alone();
    db.prepare("s", "SELECT $1::int", &[]).unwrap();
    assert_eq!(code(db.prepare("s", "SELECT 1", &[])), "42P05");
    assert_eq!(code(db.prepare("", "SELECT 1; SELECT 2", &[])), "42601");
    assert_eq!(code(bind(&mut db, "", "s", &[])), "08P01");
    assert_eq!(code(bind(&mut db, "", "nope", &[])), "26000");
    assert_eq!(code(db.execute("nope", 0, &mut Recorder::default())), "34000");
    bind(&mut db, "p", "s", &[1.into()]).unwrap();
    assert_eq!(code(bind(&mut db, "p", "s", &[1.into()])), "42P03");
    assert_eq!(db.rows("EXECUTE s(4)"), ["4"]);
    db.close_statement("s");
    db.fails("EXECUTE s(4)", "26000");
}

#[test]
fn a_portal_is_read_in_pieces_from_one_snapshot_until_its_transaction_ends() {
    let mut db = alone();
    db.ok("CREATE TABLE t AS SELECT generate_series(1, 5) AS a");
    db.ok("BEGIN");
    db.prepare("s", "SELECT a FROM t", &[]).unwrap();
    bind(&mut db, "p", "s", &[]).unwrap();
    let mut recorder = Recorder::default();
    assert_eq!(db.execute("p", 2, &mut recorder).unwrap(), Progress::Suspended);
    db.ok("DELETE FROM t WHERE a = 4; INSERT INTO t VALUES (6)");
    assert_eq!(db.execute("p", 2, &mut recorder).unwrap(), Progress::Suspended);
    assert_eq!(db.execute("p", 2, &mut recorder).unwrap(), Progress::Complete);
    assert_eq!(recorder.rows, ["1", "2", "3", "4", "5"]);
    assert_eq!(recorder.tags, ["SELECT 1"]);
    db.ok("COMMIT");
    assert_eq!(code(db.execute("p", 0, &mut recorder)), "34000");
}

#[test]
fn everything_up_to_sync_is_one_transaction() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int PRIMARY KEY)");
    db.prepare("add", "INSERT INTO t VALUES ($1)", &[]).unwrap();
    execute(&mut db, "add", &[1.into()]).unwrap();
    db.sync().unwrap();
    execute(&mut db, "add", &[2.into()]).unwrap();
    assert_eq!(code(execute(&mut db, "add", &[1.into()])), "23505");
    db.sync().unwrap();
    assert_eq!(db.rows("TABLE t"), ["1"]);
}

#[test]
fn commands_run_through_portals_with_parameters() {
    let mut db = alone();
    db.prepare("", "CREATE TABLE t AS SELECT $1::int + 1 AS a", &[]).unwrap();
    assert_eq!(execute(&mut db, "", &[1.into()]).unwrap().tags, ["SELECT 1"]);
    db.prepare("", "SHOW server_encoding", &[]).unwrap();
    assert_eq!(execute(&mut db, "", &[]).unwrap().rows, ["UTF8"]);
    db.sync().unwrap();
    assert_eq!(db.rows("TABLE t"), ["2"]);
}

#[test]
fn copy_takes_data_cut_anywhere_and_gives_it_back() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int, b text, c int DEFAULT 7)");
    let mut recorder = Recorder { input: vec!["1,\"x", ",y\"\n2", ",z\n"].into_iter(), ..Recorder::default() };
    db.run("COPY t (a, b) FROM STDIN (FORMAT csv)", &mut recorder).unwrap();
    assert_eq!(recorder.tags, ["COPY 2"]);
    assert_eq!(db.ok("COPY t TO STDOUT").output, b"1\tx,y\t7\n2\tz\t7\n");
}

#[test]
fn copy_warns_of_a_header_in_another_order() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a text, b text)");
    let mut recorder = Recorder { input: vec!["b,a\n1,2\n"].into_iter(), ..Recorder::default() };
    db.run("COPY t FROM STDIN (FORMAT csv, HEADER)", &mut recorder).unwrap();
    assert_eq!(recorder.notices, ["WARNING: the header does not match the columns of \"t\""]);
}

#[test]
fn notices_respect_client_min_messages() {
    let mut db = alone();
    let sql = "DROP TABLE IF EXISTS t; COMMIT";
    let warning = "WARNING: there is no transaction in progress";
    assert_eq!(db.ok(sql).notices, ["NOTICE: table \"t\" does not exist, skipping", warning]);
    db.ok("SET client_min_messages = warning");
    assert_eq!(db.ok(sql).notices, [warning]);
}

#[test]
fn settings_start_from_the_startup_message_and_changes_are_reported() {
    let database = in_memory();
    let given = [("options".into(), "-c statement_timeout=90s".into()), ("application_name".into(), "first".into())];
    let mut db = database.connect(NAME, NAME, &given).unwrap();
    assert!(db.changed_settings().contains(&("application_name", "first".to_owned())));
    db.ok("SET application_name = second; SET statement_timeout = 0");
    assert_eq!(db.changed_settings(), [("application_name", "second".to_owned())]);
    db.ok("RESET ALL");
    assert_eq!(db.rows("SHOW statement_timeout"), ["90s"]);
    assert_eq!(code(database.connect(NAME, NAME, &[("nope".into(), "1".into())])), "42704");
    assert_eq!(code(database.connect("nobody", NAME, &[])), "28000");
    assert_eq!(code(database.connect(NAME, "other", &[])), "3D000");
}

#[test]
fn a_panic_fails_only_its_statement() {
    struct Panicking;
    impl Client for Panicking {
        fn columns(&mut self, _: &[ResultColumn]) -> Result<()> {
            Ok(())
        }

        fn row(&mut self, _: Row<'_>) -> Result<()> {
            panic!("in the middle of a statement")
        }

        fn complete(&mut self, _: Tag) -> Result<()> {
            Ok(())
        }

        fn notice(&mut self, _: Severity, _: &Error) -> Result<()> {
            Ok(())
        }
    }
    let mut db = alone();
    db.ok("CREATE TABLE t (a int PRIMARY KEY)");
    assert_eq!(code(db.run("INSERT INTO t VALUES (1) RETURNING a", &mut Panicking)), "XX000");
    assert_eq!(db.rows("INSERT INTO t VALUES (1) RETURNING a"), ["1"]);
}

#[test]
fn a_parameter_never_outlives_the_form_of_its_type() {
    let database = in_memory();
    let (mut db, mut other) = (crate::driver::connect(&database), crate::driver::connect(&database));
    db.ok("CREATE TYPE pair AS (a int, b text); CREATE TABLE t (p pair)");
    db.ok("BEGIN");
    db.prepare("add", "INSERT INTO t VALUES ($1)", &[]).unwrap();
    db.ok("COMMIT; BEGIN");
    let pair = Value::Record([Value::from(1), Value::from("x")].into_iter().collect());
    bind(&mut db, "early", "add", &[pair]).unwrap();
    other.ok("SET lock_timeout = 20");
    other.fails("ALTER TYPE pair DROP ATTRIBUTE a", "55P03");
    db.ok("ALTER TYPE pair DROP ATTRIBUTE a");
    assert_eq!(code(db.execute("early", 0, &mut Recorder::default())), "55006");
}
