//! `tsvector`: distinct lexemes in byte order, each with its positions in the document, if it has any.
//!
//! The bytes are a count, a word for each lexeme, and a body, all little-endian. A word holds the lexeme's place in the
//! body above 11 bits of length. Its positions follow it there, two bytes each, up to the next lexeme.

use super::word::{check_length, read_terminated};
use super::{LAST_POSITION, MOST_BYTES, MOST_POSITIONS, vector_text};
use crate::binary::take;
use crate::packed::Codec;
use crate::{Packed, Packing, Result, Value, error};

const LENGTH_BITS: u32 = 11;

pub(crate) const CODEC: Codec = Codec {
    parse: vector_text::parse,
    write_text: |bytes, out| vector_text::write(TsVector::new(bytes), out),
    read_binary,
    write_binary,
    write_rank,
    is_sound,
};

#[derive(Clone, Copy, Debug)]
pub struct TsVector<'a> {
    words: &'a [[u8; 4]],
    body: &'a [u8],
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// UTF-8.
    pub lexeme: &'a [u8],
    positions: &'a [[u8; 2]],
}

/// A word's number in its document, from 1, under two bits of weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position(u16);

/// Takes lexemes in ascending order, each once.
#[derive(Default)]
pub struct VectorBuilder {
    words: Vec<u8>,
    body: Vec<u8>,
    size: usize,
}

impl Position {
    pub fn new(place: usize, weight: u8) -> Position {
        Position(place.min(LAST_POSITION.into()) as u16 | u16::from(weight) << 14)
    }

    #[inline]
    pub fn place(self) -> u16 {
        self.0 & LAST_POSITION
    }

    /// From 0 for D to 3 for A.
    #[inline]
    pub fn weight(self) -> u8 {
        (self.0 >> 14) as u8
    }
}

impl<'a> Entry<'a> {
    pub fn text(self) -> &'a str {
        str::from_utf8(self.lexeme).unwrap_or_default()
    }

    /// In ascending order.
    #[inline]
    pub fn positions(self) -> impl ExactSizeIterator<Item = Position> + DoubleEndedIterator + Clone + 'a {
        self.positions.iter().map(|bytes| Position(u16::from_le_bytes(*bytes)))
    }

    #[inline]
    pub fn is_stripped(self) -> bool {
        self.positions.is_empty()
    }
}

impl<'a> TsVector<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8]) -> TsVector<'a> {
        let parts = bytes
            .split_first_chunk()
            .and_then(|(count, rest)| rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(4)?));
        let (words, body) = parts.unwrap_or_default();
        TsVector { words: words.as_chunks().0, body }
    }

    pub fn len(self) -> usize {
        self.words.len()
    }

    pub fn is_empty(self) -> bool {
        self.words.is_empty()
    }

    pub fn entries(self) -> impl ExactSizeIterator<Item = Entry<'a>> + Clone {
        (0..self.len()).map(move |index| self.entry(index))
    }

    /// The entry of this lexeme, or with `is_prefix` those of all that start with it.
    #[inline]
    pub fn find(self, lexeme: &[u8], is_prefix: bool) -> impl Iterator<Item = Entry<'a>> {
        let first = self.words.partition_point(|word| self.lexeme(*word) < lexeme);
        let entries = (first..self.len()).map(move |index| self.entry(index));
        entries
            .take_while(move |entry| if is_prefix { entry.lexeme.starts_with(lexeme) } else { entry.lexeme == lexeme })
    }

    #[inline]
    fn lexeme(self, word: [u8; 4]) -> &'a [u8] {
        let (start, end) = bounds(word);
        self.body.get(start..end).unwrap_or_default()
    }

    #[inline]
    fn entry(self, index: usize) -> Entry<'a> {
        let next = self.words.get(index + 1).map_or(self.body.len(), |word| bounds(*word).0);
        let positions = self.body.get(bounds(self.words[index]).1..next).unwrap_or_default();
        Entry { lexeme: self.lexeme(self.words[index]), positions: positions.as_chunks().0 }
    }
}

