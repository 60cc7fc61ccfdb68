//! Strings that repeat: each distinct one once, in the order of their bytes, and a packed code for each row.
//!
//! Since the entries are sorted, a range or a prefix of strings is a range of codes, which is tested as it is packed.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_select::take::take;
use foldhash::fast::RandomState;
use hashbrown::HashMap;
use weir_types::arrow::ColumnReader;
use weir_types::stored::{get_bytes, put_bytes, put_varint};
use weir_types::{Result, Type, Value};

use crate::numbers::Numbers;
use crate::{Selection, get_count, malformed, require, strings};

/// An entry takes 16 bytes beside its own, so it must stand for this many rows on average.
const FEWEST_USES: usize = 4;
/// Strings drawn from the largest dictionary would repeat some 500 times in so many rows.
const TRIAL_ROWS: usize = 4096;
const FEWEST_REPEATS: usize = 128;
/// The longest string that Arrow keeps inside its view.
const INLINE_BYTES: u32 = 12;

#[derive(Clone)]
pub struct Dictionary {
    entries: ArrayRef,
    reader: ColumnReader,
    /// A null row has the code of a row near it.
    codes: Numbers,
}

impl Dictionary {
    /// `None` if the strings repeat too little.
    pub fn new(ty: Type, array: &BinaryViewArray) -> Result<Option<Dictionary>> {
        let Some((found, mut codes)) = intern(array, (array.len() / FEWEST_USES).max(1)) else { return Ok(None) };
        let mut order: Vec<usize> = (0..found.len()).collect();
        order.sort_unstable_by_key(|code| found[*code]);
        let mut ranks = vec![0; found.len()];
        order.iter().zip(0..).for_each(|(code, rank)| ranks[*code] = rank);
        codes.iter_mut().for_each(|code| *code = ranks[*code as usize]);
        Dictionary::of(ty, order.iter().map(|code| found[*code]), Numbers::new(&codes)).map(Some)
    }

    /// Its `len` rows and then those of `array`, if no code has to change: each new string is known or sorts after all
    /// that are. The old rows are then neither hashed nor sorted again.
    pub fn appended(&self, ty: Type, len: usize, array: &BinaryViewArray) -> Result<Option<Dictionary>> {
        let entries = strings::as_binary(&self.entries).ok_or_else(malformed)?;
        let mut all: Vec<&[u8]> = entries.iter().flatten().collect();
        let interned = intern(array, array.len()).filter(|_| array.null_count() < array.len());
        let Some((found, mut codes)) = interned else { return Ok(None) };
        let mut new: Vec<&[u8]> = found.iter().copied().filter(|string| all.binary_search(string).is_err()).collect();
        new.sort_unstable();
        let is_in_order = new.first().is_none_or(|first| Some(first) > all.last());
        all.append(&mut new);
        if !is_in_order || all.len() > (len + array.len()) / FEWEST_USES {
            return Ok(None);
        }
        let ranks: Vec<usize> = found.iter().map(|string| all.partition_point(|entry| entry < string)).collect();
        codes.iter_mut().for_each(|code| *code = ranks[*code as usize] as i64);
        Dictionary::of(ty, all.into_iter(), self.codes.appended(len, &codes)).map(Some)
    }

    pub fn entries(&self) -> &ArrayRef {
        &self.entries
    }

