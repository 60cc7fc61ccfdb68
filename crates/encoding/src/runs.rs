//! Integers that come in runs: each run's value once, and where it ends.

use std::ops::Range;

use weir_types::Result;
use weir_types::stored::{get_signed, put_signed, put_varint};

use crate::bits::Bits;
use crate::{get_count, require};

/// A search for one row's run covers at most so many rows.
const STRIDE: usize = 256;

#[derive(Clone)]
pub struct Runs {
    base: i64,
    values: Bits,
    /// The row after each run's last.
    ends: Box<[u32]>,
    /// The run of every [`STRIDE`]th row, and then the last run.
    marks: Box<[u32]>,
}

impl Runs {
    pub fn bits_for(len: usize, runs: usize, width: usize) -> usize {
        runs * (32 + width) + len / STRIDE * 32
    }

    /// No value is further from `base` than `width` bits can say.
    pub fn new(values: &[i64], base: i64, width: usize) -> Runs {
        let (mut firsts, mut ends, mut end) = (Vec::new(), Vec::new(), 0);
        for run in values.chunk_by(|a, b| a == b) {
            end += run.len() as u32;
            firsts.push(run[0]);
            ends.push(end);
        }
        Runs::marked(base, Bits::pack(&firsts, base, width), ends, values.len())
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes() + size_of_val(&*self.ends) + size_of_val(&*self.marks)
    }

    #[inline]
    pub fn get(&self, row: usize) -> i64 {
        self.value(self.run_of(row))
    }

    /// Visits the value and the length of each run, cut to `rows`.
    #[inline]
    pub fn each(&self, rows: Range<usize>, mut visit: impl FnMut(i64, usize)) {
        if rows.is_empty() {
            return;
        }
        let (mut row, mut run) = (rows.start, self.run_of(rows.start));
        while row < rows.end {
            let end = rows.end.min(self.ends[run] as usize);
            visit(self.value(run), end - row);
            (row, run) = (end, run + 1);
        }
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        put_varint(self.ends.len() as u64, out);
        let starts = std::iter::once(&0).chain(&self.ends);
        self.ends.iter().zip(starts).for_each(|(end, start)| put_varint((end - start).into(), out));
        put_signed(self.base, out);
        self.values.write(out);
    }

    pub fn read(len: usize, input: &mut &[u8]) -> Result<Runs> {
        let (mut ends, mut end) = (Vec::new(), 0);
        for _ in 0..get_count(input, len)? {
            end += get_count(input, len - end)?;
            ends.push(end as u32);
        }
        require(end == len)?;
        Ok(Runs::marked(get_signed(input)?, Bits::read(ends.len(), input)?, ends, len))
    }

    fn marked(base: i64, values: Bits, ends: Vec<u32>, len: usize) -> Runs {
        let rows = (0..len).step_by(STRIDE).chain([len - 1]);
        let marks = rows.map(|row| ends.partition_point(|end| *end as usize <= row) as u32).collect();
        Runs { base, values, ends: ends.into(), marks }
    }

    #[inline]
    fn run_of(&self, row: usize) -> usize {
        let (first, last) = (self.marks[row / STRIDE] as usize, self.marks[row / STRIDE + 1] as usize);
        first + self.ends[first..last].partition_point(|end| *end as usize <= row)
    }

    #[inline]
    fn value(&self, run: usize) -> i64 {
        self.base.wrapping_add(self.values.get(run))
    }
}
