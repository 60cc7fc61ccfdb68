//! Numbers the distinct keys of some rows 1, 2, 3... in the order in which they first appear.
//!
//! Each column of the key becomes a code of a few bits: an integer's distance from its least value, or else its code
//! in a dictionary. The codes are packed into one 64-bit word, so that a row takes one lookup however many columns
//! there are. For `(month, origin)` the word has 4 + 32 bits. When it is full, it is itself replaced by a 32-bit code.
//! A word of few bits indexes an array, with no hashing at all.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use weir_types::{Result, Type, error};

use crate::batch::Batch;
use crate::dictionary::{Dictionary, IdTable, take_id};
use crate::error::internal;
use crate::kernel::{Active, Vector, key};
use crate::lanes;
use crate::run::Run;
use crate::shape::{Shape, Span};

/// The group of the rows that do not count. Giving them one spares the aggregates a test for each row.
pub const NO_GROUP: u32 = 0;
/// Far enough below where 32-bit codes run out for one more batch of any size.
pub const MOST_GROUPS: u32 = 1 << 30;

const CODE_BITS: u32 = 32;
/// An array of 64 MB.
const MOST_DIRECT_BITS: u32 = 24;

pub struct Grouper {
    columns: Vec<Coder>,
    ids: Ids,
    next: u32,
    /// The key of each group as it was first spelled: `1.0` and `1.00` are one group.
    keys: Vec<Batch>,
    key_bytes: usize,
}

struct Coder {
    key: Vector,
    bits: u32,
    codes: Codes,
    /// If the word so far has no room for this column: a code for each such word, and the next one to give.
    squeeze: Option<(IdTable<u64>, u32)>,
}

enum Codes {
    /// The least value, and the code of null.
    Offsets(i64, u64),
    Dictionary(Box<Dictionary>),
}

enum Ids {
    Direct(Vec<u32>),
    Hashed(IdTable<u64>),
}

impl Grouper {
    /// `rows` is about how many will come, which is what an array must be worth clearing for.
    pub fn new(shapes: &[Shape], rows: f64) -> Grouper {
        let (mut columns, mut used) = (Vec::new(), 0);
        for (position, shape) in shapes.iter().enumerate() {
            let room = if position == 0 { u64::BITS } else { CODE_BITS };
            let mut column = Coder::new(key(Vector::column(position, *shape)), room);
            if used + column.bits > u64::BITS {
                (column.squeeze, used) = (Some(Default::default()), CODE_BITS);
            }
            used += column.bits;
            columns.push(column);
        }
        let direct = used <= MOST_DIRECT_BITS && f64::from(1u32 << used) <= (rows * 4.0).max(4096.0);
        let ids = if direct { Ids::Direct(vec![NO_GROUP; 1 << used]) } else { Ids::Hashed(IdTable::default()) };
        Grouper { columns, ids, next: NO_GROUP + 1, keys: Vec::new(), key_bytes: 0 }
    }

    pub fn groups(&self) -> usize {
        self.next as usize - 1
    }

    pub fn size(&self) -> usize {
        let ids = match &self.ids {
            Ids::Direct(ids) => size_of_val(ids.as_slice()),
            Ids::Hashed(ids) => ids.size(),
        };
        ids + self.key_bytes + self.columns.iter().map(Coder::size).sum::<usize>()
    }

    /// The key of each group, in order.
    pub fn into_keys(self) -> Vec<Batch> {
        self.keys
    }

    /// The group of each row. The keys of new groups are kept.
    pub fn assign(&mut self, keys: &Batch, active: Active, run: &Run) -> Result<Vec<u32>> {
        let (ids, firsts) = self.number(keys, active, run)?;
        if !firsts.is_empty() {
            let new = pick(keys, firsts)?;
            self.key_bytes += new.size();
            self.keys.push(new);
        }
        Ok(ids)
    }

    /// Of `rows`, whose keys are `keys`, those that are the first of their group.
    pub fn firsts(&mut self, keys: &Batch, rows: &Batch, run: &Run) -> Result<Batch> {
        pick(rows, self.number(keys, None, run)?.1)
    }

