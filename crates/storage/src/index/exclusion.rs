//! Indexes in which two keys may clash without being equal, as two ranges that overlap do.
//!
//! The first values of a key are those that must be equal for a clash. So all of a key's possible rivals lie together
//! in the tree, and each is put to the caller's test. All else is as for a unique key, waits and deferral included.

use std::sync::Arc;

use weir_types::{Interrupt, Value};

use super::tree::Tree;
use super::{Duplicate, Index, KeyBytes, KeyFunction, Obstacle, WriteError, split};
use crate::rows::Rows;
use crate::{Record, RowId};

pub struct Exclusion {
    pub key: Arc<KeyFunction>,
    /// How many of a key's first values must equal those of a rival.
    pub equal: usize,
    /// Is given two keys, end to end, and gives `None` unless they clash.
    pub clash: Arc<KeyFunction>,
}

impl Index {
    pub(super) fn clashing(
        &self,
        rule: &Exclusion,
        tree: &Tree,
        rows: &Rows,
        own: &Record,
        me: u64,
    ) -> Option<Obstacle> {
        let wanted = self.values(own)?;
        let (prefix, mut found) = (self.prefix(rule, &wanted), None);
        tree.ascend(&prefix, |entry| {
            let (key, id) = split(entry);
            if key.starts_with(&prefix) && id != own.id() {
                let rival = |record: &Record| {
                    let held = self.values(record).filter(|_| self.has_key(record, key))?;
                    self.clash(rule, &wanted, &held, id)
                };
                found = rows.with_group(id.group(), |group| super::claim(&group.state.read(), id, me, rival)).flatten();
            }
            key.starts_with(&prefix) && found.is_none()
        });
        found
    }

    /// Tests the newest rows against each other. The caller keeps other writers out.
    pub(super) fn check_clashes(&self, rule: &Exclusion, rows: &Rows, interrupt: &Interrupt) -> Result<(), WriteError> {
        let (mut prefix, mut earlier, mut outcome) = (KeyBytes::new(), Vec::<Vec<Value>>::new(), Ok(()));
        self.entries.read().tree.ascend(&[], |entry| {
            let (key, id) = split(entry);
            let newest = rows.newest(id).filter(|record| self.has_key(record, key));
            let Some(values) = newest.and_then(|record| self.values(&record)) else { return true };
            if earlier.is_empty() || !key.starts_with(&prefix) {
                (prefix, earlier) = (self.prefix(rule, &values), Vec::new());
            }
            outcome = match earlier.iter().find_map(|other| self.clash(rule, other, &values, id)) {
                Some(duplicate) => Err(WriteError::Duplicate(duplicate)),
                None => interrupt.check().map_err(WriteError::Failed),
            };
            earlier.push(values);
            outcome.is_ok()
        });
        outcome
    }

    /// `None` if the row is left out, or has a null and so clashes with nothing.
    fn values(&self, record: &Record) -> Option<Vec<Value>> {
        let mut values = Vec::new();
        let is_indexed = self.definition.each_key_value(record, self.width, |value| values.push(value)).ok()?;
        (is_indexed && !values.iter().any(Value::is_null)).then_some(values)
    }

    fn prefix(&self, rule: &Exclusion, values: &[Value]) -> KeyBytes {
        let mut bytes = KeyBytes::new();
        for (place, value) in values.iter().enumerate().take(rule.equal) {
            self.definition.style.order(place).encode(value, &mut bytes);
        }
        bytes
    }

    fn clash(&self, rule: &Exclusion, wanted: &[Value], held: &[Value], row: RowId) -> Option<Box<Duplicate>> {
        let key = [wanted, held].concat();
        (rule.clash)(&key).ok()??;
        Some(Box::new(Duplicate { index: self.id(), key, row, ordinal: 0 }))
    }
}
