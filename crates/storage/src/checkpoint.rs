//! Writing a checkpoint beside the writers.
//!
//! Under the commit lock it notes the last commit P, the tables and the end of the log. Then it writes the groups that
//! have changed since the last checkpoint, and the state of the live views, as of exactly P into one new data file.
//! Other groups stay where they are. Renaming the manifest into place is the moment at which it counts; only after that
//! are the files that it no longer needs removed.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use weir_types::{Interrupt, Result};

use crate::disk::failed;
use crate::format::manifest::{Entry, Extent, Manifest};
use crate::format::{FileKind, HEADER_BYTES, columns};
use crate::log::Log;
use crate::rows::Group;
use crate::store::{Ledger, Shared};
use crate::{Disk, DiskFile, Part, Position, Snapshot, Table};

const UNNAMED: &str = "manifest.new";

/// All that a store has on disk.
pub(crate) struct Files {
    pub log: Log,
    disk: Arc<dyn Disk>,
    /// Held for a whole checkpoint. It comes before the commit lock.
    last: Mutex<Last>,
    /// The log's count of bytes at the last checkpoint.
    covered_bytes: AtomicU64,
}

/// A group in the last checkpoint.
#[derive(Clone, Copy)]
pub(crate) struct Saved {
    pub extent: Extent,
    /// Its [`Part::changed`] then. While that stays the same, so do its rows.
    pub changed: Position,
}

struct Last {
    /// Of the last attempt, since one that failed may yet have put its manifest in place.
    number: u32,
    position: Position,
}

/// A group as of the checkpoint.
struct Pending {
    /// Its table's place in the manifest.
    entry: usize,
    group: Arc<Group>,
    part: Part,
    unchanged: Option<Extent>,
}

/// Created by its first extent.
struct DataFile<'a> {
    disk: &'a dyn Disk,
    number: u32,
    file: Option<Box<dyn DiskFile>>,
    end: u64,
}

impl Files {
    pub fn new<T>(disk: Arc<dyn Disk>, log: Log, manifest: &Manifest<T>) -> Files {
        let last = Mutex::new(Last { number: manifest.number, position: manifest.position });
        Files { log, disk, last, covered_bytes: AtomicU64::new(0) }
    }

    pub fn bytes_since_checkpoint(&self) -> u64 {
        let covered = self.covered_bytes.load(SeqCst);
        self.log.extent().bytes - covered
    }

    /// Waits for a checkpoint that is under way.
    pub fn close(&self) -> Result<()> {
        let _last = self.last.lock();
        self.log.close()
    }
}

pub(crate) fn write(shared: &Shared, interrupt: &Interrupt) -> Result<()> {
    let Some(files) = &shared.files else { return Ok(()) };
    let mut last = loop {
        interrupt.check()?;
        if let Some(last) = files.last.try_lock_for(Interrupt::POLL) {
            break last;
        }
    };
    let ledger = shared.ledger.lock();
    ledger.check_open()?;
    let (snapshot, log) = (shared.timeline.latest(), files.log.extent());
    if snapshot.position() == last.position
        && log.bytes - files.covered_bytes.load(SeqCst) < shared.options.checkpoint_bytes
    {
        return Ok(());
    }
    last.number += 1;
    let mut manifest = outline(shared, &ledger, last.number, &log);
    manifest.tables.iter().filter_map(|entry| entry.table.feed()).for_each(|feed| feed.ask_to_save(&snapshot));
    drop(ledger);

    let disk = &*files.disk;
    let mut data = DataFile { disk, number: last.number, file: None, end: HEADER_BYTES as u64 };
    // The flush also covers the drop of a view that went before it had saved its state.
    let written = data.fill(&mut manifest, snapshot, interrupt).and_then(|saved| files.log.flush().map(|()| saved));
    let saved = written.inspect_err(|_| drop(disk.remove(&FileKind::Data.name(last.number))))?;
    install(disk, &manifest)?;
    for (group, saved) in saved {
        *group.saved.lock() = Some(saved);
    }
    last.position = manifest.position;
    files.covered_bytes.store(log.bytes, SeqCst);
    remove_unused(disk, &manifest)
}