    /// The group of each row, and the first row of each new group.
    fn number(&mut self, keys: &Batch, active: Active, run: &Run) -> Result<(Vec<u32>, Vec<u32>)> {
        if self.next > MOST_GROUPS || self.columns.iter().any(Coder::is_full) {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "there are more than {MOST_GROUPS} groups"));
        }
        let (mut words, mut frame) = (vec![0u64; keys.rows], keys.frame(run));
        for column in &mut self.columns {
            let array = column.key.evaluate(&mut frame, active)?;
            column.append(&array, &mut words)?;
        }
        let mut next = self.next;
        let ids = match &mut self.ids {
            Ids::Hashed(table) => look_up(&words, active, |word| table.intern(word, &mut next)),
            Ids::Direct(ids) => look_up(&words, active, |word| {
                let id = &mut ids[word as usize];
                if *id == NO_GROUP {
                    *id = take_id(&mut next);
                }
                *id
            }),
        };
        let mut rest = (0..).zip(&ids);
        let firsts = (self.next..next).filter_map(|new| Some(rest.find(|(_, id)| **id == new)?.0)).collect();
        self.next = next;
        Ok((ids, firsts))
    }
}

impl Coder {
    fn new(key: Vector, room: u32) -> Coder {
        let span = if key.shape.ty == Type::Bool { Some(Span::new(0, 1)) } else { key.shape.span };
        if let Some(span) = span.filter(|span| Span::BIGINT.covers(*span)) {
            let greatest = (span.max - span.min) as u128 + u128::from(key.shape.nullable);
            let bits = u128::BITS - greatest.leading_zeros();
            if bits <= room {
                return Coder { key, bits, codes: Codes::Offsets(span.min as i64, greatest as u64), squeeze: None };
            }
        }
        Coder { key, bits: CODE_BITS, codes: Codes::Dictionary(Box::default()), squeeze: None }
    }

    /// Shifts each word up, and puts the code of the row's value beneath.
    fn append(&mut self, array: &ArrayRef, words: &mut [u64]) -> Result<()> {
        if let Some((table, next)) = &mut self.squeeze {
            words.iter_mut().for_each(|word| *word = table.intern(*word, next).into());
        }
        // Only the first column can have 64 bits, and the words are then still zero.
        let (shift, mask) = (self.bits % u64::BITS, !u64::MAX.unbounded_shl(self.bits));
        match &mut self.codes {
            Codes::Dictionary(dictionary) => {
                let codes = dictionary.codes(array)?;
                words.iter_mut().zip(codes).for_each(|(word, code)| *word = (*word << CODE_BITS) | u64::from(code));
            }
            &mut Codes::Offsets(least, null) => {
                for (word, value) in words.iter_mut().zip(lanes::read::<i64>(array)?.iter()) {
                    *word = (*word << shift) | (value.wrapping_sub(least) as u64 & mask);
                }
                if let Some(valid) = lanes::valid(array) {
                    (!valid).set_indices().for_each(|row| words[row] = (words[row] & !mask) | null);
                }
            }
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.squeeze.as_ref().is_some_and(|(_, next)| *next > MOST_GROUPS)
            || matches!(&self.codes, Codes::Dictionary(dictionary) if dictionary.is_half_full())
    }

    fn size(&self) -> usize {
        let dictionary = if let Codes::Dictionary(dictionary) = &self.codes { dictionary.size() } else { 0 };
        dictionary + self.squeeze.as_ref().map_or(0, |(table, _)| table.size())
    }
}

#[inline]
fn look_up(words: &[u64], active: Option<&BooleanBuffer>, mut id_of: impl FnMut(u64) -> u32) -> Vec<u32> {
    let Some(active) = active else { return words.iter().map(|word| id_of(*word)).collect() };
    let mut ids = vec![NO_GROUP; words.len()];
    for row in active.set_indices() {
        ids[row] = id_of(words[row]);
    }
    ids
}

/// A copy of some rows that keeps no text of the others alive.
fn pick(batch: &Batch, rows: Vec<u32>) -> Result<Batch> {
    let rows = UInt32Array::from(rows);
    let pick = |column: &ArrayRef| -> Result<ArrayRef> {
        let picked = take(column, &rows, None).map_err(internal)?;
        Ok(match (picked.as_string_view_opt(), picked.as_binary_view_opt()) {
            (Some(text), _) => Arc::new(text.gc()),
            (_, Some(bytes)) => Arc::new(bytes.gc()),
            _ => picked,
        })
    };
    Ok(Batch { columns: batch.columns.iter().map(pick).collect::<Result<_>>()?, rows: rows.len() })
}
