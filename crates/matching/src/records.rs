//! Rows of texts, packed end to end.

use smallvec::SmallVec;

use crate::{Column, Row};

/// In bytes. The rest of a value is not compared.
pub const LONGEST_VALUE: usize = 1000;

/// The rows to match, as they were given.
pub struct Records {
    pub(crate) columns: Vec<Column>,
    rows: Packed,
    row: Vec<u8>,
}

/// Each row is its values, and each value is two bytes of length and then its text. An empty one is missing.
#[derive(Default)]
pub(crate) struct Packed {
    chunks: Vec<Vec<u8>>,
    /// Each row's chunk, and its end in that.
    ends: Vec<(u32, u32)>,
}

pub(crate) type Values<'a> = SmallVec<[&'a [u8]; 16]>;

impl Records {
    pub fn new(columns: &[Column]) -> Records {
        Records { columns: columns.to_vec(), rows: Packed::default(), row: Vec::new() }
    }

    /// Takes a value for each column.
    pub fn push(&mut self, values: &[Option<&str>]) -> Row {
        self.row.clear();
        for column in 0..self.columns.len() {
            pack(given(values, column).as_bytes(), &mut self.row);
        }
        self.rows.push(&self.row)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn bytes(&self) -> usize {
        self.rows.bytes()
    }

    pub(crate) fn texts(&self, row: usize) -> SmallVec<[&str; 16]> {
        unpack(self.rows.get(row)).into_iter().map(|value| str::from_utf8(value).unwrap_or_default()).collect()
    }
}

impl Packed {
    /// Growing one buffer would touch twice the memory, which takes longer than filling it.
    const CHUNK: usize = 1 << 20;

    pub fn push(&mut self, row: &[u8]) -> u32 {
        if self.chunks.last().is_none_or(|last| last.len() + row.len() > Packed::CHUNK) {
            self.chunks.push(Vec::with_capacity(if self.chunks.is_empty() { 0 } else { Packed::CHUNK }));
        }
        let number = self.chunks.len() - 1;
        let chunk = &mut self.chunks[number];
        chunk.extend_from_slice(row);
        self.ends.push((number as u32, chunk.len() as u32));
        self.ends.len() as u32 - 1
    }

    pub fn get(&self, row: usize) -> &[u8] {
        let (chunk, end) = self.ends[row];
        let before = row.checked_sub(1).map(|before| self.ends[before]).filter(|(of, _)| *of == chunk);
        &self.chunks[chunk as usize][before.map_or(0, |(_, end)| end as usize)..end as usize]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn bytes(&self) -> usize {
        let first = self.chunks.first().map_or(0, Vec::capacity);
        first + self.chunks.len().saturating_sub(1) * Packed::CHUNK + self.ends.capacity() * size_of::<(u32, u32)>()
    }
}

/// As much of a caller's value as counts.
pub(crate) fn given<'a>(values: &[Option<&'a str>], column: usize) -> &'a str {
    let text = values.get(column).copied().flatten().unwrap_or_default().trim_start();
    text[..text.floor_char_boundary(LONGEST_VALUE)].trim_end()
}

pub(crate) fn pack(value: &[u8], row: &mut Vec<u8>) {
    let value = &value[..value.len().min(LONGEST_VALUE)];
    row.extend((value.len() as u16).to_le_bytes());
    row.extend_from_slice(value);
}

pub(crate) fn unpack(mut row: &[u8]) -> Values<'_> {
    let mut values = Values::new();
    while let Some((length, rest)) = row.split_first_chunk() {
        let (value, rest) = rest.split_at(u16::from_le_bytes(*length).into());
        values.push(value);
        row = rest;
    }
    values
}
