//! Set-returning functions, side by side.

use std::sync::Arc;

use weir_functions::{FunctionRef, RowSource};
use weir_plan::{Column, Expr, TableCall};
use weir_types::{Reservation, Result, Type, Value};

use super::{Emit, Operator};
use crate::circuit::{Compiler, Formula, Inputs, Node, Run, check_function, note};
use crate::stored::{Reader, Writer};

struct Functions {
    calls: Vec<Call>,
    ordinality: Option<usize>,
    /// If its arguments come from a stream, the slots that they read.
    event_slots: Option<Vec<usize>>,
}

struct Call {
    function: FunctionRef,
    arguments: Vec<Formula>,
    types: Vec<Type>,
    ty: Type,
    slots: Vec<usize>,
    /// If its rows have been computed already, the slot that has them.
    gathered: Option<usize>,
}

/// Rows that lie end to end, with how many of their values have been given.
struct Unpacking(Arc<[Value]>, usize);

pub fn functions(compiler: &mut Compiler, calls: &[TableCall], ordinality: Option<Column>) -> Result<Node> {
    let (flow, read) = (compiler.row_flow(), calls.iter().flat_map(|call| &call.arguments).flat_map(Expr::columns));
    let (event_slots, mut compiled) = (flow.events.then(|| read.map(|id| id.0 as usize).collect()), Vec::new());
    for call @ TableCall { function, columns, .. } in calls {
        let gathered = compiler.take_gathered(call);
        let arguments = if gathered.is_some() { &[][..] } else { &call.arguments };
        if gathered.is_none() {
            check_function(function)?;
            compiler.check_lookup(function, flow)?;
        }
        let origin = |at: usize| format!("{}.{at}", function.name);
        compiled.push(Call {
            function: function.clone(),
            arguments: compiler.formulas(arguments, flow)?,
            types: arguments.iter().map(Expr::ty).collect(),
            ty: columns.first().map_or(Type::Void, |column| column.ty),
            slots: columns.iter().enumerate().map(|(at, column)| compiler.define(*column, origin(at))).collect(),
            gathered,
        });
    }
    let ordinality = ordinality.map(|column| compiler.define(column, "ordinality".to_owned()));
    Ok(Node::new(Functions { calls: compiled, ordinality, event_slots }, flow))
}

impl Functions {
    /// Puts the next row into the frame. A source is `None` once it has ended.
    fn next(&self, sources: &mut [Option<Box<dyn RowSource>>], run: &mut Run, row: &mut Vec<Value>) -> Result<bool> {
        for (call, source) in self.calls.iter().zip(&mut *sources) {
            row.resize(call.slots.len(), Value::Null);
            if source.as_mut().map_or(Ok(false), |source| source.next(row))? {
                run.store(&call.slots, row);
            } else {
                *source = None;
                run.set_null(&call.slots);
            }
        }
        Ok(sources.iter().any(Option::is_some))
    }
}

impl RowSource for Unpacking {
    fn next(&mut self, row: &mut [Value]) -> Result<bool> {
        let Some(next) = self.0.get(self.1..self.1 + row.len()) else { return Ok(false) };
        row.clone_from_slice(next);
        self.1 += row.len();
        Ok(true)
    }
}

impl Operator for Functions {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (weight, mut sources, mut row) = (inputs.seed(), Vec::new(), Vec::new());
        if weight == 0 {
            return Ok(());
        }
        for call in &self.calls {
            if let Some(Value::Record(rows)) = call.gathered.map(|slot| &run.slots[slot]) {
                sources.push(Some(Box::new(Unpacking(rows.clone(), 0)) as Box<dyn RowSource>));
                continue;
            }
            if !Formula::row(&call.arguments, run, weight, &mut row)? {
                return Ok(());
            }
            match call.function.rows(&row, &call.types, call.ty, &run.context) {
                Ok(source) => sources.push(Some(source)),
                Err(error) => return note(error, self.event_slots.as_deref(), run, weight),
            }
        }
        for count in 1.. {
            run.tick()?;
            match self.next(&mut sources, run, &mut row) {
                Ok(true) => self.ordinality.into_iter().for_each(|slot| run.slots[slot] = Value::Int(count)),
                Ok(false) => break,
                Err(error) => return note(error, self.event_slots.as_deref(), run, weight),
            }
            emit(run, weight)?;
        }
        Ok(())
    }

    fn save(&self, _: &mut Writer) {}

    fn restore(&mut self, _: &mut Reader<'_>, _: &mut Reservation) -> Result<()> {
        Ok(())
    }
}
