//! The engine's results on their way into their tables. Changes are netted, so a view sees only what a round comes to.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap};
use smallvec::SmallVec;
use weir_link::engine;
use weir_storage::{
    Access, LockMode, Record, Row, RowId, RowLock, Snapshot, Table, TableId, Transaction, Wait, WriteError,
};
use weir_types::{Budget, Error, Locale, Purpose, Reservation, Result, Value, error, stored};

use super::split::Part;
use crate::pipe::Worker;

/// A row in its stored form, in which only identical values are equal.
type Image = Vec<u8>;

const PLACE_BYTES: usize = 48;

pub struct Results {
    /// That of the last round.
    pub bookmark: String,
    tables: Vec<Kept>,
    /// Whether the changes are all the rows that there are to be.
    is_whole: bool,
    rejects: Vec<(Error, String)>,
    /// For the changes and the rejects.
    memory: Reservation,
}

struct Kept {
    part: Part,
    changes: HashMap<Image, i64>,
    places: Places,
}

/// Where the rows were last seen, by the hash of their images. It is filled when a row first has to go, and again if
/// compaction has moved one.
struct Places {
    known: Option<HashMap<u64, SmallVec<[RowId; 1]>>>,
    hasher: DefaultHashBuilder,
    memory: Reservation,
}

impl Results {
    pub fn new(parts: Vec<Part>, worker: &Worker) -> Results {
        let budget = &worker.session.shared.budget;
        let tables = parts.into_iter().map(|part| Kept { part, changes: HashMap::new(), places: Places::new(budget) });
        let (bookmark, rejects, memory) = (String::new(), Vec::new(), budget.lasting(Purpose::Write));
        Results { bookmark, tables: tables.collect(), is_whole: false, rejects, memory }
    }

    pub fn forget_rejects(&mut self) {
        self.rejects.clear();
    }

    /// Writes all that it has heard, in the worker's transaction.
    pub fn store(&mut self, worker: &mut Worker) -> Result<()> {
        worker.begin()?;
        let place = format!("engine {}", worker.linked().name());
        self.rejects.drain(..).try_for_each(|(fault, raw)| worker.reject(place.clone(), &fault, &raw))?;
        for kept in &mut self.tables {
            let table = worker.session.storage().table(TableId(kept.part.table.id.0), LockMode::RowExclusive)?;
            let snapshot = worker.session.snapshot(Access::Write);
            kept.store(worker.session.storage(), (&table, &snapshot), self.is_whole)?;
        }
        self.is_whole = false;
        self.memory.resize(0);
        Ok(())
    }
}

impl engine::Results for Results {
    fn start_over(&mut self) {
        self.is_whole = true;
        self.tables.iter_mut().for_each(|kept| kept.changes.clear());
    }

    fn change(&mut self, query: usize, row: Vec<Value>, weight: i64) -> Result<()> {
        let image = image(&row);
        let bytes = image.len() + 2 * size_of::<(Image, i64)>();
        match self.tables[query].changes.entry(image) {
            hashbrown::hash_map::Entry::Occupied(entry) if *entry.get() == -weight => {
                entry.remove();
                self.memory.shrink(bytes);
            }
            hashbrown::hash_map::Entry::Occupied(mut entry) => *entry.get_mut() += weight,
            hashbrown::hash_map::Entry::Vacant(entry) => drop(self.memory.grow(bytes).map(|()| entry.insert(weight))?),
        }
        Ok(())
    }

    fn reject(&mut self, reason: &str, row: &[Value]) -> Result<()> {
        self.reject_line(reason, &weir_exec::csv_line(row, &Locale::default()))
    }

    fn reject_line(&mut self, reason: &str, line: &str) -> Result<()> {
        self.memory.grow(reason.len() + line.len() + size_of::<weir_types::Report>())?;
        self.rejects.push((error!(DATA_EXCEPTION, "{reason}"), line.to_owned()));
        Ok(())
    }
}

