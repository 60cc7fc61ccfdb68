//! The rows of one table: a list of groups, each an immutable base under a delta of row versions.
//!
//! Inserts fill the slots of one open group, in its delta. A bulk load adds whole groups with ready bases. Updates and
//! deletes add versions to a row's own slot, and a merge later folds them into a new base. Only compaction gives a
//! row another id.

mod base;
mod changed;
mod column;
mod compact;
mod deletions;
mod delta;
mod graves;
mod group;
mod locks;
mod merge;
mod part;
mod past;
mod patches;
mod projection;
mod record;
mod reshape;
mod scan;
mod slice;
mod stamp;
mod weave;

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use smallvec::SmallVec;
use weir_encoding::Effort;
use weir_types::{Budget, Error, Result, Type, Value};

pub use self::projection::{Projection, Source};
pub(crate) use self::{
    base::Base,
    changed::Changed,
    column::Column,
    compact::Move,
    delta::Version,
    group::{Charge, Group, GroupState},
    locks::Locks,
    merge::Urgency,
    stamp::{BatchHeader, Blocker, Stamp, Writer},
};
pub use self::{column::Bounds, locks::RowLock, part::Part, record::Record, record::Row, scan::Scan, slice::Slice};
use crate::index::Index;
use crate::timeline::{Sight, Timeline};
use crate::{GROUP_ROWS, HIDDEN_COLUMNS, RowId, TableId};

/// The size at which a group takes no more rows, however few it has.
///
/// A merge, a checkpoint or a load holds several uncompressed copies of a group, which are not charged. So a group is
/// kept to a small share of the budget.
pub fn group_bytes(budget: &Budget) -> usize {
    (budget.limit() / 16).clamp(1 << 20, 64 << 20)
}

/// `TRUNCATE` gives a table new `Rows`, and leaves the old ones to whoever still reads them.
pub(crate) struct Rows {
    pub shape: Arc<Shape>,
    /// Adding or dropping a column gives a table new `Rows` with the same contents.
    contents: Arc<Contents>,
}

#[derive(Default)]
pub(crate) struct Contents {
    /// Ascending by number. Copied on change, under `tail`.
    groups: ArcSwap<Vec<Arc<Group>>>,
    tail: Mutex<Tail>,
    /// Every index over these rows, also those that are uncommitted, or dropped but still read.
    indexes: ArcSwap<Vec<Weak<Index>>>,
    /// Those of them that are inverted.
    inverted: ArcSwap<Vec<Weak<Index>>>,
    /// Held by a merge, by the build of an index and by a live view's writer, which so exclude one another.
    pub upkeep: Mutex<()>,
    count: AtomicI64,
    changes: AtomicU64,
    /// The rows inserted, updated and deleted.
    pub writes: [AtomicU64; 3],
    pub merges: AtomicU64,
    /// By compaction.
    pub moved_rows: AtomicU64,
}

#[derive(Clone)]
pub(crate) struct Shape {
    pub id: TableId,
    /// With a stream's hidden columns.
    pub types: Vec<Type>,
    /// How many of them a writer gives.
    pub declared: usize,
    /// For each declared column, what the rows from before it was added read. `None` once it has been dropped.
    pub fills: Vec<Option<Value>>,
    /// What compressing its strings is worth.
    pub effort: Effort,
    pub budget: Budget,
}

/// One entry of an undo list, which also tells followers where to look.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Write {
    /// A version each, for those of the 32 rows from this one on whose bit is set.
    Versions(RowId, u32),
    Load(u32),
    /// A column has been added to so many declared ones.
    Widen(u32),
}

#[derive(Default)]
struct Tail {
    open: Option<Arc<Group>>,
    /// What has been inserted into it.
    bytes: usize,
    next_number: u32,
}

impl Write {
    pub fn version(id: RowId) -> Write {
        Write::Versions(id, 1)
    }

