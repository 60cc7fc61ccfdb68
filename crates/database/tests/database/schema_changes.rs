//! `ALTER TABLE` at its limits, and beside writers and live views that never stop.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use weir_database::{Database, Options};
use weir_types::Budget;

use crate::driver::{Sql, alone, connect, in_memory};

#[test]
fn a_table_has_at_most_1600_columns_counting_dropped_ones() {
    let mut db = alone();
    let additions: Vec<_> = (1..1600).map(|number| format!("ADD c{number} int")).collect();
    db.ok(&format!("CREATE TABLE t (c0 int); INSERT INTO t VALUES (7); ALTER TABLE t {}", additions.join(", ")));
    db.fails("ALTER TABLE t ADD more int", "54011");
    db.fails("ALTER TABLE t DROP c1, ADD more int", "54011");
    assert_eq!(db.rows("SELECT c0, c1599 FROM t"), ["7|"]);
}

#[test]
fn a_rewrite_keeps_merged_changed_and_uncommitted_rows() {
    let mut db = alone();
    db.ok("CREATE TABLE t AS SELECT n AS id, n AS gone, n % 7 AS k FROM generate_series(1, 3000) n");
    db.ok(
        "ALTER TABLE t ADD PRIMARY KEY (id); CREATE INDEX ON t ((k + 1)) WHERE id > 10; DELETE FROM t WHERE id > 2900",
    );
    db.ok("BEGIN; UPDATE t SET k = 100 WHERE id = 20; INSERT INTO t VALUES (0, 0, 0)");
    db.ok("ALTER TABLE t DROP gone, ALTER id TYPE bigint USING id + gone, ADD number serial UNIQUE; COMMIT");
    assert_eq!(db.rows("SELECT count(*), max(id), max(number) FROM t"), ["2901|5800|2901"]);
    assert_eq!(db.rows("SELECT id FROM t WHERE k + 1 = 101 AND id > 10"), ["40"]);
}

#[test]
fn a_rewrite_that_runs_out_of_memory_leaves_the_table_as_it_was() {
    let mut db = connect(&Database::open(Options { budget: Budget::new(2 << 20), ..Options::default() }).unwrap());
    db.ok("CREATE TABLE t AS SELECT n FROM generate_series(1, 2000) n");
    db.fails("ALTER TABLE t ALTER n TYPE text USING repeat(md5(n::text), 100)", "53200");
    assert_eq!(db.rows("SELECT sum(n) FROM t"), ["2001000"]);
    let budget = "SELECT limit_bytes, used_bytes BETWEEN 0 AND limit_bytes / 2, table_bytes > 0 FROM sys.memory";
    assert_eq!(db.rows(budget), ["2097152|t|t"]);
}

#[test]
fn a_deep_index_expression_is_safe_on_the_threads_that_merge() {
    let mut db = alone();
    let key = format!("{}n{}", "abs(".repeat(900), ")".repeat(900));
    db.ok(&format!("CREATE TABLE t (n int); INSERT INTO t VALUES (-1); CREATE UNIQUE INDEX ON t ({key})"));
    db.ok("UPDATE t SET n = -2; ALTER TABLE t RENAME n TO m");
    db.ok("VACUUM t");
    db.fails("INSERT INTO t VALUES (2)", "23505");
}

#[test]
fn writers_and_a_view_stay_right_through_a_run_of_migrations() {
    const MIGRATIONS: [&str; 9] = [
        "ALTER TABLE child ADD extra int NOT NULL DEFAULT 1 CHECK (extra > 0)",
        "CREATE INDEX ON child ((extra + n)) WHERE n > 0",
        "ALTER TABLE child ADD CONSTRAINT link FOREIGN KEY (parent) REFERENCES parent ON DELETE CASCADE NOT VALID",
        "DELETE FROM child WHERE parent NOT IN (SELECT id FROM parent); ALTER TABLE child VALIDATE CONSTRAINT link",
        "ALTER TABLE child ALTER extra TYPE bigint, ADD number serial UNIQUE",
        "BEGIN; SAVEPOINT s; ALTER TABLE child DROP extra, ADD lost text DEFAULT 'x'; ROLLBACK TO s; COMMIT",
        "ALTER TABLE child RENAME extra TO renamed",
        "VACUUM child",
        "ALTER TABLE child DROP renamed, DROP number, DROP CONSTRAINT link",
    ];
    let (database, done) = (in_memory(), AtomicBool::new(false));
    let mut db = connect(&database);
    db.ok("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1); CREATE TABLE child (parent int, n int)");
    db.ok("CREATE LIVE VIEW total AS SELECT count(*), coalesce(sum(n), 0) FROM child");
    let write = || {
        let (mut writer, mut written) = (connect(&database), 0);
        while written < 50 || (written < 400 && !done.load(Relaxed)) {
            writer.ok("INSERT INTO child VALUES (1, 2)");
            written += 1;
        }
        written
    };
    let written: i32 = thread::scope(|scope| {
        let writers = [scope.spawn(write), scope.spawn(write)];
        for migration in MIGRATIONS.iter().cycle().take(4 * MIGRATIONS.len()) {
            db.ok(migration);
            assert_eq!(db.rows("SELECT count = (SELECT count(*) FROM child) FROM total"), ["t"], "{migration}");
        }
        done.store(true, Relaxed);
        writers.map(|writer| writer.join().unwrap()).iter().sum()
    });
    assert_eq!(db.rows("TABLE total"), [format!("{written}|{}", 2 * written)]);
}
