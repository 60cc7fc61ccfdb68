//! Printed definitions mean what the stored ones do.

use std::path::Path;

use weir::{Connection, Database};
use weir_slt::{Script, find_scripts};

/// The objects in an order in which they can be made.
const OBJECTS: &[(&str, &str)] = &[
    ("SCHEMA s", "CREATE SCHEMA s; COMMENT ON SCHEMA s IS 'it''s'"),
    ("TYPE s.mood", "CREATE TYPE s.mood AS ENUM ('sad', 'ok')"),
    ("TYPE pair", "CREATE TYPE pair AS (m s.mood, \"Y\" varchar(3)[]); COMMENT ON COLUMN pair.m IS 'm'"),
    (
        "DOMAIN code",
        "CREATE DOMAIN code AS text DEFAULT 'a' NOT NULL CHECK (VALUE <> ''); COMMENT ON DOMAIN code IS 'd';
         COMMENT ON CONSTRAINT code_check ON DOMAIN code IS 'k'",
    ),
    ("SEQUENCE s.down", "CREATE SEQUENCE s.down AS smallint INCREMENT -2 START -5 CYCLE"),
    ("FUNCTION twice", "CREATE FUNCTION twice(n int DEFAULT 1) RETURNS int IMMUTABLE RETURN n * 2"),
    (
        "TABLE t",
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (START 7) PRIMARY KEY, n serial, c code,
             m s.mood DEFAULT 'ok', b bool DEFAULT (1 IS NULL), g int GENERATED ALWAYS AS (twice(n)) STORED,
             up int CHECK (up > 0)) WITH (fillfactor = 70);
         CREATE UNIQUE INDEX by_n ON t (n); CREATE INDEX some_rows ON t (lower(c) DESC) WHERE b;
         ALTER TABLE t ADD FOREIGN KEY (up) REFERENCES t (n), ADD CONSTRAINT late CHECK (n < 9) NOT VALID;
         COMMENT ON TABLE t IS 't'; COMMENT ON COLUMN t.c IS 'c'; COMMENT ON CONSTRAINT late ON t IS 'l';
         COMMENT ON INDEX by_n IS 'i'",
    ),
    (
        "STATISTICS st",
        "CREATE STATISTICS st (mcv) ON up, n FROM t; ALTER STATISTICS st SET STATISTICS 9; COMMENT ON STATISTICS st IS 's'",
    ),
    ("VIEW s.v", "CREATE VIEW s.v (k) AS SELECT up, m FROM t WHERE up > 1 WITH LOCAL CHECK OPTION"),
    ("MATERIALIZED VIEW m", "CREATE MATERIALIZED VIEW m AS TABLE s.v WITH NO DATA; CREATE INDEX ON m (k)"),
    ("ROLE clerk", "CREATE ROLE clerk LOGIN NOINHERIT PASSWORD 'secret' CONNECTION LIMIT 3 IN ROLE pg_monitor"),
    (
        "TABLE notes",
        "CREATE TABLE notes (k int); ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
         CREATE POLICY own ON notes TO clerk USING (k IN (SELECT id FROM t WHERE up = k))",
    ),
    ("FUNCTION keep", "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'"),
    (
        "TRIGGER kept ON notes",
        "CREATE TRIGGER kept BEFORE UPDATE OF k ON notes FOR EACH ROW WHEN (NEW.k > 0) EXECUTE FUNCTION keep('a')",
    ),
    ("PROCEDURE note", "CREATE PROCEDURE note(k int) LANGUAGE sql AS 'INSERT INTO public.notes VALUES (k)'"),
    ("AGGREGATE total(int)", "CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int, initcond = '5')"),
    (
        "STREAM clicks",
        "CREATE STREAM clicks (page text NOT NULL, at timestamp, WATERMARK FOR at AS at - INTERVAL '1 day 0.5 seconds')
         WITH (retain = '2 hours', idle_timeout = '1 minute')",
    ),
    ("LIVE VIEW pages", "CREATE LIVE VIEW pages AS SELECT page, count(*) FROM clicks GROUP BY page"),
];

