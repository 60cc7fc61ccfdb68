//! The resident size of a real server that is pushed to its memory limit.

use std::time::{Duration, Instant};

use postgres::Client;

use crate::process::{Home, PATIENCE, Served};

const LIMIT: usize = 32 << 20;

fn status_bytes(server: &Served, name: &str) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
}

/// The most that has ever been resident, but for the program's own pages.
fn peak(server: &Served) -> usize {
    status_bytes(server, "VmHWM:") - status_bytes(server, "RssFile:")
}

fn is_refused(client: &mut Client, sql: &str) -> bool {
    client.batch_execute(sql).inspect_err(|error| assert_eq!(error.code().unwrap().code(), "53200")).is_err()
}

#[test]
fn a_query_that_needs_many_times_the_limit_is_refused_near_it() {
    let texts = "(SELECT repeat(md5(n::text), 2000) AS text FROM t)";
    for (engine, query) in [
        ("row", "SELECT length(repeat('x', 250000000))".to_owned()),
        ("row", format!("SELECT text FROM {texts} a ORDER BY 1")),
        ("columnar", format!("SELECT text FROM {texts} a ORDER BY 1")),
    ] {
        let home = Home::new();
        let server = home.serve(&["--memory", "32MB", "--threads", "2"]);
        let mut client = server.connect();
        client.batch_execute("CREATE TABLE t AS SELECT n FROM generate_series(1, 8000) n").unwrap();
        let idle = peak(&server);
        assert!(is_refused(&mut client, &format!("SET weir.engine = '{engine}'; {query}")));
        let growth = peak(&server).saturating_sub(idle);
        assert!(growth < 4 * LIMIT, "{engine}: {query}: grew by {growth} bytes");
    }
}

#[test]
fn a_full_server_starts_again_with_the_same_limit_and_can_be_emptied() {
    let home = Home::new();
    let flags = ["--memory", "16MB"];
    // Dropping the server kills it, so the next start replays the log.
    let (server, mut written) = (home.serve(&flags), 0i64);
    let mut client = server.connect();
    client.batch_execute("CREATE TABLE t (batch int8, body bytea)").unwrap();
    client.batch_execute("CREATE LIVE VIEW v AS SELECT batch, count(*) FROM t GROUP BY 1").unwrap();
    let write = |client: &mut Client, batch: i64| {
        let mut random = fastrand::Rng::with_seed(batch as u64);
        let body: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(200_000).collect();
        let written = client.execute("INSERT INTO t VALUES ($1, $2)", &[&batch, &body]);
        written.inspect_err(|error| assert_eq!(error.code().unwrap().code(), "53200")).is_ok()
    };
    while write(&mut client, written) {
        written += 1;
        assert!(written < 100);
    }
    assert!(written > 40);
    drop(server);

    let server = home.serve(&flags);
    let mut client = server.connect();
    assert_eq!(client.query_one("SELECT count(*) FROM v", &[]).unwrap().get::<_, i64>(0), written);
    assert_eq!(client.execute("DELETE FROM t WHERE batch < 30", &[]).unwrap(), 30);
    client.query_one("SELECT count(*) FROM v", &[]).unwrap();
    client.batch_execute("VACUUM t").unwrap();
    assert!(write(&mut client, written));
}

#[test]
fn an_idle_server_gives_back_what_it_holds_above_the_limit() {
    let home = Home::new();
    let server = home.serve(&["--memory", "128MB"]);
    let mut client = server.connect();
    let query = "SELECT length(string_agg(repeat(md5(n::text), 1000), '')) FROM generate_series(1, 10000) n";
    assert!(is_refused(&mut client, query));
    assert!(peak(&server) > 128 << 20);
    let start = Instant::now();
    while status_bytes(&server, "RssAnon:") > 128 << 20 {
        assert!(start.elapsed() < PATIENCE);
        std::thread::sleep(Duration::from_millis(20));
    }
}
