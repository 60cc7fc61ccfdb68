//! Which files `COPY` may use.

use std::fs;

use tempfile::TempDir;
use weir_database::{Database, Files, Options};

use crate::driver::{Sql, connect};

#[test]
fn copy_stays_under_the_folders_that_it_was_given() {
    let root = TempDir::new().unwrap();
    let (allowed, outside) = (root.path().join("allowed"), root.path().join("outside.txt"));
    fs::create_dir(&allowed).unwrap();
    fs::write(&outside, "9\n").unwrap();
    std::os::unix::fs::symlink(&outside, allowed.join("link")).unwrap();
    let database =
        Database::open(Options { files: Files::Under(vec![allowed.clone()]), ..Options::default() }).unwrap();
    let mut db = connect(&database);
    db.ok("CREATE TABLE t AS SELECT 1 AS a; COPY t TO 't.txt'; COPY t FROM 't.txt'");
    assert_eq!(fs::read_to_string(allowed.join("t.txt")).unwrap(), "1\n");
    for name in [outside.to_str().unwrap(), "../outside.txt", "../missing.txt", "link"] {
        db.fails(&format!("COPY t FROM '{name}'"), "42501");
        db.fails(&format!("COPY t TO '{name}'"), "42501");
    }
    db.fails("COPY t FROM 'missing.txt'", "58P01");
    assert_eq!(db.rows("TABLE t"), ["1", "1"]);
    assert_eq!(fs::read_to_string(outside).unwrap(), "9\n");
}
