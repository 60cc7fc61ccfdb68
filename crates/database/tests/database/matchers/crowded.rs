//! Matchers with many rows, many connections, or too little memory.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::{MATCHER, SCHEMA, clusters};
use crate::driver::{Sql, alone, connect, in_memory};
use crate::memory::limited;

fn load(first: i32, last: i32) -> String {
    format!(
        "INSERT INTO people SELECT n, p.*, n / 2 FROM generate_series({first}, {last}) n, person(n / 2, n % 2 = 1) p"
    )
}

#[test]
fn a_search_finds_its_snapshots_rows_while_they_change_and_the_matcher_learns() {
    let (database, is_done) = (in_memory(), AtomicBool::new(false));
    let mut db = connect(&database);
    db.ok(&format!("{SCHEMA}; {}", load(0, 199)));
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut writer = connect(&database);
            for n in (0..3000).take_while(|_| !is_done.load(SeqCst)) {
                let (key, person) = (n * 7 % 200, n % 10);
                let values = format!("(SELECT *, {person} FROM person({person}))");
                writer.ok(&format!("UPDATE people SET (name, born, email, seen) = {values} WHERE id = {key}"));
            }
        });
        db.ok(MATCHER);
        let differing = "SELECT count(*) FROM (SELECT id FROM people WHERE seen = 3) t \
            FULL JOIN find_matches('same', to_jsonb(person(3)), 0) f ON key = id \
            WHERE key IS NULL OR id IS NULL AND score > 0.5";
        for round in 0..60 {
            db.ok(["BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ"][round % 2]);
            let counts = [(); 3].map(|()| db.rows(differing).concat());
            db.ok(if round % 10 == 0 { "COMMIT; ALTER MATCHER same RETRAIN" } else { "COMMIT" });
            is_done.store(counts != ["0"; 3], SeqCst);
            assert_eq!(counts, ["0"; 3], "round {round}");
        }
        is_done.store(true, SeqCst);
    });
    clusters(&mut db, "at the end");
}

#[test]
fn a_step_that_is_stopped_halfway_is_taken_again_in_full() {
    let mut db = alone();
    db.ok(&format!("{SCHEMA}; {}; {MATCHER}", load(0, 3999)));
    for round in 1..=8 {
        // Each of these rows becomes the twin of another person.
        let values = format!("(SELECT *, id / 2 + {round} FROM person(id / 2 + {round}))");
        db.ok(&format!("UPDATE people SET (name, born, email, seen) = {values} WHERE id % 4 = 1"));
        thread::sleep(Duration::from_millis(3 * round));
        db.ok("ALTER MATCHER same PAUSE; ALTER MATCHER same RESUME");
        let split = "SELECT seen FROM people JOIN same ON key = id GROUP BY seen HAVING count(DISTINCT cluster) > 1";
        assert_eq!(db.rows(split).len(), 0, "round {round}");
    }
}

#[test]
fn a_search_that_began_before_an_order_to_learn_shares_the_index() {
    let (database, mut db, budget) = limited(256 << 20);
    db.ok(&format!("{SCHEMA}; {}; {MATCHER}", load(0, 5999)));
    let mut reader = connect(&database);
    reader.ok("BEGIN; DECLARE c CURSOR FOR SELECT key FROM find_matches('same', to_jsonb(person(7))) ORDER BY 1");
    db.ok("ALTER MATCHER same RETRAIN");
    let before = budget.used();
    assert_eq!(reader.rows("FETCH ALL c"), ["14", "15"]);
    assert!(budget.used() < before + (256 << 10));
}

#[test]
fn an_old_snapshot_finds_its_rows_after_the_index_is_built_again() {
    let database = in_memory();
    let (mut db, mut reader) = (connect(&database), connect(&database));
    db.ok(&format!("{SCHEMA}; {}; {MATCHER}", load(0, 99)));
    reader.ok("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM people");
    db.ok("DELETE FROM people WHERE seen = 7; ALTER MATCHER same RETRAIN");
    let search = "SELECT key, cluster FROM find_matches('same', to_jsonb(person(7))) ORDER BY 1";
    assert_eq!(reader.rows(search), ["14|14", "15|14"]);
    assert!(db.rows(search).is_empty());
}

#[test]
fn two_serializable_checks_at_the_point_of_entry_do_not_both_pass() {
    let database = in_memory();
    let mut both = [connect(&database), connect(&database)];
    both[0].ok(&format!("{SCHEMA}; {}; {MATCHER}", load(0, 19)));
    for (key, db) in (100..).zip(&mut both) {
        let new = "FROM person(50) p WHERE NOT EXISTS (SELECT FROM find_matches('same', to_jsonb(p)))";
        db.ok(&format!("BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO people SELECT {key}, * {new}"));
    }
    both[0].ok("COMMIT");
    both[1].fails("COMMIT", "40001");
}

