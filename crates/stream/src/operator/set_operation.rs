//! `INTERSECT` and `EXCEPT`. They count each distinct row in each input, and work out from that how often it shows.

use weir_plan::{Branch, Column, SetOperator};
use weir_types::{Reservation, Result, Value};

use super::{Emit, Operator};
use crate::circuit::{BranchFloors, Compiler, Flow, Inputs, Node, Run, Sweeper, firm_floors};
use crate::rows::{RowMap, Spellings, Weight, identical, sum};
use crate::stored::{Reader, Writer};

struct SetOperation {
    op: SetOperator,
    /// Each with its slots. Those of a domain come last.
    inputs: Vec<(Box<dyn Operator>, Vec<usize>)>,
    slots: Vec<usize>,
    rows: RowMap<Counts>,
    sweeper: Sweeper,
}

struct Counts {
    by_input: Box<[Weight]>,
    /// In the first input.
    spellings: Spellings,
    is_touched: bool,
}

pub fn set_operation(
    compiler: &mut Compiler,
    op: SetOperator,
    branches: &[Branch],
    columns: &[Column],
) -> Result<Node> {
    let (shared, mut inputs, mut events) = (compiler.domain_slots(), Vec::new(), false);
    let (mut floors, ids) = (BranchFloors::new(columns.len()), || columns.iter().map(|column| column.id));
    for Branch { plan, columns } in branches {
        let input = compiler.plan(plan, columns.iter().map(|column| column.id).collect())?;
        floors.add(&input.floors, columns.iter().map(|column| column.id));
        events |= input.flow.events && inputs.is_empty();
        inputs
            .push((input.operator, [compiler.keep("branch", columns.iter().map(|it| it.id)), shared.clone()].concat()));
    }
    compiler.lay_out(if matches!(op, SetOperator::Intersect { .. }) { "intersect" } else { "except" }, &[]);
    let slots = columns.iter().enumerate().map(|(at, column)| compiler.define(*column, format!("branch.{at}")));
    let slots = slots.chain(shared).collect();
    let floors = firm_floors(&floors.finish(ids()), ids());
    let (rows, sweeper) = (RowMap::default(), Sweeper::new(compiler, ids(), &floors)?);
    Ok(Node { floors, ..Node::new(SetOperation { op, inputs, slots, rows, sweeper }, Flow { events, retracts: true }) })
}

impl Operator for SetOperation {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (count, mut touched, mut gone, mut row) = (self.inputs.len(), Vec::new(), Vec::new(), Vec::new());
        for (number, (input, slots)) in self.inputs.iter_mut().enumerate() {
            input.step(run, inputs, &mut |run, weight| {
                run.load(slots, &mut row);
                let place = place(&mut self.rows, &row, count, &mut run.memory)?;
                let (known, counts) = self.rows.entry(place);
                if !std::mem::replace(&mut counts.is_touched, true) {
                    touched.push((place, counts.shown(self.op, known)));
                }
                counts.by_input[number] = sum(counts.by_input[number], weight)?;
                if number == 0 { counts.spellings.add(known, &row, weight, &mut run.memory) } else { Ok(()) }
            })?;
        }
        for (place, (old, mut going)) in touched {
            run.tick()?;
            let (known, counts) = self.rows.entry(place);
            counts.is_touched = false;
            if counts.by_input.iter().all(|count| *count == 0) {
                gone.push(place);
            }
            let (new, mut coming) = counts.shown(self.op, known);
            if identical(&old, &new) {
                (going, coming) = ((going - coming).max(0), (coming - going).max(0));
            }
            run.change += 1;
            for (row, weight) in [(old, -going), (new, coming)].into_iter().filter(|(_, weight)| *weight != 0) {
                run.store(&self.slots, &row);
                emit(run, weight)?;
            }
        }
        let known = self.rows.len();
        self.sweeper.sweep(&mut self.rows, gone, run, &mut |_, counts, run| {
            counts.spellings.release(&mut run.memory);
            Ok(())
        })?;
        run.memory.shrink((known - self.rows.len()) * count * size_of::<Weight>());
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.inputs.iter().for_each(|(input, _)| input.save(out));
        out.count(self.rows.len());
        for (row, counts) in self.rows.entries() {
            out.row(row);
            counts.by_input.iter().for_each(|count| out.weight(*count));
            counts.spellings.save(out);
        }
    }

    fn restore(&mut self, state: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.inputs.iter_mut().try_for_each(|(input, _)| input.restore(state, memory))?;
        for _ in 0..state.count()? {
            let place = place(&mut self.rows, &state.row()?, self.inputs.len(), memory)?;
            let (_, counts) = self.rows.entry(place);
            counts.by_input.iter_mut().try_for_each(|count| state.weight().map(|saved| *count = saved))?;
            counts.spellings = Spellings::restore(state, memory)?;
        }
        Ok(())
    }
}

fn place(rows: &mut RowMap<Counts>, row: &[Value], inputs: usize, memory: &mut Reservation) -> Result<usize> {
    let (known, new) = (rows.len(), || Counts {
        by_input: vec![0; inputs].into(),
        spellings: Spellings::default(),
        is_touched: false,
    });
    let place = rows.place(row, memory, new)?;
    memory.grow((rows.len() - known) * inputs * size_of::<Weight>()).map(|()| place)
}

impl Counts {
    /// The row, and how often it shows.
    fn shown(&self, op: SetOperator, known: &[Value]) -> (Vec<Value>, Weight) {
        let count = self.by_input[1..].iter().fold(self.by_input[0], |left, right| match op {
            SetOperator::UnionAll => left.saturating_add(*right),
            SetOperator::Intersect { all: true } => left.min(*right),
            SetOperator::Intersect { all: false } => left.min(*right).min(1),
            SetOperator::Except { all: true } => (left - right).max(0),
            SetOperator::Except { all: false } => Weight::from(left > 0 && *right == 0),
        });
        (self.spellings.shown(known).unwrap_or(known).to_vec(), count)
    }
}
