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

use std::sync::Arc;

use weir_types::{Error, Result, SqlState};

use super::Segment;
use super::segment::{FIRST_SIZE, LARGEST_SIZE, ZEROS};
use crate::disk::{failed, read_all};
use crate::format::frame::{Address, FRAME_HEADER_BYTES, Frame, Kind};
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
        let segment = Segment { number: at.segment, size: FileKind::Log.check_header(at.segment, &bytes)?, file };
        if !(FIRST_SIZE..=LARGEST_SIZE).contains(&segment.size) {
            return Err(damaged(&name, "its size is impossible"));
        }
        // A process that was killed may have left writes that only the operating system has.
        segment.file.sync().map_err(failed("flush", &name))?;
        while let Some(frame) = Frame::get(&bytes, at).filter(|frame| frame.kind != Kind::End) {
            visit(at, &frame).map_err(|error| match error.code {
                SqlState::IO_ERROR => error,
                _ => damage_at(at, &error.message),
            })?;
            at.offset += frame.size() as u32;
        }
        if Frame::get(&bytes, at).is_none() {
            if at < durable || later_frames(&bytes, at).any(|frame| frame.durable > at) {
                return Err(damage_at(at, "a record that was durable is not valid"));
            }
            cut(disk, segments, &segment, &bytes, at)?;
            return Ok((Arc::new(segment), at.offset));
        }
        at = Address::start_of(at.segment + 1);
    }
}

pub(crate) fn holds_frames(disk: &dyn Disk, segment: u32) -> Result<bool> {
    let name = FileKind::Log.name(segment);
    let bytes = disk.open(&name).and_then(|file| read_all(&*file)).map_err(failed("read", &name))?;
    Ok(later_frames(&bytes, Address::start_of(segment)).next().is_some())
}

/// Ends the log at `end`.
fn cut(disk: &dyn Disk, segments: &[u32], segment: &Segment, bytes: &[u8], end: Address) -> Result<()> {
    let later = || segments.iter().copied().filter(|number| *number > end.segment);
    for number in later() {
        if holds_frames(disk, number)? {
            return Err(damage_at(end, "a record is not valid, and the log goes on in a later file"));
        }
    }
    let name = FileKind::Log.name(end.segment);
    let is_torn = used(bytes) > end.offset as usize;
    if is_torn {
        tracing::info!("cut off an unfinished write at byte {} of \"{name}\"", end.offset);
    }
    if is_torn || bytes.len() < segment.size as usize {
        segment.clear_from(end.offset).and_then(|()| segment.file.sync()).map_err(failed("write", &name))?;
    }
    later()
        .map(|number| FileKind::Log.name(number))
        .try_for_each(|name| disk.remove(&name).map_err(failed("remove", &name)))
}

/// Every valid frame from `from` on, wherever it starts.
fn later_frames(bytes: &[u8], from: Address) -> impl Iterator<Item = Frame<'_>> {
    let last = used(bytes).min(bytes.len().saturating_sub(FRAME_HEADER_BYTES)) as u32;
    (from.offset..=last).filter_map(move |offset| Frame::get(bytes, Address { offset, ..from }))
}

/// The length without the zeros at the end.
fn used(mut bytes: &[u8]) -> usize {
    for step in [ZEROS.len(), 256, 1] {
        while let Some(rest) = bytes.strip_suffix(&ZEROS[..step]) {
            bytes = rest;
        }
    }
    bytes.len()
}

fn damage_at(at: Address, reason: &str) -> Error {
    damaged(&FileKind::Log.name(at.segment), format_args!("at byte {}, {reason}", at.offset))
}
