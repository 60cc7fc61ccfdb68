//! The engine's index of a table's rows, with their keys.
//!
//! Only the matcher's worker changes one, a few rows at a time. Between two of its steps a roster has the rows as of one
//! commit. At any time, each row of a snapshot is either here as that snapshot has it, or its key is in the change stream
//! after [`Rows::through`], or among the [recent](Rows::recent) keys with a later position than the snapshot's.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use hashbrown::{DefaultHashBuilder, HashTable};
use parking_lot::{Mutex, RwLock, RwLockWriteGuard};
use weir_matching::{Index, Records, Row};
use weir_plan::MatchedColumn;
use weir_quality::MatchingHost;
use weir_storage::{Consumer, Position, Snapshot, Table, TableId};
use weir_types::{Interrupt, Purpose, Reservation, Result, Value};

use super::doubts::Doubts;
use super::learned::Learned;
use super::side::Side;
use super::subject::{Compared, Subject, digest};
use crate::session::Session;

/// How many rows are changed under one hold of the lock, which is some hundred microseconds' worth.
const ROWS_PER_HOLD: usize = 32;
/// An older snapshot than these reach back to gets a roster of its own.
const MOST_RECENT: usize = 1 << 16;

pub struct Roster {
    pub learned: Learned,
    /// It serves a definition that has these.
    stream: TableId,
    columns: Vec<MatchedColumn>,
    /// It keeps the changes that the roster lacks. One that is not shared has none.
    pub consumer: Option<Consumer>,
    pub rows: RwLock<Rows>,
    pub bytes: AtomicUsize,
    /// Whoever asks takes them, and puts them back.
    pub doubts: Mutex<Option<Doubts>>,
}

pub struct Rows {
    pub index: Index,
    pub keys: Keys,
    /// It has every change up to this commit, and up to about this offset in the change stream.
    pub through: Position,
    pub offset: u64,
    /// The keys that have changed since `recent_since`, each with a commit that is no earlier than its change.
    pub recent: VecDeque<(Position, Value)>,
    pub recent_since: Position,
    /// The rows that were written after `through` and up to a later commit, as far as a reader has needed them.
    pub waiting: Mutex<(Position, Side)>,
    memory: Reservation,
}

/// By the engine's number of a row: its key, which is null once it has been removed, and the digest of its values.
#[derive(Default)]
pub struct Keys {
    list: Vec<(Value, u64)>,
    numbers: HashTable<Row>,
    hasher: DefaultHashBuilder,
    heap_bytes: usize,
}

/// A table's rows, read for a new roster.
pub struct Census {
    records: Records,
    keys: Keys,
    through: Position,
    offset: u64,
    last_change: Position,
    consumer: Option<Consumer>,
    memory: Reservation,
}

impl Census {
    /// Of all that has been committed.
    pub fn of_latest(session: &Session, subject: &Subject) -> Result<Census> {
        let store = &session.shared.store;
        let consumer = store.consume(subject.changes(), Position::default(), &Arc::default())?;
        let stored = |id| store.table(id).ok_or_else(crate::pipe::restart);
        let (table, stream) = (stored(subject.rows.id())?, stored(subject.changes())?);
        let (offset, snapshot) = (stream.last_offset(), store.begin(&session.context.interrupt).latest());
        let last_change = stream.last_commit().max(store.opened()).min(snapshot.position());
        consumer.release(snapshot.position());
        let census = Census::of(session, subject, &table, &snapshot)?;
        Ok(Census { offset, last_change, consumer: Some(consumer), ..census })
    }

    pub fn of(session: &Session, subject: &Subject, table: &Table, snapshot: &Snapshot) -> Result<Census> {
        /// Rows between two looks at the interrupt and the budget.
        const ROWS_PER_CHECK: usize = 1024;
        let (mut records, mut keys) = (Records::new(&subject.columns()), Keys::default());
        let (mut scan, mut memory) = (table.scan(snapshot), session.shared.budget.lasting(Purpose::Write));
        while let Some(record) = scan.advance()? {
            let (row, digest) = subject.compared(record).with_texts(|texts| (records.push(texts), digest(texts)));
            keys.add(row, subject.key(record), digest);
            if records.len().is_multiple_of(ROWS_PER_CHECK) {
                session.context.interrupt.check()?;
                memory.fit(records.bytes() + keys.bytes())?;
            }
        }
        let through = snapshot.position();
        Ok(Census { records, keys, through, offset: 0, last_change: through, consumer: None, memory })
    }

    /// Whether most of the rows are not those of an older roster.
    pub fn is_unlike(&self, old: &Roster) -> bool {
        let old = &old.rows.read().keys;
        let is_kept = |(key, digest): &&(Value, u64)| old.row(key).is_some_and(|row| old.digest(row) == *digest);
        2 * self.keys.list.iter().filter(is_kept).count() < self.keys.len()
    }

