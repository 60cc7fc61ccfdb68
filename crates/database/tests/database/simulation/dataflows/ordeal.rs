//! Playing a script through crashes, and comparing what it sees with a run that has none.
//!
//! The seed decides the script and after how many changes to the disk the power goes, but not the lanes' timing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use weir_database::{Connection, Database};
use weir_simulation::SimulatedDisk;
use weir_types::Result;

use super::super::open;
use super::script::{BAD, Look, Script, Step};
use crate::driver::{Sql, connect, in_memory};

const PROBES: [&str; 3] = ["TABLE tally", "TABLE log", "SELECT origin, target, place, md5(raw) FROM sys.rejects"];
const DISK_FULL: &str = "53100";
const TIMEOUT: &str = "57014";
const DEADLOCK: &str = "40P01";
/// The second is a replay that has stood still for a while.
const PASSING: [&str; 2] = [DEADLOCK, "55006"];
/// Only so that a broken build fails rather than hangs.
const MOST_TRIES: usize = 50;

/// Each probe's rows, sorted.
type Tables = Vec<Vec<String>>;

pub struct Ordeal {
    script: Script,
    /// By step, in the run with no crash.
    expected: BTreeMap<usize, Tables>,
    name: String,
}

impl Ordeal {
    pub fn new(seed: u64, mut script: Script) -> Ordeal {
        script.look();
        let name = format!("seed {seed}, {}", if script.is_weak { "weak" } else { "strong" });
        let mut ordeal = Ordeal { script, expected: BTreeMap::new(), name };
        let mut db = client(&in_memory());
        for number in 0..ordeal.script.steps.len() {
            let seen = ordeal.insist(&mut db, number, &SimulatedDisk::default()).expect("this disk stays on");
            ordeal.expected.extend(seen.map(|tables| (number, tables)));
        }
        ordeal
    }

    /// One life after another, each cut short: while it starts, in a step or between two. The last two only look.
    pub fn crash_again_and_again(mut self) {
        let (mut disk, mut rng, mut next) = (SimulatedDisk::default(), self.script.rng.fork(), 0);
        let steps = self.script.steps.len();
        while next < steps {
            disk.cut_power_after(if rng.u8(..4) == 0 { rng.usize(1..16) } else { rng.usize(16..100) });
            let end = steps.min(next + rng.usize(1..12));
            disk = match open(&disk, rng.bool()) {
                Ok(database) => self.live(database, &disk, &mut next, end, &mut rng),
                Err(_) if disk.is_off() => disk.crash(&mut rng),
                Err(error) => panic!("{}, before step {next}: no start: {error}", self.name),
            };
        }
        for _ in 0..2 {
            disk = self.finish(&disk, steps - 1).crash(&mut rng);
        }
    }

    /// Plays the rest of the script from what a crash would leave before every `stride`th change to the disk.
    pub fn crash_before_each_change(mut self, first: usize, stride: usize) {
        let (disk, done, crashes) = (SimulatedDisk::default(), Arc::new(AtomicUsize::new(0)), Arc::default());
        let (mut rng, steps, taken) = (self.script.rng.fork(), done.clone(), Arc::<Mutex<Vec<_>>>::clone(&crashes));
        disk.observe(move |_, contents| taken.lock().push((contents.crash(&mut rng), steps.load(SeqCst))));
        let mut db = client(&open(&disk, false).unwrap());
        for number in 0..self.script.steps.len() {
            assert!(self.check(&mut db, number, &disk));
            done.store(number + 1, SeqCst);
        }
        drop(db);
        let crashes = std::mem::take(&mut *crashes.lock());
        for (crashed, next) in crashes.into_iter().skip(first).step_by(stride) {
            self.finish(&crashed, next.min(self.script.steps.len() - 1));
        }
    }

    /// Plays the steps from `next` to `end`, or until the power goes. Gives what is left on the disk.
    fn live(
        &self,
        database: Database,
        disk: &SimulatedDisk,
        next: &mut usize,
        end: usize,
        rng: &mut Rng,
    ) -> SimulatedDisk {
        let (mut db, is_over) = (client(&database), AtomicBool::new(false));
        let (janitor, own) = ((rng.u8(..4) == 0).then(|| client(&database)), rng.fork());
        let left = thread::scope(|scope| {
            let _over = Raise(&is_over);
            if let Some(janitor) = janitor {
                scope.spawn(|| tidy(janitor, own, disk, &is_over));
            }
            while *next < end {
                if rng.u8(..if self.script.is_cramped { 2 } else { 12 }) == 0 {
                    disk.leave_room(Some(rng.usize(..2000)));
                }
                if !self.check(&mut db, *next, disk) {
                    break;
                }
                *next += 1;
                thread::sleep(Duration::from_micros(rng.u64(..3000)));
            }
            match rng.u8(..8) {
                0 => None,
                1 | 2 => Some(disk.copy()),
                _ => Some(disk.crash(rng)),
            }
        });
        left.iter().for_each(|_| disk.cut_power_after(0));
        drop((db, database));
        // It has been closed, unless the power went first.
        left.unwrap_or_else(|| disk.crash(rng))
    }

