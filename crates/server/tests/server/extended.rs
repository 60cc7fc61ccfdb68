//! The extended protocol, message by message: statements, portals and pipelines.

use crate::raw::{frame, strings};
use crate::rig::Rig;

#[test]
fn a_statement_is_described_and_run_again() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.parse("s", "SELECT $1 + 1 AS n, $2 || '!' AS word", &[20]).send(b'D', b"Ss\0");
    assert_eq!(raw.sync(), ["1", "t 20|25", "T n:20|word:25", "Z I"]);
    for (values, row) in [(["1", "a"], "D 2|a!"), (["-5", ""], "D -4|!")] {
        assert_eq!(raw.bind("", "s", &values).execute("", 0).sync(), ["2", row, "C SELECT 1", "Z I"]);
    }
    assert_eq!(raw.parse("s", "SELECT 1", &[]).sync(), ["E 42P05", "Z I"]);
    assert_eq!(raw.send(b'C', b"Ss\0").send(b'C', b"Ss\0").bind("", "s", &[]).sync(), ["3", "3", "E 26000", "Z I"]);
}

#[test]
fn statements_without_rows_say_so() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.parse("", "CREATE TABLE t (a int)", &[]).send(b'D', b"S\0").bind("", "", &[]).send(b'D', b"P\0").execute("", 0);
    assert_eq!(raw.sync(), ["1", "t", "n", "2", "n", "C CREATE TABLE", "Z I"]);
    assert_eq!(raw.enqueue("").sync(), ["1", "2", "I", "Z I"]);
    assert_eq!(raw.enqueue("SELECT 1; SELECT 2").sync(), ["E 42601", "Z I"]);
}

#[test]
fn each_value_may_have_its_own_format() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.parse("", "SELECT $1::int2 AS a, $2::int2 AS b", &[]).bind_as("", "", &[1, 0], &[&[0, 7], b"8"], &[0, 1]);
    let replies = raw.send(b'D', b"P\0").execute("", 0).sync();
    assert_eq!(replies, ["1", "2", "T a:21|b:21b", r"D 7|\x00\x08", "C SELECT 1", "Z I"]);
}

#[test]
fn a_bad_parameter_fails_the_bind() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.parse("int", "SELECT $1::int", &[]).parse("text", "SELECT $1::text", &[]).sync();
    assert_eq!(raw.bind("", "int", &["x"]).reply().unwrap(), "E 22P02");
    assert_eq!(raw.field(b'W').unwrap(), "unnamed portal parameter $1");
    raw.sync();
    assert_eq!(raw.bind("", "int", &[]).sync(), ["E 08P01", "Z I"]);
    assert_eq!(raw.bind_as("", "int", &[1], &[&[0; 5]], &[]).sync(), ["E 22P03", "Z I"]);
    assert_eq!(raw.bind_as("", "int", &[2], &[b"1"], &[]).sync(), ["E 22023", "Z I"]);
    assert_eq!(raw.bind_as("", "int", &[0, 0], &[b"1"], &[]).sync(), ["E 08P01", "Z I"]);
    assert_eq!(raw.bind_as("", "int", &[], &[b"1"], &[0, 0]).sync(), ["E 08P01", "Z I"]);
    for (format, bytes) in [(0, b"\xff"), (1, b"\xff"), (0, b"\0"), (1, b"\0")] {
        assert_eq!(raw.bind_as("", "text", &[format], &[bytes], &[]).sync(), ["E 22021", "Z I"]);
    }
    assert_eq!(raw.parse("", "SELECT $1", &[999_999]).sync(), ["E 0A000", "Z I"]);
}

#[test]
fn portals_pause_and_go_on_side_by_side() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("BEGIN");
    raw.parse("s", "SELECT n FROM generate_series($1::int, $1 + 2) n", &[]);
    raw.bind("low", "s", &["1"]).bind("high", "s", &["11"]).execute("low", 2).execute("high", 1);
    assert_eq!(raw.sync(), ["1", "2", "2", "D 1", "D 2", "s", "D 11", "s", "Z T"]);
    let replies = raw.execute("low", 5).execute("high", 1).execute("low", 5).sync();
    assert_eq!(replies, ["D 3", "C SELECT 1", "D 12", "s", "C SELECT 0", "Z T"]);
    raw.query("COMMIT");
    assert_eq!(raw.execute("high", 1).sync(), ["E 34000", "Z I"]);
}

#[test]
fn a_paused_portal_keeps_its_snapshot() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t AS SELECT n FROM generate_series(1, 3) n");
    raw.query("BEGIN");
    assert_eq!(
        raw.parse("", "SELECT n FROM t", &[]).bind("p", "", &[]).execute("p", 1).sync()[2..],
        ["D 1", "s", "Z T"]
    );
    rig.lines("DELETE FROM t WHERE n = 2");
    assert_eq!(raw.query("UPDATE t SET n = 30 WHERE n = 3"), ["C UPDATE 1", "Z T"]);
    assert_eq!(raw.execute("p", 0).sync(), ["D 2", "D 3", "C SELECT 2", "Z T"]);
}

