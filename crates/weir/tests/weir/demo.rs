//! `weir demo`, and the example that it is built on.

use std::fs;

use nix::sys::signal::Signal::SIGINT;
use postgres::{Client, NoTls};

use crate::process::{Home, Running};

#[test]
fn calls_stream_into_the_view_and_raise_alerts() {
    let home = Home::new();
    let mut demo = Running::start(&mut home.weir(&["demo"]));
    let mut client = Client::connect(&demo.wait_for("  psql "), NoTls).unwrap();
    demo.wait_for("avg_wait");
    // The example's own calls from the north have not waited too long: these were generated.
    demo.wait_for("north: ");
    let counts = client.query_one("SELECT (SELECT sum(calls)::bigint FROM waits), count(*) FROM calls", &[]).unwrap();
    let (in_view, in_table): (i64, i64) = (counts.get(0), counts.get(1));
    assert!(in_view == in_table && in_table > 6, "{in_view} and {in_table}");

    client.batch_execute("INSERT INTO calls VALUES (12, 9999999)").unwrap();
    // A rush gives averages of two digits.
    while demo.wait_for("west: ").len() <= "99 s on hold on average, over the 28 s limit".len() {}
    demo.signal(SIGINT);
    assert_eq!(demo.end(), Some(0), "{}", demo.printed);
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0, "it leaves nothing behind");
}

#[test]
fn it_ends_by_itself_when_told_to() {
    assert!(Home::new().run(&["demo", "--seconds", "0"]).output().contains("(4 rows)"));
}

#[test]
fn the_example_runs_alone() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/call_centre.sql");
    let printed = Home::new().run(&["sql", "--format", "csv", "-f", example]).output();
    assert!(printed.contains("\nsouth,2,80.0,135,80\n") && printed.ends_with(",south,80,22\n"), "{printed}");
}
