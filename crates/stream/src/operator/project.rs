//! Computed columns.

use weir_functions::Context;
use weir_plan::{Column, ColumnSet, Expr, Plan};
use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Floor, Formula, Inputs, Node, Run, ordering, with_columns};
use crate::stored::{Reader, Writer};

struct Project {
    input: Box<dyn Operator>,
    columns: Vec<(usize, Formula)>,
}

pub fn project(compiler: &mut Compiler, input: &Plan, columns: &[(Column, Expr)], needed: &ColumnSet) -> Result<Node> {
    let wanted = || columns.iter().filter(|(column, _)| needed.contains(&column.id));
    let hidden = ordering(input).into_iter().map(|key| key.column.id).filter(|id| needed.contains(id)).collect();
    let mut input = compiler.plan_open(input, with_columns(hidden, wanted().map(|(_, expr)| expr)))?;
    let computed = || wanted().filter(|(column, expr)| expr.as_column().is_none_or(|from| from.id != column.id));
    let formulas = compiler.formulas_over(&mut input, computed().map(|(_, expr)| expr))?;
    let slots = computed().map(|(column, expr)| compiler.define(*column, compiler.describe(expr)));
    let columns = Vec::from_iter(slots.zip(formulas));
    for (column, expr) in computed() {
        let floor = Floor::of(expr, &input.floors, &compiler.context.locale().zone);
        input.floors.extend(floor.map(|floor| (column.id, floor)));
        if let Some((gate, from)) = input.gate.as_mut().zip(expr.as_column())
            && gate.bounds.contains(&from.id)
        {
            gate.bounds.insert(column.id);
        }
    }
    if !columns.is_empty() {
        input.operator = Box::new(Project { input: input.operator, columns });
    }
    Ok(input)
}

pub fn extend(compiler: &mut Compiler, mut input: Node, column: Column, value: &Expr) -> Result<Node> {
    let columns = vec![(compiler.define(column, compiler.describe(value)), compiler.formula(value, input.flow)?)];
    input.operator = Box::new(Project { input: input.operator, columns });
    input.columns.insert(column.id);
    Ok(input)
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
