//! The frames of the log. A frame's checksum covers its address too, so it is valid only where it was written.

use crate::format::HEADER_BYTES;
use crate::format::redo::PART_BYTES;

/// Checksum, length, kind, subject and durable address.
pub const FRAME_HEADER_BYTES: usize = 25;

/// A place in the log. Addresses order as the log does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub segment: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Its subject is its position.
    Commit = 1,
    /// Some of a large transaction's record, ahead of its commit. Its subject is the transaction.
    Part = 2,
    /// Says only how much of the log is durable.
    Mark = 3,
    /// The log goes on in the next segment.
    End = 4,
}

pub struct Frame<'a> {
    pub kind: Kind,
    pub subject: u64,
    /// All of the log before this address had been flushed when the frame was made.
    pub durable: Address,
    pub payload: &'a [u8],
}

impl Address {
    pub fn start_of(segment: u32) -> Address {
        Address { segment, offset: HEADER_BYTES as u32 }
    }

    pub fn to_number(self) -> u64 {
        u64::from(self.segment) << 32 | u64::from(self.offset)
    }

    pub fn of_number(number: u64) -> Address {
        Address { segment: (number >> 32) as u32, offset: number as u32 }
    }
}

impl<'a> Frame<'a> {
    /// Appends the frame that goes at `at`, with `pieces` end to end as its payload.
    pub fn put(kind: Kind, subject: u64, durable: Address, pieces: &[&[u8]], at: Address, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&[0; 4]);
        out.extend_from_slice(&(pieces.iter().map(|piece| piece.len()).sum::<usize>() as u32).to_le_bytes());
        out.push(kind as u8);
        out.extend_from_slice(&subject.to_le_bytes());
        out.extend_from_slice(&durable.to_number().to_le_bytes());
        pieces.iter().for_each(|piece| out.extend_from_slice(piece));
        let sum = checksum(at, &out[start + 4..]);
        out[start..start + 4].copy_from_slice(&sum.to_le_bytes());
    }

    /// The valid frame at `at` in its segment's bytes, if there is one.
    pub fn get(segment: &'a [u8], at: Address) -> Option<Frame<'a>> {
        Frame::starting(segment.get(at.offset as usize..)?, at)
    }

    /// The valid frame that starts `bytes`, which were read at `at`.
    pub fn starting(bytes: &'a [u8], at: Address) -> Option<Frame<'a>> {
        let (sum, covered) = bytes.split_first_chunk()?;
        let (len, rest) = covered.split_first_chunk()?;
        let (kind, rest) = rest.split_first()?;
        let kind = *[Kind::Commit, Kind::Part, Kind::Mark, Kind::End].get(usize::from(*kind).checked_sub(1)?)?;
        let (subject, rest) = rest.split_first_chunk()?;
        let (durable, rest) = rest.split_first_chunk()?;
        let (subject, durable) = (u64::from_le_bytes(*subject), Address::of_number(u64::from_le_bytes(*durable)));
        let frame = Frame { kind, subject, durable, payload: rest.get(..u32::from_le_bytes(*len) as usize)? };
        let is_plausible = durable <= at && durable.segment > 0 && frame.payload.len() <= 2 * PART_BYTES;
        (is_plausible && checksum(at, &covered[..frame.size() - 4]) == u32::from_le_bytes(*sum)).then_some(frame)
    }

    /// The valid frames from `from` on, wherever they start, that were made when the log was durable into the segment
    /// `into`. Looking for that number is what makes it quick among zeros and the frames of a recycled segment.
    pub fn search(segment: &'a [u8], from: Address, into: u32) -> impl Iterator<Item = Frame<'a>> {
        let number = into.to_le_bytes();
        let (finder, mut start) = (memchr::memmem::Finder::new(&number).into_owned(), from.offset as usize);
        let starts = std::iter::from_fn(move || {
            start += finder.find(segment.get(start + FRAME_HEADER_BYTES - number.len()..)?)? + 1;
            Some(start as u32 - 1)
        });
        starts.filter_map(move |offset| Frame::get(segment, Address { offset, ..from }))
    }

    pub fn size(&self) -> usize {
        FRAME_HEADER_BYTES + self.payload.len()
    }
}

fn checksum(at: Address, bytes: &[u8]) -> u32 {
    crc32c::crc32c_append(crc32c::crc32c(&at.to_number().to_le_bytes()), bytes)
}
