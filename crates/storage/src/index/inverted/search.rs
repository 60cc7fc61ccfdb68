//! What a reader of an inverted index holds. None of it holds a latch, so it can be left and resumed while its
//! transaction writes.

use std::sync::Arc;
use std::vec;

use hashbrown::HashSet;
use weir_postings::{Hit, Query, Stopped, View};
use weir_types::{Error, Interrupt, Reservation, Result};

use crate::rows::Rows;
use crate::{IndexId, Record, RowId, Snapshot, Table};

/// Each round of a ranking takes so many times as many hits as the one before.
const GROWTH: usize = 16;
/// Beyond this, little would be pruned, and a round takes all that is left.
const LARGEST_ROUND: usize = 1 << 14;

/// An inverted index, with exactly the rows of one snapshot.
#[derive(Clone)]
pub struct Searcher(Arc<Contents>);

struct Contents {
    rows: Arc<Rows>,
    snapshot: Snapshot,
    view: View,
}

/// The rows that match a query, in the order of their ids.
pub struct Matches {
    searcher: Searcher,
    ids: vec::IntoIter<u64>,
    current: Option<Record>,
    _memory: Reservation,
}

/// The rows that match a query, best first, and in the order of their ids where they tie.
///
/// It finds only as many of the best as are expected to be read. If the reader wants more, as when a filter refuses some,
/// it runs the query again for a larger number of those that come after them.
pub struct Ranking {
    searcher: Searcher,
    query: Arc<Query>,
    /// The size of the next round, unless there is none.
    round: Option<usize>,
    hits: vec::IntoIter<Hit>,
    last: Option<Hit>,
    memory: Reservation,
}

impl Table {
    pub fn searcher(&self, snapshot: &Snapshot, index: IndexId) -> Result<Searcher> {
        let inverted = self.index(index)?.inverted();
        let inverted = inverted.ok_or_else(|| Error::internal(format!("index {} is not inverted", index.0)))?;
        snapshot.note_table(self);
        let view = inverted.view(self.stored(), snapshot.sight);
        Ok(Searcher(Arc::new(Contents { rows: self.stored().clone(), snapshot: snapshot.clone(), view })))
    }
}

impl Searcher {
    /// Finds and ranks as if the table had only these rows.
    pub fn within(&self, rows: impl Iterator<Item = RowId>) -> Searcher {
        let rows: HashSet<RowId> = rows.collect();
        let view = self.0.view.narrowed(|id| rows.contains(&RowId(id)));
        Searcher(Arc::new(Contents { rows: self.0.rows.clone(), snapshot: self.0.snapshot.clone(), view }))
    }

    pub fn find(&self, query: &Query, interrupt: &Interrupt) -> Result<Matches> {
        let ids = heeding(interrupt, |should_stop| self.0.view.find(query, should_stop))?;
        let mut memory = self.0.rows.shape.budget.reservation();
        memory.fit(size_of_val(&ids[..]))?;
        Ok(Matches { searcher: self.clone(), ids: ids.into_iter(), current: None, _memory: memory })
    }

    /// `expected` is how many rows will probably be read, unless it is all of them.
    pub fn rank(&self, query: Arc<Query>, expected: Option<usize>) -> Ranking {
        let (round, memory) = (expected.unwrap_or(usize::MAX).max(1), self.0.rows.shape.budget.reservation());
        Ranking { searcher: self.clone(), query, round: Some(round), hits: Default::default(), last: None, memory }
    }

    /// `None` only if a rollback to a savepoint has taken the row away.
    pub fn fetch(&self, row: RowId) -> Option<Record> {
        self.0.rows.fetch(row, self.0.snapshot.sight)
    }
}

impl Matches {
    pub fn advance(&mut self) -> Result<Option<&Record>> {
        self.current = self.ids.find_map(|id| self.searcher.fetch(RowId(id)));
        Ok(self.current.as_ref())
    }
}

impl Ranking {
    /// The next row and its score.
    pub fn advance(&mut self, interrupt: &Interrupt) -> Result<Option<(RowId, f64)>> {
        if self.hits.len() == 0
            && let Some(round) = self.round.take()
        {
            let (view, count) = (&self.searcher.0.view, if round > LARGEST_ROUND { usize::MAX } else { round });
            let hits = heeding(interrupt, |should_stop| view.best(&self.query, self.last, count, should_stop))?;
            self.memory.fit(size_of_val(&hits[..]))?;
            (self.round, self.last) = ((hits.len() == count).then(|| count * GROWTH), hits.last().copied());
            self.hits = hits.into_iter();
        }
        Ok(self.hits.next().map(|hit| (RowId(hit.id), hit.score)))
    }
}

fn heeding<T>(interrupt: &Interrupt, work: impl FnOnce(&dyn Fn() -> bool) -> Result<T, Stopped>) -> Result<T> {
    work(&|| interrupt.check().is_err())
        .map_err(|Stopped| interrupt.check().err().unwrap_or_else(|| Error::internal("a search stopped for no reason")))
}
