//! The checks that wait for the end of a transaction, and what `SET CONSTRAINTS` has said.

use weir_plan::{ObjectId, Timing};
use weir_storage::Suspect;
use weir_types::{Budget, Reservation, Result};

use super::enforcer::{Enforcer, recheck};
use super::pending::RowEvent;
use super::queue::{Event, Queue};
use crate::Host;

/// One for each transaction.
#[derive(Default)]
pub struct Deferred {
    entries: Vec<Entry>,
    /// All before this one have been made.
    first_open: usize,
    /// Counts the times that checks have been made early.
    passes: u32,
    modes: Modes,
    memory: Option<Reservation>,
}

/// The state at a savepoint.
#[derive(Clone, Default)]
pub struct DeferredMark {
    entries: usize,
    first_open: usize,
    passes: u32,
    modes: Modes,
}

pub(super) enum Check {
    Reference(Event),
    Unique(Suspect, Timing),
    Trigger(RowEvent),
}

/// It stays after its check has been made, since a rollback to a savepoint may undo what made that pass.
struct Entry {
    check: Check,
    made_in_pass: Option<u32>,
}

/// True is `DEFERRED`.
#[derive(Clone, Default)]
struct Modes {
    all: Option<bool>,
    named: Vec<(ObjectId, bool)>,
}

/// Makes the checks that are no longer deferred or, before a commit, `everything`.
pub fn run_deferred(host: &mut dyn Host, everything: bool) -> Result<()> {
    let mut next = 0;
    while !host.deferred().is_empty() {
        let mut deferred = std::mem::take(host.deferred());
        let outcome = deferred.run(host, everything, &mut next);
        *host.deferred() = deferred;
        // A trigger runs with the list in its place, since what it writes may add to it.
        let Some(event) = outcome? else { break };
        event.fire_deferred(host)?;
    }
    Ok(())
}

impl Deferred {
    /// Whether no check is waiting.
    pub fn is_empty(&self) -> bool {
        self.first_open == self.entries.len()
    }

    /// Whether a write to this table has a check waiting.
    pub fn has_pending(&self, table: ObjectId) -> bool {
        self.entries[self.first_open..].iter().any(|entry| entry.made_in_pass.is_none() && entry.check.table() == table)
    }

    /// Whether a trigger that has been put off since the mark is still waiting.
    pub fn has_trigger_since(&self, mark: &DeferredMark) -> bool {
        let mut added = self.entries.iter().skip(mark.entries);
        added.any(|entry| entry.made_in_pass.is_none() && matches!(entry.check, Check::Trigger(_)))
    }

    /// `None` is `ALL`. Follow it with [`run_deferred`].
    pub fn set_mode(&mut self, constraints: Option<&[ObjectId]>, deferred: bool) {
        let Some(constraints) = constraints else {
            return self.modes = Modes { all: Some(deferred), named: Vec::new() };
        };
        self.modes.named.retain(|(known, _)| !constraints.contains(known));
        self.modes.named.extend(constraints.iter().map(|constraint| (*constraint, deferred)));
    }

    pub fn mark(&self) -> DeferredMark {
        let (entries, modes) = (self.entries.len(), self.modes.clone());
        DeferredMark { entries, first_open: self.first_open, passes: self.passes, modes }
    }

    pub fn rewind(&mut self, mark: &DeferredMark) {
        let bytes = self.entries.drain(mark.entries.min(self.entries.len())..).map(|entry| entry.check.bytes()).sum();
        self.memory.iter_mut().for_each(|memory| memory.shrink(bytes));
        self.first_open = mark.first_open.min(self.entries.len());
        if self.passes != mark.passes {
            for entry in &mut self.entries[self.first_open..] {
                entry.made_in_pass.take_if(|pass| *pass > mark.passes);
            }
        }
        (self.passes, self.modes) = (mark.passes, mark.modes.clone());
    }

    pub(super) fn defers(&self, constraint: ObjectId, timing: Timing) -> bool {
        self.modes.defers(constraint, timing)
    }

    /// Never refused: the statement's queue has been charged for it already.
    pub(super) fn push(&mut self, check: Check, budget: &Budget) {
        let memory = self.memory.get_or_insert_with(|| budget.reservation());
        memory.resize(memory.bytes() + check.bytes());
        self.entries.push(Entry { check, made_in_pass: None });
    }

    /// Goes on from the entry numbered `next`, as far as the first trigger that is to fire.
    fn run(&mut self, host: &mut dyn Host, everything: bool, next: &mut usize) -> Result<Option<RowEvent>> {
        self.passes += 1;
        let (mut enforcer, mut trigger) = (Enforcer::default(), None);
        *next = self.first_open.max(*next);
        while let Some(entry) = self.entries.get_mut(*next).filter(|_| trigger.is_none()) {
            *next += 1;
            let (constraint, timing) = entry.check.constraint();
            if entry.made_in_pass.is_some() || (!everything && self.modes.defers(constraint, timing)) {
                continue;
            }
            match &entry.check {
                // Of a foreign key, only checks are deferred, and they write nothing.
                Check::Reference(event) => enforcer.handle(event, &mut Queue::default(), host)?,
                Check::Unique(suspect, _) => recheck(*suspect, host)?,
                Check::Trigger(event) => trigger = Some(event.clone()),
            }
            entry.made_in_pass = Some(self.passes);
        }
        self.first_open += self.entries[self.first_open..].iter().take_while(|it| it.made_in_pass.is_some()).count();
        Ok(trigger)
    }
}

impl Check {
    fn constraint(&self) -> (ObjectId, Timing) {
        match self {
            Check::Reference(event) => (event.constraint, event.timing),
            Check::Unique(suspect, timing) => (ObjectId(suspect.index.0), *timing),
            Check::Trigger(event) => {
                event.constraint().map_or((ObjectId(0), Timing::NotDeferrable), |it| (it.id, it.timing))
            }
        }
    }

    fn table(&self) -> ObjectId {
        match self {
            Check::Reference(event) => event.table(),
            Check::Unique(suspect, _) => ObjectId(suspect.table.0),
            Check::Trigger(event) => event.table(),
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Check::Reference(event) => event.bytes(),
            Check::Trigger(event) => event.bytes(),
            Check::Unique(..) => size_of::<Entry>(),
        }
    }
}

impl Modes {
    fn defers(&self, constraint: ObjectId, timing: Timing) -> bool {
        let named = || self.named.iter().find(|(known, _)| *known == constraint).map(|(_, deferred)| *deferred);
        timing.is_deferrable() && named().or(self.all).unwrap_or(timing == Timing::Deferred)
    }
}
