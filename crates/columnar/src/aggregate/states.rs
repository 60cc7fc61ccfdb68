//! One running value for each group: a count, a total or an extreme in a plain array, or else the very accumulator
//! that the row executor uses.

use std::borrow::Cow;

use arrow::array::ArrayRef;
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use weir_functions::{Accumulator, FunctionRef};
use weir_types::arrow::{ColumnBuilder, ColumnReader};
use weir_types::{Result, Type, Value, error};

use super::grouper::NO_GROUP;
use crate::batch::Batch;
use crate::lanes::{self, Lane};
use crate::native::{Combine, Place};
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
    /// Whether the bounds of its result need 128 bits.
    is_wide: bool,
    narrow: Vec<i64>,
    wide: Vec<i128>,
    /// With whether the sum has overflowed.
    floats: Vec<(f64, bool)>,
    accumulators: Vec<Box<dyn Accumulator>>,
    accumulator_bytes: usize,
}

impl Fold {
    /// The same for machine code, if that can do it for a result of this shape.
    pub fn combine(&self, shape: Shape) -> Option<Combine> {
        match (self, shape.is_wide()) {
            (Fold::Count, _) => Some(Combine::Count),
            (Fold::Sum, false) => Some(Combine::Sum),
            (Fold::Sum, true) => Some(Combine::WideSum),
            (Fold::Least, false) => Some(Combine::Least),
            (Fold::Greatest, false) => Some(Combine::Greatest),
            _ => None,
        }
    }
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

    pub fn each(&self, rows: usize) -> Cow<'_, [u32]> {
        match self {
            Targets::Each(ids) => Cow::Borrowed(ids),
            Targets::Sole(None) => vec![SOLE_GROUP; rows].into(),
            Targets::Sole(Some(counted)) => counted.iter().map(|counts| u32::from(counts) * SOLE_GROUP).collect(),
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
    /// `shape` is that of its result.
    pub fn new(fold: Fold, shape: Shape) -> States {
        let (narrow, wide, floats, accumulators) = Default::default();
        States { fold, is_wide: shape.is_wide(), narrow, wide, floats, accumulators, accumulator_bytes: 0 }
    }

    /// Those of a fold that [`Fold::combine`]s.
    pub fn place(&mut self) -> Place<'_> {
        if self.is_wide { Place::of(&mut self.wide) } else { Place::of(&mut self.narrow) }
    }

    pub fn sees_nulls(&self) -> bool {
        matches!(self.fold, Fold::Function(..))
    }

    pub fn size(&self) -> usize {
        let wide = self.wide.capacity() + self.floats.capacity() + self.accumulators.capacity();
        self.narrow.capacity() * size_of::<i64>() + wide * size_of::<i128>() + self.accumulator_bytes
    }

    /// Makes room for so many groups, beside [`NO_GROUP`].
    pub fn grow(&mut self, groups: usize) -> Result<()> {
        let len = groups + 1;
        match &self.fold {
            Fold::Sum if self.is_wide => self.wide.resize(len, 0),
            Fold::Least if self.is_wide => self.wide.resize(len, i128::MAX),
            Fold::Greatest if self.is_wide => self.wide.resize(len, i128::MIN),
            Fold::Count | Fold::Sum => self.narrow.resize(len, 0),
            Fold::Least => self.narrow.resize(len, i64::MAX),
            Fold::Greatest => self.narrow.resize(len, i64::MIN),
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
            Fold::Sum => {
                self.integers(&arguments.columns[0], shapes[0], targets, i64::wrapping_add, i128::wrapping_add)?
            }
            Fold::Least => self.integers(&arguments.columns[0], shapes[0], targets, i64::min, i128::min)?,
            Fold::Greatest => self.integers(&arguments.columns[0], shapes[0], targets, i64::max, i128::max)?,
            Fold::FloatSum => targets.fold(&mut self.floats, &lanes::read::<f64>(&arguments.columns[0])?, add_float),
            Fold::Function(..) => self.call(arguments, shapes, targets, run)?,
        }
        Ok(())
    }

    /// Adds the states of later rows. Each pair is a group of theirs and one of ours. A sum of floats is exact only if ours
    /// is still empty.
    pub fn merge(&mut self, later: &States, pairs: &[(u32, u32)]) -> Result<()> {
        fn each<T: Copy>(own: &mut [T], later: &[T], pairs: &[(u32, u32)], add: impl Fn(T, T) -> T) {
            pairs.iter().for_each(|(from, to)| own[*to as usize] = add(own[*to as usize], later[*from as usize]));
        }
        match self.fold {
            Fold::Sum if self.is_wide => each(&mut self.wide, &later.wide, pairs, i128::wrapping_add),
            Fold::Least if self.is_wide => each(&mut self.wide, &later.wide, pairs, i128::min),
            Fold::Greatest if self.is_wide => each(&mut self.wide, &later.wide, pairs, i128::max),
            Fold::Count | Fold::Sum => each(&mut self.narrow, &later.narrow, pairs, i64::wrapping_add),
            Fold::Least => each(&mut self.narrow, &later.narrow, pairs, i64::min),
            Fold::Greatest => each(&mut self.narrow, &later.narrow, pairs, i64::max),
            Fold::FloatSum => {
                each(&mut self.floats, &later.floats, pairs, |own, (sum, bad)| add_float((own.0, own.1 || bad), sum))
            }
            Fold::Function(..) => {
                for (from, to) in pairs {
                    self.change(*to, |own| own.merge(&later.accumulators[*from as usize].save()))?;
                }
            }
        }
        Ok(())
    }

    /// The value of each group.
    pub fn finish(self, shape: Shape, run: &Run) -> Result<ArrayRef> {
        fn of_groups<T: Lane>(states: Vec<T>) -> ScalarBuffer<T> {
            let groups = states.len() - 1;
            ScalarBuffer::from(states).slice(1, groups)
        }
        match self.fold {
            Fold::Sum | Fold::Least | Fold::Greatest if self.is_wide => lanes::write(of_groups(self.wide), None, shape),
            Fold::Count | Fold::Sum | Fold::Least | Fold::Greatest => {
                lanes::write_integers(of_groups(self.narrow), shape)
            }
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
                self.narrow[SOLE_GROUP as usize] += counted.as_ref().map_or(rows, BooleanBuffer::count_set_bits) as i64;
            }
            Targets::Each(ids) => {
                let counts = self.narrow.as_mut_slice();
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
        narrow: impl Fn(i64, i64) -> i64,
        wide: impl Fn(i128, i128) -> i128,
    ) -> Result<()> {
        match (self.is_wide, shape.ty) {
            (true, _) if shape.is_wide() => targets.fold(&mut self.wide, &lanes::read::<i128>(array)?, wide),
            (true, _) => targets.fold(&mut self.wide, &lanes::read::<i64>(array)?, |a, b| wide(a, b.into())),
            (false, Type::Int4 | Type::Date) => {
                targets.fold(&mut self.narrow, &lanes::read::<i32>(array)?, |a, b| narrow(a, b.into()));
            }
            (false, _) => targets.fold(&mut self.narrow, &lanes::read::<i64>(array)?, narrow),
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
