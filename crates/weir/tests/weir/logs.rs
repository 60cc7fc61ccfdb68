//! The server's log, in both formats.

use nix::sys::signal::Signal;
use postgres::{Client, NoTls};
use serde_json::{Value, json};

use crate::process::{Home, Running, Served};

/// Stops the server, and gives all that it has printed.
fn printed(mut process: Running) -> String {
    process.signal(Signal::SIGTERM);
    assert_eq!(process.end(), Some(0));
    std::mem::take(&mut process.printed)
}

/// These fields of each entry that has the message.
fn entries(log: &str, message: &str, fields: &[&str]) -> Vec<Value> {
    let all = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap_or_else(|_| panic!("{line}")));
    all.filter(|entry| entry["message"] == message)
        .map(|it| fields.iter().map(|name| it[name].clone()).collect())
        .collect()
}

fn serve_json(home: &Home, arguments: &[&str]) -> Served {
    let mut server = Served::start(home.server(arguments).env("WEIR_LOG_FORMAT", "json"));
    server.address = server.address.replace("\"}", "");
    server
}

#[test]
fn slow_statements_are_logged_on_both_protocols_without_their_secrets() {
    let home = Home::new();
    home.write("weir.toml", "log_min_duration_statement = '1h'");
    let server = serve_json(&home, &["--config", "weir.toml"]);
    let mut client = server.connect();
    assert_eq!(client.query_one("SHOW log_min_duration_statement", &[]).unwrap().get::<_, &str>(0), "1h");
    client.batch_execute("SELECT 'quick'; SET log_min_duration_statement = 0").unwrap();
    client.batch_execute("CREATE USER ann PASSWORD 'sesame'; CREATE SECRET word AS 'sesame'").unwrap();
    let token: String = client.query_one("CREATE TOKEN till FOR ann", &[]).unwrap().get(0);
    client.batch_execute(&format!("SELECT '{token}', 'mysql://ann:sesame@db/x'")).unwrap();
    client.query("SELECT $1::text::int", &[&"sesame"]).unwrap_err();
    client.batch_execute("ALTER USER ann PASWORD 'sesame'").unwrap_err();
    for slip in [
        "/* a */ SELECT 1; ALTER ROLE ann PASWORD 'sesame'",
        "ALTER USER ann PASSWORD sesame",
        "CREATE SECRET s AS \"sesame\"",
    ] {
        client.batch_execute(slip).unwrap_err();
    }
    client.batch_execute("RESET ALL; SELECT 'quick'").unwrap();
    drop(client);
    let log = printed(server.process);
    let wanted = [
        json!(["SET log_min_duration_statement = 0", null]),
        json!(["CREATE USER ann PASSWORD '********'", null]),
        json!(["CREATE SECRET word AS '********'", null]),
        json!(["CREATE TOKEN till FOR ann", null]),
        json!(["SELECT 'weir_********', 'mysql://ann:********@db/x'", null]),
        json!(["SELECT $1::text::int", "22P02"]),
        json!(["ALTER USER ann PASWORD '********'", "42601"]),
        json!(["/* a */ SELECT 1; ALTER ROLE ann PASWORD '********'", "42601"]),
        json!(["ALTER USER ann PASSWORD '********'", "42601"]),
        json!(["CREATE SECRET s AS '********'", "42601"]),
    ];
    assert_eq!(entries(&log, "slow statement", &["statement", "sqlstate"]), wanted);
    let first = &entries(&log, "slow statement", &["level", "role", "database", "connection", "duration_ms"])[0];
    assert!(
        first[0] == "info" && first[1] == "weir" && first[2] == "weir" && first[3].is_u64() && first[4].is_number()
    );
    assert!(!log.contains("sesame") && !log.contains(&token[21..]), "{log}");
}

#[test]
fn failed_logins_and_failed_background_work_are_logged_with_their_fields() {
    let home = Home::new();
    let server = serve_json(&home, &[]);
    assert!(Client::connect(&server.url_with("sesame"), NoTls).is_err());
    let mut client = server.connect();
    client
        .batch_execute("CREATE STREAM s (n int); CREATE DATAFLOW f (STEP divide ON s AS SELECT 1 / n FROM s)")
        .unwrap();
    client.batch_execute("INSERT INTO s VALUES (0)").unwrap();
    client.batch_execute("CALL sys.drain()").unwrap_err();
    let failures =
        "SELECT value FROM sys.metrics WHERE name = 'weir_login_failures_total' AND labels ->> 'protocol' = 'postgres'";
    assert_eq!(client.query_one(failures, &[]).unwrap().get::<_, f64>(0), 1.0);
    assert_eq!(client.query_one("SELECT address FROM sys.nodes", &[]).unwrap().get::<_, &str>(0), server.address);
    let log = printed(server.process);
    assert_eq!(
        entries(&log, "login failed", &["protocol", "role", "sqlstate"]),
        [json!(["postgres", "weir", "28P01"])]
    );
    let fields = ["database", "schema", "object", "step", "sqlstate", "error"];
    assert_eq!(
        entries(&log, "dataflow failed", &fields),
        [json!(["weir", "public", "f", "divide", "22012", "division by zero"])]
    );
    assert!(!log.contains("sesame"));
}

#[test]
fn no_text_can_forge_a_line_or_a_field() {
    let home = Home::new();
    let forgery = "x\" role=root\r\n2026-01-01T00:00:00Z ERROR \x1b[2J\u{2028}\u{202e}\\";
    let speak = |server: Served| {
        server.connect().batch_execute(&format!("DO $$BEGIN RAISE LOG '{forgery}'; END$$")).unwrap();
        let mut config: postgres::Config = server.url().parse().unwrap();
        assert!(config.user(forgery).connect(NoTls).is_err());
        printed(server.process)
    };
    let text = speak(home.serve(&[]));
    let quoted = r#""x\" role=root\r\n2026-01-01T00:00:00Z ERROR \u001b[2J\u2028\u202e\\""#;
    assert!(text.contains(&format!("text={quoted}\n")) && text.contains(&format!("role={quoted} client=")), "{text}");
    let log = speak(serve_json(&home, &[]));
    assert_eq!(
        [entries(&log, "RAISE LOG", &["text"]), entries(&log, "login failed", &["role"])],
        [[json!([forgery])], [json!([forgery])]]
    );
}

#[test]
fn the_level_decides_what_is_logged_and_bad_settings_are_refused() {
    let home = Home::new();
    for (level, wanted) in [("info", vec![]), ("DEBUG", vec![json!(["SELECT 1 / 0", "22012"])])] {
        let server = serve_json(&home, &["--log-level", level]);
        server.connect().batch_execute("SELECT 1 / 0").unwrap_err();
        assert_eq!(entries(&printed(server.process), "statement failed", &["statement", "sqlstate"]), wanted);
    }
    home.run(&["serve", "--log-format", "xml"]).fails_with("--log-format: \"xml\" is not one of text, json");
    home.run(&["serve", "--log-level", "loud"]).fails_with("--log-level: \"loud\" is not one of error, warn");
    home.run(&["serve", "--log-min-duration-statement", "-2"])
        .fails_with("--log-min-duration-statement: -2 ms is outside");
}
