//! The rows of one partition of a window, and bringing their results up to date.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Included, Unbounded};

use weir_functions::Context;
use weir_storage::Row;
use weir_types::{Error, Reservation, Result, Value};

use super::reach::Reach;
use super::{Key, Method};
use crate::circuit::{Run, is_of_server};
use crate::rows::{Order, Sorted, TREE_BYTES, Weight, identical, row_bytes};
use crate::stored::{Reader, Writer};

const BEHIND: usize = 0;
const AHEAD: usize = 1;

#[derive(Default)]
pub struct Partition {
    rows: BTreeMap<Key, Entry>,
    /// The rows that have come or gone in this step.
    changed: BTreeSet<Key>,
}

enum Entry {
    /// With its [`Run::change`].
    New(u64),
    /// With the states of the running functions, unless one of those has failed.
    Shown(Result<Row>, Option<Row>),
}

/// What is to be emitted. A row that goes and one that comes with the same cause are an update.
pub struct Change {
    pub cause: u64,
    pub row: Row,
    pub results: Result<Row>,
    pub weight: Weight,
}

impl Partition {
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn is_touched(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn add(&mut self, row: Sorted, weight: Weight, run: &mut Run, changes: &mut Vec<Change>) -> Result<()> {
        let last = self.rows.range(..(row.clone(), Weight::MAX)).next_back().filter(|(key, _)| key.0 == row);
        let copies = last.map_or(0, |(key, _)| key.1 + 1);
        for copy in copies..copies.saturating_add(weight) {
            run.tick()?;
            self.insert((row.clone(), copy), Entry::New(run.change), &mut run.memory)?;
            self.changed.insert((row.clone(), copy));
        }
        for copy in copies + weight.min(0)..copies {
            let found = self.rows.remove_entry(&(row.clone(), copy));
            let (key, entry) = found.ok_or_else(|| Error::internal("a row left that never came"))?;
            run.memory.shrink(key.0.bytes::<Entry>() + entry.bytes() + if self.is_empty() { TREE_BYTES } else { 0 });
            if let Entry::Shown(results, _) = entry {
                changes.push(Change { cause: run.change, row: row.row.clone(), results, weight: -1 });
            }
            self.changed.insert(key);
        }
        Ok(())
    }

    pub fn settle(&mut self, method: &Method, run: &mut Run, changes: &mut Vec<Change>) -> Result<()> {
        let mut changed = std::mem::take(&mut self.changed).into_iter().peekable();
        while let Some(mut change) = changed.next() {
            // The rows before a change feel it as far as they look ahead, and those after it as far as they look behind.
            let first =
                self.farthest(&change, BEHIND, method.felt[AHEAD], &|other| method.sees(other, &change, AHEAD, run));
            let last = loop {
                let felt = |other: &Key| method.sees(other, &change, BEHIND, run);
                let last = self.farthest(&change, AHEAD, method.felt[BEHIND], &felt);
                let is_near = |next: &Key| *next <= last || method.felt.iter().any(|reach| reach.is_all());
                match std::iter::from_fn(|| changed.next_if(is_near)).last() {
                    Some(next) => change = next,
                    None => break last,
                }
            };
            self.compute(first, &last, method, run, changes)?;
        }
        Ok(())
    }

    /// Leaves it empty.
    pub fn release(&mut self, memory: &mut Reservation) {
        let rows = std::mem::take(&mut self.rows);
        let bytes = rows.iter().map(|(key, entry)| key.0.bytes::<Entry>() + entry.bytes());
        memory.shrink(bytes.sum::<usize>() + if rows.is_empty() { 0 } else { TREE_BYTES });
    }

    pub fn save(&self, out: &mut Writer) {
        out.count(self.rows.len());
        for ((it, copy), entry) in &self.rows {
            out.weighted(&it.row, *copy);
            let Entry::Shown(results, states) = entry else { continue };
            out.count(usize::from(results.is_ok()) | usize::from(states.is_some()) << 1);
            match results {
                Ok(results) => out.row(results),
                Err(error) => out.error(error),
            }
            states.iter().for_each(|states| out.row(states));
        }
    }

    pub fn restore(&mut self, order: &Order, input: &mut Reader<'_>, memory: &mut Reservation) -> Result<()> {
        for _ in 0..input.count()? {
            let (key, has) = ((Sorted::new(&input.row()?, order), input.weight()?), input.count()?);
            let results = if has & 1 != 0 { Ok(input.row()?.into()) } else { Err(input.error()?) };
            let states = (has & 2 != 0).then(|| input.row()).transpose()?.map(Row::from);
            self.insert(key, Entry::Shown(results, states), memory)?;
        }
        Ok(())
    }

    fn insert(&mut self, key: Key, entry: Entry, memory: &mut Reservation) -> Result<()> {
        memory.grow(key.0.bytes::<Entry>() + entry.bytes() + if self.is_empty() { TREE_BYTES } else { 0 })?;
        self.rows.insert(key, entry);
        Ok(())
    }

    /// `from` need not be among the rows.
    fn farthest(&self, from: &Key, way: usize, reach: Reach, is_in_range: &dyn Fn(&Key) -> bool) -> Key {
        match way {
            BEHIND => reach.farthest(from, self.rows.range(..from).rev().map(|(key, _)| key), is_in_range),
            _ => reach.farthest(from, self.rows.range((Excluded(from), Unbounded)).map(|(key, _)| key), is_in_range),
        }
    }

    /// The results of the rows from `first` to `last`.
    fn compute(
        &mut self,
        mut first: Key,
        last: &Key,
        method: &Method,
        run: &mut Run,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        let mut before = None;
        for (key, entry) in self.rows.range(..first.clone()).rev().take_while(|_| !method.running.is_empty()) {
            if let Entry::Shown(_, Some(states)) = entry {
                before = Some((key.0.clone(), states.clone()));
                break;
            }
            first = key.clone();
        }
        let stretch = (Included(&first), Included(last));
        let keys = Vec::from_iter(self.rows.range(stretch).map(|(key, _)| key));
        let (Some(start), Some(end)) = (keys.first(), keys.last()) else { return Ok(()) };
        let [low, high] = [(*start, BEHIND), (*end, AHEAD)]
            .map(|(edge, way)| self.farthest(edge, way, method.read[way], &|other| method.sees(edge, other, way, run)));
        let skipped = self.rows.range(&low..*start).count();
        let around = Vec::from_iter(self.rows.range(&low..=&high).map(|(key, _)| &key.0.row[..]));
        let others = method.kernel.values(&around, skipped..skipped + keys.len(), &run.context, &run.budget)?;
        let rows = Vec::from_iter(keys.iter().map(|key| &key.0));
        let mut running = Vec::from_iter(method.running.iter().enumerate().map(|(at, function)| {
            function.outcomes(before.as_ref().map(|(row, states)| (row, &states[at])), &rows, &run.context).into_iter()
        }));
        for ((key, entry), others) in self.rows.range_mut(stretch).zip(others) {
            run.tick()?;
            let (results, states): (Vec<_>, Vec<_>) =
                running.iter_mut().filter_map(Iterator::next).map(|it| (it.result, it.state)).unzip();
            let results =
                results.into_iter().collect::<Result<Vec<_>>>().and_then(|own| Ok(Row::from([own, others?].concat())));
            if let Some(error) = results.as_ref().err().filter(|error| is_of_server(error)) {
                return Err(error.clone());
            }
            let old = std::mem::replace(entry, Entry::Shown(results.clone(), states.into_iter().collect()));
            run.memory.shrink(old.bytes());
            run.memory.grow(entry.bytes())?;
            let cause = match old {
                Entry::New(cause) => cause,
                Entry::Shown(Ok(old), _) if results.as_ref().is_ok_and(|new| identical(&old, new)) => continue,
                Entry::Shown(results, _) => {
                    run.change += 1;
                    changes.push(Change { cause: run.change, row: key.0.row.clone(), results, weight: -1 });
                    run.change
                }
            };
            changes.push(Change { cause, row: key.0.row.clone(), results, weight: 1 });
        }
        Ok(())
    }
}

impl Method {
    /// Whether an offset of `RANGE` takes a frame of `row` as far as `other`, which lies that way from it.
    fn sees(&self, row: &Key, other: &Key, way: usize, run: &Run) -> bool {
        self.kernel.is_in_range(&row.0.row, &other.0.row, way == AHEAD, run.context.locale())
    }
}

impl Entry {
    fn bytes(&self) -> usize {
        const ERROR_BYTES: usize = 512;
        let Entry::Shown(results, states) = self else { return 0 };
        let bytes = |row: &[Value]| row_bytes(row);
        results.as_deref().map_or(ERROR_BYTES, bytes) + states.as_deref().map_or(0, bytes)
    }
}
