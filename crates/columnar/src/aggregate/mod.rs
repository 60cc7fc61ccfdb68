//! Grouping and aggregation.
//!
//! DataFusion's own sums wrap on overflow and its averages round differently, and it would have a filter copy the rows
//! first. Here each partition filters, groups and folds its rows in one pass. The partitions are then merged in their
//! order, so groups come out as they first appeared.
//!
//! Aggregates share what they can. `sum(x)`, `avg(x)` and `count(x)` have one [`Input`], evaluated once, with a sum and
//! a count between them; the average is worked out from those afterwards.

mod grouper;
mod states;

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use futures::TryStreamExt;
use weir_types::{Reservation, Result};

pub use grouper::Grouper;
use grouper::{MOST_GROUPS, NO_GROUP};
pub use states::Fold;
use states::{SOLE_GROUP, States, Targets};

use crate::batch::Batch;
use crate::kernel::{Active, Frame, Vector, true_rows};
use crate::lanes;
use crate::operator::{self, Node, Rows, Selection};
use crate::run::Run;
use crate::shape::{Shape, Span};

/// Outputs the keys, and then the folds of each input.
pub struct Aggregation {
    pub selection: Selection,
    pub keys: Vec<Vector>,
    pub inputs: Vec<Input>,
    /// An estimate of the rows in one partition.
    pub rows: f64,
    pub run: Arc<Run>,
}

/// The values that some aggregates are taken over.
pub struct Input {
    pub filter: Option<Vector>,
    pub arguments: Vec<Vector>,
    pub distinct: bool,
    /// Each with the shape of its result.
    pub folds: Vec<(Fold, Shape)>,
}

/// The aggregation of some of the rows.
struct Partial {
    aggregation: Arc<Aggregation>,
    /// `None` if there are no keys.
    grouper: Option<Grouper>,
    tallies: Vec<Tally>,
    memory: Reservation,
}

/// The progress of one input.
struct Tally {
    shapes: Vec<Shape>,
    /// For `DISTINCT`, the pairs of a group and a value. They reach the states only at the end.
    seen: Option<Grouper>,
    states: Vec<States>,
}

impl Aggregation {
    pub fn shapes(&self) -> Vec<Shape> {
        let folds = self.inputs.iter().flat_map(|input| &input.folds).map(|(_, shape)| *shape);
        self.keys.iter().map(|key| key.shape).chain(folds).collect()
    }

    pub fn over(self, input: Node) -> Node {
        let (shapes, aggregation) = (self.shapes(), Arc::new(self));
        operator::node("Aggregate", &shapes, 1, vec![input], move |inputs, _| {
            operator::eventually(aggregate(aggregation.clone(), inputs[0].clone()))
        })
    }
}

async fn aggregate(aggregation: Arc<Aggregation>, input: Node) -> Result<impl Iterator<Item = Batch>> {
    let run = &aggregation.run;
    let start = |partition| run.pool.spawn(Partial::of(aggregation.clone(), operator::rows(&input, partition, run)));
    let first = start(0)?;
    let rest = (1..operator::partitions(&input)).map(start).collect::<Result<Vec<_>>>()?;
    let mut whole = first.await?;
    for task in rest {
        whole.merge(task.await?)?;
    }
    let (result, memory) = whole.finish()?;
    // The reservation lasts until the last batch has been taken.
    Ok(result.split().inspect(move |_| _ = &memory))
}

impl Partial {
    async fn of(aggregation: Arc<Aggregation>, mut rows: Rows) -> Result<Partial> {
        let shapes: Vec<Shape> = aggregation.keys.iter().map(|key| key.shape).collect();
        let mut partial = Partial {
            grouper: (!shapes.is_empty()).then(|| Grouper::new(&shapes, aggregation.rows)),
            tallies: aggregation.inputs.iter().map(|input| Tally::new(input, &aggregation)).collect(),
            memory: aggregation.run.budget.reservation(),
            aggregation: aggregation.clone(),
        };
        partial.grow()?;
        while let Some(batch) = rows.try_next().await? {
            partial.add(batch, &aggregation)?;
        }
        Ok(partial)
    }

    fn add(&mut self, batch: Batch, aggregation: &Aggregation) -> Result<()> {
        let run = &aggregation.run;
        let (batch, active) = aggregation.selection.compact_or_mark(batch, run)?;
        if batch.rows == 0 {
            return Ok(());
        }
        let mut frame = batch.frame(run);
        let targets = match &mut self.grouper {
            None => Targets::Sole(active.clone()),
            Some(grouper) => {
                let columns = evaluate(&aggregation.keys, &mut frame, active.as_ref())?;
                Targets::Each(grouper.assign(&Batch { columns, rows: batch.rows }, active.as_ref(), run)?.into())
            }
        };
        self.grow()?;
        for (input, tally) in aggregation.inputs.iter().zip(&mut self.tallies) {
            let filter =
                input.filter.as_ref().map(|filter| filter.evaluate(&mut frame, active.as_ref())).transpose()?;
            let passing = filter.map(|truths| true_rows(&truths));
            let active = lanes::both(active.as_ref(), passing.as_ref());
            let columns = evaluate(&input.arguments, &mut frame, active.as_ref())?;
            tally.add(Batch { columns, rows: batch.rows }, &targets.among(passing.as_ref()), active.as_ref(), run)?;
        }
        Ok(())
    }

