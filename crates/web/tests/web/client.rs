//! A client of HTTP/1.1 on one socket, which can also send what no other would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::SocketAddr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};

pub struct Client {
    stream: BufReader<Box<dyn Stream>>,
    /// Sent with each request.
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// False if the connection ended before the body did.
    pub is_whole: bool,
}

pub trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

impl Client {
    pub fn over(stream: impl Stream + 'static, host: SocketAddr) -> Client {
        let client = Client { stream: BufReader::new(Box::new(stream)), headers: Vec::new() };
        client.with("Host", &host.to_string()).with("Content-Type", "application/json")
    }

    /// Sets a header for all later requests. An empty value removes it.
    pub fn with(mut self, name: &str, value: &str) -> Client {
        self.headers.retain(|(own, _)| !own.eq_ignore_ascii_case(name));
        self.headers.extend((!value.is_empty()).then(|| (name.to_owned(), value.to_owned())));
        self
    }

    pub fn basic(self, role: &str, password: &str) -> Client {
        self.with("Authorization", &format!("Basic {}", STANDARD.encode(format!("{role}:{password}"))))
    }

    pub fn get(&mut self, path: &str) -> Reply {
        self.request("GET", path, b"")
    }

    pub fn post(&mut self, path: &str, body: impl AsRef<[u8]>) -> Reply {
        self.request("POST", path, body.as_ref())
    }

    pub fn sql(&mut self, sql: &str) -> Reply {
        self.post("/v1/sql", json!({"sql": sql}).to_string())
    }

    /// The text of the rows that a statement gives. `params` is JSON.
    #[track_caller]
    pub fn rows(&mut self, sql: &str, params: &str) -> String {
        let text = self.post("/v1/sql", format!(r#"{{"sql": {}, "params": {params}}}"#, json!(sql))).ok();
        text[text.find(r#""rows":"#).unwrap() + 7..text.rfind(r#","command":"#).unwrap()].to_owned()
    }

    pub fn request(&mut self, method: &str, path: &str, body: &[u8]) -> Reply {
        self.begin(method, path, body);
        if method == "HEAD" { self.head() } else { self.reply() }
    }

    /// Sends a request, and does not wait.
    pub fn begin(&mut self, method: &str, path: &str, body: &[u8]) {
        self.send([self.opening(method, path, &format!("Content-Length: {}", body.len())).as_bytes(), body].concat());
    }

    /// Sends only the head of a request, with this line on its body.
    pub fn announce(&mut self, method: &str, path: &str, framing: &str) {
        self.send(self.opening(method, path, framing));
    }

    /// Says whether the server still took it.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> bool {
        self.stream.get_mut().write_all(bytes.as_ref()).and_then(|()| self.stream.get_mut().flush()).is_ok()
    }

    pub fn reply(&mut self) -> Reply {
        let mut reply = self.head();
        if reply.header("transfer-encoding").is_none() {
            reply.body = vec![0; reply.header("content-length").map_or(0, |length| length.parse().unwrap())];
            self.stream.read_exact(&mut reply.body).unwrap();
            return reply;
        }
        loop {
            match self.chunk() {
                Some(chunk) if !chunk.is_empty() => reply.body.extend(chunk),
                end => return Reply { is_whole: end.is_some(), ..reply },
            }
        }
    }

    /// Reads a reply up to its body.
    pub fn head(&mut self) -> Reply {
        let status = self.line().expect("no reply")[9..12].parse().unwrap();
        let lines = std::iter::from_fn(|| self.line().filter(|line| !line.is_empty()));
        let headers = lines.map(|line| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into())));
        Reply { status, headers: headers.flatten().collect(), body: Vec::new(), is_whole: true }
    }

    /// The next piece of a streamed body: empty at its end, and `None` if it is cut off.
    pub fn chunk(&mut self) -> Option<Vec<u8>> {
        let length = usize::from_str_radix(&self.line()?, 16).ok()?;
        let mut chunk = vec![0; length];
        self.stream.read_exact(&mut chunk).ok().and(self.line()).map(|_| chunk)
    }

    /// Waits for the server to hang up, or to send more.
    pub fn is_closed(&mut self) -> bool {
        match self.stream.fill_buf() {
            Ok(bytes) => bytes.is_empty(),
            Err(cause) => cause.kind() == std::io::ErrorKind::ConnectionReset,
        }
    }

    fn opening(&self, method: &str, path: &str, framing: &str) -> String {
        let headers = String::from_iter(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        format!("{method} {path} HTTP/1.1\r\n{headers}{framing}\r\n\r\n")
    }

    fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        self.stream.read_line(&mut line).ok()?;
        line.strip_suffix("\r\n").map(str::to_owned)
    }
}

impl Reply {
    /// The name is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_slice(&self.body).unwrap_or_else(|cause| panic!("{cause}: {} {}", self.status, self.text()))
    }

    /// The text of a reply that must be a whole 200.
    #[track_caller]
    pub fn ok(&self) -> String {
        assert!(self.status == 200 && self.is_whole, "{} {}", self.status, self.text());
        self.text()
    }

    /// The error that it must be.
    #[track_caller]
    pub fn fails(&self, status: u16, sqlstate: &str) -> Json {
        let error = self.json();
        assert!(self.status == status && error["code"] == sqlstate, "{} {}", self.status, self.text());
        assert!(error["message"].is_string() && error.get("hint").is_some(), "{error}");
        assert_eq!(self.header("content-type"), Some("application/json"));
        error
    }
}
