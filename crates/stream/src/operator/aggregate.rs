//! `GROUP BY`, aggregates without it, and `DISTINCT`.
//!
//! Rows only change the state of their group. Once the input's step is done, each group that was touched takes back
//! the row that it showed before and emits the one that it shows now, so a million rows into ten groups emit twenty.
//!
//! A group whose key is below its floor is forgotten. Under `EMIT ON WINDOW CLOSE`, that is also when it first shows.

use weir_functions::Context;
use weir_plan::{AggregateCall, Column, ColumnSet, Expr, Plan};
use weir_storage::Row;
use weir_types::{Reservation, Result, Value};

use super::folding::{Folding, Groups, arguments_of};
use super::group::{Group, Shown};
use super::{Emit, Operator, gated, hops, sessions};
use crate::circuit::{Compiler, Floor, Floors, Flow, Inputs, Node, Run, Sweeper};
use crate::circuit::{needs_state, note, ordering, with_columns};
use crate::rows::{Weight, identical};
use crate::stored::{Reader, Writer};

struct Aggregate {
    input: Box<dyn Operator>,
    folding: Folding,
    /// Whether it has no keys of its own.
    is_whole: bool,
    outlet: Outlet,
    groups: Groups,
    touched: Touched,
    sweeper: Sweeper,
}

struct Outlet {
    /// Those of the keys, then those of the results.
    slots: Vec<usize>,
    keys: usize,
    /// A closed group could never lose its error, so there an error is a reject.
    rejects: bool,
}

struct Touched {
    /// The place of each group that this step has touched, and what it showed before.
    places: Vec<(usize, Shown)>,
    hides_open: bool,
}

pub fn aggregate(
    compiler: &mut Compiler,
    input: &Plan,
    groups: &[(Column, Expr)],
    aggregates: &[(Column, AggregateCall)],
) -> Result<Node> {
    let order = ordering(input);
    let read =
        aggregates.iter().flat_map(|(_, call)| arguments_of(call, &order).0.into_iter().chain(call.filter.clone()));
    let read = Vec::from_iter(read);
    let exprs = || groups.iter().map(|(_, key)| key).chain(&read);
    let needed = with_columns(ColumnSet::new(), exprs());
    let mut input = match sessions::of_aggregate(input, groups, &read).filter(|_| compiler.domain().is_none()) {
        None => match input {
            Plan::TimeWindows(windows) if compiler.domain().is_none() && exprs().all(|it| it.as_column().is_some()) => {
                hops::counted_windows(compiler, windows, needed)?
            }
            _ => compiler.plan_open(input, needed)?,
        },
        Some((windows, terms)) => {
            let needed = with_columns(needed, terms);
            let rows = hops::windowed_rows(compiler, windows, needed.clone())?;
            if !rows.flow.retracts {
                return sessions::grouped(compiler, (windows, terms), rows, groups, aggregates);
            }
            let rows =
                Node { columns: &input.output_ids() & &needed, ..sessions::of_rows(compiler, windows, rows, &needed)? };
            super::filter(compiler, rows, terms)?
        }
    };
    let gate = input.gate.as_ref().filter(|gate| gate.is_final && !exprs().any(needs_state));
    let is_window = |key: &Expr| key.as_column().zip(gate).is_some_and(|(key, gate)| gate.bounds.contains(&key.id));
    let window = groups.iter().find(|(_, key)| is_window(key)).map(|(column, _)| column.id);
    let hides_open = input.gate.take_if(|_| window.is_some()).is_some();
    input = gated(compiler, input)?;
    let (folding, slots) = Folding::compile(compiler, &mut input, Some(&order), groups, aggregates)?;
    compiler.lay_out(if hides_open { "closed" } else { "open" }, &[]);
    let zone = &compiler.context.locale().zone;
    let floor = |(column, key): &(Column, Expr)| Some((column.id, Floor::of(key, &input.floors, zone)?));
    let floors: Floors = groups.iter().filter_map(floor).filter(|(_, floor)| floor.is_firm).collect();
    let mut closing = floors.clone();
    closing.retain(|id, _| window.is_none_or(|window| window == *id));
    let sweeper = Sweeper::new(compiler, groups.iter().map(|(column, _)| column.id), &closing)?;
    let outlet = Outlet { keys: slots.len() - aggregates.len(), slots, rejects: sweeper.closes() };
    let flow = Flow { events: sweeper.closes(), retracts: !hides_open };
    let (is_whole, touched) = (groups.is_empty(), Touched { places: Vec::new(), hides_open });
    let aggregate =
        Aggregate { input: input.operator, folding, is_whole, outlet, groups: Groups::default(), touched, sweeper };
    Ok(Node { floors, ..Node::new(aggregate, flow) })
}

