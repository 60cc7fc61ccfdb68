//! `IMPORT`, `SYNC` and expectations on files, and on enough rows to go by columns.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;

use tempfile::TempDir;
use weir_database::{Connection, Database, Files, Options};
use weir_types::{Budget, Type};

use crate::driver::{Sql, alone, connect};

pub fn with_files(files: &[(&str, &str)]) -> (TempDir, Connection) {
    let root = TempDir::new().unwrap();
    for (name, text) in files {
        let path = root.path().join("in").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let options = Options { files: Files::Under(vec![root.path().join("in")]), ..Options::default() };
    let connection = connect(&Database::open(options).unwrap());
    (root, connection)
}

#[test]
fn a_pattern_matches_files_in_order_and_only_under_the_folders() {
    let (root, mut db) = with_files(&[
        ("b.csv", "n\n2\n"),
        ("a.csv", "n\n1\n"),
        (".hidden.csv", "n\n0\n"),
        ("x/y/c.csv", "n\n3\n"),
        ("odd[1].txt", "n\n4\n"),
        ("../secret/s.csv", "n\n9\n"),
    ]);
    std::os::unix::fs::symlink(root.path().join("secret"), root.path().join("in/link")).unwrap();
    for (pattern, rows) in [("*.csv", "1,2"), ("**/*.csv", "1,2,3"), ("x/*/?.csv", "3"), ("odd[1].txt", "4")] {
        db.ok(&format!("IMPORT INTO t FROM '{pattern}' WITH (mode = 'replace')"));
        assert_eq!(db.rows("TABLE t").join(","), rows, "{pattern}");
    }
    for pattern in ["../*/*.csv", "../secret/*", "l*/*.csv", "link/s.csv", "/*"] {
        db.fails(&format!("IMPORT INTO t FROM '{pattern}'"), "42501");
    }
    db.fails("IMPORT INTO t FROM '*.json'", "58P01");
    assert!(db.fails("IMPORT INTO t FROM 'x'", "42809").hint.as_ref().unwrap().contains("x/*"));
}

#[test]
fn no_row_is_taken_for_a_title_or_for_units_because_of_its_odd_values() {
    for (text, columns, counts) in [
        ("name,city\nAda,Bath\nBo,Hull\nCy,York,UK,x\n", "name,city", "3|2|1"),
        ("name,city\nAda,Bath\nCy,York,UK,x\nBo,Hull\nDi,Ely\n", "name,city", "4|3|1"),
        ("name,qty\nAda,few,extra\nBo,5\nCy,6\n", "name,qty", "3|2|1"),
        ("name,age,\nAda,5,\nBo,6,\nCy,unknown,left\nDi,7,\nEd,8,\nFi,9,\n", "name,age,column3", "6|6|0"),
        (",name,age\nr1,Ada,unknown\nr2,Bo,5\nr3,Cy,6\nr4,Di,7\n", "column1,name,age", "4|4|0"),
        (",,score\nAda,x,good\nBo,z,bad\n", "column1,column2,score", "2|2|0"),
        ("id,qty\nabc,def\n2,5\n3,6\n", "id,qty", "3|3|0"),
        ("id,qty\n(unknown),n/k\n2,5\n3,6\n", "id,qty", "3|3|0"),
        ("speed,mass\nkm/h,(kg)\n2,5\n3,6\n", "speed,mass", "2|2|0"),
    ] {
        let (_root, mut db) = with_files(&[("a.csv", text)]);
        assert_eq!(db.rows("IMPORT INTO t FROM 'a.csv' WITH (on_error = 'reject')"), [counts], "{text}");
        assert_eq!(db.ok("TABLE t").columns.join(","), columns, "{text}");
    }
}

#[test]
fn a_value_that_its_column_would_change_is_refused() {
    for (ty, sound, changed) in [
        ("float8", "0.1", "133245162327228051"),
        ("real", "16777216", "16777217"),
        ("money", "1.230", "1.239"),
        ("numeric(5, 2)[]", "{1.2}", "{1.239}"),
        ("interval day", "1 day", "1 day 10:30:45"),
        ("name", "short", &"long".repeat(20)),
        ("\"char\"", "a", "abc"),
    ] {
        let (_root, mut db) = with_files(&[("a.csv", &format!("id,v\n1,{sound}\n2,{changed}\n"))]);
        db.ok(&format!("CREATE TABLE t (id int, v {ty})"));
        assert!(db.fails("IMPORT INTO t FROM 'a.csv'", "22000").message.contains("line 3"), "{ty}");
        assert_eq!(db.rows("IMPORT INTO t FROM 'a.csv' WITH (round = true)"), ["2|2|0"]);
    }
}

#[test]
fn a_guess_that_could_change_a_value_is_not_made() {
    let (_root, mut db) = with_files(&[
        ("ip.csv", "id;g\n1;192.168.100.200\n2;10.100.200.255\n"),
        ("commas.csv", "id,note\n1,\\N\n2,x\n"),
        ("tabs.csv", "id\tnote\n1\t\\N\n2\tx\n"),
        ("part1.txt", "id,v\n1,\"1,234\"\n3,7.5\n"),
        ("part2.txt", "id;v\n4;1,234\n"),
        ("page.json", r#"{"count": 2, "next": null, "previous": null, "results": [{"a": 1}, {"a": 2}]}"#),
    ]);
    assert_eq!(db.rows("SELECT g FROM read_csv(path => 'ip.csv') LIMIT 1"), ["192.168.100.200"]);
    assert_eq!(
        db.rows(
            "SELECT count(c.note), count(t.note) FROM read_csv('commas.csv') c JOIN read_csv('tabs.csv') t USING (id)"
        ),
        ["2|1"]
    );
    db.fails("SELECT * FROM read_csv('part*.txt')", "22P02");
    assert_eq!(db.rows("SELECT a FROM read_json('page.json')"), ["1", "2"]);
}

#[test]
fn a_long_json_value_is_charged_before_it_is_converted() {
    let root = TempDir::new().unwrap();
    let path = root.path().join("long.json");
    fs::write(&path, format!("{{\"a\": [{}1]}}\n{{\"a\": [1]}}\n", "1,".repeat(2 << 20))).unwrap();
    let mut db = connect(&Database::open(Options { budget: Budget::new(64 << 20), ..Options::default() }).unwrap());
    db.fails(&format!("IMPORT INTO t FROM '{}'", path.display()), "53200");
}

#[test]
fn the_parameters_of_sync_take_their_types_from_their_places() {
    let mut db = alone();
    db.prepare("s", "SYNC INTO t FROM (SELECT $1 + 1 AS id) KEY (id) KEEP HISTORY AS OF $2", &[]).unwrap();
    assert_eq!(db.describe_statement("s").unwrap().parameters[..], [Type::Int4, Type::TIMESTAMPTZ]);
}

#[test]
fn a_query_sees_a_file_as_it_is_now() {
    let (root, mut db) = with_files(&[("a.csv", "n;word\n1,5;x\n2;y\n"), ("b.json", r#"[{"n": 2, "tags": ["t"]}]"#)]);
    let join = "SELECT word, tags FROM read_csv('a.csv') JOIN read_json('b' || '.json') USING (n)";
    assert_eq!(db.rows(join), [r#"y|["t"]"#]);
    db.ok("PREPARE p AS SELECT sum(n) FROM read_csv('a.csv', header => true, types => 'n numeric')");
    assert_eq!(db.rows("EXECUTE p"), ["3.5"]);
    fs::write(root.path().join("in/a.csv"), "n;word\n2,5;x\n2;z\n").unwrap();
    assert_eq!((db.rows("EXECUTE p"), db.rows(join)), (vec!["4.5".into()], vec![r#"z|["t"]"#.into()]));
    assert_eq!(
        db.rows("SET my.name = 'a'; SELECT count(*) FROM read_csv(current_setting('my.name') || '.csv')"),
        ["2"]
    );
    assert!(db.rows("EXPLAIN SELECT n FROM read_csv('*.csv')")[0].starts_with("File Scan on *.csv"));
    for (sql, code) in [
        ("SELECT * FROM read_csv()", "42883"),
        ("SELECT * FROM read_csv('a.csv', ';')", "42883"),
        ("SELECT * FROM read_csv(NULL)", "22004"),
        ("SELECT * FROM read_csv('a.csv', delimter => ';')", "22023"),
        ("SELECT * FROM read_csv('a.csv', sheet => '1')", "0A000"),
        ("SELECT * FROM read_csv('a.csv', types => 'word int') WHERE word > 0", "22P02"),
        ("SELECT * FROM read_csv('../a.csv')", "42501"),
        ("SELECT * FROM (VALUES ('a.csv')) v (name), read_csv(name)", "0A000"),
        ("SELECT read_csv('a.csv')", "0A000"),
        ("CREATE LIVE VIEW v AS SELECT * FROM read_csv('a.csv')", "0A000"),
        ("CREATE STREAM s (n int); CREATE DATAFLOW d (STEP a ON s AS SELECT * FROM read_csv('a.csv'))", "0A000"),
        ("CREATE FUNCTION f() RETURNS int8 RETURN (SELECT count(*) FROM read_csv('a.csv'))", "0A000"),
    ] {
        db.fails(sql, code);
    }
}

#[test]
fn a_view_keeps_the_columns_of_its_files_and_reads_as_its_owner() {
    let (root, mut db) = with_files(&[("a.csv", "a,b\n1,2\n")]);
    let write = |text: &str| fs::write(root.path().join("in/a.csv"), text).unwrap();
    db.ok("SELECT 1; CREATE VIEW v AS (SELECT * FROM read_csv('a.csv', header => true)); CREATE VIEW w AS SELECT b FROM v;
           CREATE MATERIALIZED VIEW m AS TABLE w; CREATE ROLE reader; GRANT SELECT ON v TO reader");
    write("extra,b,a\nx,4,3\n");
    assert_eq!(db.rows("REFRESH MATERIALIZED VIEW m; SELECT * FROM v, m"), ["3|4|4"]);
    assert_eq!(db.rows("SET ROLE reader; TABLE v"), ["3|4"]);
    db.fails("SELECT * FROM read_csv('a.csv')", "42501");
    db.ok("RESET ROLE");
    write("a,b\n1.5,2\n");
    db.fails("TABLE v", "22000");
    write("a,c\n1,2\n");
    db.fails("TABLE v", "42703");
    fs::remove_file(root.path().join("in/a.csv")).unwrap();
    db.fails("TABLE w", "58P01");
    assert!(db.rows("SELECT pg_get_viewdef('v')")[0].contains("FROM read_csv('a.csv'"));
    assert_eq!(db.rows("SELECT DISTINCT relation FROM upstream('m') ORDER BY 1").len(), 3);
}

#[test]
fn every_row_of_a_large_file_is_loaded_or_rejected_at_its_line() {
    let (mut text, mut bad) = ("id,n,note\n".to_owned(), Vec::new());
    for line in 2..=80_000 {
        let (id, n) = match line % 9001 {
            1 => (2, "1"),
            2000 => (line, "x"),
            4000 => (line, "-1"),
            6000 => (line, ""),
            _ => (line, "1"),
        };
        bad.extend((id != line || n != "1").then(|| format!("big.csv, line {line}|{id},{n},a note of some length")));
        writeln!(text, "{id},{n},a note of some length").unwrap();
    }
    let (_root, mut db) = with_files(&[("big.csv", &text)]);
    db.ok("CREATE TABLE t (k serial, id int PRIMARY KEY, n int NOT NULL, note text);
           CREATE EXPECTATION positive ON t CHECK (n > 0) ON VIOLATION REJECT");
    let done = db.ok("IMPORT INTO t FROM 'big.csv' WITH (on_error = 'reject')");
    assert_eq!((done.rows, done.notices.len()), (vec![format!("79999|{}|{}", 79_999 - bad.len(), bad.len())], 1));
    assert_eq!(db.rows(r"SELECT place, raw FROM sys.rejects ORDER BY substring(place FROM '\d+')::int"), bad);
    assert_eq!(db.rows("SELECT count(*), sum(n) FROM t"), [format!("{0}|{0}", 79_999 - bad.len())]);
    assert_eq!(db.rows("SELECT checked, violated FROM sys.expectations"), ["79990|9"]);
}

#[test]
fn a_bulk_copy_and_insert_set_rows_aside() {
    let text: String = (1..=20_000).map(|n| format!("{n}\t{}\tnote {n}\n", n % 5000)).collect();
    let (_root, mut db) = with_files(&[("rows.txt", &text)]);
    db.ok("CREATE TABLE t (id int, n int, note text, k int DEFAULT 7);
           CREATE EXPECTATION positive ON t CHECK (n * k > 0) ON VIOLATION REJECT");
    assert_eq!(db.ok("COPY t (id, n, note) FROM 'rows.txt'").tags, ["COPY 19996"]);
    assert_eq!(db.rows("SELECT place, raw FROM sys.rejects LIMIT 1"), ["line 5000|5000,0,note 5000,7"]);
    assert_eq!(db.ok("INSERT INTO t SELECT id, n - 1, note FROM t").tags, ["INSERT 0 19992"]);
    assert_eq!(db.rows("SELECT count(*), min(n), bool_and(note = 'note ' || id) FROM t"), ["39988|1|t"]);
    assert_eq!(db.rows("SELECT checked, violated FROM sys.expectations"), ["39996|8"]);
}

#[test]
fn the_counts_of_many_writes_are_folded_and_stay_exact() {
    let mut db = alone();
    db.ok("CREATE TABLE t (n int); CREATE EXPECTATION even ON t CHECK (n % 2 = 0)");
    db.ok("DO 'BEGIN FOR n IN 1..12000 LOOP INSERT INTO t VALUES (n); COMMIT; END LOOP; END'");
    assert_eq!(db.rows("SELECT checked, violated FROM sys.expectations"), ["12000|6000"]);
}

/// Sources in and out of order, against targets that are merged, patched or both.
#[test]
fn history_agrees_with_a_model() {
    type Version = (u32, u32, usize, Option<usize>);
    let (mut random, mut db) = (fastrand::Rng::with_seed(8), alone());
    let mut model = BTreeMap::<u32, Vec<Version>>::new();
    for day in 1..=6 {
        let (salt, gap, drops) = (random.u32(2..40), random.u32(5..50), day % 2 == 0);
        let row = |id: u32| (!id.is_multiple_of(gap)).then(|| (id % salt / (salt - 1), id % (salt + 3) / (salt + 2)));
        let mut counts = [0; 4];
        for id in 1..=18_000 {
            let versions = model.entry(id).or_default();
            match (versions.last_mut().filter(|last| last.3.is_none()), row(id)) {
                (Some(last), None) if drops => (last.3, counts[2]) = (Some(day), counts[2] + 1),
                (_, None) => {}
                (Some(last), Some(new)) if (last.0, last.1) == new => counts[3] += 1,
                (Some(last), Some(new)) if last.0 == new.0 => (last.1, counts[1]) = (new.1, counts[1] + 1),
                (last, Some((tracked, other))) => {
                    counts[usize::from(last.map(|last| last.3 = Some(day)).is_some())] += 1;
                    versions.push((tracked, other, day, None));
                }
            }
        }
        db.ok(&format!(
            "DROP TABLE IF EXISTS s; CREATE TABLE s AS SELECT id, 'the key of row ' || id AS name,
               repeat('tracked', id % {salt} / ({salt} - 1)) AS tracked, nullif(id % ({salt} + 3) / ({salt} + 2), 0) AS other
             FROM generate_series(1, 18000) id WHERE id % {gap} <> 0 ORDER BY {}",
            if day % 3 == 0 { "id * 7919 % 18013" } else { "id" }
        ));
        let missing = if drops { "DELETE MISSING" } else { "" };
        let sync =
            format!("SYNC INTO t FROM s KEY (name, id) KEEP HISTORY OF (tracked) {missing} AS OF '2026-01-0{day}'");
        assert_eq!(db.rows(&sync), [counts.map(|count: u32| count.to_string()).join("|")], "day {day}");
        if day % 4 == 0 {
            db.ok("VACUUM t");
        }
    }
    let shown =
        |id: u32, (tracked, other, from, to): &Version| format!("{id}|{tracked}|{other}|{from}|{}", to.unwrap_or(0));
    let wanted = model.iter().flat_map(|(id, versions)| versions.iter().map(move |version| shown(*id, version)));
    let stored = db.rows(
        "SELECT id, length(tracked) / 7, coalesce(other, 0), extract(day FROM valid_from),
           coalesce(extract(day FROM valid_to), 0) FROM t ORDER BY id, valid_from",
    );
    assert!(stored.into_iter().eq(wanted));
}
