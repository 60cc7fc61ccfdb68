//! The tidied records, how many hold each term, and which.
//!
//! Rows whose fields are all equal are one **record**. So copies cost no comparisons, and do not make their own values
//! look common.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::field::Field;
use crate::host::in_pieces;
use crate::records::{Packed, unpack};
use crate::terms::{self, Form, LANES, Term};
use crate::tidy::Tidier;
use crate::{Host, Records, Row, Stopped};

pub type RecordId = u32;

/// A term that more records hold is only counted, and no record is found by it.
pub const CROWD: usize = 1000;

const NONE: Row = Row::MAX;

/// Terms are spread over this many maps, which threads fill apart.
const SHARDS: usize = 16;

pub struct Store {
    pub fields: Vec<Field>,
    pub lanes: Vec<usize>,
    records: Packed,
    copies: Vec<Copies>,
    rows: Vec<Link>,
    by_content: HashTable<RecordId>,
    hasher: RandomState,
    shards: Vec<Shard>,
    live_records: usize,
    live_rows: usize,
}

/// A record that holds a term. Its signature spares a search from fetching it.
#[derive(Clone, Copy)]
pub struct Holder {
    pub record: RecordId,
    pub signature: [u8; LANES],
}

#[derive(Default)]
pub struct Holders {
    pub count: u32,
    /// The further rows of those records. It is kept only for whole values.
    pub copies: u32,
    /// In order. Empty once they have been a crowd.
    pub list: SmallVec<[Holder; 1]>,
}

#[derive(Default)]
struct Shard {
    terms: HashMap<Term, Holders>,
    listed: usize,
}

#[derive(Clone, Copy)]
struct Copies {
    first: Row,
    last: Row,
    count: u32,
}

/// A row's place in the list of its record's copies.
#[derive(Clone, Copy)]
struct Link {
    record: RecordId,
    before: Row,
    after: Row,
}

impl Store {
    /// The rows from `apart` on share no record with those before.
    pub fn build(fields: Vec<Field>, given: &Records, apart: Option<Row>, host: &dyn Host) -> Result<Store, Stopped> {
        /// Rows between two reports of memory.
        const ROUND: usize = 1 << 15;
        let mut store = Store {
            lanes: terms::lanes(&fields),
            fields,
            records: Packed::default(),
            copies: Vec::with_capacity(given.len()),
            rows: Vec::with_capacity(given.len()),
            by_content: HashTable::with_capacity(given.len()),
            hasher: RandomState::default(),
            shards: Vec::from_iter((0..SHARDS).map(|_| Shard::default())),
            live_records: 0,
            live_rows: 0,
        };
        for start in (0..given.len()).step_by(ROUND) {
            let tidied = in_pieces(host, ROUND.min(given.len() - start), 2048, |rows| {
                let (mut tidier, mut packed, mut record) = (Tidier::default(), Packed::default(), Vec::new());
                for texts in rows.map(|row| given.texts(start + row)) {
                    record.clear();
                    tidier.tidy(&store.fields, |column| texts[column], &mut record);
                    packed.push(&record);
                }
                Ok(packed)
            })?;
            let (first_new, mut copies) = (store.records.len(), Vec::new());
            for record in tidied.iter().flat_map(|packed| (0..packed.len()).map(|at| packed.get(at))) {
                if apart == Some(store.rows.len() as Row) {
                    store.by_content.clear();
                }
                let row = store.add_row(record);
                copies.extend(store.record_of(row).filter(|id| store.first_row(*id) != row));
            }
            // Growing a large map takes longer than filling it. After some rounds, new terms come at a steady rate.
            let rounds_left = if start == 2 * ROUND { (given.len() / ROUND).saturating_sub(3) } else { 0 };
            store.list_from(first_new, rounds_left, host)?;
            copies.into_iter().for_each(|id| store.count_copy(id, 1));
            host.hold(given.bytes() + store.bytes())?;
        }
        Ok(store)
    }

    pub fn insert(&mut self, record: &[u8]) -> Row {
        let id = self.records.len() as RecordId;
        let row = self.add_row(record);
        match self.record_of(row) {
            Some(known) if known != id => self.count_copy(known, 1),
            _ => {
                let holder = self.holder(id);
                self.terms_of(id).into_iter().for_each(|term| self.shards[shard(term)].add(term, holder));
            }
        }
        row
    }

    pub fn remove(&mut self, row: Row) {
        let Some(id) = self.record_of(row) else { return };
        let Link { before, after, .. } = self.rows[row as usize];
        self.rows[row as usize].record = NONE;
        let copies = &mut self.copies[id as usize];
        *self.rows.get_mut(before as usize).map_or(&mut copies.first, |link| &mut link.after) = after;
        *self.rows.get_mut(after as usize).map_or(&mut copies.last, |link| &mut link.before) = before;
        copies.count -= 1;
        self.live_rows -= 1;
        if copies.count == 0 {
            self.live_records -= 1;
            if let Ok(entry) = self.by_content.find_entry(self.hasher.hash_one(self.record(id)), |other| *other == id) {
                entry.remove();
            }
            self.terms_of(id).into_iter().for_each(|term| self.shards[shard(term)].remove(term, id));
        } else {
            self.count_copy(id, -1);
        }
    }

    pub fn record(&self, id: RecordId) -> &[u8] {
        self.records.get(id as usize)
    }

    pub fn find(&self, record: &[u8]) -> Option<RecordId> {
        self.by_content.find(self.hasher.hash_one(record), |id| self.record(*id) == record).copied()
    }

    /// `None` if the row has been removed.
    pub fn record_of(&self, row: Row) -> Option<RecordId> {
        self.rows.get(row as usize).map(|link| link.record).filter(|id| *id != NONE)
    }

