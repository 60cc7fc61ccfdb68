//! Lends the engines that classify and cluster a statement's memory and interrupt.

use std::cell::{Cell, RefCell};

use weir_classify::{Host, Stopped};
use weir_types::{Crew, Error, Interrupt, Reservation, Result};

/// The engine only learns that it must stop. Why it had to is kept here.
pub struct TextHost {
    interrupt: Interrupt,
    memory: RefCell<Reservation>,
    reason: Cell<Option<Error>>,
}

impl TextHost {
    /// What the engine holds is charged as a statement's memory, until this is dropped.
    pub fn new(crew: &Crew) -> TextHost {
        TextHost { interrupt: crew.interrupt.clone(), memory: crew.budget.reservation().into(), reason: None.into() }
    }

    /// The outcome of work that was given this host, with the error that stopped it.
    pub fn outcome<T>(&self, result: std::result::Result<T, Stopped>) -> Result<T> {
        result.map_err(|Stopped| self.reason.take().unwrap_or_else(|| Error::internal("text analysis stopped unasked")))
    }

    fn stop(&self, reason: Error) -> Stopped {
        self.reason.set(Some(reason));
        Stopped
    }
}

impl Host for TextHost {
    fn check(&self) -> std::result::Result<(), Stopped> {
        self.interrupt.check().map_err(|reason| self.stop(reason))
    }

    fn hold(&self, bytes: usize) -> std::result::Result<(), Stopped> {
        self.memory.borrow_mut().fit(bytes).map_err(|reason| self.stop(reason))
    }
}