    /// Gives the disk as it was before the database closed.
    fn finish(&self, disk: &SimulatedDisk, next: usize) -> SimulatedDisk {
        let opened = open(disk, false);
        let mut db =
            client(&opened.unwrap_or_else(|error| panic!("{}, before step {next}: no start: {error}", self.name)));
        (next..self.script.steps.len()).for_each(|number| assert!(self.check(&mut db, number, disk)));
        disk.copy()
    }

    /// False if the power has gone first.
    fn check(&self, db: &mut Connection, number: usize, disk: &SimulatedDisk) -> bool {
        let seen = self.insist(db, number, disk);
        seen.inspect(|seen| assert_eq!(seen.as_ref(), self.expected.get(&number), "{}, step {number}", self.name))
            .is_some()
    }

    /// Does a step as an operator would, who makes room on a full disk. `None` if the power has gone.
    fn insist(&self, db: &mut Connection, number: usize, disk: &SimulatedDisk) -> Option<Option<Tables>> {
        let (mut was_full, mut tries) = (false, 0);
        loop {
            tries += 1;
            let resumed = if was_full { resume(db) } else { Ok(()) };
            let error = match resumed.and_then(|()| self.perform(db, number)) {
                Ok(seen) => return Some(seen),
                Err(error) => error,
            };
            assert!(tries < MOST_TRIES, "{}, step {number}: it keeps failing: {error:?}", self.name);
            match error.code.as_str() {
                code if code != TIMEOUT && disk.is_off() => return None,
                DISK_FULL => {
                    disk.leave_room(None);
                    was_full = true;
                }
                code => assert!(PASSING.contains(&code), "{}, step {number}: {error:?}", self.name),
            }
            drop(db.attempt("ROLLBACK"));
        }
    }

    fn perform(&self, db: &mut Connection, number: usize) -> Result<Option<Tables>> {
        match &self.script.steps[number] {
            Step::Repeatable(sql) => drop(db.attempt(sql)?),
            Step::Once(sql) if !was_played(db, number)? => {
                db.attempt(&format!("{sql}; INSERT INTO played VALUES ({number})"))?;
            }
            Step::Once(_) => {}
            Step::Look(look) => return self.look(db, look, number).map(Some),
        }
        Ok(None)
    }

    fn look(&self, db: &mut Connection, look: &Look, number: usize) -> Result<Tables> {
        loop {
            match db.attempt("CALL sys.drain()") {
                Err(error) if look.skips && error.code.as_str() == BAD => db.attempt("ALTER DATAFLOW flow SKIP")?,
                Err(error) if look.error == Some(error.code.as_str()) => break,
                Err(error) => return Err(error),
                Ok(_) => break assert_eq!(look.error, None, "{}, step {number}", self.name),
            };
        }
        let counts = db.attempt("SELECT n, (SELECT count(*) FROM sys.rejects) FROM total")?.rows;
        assert_eq!(counts, [format!("{}|{}", look.counts.0, look.counts.1)], "{}, step {number}", self.name);
        let mut tables = PROBES.iter().map(|sql| Ok(db.attempt(sql)?.rows)).collect::<Result<Tables>>()?;
        tables.iter_mut().for_each(|rows| rows.sort());
        Ok(tables)
    }
}

/// Sets its flag when dropped, so that a failed assertion ends the other thread too.
pub struct Raise<'a>(pub &'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// Its timeout is there so that a broken build fails rather than hangs.
pub fn client(database: &Database) -> Connection {
    let mut db = connect(database);
    drop(db.attempt("SET statement_timeout = '60s'"));
    db
}

fn was_played(db: &mut Connection, number: usize) -> Result<bool> {
    let sql = match number {
        0 => "SELECT 1 WHERE to_regclass('played') IS NOT NULL".to_owned(),
        _ => format!("SELECT 1 FROM played WHERE step = {number}"),
    };
    Ok(!db.attempt(&sql)?.rows.is_empty())
}

fn resume(db: &mut Connection) -> Result<()> {
    let failed = db.attempt(&format!("SELECT name FROM sys.dataflows WHERE error_code = '{DISK_FULL}'"))?.rows;
    failed.iter().try_for_each(|name| db.attempt(&format!("ALTER DATAFLOW {name} RESUME")).map(drop))
}

/// Checkpoints, merges, retention and compaction, beside whatever the script does.
fn tidy(mut db: Connection, mut rng: Rng, disk: &SimulatedDisk, is_over: &AtomicBool) {
    while !is_over.load(SeqCst) {
        if let Err(error) = db.attempt(if rng.u8(..3) == 0 { "CHECKPOINT" } else { "VACUUM" }) {
            assert!(disk.is_off() || [DISK_FULL, DEADLOCK].contains(&error.code.as_str()), "{error:?}");
        }
        thread::sleep(Duration::from_millis(rng.u64(..10)));
    }
}
