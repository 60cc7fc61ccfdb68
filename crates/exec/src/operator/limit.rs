//! `LIMIT` and `OFFSET`, and `FETCH FIRST ... WITH TIES`.

use std::sync::Arc;

use weir_plan::{Column, Expr, Plan};
use weir_types::{Result, Value, error};

use super::{Node, Operator};
use crate::access::limit_share;
use crate::compiler::{Compiler, Demand};
use crate::expr::Operand;
use crate::frame::Frame;

struct Code {
    limit: Option<Operand>,
    offset: Option<Operand>,
    /// See [`Demand::bound`].
    bound: usize,
    /// The slots in which a row past the limit must equal the last one within it. Empty without `WITH TIES`.
    ties: Vec<usize>,
    input: Node,
}

struct Limit {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    to_skip: i64,
    to_give: i64,
    /// The values of `ties` in the last row within the limit.
    last: Vec<Value>,
}

pub(super) fn compile(
    compiler: &mut Compiler<'_>,
    input: &Plan,
    limit: Option<&Expr>,
    offset: Option<&Expr>,
    ties: &[Column],
) -> Result<Node> {
    let bound = compiler.spare_slot();
    let demand = Demand {
        takes_columns: false,
        share: limit_share(input, limit, offset),
        path: None,
        bound: (limit.is_some() && ties.is_empty()).then_some(bound),
        limit: limit.map(|_| bound),
    };
    let code = Code {
        limit: limit.map(|limit| compiler.operand(limit)).transpose()?,
        offset: offset.map(|offset| compiler.operand(offset)).transpose()?,
        bound,
        ties: compiler.read_all(ties),
        input: compiler.plan(input, demand)?,
    };
    Ok(Node::new(code, |code, budget| Limit {
        input: code.input.instantiate(budget),
        code,
        to_skip: 0,
        to_give: 0,
        last: Vec::new(),
    }))
}

impl Operator for Limit {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.last.clear();
        self.to_skip = count(self.code.offset.as_ref(), frame)?.unwrap_or(0);
        if self.to_skip < 0 {
            return Err(error!(INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE, "OFFSET must not be negative"));
        }
        self.to_give = count(self.code.limit.as_ref(), frame)?.unwrap_or(i64::MAX);
        if self.to_give < 0 {
            return Err(error!(INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative"));
        }
        frame.slots[self.code.bound] = Value::Int(self.to_give.saturating_add(self.to_skip));
        if self.to_give == 0 { Ok(()) } else { self.input.open(frame) }
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while self.to_give > 0 && self.input.next(frame)? {
            if self.to_skip == 0 {
                self.to_give -= 1;
                if self.to_give == 0 {
                    self.last.extend(frame.values(&self.code.ties));
                }
                return Ok(true);
            }
            self.to_skip -= 1;
        }
        if self.last.is_empty() || !self.input.next(frame)? {
            return Ok(false);
        }
        Ok(self.code.ties.iter().map(|slot| &frame.slots[*slot]).eq(&self.last))
    }

    fn release(&mut self) -> bool {
        self.last.clear();
        self.input.release()
    }
}

fn count(operand: Option<&Operand>, frame: &mut Frame<'_>) -> Result<Option<i64>> {
    operand.map_or(Ok(None), |operand| Ok(operand.value(frame)?.as_int()))
}
