//! One column of a slice, as runs of rows that come in turn from the base and from the delta.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_data::transform::MutableArrayData;

/// The numbers of the two arrays that are woven.
pub(super) const BASE: usize = 0;
pub(super) const NEWS: usize = 1;

/// Each run's array, and its rows there.
#[derive(Default)]
pub(super) struct Weave(Vec<(usize, Range<usize>)>);

impl Weave {
    #[inline]
    pub fn push(&mut self, source: usize, rows: Range<usize>) {
        match self.0.last_mut() {
            _ if rows.is_empty() => {}
            Some((last, run)) if *last == source && run.end == rows.start => run.end = rows.end,
            _ => self.0.push((source, rows)),
        }
    }

    /// The rows of the base that are among `picks`, and how to weave the picks from an array of just those.
    pub fn narrowed(&self, mut picks: &[u32]) -> (Vec<u32>, Weave) {
        let (mut of_base, mut narrowed, mut start) = (Vec::with_capacity(picks.len()), Weave::default(), 0);
        for (source, rows) in &self.0 {
            let end = start + rows.len() as u32;
            let within = picks.split_off(..picks.iter().take_while(|pick| **pick < end).count()).unwrap_or_default();
            let within = within.iter().map(|pick| pick - start + rows.start as u32);
            if *source == BASE {
                narrowed.push(BASE, of_base.len()..of_base.len() + within.len());
                of_base.extend(within);
            } else {
                within.for_each(|row| narrowed.push(NEWS, row as usize..row as usize + 1));
            }
            start = end;
        }
        (of_base, narrowed)
    }

    pub fn values(&self, arrays: [&ArrayRef; 2]) -> Result<ArrayRef, arrow_schema::ArrowError> {
        if let [(source, rows)] = &self.0[..] {
            return Ok(arrays[*source].slice(rows.start, rows.len()));
        }
        let data = arrays.map(|array| array.to_data());
        let mut woven = MutableArrayData::new(data.iter().collect(), false, self.rows());
        self.0.iter().try_for_each(|(source, rows)| woven.try_extend(*source, rows.start, rows.end))?;
        Ok(make_array(woven.freeze()))
    }

    /// For one whose runs are all of the base.
    pub fn truths(&self, of_base: &BooleanBuffer) -> BooleanBuffer {
        let (mut woven, offset) = (BooleanBufferBuilder::new(self.rows()), of_base.offset());
        for (_, rows) in &self.0 {
            woven.append_packed_range(offset + rows.start..offset + rows.end, of_base.values());
        }
        woven.finish()
    }

    fn rows(&self) -> usize {
        self.0.iter().map(|(_, rows)| rows.len()).sum()
    }
}
