//! `UNION ALL`. With one input it only renames columns, which is how a common table is read.

use std::borrow::Borrow;

use weir_plan::{Branch, Column, ColumnSet};
use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{BranchFloors, Compiler, Flow, Inputs, Node, Run};
use crate::stored::{Reader, Writer};

struct Union {
    /// Each input, with its slots for the columns that are needed.
    inputs: Vec<(Box<dyn Operator>, Vec<usize>)>,
    slots: Vec<usize>,
}

pub fn union(
    compiler: &mut Compiler,
    branches: impl IntoIterator<Item = impl Borrow<Branch>>,
    columns: &[Column],
    needed: &ColumnSet,
) -> Result<Node> {
    let wanted: Vec<usize> = (0..columns.len()).filter(|at| needed.contains(&columns[*at].id)).collect();
    let (mut inputs, mut flow) = (Vec::new(), Flow::default());
    let mut floors = BranchFloors::new(wanted.len());
    for branch in branches {
        let branch: &Branch = branch.borrow();
        let sources = || wanted.iter().map(|at| branch.columns[*at].id);
        let input = compiler.plan(&branch.plan, sources().collect())?;
        floors.add(&input.floors, sources());
        inputs.push((input.operator, sources().map(|id| id.0 as usize).collect()));
        flow = flow.merged(input.flow);
    }
    let slots = wanted.iter().map(|at| compiler.define(columns[*at], format!("branch.{at}"))).collect();
    let floors = floors.finish(wanted.iter().map(|at| columns[*at].id));
    Ok(Node { floors, ..Node::new(Union { inputs, slots }, flow) })
}

impl Operator for Union {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        for (input, sources) in &mut self.inputs {
            input.step(run, inputs, &mut |run, weight| {
                for (slot, source) in self.slots.iter().zip(sources.iter()) {
                    run.slots[*slot] = run.slots[*source].clone();
                }
                emit(run, weight)
            })?;
        }
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.inputs.iter().for_each(|(input, _)| input.save(out));
    }

    fn restore(&mut self, state: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.inputs.iter_mut().try_for_each(|(input, _)| input.restore(state, memory))
    }
}
