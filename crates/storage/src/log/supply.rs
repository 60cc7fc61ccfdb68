//! Where the next segment comes from: an old one that a checkpoint has freed, or else a new file.
//!
//! Under a steady load the log goes round in the same files, and nothing is written twice.

use std::sync::Arc;

use weir_types::{Result, SqlState};

use super::Segment;
use super::segment::{FIRST_SIZE, LARGEST_SIZE};
use crate::Disk;
use crate::disk::failed;
use crate::format::{FileKind, Header};

/// The log between two checkpoints fills about this many segments, unless they would be larger than the largest.
const SEGMENTS_PER_CHECKPOINT: u64 = 8;

pub(super) struct Supply {
    full_size: u32,
    most_spares: usize,
    /// Segments of the full size from before the last checkpoint, still under their old names.
    spares: Vec<u32>,
}

impl Supply {
    pub fn new(checkpoint_bytes: u64) -> Supply {
        let wanted = (checkpoint_bytes / SEGMENTS_PER_CHECKPOINT).clamp(FIRST_SIZE.into(), LARGEST_SIZE.into()) as u32;
        let full_size = wanted.next_power_of_two();
        Supply { full_size, most_spares: (checkpoint_bytes / u64::from(full_size)) as usize + 1, spares: Vec::new() }
    }

    pub fn after(&mut self, disk: &dyn Disk, current: &Segment) -> Result<Arc<Segment>> {
        let next = |size| Header { number: current.number + 1, size, origin: current.origin };
        let size = (2 * current.size).min(self.full_size);
        // A spare that cannot be used is left for the next checkpoint to find.
        let recycled = self.spares.pop().and_then(|spare| Segment::recycle(disk, spare, next(self.full_size)).ok());
        match recycled.map_or_else(|| Segment::create(disk, next(size)), Ok) {
            Err(error) if error.code == SqlState::DISK_FULL && size > FIRST_SIZE => {
                Segment::create(disk, next(FIRST_SIZE))
            }
            made => made,
        }
    }

    /// Takes the segments before `first_needed` as spares if `recycles`, and gives the names of those left over.
    pub fn retire(&mut self, disk: &dyn Disk, first_needed: u32, recycles: bool) -> Result<Vec<String>> {
        let mut names = disk.list().map_err(failed("list", &disk.describe()))?;
        self.spares.clear();
        names.retain(|name| {
            let Some(number) = FileKind::Log.number(name).filter(|number| *number < first_needed) else { return false };
            let is_full_size =
                || disk.open(name).and_then(|file| file.size()).is_ok_and(|size| size == u64::from(self.full_size));
            let is_kept = recycles && self.spares.len() < self.most_spares && is_full_size();
            self.spares.extend(is_kept.then_some(number));
            !is_kept
        });
        Ok(names)
    }
}
