//! Grouping by hash. Groups come out in the order of their first rows.
//!
//! An aggregate with `DISTINCT` has one set for all groups, of rows that end in their group's number. One with
//! `ORDER BY` likewise has one buffer, which is sorted once at the end. So a group costs only its accumulators.

use std::sync::Arc;

use weir_functions::{Accumulator, FunctionRef};
use weir_plan::{AggregateCall, Column, Direction, Expr, Plan};
use weir_types::{Budget, Reservation, Result, Type, Value};

use super::{Node, Operator};
use crate::compiler::{Compiler, Demand};
use crate::expr::{Operand, Predicate, evaluate};
use crate::frame::Frame;
use crate::held::may_be_long;
use crate::rows::{Keys, Rows};
use crate::{UserAggregate, UserState, sorter};

const ASCENDING: Direction = Direction { descending: false, nulls_first: false };

struct Code {
    keys: Vec<Operand>,
    key_slots: Vec<usize>,
    calls: Vec<Call>,
    input: Node,
}

pub(super) struct Call {
    slot: usize,
    function: FunctionRef,
    arguments: Vec<Operand>,
    types: Vec<Type>,
    filter: Option<Predicate>,
    distinct: bool,
    order: Vec<Operand>,
    /// If there are more of these than of `order`, the arguments are the keys.
    directions: Vec<Direction>,
    /// Whether its state may grow with its rows.
    collects: bool,
}

struct Aggregate {
    code: Arc<Code>,
    input: Box<dyn Operator>,
    groups: Keys,
    states: Vec<State>,
    memory: Reservation,
    row: Vec<Value>,
    next: usize,
}

/// That of one call, in all groups.
pub(super) struct State {
    groups: Groups,
    /// The arguments and the group.
    seen: Option<Keys>,
    /// The values of `order`, the arguments and the group.
    waiting: Option<Rows>,
}

/// By group.
enum Groups {
    BuiltIn(Vec<Box<dyn Accumulator>>),
    User(Arc<dyn UserAggregate>, Vec<UserState>),
}

pub(super) fn compile(
    compiler: &mut Compiler<'_>,
    input: &Plan,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
) -> Result<Node> {
    let code = Code {
        keys: compiler.operands(groups.iter().map(|(_, expr)| expr))?,
        key_slots: groups.iter().map(|(column, _)| compiler.slot(*column)).collect(),
        calls: aggregates.iter().map(|(column, call)| Call::compile(compiler, *column, call)).collect::<Result<_>>()?,
        input: compiler.plan(input, Demand::ALL)?,
    };
    Ok(Node::new(code, |code, budget| Aggregate {
        input: code.input.instantiate(budget),
        groups: Keys::new(code.keys.len(), budget),
        states: code.calls.iter().map(|call| State::new(call, budget)).collect(),
        memory: budget.reservation(),
        row: Vec::new(),
        next: 0,
        code,
    }))
}

impl Operator for Aggregate {
    fn open(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        self.next = 0;
        self.groups.clear();
        self.states.iter_mut().for_each(State::clear);
        self.memory.resize(0);
        let is_grouped = !self.code.keys.is_empty();
        if !is_grouped {
            self.group(frame)?;
        }
        self.input.open(frame)?;
        while self.input.next(frame)? {
            let group = if is_grouped { self.group(frame)? } else { 0 };
            for (call, state) in self.code.calls.iter().zip(&mut self.states) {
                state.add(call, group, &mut self.row, &mut self.memory, frame)?;
            }
        }
        let mut calls = self.code.calls.iter().zip(&mut self.states);
        calls.try_for_each(|(call, state)| state.add_waiting(call, &mut self.memory, frame))
    }

    fn next(&mut self, frame: &mut Frame<'_>) -> Result<bool> {
        let group = self.next;
        if !frame.replay(&self.code.key_slots, self.groups.rows(), &mut self.next)? {
            return Ok(false);
        }
        for (call, state) in self.code.calls.iter().zip(&self.states) {
            state.finish(call, group, frame)?;
        }
        Ok(true)
    }

