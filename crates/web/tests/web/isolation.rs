//! A socket keeps its database session, and yet no request finds a trace of an earlier one.

use crate::rig::Rig;

#[test]
fn a_session_is_used_again() {
    let (_rig, mut client) = Rig::start_with_client();
    // A slow machine may let it lapse now and then.
    let ids = Vec::from_iter((0..20).map(|_| client.rows("SELECT pg_backend_pid()", "[]")));
    assert!(ids.windows(2).any(|pair| pair[0] == pair[1]), "{ids:?}");
}

#[test]
fn nothing_outlives_its_request() {
    let (rig, mut client) = Rig::start_with_client();
    rig.run(
        "CREATE ROLE other; CREATE SEQUENCE s; CREATE TABLE t (n int);
        CREATE FUNCTION sly() RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'LISTEN news'; END $$",
    );
    let cases = [
        ("SET TimeZone = 'Asia/Tokyo'", "SHOW TimeZone"),
        ("SELECT set_config('my.secret', 'x', true)", "SELECT current_setting('my.secret', true)"),
        ("SET ROLE other", "SELECT current_user"),
        ("SET SESSION AUTHORIZATION other", "SELECT session_user"),
        ("SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY", "SHOW transaction_read_only"),
        ("CREATE TEMP TABLE mine ()", "SELECT to_regclass('mine')"),
        ("PREPARE p AS SELECT 1", "SELECT count(*) FROM pg_prepared_statements"),
        ("DECLARE c CURSOR WITH HOLD FOR SELECT 1", "SELECT count(*) FROM pg_cursors WHERE name = 'c'"),
        ("SELECT pg_advisory_lock(1)", "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'"),
        ("SELECT sly()", "SELECT count(*) FROM pg_listening_channels()"),
        ("BEGIN; INSERT INTO t VALUES (1)", "SELECT count(*) FROM t"),
        ("SELECT nextval('s')", "SELECT lastval()"),
        ("SELECT pg_cancel_backend(pg_backend_pid())", "SELECT 1"),
        ("SELECT pg_terminate_backend(pg_backend_pid())", "SELECT 1"),
    ];
    for (deed, question) in cases {
        let before = client.sql(question).text();
        let done = client.sql(deed);
        assert!(done.status == 200 || deed.contains("backend") || deed.contains("BEGIN"), "{}", done.text());
        assert_eq!(client.sql(question).text(), before, "after {deed}");
    }
    let draws = [(); 2].map(|()| (client.sql("SELECT setseed(0)").ok(), client.rows("SELECT random()", "[]")));
    assert_ne!(draws[0], draws[1]);
}

#[test]
fn a_lock_is_free_by_the_time_of_the_answer() {
    let rig = Rig::start();
    for _ in 0..50 {
        assert_eq!(rig.client().rows("CREATE TEMP TABLE t (); SELECT pg_try_advisory_lock(1)", "[]"), "[[true]]");
    }
}

#[test]
fn one_socket_may_serve_several_roles_and_databases() {
    let (rig, mut client) = Rig::start_with_client();
    rig.add_role("clerk");
    rig.run("CREATE DATABASE \"an other\"");
    let question = r#"{"sql": "SELECT current_user || '@' || current_database()"}"#;
    for (role, query, wanted) in
        [("weir", "", "weir@weir"), ("clerk", "", "clerk@weir"), ("clerk", "?database=an+other", "clerk@an other")]
    {
        client = client.basic(role, crate::rig::PASSWORD);
        assert_eq!(client.post(&format!("/v1/sql{query}"), question).json()["rows"][0][0], wanted);
    }
    // The socket is still open, and its idle session does not stand in the way for long.
    rig.await_line("SELECT count(*) FROM pg_stat_activity WHERE datname = 'an other'", "0");
    client.sql("SELECT 1").ok();
}

#[test]
fn a_role_s_defaults_hold_at_once_but_for_the_encoding() {
    let (rig, mut client) = Rig::start_with_client();
    client.sql("SELECT 1").ok();
    rig.run("ALTER ROLE weir SET TimeZone = 'Asia/Tokyo'; ALTER ROLE weir SET client_encoding = 'LATIN1'");
    assert_eq!(client.rows("SELECT current_setting('TimeZone'), '€'", "[]"), r#"[["Asia/Tokyo","€"]]"#);
}
