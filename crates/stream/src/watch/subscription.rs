//! A subscription: a relation as it stood at one snapshot, and then the changes of each later commit.
//!
//! It takes its place in the tap's buffer before it takes the snapshot, and then moves up to the snapshot. So each
//! commit is in the contents or in the buffer, and none is in both. All that it has to itself is one small portion of
//! rows, which it shares with the buffer.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use weir_plan::Table;
use weir_storage::{Access, HIDDEN_COLUMNS, Position, Row, TableId};
use weir_types::{Error, Interrupt, Result, error};

use super::buffer::Loss;
use super::contents::Contents;
use super::tap::{Interest, Loan, Reader, Taps};
use crate::rows::row_bytes;

/// Enough that the buffer's lock costs little for each row, and little enough to go uncharged, like a socket's buffer.
const PORTION_BYTES: usize = 16 << 10;

pub struct Subscription {
    /// That of its contents. Every change has a later one.
    pub start: Position,
    /// An offset that its stream had reached by then.
    pub last_offset: i64,
    reader: Reader,
    name: String,
    is_stream: bool,
    /// `None` once they have been read.
    contents: Option<Arc<Loan>>,
    portion: Portion,
    /// Once it has failed, it gives nothing but this.
    failure: Option<Error>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Contents,
    Now,
    /// With the row of a stream that follows this offset.
    After(i64),
}

pub struct RowChange {
    /// That of its commit, or of the snapshot that it was in.
    pub position: Position,
    /// 1 or -1.
    pub diff: i64,
    /// As it is stored, with its dropped and hidden columns.
    pub row: Row,
}

#[derive(Default)]
pub struct Portion {
    changes: VecDeque<RowChange>,
    bytes: usize,
}

impl Subscription {
    pub(crate) fn new(taps: &Taps, relation: &Table, start: Start, interrupt: &Interrupt) -> Result<Subscription> {
        let (store, id, is_stream) = (&taps.store, TableId(relation.id.0), relation.is_stream());
        let mut reader = taps.reader(id, if is_stream { Interest::NewRows } else { Interest::Changes })?;
        let table = store.table(id).ok_or_else(|| Error::internal("a locked relation has gone"))?;
        let last_offset = table.last_offset().cast_signed();
        // The commit that gave out that offset may still be under way.
        store.settled();
        let snapshot = store.begin(interrupt).start_statement(Access::Write);
        reader.move_to(snapshot.position());
        store.wait_durable(snapshot.position())?;
        table.wait(&snapshot, interrupt)?;
        let position = snapshot.position();
        let contents = match start {
            Start::Now => None,
            Start::After(offset) => Some(Contents::of_stream(table, snapshot, offset, &taps.budget)),
            Start::Contents if is_stream => Some(Contents::of_stream(table, snapshot, 0, &taps.budget)),
            Start::Contents => Some(Contents::of_table(&table, &snapshot)),
        };
        let (contents, name) = (contents.map(|contents| reader.borrow(contents)), relation.name.clone());
        let portion = Portion::default();
        let mut subscription =
            Subscription { start: position, last_offset, reader, name, is_stream, contents, portion, failure: None };
        if let Start::After(offset) = start {
            subscription.check_resumes(offset)?;
        }
        Ok(subscription)
    }

    /// The next change, if there is one yet.
    pub fn peek(&mut self) -> Result<Option<&RowChange>> {
        if self.failure.is_none() && self.portion.is_empty() {
            self.failure = self.refill().err().map(|loss| self.explain(loss));
        }
        self.failure.clone().map_or(Ok(self.portion.changes.front()), Err)
    }

    /// Takes the change that [`Subscription::peek`] has shown.
    pub fn pop(&mut self) -> Option<RowChange> {
        self.portion.changes.pop_front()
    }

    /// Whether it is sure that the last change which was taken, at `position`, has ended its commit or the contents.
    pub fn has_ended(&self, position: Position) -> bool {
        let is_between = || self.failure.is_none() && self.contents.is_none() && self.reader.taken == 0;
        self.portion.changes.front().map_or_else(is_between, |next| next.position != position)
    }

    /// Follows a peek that found nothing. Returns when there may be more, or after `limit`.
    pub fn sleep(&self, interrupt: &Interrupt, limit: Option<Duration>) -> Result<()> {
        self.reader.sleep(interrupt, limit)
    }

    fn refill(&mut self) -> Result<(), Loss> {
        self.portion.bytes = 0;
        if let Some(loan) = self.contents.take() {
            let filled = loan.lock().as_mut().map(|contents| contents.fill(&mut self.portion));
            let has_more = filled.ok_or_else(|| self.reader.loss())?.map_err(Loss::Ended)?;
            self.contents = has_more.then_some(loan);
        }
        if self.portion.is_empty() { self.reader.take(&mut self.portion) } else { Ok(()) }
    }

    /// A reader that resumes must not miss a row unawares.
    fn check_resumes(&mut self, offset: i64) -> Result<()> {
        let (name, last) = (self.name.clone(), self.last_offset);
        if offset > last {
            return Err(error!(INVALID_PARAMETER_VALUE, "stream \"{name}\" has not reached offset {offset}")
                .with_detail(format!("Its last offset is {last}.")));
        }
        let next = self.peek()?.and_then(RowChange::offset).unwrap_or(last + 1);
        if next > offset + 1 {
            return Err(error!(
                OBJECT_NOT_IN_PREREQUISITE_STATE,
                "stream \"{name}\" no longer has offset {}",
                offset + 1
            )
            .with_detail(format!("Its rows up to offset {} have been dropped.", next - 1))
            .with_hint("Leave out AFTER to start with the rows that it has."));
        }
        Ok(())
    }

    fn explain(&self, loss: Loss) -> Error {
        let hint = match loss {
            Loss::Ended(error) => return error,
            Loss::Overrun if self.is_stream => "Subscribe again, AFTER the last _position that you have.",
            Loss::Overrun => "Subscribe again, and start over from its contents.",
        };
        error!(PROGRAM_LIMIT_EXCEEDED, "the subscription has fallen too far behind \"{}\"", self.name)
            .with_detail("More changes are unread than the server keeps for it.")
            .with_hint(hint)
    }
}

impl RowChange {
    /// The `_offset` of a stream's row. It counts from the end, since columns may have been added.
    pub fn offset(&self) -> Option<i64> {
        self.row[self.row.len().checked_sub(HIDDEN_COLUMNS.len())? + 1].as_int()
    }
}

impl Portion {
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= PORTION_BYTES
    }

    pub fn push(&mut self, change: RowChange) {
        self.bytes += size_of::<RowChange>() + row_bytes(&change.row);
        self.changes.push_back(change);
    }
}
