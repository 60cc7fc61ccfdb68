//! Reading the log after a restart, and telling a torn tail from damage.
//!
//! Reading stops at the first place with no valid frame. What that means:
//!
//! | found | meaning |
//! |---|---|
//! | the manifest says that the log was durable past the place | damage |
//! | a later frame of the segment says so | damage |
//! | a later segment has any frame, so this one had been flushed whole | damage |
//! | a segment is missing, or its header is wrong | damage |
//! | none of these | a torn tail, or just the end |
//!
//! On damage nothing is changed. A torn tail is overwritten with zeros, since new frames could otherwise end just where
//! one of its valid ones starts, and bring that back.
//!
//! What has been read may be in the operating system's cache alone: the process was killed before its flush, or the
//! flush failed and the system now takes the pages for clean. So all that is not known to be durable is written again.

use std::sync::Arc;

use weir_types::{Error, Result, SqlState};

use super::Segment;
use super::segment::{FIRST_SIZE, LARGEST_SIZE, ZEROS, clear};
use crate::disk::{failed, read_all};
use crate::format::frame::{Address, Frame, Kind};
use crate::format::{FileKind, damaged};
use crate::{Disk, DiskFile};

/// Reads again single frames that [`read`] has found.
pub(crate) struct Rereader<'a> {
    disk: &'a dyn Disk,
    open: Option<(u32, Box<dyn DiskFile>)>,
    bytes: Vec<u8>,
}

impl Rereader<'_> {
    pub fn new(disk: &dyn Disk) -> Rereader<'_> {
        Rereader { disk, open: None, bytes: Vec::new() }
    }

    pub fn frame(&mut self, at: Address, size: usize) -> Result<Frame<'_>> {
        let name = FileKind::Log.name(at.segment);
        let (_, file) = match self.open.take().filter(|(number, _)| *number == at.segment) {
            Some(open) => self.open.insert(open),
            None => self.open.insert((at.segment, self.disk.open(&name).map_err(failed("open", &name))?)),
        };
        self.bytes.resize(size, 0);
        file.read_at(at.offset.into(), &mut self.bytes).map_err(failed("read", &name))?;
        Frame::starting(&self.bytes, at).ok_or_else(|| damage_at(at, "a record has changed since it was read"))
    }
}

/// Gives `visit` each frame from `start` on. Returns the segment and the offset at which the log goes on, with all
/// before it durable. `segments` are the numbers of those that exist.
pub(crate) fn read(
    disk: &dyn Disk,
    segments: &[u32],
    start: Address,
    durable: Address,
    mut visit: impl FnMut(Address, &Frame<'_>) -> Result<()>,
) -> Result<(Arc<Segment>, u32)> {
    let mut at = start;
    loop {
        let name = FileKind::Log.name(at.segment);
        if !segments.contains(&at.segment) {
            return Err(damaged(&name, "it is missing"));
        }
        let file = disk.open(&name).map_err(failed("open", &name))?;
        let bytes = read_all(&*file).map_err(failed("read", &name))?;
        let size = FileKind::Log.check_header(at.segment, &bytes)?;
        if !(FIRST_SIZE..=LARGEST_SIZE).contains(&size) || bytes.len() > size as usize {
            return Err(damaged(&name, "its size is impossible"));
        }
        let (mut flushed, mut goes_on) = (at.max(durable), false);
        while let Some(frame) = Frame::get(&bytes, at).filter(|_| !goes_on) {
            visit(at, &frame).map_err(|error| match error.code {
                SqlState::IO_ERROR => error,
                _ => damage_at(at, &error.message),
            })?;
            (flushed, goes_on) = (flushed.max(frame.durable), frame.kind == Kind::End);
            at.offset += frame.size() as u32;
        }
        if !goes_on {
            check_end(disk, segments, &bytes, at, durable)?;
        }
        let settle = || {
            if flushed < at {
                file.write_at(flushed.offset.into(), &bytes[flushed.offset as usize..at.offset as usize])?;
            }
            if !goes_on && (bytes.len() < size as usize || !is_blank(&bytes[at.offset as usize..])) {
                clear(&*file, at.offset as usize, size as usize)?;
            }
            file.sync()
        };
        settle().map_err(failed("flush", &name))?;
        if !goes_on {
            let later = segments.iter().filter(|number| **number > at.segment);
            for name in later.map(|number| FileKind::Log.name(*number)) {
                disk.remove(&name).map_err(failed("remove", &name))?;
            }
            return Ok((Segment::open(disk, at.segment, size)?, at.offset));
        }
        at = Address::start_of(at.segment + 1);
    }
}

/// Whether anything has been logged in `segment`, given that the log had been durable into segment `since`.
pub(crate) fn holds_frames(disk: &dyn Disk, segment: u32, since: u32) -> Result<bool> {
    let name = FileKind::Log.name(segment);
    let bytes = disk.open(&name).and_then(|file| read_all(&*file)).map_err(failed("read", &name))?;
    let start = Address::start_of(segment);
    let mut flushed_into = since.max(segment.saturating_sub(1))..=segment;
    Ok(Frame::get(&bytes, start).is_some()
        || flushed_into.any(|into| Frame::search(&bytes, start, into).next().is_some()))
}

/// Fails unless the log can end at `end`, in the segment that `bytes` are.
fn check_end(disk: &dyn Disk, segments: &[u32], bytes: &[u8], end: Address, durable: Address) -> Result<()> {
    if bytes.len() < end.offset as usize {
        return Err(damage_at(Address { offset: bytes.len() as u32, ..end }, "it has been cut short"));
    }
    if end < durable || Frame::search(bytes, end, end.segment).any(|frame| frame.durable > end) {
        return Err(damage_at(end, "a record that was durable is not valid"));
    }
    for number in segments.iter().filter(|number| **number > end.segment) {
        if holds_frames(disk, *number, end.segment)? {
            return Err(damage_at(end, "a record is not valid, and the log goes on in a later file"));
        }
    }
    Ok(())
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.chunks(ZEROS.len()).all(|chunk| *chunk == ZEROS[..chunk.len()])
}

fn damage_at(at: Address, reason: &str) -> Error {
    damaged(&FileKind::Log.name(at.segment), format_args!("at byte {}, {reason}", at.offset))
}
