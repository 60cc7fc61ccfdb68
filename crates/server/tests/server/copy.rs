//! `COPY` in both directions, and each way in which one can break off.

use std::io::{Read, Write};
use std::net::Shutdown;

use crate::raw::{Raw, frame};
use crate::rig::Rig;

/// A connection in the middle of a `COPY` that has been sent one row.
fn copying() -> (Rig, Raw) {
    let rig = Rig::start();
    let mut raw = rig.raw();
    raw.query("CREATE TABLE t (id int PRIMARY KEY, name text)");
    assert_eq!(raw.start_query("COPY t FROM STDIN").reply().unwrap(), "G 2 columns");
    raw.send(b'd', b"1\tone\n");
    (rig, raw)
}

/// Takes the key of the row that was sent, which waits for the `COPY` and fails unless that was undone.
#[track_caller]
fn assert_undone(rig: &Rig) {
    assert_eq!(rig.lines("INSERT INTO t VALUES (1, 'new'); SELECT * FROM t"), ["1|new"]);
}

#[test]
fn a_driver_copies_in_and_out() {
    let rig = Rig::start();
    let mut client = rig.driver();
    client.batch_execute("CREATE TABLE t (id int, name text)").unwrap();
    let data: String = (0..5000).map(|id| format!("{id},\"name, \"\"{id}\"\"\nof two lines\"\n")).collect();
    let mut writer = client.copy_in("COPY t FROM STDIN (FORMAT csv)").unwrap();
    writer.write_all(data.as_bytes()).unwrap();
    assert_eq!(writer.finish().unwrap(), 5000);
    let mut back = String::new();
    let mut reader = client.copy_out("COPY (SELECT * FROM t ORDER BY id) TO STDOUT (FORMAT csv)").unwrap();
    reader.read_to_string(&mut back).unwrap();
    assert!(back == data);
}

#[test]
fn data_may_be_cut_anywhere() {
    let (rig, mut raw) = copying();
    for byte in "2\tz\u{e9}ro\n3\t\\N".bytes() {
        raw.send(b'd', &[byte]).send(b'd', b"");
    }
    assert_eq!(raw.send(b'H', b"").send(b'S', b"").send(b'c', b"").until_ready(), ["C COPY 3", "Z I"]);
    assert_eq!(rig.lines("SELECT * FROM t ORDER BY id"), ["1|one", "2|z\u{e9}ro", "3|NULL"]);
}

#[test]
fn an_import_describes_its_row_after_it_has_taken_the_data() {
    let (rig, mut raw) = copying();
    raw.send(b'c', b"").until_ready();
    let kinds = |replies: &[String]| String::from_iter(replies.iter().map(|reply| &reply[..1]));
    assert!(raw.start_query("IMPORT INTO t FROM STDIN").reply().unwrap().starts_with('G'));
    let replies = raw.send(b'd', b"id,na").send(b'd', b"me\n2,two\n").send(b'c', b"").until_ready();
    assert!(kinds(&replies).replace('N', "") == "TDCZ" && replies.contains(&"D 1|1|0".into()), "{replies:?}");

    raw.enqueue("IMPORT INTO t FROM STDIN").send(b'd', b"id,name\n3,three\n").send(b'c', b"");
    assert_eq!(kinds(&raw.sync()).replace('N', ""), "12GDCZ");

    raw.start_query("IMPORT INTO t FROM STDIN").reply();
    assert_eq!(raw.send(b'd', b"id,name\n4,four\n").send(b'f', b"no more\0").until_ready(), ["E 57014", "Z I"]);
    assert_eq!(rig.lines("SELECT id FROM t ORDER BY id"), ["1", "2", "3"]);
}

