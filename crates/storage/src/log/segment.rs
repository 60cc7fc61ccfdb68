//! One file of the log. All of it has been written once before it gets its name, so that a flush has no metadata to
//! write and a full disk shows before any commit depends on it.
//!
//! A new file is filled with zeros. An old segment only gets a new header: its frames are not valid at their new
//! addresses.

use std::io;
use std::sync::Arc;

use weir_types::{Result, Timestamp};

use crate::disk::{FLUSH_EVERY, failed};
use crate::format::redo::PART_BYTES;
use crate::format::{FileKind, HEADER_BYTES, Header};
use crate::{Disk, DiskFile};

/// Segments double from the first size on, so that a small store is quick to make.
pub(super) const FIRST_SIZE: u32 = 256 << 10;
pub(super) const LARGEST_SIZE: u32 = 16 << 20;
const UNNAMED: &str = "log.new";

pub(super) static ZEROS: [u8; 64 << 10] = [0; _];

const _: () = assert!(FIRST_SIZE as usize > 2 * PART_BYTES, "any frame fits an empty segment");

pub(crate) struct Segment {
    pub number: u32,
    pub size: u32,
    pub origin: Timestamp,
    pub file: Box<dyn DiskFile>,
}

impl Segment {
    pub fn create_first(disk: &dyn Disk, origin: Timestamp) -> Result<Arc<Segment>> {
        Segment::create(disk, Header { number: 1, size: FIRST_SIZE, origin })
    }

    pub(super) fn open(disk: &dyn Disk, header: Header) -> Result<Arc<Segment>> {
        let name = FileKind::Log.name(header.number);
        Ok(Segment::new(header, disk.open_to_append(&name).map_err(failed("open", &name))?))
    }

    pub(super) fn create(disk: &dyn Disk, header: Header) -> Result<Arc<Segment>> {
        let fill = || {
            disk.create(UNNAMED)?;
            let file = disk.open_to_append(UNNAMED)?;
            file.write_at(0, &FileKind::Log.header(header))?;
            clear(&*file, HEADER_BYTES, header.size as usize)?;
            Segment::new(header, file).christen(disk, UNNAMED)
        };
        fill().map_err(failed("create", &FileKind::Log.name(header.number))).inspect_err(|_| drop(disk.remove(UNNAMED)))
    }

    /// Makes a segment of the older one `spare`, which no recovery can need and which has the same size.
    pub(super) fn recycle(disk: &dyn Disk, spare: u32, header: Header) -> io::Result<Arc<Segment>> {
        let name = FileKind::Log.name(spare);
        let file = disk.open_to_append(&name)?;
        file.write_at(0, &FileKind::Log.header(header))?;
        Segment::new(header, file).christen(disk, &name)
    }

    fn new(Header { number, size, origin }: Header, file: Box<dyn DiskFile>) -> Arc<Segment> {
        Arc::new(Segment { number, size, origin, file })
    }

    fn christen(self: Arc<Self>, disk: &dyn Disk, old_name: &str) -> io::Result<Arc<Segment>> {
        self.file.sync()?;
        disk.rename(old_name, &FileKind::Log.name(self.number))?;
        disk.sync_folder()?;
        Ok(self)
    }
}

/// Overwrites a range with zeros. The caller flushes the last of them.
pub(super) fn clear(file: &dyn DiskFile, mut start: usize, end: usize) -> io::Result<()> {
    while start < end {
        let len = (ZEROS.len() - start % ZEROS.len()).min(end - start);
        file.write_at(start as u64, &ZEROS[..len])?;
        start += len;
        if start < end && start.is_multiple_of(FLUSH_EVERY) {
            file.sync()?;
        }
    }
    Ok(())
}
