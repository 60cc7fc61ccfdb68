//! How rows go into groups: the keys, and each aggregate's filter, arguments and kind of state.

use std::sync::Arc;

use weir_functions::Accumulator;
use weir_plan::{AggregateCall, Column, Expr, SortKey};
use weir_types::{Reservation, Result, Type, Value};

use super::collected::{Collected, Recipe};
use super::group::Group;
use super::order_statistic::OrderStatistic;
use crate::circuit::{Compiler, Formula, Node, Run};
use crate::rows::{Order, RowMap, Weight};
use crate::stored::{Reader, Writer};

/// By key. A group is missing only while it is being made.
pub type Groups = RowMap<Option<Group>>;

type Create = Box<dyn Fn() -> Result<Box<dyn Accumulator>> + Send>;

pub struct Folding {
    /// Those of a domain first.
    keys: Vec<Formula>,
    /// That of the row at hand.
    key: Vec<Value>,
    calls: Vec<Call>,
    /// For each aggregate, what makes its state, and whether it takes each value only once.
    kinds: Vec<(Create, bool)>,
}

struct Call {
    filter: Option<Formula>,
    arguments: Vec<Formula>,
    /// The arguments of the row at hand, and whether it has passed the filter.
    values: Vec<Value>,
    counts: bool,
}

impl Folding {
    /// Also gives the slots of the keys, and then those of the results. `order` is that of the input's rows. It is
    /// `None` if groups will be merged.
    pub fn compile(
        compiler: &mut Compiler,
        input: &mut Node,
        order: Option<&[SortKey]>,
        groups: &[(Column, Expr)],
        aggregates: &[(Column, AggregateCall)],
    ) -> Result<(Folding, Vec<usize>)> {
        let (merges, order) = (order.is_none(), order.unwrap_or_default());
        let arguments = Vec::from_iter(aggregates.iter().map(|(_, call)| arguments_of(call, order)));
        let (shared, mut calls, mut kinds) = (compiler.domain_slots(), Vec::new(), Vec::new());
        let own = compiler.formulas_over(input, groups.iter().map(|(_, key)| key))?;
        let keys = shared.iter().map(|slot| Formula::Slot(*slot)).chain(own).collect();
        for ((_, call), (exprs, _)) in aggregates.iter().zip(&arguments) {
            let (filter, arguments) = compiler.filtered_formulas(input, call.filter.as_ref(), exprs)?;
            calls.push(Call { filter, arguments, values: Vec::new(), counts: false });
        }
        let mut slots = shared;
        slots.extend(groups.iter().map(|(column, key)| compiler.define(*column, compiler.describe(key))));
        for ((column, call), (exprs, order)) in aggregates.iter().zip(arguments) {
            // A user's aggregate needs no rows but the next, unless some leave, groups merge or it has an order.
            let is_running = call.function.routine().is_some() && !merges && !input.flow.retracts && !call.distinct;
            let order = order.filter(|keys| !(is_running && keys.is_empty()));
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
        Ok((Folding { keys, key: Vec::new(), calls, kinds }, slots))
    }

    /// Reads the row in the frame. One that raises an error counts in no aggregate, and gives false.
    #[inline]
    pub fn read(&mut self, run: &mut Run, weight: Weight) -> Result<bool> {
        if !Formula::row(&self.keys, run, weight, &mut self.key)? {
            return Ok(false);
        }
        for call in &mut self.calls {
            if !call.evaluate(run, weight)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// That of the row that has been read.
    pub fn key(&self) -> &[Value] {
        &self.key
    }

    /// The place of the group of `key`, the key as it is kept, and the group.
    #[inline]
    pub fn group_of<'g>(
        &self,
        groups: &'g mut Groups,
        key: &[Value],
        memory: &mut Reservation,
    ) -> Result<(usize, &'g [Value], &'g mut Group)> {
        let place = groups.place(key, memory, || None)?;
        Ok(match groups.entry(place) {
            (known, Some(group)) => (place, known, group),
            (known, missing) => (place, known, missing.insert(self.new_group()?)),
        })
    }

    /// Adds the row that has been read to its group.
    #[inline]
    pub fn fold(&self, known: &[Value], group: &mut Group, weight: Weight, memory: &mut Reservation) -> Result<()> {
        for (at, call) in self.calls.iter().enumerate() {
            if call.counts {
                group.add_arguments(at, &call.values, weight, memory)?;
            }
        }
        group.add_row(known, &self.key, weight, memory)
    }

    pub fn save(groups: &Groups, out: &mut Writer) {
        out.count(groups.len());
        for (key, group) in groups.entries() {
            out.row(key);
            group.iter().for_each(|group| group.save(out));
        }
    }

    pub fn restore(&self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<Groups> {
        let mut groups = Groups::default();
        for _ in 0..input.count()? {
            self.group_of(&mut groups, &input.row()?, memory)?.2.restore(input, memory)?;
        }
        Ok(groups)
    }

    fn new_group(&self) -> Result<Group> {
        Group::new(self.kinds.iter().map(|(create, distinct)| (create(), *distinct)))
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

/// What an aggregate's state is given. If it has to collect its rows, that begins with the keys of their order.
pub fn arguments_of(call: &AggregateCall, order: &[SortKey]) -> (Vec<Expr>, Option<Order>) {
    if call.function.retractable(&Vec::from_iter(call.arguments.iter().map(Expr::ty))).is_some() {
        return (call.arguments.clone(), None);
    }
    let inherited = order.iter().filter(|_| call.order_by.is_empty() && !call.distinct);
    let keys = inherited.map(|key| (key.column.into(), key.direction)).chain(call.order_by.iter().cloned());
    let (keys, order): (Vec<_>, Vec<_>) = keys.unzip();
    ([keys, call.arguments.clone()].concat(), Some(Order::from_iter(order)))
}

fn creator(compiler: &Compiler, call: &AggregateCall, order: Option<Order>, is_plain: bool) -> Result<Create> {
    let (function, types) = (call.function.clone(), call.arguments.iter().map(Expr::ty).collect::<Vec<Type>>());
    if let Some(order) = order {
        let recipe = Arc::new(Recipe { function, types, order, context: compiler.context.clone() });
        if recipe.function.routine().is_none() && OrderStatistic::keeps(recipe.function.name) {
            return Ok(Box::new(move || Ok(Box::new(OrderStatistic::new(recipe.clone())))));
        }
        return Ok(Box::new(move || Ok(Box::new(Collected::new(recipe.clone())))));
    }
    if function.routine().is_some() {
        let context = compiler.context.clone();
        return Ok(Box::new(move || function.accumulator_in(&types, &*context)));
    }
    if is_plain {
        return Ok(Box::new(move || function.accumulator(&types)));
    }
    Ok(Box::new(move || function.retractable(&types).map_or_else(|| function.accumulator(&types), Ok)))
}
