//! The manifest: what a checkpoint holds, where in the data files that lies, and where the log takes over.

use std::collections::BTreeMap;
use std::sync::Arc;

use weir_types::stored::{get_bytes, get_signed, get_varint, put_bytes, put_signed, put_varint};
use weir_types::{Result, Timestamp};

use super::frame::Address;
use super::watermark::{get_turns, put_turns};
use super::{Description, FileKind, HEADER_BYTES, Header, damaged, get_byte, get_list, get_number};
use crate::sequence::SavedSequence;
use crate::watermark::Turns;
use crate::{Marks, Position, Table};

/// `T` is a [`Table`] for writing, and a [`Description`] after reading.
pub struct Manifest<T> {
    /// See [`Header::origin`].
    pub origin: Timestamp,
    /// Counts checkpoints, and names this one's data file.
    pub number: u32,
    pub position: Position,
    pub time: Timestamp,
    pub next_id: u32,
    /// The first frame that a commit after `position` may need.
    pub log_start: Address,
    /// The log was durable up to here.
    pub log_durable: Address,
    pub objects: BTreeMap<u32, Arc<[u8]>>,
    pub sequences: Vec<SavedSequence>,
    /// A view comes after its inputs.
    pub tables: Vec<Entry<T>>,
}

pub struct Entry<T> {
    pub table: T,
    pub last_offset: u64,
    /// Stored only for a stream that has a watermark.
    pub marks: Marks,
    /// Likewise.
    pub turns: Turns,
    pub groups: Vec<(u32, GroupExtents)>,
    /// What a live view's follower has saved. A change stream has an empty one if it has missed changes for good.
    pub state: Option<Extent>,
}

#[derive(Clone)]
pub struct GroupExtents {
    pub slots: Extent,
    /// `None` for a dropped column. Columns that were added since the group was written are left out.
    pub columns: Vec<Option<Extent>>,
}

/// Some bytes of a data file.
#[derive(Clone, Copy)]
pub struct Extent {
    pub file: u32,
    pub offset: u64,
    pub len: u64,
    pub checksum: u32,
}

impl<T> Manifest<T> {
    pub fn extents(&self) -> impl Iterator<Item = &Extent> {
        self.tables.iter().flat_map(|entry| entry.groups.iter().flat_map(|(_, group)| group.iter()).chain(&entry.state))
    }
}

impl Manifest<Table> {
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = FileKind::Manifest.header(Header { origin: self.origin, ..Header::default() });
        let out = &mut bytes;
        put_varint(self.number.into(), out);
        put_varint(self.position.0, out);
        put_signed(self.time.0, out);
        put_varint(self.next_id.into(), out);
        put_varint(self.log_start.to_number(), out);
        put_varint(self.log_durable.to_number(), out);
        put_varint(self.objects.len() as u64, out);
        for (id, object) in &self.objects {
            put_varint((*id).into(), out);
            put_bytes(object, out);
        }
        put_varint(self.sequences.len() as u64, out);
        self.sequences.iter().for_each(|sequence| sequence.put(out));
        put_varint(self.tables.len() as u64, out);
        for entry in &self.tables {
            Description::put(&entry.table, out);
            put_varint(entry.last_offset, out);
            if entry.table.event_time().is_some() {
                entry.marks.put(out);
                put_turns(&entry.turns, out);
            }
            put_varint(entry.groups.len() as u64, out);
            for (number, group) in &entry.groups {
                put_varint((*number).into(), out);
                group.slots.put(out);
                put_varint(group.columns.len() as u64, out);
                group.columns.iter().for_each(|column| Extent::put_optional(*column, out));
            }
            Extent::put_optional(entry.state, out);
        }
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        bytes
    }
}

impl Manifest<Description> {
    pub fn decode(bytes: &[u8]) -> Result<Manifest<Description>> {
        let Header { origin, .. } = FileKind::Manifest.check_header(0, bytes)?;
        let name = FileKind::Manifest.name(0);
        let whole = bytes.split_last_chunk().filter(|(body, sum)| crc32c::crc32c(body) == u32::from_le_bytes(**sum));
        let body = whole.and_then(|(body, _)| body.get(HEADER_BYTES..));
        let damage = |reason: &str| {
            damaged(&name, format_args!("between byte {HEADER_BYTES} and byte {}, {reason}", bytes.len()))
        };
        let mut body = body.ok_or_else(|| damage("the checksum is wrong"))?;
        Manifest::get(origin, &mut body).map_err(|error| damage(&error.message))
    }

    fn get(origin: Timestamp, input: &mut &[u8]) -> Result<Manifest<Description>> {
        Ok(Manifest {
            origin,
            number: get_number(input)?,
            position: Position(get_varint(input)?),
            time: Timestamp(get_signed(input)?),
            next_id: get_number(input)?,
            log_start: Address::of_number(get_varint(input)?),
            log_durable: Address::of_number(get_varint(input)?),
            objects: get_list(input, |input| Ok((get_number(input)?, get_bytes(input)?.into())))?,
            sequences: get_list(input, SavedSequence::get)?,
            tables: get_list(input, |input| {
                let table = Description::get(input)?;
                Ok(Entry {
                    last_offset: get_varint(input)?,
                    marks: if table.event_time.is_some() { Marks::get(input)? } else { Marks::default() },
                    turns: if table.event_time.is_some() { get_turns(input)? } else { Turns::new() },
                    table,
                    groups: get_list(input, |input| Ok((get_number(input)?, GroupExtents::get(input)?)))?,
                    state: Extent::get_optional(input)?,
                })
            })?,
        })
    }
}

impl GroupExtents {
    pub fn iter(&self) -> impl Iterator<Item = &Extent> {
        self.columns.iter().flatten().chain([&self.slots])
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Extent> {
        self.columns.iter_mut().flatten().chain([&mut self.slots])
    }

    fn get(input: &mut &[u8]) -> Result<GroupExtents> {
        Ok(GroupExtents { slots: Extent::get(input)?, columns: get_list(input, Extent::get_optional)? })
    }
}

impl Extent {
    fn put_optional(extent: Option<Extent>, out: &mut Vec<u8>) {
        out.push(u8::from(extent.is_some()));
        extent.iter().for_each(|extent| extent.put(out));
    }

    fn get_optional(input: &mut &[u8]) -> Result<Option<Extent>> {
        (get_byte(input)? != 0).then(|| Extent::get(input)).transpose()
    }

    fn put(&self, out: &mut Vec<u8>) {
        [self.file.into(), self.offset, self.len, self.checksum.into()]
            .into_iter()
            .for_each(|field| put_varint(field, out));
    }

    fn get(input: &mut &[u8]) -> Result<Extent> {
        Ok(Extent {
            file: get_number(input)?,
            offset: get_varint(input)?,
            len: get_varint(input)?,
            checksum: get_number(input)?,
        })
    }
}
