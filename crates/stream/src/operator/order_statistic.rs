//! The state of a percentile or of `mode`: a group's values in their order, in blocks that know their counts, so that
//! neither a change nor the value at some place costs a walk over all of them.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use hashbrown::HashMap;
use weir_functions::{Accumulator, percentile};
use weir_types::{Error, Result, Value};

use super::collected::Recipe;
use crate::rows::{Sorted, TREE_BYTES, Weight, sum};

/// A block is split when it has more. Moving so many costs about as much as finding the place.
const BLOCK: usize = 512;

/// Its arguments are the key of the order, a percentile's fractions, and the value.
pub struct OrderStatistic {
    recipe: Arc<Recipe>,
    fractions: Value,
    /// None is empty. Each has the sum of its weights.
    blocks: Vec<(Vec<(Sorted, Weight)>, Weight)>,
    /// For `mode`: how often each value occurs, however it is written, and the same with the most frequent first.
    counts: HashMap<Value, Weight>,
    by_count: BTreeSet<(Reverse<Weight>, Sorted)>,
    bytes: usize,
}

impl OrderStatistic {
    pub fn keeps(function: &str) -> bool {
        matches!(function, "percentile_cont" | "percentile_disc" | "mode")
    }

    pub fn new(recipe: Arc<Recipe>) -> OrderStatistic {
        let (fractions, blocks, counts, by_count) = Default::default();
        OrderStatistic { recipe, fractions, blocks, counts, by_count, bytes: 0 }
    }

    fn is_mode(&self) -> bool {
        self.recipe.types.len() == 1
    }

    fn place(&mut self, row: Sorted, weight: Weight) -> Result<()> {
        let after = self.blocks.partition_point(|(rows, _)| rows[0].0 <= row);
        if self.blocks.is_empty() {
            self.blocks.push(Default::default());
        }
        let (number, bytes) = (after.saturating_sub(1), row.bytes::<Weight>());
        let (rows, total) = &mut self.blocks[number];
        *total = sum(*total, weight)?;
        match rows.binary_search_by(|(known, _)| known.cmp(&row)) {
            Ok(at) if rows[at].1 == -weight => self.bytes -= rows.remove(at).0.bytes::<Weight>(),
            Ok(at) => rows[at].1 += weight,
            Err(at) => {
                rows.insert(at, (row, weight));
                self.bytes += bytes;
            }
        }
        if rows.len() > BLOCK {
            let later = rows.split_off(BLOCK / 2);
            let moved = later.iter().map(|(_, weight)| weight).sum();
            *total -= moved;
            self.blocks.insert(number + 1, (later, moved));
        } else if rows.is_empty() {
            self.blocks.remove(number);
        } else if rows.len() * 4 < rows.capacity() {
            rows.shrink_to_fit();
        }
        Ok(())
    }

    fn count(&mut self, value: &Value, weight: Weight) -> Result<()> {
        let (known, before) = self.counts.remove_entry(value).unwrap_or((value.clone(), 0));
        let (key, after) = (Sorted::new(std::slice::from_ref(&known), &self.recipe.order), sum(before, weight)?);
        self.by_count.remove(&(Reverse(before), key.clone()));
        if after != 0 {
            self.by_count.insert((Reverse(after), key));
            self.counts.insert(known, after);
        }
        Ok(())
    }

    fn value_at(&self, place: usize) -> Result<Value> {
        let mut left = place as Weight;
        let mut holds = |weight: Weight| {
            let is_here = left < weight;
            left -= if is_here { 0 } else { weight };
            is_here
        };
        let (rows, _) = self.blocks.iter().find(|(_, total)| holds(*total)).ok_or_else(lost)?;
        rows.iter().find(|(_, weight)| holds(*weight)).map(|(it, _)| it.row[0].clone()).ok_or_else(lost)
    }

    /// Spelled as the first of the rows that have it.
    fn most_frequent(&self) -> Option<Value> {
        let (_, wanted) = self.by_count.first()?;
        let is_before = |(it, _): &(Sorted, Weight)| it < wanted && !it.is_peer(wanted);
        let (rows, _) = self.blocks.get(self.blocks.partition_point(|(rows, _)| rows.last().is_some_and(is_before)))?;
        Some(rows.get(rows.partition_point(is_before))?.0.row[0].clone())
    }
}

impl Accumulator for OrderStatistic {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let [_, direct @ .., value] = arguments else { return Err(lost()) };
        if value.is_null() {
            return Ok(());
        }
        match direct.first() {
            Some(fractions) => self.fractions = fractions.clone(),
            None => self.count(value, weight)?,
        }
        self.place(Sorted::new(std::slice::from_ref(value), &self.recipe.order), weight)
    }

    /// The fractions, and then each value and its weight.
    fn save(&self) -> Vec<Value> {
        let rows = self.blocks.iter().flat_map(|(rows, _)| rows);
        [self.fractions.clone()]
            .into_iter()
            .chain(rows.flat_map(|(it, weight)| [it.row[0].clone(), Value::Int(*weight)]))
            .collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let (fractions, rows) = state.split_first().ok_or_else(lost)?;
        for pair in rows.chunks_exact(2) {
            let direct = (!self.is_mode()).then(|| fractions.clone());
            let arguments = Vec::from_iter([Value::Null].into_iter().chain(direct).chain([pair[0].clone()]));
            self.add(&arguments, pair[1].as_int().unwrap_or_default())?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        if self.is_mode() {
            return Ok(self.most_frequent().into());
        }
        let (count, name) = (self.blocks.iter().map(|(_, total)| total).sum::<Weight>(), self.recipe.function.name);
        percentile(name == "percentile_cont", &self.fractions, count as usize, &|place| self.value_at(place))
    }

    fn heap_size(&self) -> usize {
        size_of_val(self) + if self.is_mode() { TREE_BYTES + 3 * self.bytes } else { self.bytes }
    }
}

fn lost() -> Error {
    Error::internal("a percentile has lost its place")
}