impl Operator for Aggregate {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        // The one group of a query with no keys shows even when it has no rows. In a subquery, each entry has one.
        let whole = (self.outlet.keys == 0 && inputs.is_first()).then(|| (Row::default(), 1));
        let entries = inputs.dependence().filter(|_| self.is_whole && self.outlet.keys > 0).map(|step| &step.entries);
        for (key, weight) in whole.iter().chain(entries.into_iter().flatten()) {
            let (place, known, group) = self.folding.group_of(&mut self.groups, key, &mut run.memory)?;
            self.touched.note(place, known, group, &mut run.memory)?;
            group.add_row(known, key, *weight, &mut run.memory)?;
        }
        self.input.step(run, inputs, &mut |run, weight| {
            if !self.folding.read(run, weight)? {
                return Ok(());
            }
            let (place, known, group) = self.folding.group_of(&mut self.groups, self.folding.key(), &mut run.memory)?;
            self.touched.note(place, known, group, &mut run.memory)?;
            self.folding.fold(known, group, weight, &mut run.memory)
        })?;
        let gone = self.settle(run, emit)?;
        self.sweeper.sweep(&mut self.groups, gone, run, &mut |key, group, run| {
            let Some(group) = group else { return Ok(()) };
            if self.touched.hides_open {
                run.change += 1;
                self.outlet.show(key, group.shown(key), 1, run, emit)?;
            }
            group.release(&mut run.memory);
            Ok(())
        })
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        Folding::save(&self.groups, out);
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        self.folding.restore(input, memory).map(|groups| self.groups = groups)
    }
}

impl Aggregate {
    /// Shows what has changed in the groups that were touched, and gives the places of those with no rows.
    fn settle(&mut self, run: &mut Run, emit: Emit<'_>) -> Result<Vec<usize>> {
        let mut gone = Vec::new();
        for (place, before) in std::mem::take(&mut self.touched.places) {
            run.tick()?;
            let (key, Some(group)) = self.groups.entry(place) else { continue };
            group.is_touched = false;
            let after = if self.touched.hides_open { None } else { group.shown(key) };
            if group.is_empty() {
                group.release(&mut run.memory);
                gone.push(place);
            } else {
                group.measure(&mut run.memory)?;
            }
            if !matches!((&before, &after), (Some(Ok(before)), Some(Ok(after))) if identical(before, after)) {
                run.change += 1;
                self.outlet.show(key, before, -1, run, emit)?;
                self.outlet.show(key, after, 1, run, emit)?;
            }
        }
        Ok(gone)
    }
}

impl Touched {
    #[inline]
    fn note(&mut self, place: usize, known: &[Value], group: &mut Group, memory: &mut Reservation) -> Result<()> {
        if std::mem::replace(&mut group.is_touched, true) {
            return Ok(());
        }
        self.places.push((place, if self.hides_open { None } else { group.shown(known) }));
        group.measure(memory)
    }
}

impl Outlet {
    fn show(&self, key: &[Value], shown: Shown, weight: Weight, run: &mut Run, emit: Emit<'_>) -> Result<()> {
        match shown {
            None => Ok(()),
            Some(Err(error)) => {
                run.store(&self.slots[..self.keys], key);
                note(error, self.rejects.then(|| &self.slots[..self.keys]), run, weight)
            }
            Some(Ok(row)) => {
                run.store(&self.slots, &row);
                emit(run, weight)
            }
        }
    }
}