/// What the catalogs say of those objects, in ways that do not go through `SHOW CREATE`.
const DESCRIPTIONS: &[&str] = &[
    "SELECT relname, relkind, reloptions FROM pg_class WHERE oid >= 16384 ORDER BY 1",
    "SELECT * FROM information_schema.columns WHERE table_schema IN ('public', 's') ORDER BY table_name, column_name",
    "SELECT conname, contype, convalidated, conkey, confkey FROM pg_constraint ORDER BY 1",
    "SELECT * FROM pg_policies, (SELECT rolinherit, rolconnlimit FROM pg_roles WHERE rolname = 'clerk') role",
    "SELECT * FROM pg_sequences ORDER BY sequencename",
    "SELECT description FROM pg_description WHERE objoid >= 16384 ORDER BY 1",
    "SELECT matviewname, ispopulated, pg_get_serial_sequence('t', 'n') FROM pg_matviews",
    "INSERT INTO t (up) VALUES (1) RETURNING *",
];

fn connect() -> Connection {
    Database::in_memory().unwrap().connect().unwrap()
}

fn value(connection: &mut Connection, sql: &str) -> String {
    connection.query(sql, &[]).unwrap_or_else(|error| panic!("{sql}: {error}")).rows[0][0].to_string()
}

#[test]
fn show_create_makes_each_object_again() {
    let (mut first, mut second) = (connect(), connect());
    second.execute("SET search_path = ''").unwrap();
    for (object, statements) in OBJECTS {
        first.run(statements).unwrap();
        let shown = value(&mut first, &format!("SHOW CREATE {object}"));
        assert!(!shown.contains("PASSWORD"), "{shown}");
        second.run(&shown).unwrap_or_else(|error| panic!("{shown}\n{error}"));
    }
    second.execute("RESET search_path").unwrap();
    for show in OBJECTS.iter().map(|(object, _)| format!("SHOW CREATE {object}")) {
        assert_eq!(value(&mut first, &show), value(&mut second, &show));
    }
    for sql in DESCRIPTIONS {
        let [original, copy] = [&mut first, &mut second].map(|it| it.query(sql, &[]).unwrap().lines());
        assert!(!original.is_empty(), "{sql}");
        assert_eq!(original, copy);
    }
}

#[test]
fn a_printed_query_gives_the_rows_of_its_view() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/sql");
    let mut compared = 0;
    for path in find_scripts(&root.join("queries")).unwrap() {
        let mut connection = connect();
        for sql in Script::read(&path).unwrap().statements() {
            let view = format!("CREATE VIEW printed AS SELECT ROW(q.*)::text FROM ({sql}\n) q");
            let is_query = ["SELECT", "WITH", "VALUES", "("].iter().any(|start| sql.starts_with(start));
            if !is_query || sql.contains(';') {
                let _ = connection.run(sql);
            } else if connection.status() == weir::Status::Idle && connection.execute(&view).is_ok() {
                compared += usize::from(compare(&mut connection, sql));
                connection.execute("DROP VIEW printed").unwrap();
            }
        }
    }
    assert!(compared > 400, "{compared}");
}

/// False if the view has no one answer to compare with.
fn compare(connection: &mut Connection, sql: &str) -> bool {
    let printed = [false, true].map(|pretty| value(connection, &format!("SELECT pg_get_viewdef('printed', {pretty})")));
    let mut rows = |sql: &str| {
        let mut lines = connection.query(sql, &[]).map_err(|error| error.to_string())?.lines();
        lines.sort();
        Ok::<_, String>(lines)
    };
    let is_volatile = ["random", "nextval", "TABLESAMPLE"].iter().any(|word| sql.contains(word));
    let Some(expected) = rows("TABLE printed").ok().filter(|_| !is_volatile) else { return false };
    for text in printed {
        assert_eq!(rows(&text).as_ref(), Ok(&expected), "{sql}\nis printed as\n{text}");
    }
    true
}