/// A manifest of the last commit, as yet without rows or state.
pub(crate) fn outline(shared: &Shared, ledger: &Ledger, number: u32, log: &crate::log::Extent) -> Manifest<Table> {
    let mut tables = shared.all_tables();
    tables.sort_by_key(|table| (table.feed().map_or(0, |feed| feed.depth()), table.id()));
    let entry = |table: Table| {
        let last_offset = if table.definition().logged { table.last_offset() } else { 0 };
        Entry { table, last_offset, groups: Vec::new(), state: None }
    };
    Manifest {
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

pub(crate) fn install(disk: &dyn Disk, manifest: &Manifest<Table>) -> Result<()> {
    let name = FileKind::Manifest.name(0);
    let install = || {
        let file = disk.create(UNNAMED)?;
        file.write_at(0, &manifest.encode())?;
        file.sync()?;
        disk.rename(UNNAMED, &name)?;
        disk.sync_folder()
    };
    install().map_err(failed("write", &name))
}

/// `manifest` is durable.
pub(crate) fn remove_unused<T>(disk: &dyn Disk, manifest: &Manifest<T>) -> Result<()> {
    let used: HashSet<u32> = manifest.extents().map(|extent| extent.file).collect();
    for name in disk.list().map_err(failed("list", &disk.describe()))? {
        if FileKind::Data.number(&name).is_some_and(|number| !used.contains(&number))
            || FileKind::Log.number(&name).is_some_and(|number| number < manifest.log_start.segment)
        {
            disk.remove(&name).map_err(failed("remove", &name))?;
        }
    }
    Ok(())
}

impl DataFile<'_> {
    /// Writes what `manifest` lacks, durably. Gives what each group is to remember once the manifest is in place.
    fn fill(
        &mut self,
        manifest: &mut Manifest<Table>,
        snapshot: Snapshot,
        interrupt: &Interrupt,
    ) -> Result<Vec<(Arc<Group>, Saved)>> {
        let pending = pending_groups(manifest, &snapshot);
        // Parts stand by themselves, so merges need not wait for the disk.
        drop(snapshot);
        let sparse = self.sparse_files(&pending)?;
        let (mut saved, mut bytes) = (Vec::new(), Vec::new());
        for Pending { entry, group, part, unchanged } in pending {
            interrupt.check()?;
            let extent = match unchanged.filter(|extent| !sparse.contains(&extent.file)) {
                Some(extent) => extent,
                None => {
                    let Some(base) = part.fold()? else { continue };
                    bytes.clear();
                    columns::put_base(&base, manifest.tables[entry].table.types().len(), &mut bytes);
                    self.append(&bytes)?
                }
            };
            manifest.tables[entry].groups.push((group.number, extent));
            saved.push((group, Saved { extent, changed: part.changed }));
        }
        for entry in &mut manifest.tables {
            let Some(feed) = entry.table.feed() else { continue };
            if let Some(state) = feed.wait_for_save(manifest.position, interrupt)? {
                bytes.clear();
                columns::put_block(&state, &mut bytes);
                entry.state = Some(self.append(&bytes)?);
            }
        }
        if let Some(file) = &self.file {
            file.sync()
                .and_then(|()| self.disk.sync_folder())
                .map_err(failed("flush", &FileKind::Data.name(self.number)))?;
        }
        Ok(saved)
    }

    /// The data files that are more than half unused. Their groups move, so the files never take twice what they hold.
    fn sparse_files(&self, pending: &[Pending]) -> Result<HashSet<u32>> {
        let (mut used, mut sparse) = (HashMap::<u32, u64>::new(), HashSet::new());
        for extent in pending.iter().filter_map(|pending| pending.unchanged) {
            *used.entry(extent.file).or_insert(HEADER_BYTES as u64) += extent.len;
        }
        for (number, used) in used {
            let name = FileKind::Data.name(number);
            if self.disk.open(&name).and_then(|file| file.size()).map_err(failed("open", &name))? > 2 * used {
                sparse.insert(number);
            }
        }
        Ok(sparse)
    }

    fn append(&mut self, bytes: &[u8]) -> Result<Extent> {
        let name = FileKind::Data.name(self.number);
        let file = match &self.file {
            Some(file) => file,
            None => {
                let file = self.disk.create(&name).map_err(failed("create", &name))?;
                file.write_at(0, &FileKind::Data.header(self.number, 0)).map_err(failed("write", &name))?;
                self.file.insert(file)
            }
        };
        file.write_at(self.end, bytes).map_err(failed("write", &name))?;
        let extent =
            Extent { file: self.number, offset: self.end, len: bytes.len() as u64, checksum: crc32c::crc32c(bytes) };
        self.end += extent.len;
        Ok(extent)
    }
}

fn pending_groups(manifest: &Manifest<Table>, snapshot: &Snapshot) -> Vec<Pending> {
    let mut pending = Vec::new();
    for (entry, Entry { table, .. }) in manifest.tables.iter().enumerate() {
        if !table.definition().logged || table.feed().is_some() {
            continue;
        }
        for group in table.stored().groups().iter() {
            let part = group.part(snapshot.sight);
            let mut saved = group.saved.lock();
            saved.take_if(|_| part.rows() == 0);
            let unchanged = saved.filter(|saved| saved.changed == part.changed).map(|saved| saved.extent);
            pending.push(Pending { entry, group: group.clone(), part, unchanged });
        }
    }
    pending
}
