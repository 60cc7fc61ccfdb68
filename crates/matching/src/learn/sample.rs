//! A weighted sample that stands for all pairs of a table.
//!
//! Pairs drawn at random hold no match, and candidates alone hide how common their agreements are. So for some records
//! it takes every candidate, for each field one record with the same value, and a few at random, each weighted by the
//! pairs that it stands for.

use std::ops::Range;

use crate::candidates::{Blocking, Finder};
use crate::compare::{Comparer, Level, Outcome};
use crate::host::in_pieces;
use crate::probe::Probe;
use crate::records::unpack;
use crate::store::{RecordId, Store};
use crate::{Host, Stopped};

/// The records whose candidates are taken, and those that are also paired with others.
const SEARCHED: usize = 8000;
const PAIRED: usize = 2000;
/// Of a record's candidates, the first few are all taken, and then one in so many.
const CANDIDATES: usize = 150;
const ALL_OF_FIRST: usize = 6;
const THEN_ONE_IN: [(usize, usize); 2] = [(30, 4), (CANDIDATES, 24)];
const AT_RANDOM: usize = 4;
/// The records among which those with the same value are looked for.
const POOL: usize = 20_000;

#[derive(Default)]
pub struct Sample {
    pub pairs: Vec<Drawn>,
    /// Those of each pair in turn.
    pub outcomes: Vec<Outcome>,
    /// The records that were searched. A weight is in partners of these.
    pub searched: usize,
}

pub struct Drawn {
    pub weight: f32,
    /// The two records, if the second is a candidate for the first.
    pub candidate: Option<(RecordId, RecordId)>,
}

/// For each field, the pool's records in the order of their values.
struct Pool<'a> {
    by_value: Vec<Vec<(&'a [u8], RecordId)>>,
    /// The records that each stands for.
    step: f32,
}

/// Pairs each of some of the records `from` with those `among`.
pub fn draw(store: &Store, from: Range<RecordId>, among: Range<RecordId>, host: &dyn Host) -> Result<Sample, Stopped> {
    let searched = spread(&from, SEARCHED);
    let pool = Pool::new(store, &among);
    let every = searched.len().div_ceil(PAIRED).max(1);
    let pieces = in_pieces(host, searched.len(), 256, |piece| {
        let (mut sample, mut finder, mut probe) = (Sample::default(), Finder::default(), Probe::default());
        for at in piece {
            let id = searched[at];
            probe.load(store, id);
            let (comparer, found) =
                (Comparer::new(store, &probe), finder.find(store, &probe, among.end, Blocking::WIDEST, CANDIDATES));
            let candidates = || found.iter().map(|candidate| candidate.record);
            let copy = (store.copies(id) > 1 && among.contains(&id)).then_some(id);
            let mut random = fastrand::Rng::with_seed(id.into());
            for other in candidates().take(ALL_OF_FIRST).chain(copy) {
                sample.add(&comparer.compare(store.record(other)), 1.0, Some((id, other)));
            }
            let mut start = ALL_OF_FIRST;
            for (end, step) in THEN_ONE_IN {
                for other in candidates().take(end).skip(start + random.usize(..step)).step_by(step) {
                    sample.add(&comparer.compare(store.record(other)), step as f32, Some((id, other)));
                }
                start = end;
            }
            if at % every != 0 || among.is_empty() {
                continue;
            }
            let mut add = |other: RecordId, weight: f32, is_by_value: bool| {
                if other != id && candidates().all(|candidate| candidate != other) {
                    let outcomes = comparer.compare(store.record(other));
                    // A pair that is equal in several fields can be drawn for each.
                    let equal = outcomes.iter().filter(|outcome| outcome.level == Level::Equal).count();
                    if is_by_value || equal == 0 {
                        sample.add(&outcomes, weight * every as f32 / equal.max(1) as f32, None);
                    }
                }
            };
            for (field, value) in probe.values().into_iter().enumerate().filter(|(_, value)| !value.is_empty()) {
                let sharers = pool.sharers(field, value);
                if let Some((_, other)) = random.choice(sharers) {
                    add(*other, sharers.len() as f32 * pool.step, true);
                }
            }
            (0..AT_RANDOM).for_each(|_| add(random.u32(among.clone()), among.len() as f32 / AT_RANDOM as f32, false));
        }
        Ok(sample)
    })?;
    let mut all = Sample { searched: searched.len(), ..Sample::default() };
    for piece in pieces {
        all.pairs.extend(piece.pairs);
        all.outcomes.extend(piece.outcomes);
    }
    Ok(all)
}

/// At most `most` of the ids, one from each equal stretch.
fn spread(ids: &Range<RecordId>, most: usize) -> Vec<RecordId> {
    let (count, mut random) = (ids.len().min(most), fastrand::Rng::with_seed(most as u64));
    let start = |at: usize| ids.start + (at as u64 * ids.len() as u64 / count as u64) as RecordId;
    (0..count).map(|at| random.u32(start(at)..start(at + 1))).collect()
}

impl Sample {
    fn add(&mut self, outcomes: &[Outcome], weight: f32, candidate: Option<(RecordId, RecordId)>) {
        self.pairs.push(Drawn { weight, candidate });
        self.outcomes.extend_from_slice(outcomes);
    }
}

impl<'a> Pool<'a> {
    fn new(store: &'a Store, among: &Range<RecordId>) -> Pool<'a> {
        let (ids, mut by_value) = (spread(among, POOL), vec![Vec::new(); store.fields.len()]);
        for &id in &ids {
            by_value.iter_mut().zip(unpack(store.record(id))).for_each(|(of_field, value)| of_field.push((value, id)));
        }
        by_value.iter_mut().for_each(|of_field| of_field.sort_unstable());
        Pool { by_value, step: among.len() as f32 / ids.len().max(1) as f32 }
    }

    fn sharers(&self, field: usize, value: &[u8]) -> &[(&'a [u8], RecordId)] {
        let all = &self.by_value[field];
        &all[all.partition_point(|(other, _)| *other < value)..all.partition_point(|(other, _)| *other <= value)]
    }
}
