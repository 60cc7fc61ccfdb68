//! One file of the log. It is filled with zeros before it gets its name, so that a flush has no metadata to write and
//! a full disk shows before any commit depends on it.

use std::io;
use std::sync::Arc;

use weir_types::Result;

use crate::disk::failed;
use crate::format::redo::PART_BYTES;
use crate::format::{FileKind, HEADER_BYTES};
use crate::{Disk, DiskFile};

/// Segments double from the first size to the largest, so that a small store is quick to make.
pub(super) const FIRST_SIZE: u32 = 256 << 10;
pub(super) const LARGEST_SIZE: u32 = 16 << 20;
const UNNAMED: &str = "log.new";

pub(super) static ZEROS: [u8; 64 << 10] = [0; _];

const _: () = assert!(FIRST_SIZE as usize > 2 * PART_BYTES, "any frame fits an empty segment");

pub(crate) struct Segment {
    pub number: u32,
    pub size: u32,
    pub file: Box<dyn DiskFile>,
}

impl Segment {
    pub fn create_first(disk: &dyn Disk) -> Result<Arc<Segment>> {
        Segment::create(disk, 1, FIRST_SIZE)
    }

    pub(super) fn create_next(&self, disk: &dyn Disk) -> Result<Arc<Segment>> {
        Segment::create(disk, self.number + 1, (2 * self.size).min(LARGEST_SIZE))
    }

    /// Overwrites all from `offset` on with zeros.
    pub(super) fn clear_from(&self, offset: u32) -> io::Result<()> {
        let size = self.size as usize;
        let mut starts = (offset as usize..size).step_by(ZEROS.len());
        starts.try_for_each(|start| self.file.write_at(start as u64, &ZEROS[..ZEROS.len().min(size - start)]))
    }

    fn create(disk: &dyn Disk, number: u32, size: u32) -> Result<Arc<Segment>> {
        let name = FileKind::Log.name(number);
        let fill = || {
            let segment = Segment { number, size, file: disk.create(UNNAMED)? };
            segment.file.write_at(0, &FileKind::Log.header(number, size))?;
            segment.clear_from(HEADER_BYTES as u32)?;
            segment.file.sync()?;
            disk.rename(UNNAMED, &name)?;
            disk.sync_folder()?;
            Ok(Arc::new(segment))
        };
        fill().map_err(failed("create", &name)).inspect_err(|_| drop(disk.remove(UNNAMED)))
    }
}
