//! `WITH RECURSIVE`. Each row is passed on as it comes, and kept for the next round to read.

use std::sync::Arc;

use weir_plan::{Branch, Column, CteId};
use weir_types::{Budget, Result, Value};

use super::{Node, Operator, Source};
use crate::compiler::{Compiler, Positional};
use crate::frame::{Cell, Frame};
use crate::rows::{Keys, Rows};

struct Code {
    slots: Vec<usize>,
    anchor: Positional,
    step: Positional,
    /// Holds the rows of the last round.
    cell: Cell,
    /// The slot that counts rounds, by which the step's operators tell that what they keep is out of date.
    counter: usize,
}

struct Recursive {
    code: Arc<Code>,
    anchor: Box<dyn Operator>,
    step: Box<dyn Operator>,
    is_anchor: bool,
    round: Rows,
    seen: Option<Keys>,
    row: Vec<Value>,
}

pub(super) fn compile(
    compiler: &mut Compiler<'_>,
    id: CteId,
    anchor: &Branch,
    step: &Branch,
    distinct: bool,
    columns: &[Column],
) -> Result<Node> {
    let (cell, counter) = (compiler.cell(), compiler.spare_slot());
    let anchor = compiler.branch(anchor, 1.0)?;
    let outer_rounds = compiler.rounds.len();
    compiler.ctes.push((id, Source::Round(cell)));
    compiler.rounds.extend(columns.first().map(|column| (column.id, counter)));
    let step = compiler.repeating(true, |compiler| compiler.branch(step, 1.0))?;
    compiler.rounds.truncate(outer_rounds);
    compiler.ctes.pop();
    Ok(Node::new(Code { slots: compiler.slots(columns), anchor, step, cell, counter }, move |code, budget| Recursive {
        anchor: code.anchor.node.instantiate(budget),
        step: code.step.node.instantiate(budget),
        is_anchor: true,
        round: Rows::new(code.slots.len(), budget),
        seen: distinct.then(|| Keys::new(code.slots.len(), budget)),
        row: Vec::new(),
        code,
    }))
}

impl Operator for Recursive {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.is_anchor = true;
        self.round.clear();
        self.seen.iter_mut().for_each(Keys::clear);
        self.anchor.open(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        loop {
            frame.tick()?;
            let (input, code) =
                if self.is_anchor { (&mut self.anchor, &self.code.anchor) } else { (&mut self.step, &self.code.step) };
            if !input.next(frame)? {
                if self.round.len() == 0 {
                    return Ok(false);
                }
                self.start_round(frame)?;
                continue;
            }
            self.row.clear();
            self.row.extend(frame.values(&code.slots));
            if self.seen.as_mut().map_or(Ok(true), |seen| seen.intern(&self.row).map(|(_, is_new)| is_new))? {
                frame.store(&self.code.slots, &self.row);
                return self.round.push(self.row.drain(..)).map(|()| true);
            }
        }
    }
}

impl Recursive {
    fn start_round(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let create = |budget: &Budget| Rows::new(self.code.slots.len(), budget);
        frame.with_cell(self.code.cell, create, |last, _| {
            std::mem::swap(last, &mut self.round);
            Ok(())
        })?;
        self.round.clear();
        let counter = &mut frame.slots[self.code.counter];
        *counter = Value::Int(counter.as_int().unwrap_or(0) + 1);
        self.is_anchor = false;
        self.step.open(frame)
    }
}
