//! The routes that move data, over sockets to a `weir serve` that can be killed.

mod idempotency;
mod import;
mod streams;
mod subscribe;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use postgres::{Client, SimpleQueryMessage};
use serde_json::Value as Json;

use crate::process::{Home, PASSWORD, PATIENCE, Served};

/// A server, with a role `clerk` that has no rights yet.
struct Site {
    served: Served,
    sql: Client,
    web: Web,
    home: Home,
    arguments: &'static [&'static str],
}

/// Makes requests with some headers.
#[derive(Clone)]
struct Web {
    address: String,
    headers: Vec<(&'static str, String)>,
}

/// One whose head has been read.
struct Answer {
    status: u16,
    /// In lower case.
    head: String,
    socket: BufReader<TcpStream>,
}

impl Site {
    fn new(schema: &str) -> Site {
        Site::with(&[], schema)
    }

    fn with(arguments: &'static [&'static str], schema: &str) -> Site {
        let home = Home::new();
        let (served, web) = serve(&home, arguments);
        let mut site = Site { sql: served.connect(), served, web, home, arguments };
        site.run(&format!("CREATE ROLE clerk LOGIN PASSWORD '{PASSWORD}'; {schema}"));
        site
    }

    /// As by `kill -9`.
    fn crash_and_restart(&mut self) {
        self.served.process.child.kill().unwrap();
        self.served.process.end();
        (self.served, self.web) = serve(&self.home, self.arguments);
        self.sql = self.served.connect();
    }

    /// Gives the rows, with bars between values and semicolons between rows.
    #[track_caller]
    fn run(&mut self, sql: &str) -> String {
        let messages = self.sql.simple_query(sql).unwrap();
        let rows =
            messages.iter().filter_map(|it| if let SimpleQueryMessage::Row(row) = it { Some(row) } else { None });
        let rows = rows.map(|row| Vec::from_iter((0..row.len()).map(|at| row.get(at).unwrap_or("NULL"))).join("|"));
        Vec::from_iter(rows).join("; ")
    }

    #[track_caller]
    fn wait_until(&mut self, sql: &str, wanted: &str) {
        let start = Instant::now();
        while self.run(sql) != wanted {
            assert!(start.elapsed() < PATIENCE, "{sql} gives {}", self.run(sql));
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn clerk(&self) -> Web {
        self.web.with("Authorization", &basic("clerk"))
    }
}

impl Web {
    fn with(&self, name: &'static str, value: &str) -> Web {
        let others = self.headers.iter().filter(|(own, _)| *own != name).cloned();
        Web { address: self.address.clone(), headers: others.chain([(name, value.to_owned())]).collect() }
    }

    fn get(&self, path: &str) -> Answer {
        Answer::read(self.begin("GET", path, 0))
    }

    fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Answer {
        Answer::read(self.send(path, body.as_ref()))
    }

    fn send(&self, path: &str, body: &[u8]) -> TcpStream {
        let mut socket = self.begin("POST", path, body.len());
        // It may be refused before it is through.
        let _ = socket.write_all(body);
        socket
    }

    /// Sends only the head.
    fn begin(&self, method: &str, path: &str, length: usize) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut headers = String::from_iter(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        if path.starts_with("/v1/streams/") && !headers.contains("Content-Type") {
            headers += "Content-Type: application/json\r\n";
        }
        let head =
            format!("{method} {path} HTTP/1.1\r\nHost: {}\r\n{headers}Content-Length: {length}\r\n\r\n", self.address);
        socket.write_all(head.as_bytes()).unwrap();
        socket
    }
}

impl Answer {
    fn read(socket: TcpStream) -> Answer {
        let (mut socket, mut head) = (BufReader::new(socket), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert!(socket.read_line(&mut head).unwrap() > 0, "it ends after {head:?}");
        }
        Answer { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), socket }
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    fn json(&mut self) -> Json {
        let mut body = vec![0; self.header("content-length").expect(&self.head).parse().unwrap()];
        self.socket.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    #[track_caller]
    fn ok(mut self) -> Json {
        let body = self.json();
        assert_eq!(self.status, 200, "{body}");
        body
    }

    /// Its message, hint or detail must contain `words`.
    #[track_caller]
    fn fails(mut self, status: u16, code: &str, words: &str) -> Json {
        let error = self.json();
        let text = ["message", "hint", "detail"].map(|part| error[part].as_str().unwrap_or_default()).join(" ");
        assert!(self.status == status && error["code"] == code && text.contains(words), "{}: {error}", self.status);
        error
    }
}

fn serve(home: &Home, arguments: &[&str]) -> (Served, Web) {
    let served = Served::start(home.server(&["--http", "127.0.0.1:0"]).args(arguments));
    let (_, rest) = served.process.printed.split_once("http://").expect(&served.process.printed);
    let address = rest.split(['/', '\n', ' ']).next().unwrap().to_owned();
    let headers = vec![("Authorization", basic("weir"))];
    (served, Web { address, headers })
}

fn basic(role: &str) -> String {
    format!("Basic {}", STANDARD.encode(format!("{role}:{PASSWORD}")))
}
