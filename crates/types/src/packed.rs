//! Types whose values are bytes that only their own module understands.
//!
//! A new one needs a [`Packing`], a [`Codec`] and a row in the table of types. Its stored, key and Arrow forms, its
//! order and its hash all follow from those.

use std::cmp::Ordering;

use crate::{Bytes, Result, Value, search};

/// The number of its [`Packing`], and then its bytes.
#[derive(Clone, Debug)]
pub struct Packed(Bytes);

/// The numbers are stored, and so never change. A new layout for a type's bytes takes a new one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Packing {
    TsVector = 1,
    TsQuery = 2,
}

/// What a type does with its bytes. Only `is_sound` is ever given any that the type did not make.
pub(crate) struct Codec {
    pub parse: fn(&str) -> Result<Packed>,
    pub write_text: fn(&[u8], &mut Vec<u8>),
    pub read_binary: fn(&mut &[u8]) -> Result<Packed>,
    pub write_binary: fn(&[u8], &mut Vec<u8>),
    /// Appends bytes that sort as the values do, and are the same for equal ones.
    pub write_rank: fn(&[u8], &mut Vec<u8>),
    pub is_sound: fn(&[u8]) -> bool,
}

const PACKINGS: [(Packing, &Codec); 2] = [(Packing::TsVector, &search::VECTOR), (Packing::TsQuery, &search::QUERY)];

impl Packing {
    pub(crate) fn codec(self) -> &'static Codec {
        PACKINGS[self as usize - 1].1
    }
}

impl Packed {
    /// Its bytes are these parts, end to end.
    pub(crate) fn new(packing: Packing, parts: &[&[u8]]) -> Packed {
        let mut bytes = Bytes::with_capacity(1 + parts.iter().map(|part| part.len()).sum::<usize>());
        bytes.push(packing as u8);
        parts.iter().for_each(|part| bytes.extend_from_slice(part));
        Packed(bytes)
    }

    pub(crate) fn from_stored(stored: &[u8]) -> Option<Packed> {
        let (number, bytes) = stored.split_first()?;
        let (_, codec) = PACKINGS.get(usize::from(*number).checked_sub(1)?)?;
        (codec.is_sound)(bytes).then(|| Packed(stored.into()))
    }

    #[inline]
    pub fn packing(&self) -> Packing {
        PACKINGS[usize::from(self.0[0]) - 1].0
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0[1..]
    }

    pub(crate) fn stored(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn rank(&self) -> Vec<u8> {
        let mut rank = Vec::with_capacity(2 * self.0.len());
        rank.push(self.0[0]);
        (self.packing().codec().write_rank)(self.bytes(), &mut rank);
        rank
    }

    pub(crate) fn compare(&self, other: &Packed) -> Ordering {
        if self.0 == other.0 { Ordering::Equal } else { self.rank().cmp(&other.rank()) }
    }
}

impl From<Packed> for Value {
    fn from(packed: Packed) -> Value {
        Value::Packed(packed)
    }
}
