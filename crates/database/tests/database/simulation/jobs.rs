//! A job whose disk loses power at each of its writes in turn.

use fastrand::Rng;
use weir_simulation::{SimulatedDisk, seeds};

use super::open;
use crate::driver::{Sql, code, connect};
use crate::jobs::eventually;

const SCHEMA: &str = "CREATE TABLE log (step text);
    CREATE JOB j (
        STEP a AS INSERT INTO log VALUES ('a'),
        STEP b AFTER a AS CREATE TABLE made AS SELECT * FROM log WHERE step = 'a',
        STEP c AFTER a AS INSERT INTO log VALUES ('c'),
        STEP d AFTER (b, c) AS INSERT INTO log SELECT step || 'd' FROM made,
        STEP bad AFTER c AS SELECT 1 / 0,
        STEP never AFTER bad AS INSERT INTO log VALUES ('never'),
        STEP alarm ON FAILURE AS INSERT INTO log VALUES (current_setting('job.failed_step'))
    )";

#[test]
fn each_step_commits_once_wherever_the_power_fails() {
    for seed in seeds(1) {
        let mut rng = Rng::with_seed(seed);
        for changes in 0.. {
            let disk = SimulatedDisk::default();
            let mut db = connect(&open(&disk, false).unwrap());
            db.ok(SCHEMA);
            disk.cut_power_after(changes);
            let is_answered = code(db.attempt("RUN JOB j")) == "22012";

            let mut db = connect(&open(&disk.crash(&mut rng), false).unwrap());
            let place = format!("seed {seed}, after {changes} changes");
            if db.rows("SELECT last_run FROM sys.jobs") == [""] {
                assert!(!is_answered && db.rows("TABLE log").is_empty(), "{place}");
                continue;
            }
            eventually(&mut db, "SELECT last_run, last_state, error_step FROM sys.jobs", &["1|failed|bad"]);
            assert_eq!(db.rows("SELECT step FROM log ORDER BY 1"), ["a", "ad", "bad", "c"], "{place}");
            if is_answered {
                break;
            }
        }
    }
}
