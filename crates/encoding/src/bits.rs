//! Unsigned integers packed to a common width.
//!
//! Rows are dealt out in turn to 16 lanes, each a stream of bits in 32-bit words, and the lanes' words are stored side
//! by side. The 16 rows of a *line* so lie at the same shift in neighbouring words, and a plain loop over them compiles
//! to vector instructions for any width. A width over 32 takes a second plane for the upper bits.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, Buffer};
use weir_types::Result;
use weir_types::cpu::vectorised;

use crate::{get_byte, get_slice, require};

pub const LANES: usize = 16;
/// Multiplying by it brings the lowest bits of eight bytes together in the top byte.
const GATHER: u64 = 0x0102_0408_1020_4080;

#[derive(Clone)]
pub struct Bits {
    low: Plane,
    high: Plane,
}

#[derive(Clone)]
struct Plane {
    /// At most 32.
    width: usize,
    words: Vec<[u32; LANES]>,
}

/// The bits that it takes to hold `greatest`.
pub fn width_of(greatest: u64) -> usize {
    (u64::BITS - greatest.leading_zeros()) as usize
}

/// A line from a function of each lane. Unlike `array::from_fn`, it is always inlined, and so can be vectorised.
#[inline(always)]
pub fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; LANES] {
    let mut line = [T::default(); LANES];
    for (lane, slot) in line.iter_mut().enumerate() {
        *slot = value(lane);
    }
    line
}

impl Bits {
    /// Packs the distance of each value from `base`, which fits `width` bits.
    pub fn pack(values: &[i64], base: i64, width: usize) -> Bits {
        let mut bits = Bits { low: Plane::zeros(width.min(32), 0), high: Plane::zeros(width.saturating_sub(32), 0) };
        bits.extend(0, values, base);
        bits
    }

    /// Adds rows to the `len` that it has.
    pub fn extend(&mut self, len: usize, values: &[i64], base: i64) {
        self.low.extend(len, values, |value| value.wrapping_sub(base) as u32);
        self.high.extend(len, values, |value| (value.wrapping_sub(base) >> 32) as u32);
    }

    pub fn width(&self) -> usize {
        self.low.width + self.high.width
    }

    pub fn can_hold(&self, offset: i64) -> bool {
        width_of(offset as u64) <= self.width()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.low.words[..]) + size_of_val(&self.high.words[..])
    }

    #[inline]
    pub fn get(&self, row: usize) -> i64 {
        i64::from(self.low.get(row)) | i64::from(self.high.get(row)) << 32
    }

    /// What `finish` makes of each line, given its first row. It also meets rows beyond both ends of `rows`.
    #[inline]
    pub fn unpack<T>(&self, rows: Range<usize>, finish: impl Fn(usize, [i64; LANES]) -> [T; LANES]) -> Vec<T> {
        let numbers = rows.start / LANES..rows.end.div_ceil(LANES);
        let mut lines = Vec::with_capacity(numbers.len());
        vectorised(
            #[inline(always)]
            || {
                if self.high.width == 0 {
                    for line in numbers {
                        let low = self.low.line(line);
                        lines.push(finish(line * LANES, each_lane(|lane| low[lane].into())));
                    }
                    return;
                }
                for line in numbers {
                    let (low, high) = (self.low.line(line), self.high.line(line));
                    lines.push(finish(
                        line * LANES,
                        each_lane(|lane| i64::from(low[lane]) | i64::from(high[lane]) << 32),
                    ));
                }
            },
        );
        let mut values = lines.into_flattened();
        values.drain(..rows.start % LANES);
        values.truncate(rows.len());
        values
    }

    /// Which rows lie from `least` to `greatest`, found without widening them. `None` if they are over 32 bits wide.
    pub fn within(&self, rows: Range<usize>, least: i128, greatest: i128) -> Option<BooleanBuffer> {
        if self.high.width > 0 {
            return None;
        }
        let top = i128::from(self.low.mask());
        let (least, greatest) = (least.max(0), greatest.min(top));
        if least > greatest {
            return Some(BooleanBuffer::new_unset(rows.len()));
        }
        let (least, span) = (least as u32, (greatest - least) as u32);
        if span == self.low.mask() {
            return Some(BooleanBuffer::new_set(rows.len()));
        }
        // Two passes, since each alone compiles to vector instructions: a byte for each row, then a bit for each byte.
        let lines = rows.start / LANES..rows.end.div_ceil(LANES);
        let (mut words, mut truths) = (Vec::with_capacity(lines.len() * 2), [[0; LANES]; 64]);
        for first in lines.clone().step_by(truths.len()) {
            let count = truths.len().min(lines.end - first);
            vectorised(
                #[inline(always)]
                || {
                    for (line, truths) in (first..).zip(&mut truths[..count]) {
                        let values = self.low.line(line);
                        *truths = each_lane(|lane| u8::from(values[lane].wrapping_sub(least) <= span));
                    }
                },
            );
            let eights = truths[..count].as_flattened().as_chunks::<8>().0;
            words.extend(eights.iter().map(|eight| (u64::from_le_bytes(*eight).wrapping_mul(GATHER) >> 56) as u8));
        }
        Some(BooleanBuffer::new(Buffer::from_vec(words), rows.start % LANES, rows.len()))
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.width() as u8);
        for plane in [&self.low, &self.high] {
            out.extend(plane.words.as_flattened().iter().flat_map(|word| word.to_le_bytes()));
        }
    }

    pub fn read(len: usize, input: &mut &[u8]) -> Result<Bits> {
        let width = usize::from(get_byte(input)?);
        require(width <= 64)?;
        Ok(Bits {
            low: Plane::read(width.min(32), len, input)?,
            high: Plane::read(width.saturating_sub(32), len, input)?,
        })
    }
}

