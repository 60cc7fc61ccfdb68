//! Window functions. Each partition holds its rows in order, with their results.
//!
//! Once its input's step is done, it computes again the stretch of rows around each change that the functions [`Reach`],
//! and emits those whose results differ. The `running` functions go on from the row before the stretch. The others are
//! computed by the row executor, from the stretch and the rows around it.

mod partition;
mod reach;
mod running;

use weir_exec::WindowKernel;
use weir_functions::Analytic;
use weir_plan::{ColumnSet, Comparison, Expr, WindowCall};
use weir_types::{Reservation, Result, Value};

use self::partition::{Change, Partition};
use self::reach::Reach;
use self::running::Running;
use super::ranked::{Cut, ranked};
use super::{Emit, Operator};
use crate::circuit::{
    Compiler, Flow, Formula, Inputs, Node, Run, Sweeper, firm_floors, note, ordering, refusal, with_columns,
};
use crate::rows::{Order, RowMap, Sorted, Weight};
use crate::stored::{Reader, Writer};

/// A row, and which of its copies this is.
type Key = (Sorted, Weight);

struct Window {
    input: Box<dyn Operator>,
    partition: Vec<usize>,
    /// A held row has their values, the keys of the order first. Then for each call it has whether it passes the
    /// filter, and the arguments.
    slots: Vec<usize>,
    order: Order,
    calls: Vec<(Option<Formula>, Vec<Formula>)>,
    /// Those of the running functions first.
    results: Vec<usize>,
    method: Method,
    partitions: RowMap<Partition>,
    sweeper: Sweeper,
}

struct Method {
    running: Vec<Running>,
    kernel: WindowKernel,
    /// Behind and ahead: of all the functions, and of the kernel's.
    felt: [Reach; 2],
    read: [Reach; 2],
}

