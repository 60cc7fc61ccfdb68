//! Inverted indexes: several keys a row, with their counts and positions.
//!
//! What a version of a row holds in the indexed columns is a *document*, known by the row's id and a fingerprint of
//! those columns. Documents gather in an open builder, which is sealed into an immutable segment when it is full or a
//! reader comes. An update of the text adds a document, and the old one dies when the last version that has it goes.
//!
//! Unlike an ordered index, this one is no mere hint. Ranking counts documents that it never fetches, so a reader gets
//! for each segment exactly those that its snapshot sees. `visibility` says how.
//!
//! | module | job |
//! |---|---|
//! | `build` | segments for many rows at once, on every core |
//! | `visibility` | which documents a snapshot sees |
//! | `upkeep` | merging segments, which drops their dead documents |
//! | `search` | what readers hold |

mod build;
mod search;
mod upkeep;
mod visibility;

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::RandomState;
use parking_lot::Mutex;
use smallvec::SmallVec;
use weir_postings::{Builder, Keys, Label, Segment, Shown, View};
use weir_types::{Budget, Purpose, Reservation, Result, Value, error, stored};

pub use self::search::{Matches, Ranking, Searcher};
use self::visibility::{Doubts, Written};
use crate::rows::{Rows, Writer};
use crate::{Record, RowId};

/// Sealing holds the latch, and for so much takes some milliseconds.
const OPEN_DOCUMENTS: usize = 1024;
const OPEN_BYTES: usize = 4 << 20;
/// Far more than any text has that people write, and few enough for a segment's offsets.
const MOST_KEYS: usize = 1 << 24;

/// Gives a row's keys. The rules of a [`KeyFunction`](crate::KeyFunction) hold for it.
pub trait Inverter: Send + Sync {
    /// The declared columns that [`Inverter::keys`] reads.
    fn columns(&self) -> &[usize];

    /// `row` has every declared column, but null in those that it does not read. Says whether the row belongs in the
    /// index, which it may even with no keys.
    fn keys(&self, row: &[Value], keys: &mut Keys) -> Result<bool>;

    /// See [`weir_postings::Normalize`].
    fn normalize(&self, _kind: u8, written: &[u8], key: &mut Vec<u8>, _alias: &mut Vec<u8>) {
        key.extend_from_slice(written);
    }
}

pub(crate) struct Inverted {
    inverter: Arc<dyn Inverter>,
    /// The number of declared columns.
    width: usize,
    hasher: RandomState,
    budget: Budget,
    state: Mutex<State>,
}

struct State {
    /// The sealed segments, each with the documents that show once the settled commits have happened.
    view: View,
    /// One for each of those segments.
    wear: Vec<Wear>,
    open: Builder,
    /// The numbers of the dead documents in `open`.
    open_dead: Vec<u16>,
    doubts: Doubts,
    memory: Reservation,
}

struct Wear {
    /// The documents that no version has any longer. They never show.
    dead: Vec<bool>,
    live: usize,
    is_merging: bool,
}

/// Where a document is: in a segment or else in the open builder, and under which number.
type Place = (Option<usize>, u16);

type Values = SmallVec<[Value; 8]>;

impl Inverted {
    pub fn new(inverter: Arc<dyn Inverter>, rows: &Rows) -> Inverted {
        let (view, wear, open, open_dead, doubts) = Default::default();
        let state = State { view, wear, open, open_dead, doubts, memory: rows.shape.budget.lasting(Purpose::Write) };
        let (hasher, budget) = (RandomState::default(), rows.shape.budget.clone());
        Inverted { inverter, width: rows.shape.declared, hasher, budget, state: Mutex::new(state) }
    }

    pub fn bytes(&self) -> usize {
        self.state.lock().bytes()
    }

    /// Hears of the version that `writer` has just put after `previous`.
    pub fn add(&self, record: &Record, previous: Option<&Record>, writer: &Arc<Writer>) -> Result<()> {
        if previous.is_some_and(|previous| self.is_same(previous, record)) {
            return Ok(());
        }
        let (id, mut keys) = (record.id(), Keys::default());
        let label = self.read(record, &mut keys)?;
        if label.is_none() && previous.is_none() {
            return Ok(());
        }
        // Filing and sealing them takes as much again.
        let _filing = self.budget.reserve(2 * keys.bytes())?;
        let mut state = self.state.lock();
        state.doubts.note(
            writer,
            if previous.is_none() { Written::Inserted } else { Written::Changed },
            id.0..id.0 + 1,
        );
        let is_known = |label: &Label| state.documents_of(id).iter().any(|(_, version)| *version == label.version);
        if let Some(label) = label.filter(|label| previous.is_none() || !is_known(label)) {
            state.open.add(label, &keys);
        }
        let is_full = state.open.labels().len() >= OPEN_DOCUMENTS || state.open.bytes() >= OPEN_BYTES;
        if is_full {
            self.seal(&mut state);
        }
        state.charge();
        drop(state);
        if is_full {
            self.merge_pressing();
        }
        Ok(())
    }

