//! A transaction's log record: its operations, encoded as they happen.
//!
//! Once the record outgrows a part, it goes to the log in pieces, cut anywhere. So a transaction of any size needs
//! little memory here, and its commit frame, which is queued under the commit lock, is small.

use std::time::Duration;

use weir_types::stored::{self, get_bytes, get_varint, put_bytes, put_varint};
use weir_types::{Error, Result, Timestamp, Type, Value};

use super::{Description, columns, get_byte, get_list, get_number, get_retention, malformed};
use crate::log::Log;
use crate::rows::Base;
use crate::{Position, Row, RowId, Table, TableDefinition, TableId};

/// Checksumming this much holds the log's latch for a few microseconds.
pub const PART_BYTES: usize = 64 << 10;

const CREATE: u8 = 1;
const DROP: u8 = 2;
const TRUNCATE: u8 = 3;
const RETAIN: u8 = 4;
const INSERT: u8 = 5;
const UPDATE: u8 = 6;
const DELETE: u8 = 7;
const LOAD: u8 = 8;
const PUT_OBJECT: u8 = 9;
const DELETE_OBJECT: u8 = 10;
const ADD_COLUMN: u8 = 20;
const DROP_COLUMN: u8 = 21;
const REDEFINE: u8 = 23;

pub struct Redo {
    transaction: u64,
    /// What has not gone to the log yet.
    bytes: Vec<u8>,
    has_parts: bool,
    /// Why a part could not be logged.
    spoilt: Option<Error>,
}

/// What starts a commit frame's payload.
pub struct CommitHeader {
    pub time: Timestamp,
    pub next_id: u32,
    /// The transaction whose parts come before the rest of the payload, or 0.
    pub parts_of: u64,
}

pub enum Operation<'a> {
    Create(Description),
    Object(u32, Option<&'a [u8]>),
    Edit(TableId, Edit),
}

pub enum Edit {
    Drop,
    Truncate,
    Retain(Option<Duration>),
    Insert(RowId, Row),
    /// `None` deletes the row.
    Replace(RowId, Option<Row>),
    /// The group's base follows, and only its table can read it.
    Load(u32),
    AddColumn(Type, Value),
    DropColumn(usize),
    Redefine(TableDefinition),
}

impl Redo {
    pub fn new(transaction: u64) -> Redo {
        Redo { transaction, bytes: Vec::with_capacity(256), has_parts: false, spoilt: None }
    }

    pub fn add(&mut self, log: &Log, encode: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        self.check_whole()?;
        encode(&mut self.bytes);
        if self.bytes.len() >= PART_BYTES {
            self.has_parts = true;
            let logged = self.bytes.chunks(PART_BYTES).try_for_each(|part| log.append_part(self.transaction, part));
            self.bytes.clear();
            self.spoilt = logged.err();
        }
        self.check_whole()
    }

    pub fn commit(&self, log: &Log, position: Position, time: Timestamp, next_id: u32) -> Result<()> {
        self.check_whole()?;
        let parts_of = if self.has_parts { self.transaction } else { 0 };
        let pieces = [&time.0.to_le_bytes()[..], &next_id.to_le_bytes(), &parts_of.to_le_bytes(), &self.bytes];
        log.append_commit(position, parts_of, &pieces)
    }

    pub fn abandon(&self, log: &Log) {
        if self.has_parts {
            log.abandon_parts(self.transaction);
        }
    }

    fn check_whole(&self) -> Result<()> {
        self.spoilt.clone().map_or(Ok(()), Err)
    }
}

impl CommitHeader {
    pub fn get(input: &mut &[u8]) -> Result<CommitHeader> {
        fn chunk<const N: usize>(input: &mut &[u8]) -> Result<[u8; N]> {
            input.split_off(..N).and_then(|bytes| bytes.try_into().ok()).ok_or_else(malformed)
        }
        Ok(CommitHeader {
            time: Timestamp(i64::from_le_bytes(chunk(input)?)),
            next_id: u32::from_le_bytes(chunk(input)?),
            parts_of: u64::from_le_bytes(chunk(input)?),
        })
    }
}

