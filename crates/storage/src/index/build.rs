//! Building an index over rows that exist, on every core.
//!
//! Each group's entries are sorted and packed into leaves on their own, which makes a run. Keys that arrived in order
//! give runs that only need putting end to end. Runs that overlap are cut into slices at the same keys, and each slice
//! is sorted and packed again. So no step leaves the processor's cache for long, and a build takes at most twice the
//! memory of the index that it makes.

use std::sync::Arc;

use weir_types::{Budget, Error, Interrupt, Reservation, Result};

use super::tree::{Leaf, Unpacked, head, shared_len};
use super::{Index, IndexDefinition, IndexKey, KeyBytes, ROW_ID_BYTES, Tree, WriteError, split};
use crate::recovery::in_parallel;
use crate::rows::{Charge, Group, Rows};
use crate::{Record, RowId};

/// About as many entries as a group has.
const SLICE_LEAVES: usize = 256;
/// Enough for an integer key.
const USUAL_ENTRY_BYTES: usize = 12;

struct Builder<'a> {
    definition: &'a IndexDefinition,
    rows: &'a Rows,
    charge: Charge,
    interrupt: &'a Interrupt,
}

/// Entries in order. It has at least one.
struct Run {
    leaves: Vec<Leaf>,
    /// Whether two of them have the same key.
    has_repeats: bool,
    _memory: Reservation,
}

impl Index {
    /// Indexes every version, since older snapshots may use the index too. The caller keeps other writers out.
    pub fn build(
        definition: IndexDefinition,
        rows: &Rows,
        charge: Charge,
        interrupt: &Interrupt,
    ) -> Result<Arc<Index>, WriteError> {
        let width = rows.shape.declared;
        let columns = match &definition.key {
            IndexKey::Columns(columns) => columns,
            IndexKey::Inverted(inverter) => inverter.columns(),
            IndexKey::Computed(_) | IndexKey::Exclusive(_) => &[],
        };
        if columns.iter().any(|column| *column >= width) {
            return Err(Error::unsupported("an index on a hidden column").into());
        }
        let _upkeep = rows.upkeep.lock();
        if let IndexKey::Inverted(_) = definition.key {
            let index = Index::attached(definition, rows, Tree::of_sorted(std::iter::empty()));
            index.inverted().map_or(Ok(()), |inverted| inverted.fill(rows, charge, interrupt))?;
            return Ok(index);
        }
        let builder = Builder { definition: &definition, rows, charge, interrupt };
        let runs = in_parallel(&rows.groups(), |group| builder.run_of(group))?;
        let runs = builder.disentangled(runs.into_iter().flatten().collect())?;
        let has_repeats = runs.iter().any(|run| run.has_repeats)
            || runs.windows(2).any(|pair| split(&pair[0].last()).0 == split(&pair[1].first()).0);
        let tree = Tree::of_leaves(runs.into_iter().flat_map(|run| run.leaves).collect());
        if definition.unique
            && has_repeats
            && let Some(holder) = builder.first_duplicate(&tree)
        {
            return Err(WriteError::Duplicate(definition.duplicate(&holder, holder.id(), width)));
        }
        let index = Index::attached(definition, rows, tree);
        // After a restart the rows are known to be sound.
        if let (IndexKey::Exclusive(rule), Charge::Refusable(_)) = (&index.definition.key, charge) {
            index.check_clashes(rule, rows, interrupt)?;
        }
        Ok(index)
    }
}

