//! The one memory budget that tables, indexes, write sets, view state and queries all charge.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Result, error};

/// A reservation takes this much at a time, so that growing by one row rarely touches the shared counter.
const STEP: usize = 64 * 1024;

#[derive(Clone, Debug)]
pub struct Budget(Arc<Counter>);

#[derive(Debug)]
struct Counter {
    limit: usize,
    used: AtomicUsize,
}

/// Bytes held against a [`Budget`], given back on drop.
#[derive(Debug)]
pub struct Reservation {
    budget: Budget,
    bytes: usize,
    charged: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Budget {
        Budget(Arc::new(Counter { limit, used: AtomicUsize::new(0) }))
    }

    pub fn unlimited() -> Budget {
        Budget::new(usize::MAX)
    }

    pub fn limit(&self) -> usize {
        self.0.limit
    }

    pub fn used(&self) -> usize {
        self.0.used.load(Relaxed)
    }

    pub fn reservation(&self) -> Reservation {
        Reservation { budget: self.clone(), bytes: 0, charged: 0 }
    }

    /// Takes `bytes`, or fails with 53200 and takes nothing.
    pub fn charge(&self, bytes: usize) -> Result<()> {
        let fits = |used: usize| used.checked_add(bytes).filter(|total| *total <= self.0.limit);
        self.0.used.fetch_update(Relaxed, Relaxed, fits).map(drop).map_err(|used| {
            error!(OUT_OF_MEMORY, "out of memory")
                .with_detail(format!("{used} of {} bytes are in use, and {bytes} more are needed.", self.0.limit))
                .with_hint("Delete data, narrow the query, or raise --memory.")
        })
    }

    /// Takes `bytes` even past the limit, for work that frees memory or cannot be refused.
    pub fn force(&self, bytes: usize) {
        self.0.used.fetch_add(bytes, Relaxed);
    }

    pub fn release(&self, bytes: usize) {
        self.0.used.fetch_sub(bytes, Relaxed);
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The first step is free: a short statement charges nothing, and still runs at the limit.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        let wanted = self.bytes.saturating_add(bytes);
        let missing = whole_steps(wanted).saturating_sub(self.charged);
        if missing > 0 {
            self.budget.charge(missing)?;
            self.charged += missing;
        }
        self.bytes = wanted;
        Ok(())
    }

    /// Sets the size, even past the limit.
    pub fn resize(&mut self, bytes: usize) {
        let charged = whole_steps(bytes);
        if charged > self.charged {
            self.budget.force(charged - self.charged);
        } else if charged < self.charged {
            self.budget.release(self.charged - charged);
        }
        (self.bytes, self.charged) = (bytes, charged);
    }

    pub fn shrink(&mut self, bytes: usize) {
        self.resize(self.bytes.saturating_sub(bytes));
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}

fn whole_steps(bytes: usize) -> usize {
    bytes / STEP * STEP
}
