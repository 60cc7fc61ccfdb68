//! The work that happens by itself: merges, compaction and retention, ticks, the upkeep of indexes and the log, checkpoints.
//!
//! Each has its own thread, so that a long checkpoint neither lets deltas grow nor leaves a commit unflushed.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use weir_types::{Error, Interrupt, Result, SqlState, Timestamp, Value};

use crate::rows::Urgency;
use crate::store::Shared;
use crate::transaction::Compaction;
use crate::{
    Access, GROUP_ROWS, LockMode, Part, Position, Table, TableId, TableKind, Transaction, capture, checkpoint,
};

/// Also the longest that a commit nobody waits for goes unflushed.
const ROUND: Duration = Duration::from_millis(50);
/// A stream with a briefer retention is looked at in each round.
const RETENTION_EVERY: Duration = Duration::from_secs(1);
const TICK_EVERY: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);
/// Retention gives way to DDL rather than keep merges waiting.
const LOCK_PATIENCE: Duration = Duration::from_millis(100);
/// Groups that are written evenly come due together, and their merges are spread over rounds by this much each.
const RIPE_WORK: Duration = Duration::from_millis(8);
/// How long each round may spend on groups with few changes.
const QUIET_WORK: Duration = Duration::from_millis(5);
/// After a compaction that has been thwarted, the next waits twice as long, up to this many times [`RETENTION_EVERY`].
const LONGEST_RESPITE: u32 = 64;
/// The most rows that one transaction expires.
const EXPIRED_AT_ONCE: i64 = 2 * GROUP_ROWS as i64;

/// Dropping it stops the threads and waits for them.
pub(crate) struct Background {
    interrupt: Interrupt,
    threads: Vec<JoinHandle<()>>,
}

impl Background {
    pub fn start(shared: &Arc<Shared>) -> Result<Background> {
        let mut background = Background { interrupt: Interrupt::default(), threads: Vec::new() };
        if !shared.options.background {
            return Ok(background);
        }
        let (mut checked, mut oldest, mut respites) = (Instant::now(), HashMap::new(), HashMap::new());
        background.spawn("weir-merge", shared, move |shared, interrupt| {
            let is_due = checked.elapsed() >= RETENTION_EVERY;
            // A full disk stops retention, and must not stop merges.
            expire_due(shared, &mut oldest, if is_due { Duration::MAX } else { RETENTION_EVERY })
                .unwrap_or_else(|error| tracing::warn!("could not expire rows: {error}"));
            if is_due {
                checked = Instant::now();
                compact_due(shared, &mut respites);
                for view in shared.all_tables().iter().filter(|table| table.feed().is_some()) {
                    capture::append_waiting(shared, view)
                        .unwrap_or_else(|error| tracing::warn!("could not append a live view's changes: {error}"));
                }
            }
            let start = Instant::now();
            merge_due(shared, |urgency| {
                let allowance = match urgency {
                    Urgency::Full => Duration::MAX,
                    Urgency::Ripe => RIPE_WORK,
                    Urgency::Quiet => QUIET_WORK,
                };
                interrupt.check().is_ok() && start.elapsed() < allowance
            })
        })?;
        background.spawn("weir-index", shared, |shared, interrupt| {
            shared.all_tables().iter().for_each(|table| tidy_indexes(shared, table, false, interrupt));
            Ok(())
        })?;
        // The time has passed while the store was closed, too. A failure is reported by the next round.
        let (_, mut ticked) = (shared.tick_for_views(), Instant::now());
        background.spawn("weir-tick", shared, move |shared, _| {
            if ticked.elapsed() + ROUND < TICK_EVERY {
                return Ok(());
            }
            ticked = Instant::now();
            shared.tick_for_views()
        })?;
        if shared.files.is_none() {
            return Ok(background);
        }
        let mut last = shared.timeline.committed();
        background.spawn("weir-log", shared, move |shared, _| {
            let Some(log) = shared.log() else { return Ok(()) };
            let earlier = std::mem::replace(&mut last, shared.timeline.committed());
            shared.wait_durable(last)?;
            // Either can fail on a full disk, which the commit that needs the room will report.
            let _ = if earlier == last { log.mark() } else { Ok(()) }.and(log.prepare());
            Ok(())
        })?;
        background.spawn("weir-checkpoint", shared, checkpoint::write_if_due)?;
        Ok(background)
    }