    /// The rows that it has added a version to.
    pub fn rows(self) -> impl Iterator<Item = RowId> {
        let (first, bits) = self.span().unwrap_or((RowId(0), 0));
        delta::occupied(0, bits.into()).map(move |distance| RowId(first.0 + u64::from(distance)))
    }

    /// The one entry that stands for this and for a version of `next`, if that lies a little after its rows.
    pub fn and(self, next: RowId) -> Option<Write> {
        let (first, bits) = self.span()?;
        let bit = 1u32.checked_shl(next.0.checked_sub(first.0)?.try_into().ok()?)?;
        (bit > bits).then_some(Write::Versions(first, bits | bit))
    }

    fn span(self) -> Option<(RowId, u32)> {
        match self {
            Write::Versions(first, bits) => Some((first, bits)),
            Write::Load(_) | Write::Widen(_) => None,
        }
    }
}

impl Shape {
    pub fn is_stream(&self) -> bool {
        self.types.len() > self.declared
    }

    pub fn offset_column(&self) -> usize {
        self.declared + 1
    }

    pub fn time_column(&self) -> usize {
        self.declared + 2
    }

    pub fn check_width(&self, width: usize) -> Result<()> {
        if width != self.declared {
            return Err(Error::internal(format!("table {} has {} columns, not {width}", self.id.0, self.declared)));
        }
        Ok(())
    }

    /// A stream's rows have no offsets before their commit, so even their writer does not see them.
    #[inline]
    fn restrict(&self, sight: Sight) -> Sight {
        if self.is_stream() { Sight::at(sight.position) } else { sight }
    }

    /// The form in which a stream's row waits in the delta: its declared columns, then its place in its batch.
    pub fn unsettled(&self, row: Row, ordinal: u64) -> Row {
        if self.is_stream() { row.iter().cloned().chain([Value::Int(ordinal as i64)]).collect() } else { row }
    }

    /// A version's row as readers get it.
    #[inline]
    fn settled(&self, version: &Version) -> Option<Row> {
        let row = version.row.as_ref()?;
        if !self.is_stream() {
            return Some(row.clone());
        }
        let (ordinal, declared) = row.split_last()?;
        let hidden: [Value; HIDDEN_COLUMNS.len()] =
            version.stamp.writer.hidden_values(self.id, ordinal.as_int()? as u64, |column| declared[column].clone());
        Some(declared.iter().cloned().chain(hidden).collect())
    }
}

impl Deref for Rows {
    type Target = Contents;

    #[inline]
    fn deref(&self) -> &Contents {
        &self.contents
    }
}

impl Rows {
    pub fn new(shape: Arc<Shape>) -> Arc<Rows> {
        Arc::new(Rows { shape, contents: Arc::default() })
    }

    /// Whether they are the same rows, whatever columns each has.
    pub fn is(&self, other: &Rows) -> bool {
        Arc::ptr_eq(&self.contents, &other.contents)
    }

    /// The committed rows.
    pub fn count(&self) -> u64 {
        self.count.load(Relaxed).max(0) as u64
    }

    /// Rises with every committed write, by which statistics tell their age.
    pub fn changes(&self) -> u64 {
        self.changes.load(Relaxed)
    }

    /// Only the holder of the commit lock counts, so this needs no atomic addition.
    pub fn count_writes(&self, counts: [u64; 3]) {
        self.writes.iter().zip(counts).for_each(|(total, count)| total.store(total.load(Relaxed) + count, Relaxed));
    }

    pub fn count_commit(&self, net_rows: i64, writes: usize) {
        self.count.fetch_add(net_rows, Relaxed);
        self.changes.fetch_add(net_rows.unsigned_abs().max(writes as u64), Relaxed);
    }

    pub fn groups(&self) -> Arc<Vec<Arc<Group>>> {
        self.groups.load_full()
    }

