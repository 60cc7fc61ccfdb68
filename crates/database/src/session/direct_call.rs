//! A `CALL` whose arguments read no table and call no function of a user's. It needs neither a snapshot nor a cursor.

use weir_exec::Scalar;
use weir_functions::Context;
use weir_plan::{Expr, OutputColumn, Plan, Statement};
use weir_types::{Result, Value};

use crate::stack;

pub struct DirectCall {
    arguments: Vec<Scalar>,
    slots: usize,
    stack: usize,
}

impl DirectCall {
    /// `None` for any other statement.
    pub fn of(statement: &Statement) -> Option<DirectCall> {
        statement.called.as_ref()?;
        let (input, columns) = match &statement.plan {
            Plan::Project { input, columns } => (&**input, &columns[..]),
            plan => (plan, &[][..]),
        };
        if !matches!(input, Plan::Values { columns, rows } if columns.is_empty() && rows.len() == 1) {
            return None;
        }
        let compile = |output: &OutputColumn| {
            let (_, value) = columns.iter().find(|(column, _)| column.id == output.column.id)?;
            Some(value).filter(|value: &&Expr| value.columns().is_empty()).and_then(|value| Scalar::compile(value).ok())
        };
        let arguments: Vec<_> = statement.output.iter().flatten().map(compile).collect::<Option<_>>()?;
        let slots = arguments.iter().map(Scalar::slots).max().unwrap_or(0);
        Some(DirectCall { arguments, slots, stack: stack::needed(&statement.plan) })
    }

    pub fn arguments(&self, parameters: &[Value], context: &dyn Context) -> Result<Vec<Value>> {
        let (mut slots, mut values) = (vec![Value::Null; self.slots], Vec::with_capacity(self.arguments.len()));
        stack::with(self.stack, || {
            for argument in &self.arguments {
                values.push(argument.eval(&mut slots, parameters, context)?);
            }
            Ok(values)
        })
    }
}
