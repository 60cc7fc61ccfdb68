//! `weir serve --http` and the demo's link. The routes themselves are tested in the crate `web`.

use std::io::Write;
use std::net::TcpStream;

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};

use crate::process::{Home, PASSWORD, Running};

/// The whole answer, as text.
fn post(address: &str, path: &str, cookie: &str, body: &str) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let headers = format!("Host: {address}\r\nCookie: {cookie}\r\nContent-Type: application/json\r\nConnection: close");
    write!(stream, "POST {path} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    std::io::read_to_string(stream).unwrap()
}

fn log_in(address: &str, body: &str) -> String {
    let answer = post(address, "/v1/session", "", body);
    answer.split_once("set-cookie: ").and_then(|(_, rest)| rest.split(';').next()).expect(&answer).to_owned()
}

#[test]
fn what_was_answered_survives_a_kill_and_a_stop_is_clean() {
    let home = Home::new();
    let start = || {
        let mut server = Running::start(home.server(&[]).env("WEIR_HTTP", "127.0.0.1:0"));
        let address = server.wait_for("console: http://").replace('/', "");
        let cookie = log_in(&address, &format!(r#"{{"role": "weir", "password": "{PASSWORD}"}}"#));
        (server, address, cookie)
    };
    let (mut server, address, cookie) = start();
    let answer = post(&address, "/v1/sql", &cookie, r#"{"sql": "CREATE TABLE t AS SELECT 42"}"#);
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    server.signal(SIGKILL);
    server.end();

    let (mut server, address, cookie) = start();
    assert!(post(&address, "/v1/sql", &cookie, r#"{"sql": "TABLE t"}"#).contains("[[42]]"));
    let mut second = home.server(&["--data", "other", "--http", &address]);
    crate::process::finish(&mut second, b"").fails_with(&format!("--http {address}"));
    let _idle = TcpStream::connect(&address).unwrap();
    server.signal(SIGTERM);
    assert_eq!(server.end(), Some(0), "{}", server.printed);
    assert!(!server.printed.contains(PASSWORD));
}

#[test]
fn the_demo_s_link_logs_in() {
    let home = Home::new();
    let mut demo = Running::start(&mut home.weir(&["demo"]));
    let link = demo.wait_for("  http://");
    let (address, ticket) = link.split_once("/#ticket=").unwrap();
    let cookie = log_in(address, &format!(r#"{{"ticket": "{ticket}"}}"#));
    assert!(post(address, "/v1/sql", &cookie, r#"{"sql": "TABLE waits"}"#).contains("north"));
}
