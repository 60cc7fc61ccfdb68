//! Passwords, and how soon a change to a role takes effect.

use std::time::{Duration, Instant};

use serde_json::json;
use weir_database::Verifier;

use crate::rig::{PASSWORD, Rig};

#[test]
fn a_refusal_does_not_tell_whether_a_role_exists() {
    let rig = Rig::start();
    rig.add_role("known");
    rig.run("CREATE ROLE empty LOGIN; CREATE ROLE shut PASSWORD 'other'");
    let refusal = |role: &str| {
        let reply = rig.anonymous().basic(role, "wrong").post("/v1/sql?database=nope", "{}");
        reply.fails(401, "28P01");
        reply.text().replace(role, "")
    };
    assert!(["empty", "shut", "nobody"].iter().all(|role| refusal(role) == refusal("known")));
    rig.anonymous().basic("empty", "").sql("").fails(401, "28P01");
    for header in ["", "Basic", "Basic !", "Basic d2Vpcg==", "Digest x", "Bearer wrong"] {
        let reply = rig.anonymous().with("Authorization", header).sql("");
        reply.fails(401, "28000");
        assert!(reply.header("www-authenticate").unwrap().starts_with("Basic realm"));
    }
}

#[test]
fn a_password_may_have_any_characters() {
    let rig = Rig::start();
    rig.run("CREATE ROLE \"Zoë\" LOGIN PASSWORD 'a:ß €'");
    assert_eq!(rig.anonymous().basic("Zoë", "a:ß €").rows("SELECT current_user", "[]"), r#"[["Zoë"]]"#);
}

#[test]
fn a_change_to_a_role_takes_effect_on_an_open_socket() {
    let changes = [
        ("ALTER ROLE clerk PASSWORD 'new'", 401, "28P01"),
        ("ALTER ROLE clerk VALID UNTIL '2000-01-01'", 401, "28P01"),
        ("ALTER ROLE clerk RENAME TO other", 401, "28P01"),
        ("DROP ROLE clerk", 401, "28P01"),
        ("ALTER ROLE clerk NOLOGIN", 401, "28000"),
        ("REVOKE CONNECT ON DATABASE weir FROM PUBLIC", 403, "42501"),
        ("ALTER ROLE clerk CONNECTION LIMIT 0", 503, "53300"),
    ];
    for (change, status, sqlstate) in changes {
        let rig = Rig::start();
        rig.add_role("clerk");
        let mut client = rig.client_as("clerk");
        client.sql("SELECT 1").ok();
        rig.run(change);
        client.sql("SELECT 1").fails(status, sqlstate);
    }
}

#[test]
fn a_password_lapses_on_an_open_socket() {
    let rig = Rig::start();
    rig.add_role("clerk");
    let mut client = rig.client_as("clerk");
    client.sql("").ok();
    rig.run(&format!("ALTER ROLE clerk VALID UNTIL '{}'", rig.lines("SELECT now() + '1 s'")[0]));
    client.sql("");
    rig.await_line("SELECT rolvaliduntil < now() FROM pg_roles WHERE rolname = 'clerk'", "t");
    client.sql("").fails(401, "28P01");
}

#[test]
fn an_endless_answer_ends_with_its_login() {
    for change in ["ALTER ROLE clerk PASSWORD 'new'", "ALTER ROLE clerk NOLOGIN"] {
        let rig = Rig::start();
        rig.add_role("clerk");
        let mut client = rig.client_as("clerk").with("Accept", "application/x-ndjson");
        client.begin("POST", "/v1/sql", br#"{"sql": "SELECT pg_sleep(0.01) FROM generate_series(1, 10000)"}"#);
        assert_eq!(client.head().status, 200);
        rig.run(change);
        let rest = Vec::from_iter(std::iter::from_fn(|| client.chunk().filter(|chunk| !chunk.is_empty())));
        assert!(String::from_utf8(rest.concat()).unwrap().contains(r#"{"error":{"code":"28000""#));
    }
}

#[test]
fn guesses_wait_ever_longer_and_shut_nobody_out() {
    let (rig, mut proven) = Rig::start_with_client();
    proven.sql("").ok();
    let started = Instant::now();
    for _ in 0..3 {
        rig.anonymous().basic("weir", "guess").sql("").fails(401, "28P01");
    }
    proven.sql("").ok();
    // The right password waits its turn too, or a quick answer would tell it.
    rig.anonymous().basic("weir", PASSWORD).sql("").ok();
    assert!(started.elapsed() >= Duration::from_millis(100 + 200 + 400 + 800));
}

#[test]
fn a_verifier_cannot_make_the_server_hash_for_hours() {
    let rig = Rig::start();
    let verifier = Verifier::new(PASSWORD).unwrap().to_string().replace("$4096:", "$4000000000:");
    rig.run(&format!("CREATE ROLE sly LOGIN PASSWORD '{verifier}'"));
    rig.client_as("sly").sql("").fails(401, "28P01");
}

#[test]
fn a_token_is_its_role_in_its_database_until_it_is_dropped() {
    let (rig, mut admin) = Rig::start_with_client();
    rig.run("CREATE ROLE till LOGIN");
    rig.run("CREATE DATABASE shop");
    let mut in_shop = |sql: &str| admin.post("/v1/sql?database=shop", json!({"sql": sql}).to_string()).json();
    let token = in_shop("CREATE TOKEN t FOR till")["rows"][0][0].as_str().unwrap().to_owned();
    let mut client = rig.anonymous().with("Authorization", &format!("bearer {token}"));
    assert_eq!(client.rows("SELECT current_user, current_database()", "[]"), r#"[["till","shop"]]"#);
    client.post("/v1/call/pi?database=shop", "").ok();
    client.post("/v1/call/pi?database=weir", "").fails(403, "42501");

    let mut endless = rig.anonymous().with("Authorization", &format!("Bearer {token}")).with("Accept", "text/csv");
    endless.begin("POST", "/v1/sql", br#"{"sql": "SELECT repeat('x', 10000) FROM generate_series(1, 100000)"}"#);
    assert_eq!(endless.head().status, 200);
    assert_eq!(in_shop("DROP TOKEN t")["command"], "DROP TOKEN");
    assert!(std::iter::from_fn(|| endless.chunk()).all(|chunk| !chunk.is_empty()), "it is cut off");
    let refusal = client.sql("");
    refusal.fails(401, "28000");
    assert!(!refusal.text().contains(&token));
}

#[test]
fn a_token_makes_no_credential_that_would_outlast_it() {
    let rig = Rig::start();
    rig.add_role("till");
    rig.run("GRANT CREATE ON SCHEMA public TO till");
    let bearer = |role: &str| format!("Bearer {}", rig.lines(&format!("CREATE TOKEN {role} FOR {role}"))[0]);
    let mut admin = rig.anonymous().with("Authorization", &bearer("weir"));
    admin.sql("CREATE ROLE spare LOGIN SUPERUSER PASSWORD 'x'").fails(403, "42501");
    admin.sql("CREATE ROLE spare LOGIN").ok();

    // The socket has a session of the role's own login when the token comes.
    let (token, mut client) = (bearer("till"), rig.client_as("till"));
    rig.run("ALTER TOKEN till OWNER TO till");
    client.sql("SELECT").ok();
    let mut client = client.with("Authorization", &token);
    for sql in [
        "ALTER ROLE till PASSWORD 'x'",
        "DO $$ BEGIN ALTER ROLE CURRENT_USER PASSWORD 'x'; END $$",
        "CREATE TOKEN more FOR till",
        "ALTER TOKEN till RESET (valid_until)",
    ] {
        assert_eq!(client.sql(sql).fails(403, "42501")["hint"], "Log in with a password.", "{sql}");
    }
    for (job, sql) in [("a", "ALTER ROLE till PASSWORD ''x''"), ("b", "CREATE TOKEN more FOR till")] {
        client.sql(&format!("CREATE JOB {job} (STEP s AS DO $$ BEGIN EXECUTE '{sql}'; END $$)")).ok();
        client.sql(&format!("RUN JOB {job}")).fails(403, "42501");
    }
    rig.client_as("till").sql("CREATE TOKEN more FOR till; ALTER ROLE till PASSWORD 'x'").ok();
}
