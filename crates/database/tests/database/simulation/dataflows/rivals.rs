//! A dataflow beside clients that write the same few rows as fast as they can.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use fastrand::Rng;
use weir_simulation::{SimulatedDisk, seeds};

use super::super::crowd::LEVELS;
use super::super::open;
use super::ordeal::{Raise, client};
use crate::driver::Sql;

/// The step reads, dawdles and only then writes, so whatever a client commits in between would be lost.
const SCHEMA: &str = "CREATE STREAM s (k int); CREATE TABLE counters (k int PRIMARY KEY, n int);
    INSERT INTO counters SELECT generate_series(0, 2), 0;
    CREATE PROCEDURE bump(key int) LANGUAGE plpgsql AS $$ DECLARE seen int; BEGIN
        SELECT n INTO seen FROM counters WHERE k = key % 3;
        PERFORM pg_sleep(0.001);
        UPDATE counters SET n = seen + 1 WHERE k = key % 3;
    END $$;
    CREATE DATAFLOW flow (WINDOW w ON s ROWS 1, STEP bump ON w FOR EACH ROW AS CALL bump(NEW.k))
        PARTITION BY (k) WITH (parallelism = 2, on_error = 'skip')";
const BATCHES: usize = 20;

#[test]
fn it_loses_no_update_and_finishes_while_clients_fight_for_its_rows() {
    for seed in seeds(1) {
        let (disk, mut rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let database = open(&disk, true).unwrap();
        let (mut db, is_over, commits) = (client(&database), AtomicBool::new(false), AtomicUsize::new(0));
        db.ok(SCHEMA);
        thread::scope(|scope| {
            let _over = Raise(&is_over);
            for level in LEVELS {
                let (mut db, mut rng, is_over, commits) = (client(&database), rng.fork(), &is_over, &commits);
                scope.spawn(move || {
                    while !is_over.load(SeqCst) {
                        let [a, b] =
                            [(); 2].map(|()| format!("UPDATE counters SET n = n + 1 WHERE k = {}", rng.u8(..3)));
                        match db.attempt(&format!("BEGIN ISOLATION LEVEL {level}; {a}; {b}; COMMIT")) {
                            Ok(_) => drop(commits.fetch_add(1, SeqCst)),
                            Err(error) => {
                                assert!(["40001", "40P01"].contains(&error.code.as_str()), "{error}");
                                db.ok("ROLLBACK");
                            }
                        }
                    }
                });
            }
            for _ in 0..BATCHES {
                db.ok(&format!("INSERT INTO s SELECT {} + generate_series(1, 3)", rng.u8(..)));
            }
            db.ok("CALL sys.drain()");
        });
        let (sum, expected) = ("SELECT sum(n) FROM counters", [(3 * BATCHES + 2 * commits.into_inner()).to_string()]);
        assert_eq!(db.rows(sum), expected, "seed {seed}");
        let mut db = client(&open(&disk.crash(&mut rng), false).unwrap());
        db.ok("CALL sys.drain()");
        assert_eq!(db.rows(sum), expected, "seed {seed}, after a crash");
    }
}
