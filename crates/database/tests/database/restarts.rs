//! What a database still has after it is closed, and after a crash.

use std::fs;

use tempfile::TempDir;
use weir_database::{Connection, Database, NAME, Options};

use crate::driver::{Sql, code, connect, in_folder};

/// Runs `check` after a crash that follows `sql`, and again after a clean stop. A copy of an open folder is what a
/// crash would leave.
fn after_restarts(sql: &[&str], check: impl Fn(&mut Connection)) {
    let (folder, crashed) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let mut db = connect(&in_folder(folder.path()));
    sql.iter().for_each(|sql| drop(db.ok(sql)));
    for entry in fs::read_dir(folder.path()).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), crashed.path().join(entry.file_name())).unwrap();
    }
    drop(db);
    check(&mut connect(&in_folder(crashed.path())));
    check(&mut connect(&in_folder(folder.path())));
}

#[test]
fn definitions_come_back_with_their_constraints() {
    let create = "CREATE SCHEMA s;
        CREATE TABLE s.t (id int, code varchar(3) UNIQUE, price numeric(5, 2) NOT NULL DEFAULT 1.5) WITH (fillfactor = 50);
        INSERT INTO s.t VALUES (1, 'a')";
    after_restarts(&[create, "ALTER TABLE s.t ADD PRIMARY KEY (id)"], |db| {
        db.fails("INSERT INTO s.t VALUES (1, 'b')", "23505");
        db.fails("INSERT INTO s.t VALUES (2, 'a')", "23505");
        db.fails("INSERT INTO s.t VALUES (2, 'long')", "22001");
        db.fails("INSERT INTO s.t VALUES (2, 'b', NULL)", "23502");
        assert_eq!(db.rows("INSERT INTO s.t VALUES (2, 'b'); SELECT * FROM s.t WHERE id = 2"), ["2|b|1.50"]);
        assert_eq!(db.rows("SELECT reloptions FROM pg_class WHERE relname = 't'"), ["{fillfactor=50}"]);
        db.ok("CREATE TABLE u (id int PRIMARY KEY)");
        assert_eq!(db.rows("SELECT count(*) = count(DISTINCT oid) FROM pg_class"), ["t"]);
    });
}

#[test]
fn what_was_dropped_uncommitted_or_unlogged_is_gone() {
    let sql = [
        "CREATE TABLE dropped (); CREATE UNLOGGED TABLE scratch AS SELECT 1 AS a; CREATE TABLE t AS SELECT 1 AS a",
        "CHECKPOINT",
        "DROP TABLE dropped",
        "BEGIN; CREATE TABLE pending (); TRUNCATE t",
    ];
    after_restarts(&sql, |db| {
        assert_eq!(db.rows("SELECT name, rows FROM sys.tables ORDER BY 1"), ["scratch|0", "t|1"]);
    });
}

#[test]
fn live_views_go_on_with_the_meaning_that_they_had() {
    let sql = [
        "CREATE SCHEMA s; SET search_path = s, public; SET TIME ZONE 'Asia/Tokyo'",
        "CREATE TABLE public.t (at timestamptz); INSERT INTO t VALUES ('2020-01-01 20:00+00')",
        "CREATE LIVE VIEW days (day, n) AS SELECT at::date, count(*) FROM t GROUP BY 1; CREATE INDEX ON days (day)",
        "CREATE LIVE VIEW total AS SELECT sum(n) FROM days",
        "CREATE TABLE s.t (other int)",
    ];
    after_restarts(&sql, |db| {
        db.ok("INSERT INTO t VALUES ('2020-01-01 21:00+00')");
        assert_eq!(db.rows("SELECT * FROM s.days WHERE day = '2020-01-02'; TABLE s.total"), ["2020-01-02|2", "2"]);
        db.fails("DROP TABLE t", "2BP01");
    });
}

#[test]
fn a_stream_keeps_its_offsets_and_its_view_keeps_its_history() {
    let sql = [
        "CREATE STREAM s (n int); CREATE LIVE VIEW total AS SELECT sum(n) FROM s",
        "INSERT INTO s VALUES (1), (2)",
        "TRUNCATE s",
        "CHECKPOINT",
        "INSERT INTO s VALUES (4)",
    ];
    after_restarts(&sql, |db| {
        db.ok("INSERT INTO s VALUES (8)");
        assert_eq!(db.rows("SELECT _offset, n FROM s ORDER BY 1; TABLE total"), ["3|4", "4|8", "15"]);
    });
}

#[test]
fn a_folder_has_one_user_at_a_time_and_keeps_the_password() {
    let folder = TempDir::new().unwrap();
    let database = in_folder(folder.path());
    assert_eq!(database.password_verifier(NAME), None);
    database.set_password_verifier(NAME, "verifier").unwrap();
    assert_eq!(code(Database::open(Options { dir: Some(folder.path().into()), ..Options::default() })), "55006");
    let _open = connect(&database);
    database.close().unwrap();
    assert_eq!(in_folder(folder.path()).password_verifier(NAME).as_deref(), Some("verifier"));
}

#[test]
fn a_migration_comes_back_wherever_the_checkpoint_falls() {
    let steps = [
        "CREATE TABLE p (id serial PRIMARY KEY, old text, name text); INSERT INTO p (name) VALUES ('Ann'), ('Bob');
            CREATE TABLE c (p int REFERENCES p ON DELETE CASCADE, n int CHECK (n > 0)); INSERT INTO c VALUES (1, 1), (2, 2);
            CREATE LIVE VIEW v AS SELECT * FROM c; CREATE UNIQUE INDEX ON p (lower(name)) WHERE id > 0",
        "ALTER TABLE p DROP old, ADD born int NOT NULL DEFAULT 1990; ALTER TABLE p RENAME name TO label",
        "ALTER TABLE p ALTER id TYPE bigint; ALTER TABLE c ADD k int GENERATED ALWAYS AS IDENTITY, SET UNLOGGED",
        "BEGIN; ALTER TABLE c SET LOGGED; SAVEPOINT s; DROP TABLE p CASCADE; ROLLBACK TO s;
            ALTER TABLE c RENAME n TO m; ALTER SEQUENCE p_id_seq RESTART 10; COMMIT",
        "BEGIN; ALTER TABLE p DROP born, ALTER label TYPE text USING id; TRUNCATE p RESTART IDENTITY CASCADE",
    ];
    for checkpoint in 1..steps.len() {
        after_restarts(&[&steps[..checkpoint], &["CHECKPOINT"], &steps[checkpoint..]].concat(), |db| {
            assert_eq!(db.rows("INSERT INTO p (label) VALUES ('Cy') RETURNING *"), ["10|Cy|1990"]);
            db.fails("INSERT INTO p (label) VALUES ('ANN')", "23505");
            db.fails("INSERT INTO c VALUES (1, 0)", "23514");
            db.fails("INSERT INTO c VALUES (3, 1)", "23503");
            assert_eq!(db.rows("DELETE FROM p WHERE id = 1; TABLE c; TABLE v"), ["2|2|2", "2|2"]);
        });
    }
}

#[test]
fn a_large_delete_is_replayed_from_the_log() {
    let folder = tempfile::tempdir().unwrap();
    // Without `close` there is no last checkpoint.
    let open = || connect(&in_folder(folder.path()));
    open().ok("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)");
    open().ok("DELETE FROM t WHERE n > 1000 OR n % 2 = 0");
    open().ok("INSERT INTO t SELECT generate_series(4001, 5000)");
    assert_eq!(open().rows("SELECT count(*), (SELECT count(*) FROM t WHERE n > 998) FROM t"), ["1500|1001"]);
}
