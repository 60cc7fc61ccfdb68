//! Lends the matching engine a statement's threads, memory and interrupt.

use parking_lot::Mutex;
use weir_matching::{Host, Stopped};
use weir_types::{Crew, Error, Interrupt, Reservation, Result};

/// The engine only learns that it must stop. Why it had to is kept here.
pub struct MatchingHost {
    threads: usize,
    interrupt: Interrupt,
    memory: Mutex<Reservation>,
    reason: Mutex<Option<Error>>,
}

impl MatchingHost {
    /// What the engine holds is charged as a statement's memory, until this is dropped.
    pub fn new(crew: &Crew) -> MatchingHost {
        MatchingHost::charging(crew, crew.budget.reservation())
    }

    pub fn charging(crew: &Crew, memory: Reservation) -> MatchingHost {
        let threads = crew.threads.as_ref().map_or(1, |threads| threads.count());
        MatchingHost { threads, interrupt: crew.interrupt.clone(), memory: memory.into(), reason: Mutex::default() }
    }

    /// The outcome of work that was given this host, with the error that stopped it.
    pub fn outcome<T>(&self, result: std::result::Result<T, Stopped>) -> Result<T> {
        result
            .map_err(|Stopped| self.reason.lock().take().unwrap_or_else(|| Error::internal("matching stopped unasked")))
    }

    pub fn into_memory(self) -> Reservation {
        self.memory.into_inner()
    }

    fn stop(&self, reason: Error) -> Stopped {
        self.reason.lock().get_or_insert(reason);
        Stopped
    }
}

impl Host for MatchingHost {
    fn threads(&self) -> usize {
        self.threads
    }

    fn check(&self) -> std::result::Result<(), Stopped> {
        self.interrupt.check().map_err(|reason| self.stop(reason))
    }

    fn hold(&self, bytes: usize) -> std::result::Result<(), Stopped> {
        self.memory.lock().fit(bytes).map_err(|reason| self.stop(reason))
    }
}
