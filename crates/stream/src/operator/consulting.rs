//! An expression that consults a table, in a view with no stream beneath it.
//!
//! Nothing tells which rows a change of that table bears on. So each row is kept with its outcome, all are computed again
//! after a change, and those whose outcomes differ are passed on.

use weir_functions::Context;
use weir_plan::Column;
use weir_types::{Reservation, Result, Type, Value};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Floors, Flow, Formula, Inputs, Node, Run, is_of_server};
use crate::rows::{RowMap, Weight, sum};
use crate::stored::{Reader, Writer};

/// What an error is taken to hold.
const ERROR_BYTES: usize = 512;

struct Consulting {
    input: Box<dyn Operator>,
    formula: Formula,
    slots: Vec<usize>,
    result: usize,
    rows: RowMap<(Result<Value>, Weight), true>,
    /// The commit that left the consulted tables as the outcomes have seen them.
    edition: Option<u64>,
}

/// Adds a column to `input` that has the value, and gives it.
pub fn consulting(compiler: &mut Compiler, input: &mut Node, formula: Formula, ty: Type) -> Result<Column> {
    let mut node = super::gated(compiler, input.take())?;
    let (slots, column) = (compiler.keep("consulting", node.columns.clone()), compiler.fresh(ty));
    node.columns.insert(column.id);
    let (result, rows) = (column.id.0 as usize, RowMap::default());
    let operator = Box::new(Consulting { input: node.operator, formula, slots, result, rows, edition: None });
    *input = Node { operator, flow: Flow { retracts: true, ..node.flow }, floors: Floors::new(), ..node };
    Ok(column)
}

impl Operator for Consulting {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let Consulting { input, formula, slots, result, rows, edition } = self;
        let compute = |run: &mut Run| match formula.alone(run) {
            Err(error) if is_of_server(&error) => Err(error),
            outcome => run.memory.grow(bytes(&outcome)).map(|()| outcome),
        };
        let mut show = |run: &mut Run, row: &[Value], outcome: &Result<Value>, weight: Weight| match outcome {
            Ok(value) => {
                run.store(slots, row);
                run.slots[*result] = value.clone();
                emit(run, weight)
            }
            Err(error) => run.faults.raise(error.clone(), weight, &mut run.memory),
        };
        let now = run.context.routines().map(|routines| routines.edition());
        if std::mem::replace(edition, now) != now {
            for place in 0..rows.len() {
                let (row, (known, weight)) = rows.entry(place);
                run.tick()?;
                run.store(slots, row);
                let old = std::mem::replace(known, compute(run)?);
                run.memory.shrink(bytes(&old));
                if !matches!((&old, &*known), (Ok(old), Ok(new)) if old.identical(new)) {
                    show(run, row, &old, -*weight)?;
                    show(run, row, known, *weight)?;
                }
            }
        }
        let (mut row, mut touched) = (Vec::new(), Vec::new());
        input.step(run, inputs, &mut |run, weight| {
            run.load(slots, &mut row);
            let place = match rows.find(&row) {
                Some(place) => place,
                None => compute(run).and_then(|outcome| rows.place(&row, &mut run.memory, || (outcome, 0)))?,
            };
            let (_, (outcome, copies)) = rows.entry(place);
            *copies = sum(*copies, weight)?;
            touched.extend((*copies == 0).then_some(place));
            show(run, &row, outcome, weight)
        })?;
        touched.sort_unstable();
        touched.dedup();
        touched.retain(|place| rows.entries()[*place].1.1 == 0);
        run.memory.shrink(touched.iter().map(|place| bytes(&rows.entries()[*place].1.0)).sum());
        rows.remove_all(touched, &mut run.memory);
        Ok(())
    }

    /// Such a view is built again at each start, so there is nothing of its own to save.
    fn save(&self, out: &mut Writer) {
        self.input.save(out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)
    }
}

fn bytes(outcome: &Result<Value>) -> usize {
    outcome.as_ref().map_or(ERROR_BYTES, Value::heap_size)
}
