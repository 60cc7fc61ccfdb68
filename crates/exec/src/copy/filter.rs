//! The `WHERE` of `COPY ... FROM`, over a row whose columns have their positions as ids.

use weir_plan::{Expr, Table};
use weir_types::{Result, Value};

use crate::{Host, Origin, Scalar};

pub struct Filter {
    test: Scalar,
    /// The row goes at the start.
    pub(super) slots: Vec<Value>,
}

impl Filter {
    pub fn new(test: &Expr, table: &Table) -> Result<Filter> {
        let test = Scalar::calling(test)?;
        Ok(Filter { slots: vec![Value::Null; test.slots().max(table.width())], test })
    }

    pub(super) fn passes(&mut self, table: &Table, host: &mut dyn Host) -> Result<bool> {
        Ok(self.test.call(&mut self.slots, &[], host, Origin::of(table))?.as_bool() == Some(true))
    }
}