    /// Runs `visit` on a group. A group that is gone has no rows for anybody.
    #[inline]
    pub fn with_group<T>(&self, number: u32, visit: impl FnOnce(&Arc<Group>) -> T) -> Option<T> {
        let groups = self.groups.load();
        let in_place = groups.get(number as usize).filter(|group| group.number == number);
        in_place.or_else(|| groups.get(groups.binary_search_by_key(&number, |group| group.number).ok()?)).map(visit)
    }

    pub fn fetch(&self, id: RowId, sight: Sight) -> Option<Record> {
        self.with_group(id.group(), |group| group.state.read().visible(id.slot(), sight))?
    }

    pub fn newest(&self, id: RowId) -> Option<Record> {
        self.with_group(id.group(), |group| group.state.read().newest(id.slot()))?
    }

    pub fn parts(&self, sight: Sight) -> Vec<Part> {
        let groups = self.groups();
        let groups = groups.iter().filter(|group| !group.state.read().is_emptied(sight));
        groups.map(|group| group.part(sight)).filter(|part| part.rows() > 0).collect()
    }

    /// Puts a new row in the next free slot.
    pub fn insert(&self, version: Version, charge: Charge, timeline: &Timeline) -> Result<RowId> {
        let mut tail = self.tail.lock();
        let group = tail.open.take().unwrap_or_else(|| self.add(&mut tail, None, None, 0));
        let mut state = group.state.write();
        let (slot, before) = (state.next_slot as u16, state.memory.bytes());
        let pushed = state.push(slot, version, charge, timeline);
        state.next_slot += usize::from(pushed.is_ok());
        tail.bytes += state.memory.bytes() - before;
        if state.next_slot == GROUP_ROWS || tail.bytes >= group_bytes(&self.shape.budget) {
            (state.next_slot, tail.bytes) = (GROUP_ROWS, 0);
        }
        let (id, has_room) = (state.id(slot), state.next_slot < GROUP_ROWS);
        drop(state);
        tail.open = has_room.then_some(group);
        pushed.map(|_| id)
    }

    /// Adds a version to a row that exists and that no other writer holds. Gives the row as it was.
    pub fn replace(&self, id: RowId, version: Version, charge: Charge, timeline: &Timeline) -> Result<Record> {
        let charge = if version.row.is_some() { charge } else { Charge::Forced };
        let pushed = self.with_group(id.group(), |group| {
            let mut state = group.state.write();
            let is_free = state.blockers(id.slot(), version.stamp.writer.id, RowLock::NoKeyUpdate).is_empty();
            let previous = state.newest(id.slot()).filter(|_| is_free)?;
            Some(state.push(id.slot(), version, charge, timeline).map(|pruned| (previous, pruned)))
        });
        let unlocked = || Error::internal(format!("row {} of table {} is gone or not locked", id.0, self.shape.id.0));
        let (previous, pruned) = pushed.flatten().ok_or_else(unlocked)??;
        self.sweep(&pruned, Some(&previous));
        Ok(previous)
    }

    /// Puts a new row where the log says that it went.
    pub fn restore_insert(&self, id: RowId, version: Version, timeline: &Timeline) -> Result<()> {
        let known = self.with_group(id.group(), Arc::clone);
        let group = known.unwrap_or_else(|| self.add(&mut self.tail.lock(), Some(id.group()), None, 0));
        let mut state = group.state.write();
        state.next_slot = state.next_slot.max(usize::from(id.slot()) + 1);
        state.push(id.slot(), version, Charge::Forced, timeline).map(drop)
    }

    /// Adds a group that takes no inserts, under the number that it had before a restart, or else under a new one.
    pub fn load(&self, number: Option<u32>, base: Arc<Base>) -> Arc<Group> {
        self.add(&mut self.tail.lock(), number, Some(base), GROUP_ROWS)
    }

