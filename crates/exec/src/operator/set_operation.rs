//! `UNION ALL`, which chains its inputs, and `INTERSECT` and `EXCEPT`, which count the rows of the first in the others.

use std::sync::Arc;

use weir_plan::{Branch, Column, SetOperator};
use weir_types::{Budget, Result, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Positional};
use crate::frame::Frame;
use crate::rows::Keys;

struct Code {
    op: SetOperator,
    slots: Vec<usize>,
    inputs: Vec<Positional>,
}

struct Append {
    code: Arc<Code>,
    inputs: Vec<Box<dyn Operator>>,
    current: usize,
}

struct Count {
    code: Arc<Code>,
    inputs: Vec<Box<dyn Operator>>,
    rows: Keys,
    /// By row: how often it is in the result so far, and how often in the input at hand.
    counts: Vec<(usize, usize)>,
    next: usize,
}

pub(super) fn append(compiler: &mut Compiler<'_>, inputs: &[Branch], columns: &[Column], share: f64) -> Result<Node> {
    let code = Code::compile(compiler, SetOperator::UnionAll, inputs, columns, share)?;
    Ok(Node::new(code, |code, budget| Append { inputs: code.instantiate(budget), code, current: 0 }))
}

pub(super) fn count(
    compiler: &mut Compiler<'_>,
    op: SetOperator,
    inputs: &[Branch],
    columns: &[Column],
) -> Result<Node> {
    Ok(Node::new(Code::compile(compiler, op, inputs, columns, 1.0)?, |code, budget| Count {
        inputs: code.instantiate(budget),
        rows: Keys::new(code.slots.len(), budget),
        counts: Vec::new(),
        next: 0,
        code,
    }))
}

impl Code {
    fn compile(
        compiler: &mut Compiler<'_>,
        op: SetOperator,
        inputs: &[Branch],
        columns: &[Column],
        share: f64,
    ) -> Result<Code> {
        let inputs = inputs.iter().map(|input| compiler.branch(input, share)).collect::<Result<_>>()?;
        Ok(Code { op, slots: compiler.slots(columns), inputs })
    }

    fn instantiate(&self, budget: &Budget) -> Vec<Box<dyn Operator>> {
        self.inputs.iter().map(|input| input.node.instantiate(budget)).collect()
    }

    fn combine(&self, so_far: usize, here: usize) -> usize {
        match self.op {
            SetOperator::UnionAll => so_far + here,
            SetOperator::Intersect { all: true } => so_far.min(here),
            SetOperator::Intersect { all: false } => so_far.min(here).min(1),
            SetOperator::Except { all: true } => so_far.saturating_sub(here),
            SetOperator::Except { all: false } => usize::from(so_far > 0 && here == 0),
        }
    }
}

impl Operator for Append {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.current = 0;
        self.inputs.first_mut().map_or(Ok(()), |first| first.open(frame))
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while let Some(input) = self.inputs.get_mut(self.current) {
            if input.next(frame)? {
                frame.copy(&self.code.inputs[self.current].slots, &self.code.slots);
                return Ok(true);
            }
            self.current += 1;
            if let Some(following) = self.inputs.get_mut(self.current) {
                following.open(frame)?;
            }
        }
        Ok(false)
    }
}

impl Operator for Count {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.rows.clear();
        self.counts.clear();
        self.next = 0;
        let mut row: Vec<Value> = Vec::new();
        for (number, (input, code)) in self.inputs.iter_mut().zip(&self.code.inputs).enumerate() {
            input.open(frame)?;
            while input.next(frame)? {
                row.clear();
                row.extend(frame.values(&code.slots));
                let known = if number == 0 { Some(self.rows.intern(&row)?.0) } else { self.rows.find(&row) };
                if self.counts.len() < self.rows.len() {
                    self.rows.charge(size_of::<(usize, usize)>())?;
                    self.counts.push((0, 0));
                }
                known.into_iter().for_each(|known| self.counts[known].1 += 1);
            }
            for count in &mut self.counts {
                *count = (if number == 0 { count.1 } else { self.code.combine(count.0, count.1) }, 0);
            }
        }
        Ok(())
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        while let Some((left, _)) = self.counts.get_mut(self.next) {
            frame.tick()?;
            if *left > 0 {
                *left -= 1;
                frame.store(&self.code.slots, self.rows.rows().get(self.next));
                return Ok(true);
            }
            self.next += 1;
        }
        Ok(false)
    }
}
