//! A matcher, with a crash before each change to the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use weir_simulation::{SimulatedDisk, seeds};

use super::open;
use crate::driver::{Sql, connect};
use crate::matchers::{MATCHER, SCHEMA, clusters};

/// Each step is one commit, which also counts it. Keys fall, so a name that was chosen afresh would be another.
fn step(number: i32) -> String {
    let (key, earlier) = (100 - number, 102 - number);
    let change = match number % 6 {
        3 => format!("UPDATE people SET (name, born, email) = (SELECT * FROM person({number})) WHERE id = {earlier}"),
        4 => format!("ALTER MATCHER same MATCH (200, {earlier})"),
        5 => "ALTER MATCHER same RETRAIN".to_owned(),
        _ => format!("INSERT INTO people SELECT {key}, * FROM person({})", number % 2),
    };
    format!("{change}; INSERT INTO steps VALUES ({number})")
}

#[test]
fn a_crash_anywhere_leaves_the_clusters_and_names_that_there_would_have_been() {
    for seed in seeds(1) {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let mut db = connect(&open(&disk, false).unwrap());
        db.ok(&format!("{SCHEMA}; CREATE TABLE steps (n int)"));
        db.ok("INSERT INTO people SELECT 200 + n, p.* FROM generate_series(0, 9) n, person(100 + n) p");
        let crashes = Arc::new(Mutex::new(Vec::new()));
        let (taken, mut own) = (crashes.clone(), rng.fork());
        disk.observe(move |_, contents| taken.lock().push(contents.crash(&mut own)));
        db.ok(MATCHER);
        let mut wanted: Vec<BTreeMap<_, _>> = vec![clusters(&mut db, "at first")];
        for number in 0..14 {
            db.ok(&step(number));
            if rng.u8(..5) == 0 {
                db.ok("CHECKPOINT");
            }
            wanted.push(clusters(&mut db, &format!("step {number}")));
        }
        disk.observe(|_, _| {});
        for (number, crashed) in std::mem::take(&mut *crashes.lock()).into_iter().enumerate() {
            let (place, mut db) = (format!("seed {seed}, crash {number}"), connect(&open(&crashed, false).unwrap()));
            db.ok(&MATCHER.replace("MATCHER", "MATCHER IF NOT EXISTS"));
            let again = crashed.crash(&mut rng);
            let steps = db.rows("TABLE steps").len();
            assert_eq!(clusters(&mut db, &place), wanted[steps], "{place}");
            assert_eq!(clusters(&mut connect(&open(&again, false).unwrap()), &place), wanted[steps], "{place}, again");
        }
    }
}