    /// Ends recovery: inserts go on in the last group, so that restarts do not leave a trail of small ones.
    pub fn reopen(&self) {
        let mut tail = self.tail.lock();
        let groups = self.groups();
        groups.iter().for_each(|group| group.state.write().next_slot = GROUP_ROWS);
        let Some(last) = groups.last() else { return };
        let mut state = last.state.write();
        let in_base = state.base.as_ref().map(|base| base.slot(base.len() - 1));
        let used = in_base.max(state.delta.iter().last().map(|(slot, _)| slot));
        state.next_slot = used.map_or(0, |slot| usize::from(slot) + 1);
        tail.open = (state.next_slot < GROUP_ROWS).then(|| last.clone());
        let bytes = state.memory.bytes() + state.base.as_ref().map_or(0, |base| base.plain_bytes());
        tail.bytes = if tail.open.is_some() { bytes } else { 0 };
    }

    /// Takes back uncommitted writes, which are the newest of their slots. Sorts `writes`.
    pub fn undo(&self, writes: &mut [Write]) {
        writes.sort_unstable();
        for run in writes.chunk_by(|a, b| a == b) {
            match run[0] {
                Write::Versions(..) => {
                    for id in run[0].rows() {
                        let pop = |group: &Arc<Group>| group.state.write().pop(id.slot(), run.len());
                        self.sweep(&self.with_group(id.group(), pop).unwrap_or_default(), None);
                    }
                }
                Write::Load(number) => self.unload(number),
                Write::Widen(width) => self.narrow(width as usize),
            }
        }
    }

    /// Lets an index be found by whoever removes versions. The caller holds `upkeep`.
    pub fn attach(&self, index: &Arc<Index>) {
        let all = Vec::from_iter(self.indexes().into_iter().chain([index.clone()]));
        self.indexes.store(Arc::new(all.iter().map(Arc::downgrade).collect()));
        self.inverted.store(Arc::new(all.iter().filter(|it| it.inverted().is_some()).map(Arc::downgrade).collect()));
    }

    pub fn indexes(&self) -> SmallVec<[Arc<Index>; 4]> {
        self.indexes.load().iter().filter_map(Weak::upgrade).collect()
    }

    /// Tells the inverted indexes that `writer` has deleted rows with these ids. Ordered ones need not know.
    pub fn note_deletion(&self, ids: Range<u64>, writer: &Arc<Writer>) {
        for index in self.inverted.load().iter().filter_map(Weak::upgrade) {
            index.inverted().iter().for_each(|inverted| inverted.note_change(ids.clone(), writer));
        }
    }

    /// Removes the index entries that only `removed`, all versions of one row, had a use for. Naming a version that
    /// stays, `kept`, spares the latch of each index whose key has not changed.
    pub fn sweep(&self, removed: &[Record], kept: Option<&Record>) {
        if !removed.is_empty() {
            self.indexes().iter().for_each(|index| index.sweep(self, removed, kept));
        }
    }

    fn unload(&self, number: u32) {
        let base = self.with_group(number, |group| group.state.write().base.take()).flatten();
        self.remove(number);
        if let Some(base) = base.filter(|_| !self.indexes().is_empty()) {
            (0..base.len()).for_each(|row| self.sweep(&[Record::of_base(number, &base, row)], None));
        }
    }

    fn add(&self, tail: &mut Tail, number: Option<u32>, base: Option<Arc<Base>>, next_slot: usize) -> Arc<Group> {
        let number = number.unwrap_or(tail.next_number);
        tail.next_number = tail.next_number.max(number.saturating_add(1));
        let group = Group::new(&self.shape, number, base, next_slot);
        let mut groups = Vec::clone(&self.groups.load());
        match groups.binary_search_by_key(&number, |group| group.number) {
            // A number is given again after a restart only if its group was empty.
            Ok(at) => groups[at] = group.clone(),
            Err(at) => groups.insert(at, group.clone()),
        }
        self.groups.store(Arc::new(groups));
        group
    }

    fn remove(&self, number: u32) {
        let _tail = self.tail.lock();
        let others = self.groups().iter().filter(|group| group.number != number).cloned().collect();
        self.groups.store(Arc::new(others));
    }
}
