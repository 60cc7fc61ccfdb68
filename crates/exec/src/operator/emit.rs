//! `INSERT` into a dataflow's private stream, whose rows the host keeps.

use std::sync::Arc;

use weir_plan::{Branch, Table};
use weir_types::Result;

use super::{Node, Operator};
use crate::compiler::{Compiler, Positional};
use crate::constraint::Guard;
use crate::frame::Frame;

struct Code {
    table: Arc<Table>,
    input: Positional,
}

struct Emit {
    code: Arc<Code>,
    input: Box<dyn Operator>,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, table: &Arc<Table>, input: &Branch) -> Result<Node> {
    compiler.needs.writes = true;
    let code = Code { table: table.clone(), input: compiler.branch(input, 1.0)? };
    Ok(Node::new(code, |code, budget| Emit { input: code.input.node.instantiate(budget), code }))
}

impl Operator for Emit {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        if !self.input.next(frame)? {
            return Ok(false);
        }
        let Code { table, input } = &*self.code;
        let (row, host): (weir_storage::Row, _) = (frame.values(&input.slots).collect(), frame.host()?);
        Guard::new(table, false, host)?.check(table, |position| &row[position], host)?;
        host.emit(table, row).map(|()| true)
    }

    fn release(&mut self) -> bool {
        self.input.release()
    }
}
