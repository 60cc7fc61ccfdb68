//! The one memory budget that tables, indexes, write sets, view state, statements and messages all charge.
//!
//! Not everyone may fill it. Writes stop first, which leaves a reserve for the queries that find what to delete.
//! Those stop next, which leaves a reserve for live views: a view that is refused has failed for good.
//!
//! Work that ends in freeing memory, such as a deletion or a merge, is never refused. What it takes meanwhile is an
//! **overdraft**, which is held against writes only, so that it fails neither its own statement nor a view.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result, error};

/// Each of the two reserves is this share of the limit, and at most what a merge of the widest group takes.
const RESERVE_SHARE: usize = 16;
const LARGEST_RESERVE: usize = 256 << 20;

#[derive(Clone, Debug)]
pub struct Budget(Arc<Counter>, Option<Arc<Gauge>>);

/// Watches what the reservations of one handle on a budget are charged.
#[derive(Debug, Default)]
pub struct Gauge {
    used: AtomicUsize,
    peak: AtomicUsize,
}

/// What memory is asked for, which decides how much of the budget it may fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Write,
    Statement,
    View,
}

/// Bytes held against a [`Budget`], given back on drop.
#[derive(Debug)]
pub struct Reservation {
    budget: Budget,
    bytes: usize,
    charged: usize,
    /// The part of `charged` that is an overdraft.
    overdrawn: usize,
    /// A power of two.
    step: u32,
    purpose: Purpose,
}

/// While it lives, some bytes that others have charged count as an overdraft.
pub struct Excuse<'a>(&'a Budget, usize);

#[derive(Debug)]
struct Counter {
    limit: usize,
    used: AtomicUsize,
    overdrawn: AtomicUsize,
}

impl Budget {
    /// A statement's reservation takes this much at a time, so that growing by one row rarely touches the shared
    /// counter. Less than this is free: a short statement charges nothing, and still runs at the limit.
    pub const STEP: usize = 64 << 10;
    /// The step of what lasts. There may be thousands of those, so the part of each that is free must be small.
    pub const FINE_STEP: usize = 4 << 10;

    pub fn new(limit: usize) -> Budget {
        Budget(Arc::new(Counter { limit, used: AtomicUsize::new(0), overdrawn: AtomicUsize::new(0) }), None)
    }

    pub fn unlimited() -> Budget {
        Budget::new(usize::MAX)
    }

    /// Another handle on the same budget.
    pub fn gauged(&self, gauge: &Arc<Gauge>) -> Budget {
        Budget(self.0.clone(), Some(gauge.clone()))
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    /// For what a statement holds while it runs.
    pub fn reservation(&self) -> Reservation {
        self.stepping(Budget::STEP, Purpose::Statement)
    }

    /// For what outlasts a statement.
    pub fn lasting(&self, purpose: Purpose) -> Reservation {
        self.stepping(Budget::FINE_STEP, purpose)
    }

    /// Holds `bytes` for a statement. If they are free, it does not even touch the budget's count of references.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<Option<Reservation>> {
        if bytes < Budget::STEP {
            return Ok(None);
        }
        let mut reservation = self.reservation();
        reservation.grow(bytes).map(|()| Some(reservation))
    }

    /// Fails with 53200 unless there is room for `bytes` more. It takes nothing.
    pub fn check(&self, bytes: usize, purpose: Purpose) -> Result<()> {
        let used = self.used();
        if used.saturating_add(bytes) <= self.ceiling(purpose) { Ok(()) } else { Err(self.refusal(used, bytes)) }
    }

    /// Takes `bytes` even past the limit, for work that cannot be refused.
    pub fn force(&self, bytes: usize) {
        self.0.used.fetch_add(bytes, Relaxed);
    }

    pub fn release(&self, bytes: usize) {
        self.0.used.fetch_sub(bytes, Relaxed);
    }

