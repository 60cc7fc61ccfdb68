//! Reads compressed parts a batch at a time, and expands as little of them as it can.
//!
//! The conditions that cannot fail are applied here, in the order of their cost. First come those that storage can
//! answer on packed values: a range of integers, and anything about one column of strings that has a dictionary, which
//! is evaluated once for each entry. The others see only the columns that they read. Last, the columns that the plan
//! wants are expanded, for the rows that are left.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, NullArray, new_null_array};
use arrow::buffer::BooleanBuffer;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use weir_storage::{Part, Slice};
use weir_types::Result;

use super::{Node, coalesced, node};
use crate::batch::Batch;
use crate::kernel::{Frame, Origin, Sieve, Vector, true_rows};
use crate::lanes;
use crate::run::Step;
use crate::shape::Shape;

/// A condition is tested on the rows that are left alone, if those are fewer than one in this many.
const FEW_TO_TEST: usize = 8;
/// The same for the output. With more left, it is cheaper to mark them than to pick them.
const FEW_TO_KEEP: usize = 2;

pub struct Reader {
    /// For each position, its column in storage and its shape.
    pub stored: Vec<usize>,
    pub shapes: Vec<Shape>,
    pub tests: Vec<Test>,
    /// So many of the first positions are given. If there are tests, one more column says which rows have passed.
    pub outputs: usize,
    pub step: Step,
}

/// A condition that no row can make fail, and the positions that it reads.
pub struct Test {
    pub term: Vector,
    pub reads: Vec<usize>,
    /// Set if that is what it asks.
    pub sieve: Option<Arc<Sieve>>,
}

/// What a test says of each entry of a part's dictionary, and of null.
struct Verdict {
    entries: BooleanBuffer,
    null: bool,
}

/// The rows of a slice that are still in the running.
struct Candidates<'a> {
    slice: &'a Slice,
    /// `None` for all of the slice's.
    picks: Option<Vec<u32>>,
    /// Among those.
    passed: Option<BooleanBuffer>,
    /// By position. One that has not been read is `unread`.
    columns: Vec<ArrayRef>,
    unread: ArrayRef,
}

impl Reader {
    pub fn output_shapes(&self) -> Vec<Shape> {
        let mark = (!self.tests.is_empty()).then_some(Shape::boolean(false));
        self.shapes[..self.outputs].iter().copied().chain(mark).collect()
    }

    /// One partition for each share, which lists parts with some of their slices.
    pub fn over(self, shares: Vec<Vec<(Part, Vec<Slice>)>>) -> Node {
        let (reader, count, shares) = (Arc::new(self), shares.len(), Mutex::new(shares));
        node("Scan", &reader.output_shapes(), count, Vec::new(), move |_, partition| {
            let (reader, parts) = (reader.clone(), std::mem::take(&mut shares.lock()[partition]));
            let is_thinned = !reader.tests.is_empty();
            let batches =
                stream::iter(parts.into_iter().flat_map(move |(part, slices)| reader.clone().batches(&part, slices)));
            if is_thinned { coalesced(batches.boxed()) } else { batches.boxed() }
        })
    }

    fn batches(self: Arc<Self>, part: &Part, mut slices: Vec<Slice>) -> impl Iterator<Item = Result<Batch>> + use<> {
        if self.tests.iter().any(|test| self.is_sieved_out(test, part)) {
            self.step.count("Rows Skipped", slices.drain(..).map(|slice| slice.rows()).sum());
        }
        let verdicts: Result<Vec<_>> = self.tests.iter().map(|test| self.verdict(test, part)).collect();
        slices.into_iter().map(move |slice| self.batch(&slice, verdicts.as_ref().map_err(Clone::clone)?))
    }

    fn is_sieved_out(&self, test: &Test, part: &Part) -> bool {
        let (Some(sieve), [position]) = (&test.sieve, &test.reads[..]) else { return false };
        let bounds = part.bounds(self.stored[*position]);
        !(self.shapes[*position].may_reach(&bounds, sieve.span()) || (sieve.wants_null && bounds.has_nulls))
    }

