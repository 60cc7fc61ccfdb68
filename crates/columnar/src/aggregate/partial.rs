//! The aggregation of some of the rows, which can take in that of later ones.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use weir_types::Result;

use super::grouper::{MOST_GROUPS, NO_GROUP};
use super::states::{SOLE_GROUP, States, Targets};
use super::{Aggregation, Grouper, Input};
use crate::batch::Batch;
use crate::kernel::{Active, Frame, Vector, true_rows};
use crate::lanes;
use crate::run::Run;
use crate::shape::{Shape, Span};
use crate::spill::Room;

const FEW_GROUPS: usize = 1000;

pub struct Partial {
    aggregation: Arc<Aggregation>,
    /// `None` if there are no keys.
    grouper: Option<Grouper>,
    tallies: Vec<Tally>,
    /// So many of its first groups have gone to an earlier one.
    given: usize,
    room: Room,
}

/// The progress of one input.
struct Tally {
    shapes: Vec<Shape>,
    /// For `DISTINCT`, the pairs of a group and a value. They reach the states only at the end.
    seen: Option<Grouper>,
    states: Vec<States>,
}

impl Partial {
    /// For about so many rows.
    pub fn new(aggregation: &Arc<Aggregation>, rows: f64) -> Result<Partial> {
        let shapes: Vec<Shape> = aggregation.keys.iter().map(|key| key.shape).collect();
        let mut partial = Partial {
            grouper: (!shapes.is_empty()).then(|| Grouper::new(&shapes, rows)),
            tallies: aggregation.inputs.iter().map(|input| Tally::new(input, !shapes.is_empty(), rows)).collect(),
            given: 0,
            room: Room::new(&aggregation.step),
            aggregation: aggregation.clone(),
        };
        partial.grow().map(|()| partial)
    }

    /// Adds the `active` rows of a batch. It charges nothing.
    pub fn add(&mut self, batch: &Batch, active: Active) -> Result<()> {
        let aggregation = self.aggregation.clone();
        let run = &*aggregation.step.run;
        let mut frame = batch.frame(run);
        let targets = match &mut self.grouper {
            None => Targets::Sole(active.cloned()),
            Some(grouper) => {
                let columns = evaluate(&aggregation.keys, &mut frame, active)?;
                Targets::Each(grouper.assign(&Batch { columns, rows: batch.rows }, active, run)?.into())
            }
        };
        self.grow()?;
        let has_fused = match &aggregation.fused {
            Some(folds) => {
                let fusible = aggregation.inputs.iter().zip(&mut self.tallies).filter(|(input, _)| input.is_fusible());
                let states = fusible.flat_map(|(_, tally)| &mut tally.states).map(States::place);
                folds.add(&mut frame, active, &targets.each(batch.rows), states.collect())?
            }
            None => false,
        };
        let tallies = aggregation.inputs.iter().zip(&mut self.tallies);
        for (input, tally) in tallies.filter(|(input, _)| !(input.folds.is_empty() || has_fused && input.is_fusible()))
        {
            let filter = input.filter.as_ref().map(|filter| filter.evaluate(&mut frame, active)).transpose()?;
            let passing = filter.map(|truths| true_rows(&truths));
            let active = lanes::both(active, passing.as_ref());
            let columns = evaluate(&input.arguments, &mut frame, active.as_ref())?;
            tally.add(Batch { columns, rows: batch.rows }, &targets.among(passing.as_ref()), active.as_ref(), run)?;
        }
        Ok(())
    }

    /// Charges the budget for all that it holds, and `more`.
    pub fn charge(&mut self, more: usize) -> Result<()> {
        self.room.fit(self.size() + more)
    }

    /// Likewise, and says whether its groups may go on growing.
    pub fn has_room(&mut self) -> Result<bool> {
        let fits = self.grouper.is_none() || self.room.admits(self.size().saturating_sub(self.room.bytes()));
        self.charge(0).map(|()| fits)
    }

