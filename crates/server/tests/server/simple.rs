//! The simple protocol, message by message.

use crate::rig::Rig;

#[test]
fn each_statement_of_a_query_gets_its_replies() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert_eq!(
        raw.query(
            "CREATE TABLE t (a int, b text); INSERT INTO t VALUES (1, NULL), (2, ''); SELECT * FROM t ORDER BY a"
        ),
        ["C CREATE TABLE", "C INSERT 0 2", "T a:23|b:25", "D 1|NULL", "D 2|", "C SELECT 2", "Z I"]
    );
    assert_eq!(raw.query(" ; -- nothing"), ["I", "Z I"]);
}

#[test]
fn an_error_undoes_the_whole_query() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (a int PRIMARY KEY)");
    let replies = raw.query("INSERT INTO t VALUES (1); INSERT INTO t VALUES (1); SELECT 1");
    assert_eq!(replies, ["C INSERT 0 1", "E 23505", "Z I"]);
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn ready_tells_the_state_of_the_transaction() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert_eq!(raw.query("BEGIN"), ["C BEGIN", "Z T"]);
    assert_eq!(raw.query("SELECT nope"), ["E 42703", "Z E"]);
    assert_eq!(raw.query("SELECT 1"), ["E 25P02", "Z E"]);
    assert_eq!(raw.query("COMMIT"), ["C ROLLBACK", "Z I"]);
}

#[test]
fn an_error_has_its_fields_and_a_position_in_characters() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert_eq!(raw.start_query("SELECT '\u{e9}\u{1f600}'; SELECT nope").replies(4)[3], "E 42703");
    assert_eq!(raw.field(b'P').unwrap(), "21");
    raw.until_ready();
    assert_eq!(raw.parse("", "SELECT '\u{e9}' FROM FROM", &[]).reply().unwrap(), "E 42601");
    assert_eq!(raw.field(b'P').unwrap(), "17");
    raw.sync();

    raw.query("CREATE TABLE t (a int PRIMARY KEY)");
    assert_eq!(raw.start_query("INSERT INTO t VALUES (7), (7)").reply().unwrap(), "E 23505");
    let fields = [b'V', b'D', b't', b'n'].map(|name| raw.field(name).unwrap_or_default());
    assert_eq!(fields, ["ERROR", "Key (a)=(7) already exists.", "t", "t_pkey"]);
}

#[test]
fn notices_and_changed_settings_reach_the_client() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert_eq!(raw.query("DROP TABLE IF EXISTS t"), ["N NOTICE 00000", "C DROP TABLE", "Z I"]);
    assert_eq!(raw.query("COMMIT"), ["N WARNING 25P01", "C COMMIT", "Z I"]);
    assert_eq!(raw.query("BEGIN; SET TIME ZONE 'Asia/Tokyo'"), ["C BEGIN", "C SET", "S TimeZone Asia/Tokyo", "Z T"]);
    assert_eq!(raw.query("ROLLBACK"), ["C ROLLBACK", "S TimeZone UTC", "Z I"]);
}

#[test]
fn rows_stream_out_before_the_query_ends() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    let replies = raw.start_query("SELECT n FROM generate_series(1, 1000000000000) n").replies(3);
    assert_eq!(replies, ["T n:20", "D 1", "D 2"]);
}

#[test]
fn a_deeply_nested_statement_is_an_error_like_any_other() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    let nested = |depth| format!("SELECT {}1{} AS n", "abs(".repeat(depth), ")".repeat(depth));
    assert_eq!(raw.query(&nested(100_000)), ["E 54001", "Z I"]);
    assert_eq!(raw.query(&nested(900)), ["T n:23", "D 1", "C SELECT 1", "Z I"]);
}

#[test]
fn leaving_rolls_the_transaction_back() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (a int PRIMARY KEY)");
    raw.query("BEGIN; INSERT INTO t VALUES (1)");
    assert_eq!(raw.send(b'X', b"").until_closed(), [""; 0]);
    assert_eq!(rig.raw().query("INSERT INTO t VALUES (1)"), ["C INSERT 0 1", "Z I"]);
}
