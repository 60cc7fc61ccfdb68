//! Where a stream stood as of each position that somebody may still read.
//!
//! `KEEP` and `EMIT ON WINDOW CLOSE` must agree with the rows of their snapshot, and a view that is behind must close its
//! windows where one that is not would have. So a stream's marks have versions, as its rows do.

use weir_types::Timestamp;

use crate::store::Shared;
use crate::timeline::Timeline;
use crate::{Marks, Position, Snapshot, Table};

/// So few are not worth a look at the register of readers.
const UNPRUNED: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    pub marks: Marks,
    /// The `_offset` of the last row, or 0.
    pub last_offset: u64,
}

#[derive(Default)]
pub(crate) struct Standings {
    /// Ascending. Each holds until the next.
    list: Vec<(Position, Standing)>,
    /// The length after the last pruning.
    kept: usize,
}

impl Standings {
    pub fn at(&self, position: Position) -> Standing {
        let known = &self.list[..self.list.partition_point(|(from, _)| *from <= position)];
        known.last().map(|(_, standing)| *standing).unwrap_or_default()
    }

    fn push(&mut self, position: Position, standing: Standing, timeline: &Timeline) {
        self.list.pop_if(|(last, _)| *last == position);
        self.list.push((position, standing));
        if self.list.len() > UNPRUNED.max(2 * self.kept) {
            let (horizon, all) = (timeline.horizon(), std::mem::take(&mut self.list));
            let is_read = |pair: &&[(Position, Standing)]| horizon.reads_within(pair[0].0, pair[1].0);
            self.list = all.windows(2).filter(is_read).map(|pair| pair[0]).chain([(position, standing)]).collect();
            self.kept = self.list.len();
        }
    }
}

impl Table {
    /// A stream's standing in a snapshot. If it was idle there, its marks have moved on until `now`. But while a view
    /// follows them, ticks commit that, and a query must agree with the view.
    pub fn standing(&self, snapshot: &Snapshot, now: Timestamp) -> Standing {
        let standing = self.standings().lock().at(snapshot.position());
        if self.audience().follows_marks() { standing } else { Standing { marks: standing.marks.at(now), ..standing } }
    }
}

impl Shared {
    /// Under the commit lock, once a commit has moved a stream's marks or offsets.
    pub(crate) fn note_standing(&self, stream: &Table, position: Position) {
        let standing = Standing { marks: *stream.marks().lock(), last_offset: stream.last_offset() };
        stream.standings().lock().push(position, standing, &self.timeline);
    }
}