    /// Makes one of those of consecutive rows. If their keys ascend throughout, each two need only settle the one group that
    /// both may have, and all that have groups left stay apart.
    pub fn merge(all: Vec<Partial>) -> Result<Vec<Partial>> {
        let is_ascending = ascend(&all) && !all.iter().any(Partial::has_distinct);
        let mut merged: Vec<Partial> = Vec::new();
        for mut later in all {
            match merged.last_mut() {
                None => merged.push(later),
                Some(earlier) if is_ascending => {
                    later.given = overlap(earlier, &later).unwrap_or(0);
                    earlier.merge_states(&later, &[(NO_GROUP + 1, earlier.groups() as u32)][..later.given])?;
                    merged.extend((later.groups() > later.given).then_some(later));
                }
                Some(earlier) => earlier.merge_all(later)?,
            }
        }
        Ok(merged)
    }

    /// Whether that would put many keys into a hash table.
    pub fn are_dear_to_merge(all: &[Partial]) -> bool {
        let is_dear = |it: &Partial| it.groups() > FEW_GROUPS && it.grouper.as_ref().is_some_and(Grouper::hashes);
        all.iter().skip(1).any(is_dear) && !ascend(all) && !all.iter().any(Partial::has_distinct)
    }

    fn has_distinct(&self) -> bool {
        self.tallies.iter().any(|tally| tally.seen.is_some())
    }

    /// The key of each group. It takes no more rows after this.
    pub fn take_keys(&mut self) -> Result<Option<Batch>> {
        Batch::concatenate(&self.grouper.take().map(Grouper::into_keys).unwrap_or_default())
    }

    /// Each pair has the place of a group among those of a later one, and among its own.
    pub fn merge_places(&mut self, later: &Partial, mut pairs: Vec<(u32, u32)>) -> Result<()> {
        pairs.iter_mut().for_each(|pair| *pair = (pair.0 + 1, pair.1 + 1));
        self.merge_states(later, &pairs)
    }

    fn merge_all(&mut self, mut later: Partial) -> Result<()> {
        let run = &later.aggregation.step.run;
        let mut ids = vec![NO_GROUP];
        match self.grouper.as_mut().zip(later.grouper.take()) {
            None => ids.push(SOLE_GROUP),
            Some((grouper, other)) => {
                for keys in other.into_keys() {
                    run.check()?;
                    ids.extend(grouper.assign(&keys, None, run)?);
                }
            }
        }
        self.absorb(&later, &Vec::from_iter((0..).zip(ids.iter().copied()).skip(1)), &ids)
    }

    /// Takes in some groups of another, which are given by their keys and by their places among all of its own.
    pub fn merge_some(&mut self, other: &Partial, keys: &Batch, places: &[u32]) -> Result<()> {
        let Some(grouper) = &mut self.grouper else { return Ok(()) };
        let ids = grouper.assign(keys, None, &other.aggregation.step.run)?;
        let (pairs, mut ids) = (Vec::from_iter(places.iter().map(|place| place + 1).zip(ids)), Vec::new());
        if self.has_distinct() {
            ids.resize(places.last().map_or(0, |last| *last as usize + 2), NO_GROUP);
            pairs.iter().for_each(|(theirs, ours)| ids[*theirs as usize] = *ours);
        }
        self.absorb(other, &pairs, &ids)
    }

    pub fn finish(mut self) -> Result<(Batch, Room)> {
        let (rows, given, keys) = (self.groups(), self.given, self.take_keys()?.unwrap_or_default());
        self.results(Batch { rows, ..keys }, |all| Ok(all.slice(given, rows - given)))
    }

    /// Only the groups at these places, once its keys have been taken.
    pub fn finish_some(self, keys: Batch, places: Vec<u32>) -> Result<(Batch, Room)> {
        self.results(keys, |all| if places.len() == all.rows { Ok(all) } else { all.take(places) })
    }

