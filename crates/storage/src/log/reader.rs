//! Reading the log after a restart, and telling a torn tail from damage.
//!
//! Reading stops at the first place with no valid frame. What that means:
//!
//! | found | meaning |
//! |---|---|
//! | the manifest says that the log was durable past the place | damage |
//! | a later frame of the segment says so | damage |
//! | a later segment has any frame, so this one had been flushed whole | damage |
//! | a segment is missing, has another size than it was made with, or has a wrong header or another store's | damage |
//! | none of these | a torn tail, or just the end |
//!
//! On damage nothing is changed. A torn tail is overwritten with zeros, since new frames could otherwise end just where
//! one of its valid ones starts, and bring that back.
//!
//! What has been read may be in the operating system's cache alone: the process was killed before its flush, or the
//! flush failed and the system now takes the pages for clean. So all that is not known to be durable is written again.

use std::cmp::Ordering;
use std::sync::Arc;

use weir_types::{Error, Result, SqlState, Timestamp};

use super::Segment;
use super::segment::{FIRST_SIZE, LARGEST_SIZE, ZEROS, clear};
use crate::disk::{failed, read_all};
use crate::format::frame::{Address, Frame, Kind};
use crate::format::manifest::Manifest;
use crate::format::{FileKind, Header, cut_short, damaged};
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

/// Gives `visit` each frame that `manifest` needs. Returns the segment and the offset at which the log goes on, with
/// all before it durable. `segments` are the numbers of those that exist.
pub(crate) fn read<T>(
    disk: &dyn Disk,
    segments: &[u32],
    manifest: &Manifest<T>,
    mut visit: impl FnMut(Address, &Frame<'_>) -> Result<()>,
) -> Result<(Arc<Segment>, u32)> {
    let (mut at, durable) = (manifest.log_start, manifest.log_durable);
    loop {
        let name = FileKind::Log.name(at.segment);
        if !segments.contains(&at.segment) {
            return Err(damaged(&name, "it is missing"));
        }
        let file = disk.open(&name).map_err(failed("open", &name))?;
        let bytes = read_all(&*file).map_err(failed("read", &name))?;
        let header = check_segment(at.segment, &bytes, manifest.origin)?;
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
            if !goes_on && !is_blank(&bytes[at.offset as usize..]) {
                clear(&*file, at.offset as usize, bytes.len())?;
            }
            file.sync()
        };
        settle().map_err(failed("flush", &name))?;
        if !goes_on {
            let later = segments.iter().filter(|number| **number > at.segment);
            for name in later.map(|number| FileKind::Log.name(*number)) {
                disk.remove(&name).map_err(failed("remove", &name))?;
            }
            return Ok((Segment::open(disk, header)?, at.offset));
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

/// A segment is whole before it gets its name, so no crash leaves a short one, and what is missing may have been commits.
fn check_segment(segment: u32, bytes: &[u8], origin: Timestamp) -> Result<Header> {
    let header = FileKind::Log.check_header(segment, bytes)?;
    let damage = |offset, reason| Err(damage_at(Address { segment, offset }, reason));
    if header.origin != origin {
        return damage(0, "its header and the manifest's are of different databases");
    }
    if !(FIRST_SIZE..=LARGEST_SIZE).contains(&header.size) {
        return damage(0, "its size is impossible");
    }
    match bytes.len().cmp(&(header.size as usize)) {
        Ordering::Less => Err(cut_short(&FileKind::Log.name(segment), bytes.len() as u64)),
        Ordering::Equal => Ok(header),
        Ordering::Greater => damage(header.size, "it goes on past its end"),
    }
}

/// Fails unless the log can end at `end`, in the segment that `bytes` are.
fn check_end(disk: &dyn Disk, segments: &[u32], bytes: &[u8], end: Address, durable: Address) -> Result<()> {
    if bytes.len() < end.offset as usize {
        return Err(cut_short(&FileKind::Log.name(end.segment), bytes.len() as u64));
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