impl Builder<'_> {
    fn run_of(&self, group: &Group) -> Result<Option<Run>> {
        self.interrupt.check()?;
        let (state, definition) = (group.state.read(), self.definition);
        let expected = state.base().map_or(0, |base| base.len()) + state.delta_rows();
        let mut entries = Unpacked::with_capacity(expected, expected * USUAL_ENTRY_BYTES);
        let (mut memory, mut charged) = (self.budget().reservation(), 0);
        state.each_version(|record, is_newest| {
            let mut place = 0;
            // A key that fails, or leaves the row out, has had none of its values visited.
            let is_indexed = definition.each_key_value(record, self.rows.shape.declared, |value| {
                definition.style.order(place).encode(&value, entries.key_space());
                place += 1;
            });
            match is_indexed {
                Ok(true) => {
                    let [_, _, row @ ..] = record.id().0.to_be_bytes();
                    entries.end_with(row);
                }
                Err(error) if is_newest => return Err(error),
                // A row that has been changed or deleted must not stop the build.
                Ok(false) | Err(_) => {}
            }
            if entries.heap_bytes() > charged {
                charged = entries.heap_bytes();
                self.reserve(&mut memory, charged)?;
            }
            Ok(())
        })?;
        drop(state);
        self.packed(&entries)
    }

    /// The same entries, in runs that follow one another.
    fn disentangled(&self, mut runs: Vec<Run>) -> Result<Vec<Run>> {
        runs.sort_by_cached_key(Run::first);
        let (mut done, mut runs) = (Vec::new(), runs.into_iter().peekable());
        while let Some(run) = runs.next() {
            let (mut last, mut tangle) = (run.last(), vec![run]);
            while let Some(run) = runs.next_if(|run| run.first() < last) {
                last = last.max(run.last());
                tangle.push(run);
            }
            done.extend(if tangle.len() == 1 { tangle } else { self.merged(&tangle)? });
        }
        Ok(done)
    }

    fn merged(&self, runs: &[Run]) -> Result<Vec<Run>> {
        let mut firsts: Vec<_> = runs.iter().flat_map(|run| &run.leaves).map(|leaf| entry_of(leaf, 0)).collect();
        firsts.sort_unstable();
        // A slice searches every run, so it grows with their number, or the searches would outgrow the entries.
        let starts: Vec<_> = firsts.into_iter().step_by(SLICE_LEAVES.max(runs.len())).collect();
        let slices: Vec<_> = starts.iter().enumerate().map(|(at, start)| (start, starts.get(at + 1))).collect();
        let merged = in_parallel(&slices, |(start, end)| {
            self.interrupt.check()?;
            let (mut entries, mut memory) = (Unpacked::default(), self.budget().reservation());
            for run in runs {
                run.unpack(start, end.map(|end| &end[..]), &mut entries);
                self.reserve(&mut memory, entries.heap_bytes())?;
            }
            self.packed(&entries)
        })?;
        Ok(merged.into_iter().flatten().collect())
    }

    fn packed(&self, entries: &Unpacked) -> Result<Option<Run>> {
        let (leaves, has_repeats) = match order_of(entries) {
            Some(has_repeats) => (Leaf::pack_all(entries.iter()), has_repeats),
            None => {
                let sorted = sorted(entries);
                let has_repeats = sorted.windows(2).any(|pair| split(pair[0]).0 == split(pair[1]).0);
                (Leaf::pack_all(sorted.into_iter()), has_repeats)
            }
        };
        let mut memory = self.budget().reservation();
        self.reserve(&mut memory, size_of_val(&leaves[..]) + leaves.iter().map(Leaf::heap_bytes).sum::<usize>())?;
        Ok((!leaves.is_empty()).then_some(Run { leaves, has_repeats, _memory: memory }))
    }

    /// The first of two rows whose newest versions have one key, which no null excuses.
    fn first_duplicate(&self, tree: &Tree) -> Option<Record> {
        let holder = |key: &[u8], id: RowId| {
            let record = self.rows.newest(id)?;
            let held = self.definition.key(&record, self.rows.shape.declared).ok()??;
            (!held.has_null && &held.bytes[..] == key).then_some(record)
        };
        // The earliest entry of the current key that may still turn out to hold it.
        let (mut candidate, mut found) = (KeyBytes::new(), None);
        tree.ascend(&[], |entry| {
            let (key, id) = split(entry);
            let earlier = Some(&candidate).filter(|candidate| !candidate.is_empty()).map(|candidate| split(candidate));
            match earlier.filter(|earlier| earlier.0 == key).and_then(|(_, earlier)| holder(key, earlier)) {
                Some(earlier) => found = holder(key, id).map(|_| earlier),
                None => candidate = KeyBytes::from_slice(entry),
            }
            found.is_none()
        });
        found
    }

    fn budget(&self) -> &Budget {
        &self.rows.shape.budget
    }

    fn reserve(&self, memory: &mut Reservation, bytes: usize) -> Result<()> {
        match self.charge {
            Charge::Refusable(purpose) => memory.grow_for(bytes - memory.bytes(), purpose)?,
            Charge::Forced => memory.resize(bytes),
        }
        Ok(())
    }
}

impl Run {
    fn first(&self) -> KeyBytes {
        entry_of(&self.leaves[0], 0)
    }

    fn last(&self) -> KeyBytes {
        let leaf = &self.leaves[self.leaves.len() - 1];
        entry_of(leaf, leaf.len() - 1)
    }

    /// Adds the entries from `start`, and below `end` if there is one.
    fn unpack(&self, start: &[u8], end: Option<&[u8]>, entries: &mut Unpacked) {
        let first = self.leaves.partition_point(|leaf| leaf.compare(leaf.len() - 1, start).is_lt());
        for leaf in self.leaves[first..].iter().take_while(|leaf| end.is_none_or(|end| leaf.compare(0, end).is_lt())) {
            entries.extend(leaf, leaf.lower_bound(start)..end.map_or(leaf.len(), |end| leaf.lower_bound(end)));
        }
    }
}

fn entry_of(leaf: &Leaf, at: usize) -> KeyBytes {
    KeyBytes::from_slice(&leaf.entry(at))
}

/// Whether a key repeats, if the entries ascend as they are.
fn order_of(entries: &Unpacked) -> Option<bool> {
    (1..entries.len()).try_fold(false, |has_repeats, at| {
        let (a, b) = (entries.get(at - 1), entries.get(at));
        let shared = shared_len(a, b);
        (a.get(shared) < b.get(shared)).then_some(has_repeats || shared >= a.len() - ROW_ID_BYTES)
    })
}

/// Ascending, with no repeats. It sorts numbers: each entry's first eight bytes after those that all of them share,
/// above its place. Only entries that tie on those are compared.
fn sorted(entries: &Unpacked) -> Vec<&[u8]> {
    let shared = entries.iter().fold(entries.get(0), |start, entry| &start[..shared_len(start, entry)]).len();
    let mut items: Vec<_> = entries.iter().map(|entry| head(&entry[shared..])).zip(0..entries.len()).collect();
    items.sort_unstable_by_key(|(head, _)| *head);
    let mut sorted = Vec::with_capacity(items.len());
    for tied in items.chunk_by(|a, b| a.0 == b.0) {
        let start = sorted.len();
        sorted.extend(tied.iter().map(|(_, at)| entries.get(*at)));
        sorted[start..].sort_unstable();
    }
    sorted.dedup();
    sorted
}
