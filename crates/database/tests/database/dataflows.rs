//! What dataflows tell their users beyond a code and a message, and what they do at the limits.

use crate::driver::{Sql, alone};
use crate::memory::limited;

#[test]
fn a_mistake_in_a_step_is_placed() {
    let mut db = alone();
    db.ok("CREATE STREAM s (id int); CREATE TABLE t (id int)");
    let sql = "CREATE DATAFLOW d (STEP a ON s AS SELECT 1, STEP b ON s FOR EACH ROW AS INSERT INTO t VALUES (NEW.idd))";
    let error = db.fails(sql, "42703");
    assert_eq!((error.position, error.context.as_deref()), (sql.find("INSERT"), Some("step \"b\"")));

    let sql = "CREATE DATAFLOW d (STEP a ON s AS INSERT INTO t VALUES (NEW.id))";
    let error = db.fails(sql, "42P01");
    assert_eq!(error.position, sql.find("NEW"));
    assert_eq!(error.hint.as_deref(), Some("Only a step with FOR EACH ROW has NEW."));
}

#[test]
fn waiting_for_a_paused_dataflow_by_name_says_so() {
    let mut db = alone();
    db.ok("CREATE STREAM s (id int); CREATE DATAFLOW d (STEP a ON s AS SELECT 1)");
    assert!(db.ok("CALL sys.drain('d')").notices.is_empty());
    db.ok("ALTER DATAFLOW d PAUSE");
    assert_eq!(db.ok("CALL sys.drain('d')").notices, ["NOTICE: dataflow \"d\" is paused, skipping"]);
    assert!(db.ok("CALL sys.drain()").notices.is_empty());
}

#[test]
fn the_shorthand_names_what_it_makes() {
    let mut db = alone();
    db.ok("CREATE TABLE t (id int)");
    let made = db.ok("INSERT INTO STREAM s SELECT id FROM ISTREAM(t)");
    assert_eq!(made.notices, ["NOTICE: created stream \"s\" and dataflow \"s_flow\""]);
    assert_eq!(
        db.ok("INSERT INTO STREAM s SELECT -id FROM CHANGES(t)").notices,
        ["NOTICE: created dataflow \"s_flow1\""]
    );
    assert_eq!(
        db.ok("INSERT INTO TABLE n SELECT count(*) FROM s KEEP 9 ROWS").notices,
        ["NOTICE: created table \"n\", live view \"n_view\" and dataflow \"n_flow\""]
    );
    assert_eq!(
        db.ok("INSERT INTO TABLE n SELECT max(id) FROM s KEEP 9 ROWS").notices,
        ["NOTICE: created live view \"n_view1\" and dataflow \"n_flow1\""]
    );
}

#[test]
fn a_dataflow_fails_with_the_view_that_feeds_it() {
    let (_database, mut db, _) = limited(8 << 20);
    db.ok("CREATE TABLE t (n int); CREATE LIVE VIEW pairs AS SELECT l.n, r.n AS m FROM t l, t r");
    db.ok("CREATE DATAFLOW d (STEP a ON CHANGES(pairs) AS SELECT 1)");
    assert_eq!(db.rows("SELECT state FROM sys.dataflows"), ["running"]);
    db.ok("INSERT INTO t SELECT generate_series(1, 1000)");
    db.fails("CALL sys.drain('d')", "53200");
    assert_eq!(db.rows("SELECT state FROM sys.dataflows"), ["failed"]);
}
