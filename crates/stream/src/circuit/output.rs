//! The top of a circuit, which turns weighted rows into writes to the view's table.
//!
//! It knows where each row is stored, so that taking one out needs no search. A row that goes hands its slot to one
//! that comes, which keeps a busy view from leaving a trail of dead slots.

use smallvec::SmallVec;
use weir_storage::{Row, RowId};
use weir_types::{Error, Reservation, Result, Value};

use super::Run;
use crate::rows::{RowMap, Weight, sum};
use crate::stored::{Reader, Writer};

/// The table that holds a view's rows.
pub trait ViewRows {
    fn insert(&mut self, row: Row) -> Result<RowId>;
    fn update(&mut self, id: RowId, row: Row) -> Result<()>;
    fn delete(&mut self, id: RowId) -> Result<()>;
}

pub struct Output {
    slots: Vec<usize>,
    rows: RowMap<Copies, true>,
    /// The places of the rows that have a change.
    touched: Vec<usize>,
    row: Vec<Value>,
}

#[derive(Default)]
struct Copies {
    stored: SmallVec<[RowId; 2]>,
    /// How many are yet to be written.
    change: Option<Weight>,
}

impl Output {
    pub fn new(slots: Vec<usize>) -> Output {
        Output { slots, rows: RowMap::default(), touched: Vec::new(), row: Vec::new() }
    }

    #[inline]
    pub fn add(&mut self, run: &mut Run, weight: Weight) -> Result<()> {
        run.load(&self.slots, &mut self.row);
        self.note(weight, &mut run.memory)
    }

    pub fn write(&mut self, run: &mut Run, table: &mut dyn ViewRows) -> Result<()> {
        let (touched, mut freed, mut gone) = (std::mem::take(&mut self.touched), Vec::new(), Vec::new());
        for place in &touched {
            let (_, Copies { stored, change }) = self.rows.entry(*place);
            let going = change.unwrap_or(0).min(0).unsigned_abs() as usize;
            let left = stored.len().checked_sub(going).ok_or_else(|| Error::internal("a row left that never came"))?;
            freed.extend(stored.drain(left..));
        }
        run.memory.shrink(size_of_val(freed.as_slice()));
        for place in touched {
            let (row, Copies { stored, change }) = self.rows.entry(place);
            let coming = change.take().unwrap_or(0).max(0) as usize;
            run.memory.grow(coming.saturating_mul(size_of::<RowId>()))?;
            for _ in 0..coming {
                run.tick()?;
                stored.push(match freed.pop() {
                    Some(id) => table.update(id, row.clone()).map(|()| id)?,
                    None => table.insert(row.clone())?,
                });
            }
            if stored.is_empty() {
                gone.push(place);
            } else if stored.len() * 4 < stored.capacity() {
                stored.shrink_to_fit();
            }
        }
        self.rows.remove_all(gone, &mut run.memory);
        freed.into_iter().try_for_each(|id| table.delete(id))
    }

    pub fn save(&self, out: &mut Writer) {
        out.count(self.rows.len());
        self.rows.entries().iter().for_each(|(row, copies)| out.weighted(row, copies.stored.len() as Weight));
    }

    /// The rows count as new, since a view's table is empty after a restart.
    pub fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        (0..input.count()?).try_for_each(|_| {
            self.row = input.row()?;
            self.note(input.weight()?, memory)
        })
    }

    #[inline]
    fn note(&mut self, weight: Weight, memory: &mut Reservation) -> Result<()> {
        let place = self.rows.place(&self.row, memory, Copies::default)?;
        let (_, copies) = self.rows.entry(place);
        if copies.change.is_none() {
            self.touched.push(place);
        }
        copies.change = Some(sum(copies.change.unwrap_or(0), weight)?);
        Ok(())
    }
}
