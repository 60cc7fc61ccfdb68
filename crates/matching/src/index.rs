//! A table's records with their model: finds and scores pairs, and takes changes.

use std::cell::RefCell;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::candidates::{Blocking, Candidate, Finder};
use crate::compare::Comparer;
use crate::host::in_pieces;
use crate::model::{Population, score, weight_of};
use crate::records::given;
use crate::store::{RecordId, Store};
use crate::tidy::Tidier;
use crate::{Host, Model, Probe, Reasons, Records, Row, Stopped, infer, learn};

/// The most candidates that are compared with one record, and the most rows that a search gives.
const MOST_COMPARED: usize = 100;

/// Candidates come likeliest first, so comparing ends after this many misses in a row.
const PATIENCE: usize = 8;

/// A table with no duplicate today may get one tomorrow.
const LEAST_PARTNERS: f64 = 0.02;

/// Whoever looks for a record has reason to think that it may be there.
const PARTNERS_OF_PROBE: f64 = 0.5;

pub struct Index {
    pub(crate) store: Store,
    model: Model,
    /// When two tables are linked, the first record of the second.
    first_right: Option<RecordId>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pair {
    pub left: Row,
    pub right: Row,
    pub score: f32,
    /// The same in bits, which still tells two sure pairs apart.
    pub weight: f32,
}

thread_local! {
    static FINDER: RefCell<Finder> = RefCell::default();
}

impl Pair {
    pub(crate) fn new(left: Row, right: Row, weight: f32) -> Pair {
        Pair { left, right, score: score(weight), weight }
    }
}

impl Index {
    pub fn train(records: Records, host: &dyn Host) -> Result<Index, Stopped> {
        Index::train_apart(records, None, host)
    }