    pub fn excuse(&self, bytes: usize) -> Excuse<'_> {
        self.0.overdrawn.fetch_add(bytes, Relaxed);
        Excuse(self, bytes)
    }

    fn stepping(&self, step: usize, purpose: Purpose) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0, charged: 0, overdrawn: 0, step: step as u32, purpose }
    }

    /// Takes `bytes`, or fails with 53200 and takes nothing.
    fn charge(&self, bytes: usize, purpose: Purpose) -> Result<()> {
        let ceiling = self.ceiling(purpose);
        let fits = |used: usize| used.checked_add(bytes).filter(|total| *total <= ceiling);
        self.0.used.fetch_update(Relaxed, Relaxed, fits).map(drop).map_err(|used| self.refusal(used, bytes))
    }

    #[inline]
    fn note_charge(&self, bytes: usize) {
        if let Some(gauge) = &self.1 {
            gauge.peak.fetch_max(gauge.used.fetch_add(bytes, Relaxed) + bytes, Relaxed);
        }
    }

    fn ceiling(&self, purpose: Purpose) -> usize {
        let Counter { limit, overdrawn, .. } = &*self.0;
        let reserve = (limit / RESERVE_SHARE).min(LARGEST_RESERVE);
        match purpose {
            Purpose::Write => limit - 2 * reserve,
            Purpose::Statement => (limit - reserve).saturating_add(overdrawn.load(Relaxed)),
            Purpose::View => limit.saturating_add(overdrawn.load(Relaxed)),
        }
    }

    #[cold]
    fn refusal(&self, used: usize, bytes: usize) -> Error {
        let limit = self.0.limit;
        error!(OUT_OF_MEMORY, "out of memory")
            .with_detail(format!(
                "{used} of {limit} bytes are in use, and {bytes} more would leave too few in reserve."
            ))
            .with_hint("Delete data, narrow the query, or raise --memory.")
    }
}

impl Gauge {
    pub fn peak(&self) -> usize {
        self.peak.load(Relaxed)
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Fails with 53200, and is then as it was.
    #[inline]
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        self.grow_for(bytes, self.purpose)
    }

    #[inline]
    pub fn grow_for(&mut self, bytes: usize, purpose: Purpose) -> Result<()> {
        let wanted = self.bytes.saturating_add(bytes);
        let missing = self.whole_steps(wanted) - self.charged;
        if missing > 0 {
            self.budget.charge(missing, purpose)?;
            self.budget.note_charge(missing);
            self.charged += missing;
        }
        self.bytes = wanted;
        Ok(())
    }

    /// Grows or shrinks to `bytes`, or fails with 53200.
    pub fn fit(&mut self, bytes: usize) -> Result<()> {
        match bytes.checked_sub(self.bytes) {
            Some(more) => self.grow(more)?,
            None => self.resize(bytes),
        }
        Ok(())
    }

    /// Grows even past the limit, for work that will free memory. Whatever is given back next pays for it.
    pub fn overdraw(&mut self, bytes: usize) {
        let more = self.whole_steps(self.bytes + bytes) - self.charged;
        if more > 0 {
            self.budget.0.overdrawn.fetch_add(more, Relaxed);
            self.overdrawn += more;
        }
        self.resize(self.bytes + bytes);
    }

    /// Sets the size, even past the limit.
    #[inline]
    pub fn resize(&mut self, bytes: usize) {
        let charged = self.whole_steps(bytes);
        if charged > self.charged {
            self.budget.force(charged - self.charged);
            self.budget.note_charge(charged - self.charged);
        } else if charged < self.charged {
            self.give_back(self.charged - charged);
        }
        (self.bytes, self.charged) = (bytes, charged);
    }

    pub fn shrink(&mut self, bytes: usize) {
        self.resize(self.bytes.saturating_sub(bytes));
    }

    fn give_back(&mut self, bytes: usize) {
        self.budget.release(bytes);
        self.budget.1.iter().for_each(|gauge| _ = gauge.used.fetch_sub(bytes, Relaxed));
        let repaid = bytes.min(self.overdrawn);
        if repaid > 0 {
            self.budget.0.overdrawn.fetch_sub(repaid, Relaxed);
            self.overdrawn -= repaid;
        }
    }

    #[inline]
    fn whole_steps(&self, bytes: usize) -> usize {
        bytes & !(self.step as usize - 1)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

impl Drop for Excuse<'_> {
    fn drop(&mut self) {
        self.0.0.overdrawn.fetch_sub(self.1, Relaxed);
    }
}