    fn verdict(&self, test: &Test, part: &Part) -> Result<Option<Verdict>> {
        let [position] = test.reads[..] else { return Ok(None) };
        let Some(entries) = part.dictionary(self.stored[position]) else { return Ok(None) };
        let judge = |array: ArrayRef| {
            let columns = vec![array; position + 1];
            let truths = test.term.evaluate(&mut Frame::new(&columns, columns[0].len(), &self.step.run), None);
            truths.map(|truths| true_rows(&truths))
        };
        let null = self.shapes[position].nullable && judge(new_null_array(entries.data_type(), 1))?.value(0);
        Ok(Some(Verdict { entries: judge(entries.clone())?, null }))
    }

    fn batch(&self, slice: &Slice, verdicts: &[Option<Verdict>]) -> Result<Batch> {
        let unread: ArrayRef = Arc::new(NullArray::new(0));
        let columns = vec![unread.clone(); self.stored.len()];
        let (mut left, mut unanswered) = (Candidates { slice, picks: None, passed: None, columns, unread }, Vec::new());
        let is_asked = |test: &Test| test.sieve.as_ref().is_none_or(|sieve| sieve.is_worth_asking());
        for (test, verdict) in self.tests.iter().zip(verdicts).filter(|(test, _)| is_asked(test)) {
            match self.packed(test, verdict.as_ref(), slice) {
                Some(truths) => left.pass(&truths),
                None => unanswered.push(test),
            }
        }
        for test in unanswered {
            left.narrow(FEW_TO_TEST);
            if left.rows() == 0 {
                break;
            }
            self.step.run.check()?;
            test.reads.iter().try_for_each(|position| left.read(*position, self.stored[*position]))?;
            let mut frame = Frame::new(&left.columns, left.rows(), &self.step.run);
            let truths = test.term.evaluate(&mut frame, left.passed.as_ref())?;
            left.pass(&true_rows(&truths));
        }
        left.narrow(FEW_TO_KEEP);
        if left.rows() == 0 {
            return Ok(Batch::default());
        }
        (0..self.outputs).try_for_each(|position| left.read(position, self.stored[position]))?;
        let (rows, mut columns) = (left.rows(), left.columns);
        columns.truncate(self.outputs);
        if !self.tests.is_empty() {
            columns
                .push(Arc::new(BooleanArray::new(left.passed.unwrap_or_else(|| BooleanBuffer::new_set(rows)), None)));
        }
        Ok(Batch { columns, rows })
    }

    fn packed(&self, test: &Test, verdict: Option<&Verdict>, slice: &Slice) -> Option<BooleanBuffer> {
        match (verdict, &test.term.origin) {
            (Some(verdict), _) => slice.among(self.stored[test.reads[0]], &verdict.entries, verdict.null),
            (None, Origin::Within(vector, span)) => slice.within(self.stored[vector.as_column()?], span.min, span.max),
            _ => {
                let position = *test.reads.first()?;
                let is_range =
                    |sieve: &&Arc<Sieve>| sieve.is_range() && !(sieve.wants_null && self.shapes[position].nullable);
                let span = test.sieve.as_ref().filter(is_range)?.span();
                slice.within(self.stored[position], span.min, span.max)
            }
        }
    }
}

impl Candidates<'_> {
    fn rows(&self) -> usize {
        self.picks.as_ref().map_or(self.slice.rows(), Vec::len)
    }

    fn pass(&mut self, truths: &BooleanBuffer) {
        self.passed = lanes::both(self.passed.as_ref(), Some(truths));
    }

    fn read(&mut self, position: usize, stored: usize) -> Result<()> {
        if Arc::ptr_eq(&self.columns[position], &self.unread) {
            self.columns[position] = self.slice.read(stored, self.picks.as_deref())?;
        }
        Ok(())
    }

    /// Goes on with the rows that have passed alone, if they are fewer than one in `few`.
    fn narrow(&mut self, few: usize) {
        let count = self.passed.as_ref().map_or(usize::MAX / few, BooleanBuffer::count_set_bits);
        let Some(passed) = self.passed.take_if(|passed| count * few < passed.len()) else { return };
        let mut picks = Vec::with_capacity(count);
        picks.extend(passed.set_indices_u32());
        if let Some(earlier) = &self.picks {
            picks.iter_mut().for_each(|pick| *pick = earlier[*pick as usize]);
        }
        self.picks = Some(picks);
        self.columns.fill(self.unread.clone());
    }
}
