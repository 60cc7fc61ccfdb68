//! `min` and `max` of indexed columns: each is the first value that is not null, from one end of its index.

use std::sync::Arc;

use weir_plan::{AggregateCall, Column, Plan};
use weir_types::{Result, Value};

use super::{Node, Operator};
use crate::access::Path;
use crate::compiler::{Compiler, Demand};
use crate::frame::Frame;

struct End {
    output: usize,
    argument: usize,
    input: Node,
}

struct Extremes {
    ends: Arc<Vec<End>>,
    inputs: Vec<Box<dyn Operator>>,
    done: bool,
}

pub(super) fn compile<'p>(
    compiler: &mut Compiler<'_>,
    input: &'p Plan,
    aggregates: &[(Column, AggregateCall)],
    paths: Vec<(Column, Path<'p>)>,
) -> Result<Node> {
    let mut ends = Vec::new();
    for ((output, _), (argument, path)) in aggregates.iter().zip(paths) {
        let (output, argument) = (compiler.slot(*output), compiler.read(argument));
        ends.push(End { output, argument, input: compiler.plan(input, Demand::path(path))? });
    }
    Ok(Node::new(ends, |ends, budget| Extremes {
        inputs: ends.iter().map(|end| end.input.instantiate(budget)).collect(),
        ends,
        done: false,
    }))
}

impl Operator for Extremes {
    fn open(&mut self, _: &mut Frame<'_>) -> Result<()> {
        self.done = false;
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        if std::mem::replace(&mut self.done, true) {
            return Ok(false);
        }
        for (end, input) in self.ends.iter().zip(&mut self.inputs) {
            let mut extreme = Value::Null;
            input.open(frame)?;
            while extreme.is_null() && input.next(frame)? {
                extreme = frame.slots[end.argument].clone();
            }
            frame.slots[end.output] = extreme;
        }
        Ok(true)
    }
}