impl<'a> Operation<'a> {
    pub fn get(input: &mut &'a [u8]) -> Result<Operation<'a>> {
        let tag = get_byte(input)?;
        if tag == CREATE {
            return Description::get(input).map(Operation::Create);
        }
        let id = get_number(input)?;
        let edit = match tag {
            PUT_OBJECT => return Ok(Operation::Object(id, Some(get_bytes(input)?))),
            DELETE_OBJECT => return Ok(Operation::Object(id, None)),
            DROP => Edit::Drop,
            TRUNCATE => Edit::Truncate,
            RETAIN => Edit::Retain(get_retention(input)?),
            INSERT => Edit::Insert(RowId(get_varint(input)?), get_list(input, stored::decode)?),
            UPDATE => Edit::Replace(RowId(get_varint(input)?), Some(get_list(input, stored::decode)?)),
            DELETE => Edit::Replace(RowId(get_varint(input)?), None),
            LOAD => Edit::Load(get_number(input)?),
            ADD_COLUMN => Edit::AddColumn(super::get_type(input)?, stored::decode(input)?),
            DROP_COLUMN => Edit::DropColumn(get_number(input)?),
            REDEFINE => Edit::Redefine(Description::get(input)?.definition),
            _ => return Err(malformed()),
        };
        Ok(Operation::Edit(TableId(id), edit))
    }
}

pub fn put_create(table: &Table, out: &mut Vec<u8>) {
    out.push(CREATE);
    Description::put(table, out);
}

pub fn put_drop(table: TableId, out: &mut Vec<u8>) {
    start(DROP, table.0, out);
}

pub fn put_truncate(table: TableId, out: &mut Vec<u8>) {
    start(TRUNCATE, table.0, out);
}

pub fn put_retention(table: TableId, retain: Option<Duration>, out: &mut Vec<u8>) {
    super::put_retention(retain, start(RETAIN, table.0, out));
}

pub fn put_add_column(table: TableId, ty: Type, fill: &Value, out: &mut Vec<u8>) {
    super::put_type(ty, start(ADD_COLUMN, table.0, out));
    stored::encode(fill, out);
}

pub fn put_drop_column(table: TableId, column: usize, out: &mut Vec<u8>) {
    put_varint(column as u64, start(DROP_COLUMN, table.0, out));
}

pub fn put_redefine(table: &Table, out: &mut Vec<u8>) {
    Description::put(table, start(REDEFINE, table.id().0, out));
}

pub fn put_insert(table: TableId, id: RowId, row: &[Value], out: &mut Vec<u8>) {
    put_row(id, row, start(INSERT, table.0, out));
}

pub fn put_update(table: TableId, id: RowId, row: &[Value], out: &mut Vec<u8>) {
    put_row(id, row, start(UPDATE, table.0, out));
}

pub fn put_delete(table: TableId, id: RowId, out: &mut Vec<u8>) {
    put_varint(id.0, start(DELETE, table.0, out));
}

pub fn put_load(table: &Table, group: u32, base: &Base, out: &mut Vec<u8>) {
    put_varint(group.into(), start(LOAD, table.id().0, out));
    columns::put_base(base, table.definition().columns.len(), out);
}

pub fn put_object(id: u32, bytes: Option<&[u8]>, out: &mut Vec<u8>) {
    start(if bytes.is_some() { PUT_OBJECT } else { DELETE_OBJECT }, id, out);
    bytes.into_iter().for_each(|bytes| put_bytes(bytes, out));
}

fn start(tag: u8, id: u32, out: &mut Vec<u8>) -> &mut Vec<u8> {
    out.push(tag);
    put_varint(id.into(), out);
    out
}

fn put_row(id: RowId, row: &[Value], out: &mut Vec<u8>) {
    put_varint(id.0, out);
    put_varint(row.len() as u64, out);
    row.iter().for_each(|value| stored::encode(value, out));
}
