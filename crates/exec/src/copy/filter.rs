//! The `WHERE` of `COPY ... FROM`, over a row whose columns have their positions as ids.

use weir_functions::Context;
use weir_plan::{Expr, Table};
use weir_types::{Result, Value};

use crate::Scalar;

pub struct Filter {
    test: Scalar,
    /// The row goes at the start.
    pub(super) slots: Vec<Value>,
}

impl Filter {
    pub fn new(test: &Expr, table: &Table) -> Result<Filter> {
        let test = Scalar::compile(test)?;
        Ok(Filter { slots: vec![Value::Null; test.slots().max(table.width())], test })
    }

    pub(super) fn passes(&mut self, context: &dyn Context) -> Result<bool> {
        self.test.holds(&mut self.slots, &[], context)
    }
}