impl VectorBuilder {
    /// `positions` ascend, and any beyond the most that a lexeme holds are dropped.
    pub fn push(&mut self, lexeme: &[u8], positions: impl IntoIterator<Item = Position>) -> Result<()> {
        check_length(lexeme)?;
        let start = self.body.len();
        self.words.extend(((start as u32) << LENGTH_BITS | lexeme.len() as u32).to_le_bytes());
        self.body.extend_from_slice(lexeme);
        let mut count = 0;
        for position in positions.into_iter().take(MOST_POSITIONS) {
            self.body.extend_from_slice(&position.0.to_le_bytes());
            count += 1;
        }
        self.size = grown(self.size, lexeme.len(), count);
        if self.size > MOST_BYTES {
            let sizes = format!("{} bytes, max {MOST_BYTES} bytes", self.size);
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "string is too long for tsvector ({sizes})"));
        }
        Ok(())
    }

    pub fn finish(self) -> Value {
        self.packed().into()
    }

    pub(super) fn packed(self) -> Packed {
        Packed::new(Packing::TsVector, &[&(self.words.len() as u32 / 4).to_le_bytes(), &self.words, &self.body])
    }
}

#[inline]
fn bounds(word: [u8; 4]) -> (usize, usize) {
    let word = u32::from_le_bytes(word) as usize;
    (word >> LENGTH_BITS, (word >> LENGTH_BITS) + word % (1 << LENGTH_BITS))
}

/// The size of PostgreSQL's body after one more lexeme, which sets both the limit and the order. There, positions are
/// aligned and follow their count.
fn grown(size: usize, length: usize, positions: usize) -> usize {
    if positions == 0 { size + length } else { (size + length).next_multiple_of(2) + 2 + 2 * positions }
}

/// Smaller values come first. Among lexemes, PostgreSQL puts more positions, later ones and greater weights first.
fn write_rank(bytes: &[u8], out: &mut Vec<u8>) {
    let vector = TsVector::new(bytes);
    let size = vector.entries().fold(0, |size, entry| grown(size, entry.lexeme.len(), entry.positions.len()));
    out.extend([size + 4 * vector.len(), vector.len()].into_iter().flat_map(|number| (number as u32).to_be_bytes()));
    for entry in vector.entries() {
        out.push(entry.is_stripped().into());
        out.extend_from_slice(entry.lexeme);
        out.push(0);
        let positions = entry.positions().map(|position| position.0.rotate_left(2));
        out.extend([entry.positions.len() as u16].into_iter().chain(positions).flat_map(|it| (!it).to_be_bytes()));
    }
}

fn write_binary(bytes: &[u8], out: &mut Vec<u8>) {
    let vector = TsVector::new(bytes);
    out.extend((vector.len() as u32).to_be_bytes());
    for entry in vector.entries() {
        out.extend_from_slice(entry.lexeme);
        out.push(0);
        out.extend((entry.positions.len() as u16).to_be_bytes());
        out.extend(entry.positions().flat_map(|position| position.0.to_be_bytes()));
    }
}

fn read_binary(input: &mut &[u8]) -> Result<Packed> {
    let mut entries = Vec::new();
    for _ in 0..u32::from_be_bytes(take(input)?) {
        let lexeme = read_terminated(input)?;
        let count = u16::from_be_bytes(take(input)?);
        let positions = (0..count).map(|_| take(input).map(|bytes| Position(u16::from_be_bytes(bytes))));
        let positions = positions.collect::<Result<Vec<_>>>()?;
        if !are_sound(positions.iter().copied()) {
            return Err(error!(INVALID_BINARY_REPRESENTATION, "invalid positions in a tsvector"));
        }
        entries.push((lexeme.into(), positions));
    }
    vector_text::gather(entries)
}

fn are_sound(positions: impl ExactSizeIterator<Item = Position>) -> bool {
    positions.len() <= MOST_POSITIONS && [0].into_iter().chain(positions.map(Position::place)).is_sorted_by(u16::lt)
}

/// It is checked at every read, so this is only what keeps its text UTF-8. The readers above cannot leave the bytes.
fn is_sound(bytes: &[u8]) -> bool {
    let is_text = |lexeme: &[u8]| !lexeme.is_empty() && (lexeme.is_ascii() || str::from_utf8(lexeme).is_ok());
    let vector = TsVector::new(bytes);
    bytes.len() == 4 + 4 * vector.len() + vector.body.len() && vector.words.iter().all(|it| is_text(vector.lexeme(*it)))
}
