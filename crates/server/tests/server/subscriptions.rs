//! Subscriptions that push their rows, and those of the extended protocol.

use std::thread;
use std::time::Duration;

use postgres::binary_copy::BinaryCopyOutIter;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use weir_server::ServerOptions;

use crate::raw::Raw;
use crate::rig::Rig;

fn stream() -> Rig {
    let rig = Rig::start();
    rig.lines("CREATE STREAM s (a text); INSERT INTO s VALUES ('one')");
    rig
}

#[test]
fn copy_pushes_each_commit_until_it_is_cancelled() {
    let rig = stream();
    let mut raw = rig.raw();
    raw.start_query("COPY (SUBSCRIBE s) TO STDOUT (FORMAT csv, HEADER)");
    assert_eq!(raw.replies(3), ["H 3 columns", "d _position,_diff,a", "d 1,1,one"]);
    rig.lines("INSERT INTO s VALUES ('two')");
    assert_eq!(raw.reply().unwrap(), "d 2,1,two");
    Raw::cancel(rig.address(), &raw.key);
    assert_eq!(raw.until_ready(), ["E 57014", "Z I"]);
    raw.query("SET statement_timeout = 100");
    assert!(raw.query("COPY (SUBSCRIBE s) TO STDOUT").ends_with(&["E 57014".into(), "Z I".into()]));
}

#[test]
fn a_driver_reads_binary_copy() {
    let rig = stream();
    let mut client = rig.driver();
    let reader = client.copy_out("COPY (SUBSCRIBE s) TO STDOUT (FORMAT binary)").unwrap();
    let mut rows = BinaryCopyOutIter::new(reader, &[Type::INT8, Type::INT4, Type::TEXT]);
    rig.lines("INSERT INTO s VALUES ('two')");
    for wanted in [(1, 1, "one"), (2, 1, "two")] {
        let row = rows.next().unwrap().unwrap();
        assert_eq!((row.get::<i64>(0), row.get::<i32>(1), row.get::<&str>(2)), wanted);
    }
    rig.lines("DROP STREAM s");
    assert_eq!(crate::rig::code(rows.next()), "42P01");
}

#[test]
fn a_portal_is_described_and_stops_at_its_limit() {
    let rig = stream();
    let mut raw = rig.raw();
    raw.query("BEGIN");
    raw.parse("", "SUBSCRIBE s AFTER $1", &[]).send(b'D', b"S\0").bind("p", "", &["0"]).execute("p", 1);
    assert_eq!(raw.sync(), ["1", "t 20", "T _position:20|_diff:23|a:25", "2", "D 1|1|one", "s", "Z T"]);
    raw.execute("p", 1);
    rig.lines("INSERT INTO s VALUES ('two'), ('three')");
    assert_eq!(raw.sync(), ["D 2|1|two", "s", "Z T"]);
}

#[test]
fn a_cursor_takes_a_parameter_and_is_a_portal_too() {
    let rig = stream();
    rig.lines("INSERT INTO s VALUES ('two'), ('three')");
    let mut raw = rig.raw();
    raw.query("BEGIN");
    raw.parse("", "DECLARE c CURSOR FOR SUBSCRIBE s AFTER $1", &[21]).bind("", "", &["1"]).execute("", 0);
    let described = raw.send(b'D', b"Pc\0").execute("c", 1).sync();
    assert_eq!(described[2..], ["C DECLARE CURSOR", "T _position:20|_diff:23|a:25", "D 2|1|two", "s", "Z T"]);
    let fetched = raw.enqueue("FETCH 10 c WITH (timeout = '1 minute')").sync();
    assert!(fetched.ends_with(&["D 3|1|three", "C FETCH 1", "Z T"].map(String::from)), "{fetched:?}");
    rig.lines("INSERT INTO s VALUES ('four')");
    raw.parse("", "FETCH ALL c", &[]).bind("", "", &[]).execute("", 1).execute("", 1);
    assert_eq!(raw.sync()[2..], ["D 4|1|four", "s", "C FETCH 0", "Z T"]);
}

#[test]
fn a_subscriber_that_leaves_is_forgotten() {
    let rig = stream();
    let mut raw = rig.raw();
    raw.start_query("SUBSCRIBE s").replies(2);
    let count = || rig.lines("SELECT count(*) FROM pg_stat_activity WHERE query = 'SUBSCRIBE s'");
    assert_eq!(count(), ["1"]);
    drop(raw);
    for _ in 0..1200 {
        if count() == ["0"] {
            return;
        }
        thread::sleep(Duration::from_millis(50));
    }
    panic!("the connection is still there");
}

#[test]
fn a_subscriber_that_stops_reading_holds_up_nobody_and_gets_an_error() {
    let options = weir_database::Options { budget: weir_types::Budget::new(64 << 20), ..Default::default() };
    let rig = Rig::over(options, ServerOptions::default());
    let mut writer = rig.driver();
    writer.batch_execute("CREATE UNLOGGED TABLE t (a text); INSERT INTO t VALUES ('')").unwrap();
    let mut raw = rig.raw();
    raw.start_query("COPY (SUBSCRIBE t) TO STDOUT").replies(2);
    for round in 0..200 {
        writer.batch_execute(&format!("UPDATE t SET a = repeat('x', 200000) || {round}")).unwrap();
    }
    assert!(raw.until_ready().ends_with(&["E 54000".into(), "Z I".into()]));
}

#[test]
fn shutdown_tells_a_subscriber_why() {
    let rig = stream();
    let mut raw = rig.raw();
    raw.start_query("SUBSCRIBE s").replies(2);
    let Rig { server, database: _database } = rig;
    drop(server);
    assert_eq!(raw.until_closed(), ["E FATAL 57P01"]);
}