#[test]
fn output_is_a_message_for_each_row() {
    let (_rig, mut raw) = copying();
    raw.send(b'c', b"").until_ready();
    let replies = raw.query("COPY t TO STDOUT (FORMAT csv, HEADER)");
    assert_eq!(replies, ["H 2 columns", "d id,name", "d 1,one", "c", "C COPY 1", "Z I"]);
    assert!(raw.query("COPY (SELECT 1 / (id - 1) FROM t) TO STDOUT").ends_with(&["E 22012".into(), "Z I".into()]));
}

#[test]
fn a_broken_line_is_named_and_the_rest_is_dropped() {
    let (rig, mut raw) = copying();
    raw.send(b'd', b"two\ttwo\n").send(b'd', b"3\tthree\n").send(b'c', b"");
    assert_eq!(raw.reply().unwrap(), "E 22P02");
    assert!(raw.field(b'W').unwrap().contains("line 2"));
    assert_eq!(raw.until_ready(), ["Z I"]);
    assert_eq!(raw.query(""), ["I", "Z I"]);
    assert_undone(&rig);
}

#[test]
fn a_client_may_give_up() {
    let (rig, mut raw) = copying();
    assert_eq!(raw.send(b'f', b"disk on fire\0").reply().unwrap(), "E 57014");
    assert_eq!(raw.field(b'M').unwrap(), "COPY from stdin failed: disk on fire");
    assert_eq!(raw.until_ready(), ["Z I"]);
    assert_undone(&rig);
}

#[test]
fn a_dropped_connection_loads_nothing() {
    for sent in [0, 1, 3, 7] {
        let (rig, mut raw) = copying();
        raw.bytes(&frame(b'd', b"2\ttwo\n")[..sent]).stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(raw.until_closed(), [""; 0]);
        assert_undone(&rig);
    }
}

#[test]
fn a_message_that_has_no_place_in_a_copy_ends_the_connection() {
    let (rig, mut raw) = copying();
    assert_eq!(raw.query("COMMIT"), ["E FATAL 08P01"]);
    assert_undone(&rig);
}

#[test]
fn a_failed_copy_in_the_extended_protocol_waits_for_sync() {
    let (rig, mut raw) = copying();
    raw.send(b'f', b"\0").until_ready();
    assert_eq!(raw.enqueue("COPY t FROM STDIN").send(b'S', b"").replies(3), ["1", "2", "G 2 columns"]);
    assert_eq!(raw.send(b'd', b"1\tone\n1\tagain\n").send(b'c', b"").sync(), ["E 23505", "Z I"]);
    assert_undone(&rig);
}

#[test]
fn binary_data_goes_in_cut_anywhere_and_comes_out_the_same() {
    const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
    const ROWS: &[u8] = b"\0\x02\0\0\0\x04\0\0\0\x07\0\0\0\x02hi\0\x02\0\0\0\x04\0\0\0\x08\xff\xff\xff\xff";
    let rig = Rig::start();
    let (mut client, data) = (rig.driver(), [HEADER, ROWS, b"\xff\xff"].concat());
    client.batch_execute("CREATE TABLE t (id int, name text, next int GENERATED ALWAYS AS (id + 1) STORED)").unwrap();
    let mut load = |data: &[u8]| {
        let mut writer = client.copy_in("COPY t FROM STDIN (FORMAT binary)").unwrap();
        data.iter().for_each(|byte| drop(writer.write_all(&[*byte]).and_then(|()| writer.flush())));
        writer.finish()
    };
    assert_eq!(load(&data).unwrap(), 2);
    for broken in [b"id,name".to_vec(), data[..30].to_vec(), [&data[..], b"x"].concat(), [HEADER, b"\0\x01"].concat()] {
        assert_eq!(crate::rig::code(load(&broken)), "22P04");
    }
    assert_eq!(rig.lines("SELECT * FROM t ORDER BY id"), ["7|hi|8", "8|NULL|9"]);
    let mut back = Vec::new();
    client.copy_out("COPY t TO STDOUT (FORMAT binary)").unwrap().read_to_end(&mut back).unwrap();
    assert_eq!(back, data);
}