    /// It learns, unless what has been `learned` still serves.
    pub fn into_roster(self, session: &Session, subject: &Subject, learned: Option<Learned>) -> Result<Roster> {
        let Census { records, keys, through, offset, last_change, consumer, mut memory } = self;
        let shared = &session.shared;
        // The engine counts the records from here on.
        memory.fit(keys.bytes())?;
        let host =
            MatchingHost::charging(&shared.crew(&session.context.interrupt), shared.budget.lasting(Purpose::Write));
        let (index, learned) = match learned.filter(|learned| !learned.is_outgrown(keys.len())) {
            Some(learned) => (host.outcome(Index::open(learned.model.clone(), records, &host))?, learned),
            None => {
                let index = host.outcome(Index::train(records, &host))?;
                let (training, token) = (super::training(&subject.keeper), shared.store.next_id());
                let learned = Learned { training, rows: keys.len(), token, model: index.model().clone() };
                (index, learned)
            }
        };
        drop(host);
        memory.fit(keys.bytes() + index.bytes())?;
        let (recent, waiting, bytes) = (VecDeque::new(), Mutex::new((through, Side::default())), memory.bytes().into());
        let rows = Rows { index, keys, through, offset, recent, recent_since: last_change, waiting, memory }.into();
        let (stream, columns) = (subject.changes(), subject.matcher().columns.clone());
        Ok(Roster { learned, stream, columns, consumer, rows, bytes, doubts: Mutex::default() })
    }
}

impl Roster {
    pub fn serves(&self, subject: &Subject) -> bool {
        self.stream == subject.changes() && self.has_columns_of(subject)
    }

    pub fn has_columns_of(&self, subject: &Subject) -> bool {
        self.columns == subject.matcher().columns
    }

    /// Brings these keys to what they are in a snapshot, which is then what it has. Gives those that it had otherwise.
    pub fn follow(
        &self,
        subject: &Subject,
        (snapshot, offset): (&Snapshot, u64),
        keys: &[Value],
        interrupt: &Interrupt,
    ) -> Result<Vec<Value>> {
        let (position, mut changed) = (snapshot.position(), Vec::new());
        for keys in keys.chunks(ROWS_PER_HOLD) {
            let current = |key| Ok(subject.find(snapshot, key)?.map(|record| subject.compared(&record)));
            let current = keys.iter().map(current).collect::<Result<Vec<_>>>()?;
            let mut rows = self.lock(interrupt)?;
            for (key, values) in keys.iter().zip(current) {
                rows.note(position, key);
                changed.extend(rows.set(key, values).then(|| key.clone()));
            }
            let bytes =
                rows.keys.bytes() + rows.index.bytes() + rows.recent.capacity() * size_of::<(Position, Value)>();
            rows.memory.fit(bytes)?;
            self.bytes.store(bytes, Relaxed);
        }
        let mut rows = self.lock(interrupt)?;
        (rows.through, rows.offset, *rows.waiting.get_mut()) = (position, offset, (position, Side::default()));
        self.consumer.iter().for_each(|consumer| consumer.release(position));
        Ok(changed)
    }

    /// A writer that waits keeps new readers out. So behind a long reader it only knocks now and then.
    fn lock(&self, interrupt: &Interrupt) -> Result<RwLockWriteGuard<'_, Rows>> {
        const PATIENCE: Duration = Duration::from_micros(500);
        loop {
            interrupt.check()?;
            match self.rows.try_write_for(PATIENCE) {
                Some(rows) => return Ok(rows),
                None => std::thread::sleep(10 * PATIENCE),
            }
        }
    }
}

impl Rows {
    fn note(&mut self, position: Position, key: &Value) {
        if self.recent.len() == MOST_RECENT {
            self.recent_since = self.recent.pop_front().map_or(position, |(oldest, _)| oldest);
        }
        self.recent.push_back((position, key.clone()));
    }

    /// Whether that has changed anything.
    fn set(&mut self, key: &Value, values: Option<Compared>) -> bool {
        let (old, digest) = (self.keys.row(key), values.as_ref().map(Compared::digest));
        if old.map(|row| self.keys.digest(row)) == digest {
            return false;
        }
        if let Some(row) = old {
            self.index.remove(row);
            self.keys.remove(row);
        }
        if let Some((values, digest)) = values.zip(digest) {
            self.keys.add(values.with_texts(|texts| self.index.insert(texts)), key.clone(), digest);
        }
        true
    }
}

impl Keys {
    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    /// The number that the next row will get.
    pub fn end(&self) -> Row {
        self.list.len() as Row
    }

    pub fn key(&self, row: Row) -> &Value {
        &self.list[row as usize].0
    }

    pub fn digest(&self, row: Row) -> u64 {
        self.list[row as usize].1
    }

    pub fn row(&self, key: &Value) -> Option<Row> {
        self.numbers.find(self.hasher.hash_one(key), |row| self.key(*row) == key).copied()
    }

    /// Those that have not been removed, in order.
    pub fn rows(&self) -> Vec<Row> {
        (0..).zip(&self.list).filter(|(_, (key, _))| !key.is_null()).map(|(row, _)| row).collect()
    }

    fn add(&mut self, row: Row, key: Value, digest: u64) {
        debug_assert_eq!(row as usize, self.list.len());
        let (hash, Keys { list, numbers, hasher, heap_bytes }) = (self.hasher.hash_one(&key), self);
        *heap_bytes += key.heap_size();
        list.push((key, digest));
        numbers.insert_unique(hash, row, |row| hasher.hash_one(&list[*row as usize].0));
    }

    fn remove(&mut self, row: Row) {
        let key = std::mem::take(&mut self.list[row as usize].0);
        self.heap_bytes -= key.heap_size();
        if let Ok(entry) = self.numbers.find_entry(self.hasher.hash_one(&key), |own| *own == row) {
            entry.remove();
        }
    }

    fn bytes(&self) -> usize {
        self.list.capacity() * size_of::<(Value, u64)>() + self.numbers.allocation_size() + self.heap_bytes
    }
}
