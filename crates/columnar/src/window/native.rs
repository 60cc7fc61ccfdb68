//! The window functions that are loops over arrays. Each takes constant time for a row, whatever its frame.

use std::collections::VecDeque;
use std::ops::Range;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use weir_types::Result;

use crate::batch::Batch;
use crate::error::internal;
use crate::lanes::{self, Lane};
use crate::shape::Shape;

/// Each number is the position of the argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Native {
    RowNumber,
    Rank,
    DenseRank,
    /// The argument of the frame's first row. `lag` and `lead` have a frame of one row.
    First(usize, Frame),
    Last(usize, Frame),
    /// Of the rows where the argument is not null, or else of all.
    Count(Option<usize>, Frame),
    /// Of stored integers, whose bounds rule out an overflow.
    Sum(usize, Frame),
    Least(usize, Frame),
    Greatest(usize, Frame),
}

/// Its first row and its last.
pub type Frame = [Bound; 2];

#[derive(Clone, Copy, PartialEq)]
pub enum Bound {
    Partition,
    Peers,
    /// So many rows after the current one.
    Rows(i64),
}

pub struct Layout {
    pub partitions: Vec<Range<usize>>,
    /// Empty unless a function needs them.
    pub peers: Vec<Range<usize>>,
}

impl Native {
    pub fn needs_peers(self) -> bool {
        match self {
            Native::RowNumber => false,
            Native::Rank | Native::DenseRank => true,
            Native::First(_, frame) | Native::Last(_, frame) | Native::Count(_, frame) => frame.contains(&Bound::Peers),
            Native::Sum(_, frame) | Native::Least(_, frame) | Native::Greatest(_, frame) => {
                frame.contains(&Bound::Peers)
            }
        }
    }

    pub fn compute(self, rows: &Batch, layout: &Layout, shape: Shape) -> Result<ArrayRef> {
        let pick = |argument: usize, picks: UInt32Array| take(&rows.columns[argument], &picks, None).map_err(internal);
        match self {
            Native::RowNumber => {
                lanes::write(Vec::from_iter(layout.partitions.iter().flat_map(|it| 1..=it.len() as i64)), None, shape)
            }
            Native::Rank | Native::DenseRank => lanes::write(layout.ranks(self == Native::DenseRank), None, shape),
            Native::First(argument, frame) => pick(argument, layout.picks(frame, |mut rows| rows.next())),
            Native::Last(argument, frame) => pick(argument, layout.picks(frame, |mut rows| rows.next_back())),
            Native::Count(argument, frame) => {
                let valid = argument.and_then(|argument| lanes::valid(&rows.columns[argument]));
                let counts = match valid {
                    None => layout.each(frame, |rows| rows.len() as i64),
                    Some(valid) => layout.sums(frame, valid.iter().map(i64::from)),
                };
                lanes::write(counts, None, shape)
            }
            Native::Sum(argument, frame) if shape.is_wide() => {
                layout.sum::<i128>(&rows.columns[argument], frame, shape)
            }
            Native::Sum(argument, frame) => layout.sum::<i64>(&rows.columns[argument], frame, shape),
            Native::Least(argument, frame) => {
                pick(argument, layout.extremes(&rows.columns[argument], frame, |a, b| a <= b)?)
            }
            Native::Greatest(argument, frame) => {
                pick(argument, layout.extremes(&rows.columns[argument], frame, |a, b| a >= b)?)
            }
        }
    }
}

impl Layout {
    fn rows(&self) -> usize {
        self.partitions.last().map_or(0, |last| last.end)
    }

    fn ranks(&self, is_dense: bool) -> Vec<i64> {
        let (mut ranks, mut peers) = (Vec::with_capacity(self.rows()), self.peers.iter().peekable());
        for partition in &self.partitions {
            for (peers, dense) in std::iter::from_fn(|| peers.next_if(|peers| peers.end <= partition.end)).zip(1..) {
                ranks.resize(peers.end, if is_dense { dense } else { (peers.start - partition.start + 1) as i64 });
            }
        }
        ranks
    }

    /// What `value` makes of each row's frame. Neither end of the frames ever moves back.
    #[inline]
    fn each<T>(&self, [first, last]: Frame, mut value: impl FnMut(Range<usize>) -> T) -> Vec<T> {
        let (mut values, mut all_peers, mut peers) = (Vec::with_capacity(self.rows()), self.peers.iter(), &(0..0));
        for partition in &self.partitions {
            let within = |row: usize, offset: i64| {
                row.saturating_add_signed(offset as isize).clamp(partition.start, partition.end)
            };
            for row in partition.clone() {
                if row == peers.end {
                    peers = all_peers.next().unwrap_or(peers);
                }
                let start = match first {
                    Bound::Partition => partition.start,
                    Bound::Peers => peers.start,
                    Bound::Rows(offset) => within(row, offset),
                };
                let end = match last {
                    Bound::Partition => partition.end,
                    Bound::Peers => peers.end,
                    Bound::Rows(offset) => within(row + 1, offset),
                };
                values.push(value(start..end.max(start)));
            }
        }
        values
    }

    #[inline]
    fn picks(&self, frame: Frame, mut pick: impl FnMut(Range<usize>) -> Option<usize>) -> UInt32Array {
        const NONE: u32 = u32::MAX;
        let mut picks = self.each(frame, |rows| pick(rows).map_or(NONE, |row| row as u32));
        let valid = lanes::test(&picks, None, |pick| pick != NONE);
        picks.iter_mut().for_each(|pick| *pick = if *pick == NONE { 0 } else { *pick });
        UInt32Array::new(picks.into(), Some(valid.into()))
    }

    /// A frame's sum is the difference of two running totals, which is exact even if those wrap.
    #[inline]
    fn sums<T: Lane>(&self, frame: Frame, terms: impl Iterator<Item = T>) -> Vec<T> {
        let (mut totals, mut total) = (Vec::with_capacity(self.rows() + 1), T::ZERO);
        totals.push(total);
        totals.extend(terms.map(|term| {
            total = total.add_wrapping(term);
            total
        }));
        self.each(frame, |rows| totals[rows.end].sub_wrapping(totals[rows.start]))
    }

    fn sum<T: Lane>(&self, array: &ArrayRef, frame: Frame, shape: Shape) -> Result<ArrayRef> {
        let terms = lanes::read::<T>(array)?;
        let sums = match lanes::valid(array) {
            None => self.sums(frame, terms.iter().copied()),
            Some(valid) => self.sums(frame, terms.iter().zip(valid).map(|(term, is)| if is { *term } else { T::ZERO })),
        };
        lanes::write(sums, None, shape)
    }

    /// It keeps the rows of the frame that no later one `beats`, of which the first is the best.
    fn extremes(&self, array: &ArrayRef, frame: Frame, beats: impl Fn(i64, i64) -> bool) -> Result<UInt32Array> {
        let (values, valid) = (lanes::read::<i64>(array)?, lanes::valid(array));
        let (mut unbeaten, mut seen) = (VecDeque::<usize>::new(), 0);
        Ok(self.picks(frame, |rows| {
            for row in (seen..rows.end).filter(|row| valid.is_none_or(|valid| valid.value(*row))) {
                while unbeaten.pop_back_if(|last| beats(values[row], values[*last])).is_some() {}
                unbeaten.push_back(row);
            }
            seen = rows.end;
            while unbeaten.pop_front_if(|first| *first < rows.start).is_some() {}
            unbeaten.front().copied()
        }))
    }
}