#[test]
fn a_bulk_load_is_clustered_at_once_and_moves_no_name() {
    let mut db = alone();
    db.ok(&format!("{SCHEMA}; {MATCHER}; {}", load(20_000, 20_099)));
    let before = clusters(&mut db, "before");
    db.ok("INSERT INTO people SELECT id - 40000, name, born, email, seen FROM people");
    db.ok(&load(0, 11_999));
    assert_eq!(db.rows("SELECT key FROM find_matches('same', to_jsonb(person(77))) ORDER BY 1"), ["154", "155"]);
    let after = clusters(&mut db, "after");
    assert!(before.iter().all(|(key, name)| after[key] == *name && after[&(key - 40_000)] == *name));
    assert_eq!(db.rows("SELECT rows, clusters, learned_from FROM sys.matchers"), ["12200|6050|12200"]);
}

#[test]
fn a_cluster_of_hundreds_takes_changes_and_writes_only_what_differs() {
    let mut db = alone();
    db.ok(&format!("{SCHEMA}; {}", load(0, 999)));
    db.ok(&format!("INSERT INTO people SELECT n, p.* FROM generate_series(1000, 1899) n, person(9999) p; {MATCHER}"));
    db.ok("CREATE LIVE VIEW moves AS SELECT key FROM CHANGES(same) WHERE _op <> 'update' OR cluster <> 1000");
    db.ok("INSERT INTO people SELECT -1, * FROM person(9999); DELETE FROM people WHERE id = 1500");
    assert_eq!(clusters(&mut db, "changed").values().filter(|name| **name == 1000).count(), 900);
    assert_eq!(db.rows("SELECT * FROM moves ORDER BY 1"), ["-1", "1500"]);
    db.ok("DELETE FROM people WHERE id = 1000");
    assert_eq!(clusters(&mut db, "renamed").values().filter(|name| **name == -1).count(), 899);
}

#[test]
fn a_matcher_that_does_not_fit_fails_alone_and_gives_its_memory_back() {
    let (_database, mut db, budget) = limited(64 << 20);
    db.ok(&format!("{SCHEMA}; {}", load(0, 5999)));
    let mut taken = budget.reservation();
    while budget.check(512 << 10, weir_types::Purpose::Write).is_ok() {
        taken.grow(64 << 10).unwrap();
    }
    let notices = db.ok(MATCHER).notices.concat();
    assert!(notices.starts_with("WARNING: matcher \"same\" has failed"), "{notices}");
    assert_eq!(db.rows("SELECT state, error_code, memory_bytes FROM sys.matchers"), ["failed|53200|0"]);
    db.fails("SELECT * FROM find_matches('same', to_jsonb(person(1)))", "53200");
    db.ok(&load(6000, 6001));
    drop(taken);
    db.ok("ALTER MATCHER same RESUME");
    assert_eq!(clusters(&mut db, "resumed").len(), 6002);
    let (used, own) = (budget.used(), db.rows("SELECT memory_bytes FROM sys.matchers")[0].parse::<usize>().unwrap());
    db.ok("ALTER MATCHER same PAUSE");
    db.ok("DROP MATCHER same");
    // Its thread ends a moment later.
    let is_back = |_| {
        thread::sleep(Duration::from_millis(10));
        budget.used() + own <= used
    };
    assert!(own > 512 << 10 && (0..3000).any(is_back), "{own} of {used}");
}

#[test]
fn doubtful_pairs_follow_the_rows_from_one_call_to_the_next() {
    let mut db = alone();
    db.ok(&format!("{SCHEMA}; {}; {MATCHER}", load(0, 199)));
    let pairs = "SELECT left_key, right_key FROM doubtful_matches('same', margin => 300) \
        WHERE score > 0.5 AND left_key BETWEEN 4 AND 9 ORDER BY 1, 2";
    assert_eq!(db.rows(pairs), ["4|5", "6|7", "8|9"]);
    db.ok("INSERT INTO people SELECT 200, * FROM person(2); DELETE FROM people WHERE id IN (4, 7)");
    db.ok("CALL sys.drain()");
    assert_eq!(db.rows(pairs), ["5|200", "8|9"]);
}

#[test]
fn searches_that_differ_only_in_their_record_share_a_plan() {
    let mut db = alone();
    db.ok(&format!("{SCHEMA}; {}; {MATCHER}", load(0, 19)));
    for name in ["a", "b", "c"] {
        db.ok(&format!("SELECT * FROM find_matches('same', '{{\"name\": \"{name}\"}}', limit => 3)"));
        db.ok("ALTER MATCHER same MATCH (0, 2)");
    }
    assert_eq!(db.rows("SELECT hits FROM sys.plans WHERE statement LIKE 'SELECT * FROM find%'"), ["2"]);
}
