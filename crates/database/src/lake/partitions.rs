//! Rows that wait to be written, by the `key=value` folder that each belongs in.
//!
//! They are kept in their stored form, in memory or else in one temporary file, until all have come. Then the folders are
//! written one after the other. So there is one writer at a time and one file in each folder, however many those are and
//! in whatever order the rows come.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use weir_files::Folder;
use weir_types::stored::{decode, encode};
use weir_types::{Crew, Reservation, Result, Type, Value, error};

use crate::files::io_error;

pub const MOST_PARTITIONS: usize = 100_000;
const MOST_HELD: usize = 32 << 20;
/// Most file systems take no longer name, and S3 no path of over 1,024 bytes.
const LONGEST_NAME: usize = 255;
const LONGEST_PATH: usize = 768;
const PARTITION_BYTES: usize = 256;

pub struct Partitions {
    /// Those that the files have.
    pub columns: Vec<(String, Type)>,
    /// The others, each with its place in a row.
    keys: Vec<(String, usize)>,
    /// By the path of their folder, which is empty or ends with `/`.
    folders: BTreeMap<String, Rows>,
    spill: Option<File>,
    spilled: u64,
    held: usize,
    /// What stays in memory when the rows are spilled.
    lasting: usize,
    crew: Crew,
    memory: Reservation,
}

#[derive(Default)]
struct Rows {
    spilled: Vec<Range<u64>>,
    held: Vec<u8>,
    bytes: usize,
}

impl Partitions {
    /// `keys` are the names of some of the `columns`.
    pub fn new(columns: &[(&str, Type)], keys: &[&str], crew: &Crew) -> Result<Partitions> {
        let key = |(before, name): (usize, &&str)| match Vec::from_iter(
            (0..columns.len()).filter(|at| columns[*at].0 == *name),
        )[..]
        {
            _ if keys[..before].contains(name) => {
                Err(error!(DUPLICATE_COLUMN, "partition column \"{name}\" specified more than once"))
            }
            [at] => Ok(((*name).to_owned(), at)),
            [] => {
                let error = error!(UNDEFINED_COLUMN, "partition column \"{name}\" does not exist");
                Err(error.suggesting(name, columns.iter().map(|(name, _)| *name)))
            }
            _ => Err(error!(AMBIGUOUS_COLUMN, "partition column \"{name}\" is ambiguous")),
        };
        let own = columns.iter().filter(|(name, _)| !keys.contains(name));
        let (columns, keys) = (
            Vec::from_iter(own.map(|(name, ty)| ((*name).to_owned(), *ty))),
            keys.iter().enumerate().map(key).collect::<Result<_>>()?,
        );
        if columns.is_empty() {
            return Err(error!(INVALID_PARAMETER_VALUE, "the files would have no columns")
                .with_detail("A partition column is only in the names of the folders."));
        }
        let (folders, spill, spilled, held, lasting) = Default::default();
        let (crew, memory) = (crew.clone(), crew.budget.reservation());
        Ok(Partitions { columns, keys, folders, spill, spilled, held, lasting, crew, memory })
    }

    /// Gives the bytes that the row's folder has now. After an error of class 22 it is as it was.
    pub fn push(&mut self, row: &[Value]) -> Result<usize> {
        let mut folder = String::new();
        for (key, at) in &self.keys {
            let start = folder.len();
            Folder::write(key, &row[*at], &mut folder);
            if folder.len() - start - 1 > LONGEST_NAME || folder.len() > LONGEST_PATH {
                return Err(error!(
                    STRING_DATA_RIGHT_TRUNCATION,
                    "a value of \"{key}\" is too long for a folder's name"
                )
                .with_detail(format!("It starts: {}", &folder[start..folder.floor_char_boundary(start + 80)])));
            }
        }
        if !self.folders.contains_key(&folder) {
            if self.folders.len() == MOST_PARTITIONS {
                return Err(error!(PROGRAM_LIMIT_EXCEEDED, "there are more than {MOST_PARTITIONS} partitions"));
            }
            self.lasting += PARTITION_BYTES + folder.len();
        }
        let rows = self.folders.entry(folder).or_default();
        let before = rows.held.len();
        let own = row.iter().enumerate().filter(|(at, _)| self.keys.iter().all(|(_, key)| key != at));
        own.for_each(|(_, value)| encode(value, &mut rows.held));
        let more = rows.held.len() - before;
        (rows.bytes, self.held) = (rows.bytes + more, self.held + more);
        let bytes = rows.bytes;
        if self.held > MOST_HELD.min(self.crew.budget.limit() / 32) {
            self.spill()?;
        }
        // A vector may be half empty.
        self.memory.fit(self.lasting + 2 * self.held).map(|()| bytes)
    }

    /// In order.
    pub fn folders(&self) -> impl ExactSizeIterator<Item = &str> {
        self.folders.keys().map(String::as_str)
    }

    /// Visits a folder's rows in the order in which they came, and counts them.
    pub fn rows(&self, folder: &str, visit: &mut dyn FnMut(&[Value]) -> Result<()>) -> Result<u64> {
        let Some(rows) = self.folders.get(folder) else { return Ok(0) };
        let (mut row, mut count) = (vec![Value::Null; self.columns.len()], 0u64);
        let mut take = |mut bytes: &[u8]| {
            while !bytes.is_empty() {
                row.iter_mut().try_for_each(|slot| decode(&mut bytes).map(|value| *slot = value))?;
                count += 1;
                visit(&row)
                    .and_then(|()| if count.is_multiple_of(1024) { self.crew.interrupt.check() } else { Ok(()) })?;
            }
            Ok::<_, weir_types::Error>(())
        };
        for (range, spill) in rows.spilled.iter().filter_map(|range| Some((range, self.spill.as_ref()?))) {
            let _memory = self.crew.budget.reserve((range.end - range.start) as usize)?;
            let mut bytes = vec![0; (range.end - range.start) as usize];
            spill.read_exact_at(&mut bytes, range.start).map_err(failed)?;
            take(&bytes)?;
        }
        take(&rows.held).map(|()| count)
    }

    fn spill(&mut self) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(tempfile::tempfile().map_err(failed)?),
        };
        for rows in self.folders.values_mut().filter(|rows| !rows.held.is_empty()) {
            let (bytes, start) = (std::mem::take(&mut rows.held), self.spilled);
            spill.write_all_at(&bytes, start).map_err(failed)?;
            self.spilled += bytes.len() as u64;
            rows.spilled.push(start..self.spilled);
            self.lasting += 2 * size_of::<Range<u64>>();
        }
        self.held = 0;
        Ok(())
    }
}

fn failed(cause: std::io::Error) -> weir_types::Error {
    io_error("keep rows in a temporary file", &cause)
}
