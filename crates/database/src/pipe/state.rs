//! What a pipe stores: values by key, in a table of its own, so that they commit with the rows that it writes.
//!
//! Each value starts with the version of its own layout. `docs/storage-format.md` lists them.

use hashbrown::HashMap;
use weir_plan::ObjectId;
use weir_storage::{
    LockMode, Position, Record, RowId, RowLock, Store, Table, TableDefinition, TableId, Transaction, Wait, WriteError,
};
use weir_types::stored::{get_signed, put_signed};
use weir_types::{Error, Interrupt, Result, Type, Value, error};

use super::Worker;
use crate::catalog::Pipe;
use crate::session::Session;

const COLUMNS: [Type; 2] = [Type::Text, Type::Bytea];
const LARGEST_POSITION: usize = 4 << 10;
const NUMBERS_VERSION: u8 = 1;

/// Where each key's row was last seen. Compaction moves rows, so it is only a hint.
#[derive(Default)]
pub(super) struct Places(Option<HashMap<String, RowId>>);

pub fn create_state(transaction: &mut Transaction, id: TableId) -> Result<()> {
    transaction.create_table(id, TableDefinition::table(COLUMNS.into())).map(drop)
}

/// Stores numbers for a pipe that this transaction is creating.
pub fn seed_numbers(session: &mut Session, pipe: &Pipe, key: &str, numbers: &[i64]) -> Result<()> {
    seed(session, pipe, key, &encode(numbers))
}

/// Likewise, any value.
pub(super) fn seed(session: &mut Session, pipe: &Pipe, key: &str, value: &[u8]) -> Result<()> {
    let (transaction, row) = (session.storage(), [key.into(), Value::Bytea(value.into())]);
    let table = transaction.table(pipe.state, LockMode::RowExclusive)?;
    transaction.insert(&table, row.into()).map(drop).map_err(WriteError::of_unindexed)
}

/// These begin a transaction if there is none. None may be called within [`Worker::attempt`].
impl Worker {
    pub fn load(&mut self, key: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.find(key)?.1.map(|record| record.get(1).as_bytes().unwrap_or_default().to_vec()))
    }

    /// Those that start with `prefix`, in order.
    pub fn keys(&mut self, prefix: &str) -> Result<Vec<String>> {
        self.find(prefix)?;
        let all = self.places.0.iter().flat_map(HashMap::keys);
        let mut keys = Vec::from_iter(all.filter(|key| key.starts_with(prefix)).cloned());
        keys.sort_unstable();
        Ok(keys)
    }

    pub fn save(&mut self, key: &str, value: &[u8]) -> Result<()> {
        let ((table, old), row) = (self.find_to_change(key)?, [key.into(), Value::Bytea(value.into())].into());
        let transaction = self.session.storage();
        // Whatever reads streams must get on at the memory limit too, since that is what frees their rows.
        transaction.set_making_room(!self.pipe.inputs.is_empty() && value.len() <= LARGEST_POSITION);
        let written = match old {
            Some(id) => transaction.update(&table, id, row).map(|()| id),
            None => transaction.insert(&table, row),
        };
        transaction.set_making_room(false);
        self.places.0.get_or_insert_default().insert(key.to_owned(), written.map_err(WriteError::of_unindexed)?);
        Ok(())
    }

    pub fn erase(&mut self, key: &str) -> Result<()> {
        let (table, Some(id)) = self.find_to_change(key)? else { return Ok(()) };
        self.places.0.get_or_insert_default().remove(key);
        self.session.storage().delete(&table, id)
    }

    pub fn load_numbers<const N: usize>(&mut self, key: &str) -> Result<Option<[i64; N]>> {
        self.load(key)?.map(|bytes| numbers(&bytes).ok_or_else(|| self.damaged())).transpose()
    }

    pub fn save_numbers(&mut self, key: &str, numbers: &[i64]) -> Result<()> {
        self.save(key, &encode(numbers))
    }

    /// For a stored value that cannot be read.
    pub fn damaged(&self) -> Error {
        error!(DATA_CORRUPTED, "the stored state of {} \"{}\" cannot be read", self.pipe.duty.noun(), self.pipe.name)
            .with_hint("A newer version of Weir may have written it.")
    }

    fn find(&mut self, key: &str) -> Result<(Table, Option<Record>)> {
        self.begin()?;
        let transaction = self.session.storage();
        let (table, snapshot) = (transaction.table(self.pipe.state, LockMode::RowExclusive)?, transaction.latest());
        let fetch = |id: &RowId| table.fetch(&snapshot, *id).filter(|record| record.get(0).as_str() == Some(key));
        let found = match self.places.0.as_ref().map(|places| places.get(key).map(fetch)) {
            Some(None) => None,
            Some(Some(Some(record))) => Some(record),
            _ => {
                let (mut scan, places) = (table.scan(&snapshot), self.places.0.insert(HashMap::new()));
                while let Some(record) = scan.advance()? {
                    places.insert(record.get(0).as_str().unwrap_or_default().to_owned(), record.id());
                }
                places.get(key).and_then(fetch)
            }
        };
        Ok((table, found))
    }

    fn find_to_change(&mut self, key: &str) -> Result<(Table, Option<RowId>)> {
        let (table, old) = self.find(key).map(|(table, old)| (table, old.map(|record| record.id())))?;
        self.session.note_write();
        let transaction = self.session.storage();
        if let Some(id) = old {
            let snapshot = transaction.latest();
            transaction.lock_row(&table, &snapshot, id, RowLock::Update, Wait::Block)?;
        }
        Ok((table, old))
    }
}

pub(super) fn floor_key(stream: ObjectId) -> String {
    format!("floor {}", stream.0)
}

/// The last commit whose rows in a stream the pipe was done with before the restart.
pub(super) fn stored_floor(pipe: &Pipe, stream: ObjectId, store: &Store) -> Option<Position> {
    numbers(&stored_value(pipe, &floor_key(stream), store)?).map(|[floor]| Position(floor as u64))
}

/// What has been committed under a key, for others than the pipe's worker.
pub fn stored_value(pipe: &Pipe, key: &str, store: &Store) -> Option<Vec<u8>> {
    let (table, snapshot) = (store.table(pipe.state)?, store.begin(&Interrupt::default()).latest());
    let mut scan = table.scan(&snapshot);
    while let Some(record) = scan.advance().ok()? {
        if record.get(0).as_str() == Some(key) {
            return record.get(1).as_bytes().map(<[u8]>::to_vec);
        }
    }
    None
}

fn encode(numbers: &[i64]) -> Vec<u8> {
    let mut bytes = vec![NUMBERS_VERSION];
    numbers.iter().for_each(|number| put_signed(*number, &mut bytes));
    bytes
}

fn numbers<const N: usize>(bytes: &[u8]) -> Option<[i64; N]> {
    let mut input = bytes.strip_prefix(&[NUMBERS_VERSION])?;
    (0..N).map(|_| get_signed(&mut input).ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}
