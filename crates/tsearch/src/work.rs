//! What long work answers to: the statement's interrupt, and the memory budget.

use weir_types::{Budget, Interrupt, Reservation, Result};

/// So many small steps take some microseconds.
const STEPS_BETWEEN_CHECKS: usize = 1024;

pub struct Work<'a> {
    interrupt: &'a Interrupt,
    budget: Option<&'a Budget>,
    memory: Option<Reservation>,
    bytes: usize,
    steps: usize,
    /// Set when a token was left out for its length, which deserves a notice.
    pub dropped_long_word: bool,
}

impl<'a> Work<'a> {
    pub fn new(interrupt: &'a Interrupt, budget: Option<&'a Budget>) -> Work<'a> {
        Work { interrupt, budget, memory: None, bytes: 0, steps: 0, dropped_long_word: false }
    }

    #[inline]
    pub fn step(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps < STEPS_BETWEEN_CHECKS {
            return Ok(());
        }
        self.steps = 0;
        self.interrupt.check()
    }

    /// Charges so many more bytes, until the work ends.
    #[inline]
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        self.bytes += bytes;
        match self.budget.filter(|_| self.bytes >= Budget::STEP) {
            Some(budget) => self.memory.get_or_insert_with(|| budget.reservation()).fit(self.bytes),
            None => Ok(()),
        }
    }
}
