//! What a method works with: a session with the owner's rights, the link, and the means to say how it is doing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use weir_exec::reject_text;
use weir_plan::Table;
use weir_storage::{LockMode, Position, TableId, WriteError};
use weir_types::{Error, Interrupt, Result, Type, Value, error};

use super::Post;
use super::state::Places;
use crate::catalog::{Duty, Pipe};
use crate::database::Shared;
use crate::federation::Linked;
use crate::session::{Block, Logbook, Prepared, Session};
use crate::{Formats, Status};

pub struct Worker {
    /// At `READ COMMITTED`, with the settings that the pipe was defined under.
    pub session: Session,
    pub pipe: Arc<Pipe>,
    linked: Option<Arc<Linked>>,
    /// The session's. It stops the worker for DDL and for a shutdown, so every wait must heed it.
    pub interrupt: Interrupt,
    pub post: Arc<Post>,
    pub(super) places: Places,
    last_commit: Position,
    /// The rows and the rejects of the transaction at hand.
    counts: (u64, u64),
    /// Floors that wait for the transaction at hand, each with the number of its input.
    pub(super) floors: Vec<(usize, Position)>,
    /// That of the catalog in which the owner's rights were last tested.
    version: Option<u64>,
}

impl Worker {
    pub(super) fn new(shared: &Arc<Shared>, post: &Arc<Post>, interrupt: Interrupt) -> Result<Worker> {
        let (pipe, gone) = (post.pipe.clone(), || error!(UNDEFINED_OBJECT, "its database has been dropped"));
        let own = [
            ("default_transaction_isolation", "read committed"),
            ("client_min_messages", "warning"),
            ("statement_timeout", "0"),
            ("lock_timeout", "0"),
        ];
        let settings = pipe.settings.iter().cloned().chain(own.map(|(name, value)| (name.into(), value.into())));
        let home = shared.homes.get(post.database).ok_or_else(gone)?;
        let mut session =
            Session::of_owner(shared, home, (post.owner, &pipe.name), settings.collect(), interrupt.clone())?;
        (session.context.definer, session.context.is_restricted) = (Some(post.owner), true);
        session.peer.duty.get_or_init(|| pipe.duty.noun());
        session.peer.is_lane.store(true, Relaxed);
        let linked = match &pipe.duty {
            Duty::Remnant { address, .. } => Some(shared.links.link(address.clone())?),
            Duty::Matcher => None,
            _ => Some(session.linked(pipe.connection, None)?),
        };
        let (places, last_commit, counts, floors, version) = Default::default();
        let mut worker = Worker {
            session,
            pipe,
            linked,
            interrupt,
            post: post.clone(),
            places,
            last_commit,
            counts,
            floors,
            version,
        };
        // It waits here for DDL that has stopped the worker before it.
        worker.begin().and_then(|()| worker.session.rollback())?;
        Ok(worker)
    }

    /// Every method has one, but a matcher's.
    pub fn linked(&self) -> &Arc<Linked> {
        self.linked.as_ref().expect("the pipe has a connection")
    }

    /// Starts a transaction, unless there is one. DDL on the pipe stops the worker, but other DDL waits for the locks
    /// that it takes, so it must not wait for the other side in one if it can help it.
    pub fn begin(&mut self) -> Result<()> {
        if self.session.block == Block::None {
            self.session.begin_round(&self.pipe.name)?;
            self.session.storage().table(self.pipe.state, LockMode::RowExclusive)?;
        }
        self.check()
    }

    /// Fails if the worker must stop, or its owner may no longer use the connection.
    pub fn check(&mut self) -> Result<()> {
        self.interrupt.check()?;
        self.session.refresh_catalog();
        let version = self.session.context.catalog.version;
        if self.version.replace(version) != Some(version)
            && !matches!(self.pipe.duty, Duty::Remnant { .. } | Duty::Matcher)
        {
            self.session.linked(self.pipe.connection, None)?;
            super::source::check_lasting(&self.pipe, &self.session.context.catalog)?;
        }
        Ok(())
    }

    /// Ends the transaction, if there is one, and returns once it and all before it are durable.
    pub fn commit(&mut self) -> Result<()> {
        self.commit_lazily().and_then(|position| self.session.shared.store.wait_durable(position))
    }

    /// Likewise, without waiting for the disk. Plain reads see it only once it is durable, as after [`Worker::rest`].
    pub fn commit_lazily(&mut self) -> Result<Position> {
        if self.session.block != Block::None {
            let has_written = self.session.has_written();
            let position = self.session.commit_round()?;
            self.session.send_notices(&mut Logbook)?;
            if has_written {
                self.last_commit = position;
            }
        }
        for (input, floor) in self.floors.drain(..) {
            self.post.consumers[input].iter().for_each(|consumer| consumer.release(floor));
        }
        let (rows, rejects) = std::mem::take(&mut self.counts);
        self.post.update(|standing| standing.status.count(rows, rejects));
        Ok(self.last_commit)
    }

