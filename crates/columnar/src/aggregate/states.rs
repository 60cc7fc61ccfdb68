//! One running value for each group: a count, a total or an extreme in a plain array, or else the very accumulator
//! that the row executor uses.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use arrow::buffer::BooleanBuffer;
use weir_functions::{Accumulator, FunctionRef};
use weir_types::arrow::{ColumnBuilder, ColumnReader};
use weir_types::{Result, Type, Value, error};

use super::grouper::NO_GROUP;
use crate::batch::Batch;
use crate::error::internal;
use crate::lanes;
use crate::run::Run;
use crate::shape::Shape;

/// The group of all rows when there is no key.
pub const SOLE_GROUP: u32 = NO_GROUP + 1;

/// How the rows of a group become one value. All but the last skip nulls, and mean nothing for a group with no value.
#[derive(Clone, PartialEq)]
pub enum Fold {
    Count,
    /// Of the stored integers, whose bounds rule out an overflow.
    Sum,
    Least,
    Greatest,
    /// Rounds after each term, so the rows must come in their order.
    FloatSum,
    /// With the SQL types of the arguments.
    Function(FunctionRef, Vec<Type>),
}

/// Which group each row of a batch goes to.
#[derive(Clone)]
pub enum Targets<'a> {
    /// These rows, or else all, go to the only group.
    Sole(Option<BooleanBuffer>),
    Each(Cow<'a, [u32]>),
}

/// Each array is indexed by group, and only the one that the fold needs is filled.
pub struct States {
    fold: Fold,
    counts: Vec<i64>,
    integers: Vec<i128>,
    /// With whether the sum has overflowed.
    floats: Vec<(f64, bool)>,
    accumulators: Vec<Box<dyn Accumulator>>,
    accumulator_bytes: usize,
}

impl Targets<'_> {
    /// Without the rows outside `rows`.
    pub fn among(&self, rows: Option<&BooleanBuffer>) -> Targets<'_> {
        match (self, rows) {
            (Targets::Sole(own), _) => Targets::Sole(lanes::both(own.as_ref(), rows)),
            (Targets::Each(ids), None) => Targets::Each(Cow::Borrowed(ids)),
            (Targets::Each(ids), Some(rows)) => {
                let mut ids = ids.to_vec();
                (!rows).set_indices().for_each(|row| ids[row] = NO_GROUP);
                Targets::Each(ids.into())
            }
        }
    }

    pub fn get(&self, row: usize) -> u32 {
        match self {
            Targets::Sole(Some(rows)) if !rows.value(row) => NO_GROUP,
            Targets::Sole(_) => SOLE_GROUP,
            Targets::Each(ids) => ids[row],
        }
    }

    #[inline]
    fn fold<S: Copy, T: Copy>(&self, states: &mut [S], values: &[T], add: impl Fn(S, T) -> S) {
        let sole = SOLE_GROUP as usize;
        match self {
            Targets::Sole(None) => states[sole] = values.iter().copied().fold(states[sole], add),
            Targets::Sole(Some(rows)) => {
                states[sole] = rows.set_indices().map(|row| values[row]).fold(states[sole], add)
            }
            Targets::Each(ids) => {
                for (id, value) in ids.iter().zip(values) {
                    let state = &mut states[*id as usize];
                    *state = add(*state, *value);
                }
            }
        }
    }
}

impl States {
    pub fn new(fold: Fold) -> States {
        let (counts, integers, floats, accumulators) = Default::default();
        States { fold, counts, integers, floats, accumulators, accumulator_bytes: 0 }
    }

    pub fn sees_nulls(&self) -> bool {
        matches!(self.fold, Fold::Function(..))
    }

    pub fn size(&self) -> usize {
        let wide = self.integers.capacity() + self.floats.capacity() + self.accumulators.capacity();
        self.counts.capacity() * size_of::<i64>() + wide * size_of::<i128>() + self.accumulator_bytes
    }

    /// Makes room for so many groups, beside [`NO_GROUP`].
    pub fn grow(&mut self, groups: usize) -> Result<()> {
        let len = groups + 1;
        match &self.fold {
            Fold::Count => self.counts.resize(len, 0),
            Fold::Sum => self.integers.resize(len, 0),
            Fold::Least => self.integers.resize(len, i128::MAX),
            Fold::Greatest => self.integers.resize(len, i128::MIN),
            // Minus zero is the one start that leaves every first term as it is.
            Fold::FloatSum => self.floats.resize(len, (-0.0, false)),
            Fold::Function(function, types) => {
                while self.accumulators.len() < len {
                    let accumulator = function.accumulator(types)?;
                    self.accumulator_bytes += accumulator.heap_size();
                    self.accumulators.push(accumulator);
                }
            }
        }
        Ok(())
    }

