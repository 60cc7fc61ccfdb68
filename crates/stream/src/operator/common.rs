//! A common table that ends in a grouping, which all its uses share. The first to be stepped steps it, and keeps what it
//! emits for the others.
//!
//! Other common tables get operators of their own at each use: their rows may be as many as a table's, and an error above
//! them is laid to the event at hand.

use std::sync::Arc;

use parking_lot::Mutex;
use weir_plan::{Branch, Column, Plan};
use weir_storage::Row;
use weir_types::{Reservation, Result};

use super::{Emit, Operator};
use crate::circuit::{BranchFloors, Compiler, Floors, Flow, Inputs, Node, Run};
use crate::rows::{Weight, row_bytes};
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
    /// The uses that are yet to be stepped, and the rows for them, each with the number of its change.
    waiting: usize,
    rows: Arc<[(Row, Weight, u64)]>,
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
        let source = Source { operator, slots, uses: 0, waiting: 0, rows: Arc::default() };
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
    /// Also says whether no other use wants them.
    fn next_rows(&mut self, run: &mut Run, inputs: &dyn Inputs) -> Result<(Arc<[(Row, Weight, u64)]>, bool)> {
        if self.waiting == 0 {
            let (mut rows, mut row) = (Vec::new(), Vec::new());
            self.operator.step(run, inputs, &mut |run, weight| {
                run.load(&self.slots, &mut row);
                run.memory.grow(row_bytes(&row))?;
                rows.push((row[..].into(), weight, run.change));
                Ok(())
            })?;
            (self.waiting, self.rows) = (self.uses, rows.into());
        }
        self.waiting -= 1;
        Ok(if self.waiting == 0 { (std::mem::take(&mut self.rows), true) } else { (self.rows.clone(), false) })
    }
}

impl Operator for Use {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (rows, is_last) = self.source.lock().next_rows(run, inputs)?;
        for change in rows.chunk_by(|a, b| a.2 == b.2) {
            run.change += 1;
            for (row, weight, _) in change {
                run.tick()?;
                run.store(&self.slots, row);
                emit(run, *weight)?;
            }
        }
        if is_last {
            run.memory.shrink(rows.iter().map(|(row, ..)| row_bytes(row)).sum());
        }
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
