//! `/metrics`, and what the server counts of its requests.

use crate::rig::Rig;

#[test]
fn requests_are_counted_by_their_pattern_and_objects_are_shown_by_right() {
    let rig = Rig::start();
    rig.add_role("clerk");
    rig.run("CREATE TABLE open (n int); CREATE TABLE closed (n int); GRANT SELECT ON open TO clerk");
    // A socket's request is counted before its next one is read.
    let mut clerk = rig.client_as("clerk");
    clerk.post("/v1/call/made_up", "{}").fails(404, "42883");
    let reply = clerk.get("/metrics");
    assert_eq!(reply.header("content-type"), Some("text/plain; version=0.0.4; charset=utf-8"));
    let text = reply.ok();
    assert!(text.contains("\nweir_http_requests_total{route=\"/v1/call/{function}\",status=\"404\"} 1\n"), "{text}");
    assert!(text.contains("name=\"open\"") && !text.contains("name=\"closed\"") && !text.contains("made_up"), "{text}");
}

#[test]
fn only_a_request_with_credentials_is_a_failed_login() {
    let rig = Rig::start();
    let wrong = [rig.anonymous().basic("weir", "wrong"), rig.anonymous().with("Authorization", "Bearer wrong")];
    for mut client in wrong.into_iter().chain([rig.anonymous()]) {
        assert_eq!(client.get("/metrics").status, 401);
    }
    let failures = "SELECT value FROM sys.metrics WHERE name ~ 'login_failures' AND labels ->> 'protocol' = 'http'";
    assert_eq!(rig.lines(failures), ["2"]);
}
