//! An answer on its way out.
//!
//! Its start is held back, so that an error in a short answer, or at its commit, still gets its own status. A longer
//! one is streamed, and its end is sent only when the handler has committed.

use hyper::StatusCode;
use weir_database::sending_bytes;
use weir_types::{Budget, Reservation, Result, Value};

use crate::exchange::Exchange;

const HELD_BYTES: usize = 256 << 10;

pub(crate) struct Outbox<'a, 'b> {
    pub(crate) bytes: Vec<u8>,
    exchange: &'a mut Exchange<'b>,
    media_type: &'static str,
    budget: Budget,
    memory: Option<Reservation>,
}

impl<'a, 'b> Outbox<'a, 'b> {
    pub(crate) fn new(exchange: &'a mut Exchange<'b>, media_type: &'static str, budget: &Budget) -> Outbox<'a, 'b> {
        Outbox { bytes: Vec::with_capacity(256), exchange, media_type, budget: budget.clone(), memory: None }
    }

    pub(crate) fn put(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    /// Appends a row by `write`, or nothing if that fails.
    pub(crate) fn row(&mut self, values: &[Value], write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let (_memory, start) = (self.budget.reserve(sending_bytes(values))?, self.bytes.len());
        write(&mut self.bytes).inspect_err(|_| self.bytes.truncate(start))?;
        self.flush_if_full()
    }

    /// At the memory limit less is held back, so that reading still works.
    pub(crate) fn flush_if_full(&mut self) -> Result<()> {
        let is_full = match self.bytes.len() {
            ..Budget::STEP => false,
            length @ ..HELD_BYTES if !self.has_started() => {
                self.memory.get_or_insert_with(|| self.budget.reservation()).fit(length).is_err()
            }
            _ => true,
        };
        if !is_full {
            return Ok(());
        }
        // One byte stays, so that not even a bare value is whole before its commit.
        let last = self.bytes.pop();
        self.flush().map(|()| self.bytes.extend(last))
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        if !self.has_started() {
            self.exchange.start(StatusCode::OK, self.media_type);
        }
        let sent = self.exchange.send(std::mem::take(&mut self.bytes));
        self.memory = None;
        sent
    }

    /// Whether it is too late for another status.
    pub(crate) fn has_started(&self) -> bool {
        self.exchange.has_started()
    }

    pub(crate) fn finish(self) -> Result<()> {
        if self.has_started() {
            return self.exchange.send_last(self.bytes);
        }
        self.exchange.respond(StatusCode::OK, self.media_type, self.bytes);
        Ok(())
    }
}
