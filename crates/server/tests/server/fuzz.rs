//! Seeded nonsense in place of a conversation. Its connection may end, but no other is any the worse for it.

use std::io::{Read, Write};
use std::net::Shutdown;

use fastrand::Rng;

use crate::raw::{CANCEL_REQUEST, GSS_REQUEST, Raw, TLS_REQUEST, VERSION_3, frame, strings};
use crate::rig::Rig;

/// Each is sound somewhere in a conversation.
const MESSAGES: &[(u8, &[u8])] = &[
    (b'Q', b"BEGIN; INSERT INTO t VALUES (1, 'one')\0"),
    (b'Q', b"SAVEPOINT s; DECLARE p CURSOR FOR TABLE t\0"),
    (b'Q', b"ROLLBACK TO s\0"),
    (b'Q', b"COMMIT\0"),
    (b'Q', b"DEALLOCATE ALL; CLOSE ALL\0"),
    (b'Q', b"FETCH 1 FROM p\0"),
    (b'Q', b"COPY t FROM STDIN\0"),
    (b'Q', b"COPY t FROM STDIN (FORMAT binary)\0"),
    (b'Q', b"\0"),
    (b'P', b"\0SELECT $1, generate_series(1, 3) FROM t\0\0\x01\0\0\0\x17"),
    (b'P', b"s\0UPDATE t SET a = $1 RETURNING *\0\0\0"),
    (b'P', b"\0COPY t TO STDOUT\0\0\x01\0\0\0\x17"),
    (b'P', b"\0COPY t FROM STDIN\0\0\0"),
    (b'P', b"\0ROLLBACK\0\0\0"),
    (b'P', b"\0\0\0\0"),
    (b'B', b"\0\0\0\0\0\x01\0\0\0\x017\0\0"),
    (b'B', b"\0\0\0\0\0\0\0\0"),
    (b'B', b"p\0s\0\0\x01\0\x01\0\x01\0\0\0\x04\0\0\0\x07\0\x02\0\x01\0\0"),
    (b'B', b"p\0\0\0\0\0\x01\xff\xff\xff\xff\0\x01\0\x01"),
    (b'D', b"Ss\0"),
    (b'D', b"Pp\0"),
    (b'D', b"P\0"),
    (b'E', b"\0\0\0\0\0"),
    (b'E', b"\0\0\0\0\x01"),
    (b'E', b"p\0\0\0\0\x01"),
    (b'C', b"Ss\0"),
    (b'C', b"Pp\0"),
    (b'S', b""),
    (b'S', b""),
    (b'S', b""),
    (b'H', b""),
    (b'd', b"2\ttwo\n"),
    (b'd', b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\x04\0\0\0\x03\0\0\0\x01x\xff\xff"),
    (b'c', b""),
    (b'f', b"given up\0"),
    (b'F', b"\0\0\x03\xb8\0\0\0\0\0\0"),
];

#[test]
fn damaged_conversations_harm_no_other_connection() {
    let rig = Rig::start();
    let mut bystander = rig.raw();
    bystander.query("CREATE TABLE t (a int, b text); CREATE TABLE own (a int); INSERT INTO t VALUES (0, 'zero')");
    bystander.query("BEGIN; INSERT INTO own VALUES (1)");
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let mut sent: Vec<u8> = (0..60).flat_map(|_| message(&mut rng)).collect();
        if seed % 3 == 0 {
            damage(&mut sent, &mut rng);
        }
        converse(rig.raw(), &sent, seed);
        converse(Raw::connect(rig.address()), &login(&mut rng), seed);
        assert_eq!(bystander.query("TABLE own")[1..], ["D 1", "C SELECT 1", "Z T"], "seed {seed}");
    }
    // This waits for any lock that was left behind.
    assert_eq!(bystander.query("DROP TABLE t; COMMIT"), ["C DROP TABLE", "C COMMIT", "Z I"]);
}

/// Sends it all, and reads until the server hangs up, which it may do at any point.
fn converse(mut raw: Raw, sent: &[u8], seed: u64) {
    let mut received = Vec::new();
    let _ = raw.stream.write_all(sent).and_then(|()| raw.stream.shutdown(Shutdown::Write));
    let end = raw.stream.read_to_end(&mut received).map_err(|cause| cause.kind());
    assert!(matches!(end, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "seed {seed}: {end:?}");
    assert!(!received.windows(7).any(|field| field == b"CXX000\0"), "seed {seed}: {}", received.escape_ascii());
}

fn message(rng: &mut Rng) -> Vec<u8> {
    let (kind, body) = *rng.choice(MESSAGES).unwrap();
    let mut body = body.to_vec();
    if rng.u8(..8) == 0 {
        damage(&mut body, rng);
    }
    frame(kind, &body)
}

/// The first messages of a client that does not know the password.
fn login(rng: &mut Rng) -> Vec<u8> {
    let code = *rng.choice(&[VERSION_3, VERSION_3, VERSION_3 + 1, TLS_REQUEST, GSS_REQUEST, CANCEL_REQUEST]).unwrap();
    let settings = strings(&["user", "weir", "database", "weir", "options", "-c search_path=a\\ b", "_pq_.a", "1", ""]);
    let mut bodies =
        [[&code.to_be_bytes(), &settings[..]].concat(), b"SCRAM-SHA-256\0\0\0\0\x0dn,,n=,r=nonce".to_vec()];
    damage(&mut bodies[rng.usize(..2)], rng);
    [&frame(0, &bodies[0])[1..], &frame(b'p', &bodies[1])].concat()
}

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let (at, any) = (rng.usize(..=bytes.len()), rng.u8(..));
    let new = *rng.choice(&[0, 1, 2, 0x7f, 0x80, 0xff, any]).unwrap();
    match rng.u8(..5) {
        0 => bytes.truncate(at),
        1 => bytes.insert(at, new),
        _ => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = new),
    }
}
