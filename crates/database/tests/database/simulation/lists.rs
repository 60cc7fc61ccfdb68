//! Clients append to lists and read them. The history must have no anomaly that the isolation level forbids.

use parking_lot::Mutex;
use weir_database::Connection;
use weir_simulation::{Anomaly, AnomalyKind, Attempt, History, Step, seeds};
use weir_types::Result;

use super::crowd::{self, Client, LEVELS, Workload};
use crate::driver::Sql;

/// Lists come into use one after another, so that first appends race too, and reads miss rows that are yet to come.
const LIVE_KEYS: u32 = 4;
const ATTEMPTS_PER_KEY: usize = 12;

struct Lists {
    level: &'static str,
    history: Mutex<History>,
}

impl Workload for Lists {
    const TABLE: (&str, &str) = ("lists", "length");

    fn set_up(&self, db: &mut Connection) {
        db.ok("CREATE TABLE lists (id int PRIMARY KEY, items text NOT NULL, length int NOT NULL)");
    }

    fn transact(&self, client: &mut Client) {
        let (mut steps, first) = (Vec::new(), (self.history.lock().attempts.len() / ATTEMPTS_PER_KEY) as u32);
        let outcome = client.transaction(self.level, |client| {
            for _ in 0..client.rng.u8(1..=4) {
                let key = first + client.rng.u32(..LIVE_KEYS);
                match client.rng.u8(..9) {
                    0..4 => steps.push(Step::Append(key, append(client, key)?)),
                    4..8 => {
                        // By the index, or by a scan.
                        let id = if client.rng.bool() { "id" } else { "id + 0" };
                        let rows = client.run(&format!("SELECT items FROM lists WHERE {id} = {key}"))?;
                        steps.push(Step::Read(key, numbers(&rows.concat())));
                    }
                    _ => drop((client.run("SAVEPOINT s")?, append(client, key)?, client.run("ROLLBACK TO s")?)),
                }
            }
            Ok(())
        });
        self.history.lock().attempts.push(Attempt { client: client.id, steps, outcome });
    }

    fn audit(&self, db: &mut Connection) {
        let mut history = self.history.lock();
        for row in db.rows("SELECT id, items FROM lists") {
            let (key, items) = row.split_once('|').unwrap();
            let before = history.last.insert(key.parse().unwrap(), numbers(items));
            assert!(numbers(items).starts_with(&before.unwrap_or_default()), "list {key} has lost what a start showed");
        }
        assert_eq!(db.rows("SELECT count(*) FROM lists"), [history.last.len().to_string()]);
    }
}

fn append(client: &mut Client, key: u32) -> Result<u64> {
    let number = client.number();
    let set = format!("SET items = lists.items || ' {number}', length = lists.length + 1");
    if client.rng.bool() || client.run(&format!("UPDATE lists {set} WHERE id = {key} RETURNING id"))?.is_empty() {
        client.run(&format!(
            "INSERT INTO lists (id, items, length) VALUES ({key}, '{number}', 1) ON CONFLICT (id) DO UPDATE {set}"
        ))?;
    }
    Ok(number)
}

fn numbers(items: &str) -> Vec<u64> {
    items.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

fn anomaly(seed: u64, level: &'static str) -> Option<Anomaly> {
    let lists = Lists { level, history: Mutex::default() };
    crowd::run(seed, &lists);
    lists.history.into_inner().anomaly()
}

/// `allowed` is the gravest kind that the level allows. Finding it proves that the check can fail at the next level.
fn check(level: &'static str, allowed: Option<AnomalyKind>) {
    let shows_allowed = |seed| {
        let Some(Anomaly { kind, evidence }) = anomaly(seed, level) else { return false };
        assert!(allowed.is_some_and(|allowed| kind >= allowed), "seed {seed}, {level}: {kind:?}\n{evidence}");
        Some(kind) == allowed
    };
    let shown = seeds(2).filter(|seed| shows_allowed(*seed)).count();
    assert!(allowed.is_none() || shown > 0 || (1000..1100).any(shows_allowed), "{level} never showed {allowed:?}");
}

#[test]
fn read_committed_has_read_skew_and_nothing_worse() {
    check(LEVELS[0], Some(AnomalyKind::ReadSkew));
}

#[test]
fn repeatable_read_has_write_skew_and_nothing_worse() {
    check(LEVELS[1], Some(AnomalyKind::WriteSkew));
}

#[test]
fn serializable_has_no_anomaly() {
    check(LEVELS[2], None);
}
