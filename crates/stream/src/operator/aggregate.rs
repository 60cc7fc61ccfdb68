//! `GROUP BY`, aggregates without it, and `DISTINCT`.
//!
//! Rows only change the state of their group. Once the input's step is done, each group that was touched takes back
//! the row that it showed before and emits the one that it shows now, so a million rows into ten groups emit twenty.

use weir_functions::Accumulator;
use weir_plan::{AggregateCall, Column, ColumnSet, Expr, Plan};
use weir_types::{Reservation, Result, Type, Value};

use super::group::{Group, Shown};
use super::{Emit, Operator};
use crate::circuit::{Compiler, Flow, Formula, Inputs, Node, Run, refusal, with_columns};
use crate::rows::{RowMap, Weight, identical};
use crate::stored::{Reader, Writer};

type Create = Box<dyn Fn() -> Result<Box<dyn Accumulator>> + Send>;

struct Aggregate {
    input: Box<dyn Operator>,
    keys: Vec<Formula>,
    calls: Vec<Call>,
    /// Those of the keys, then those of the results.
    slots: Vec<usize>,
    groups: Groups,
}

struct Call {
    filter: Option<Formula>,
    arguments: Vec<Formula>,
    /// The arguments of the row at hand, and whether it has passed the filter.
    values: Vec<Value>,
    counts: bool,
}

struct Groups {
    /// For each aggregate, what makes its state, and whether it takes each value only once.
    kinds: Vec<(Create, bool)>,
    by_key: RowMap<Option<Group>>,
    /// The place of each group that this step has touched, and what it showed before.
    touched: Vec<(usize, Shown)>,
}

pub fn aggregate<'p>(
    compiler: &mut Compiler<'p>,
    input: &'p Plan,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
) -> Result<Node> {
    let keys = || groups.iter().map(|(_, key)| key);
    let read = aggregates.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
    let Node { operator: input, flow } = compiler.plan(input, with_columns(ColumnSet::new(), keys().chain(read)))?;
    let mut slots: Vec<_> =
        groups.iter().map(|(column, key)| compiler.define(*column, compiler.describe(key))).collect();
    let (mut calls, mut kinds) = (Vec::new(), Vec::new());
    for (column, call) in aggregates {
        // Where no row ever leaves, the runners-up of an extreme would only grow with the stream.
        let is_plain = !flow.retracts && !call.distinct && matches!(call.function.name, "min" | "max");
        kinds.push((creator(call, is_plain)?, call.distinct));
        let filter = call.filter.as_ref().map(|filter| compiler.formula(filter, flow)).transpose()?;
        let arguments = compiler.formulas(&call.arguments, flow)?;
        calls.push(Call { filter, arguments, values: Vec::new(), counts: false });
        let form =
            [("plain ", is_plain), ("distinct ", call.distinct)].iter().find(|form| form.1).map_or("", |form| form.0);
        let over: Vec<String> = call.arguments.iter().map(|argument| compiler.describe(argument)).collect();
        slots.push(compiler.define(*column, format!("{form}{} {}", call.function.name, over.join(" "))));
    }
    let columns = groups.iter().map(|(column, _)| column).chain(aggregates.iter().map(|(column, _)| column));
    compiler.keep("groups", columns.map(|column| column.id));
    let keys = compiler.formulas(keys(), flow)?;
    let groups = Groups { kinds, by_key: RowMap::default(), touched: Vec::new() };
    Ok(Node::new(Aggregate { input, keys, calls, slots, groups }, Flow { events: false, retracts: true }))
}

fn creator(call: &AggregateCall, is_plain: bool) -> Result<Create> {
    let (function, types) = (call.function.clone(), call.arguments.iter().map(Expr::ty).collect::<Vec<Type>>());
    let create = move || match function.retractable(&types) {
        _ if is_plain => function.accumulator(&types),
        Some(accumulator) => Ok(accumulator),
        None => Err(refusal(format_args!("aggregate {}", function.name))
            .with_detail("A row cannot be taken out of its result again.")),
    };
    create()?;
    if !call.order_by.is_empty() {
        return Err(refusal("ORDER BY inside an aggregate"));
    }
    Ok(Box::new(create))
}

