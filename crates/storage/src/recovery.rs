//! Opening a folder: the last checkpoint, and then the commits that the log has after it.
//!
//! A replayed commit is published as a live one is. So stream offsets come out the same, and each live view finds the
//! commits since the checkpoint waiting in its feed when its follower starts.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use hashbrown::HashMap;
use weir_types::{Result, error};

use crate::checkpoint::{self, Files, Saved};
use crate::disk::{failed, read_all};
use crate::format::frame::{Address, Frame, Kind};
use crate::format::manifest::{Entry, Extent, Manifest};
use crate::format::redo::{CommitHeader, Edit, Operation};
use crate::format::{Description, FileKind, HEADER_BYTES, columns, damaged, malformed};
use crate::log::{self, Log, Segment};
use crate::rows::{Charge, Stamp, Urgency, Version, Write};
use crate::store::{Changeset, Ddl, Shared};
use crate::{Disk, Options, Position, Table, maintenance};

/// Rows are far larger as versions than in the log, so they are merged after each stretch of this many bytes.
const MERGE_EVERY: u64 = 4 << 20;

struct Replay<'a> {
    shared: &'a Shared,
    /// The parts of the transactions whose commit has not come yet, and may never.
    parts: HashMap<u64, Vec<u8>>,
    bytes: u64,
    merged_at: u64,
}

pub(crate) fn lock(disk: &dyn Disk) -> Result<Box<dyn Send + Sync>> {
    let folder = disk.describe();
    disk.lock().map_err(|cause| match cause.kind() {
        ErrorKind::WouldBlock => error!(OBJECT_IN_USE, "data folder \"{folder}\" is already in use")
            .with_hint("Stop the other Weir that has it open, or connect to that one."),
        _ => failed("lock the data folder", &folder)(cause),
    })
}

pub(crate) fn recover(disk: Arc<dyn Disk>, options: Options) -> Result<Shared> {
    let folder = disk.describe();
    // A process that was killed may have renamed files without flushing the folder.
    let names = disk.sync_folder().and_then(|()| disk.list()).map_err(failed("list", &folder))?;
    let recovered = if names.contains(&FileKind::Manifest.name(0)) {
        reopen(disk, &names, options)
    } else {
        create(disk, &names, options)
    };
    recovered.map_err(|error| error.with_detail(format!("The data folder is \"{folder}\".")))
}

fn create(disk: Arc<dyn Disk>, names: &[String], options: Options) -> Result<Shared> {
    for name in names {
        let segment = FileKind::Log.number(name);
        // An empty first segment is what a crash leaves of an earlier try.
        if FileKind::Data.number(name).is_some()
            || segment > Some(1)
            || (segment.is_some() && log::holds_frames(&*disk, 1)?)
        {
            return Err(damaged(&FileKind::Manifest.name(0), "it is missing"));
        }
    }
    let mut shared = Shared::new(options, Position::FIRST);
    let log = Log::new(disk.clone(), &shared, Segment::create_first(&*disk)?, Address::start_of(1).offset, 0);
    let manifest = checkpoint::outline(&shared, &shared.ledger.lock(), 0, &log.extent());
    checkpoint::install(&*disk, &manifest)?;
    shared.files = Some(Files::new(disk, log, &manifest));
    Ok(shared)
}

fn reopen(disk: Arc<dyn Disk>, names: &[String], options: Options) -> Result<Shared> {
    let name = FileKind::Manifest.name(0);
    let manifest =
        Manifest::decode(&disk.open(&name).and_then(|file| read_all(&*file)).map_err(failed("read", &name))?)?;
    let mut shared = Shared::new(options, manifest.position);
    shared.next_id.store(manifest.next_id, SeqCst);
    let ledger = shared.ledger.get_mut();
    (ledger.time, ledger.objects) = (manifest.time, manifest.objects.clone());
    manifest.tables.iter().try_for_each(|entry| restore(&*disk, &shared, entry))?;

    let segments: Vec<u32> = names.iter().filter_map(|name| FileKind::Log.number(name)).collect();
    let mut replay = Replay { shared: &shared, parts: HashMap::new(), bytes: 0, merged_at: 0 };
    let (segment, offset) =
        log::read(&*disk, &segments, manifest.log_start, manifest.log_durable, |frame| replay.frame(frame))?;
    let log = Log::new(disk.clone(), &shared, segment, offset, replay.bytes);
    shared.all_tables().iter().for_each(|table| table.stored().reopen());
    checkpoint::remove_unused(&*disk, &manifest)?;
    shared.files = Some(Files::new(disk, log, &manifest));
    Ok(shared)
}

fn restore(disk: &dyn Disk, shared: &Shared, entry: &Entry<Description>) -> Result<()> {
    let table = entry.table.clone().create(shared, |input| shared.table(input));
    let rows = table.stored();
    table.take_offsets(entry.last_offset);
    for (number, extent) in &entry.groups {
        let base = read_extent(disk, extent, |bytes| columns::get_base(&rows.shape, table.types().len(), bytes))?;
        rows.count_commit(base.len() as i64, 0);
        let group = rows.load(Some(*number), Arc::new(base));
        *group.saved.lock() = Some(Saved { extent: *extent, changed: Position::default() });
    }
    if let Some(feed) = table.feed() {
        let state = entry.state.map(|extent| read_extent(disk, &extent, columns::get_block)).transpose()?;
        feed.start(shared.timeline.committed(), shared, state);
    }
    shared.tables.write().insert(table.id(), table);
    Ok(())
}

