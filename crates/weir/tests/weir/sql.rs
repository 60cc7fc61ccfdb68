//! `weir sql` with commands, files and pipes. What does not depend on where the database is runs both in the process
//! and on a server.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use nix::sys::signal::Signal::SIGINT;

use crate::process::{Home, PASSWORD, Running, finish};

const MIXED: &str = r#"SELECT * FROM (VALUES (1, 'a,"b"', true, 1.50, 'NaN'::float8), (-20, E'x\ny', NULL, NULL, 1e100),
    (NULL, '', false, 0, 0.5)) AS t (n, s, b, d, f)"#;

/// Calls `test` with a maker of `weir sql` commands: for a folder, then for a server.
fn both_ways(test: impl Fn(&Home, &dyn Fn(&[&str]) -> Command)) {
    let home = Home::new();
    let server = home.serve(&[]);
    for place in [["sql", "--data", "local"], ["sql", "--url", &server.url()]] {
        test(&home, &|arguments| home.weir(&[&place, arguments].concat()));
    }
}

#[test]
fn results_print_in_three_formats() {
    let table = concat!(
        "  n  |   s   | b |  d   |   f\n",
        "-----+-------+---+------+--------\n",
        "   1 | a,\"b\" | t | 1.50 |    NaN\n",
        " -20 | x    +|   |      | 1e+100\n",
        "     | y     |   |      |\n",
        "     |       | f |    0 |    0.5\n",
        "(3 rows)\n\nSET\n",
    );
    let csv = "n,s,b,d,f\n1,\"a,\"\"b\"\"\",t,1.50,NaN\n-20,\"x\ny\",,,1e+100\n,\"\",f,0,0.5\n";
    let json = r#"[
  {"n": 1, "s": "a,\"b\"", "b": true, "d": 1.50, "f": "NaN"},
  {"n": -20, "s": "x\ny", "b": null, "d": null, "f": 1e+100},
  {"n": null, "s": "", "b": false, "d": 0, "f": 0.5}
]
"#;
    both_ways(|_, sql| {
        for (format, wanted) in [("table", table), ("csv", csv), ("json", json)] {
            let mut command = sql(&["--format", format, "-c", MIXED, "-c", "SET jit = off"]);
            assert_eq!(finish(&mut command, b"").output(), wanted);
        }
        assert_eq!(finish(&mut sql(&["--format", "json", "-c", "SELECT 1 WHERE false"]), b"").output(), "[]\n");
    });
}

#[test]
fn a_script_stops_at_its_first_error_and_points_at_it() {
    both_ways(|home, sql| {
        home.write("s.sql", "CREATE TABLE t (a int); -- one;\n\nSELECT 'é;',\n  'é', nope FROM t;\nDROP TABLE t;\n");
        let failure = finish(&mut sql(&["-f", "s.sql"]), b"").fails_with("");
        let report =
            "s.sql:4: ERROR 42703: column \"nope\" does not exist\nLINE 4:   'é', nope FROM t\n               ^\n";
        assert_eq!((failure.stdout.as_str(), failure.stderr.as_str()), ("CREATE TABLE\n", report));
        assert_eq!(finish(&mut sql(&["-c", "DROP TABLE t"]), b"").output(), "DROP TABLE\n");
    });
}

#[test]
fn copy_takes_its_data_from_the_script_or_from_standard_input() {
    both_ways(|_, sql| {
        let header = "-- A long header.\n".repeat(500);
        let script =
            format!("CREATE TABLE t (a text);\n{header}COPY t FROM STDIN; -- data\nit's;\n\\.\nCOPY t TO STDOUT");
        assert_eq!(finish(&mut sql(&[]), script.as_bytes()).output(), "CREATE TABLE\nCOPY 1\nit's;\n");
        assert_eq!(finish(&mut sql(&["-c", "COPY t FROM STDIN"]), b"b\nc\n").output(), "COPY 2\n");
        finish(&mut sql(&["-c", "COPY t FROM STDIN"]), b"d\ne\tf\n").fails_with("line 2");
    });
}

#[test]
fn an_open_transaction_is_rolled_back_with_a_warning() {
    both_ways(|_, sql| {
        let finished = finish(&mut sql(&[]), b"BEGIN; CREATE TABLE t (a int);");
        assert_eq!(finished.stderr, "WARNING: the open transaction is rolled back\n");
        finish(&mut sql(&["-c", "SELECT * FROM t"]), b"").fails_with("42P01");
    });
}

#[test]
fn backslash_commands_list_what_there_is() {
    both_ways(|_, sql| {
        let script = "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 7);\n\\format csv\n\
            CREATE STREAM s (a int); CREATE LIVE VIEW v AS SELECT count(*) FROM s;\n\\d\n\\d T\n\\q\nSELECT nope";
        let wanted = "CREATE TABLE\nschema,name,kind\npublic,s,stream\npublic,t,table\npublic,v,live view\n\
            name,type,nullable,default\nid,integer,NO,\nn,integer,YES,7\n";
        assert_eq!(finish(&mut sql(&[]), script.as_bytes()).output(), wanted);
        finish(&mut sql(&["-c", r"\d nope"]), b"").fails_with("no table, stream or view named nope");
        finish(&mut sql(&["-c", r"\nope"]), b"").fails_with(r"\nope is not a command");
    });
}

#[test]
fn an_interrupt_cancels_the_running_statement() {
    both_ways(|_, sql| {
        // One statement that never ends, and shows by its rows that it has started.
        let mut process =
            Running::start(&mut sql(&["--format", "csv", "-c", "SELECT generate_series(1, 1000000000000)"]));
        process.wait_for("1000");
        process.signal(SIGINT);
        process.wait_for("ERROR 57014");
        assert_eq!(process.end(), Some(1));
    });
}

