//! Opening a folder: the last checkpoint, and then the commits that the log has after it.
//!
//! A replayed commit is published as a live one is. So stream offsets come out the same, and each live view finds the
//! commits since the checkpoint waiting in its feed when its follower starts.

mod apply;
mod parallel;
mod parts;
mod replay;

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use weir_types::{Result, error};

pub(crate) use self::parallel::in_parallel;
use self::replay::Replay;
use crate::checkpoint::{self, Files, Saved};
use crate::disk::{failed, read_all};
use crate::format::frame::Address;
use crate::format::manifest::{Entry, Extent, Manifest};
use crate::format::{Description, FileKind, HEADER_BYTES, columns, damaged};
use crate::log::{self, Log, Segment};
use crate::store::Shared;
use crate::{Disk, Options, Position};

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
    manifest.sequences.iter().for_each(|saved| shared.counters.publish(&[shared.counters.put(0, *saved)]));
    manifest.tables.iter().try_for_each(|entry| restore(&*disk, &shared, entry))?;

    let segments: Vec<u32> = names.iter().filter_map(|name| FileKind::Log.number(name)).collect();
    let mut replay = Replay::new(&shared, &*disk);
    let (segment, offset) =
        log::read(&*disk, &segments, manifest.log_start, manifest.log_durable, |at, frame| replay.frame(at, frame))?;
    let log = Log::new(disk.clone(), &shared, segment, offset, replay.bytes());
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
