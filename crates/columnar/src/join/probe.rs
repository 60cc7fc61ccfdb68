//! One batch of a join's probe side against a table. Its pairs come in the order of its rows, a batch's worth at a time.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{Array, ArrayRef, UInt32Array, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::compute::kernels::cmp;
use arrow::compute::take;
use weir_types::Result;

use super::build::Hashed;
use super::table::Candidates;
use super::{Join, Side};
use crate::batch::Batch;
use crate::error::internal;
use crate::kernel::true_rows;
use crate::lanes;
use crate::run::BATCH_ROWS;

pub struct Probing {
    join: Arc<Join>,
    built: Arc<Hashed>,
    batch: Batch,
    words: ScalarBuffer<i64>,
    found: Candidates,
    /// The next candidate, and the entries that are left of the one before.
    next: usize,
    entries: Range<u32>,
    /// The rows before it have shown, with a partner or without.
    shown: u32,
    is_done: bool,
}

/// Rows of the build side and of the probe side.
#[derive(Default)]
struct Pairs([Vec<u32>; 2]);

impl Probing {
    pub fn new(join: &Arc<Join>, built: &Arc<Hashed>, batch: Batch) -> Result<Probing> {
        let words = join.keys.words(&batch, Side::Probe)?;
        let (found, words) = (built.table.find(&words.words, words.valid.as_ref()), words.words);
        let (join, built) = (join.clone(), built.clone());
        Ok(Probing { join, built, batch, words, found, next: 0, entries: 0..0, shown: 0, is_done: false })
    }

    fn advance(&mut self) -> Result<Batch> {
        if !self.join.build.shown {
            self.is_done = true;
            let matched = self.matched()?;
            let wanted = if self.join.probe.preserved { !&matched } else { matched };
            return self.output(Pairs([Vec::new(), wanted.set_indices_u32().collect()]), None);
        }
        let candidates = self.next_pairs();
        let pairs = self.tested(candidates)?;
        self.is_done = self.entries.is_empty() && self.next == self.found.rows.len();
        if !self.built.marks.is_empty() {
            // Writing a mark again would take its cache line from the other threads.
            let unmarked = pairs.0[0].iter().map(|row| &self.built.marks[*row as usize]).filter(|it| !it.load(Relaxed));
            unmarked.for_each(|mark| mark.store(true, Relaxed));
        }
        match (self.join.probe.shown, self.join.probe.preserved) {
            (false, _) => self.output(Pairs::default(), None),
            (true, false) => self.output(pairs, None),
            (true, true) => {
                let (pairs, present) = self.with_unmatched(pairs);
                self.output(pairs, Some(present.into()))
            }
        }
    }

    fn next_pairs(&mut self) -> Pairs {
        let Hashed { table, marks, settled, .. } = &*self.built;
        if table.is_unique() && table.is_direct() {
            let Candidates { rows, mut ranks } = std::mem::take(&mut self.found);
            ranks.iter_mut().for_each(|rank| *rank = table.row(*rank));
            return Pairs([ranks, rows]);
        }
        let room = BATCH_ROWS.min(2 * self.found.rows.len());
        let (mut pairs, mut left) = (Pairs([Vec::with_capacity(room), Vec::with_capacity(room)]), BATCH_ROWS as u32);
        while left > 0 {
            if self.entries.is_empty() {
                let Some(rank) = self.found.ranks.get(self.next) else { break };
                (self.entries, self.next) = (table.entries(*rank), self.next + 1);
                if let Some(is_settled) = settled.get(*rank as usize) {
                    if is_settled.load(Relaxed) {
                        self.entries = 0..0;
                    } else if self.entries.clone().all(|entry| marks[table.row(entry) as usize].load(Relaxed)) {
                        is_settled.store(true, Relaxed);
                    }
                }
            }
            let (row, end) = (self.found.rows[self.next - 1], self.entries.end.min(self.entries.start + left));
            for entry in (self.entries.start..end).filter(|entry| table.has_word(*entry, self.words[row as usize])) {
                pairs.push(table.row(entry), row);
            }
            (left, self.entries.start) = (left - (end - self.entries.start), end);
        }
        pairs
    }

