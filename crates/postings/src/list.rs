//! The postings of one key: the documents that have it, how often, and where.
//!
//! ```text
//! list  = count (varint), a skip for each block if there are several, blocks
//! skip  = last document (2 bytes), offset of the block (4), least damping of its postings (4)
//! block = three widths (2 bytes), then as bits: the gaps between its documents, their counts less one, their positions
//! ```
//!
//! Only the gaps are ever decoded in bulk. A count or a position is read in place, since each has a fixed width.

use crate::bm25;

pub(crate) const END: u32 = u32::MAX;
/// Bits are read eight bytes at a time, so this many must follow the last list.
pub(crate) const PADDING: [u8; 8] = [0; 8];
const BLOCK: usize = 128;
const SKIP_BYTES: usize = 10;

/// A list, uncompressed.
#[derive(Default)]
pub(crate) struct Postings {
    documents: Vec<u16>,
    counts: Vec<u32>,
    /// As many as the counts add up to, or none at all.
    pub positions: Vec<u32>,
}

/// Only moves forward.
pub(crate) struct Cursor<'a> {
    skips: &'a [[u8; SKIP_BYTES]],
    blocks: &'a [u8],
    total: usize,
    /// The block that the last question about bounds fell in.
    looked_at: usize,
    /// The one after the block that is decoded.
    next_block: usize,
    documents: [u16; BLOCK],
    decoded: usize,
    at: usize,
    counts: Packed<'a>,
    positions: Packed<'a>,
    /// So many postings of the block have together so many positions.
    summed: (usize, usize),
}

#[derive(Clone, Copy, Default)]
struct Packed<'a> {
    bytes: &'a [u8],
    first_bit: usize,
    width: usize,
}

struct BitWriter<'a> {
    out: &'a mut Vec<u8>,
    pending: u64,
    bits: u32,
}

impl Postings {
    pub fn clear(&mut self) {
        self.documents.clear();
        self.counts.clear();
        self.positions.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.documents.is_empty()
    }

    #[inline]
    pub fn push(&mut self, document: u16, count: u32) {
        self.documents.push(document);
        self.counts.push(count);
    }

    /// `lengths` and `mean_length` are those of the segment's documents.
    pub fn encode(&self, lengths: &[u32], mean_length: f64, out: &mut Vec<u8>) {
        let (mut count, blocks) = (self.documents.len(), self.documents.len().div_ceil(BLOCK));
        while count >= 0x80 {
            out.push(count as u8 | 0x80);
            count >>= 7;
        }
        out.push(count as u8);
        let skips = out.len();
        out.resize(skips + if blocks > 1 { blocks * SKIP_BYTES } else { 0 }, 0);
        let (first_block, mut positions, mut least) = (out.len(), &self.positions[..], 0);
        for (block, (documents, counts)) in self.documents.chunks(BLOCK).zip(self.counts.chunks(BLOCK)).enumerate() {
            let last = documents[documents.len() - 1];
            if blocks > 1 {
                let damping = |(at, count): (&u16, &u32)| bm25::damping(*count, lengths[usize::from(*at)], mean_length);
                let damping = documents.iter().zip(counts).map(damping).fold(f64::INFINITY, f64::min) as f32;
                let offset = (out.len() - first_block) as u32;
                let skip = &mut out[skips + block * SKIP_BYTES..][..SKIP_BYTES];
                skip[..2].copy_from_slice(&last.to_le_bytes());
                skip[2..6].copy_from_slice(&offset.to_le_bytes());
                skip[6..].copy_from_slice(&damping.to_le_bytes());
            }
            let own = positions.split_off(..counts.iter().sum::<u32>() as usize).unwrap_or_default();
            let later = documents.windows(2).map(|pair| u32::from(pair[1] - pair[0] - 1));
            let gaps = std::iter::once(u32::from(documents[0]) - least).chain(later);
            let (counts, own) = (counts.iter().map(|count| count - 1), own.iter().copied());
            let widths = [width(gaps.clone()), width(counts.clone()), width(own.clone())];
            let mut writer =
                BitWriter { out, pending: u64::from(widths[0] | widths[1] << 5 | widths[2] << 10), bits: 16 };
            writer.put(gaps, widths[0]);
            writer.put(counts, widths[1]);
            writer.put(own, widths[2]);
            writer.finish();
            least = u32::from(last) + 1;
        }
    }
}

impl<'a> Cursor<'a> {
    /// `list` may run on past its end, and does so by [`PADDING`] at least.
    pub fn new(list: &'a [u8]) -> Cursor<'a> {
        let (count, rest) = split_count(list);
        let (skips, blocks) = rest.split_at(if count > BLOCK { count.div_ceil(BLOCK) * SKIP_BYTES } else { 0 });
        let (skips, documents, (counts, positions)) = (skips.as_chunks().0, [0; BLOCK], Default::default());
        let (looked_at, next_block, decoded, at, summed) = Default::default();
        Cursor { skips, blocks, total: count, looked_at, next_block, documents, decoded, at, counts, positions, summed }
    }

    pub fn len(&self) -> usize {
        self.total
    }

    /// Moves to the first document from `target` on, and gives it, or [`END`].
    #[inline]
    pub fn seek(&mut self, target: u32) -> u32 {
        if (self.decoded == 0 || u32::from(self.documents[self.decoded - 1]) < target) && !self.enter(target) {
            return END;
        }
        while u32::from(self.documents[self.at]) < target {
            self.at += 1;
        }
        self.documents[self.at].into()
    }

    /// In the current document.
    #[inline]
    pub fn count(&self) -> u32 {
        self.counts.get(self.at) + 1
    }

    /// In the current document.
    #[inline]
    pub fn positions(&mut self) -> impl Iterator<Item = u32> + use<'a> {
        let (from, before) = self.summed;
        let first = before + (from..self.at).map(|at| self.counts.get(at) as usize + 1).sum::<usize>();
        self.summed = (self.at, first);
        let positions = self.positions;
        (first..first + self.count() as usize).map(move |at| positions.get(at))
    }

