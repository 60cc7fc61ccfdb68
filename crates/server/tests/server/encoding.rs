//! Clients whose text is not UTF-8.

use crate::rig::Rig;

#[test]
fn text_is_converted_in_both_directions() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert_eq!(raw.query("SET client_encoding = 'windows-1252'"), ["C SET", "S client_encoding WIN1252", "Z I"]);
    raw.send(b'Q', b"CREATE TABLE t AS SELECT '\x80' AS \"\xe9\"\0").until_ready();
    raw.parse("", "INSERT INTO t VALUES ($1), ($2)", &[]).bind_as("", "", &[0, 1], &[b"\xe0", b"\xe8"], &[]);
    raw.execute("", 0).sync();
    raw.start_query("COPY t FROM STDIN");
    raw.send(b'd', b"\xf1\n").send(b'c', b"").until_ready();
    assert_eq!(rig.lines("SELECT string_agg(é, '' ORDER BY é) FROM t"), ["àèñ€"]);
    raw.parse("", "SELECT max(x), max(x), NULL FROM t t (x)", &[]).bind_as("", "", &[], &[], &[0, 1, 0]);
    assert_eq!(raw.execute("", 0).sync()[2], r"D \x80|\x80|NULL");
}

#[test]
fn what_cannot_be_converted_fails_its_statement() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    assert_eq!(raw.query("SET client_encoding = 'SJIS'"), ["E 0A000", "Z I"]);
    raw.query("SET client_encoding = 'WIN1252'");
    assert_eq!(raw.query("SELECT chr(1078) AS a"), ["T a:25", "E 22P05", "Z I"]);
    assert_eq!(raw.send(b'Q', b"SELECT '\x81'\0").until_ready(), ["E 22P05", "Z I"]);
    raw.parse("", "SELECT ARRAY[chr(233)]", &[]).bind_as("", "", &[], &[], &[1]);
    assert_eq!(raw.execute("", 0).sync(), ["1", "2", "E 0A000", "Z I"]);
    raw.start_query("SELECT chr(1078)::int");
    raw.replies(2);
    assert_eq!(raw.field(b'M').unwrap(), "invalid input syntax for type integer: \"?\"");
}
