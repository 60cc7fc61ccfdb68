//! A client that sends any bytes, and shares no code with the server.
//!
//! Each reply reads as a short line: its kind, then what a test cares about, as in `D 1|one`, `C SELECT 1`, `E 42601`
//! and `Z I`.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::{digest, hmac, pbkdf2};

use crate::rig::PASSWORD;

pub const VERSION_3: i32 = 196_608;
pub const CANCEL_REQUEST: i32 = 80_877_102;
pub const TLS_REQUEST: i32 = 80_877_103;
pub const GSS_REQUEST: i32 = 80_877_104;
/// Turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Raw<S = TcpStream> {
    pub stream: S,
    /// The process id and the secret, as a cancel request carries them.
    pub key: Vec<u8>,
    /// The body of the last reply.
    pub body: Vec<u8>,
}

impl Raw {
    pub fn connect(address: SocketAddr) -> Raw {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Raw::over(stream)
    }

    /// Sends a cancel request, and waits until the server has dealt with it.
    pub fn cancel(address: SocketAddr, key: &[u8]) {
        assert_eq!(Raw::connect(address).opening(CANCEL_REQUEST, key).until_closed(), [""; 0]);
    }
}

impl<S: Read + Write> Raw<S> {
    pub fn over(stream: S) -> Raw<S> {
        Raw { stream, key: Vec::new(), body: Vec::new() }
    }

    pub fn logged_in(mut self) -> Raw<S> {
        assert_eq!(self.startup(&["user", "weir"]).prove(PASSWORD).last().unwrap(), "Z I");
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.stream.write_all(bytes).unwrap();
        self
    }

    pub fn send(&mut self, kind: u8, body: &[u8]) -> &mut Self {
        self.bytes(&frame(kind, body))
    }

    /// One of the first messages, which have a code in place of a kind.
    pub fn opening(&mut self, code: i32, body: &[u8]) -> &mut Self {
        self.bytes(&frame(0, &[&code.to_be_bytes(), body].concat())[1..])
    }

    pub fn startup(&mut self, names_and_values: &[&str]) -> &mut Self {
        self.opening(VERSION_3, &[strings(names_and_values), vec![0]].concat())
    }

    /// Takes the server's offer of SCRAM, and gives its reply to this first message.
    pub fn greet(&mut self, first: &str) -> String {
        assert_eq!(self.reply().unwrap(), "R 10 SCRAM-SHA-256");
        self.send(b'p', &[strings(&["SCRAM-SHA-256"]), sized(first.as_bytes())].concat()).reply().unwrap()
    }

    /// Runs the exchange of RFC 5802, and gives the replies after it.
    pub fn prove(&mut self, password: &str) -> Vec<String> {
        let challenge = self.greet("n,,n=,r=nonce").strip_prefix("R 11 ").unwrap().to_owned();
        let parts: Vec<&str> = challenge.split(',').map(|part| &part[2..]).collect();
        let (salt, mut salted) = (STANDARD.decode(parts[1]).unwrap(), [0; 32]);
        pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, parts[2].parse().unwrap(), &salt, password.as_bytes(), &mut salted);
        let sign = |key: &[u8], text: &str| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes());
        let (key, answer) = (sign(&salted, "Client Key"), format!("c=biws,r={}", parts[0]));
        let stored = digest::digest(&digest::SHA256, key.as_ref());
        let signature = sign(stored.as_ref(), &format!("n=,r=nonce,{challenge},{answer}"));
        let proof: Vec<u8> = key.as_ref().iter().zip(signature.as_ref()).map(|(left, right)| left ^ right).collect();
        self.send(b'p', format!("{answer},p={}", STANDARD.encode(proof)).as_bytes()).until_ready()
    }

    pub fn start_query(&mut self, sql: &str) -> &mut Self {
        self.send(b'Q', &strings(&[sql]))
    }

    pub fn query(&mut self, sql: &str) -> Vec<String> {
        self.start_query(sql).until_ready()
    }

    pub fn parse(&mut self, name: &str, sql: &str, oids: &[u32]) -> &mut Self {
        let types = oids.iter().flat_map(|oid| oid.to_be_bytes()).collect();
        self.send(b'P', &[strings(&[name, sql]), count(oids.len()), types].concat())
    }

    /// Binds values in text, for results in text.
    pub fn bind(&mut self, portal: &str, statement: &str, values: &[&str]) -> &mut Self {
        let values: Vec<&[u8]> = values.iter().map(|value| value.as_bytes()).collect();
        self.bind_as(portal, statement, &[], &values, &[])
    }

    pub fn bind_as(&mut self, portal: &str, name: &str, given: &[u16], values: &[&[u8]], wanted: &[u16]) -> &mut Self {
        let codes = |codes: &[u16]| [count(codes.len()), codes.iter().flat_map(|c| c.to_be_bytes()).collect()].concat();
        let data = values.iter().flat_map(|value| sized(value)).collect();
        self.send(b'B', &[strings(&[portal, name]), codes(given), count(values.len()), data, codes(wanted)].concat())
    }

    pub fn execute(&mut self, portal: &str, max_rows: i32) -> &mut Self {
        self.send(b'E', &[&strings(&[portal])[..], &max_rows.to_be_bytes()].concat())
    }

    /// Parses, binds and executes the unnamed statement.
    pub fn enqueue(&mut self, sql: &str) -> &mut Self {
        self.parse("", sql, &[]).bind("", "", &[]).execute("", 0)
    }

    pub fn sync(&mut self) -> Vec<String> {
        self.send(b'S', b"").until_ready()
    }

    pub fn byte(&mut self) -> Option<u8> {
        let mut byte = [0];
        match self.stream.read_exact(&mut byte) {
            Ok(()) => Some(byte[0]),
            Err(cause) if matches!(cause.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => None,
            Err(cause) => panic!("no reply: {cause}"),
        }
    }

    /// `None` once the server has hung up.
    pub fn reply(&mut self) -> Option<String> {
        let (kind, mut length) = (self.byte()?, [0; 4]);
        self.stream.read_exact(&mut length).unwrap();
        self.body = vec![0; u32::from_be_bytes(length) as usize - 4];
        self.stream.read_exact(&mut self.body).unwrap();
        if kind == b'K' {
            self.key.clone_from(&self.body);
        }
        Some(format!("{} {}", kind as char, summary(kind, &self.body)).trim_end().to_owned())
    }

    pub fn replies(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.reply().unwrap()).collect()
    }

    /// The replies up to ReadyForQuery or the end of the connection.
    pub fn until_ready(&mut self) -> Vec<String> {
        let mut replies = Vec::new();
        while !replies.last().is_some_and(|last: &String| last.starts_with('Z')) {
            let Some(reply) = self.reply() else { break };
            replies.push(reply);
        }
        replies
    }

    pub fn until_closed(&mut self) -> Vec<String> {
        std::iter::from_fn(|| self.reply()).collect()
    }

    /// A field of the last reply, which was an error or a notice.
    pub fn field(&self, name: u8) -> Option<String> {
        field(&self.body, name)
    }
}

