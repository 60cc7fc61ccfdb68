//! Keeps the rows that pass some conditions.

use std::sync::Arc;

use weir_plan::{Expr, Plan};
use weir_types::Result;

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::Predicate;
use crate::frame::Frame;

struct Code {
    predicates: Vec<Predicate>,
    input: Node,
}

struct Filter {
    code: Arc<Code>,
    input: Box<dyn Operator>,
}

pub(super) fn compile<'p>(
    compiler: &mut Compiler<'_>,
    input: &'p Plan,
    predicates: &[Expr],
    demand: Demand<'p>,
) -> Result<Node> {
    let predicates = compiler.predicates(predicates)?;
    let input = compiler.plan(input, Demand { bound: None, ..demand })?;
    Ok(Node::new(Code { predicates, input }, |code, budget| Filter { input: code.input.instantiate(budget), code }))
}

impl Operator for Filter {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while self.input.next(frame)? {
            if Predicate::all_hold(&self.code.predicates, frame)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn release(&mut self) -> bool {
        self.input.release()
    }
}
