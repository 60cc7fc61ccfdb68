//! `VALUES`, and the one row of a `SELECT` with no `FROM`.

use std::sync::Arc;

use weir_plan::{Column, Expr};
use weir_types::Result;

use super::{Node, Operator};
use crate::compiler::Compiler;
use crate::expr::Operand;
use crate::frame::Frame;

struct Code {
    slots: Vec<usize>,
    rows: usize,
    /// Row after row.
    cells: Vec<Operand>,
}

struct Values {
    code: Arc<Code>,
    next: usize,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, columns: &[Column], rows: &[Vec<Expr>]) -> Result<Node> {
    let cells = compiler.without_caching(|compiler| compiler.operands(rows.iter().flatten()))?;
    let code = Code { slots: compiler.slots(columns), rows: rows.len(), cells };
    Ok(Node::new(code, |code, _| Values { code, next: 0 }))
}

impl Operator for Values {
    fn open(&mut self, _: &mut Frame<'_>) -> Result<()> {
        self.next = 0;
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let Code { slots, rows, cells } = &*self.code;
        if self.next == *rows {
            return Ok(false);
        }
        frame.tick()?;
        for (slot, cell) in slots.iter().zip(&cells[self.next * slots.len()..]) {
            cell.store(*slot, frame)?;
        }
        self.next += 1;
        Ok(true)
    }

    fn release(&mut self) -> bool {
        true
    }
}
