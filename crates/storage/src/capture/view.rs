//! The changes of a live view, exactly once and in order.
//!
//! A captured view takes one commit at a time, and its follower appends what each step has changed before it publishes
//! the step. So a capture that is slow holds its view back, whose backlog then slows the writers.
//!
//! The commit that appends also logs a **mark**: the commit that caused the step. After a restart the view starts from
//! the checkpoint and takes the log's commits again, and the steps up to the mark append nothing. A checkpoint at P
//! counts only once all that commits up to P have caused is in the log, so it needs no mark of its own.
//!
//! Changes that cannot be committed, as on a full disk, wait here, and the view's readers go on.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use weir_types::{Error, Interrupt, Purpose, Reservation, Result, error};

use super::handover::difference;
use super::net::row_bytes;
use super::{Appender, RowChange, source_of};
use crate::feed::Ending;
use crate::store::{Shared, missing};
use crate::{Position, Table, TableId, Transaction};

/// What one commit has changed in a view.
pub(super) struct Batch {
    cause: Position,
    changes: Vec<RowChange>,
    /// Whether it starts with inherited rows, most of which the others are likely to cancel.
    is_handover: bool,
    memory: Reservation,
}

impl Batch {
    fn new(view: &Table, is_handover: bool) -> Batch {
        let memory = view.stored().shape.budget.lasting(Purpose::View);
        Batch { cause: Position::default(), changes: Vec::new(), is_handover, memory }
    }

    fn add(&mut self, change: RowChange) {
        let rows = change.0.iter().chain(&change.1);
        self.memory.overdraw(size_of_val(&change) + rows.map(|row| row_bytes(row)).sum::<usize>());
        self.changes.push(change);
    }
}

/// Makes a view's first step news, and adds to the changes that take its predecessor's last rows away.
pub(crate) fn inherit(view: &Table, change: Option<RowChange>) {
    let mut inherited = view.captures().inherited.lock();
    let batch = inherited.get_or_insert_with(|| Batch::new(view, true));
    change.into_iter().for_each(|change| batch.add(change));
}

pub(crate) fn submit(shared: &Arc<Shared>, view: &Table, cause: Position, changes: Vec<RowChange>) {
    let captures = view.captures();
    captures.witnessed.lock().iter_mut().for_each(|steps| steps.push((cause, changes.clone())));
    let mut batch = Batch { cause, ..captures.inherited.lock().take().unwrap_or_else(|| Batch::new(view, false)) };
    changes.into_iter().for_each(|change| batch.add(change));
    captures.waiting.lock().push_back(batch);
    // Maintenance tries again, and so does whoever waits for the changes, who also gets the error.
    let _ = append_waiting(shared, view);
}

pub(crate) fn append_waiting(shared: &Arc<Shared>, view: &Table) -> Result<()> {
    let mut waiting = view.captures().waiting.lock();
    while let Some(batch) = waiting.front() {
        let version = view.captures().version();
        match append(shared, view, batch, version) {
            Ok(()) => drop(waiting.pop_front()),
            Err(_) if view.captures().version() != version => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Waits until `stream` has all that the commits up to `position` have caused. Gives the last commit that has added
/// to it.
pub(crate) fn wait(
    shared: &Arc<Shared>,
    stream: TableId,
    position: Position,
    interrupt: &Interrupt,
) -> Result<Position> {
    let stream = shared.table(stream).ok_or_else(|| missing(stream))?;
    match settle(shared, &stream, position, interrupt)? {
        None => Ok(stream.last_commit()),
        Some(Ending::Dropped(error)) => {
            // Once that commit is over, a stream that is still there has moved, with all the old view's changes.
            drop(shared.ledger.lock());
            shared.table(stream.id()).map(|moved| moved.last_commit()).ok_or(error)
        }
        Some(Ending::Failed(error) | Ending::Stopped(error)) => Err(error),
    }
}

/// Why `stream` will get no more changes, if it will not. This waits for nothing.
pub(crate) fn failure(shared: &Shared, stream: TableId) -> Option<Error> {
    let stream = shared.table(stream)?;
    let (capture, source) = source_of(shared, &stream)?;
    if capture.is_lost.load(SeqCst) {
        return Some(lost());
    }
    match source.feed()?.ending()? {
        Ending::Dropped(_) => None,
        Ending::Failed(error) | Ending::Stopped(error) => Some(error),
    }
}

/// Holds back a checkpoint at `position` until it is not ahead of a change stream. Says whether the stream will never
/// get there, which the checkpoint then has to record.
pub(crate) fn is_lost_by(
    shared: &Arc<Shared>,
    stream: &Table,
    position: Position,
    interrupt: &Interrupt,
) -> Result<bool> {
    match settle(shared, stream, position, interrupt)? {
        None | Some(Ending::Dropped(_)) => Ok(false),
        Some(Ending::Failed(_)) => Ok(true),
        Some(Ending::Stopped(_)) => {
            Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "a live view has stopped, so its changes cannot be saved"))
        }
    }
}

/// Gives the reason if no more changes will come.
fn settle(shared: &Arc<Shared>, stream: &Table, position: Position, interrupt: &Interrupt) -> Result<Option<Ending>> {
    let Some((capture, source)) = source_of(shared, stream) else { return Ok(None) };
    let Some(view) = source.feed() else { return Ok(None) };
    if capture.is_lost.load(SeqCst) {
        return Ok(Some(Ending::Failed(lost())));
    }
    let ending = view.wait_to_reach(position, interrupt)?;
    append_waiting(shared, &source).map(|()| ending)
}

/// One commit serves all the view's streams, so that a reader of several gets one batch.
fn append(shared: &Arc<Shared>, view: &Table, batch: &Batch, version: u64) -> Result<()> {
    let mut transaction = Transaction::new(shared.clone(), Interrupt::default());
    for capture in view.captures().list().iter() {
        let is_due = capture.mark.load(SeqCst) < batch.cause.0 && !capture.is_lost.load(SeqCst);
        let Some(stream) = shared.table(capture.stream).filter(|_| is_due) else { continue };
        let mut appender = Appender::new(&mut transaction, stream.clone(), capture.origin, true);
        let netted = batch.is_handover.then(|| difference(&batch.changes, appender.width()));
        netted.as_ref().unwrap_or(&batch.changes).iter().try_for_each(|change| appender.add(change))?;
        appender.flush()?;
        transaction.log_mark(&stream, batch.cause)?;
    }
    transaction.commit_changes_of(view, version)
}

fn lost() -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "some changes of a live view were lost when it failed")
        .with_hint("Drop what reads the view's changes, and create it again.")
}
