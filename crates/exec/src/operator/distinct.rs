//! `DISTINCT` and `DISTINCT ON`: passes on the first row of each key, as soon as it comes.

use std::sync::Arc;

use weir_plan::{Column, Expr, Plan};
use weir_types::{Result, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::{Operand, evaluate};
use crate::frame::Frame;
use crate::rows::Keys;

struct Code {
    keys: Vec<Operand>,
    /// Where the key goes, if it is output.
    slots: Vec<usize>,
    input: Node,
}

struct Distinct {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    seen: Keys,
    key: Vec<Value>,
}

pub(super) fn of_groups(compiler: &mut Compiler<'_>, input: &Plan, groups: &[(Column, Expr)]) -> Result<Node> {
    let slots = groups.iter().map(|(column, _)| compiler.slot(*column)).collect();
    let keys = compiler.operands(groups.iter().map(|(_, expr)| expr))?;
    Ok(node(Code { keys, slots, input: compiler.plan(input, Demand::ALL)? }))
}

pub(super) fn on_columns(compiler: &mut Compiler<'_>, input: &Plan, keys: &[Column]) -> Result<Node> {
    let keys = compiler.read_all(keys).into_iter().map(Operand::Slot).collect();
    Ok(on_operands(keys, compiler.plan(input, Demand::ALL)?))
}

pub(super) fn on_operands(keys: Vec<Operand>, input: Node) -> Node {
    node(Code { keys, slots: Vec::new(), input })
}

fn node(code: Code) -> Node {
    Node::new(code, |code, budget| Distinct {
        input: code.input.instantiate(budget),
        seen: Keys::new(code.keys.len(), budget),
        key: Vec::new(),
        code,
    })
}

impl Operator for Distinct {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.seen.clear();
        self.input.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while self.input.next(frame)? {
            evaluate(&self.code.keys, frame, &mut self.key)?;
            if self.seen.intern(&self.key)?.1 {
                frame.store(&self.code.slots, &self.key);
                return Ok(true);
            }
        }
        Ok(false)
    }
}
