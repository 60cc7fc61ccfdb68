//! The types of the records that functions have returned as plain `record`.
//!
//! A value does not hold its type, and no plan knows theirs. So the connection remembers each by its address. A weak
//! reference keeps that address from being used again.

use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use weir_types::{Type, Value};

/// No fewer are looked through for those that have gone.
const FEWEST_SWEPT: usize = 64;

#[derive(Default)]
pub struct Shapes {
    known: HashMap<usize, (Weak<[Value]>, Type)>,
    /// How many the last sweep left.
    kept: usize,
}

impl Shapes {
    pub fn note(&mut self, record: &Arc<[Value]>, ty: Type) {
        if self.known.len() >= FEWEST_SWEPT.max(2 * self.kept) {
            self.sweep();
        }
        self.known.insert(record.as_ptr().addr(), (Arc::downgrade(record), ty));
    }

    pub fn of(&self, record: &[Value]) -> Option<Type> {
        self.known.get(&record.as_ptr().addr()).map(|(_, ty)| *ty)
    }

    /// Forgets those that have gone.
    pub fn sweep(&mut self) {
        if !self.known.is_empty() {
            self.known.retain(|_, (record, _)| record.strong_count() > 0);
            self.known.shrink_to_fit();
            self.kept = self.known.len();
        }
    }
}