    /// The least damping of its postings from `target` up to the document that it also gives. `None` if there are none.
    #[inline]
    pub fn bound(&mut self, target: u32) -> (Option<f64>, u32) {
        if self.skips.is_empty() {
            let next = self.seek(target);
            return if next == target { (Some(0.0), target) } else { (None, next - 1) };
        }
        if let Some(next) = self.documents[..self.decoded].get(self.at).map(|next| u32::from(*next))
            && next > target
        {
            return (None, next - 1);
        }
        self.looked_at = self.block_of(target, self.looked_at);
        self.skips.get(self.looked_at).map_or((None, END - 1), |skip| {
            (Some(f32::from_le_bytes([skip[6], skip[7], skip[8], skip[9]]).into()), last_of(skip))
        })
    }

    /// Calls `visit` at each document.
    #[inline]
    pub fn each(mut self, mut visit: impl FnMut(u16, &mut Cursor<'a>)) {
        for block in 0..self.total.div_ceil(BLOCK) {
            self.decode(block);
            for at in 0..self.decoded {
                self.at = at;
                visit(self.documents[at], &mut self);
            }
        }
    }

    /// How many of its documents have their bit set. A block with no such bit in its span is not decoded.
    pub fn count_among(mut self, bits: &[u64]) -> usize {
        let (mut found, mut first) = (0, 0);
        for block in 0..self.total.div_ceil(BLOCK) {
            let last = self.skips.get(block).map(|skip| last_of(skip) as usize / 64);
            if last.is_none_or(|last| bits[std::mem::replace(&mut first, last)..=last].iter().any(|word| *word != 0)) {
                self.decode(block);
                let bit = |at: &u16| (bits[usize::from(at / 64)] >> (at % 64) & 1) as usize;
                found += self.documents[..self.decoded].iter().map(bit).sum::<usize>();
            }
        }
        found
    }

    #[inline]
    fn block_of(&self, target: u32, from: usize) -> usize {
        from + self.skips.iter().skip(from).take_while(|skip| last_of(skip) < target).count()
    }

    /// Decodes the block that has a document from `target` on, if there is one.
    fn enter(&mut self, target: u32) -> bool {
        let block = self.block_of(target, self.next_block.max(self.looked_at));
        if block * BLOCK >= self.total {
            (self.next_block, self.decoded) = (block, 0);
            return false;
        }
        self.decode(block);
        u32::from(self.documents[self.decoded - 1]) >= target
    }

    fn decode(&mut self, block: usize) {
        let offset = self.skips.get(block).map_or(0, |skip| u32::from_le_bytes([skip[2], skip[3], skip[4], skip[5]]));
        let (bytes, len) = (&self.blocks[offset as usize..], BLOCK.min(self.total - block * BLOCK));
        let widths = usize::from(u16::from_le_bytes([bytes[0], bytes[1]]));
        let gaps = Packed { bytes, first_bit: 16, width: widths & 31 };
        self.counts = gaps.followed_by(len, widths >> 5 & 31);
        self.positions = self.counts.followed_by(len, widths >> 10);
        let mut least = block.checked_sub(1).map_or(0, |before| last_of(&self.skips[before]) + 1);
        for (at, document) in self.documents[..len].iter_mut().enumerate() {
            least += gaps.get(at) + 1;
            *document = (least - 1) as u16;
        }
        (self.next_block, self.decoded, self.at, self.summed) = (block + 1, len, 0, (0, 0));
    }
}

impl<'a> Packed<'a> {
    #[inline]
    fn get(self, at: usize) -> u32 {
        let bit = self.first_bit + at * self.width;
        let word = self.bytes[bit / 8..].first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        (word >> (bit % 8) & ((1 << self.width) - 1)) as u32
    }

    fn followed_by(self, len: usize, width: usize) -> Packed<'a> {
        Packed { bytes: self.bytes, first_bit: self.first_bit + len * self.width, width }
    }
}

impl BitWriter<'_> {
    #[inline]
    fn put(&mut self, values: impl Iterator<Item = u32>, width: u32) {
        if width == 0 {
            return;
        }
        values.for_each(|value| {
            self.pending |= u64::from(value) << self.bits;
            self.bits += width;
            if self.bits >= 32 {
                self.out.extend_from_slice(&(self.pending as u32).to_le_bytes());
                (self.pending, self.bits) = (self.pending >> 32, self.bits - 32);
            }
        });
    }

    fn finish(self) {
        self.out.extend_from_slice(&self.pending.to_le_bytes()[..self.bits.div_ceil(8) as usize]);
    }
}

#[inline]
fn width(values: impl Iterator<Item = u32>) -> u32 {
    u32::BITS - values.fold(0, |all, value| all | value).leading_zeros()
}

#[inline]
fn last_of(skip: &[u8; SKIP_BYTES]) -> u32 {
    u16::from_le_bytes([skip[0], skip[1]]).into()
}

fn split_count(list: &[u8]) -> (usize, &[u8]) {
    let (count, rest) = list.split_at(list.iter().take_while(|byte| **byte >= 0x80).count() + 1);
    (count.iter().rev().fold(0, |count, byte| count << 7 | usize::from(byte & 0x7f)), rest)
}