    fn results(mut self, mut all: Batch, pick: impl FnOnce(Batch) -> Result<Batch>) -> Result<(Batch, Room)> {
        let run = &self.aggregation.step.run;
        for (input, mut tally) in self.aggregation.inputs.iter().zip(self.tallies) {
            tally.fold_distinct(run)?;
            for (states, (_, shape)) in tally.states.into_iter().zip(&input.folds) {
                all.columns.push(states.finish(*shape, run)?);
            }
        }
        let result = pick(all)?;
        self.room.fit(result.size())?;
        Ok((result, self.room))
    }

    pub fn groups(&self) -> usize {
        self.grouper.as_ref().map_or(1, Grouper::groups)
    }

    /// `pairs` are groups of the other and of its own, and `ids` the same by the other's.
    fn absorb(&mut self, other: &Partial, pairs: &[(u32, u32)], ids: &[u32]) -> Result<()> {
        self.grow()?;
        self.merge_states(other, pairs)?;
        for (tally, other_tally) in self.tallies.iter_mut().zip(&other.tallies) {
            tally.merge_distinct(other_tally, ids, &other.aggregation.step.run)?;
        }
        self.charge(0)
    }

    fn merge_states(&mut self, other: &Partial, pairs: &[(u32, u32)]) -> Result<()> {
        let tallies = self.tallies.iter_mut().zip(&other.tallies).filter(|(tally, _)| tally.seen.is_none());
        tallies
            .flat_map(|(own, other)| own.states.iter_mut().zip(&other.states))
            .try_for_each(|(own, other)| own.merge(other, pairs))
    }

    /// Gives each new group its states.
    fn grow(&mut self) -> Result<()> {
        let groups = self.groups();
        self.tallies.iter_mut().flat_map(|tally| &mut tally.states).try_for_each(|states| states.grow(groups))
    }

    fn size(&self) -> usize {
        let groupers = self.grouper.iter().chain(self.tallies.iter().flat_map(|tally| &tally.seen));
        groupers.map(Grouper::size).chain(self.tallies.iter().flat_map(|tally| &tally.states).map(States::size)).sum()
    }
}

impl Tally {
    fn new(input: &Input, has_keys: bool, rows: f64) -> Tally {
        let shapes: Vec<Shape> = input.arguments.iter().map(|argument| argument.shape).collect();
        let last = if has_keys { MOST_GROUPS * 2 } else { SOLE_GROUP };
        let group = Shape::bigint(Span::new(SOLE_GROUP.into(), last.into()), false);
        let seen = input.distinct.then(|| Grouper::new(&[shapes.as_slice(), &[group]].concat(), rows));
        Tally {
            shapes,
            seen,
            states: input.folds.iter().map(|(fold, shape)| States::new(fold.clone(), *shape)).collect(),
        }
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

    /// The other's group `n` is our group `ids[n]`, if it is any.
    fn merge_distinct(&mut self, other: &Tally, ids: &[u32], run: &Run) -> Result<()> {
        for pairs in other.seen.iter().flat_map(Grouper::keys) {
            run.check()?;
            let (arguments, mut groups) = unpair(pairs.clone())?;
            groups.iter_mut().for_each(|group| *group = ids.get(*group as usize).copied().unwrap_or(NO_GROUP));
            let wanted = lanes::test(&groups, None, |group| group != NO_GROUP);
            self.add(arguments, &Targets::Each(groups.into()), Some(&wanted), run)?;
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

fn ascend(all: &[Partial]) -> bool {
    all.windows(2).all(|pair| overlap(&pair[0], &pair[1]).is_some())
}

fn overlap(earlier: &Partial, later: &Partial) -> Option<usize> {
    earlier.grouper.as_ref()?.overlap(later.grouper.as_ref()?)
}

pub fn evaluate(vectors: &[Vector], frame: &mut Frame, active: Active) -> Result<Vec<ArrayRef>> {
    vectors.iter().map(|vector| vector.evaluate(frame, active)).collect()
}

/// Takes the groups off the end of a batch of distinct pairs.
fn unpair(mut pairs: Batch) -> Result<(Batch, Vec<u32>)> {
    let groups = pairs.columns.pop().map(|groups| lanes::read::<i64>(&groups)).transpose()?;
    Ok((pairs, groups.iter().flatten().map(|group| *group as u32).collect()))
}
