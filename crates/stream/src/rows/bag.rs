//! A multiset of rows.

use weir_storage::Row;
use weir_types::{Reservation, Result, Value};

use super::{RowMap, Weight, sum};
use crate::stored::{Reader, Writer};

/// Holds each distinct row once, with its weight, which is never zero.
#[derive(Default)]
pub struct Bag(RowMap<Weight, true>);

impl Bag {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn rows(&self) -> &[(Row, Weight)] {
        self.0.entries()
    }

    #[inline]
    pub fn add(&mut self, row: &[Value], weight: Weight, memory: &mut Reservation) -> Result<()> {
        let place = self.0.place(row, memory, || 0)?;
        self.add_at(place, weight, memory)
    }

    pub fn add_shared(&mut self, row: &Row, weight: Weight, memory: &mut Reservation) -> Result<()> {
        let place = self.0.place_shared(row, memory, || 0)?;
        self.add_at(place, weight, memory)
    }

    #[inline]
    fn add_at(&mut self, place: usize, weight: Weight, memory: &mut Reservation) -> Result<()> {
        let (_, total) = self.0.entry(place);
        *total = sum(*total, weight)?;
        if *total == 0 {
            self.0.remove(place, memory);
        }
        Ok(())
    }

    pub fn into_rows(self, memory: &mut Reservation) -> Vec<(Row, Weight)> {
        self.0.into_entries(memory)
    }

    pub fn save(&self, out: &mut Writer) {
        out.count(self.0.len());
        self.rows().iter().for_each(|(row, weight)| out.weighted(row, *weight));
    }

    pub fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        (0..input.count()?).try_for_each(|_| self.add(&input.row()?, input.weight()?, memory))
    }
}

impl AsMut<RowMap<Weight, true>> for Bag {
    fn as_mut(&mut self) -> &mut RowMap<Weight, true> {
        &mut self.0
    }
}
