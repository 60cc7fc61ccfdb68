//! The console's cookie and ticket.

use serde_json::json;

use crate::client::{Client, Reply};
use crate::rig::{PASSWORD, Rig};

const PATH: &str = "/v1/session";

fn browser(rig: &Rig, login: &Reply) -> Client {
    login.ok();
    let cookie = login.header("set-cookie").unwrap().split(';').next().unwrap();
    rig.anonymous().with("Cookie", &format!("other=é; {cookie}; more=1"))
}

pub fn log_in(rig: &Rig, role: &str) -> Client {
    browser(rig, &rig.anonymous().post(PATH, json!({"role": role, "password": PASSWORD}).to_string()))
}

#[test]
fn a_cookie_is_its_role_until_it_logs_out() {
    let rig = Rig::start();
    rig.add_role("clerk");
    rig.run("CREATE DATABASE shop");
    let login =
        rig.anonymous().post(PATH, json!({"role": "clerk", "password": PASSWORD, "database": "shop"}).to_string());
    assert!(login.header("set-cookie").unwrap().ends_with("; HttpOnly; SameSite=Strict"));
    let mut client = browser(&rig, &login);
    assert_eq!(client.get(PATH).json(), json!({"role": "clerk", "database": "shop"}));
    assert_eq!(client.rows("SELECT current_user, current_database()", "[]"), r#"[["clerk","shop"]]"#);
    let logout = client.request("DELETE", PATH, b"");
    assert!(logout.status == 204 && logout.header("set-cookie").unwrap().contains("Max-Age=0"));
    for reply in [client.get(PATH), client.sql(""), rig.anonymous().get(PATH)] {
        reply.fails(401, "28000");
        assert!(!reply.header("www-authenticate").unwrap().contains("Basic"), "a browser would open a dialog");
    }
}

#[test]
fn a_failed_login_sets_no_cookie_and_echoes_no_password() {
    let rig = Rig::start();
    rig.run(&format!("CREATE ROLE shut PASSWORD '{PASSWORD}'"));
    let cases = [
        (json!({"role": "weir", "password": "sesame"}).to_string(), 401, "28P01"),
        (json!({"role": "shut", "password": PASSWORD}).to_string(), 401, "28000"),
        (json!({"role": "weir", "password": PASSWORD, "database": "nope"}).to_string(), 404, "3D000"),
        (json!({"role": "weir"}).to_string(), 400, "22023"),
        (r#"{"role": "weir", "password": sesame}"#.to_owned(), 400, "22P02"),
        (r#"{"role": "weir", "password" "sesame"}"#.to_owned(), 400, "22P02"),
        (r#"{"role": "weir", "password": "sesame\u0000"}"#.to_owned(), 400, "22P05"),
    ];
    for (body, status, sqlstate) in cases {
        let reply = rig.anonymous().post(PATH, body);
        reply.fails(status, sqlstate);
        assert!(reply.header("set-cookie").is_none() && !reply.text().contains("sesame"), "{}", reply.text());
    }
}

#[test]
fn a_session_ends_with_its_password_or_its_right_to_log_in() {
    for change in
        ["ALTER ROLE clerk PASSWORD 'new'", "ALTER ROLE clerk NOLOGIN", "DROP ROLE clerk; CREATE ROLE clerk LOGIN"]
    {
        let rig = Rig::start();
        rig.add_role("clerk");
        let mut client = log_in(&rig, "clerk");
        client.sql("").ok();
        rig.run(change);
        client.sql("").fails(401, "28000");
        client.get(PATH).fails(401, "28000");
    }
}

#[test]
fn a_role_s_many_sessions_crowd_out_only_its_own() {
    let rig = Rig::start();
    rig.add_role("clerk");
    let (mut admin, mut first) = (log_in(&rig, "weir"), log_in(&rig, "clerk"));
    (0..100).for_each(|_| drop(log_in(&rig, "clerk")));
    first.sql("").fails(401, "28000");
    admin.sql("").ok();
}

#[test]
fn a_ticket_logs_in_once() {
    let rig = Rig::start();
    let url = rig.server.ticket_url("weir").unwrap();
    let ticket = url.strip_prefix(&format!("http://{}/#ticket=", rig.server.address())).unwrap();
    let cookie = format!("weir_session_{}={ticket}", rig.server.address().port());
    rig.anonymous().with("Cookie", &cookie).sql("").fails(401, "28000");
    let redeem = || rig.anonymous().post(PATH, json!({"ticket": ticket}).to_string());
    assert_eq!(browser(&rig, &redeem()).rows("SELECT current_user", "[]"), r#"[["weir"]]"#);
    redeem().fails(401, "28000");
}
