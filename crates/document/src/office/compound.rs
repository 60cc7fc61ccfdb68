//! Compound files: a small file system of sectors, chained by a table. Short streams lie within one long one.

use weir_types::{Error, Result};

use crate::meter::Held;

const ENTRY_BYTES: usize = 128;
const SMALL_SECTOR: usize = 64;
/// A shorter stream is kept in small sectors.
const LONG_STREAM: usize = 4096;
/// This and all higher numbers are marks, and no sector's.
const FIRST_MARK: usize = 0xffff_fffb;

pub(super) struct Compound<'a> {
    /// From the first sector on.
    sectors: &'a [u8],
    size: usize,
    table: Vec<u8>,
    small_table: Vec<u8>,
    directory: Vec<u8>,
    memory: &'a Held<'a>,
}

/// A little-endian number of so many bytes.
pub(super) fn number(bytes: &[u8], at: usize, len: usize) -> Result<usize> {
    Ok(slice(bytes, at, len)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

pub(super) fn slice(bytes: &[u8], at: usize, len: usize) -> Result<&[u8]> {
    bytes.get(at..).and_then(|rest| rest.get(..len)).ok_or_else(|| damaged("a part of it lies beyond its end"))
}

pub(super) fn damaged(cause: &str) -> Error {
    crate::damaged("Office file", cause)
}

impl<'a> Compound<'a> {
    pub fn new(bytes: &'a [u8], memory: &'a Held<'a>) -> Result<Compound<'a>> {
        let size = match number(bytes, 30, 2)? {
            9 => 512,
            12 => 4096,
            _ => return Err(damaged("its sectors have no usual size")),
        };
        let sectors = bytes.get(size..).unwrap_or_default();
        let (mut list, mut next, mut table) = (slice(bytes, 76, 436)?, number(bytes, 68, 4)?, Vec::new());
        for _ in 0..number(bytes, 44, 4)?.min(sectors.len() / size) {
            if list.is_empty() {
                let more = slice(sectors, next * size, size)?;
                (list, next) = (&more[..size - 4], number(more, size - 4, 4)?);
            }
            memory.grow(size)?;
            table.extend(slice(sectors, number(list, 0, 4)? * size, size)?);
            list = &list[4..];
        }
        let mut file = Compound { sectors, size, table, small_table: Vec::new(), directory: Vec::new(), memory };
        (file.directory, file.small_table) = (file.long(number(bytes, 48, 4)?)?, file.long(number(bytes, 60, 4)?)?);
        Ok(file)
    }

    /// The entry of a stream in the top folder. An embedded document has the same names further down.
    pub fn find(&self, name: &str) -> Result<Option<&[u8]>> {
        let name = Vec::from_iter(name.encode_utf16().chain([0]).flat_map(u16::to_le_bytes));
        let mut left = vec![number(&self.directory, 76, 4)?];
        for _ in 0..=self.directory.len() / ENTRY_BYTES {
            left.retain(|at| *at < FIRST_MARK);
            let Some(at) = left.pop() else { return Ok(None) };
            self.memory.meter.spend(ENTRY_BYTES + left.len())?;
            let entry = slice(&self.directory, at * ENTRY_BYTES, ENTRY_BYTES)?;
            if entry[..name.len()].eq_ignore_ascii_case(&name) {
                return Ok(Some(entry));
            }
            left.extend([number(entry, 68, 4)?, number(entry, 72, 4)?]);
        }
        Err(damaged("its directory runs in a circle"))
    }

    pub fn stream(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.find(name)? else { return Ok(None) };
        let (first, len) = (number(entry, 116, 4)?, number(entry, 120, 4)?);
        let mut bytes = match len {
            LONG_STREAM.. => self.long(first)?,
            _ => self.chain(first, &self.small_table, &self.long(number(&self.directory, 116, 4)?)?, SMALL_SECTOR)?,
        };
        bytes.truncate(slice(&bytes, 0, len)?.len());
        Ok(Some(bytes))
    }

    fn long(&self, first: usize) -> Result<Vec<u8>> {
        self.chain(first, &self.table, self.sectors, self.size)
    }

    fn chain(&self, mut next: usize, table: &[u8], sectors: &[u8], size: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while next < FIRST_MARK {
            if bytes.len() > sectors.len() {
                return Err(damaged("its sectors run in a circle"));
            }
            self.memory.grow(size).and_then(|()| self.memory.meter.spend(size))?;
            // Some programs do not fill the last sector.
            bytes.extend(slice(sectors, next * size, size.min(sectors.len().saturating_sub(next * size).max(1)))?);
            next = number(table, next * 4, 4)?;
        }
        Ok(bytes)
    }
}