    fn release(&mut self) -> bool {
        self.row.clear();
        self.memory.resize(0);
        self.groups.release() && self.states.iter_mut().all(State::release) && self.input.release()
    }
}

impl Aggregate {
    /// The number of the current row's group.
    #[inline]
    fn group(&mut self, frame: &mut Frame<'_>) -> Result<usize> {
        evaluate(&self.code.keys, frame, &mut self.row)?;
        let (group, is_new) = self.groups.intern(&self.row)?;
        if is_new {
            for (call, state) in self.code.calls.iter().zip(&mut self.states) {
                state.add_group(call, &mut self.memory, frame)?;
            }
        }
        Ok(group)
    }
}

impl Call {
    pub fn compile(compiler: &mut Compiler<'_>, column: Column, call: &AggregateCall) -> Result<Call> {
        let collects = may_be_long(column.ty) || call.function.routine().is_some();
        let mut directions: Vec<Direction> = call.order_by.iter().map(|(_, direction)| *direction).collect();
        if call.distinct && collects && directions.is_empty() {
            // PostgreSQL finds distinct values by sorting, and people count on a sorted `array_agg(DISTINCT x)`.
            directions = vec![ASCENDING; call.arguments.len()];
        }
        Ok(Call {
            slot: compiler.slot(column),
            function: call.function.clone(),
            arguments: compiler.operands(&call.arguments)?,
            types: call.arguments.iter().map(Expr::ty).collect(),
            filter: call.filter.as_ref().map(|filter| compiler.predicate(filter)).transpose()?,
            distinct: call.distinct,
            order: compiler.operands(call.order_by.iter().map(|(key, _)| key))?,
            directions,
            collects: collects || !call.order_by.is_empty(),
        })
    }

    #[inline]
    fn feed(&self, accumulator: &mut dyn Accumulator, arguments: &[Value], memory: &mut Reservation) -> Result<()> {
        if !self.collects {
            return accumulator.add(arguments, 1);
        }
        let before = accumulator.heap_size();
        accumulator.add(arguments, 1)?;
        let after = accumulator.heap_size();
        if after < before {
            memory.shrink(before - after);
        }
        memory.grow(after.saturating_sub(before))
    }
}

impl Groups {
    #[inline]
    fn feed(
        &mut self,
        call: &Call,
        group: usize,
        arguments: &[Value],
        memory: &mut Reservation,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        match self {
            Groups::BuiltIn(accumulators) => call.feed(&mut *accumulators[group], arguments, memory),
            Groups::User(aggregate, states) => states[group].feed(&**aggregate, arguments, memory, frame),
        }
    }
}

impl State {
    pub fn new(call: &Call, budget: &Budget) -> State {
        let width = call.arguments.len() + 1;
        State {
            groups: Groups::BuiltIn(Vec::new()),
            seen: call.distinct.then(|| Keys::new(width, budget)),
            waiting: (!call.directions.is_empty()).then(|| Rows::new(call.order.len() + width, budget)),
        }
    }

    #[inline]
    pub fn add_group(&mut self, call: &Call, memory: &mut Reservation, frame: &mut Frame<'_>) -> Result<()> {
        if let (Groups::BuiltIn(_), Some(routine)) = (&self.groups, call.function.routine()) {
            self.groups = Groups::User(frame.host()?.user_aggregate(routine, &call.types, false)?, Vec::new());
        }
        match &mut self.groups {
            Groups::BuiltIn(accumulators) => {
                let accumulator = call.function.accumulator_in(&call.types, frame.context())?;
                memory.grow(size_of_val(&accumulator) + accumulator.heap_size())?;
                accumulators.push(accumulator);
            }
            Groups::User(aggregate, states) => {
                let state = aggregate.start();
                memory.grow(size_of_val(&state) + state.bytes)?;
                states.push(state);
            }
        }
        Ok(())
    }