    fn spawn(
        &mut self,
        name: &'static str,
        shared: &Arc<Shared>,
        mut round: impl FnMut(&Arc<Shared>, &Interrupt) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (shared, interrupt) = (shared.clone(), self.interrupt.clone());
        let run = move || {
            thread::park_timeout(ROUND);
            while interrupt.check().is_ok() {
                let outcome = round(&shared, &interrupt);
                if interrupt.check().is_ok() {
                    outcome
                        .as_ref()
                        .err()
                        .inspect(|error| tracing::warn!("{name} has failed, and will try again: {error}"));
                    thread::park_timeout(if outcome.is_ok() { ROUND } else { PAUSE_AFTER_FAILURE });
                }
            }
        };
        let spawned = thread::Builder::new().name(name.to_owned()).spawn(run);
        self.threads.push(spawned.map_err(|cause| Error::internal(format!("could not start a thread: {cause}")))?);
        Ok(())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.interrupt.terminate();
        self.threads.iter().for_each(|thread| thread.thread().unpark());
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// Counts one round for every group, and merges those that are due and `wanted`.
pub(crate) fn merge_due(shared: &Shared, wanted: impl Fn(Urgency) -> bool) -> Result<()> {
    let horizon = shared.timeline.horizon();
    for table in shared.all_tables() {
        let rows = table.stored();
        // The build of an index holds this for long, and other tables should not wait for it.
        for group in rows.groups().iter().filter(|_| !rows.upkeep.is_locked() || table.feed().is_some()) {
            rows.forget_pasts(group, &horizon);
            if group.due(&rows.shape).is_some_and(&wanted) {
                rows.merge(group, &shared.timeline)?;
            }
        }
    }
    Ok(())
}

/// Merges the segments of a table's inverted indexes.
pub(crate) fn tidy_indexes(shared: &Shared, table: &Table, is_thorough: bool, interrupt: &Interrupt) {
    for inverted in table.indexes().iter().filter_map(|index| index.inverted()) {
        inverted.tidy(table.stored(), &shared.timeline, is_thorough, || interrupt.check().is_ok());
    }
}

/// Goes on until no small groups are left, or the table is in use.
pub(crate) fn compact(shared: &Arc<Shared>, table: &Table) -> Result<()> {
    while Transaction::compact(shared, table)? == Compaction::Done {}
    Ok(())
}

/// One move for each table that needs one. `respites` has, for some, the length of their pause and what is left of it.
fn compact_due(shared: &Arc<Shared>, respites: &mut HashMap<TableId, (u32, u32)>) {
    let known = std::mem::take(respites);
    for table in shared.all_tables() {
        let (pause, left) = known.get(&table.id()).copied().unwrap_or_default();
        if left > 0 {
            respites.insert(table.id(), (pause, left - 1));
            continue;
        }
        let outcome = Transaction::compact(shared, &table);
        if let Err(error) = &outcome {
            tracing::warn!("could not compact table {}: {error}", table.id().0);
        }
        if outcome.unwrap_or(Compaction::Thwarted) == Compaction::Thwarted {
            let pause = (2 * pause).clamp(1, LONGEST_RESPITE);
            respites.insert(table.id(), (pause, pause));
        }
    }
}

/// Deletes the rows of a stream that have outlived its retention, oldest first. Gives the time of the oldest that is
/// left. It spares those that a consumer has yet to process. A follower that has yet to read a deleted row holds its
/// version, so it need not be asked.
pub(crate) fn expire(shared: &Arc<Shared>, stream: &Table) -> Result<Option<Timestamp>> {
    if cutoff(shared, stream).is_none() {
        return Ok(None);
    }
    let _expiring = shared.expiring.lock();
    loop {
        let interrupt = Interrupt::default();
        interrupt.arm(Some(LOCK_PATIENCE));
        let mut transaction = Transaction::new(shared.clone(), interrupt);
        let stream = match transaction.table(stream.id(), LockMode::RowExclusive) {
            Err(error) if [SqlState::QUERY_CANCELED, SqlState::UNDEFINED_TABLE].contains(&error.code) => {
                return Ok(None);
            }
            locked => locked?,
        };
        let parts = stream.parts(&transaction.start_statement(Access::Write));
        let (offset, time) = (stream.stored().shape.offset_column(), stream.stored().shape.time_column());
        let oldest = parts.iter().filter_map(|part| least(part, time)?.as_timestamp()).min();
        let Some(cutoff) = cutoff(shared, &stream).filter(|cutoff| oldest.is_some_and(|oldest| oldest < *cutoff))
        else {
            return Ok(oldest);
        };
        let (batch, floor) = (stream.batch_column(), stream.consumers().floor(shared.saved()));
        let is_free = |part: &&Part| part.bounds(batch).min.and_then(|it| it.as_int()) <= floor.0.try_into().ok();
        let parts: Vec<_> = parts.iter().filter(|part| floor == Position::PENDING || is_free(part)).collect();
        let first = parts.iter().filter_map(|part| least(part, offset)?.as_int()).min().unwrap_or_default();
        let (cutoff, end) = (Value::TimestampTz(cutoff), Value::Int(first + EXPIRED_AT_ONCE));
        let mut removed = 0;
        for part in parts.iter().filter(|part| least(part, offset).is_some_and(|offset| offset < end)) {
            let span = |column| part.bounds(column).min.zip(part.bounds(column).max);
            // Rows leave in the order of their offsets. So a part may reach beyond `end` only if it has no gaps.
            let is_run =
                |first: &Value, last: &Value| first.as_int().map(|it| it + part.rows() as i64 - 1) == last.as_int();
            let is_due = span(time).is_some_and(|(_, last)| last < cutoff)
                && span(offset).is_some_and(|(first, last)| last < end || is_run(&first, &last))
                && span(batch).and_then(|(_, last)| last.as_int()).is_some_and(|last| last as u64 <= floor.0);
            if is_due && transaction.remove_part(&stream, part)? {
                removed += part.rows() as i64;
                continue;
            }
            let mut scan = part.scan();
            while let Some(row) = scan.advance()? {
                if row.get(time) < cutoff && row.get(offset) < end && stream.batch_of(row) <= floor {
                    transaction.remove(&stream, row.id())?;
                    removed += 1;
                }
            }
        }
        shared.wait_durable(transaction.commit()?)?;
        if removed < EXPIRED_AT_ONCE {
            return Ok(None);
        }
    }
}

/// `oldest` has, for some streams, a time that none of their rows is older than. Only those are looked at whose
/// retention is `briefer` than that.
fn expire_due(shared: &Arc<Shared>, oldest: &mut HashMap<TableId, Timestamp>, briefer: Duration) -> Result<()> {
    let known = std::mem::take(oldest);
    for table in shared.all_tables().iter().filter(|table| table.rows() > 0) {
        let Some(cutoff) = cutoff(shared, table) else { continue };
        let time = match known.get(&table.id()) {
            time if matches!(table.kind(), TableKind::Stream { retain: Some(it) } if it >= briefer) => time.copied(),
            Some(time) if *time >= cutoff => Some(*time),
            _ => expire(shared, table)?,
        };
        oldest.extend(time.map(|time| (table.id(), time)));
    }
    Ok(())
}

fn cutoff(shared: &Shared, table: &Table) -> Option<Timestamp> {
    let TableKind::Stream { retain: Some(retain) } = table.kind() else { return None };
    let cutoff = shared.options.clock.now().0.checked_sub(retain.as_micros().try_into().ok()?)?;
    shared.expires.load(SeqCst).then_some(Timestamp(cutoff))
}

/// Exact, unlike [`Part::bounds`], which counts deleted rows too.
fn least(part: &Part, column: usize) -> Option<Value> {
    if !part.has_deletions() {
        return part.bounds(column).min;
    }
    let mut scan = part.scan();
    std::iter::from_fn(|| scan.step().then(|| scan.current().map(|row| row.get(column))).flatten()).min()
}
