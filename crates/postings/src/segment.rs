//! A segment: its documents, its keys in order, and the list of each key.

use std::ops::Range;

use crate::bm25;
use crate::list::{PADDING, Postings};

/// A document's number within its segment fits 16 bits.
pub const MOST_DOCUMENTS: usize = 1 << 16;

/// What the caller knows a document by. Several may share an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    pub id: u64,
    pub version: u64,
}

pub struct Segment {
    labels: Vec<Label>,
    /// The documents in the order of their ids.
    by_id: Vec<u16>,
    /// How many keys each document has.
    pub(crate) lengths: Vec<u32>,
    pub(crate) mean_length: f64,
    pub(crate) keys: Strings,
    lists: Strings,
}

/// Which documents of a segment count, with the totals that ranking needs.
#[derive(Clone)]
pub struct Shown {
    pub(crate) hidden: Vec<u64>,
    pub(crate) documents: usize,
    pub(crate) length: u64,
}

pub(crate) struct SegmentWriter(Segment);

/// Byte strings, end to end.
#[derive(Default)]
pub(crate) struct Strings {
    bytes: Vec<u8>,
    ends: Vec<u32>,
}

impl Segment {
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// The documents with these ids, in the order of those.
    pub fn with_ids(&self, ids: Range<u64>) -> &[u16] {
        let id = |document: &u16| self.labels[usize::from(*document)].id;
        if self.by_id.last().is_none_or(|last| id(last) < ids.start) {
            return &[];
        }
        let from = &self.by_id[self.by_id.partition_point(|document| id(document) < ids.start)..];
        &from[..from.iter().take_while(|document| id(document) < ids.end).count()]
    }

    pub fn bytes(&self) -> usize {
        let each = size_of::<Label>() + size_of::<u16>() + size_of::<u32>();
        size_of::<Segment>() + self.labels.len() * each + self.keys.bytes() + self.lists.bytes()
    }

    /// Runs on to the end of the last list.
    pub(crate) fn list(&self, key: usize) -> &[u8] {
        &self.lists.bytes[self.lists.start(key)..]
    }
}

impl Shown {
    pub fn none(segment: &Segment) -> Shown {
        let len = segment.labels.len();
        let mut hidden = vec![u64::MAX; len / 64];
        hidden.push((1 << (len % 64)) - 1);
        Shown { hidden, documents: 0, length: 0 }
    }

    #[inline]
    pub fn has(&self, document: u16) -> bool {
        self.hidden[usize::from(document / 64)] >> (document % 64) & 1 == 0
    }

    pub fn set(&mut self, segment: &Segment, document: u16, is_shown: bool) {
        if self.has(document) == is_shown {
            return;
        }
        self.hidden[usize::from(document / 64)] ^= 1 << (document % 64);
        let length = u64::from(segment.lengths[usize::from(document)]);
        (self.documents, self.length) = match is_shown {
            true => (self.documents + 1, self.length + length),
            false => (self.documents - 1, self.length - length),
        };
    }
}

impl SegmentWriter {
    pub fn new(labels: Vec<Label>, lengths: Vec<u32>) -> SegmentWriter {
        let mut by_id: Vec<u16> = (0..labels.len()).map(|document| document as u16).collect();
        by_id.sort_by_key(|document| labels[usize::from(*document)].id);
        let mean_length = bm25::mean_length(lengths.iter().copied().map(u64::from).sum(), lengths.len());
        let (keys, lists) = Default::default();
        SegmentWriter(Segment { labels, by_id, lengths, mean_length, keys, lists })
    }

    /// Keys come in order.
    pub fn push(&mut self, key: &[u8], postings: &Postings) {
        let Segment { lengths, mean_length, keys, lists, .. } = &mut self.0;
        keys.push(key);
        lists.push_with(|out| postings.encode(lengths, *mean_length, out));
    }

    pub fn finish(self) -> Segment {
        let mut segment = self.0;
        segment.lists.bytes.extend(PADDING);
        for strings in [&mut segment.keys, &mut segment.lists] {
            strings.bytes.shrink_to_fit();
            strings.ends.shrink_to_fit();
        }
        segment.labels.shrink_to_fit();
        segment.lengths.shrink_to_fit();
        segment
    }
}

impl Strings {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> &[u8] {
        &self.bytes[self.start(at)..self.ends[at] as usize]
    }

    /// Gives its number.
    pub fn push(&mut self, bytes: &[u8]) -> u32 {
        self.push_with(|out| out.extend_from_slice(bytes))
    }

    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        write(&mut self.bytes);
        self.ends.push(self.bytes.len().try_into().expect("a segment stays far below 4 GB"));
        self.ends.len() as u32 - 1
    }

    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + self.ends.capacity() * size_of::<u32>()
    }

    /// The first in `range` that fails a test which all before it pass.
    pub fn partition_point(&self, mut range: Range<usize>, passes: impl Fn(&[u8]) -> bool) -> usize {
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            range = if passes(self.get(middle)) { middle + 1..range.end } else { range.start..middle };
        }
        range.start
    }

    /// Of sorted strings, the first that is not below `key`.
    pub fn lower_bound(&self, key: &[u8]) -> usize {
        self.partition_point(0..self.len(), |other| other < key)
    }

    /// Of sorted strings, the first from `at` on that does not start with `prefix`. It is quick if that is near.
    pub fn past_prefix(&self, mut at: usize, prefix: &[u8]) -> usize {
        let mut step = 1;
        while at + step < self.len() && self.get(at + step).starts_with(prefix) {
            at += step;
            step *= 2;
        }
        self.partition_point(at..self.len().min(at + step), |key| key.starts_with(prefix))
    }

    #[inline]
    fn start(&self, at: usize) -> usize {
        at.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
    }
}