impl Kept {
    fn store(
        &mut self,
        transaction: &mut Transaction,
        (table, snapshot): (&Table, &Snapshot),
        is_whole: bool,
    ) -> Result<()> {
        let mut changes = std::mem::take(&mut self.changes);
        if is_whole {
            let mut scan = table.scan(snapshot);
            while let Some(record) = scan.advance()? {
                *changes.entry(image(&record.values())).or_default() -= 1;
            }
        }
        // A row that goes and one that comes with the same key are an update, as those who read the view's changes expect.
        let key_of = |row: &[Value]| self.part.key.as_ref().map(|key| image(key.iter().map(|at| &row[*at])));
        let mut gone: HashMap<Option<Image>, Vec<RowId>> = HashMap::new();
        let leaving = Vec::from_iter(changes.iter().filter(|(_, weight)| **weight < 0));
        for record in self.places.take(&leaving, table, snapshot)? {
            transaction.lock_row(table, snapshot, record.id(), RowLock::Update, Wait::Block)?;
            gone.entry(key_of(&record.values())).or_default().push(record.id());
        }
        for (image, weight) in changes.iter().filter(|(_, weight)| **weight > 0) {
            let mut rest = &image[..];
            let row: Row = table.types().iter().map(|_| stored::decode(&mut rest)).collect::<Result<_>>()?;
            let key = key_of(&row);
            for _ in 0..*weight {
                let written = match gone.get_mut(&key).filter(|_| key.is_some()).and_then(Vec::pop) {
                    Some(id) => transaction.update(table, id, row.clone()).map(|()| id),
                    None => transaction.insert(table, row.clone()),
                };
                self.places.add(image, written.map_err(WriteError::of_unindexed)?)?;
            }
        }
        gone.into_values().flatten().try_for_each(|id| transaction.delete(table, id))
    }
}

impl Places {
    fn new(budget: &Budget) -> Places {
        Places { known: None, hasher: DefaultHashBuilder::default(), memory: budget.lasting(Purpose::View) }
    }

    fn add(&mut self, image: &[u8], id: RowId) -> Result<()> {
        let Some(known) = &mut self.known else { return Ok(()) };
        known.entry(self.hasher.hash_one(image)).or_default().push(id);
        self.memory.grow(PLACE_BYTES)
    }

    /// Finds and forgets as many rows with each image as its weight is below zero.
    fn take(&mut self, leaving: &[(&Image, &i64)], table: &Table, snapshot: &Snapshot) -> Result<Vec<Record>> {
        if let Some(found) = self.take_known(leaving, table, snapshot) {
            return Ok(found);
        }
        self.known = Some(HashMap::new());
        self.memory.resize(0);
        let mut scan = table.scan(snapshot);
        while let Some(record) = scan.advance()? {
            self.add(&image(&record.values()), record.id())?;
        }
        let unknown = || error!(DATA_CORRUPTED, "the engine has taken back a row that it never gave");
        self.take_known(leaving, table, snapshot).ok_or_else(unknown)
    }

    fn take_known(&mut self, leaving: &[(&Image, &i64)], table: &Table, snapshot: &Snapshot) -> Option<Vec<Record>> {
        let mut found = Vec::new();
        for wanted in
            leaving.iter().flat_map(|(image, weight)| std::iter::repeat_n(&image[..], weight.unsigned_abs() as usize))
        {
            let (known, hash) = (self.known.as_mut()?, self.hasher.hash_one(wanted));
            let ids = known.get_mut(&hash)?;
            let fetch = |id: RowId| table.fetch(snapshot, id).filter(|record| image(&record.values()) == wanted);
            let (at, record) = ids.iter().enumerate().rev().find_map(|(at, id)| Some((at, fetch(*id)?)))?;
            ids.swap_remove(at);
            if ids.is_empty() {
                known.remove(&hash);
            }
            self.memory.shrink(PLACE_BYTES);
            found.push(record);
        }
        Some(found)
    }
}

fn image<'v>(row: impl IntoIterator<Item = &'v Value>) -> Image {
    let mut image = Vec::new();
    row.into_iter().for_each(|value| stored::encode(value, &mut image));
    image
}