    pub fn rows_of(&self, id: RecordId) -> impl Iterator<Item = Row> {
        let present = |row: Row| (row != NONE).then_some(row);
        std::iter::successors(present(self.copies[id as usize].first), move |row| {
            present(self.rows[*row as usize].after)
        })
    }

    pub fn first_row(&self, id: RecordId) -> Row {
        self.copies[id as usize].first
    }

    pub fn copies(&self, id: RecordId) -> usize {
        self.copies[id as usize].count as usize
    }

    pub fn holders(&self, term: Term) -> Option<&Holders> {
        self.shards[shard(term)].terms.get(&term)
    }

    /// How many records hold this text in the field at `at`, or in its partner.
    pub fn count(&self, at: usize, form: Form, text: &[u8]) -> u32 {
        self.holders(terms::of_field(&self.fields, at, form, text)).map_or(0, |holders| holders.count)
    }

    /// One more than the highest id.
    pub fn record_ids(&self) -> usize {
        self.records.len()
    }

    pub fn live_records(&self) -> usize {
        self.live_records
    }

    pub fn live_rows(&self) -> usize {
        self.live_rows
    }

    pub fn removed_rows(&self) -> usize {
        self.rows.len() - self.live_rows
    }

    pub fn bytes(&self) -> usize {
        let of_shard = |shard: &Shard| {
            shard.terms.capacity() * size_of::<(Term, Holders)>() * 8 / 7 + shard.listed * size_of::<Holder>() * 3 / 2
        };
        let lists = self.copies.capacity() * size_of::<Copies>() + self.rows.capacity() * size_of::<Link>();
        self.records.bytes()
            + lists
            + self.by_content.allocation_size()
            + self.shards.iter().map(of_shard).sum::<usize>()
    }

    fn add_row(&mut self, record: &[u8]) -> Row {
        let row = self.rows.len() as Row;
        let id = self.find(record).unwrap_or_else(|| {
            let id = self.records.push(record);
            let hash = |id: &RecordId| self.hasher.hash_one(self.records.get(*id as usize));
            self.by_content.insert_unique(hash(&id), id, hash);
            self.copies.push(Copies { first: row, last: NONE, count: 0 });
            self.live_records += 1;
            id
        });
        let copies = &mut self.copies[id as usize];
        if let Some(last) = self.rows.get_mut(copies.last as usize) {
            last.after = row;
        }
        self.rows.push(Link { record: id, before: copies.last, after: NONE });
        (copies.last, copies.count) = (row, copies.count + 1);
        self.live_rows += 1;
        row
    }

    fn count_copy(&mut self, id: RecordId, change: i32) {
        for (at, value) in unpack(self.records.get(id as usize)).into_iter().enumerate() {
            let term = terms::of_field(&self.fields, at, Form::Value, value);
            if let Some(holders) = self.shards[shard(term)].terms.get_mut(&term) {
                holders.copies = holders.copies.saturating_add_signed(change);
            }
        }
    }

    /// Lists the records from `first` on under their terms, and makes room for as many again `times` over.
    fn list_from(&mut self, first: usize, times: usize, host: &dyn Host) -> Result<(), Stopped> {
        let pieces = in_pieces(host, self.records.len() - first, 2048, |ids| {
            let mut by_shard: [_; SHARDS] = std::array::from_fn(|_| Vec::with_capacity(ids.len() * 3 / 2));
            for id in ids.map(|id| (first + id) as RecordId) {
                let holder = self.holder(id);
                self.terms_of(id).into_iter().for_each(|term| by_shard[shard(term)].push((term, holder)));
            }
            Ok(by_shard)
        })?;
        let shards = Vec::from_iter(self.shards.iter_mut().map(std::sync::Mutex::new));
        in_pieces(host, SHARDS, if pieces.len() > 1 { 1 } else { SHARDS }, |numbers| {
            for at in numbers {
                let mut shard = shards[at].lock().map_err(|_| Stopped)?;
                let before = shard.terms.len();
                pieces.iter().flat_map(|piece| &piece[at]).for_each(|&(term, holder)| shard.add(term, holder));
                let more = (shard.terms.len() - before) * times * 3 / 4;
                shard.terms.reserve(more);
            }
            Ok(())
        })?;
        Ok(())
    }

    fn holder(&self, record: RecordId) -> Holder {
        Holder { record, signature: terms::signature(&self.fields, &self.lanes, &unpack(self.record(record))) }
    }

    fn terms_of(&self, id: RecordId) -> SmallVec<[Term; 32]> {
        let mut all = SmallVec::new();
        terms::each(&self.fields, &unpack(self.record(id)), |_, _, term| {
            if !all.contains(&term) {
                all.push(term);
            }
        });
        all
    }
}

fn shard(term: Term) -> usize {
    (term >> 32) as usize % SHARDS
}

impl Shard {
    fn add(&mut self, term: Term, holder: Holder) {
        let holders = self.terms.entry(term).or_default();
        if holders.list.len() == CROWD {
            self.listed -= std::mem::take(&mut holders.list).len();
        } else if holders.list.len() == holders.count as usize {
            holders.list.push(holder);
            self.listed += 1;
        }
        holders.count += 1;
    }

    fn remove(&mut self, term: Term, id: RecordId) {
        let Some(holders) = self.terms.get_mut(&term) else { return };
        if let Ok(at) = holders.list.binary_search_by_key(&id, |holder| holder.record) {
            holders.list.remove(at);
            self.listed -= 1;
        }
        holders.count -= 1;
        if holders.count == 0 {
            self.terms.remove(&term);
        }
    }
}
