//! `GROUP BY`, aggregates without it, and `DISTINCT`.
//!
//! Rows only change the state of their group. Once the input's step is done, each group that was touched takes back
//! the row that it showed before and emits the one that it shows now, so a million rows into ten groups emit twenty.

use std::sync::Arc;

use weir_functions::Accumulator;
use weir_plan::{AggregateCall, Column, ColumnSet, Expr, Plan};
use weir_storage::Row;
use weir_types::{Reservation, Result, Type, Value};

use super::collected::{Collected, Recipe};
use super::group::{Group, Shown};
use super::{Emit, Operator};
use crate::circuit::{Compiler, Flow, Formula, Inputs, Node, Run, note, ordering, refusal, with_columns};
use crate::rows::{Order, RowMap, Weight, identical};
use crate::stored::{Reader, Writer};

type Create = Box<dyn Fn() -> Result<Box<dyn Accumulator>> + Send>;

struct Aggregate {
    input: Box<dyn Operator>,
    /// Those of a domain first.
    keys: Vec<Formula>,
    /// Whether it has no keys of its own.
    is_whole: bool,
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

pub fn aggregate(
    compiler: &mut Compiler,
    input: &Plan,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
) -> Result<Node> {
    let arguments = Vec::from_iter(aggregates.iter().map(|(_, call)| arguments_of(call, input)));
    let read =
        arguments.iter().flat_map(|(exprs, _)| exprs).chain(aggregates.iter().flat_map(|(_, call)| &call.filter));
    let keys = || groups.iter().map(|(_, key)| key);
    let mut input = compiler.plan(input, with_columns(ColumnSet::new(), keys().chain(read)))?;
    let (shared, mut calls, mut kinds) = (compiler.domain_slots(), Vec::new(), Vec::new());
    let formulas =
        shared.iter().map(|slot| Formula::Slot(*slot)).chain(compiler.formulas_over(&mut input, keys())?).collect();
    for ((_, call), (exprs, _)) in aggregates.iter().zip(&arguments) {
        let (filter, arguments) = compiler.filtered_formulas(&mut input, call.filter.as_ref(), exprs)?;
        calls.push(Call { filter, arguments, values: Vec::new(), counts: false });
    }
    let mut slots = shared;
    slots.extend(groups.iter().map(|(column, key)| compiler.define(*column, compiler.describe(key))));
    for ((column, call), (exprs, order)) in aggregates.iter().zip(arguments) {
        // Where no row ever leaves, the runners-up of an extreme would only grow with the stream.
        let is_plain = !input.flow.retracts && !call.distinct && matches!(call.function.name, "min" | "max");
        let forms = [("collected ", order.is_some()), ("plain ", is_plain), ("distinct ", call.distinct)];
        let form = String::from_iter(forms.iter().filter(|form| form.1).map(|form| form.0));
        kinds.push((creator(compiler, call, order, is_plain)?, call.distinct));
        let over: Vec<String> = exprs.iter().map(|argument| compiler.describe(argument)).collect();
        slots.push(compiler.define(*column, format!("{form}{} {}", call.function.name, over.join(" "))));
    }
    let columns = groups.iter().map(|(column, _)| column).chain(aggregates.iter().map(|(column, _)| column));
    compiler.keep("groups", columns.map(|column| column.id));
    let (is_whole, groups) = (groups.is_empty(), Groups { kinds, by_key: RowMap::default(), touched: Vec::new() });
    let aggregate = Aggregate { input: input.operator, keys: formulas, is_whole, calls, slots, groups };
    Ok(Node::new(aggregate, Flow { events: false, retracts: true }))
}

/// What an aggregate's state is given. If it has to collect its rows, that begins with the keys of their order.
fn arguments_of(call: &AggregateCall, input: &Plan) -> (Vec<Expr>, Option<Order>) {
    if call.function.retractable(&Vec::from_iter(call.arguments.iter().map(Expr::ty))).is_some() {
        return (call.arguments.clone(), None);
    }
    let inherited = ordering(input).into_iter().filter(|_| call.order_by.is_empty() && !call.distinct);
    let keys = inherited.map(|key| (key.column.into(), key.direction)).chain(call.order_by.iter().cloned());
    let (keys, order): (Vec<_>, Vec<_>) = keys.unzip();
    ([keys, call.arguments.clone()].concat(), Some(order.into()))
}

fn creator(compiler: &Compiler, call: &AggregateCall, order: Option<Order>, is_plain: bool) -> Result<Create> {
    let (function, types) = (call.function.clone(), call.arguments.iter().map(Expr::ty).collect::<Vec<Type>>());
    if function.routine().is_some() {
        return Err(refusal("a user-defined aggregate"));
    }
    if let Some(order) = order {
        let recipe = Arc::new(Recipe { function, types, order, context: compiler.context.clone() });
        return Ok(Box::new(move || Ok(Box::new(Collected::new(recipe.clone())))));
    }
    Ok(Box::new(move || {
        function.retractable(&types).filter(|_| !is_plain).map_or_else(|| function.accumulator(&types), Ok)
    }))
}

impl Operator for Aggregate {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let mut key = Vec::new();
        // The one group of a query with no keys shows even when it has no rows. In a subquery, each entry has one.
        let whole = (self.keys.is_empty() && inputs.is_first()).then(|| (Row::default(), 1));
        let entries = inputs.dependence().filter(|_| self.is_whole && !self.keys.is_empty()).map(|step| &step.entries);
        for (key, weight) in whole.iter().chain(entries.into_iter().flatten()) {
            let (known, group) = self.groups.touch(key, &mut run.memory)?;
            group.add_row(known, key, *weight, &mut run.memory)?;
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
            Some(Err(error)) => note(error, None, run, weight),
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
