//! `EMIT ON WINDOW CLOSE`, where no aggregate sees to it: holds each window's rows until the watermark reaches its end.

use std::collections::BTreeMap;

use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Flow, Formula, Inputs, Node, Run, ordinal};
use crate::rows::Bag;
use crate::stored::{Reader, Writer};

struct Held {
    input: Box<dyn Operator>,
    slots: Vec<usize>,
    end: usize,
    closed_by: Formula,
    input_retracts: bool,
    /// The windows that end here or before are closed.
    released: i64,
    by_end: BTreeMap<i64, Bag>,
}

/// Holds back the node's rows, if it has a gate.
pub fn gated(compiler: &mut Compiler, mut node: Node) -> Result<Node> {
    let Some(gate) = node.gate.take() else { return Ok(node) };
    let (slots, closed_by) = (compiler.keep("held", node.columns.clone()), compiler.gauge(&gate.closed_by)?);
    let (input, input_retracts, by_end) = (node.operator, node.flow.retracts, BTreeMap::new());
    node.operator =
        Box::new(Held { input, slots, end: gate.end, closed_by, input_retracts, released: i64::MIN, by_end });
    node.floors.retain(|id, _| node.columns.contains(id));
    node.flow = Flow { retracts: input_retracts && !gate.is_final, ..node.flow };
    Ok(node)
}

impl Operator for Held {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let closed = self.closed_by.alone(run).ok().as_ref().and_then(ordinal).unwrap_or(i64::MIN).max(self.released);
        let (passing, mut row) = (if self.input_retracts { self.released } else { closed }, Vec::new());
        self.input.step(run, inputs, &mut |run, weight| {
            let end = ordinal(&run.slots[self.end]).unwrap_or(i64::MAX);
            if end <= passing {
                return emit(run, weight);
            }
            run.load(&self.slots, &mut row);
            self.by_end.entry(end).or_default().add(&row, weight, &mut run.memory)
        })?;
        self.released = closed;
        while let Some(first) = self.by_end.first_entry().filter(|first| *first.key() <= closed) {
            for (row, weight) in first.remove().into_rows(&mut run.memory) {
                run.tick()?;
                run.change += 1;
                run.store(&self.slots, &row);
                emit(run, weight)?;
            }
        }
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.weight(self.released);
        out.count(self.by_end.len());
        for (end, rows) in &self.by_end {
            out.weight(*end);
            rows.save(out);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        self.released = input.weight()?;
        (0..input.count()?).try_for_each(|_| self.by_end.entry(input.weight()?).or_default().restore(input, memory))
    }
}