    /// Learns nothing. The records have the columns that the model learned from.
    pub fn open(model: Model, records: Records, host: &dyn Host) -> Result<Index, Stopped> {
        Ok(Index { store: Store::build(model.fields.clone(), &records, None, host)?, model, first_right: None })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn bytes(&self) -> usize {
        self.store.bytes()
    }

    pub fn len(&self) -> usize {
        self.store.live_rows()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The rows that have been removed, whose memory only [`Index::open`] gives back.
    pub fn removed(&self) -> usize {
        self.store.removed_rows()
    }

    pub fn insert(&mut self, values: &[Option<&str>]) -> Row {
        self.store.insert(&self.tidy(values))
    }

    pub fn remove(&mut self, row: Row) {
        self.store.remove(row);
    }

    /// The pairs that score at least `least`, with the earlier row on the left. Of rows that are wholly equal, the first
    /// is paired with the others, and stands for them in all other pairs.
    pub fn pairs(&self, least: f64, host: &dyn Host) -> Result<Vec<Pair>, Stopped> {
        let (least, held) = (weight_of(least), AtomicUsize::new(self.bytes()));
        let first = self.first_right.unwrap_or(0) as usize;
        let pieces = in_pieces(host, self.store.record_ids() - first, 1024, |piece| {
            let (mut pairs, mut probe) = (Vec::new(), Probe::default());
            for id in piece.map(|id| (first + id) as RecordId).filter(|id| self.store.copies(*id) > 0) {
                probe.load(&self.store, id);
                let row = self.store.first_row(id);
                self.matches(&probe, self.first_right.unwrap_or(id), least, |other, weight| {
                    pairs.push(Pair::new(self.store.first_row(other), row, weight));
                });
                if let Some(weight) = self.weight_of_copies(&probe, id).filter(|weight| *weight >= least) {
                    pairs.extend(self.store.rows_of(id).skip(1).map(|copy| Pair::new(row, copy, weight)));
                }
            }
            // They are copied once, and clustering takes as much again.
            let bytes = 3 * size_of_val(&pairs[..]);
            host.hold(held.fetch_add(bytes, Ordering::Relaxed) + bytes)?;
            Ok(pairs)
        })?;
        Ok(pieces.concat())
    }

    /// Likewise for one row, which is on the left. A copy is paired with the first of its kind, and the first with the next.
    pub fn neighbours(&self, row: Row, least: f64) -> Vec<Pair> {
        let Some(id) = self.store.record_of(row) else { return Vec::new() };
        let (least, mut probe, mut pairs) = (weight_of(least), Probe::default(), Vec::new());
        probe.load(&self.store, id);
        if let Some(weight) = self.weight_of_copies(&probe, id).filter(|weight| *weight >= least) {
            pairs.extend(self.store.rows_of(id).find(|copy| *copy != row).map(|copy| Pair::new(row, copy, weight)));
        } else if self.store.first_row(id) != row {
            return pairs;
        }
        self.matches(&probe, RecordId::MAX, least, |other, weight| {
            pairs.push(Pair::new(row, self.store.first_row(other), weight));
        });
        pairs
    }

    pub fn probe(&self, values: &[Option<&str>]) -> Probe {
        Probe::outside(&self.store, self.tidy(values))
    }

    /// The rows that score at least `least`, the best first.
    pub fn search(&self, probe: &Probe, least: f64) -> Vec<(Row, f32)> {
        let mut found = Vec::new();
        self.matches(probe, RecordId::MAX, weight_of(least), |id, weight| found.push((id, weight)));
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rows =
            found.into_iter().flat_map(|(id, weight)| self.store.rows_of(id).map(move |row| (row, score(weight))));
        rows.take(MOST_COMPARED).collect()
    }

    /// A row that has been removed has no values.
    pub fn reasons(&self, probe: &Probe, row: Row) -> Reasons {
        match self.store.record_of(row) {
            Some(id) => self.explain(probe, self.store.record(id)),
            None => self.compare(probe, &[]),
        }
    }

    pub fn reasons_between(&self, left: Row, right: Row) -> Reasons {
        let mut probe = Probe::default();
        match self.store.record_of(left.max(right)) {
            Some(id) => probe.load(&self.store, id),
            None => probe = self.probe(&[]),
        }
        self.reasons(&probe, left.min(right))
    }

    /// Against a row that is not in the index.
    pub fn compare(&self, probe: &Probe, values: &[Option<&str>]) -> Reasons {
        self.explain(probe, &self.tidy(values))
    }

    /// The rows from `first_right` on are a second table, and pair only with those before.
    pub(crate) fn train_apart(records: Records, first_right: Option<Row>, host: &dyn Host) -> Result<Index, Stopped> {
        let (kinds, fields) = infer::lay_out(&records);
        let store = Store::build(fields, &records, first_right, host)?;
        drop(records);
        let end = store.record_ids() as RecordId;
        let first_right = first_right.map(|row| store.record_of(row).unwrap_or(end));
        let sides = [first_right.unwrap_or(0)..end, 0..first_right.unwrap_or(end)];
        let model = learn::learn(&store, kinds, sides, population(&store, first_right, 0.0), host)?;
        Ok(Index { store, model, first_right })
    }

    /// How many records each of two linked tables has.
    pub(crate) fn records_by_side(&self) -> [usize; 2] {
        let left = self.first_right.unwrap_or(0) as usize;
        [left, self.store.record_ids() - left]
    }

    /// The weight of a stored record against another.
    fn weigh(&self, probe: &Probe, other: RecordId) -> f32 {
        let outcomes = Comparer::new(&self.store, probe).compare(self.store.record(other));
        self.model.weight(&outcomes, self.population(probe))
    }

    /// What a pair says for or against its two clusters being one. Two rows with little in them say nothing.
    pub(crate) fn testimony(&self, probe: &Probe, other: RecordId) -> f32 {
        let outcomes = Comparer::new(&self.store, probe).compare(self.store.record(other));
        self.model.weight(&outcomes, self.population(probe)).max(self.model.conflict(&outcomes))
    }

    fn matches(&self, probe: &Probe, end: RecordId, least: f32, mut found: impl FnMut(RecordId, f32)) {
        let (comparer, population) = (Comparer::new(&self.store, probe), self.population(probe));
        FINDER.with_borrow_mut(|finder| {
            let (mut misses, mut has_found) = (0, false);
            // A probe may fill in fewer columns than the rows that the model learned from.
            let blocking = if probe.id.is_some() { self.model.blocking } else { Blocking::WIDEST };
            let candidates = finder.find(&self.store, probe, end, blocking, MOST_COMPARED);
            // Reading a byte of each makes the processor fetch them all at once.
            let fetch = |candidate: &Candidate| self.store.record(candidate.record).last().copied().unwrap_or(0);
            std::hint::black_box(candidates.iter().take(PATIENCE).map(fetch).fold(0, u8::max));
            for &Candidate { record: other, promise } in candidates {
                if has_found && promise < self.model.blocking.least_promise {
                    break;
                }
                let weight = self.model.weight(&comparer.compare(self.store.record(other)), population);
                if weight >= least {
                    found(other, weight);
                }
                misses = if weight >= least.max(0.0) { 0 } else { misses + 1 };
                has_found |= misses == 0;
                if misses == PATIENCE {
                    break;
                }
            }
        });
    }

    /// `None` if the record has no copies to pair.
    fn weight_of_copies(&self, probe: &Probe, id: RecordId) -> Option<f32> {
        (self.store.copies(id) > 1 && self.first_right.is_none()).then(|| self.weigh(probe, id))
    }

    fn explain(&self, probe: &Probe, other: &[u8]) -> Reasons {
        self.model.reasons(&Comparer::new(&self.store, probe).compare(other), self.population(probe))
    }

    fn population(&self, probe: &Probe) -> Population {
        population(&self.store, self.first_right, if probe.id.is_some() { LEAST_PARTNERS } else { PARTNERS_OF_PROBE })
    }

    fn tidy(&self, values: &[Option<&str>]) -> Vec<u8> {
        let mut record = Vec::with_capacity(128);
        Tidier::default().tidy(&self.store.fields, |column| given(values, column), &mut record);
        record
    }
}

fn population(store: &Store, first_right: Option<RecordId>, least_partners: f64) -> Population {
    // Two or three records say nothing of how common a value is.
    let records = store.live_records() as f64 + 10.0;
    Population { records, others: first_right.map_or(records, |left| f64::from(left) + 10.0), least_partners }
}
