//! A model that is replaced under a live view, with a crash before each change to the disk.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use fastrand::Rng;
use parking_lot::Mutex;
use weir_simulation::{SimulatedDisk, seeds};

use super::open;
use crate::driver::{Sql, connect};

#[test]
fn a_crash_anywhere_leaves_a_whole_model_that_its_view_agrees_with() {
    let train = |number: usize| {
        format!(
            "CREATE OR REPLACE MODEL m WITH (type = 'text_classifier', target = 'label')
                AS SELECT word, word || {number} AS label FROM words; INSERT INTO steps VALUES ({number})"
        )
    };
    for seed in seeds(1) {
        let (disk, rng) = (SimulatedDisk::default(), Rng::with_seed(seed));
        let mut db = connect(&open(&disk, false).unwrap());
        db.ok(
            "CREATE TABLE steps (n int); CREATE TABLE words (word text); INSERT INTO words VALUES ('card'), ('loan')",
        );
        db.ok(&format!("CREATE STREAM calls (word text); INSERT INTO calls VALUES ('loan'); {}", train(0)));
        db.ok("CREATE LIVE VIEW heard AS SELECT predict('m', word), count(*) FROM calls GROUP BY 1");
        let (crashes, acknowledged) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicUsize::new(0)));
        let (taken, last, mut rng) = (crashes.clone(), acknowledged.clone(), rng);
        disk.observe(move |_, contents| taken.lock().push((last.load(SeqCst), contents.crash(&mut rng))));
        for number in 1..5usize {
            db.ok(&train(number));
            acknowledged.store(number, SeqCst);
            if number.is_multiple_of(2) {
                db.ok("CHECKPOINT");
            }
        }
        disk.observe(|_, _| {});
        for (acknowledged, crashed) in std::mem::take(&mut *crashes.lock()) {
            let mut db = connect(&open(&crashed, false).unwrap());
            let last = db.rows("TABLE steps").len() - 1;
            assert!(last >= acknowledged, "seed {seed}");
            assert_eq!(
                db.rows("SELECT predict('m', 'card'), * FROM heard"),
                [format!("card{last}|loan{last}|1")],
                "seed {seed}"
            );
        }
    }
}
