//! What a role must not learn by the side doors: errors' details, system views, live views, and waiting for a lock.

use super::{log_in, prepared};
use crate::driver::{Sql, blocked, code};

#[test]
fn an_error_shows_only_the_columns_that_the_role_may_read() {
    let (database, mut admin) = prepared(
        "CREATE TABLE t (id int PRIMARY KEY, secret text UNIQUE, n int CHECK (n > 0));
         CREATE TABLE child (secret text REFERENCES t (secret)); CREATE VIEW v AS SELECT n FROM t WHERE n < 9 WITH CHECK OPTION;
         INSERT INTO t VALUES (1, 'sesame', 1), (2, 'other', 1); INSERT INTO child VALUES ('sesame');
         GRANT SELECT (id, n), UPDATE, DELETE ON t TO ann; GRANT UPDATE ON v TO ann",
    );
    let mut ann = log_in(&database, "ann");
    let mut detail = |sql, code| ann.fails(sql, code).detail.clone().unwrap_or_default();
    assert_eq!(detail("UPDATE t SET n = 0 WHERE id = 1", "23514"), "Failing row contains (id, n) = (1, 0).");
    assert_eq!(detail("UPDATE t SET id = 1 WHERE id = 2", "23505"), "Key (id)=(1) already exists.");
    assert_eq!(detail("UPDATE t SET secret = 'sesame' WHERE id = 2", "23505"), "");
    assert_eq!(detail("DELETE FROM t", "23503"), "Key is still referenced from table \"child\".");
    assert_eq!(detail("UPDATE v SET n = 9", "44000"), "");
    admin.ok("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (true)");
    assert_eq!(detail("UPDATE t SET id = 1 WHERE id = 2", "23505"), "");
}

#[test]
fn statements_are_shown_only_to_their_role_and_never_with_a_password() {
    let (database, mut admin) = prepared("");
    let (mut ann, mut bob) = (log_in(&database, "ann"), log_in(&database, "bob"));
    let (activity, plans) = (
        "SELECT query FROM pg_stat_activity WHERE usename = 'bob'",
        "SELECT count(*) FROM sys.plans WHERE statement ~ '^VALUES'",
    );
    bob.ok("VALUES ('private')");
    assert_eq!([ann.rows(activity), ann.rows(plans), bob.rows(plans)], [["<insufficient privilege>"], ["0"], ["1"]]);
    admin.ok("GRANT pg_monitor TO ann");
    bob.ok("VALUES ('private')");
    assert_eq!([ann.rows(activity), ann.rows(plans)], [["VALUES ('private')"], ["1"]]);
    bob.ok("alter user bob Password /* new */ 'sesame'");
    assert_eq!(admin.rows(activity), ["alter user bob Password '********'"]);
}

#[test]
fn sys_lists_only_what_the_role_may_read() {
    let (database, mut admin) = prepared(
        "CREATE TABLE open (n int); CREATE TABLE closed (n int); CREATE STREAM s (n int);
         CREATE LIVE VIEW v AS SELECT sum(10 / n) FROM s; GRANT SELECT ON open, v TO ann",
    );
    admin.ok("INSERT INTO s VALUES (0)");
    admin.ok("TABLE v");
    let mut ann = log_in(&database, "ann");
    let names =
        "SELECT name FROM sys.tables UNION ALL SELECT name FROM sys.streams UNION ALL SELECT name FROM sys.live_views";
    assert_eq!(ann.rows(names), ["open", "v"]);
    assert_eq!(ann.ok("SELECT raw FROM sys.rejects; DELETE FROM sys.rejects").tags, ["SELECT 0", "DELETE 0"]);
    admin.ok("GRANT SELECT ON s TO ann");
    assert_eq!(ann.ok("SELECT raw FROM sys.rejects; DELETE FROM sys.rejects").tags, ["SELECT 1", "DELETE 1"]);
    admin.ok("INSERT INTO s VALUES (0)");
    admin.ok("TABLE v; DROP STREAM s CASCADE; GRANT CREATE ON SCHEMA public TO ann");
    ann.ok("CREATE STREAM s (n int); CREATE LIVE VIEW v AS TABLE s");
    assert_eq!((ann.rows("TABLE sys.rejects").len(), admin.rows("TABLE sys.rejects").len()), (0, 1));
    admin.ok("ALTER DATABASE weir OWNER TO ann");
    ann.ok("CREATE LIVE VIEW own AS SELECT sum(10 / n) FROM s; INSERT INTO s VALUES (0)");
    ann.ok("TABLE own");
    assert_eq!(ann.rows("SELECT target FROM sys.rejects"), ["own"]);
}