    /// Hears that `writer` has deleted rows with ids in this range, or has made them appear or go in some other way.
    pub fn note_change(&self, ids: std::ops::Range<u64>, writer: &Arc<Writer>) {
        let mut state = self.state.lock();
        state.doubts.note(writer, Written::Changed, ids);
        state.charge();
    }

    /// See [`Rows::sweep`].
    pub fn sweep(&self, rows: &Rows, removed: &[Record], kept: Option<&Record>) {
        let is_stale = |record: &&Record| kept.is_none_or(|kept| !self.is_same(kept, record));
        let Some(id) = removed.iter().find(is_stale).map(Record::id) else { return };
        let mut state = self.state.lock();
        let documents = state.documents_of(id);
        if documents.is_empty() {
            return;
        }
        let held = rows.with_group(id.group(), |group| {
            Vec::from_iter(group.state.read().history(id.slot()).filter_map(|(_, record)| record))
        });
        let held: SmallVec<[u64; 2]> = held.iter().flatten().map(|record| self.fingerprint(record)).collect();
        documents.into_iter().filter(|(_, version)| !held.contains(version)).for_each(|(place, _)| state.kill(place));
    }

    /// Puts a row's keys in `keys`. `None` if the index leaves the row out.
    fn read(&self, record: &Record, keys: &mut Keys) -> Result<Option<Label>> {
        let row = self.values(record);
        keys.clear();
        if !self.inverter.keys(&row, keys)? {
            return Ok(None);
        }
        if keys.len() > MOST_KEYS {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a row may have at most {MOST_KEYS} keys in an index"));
        }
        Ok(Some(Label { id: record.id().0, version: self.hash(&row) }))
    }

    fn values(&self, record: &Record) -> Values {
        let mut row = Values::from_elem(Value::Null, self.width);
        self.inverter.columns().iter().for_each(|column| row[*column] = record.get(*column));
        row
    }

    fn fingerprint(&self, record: &Record) -> u64 {
        self.hash(&self.values(record))
    }

    /// It only has to tell apart the few versions of one row.
    fn hash(&self, row: &[Value]) -> u64 {
        let mut bytes = Vec::new();
        self.inverter.columns().iter().fold(0, |hash: u64, column| match &row[*column] {
            Value::Text(text) => self.hasher.hash_one((hash, true, text.as_bytes())),
            other => {
                bytes.clear();
                stored::encode(other, &mut bytes);
                self.hasher.hash_one((hash, false, &bytes))
            }
        })
    }

    fn is_same(&self, a: &Record, b: &Record) -> bool {
        self.fingerprint(a) == self.fingerprint(b)
    }

    fn finish(&self, builder: Builder) -> Segment {
        builder.finish(&|kind, written, key, alias| self.inverter.normalize(kind, written, key, alias))
    }

    fn seal(&self, state: &mut State) {
        if state.open.labels().is_empty() {
            return;
        }
        let segment = self.finish(std::mem::take(&mut state.open));
        let part = state.push(segment);
        std::mem::take(&mut state.open_dead).into_iter().for_each(|document| state.kill((Some(part), document)));
    }
}

impl State {
    /// Adds a segment of which nothing shows yet, and gives its place.
    fn push(&mut self, segment: Segment) -> usize {
        let (live, shown) = (segment.labels().len(), Shown::none(&segment));
        self.view.parts.push((Arc::new(segment), Arc::new(shown)));
        self.wear.push(Wear { dead: vec![false; live], live, is_merging: false });
        self.wear.len() - 1
    }

    /// The live ones, each with its fingerprint.
    fn documents_of(&self, id: RowId) -> SmallVec<[(Place, u64); 2]> {
        let mut found = SmallVec::new();
        for (part, ((segment, _), wear)) in self.view.parts.iter().zip(&self.wear).enumerate() {
            let live = segment.with_ids(id.0..id.0 + 1).iter().filter(|at| !wear.dead[usize::from(**at)]);
            found.extend(live.map(|at| ((Some(part), *at), segment.labels()[usize::from(*at)].version)));
        }
        let open = self.open.labels().iter().zip(0..).filter(|(it, at)| it.id == id.0 && !self.open_dead.contains(at));
        found.extend(open.map(|(label, at)| ((None, at), label.version)));
        found
    }

    fn kill(&mut self, (part, document): Place) {
        let Some(part) = part else { return self.open_dead.push(document) };
        let wear = &mut self.wear[part];
        wear.dead[usize::from(document)] = true;
        wear.live -= 1;
        show(&mut self.view, part, document, false);
    }

    fn bytes(&self) -> usize {
        let sealed = self.view.parts.iter().map(|(segment, _)| segment.bytes() + segment.labels().len() * 9 / 8);
        sealed.sum::<usize>() + self.open.bytes() + self.doubts.bytes()
    }

    /// Never refused: the version that a document is for has already been let through.
    fn charge(&mut self) {
        self.memory.resize(self.bytes());
    }
}

/// Readers who share the mask keep theirs as it is.
fn show(view: &mut View, part: usize, document: u16, is_shown: bool) {
    let (segment, shown) = &mut view.parts[part];
    if shown.has(document) != is_shown {
        Arc::make_mut(shown).set(segment, document, is_shown);
    }
}
