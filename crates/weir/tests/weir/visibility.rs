//! A role is told nothing in `sys` of what it may not read.
//!
//! Every hidden name and value has `hush` in it. The views and routines are listed from the catalog, and each must show
//! a superuser some of that, so a new one fails here until the set-up gives it something to hide.

use weir::{Connection, Database, Files, Options};

/// They have no row about any object.
const OF_THE_SERVER: [&str; 3] = ["functions", "memory", "nodes"];

const SETUP: [&str; 4] = [
    "CREATE USER ann; CREATE USER bob; CREATE SCHEMA hush; SET search_path = hush;
     CREATE TABLE people (id text PRIMARY KEY, name text, pay int); CREATE TABLE copies (LIKE people INCLUDING ALL);
     CREATE STREAM calls (at timestamptz, note text, n int, WATERMARK FOR at AS at - interval '1 second');
     CREATE LIVE VIEW shares AS SELECT note, sum(10 / n) FROM calls GROUP BY note;
     CREATE VIEW pays AS SELECT pay FROM people; CREATE SEQUENCE numbers; CREATE TYPE mood AS ENUM ('hush');
     CREATE FUNCTION pay() RETURNS bigint RETURN (SELECT sum(pay) FROM people);
     CREATE EXPECTATION paid ON people CHECK (pay > 0) ON VIOLATION REJECT;
     CREATE DATAFLOW hire AS INSERT INTO people SELECT note, note, n FROM calls;
     CREATE JOB nightly (STEP raise AS UPDATE people SET pay = pay + 1);
     CREATE SECRET word AS 'x'; CREATE TOKEN pass FOR bob;
     CREATE CONNECTION archive WITH (type = 'sqlite', url = 'hush.db', create = true);
     CREATE SINK out FROM people INTO CONNECTION archive WITH (table = 'main.people');
     CREATE MODEL guess WITH (type = 'text_classifier', target = 'column2') AS VALUES ('a', 'hush-a'), ('b', 'hush-b');
     CREATE MATCHER same ON people (name)",
    "INSERT INTO calls VALUES (now(), 'hush-a', 0), (now(), 'hush-b', 1), (now(), 'hush-c', 2)",
    "CALL sys.drain(); TABLE shares",
    "CREATE SOURCE back FROM CONNECTION archive INTO copies WITH (table = 'main.people', cursor = 'pay');
     ALTER MATCHER same MATCH ('hush-b', 'hush-c')",
];

fn prepared() -> (tempfile::TempDir, Database, Connection) {
    let folder = tempfile::tempdir().unwrap();
    let database =
        Database::open_with(Options { files: Files::Under(vec![folder.path().into()]), ..Options::default() }).unwrap();
    let mut admin = database.connect().unwrap();
    for sql in SETUP.into_iter().chain(["RUN JOB nightly", "RESET search_path", "TABLE hush.people"]) {
        admin.execute(sql).unwrap_or_else(|error| panic!("{sql}: {error}"));
    }
    (folder, database, admin)
}

fn as_ann(database: &Database, name: &str) -> Connection {
    let mut ann = database.connect_to(name).unwrap();
    ann.execute("SET SESSION AUTHORIZATION ann").unwrap();
    ann
}

fn rows(connection: &mut Connection, sql: &str) -> Vec<String> {
    let found = connection.query(sql, &[]).unwrap_or_else(|error| panic!("{sql}: {error}"));
    found
        .rows
        .iter()
        .map(|row| {
            Vec::from_iter(row.iter().map(|it| if it.is_null() { String::new() } else { it.to_string() })).join("|")
        })
        .collect()
}

/// The views that show the word.
fn telling(connection: &mut Connection, word: &str) -> Vec<String> {
    let mut views = rows(
        connection,
        "SELECT relname FROM pg_class WHERE relnamespace = 'sys'::regnamespace AND relkind <> 'i' ORDER BY 1",
    );
    views.retain(|view| rows(connection, &format!("TABLE sys.{view}")).concat().contains(word));
    views
}

#[test]
fn no_view_tells_a_role_of_what_it_may_not_read() {
    let (_folder, database, mut admin) = prepared();
    let shown = telling(&mut admin, "hush");
    let mut silent = telling(&mut admin, "");
    silent.retain(|view| !shown.contains(view));
    assert_eq!(silent, OF_THE_SERVER, "each view needs something to hide");
    let routines = rows(&mut admin, "SELECT DISTINCT proname FROM pg_proc WHERE pronamespace = 'sys'::regnamespace");
    assert_eq!(routines, ["drain"], "each routine needs a case");

    let everything = "GRANT ALL ON ALL TABLES IN SCHEMA hush TO ann; GRANT ALL ON SEQUENCE hush.numbers TO ann;
        GRANT ALL ON DATAFLOW hush.hire TO ann; GRANT ALL ON JOB hush.nightly TO ann; GRANT ALL ON SINK hush.out TO ann;
        GRANT ALL ON SOURCE hush.back TO ann; GRANT ALL ON CONNECTION hush.archive TO ann;
        GRANT ALL ON MODEL hush.guess TO ann";
    let mut ann = as_ann(&database, "weir");
    // With no privilege, and then with all of them but that on the schema.
    for grant in ["SELECT 1", everything] {
        admin.execute(grant).unwrap();
        assert_eq!(telling(&mut ann, "hush"), [""; 0], "{grant}");
    }
    admin.execute("GRANT USAGE ON SCHEMA hush TO ann").unwrap();
    let mut hidden = shown.clone();
    let told = telling(&mut ann, "hush");
    hidden.retain(|view| !told.contains(view));
    assert_eq!(hidden, ["plans", "secrets", "tokens"], "the grants are what shows the rest");
    assert_eq!(telling(&mut as_ann(&database, "postgres"), "hush"), [""; 0], "in another database");
}