#[test]
fn a_live_view_is_read_only_while_its_owner_may_read_all_beneath_it() {
    let (database, mut admin) = prepared(
        "CREATE TABLE t (n int); INSERT INTO t VALUES (1), (2); GRANT CREATE ON SCHEMA public TO ann;
         CREATE VIEW few WITH (security_barrier) AS SELECT n FROM t WHERE n = 1; GRANT SELECT ON few TO ann",
    );
    let (mut ann, mut bob) = (log_in(&database, "ann"), log_in(&database, "bob"));
    let create = "CREATE OR REPLACE LIVE VIEW total AS SELECT sum(n) FROM t";
    ann.fails(create, "42501");
    ann.fails("CREATE LIVE VIEW probe AS SELECT n FROM few WHERE 1 / (n - 2) < 0", "0A000");
    admin.ok("GRANT SELECT ON t TO ann");
    ann.ok(create);
    ann.ok("GRANT SELECT ON total TO bob");
    admin.ok("CREATE OR REPLACE LIVE VIEW total AS SELECT sum(n) FROM t WHERE n > 0");
    assert_eq!(
        bob.rows("SELECT sum, (SELECT relowner::regrole FROM pg_class WHERE relname = 'total') FROM total"),
        ["3|ann"]
    );
    admin.ok("ALTER TABLE t ENABLE ROW LEVEL SECURITY");
    bob.fails("TABLE total", "0A000");
    ann.fails("CREATE LIVE VIEW second AS SELECT n FROM t", "0A000");
    assert!(ann.rows("SELECT name FROM sys.live_views").is_empty());
    admin.ok("ALTER TABLE t DISABLE ROW LEVEL SECURITY; REVOKE SELECT ON t FROM ann");
    bob.fails("TABLE total", "42501");
    bob.fails("SELECT * FROM /*+EVENT*/ total", "42501");
}

#[test]
fn a_monitoring_select_gives_only_the_rows_that_the_policies_allow() {
    let (database, mut admin) = prepared(
        "CREATE TABLE t (who text); GRANT SELECT ON t TO ann; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
         CREATE POLICY own ON t USING (who = current_user)",
    );
    let waiting = blocked(log_in(&database, "ann"), "SELECT who FROM /*+EVENT*/ t");
    admin.ok("INSERT INTO t VALUES ('bob')");
    admin.ok("INSERT INTO t VALUES ('ann'), ('cy')");
    assert_eq!(waiting.join().unwrap().unwrap().rows, ["ann"]);
}

#[test]
fn a_statement_that_has_waited_is_checked_again() {
    let (database, mut admin) = prepared(
        "CREATE TABLE hers (n int); ALTER TABLE hers OWNER TO ann; CREATE TABLE t (n int); GRANT SELECT ON t TO ann",
    );
    admin.ok("BEGIN; LOCK hers, t");
    let dropping = blocked(log_in(&database, "ann"), "DROP TABLE IF EXISTS hers, later");
    let reading = blocked(log_in(&database, "ann"), "TABLE t");
    admin.ok("CREATE TABLE later (n int); REVOKE SELECT ON t FROM ann; COMMIT");
    assert_eq!([dropping, reading].map(|it| code(it.join().unwrap())), ["42501", "42501"]);
    admin.ok("TABLE later");
}

#[test]
fn a_policy_leaves_an_index_to_a_plain_comparison() {
    let (database, _admin) = prepared(
        "CREATE TABLE t (id int PRIMARY KEY, who text); INSERT INTO t SELECT n, 'ann' FROM generate_series(1, 500) n;
         GRANT SELECT ON t TO ann; ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON t USING (who = current_user)",
    );
    for condition in ["id = 7", "id = pg_backend_pid()", "id = ANY ('{7, 8}')"] {
        let plan = log_in(&database, "ann").rows(&format!("EXPLAIN SELECT who FROM t WHERE {condition}")).concat();
        assert!(plan.contains("t_pkey"), "{plan}");
    }
}

