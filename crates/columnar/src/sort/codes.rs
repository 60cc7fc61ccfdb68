//! Turns a column of sort keys into integers of as few bits as keep their order.
//!
//! A number's code is its distance from the least. A string's is its rank among the distinct ones, so each is compared
//! only while those are sorted, however many rows have it.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::DataType;
use weir_plan::Direction;
use weir_types::Result;

use super::words::{Word, sort_stoppably};
use crate::dictionary::{Dictionary, as_bytes};
use crate::lanes;
use crate::run::{BATCH_ROWS, Run};

pub struct Codes {
    values: Values,
    least: i64,
    /// That of the greatest value, before the direction is applied.
    greatest: u64,
    valid: Option<BooleanBuffer>,
    direction: Direction,
}

enum Values {
    Numbers(ScalarBuffer<i64>),
    Ranks(Vec<u32>),
}

impl Codes {
    /// The array's order in Arrow must be SQL's.
    pub fn new(array: &ArrayRef, direction: Direction, run: &Run) -> Result<Codes> {
        let valid = lanes::valid(array).cloned();
        if matches!(array.data_type(), DataType::Utf8View | DataType::BinaryView | DataType::Decimal128(..)) {
            let (ranks, count) = ranks(array, run)?;
            return Ok(Codes { valid, direction, ..Codes::of_ranks(ranks, count) });
        }
        let numbers = lanes::read::<i64>(array)?;
        let (least, greatest) = match &valid {
            None => lanes::extremes(&numbers),
            Some(valid) => {
                valid.set_slices().filter_map(|(start, end)| lanes::extremes(&numbers[start..end])).reduce(hull)
            }
        }
        .unwrap_or_default();
        Ok(Codes { values: Values::Numbers(numbers), least, greatest: greatest.abs_diff(least), valid, direction })
    }

    pub fn of_ranks(ranks: Vec<u32>, count: usize) -> Codes {
        let (greatest, direction) =
            (count.saturating_sub(1) as u64, Direction { descending: false, nulls_first: false });
        Codes { values: Values::Ranks(ranks), least: 0, greatest, valid: None, direction }
    }

    pub fn bits(&self) -> u32 {
        u128::BITS - (u128::from(self.greatest) + u128::from(self.valid.is_some())).leading_zeros()
    }

    /// Shifts up each of the words, which are those of the rows from `first`, and puts its row's code beneath.
    pub fn append<W: Word>(&self, first: usize, words: &mut [W]) {
        let (bits, Direction { descending, nulls_first }) = (self.bits(), self.direction);
        let lowest = W::from(u64::from(nulls_first && self.valid.is_some()));
        // Clamped, since the slot of a null may hold anything.
        let code = |offset: u64| {
            W::from(if descending { self.greatest.saturating_sub(offset) } else { offset.min(self.greatest) }) + lowest
        };
        match &self.values {
            Values::Numbers(numbers) => {
                for (word, number) in words.iter_mut().zip(&numbers[first..]) {
                    *word = word.shifted(bits) | code(number.wrapping_sub(self.least) as u64);
                }
            }
            Values::Ranks(ranks) => {
                words
                    .iter_mut()
                    .zip(&ranks[first..])
                    .for_each(|(word, rank)| *word = word.shifted(bits) | code((*rank).into()));
            }
        }
        let Some(valid) = &self.valid else { return };
        let null = if nulls_first { W::from(0) } else { W::from(self.greatest) + W::from(1) };
        for row in (!&valid.slice(first, words.len())).set_indices() {
            words[row] = words[row].above(bits).shifted(bits) | null;
        }
    }
}

fn hull(a: (i64, i64), b: (i64, i64)) -> (i64, i64) {
    (a.0.min(b.0), a.1.max(b.1))
}

/// Each row's rank among the distinct values, and how many those are. That of a null means nothing.
fn ranks(array: &ArrayRef, run: &Run) -> Result<(Vec<u32>, usize)> {
    let (mut dictionary, mut ids, mut firsts) = (Dictionary::default(), Vec::with_capacity(array.len()), Vec::new());
    for start in (0..array.len()).step_by(BATCH_ROWS) {
        run.check()?;
        ids.extend(dictionary.ids(&array.slice(start, BATCH_ROWS.min(array.len() - start)))?);
        for (row, id) in ids.iter().enumerate().skip(start) {
            if *id as usize == firsts.len() {
                firsts.push(row);
            }
        }
    }
    drop(dictionary);
    let (count, numbered) = (firsts.len(), firsts.into_iter().zip(0..).filter(|(row, _)| array.is_valid(*row)));
    let order: Vec<u32> = match as_bytes(array) {
        Some(strings) => {
            // The first bytes mostly settle a comparison, with no look at the strings.
            let prefix = |string: &[u8]| u64::from_be_bytes(std::array::from_fn(|at| *string.get(at).unwrap_or(&0)));
            sorted_ids(numbered.map(|(row, id)| ((prefix(strings.value(row)), strings.value(row)), id)), run)?
        }
        None => {
            let numbers = lanes::read::<i128>(array)?;
            sorted_ids(numbered.map(|(row, id)| (numbers[row], id)), run)?
        }
    };
    let mut ranks = vec![0; count];
    order.iter().zip(0..).for_each(|(id, rank)| ranks[*id as usize] = rank);
    ids.iter_mut().for_each(|id| *id = ranks[*id as usize]);
    Ok((ids, order.len()))
}

fn sorted_ids<K: Ord>(entries: impl Iterator<Item = (K, u32)>, run: &Run) -> Result<Vec<u32>> {
    let mut entries = Vec::from_iter(entries);
    sort_stoppably(&mut entries, run).map(|()| entries.into_iter().map(|(_, id)| id).collect())
}
