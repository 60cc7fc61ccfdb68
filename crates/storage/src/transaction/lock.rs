//! A lock with PostgreSQL's eight modes, granted in the order of asking so that a stream of readers cannot starve DDL.

use parking_lot::{Condvar, Mutex};
use weir_types::{Interrupt, Result};

use super::waits::{Blockers, Waits};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LockMode {
    AccessShare,
    RowShare,
    RowExclusive,
    ShareUpdateExclusive,
    Share,
    ShareRowExclusive,
    Exclusive,
    AccessExclusive,
}

#[derive(Default)]
pub(crate) struct Lock {
    state: Mutex<State>,
    changed: Condvar,
}

/// Transactions, each with a set of modes.
#[derive(Default)]
struct State {
    holders: Vec<(u64, u8)>,
    queue: Vec<(u64, u8)>,
}

impl LockMode {
    pub(super) fn bit(self) -> u8 {
        1 << self as u8
    }

    /// One bit for each mode, the strongest leftmost.
    fn conflicts(self) -> u8 {
        match self {
            LockMode::AccessShare => 0b1000_0000,
            LockMode::RowShare => 0b1100_0000,
            LockMode::RowExclusive => 0b1111_0000,
            LockMode::ShareUpdateExclusive => 0b1111_1000,
            LockMode::Share => 0b1110_1100,
            LockMode::ShareRowExclusive => 0b1111_1100,
            LockMode::Exclusive => 0b1111_1110,
            LockMode::AccessExclusive => 0b1111_1111,
        }
    }
}

impl Lock {
    pub(super) fn acquire(&self, me: u64, mode: LockMode, waits: &Waits, interrupt: &Interrupt) -> Result<()> {
        let mut state = self.state.lock();
        if !state.blockers(me, mode).is_empty() {
            state.queue.push((me, mode.bit()));
            let outcome = loop {
                match waits.must_wait(me, state.blockers(me, mode)).and_then(|must| interrupt.check().map(|()| must)) {
                    Ok(true) => self.changed.wait_for(&mut state, Interrupt::POLL),
                    outcome => break outcome,
                };
            };
            waits.stop_waiting(me);
            state.queue.retain(|(id, _)| *id != me);
            self.changed.notify_all();
            outcome?;
        }
        match state.holders.iter_mut().find(|(id, _)| *id == me) {
            Some((_, modes)) => *modes |= mode.bit(),
            None => state.holders.push((me, mode.bit())),
        }
        Ok(())
    }

    pub(super) fn release(&self, me: u64) {
        let mut state = self.state.lock();
        state.holders.retain(|(id, _)| *id != me);
        if !state.queue.is_empty() {
            self.changed.notify_all();
        }
    }
}

impl State {
    fn blockers(&self, me: u64, mode: LockMode) -> Blockers {
        let conflicting = |(id, modes): &(u64, u8)| (*id != me && modes & mode.conflicts() != 0).then_some(*id);
        Blockers {
            holders: self.holders.iter().filter_map(conflicting).collect(),
            ahead: self.queue.iter().take_while(|(id, _)| *id != me).filter_map(conflicting).collect(),
        }
    }
}
