//! One expression over columns of values, with no table or plan around it. Kernels are checked this way.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::sync::Arc;

use weir_functions::Context;
use weir_plan::{Column, Expr, Plan};
use weir_storage::Bounds;
use weir_types::arrow::ColumnReader;
use weir_types::{Budget, Error, Result, Value};

use crate::kernel::{Compiler, Environment, Frame, Subqueries, Vector, array_of};
use crate::pool::Pool;
use crate::run::Run;
use crate::shape::Shape;
use crate::support::can_evaluate;

/// The value of `expr` for each row, by the kernels that a query over a table with these rows would use, or by
/// machine code as far as that goes.
pub fn evaluate(
    expr: &Expr,
    columns: &[Column],
    rows: &[Vec<Value>],
    context: &dyn Context,
    is_native: bool,
) -> Result<Vec<Value>> {
    if !can_evaluate(expr) {
        return Err(Error::unsupported("this expression on the columnar engine"));
    }
    let (mut scope, mut arrays) = (Vec::new(), Vec::new());
    for (position, column) in columns.iter().enumerate() {
        let values = || rows.iter().map(|row| &row[position]);
        let present = || values().filter(|value| !value.is_null());
        let has_nulls = values().any(Value::is_null);
        let bounds = Bounds { min: present().min().cloned(), max: present().max().cloned(), has_nulls };
        let shape = Shape::of_bounds(column.ty, &[bounds]);
        scope.push((column.id, Vector::column(position, shape)));
        arrays.push(array_of(values(), shape));
    }
    let run = Run::new(
        context.locale().clone(),
        &Budget::unlimited(),
        Arc::new(Pool::new(NonZeroUsize::MIN, std::env::temp_dir())),
        is_native.then_some(0),
    )?;
    let environment = Environment {
        parameters: &[],
        context,
        run: &run,
        subqueries: &NoTables,
        fallible: &Cell::new(false),
        probe: None,
    };
    let vector = Compiler::new(environment, scope.into_iter().collect()).vector(expr)?;
    let results =
        ColumnReader::new(&vector.evaluate(&mut Frame::new(&arrays, rows.len(), &run), None)?, vector.shape.ty)?;
    Ok((0..rows.len()).map(|row| results.get(row)).collect())
}

struct NoTables;

impl Subqueries for NoTables {
    fn values(&self, _: &Plan, _: Option<Column>, _: usize) -> Result<Vec<Value>> {
        Err(Error::unsupported("a subquery in this place"))
    }
}
