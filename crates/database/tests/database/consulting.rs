//! The digests of tables that functions consult: their memory, and their rows under races.

use std::thread;

use weir_database::{Database, Options};
use weir_types::Budget;

use crate::driver::{Sql, connect, in_memory};

const CALL: &str = "cleanse_address('233 S Wacker Dr, Chicago, IL 60606', reference => 'streets')";
const MEGABYTE: usize = 1 << 20;

#[test]
fn one_digest_is_charged_for_all_connections_and_roles_until_its_table_goes() {
    let budget = Budget::new(64 * MEGABYTE);
    let database = Database::open(Options { budget: budget.clone(), ..Options::default() }).unwrap();
    let (mut db, mut other, query) = (connect(&database), connect(&database), format!("SELECT level FROM {CALL}"));
    db.ok("CREATE TABLE streets AS SELECT '60606' AS postal_code, md5(n::text) AS street FROM generate_series(1, 10000) n");
    db.ok("VACUUM streets");
    db.ok("CREATE ROLE ann; GRANT SELECT ON streets TO ann");
    let before = budget.used();
    let megabytes_added = || (budget.used() + MEGABYTE / 2).saturating_sub(before) / MEGABYTE;

    budget.force(59 * MEGABYTE - before);
    db.fails(&query, "53200");
    budget.release(59 * MEGABYTE - before);
    assert_eq!(megabytes_added(), 0);

    db.ok(&query);
    let one = megabytes_added();
    assert!(one >= 2, "{one}");
    other.ok("CREATE TABLE unrelated (n int); ANALYZE streets; SET ROLE ann");
    other.ok(&query);
    assert_eq!(megabytes_added(), one);

    db.ok("BEGIN; INSERT INTO streets VALUES ('60606', 'S Wacker Dr')");
    assert_eq!(db.rows(&query), ["street"]);
    assert!(megabytes_added() > one);
    db.ok("COMMIT");
    assert_eq!((other.rows(&query), megabytes_added()), (vec!["street".to_owned()], one));
    db.ok("TRUNCATE streets");
    assert_eq!(megabytes_added(), 0);
}

#[test]
fn a_call_agrees_with_its_snapshot_while_the_table_changes() {
    let database = in_memory();
    let mut db = connect(&database);
    db.ok("CREATE TABLE streets AS SELECT '60606' AS postal_code, 1::float8 AS lat, 1 AS lon");
    db.ok("CREATE STREAM events (expected float8); CREATE TABLE one AS SELECT 1 AS n");
    db.ok(&format!("CREATE LIVE VIEW looked_up AS SELECT expected, ({CALL}).lat FROM events"));
    db.ok(&format!("CREATE LIVE VIEW followed AS SELECT ({CALL}).lat FROM one"));
    thread::scope(|scope| {
        for mut reader in [connect(&database), connect(&database)] {
            scope.spawn(move || {
                let query = format!("SELECT s.lat = c.lat AND s.lat = f.lat FROM streets s, followed f, {CALL} c");
                (0..200).for_each(|_| assert_eq!(reader.rows(&query), ["t"]));
            });
        }
        for _ in 0..200 {
            db.ok("UPDATE streets SET lat = lat + 0.25");
            db.ok("INSERT INTO events SELECT lat FROM streets");
        }
    });
    assert_eq!(db.rows("SELECT count(*) FROM looked_up WHERE lat = expected"), ["200"]);
}