    /// The entries as values.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        (0..self.entries.len()).map(|code| self.reader.get(code))
    }

    pub fn name(&self) -> &'static str {
        if self.entries.len() == 1 { "constant" } else { "dictionary" }
    }

    pub fn bytes(&self) -> usize {
        self.entries.get_buffer_memory_size() + self.codes.bytes()
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value {
        self.reader.get(self.codes.get(row) as usize)
    }

    pub fn select(&self, selection: &Selection<'_>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let codes = UInt32Array::new(self.codes.select(selection, |code| code as u32).into(), nulls);
        take(&self.entries, &codes, None).map_err(|_| malformed())
    }

    /// Which rows have one of the entries that are `wanted`.
    pub fn among(&self, rows: Range<usize>, wanted: &BooleanBuffer) -> BooleanBuffer {
        let mut ranges = wanted.set_slices();
        let packed = match (ranges.next(), ranges.next()) {
            (None, _) => Some(BooleanBuffer::new_unset(rows.len())),
            (Some((first, end)), None) => self.codes.within(rows.clone(), first as i64, end as i64 - 1),
            _ => None,
        };
        packed.unwrap_or_else(|| {
            let (codes, wanted) = (self.codes.unpack(rows, |code| code as u32), Vec::from_iter(wanted));
            BooleanBuffer::collect_bool(codes.len(), |row| wanted[codes[row] as usize])
        })
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        put_varint(self.entries.len() as u64, out);
        strings::as_binary(&self.entries).iter().flatten().flatten().for_each(|entry| put_bytes(entry, out));
        self.codes.write(out);
    }

    pub fn read(ty: Type, len: usize, input: &mut &[u8]) -> Result<Dictionary> {
        let entries = (0..get_count(input, len)?).map(|_| get_bytes(input)).collect::<Result<Vec<_>>>()?;
        let codes = Numbers::read(len, input)?;
        let greatest = codes.unpack(0..len, |code| code as u64).into_iter().max();
        require(greatest < Some(entries.len() as u64) && entries.is_sorted_by(|a, b| a < b))?;
        Dictionary::of(ty, entries.into_iter(), codes)
    }

    fn of<'a>(ty: Type, entries: impl Iterator<Item = &'a [u8]>, codes: Numbers) -> Result<Dictionary> {
        let (bytes, starts) = strings::joined(entries);
        let loose = strings::array(ty, bytes, starts, None)?;
        let entries: ArrayRef = match loose.as_string_view_opt() {
            Some(text) => Arc::new(text.gc()),
            None => Arc::new(loose.as_binary_view().gc()),
        };
        Ok(Dictionary { reader: ColumnReader::new(&entries, ty)?, entries, codes })
    }
}

/// The distinct strings in the order in which they first come, and each row's place among them. There is at least one,
/// which is empty if all rows are null. Gives up at more than `most`.
fn intern(array: &BinaryViewArray, most: usize) -> Option<(Vec<&[u8]>, Vec<i64>)> {
    let mut short = HashMap::<u128, usize, RandomState>::default();
    let mut long = HashMap::<&[u8], usize, RandomState>::default();
    let (mut found, mut codes, mut code) = (Vec::new(), Vec::with_capacity(array.len()), 0);
    for (row, view) in array.views().iter().enumerate() {
        // Waiting for `most` would take a quarter of the rows of each column that has no repeats at all.
        if row == TRIAL_ROWS
            && most < array.len()
            && found.len() > TRIAL_ROWS - FEWEST_REPEATS
            && !comes_round(array, &found)
        {
            return None;
        }
        if array.is_valid(row) {
            code = if *view as u32 <= INLINE_BYTES {
                *short.entry(*view).or_insert(found.len())
            } else {
                *long.entry(array.value(row)).or_insert(found.len())
            };
            if code == found.len() {
                found.push(array.value(row));
            }
        }
        if found.len() > most {
            return None;
        }
        codes.push(code as i64);
    }
    found.resize(found.len().max(1), &[]);
    Some((found, codes))
}

/// Whether many later rows have one of the first strings, as when a list is gone through again and again.
fn comes_round(array: &BinaryViewArray, firsts: &[&[u8]]) -> bool {
    let firsts = hashbrown::HashSet::<_, RandomState>::from_iter(firsts.iter().copied());
    let later = (TRIAL_ROWS..array.len()).step_by(array.len() / FEWEST_REPEATS);
    later.filter(|row| array.is_valid(*row) && firsts.contains(array.value(*row))).count() > FEWEST_REPEATS / 8
}