    /// Commits durably, and sleeps for at most this long. A new row in an input, `sys.drain` and a stop all end it.
    pub fn rest(&mut self, longest: Duration) -> Result<()> {
        self.commit()?;
        self.session.peer.rest(Status::Idle);
        self.post.bell.wait(Some(longest));
        self.check()
    }

    /// The relation at its end, or another that it uses, locked for the transaction, which this begins.
    pub fn table(&mut self, id: weir_plan::ObjectId, mode: LockMode) -> Result<Arc<Table>> {
        self.begin()?;
        self.session.require_by_id(id, mode)
    }

    /// A statement to run many times.
    pub fn prepare(&mut self, sql: &str, types: &[Type]) -> Result<Prepared> {
        self.begin().and_then(|()| self.session.prepare(sql, types))
    }

    /// Gives its count of rows. It begins a transaction if there is none.
    pub fn execute(&mut self, prepared: &Prepared, values: Vec<Value>) -> Result<u64> {
        self.begin()?;
        let mut running = self.session.start_prepared(prepared, values, &mut Logbook)?;
        let tag = running.send(&mut self.session, &Formats::TEXT, u64::MAX, &mut Logbook)?;
        Ok(tag.and_then(|tag| tag.rows).unwrap_or(0))
    }

    /// Runs `work` behind a savepoint. The inner error is one that the data is to blame for, and has been undone.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Worker) -> Result<T>) -> Result<Result<T>> {
        self.begin()?;
        let (savepoint, counts) = (self.session.begin_subtransaction()?, self.counts);
        match work(self).and_then(|done| self.session.finish_batch(false).map(|()| done)) {
            Err(error) if !is_of_data(&error) => Err(error),
            outcome => {
                self.session.end_batch(savepoint, outcome.is_ok());
                if outcome.is_err() {
                    (self.counts, self.session.context.definer) = (counts, Some(self.post.owner));
                }
                Ok(outcome)
            }
        }
    }

    /// Sets a row or a message aside in `sys.rejects`, in the transaction at hand. `place` says where it is from.
    pub fn reject(&mut self, place: String, fault: &Error, raw: &str) -> Result<()> {
        self.begin()?;
        let catalog = self.session.context.catalog.clone();
        let reason = fault.detail.iter().fold(fault.message.clone(), |message, detail| format!("{message}: {detail}"));
        let target = (self.pipe.end, catalog.bare_name(self.pipe.end));
        let row = reject_text(target, (Some(&self.pipe.name), Some(place)), &reason, Some(raw));
        self.session.note_write();
        let transaction = self.session.storage();
        let rejects = transaction.table(TableId(catalog.rejects()?.0), LockMode::RowExclusive)?;
        transaction.insert(&rejects, row).map_err(WriteError::of_unindexed)?;
        self.count(0, 1);
        Ok(())
    }

    /// Adds to its counters once the transaction at hand commits. [`Worker::reject`] counts by itself.
    pub fn count(&mut self, rows: u64, rejects: u64) {
        self.counts = (self.counts.0 + rows, self.counts.1 + rejects);
    }

    /// Says that the link works, which ends the showing of its last error.
    pub fn is_well(&self) {
        self.post.update(|standing| (standing.status.error, standing.status.has_failed) = (None, false));
    }

    /// Likewise, and how far it has got in the other system's terms, and what waits there: a count and its unit.
    pub fn report(&self, position: Option<String>, lag: Option<(u64, &'static str)>) {
        self.post.update(|it| {
            (it.status.error, it.status.position, it.status.lag) = (None, position, lag);
            it.has_started = true;
        });
    }

    /// Shows an error that it is dealing with by itself, until the next report.
    pub fn report_trouble(&self, position: Option<String>, error: Error) {
        self.post.update(|it| (it.status.error, it.status.position) = (Some(error), position));
    }

    /// Tells `sys.drain` that it has dealt with all that its inputs had got by this commit.
    pub fn reach(&self, position: Position) {
        self.post.update(|standing| standing.reached = standing.reached.max(position));
    }

    /// Whether `sys.drain` is waiting for it, so that it should hold nothing back.
    pub fn is_awaited(&self) -> bool {
        let standing = self.post.standing.lock();
        standing.awaited > standing.reached
    }
}

/// Whether an error says that a value or a row is bad, and not the pipe or the system: a data exception, a broken
/// constraint or check option, a value too large, or what a trigger has raised.
pub fn is_of_data(error: &Error) -> bool {
    matches!(&error.code.as_str()[..2], "21" | "22" | "23" | "44" | "54" | "P0")
}
