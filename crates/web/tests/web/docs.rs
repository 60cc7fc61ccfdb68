//! Runs the examples of `docs/http.md`.
//!
//! A `sql` block runs as the superuser. An `http` block is a request, which is sent with the superuser's login, then a
//! line `=> status`, and the body of the answer.

use crate::rig::Rig;

#[test]
fn every_example_does_what_its_page_says() {
    let (rig, mut requests) = (Rig::start(), 0);
    for block in include_str!("../../../../docs/http.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sql", sql) => rig.run(sql),
            ("http", text) => {
                check(&rig, text);
                requests += 1;
            }
            _ => {}
        }
    }
    assert!(requests > 0);
}

fn check(rig: &Rig, text: &str) {
    let (request, answer) = text.split_once("\n=> ").unwrap();
    let ((head, body), (status, wanted)) =
        (request.split_once("\n\n").unwrap_or((request, "")), answer.split_once('\n').unwrap());
    let mut lines = head.lines();
    let (method, path) = lines.next().unwrap().split_once(' ').unwrap();
    let mut client = lines
        .filter_map(|line| line.split_once(": "))
        .fold(rig.client(), |client, (name, value)| client.with(name, value));
    let reply = client.request(method, path, body.as_bytes());
    // A long line of JSON is broken on the page, before a line that starts with a blank.
    let wanted = wanted.replace("\n ", "");
    assert_eq!(
        (reply.status.to_string(), reply.text().trim_end()),
        (status.to_owned(), wanted.trim_end()),
        "{request}"
    );
}