impl Plane {
    fn zeros(width: usize, len: usize) -> Plane {
        Plane { width, words: vec![[0; LANES]; Plane::words_for(width, len)] }
    }

    fn words_for(width: usize, len: usize) -> usize {
        (len.div_ceil(LANES) * width).div_ceil(32)
    }

    fn read(width: usize, len: usize, input: &mut &[u8]) -> Result<Plane> {
        let bytes = get_slice(input, Plane::words_for(width, len) * LANES * 4)?;
        let lines = bytes.as_chunks::<4>().0.as_chunks::<LANES>().0;
        Ok(Plane { width, words: lines.iter().map(|line| line.map(u32::from_le_bytes)).collect() })
    }

    #[inline]
    fn mask(&self) -> u32 {
        ((1u64 << self.width) - 1) as u32
    }

    /// The word in which a line starts, and its shift there.
    #[inline]
    fn place(&self, line: usize) -> (usize, usize) {
        (line * self.width / 32, line * self.width % 32)
    }

    #[inline]
    fn get(&self, row: usize) -> u32 {
        if self.width == 0 {
            return 0;
        }
        let ((word, shift), lane) = (self.place(row / LANES), row % LANES);
        let upper = if shift + self.width > 32 { self.words[word + 1][lane] << (32 - shift) } else { 0 };
        (self.words[word][lane] >> shift | upper) & self.mask()
    }

    #[inline(always)]
    fn line(&self, line: usize) -> [u32; LANES] {
        let ((word, shift), mask) = (self.place(line), self.mask());
        let first = self.words.get(word).unwrap_or(&[0; LANES]);
        let second = self.words.get(word + 1).unwrap_or(first);
        each_lane(|lane| (first[lane] >> shift | second[lane] << 1 << (31 - shift)) & mask)
    }

    #[inline]
    fn extend(&mut self, len: usize, values: &[i64], bits: impl Fn(i64) -> u32) {
        if self.width == 0 {
            return;
        }
        let words = Plane::words_for(self.width, len + values.len());
        self.words.reserve_exact(words - self.words.len());
        self.words.resize(words, [0; LANES]);
        let (head, rest) = values.split_at(values.len().min(len.next_multiple_of(LANES) - len));
        let (whole, tail) = rest.as_chunks::<LANES>();
        let partial = |values: &[i64], first: usize| -> [u32; LANES] {
            each_lane(|lane| values.get(lane.wrapping_sub(first)).map_or(0, |value| bits(*value)))
        };
        let next = len.div_ceil(LANES);
        if !head.is_empty() {
            self.add_line(next - 1, partial(head, len % LANES));
        }
        for (line, values) in (next..).zip(whole) {
            self.add_line(line, each_lane(|lane| bits(values[lane])));
        }
        if !tail.is_empty() {
            self.add_line(next + whole.len(), partial(tail, 0));
        }
    }

    #[inline]
    fn add_line(&mut self, line: usize, values: [u32; LANES]) {
        let (word, shift) = self.place(line);
        self.words[word].iter_mut().zip(values).for_each(|(word, value)| *word |= value << shift);
        if shift + self.width > 32 {
            self.words[word + 1].iter_mut().zip(values).for_each(|(word, value)| *word |= value >> (32 - shift));
        }
    }
}
