//! Messages that are wrong or too large. None may end the server, and one that is well framed spares the connection.

use std::net::Shutdown;

use crate::raw::{Raw, frame};
use crate::rig::Rig;

#[test]
fn a_bad_body_fails_only_its_statement() {
    let rig = Rig::start();
    let mut raw = rig.raw();
    for (kind, body, code) in [
        (b'Q', &b"SELECT 1"[..], "08P01"),
        (b'Q', b"SELECT 1\0more", "08P01"),
        (b'Q', b"SELECT '\xc3'\0", "22021"),
        (b'S', b"?", "08P01"),
        (b'F', b"", "0A000"),
    ] {
        assert_eq!(raw.send(kind, body).until_ready(), [format!("E {code}"), "Z I".into()], "{}", body.escape_ascii());
    }
    for (kind, body) in [
        (b'P', &b""[..]),
        (b'P', b"\0SELECT 1\0\xff\xff"),
        (b'B', b"\0\0\xff\xff"),
        (b'B', b"\0\0\0\0\0\x01\x7f\xff\xff\xff"),
        (b'B', b"\0\0\0\0\0\x01\xff\xff\xff\xfe\0\0"),
        (b'D', b"X\0"),
        (b'C', b"S"),
        (b'E', b"\0\0\0"),
        (b'H', b"?"),
    ] {
        assert_eq!(raw.send(kind, body).sync(), ["E 08P01", "Z I"], "{}", body.escape_ascii());
    }
    raw.query("BEGIN");
    assert_eq!(raw.send(b'D', b"").sync(), ["E 08P01", "Z E"]);
}

#[test]
fn lost_framing_ends_the_connection() {
    let rig = Rig::start();
    for bytes in [&b"?"[..], b"p\0\0\0\x04", b"Q\0\0\0\x03", b"Q\xff\xff\xff\xff"] {
        assert_eq!(rig.raw().bytes(bytes).until_closed(), ["E FATAL 08P01"], "{}", bytes.escape_ascii());
    }
}

#[test]
fn an_oversized_message_is_refused_by_its_length_alone() {
    let rig = Rig::start();
    let over = |limit: u32| (limit + 1).to_be_bytes();
    assert_eq!(rig.raw().bytes(b"Q").bytes(&over(256 << 20)).until_closed(), ["E FATAL 54000"]);
    assert_eq!(Raw::connect(rig.address()).bytes(&over(64 << 10)).until_closed(), ["E FATAL 54000"]);
    assert_eq!(Raw::connect(rig.address()).bytes(b"GET / HTTP/1.1\r\n\r\n").until_closed(), ["E FATAL 54000"]);
    let mut raw = Raw::connect(rig.address());
    let replies = raw.startup(&["user", "weir"]).bytes(b"p").bytes(&over(64 << 10)).until_closed();
    assert_eq!(replies, ["R 10 SCRAM-SHA-256", "E FATAL 54000"]);
}

#[test]
fn a_large_message_within_the_limit_works() {
    let rig = Rig::start();
    let text = "x".repeat(4 << 20);
    assert!(rig.driver().query_one("SELECT $1::text", &[&text]).unwrap().get::<_, &str>(0) == text);
}

#[test]
fn any_damaged_byte_of_a_conversation_gets_a_proper_answer() {
    let rig = Rig::start();
    let conversation = [
        (b'P', &b"\0SELECT $1, $2\0\0\x02\0\0\x06\xa4\0\0\x03\xef"[..]),
        // A numeric and an array, in binary.
        (
            b'B',
            b"\0\0\0\x01\0\x01\0\x02\0\0\0\x0a\0\x01\0\0\0\0\0\0\0\x07\0\0\0\x1c\
                 \0\0\0\x01\0\0\0\0\0\0\0\x17\0\0\0\x01\0\0\0\x01\0\0\0\x04\0\0\0\x08\0\0",
        ),
        (b'D', b"P\0"),
        (b'E', b"\0\0\0\0\0"),
    ];
    let whole =
        |messages: &[(u8, Vec<u8>)]| messages.iter().flat_map(|(kind, body)| frame(*kind, body)).collect::<Vec<_>>();
    let sound = conversation.map(|(kind, body)| (kind, body.to_vec()));
    let mut raw = rig.raw();
    assert_eq!(raw.bytes(&whole(&sound)).sync()[3], "D 7|{8}");
    for (message, (_, body)) in conversation.iter().enumerate() {
        for (at, byte) in (0..body.len()).flat_map(|at| [0, 1, 0x7f, 0xff].map(|byte| (at, byte))) {
            let mut damaged = sound.clone();
            damaged[message].1[at] = byte;
            let replies = raw.bytes(&whole(&damaged)).sync();
            let is_proper = replies.last().unwrap() == "Z I" && !replies.iter().any(|reply| reply == "E XX000");
            assert!(is_proper, "message {message}, byte {at} = {byte}: {replies:?}");
        }
    }
    for sent in (1..whole(&sound).len()).step_by(13) {
        let mut raw = rig.raw();
        raw.bytes(&whole(&sound)[..sent]).stream.shutdown(Shutdown::Write).unwrap();
        assert_eq!(raw.until_closed(), [""; 0]);
    }
}