pub fn frame(kind: u8, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &(body.len() as u32 + 4).to_be_bytes(), body].concat()
}

pub fn strings(texts: &[&str]) -> Vec<u8> {
    texts.iter().flat_map(|text| text.bytes().chain([0])).collect()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn count(count: usize) -> Vec<u8> {
    (count as u16).to_be_bytes().to_vec()
}

fn field(body: &[u8], name: u8) -> Option<String> {
    body.split(|byte| *byte == 0).find_map(|field| field.strip_prefix(&[name])).map(text)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn words(bytes: &[u8]) -> String {
    text(bytes).split_terminator('\0').collect::<Vec<_>>().join(" ")
}

fn number(rest: &mut &[u8], bytes: usize) -> i32 {
    rest.split_off(..bytes).unwrap().iter().fold(0, |number, byte| number << 8 | i32::from(*byte))
}

fn summary(kind: u8, mut body: &[u8]) -> String {
    let list = |item: fn(&mut &[u8]) -> String| {
        let mut rest = body;
        let items: Vec<String> = (0..number(&mut rest, 2)).map(|_| item(&mut rest)).collect();
        assert!(rest.is_empty());
        items.join("|")
    };
    match kind {
        b'E' | b'N' => match (field(body, b'S').unwrap(), field(body, b'C').unwrap()) {
            (severity, code) if severity == "ERROR" => code,
            (severity, code) => format!("{severity} {code}"),
        },
        b'T' => list(column),
        b'D' => list(cell),
        b't' => list(|rest| number(rest, 4).to_string()),
        b'R' => format!("{} {}", number(&mut body, 4), words(body)),
        b'v' => format!("{} {} {}", number(&mut body, 4), number(&mut body, 4), words(body)),
        b'G' | b'H' => format!("{} columns", number(&mut &body[1..], 2)),
        b'K' => String::new(),
        _ => words(body),
    }
}

/// The name and the type's OID, with a `b` if it is in binary.
fn column(rest: &mut &[u8]) -> String {
    let name = words(rest.split_off(..=rest.iter().position(|byte| *byte == 0).unwrap()).unwrap());
    let [_table, _number, oid, _size, _modifier, format] = [4, 2, 4, 2, 4, 2].map(|bytes| number(rest, bytes));
    format!("{name}:{oid}{}", if format == 1 { "b" } else { "" })
}

fn cell(rest: &mut &[u8]) -> String {
    usize::try_from(number(rest, 4))
        .map_or("NULL".into(), |bytes| rest.split_off(..bytes).unwrap().escape_ascii().to_string())
}
