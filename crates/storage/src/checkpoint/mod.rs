//! Writing a checkpoint beside the writers.
//!
//! Under the commit lock it notes the last commit P, the tables and the end of the log. Then it writes the columns that
//! have changed since the last checkpoint, and the state of the live views, as of exactly P into one new data file.
//! Renaming the manifest into place is the moment at which it counts; only after that do the files that it no longer
//! needs go.

mod data_file;
mod groups;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use hashbrown::HashSet;
use parking_lot::Mutex;
use weir_types::{Interrupt, Result};

pub(crate) use self::data_file::DataReader;
use self::data_file::DataWriter;
pub(crate) use self::groups::Saved;
use crate::disk::failed;
use crate::format::manifest::{Entry, Manifest};
use crate::format::{FileKind, columns};
use crate::log::{Extent, Log};
use crate::pace::Pace;
use crate::store::{Ledger, Shared};
use crate::{Disk, Position, Table, capture};

const UNNAMED: &str = "manifest.new";

/// All that a store has on disk.
pub(crate) struct Files {
    pub log: Log,
    disk: Arc<dyn Disk>,
    /// Held for a whole checkpoint. It comes before the commit lock.
    last: Mutex<Last>,
}

struct Last {
    /// Of the last attempt, since one that failed may yet have put its manifest in place.
    number: u32,
    position: Position,
    first_segment: u32,
    /// The log's counts of bytes then.
    needless_bytes: u64,
    bytes: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    /// Unless others commit meanwhile, it leaves the folder as small as it can be.
    Request,
    /// It keeps old segments for those to come.
    LongLog,
}

impl Files {
    pub fn new<T>(disk: Arc<dyn Disk>, log: Log, manifest: &Manifest<T>) -> Files {
        let last = Last {
            number: manifest.number,
            position: manifest.position,
            first_segment: manifest.log_start.segment,
            needless_bytes: 0,
            bytes: 0,
        };
        Files { log, disk, last: Mutex::new(last) }
    }

    /// Waits for a checkpoint that is under way.
    pub fn close(&self) -> Result<()> {
        let _last = self.last.lock();
        self.log.close()
    }
}

impl Last {
    /// Whether another checkpoint would cover `limit` bytes of log, or free as many that a large transaction had kept.
    fn is_outgrown(&self, log: &Extent, limit: u64) -> bool {
        log.bytes - self.bytes >= limit || log.needless_bytes - self.needless_bytes >= limit
    }
}

pub(crate) fn write(shared: &Arc<Shared>, interrupt: &Interrupt) -> Result<()> {
    shared.files.as_ref().map_or(Ok(()), |files| run(shared, files, Cause::Request, interrupt))
}

/// Writes a checkpoint if enough has been logged since the last.
pub(crate) fn write_if_due(shared: &Arc<Shared>, interrupt: &Interrupt) -> Result<()> {
    let limit = shared.options.checkpoint_bytes;
    let is_due =
        |files: &&Files| files.last.try_lock().is_some_and(|last| last.is_outgrown(&files.log.extent(), limit));
    let due = shared.files.as_ref().filter(is_due);
    due.map_or(Ok(()), |files| run(shared, files, Cause::LongLog, interrupt))
}

/// A manifest of the last commit, as yet without rows or state.
pub(crate) fn outline(shared: &Shared, ledger: &Ledger, number: u32, log: &Extent) -> Manifest<Table> {
    let mut tables = shared.all_tables();
    tables.sort_by_key(|table| (table.feed().map_or(0, |feed| feed.depth()), table.id()));
    let entry = |table: Table| {
        let last_offset = if table.definition().logged { table.last_offset() } else { 0 };
        let (marks, turns) = match table.definition().logged {
            true => (*table.marks().lock(), table.turns().lock().clone()),
            false => Default::default(),
        };
        Entry { table, last_offset, marks, turns, groups: Vec::new(), state: None }
    };
    Manifest {
        origin: log.origin,
        number,
        position: shared.timeline.committed(),
        time: ledger.time,
        next_id: shared.next_id.load(SeqCst),
        log_start: log.needed,
        log_durable: log.end,
        objects: ledger.objects.clone(),
        sequences: shared.counters.saved(),
        tables: tables.into_iter().map(entry).collect(),
    }
}

/// Writes a manifest, durably, but not yet under its name.
pub(crate) fn stage(disk: &dyn Disk, manifest: &Manifest<Table>) -> Result<()> {
    let stage = || {
        let file = disk.create(UNNAMED)?;
        file.write_at(0, &manifest.encode())?;
        file.sync()
    };
    stage().map_err(failed("write", UNNAMED))
}

