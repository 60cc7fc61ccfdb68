//! Computes columns. One that passes through is already in its slot, and one that nothing reads is left out.

use std::sync::Arc;

use weir_plan::{Column, Expr, Plan};
use weir_types::Result;

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::Operand;
use crate::frame::Frame;

struct Code {
    columns: Vec<(usize, Operand)>,
    input: Node,
}

struct Project {
    code: Arc<Code>,
    input: Box<dyn Operator>,
}

pub(super) fn compile<'p>(
    compiler: &mut Compiler<'_>,
    input: &'p Plan,
    columns: &[(Column, Expr)],
    demand: Demand<'p>,
) -> Result<Node> {
    let mut computed = Vec::new();
    for (column, expr) in columns {
        let passes = expr.as_column().is_some_and(|source| source.id == column.id);
        if !passes && (compiler.is_read(*column) || expr.is_volatile()) {
            computed.push((compiler.slot(*column), compiler.operand(expr)?));
        }
    }
    let input = compiler.plan(input, demand)?;
    compiler.outliner.hide();
    if computed.is_empty() {
        return Ok(input);
    }
    let code = Code { columns: computed, input };
    Ok(Node::new(code, |code, budget| Project { input: code.input.instantiate(budget), code }))
}

impl Operator for Project {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        if !self.input.next(frame)? {
            return Ok(false);
        }
        for (slot, operand) in &self.code.columns {
            operand.store(*slot, frame)?;
        }
        Ok(true)
    }

    fn release(&mut self) -> bool {
        self.input.release()
    }
}
