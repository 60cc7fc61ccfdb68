//! Compaction: moving the rows of several small groups into one new group, where they have new ids.
//!
//! Only *settled* groups are moved: those that take no inserts and have neither a delta nor a past, so that every
//! snapshot and follower sees the same rows in them. The move can then be visible to all of them at once, and is no
//! change: nobody hears of it, and no transaction conflicts with it.
//!
//! The new base and its index entries are made with no lock held, since an entry whose group does not exist is passed
//! over. The groups are then exchanged under the table's exclusive lock, which says that nobody holds a row id, and the
//! old entries are swept afterwards. The old groups are left whole for any follower or checkpoint that has them in hand.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use arrow_array::Array;
use arrow_select::concat::concat;
use weir_types::{Error, Interrupt, Result};

use super::{Base, Group, GroupState, Part, Record, Rows, group_bytes};
use crate::index::Index;
use crate::timeline::{Sight, Timeline};
use crate::{GROUP_ROWS, Position};

/// Fewer are not worth stopping a table for, however briefly.
const FEWEST_SOURCES: usize = 4;
/// A group of more rows is moved only along with as many from smaller groups, so that no row is moved often.
const ALWAYS_MOVED: usize = 1024;

/// A move that is ready. Dropping it sweeps the index entries of whichever side is not in the table.
pub(crate) struct Move {
    rows: Arc<Rows>,
    /// Ascending by number, each with the base that was read.
    sources: Vec<(Arc<Group>, Arc<Base>)>,
    target: u32,
    base: Arc<Base>,
    indexes: Vec<Arc<Index>>,
    is_done: bool,
}

impl Move {
    /// `None` if too few groups are small and settled. `rows` and `indexes` are those of a committed table.
    pub fn prepare(rows: &Arc<Rows>, indexes: &[Arc<Index>], timeline: &Timeline) -> Result<Option<Move>> {
        let sources = choose(rows, timeline.horizon().oldest());
        if sources.is_empty() {
            return Ok(None);
        }
        let parts: Vec<Part> = sources.iter().map(|(group, base)| Part::of_base(group.number, base)).collect();
        let base = Arc::new(rows.gather(&parts)?);
        let mut tail = rows.tail.lock();
        let target = tail.next_number;
        tail.next_number = target.saturating_add(1);
        drop(tail);
        let ready = Move { rows: rows.clone(), sources, target, base, indexes: indexes.to_vec(), is_done: false };
        for index in indexes {
            let add = |row| index.add_moved(&Record::of_base(target, &ready.base, row));
            match index.inverted() {
                Some(inverted) => inverted.add_base(rows, (target, &ready.base), None, &Interrupt::default())?,
                None => (0..ready.base.len()).try_for_each(add)?,
            }
        }
        Ok(Some(ready))
    }

    pub fn sources(&self) -> impl ExactSizeIterator<Item = u32> {
        self.sources.iter().map(|(group, _)| group.number)
    }

    pub fn target(&self) -> u32 {
        self.target
    }

    /// Whether nothing that it rests on has changed. The caller has the table's exclusive lock from here to the commit.
    pub fn holds(&self, rows: &Arc<Rows>, indexes: &[Arc<Index>]) -> bool {
        let is_unchanged = |(group, base): &(Arc<Group>, Arc<Base>)| {
            rows.with_group(group.number, |_| ()).is_some()
                && group.state.read().settled(Position::PENDING).is_some_and(|now| Arc::ptr_eq(now, base))
        };
        Arc::ptr_eq(rows, &self.rows)
            && indexes.iter().map(Arc::as_ptr).eq(self.indexes.iter().map(Arc::as_ptr))
            && self.sources.iter().all(is_unchanged)
    }

    /// Exchanges the groups in one step.
    pub fn publish(&mut self) {
        let tail = self.rows.tail.lock();
        let mut groups = Vec::clone(&self.rows.groups());
        groups.retain(|group| self.sources.binary_search_by_key(&group.number, |(source, _)| source.number).is_err());
        let target = Group::new(&self.rows.shape, self.target, Some(self.base.clone()), GROUP_ROWS);
        groups.insert(groups.partition_point(|group| group.number < self.target), target);
        self.rows.groups.store(Arc::new(groups));
        self.rows.moved_rows.fetch_add(self.base.len() as u64, Relaxed);
        self.is_done = true;
        drop(tail);
        for inverted in self.indexes.iter().filter_map(|index| index.inverted()) {
            inverted.note_move(self.sources().chain([self.target]));
        }
    }

    fn sweep(&self, group: u32, base: &Arc<Base>) {
        (0..base.len()).for_each(|row| self.rows.sweep(&[Record::of_base(group, base, row)], None));
    }
}

impl Drop for Move {
    fn drop(&mut self) {
        if self.is_done {
            self.sources.iter().for_each(|(group, base)| self.sweep(group.number, base));
        } else {
            self.sweep(self.target, &self.base);
        }
    }
}

impl Rows {
    /// The rows of `parts`, which fit one group, in their order.
    pub fn gather(&self, parts: &[Part]) -> Result<Base> {
        let column = |column: usize| {
            let pieces = parts.iter().map(|part| part.whole().read(column, None)).collect::<Result<Vec<_>>>()?;
            let pieces: Vec<&dyn Array> = pieces.iter().map(AsRef::as_ref).collect();
            concat(&pieces).map_err(|cause| Error::internal(format!("could not join the columns of groups: {cause}")))
        };
        let arrays = (0..self.shape.declared).map(column).collect::<Result<_>>()?;
        Base::of_arrays(&self.shape, parts.iter().map(Part::rows).sum(), arrays)
    }
}

impl GroupState {
    /// Its base, if that is all there is to it for everyone who reads from `oldest` on.
    fn settled(&self, oldest: Position) -> Option<&Arc<Base>> {
        let is_settled = self.next_slot == GROUP_ROWS && self.delta.len() == 0 && self.pasts.is_empty();
        self.visible_base(Sight::at(oldest)).filter(|_| is_settled)
    }
}

fn choose(rows: &Rows, oldest: Position) -> Vec<(Arc<Group>, Arc<Base>)> {
    let most_bytes = group_bytes(&rows.shape.budget);
    let is_small =
        |base: &Base| base.len() <= GROUP_ROWS / FEWEST_SOURCES && base.plain_bytes() <= most_bytes / FEWEST_SOURCES;
    let small = |group: &Arc<Group>| {
        let base = group.state.read().settled(oldest).filter(|base| is_small(base))?.clone();
        Some((group.clone(), base))
    };
    let mut sources: Vec<_> = rows.groups().iter().filter_map(small).collect();
    sources.sort_by_key(|(_, base)| base.len());
    let (mut total, mut bytes, mut count) = (0, 0, 0);
    for (at, (_, base)) in sources.iter().enumerate() {
        bytes += base.plain_bytes();
        if total + base.len() <= GROUP_ROWS && bytes <= most_bytes && base.len() <= total.max(ALWAYS_MOVED) {
            count = at + 1;
        }
        total += base.len();
    }
    sources.truncate(if count < FEWEST_SOURCES { 0 } else { count });
    sources.sort_by_key(|(group, _)| group.number);
    sources
}
