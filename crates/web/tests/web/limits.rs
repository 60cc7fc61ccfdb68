//! Slow, huge and malformed requests, clients that leave, a full server, and shutdown.

use std::time::Duration;

use weir_database::Options;
use weir_server::ServerOptions;
use weir_types::Budget;
use weir_web::Timeouts;

use crate::rig::{LENIENT, Rig};

const BRIEF: Duration = Duration::from_millis(500);
const SLEEP: &[u8] = br#"{"sql": "INSERT INTO t VALUES (1); SELECT pg_sleep(1000)"}"#;
const CHUNKED: &str = "Transfer-Encoding: chunked";

fn with_timeouts(timeouts: Timeouts) -> Rig {
    Rig::with(Options::default(), ServerOptions::default(), timeouts)
}

fn with_connections(max_connections: usize) -> Rig {
    let rig = Rig::with(Options::default(), ServerOptions { max_connections, ..ServerOptions::default() }, LENIENT);
    rig.run("CREATE TABLE t (n int); GRANT INSERT ON t TO PUBLIC");
    rig
}

#[test]
fn what_is_not_http_gets_an_error_and_is_hung_up_on() {
    let rig = Rig::start();
    let cases = [
        ("\0\0\0\x08\x04\u{d2}\x16/\r\n\r\n".to_owned(), 400, "08P01"),
        ("POST /v1/sql HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n".to_owned(), 400, "08P01"),
        ("POST /v1/sql HTTP/1.1\r\nContent-Length: -1\r\n\r\n".to_owned(), 400, "08P01"),
        (format!("GET / HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(70_000)), 431, "54000"),
        (format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(200_000)), 431, "54000"),
        (format!("GET / HTTP/1.1\r\n{}\r\n", "X: x\r\n".repeat(200)), 431, "54000"),
    ];
    for (request, status, sqlstate) in cases {
        let mut client = rig.anonymous();
        client.send(request);
        client.reply().fails(status, sqlstate);
        assert!(client.is_closed());
    }
    let mut client = rig.client();
    client.announce("POST", "/v1/sql", CHUNKED);
    client.send("1B\r\n{\"sql\":\"CREATE TABLE t ()\"}\r\nzz\r\n");
    client.reply().fails(400, "08P01");
    assert_eq!(rig.lines("SELECT to_regclass('t')"), ["NULL"]);
}

#[test]
fn requests_may_be_chunked_pipelined_or_wait_for_leave() {
    let (rig, mut client) = Rig::start_with_client();
    client.announce("POST", "/v1/call/abs", CHUNKED);
    client.send("2\r\n[-\r\n2\r\n1]\r\n0\r\nX: trailer\r\n\r\n");
    (2..40).for_each(|n| client.begin("POST", "/v1/call/abs", format!("[-{n}]").as_bytes()));
    (1..40).for_each(|n| assert_eq!(client.reply().ok(), n.to_string()));
    client.announce("POST", "/v1/call/abs", "Expect: 100-continue\r\nContent-Length: 4");
    assert_eq!(client.head().status, 100);
    client.send("[-7]");
    assert_eq!(client.reply().ok(), "7");

    let mut client = rig.anonymous();
    client.announce("POST", "/v1/sql", "Expect: 100-continue\r\nContent-Length: 4");
    client.reply().fails(401, "28000");
    let mut client = rig.client().with("Connection", "close");
    assert!(client.sql("SELECT repeat('x', 300000)").is_whole && client.is_closed());
}

#[test]
fn a_long_body_is_refused_before_it_is_sent() {
    let rig = Rig::start();
    for (mut client, path, length) in [(rig.client(), "/v1/sql", 256 << 20), (rig.anonymous(), "/v1/session", 64 << 10)]
    {
        client.announce("POST", path, &format!("Content-Length: {}", length + 1));
        let reply = client.reply();
        reply.fails(413, "54000");
        assert!(reply.header("connection") == Some("close") && client.is_closed());
    }
    let mut client = rig.anonymous();
    client.announce("POST", "/v1/session", CHUNKED);
    (0..20).for_each(|_| _ = client.send(format!("1000\r\n{}\r\n", " ".repeat(4096))));
    client.reply().fails(413, "54000");
}

#[test]
fn a_body_and_its_values_are_charged_and_given_back() {
    let budget = Budget::new(16 << 20);
    let rig = Rig::with(Options { budget: budget.clone(), ..Options::default() }, ServerOptions::default(), LENIENT);
    let before = budget.used();
    for body in [format!("[\"{}\"]", "x".repeat(17 << 20)), format!("[[{}0]]", "0,".repeat(400_000))] {
        let reply = rig.client().post("/v1/call/cardinality", body);
        reply.fails(503, "53200");
        assert!(reply.header("retry-after").is_some() && budget.used() < before + (1 << 20));
    }
    assert_eq!(rig.client().post("/v1/call/cardinality", format!("[[{}0]]", "0,".repeat(99_999))).ok(), "100000");
}

#[test]
fn a_slow_client_is_given_up_on() {
    let rig = with_timeouts(Timeouts { head: BRIEF, ..LENIENT });
    assert!(rig.anonymous().is_closed());
    let mut client = rig.anonymous();
    client.send("GET / HTTP/1.1\r\nX: ");
    // However steadily it drips.
    while client.send("x") {
        std::thread::sleep(BRIEF / 10);
    }

    let rig = with_timeouts(Timeouts { stall: BRIEF, idle: BRIEF, ..LENIENT });
    let mut client = rig.client();
    client.announce("POST", "/v1/sql", "Content-Length: 100");
    client.reply().fails(408, "08P01");
    let mut client = rig.anonymous();
    assert!(client.get("/healthz").status == 200 && client.is_closed());
}

#[test]
fn a_client_that_stops_reading_loses_its_statement() {
    let rig = with_timeouts(Timeouts { stall: BRIEF, ..LENIENT });
    rig.run("CREATE TABLE t (n int)");
    let mut client = rig.client();
    let endless =
        br#"{"sql": "INSERT INTO t VALUES (1); SELECT repeat('x', 10000) FROM generate_series(1, 1000000000)"}"#;
    client.begin("POST", "/v1/sql", endless);
    assert_eq!(client.head().status, 200);
    rig.await_active(0);
    assert_eq!(rig.lines("LOCK t; SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn hanging_up_ends_the_statement() {
    let rig = with_connections(10);
    let mut client = rig.client();
    client.begin("POST", "/v1/sql", SLEEP);
    rig.await_active(1);
    drop(client);
    rig.await_active(0);
    assert_eq!(rig.lines("LOCK t; SELECT count(*) FROM t"), ["0"]);
}

#[test]
fn running_requests_are_limited_with_room_for_a_superuser() {
    let rig = with_connections(2);
    rig.add_role("clerk");
    let (mut first, mut second) = (rig.client_as("clerk"), rig.client());
    first.begin("POST", "/v1/sql", SLEEP);
    rig.await_active(1);
    rig.client_as("clerk").sql("").fails(503, "53300");
    second.begin("POST", "/v1/sql", SLEEP);
    rig.await_active(2);
    rig.client().sql("").fails(503, "53300");
    rig.anonymous().get("/healthz").ok();
    rig.run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE usename = 'clerk'");
    first.reply().fails(504, "57014");
    rig.client().sql("").ok();
}

#[test]
fn silent_sockets_give_way_and_a_running_request_does_not() {
    let rig = with_connections(4);
    let mut running = rig.client();
    running.begin("POST", "/v1/sql", SLEEP);
    rig.await_active(1);
    let mut silent = Vec::from_iter((0..200).map(|_| rig.anonymous()));
    rig.client().sql("").ok();
    assert!(silent[0].is_closed());
    rig.await_active(1);
}

#[test]
fn shutdown_tells_running_requests_and_rolls_them_back() {
    let rig = with_connections(10);
    let (mut running, mut idle) = (rig.client(), rig.client());
    idle.sql("").ok();
    running.begin("POST", "/v1/sql", SLEEP);
    rig.await_active(1);
    let Rig { server, database } = rig;
    drop(server);
    running.reply().fails(503, "57P01");
    assert!(idle.is_closed());
    let server =
        weir_web::HttpServer::start(database.clone(), "127.0.0.1:0", ServerOptions::default(), LENIENT).unwrap();
    assert_eq!(Rig { server, database }.client().rows("SELECT count(*) FROM t", "[]"), "[[0]]");
}

#[test]
fn a_coding_beneath_the_chunks_is_not_passed_over() {
    let (_rig, mut client) = Rig::start_with_client();
    client.announce("POST", "/v1/sql", "Transfer-Encoding: gzip, chunked");
    client.send("a\r\n{\"sql\":\"\"}\r\n0\r\n\r\n");
    client.reply().fails(415, "0A000");
}