    pub fn add(&mut self, arguments: &Batch, shapes: &[Shape], targets: &Targets, run: &Run) -> Result<()> {
        match self.fold {
            Fold::Count => self.count(arguments.rows, targets),
            Fold::Sum => self.integers(&arguments.columns[0], shapes[0], targets, i128::wrapping_add)?,
            Fold::Least => self.integers(&arguments.columns[0], shapes[0], targets, i128::min)?,
            Fold::Greatest => self.integers(&arguments.columns[0], shapes[0], targets, i128::max)?,
            Fold::FloatSum => targets.fold(&mut self.floats, &lanes::read::<f64>(&arguments.columns[0])?, add_float),
            Fold::Function(..) => self.call(arguments, shapes, targets, run)?,
        }
        Ok(())
    }

    /// Adds the states of later rows, whose group `n` is our group `ids[n]`.
    pub fn merge(&mut self, later: &States, ids: &[u32]) -> Result<()> {
        let targets = Targets::Each(ids.into());
        match self.fold {
            Fold::Count => targets.fold(&mut self.counts, &later.counts, i64::wrapping_add),
            Fold::Sum => targets.fold(&mut self.integers, &later.integers, i128::wrapping_add),
            Fold::Least => targets.fold(&mut self.integers, &later.integers, i128::min),
            Fold::Greatest => targets.fold(&mut self.integers, &later.integers, i128::max),
            Fold::FloatSum => return Err(internal("a sum of floats was split")),
            Fold::Function(..) => {
                for (id, accumulator) in ids.iter().zip(&later.accumulators).skip(1) {
                    self.change(*id, |own| own.merge(&accumulator.save()))?;
                }
            }
        }
        Ok(())
    }

    /// The value of each group.
    pub fn finish(&self, shape: Shape, run: &Run) -> Result<ArrayRef> {
        match self.fold {
            Fold::Count => lanes::write(self.counts[1..].to_vec(), None, shape),
            Fold::Sum | Fold::Least | Fold::Greatest => lanes::write_integers(&self.integers[1..], shape),
            Fold::FloatSum if self.floats[1..].iter().any(|(_, overflowed)| *overflowed) => {
                Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "value out of range: overflow"))
            }
            Fold::FloatSum => {
                lanes::write(self.floats[1..].iter().map(|(sum, _)| *sum).collect::<Vec<_>>(), None, shape)
            }
            Fold::Function(..) => {
                let mut results = ColumnBuilder::new(shape.ty, self.accumulators.len());
                for accumulator in &self.accumulators[1..] {
                    run.check()?;
                    results.push(&accumulator.finish()?);
                }
                Ok(results.finish())
            }
        }
    }

    fn count(&mut self, rows: usize, targets: &Targets) {
        match targets {
            Targets::Sole(counted) => {
                self.counts[SOLE_GROUP as usize] += counted.as_ref().map_or(rows, BooleanBuffer::count_set_bits) as i64;
            }
            Targets::Each(ids) => {
                let counts = self.counts.as_mut_slice();
                ids.iter().for_each(|id| counts[*id as usize] += 1);
            }
        }
    }

    #[inline]
    fn integers(
        &mut self,
        array: &ArrayRef,
        shape: Shape,
        targets: &Targets,
        add: impl Fn(i128, i128) -> i128,
    ) -> Result<()> {
        let states = self.integers.as_mut_slice();
        match shape.ty {
            _ if shape.is_wide() => targets.fold(states, &lanes::read::<i128>(array)?, add),
            Type::Int4 | Type::Date => targets.fold(states, &lanes::read::<i32>(array)?, |a, b| add(a, b.into())),
            _ => targets.fold(states, &lanes::read::<i64>(array)?, |a, b| add(a, b.into())),
        }
        Ok(())
    }

    fn call(&mut self, arguments: &Batch, shapes: &[Shape], targets: &Targets, run: &Run) -> Result<()> {
        let readers = arguments.columns.iter().zip(shapes).map(|(array, shape)| ColumnReader::new(array, shape.ty));
        let readers = readers.collect::<Result<Vec<_>>>()?;
        let mut values = vec![Value::Null; readers.len()];
        for (row, id) in (0..arguments.rows).map(|row| (row, targets.get(row))).filter(|(_, id)| *id != NO_GROUP) {
            run.check()?;
            values.iter_mut().zip(&readers).for_each(|(value, reader)| *value = reader.get(row));
            self.change(id, |accumulator| accumulator.add(&values, 1))?;
        }
        Ok(())
    }

    #[inline]
    fn change(&mut self, id: u32, change: impl FnOnce(&mut dyn Accumulator) -> Result<()>) -> Result<()> {
        let accumulator = self.accumulators[id as usize].as_mut();
        self.accumulator_bytes -= accumulator.heap_size();
        change(accumulator)?;
        self.accumulator_bytes += accumulator.heap_size();
        Ok(())
    }
}

#[inline]
fn add_float((sum, overflowed): (f64, bool), term: f64) -> (f64, bool) {
    let next = sum + term;
    (next, overflowed || (next.is_infinite() && sum.is_finite() && term.is_finite()))
}