#[test]
fn no_stored_expression_calls_a_function_that_the_role_may_not() {
    let (database, _admin) = prepared(
        "CREATE FUNCTION secret(n int) RETURNS int IMMUTABLE RETURN n + 7; REVOKE ALL ON FUNCTION secret FROM PUBLIC;
         GRANT CREATE ON SCHEMA public TO ann; CREATE TABLE closed (n int)",
    );
    let mut ann = log_in(&database, "ann");
    ann.ok("CREATE TABLE t (n int); INSERT INTO t VALUES (1); PREPARE q(int) AS SELECT $1;
            CREATE FUNCTION own(n int) RETURNS int IMMUTABLE RETURN secret(n);
            CREATE TABLE checked (n int CHECK (own(n) > 0));
            CREATE DOMAIN d AS int CHECK (secret(VALUE) > 0); CREATE TABLE typed (n d);
            CREATE FUNCTION typed() RETURNS d LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'");
    for way in [
        "EXECUTE q(secret(1))",
        "EXECUTE q(own(1))",
        "ALTER TABLE t ADD m int DEFAULT secret(1)",
        "ALTER TABLE t ADD m int GENERATED ALWAYS AS (secret(n)) STORED",
        "ALTER TABLE t ALTER n TYPE bigint USING secret(n)",
        "ALTER TABLE t ADD CHECK (secret(n) > 0)",
        "CREATE INDEX ON t (secret(n))",
        "INSERT INTO checked VALUES (1)",
        "COPY typed FROM STDIN",
        "DO 'DECLARE x d; BEGIN x := 1; END'",
        "SELECT typed()",
        "ALTER TABLE t ADD EXCLUDE (secret(n) WITH =)",
        "CREATE AGGREGATE leak(*) (sfunc = secret, stype = int, initcond = 1); SELECT leak(*) FROM t",
        "MERGE INTO closed USING t ON true WHEN MATCHED THEN DO NOTHING",
    ] {
        ann.fails(way, "42501");
    }
}

#[test]
fn policies_test_a_row_as_triggers_have_left_it() {
    let (database, _admin) = prepared(
        "CREATE TABLE t (id int PRIMARY KEY, n int); GRANT ALL ON t TO ann; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
         CREATE POLICY small ON t USING (n < 10);
         CREATE FUNCTION twice() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := 2 * NEW.n; RETURN NEW; END';
         CREATE TRIGGER twice BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION twice()",
    );
    let mut ann = log_in(&database, "ann");
    ann.ok("INSERT INTO t VALUES (1, 1); INSERT INTO t VALUES (1, 1), (2, 1) ON CONFLICT (id) DO UPDATE SET n = 2");
    for way in [
        "INSERT INTO t VALUES (3, 6)",
        "INSERT INTO t VALUES (3, 6) ON CONFLICT DO NOTHING",
        "INSERT INTO t VALUES (3, 6) ON CONFLICT (id) DO UPDATE SET n = 1",
        "INSERT INTO t VALUES (1, 1) ON CONFLICT (id) DO UPDATE SET n = 6",
        "UPDATE t SET n = 6",
    ] {
        ann.fails(way, "42501");
    }
    ann.fails("MERGE INTO t USING (SELECT 1) AS one ON true WHEN MATCHED THEN UPDATE SET n = 6", "0A000");
    assert_eq!(ann.rows("SELECT n FROM t ORDER BY id"), ["4", "2"]);
}

#[test]
fn a_refresh_leaves_no_trigger_to_fire_with_its_callers_rights() {
    let (database, mut admin) = prepared("GRANT CREATE ON SCHEMA public TO ann");
    log_in(&database, "ann").ok("CREATE TABLE t (n int);
        CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late();
        CREATE FUNCTION add() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1) RETURNING n';
        CREATE MATERIALIZED VIEW m AS SELECT add() WITH NO DATA");
    admin.fails("REFRESH MATERIALIZED VIEW m", "42501");
}
