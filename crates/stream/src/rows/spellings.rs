//! The ways in which one key is written among the rows that have it.
//!
//! `1.0` and `1.00` fall into one group, which has to show one of them. It shows the least of those that it holds now,
//! so the answer depends on the rows alone, and not on the order in which they came and went.

use weir_types::{Reservation, Result, Value};

use super::{Bag, Weight, identical, sum};
use crate::stored::{Reader, Writer};

/// Lives beside the spelling that came first, `key`, which it only counts.
#[derive(Default)]
pub struct Spellings {
    as_key: Weight,
    others: Option<Box<Bag>>,
}

impl Spellings {
    pub fn is_empty(&self) -> bool {
        self.as_key == 0 && self.others.as_ref().is_none_or(|others| others.is_empty())
    }

    #[inline]
    pub fn add(&mut self, key: &[Value], row: &[Value], weight: Weight, memory: &mut Reservation) -> Result<()> {
        if !identical(key, row) {
            return self.others.get_or_insert_default().add(row, weight, memory);
        }
        self.as_key = sum(self.as_key, weight)?;
        Ok(())
    }

    /// `None` if no row has the key.
    pub fn shown<'a>(&'a self, key: &'a [Value]) -> Option<&'a [Value]> {
        let first = (self.as_key > 0).then_some(key);
        let Some(others) = &self.others else { return first };
        let order = |left: &&[Value], right: &&[Value]| {
            let mut orders = left.iter().zip(*right).map(|(left, right)| left.cmp_exact(right));
            orders.find(|order| order.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
        };
        others.rows().iter().map(|(row, _)| &**row).chain(first).min_by(order)
    }

    /// Each with its count.
    pub fn all<'a>(&'a self, key: &'a [Value]) -> impl Iterator<Item = (&'a [Value], Weight)> {
        let others = self.others.iter().flat_map(|others| others.rows()).map(|(row, weight)| (&**row, *weight));
        (self.as_key != 0).then_some((key, self.as_key)).into_iter().chain(others)
    }

    /// Leaves it empty.
    pub fn release(&mut self, memory: &mut Reservation) {
        std::mem::take(self).others.into_iter().for_each(|others| drop(others.into_rows(memory)));
    }

    pub fn save(&self, out: &mut Writer) {
        out.weight(self.as_key);
        self.others.as_deref().unwrap_or(&Bag::default()).save(out);
    }

    pub fn restore(input: &mut Reader<'_>, memory: &mut Reservation) -> Result<Spellings> {
        let (as_key, mut others) = (input.weight()?, Bag::default());
        others.restore(input, memory)?;
        Ok(Spellings { as_key, others: (!others.is_empty()).then(|| Box::new(others)) })
    }
}