#[test]
fn a_subscription_shows_at_once_and_an_interrupt_ends_it() {
    both_ways(|_, sql| {
        finish(&mut sql(&["-c", "CREATE STREAM s (a text); INSERT INTO s VALUES ('one')"]), b"").output();
        for (format, statement, shown) in [
            ("table", "SUBSCRIBE s", " 1 |     1 | one\n"),
            ("csv", "SET timezone = 'UTC'; SUBSCRIBE s", "_position,_diff,a\n1,1,one\n"),
            ("json", "/* all */ subscribe s", "{\"_position\": 1, \"_diff\": 1, \"a\": \"one\"}\n"),
            ("table", "COPY (SUBSCRIBE s) TO STDOUT", "1\t1\tone\n"),
        ] {
            let mut process = Running::start(&mut sql(&["--format", format, "-c", statement]));
            process.wait_for("one");
            process.signal(SIGINT);
            assert_eq!(process.end(), Some(0), "{}", process.printed);
            assert!(process.printed.ends_with(shown), "{}", process.printed);
        }
    });
}

#[test]
fn a_subscription_shows_each_change_as_it_comes() {
    let home = Home::new();
    let server = home.serve(&[]);
    let mut writer = server.connect();
    writer.batch_execute("CREATE TABLE t (a text); INSERT INTO t VALUES ('one')").unwrap();
    let mut process = Running::start(&mut home.weir(&["sql", "--url", &server.url(), "-c", "SUBSCRIBE t"]));
    process.wait_for(" 1 | one");
    writer.batch_execute("UPDATE t SET a = 'two'").unwrap();
    process.wait_for("-1 | one");
    process.wait_for(" 1 | two");
    writer.batch_execute("DROP TABLE t").unwrap();
    process.wait_for("ERROR 42P01");
    assert_eq!((process.end(), process.printed.matches("_position").count()), (Some(1), 1));
}

#[test]
fn a_pipe_is_answered_statement_by_statement() {
    let home = Home::new();
    let mut process = Running::start(&mut home.weir(&["sql"]));
    writeln!(process.child.stdin.as_mut().unwrap(), "SELECT 6 * 7;").unwrap();
    process.wait_for("42");
    process.child.stdin.take();
    assert_eq!(process.end(), Some(0));
}

#[test]
fn a_reader_that_has_seen_enough_ends_it_quietly() {
    let home = Home::new();
    let mut command = home.weir(&["sql", "--format", "csv", "-c", "SELECT generate_series(1, 1000000000000) AS n"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "n");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.as_slice()), (Some(1), &b""[..]));
}

#[test]
fn a_script_is_read_as_editors_save_it() {
    let home = Home::new();
    let text = "\u{feff}CREATE TABLE t (a text);\r\nCOPY t FROM STDIN;\r\né\r\n\\.\r\nSELECT a, length(a) FROM t";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for contents in [text.as_bytes(), &utf16, text.replace('\n', "").as_bytes()] {
        home.write("s.sql", contents);
        assert_eq!(home.run(&["sql", "--format", "csv", "-f", "s.sql"]).output(), "a,length\né,1\n");
    }
}

#[test]
fn what_is_wrong_with_a_script_is_named() {
    let home = Home::new();
    for (contents, wanted) in [
        (&b"SELECT 1;\nSELECT '\xe9';"[..], "s.sql:2: the text is not UTF-8"),
        (b"SELECT 1;\nSELECT 'a\0';", "s.sql:2: the line holds a zero byte"),
        (b"SELECT 1;\nSELECT 'open;\n", "s.sql:2: ERROR 42601: unterminated quoted string"),
        (b"SELECT 1;\r\nSELECT\r\n1,\rnope\r;", "s.sql:4: ERROR 42703: column \"nope\" does not exist\nLINE 4: nope\n"),
        (b"\x1b[32mSELECT 1", "at or near \"\u{fffd}\""),
        ("SELECT\u{a0}1".as_bytes(), "HINT: There is a no-break space here (U+00A0)"),
        ("SELECT \u{2018}a\u{2019}".as_bytes(), "HINT: There is a curly quote here (U+2018)"),
    ] {
        home.write("s.sql", contents);
        home.run(&["sql", "-f", "s.sql"]).fails_with(wanted);
    }
    home.run(&["sql", "-f", "absent.sql"]).fails_with("could not read absent.sql");
}

#[test]
fn a_password_comes_from_the_url_or_a_variable_and_never_shows() {
    let home = Home::new();
    let server = home.serve(&[]);
    let (bare, wrong) = (format!("postgresql://{}", server.address), server.url_with("secret"));
    let select = || home.weir(&["sql", "--format", "csv", "-c", "SELECT 1 AS a"]);
    assert_eq!(finish(select().env("WEIR_URL", &bare).env("WEIR_PASSWORD", PASSWORD), b"").output(), "a\n1\n");
    finish(select().args(["--url", &bare]), b"").fails_with("set WEIR_PASSWORD");
    for (arguments, wanted) in [
        (&["--url", &wrong][..], "28P01"),
        (&[&wrong], "a server with --url"),
        (&["-c", "ALTER USER nobody PASSWORD 'secret'"], "ERROR"),
    ] {
        assert!(!finish(select().args(arguments), b"").fails_with(wanted).stderr.contains("secret"));
    }
    assert_eq!(finish(select().args(["--url", &bare, "--data", "local"]), b"").code, Some(2));
}