/// If this fails, the staged manifest may count all the same.
pub(crate) fn install(disk: &dyn Disk) -> Result<()> {
    let name = FileKind::Manifest.name(0);
    disk.rename(UNNAMED, &name).and_then(|()| disk.sync_folder()).map_err(failed("write", &name))
}

/// Removes the data files that `manifest`, which is durable, does not need.
pub(crate) fn remove_unused<T>(disk: &dyn Disk, manifest: &Manifest<T>) -> Result<()> {
    let used: HashSet<u32> = manifest.extents().map(|extent| extent.file).collect();
    let mut names = disk.list().map_err(failed("list", &disk.describe()))?;
    names.retain(|name| FileKind::Data.number(name).is_some_and(|number| !used.contains(&number)));
    names.iter().try_for_each(|name| disk.remove(name).map_err(failed("remove", name)))
}

fn run(shared: &Arc<Shared>, files: &Files, cause: Cause, interrupt: &Interrupt) -> Result<()> {
    let mut last = loop {
        interrupt.check()?;
        match files.last.try_lock_for(Interrupt::POLL) {
            Some(last) => break last,
            None if cause == Cause::Request => {}
            None => return Ok(()),
        }
    };
    let ledger = shared.ledger.lock();
    ledger.check_open()?;
    let (snapshot, log, limit) = (shared.timeline.latest(), files.log.extent(), shared.options.checkpoint_bytes);
    if snapshot.position() == last.position && !last.is_outgrown(&log, limit) {
        drop(ledger);
        return files.log.retire(last.first_segment, cause == Cause::LongLog);
    }
    last.number += 1;
    let mut manifest = outline(shared, &ledger, last.number, &log);
    manifest.tables.iter().filter_map(|entry| entry.table.feed()).for_each(|feed| feed.ask_to_save(&snapshot));
    drop(ledger);
    let mut pending = groups::take(&manifest.tables, &snapshot);
    drop(snapshot);

    // It rests only while it will still end well before the next is due.
    let has_time = || files.log.extent().bytes - log.bytes < limit / 2;
    let disk = &*files.disk;
    let mut data = DataWriter::new(disk, last.number, Pace::new(interrupt, &shared.timeline, &has_time));
    let prepare = || {
        pending.extend(write_views(shared, &mut manifest, &mut data, interrupt)?);
        let written = groups::write(&mut manifest.tables, pending, &mut data)?;
        data.finish()?;
        // This also covers what has shown in the parts early: a drop of a view or a column, or a move of rows.
        // And it covers the changes of views that commits up to P have caused, which later ones have appended.
        files.log.flush()?;
        stage(disk, &manifest).map(|()| written)
    };
    let written = prepare().inspect_err(|_| drop(disk.remove(&FileKind::Data.name(last.number))))?;
    install(disk)?;
    shared.saved.store(manifest.position.0, SeqCst);
    shared.checkpoints.fetch_add(1, SeqCst);
    written.into_iter().for_each(groups::Written::remember);
    (last.position, last.first_segment) = (manifest.position, manifest.log_start.segment);
    (last.needless_bytes, last.bytes) = (log.needless_bytes, log.bytes);
    let is_busy = shared.timeline.committed() > manifest.position;
    files.log.retire(last.first_segment, cause == Cause::LongLog || is_busy)?;
    remove_unused(disk, &manifest)
}

/// Gives the groups of those whose rows are saved.
fn write_views(
    shared: &Arc<Shared>,
    manifest: &mut Manifest<Table>,
    data: &mut DataWriter,
    interrupt: &Interrupt,
) -> Result<Vec<groups::Pending>> {
    let mut pending = Vec::new();
    for (at, entry) in manifest.tables.iter_mut().enumerate() {
        if capture::is_lost_by(shared, &entry.table, manifest.position, interrupt)? {
            entry.state = Some(data.append(|out| columns::put_block(&[], out))?);
        }
        let Some(feed) = entry.table.feed() else { continue };
        if let Some(saving) = feed.wait_for_save(manifest.position, interrupt)? {
            entry.state = Some(data.append(|out| columns::put_block(&saving.state, out))?);
            pending.extend(saving.groups.into_iter().map(|(group, part)| groups::Pending::new(at, group, part)));
        }
    }
    Ok(pending)
}