    /// Puts a group's result into the call's slot.
    #[inline]
    pub fn finish(&self, call: &Call, group: usize, frame: &mut Frame<'_>) -> Result<()> {
        frame.slots[call.slot] = match &self.groups {
            Groups::BuiltIn(accumulators) => accumulators[group].finish()?,
            Groups::User(aggregate, states) => states[group].result(&**aggregate, frame)?,
        };
        Ok(())
    }

    /// Evaluates the call's arguments once, and adds them to each of the groups.
    pub fn add_to_all(
        &mut self,
        call: &Call,
        groups: &[usize],
        row: &mut Vec<Value>,
        memory: &mut Reservation,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        if let Some(filter) = &call.filter
            && !filter.holds(frame)?
        {
            return Ok(());
        }
        evaluate(call.order.iter().chain(&call.arguments), frame, row)?;
        let width = row.len();
        groups.iter().try_for_each(|group| {
            row.truncate(width);
            self.add_evaluated(call, *group, row, memory, frame)
        })
    }

    pub fn clear(&mut self) {
        match &mut self.groups {
            Groups::BuiltIn(accumulators) => accumulators.clear(),
            Groups::User(_, states) => states.clear(),
        }
        self.seen.iter_mut().for_each(Keys::clear);
        self.waiting.iter_mut().for_each(Rows::clear);
    }

    fn release(&mut self) -> bool {
        match &mut self.groups {
            Groups::BuiltIn(accumulators) => accumulators.clear(),
            // Its functions may have been replaced by the next run.
            Groups::User(..) => self.groups = Groups::BuiltIn(Vec::new()),
        }
        self.seen.iter_mut().all(Keys::release) && self.waiting.iter_mut().all(Rows::release)
    }

    #[inline]
    fn add(
        &mut self,
        call: &Call,
        group: usize,
        row: &mut Vec<Value>,
        memory: &mut Reservation,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        if let Some(filter) = &call.filter
            && !filter.holds(frame)?
        {
            return Ok(());
        }
        if let State { groups: Groups::BuiltIn(accumulators), seen: None, waiting: None } = self {
            let accumulator = &mut *accumulators[group];
            if let [argument] = &call.arguments[..]
                && let Some(value) = argument.peek(frame)
            {
                return call.feed(accumulator, std::slice::from_ref(value), memory);
            }
            evaluate(&call.arguments, frame, row)?;
            return call.feed(accumulator, row, memory);
        }
        evaluate(call.order.iter().chain(&call.arguments), frame, row)?;
        self.add_evaluated(call, group, row, memory, frame)
    }

    /// `row` has the values of `order` and the arguments.
    #[inline]
    fn add_evaluated(
        &mut self,
        call: &Call,
        group: usize,
        row: &mut Vec<Value>,
        memory: &mut Reservation,
        frame: &mut Frame<'_>,
    ) -> Result<()> {
        row.push(Value::Int(group as i64));
        if let Some(seen) = &mut self.seen
            && !seen.intern(&row[call.order.len()..])?.1
        {
            return Ok(());
        }
        match &mut self.waiting {
            Some(waiting) => waiting.push(row.iter().cloned()).and_then(|()| waiting.charge(sorter::BYTES_PER_ROW)),
            None => self.groups.feed(call, group, &row[..call.arguments.len()], memory, frame),
        }
    }

    pub fn add_waiting(&mut self, call: &Call, memory: &mut Reservation, frame: &mut Frame<'_>) -> Result<()> {
        let Some(waiting) = &mut self.waiting else { return Ok(()) };
        for number in sorter::sort(waiting, &call.directions, frame.context().interrupt())? {
            frame.tick()?;
            if let [arguments @ .., Value::Int(group)] = &waiting.get(number)[call.order.len()..] {
                self.groups.feed(call, *group as usize, arguments, memory, frame)?;
            }
        }
        waiting.clear();
        Ok(())
    }
}
