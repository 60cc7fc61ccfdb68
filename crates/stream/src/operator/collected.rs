//! The state of an aggregate that cannot take a row out again, such as `string_agg`. It keeps the group's
//! distinct arguments in their order, and runs the aggregate over them whenever it is asked.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use weir_functions::{Accumulator, FixedContext, FunctionRef};
use weir_types::{Result, Type, Value};

use crate::rows::{Order, Sorted, TREE_BYTES, Weight, sum};

pub struct Recipe {
    pub function: FunctionRef,
    pub types: Vec<Type>,
    pub order: Order,
    pub context: Arc<FixedContext>,
}

/// Its arguments are the keys of the order, and then those of the aggregate.
pub struct Collected {
    recipe: Arc<Recipe>,
    rows: BTreeMap<Sorted, Weight>,
    bytes: usize,
}

impl Collected {
    pub fn new(recipe: Arc<Recipe>) -> Collected {
        Collected { recipe, rows: BTreeMap::new(), bytes: TREE_BYTES }
    }
}

impl Accumulator for Collected {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let row = Sorted::new(arguments, &self.recipe.order);
        let bytes = row.bytes::<Weight>();
        match self.rows.entry(row) {
            Entry::Vacant(entry) => {
                entry.insert(weight);
                self.bytes += bytes;
            }
            Entry::Occupied(entry) if *entry.get() == -weight => self.bytes -= entry.remove_entry().0.bytes::<Weight>(),
            Entry::Occupied(mut entry) => *entry.get_mut() = sum(*entry.get(), weight)?,
        }
        Ok(())
    }

    /// Each row, and then its weight.
    fn save(&self) -> Vec<Value> {
        self.rows.iter().flat_map(|(it, weight)| it.row.iter().cloned().chain([Value::Int(*weight)])).collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let width = self.recipe.order.len() + self.recipe.types.len();
        state
            .chunks_exact(width + 1)
            .try_for_each(|row| self.add(&row[..width], row[width].as_int().unwrap_or_default()))
    }

    fn finish(&self) -> Result<Value> {
        let Recipe { function, types, order, context } = &*self.recipe;
        let mut accumulator = function.accumulator_in(types, &**context)?;
        self.rows.iter().try_for_each(|(it, weight)| accumulator.add(&it.row[order.len()..], *weight))?;
        accumulator.finish()
    }

    fn heap_size(&self) -> usize {
        size_of_val(self) + self.bytes
    }
}
