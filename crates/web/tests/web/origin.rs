//! Another site cannot act through a browser that is logged in.

use crate::rig::Rig;
use crate::session::log_in;

#[test]
fn only_the_server_s_own_pages_are_obeyed() {
    let rig = Rig::start();
    rig.run("CREATE TABLE t (n int)");
    let own = format!("http://{}", rig.server.address());
    let cases = [
        ("same-origin", own.as_str(), true),
        ("none", "", true),
        ("", &own, true),
        ("cross-site", "", false),
        ("same-site", &own, false),
        ("", "http://elsewhere.example", false),
        ("", "http://127.0.0.1:1", false),
        ("", &format!("{own}.elsewhere.example"), false),
        ("", "null", false),
    ];
    for (site, origin, is_obeyed) in cases {
        for client in [rig.client(), log_in(&rig, "weir")] {
            let mut client = client.with("Sec-Fetch-Site", site).with("Origin", origin);
            let reply = client.sql("INSERT INTO t VALUES (1)");
            assert_eq!(reply.status, if is_obeyed { 200 } else { 403 }, "{site} {origin}");
            assert_eq!(reply.header("access-control-allow-origin"), None);
            assert_eq!(client.get("/v1/openapi.json").status, reply.status);
            assert_eq!(client.request("DELETE", "/v1/session", b"").status, if is_obeyed { 204 } else { 403 });
            assert_eq!((client.get("/").status, client.get("/healthz").status), (200, 200), "a link may lead here");
        }
    }
    assert_eq!(rig.lines("SELECT count(*) FROM t"), ["6"]);
}

#[test]
fn what_a_form_can_send_is_refused() {
    let rig = Rig::start();
    for ty in
        ["", "text/plain", "application/x-www-form-urlencoded", "multipart/form-data", "text/plain; x=application/json"]
    {
        for path in ["/v1/sql", "/v1/call/pi", "/v1/session"] {
            rig.client().with("Content-Type", ty).post(path, "{}").fails(415, "0A000");
        }
    }
    rig.client().with("Content-Type", "Application/JSON; charset=utf-8").sql("").ok();
    rig.client().with("Content-Encoding", "gzip").sql("").fails(415, "0A000");
    rig.anonymous().request("OPTIONS", "/v1/sql", b"").fails(405, "0A000");
}

#[test]
fn data_is_not_cached_sniffed_or_framed() {
    let (rig, mut client) = Rig::start_with_client();
    let long = client.sql("SELECT repeat('x', 300000)");
    for reply in [long, client.sql("SELECT '<script>'"), client.get("/nowhere"), rig.anonymous().sql("")] {
        assert_eq!(reply.header("cache-control"), Some("no-store"));
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
        assert_eq!(reply.header("content-security-policy"), Some("default-src 'none'; frame-ancestors 'none'"));
    }
}
