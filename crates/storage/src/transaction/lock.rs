//! A lock with PostgreSQL's eight modes, granted in the order of asking so that a stream of readers cannot starve DDL.

use parking_lot::{Condvar, Mutex};
use weir_types::{Interrupt, Result};

use super::waits::{Blockers, Patience, Waits};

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
    fn bit(self) -> u8 {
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
    /// Says whether it had to wait.
    pub(super) fn acquire(&self, me: u64, mode: LockMode, waits: &Waits, mut patience: Patience<'_>) -> Result<bool> {
        let mut state = self.state.lock();
        let must_wait = !state.blockers(me, mode).is_empty();
        if must_wait {
            state.queue.push((me, mode.bit()));
            let outcome = loop {
                match waits.must_wait(me, state.blockers(me, mode)) {
                    Ok(true) => {}
                    outcome => break outcome.map(drop),
                }
                if let Err(error) = patience.check() {
                    break Err(error);
                }
                self.changed.wait_for(&mut state, Interrupt::POLL);
            };
            waits.stop_waiting(me);
            state.queue.retain(|(id, _)| *id != me);
            self.changed.notify_all();
            outcome?;
        }
        state.grant(me, mode);
        Ok(must_wait)
    }

    pub(crate) fn claims(&self) -> Vec<(u64, LockMode, bool)> {
        use LockMode::*;
        const MODES: [LockMode; 8] = [
            AccessShare,
            RowShare,
            RowExclusive,
            ShareUpdateExclusive,
            Share,
            ShareRowExclusive,
            Exclusive,
            AccessExclusive,
        ];
        let state = self.state.lock();
        let all =
            state.holders.iter().map(|held| (*held, true)).chain(state.queue.iter().map(|wanted| (*wanted, false)));
        all.flat_map(|((id, modes), granted)| {
            MODES.into_iter().filter(move |mode| modes & mode.bit() != 0).map(move |mode| (id, mode, granted))
        })
        .collect()
    }

    /// Takes the lock if that needs no wait.
    pub(super) fn try_acquire(&self, me: u64, mode: LockMode) -> bool {
        let mut state = self.state.lock();
        let is_free = state.blockers(me, mode).is_empty();
        if is_free {
            state.grant(me, mode);
        }
        is_free
    }

    pub(super) fn release(&self, me: u64, mode: LockMode) {
        let mut state = self.state.lock();
        if let Some(at) = state.holders.iter().position(|(id, _)| *id == me) {
            state.holders[at].1 &= !mode.bit();
            if state.holders[at].1 == 0 {
                state.holders.swap_remove(at);
            }
        }
        if !state.queue.is_empty() {
            self.changed.notify_all();
        }
    }
}

impl State {
    fn grant(&mut self, me: u64, mode: LockMode) {
        match self.holders.iter_mut().find(|(id, _)| *id == me) {
            Some((_, modes)) => *modes |= mode.bit(),
            None => self.holders.push((me, mode.bit())),
        }
    }

    fn blockers(&self, me: u64, mode: LockMode) -> Blockers {
        let conflicting = |(id, modes): &(u64, u8)| (*id != me && modes & mode.conflicts() != 0).then_some(*id);
        Blockers {
            holders: self.holders.iter().filter_map(conflicting).collect(),
            ahead: self.queue.iter().take_while(|(id, _)| *id != me).filter_map(conflicting).collect(),
            ..Blockers::default()
        }
    }
}
