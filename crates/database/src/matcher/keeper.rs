//! A matcher's worker. Each step takes one snapshot, and commits the clusters as of that, with its place in both inputs.
//!
//! The change stream only says which keys to look at, and the table what they hold. So a step is the same whether its
//! changes come for the first time or again after a crash, and many changes to one row cost one.

use std::sync::{Arc, Weak};
use std::time::Duration;

use hashbrown::HashSet;
use weir_matching::{Decision as Tie, Member};
use weir_parser::ast::Verdict;
use weir_quality::MatchingHost;
use weir_storage::{LockMode, Position, Snapshot, Table};
use weir_types::{Purpose, Reservation, Result, Value};

use super::clusters::{self, Standing};
use super::decisions::{self, Decision};
use super::learned::{self, Learned};
use super::roster::{Keys, Roster};
use super::subject::Subject;
use super::touched::{Region, Touched};
use super::{CHANGES, DECISIONS};
use crate::ddl::changes;
use crate::pipe::{Worker, restart};

/// What the stored clusters rest on: the model's token, the threshold's bits and the change stream.
const BASIS: &str = "basis";
/// With more changes than this, and than this share of the rows, all are clustered again on all threads.
const MANY_CHANGES: usize = 10_000;
const MANY_SHARE: usize = 4;
/// It also wakes for each change. This is only how soon it notices that its owner has lost a right.
const LONGEST_REST: Duration = Duration::from_secs(60);

struct Keeper {
    /// That of its last step.
    roster: Weak<Roster>,
    basis: Option<[i64; 3]>,
    /// The clusters have all the changes, and all the decisions, up to these commits.
    changes_done: Position,
    decisions_done: Position,
    /// The last word on each pair, as of a commit.
    decisions: Vec<Decision>,
    decisions_read: Option<Position>,
    decisions_memory: Reservation,
    /// The version of the catalog in which its owner's rights were last tested.
    version: Option<u64>,
}

pub fn run(worker: &mut Worker) -> Result<()> {
    let floor = |input: usize| worker.consumer(worker.pipe.inputs[input].stream).map(|consumer| consumer.floor());
    let (changes_done, decisions_done) = (floor(CHANGES)?, floor(DECISIONS)?);
    let (basis, (decisions, decisions_read, version)) = (worker.load_numbers(BASIS)?, Default::default());
    let (roster, decisions_memory) = (Weak::new(), worker.session.shared.budget.lasting(Purpose::Write));
    let mut keeper =
        Keeper { roster, decisions_memory, basis, changes_done, decisions_done, decisions, decisions_read, version };
    loop {
        let position = keeper.step(worker)?;
        worker.commit()?;
        worker.is_well();
        worker.reach(position);
        worker.rest(LONGEST_REST)?;
    }
}

