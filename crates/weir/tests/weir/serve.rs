//! `weir serve` as a process: its password, its folder, its files, and what survives its end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::mpsc;

use nix::sys::signal::Signal::{SIGINT, SIGTERM};
use postgres::{Client, NoTls};

use crate::process::{Home, PASSWORD, Served, finish};

fn number(client: &mut Client, sql: &str) -> i64 {
    client.query_one(sql, &[]).unwrap().get(0)
}

#[test]
fn the_first_start_generates_a_private_password() {
    let home = Home::new();
    let without_password = || Served::start(home.server(&[]).env_remove("WEIR_PASSWORD"));
    let accepts = |server: &Served, password: &str| Client::connect(&server.url_with(password), NoTls).is_ok();
    let file = home.path("weir-data/password");

    let server = without_password();
    let password = fs::read_to_string(&file).unwrap().trim().to_owned();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(accepts(&server, &password) && !accepts(&server, PASSWORD));
    assert!(!server.process.printed.contains(&password));
    drop(server);
    assert!(accepts(&without_password(), &password));

    let server = home.serve(&[]);
    assert!(accepts(&server, PASSWORD) && !accepts(&server, &password) && !file.exists());
    assert!(!server.process.printed.contains(PASSWORD));
    drop(server);
    assert!(accepts(&without_password(), PASSWORD));
}

#[test]
fn a_folder_and_a_port_serve_one_process_at_a_time() {
    let home = Home::new();
    let server = home.serve(&["--data", "taken"]);
    finish(&mut home.server(&["--data", "taken"]), b"").fails_with("55006");
    home.run(&["sql", "--data", "taken", "-c", "SELECT 1"]).fails_with("55006");
    home.run(&["serve", "--listen", &server.address]).fails_with(&format!("{}: could not listen", server.address));
    assert_eq!(number(&mut server.connect(), "SELECT 1::bigint"), 1);
}

#[test]
fn a_signal_ends_it_cleanly_with_every_commit_kept() {
    let home = Home::new();
    home.run(&["sql", "--data", "weir-data", "-c", "CREATE TABLE t (a int)"]).output();
    for signal in [SIGTERM, SIGINT] {
        let mut server = home.serve(&[]);
        server.connect().batch_execute("SET synchronous_commit = off; INSERT INTO t VALUES (1)").unwrap();
        let mut open = server.connect();
        open.batch_execute("BEGIN; INSERT INTO t VALUES (100)").unwrap();
        server.process.signal(signal);
        assert_eq!(server.process.end(), Some(0), "{}", server.process.printed);
        assert!(open.batch_execute("COMMIT").is_err());
    }
    assert_eq!(number(&mut home.serve(&[]).connect(), "SELECT sum(a) FROM t"), 2);
}

#[test]
fn a_kill_keeps_each_acknowledged_commit_whole() {
    let home = Home::new();
    let mut server = home.serve(&[]);
    let set_up = "CREATE TABLE t (id bigint PRIMARY KEY); CREATE STREAM s (id bigint);
        CREATE LIVE VIEW v AS SELECT count(*) AS n FROM s JOIN t USING (id)";
    server.connect().batch_execute(set_up).unwrap();
    for round in 0..3 {
        let (sender, acknowledged) = mpsc::channel();
        for writer in 0..3 {
            let (mut client, sender) = (server.connect(), sender.clone());
            std::thread::spawn(move || {
                for id in (round * 3 + writer) << 32.. {
                    let sql = format!("INSERT INTO t VALUES ({id}); INSERT INTO s VALUES ({id})");
                    let Ok(()) = client.batch_execute(&sql) else { return };
                    sender.send(id).unwrap();
                }
            });
        }
        drop(sender);
        let mut ids: Vec<i64> = acknowledged.iter().take(20).collect();
        if round == 1 {
            server.connect().batch_execute("CHECKPOINT").unwrap();
        }
        ids.extend(acknowledged.iter().take(20));
        assert_eq!(ids.len(), 40);
        drop(server);
        ids.extend(acknowledged);

        server = home.serve(&[]);
        let client = &mut server.connect();
        let kept: i64 = client.query_one("SELECT count(*) FROM t WHERE id = ANY($1)", &[&ids]).unwrap().get(0);
        assert_eq!(kept, ids.len() as i64);
        let rows = number(client, "SELECT count(*) FROM t");
        assert_eq!([number(client, "SELECT count(*) FROM s"), number(client, "SELECT n FROM v")], [rows, rows]);
    }
}

#[test]
fn copy_reaches_only_the_folders_that_were_given() {
    let home = Home::new();
    for name in ["first/a.csv", "second/b.csv", "outside.csv"] {
        home.write(name, "1\n");
    }
    std::os::unix::fs::symlink(home.path("outside.csv"), home.path("first/link.csv")).unwrap();
    let server = home.serve(&["--files", "first", "--files", "second"]);
    let mut client = server.connect();
    client.batch_execute("CREATE TABLE t (a int); COPY t FROM 'a.csv'; COPY t FROM '../second/b.csv'").unwrap();
    client.batch_execute("COPY t TO 'out.csv'").unwrap();
    assert_eq!(fs::read_to_string(home.path("first/out.csv")).unwrap(), "1\n1\n");
    for sql in ["COPY t FROM '../outside.csv'", "COPY t FROM 'link.csv'", "COPY t TO 'link.csv'"] {
        assert_eq!(client.batch_execute(sql).unwrap_err().code().unwrap().code(), "42501", "{sql}");
    }
    drop(server);
    let refusal = home.serve(&[]).connect().batch_execute("COPY t FROM 'outside.csv'").unwrap_err();
    assert_eq!(refusal.code().unwrap().code(), "42501");
}

#[test]
fn the_memory_limit_fails_a_statement_and_spares_the_server() {
    let home = Home::new();
    let server = home.serve(&["--memory", "16MB"]);
    let mut client = server.connect();
    let large =
        "CREATE TABLE t AS SELECT repeat(n::text, 10000) AS filler FROM generate_series(10000, 20000) n ORDER BY 1";
    assert_eq!(client.batch_execute(large).unwrap_err().code().unwrap().code(), "53200");
    client.batch_execute("CREATE TABLE t AS SELECT 1 AS a").unwrap();
}

#[test]
fn the_certificate_is_offered_to_clients() {
    let home = Home::new();
    crate::certificate::write(&home.path(""), 1);
    let server = home.serve(&["--tls-cert", "1.crt", "--tls-key", "1.key"]);
    let url = format!("{}?sslmode=verify-full&sslrootcert=1.crt", server.url());
    assert_eq!(home.run(&["sql", "--url", &url, "--format", "csv", "-c", "SELECT 1 AS a"]).output(), "a\n1\n");
}
