//! What savepoints do to portals and to a connection's status.

use weir_database::{Connection, Formats, Status};
use weir_types::Result;

use crate::driver::{Recorder, Sql, alone, code};

fn open(db: &mut Connection, portal: &str, sql: &str) {
    db.prepare("", sql, &[]).unwrap();
    db.bind(portal, "", Formats::TEXT, |_, _| Ok(Vec::new())).unwrap();
}

fn fetch(db: &mut Connection, portal: &str) -> Result<String> {
    let mut recorder = Recorder::default();
    db.execute(portal, 1, &mut recorder).map(|_| recorder.rows.concat())
}

#[test]
fn a_rollback_closes_only_the_portals_that_came_after_its_savepoint() {
    let mut db = alone();
    db.ok("BEGIN; CREATE TABLE t AS SELECT generate_series(1, 3) AS n");
    open(&mut db, "early", "TABLE t");
    assert_eq!(fetch(&mut db, "early").unwrap(), "1");
    db.ok("SAVEPOINT p; DELETE FROM t");
    open(&mut db, "late", "TABLE t");
    db.ok("ROLLBACK TO p");
    assert_eq!(code(fetch(&mut db, "late")), "34000");
    assert_eq!((db.status(), code(fetch(&mut db, "early"))), (Status::Failed, "25P02".to_owned()));
    open(&mut db, "", "ROLLBACK TO p");
    fetch(&mut db, "").unwrap();
    assert_eq!((db.status(), fetch(&mut db, "early").unwrap()), (Status::InTransaction, "2".to_owned()));
    db.ok("COMMIT");
    assert_eq!(code(fetch(&mut db, "early")), "34000");
}

#[test]
fn savepoints_nest_deep() {
    let mut db = alone();
    db.ok("CREATE TABLE t AS SELECT 0 AS n; BEGIN");
    for depth in 0..3000 {
        db.ok(&format!("SAVEPOINT p{depth}; UPDATE t SET n = n + 1"));
    }
    assert_eq!(db.rows("ROLLBACK TO p1234; COMMIT; TABLE t"), ["1234"]);
}
