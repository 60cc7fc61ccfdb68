//! Opening a folder: the last checkpoint, and then the commits that the log has after it.
//!
//! A replayed commit is published as a live one is. So stream offsets come out the same, and each live view finds the
//! commits since the checkpoint waiting in its feed when its follower starts.

mod apply;
mod parallel;
mod parts;
mod replay;
mod restore;

use std::io::ErrorKind;
use std::sync::Arc;

use weir_types::{Result, error};

pub(crate) use self::parallel::in_parallel;
use self::replay::Replay;
use crate::checkpoint::{self, Files};
use crate::disk::{failed, read_all};
use crate::format::frame::Address;
use crate::format::manifest::Manifest;
use crate::format::{FileKind, damaged};
use crate::log::{self, Log, Segment};
use crate::store::Shared;
use crate::{Disk, Options, Position, capture};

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
            || (segment.is_some() && log::holds_frames(&*disk, 1, 1)?)
        {
            return Err(damaged(&FileKind::Manifest.name(0), "it is missing"));
        }
    }
    let segment = Segment::create_first(&*disk, options.clock.now())?;
    let mut shared = Shared::new(options, Position::FIRST);
    let log = Log::new(disk.clone(), &shared, segment, Address::start_of(1).offset, 0);
    let manifest = checkpoint::outline(&shared, &shared.ledger.lock(), 0, &log.extent());
    checkpoint::stage(&*disk, &manifest)?;
    checkpoint::install(&*disk)?;
    shared.files = Some(Files::new(disk, log, &manifest));
    Ok(shared)
}

fn reopen(disk: Arc<dyn Disk>, names: &[String], options: Options) -> Result<Shared> {
    let name = FileKind::Manifest.name(0);
    let manifest =
        Manifest::decode(&disk.open(&name).and_then(|file| read_all(&*file)).map_err(failed("read", &name))?)?;
    let mut shared = restore::restore(&*disk, &manifest, options)?;

    let segments: Vec<u32> = names.iter().filter_map(|name| FileKind::Log.number(name)).collect();
    let mut replay = Replay::new(&shared, &*disk);
    let (segment, offset) = log::read(&*disk, &segments, &manifest, |at, frame| replay.frame(at, frame))?;
    let log = Log::new(disk.clone(), &shared, segment, offset, replay.bytes());
    shared.all_tables().iter().for_each(|table| table.stored().reopen());
    capture::resume(&shared);
    checkpoint::remove_unused(&*disk, &manifest)?;
    log.retire(manifest.log_start.segment, false)?;
    shared.files = Some(Files::new(disk, log, &manifest));
    Ok(shared)
}