fn read_extent<T>(disk: &dyn Disk, extent: &Extent, decode: impl FnOnce(&mut &[u8]) -> Result<T>) -> Result<T> {
    let name = FileKind::Data.name(extent.file);
    let file = disk.open(&name).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => damaged(&name, "it is missing"),
        _ => failed("open", &name)(cause),
    })?;
    if file.size().map_err(failed("read", &name))? < extent.offset.saturating_add(extent.len) {
        return Err(damaged(&name, "it has been cut short"));
    }
    let (mut header, mut bytes) = ([0; HEADER_BYTES], vec![0; extent.len as usize]);
    file.read_at(0, &mut header)
        .and_then(|()| file.read_at(extent.offset, &mut bytes))
        .map_err(failed("read", &name))?;
    FileKind::Data.check_header(extent.file, &header)?;
    let damage = |reason: &str| damaged(&name, format_args!("at byte {}, {reason}", extent.offset));
    if crc32c::crc32c(&bytes) != extent.checksum {
        return Err(damage("a checksum is wrong"));
    }
    decode(&mut &bytes[..]).map_err(|error| damage(&error.message))
}

impl Replay<'_> {
    fn frame(&mut self, frame: &Frame<'_>) -> Result<()> {
        self.bytes += frame.size() as u64;
        match frame.kind {
            Kind::Part => {
                // A later transaction of the same number would take over these parts.
                self.shared.next_transaction.fetch_max(frame.subject.saturating_add(1), SeqCst);
                self.parts.entry(frame.subject).or_default().extend_from_slice(frame.payload);
            }
            Kind::Commit => self.commit(Position(frame.subject), frame.payload)?,
            Kind::Mark | Kind::End => {}
        }
        if self.bytes - self.merged_at >= MERGE_EVERY {
            self.merged_at = self.bytes;
            maintenance::merge_due(self.shared, |urgency| urgency == Urgency::Full)?;
        }
        Ok(())
    }

    fn commit(&mut self, position: Position, mut record: &[u8]) -> Result<()> {
        let header = CommitHeader::get(&mut record)?;
        let mut parts = self.parts.remove(&header.parts_of);
        let expected = self.shared.timeline.committed().next();
        if position < expected {
            // The checkpoint has it. It was read only because an open transaction's parts lie before it.
            return Ok(());
        }
        if position > expected || parts.is_some() != (header.parts_of != 0) {
            return Err(error!(DATA_CORRUPTED, "commit {position} comes without what should be before it"));
        }
        let mut record = match &mut parts {
            Some(parts) => {
                parts.extend_from_slice(record);
                &parts[..]
            }
            None => record,
        };
        let mut changes = Changeset::new(0);
        while !record.is_empty() {
            self.operation(&mut changes, &mut record)?;
        }
        self.shared.next_id.fetch_max(header.next_id, SeqCst);
        self.shared.publish(&mut self.shared.ledger.lock(), &changes, position, header.time);
        changes.writer.end();
        Ok(())
    }

    fn operation(&self, changes: &mut Changeset, input: &mut &[u8]) -> Result<()> {
        let find = |id| changes.edited(id, self.shared.table(id));
        match Operation::get(input)? {
            Operation::Create(description) => {
                let table = description.create(self.shared, find);
                changes.edit(table.id(), Ddl::Put(table));
            }
            Operation::Object(id, bytes) => changes.objects.push((id, bytes.map(Arc::from))),
            Operation::Edit(id, edit) => {
                let table = find(id).ok_or_else(malformed)?;
                self.edit(changes, &table, edit, input)?;
            }
        }
        Ok(())
    }

    fn edit(&self, changes: &mut Changeset, table: &Table, edit: Edit, input: &mut &[u8]) -> Result<()> {
        let (rows, timeline) = (table.stored(), &self.shared.timeline);
        let stamp = Stamp { writer: changes.writer.clone(), command: 0 };
        match edit {
            Edit::Drop => changes.edit(table.id(), Ddl::Drop),
            Edit::Truncate => changes.edit(table.id(), Ddl::Put(table.emptied())),
            Edit::Retain(retain) => changes.edit(table.id(), Ddl::Put(table.retaining(retain))),
            Edit::AddColumn(ty, fill) => drop(changes.add_column(table, ty, fill)),
            Edit::DropColumn(column) => changes.edit(table.id(), Ddl::Put(table.without_column(column)?)),
            Edit::Redefine(definition) => changes.edit(table.id(), Ddl::Put(table.redefined(definition))),
            Edit::Insert(id, row) => {
                rows.shape.check_width(row.len())?;
                let touched = changes.touch(table);
                rows.restore_insert(
                    id,
                    Version { stamp, row: Some(rows.shape.unsettled(row, touched.inserted)) },
                    timeline,
                )?;
                touched.writes.push(Write::Version(id));
                touched.inserted += 1;
            }
            Edit::Replace(id, row) => {
                row.iter().try_for_each(|row| rows.shape.check_width(row.len()))?;
                let touched = changes.touch(table);
                touched.deleted += u64::from(row.is_none());
                rows.replace(id, Version { stamp, row }, Charge::Forced, timeline)?;
                touched.writes.push(Write::Version(id));
            }
            Edit::Load(group) => {
                let touched = changes.touch(table);
                let base =
                    columns::get_base(&rows.shape, rows.shape.declared, input)?.loaded_by(stamp, touched.inserted);
                touched.inserted += base.len() as u64;
                rows.load(Some(group), Arc::new(base));
                touched.writes.push(Write::Load(group));
            }
        }
        Ok(())
    }
}
