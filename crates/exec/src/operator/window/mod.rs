//! Window functions. The input comes sorted, and is held one partition at a time.
//!
//! `extent` finds the rows of a frame, `analytic` computes the functions proper, and `fold` the aggregates.

mod analytic;
mod extent;
mod fold;
mod kernel;
mod user;

use std::ops::Range;
use std::sync::Arc;

use weir_functions::FunctionRef;
use weir_plan::{Column, Direction, Expr, WindowCall, WindowFrame};
use weir_types::{Budget, Result, Type, Value};

use self::extent::Place;
use self::fold::Fold;
pub use self::kernel::WindowKernel;
use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::{Operand, Predicate};
use crate::frame::Frame;
use crate::rows::Rows;

/// A held row has the values of `slots`, then for each call whether it passes the filter, and its arguments.
struct Code {
    /// The keys of the order, those of the partition, and the other columns that are read.
    slots: Vec<usize>,
    order: Range<usize>,
    partition: Range<usize>,
    /// That of the order's first key.
    direction: Option<Direction>,
    calls: Vec<Call>,
    input: Node,
}

struct Call {
    slot: usize,
    function: FunctionRef,
    arguments: Vec<Operand>,
    types: Vec<Type>,
    ty: Type,
    filter: Option<Predicate>,
    frame: WindowFrame<Operand>,
    /// Where its arguments are in a held row.
    held: Range<usize>,
}

/// The rows of one partition.
struct Partition {
    rows: Rows,
    /// Where each group of peers starts, and then where the last ends.
    groups: Vec<usize>,
}

struct Window {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    partition: Partition,
    /// The first row of the next partition. Empty at the end of the input.
    ahead: Vec<Value>,
    /// By call, its frame with the offsets' values, and its aggregate's state.
    states: Vec<(WindowFrame<Value>, Fold)>,
    next: Place,
}

pub(super) fn compile(compiler: &mut Compiler<'_>, window: &weir_plan::Window) -> Result<Node> {
    let others = compiler.live(&window.input);
    let mut slots: Vec<usize> = window.order.iter().map(|key| compiler.read(key.column)).collect();
    slots.extend(compiler.read_all(&window.partition));
    let (order, partition) = (0..window.order.len(), window.order.len()..slots.len());
    let mut calls = Vec::new();
    for (column, call) in &window.calls {
        calls.push(Call::compile(compiler, *column, call)?);
    }
    let others: Vec<usize> = others.into_iter().filter(|slot| !slots.contains(slot)).collect();
    slots.extend(others);
    let mut width = slots.len();
    for call in &mut calls {
        call.held = width + 1..width + 1 + call.arguments.len();
        width = call.held.end;
    }
    let direction = window.order.first().map(|key| key.direction);
    let code = Code { slots, order, partition, direction, calls, input: compiler.plan(&window.input, Demand::ALL)? };
    Ok(Node::new(code, move |code, budget| Window {
        input: code.input.instantiate(budget),
        partition: Partition { rows: Rows::new(width, budget), groups: Vec::new() },
        ahead: Vec::new(),
        states: Vec::new(),
        next: Place::default(),
        code,
    }))
}

impl Operator for Window {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let budget: Budget = frame.host()?.budget().clone();
        self.states.clear();
        for call in &self.code.calls {
            self.states.push((extent::with_offsets(&call.frame, frame)?, Fold::new(&budget)));
        }
        self.partition.rows.clear();
        self.next = Place::default();
        self.input.open(frame)?;
        self.read_ahead(frame)
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        if self.next.row == self.partition.rows.len() {
            if self.ahead.is_empty() {
                return Ok(false);
            }
            self.read_partition(frame)?;
        }
        frame.tick()?;
        let (partition, place) = (&self.partition, self.next);
        for (call, (bounds, fold)) in self.code.calls.iter().zip(&mut self.states) {
            frame.slots[call.slot] = call.value(bounds, self.code.direction, fold, (partition, place), frame)?;
        }
        frame.store(&self.code.slots, partition.rows.get(place.row));
        self.next.row += 1;
        self.next.group += usize::from(self.next.row == partition.groups[place.group + 1]);
        Ok(true)
    }
}

impl Window {
    fn read_partition(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.partition.rows.clear();
        self.partition.groups.clear();
        self.states.iter_mut().for_each(|(_, fold)| fold.clear());
        self.next = Place::default();
        // The input goes on from the row that it last gave, and may count on finding it in its slots.
        frame.store(&self.code.slots, &self.ahead);
        while !self.ahead.is_empty() {
            let Partition { rows, groups } = &mut self.partition;
            let last = rows.len().checked_sub(1).map(|last| rows.get(last));
            let differs = |keys: &Range<usize>| last.map(|last| last[keys.clone()] != self.ahead[keys.clone()]);
            if differs(&self.code.partition) == Some(true) {
                break;
            }
            if differs(&self.code.order) != Some(false) {
                groups.push(rows.len());
                rows.charge(size_of::<usize>())?;
            }
            rows.push(self.ahead.drain(..))?;
            self.read_ahead(frame)?;
        }
        self.partition.groups.push(self.partition.rows.len());
        Ok(())
    }

    fn read_ahead(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.ahead.clear();
        if !self.input.next(frame)? {
            return Ok(());
        }
        self.ahead.extend(frame.values(&self.code.slots));
        for call in &self.code.calls {
            let passes = call.filter.as_ref().map_or(Ok(true), |filter| filter.holds(frame))?;
            self.ahead.push(Value::Bool(passes));
            for argument in &call.arguments {
                self.ahead.push(if passes { argument.value(frame)? } else { Value::Null });
            }
        }
        Ok(())
    }
}

impl Call {
    fn compile(compiler: &mut Compiler<'_>, column: Column, call: &WindowCall) -> Result<Call> {
        Ok(Call {
            slot: compiler.slot(column),
            function: call.function.clone(),
            arguments: compiler.operands(&call.arguments)?,
            types: call.arguments.iter().map(Expr::ty).collect(),
            ty: column.ty,
            filter: call.filter.as_ref().map(|filter| compiler.predicate(filter)).transpose()?,
            frame: call.frame.map(|offset, _| compiler.operand(offset))?,
            held: 0..0,
        })
    }

    #[inline]
    fn value(
        &self,
        bounds: &WindowFrame<Value>,
        direction: Option<Direction>,
        fold: &mut Fold,
        (partition, place): (&Partition, Place),
        frame: &mut Frame<'_>,
    ) -> Result<Value> {
        let extent = |frame: &Frame<'_>| partition.extent(place, bounds, direction, frame.context().locale());
        match self.function.analytic() {
            Some(function) => analytic::value(function, self, partition, place, &|| extent(frame)),
            None => fold.value(self, bounds, &partition.rows, extent(frame)?, frame),
        }
    }

    fn arguments<'r>(&self, rows: &'r Rows, row: usize) -> &'r [Value] {
        &rows.get(row)[self.held.clone()]
    }

    fn counts(&self, rows: &Rows, row: usize) -> bool {
        matches!(rows.get(row)[self.held.start - 1], Value::Bool(true))
    }
}
