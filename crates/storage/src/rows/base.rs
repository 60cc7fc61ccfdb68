//! A group's base: immutable, compressed columns, holding only live rows, in slot order.
//!
//! A merge leaves deleted rows out and lists the slots that remain. So rows keep their ids, deleted rows cost nothing
//! once merged, and a scan needs no mask.

use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use weir_encoding::Encoded;
use weir_types::{Error, Purpose, Reservation, Result, Value};

use super::{Column, Shape, Stamp};
use crate::watermark::Threshold;
use crate::{GROUP_ROWS, HIDDEN_COLUMNS};

pub(crate) struct Base {
    shape: Arc<Shape>,
    len: usize,
    /// Ascending. `None` if row `n` is in slot `n`.
    slots: Option<Arc<[u16]>>,
    columns: Vec<Arc<Column>>,
    load: Option<Load>,
    /// For the slots. Columns are shared, and pay for themselves.
    memory: Reservation,
}

/// How a base came from a bulk load. Any other base is visible to every snapshot that can reach it.
struct Load {
    stamp: Stamp,
    /// For a stream, the place of the first row in its batch.
    ordinal: u64,
    /// For a stream, built by the first reader, who comes after the commit.
    hidden: OnceLock<[Arc<Column>; 4]>,
}

impl Base {
    pub fn new(shape: &Arc<Shape>, len: usize, slots: Option<Arc<[u16]>>, columns: Vec<Arc<Column>>) -> Base {
        let slots = slots.filter(|slots| slots.last().is_some_and(|last| usize::from(*last) + 1 != len));
        let mut memory = shape.budget.lasting(Purpose::Write);
        memory.resize(slots.as_deref().map_or(0, size_of_val));
        Base { shape: shape.clone(), len, slots, columns, load: None, memory }
    }

    /// `arrays` are the leading columns of `shape`.
    pub fn of_arrays(shape: &Arc<Shape>, len: usize, arrays: Vec<ArrayRef>) -> Result<Base> {
        if len > GROUP_ROWS || arrays.iter().any(|array| array.len() != len) {
            return Err(Error::internal("the columns of a group differ in length"));
        }
        let encode = |(ty, array): (&_, _)| Column::new(*ty, &array, shape.effort, &shape.budget);
        Ok(Base::new(shape, len, None, shape.types.iter().zip(arrays).map(encode).collect::<Result<_>>()?))
    }

    pub fn loaded_by(self, stamp: Stamp, ordinal: u64) -> Base {
        Base { load: Some(Load { stamp, ordinal, hidden: OnceLock::new() }), ..self }
    }

    /// The same rows with other columns. A bulk load takes only the declared ones, and derives the rest.
    pub fn with_columns(&self, shape: &Arc<Shape>, columns: Vec<Arc<Column>>) -> Base {
        let load = self.load.as_ref().map(|Load { stamp, ordinal, hidden }| Load {
            stamp: stamp.clone(),
            ordinal: *ordinal,
            hidden: hidden.clone(),
        });
        Base { load, ..Base::new(shape, self.len, self.slots.clone(), columns) }
    }

    pub fn shape(&self) -> &Arc<Shape> {
        &self.shape
    }

    /// Without the hidden columns of a load that nobody has read yet.
    pub fn columns(&self) -> impl Iterator<Item = &Arc<Column>> {
        self.columns.iter().chain(self.load.iter().filter_map(|load| load.hidden.get()).flatten())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn width(&self) -> usize {
        self.shape.types.len()
    }

    pub fn stamp(&self) -> Option<&Stamp> {
        self.load.as_ref().map(|load| &load.stamp)
    }

    pub fn slots(&self) -> Option<&Arc<[u16]>> {
        self.slots.as_ref()
    }

    #[inline]
    pub fn slot(&self, row: usize) -> u16 {
        self.slots.as_ref().map_or(row as u16, |slots| slots[row])
    }

    #[inline]
    pub fn find(&self, slot: u16) -> Option<usize> {
        match &self.slots {
            None => Some(usize::from(slot)).filter(|row| *row < self.len),
            Some(slots) => slots.binary_search(&slot).ok(),
        }
    }

    /// How many rows lie in earlier slots.
    pub fn rows_before(&self, slot: u16) -> usize {
        self.slots.as_ref().map_or(self.len.min(slot.into()), |slots| slots.partition_point(|held| *held < slot))
    }

    #[inline]
    pub fn column(&self, column: usize) -> &Arc<Column> {
        match &self.load {
            Some(load) if column >= self.columns.len() => &self.hidden(load)[column - self.columns.len()],
            _ => &self.columns[column],
        }
    }

    /// Null in a column that it does not have.
    #[inline]
    pub fn get(&self, column: usize, row: usize) -> Value {
        match self.columns.get(column) {
            Some(held) => held.get(row),
            None if column < self.width() => self.column(column).get(row),
            None => Value::Null,
        }
    }

    pub fn bytes(&self) -> usize {
        self.memory.bytes() + self.columns().map(|column| column.bytes()).sum::<usize>()
    }

    /// Its size uncompressed.
    pub fn plain_bytes(&self) -> usize {
        self.columns().map(|column| column.encoded().plain_bytes()).sum()
    }

    fn hidden<'a>(&self, load: &'a Load) -> &'a [Arc<Column>; 4] {
        load.hidden.get_or_init(|| {
            let (writer, budget) = (&load.stamp.writer, &self.shape.budget);
            let [batch, first, time, _] = writer.hidden_values(self.shape.id, load.ordinal, |_| Value::Null);
            let same =
                |column: usize, value: &Value| Column::repeating(HIDDEN_COLUMNS[column].1, value, self.len, budget);
            let counting = |first| Column::of(Encoded::counting(first, self.len), budget);
            let offsets = first.as_int().map_or_else(|| same(1, &Value::Null), counting);
            let has_late = |threshold: &Threshold| {
                self.columns[threshold.column].bounds().min.as_ref().is_some_and(|min| threshold.is_late(min))
            };
            let late = match writer.threshold(self.shape.id).filter(has_late) {
                Some(threshold) => {
                    let is_late = |row| Value::Bool(threshold.is_late(&self.columns[threshold.column].get(row)));
                    Column::of_values(HIDDEN_COLUMNS[3].1, (0..self.len).map(is_late), budget)
                }
                None => same(3, &Value::Bool(false)),
            };
            [same(0, &batch), offsets, same(2, &time), late]
        })
    }
}
