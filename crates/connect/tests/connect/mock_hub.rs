//! A hub on this machine, which keeps large files on a second server as the real one does.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// It has one repository, `acme/tiny`, which was once `acme/old`.
pub struct MockHub {
    pub url: String,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Vec<u8>>,
    /// The one without which it refuses.
    pub token: Option<&'static str>,
    /// What the second server does wrong, in its next answers.
    pub mishaps: Vec<Mishap>,
    /// Each as `server method path range token`, less what it lacks.
    pub requests: Vec<String>,
    store: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mishap {
    Busy,
    Silent,
    BreaksOff,
    IgnoresRange,
    Garbles,
    Lengthens,
}

impl MockHub {
    pub fn start(files: BTreeMap<String, Vec<u8>>) -> MockHub {
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let [url, store] = ["hub", "store"].map(|server| {
            let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), state.clone());
            let url = format!("http://{}", listener.local_addr().unwrap());
            std::thread::spawn(move || {
                let mut silenced = Vec::new();
                listener.incoming().for_each(|socket| silenced.extend(answer(server, socket.unwrap(), &state)));
            });
            url
        });
        state.lock().unwrap().store = store;
        MockHub { url, state }
    }
}

pub fn hash(name: &str, bytes: &[u8]) -> String {
    let hash = match is_large(name) {
        true => digest(&SHA256, bytes),
        false => digest(&SHA1_FOR_LEGACY_USE_ONLY, &[format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat()),
    };
    hash.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_large(name: &str) -> bool {
    name.ends_with(".safetensors")
}

/// Gives the socket back if it is to get no answer.
fn answer(server: &str, mut socket: TcpStream, state: &Mutex<State>) -> Option<TcpStream> {
    let lines = Vec::from_iter(BufReader::new(&socket).lines().map_while(Result::ok).take_while(|it| !it.is_empty()));
    let header = |start: &str| lines.iter().find_map(|line| line.strip_prefix(start));
    let (method, path) = lines.first()?.strip_suffix(" HTTP/1.1")?.split_once(' ')?;
    let (range, token, mut state) = (header("range: bytes="), header("authorization: Bearer "), state.lock().unwrap());
    state.requests.push(Vec::from_iter([server, method, path].into_iter().chain(range).chain(token)).join(" "));
    let name = path.rsplit('/').next()?.split('?').next()?;
    let mut body = state.files.get(name).cloned().unwrap_or_default();
    let facts = format!("x-repo-commit: {COMMIT}\r\n");
    let is_known = ["main", COMMIT].iter().any(|revision| path == format!("/acme/tiny/resolve/{revision}/{name}"));
    let mishap = (server == "store" && !state.mishaps.is_empty()).then(|| state.mishaps.remove(0));
    let (status, headers) = match (server, mishap, range) {
        (_, Some(Mishap::Silent), _) => return Some(socket),
        (_, Some(Mishap::Busy), _) => (503, String::new()),
        ("store", _, Some(range)) if mishap != Some(Mishap::IgnoresRange) => {
            let size = body.len();
            body.drain(..range.trim_end_matches('-').parse::<usize>().unwrap());
            (206, format!("content-range: bytes {range}{}/{size}\r\n", size - 1))
        }
        ("store", ..) => (200, String::new()),
        _ if state.token.is_some_and(|wanted| token != Some(wanted)) => (401, String::new()),
        _ if path.starts_with("/acme/old/") => (307, format!("location: {}\r\n", path.replace("old", "tiny"))),
        _ if path.starts_with("/acme/loop/") => (307, format!("location: {path}\r\n")),
        _ if !is_known || !state.files.contains_key(name) => (404, String::new()),
        _ if is_large(name) => {
            let linked = format!("x-linked-etag: \"{}\"\r\nx-linked-size: {}\r\n", hash(name, &body), body.len());
            (302, format!("{facts}{linked}location: {}/{name}?signature=signed\r\n", state.store))
        }
        _ => (200, format!("{facts}etag: W/\"{}\"\r\n", hash(name, &body))),
    };
    match mishap {
        _ if status >= 300 => body.clear(),
        Some(Mishap::Garbles) => body[0] ^= 1,
        Some(Mishap::Lengthens) => body.push(0),
        _ => {}
    }
    let head = format!("HTTP/1.1 {status} \r\n{headers}connection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    let sent = if method == "HEAD" { 0 } else { body.len() / if mishap == Some(Mishap::BreaksOff) { 2 } else { 1 } };
    drop(state);
    socket.write_all(&[head.as_bytes(), &body[..sent]].concat()).ok().and(None)
}
