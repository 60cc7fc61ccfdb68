//! An expression that calls a function which reads tables, for events that may be taken back later, as under `KEEP`.
//!
//! By then the tables may have changed. So what each event has found is remembered until it goes.

use std::collections::VecDeque;

use weir_plan::Column;
use weir_types::{Error, Reservation, Result, Type, Value};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Formula, Inputs, Node, Run, Sweeper};
use crate::rows::{RowMap, Weight};
use crate::stored::{Reader, Writer};

/// What some copies of an event have found. `None` if they were rejected.
type Finding = (Option<Value>, Weight);

struct Recall {
    input: Box<dyn Operator>,
    formula: Formula,
    slots: Vec<usize>,
    result: usize,
    /// For each distinct event, oldest first.
    findings: RowMap<VecDeque<Finding>, true>,
    sweeper: Sweeper,
}

/// Adds a column to `input` that has the value, and gives it.
pub fn recall(compiler: &mut Compiler, input: &mut Node, formula: Formula, ty: Type) -> Result<Column> {
    let sweeper = Sweeper::new(compiler, input.columns.iter().copied(), &input.floors)?;
    let (slots, column) = (compiler.keep("recalled", input.columns.clone()), compiler.fresh(ty));
    let (mut node, result) = (input.take(), column.id.0 as usize);
    node.columns.insert(column.id);
    let recall = Recall { input: node.operator, formula, slots, result, findings: RowMap::default(), sweeper };
    *input = Node { operator: Box::new(recall), ..node };
    Ok(column)
}

impl Operator for Recall {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut row, mut touched) = (Vec::new(), Vec::new());
        let mut show = |run: &mut Run, value: Option<Value>, weight: Weight| {
            let Some(value) = value else { return Ok(()) };
            run.slots[self.result] = value;
            emit(run, weight)
        };
        self.input.step(run, inputs, &mut |run, weight| {
            run.load(&self.slots, &mut row);
            let place = self.findings.place(&row, &mut run.memory, VecDeque::new)?;
            let (_, findings) = self.findings.entry(place);
            if weight > 0 {
                let value = self.formula.value(run, weight)?;
                run.memory.grow(bytes(value.as_ref()))?;
                findings.push_back((value.clone(), weight));
                return show(run, value, weight);
            }
            touched.push(place);
            let mut left = -weight;
            while left > 0 {
                let (value, copies) =
                    findings.front_mut().ok_or_else(|| Error::internal("a row left that never came"))?;
                let going = left.min(*copies);
                (left, *copies) = (left - going, *copies - going);
                show(run, value.clone(), -going)?;
                if let Some((value, _)) = findings.pop_front_if(|(_, copies)| *copies == 0) {
                    run.memory.shrink(bytes(value.as_ref()));
                }
            }
            Ok(())
        })?;
        touched.retain(|place| self.findings.entries()[*place].1.is_empty());
        self.sweeper.sweep(&mut self.findings, touched, run, &mut |_, findings, run| {
            run.memory.shrink(findings.drain(..).map(|(value, _)| bytes(value.as_ref())).sum());
            Ok(())
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.count(self.findings.entries().iter().map(|(_, list)| list.len()).sum());
        for (event, list) in self.findings.entries() {
            for (value, copies) in list {
                out.weighted(event, *copies);
                out.row(value.as_slice());
            }
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        for _ in 0..input.count()? {
            let (place, copies) = (self.findings.place(&input.row()?, memory, VecDeque::new)?, input.weight()?);
            let value = input.row()?.pop();
            memory.grow(bytes(value.as_ref()))?;
            self.findings.entry(place).1.push_back((value, copies));
        }
        Ok(())
    }
}

/// A list starts with room for four.
fn bytes(value: Option<&Value>) -> usize {
    4 * size_of::<Finding>() + value.map_or(0, Value::heap_size)
}