impl Keeper {
    /// Gives the commit that it has reached.
    fn step(&mut self, worker: &mut Worker) -> Result<Position> {
        let (roster, store) = (self.choose_roster(worker)?, worker.session.shared.store.clone());
        let subject = self.subject(worker)?;
        let stream = store.table(subject.changes()).ok_or_else(restart)?;
        let (offset, snapshot) = (stream.last_offset(), worker.session.storage().latest());
        // A commit shows its rows a moment before what it does to the catalog, such as a `REVOKE`.
        store.settled();
        self.check_rights(worker, &subject)?;

        let (threshold, position) = (super::threshold(&worker.pipe), snapshot.position());
        let basis = [roster.learned.token.into(), threshold.to_bits() as i64, subject.changes().0.into()];
        let (through, taken, count) = {
            let rows = roster.rows.read();
            (rows.through, rows.offset, rows.keys.len())
        };
        // Only a roster that it has left in step with the clusters can tell a change from none.
        let is_in_step = std::mem::replace(&mut self.roster, Arc::downgrade(&roster)).as_ptr() == Arc::as_ptr(&roster);
        if is_in_step && is_many(offset.saturating_sub(taken), count) {
            // A bulk load has come since the roster was chosen.
            return Err(restart());
        }
        let is_whole = self.basis != Some(basis)
            || (self.changes_done < through && is_many(stream.rows_after(&snapshot, self.changes_done)?, count));
        let start = if is_whole { through } else { through.min(self.changes_done) };
        let mut memory = worker.session.shared.budget.reservation();
        let changes = read_keys(worker, (&subject, &stream, &snapshot), start, &mut memory)?;
        let after = |done: Position| {
            let mut seen = HashSet::new();
            let later = changes.iter().filter(|(commit, key)| *commit > done && seen.insert(key));
            Vec::from_iter(later.map(|(_, key)| key.clone()))
        };
        let mut moved = after(through);
        if !moved.is_empty() {
            moved = roster.follow(&subject, (&snapshot, offset), &moved, &worker.interrupt)?;
        }
        if !is_in_step {
            moved = after(self.changes_done);
        }
        let decided = self.read_decisions(worker, &snapshot)?;
        let has_decided = !decided.is_empty();
        moved.extend(decided);
        if is_whole {
            drop(snapshot);
            self.cluster_all(worker, &subject, &roster, threshold)?;
            worker.save(learned::KEY, &roster.learned.encode()?)?;
            worker.save_numbers(BASIS, &basis)?;
        } else if !moved.is_empty() {
            self.cluster_around(worker, &subject, &roster, (moved, threshold))?;
        }
        if is_whole || !changes.is_empty() {
            worker.release(CHANGES, position)?;
        }
        if has_decided {
            worker.release(DECISIONS, position)?;
        }
        (self.basis, self.changes_done, self.decisions_done) = (Some(basis), position, position);
        Ok(position)
    }

    /// The one that there is, unless it is better built again than brought up to date.
    fn choose_roster(&mut self, worker: &mut Worker) -> Result<Arc<Roster>> {
        let subject = self.subject(worker)?;
        let stream = worker.session.shared.store.table(subject.changes()).ok_or_else(restart)?;
        let is_fit = |roster: &Roster| {
            let (rows, Learned { training, .. }) = (roster.rows.read(), &roster.learned);
            let (waiting, count) = (stream.last_offset().saturating_sub(rows.offset), rows.keys.len());
            *training == super::training(&subject.keeper)
                && !roster.learned.is_outgrown(subject.rows.rows() as usize)
                && !is_many(waiting, count)
                && waiting <= count as u64
                && rows.index.removed() <= count + MANY_CHANGES
        };
        // Learning takes long, and must hold up no DDL.
        worker.post.shelf.obtain(&mut worker.session, &subject, is_fit, |session| session.rollback())
    }

    fn subject(&mut self, worker: &mut Worker) -> Result<Subject> {
        worker.begin()?;
        Subject::lock(&mut worker.session, worker.pipe.end)?;
        // The lock may have meant a wait for DDL.
        worker.check()?;
        let subject = Subject::lock(&mut worker.session, worker.pipe.end)?;
        if !Arc::ptr_eq(&subject.keeper, &worker.pipe) {
            return Err(restart());
        }
        self.check_rights(worker, &subject).map(|()| subject)
    }

    fn check_rights(&mut self, worker: &mut Worker, subject: &Subject) -> Result<()> {
        worker.check()?;
        let version = worker.session.context.catalog.version;
        match self.version.replace(version) {
            Some(tested) if tested == version => Ok(()),
            _ => changes::check_rights(&worker.session, &subject.table),
        }
    }

    /// Gives the keys of the new ones.
    fn read_decisions(&mut self, worker: &mut Worker, snapshot: &Snapshot) -> Result<Vec<Value>> {
        let stream = worker.session.shared.store.table(decisions::stream(&worker.pipe)).ok_or_else(restart)?;
        if self.decisions_read.is_some_and(|read| stream.last_commit() <= read) {
            return Ok(Vec::new());
        }
        self.decisions = decisions::last_words(&mut worker.session, &worker.pipe, snapshot)?;
        self.decisions_read = Some(snapshot.position());
        let new = self.decisions.iter().filter(|decision| decision.commit > self.decisions_done);
        let keys = new.flat_map(|decision| decision.keys.clone()).collect();
        self.decisions.retain(Decision::is_standing);
        self.decisions_memory.fit(size_of_val(&self.decisions[..]))?;
        Ok(keys)
    }

