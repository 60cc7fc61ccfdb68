//! `Idempotency-Key`.

use std::io::Read;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;

use super::{Answer, Site, Web};

const CALLS: &str = "CREATE STREAM calls (id int CHECK (id > 0)); GRANT INSERT ON calls TO clerk";
const PATH: &str = "/v1/streams/calls";
const IDS: &str = "SELECT id FROM calls ORDER BY _offset";

/// Says whether the key was known.
#[track_caller]
fn post(web: &Web, key: &str, id: usize) -> bool {
    let answer = web.with("Idempotency-Key", key).post(PATH, format!("{{\"id\":{id}}}"));
    let is_replayed = answer.header("idempotent-replayed") == Some("true");
    assert_eq!(answer.ok(), json!({"rows": 1, "rejected": 0}));
    is_replayed
}

#[test]
fn a_key_is_of_one_role_one_stream_and_one_body() {
    let mut site = Site::new(&format!("{CALLS}; CREATE STREAM others (id int)"));
    let keyed = site.web.with("Idempotency-Key", "a");
    keyed.post(PATH, "{\"id\":0}").fails(400, "23514", "check");
    assert_eq!([post(&site.web, "a", 1), post(&site.web, "a", 1), post(&site.web, "\"a\"", 1)], [false, true, true]);
    keyed.post(PATH, "{\"id\":2}").fails(422, "42710", "another body");
    assert_eq!([post(&site.clerk(), "a", 3), post(&site.web, "A", 1)], [false, false]);
    keyed.post("/v1/streams/others", "{\"id\":4}").ok();
    assert_eq!(site.run(IDS), "1; 3; 1");
    for key in ["", &"k".repeat(256), "schlüssel"] {
        site.web.with("Idempotency-Key", key).post(PATH, "{}").fails(400, "22023", "1 to 255");
    }
    site.run("REVOKE INSERT ON calls FROM clerk");
    site.clerk().with("Idempotency-Key", "a").post(PATH, "{\"id\":3}").fails(403, "42501", "calls");
}

#[test]
fn keys_last_as_long_as_their_stream() {
    let mut site = Site::new(CALLS);
    assert!(!post(&site.web, "in a checkpoint", 1));
    site.run("CHECKPOINT");
    assert!(!post(&site.web, "in the log", 2));
    site.run("TRUNCATE calls; ALTER STREAM calls ADD COLUMN note text; BEGIN; DROP STREAM calls; ROLLBACK");
    site.crash_and_restart();
    assert!(post(&site.web, "in a checkpoint", 1) && post(&site.web, "in the log", 2));
    site.run("DROP STREAM calls; CREATE UNLOGGED STREAM calls (id int)");
    assert_eq!([post(&site.web, "in the log", 2), post(&site.web, "in the log", 2)], [false, true]);
    site.crash_and_restart();
    assert!(!post(&site.web, "in the log", 2));
    assert_eq!(site.run(IDS), "2");
}

#[test]
fn a_key_expires() {
    let mut site = Site::new(&format!("{CALLS}; ALTER ROLE clerk SET weir.idempotency_timeout = '1ms'"));
    assert!(!post(&site.clerk(), "a", 1));
    site.run("SELECT pg_sleep(0.01); ALTER ROLE clerk RESET weir.idempotency_timeout");
    assert_eq!([post(&site.clerk(), "a", 2), post(&site.clerk(), "a", 2)], [false, true]);
}

#[test]
fn only_its_own_keys_push_out_those_of_a_role() {
    // 2,048 keys fit in this much.
    let site =
        Site::with(&["--memory", "32MB"], "CREATE UNLOGGED STREAM calls (id int); GRANT INSERT ON calls TO clerk");
    assert!(!post(&site.clerk(), "mine", 1));
    (1..=2112).for_each(|id| assert!(!post(&site.web, &id.to_string(), id)));
    assert_eq!(
        [post(&site.web, "65", 65), post(&site.web, "60", 60), post(&site.clerk(), "mine", 1)],
        [true, false, true]
    );
}

#[test]
fn requests_with_one_key_wait_for_the_first() {
    let mut site = Site::new(&format!(
        "{CALLS}; ALTER ROLE weir SET default_transaction_isolation = 'serializable';
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN IF NEW.id = 1 THEN PERFORM pg_advisory_xact_lock(1); END IF; RETURN NEW; END';
        CREATE TRIGGER hold BEFORE INSERT ON calls FOR EACH ROW EXECUTE FUNCTION hold(); SELECT pg_advisory_lock(1)"
    ));
    let keyed = site.web.with("Idempotency-Key", "a");
    let waiting = [(); 6].map(|()| keyed.send(PATH, b"{\"id\":1}"));
    site.wait_until(
        "SELECT count(*) FROM pg_stat_activity WHERE query = 'INSERT INTO calls' AND state = 'active'",
        "6",
    );
    assert!(!post(&site.clerk(), "a", 2) && !post(&site.web, "b", 3));
    site.run("SELECT pg_advisory_unlock(1)");
    let answers = waiting.map(Answer::read);
    assert_eq!(answers.iter().filter(|it| it.header("idempotent-replayed").is_none()).count(), 1);
    answers.into_iter().for_each(|answer| assert_eq!(answer.ok()["rows"], 1));
    assert_eq!(site.run(IDS), "2; 3; 1");
}

#[test]
fn producers_that_retry_through_crashes_add_each_batch_once() {
    let (mut site, next) = (Site::new(CALLS), AtomicUsize::new(1));
    let body = |batch: usize| String::from_iter((0..20).map(|row| format!("{{\"id\":{}}}\n", 20 * batch + row)));
    let send =
        |web: &Web, batch: usize| web.with("Idempotency-Key", &batch.to_string()).send(PATH, body(batch).as_bytes());
    for round in 1..=3 {
        let answered = Vec::from_iter((0..4).map(|_| send(&site.web, next.fetch_add(1, Relaxed))));
        answered.into_iter().for_each(|socket| drop(Answer::read(socket).ok()));
        assert_eq!(
            site.run("SELECT count(*) FROM calls"),
            (20 * (next.load(Relaxed) - 1)).to_string(),
            "round {round}"
        );
        // The crash finds these at every stage: unread, running, committed and answered.
        let mut pending = Vec::from_iter((0..24).map(|_| send(&site.web, next.fetch_add(1, Relaxed))));
        pending[4 * round].read_exact(&mut [0]).unwrap();
        site.crash_and_restart();
        (1..next.load(Relaxed)).for_each(|batch| assert_eq!(Answer::read(send(&site.web, batch)).ok()["rows"], 20));
    }
    let batches = next.into_inner() - 1;
    let counts = site.run("SELECT count(*), count(DISTINCT id), count(DISTINCT _batch) FROM calls");
    assert_eq!(counts, format!("{0}|{0}|{batches}", 20 * batches));
}
