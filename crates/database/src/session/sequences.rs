//! A connection's side of sequences: `nextval` and `setval`, and what `currval` and `lastval` remember.

use std::cell::RefCell;

use hashbrown::HashMap;
use weir_plan::ObjectId;
use weir_storage::{Position, SequenceId, SequenceState, SequenceSteps, Sequences};
use weir_types::{Error, Privileges, Result, error};

use super::SessionContext;

/// No rollback changes any of it.
pub struct Draws {
    pub counters: Sequences,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    current: HashMap<u32, i64>,
    /// The sequence last drawn from.
    last: Option<u32>,
    position: Position,
}

impl Draws {
    pub fn new(counters: Sequences) -> Draws {
        Draws { counters, state: RefCell::default() }
    }

    /// Once this is durable, no crash can give any of the values drawn so far again.
    pub fn position(&self) -> Position {
        self.state.borrow().position
    }

    pub fn forget(&mut self) {
        *self.state.get_mut() = State { position: self.position(), ..State::default() };
    }
}

impl SessionContext {
    pub(super) fn draw(&self, oid: u32) -> Result<i64> {
        let (name, steps) = self.sequence(oid)?;
        self.check_writable("nextval()")?;
        let (value, position) = self.draws.counters.next(SequenceId(oid), steps)?.ok_or_else(|| {
            let (end, limit) = if steps.increment > 0 { ("maximum", steps.max) } else { ("minimum", steps.min) };
            error!(SEQUENCE_GENERATOR_LIMIT_EXCEEDED, "nextval: reached {end} value of sequence \"{name}\" ({limit})")
        })?;
        let mut state = self.draws.state.borrow_mut();
        state.current.insert(oid, value);
        (state.last, state.position) = (Some(oid), state.position.max(position));
        Ok(value)
    }

    pub(super) fn set_counter(&self, oid: u32, value: i64, is_called: bool) -> Result<()> {
        let (name, SequenceSteps { min, max, .. }) = self.sequence(oid)?;
        self.check_writable("setval()")?;
        if !(*min..=*max).contains(&value) {
            let message = format!("setval: value {value} is out of bounds for sequence \"{name}\" ({min}..{max})");
            return Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "{message}"));
        }
        let position = self.draws.counters.set(SequenceId(oid), SequenceState { last: value, is_called })?;
        let mut state = self.draws.state.borrow_mut();
        state.current.extend(is_called.then_some((oid, value)));
        state.position = state.position.max(position);
        Ok(())
    }

    pub(super) fn drawn(&self, oid: u32) -> Result<i64> {
        let (name, _) = self.sequence(oid)?;
        let value = self.draws.state.borrow().current.get(&oid).copied();
        value.ok_or_else(|| undefined(format_args!("currval of sequence \"{name}\"")))
    }

    pub(super) fn last_drawn(&self) -> Result<i64> {
        let last = self.draws.state.borrow().last;
        last.iter().try_for_each(|oid| self.require_sequence(*oid, Privileges::USAGE | Privileges::SELECT))?;
        last.and_then(|oid| self.drawn(oid).ok()).ok_or_else(|| undefined(format_args!("lastval")))
    }

    /// What is no sequence is for the caller to report.
    pub(super) fn require_sequence(&self, oid: u32, any_of: Privileges) -> Result<()> {
        let is_free = self.is_superuser() || self.catalog.sequence(ObjectId(oid)).is_none();
        if is_free { Ok(()) } else { self.require(ObjectId(oid), any_of) }
    }

    fn sequence(&self, oid: u32) -> Result<(&str, &SequenceSteps)> {
        let id = ObjectId(oid);
        if let (Some(relation), Some(sequence)) = (self.catalog.relation(id), self.catalog.sequence(id)) {
            return Ok((&relation.table.name, &sequence.steps));
        }
        let name = self.catalog.relations().into_iter().find_map(|relation| match &relation.table {
            table if table.id == id => Some(&table.name),
            table => table.indexes.iter().find(|index| index.id == id).map(|index| &index.name),
        });
        Err(match name {
            Some(name) => error!(WRONG_OBJECT_TYPE, "\"{name}\" is not a sequence"),
            None => error!(UNDEFINED_TABLE, "relation with OID {oid} does not exist"),
        })
    }
}

fn undefined(subject: std::fmt::Arguments<'_>) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{subject} is not yet defined in this session")
}