    /// The decisions in force, in the engine's terms.
    fn ties(&self, keys: &Keys) -> Vec<Tie> {
        let tie = |Decision { keys: [left, right], verdict, .. }: &Decision| {
            Some(Tie { left: keys.row(left)?, right: keys.row(right)?, same: *verdict == Verdict::Match })
        };
        self.decisions.iter().filter_map(tie).collect()
    }

    fn cluster_all(&self, worker: &mut Worker, subject: &Subject, roster: &Roster, threshold: f64) -> Result<()> {
        worker.session.rollback()?;
        let (rows, host) = (roster.rows.read(), MatchingHost::new(&worker.session.shared.crew(&worker.interrupt)));
        let mut memory = worker.session.shared.budget.reservation();
        memory.grow(rows.keys.len() * (size_of::<Member>() + clusters::BYTES_PER_ROW))?;
        let pairs = host.outcome(rows.index.pairs(threshold, &host))?;
        let members = rows.index.cluster(&rows.keys.rows(), &pairs, &self.ties(&rows.keys), threshold, &host);
        let members = host.outcome(members)?;
        drop((pairs, host));
        worker.begin()?;
        let stored = subject.clusters(&mut worker.session, LockMode::RowExclusive)?;
        let snapshot = worker.session.storage().latest();
        let (mut scan, mut standing) = (stored.rows.scan(&snapshot), Standing::default());
        while let Some(record) = scan.advance()? {
            standing.add(record, &rows.keys);
        }
        clusters::write(worker, (subject, &stored, &snapshot), &rows.keys, members, standing)
    }

    fn cluster_around(
        &self,
        worker: &mut Worker,
        subject: &Subject,
        roster: &Roster,
        (moved, threshold): (Vec<Value>, f64),
    ) -> Result<()> {
        let stored = subject.clusters(&mut worker.session, LockMode::RowExclusive)?;
        let (snapshot, rows) = (worker.session.storage().latest(), roster.rows.read());
        let touched = Touched::new(&rows, (&stored, &snapshot), threshold, &worker.interrupt);
        let Region { rows: among, pairs, ties, standing } =
            touched.around(&moved, &self.decisions, self.ties(&rows.keys))?;
        let host = MatchingHost::new(&worker.session.shared.crew(&worker.interrupt));
        let members = host.outcome(rows.index.cluster(&among, &pairs, &ties, threshold, &host))?;
        clusters::write(worker, (subject, &stored, &snapshot), &rows.keys, members, standing)
    }
}

fn is_many(changes: u64, rows: usize) -> bool {
    changes > MANY_CHANGES.max(rows / MANY_SHARE) as u64
}

/// The key of each change after `start`, with its commit.
fn read_keys(
    worker: &Worker,
    (subject, stream, snapshot): (&Subject, &Table, &Snapshot),
    mut start: Position,
    memory: &mut Reservation,
) -> Result<Vec<(Position, Value)>> {
    let (consumer, mut keys) = (worker.consumer(worker.pipe.inputs[CHANGES].stream)?, Vec::new());
    while start < snapshot.position() {
        worker.interrupt.check()?;
        let batches = consumer.read(stream, snapshot, start)?;
        // The step lists each key three times over.
        memory.grow(3 * batches.rows.len() * size_of::<(Position, Value)>())?;
        let commit = |record: &weir_storage::Record| Position(record.hidden(0).as_int().unwrap_or_default() as u64);
        keys.extend(batches.rows.iter().map(|record| (commit(record), subject.key(record))));
        start = batches.through;
    }
    Ok(keys)
}