    /// Which rows have a partner. Each tries twice as many of its candidates in each round, until one fits.
    fn matched(&self) -> Result<BooleanBuffer> {
        let (table, mut matched) = (&self.built.table, vec![false; self.batch.rows]);
        if table.is_direct() && self.join.keys.are_exact() && self.join.condition.terms().is_empty() {
            self.found.rows.iter().for_each(|row| matched[*row as usize] = true);
            return Ok(lanes::test(&matched, None, |is_matched| is_matched));
        }
        let entries = self.found.ranks.iter().map(|rank| table.entries(*rank));
        let (mut open, mut width) = (Vec::from_iter(self.found.rows.iter().copied().zip(entries)), 1);
        while !open.is_empty() {
            self.join.step.run.check()?;
            let mut pairs = Pairs::default();
            for (row, entries) in &mut open {
                let tried = entries.take(width).filter(|entry| table.has_word(*entry, self.words[*row as usize]));
                tried.for_each(|entry| pairs.push(table.row(entry), *row));
            }
            self.tested(pairs)?.0[1].iter().for_each(|row| matched[*row as usize] = true);
            open.retain(|(row, entries)| !entries.is_empty() && !matched[*row as usize]);
            width = (2 * width).min(2 * BATCH_ROWS / open.len().max(1)).max(1);
        }
        Ok(lanes::test(&matched, None, |is_matched| is_matched))
    }

    /// Those whose keys are equal, and that pass the condition.
    fn tested(&self, mut pairs: Pairs) -> Result<Pairs> {
        let join = &*self.join;
        for [build, probe] in join.keys.positions.iter().filter(|_| !join.keys.are_exact()) {
            let keys = self.gather(&[(Side::Build, *build), (Side::Probe, *probe)], &pairs.indices())?;
            pairs.keep(&true_rows(&cmp::eq(&keys[0], &keys[1]).map_err(internal)?));
        }
        if !join.condition.terms().is_empty() && !pairs.0[1].is_empty() {
            let batch = Batch { columns: self.gather(&join.tested, &pairs.indices())?, rows: pairs.0[1].len() };
            join.condition.select(&mut batch.frame(&join.step.run))?.iter().for_each(|passed| pairs.keep(passed));
        }
        Ok(pairs)
    }

    /// Puts each row that is done with and has had no partner in its place. Also says which have one.
    fn with_unmatched(&mut self, Pairs([partners, rows]): Pairs) -> (Pairs, BooleanBuffer) {
        let end = if self.is_done { self.batch.rows as u32 } else { self.found.rows[self.next - 1] };
        let (mut all, mut present) = (Pairs::default(), Vec::with_capacity(rows.len()));
        for (partner, row) in partners.into_iter().map(Some).zip(rows).chain([(None, end)]) {
            for lone in self.shown..row {
                all.push(0, lone);
                present.push(false);
            }
            partner.into_iter().for_each(|partner| all.push(partner, row));
            present.extend(partner.map(|_| true));
            self.shown = self.shown.max(row + u32::from(partner.is_some()));
        }
        (all, lanes::test(&present, None, |is_present| is_present))
    }

    fn output(&self, pairs: Pairs, partners: Option<NullBuffer>) -> Result<Batch> {
        let (rows, Pairs([build, probe])) = (pairs.0[1].len(), pairs);
        let indices = [UInt32Array::new(build.into(), partners), probe.into()];
        Ok(Batch { columns: if rows == 0 { Vec::new() } else { self.gather(&self.join.outputs, &indices)? }, rows })
    }

    fn gather(&self, columns: &[(Side, usize)], indices: &[UInt32Array; 2]) -> Result<Vec<ArrayRef>> {
        let probed = indices[1].values();
        let is_whole = probed.len() == self.batch.rows && probed.iter().zip(0..).all(|(row, place)| *row == place);
        let column = |(side, position): &(Side, usize)| match side {
            Side::Probe if is_whole => Ok(self.batch.columns[*position].clone()),
            Side::Probe => take(&self.batch.columns[*position], &indices[1], None),
            Side::Build => match &self.built.rows.columns[*position] {
                none if none.is_empty() => Ok(new_null_array(none.data_type(), probed.len())),
                column => take(column, &indices[0], None),
            },
        };
        columns.iter().map(column).collect::<Result<_, _>>().map_err(internal)
    }
}

/// A batch with no rows may have no columns either.
impl Iterator for Probing {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        (!self.is_done).then(|| self.advance().inspect_err(|_| self.is_done = true))
    }
}

impl Pairs {
    #[inline]
    fn push(&mut self, build: u32, probe: u32) {
        self.0[0].push(build);
        self.0[1].push(probe);
    }

    fn keep(&mut self, passed: &BooleanBuffer) {
        if passed.has_false() {
            self.0 = self.0.each_ref().map(|rows| passed.set_indices().map(|at| rows[at]).collect());
        }
    }

    fn indices(&self) -> [UInt32Array; 2] {
        self.0.clone().map(UInt32Array::from)
    }
}
