//! Which columns of which groups a checkpoint has to write.
//!
//! A group that no commit has changed stays where it is. Of the others, so does each column that is the very one that
//! was saved: a merge shares the columns that it has not changed. Then the extents that are left in files more than
//! half unused are copied, so the files never take twice what they hold.

use std::sync::{Arc, Weak};

use hashbrown::HashMap;
use weir_types::{Result, SqlState};

use super::data_file::{DataReader, DataWriter};
use crate::format::manifest::{Entry, Extent, GroupExtents};
use crate::format::{HEADER_BYTES, columns};
use crate::rows::{Base, Column, Group, Shape};
use crate::{Part, Position, Snapshot, Table};

/// A group in the last checkpoint.
#[derive(Clone)]
pub(crate) struct Saved {
    extents: GroupExtents,
    /// What each column's extent was written from.
    columns: Vec<Weak<Column>>,
    /// Its [`Part::changed`] then. While that stays the same, so do its rows.
    changed: Position,
}

/// A group as of the checkpoint.
pub(super) struct Pending {
    /// Its table's place in the manifest.
    entry: usize,
    group: Arc<Group>,
    part: Part,
    last: Option<Saved>,
}

/// A group, and what it is to remember once the manifest is in place.
pub(super) struct Written {
    entry: usize,
    group: Arc<Group>,
    saved: Saved,
}

impl Saved {
    /// For a base that has just been read from `extents`.
    pub fn restored(extents: GroupExtents, base: &Base) -> Saved {
        Saved { extents, columns: base.columns().map(Arc::downgrade).collect(), changed: Position::default() }
    }

    pub fn bytes(&self) -> u64 {
        self.extents.iter().map(|extent| extent.len).sum()
    }

    fn extent_of(&self, at: usize, column: &Arc<Column>) -> Option<Extent> {
        self.columns.get(at).filter(|saved| saved.as_ptr() == Arc::as_ptr(column))?;
        *self.extents.columns.get(at)?
    }
}

impl Pending {
    pub fn new(entry: usize, group: Arc<Group>, part: Part) -> Pending {
        let mut saved = group.saved.lock();
        saved.take_if(|_| part.rows() == 0);
        let last = saved.clone();
        drop(saved);
        Pending { entry, group, part, last }
    }
}

impl Written {
    pub fn remember(self) {
        *self.group.saved.lock() = Some(self.saved);
    }
}

/// Parts stand by themselves, so the snapshot can go once this returns, and merges need not wait for the disk.
pub(super) fn take(entries: &[Entry<Table>], snapshot: &Snapshot) -> Vec<Pending> {
    let mut pending = Vec::new();
    for (entry, Entry { table, .. }) in entries.iter().enumerate() {
        if !table.definition().logged || table.feed().is_some() {
            continue;
        }
        let groups = table.stored().groups();
        pending.extend(groups.iter().map(|group| Pending::new(entry, group.clone(), group.part(snapshot.sight))));
    }
    pending
}

/// Writes what is needed, and lists every group in its table's entry.
pub(super) fn write(
    entries: &mut [Entry<Table>],
    pending: Vec<Pending>,
    data: &mut DataWriter,
) -> Result<Vec<Written>> {
    let mut written = Vec::new();
    for Pending { entry, group, part, last } in pending {
        if let Some(saved) = write_group(&entries[entry].table.stored().shape, &part, last, data)? {
            written.push(Written { entry, group, saved });
        }
    }
    empty_sparse_files(&mut written, data)?;
    for Written { entry, group, saved } in &written {
        entries[*entry].groups.push((group.number, saved.extents.clone()));
    }
    Ok(written)
}

/// `shape` is the table's as of the checkpoint. The group may have more columns by now.
fn write_group(shape: &Shape, part: &Part, mut last: Option<Saved>, data: &mut DataWriter) -> Result<Option<Saved>> {
    if let Some(mut saved) = last.take_if(|saved| saved.changed == part.changed) {
        let extents = saved.extents.columns.iter_mut().enumerate();
        extents.filter(|(at, _)| shape.is_dropped(*at)).for_each(|(_, extent)| *extent = None);
        return Ok(Some(saved));
    }
    let Some(base) = part.fold()? else { return Ok(None) };
    let mut extents = GroupExtents { slots: data.append(|out| columns::put_slots(&base, out))?, columns: Vec::new() };
    let held = || (0..shape.types.len()).map(|at| base.column(base.shape().place_of(shape, at)));
    for (at, column) in held().enumerate() {
        extents.columns.push(match last.as_ref().and_then(|saved| saved.extent_of(at, column)) {
            _ if shape.is_dropped(at) => None,
            Some(extent) => Some(extent),
            None => Some(data.append(|out| columns::put_column(column, out))?),
        });
    }
    Ok(Some(Saved { extents, columns: held().map(Arc::downgrade).collect(), changed: part.changed }))
}

fn empty_sparse_files(written: &mut [Written], data: &mut DataWriter) -> Result<()> {
    let mut by_file = HashMap::<u32, Vec<(&Group, &mut Extent)>>::new();
    for Written { group, saved, .. } in written {
        for extent in saved.extents.iter_mut().filter(|extent| extent.file != data.number) {
            by_file.entry(extent.file).or_default().push((group, extent));
        }
    }
    let mut files = Vec::from_iter(by_file);
    files.sort_unstable_by_key(|(file, _)| *file);
    let mut reader = DataReader::new(data.disk);
    for (file, mut extents) in files {
        let used = HEADER_BYTES as u64 + extents.iter().map(|(_, extent)| extent.len).sum::<u64>();
        let mut copy = || {
            if reader.size(file)? > 2 * used {
                for (_, extent) in &mut extents {
                    let bytes = reader.read(extent, |bytes| Ok(bytes.to_vec()))?;
                    **extent = data.append(|out| out.extend_from_slice(&bytes))?;
                }
            }
            Result::<()>::Ok(())
        };
        if let Err(error) = copy() {
            if error.code != SqlState::DATA_CORRUPTED {
                return Err(error);
            }
            extents.iter().for_each(|(group, _)| *group.saved.lock() = None);
            return Err(error.with_hint("The next checkpoint will write its rows again, from memory."));
        }
    }
    Ok(())
}