impl Operator for Aggregate {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let mut key = Vec::new();
        if self.keys.is_empty() && inputs.is_first() {
            // The one group of a query with no keys shows even when it has no rows.
            let (known, group) = self.groups.touch(&key, &mut run.memory)?;
            group.add_row(known, &key, 1, &mut run.memory)?;
        }
        self.input.step(run, inputs, &mut |run, weight| {
            // A row that raises an error counts in no aggregate, so everything is evaluated first.
            if !Formula::row(&self.keys, run, weight, &mut key)? {
                return Ok(());
            }
            for call in &mut self.calls {
                if !call.evaluate(run, weight)? {
                    return Ok(());
                }
            }
            let (known, group) = self.groups.touch(&key, &mut run.memory)?;
            for (at, call) in self.calls.iter().enumerate() {
                if call.counts {
                    group.add_arguments(at, &call.values, weight, &mut run.memory)?;
                }
            }
            group.add_row(known, &key, weight, &mut run.memory)
        })?;
        self.groups.settle(run, &mut |run, shown, weight| match shown {
            None => Ok(()),
            Some(Err(error)) => run.faults.raise(error, weight, &mut run.memory),
            Some(Ok(row)) => {
                run.store(&self.slots, &row);
                emit(run, weight)
            }
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.count(self.groups.by_key.len());
        for (key, group) in self.groups.by_key.entries() {
            out.row(key);
            group.iter().for_each(|group| group.save(out));
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        for _ in 0..input.count()? {
            let (key, mut group) = (input.row()?, new_group(&self.groups.kinds)?);
            group.restore(input, memory)?;
            self.groups.by_key.place(&key, memory, || Some(group))?;
        }
        Ok(())
    }
}

impl Call {
    /// False if the row raises an error.
    #[inline]
    fn evaluate(&mut self, run: &mut Run, weight: Weight) -> Result<bool> {
        self.counts = match &self.filter {
            None => true,
            Some(filter) => match filter.value(run, weight)? {
                Some(passes) => passes.as_bool() == Some(true),
                None => return Ok(false),
            },
        };
        Ok(!self.counts || Formula::row(&self.arguments, run, weight, &mut self.values)?)
    }
}

impl Groups {
    /// The group of `key`, with the key as it is kept.
    #[inline]
    fn touch(&mut self, key: &[Value], memory: &mut Reservation) -> Result<(&[Value], &mut Group)> {
        let place = self.by_key.place(key, memory, || None)?;
        let (known, group) = self.by_key.entry(place);
        let group = match group {
            Some(group) => group,
            None => group.insert(new_group(&self.kinds)?),
        };
        if !std::mem::replace(&mut group.is_touched, true) {
            self.touched.push((place, group.shown(known)));
            group.measure(memory)?;
        }
        Ok((known, group))
    }

    /// Ends a step: shows what has changed in the groups that were touched, and forgets those with no rows.
    fn settle(&mut self, run: &mut Run, show: &mut dyn FnMut(&mut Run, Shown, Weight) -> Result<()>) -> Result<()> {
        let mut gone = Vec::new();
        for (place, before) in std::mem::take(&mut self.touched) {
            run.tick()?;
            let (key, Some(group)) = self.by_key.entry(place) else { continue };
            group.is_touched = false;
            let after = group.shown(key);
            if after.is_some() {
                group.measure(&mut run.memory)?;
            } else {
                group.release(&mut run.memory);
                gone.push(place);
            }
            if !matches!((&before, &after), (Some(Ok(before)), Some(Ok(after))) if identical(before, after)) {
                run.change += 1;
                show(run, before, -1)?;
                show(run, after, 1)?;
            }
        }
        self.by_key.remove_all(gone, &mut run.memory);
        Ok(())
    }
}

fn new_group(kinds: &[(Create, bool)]) -> Result<Group> {
    let accumulators = kinds.iter().map(|(create, distinct)| Ok((create()?, *distinct)));
    accumulators.collect::<Result<Vec<_>>>().map(Group::new)
}
