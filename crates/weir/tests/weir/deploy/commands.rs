//! The three commands, and their folders.

use std::fs;

use crate::process::Home;

const TABLE: &str = "defs/schemas/public/tables/t.sql";

fn sql(home: &Home, data: &str, sql: &str) -> String {
    home.run(&["sql", "--data", data, "--format", "csv", "-c", sql]).output()
}

#[test]
fn definitions_go_from_a_folder_of_data_to_a_server() {
    let home = Home::new();
    let server = home.serve(&["--data", "production"]);
    let run = |command: &[&str]| home.run(&[command, &["defs", "--url", &server.url()]].concat());
    sql(&home, "dev", "CREATE TABLE t (a int, b int); INSERT INTO t VALUES (1, 2)");
    assert_eq!(home.run(&["export", "defs", "--data", "dev"]).output(), "2 files in defs: 2 written, 0 removed\n");
    let steps = "-- create table public.t\nCREATE TABLE public.t (\n    a integer,\n    b integer\n);\n\n";
    assert_eq!(run(&["plan"]).output(), format!("{steps}-- 1 step. No data is lost.\n"));
    assert_eq!(run(&["plan", "--check"]).code, Some(3));
    assert_eq!(run(&["apply"]).output(), format!("{steps}-- Applied 1 step.\n"));
    assert_eq!(run(&["plan", "--check"]).output(), "-- Nothing to do: the database is as the files say.\n");
    assert_eq!(run(&["export"]).output(), "2 files in defs: 0 written, 0 removed\n");

    server.connect().batch_execute("INSERT INTO t VALUES (3, 4)").unwrap();
    home.write(TABLE, "CREATE TABLE t (a int, c int)");
    let plan = run(&["plan", "--check"]);
    assert!(
        plan.code == Some(4) && plan.stdout.contains("-- drop column public.t.b\n-- LOSES DATA: its values\n"),
        "{plan:?}"
    );
    run(&["apply"]).fails_with("drop column public.t.b loses its values").fails_with("Nothing was changed");
    home.write("defs/rename.sql", "ALTER TABLE t RENAME b TO c");
    assert_eq!(run(&["plan", "--check", "--first", "defs/rename.sql"]).code, Some(0));
    assert_eq!(run(&["apply", "--first", "defs/rename.sql"]).output(), "-- Applied 0 steps.\n");
    assert_eq!(server.connect().query_one("SELECT c FROM t", &[]).unwrap().get::<_, i32>(0), 4);
    home.write("defs/rename.sql", "COMMIT");
    run(&["plan", "--first", "defs/rename.sql"]).fails_with("cannot COMMIT");
    fs::remove_file(home.path("defs/rename.sql")).unwrap();
    home.write(TABLE, "CREATE TABLE t (a int)");
    assert!(run(&["apply", "--allow-drop"]).output().ends_with("-- Applied 1 step.\n"));
}

#[test]
fn an_export_removes_its_own_files_and_no_others() {
    let home = Home::new();
    sql(&home, "dev", "CREATE TABLE t (); CREATE SCHEMA s; CREATE VIEW s.v AS SELECT 1");
    home.run(&["export", "defs", "--data", "dev"]).output();
    let exported = fs::read_to_string(home.path(TABLE)).unwrap();
    let others = ["defs/README.md", "defs/old/t.sql", "defs/schemas/public/tables/t.sql.orig"];
    others.iter().for_each(|name| home.write(name, &exported));
    home.write("defs/schemas/public/tables/mine.sql", "CREATE TABLE mine ()");
    home.write(TABLE, format!("\u{feff}{}", exported.replace('\n', "\r\n")));
    sql(&home, "dev", "DROP TABLE t; DROP SCHEMA s CASCADE");
    assert_eq!(home.run(&["export", "defs", "--data", "dev"]).output(), "1 file in defs: 0 written, 3 removed\n");
    assert!(others.iter().chain(&["defs/schemas/public/tables/mine.sql"]).all(|name| home.path(name).exists()));
    assert!(!home.path(TABLE).exists() && !home.path("defs/schemas/s").exists());
    home.run(&["export", "defs", "--data", "misspelt"]).fails_with("misspelt holds no database");
    home.run(&["export", "defs"]).fails_with("--url");
}

#[test]
fn files_are_read_as_people_save_them() {
    let (home, text) = (Home::new(), "CREATE FUNCTION f() RETURNS text LANGUAGE sql AS $$\nSELECT 'é'\n$$;\n");
    sql(&home, "db", text);
    for name in ["defs/README.md", "defs/f.sql~", "defs/.#f.sql", "defs/._f.sql", "defs/f.sql.bak", "defs/.git/x.sql"] {
        home.write(name, b"\xff not SQL");
    }
    let wide = |unit: fn(u16) -> [u8; 2]| Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(unit));
    let narrow =
        [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r")].map(String::into_bytes);
    let plan = || home.run(&["plan", "defs", "--data", "db", "--check"]);
    for bytes in narrow.into_iter().chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)]) {
        home.write("defs/deep/F.SQL", bytes);
        plan().output();
    }
    let head = "--\n-- PostgreSQL database dump\n\\restrict k\nSELECT pg_catalog.set_config('search_path', '', false);";
    home.write("defs/deep/F.SQL", format!("{head}\n{}\\unrestrict k\n", text.replace(" f()", " public.f()")));
    plan().output();
    home.write("defs/deep/F.SQL", b"-- ok\r\n-- caf\xe9");
    plan().fails_with("defs/deep/F.SQL:2:7: this is not UTF-8");
    home.write("defs/deep/F.SQL", "\nCREATE\u{a0}TABLE t ()");
    plan().fails_with("defs/deep/F.SQL:2:1: syntax error").fails_with("a no-break space");
}

#[test]
fn a_missing_or_empty_folder_drops_nothing() {
    let home = Home::new();
    sql(&home, "db", "CREATE TABLE t ()");
    let apply = || home.run(&["apply", "defs", "--data", "db", "--allow-drop"]);
    apply().fails_with("could not read the folder defs");
    home.write("defs/README.md", "");
    apply().fails_with("defs has no .sql files");
    home.write("defs/t.sql", "");
    apply().fails_with("the files define nothing");
    sql(&home, "db", "TABLE t");
}

#[test]
fn a_secret_is_given_beside_the_folder_and_then_kept() {
    let home = Home::new();
    home.write("defs/app.sql", "CREATE SECRET place AS '********'; CREATE CONNECTION c WITH (type = 'sqlite', url = SECRET place, create = true)");
    home.run(&["apply", "defs", "--data", "db"]).fails_with("CREATE OR REPLACE SECRET public.place AS '...'");
    home.write("own.sql", "CREATE OR REPLACE SECRET place AS 'not-shown.db'");
    let applied = home.run(&["apply", "defs", "--data", "db", "--with", "own.sql"]).output();
    assert!(!applied.contains("not-shown") && home.path("not-shown.db").exists(), "{applied}");
    home.run(&["plan", "defs", "--data", "db", "--check"]).output();
}