/// Only the rows for which `wanted` hold are of any use.
pub fn window(compiler: &mut Compiler, window: &weir_plan::Window, wanted: &[Expr], needed: ColumnSet) -> Result<Node> {
    let read = window.calls.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
    let mut below = with_columns(needed.clone(), read);
    // Peers stay in the order in which the query would meet them.
    let is_sorted = |column| window.partition.contains(&column) || window.order.iter().any(|key| key.column == column);
    let inherited = ordering(&window.input).into_iter().filter(|key| !is_sorted(key.column));
    let keys = Vec::from_iter(window.order.iter().copied().chain(inherited));
    below.extend(window.partition.iter().chain(keys.iter().map(|key| &key.column)).map(|column| column.id));
    let mut input = match cut(window, wanted) {
        Some(cut) => ranked(
            compiler,
            &window.input,
            &window.partition,
            if cut.has_ties { &window.order } else { &keys },
            cut,
            below,
        )?,
        None => compiler.plan(&window.input, below)?,
    };
    let (slots, order) = compiler.keep_sorted(&keys, &(&input.columns & &needed));
    let order = order.ranking_by_first(window.order.len());
    let (mut calls, mut running, mut others, mut results) =
        (Vec::new(), Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
    let (mut width, mut felt, mut read) = (slots.len(), [Reach::default(); 2], [Reach::default(); 2]);
    for (column, call) in &window.calls {
        check(call)?;
        let held = width + 1..width + 1 + call.arguments.len();
        width = held.end;
        let over = Vec::from_iter(call.arguments.iter().map(|argument| compiler.describe(argument)));
        compiler.lay_out(call.function.name, &over);
        let slot = compiler.define(*column, call.function.name.to_owned());
        calls.push(compiler.filtered_formulas(&mut input, call.filter.as_ref(), &call.arguments)?);
        let reach = Reach::of(call);
        felt = [0, 1].map(|way| felt[way].or(reach[way]));
        if let Some(function) = Running::of(call, held.clone()) {
            running.push(function);
            results[0].push(slot);
        } else {
            read = [0, 1].map(|way| read[way].or(reach[way]));
            others.push((column.ty, call, held));
            results[1].push(slot);
        }
    }
    let method = Method { running, kernel: WindowKernel::new(&order, &others, &*compiler.context)?, felt, read };
    let (partition, results, partitions) = (compiler.partition(&window.partition), results.concat(), RowMap::default());
    let mut floors = firm_floors(&input.floors, window.partition.iter().map(|key| key.id));
    let sweeper = Sweeper::new(compiler, window.partition.iter().map(|key| key.id), &floors)?;
    floors.retain(|id, _| slots.contains(&(id.0 as usize)));
    let window = Window { input: input.operator, partition, slots, order, calls, results, method, partitions, sweeper };
    Ok(Node { floors, ..Node::new(window, Flow { retracts: true, ..input.flow }) })
}

fn check(call: &WindowCall) -> Result<()> {
    let constant =
        |offset: &Expr| offset.as_constant().map(drop).ok_or_else(|| refusal("a frame that is not constant"));
    call.frame.map(|offset, _| constant(offset)).map(drop)
}

/// With `row_number() <= 3` or the like, and only ranks to compute, the rows further down need never get here.
fn cut(window: &weir_plan::Window, wanted: &[Expr]) -> Option<Cut> {
    let is_rank = |call: &WindowCall| matches!(call.function.analytic(), Some(Analytic::RowNumber | Analytic::Rank));
    wanted.iter().filter(|_| window.calls.iter().all(|(_, call)| is_rank(call))).find_map(|term| {
        let Expr::Compare { op, left, right } = term else { return None };
        let (op, rank, bound) =
            if left.as_constant().is_some() { (op.flipped(), right, left) } else { (*op, left, right) };
        let (_, call) = window.calls.iter().find(|(column, _)| Some(*column) == rank.as_column())?;
        let limit = match (op, bound.as_constant()?.as_int()?) {
            (Comparison::Equal | Comparison::LessOrEqual, last) => last,
            (Comparison::Less, next) => next.saturating_sub(1),
            _ => return None,
        };
        Some(Cut { offset: 0, limit: limit.max(0), has_ties: call.function.analytic() == Some(Analytic::Rank) })
    })
}

impl Operator for Window {
    fn step(&mut self, run: &mut Run, inputs: &dyn Inputs, emit: Emit<'_>) -> Result<()> {
        let (mut touched, mut changes, mut row, mut arguments) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        self.input.step(run, inputs, &mut |run, weight| {
            run.load(&self.slots, &mut row);
            for (filter, formulas) in &self.calls {
                let Some(passes) = Formula::test(filter.as_slice(), run, weight)? else { return Ok(()) };
                if !Formula::row(if passes { formulas } else { &[] }, run, weight, &mut arguments)? {
                    return Ok(());
                }
                arguments.resize(formulas.len(), Value::Null);
                row.push(Value::Bool(passes));
                row.append(&mut arguments);
            }
            run.load(&self.partition, &mut arguments);
            let place = self.partitions.place(&arguments, &mut run.memory, Partition::default)?;
            let (_, partition) = self.partitions.entry(place);
            touched.extend((!partition.is_touched()).then_some(place));
            partition.add(Sorted::new(&row, &self.order), weight, run, &mut changes)
        })?;
        let mut gone = Vec::new();
        for place in touched {
            let (_, partition) = self.partitions.entry(place);
            partition.settle(&self.method, run, &mut changes)?;
            gone.extend(partition.is_empty().then_some(place));
        }
        self.sweeper.sweep(&mut self.partitions, gone, run, &mut |_, partition, run| {
            partition.release(&mut run.memory);
            Ok(())
        })?;
        changes.sort_unstable_by_key(|change| (change.cause, change.weight));
        for update in changes.chunk_by(|a, b| a.cause == b.cause) {
            run.change += 1;
            for Change { row, results, weight, .. } in update {
                run.tick()?;
                match results {
                    Err(error) => note(error.clone(), None, run, *weight)?,
                    Ok(results) => {
                        run.store(&self.slots, row);
                        run.store(&self.results, results);
                        emit(run, *weight)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn save(&self, out: &mut Writer) {
        self.input.save(out);
        out.count(self.partitions.len());
        for (key, partition) in self.partitions.entries() {
            out.row(key);
            partition.save(out);
        }
    }

    fn restore(&mut self, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        self.input.restore(input, memory)?;
        for _ in 0..input.count()? {
            let place = self.partitions.place(&input.row()?, memory, Partition::default)?;
            self.partitions.entry(place).1.restore(&self.order, input, memory)?;
        }
        Ok(())
    }
}
