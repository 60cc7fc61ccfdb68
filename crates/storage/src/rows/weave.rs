//! One column of a slice, put together from the base and the delta: as runs of rows that come from each in turn, or by writing
//! over the base's.

use std::ops::Range;

use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, MutableBuffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_data::transform::MutableArrayData;
use arrow_schema::{ArrowError, DataType};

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

    pub fn values(&self, arrays: [&ArrayRef; 2]) -> Result<ArrayRef, ArrowError> {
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

/// `base`, with a value of `news` at each of some places. The values are `width` bytes long.
pub(super) fn overwrite(
    base: ArrayRef,
    news: &ArrayRef,
    width: usize,
    places: impl Iterator<Item = (usize, usize)>,
) -> Result<ArrayRef, ArrowError> {
    let values = |array: &ArrayRef| {
        let data = array.to_data();
        data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width)
    };
    let (len, old, new) = (base.len(), values(&base), values(news));
    let mut valid = (base.null_count() + news.null_count() > 0).then(|| {
        let mut valid = BooleanBufferBuilder::new(len);
        valid.append_buffer(&base.nulls().map_or_else(|| BooleanBuffer::new_set(len), |nulls| nulls.inner().clone()));
        valid
    });
    // Values that have just been unpacked are then nobody else's, and need no copy.
    drop(base);
    let mut bytes = old.into_mutable().unwrap_or_else(|shared| {
        let mut copy = MutableBuffer::new(shared.len());
        copy.extend_from_slice(&shared);
        copy
    });
    for (row, at) in places {
        bytes[row * width..][..width].copy_from_slice(&new[at * width..][..width]);
        valid.iter_mut().for_each(|valid| valid.set_bit(row, news.is_valid(at)));
    }
    let data = ArrayData::builder(news.data_type().clone()).len(len).add_buffer(bytes.into());
    data.nulls(valid.map(|mut valid| NullBuffer::new(valid.finish()))).build().map(make_array)
}

/// The integer at each place, if the array holds signed ones of 32 or 64 bits.
pub(super) fn integers(array: &ArrayRef) -> Option<impl Fn(usize) -> i64> {
    let is_narrow = match array.data_type() {
        DataType::Int32 | DataType::Date32 => true,
        DataType::Int64 | DataType::Decimal64(..) | DataType::Timestamp(..) => false,
        _ => return None,
    };
    let data = array.to_data();
    Some(move |at: usize| if is_narrow { data.buffer::<i32>(0)[at].into() } else { data.buffer::<i64>(0)[at] })
}
