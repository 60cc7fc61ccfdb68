//! One immutable column of a base: its compressed values, their bounds, and their charge on the budget.

use std::sync::{Arc, OnceLock};

use arrow_array::ArrayRef;
use weir_encoding::{Effort, Encoded, Sketch};
use weir_types::arrow::ColumnBuilder;
use weir_types::{Budget, Result, Type, Value};

/// Limits on a column's values. They may be wider than the values are, and never narrower.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bounds {
    /// `None` if every value is null.
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub has_nulls: bool,
}

pub(crate) struct Column {
    encoded: Encoded,
    /// Found when first asked for: most columns are never filtered on between two merges.
    bounds: OnceLock<Bounds>,
    sketch: OnceLock<Option<Sketch>>,
    budget: Budget,
}

impl Bounds {
    /// Values that have the same bounds.
    pub(crate) fn ends(&self) -> impl Iterator<Item = &Value> {
        static NULL: Value = Value::Null;
        self.min.iter().chain(&self.max).chain(self.has_nulls.then_some(&NULL))
    }

    pub(crate) fn include(&mut self, value: &Value) {
        if value.is_null() {
            self.has_nulls = true;
            return;
        }
        if self.min.as_ref().is_none_or(|min| value < min) {
            self.min = Some(value.clone());
        }
        if self.max.as_ref().is_none_or(|max| value > max) {
            self.max = Some(value.clone());
        }
    }
}

impl Column {
    pub fn new(ty: Type, array: &ArrayRef, effort: Effort, budget: &Budget) -> Result<Arc<Column>> {
        Ok(Column::of(Encoded::with_effort(ty, array, effort)?, budget))
    }

    /// Charges the budget even past its limit: merges and recovery cannot be refused.
    pub fn of(encoded: Encoded, budget: &Budget) -> Arc<Column> {
        budget.force(encoded.bytes());
        Arc::new(Column { encoded, bounds: OnceLock::new(), sketch: OnceLock::new(), budget: budget.clone() })
    }

    /// There is at least one value.
    pub fn of_values(ty: Type, values: impl ExactSizeIterator<Item = Value>, budget: &Budget) -> Arc<Column> {
        let mut builder = ColumnBuilder::new(ty, values.len());
        values.for_each(|value| builder.push(&value));
        Column::new(ty, &builder.finish(), Effort::Full, budget).expect("whatever a builder makes can be encoded")
    }

    pub fn repeating(ty: Type, value: &Value, len: usize, budget: &Budget) -> Arc<Column> {
        Column::of(Encoded::repeating(ty, value, len).expect("whatever a builder makes can be encoded"), budget)
    }

    #[inline]
    pub fn encoded(&self) -> &Encoded {
        &self.encoded
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value {
        self.encoded.get(row)
    }

    pub fn bytes(&self) -> usize {
        self.encoded.bytes()
    }

    pub fn sketch(&self) -> Option<&Sketch> {
        self.sketch.get_or_init(|| self.encoded.sketch()).as_ref()
    }

    /// Works out the statistics that the planner has asked of the column which it replaces, so that no query has to.
    pub fn take_after(&self, old: &Column) {
        if old.sketch.get().is_some_and(Option::is_some) {
            self.sketch();
            self.bounds();
        }
    }

    pub fn bounds(&self) -> &Bounds {
        self.bounds.get_or_init(|| {
            let (min, max) = self.encoded.extremes().unzip();
            Bounds { min, max, has_nulls: self.encoded.null_count() > 0 }
        })
    }
}

impl Drop for Column {
    fn drop(&mut self) {
        self.budget.release(self.bytes());
    }
}
