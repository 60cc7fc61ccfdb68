//! What becomes of a row that raises an error.
//!
//! A table's row can be changed, so its error **stands**, with the row's weight, and readers get it. Taking the row out
//! raises the same error with the opposite weight, which ends it. A stream's row is there for good, so it is
//! **rejected** instead: reported once, and left out.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use weir_plan::Table;
use weir_storage::Record;
use weir_types::{Error, Reservation, Result, Value};

use crate::rows::{Weight, row_bytes, sum};
use crate::stored::{Reader, Writer};

/// What a noted error takes beside its text.
const OVERHEAD: usize = 256;

#[derive(Default)]
pub struct Faults {
    /// Ordered, so that which error a reader gets depends on the rows alone.
    standing: BTreeMap<Identity, (Error, Weight)>,
    /// Raised by rows from a stream since the last change was read, with the values that the expression saw.
    suspects: Vec<(Error, Vec<Value>, Weight)>,
    /// Those that a change of another input brought about. One may yet be taken back within the step.
    revised: BTreeMap<(Identity, Vec<Value>), (Error, Weight)>,
    /// By stream and offset.
    arrived: BTreeMap<(u32, i64), Reject>,
    /// What the last three have charged.
    step_bytes: usize,
}

/// An error's code, message and detail.
type Identity = (weir_types::SqlState, String, Option<String>);

pub struct Reject {
    pub error: Error,
    /// The stream's row, or else the values that the expression saw.
    pub values: Vec<Value>,
    /// Unknown if the row raised its error only later, on meeting a row of another input.
    pub event: Option<Event>,
}

pub struct Event {
    pub stream: Arc<Table>,
    pub batch: i64,
    pub offset: i64,
}

impl Faults {
    /// The error that reading the view raises.
    pub fn first(&self) -> Option<Error> {
        self.standing.first_key_value().map(|(_, (error, _))| error.clone())
    }

    pub fn raise(&mut self, error: Error, weight: Weight, memory: &mut Reservation) -> Result<()> {
        let bytes = error_bytes(&error);
        match self.standing.entry(identity(&error)) {
            Entry::Vacant(entry) => {
                memory.grow(bytes)?;
                entry.insert((error, weight));
            }
            Entry::Occupied(entry) if entry.get().1 == -weight => {
                memory.shrink(bytes);
                entry.remove();
            }
            Entry::Occupied(mut entry) => entry.get_mut().1 = sum(entry.get().1, weight)?,
        }
        Ok(())
    }

    /// Notes an error of a row that comes from a stream. The operator that started the row goes on to call
    /// [`Faults::blame`].
    pub fn suspect(
        &mut self,
        error: Error,
        values: Vec<Value>,
        weight: Weight,
        memory: &mut Reservation,
    ) -> Result<()> {
        self.charge(error_bytes(&error) + row_bytes(&values), memory)?;
        self.suspects.push((error, values, weight));
        Ok(())
    }

    #[inline]
    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// Puts the suspects down to the stream's row that has just been read or, with none, to some other change.
    pub fn blame(&mut self, cause: Option<(&Arc<Table>, &Record)>, memory: &mut Reservation) -> Result<()> {
        let mut first = None;
        for (error, values, weight) in std::mem::take(&mut self.suspects) {
            // An event is not to blame for the error of a row that it takes away.
            if cause.is_some() && weight > 0 {
                first.get_or_insert(error);
            } else {
                let (_, total) = self.revised.entry((identity(&error), values)).or_insert((error, 0));
                *total = sum(*total, weight)?;
            }
        }
        let Some(((stream, record), error)) = cause.zip(first) else { return Ok(()) };
        let [batch, offset] = [0, 1].map(|which| record.hidden(which).as_int().unwrap_or_default());
        let values: Vec<Value> = (0..record.declared()).map(|column| record.get(column)).collect();
        self.charge(row_bytes(&values), memory)?;
        let event = Some(Event { stream: stream.clone(), batch, offset });
        self.arrived.entry((stream.id.0, offset)).or_insert(Reject { error, values, event });
        Ok(())
    }

    /// Ends a step.
    pub fn take_rejects(&mut self, memory: &mut Reservation) -> Result<Vec<Reject>> {
        if self.step_bytes == 0 {
            return Ok(Vec::new());
        }
        self.blame(None, memory)?;
        memory.shrink(std::mem::take(&mut self.step_bytes));
        let revised = std::mem::take(&mut self.revised).into_iter().filter(|(_, (_, weight))| *weight > 0);
        let revised = revised.map(|((_, values), (error, _))| Reject { error, values, event: None });
        Ok(revised.chain(std::mem::take(&mut self.arrived).into_values()).collect())
    }

    pub(super) fn save(&self, out: &mut Writer) {
        out.count(self.standing.len());
        for (error, weight) in self.standing.values() {
            out.error(error);
            out.weight(*weight);
        }
    }

    pub(super) fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        (0..input.count()?).try_for_each(|_| self.raise(input.error()?, input.weight()?, memory))
    }

    fn charge(&mut self, bytes: usize, memory: &mut Reservation) -> Result<()> {
        memory.grow(bytes)?;
        self.step_bytes += bytes;
        Ok(())
    }
}

fn identity(error: &Error) -> Identity {
    (error.code, error.message.clone(), error.detail.clone())
}

fn error_bytes(error: &Error) -> usize {
    OVERHEAD + 2 * (error.message.len() + error.detail.as_ref().map_or(0, String::len))
}
