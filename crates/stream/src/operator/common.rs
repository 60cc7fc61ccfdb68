//! A common table that ends in a grouping, which all its uses share. The first to be stepped steps it, and keeps what it
//! emits for the others.
//!
//! Other common tables get operators of their own at each use: their rows may be as many as a table's, and an error above
//! them is laid to the event at hand.

use std::sync::Arc;

use parking_lot::Mutex;
use weir_plan::{Branch, Column, Plan};
use weir_types::{Reservation, Result, Value};

use super::{Emit, Operator};
use crate::circuit::{BranchFloors, Compiler, Floors, Flow, Inputs, Node, Run};
use crate::rows::{Weight, copy, row_bytes};
use crate::stored::{Reader, Writer};

pub struct Common {
    source: Arc<Mutex<Source>>,
    flow: Flow,
    floors: Floors,
}

struct Source {
    operator: Box<dyn Operator>,
    slots: Vec<usize>,
    uses: usize,
    /// The uses that are yet to be stepped, and the rows for them.
    waiting: usize,
    emitted: Arc<Emitted>,
}

#[derive(Default)]
struct Emitted {
    /// Of all the rows, end to end.
    values: Vec<Value>,
    /// Each one's weight, and the number of its change.
    rows: Vec<(Weight, u64)>,
    bytes: usize,
}

struct Use {
    source: Arc<Mutex<Source>>,
    slots: Vec<usize>,
    keeps_state: bool,
}

impl Common {
    pub fn suits(plan: &Plan) -> bool {
        match plan {
            Plan::Project { input, .. } | Plan::Filter { input, .. } => Common::suits(input),
            _ => matches!(plan, Plan::Aggregate { .. }) && plan.free_columns().is_empty(),
        }
    }

    pub fn new(compiler: &mut Compiler, definition: &Branch) -> Result<Common> {
        let ids = || definition.columns.iter().map(|column| column.id);
        let Node { operator, flow, floors, .. } = compiler.plan(&definition.plan, ids().collect())?;
        let slots = ids().map(|id| id.0 as usize).collect();
        let source = Source { operator, slots, uses: 0, waiting: 0, emitted: Arc::default() };
        Ok(Common { source: Arc::new(Mutex::new(source)), flow, floors })
    }

    /// Gives its rows as `columns`.
    pub fn read(&self, compiler: &mut Compiler, definition: &Branch, columns: &[Column]) -> Node {
        let mut floors = BranchFloors::new(columns.len());
        floors.add(&self.floors, definition.columns.iter().map(|column| column.id));
        let slots = columns.iter().enumerate().map(|(at, column)| compiler.define(*column, format!("branch.{at}")));
        let mut source = self.source.lock();
        source.uses += 1;
        let operator = Use { source: self.source.clone(), slots: slots.collect(), keeps_state: source.uses == 1 };
        Node { floors: floors.finish(columns.iter().map(|column| column.id)), ..Node::new(operator, self.flow) }
    }
}

impl Source {
    fn next_rows(&mut self, run: &mut Run, inputs: &dyn Inputs) -> Result<Arc<Emitted>> {
        if self.waiting == 0 {
            let mut emitted = Emitted::default();
            self.operator.step(run, inputs, &mut |run, weight| {
                let start = emitted.values.len();
                emitted.values.extend(self.slots.iter().map(|slot| copy(&run.slots[*slot])));
                emitted.rows.push((weight, run.change));
                let bytes = row_bytes(&emitted.values[start..]);
                emitted.bytes += bytes;
                run.memory.grow(bytes)
            })?;
            (self.waiting, self.emitted) = (self.uses, emitted.into());
        }
        self.waiting -= 1;
        Ok(if self.waiting == 0 { std::mem::take(&mut self.emitted) } else { self.emitted.clone() })
    }
}

impl Operator for Use {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (emitted, mut last) = (self.source.lock().next_rows(run, inputs)?, None);
        for (at, (weight, change)) in emitted.rows.iter().enumerate() {
            run.tick()?;
            run.change += u64::from(last.replace(change) != Some(change));
            run.store(&self.slots, &emitted.values[at * self.slots.len()..]);
            emit(run, *weight)?;
        }
        run.memory.shrink(Arc::into_inner(emitted).map_or(0, |emitted| emitted.bytes));
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        if self.keeps_state {
            self.source.lock().operator.save(out);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        if self.keeps_state { self.source.lock().operator.restore(input, memory) } else { Ok(()) }
    }
}
