//! Orders rows as integers: a row's word has the codes of its keys and then its number, which keeps ties in their order.
//!
//! One pass deals the words out to buckets by their top bits. Each bucket then fits the cache, and a run of buckets is a
//! share that any thread can sort.

use std::ops::{Add, BitOr};

use weir_types::Result;

use super::codes::Codes;
use crate::run::{BATCH_ROWS, Run};

const BUCKET_BITS: u32 = 11;
/// Sorting so many takes a few milliseconds.
const UNSTOPPED_ROWS: usize = 1 << 16;

pub trait Word: Copy + Ord + Send + From<u64> + Add<Output = Self> + BitOr<Output = Self> + 'static {
    fn shifted(self, bits: u32) -> Self;
    fn above(self, bits: u32) -> Self;
    fn low(self) -> usize;
}

macro_rules! words {
    ($($word:ty),+) => {$(
        impl Word for $word {
            #[inline]
            fn shifted(self, bits: u32) -> Self {
                self.unbounded_shl(bits)
            }

            #[inline]
            fn above(self, bits: u32) -> Self {
                self.unbounded_shr(bits)
            }

            #[inline]
            fn low(self) -> usize {
                self as usize
            }
        }
    )+};
}

words!(u64, u128);

/// Gives the numbers of some rows, in order.
pub type Share = Box<dyn FnOnce(&Run) -> Result<Vec<u32>> + Send>;

/// Cuts the rows' order into `count` shares. Rows that agree in the first `whole` keys, if any, are in the same one.
pub fn shares(mut keys: Vec<Codes>, rows: usize, count: usize, whole: usize, run: &Run) -> Result<Vec<Share>> {
    let (row_bits, bits) = (row_bits(rows), |keys: &[Codes]| keys.iter().map(Codes::bits).sum::<u32>());
    let mut cut_bits = if whole == 0 { u32::MAX } else { bits(&keys[..whole]) };
    while bits(&keys) + row_bits > u128::BITS {
        let first = (0..keys.len()).find(|first| bits(&keys[*first..]) + row_bits <= u128::BITS).unwrap_or_default();
        cut_bits = if first < whole { cut_bits.min(bits(&keys[..first])) } else { cut_bits };
        let last = ranked(&keys.split_off(first), rows, run)?;
        keys.push(last);
    }
    let cut = if bits(&keys) + row_bits <= u64::BITS { cut::<u64> } else { cut::<u128> };
    cut(&keys, rows, count, cut_bits, run)
}

/// As `sort_unstable`, but in steps short enough to heed a cancel.
pub fn sort_stoppably<T: Ord>(items: &mut [T], run: &Run) -> Result<()> {
    if items.len() <= UNSTOPPED_ROWS || items.is_sorted() {
        items.sort_unstable();
        return Ok(());
    }
    let (low, _, high) = items.select_nth_unstable(items.len() / 2);
    [low, high].into_iter().try_for_each(|half| run.check().and_then(|()| sort_stoppably(half, run)))
}

/// Shares are cut only where the first `cut_bits` of the words change.
fn cut<W: Word>(keys: &[Codes], rows: usize, count: usize, cut_bits: u32, run: &Run) -> Result<Vec<Share>> {
    let (words, bits) = (words::<W>(keys, rows, run)?, keys.iter().map(Codes::bits).sum::<u32>() + row_bits(rows));
    let top = if rows <= BATCH_ROWS { 0 } else { BUCKET_BITS.min(bits) };
    let (bucket, mut sizes) = (|word: &W| word.above(bits - top).low(), vec![0; 1 << top]);
    words.iter().for_each(|word| sizes[bucket(word)] += 1);
    // By share, the ends of its buckets; and by bucket, its share and the next place there.
    let (mut ends, mut places, mut before) = (vec![vec![0]; count], Vec::with_capacity(sizes.len()), 0);
    for together in sizes.chunks(1 << top.saturating_sub(cut_bits)) {
        let total: usize = together.iter().sum();
        let share = ((before + total / 2) * count / rows.max(1)).min(count - 1);
        for size in together {
            let start = ends[share][ends[share].len() - 1];
            places.push((share, start));
            ends[share].push(start + size);
        }
        before += total;
    }
    let mut dealt = Vec::from_iter(ends.iter().map(|ends| vec![W::from(0); ends[ends.len() - 1]]));
    for word in &words {
        let (share, place) = &mut places[bucket(word)];
        dealt[*share][*place] = *word;
        *place += 1;
    }
    let share = |(mut words, ends): (Vec<W>, Vec<usize>)| -> Share {
        Box::new(move |run| {
            ends.windows(2)
                .try_for_each(|ends| run.check().and_then(|()| sort_stoppably(&mut words[ends[0]..ends[1]], run)))?;
            Ok(words.iter().map(|word| row_of(*word, rows) as u32).collect())
        })
    };
    Ok(dealt.into_iter().zip(ends).map(share).collect())
}

/// One key of few bits in place of several.
fn ranked(keys: &[Codes], rows: usize, run: &Run) -> Result<Codes> {
    let (mut words, mut ranks, mut count) = (words::<u128>(keys, rows, run)?, vec![0; rows], 0);
    sort_stoppably(&mut words, run)?;
    for peers in words.chunk_by(|a, b| (a ^ b) >> row_bits(rows) == 0) {
        peers.iter().for_each(|word| ranks[row_of(*word, rows)] = count);
        count += 1;
    }
    Ok(Codes::of_ranks(ranks, count as usize))
}

fn words<W: Word>(keys: &[Codes], rows: usize, run: &Run) -> Result<Vec<W>> {
    let (mut words, row_bits) = (vec![W::from(0); rows], row_bits(rows));
    for (words, first) in words.chunks_mut(BATCH_ROWS).zip((0..).step_by(BATCH_ROWS)) {
        run.check()?;
        keys.iter().for_each(|key| key.append(first, words));
        words.iter_mut().zip(first as u64..).for_each(|(word, row)| *word = word.shifted(row_bits) | W::from(row));
    }
    Ok(words)
}

#[inline]
fn row_bits(rows: usize) -> u32 {
    rows.next_power_of_two().ilog2()
}

#[inline]
fn row_of(word: impl Word, rows: usize) -> usize {
    word.low() & (rows.next_power_of_two() - 1)
}