#[test]
fn the_right_to_use_a_schema_or_to_write_shows_nothing_in_it() {
    let (_folder, database, mut admin) = prepared();
    admin
        .execute("GRANT USAGE ON SCHEMA hush TO ann; GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA hush TO ann")
        .unwrap();
    let mut ann = as_ann(&database, "weir");
    assert_eq!(telling(&mut ann, "hush"), ["objects"]);
    assert_eq!(rows(&mut ann, "SELECT kind FROM sys.objects WHERE schema = 'hush'"), ["schema", "type", "function"]);
    assert_eq!(
        rows(&mut ann, "SELECT * FROM upstream('hush.people') UNION ALL SELECT * FROM downstream('hush.people')"),
        [""; 0]
    );
    for sql in [
        "SELECT * FROM profile(TABLE hush.people)",
        "SELECT * FROM violations('hush.paid')",
        "SELECT * FROM doubtful_matches('hush.same')",
        "SELECT * FROM find_matches('hush.same', '{\"name\": \"x\"}')",
        "SHOW CREATE DATAFLOW hush.hire",
        "SHOW CREATE JOB hush.nightly",
        "SHOW CREATE MODEL hush.guess",
        "SHOW CREATE SINK hush.out",
        "SHOW CREATE CONNECTION hush.archive",
        "SHOW CREATE TOKEN hush.pass",
    ] {
        assert_eq!(ann.execute(sql).map(drop).map_err(|error| error.code.to_string()), Err("42501".into()), "{sql}");
    }
    assert!(!rows(&mut ann, "SHOW CREATE MATCHER hush.same").concat().contains("hush-"));
    admin.execute("INSERT INTO hush.calls VALUES (now(), 'hush-b', 1)").unwrap();
    let [full, bare] = [&mut admin, &mut ann].map(|it| format!("{:?}", it.execute("CALL sys.drain()").unwrap_err()));
    assert!(full.contains("hush-b") && !bare.contains("hush-"), "{full}\n{bare}");
}

#[test]
fn a_column_privilege_shows_nothing_of_the_other_columns() {
    let (_folder, database, mut admin) = prepared();
    let grants = "GRANT USAGE ON SCHEMA hush TO ann; GRANT SELECT (name) ON hush.people TO ann;
        GRANT SELECT (n) ON hush.calls TO ann; GRANT SELECT (score) ON hush.same TO ann; GRANT SELECT ON hush.pays TO ann";
    admin.execute(grants).unwrap();
    let mut ann = as_ann(&database, "weir");
    assert_eq!(telling(&mut ann, "hush-"), [""; 0]);
    assert!(!rows(&mut ann, "SHOW CREATE MATCHER hush.same").concat().contains("hush-"));
    assert_eq!(rows(&mut ann, "SELECT source_column, target_column FROM sys.lineage"), ["name|score"]);
    assert_eq!(rows(&mut ann, "SELECT name, rows, watermark FROM sys.streams"), ["calls|3|"]);
    let counts =
        "SELECT name FROM sys.expectations UNION ALL SELECT name FROM sys.metrics WHERE name ~ 'expectation|watermark'";
    assert_eq!(rows(&mut ann, counts), [""; 0]);
    admin.execute("GRANT SELECT (pay) ON hush.people TO ann").unwrap();
    assert_eq!(rows(&mut ann, counts).len(), 3);
}

#[test]
fn the_rows_that_a_policy_hides_are_neither_shown_nor_counted() {
    let (_folder, database, mut admin) = prepared();
    let grants = "GRANT USAGE ON SCHEMA hush TO ann; GRANT SELECT ON hush.people TO ann;
        ALTER TABLE hush.people ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON hush.people USING (name = current_user)";
    admin.execute(grants).unwrap();
    let mut ann = as_ann(&database, "weir");
    assert_eq!(telling(&mut ann, "hush-"), [""; 0]);
    assert_eq!(telling(&mut ann, "people"), ["objects", "tables"]);
    assert_eq!(rows(&mut ann, "SELECT name, rows, inserted, memory_bytes, encodings FROM sys.tables"), ["people||||"]);
}
