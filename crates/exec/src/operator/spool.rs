//! Keeps the rows of a subtree that is opened many times and gives the same each time.

use std::sync::Arc;

use weir_plan::Plan;
use weir_types::Result;

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::frame::Frame;
use crate::rows::Rows;

struct Code {
    slots: Vec<usize>,
    input: Node,
}

struct Spool {
    code: Arc<Code>,
    /// `None` once it has been read.
    input: Option<Box<dyn Operator>>,
    rows: Rows,
    next: usize,
}

pub(crate) fn spool(compiler: &mut Compiler<'_>, plan: &Plan) -> Result<Node> {
    compiler.outliner.wrapper("Materialize");
    let slots = compiler.live(plan);
    let input = compiler.repeating(false, |compiler| compiler.plan(plan, Demand::ALL))?;
    Ok(Node::new(Code { slots, input }, |code, budget| Spool {
        input: Some(code.input.instantiate(budget)),
        rows: Rows::new(code.slots.len(), budget),
        next: 0,
        code,
    }))
}

impl Operator for Spool {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.next = 0;
        let Some(input) = &mut self.input else { return Ok(()) };
        self.rows.clear();
        input.open(frame)?;
        while input.next(frame)? {
            self.rows.push(frame.values(&self.code.slots))?;
        }
        self.input = None;
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        frame.replay(&self.code.slots, &self.rows, &mut self.next)
    }
}
