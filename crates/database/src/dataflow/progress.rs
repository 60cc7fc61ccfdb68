//! The table in which a dataflow keeps where each lane stands, and the rows of its windows.
//!
//! A lane has one **header** row, which each of its commits replaces. The rows that one commit has added to a window are
//! **chunks**, which go once all their rows have left it. So a commit costs what it has changed, whatever the size of
//! the window. `docs/storage-format.md` has the layout.

use std::collections::BTreeMap;

use weir_plan::ObjectId;
use weir_storage::{
    Locked, Position, Row, RowId, RowLock, Snapshot, Store, Table, TableDefinition, Transaction, Wait, WriteError,
};
use weir_types::stored::{get_signed, get_str, get_varint, put_bytes, put_signed, put_varint};
use weir_types::{Error, Result, Timestamp, Type, Value, error};

use super::intake::Cursor;
use super::verdict;
use super::window::Extent;
use crate::catalog::Dataflow;

/// The lane; 0 for its header, or the id of a window; the contents.
const COLUMNS: [Type; 3] = [Type::Int8, Type::Int8, Type::Bytea];
const HEADER: u32 = 0;
const VERSION: u64 = 1;

/// All of a lane's state but the rows of its windows.
#[derive(Clone, Default)]
pub struct Header {
    pub cursor: Cursor,
    /// The latest time that no batch is still to come before.
    pub clock: Timestamp,
    /// When each timer was last due.
    pub timers: BTreeMap<String, Timestamp>,
    pub windows: BTreeMap<u32, Extent>,
}

/// What one lane has stored.
#[derive(Default)]
pub struct Stored {
    pub row: Option<RowId>,
    pub header: Header,
    /// Each with its window.
    pub chunks: Vec<(u32, RowId, Value)>,
}

pub fn create_tables(transaction: &mut Transaction, dataflow: &Dataflow) -> Result<()> {
    transaction.create_table(dataflow.progress, TableDefinition::table(COLUMNS.into()))?;
    transaction.create_table(dataflow.verdicts, TableDefinition::table(verdict::COLUMNS.into())).map(drop)
}

/// The last batch that the lanes have dealt with, if that is the same for all, and none has begun the next.
pub fn shared_position(dataflow: &Dataflow, store: &Store, snapshot: &Snapshot) -> Result<Option<Position>> {
    let cursors = cursors(dataflow, store, snapshot)?;
    let done = cursors.first().map(|cursor| cursor.done);
    Ok(done.filter(|done| cursors.iter().all(|cursor| cursor.done == *done && cursor.offsets.is_empty())))
}

/// By lane.
pub fn cursors(dataflow: &Dataflow, store: &Store, snapshot: &Snapshot) -> Result<Vec<Cursor>> {
    let mut cursors = vec![Cursor::default(); dataflow.lanes];
    let Some(table) = store.table(dataflow.progress) else { return Ok(cursors) };
    let mut scan = table.scan(snapshot);
    while let Some(record) = scan.advance()? {
        let [lane, part] = [0, 1].map(|at| record.get(at).as_int().unwrap_or_default());
        if let Some(cursor) = cursors.get_mut(lane as usize).filter(|_| part == i64::from(HEADER)) {
            *cursor = Header::decode(&record.get(2))?.cursor;
        }
    }
    Ok(cursors)
}

pub fn load(table: &Table, lane: usize, snapshot: &Snapshot) -> Result<Stored> {
    let (mut scan, mut stored) = (table.scan(snapshot), Stored::default());
    while let Some(record) = scan.advance()? {
        match record.get(1).as_int().unwrap_or_default() as u32 {
            _ if record.get(0).as_int() != Some(lane as i64) => {}
            HEADER => (stored.row, stored.header) = (Some(record.id()), Header::decode(&record.get(2))?),
            window => stored.chunks.push((window, record.id(), record.get(2))),
        }
    }
    Ok(stored)
}

impl Header {
    /// In place of the row that it has, if any.
    pub fn save(&self, transaction: &mut Transaction, table: &Table, lane: usize, row: Option<RowId>) -> Result<RowId> {
        let (mut bytes, Cursor { done, begun, offsets }) = (Vec::new(), &self.cursor);
        let out = &mut bytes;
        [VERSION, done.0, begun.0, offsets.len() as u64].into_iter().for_each(|number| put_varint(number, out));
        for (stream, offset) in offsets {
            put_varint(stream.0.into(), out);
            put_signed(*offset, out);
        }
        put_signed(self.clock.0, out);
        put_varint(self.timers.len() as u64, out);
        for (name, last) in &self.timers {
            put_bytes(name.as_bytes(), out);
            put_signed(last.0, out);
        }
        put_varint(self.windows.len() as u64, out);
        for (id, Extent { entered, reach, end, low, is_quiet }) in &self.windows {
            put_varint((*id).into(), out);
            [*entered, *reach, *end, *low, (*is_quiet).into()].into_iter().for_each(|number| put_signed(number, out));
        }
        write(transaction, table, row, part(lane, HEADER, &bytes))
    }

    fn decode(stored: &Value) -> Result<Header> {
        let (input, mut header) = (&mut stored.as_bytes().ok_or_else(damaged)?, Header::default());
        if get_varint(input)? != VERSION {
            return Err(damaged().with_hint("A newer version of Weir may have written it."));
        }
        (header.cursor.done, header.cursor.begun) = (Position(get_varint(input)?), Position(get_varint(input)?));
        for _ in 0..get_varint(input)? {
            header.cursor.offsets.push((ObjectId(get_varint(input)? as u32), get_signed(input)?));
        }
        header.clock = Timestamp(get_signed(input)?);
        for _ in 0..get_varint(input)? {
            header.timers.insert(get_str(input)?.to_owned(), Timestamp(get_signed(input)?));
        }
        for _ in 0..get_varint(input)? {
            let id = get_varint(input)? as u32;
            let [entered, reach, end, low, quiet] = std::array::from_fn(|_| get_signed(input));
            header
                .windows
                .insert(id, Extent { entered: entered?, reach: reach?, end: end?, low: low?, is_quiet: quiet? != 0 });
        }
        Ok(header)
    }
}

pub fn part(lane: usize, part: u32, bytes: &[u8]) -> Row {
    [Value::Int(lane as i64), Value::Int(part.into()), Value::Bytea(bytes.into())].into()
}

/// Adds a row, or replaces one.
pub fn write(transaction: &mut Transaction, table: &Table, old: Option<RowId>, row: Row) -> Result<RowId> {
    let written = match old {
        Some(id) => lock(transaction, table, id)
            .map_err(Into::into)
            .and_then(|()| transaction.update(table, id, row))
            .map(|()| id),
        None => transaction.insert(table, row),
    };
    written.map_err(WriteError::of_unindexed)
}

pub fn erase(transaction: &mut Transaction, table: &Table, id: RowId) -> Result<()> {
    lock(transaction, table, id).and_then(|()| transaction.delete(table, id))
}

pub fn damaged() -> Error {
    error!(DATA_CORRUPTED, "the stored state of a dataflow cannot be read")
}

/// Compaction has given the rows other ids, so the lane must read them again.
pub fn moved() -> Error {
    error!(OBJECT_IN_USE, "the stored state of a dataflow has moved")
}

fn lock(transaction: &mut Transaction, table: &Table, id: RowId) -> Result<()> {
    let snapshot = transaction.latest();
    table.fetch(&snapshot, id).ok_or_else(moved)?;
    match transaction.lock_row(table, &snapshot, id, RowLock::Update, Wait::Block)? {
        Locked::Unchanged(_) => Ok(()),
        _ => Err(moved()),
    }
}
