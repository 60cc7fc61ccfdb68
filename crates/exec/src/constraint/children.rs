//! Finds the rows that refer to a key.
//!
//! An index that starts with any of the foreign key's columns narrows the search. With none, or a poor one, deleting
//! many parents would take quadratic time. So once the searches have read a few times the table's rows in vain, its keys
//! are hashed. An entry of the hash is only a hint, which is checked on the row that the snapshot sees.

use smallvec::SmallVec;
use weir_plan::{ForeignKey, Index, Table};
use weir_storage::{IndexId, KeyRange, Position, Record, RowId, Snapshot};
use weir_types::{Result, SqlState, Type, Value};

use super::queue::Key;
use crate::Host;
use crate::rows::Chains;

/// Hashing a table costs about as much as reading it this many times.
const PASSES: u64 = 3;
/// The committed rows that a table is taken to have at least.
const FEWEST_ROWS: u64 = 100;
/// Rows between two looks at the interrupt.
const TICKS: u64 = 256;

#[derive(Default)]
pub(super) struct Children {
    /// The rows read in vain since the last attempt to hash.
    wasted: u64,
    hashed: Option<Box<Hashed>>,
}

/// The positions of a foreign key's columns in the child, each with whether blanks at its end count for nothing. They
/// do not where text refers to a `character(n)`.
pub(super) struct Columns(SmallVec<[(usize, bool); 2]>);

struct Hashed {
    chains: Chains,
    ids: Vec<RowId>,
    /// It has the rows of the commits up to this one.
    position: Position,
}

impl Children {
    pub fn find(
        &mut self,
        (table, stored): (&Table, &weir_storage::Table),
        columns: &Columns,
        key: &[Value],
        snapshot: &Snapshot,
        host: &dyn Host,
    ) -> Result<Vec<Record>> {
        if self.hashed.is_none() && self.wasted >= PASSES * stored.rows().max(FEWEST_ROWS) {
            self.wasted = 0;
            match Hashed::build(stored, columns, snapshot, host) {
                Err(error) if error.code == SqlState::OUT_OF_MEMORY => {}
                built => self.hashed = Some(Box::new(built?)),
            }
        }
        if let Some(hashed) = &self.hashed {
            let records = hashed.ids_of(key).into_iter().filter_map(|id| stored.fetch(snapshot, id));
            return Ok(records.filter(|record| columns.match_with(record, key)).collect());
        }
        let (mut found, mut read) = (Vec::new(), 0);
        let mut visit = |record: &Record| {
            read += 1;
            found.extend(columns.match_with(record, key).then(|| record.clone()));
            if read % TICKS == 0 { host.context().interrupt().check() } else { Ok(()) }
        };
        let prefixes = table.indexes.iter().map(|index| (index, prefix(index, columns, key)));
        match prefixes.filter(|(_, prefix)| !prefix.is_empty()).max_by_key(|(_, prefix)| prefix.len()) {
            Some((index, prefix)) => {
                let mut entries = stored.seek(snapshot, IndexId(index.id.0), KeyRange::equal(&prefix))?;
                while entries.advance()?.map(&mut visit).transpose()?.is_some() {}
            }
            None => {
                let mut rows = stored.scan(snapshot);
                while rows.advance()?.map(&mut visit).transpose()?.is_some() {}
                // Passing over deleted rows takes time too.
                read = read.max(stored.rows());
            }
        }
        self.wasted += read - found.len() as u64;
        Ok(found)
    }

    pub fn note_update(&mut self, columns: &Columns, old: &Record, new: &[Value]) {
        let Some(hashed) = &mut self.hashed else { return };
        let key = columns.key(|position| new[position].clone());
        if !columns.match_with(old, &key) && hashed.add(&key, old.id()).is_err() {
            self.hashed = None;
        }
    }

    /// Drops the hash if another transaction has written to the table since it was made.
    pub fn forget_if_stale(&mut self, stored: &weir_storage::Table) {
        self.hashed.take_if(|hashed| stored.last_commit() > hashed.position);
    }
}

impl Columns {
    pub fn new(key: &ForeignKey, child: &Table, parent: &Table) -> Columns {
        let is_padded = |table: &Table, position: usize| matches!(table.columns[position].ty, Type::Char(_));
        let pairs = key.columns.iter().zip(&key.parent_columns);
        Columns(pairs.map(|(own, other)| (*own, is_padded(parent, *other) && !is_padded(child, *own))).collect())
    }

    /// The values of these columns, in the form in which they are compared.
    pub fn comparable(&self, values: impl Iterator<Item = Value>) -> impl Iterator<Item = Value> {
        values.zip(&self.0).map(|(value, (_, is_trimmed))| match value {
            Value::Text(text) if *is_trimmed => text.trim_end_matches(' ').into(),
            value => value,
        })
    }

    pub fn match_with(&self, record: &Record, key: &[Value]) -> bool {
        let values = self.0.iter().map(|(position, _)| record.get(*position));
        self.comparable(values).zip(key).all(|(own, wanted)| own == *wanted)
    }

    fn key(&self, get: impl Fn(usize) -> Value) -> Key {
        self.comparable(self.0.iter().map(|(position, _)| get(*position))).collect()
    }
}

impl Hashed {
    fn build(stored: &weir_storage::Table, columns: &Columns, snapshot: &Snapshot, host: &dyn Host) -> Result<Hashed> {
        let chains = Chains::new(columns.0.len(), host.budget());
        let mut hashed = Hashed { chains, ids: Vec::new(), position: snapshot.position() };
        let mut rows = stored.scan(snapshot);
        while let Some(record) = rows.advance()? {
            hashed.add(&columns.key(|position| record.get(position)), record.id())?;
            if (hashed.ids.len() as u64).is_multiple_of(TICKS) {
                host.context().interrupt().check()?;
            }
        }
        Ok(hashed)
    }

    fn add(&mut self, key: &[Value], id: RowId) -> Result<()> {
        self.ids.push(id);
        self.chains.add(Some(key), size_of::<RowId>())
    }

    fn ids_of(&self, key: &[Value]) -> Vec<RowId> {
        let numbers = std::iter::successors(self.chains.first(key), |number| self.chains.after(*number));
        let mut ids: Vec<RowId> = numbers.map(|number| self.ids[number]).collect();
        // A row that has left a key and come back to it is there twice.
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// The values that `key` gives to the first columns of an index of all rows.
fn prefix(index: &Index, columns: &Columns, key: &[Value]) -> SmallVec<[Value; 2]> {
    let value = |position: usize| Some(key[columns.0.iter().position(|known| *known == (position, false))?].clone());
    // A plain GiST index may be one of lexemes.
    let is_ordered = index.is_searchable()
        && (index.traits.method, index.kind) != (weir_plan::IndexMethod::Gist, weir_plan::IndexKind::Plain);
    index
        .keys
        .iter()
        .take_while(|_| index.predicate.is_none() && is_ordered)
        .map_while(|part| value(part.column()?))
        .collect()
}
