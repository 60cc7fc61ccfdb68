//! The system views, and the examples that one of them holds.

use crate::driver::{Sql, alone};

#[test]
fn every_example_of_a_function_gives_its_stated_result() {
    let (_folder, mut db) = crate::transfer::with_files(&[("one.csv", "n\n1\n"), ("one.fixed", "n  m\n1  2\n")]);
    for format in ["json", "parquet", "xlsx", "xml"] {
        db.ok(&format!("COPY (SELECT 1 AS n) TO 'one.{format}' (FORMAT {format})"));
    }
    db.ok("CREATE TABLE orders (id serial); CREATE EXPECTATION has_id ON orders CHECK (id > 0)");
    db.ok("CREATE TABLE people (id int PRIMARY KEY, name text); INSERT INTO people VALUES (1, 'Ada Lovelace')");
    db.ok("CREATE MATCHER same_person ON people");
    db.ok("CREATE INDEX name_words ON people USING fulltext (name)");
    db.ok("CREATE MODEL topic WITH (type = 'text_classifier', target = 'column2') AS VALUES ('a card', 'card'), ('a loan', 'loan')");
    db.ok("CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad')");
    let examples = db.rows("SELECT DISTINCT example || E'\\n=> ' || result FROM sys.functions");
    assert!(examples.len() > 100);
    let mut wrong = Vec::new();
    for example in &examples {
        let (sql, result) = example.split_once("\n=> ").unwrap();
        match db.attempt(sql).map(|done| done.rows) {
            Ok(rows) if rows == [result] => {}
            other => wrong.push(format!("{sql}: {other:?}, not {result}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(db.rows("SELECT signature FROM sys.functions WHERE description = ''").is_empty());
}

#[test]
fn every_system_view_can_be_read_whole() {
    let mut db = alone();
    db.ok("CREATE TABLE t (a int PRIMARY KEY); CREATE STREAM s (a int); CREATE LIVE VIEW v AS TABLE s");
    db.ok("CREATE TABLE u (a serial REFERENCES t CHECK (a > 0)); PREPARE p AS SELECT 1");
    db.ok("CREATE TYPE e AS ENUM ('a')");
    db.ok("CREATE MATERIALIZED VIEW m AS TABLE t; CREATE FUNCTION f() RETURNS int RETURN 1");
    db.ok("COMMENT ON TABLE t IS 'a table'; DECLARE c CURSOR WITH HOLD FOR TABLE t");
    db.ok("COMMENT ON DATABASE weir IS 'the first'; ALTER DATABASE weir SET lock_timeout = 0");
    let views =
        "SELECT table_schema || '.' || table_name FROM information_schema.tables WHERE table_schema <> 'public'";
    let filled: Vec<_> =
        db.rows(views).into_iter().filter(|view| !db.rows(&format!("TABLE {view}")).is_empty()).collect();
    assert!(filled.len() > 60 && filled.iter().any(|view| view == "sys.live_views"), "{filled:?}");
}