    fn merge(&mut self, later: Partial) -> Result<()> {
        let run = &later.aggregation.run;
        let mut ids = vec![NO_GROUP];
        match self.grouper.as_mut().zip(later.grouper) {
            None => ids.push(SOLE_GROUP),
            Some((grouper, other)) => {
                for keys in other.into_keys() {
                    run.check()?;
                    ids.extend(grouper.assign(&keys, None, run)?);
                }
            }
        }
        self.grow()?;
        self.tallies.iter_mut().zip(later.tallies).try_for_each(|(tally, other)| tally.merge(other, &ids, run))?;
        self.grow()
    }

    fn finish(mut self) -> Result<(Batch, Reservation)> {
        self.grow()?;
        let (rows, run) = (self.groups(), &self.aggregation.run);
        let keys = Batch::concatenate(&self.grouper.map(Grouper::into_keys).unwrap_or_default())?;
        let mut columns = keys.map(|keys| keys.columns).unwrap_or_default();
        for (input, mut tally) in self.aggregation.inputs.iter().zip(self.tallies) {
            tally.fold_distinct(run)?;
            for (states, (_, shape)) in tally.states.iter().zip(&input.folds) {
                columns.push(states.finish(*shape, run)?);
            }
        }
        let result = Batch { columns, rows };
        self.memory.fit(result.size())?;
        Ok((result, self.memory))
    }

    fn groups(&self) -> usize {
        self.grouper.as_ref().map_or(1, Grouper::groups)
    }

    /// Gives each new group its states, and charges the budget for all that is held.
    fn grow(&mut self) -> Result<()> {
        let (groups, mut bytes) = (self.groups(), self.grouper.as_ref().map_or(0, Grouper::size));
        for tally in &mut self.tallies {
            tally.states.iter_mut().try_for_each(|states| states.grow(groups))?;
            bytes +=
                tally.seen.as_ref().map_or(0, Grouper::size) + tally.states.iter().map(States::size).sum::<usize>();
        }
        self.memory.fit(bytes)
    }
}

impl Tally {
    fn new(input: &Input, aggregation: &Aggregation) -> Tally {
        let shapes: Vec<Shape> = input.arguments.iter().map(|argument| argument.shape).collect();
        let last = if aggregation.keys.is_empty() { SOLE_GROUP } else { MOST_GROUPS * 2 };
        let group = Shape::bigint(Span::new(SOLE_GROUP.into(), last.into()), false);
        let seen = input.distinct.then(|| Grouper::new(&[shapes.as_slice(), &[group]].concat(), aggregation.rows));
        Tally { shapes, seen, states: input.folds.iter().map(|(fold, _)| States::new(fold.clone())).collect() }
    }

    fn add(&mut self, mut arguments: Batch, targets: &Targets, active: Active, run: &Run) -> Result<()> {
        let Some(seen) = &mut self.seen else { return self.fold(&arguments, targets, run) };
        let groups = (0..arguments.rows).map(|row| i64::from(targets.get(row)));
        arguments.columns.push(Arc::new(Int64Array::from_iter_values(groups)));
        seen.assign(&arguments, active, run).map(drop)
    }

    fn fold(&mut self, arguments: &Batch, targets: &Targets, run: &Run) -> Result<()> {
        let present = targets.among(arguments.columns.first().and_then(|column| lanes::valid(column)));
        for states in &mut self.states {
            states.add(arguments, &self.shapes, if states.sees_nulls() { targets } else { &present }, run)?;
        }
        Ok(())
    }

    fn merge(&mut self, later: Tally, ids: &[u32], run: &Run) -> Result<()> {
        let Some(seen) = later.seen else {
            return self.states.iter_mut().zip(&later.states).try_for_each(|(states, other)| states.merge(other, ids));
        };
        for pairs in seen.into_keys() {
            run.check()?;
            let (arguments, groups) = unpair(pairs)?;
            let groups: Vec<u32> = groups.into_iter().map(|group| ids[group as usize]).collect();
            self.add(arguments, &Targets::Each(groups.into()), None, run)?;
        }
        Ok(())
    }

    fn fold_distinct(&mut self, run: &Run) -> Result<()> {
        for pairs in self.seen.take().map(Grouper::into_keys).unwrap_or_default() {
            let (arguments, groups) = unpair(pairs)?;
            self.fold(&arguments, &Targets::Each(groups.into()), run)?;
        }
        Ok(())
    }
}

/// Takes the groups off the end of a batch of distinct pairs.
fn unpair(mut pairs: Batch) -> Result<(Batch, Vec<u32>)> {
    let groups = pairs.columns.pop().map(|groups| lanes::read::<i64>(&groups)).transpose()?;
    Ok((pairs, groups.iter().flatten().map(|group| *group as u32).collect()))
}

fn evaluate(vectors: &[Vector], frame: &mut Frame, active: Active) -> Result<Vec<ArrayRef>> {
    vectors.iter().map(|vector| vector.evaluate(frame, active)).collect()
}
