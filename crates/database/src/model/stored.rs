//! A model's files as rows of a table: laid end to end, and cut into numbered pieces.
//!
//! Pieces are small so that a group of them is, since storage loads, saves and compresses a group at a time.

use std::cell::RefCell;
use std::sync::Arc;

use arrow_array::builder::BinaryViewBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use weir_link::model::ModelFiles;
use weir_storage::{GROUP_ROWS, LockMode, Slice, Snapshot, Table, TableDefinition, TableId, WriteError};
use weir_types::{Budget, Error, Interrupt, Purpose, Reservation, Result, Type, error};

use crate::session::Session;

/// Every piece but the last has this size, so it is a part of the stored format.
const PIECE: usize = 512;
const GROUP_BYTES: usize = GROUP_ROWS * PIECE;
/// So many pieces are decoded at once.
const SLICE_ROWS: usize = 1024;

/// Fills a new table.
pub(super) struct Writer {
    id: TableId,
    table: Table,
    files: Vec<(String, u64)>,
    /// The bytes that are in no row yet.
    waiting: Vec<u8>,
    pieces: usize,
    memory: Reservation,
}

pub(super) struct StoredFiles {
    files: Vec<(String, u64)>,
    slices: Vec<Slice>,
    /// By the number of a piece, its slice and its row in that.
    places: Vec<Option<(u32, u32)>>,
    /// The slice that was read last, with its pieces.
    open: RefCell<Option<(u32, ArrayRef)>>,
    _memory: Reservation,
}

impl Writer {
    pub fn new(session: &mut Session) -> Result<Writer> {
        let (id, memory) = (TableId(session.new_id().0), session.shared.budget.lasting(Purpose::Write));
        session.note_write();
        session.storage().create_table(id, TableDefinition::table(vec![Type::Int8, Type::Bytea]))?;
        let table = session.storage().table(id, LockMode::RowExclusive)?;
        Ok(Writer { id, table, files: Vec::new(), waiting: Vec::new(), pieces: 0, memory })
    }

    pub fn begin_file(&mut self, name: &str) {
        self.files.push((name.to_owned(), 0));
    }

    pub fn write(&mut self, session: &mut Session, mut bytes: &[u8]) -> Result<()> {
        self.files.last_mut().ok_or_else(|| Error::internal("bytes belong to no file"))?.1 += bytes.len() as u64;
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(GROUP_BYTES - self.waiting.len()));
            // They are copied into an array, and that into the log.
            self.memory.fit(3 * (self.waiting.len() + now.len()))?;
            self.waiting.extend_from_slice(now);
            if self.waiting.len() == GROUP_BYTES {
                self.flush(session)?;
            }
            bytes = later;
        }
        Ok(())
    }

    /// Also gives the table's id.
    pub fn finish(mut self, session: &mut Session) -> Result<(TableId, StoredFiles)> {
        self.flush(session)?;
        let (snapshot, context) = (session.storage().latest(), &session.context);
        Ok((self.id, StoredFiles::open(self.table, snapshot, &self.files, &session.shared.budget, &context.interrupt)?))
    }

    fn flush(&mut self, session: &mut Session) -> Result<()> {
        session.context.interrupt.check()?;
        let (first, mut pieces) = (self.pieces as i64, BinaryViewBuilder::new());
        self.waiting.chunks(PIECE).for_each(|piece| pieces.append_value(piece));
        self.pieces += self.waiting.len().div_ceil(PIECE);
        self.waiting.clear();
        let numbers = Int64Array::from_iter_values(first..self.pieces as i64);
        let arrays = vec![Arc::new(numbers) as ArrayRef, Arc::new(pieces.finish())];
        session.storage().append(&self.table, arrays).map_err(WriteError::of_unindexed)
    }
}

impl StoredFiles {
    pub fn open(
        table: Table,
        snapshot: Snapshot,
        files: &[(String, u64)],
        budget: &Budget,
        interrupt: &Interrupt,
    ) -> Result<StoredFiles> {
        let count = files.iter().map(|(_, size)| *size as usize).sum::<usize>().div_ceil(PIECE);
        let mut memory = budget.lasting(Purpose::View);
        memory.fit(count * size_of::<Option<(u32, u32)>>())?;
        let slices = Vec::from_iter(table.parts(&snapshot).iter().flat_map(|part| part.slices(SLICE_ROWS)));
        let mut places = vec![None; count];
        for (at, slice) in (0u32..).zip(&slices) {
            interrupt.check()?;
            let numbers = slice.read(0, None)?;
            for (row, number) in (0u32..).zip(numbers.as_primitive_opt::<Int64Type>().ok_or_else(damaged)?.values()) {
                *places.get_mut(*number as usize).ok_or_else(damaged)? = Some((at, row));
            }
        }
        Ok(StoredFiles { files: files.to_vec(), slices, places, open: RefCell::default(), _memory: memory })
    }

    fn pieces(&self, slice: u32) -> Result<ArrayRef> {
        let known = self.open.take().filter(|(at, _)| *at == slice).map(|(_, pieces)| pieces);
        let pieces = known.map_or_else(|| self.slices[slice as usize].read(1, None), Ok)?;
        self.open.replace(Some((slice, pieces.clone())));
        Ok(pieces)
    }

    pub fn into_list(self) -> Vec<(String, u64)> {
        self.files
    }
}

impl ModelFiles for StoredFiles {
    fn size(&self, name: &str) -> Option<u64> {
        self.files.iter().find(|(own, _)| own == name).map(|(_, size)| *size)
    }

    fn read(&self, name: &str, offset: u64, mut into: &mut [u8]) -> Result<()> {
        let start: u64 = self.files.iter().take_while(|(own, _)| own != name).map(|(_, size)| size).sum();
        let mut at = (start + offset) as usize;
        while !into.is_empty() {
            let (slice, row) = self.places.get(at / PIECE).copied().flatten().ok_or_else(damaged)?;
            let pieces = self.pieces(slice)?;
            let piece = pieces.as_binary_view_opt().ok_or_else(damaged)?.value(row as usize);
            let rest = piece.get(at % PIECE..).filter(|rest| !rest.is_empty()).ok_or_else(damaged)?;
            let (now, later) = into.split_at_mut(into.len().min(rest.len()));
            now.copy_from_slice(&rest[..now.len()]);
            (at, into) = (at + now.len(), later);
        }
        Ok(())
    }
}

fn damaged() -> Error {
    error!(DATA_CORRUPTED, "the stored weights of a model cannot be read")
}