#[test]
fn an_error_drops_the_pipeline_up_to_its_sync() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (a int PRIMARY KEY)");
    raw.enqueue("INSERT INTO t VALUES (1)").enqueue("INSERT INTO t VALUES (1)").enqueue("INSERT INTO t VALUES (2)");
    raw.start_query("INSERT INTO t VALUES (3)").send(b'S', b"").enqueue("INSERT INTO t VALUES (4)");
    assert_eq!(raw.sync(), ["1", "2", "C INSERT 0 1", "1", "2", "E 23505", "Z I"]);
    assert_eq!(raw.until_ready(), ["1", "2", "C INSERT 0 1", "Z I"]);
    assert_eq!(rig.lines("SELECT a FROM t"), ["4"]);
}

#[test]
fn flush_sends_the_replies_and_only_sync_commits() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (a int)");
    assert_eq!(raw.enqueue("INSERT INTO t VALUES (1)").send(b'H', b"").replies(3), ["1", "2", "C INSERT 0 1"]);
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["0"]);
    assert_eq!(raw.sync(), ["Z I"]);
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["1"]);
}

#[test]
fn a_long_pipeline_is_answered_in_order() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.parse("s", "SELECT $1::int", &[]).sync();
    for number in 0..500 {
        raw.bind("", "s", &[&number.to_string()]).execute("", 0);
    }
    let wanted = (0..500).flat_map(|number| ["2".into(), format!("D {number}"), "C SELECT 1".into()]);
    assert_eq!(raw.sync(), wanted.chain(["Z I".into()]).collect::<Vec<String>>());
}

#[test]
fn a_message_may_arrive_a_byte_at_a_time() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    for byte in frame(b'Q', &strings(&["SELECT 1 AS a"])) {
        raw.bytes(&[byte]);
    }
    assert_eq!(raw.until_ready(), ["T a:23", "D 1", "C SELECT 1", "Z I"]);
}

#[test]
fn a_statement_follows_its_table_but_keeps_its_columns() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t AS SELECT 1 AS a");
    raw.parse("s", "SELECT * FROM t", &[]).sync();
    rig.lines("DROP TABLE t; CREATE TABLE t AS SELECT 2 AS a");
    assert_eq!(raw.bind("", "s", &[]).execute("", 0).sync(), ["2", "D 2", "C SELECT 1", "Z I"]);
    rig.lines("DROP TABLE t; CREATE TABLE t AS SELECT 'text' AS a");
    assert!(raw.bind("", "s", &[]).execute("", 0).sync().ends_with(&["E 0A000".into(), "Z I".into()]));
}

#[test]
fn describing_a_statement_finds_that_its_columns_have_changed() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (a int)");
    raw.parse("s", "SELECT * FROM t", &[]).sync();
    rig.lines("ALTER TABLE t ADD b int");
    assert_eq!(raw.send(b'D', b"Ss\0").send(b'S', b"").replies(1), ["E 0A000"]);
    assert_eq!(raw.field(b'R').unwrap(), "RevalidateCachedQuery");
}

#[test]
fn a_statement_that_needs_its_own_transaction_comes_first_in_a_batch() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert!(raw.enqueue("SELECT 1").enqueue("VACUUM").sync().ends_with(&["E 25001".into(), "Z I".into()]));
    raw.enqueue("SELECT 1").enqueue("COMMIT").enqueue("CREATE DATABASE kept").enqueue("SELECT 1 / 0").sync();
    assert_eq!(rig.lines("SELECT count(*) FROM pg_database WHERE datname = 'kept'"), ["1"]);
}

#[test]
fn portals_and_cursors_share_their_names() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("BEGIN");
    raw.parse("s", "SELECT generate_series(1, 6) AS n", &[]).bind_as("p", "s", &[], &[], &[1]).execute("p", 1).sync();
    assert_eq!(raw.query("FETCH ABSOLUTE 3 FROM p"), ["T n:23", "D 3", "C FETCH 1", "Z T"]);
    assert_eq!(raw.execute("p", 1).sync(), [r"D \x00\x00\x00\x04", "s", "Z T"]);
    assert_eq!(raw.bind("q", "s", &[]).enqueue("FETCH q").sync(), ["2", "1", "2", "D 1", "C FETCH 1", "Z T"]);
    raw.bind("r", "s", &[]).sync();
    assert_eq!(raw.query("SAVEPOINT a; DECLARE r CURSOR FOR SELECT"), ["C SAVEPOINT", "E 42P03", "Z E"]);
    raw.query("ROLLBACK TO a");
    assert_eq!(raw.bind("p", "s", &[]).sync(), ["E 42P03", "Z E"]);
    raw.query("ROLLBACK TO a; CLOSE ALL");
    assert_eq!(raw.execute("r", 1).sync(), ["E 34000", "Z E"]);
}

#[test]
fn a_binary_cursor_is_binary_only_for_simple_queries() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("BEGIN; DECLARE c BINARY CURSOR FOR SELECT generate_series(1, 2) AS n");
    assert_eq!(raw.query("FETCH c"), ["T n:23b", r"D \x00\x00\x00\x01", "C FETCH 1", "Z T"]);
    assert_eq!(raw.enqueue("FETCH c").sync(), ["1", "2", "D 2", "C FETCH 1", "Z T"]);
}

#[test]
fn a_parameter_keeps_its_first_type_and_a_void_one_is_no_argument() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.parse("", "SELECT $2 BETWEEN 1 AND $3 FROM abs($1, -1)", &[2278]).send(b'D', b"S\0");
    assert_eq!(raw.sync(), ["1", "t 2278|23|23", "T ?column?:16", "Z I"]);
}
