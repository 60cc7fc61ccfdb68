//! Computed columns.

use weir_plan::{Column, ColumnSet, Expr, Plan};
use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Formula, Inputs, Node, Run, with_columns};
use crate::stored::{Reader, Writer};

struct Project {
    input: Box<dyn Operator>,
    columns: Vec<(usize, Formula)>,
}

pub fn project<'p>(
    compiler: &mut Compiler<'p>,
    input: &'p Plan,
    columns: &[(Column, Expr)],
    needed: &ColumnSet,
) -> Result<Node> {
    let wanted = || columns.iter().filter(|(column, _)| needed.contains(&column.id));
    let input = compiler.plan(input, with_columns(ColumnSet::new(), wanted().map(|(_, expr)| expr)))?;
    let mut computed = Vec::new();
    for (column, expr) in wanted().filter(|(column, expr)| expr.as_column().is_none_or(|from| from.id != column.id)) {
        computed.push((compiler.define(*column, compiler.describe(expr)), compiler.formula(expr, input.flow)?));
    }
    if computed.is_empty() {
        return Ok(input);
    }
    Ok(Node::new(Project { input: input.operator, columns: computed }, input.flow))
}

impl Operator for Project {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        self.input.step(run, inputs, &mut |run, weight| {
            for (slot, formula) in &self.columns {
                let Some(value) = formula.value(run, weight)? else { return Ok(()) };
                run.slots[*slot] = value;
            }
            emit(run, weight)
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)
    }
}
