//! The keys of one document, as they were written.

/// A key of at most so many bytes lies in two words, which hash and compare at once.
const INLINE_BYTES: usize = 14;
const LONG: u64 = 0xff;

/// Positions must not descend.
#[derive(Default)]
pub struct Keys {
    pub(crate) items: Vec<(Written, u32)>,
    long: Vec<u8>,
}

/// A key's bytes, then its kind and its length. A long key has its place in [`Keys::long`] instead of its bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Written(u64, u64);

impl Keys {
    #[inline]
    pub fn push(&mut self, key: &[u8], position: u32) {
        self.push_as(0, key, position);
    }

    /// `kind` is handed to [`Normalize`](crate::Normalize) with the key.
    #[inline]
    pub fn push_as(&mut self, kind: u8, key: &[u8], position: u32) {
        let (first, second, len) = if key.len() <= INLINE_BYTES {
            let (first, second) = inline(key);
            (first, second, key.len() as u64)
        } else {
            let start = self.long.len();
            self.long.push(kind);
            self.long.extend_from_slice(key);
            (start as u64, self.long.len() as u64, LONG)
        };
        self.items.push((Written(first, second | u64::from(kind) << 48 | len << 56), position));
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn clear(&mut self) {
        self.items.clear();
        self.long.clear();
    }

    pub fn bytes(&self) -> usize {
        self.items.capacity() * size_of::<(Written, u32)>() + self.long.capacity()
    }

    /// The kind and then the bytes of a key that is too long to lie inline.
    #[inline]
    pub(crate) fn long(&self, Written(start, end): Written) -> Option<&[u8]> {
        (end >> 56 == LONG).then(|| &self.long[start as usize..(end << 16 >> 16) as usize])
    }
}

impl Written {
    /// Appends the kind and then the bytes of an inline key.
    pub fn spell(self, out: &mut Vec<u8>) {
        let bytes = self.whole().to_le_bytes();
        out.push(bytes[INLINE_BYTES]);
        out.extend_from_slice(&bytes[..bytes[INLINE_BYTES + 1].into()]);
    }

    #[inline]
    fn whole(self) -> u128 {
        u128::from(self.0) | u128::from(self.1) << 64
    }
}

impl std::hash::Hash for Written {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u128(self.whole());
    }
}

/// The bytes, padded with zeros. Two loads that overlap are much quicker than a copy of unknown length.
#[inline]
fn inline(key: &[u8]) -> (u64, u64) {
    let len = key.len() as u32;
    if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
        return (u64::from_le_bytes(*first), u64::from_le_bytes(*last).unbounded_shr(8 * (16 - len)));
    }
    if let (Some(first), Some(last)) = (key.first_chunk(), key.last_chunk()) {
        return (u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)), 0);
    }
    let byte = |at: usize| key.get(at).map_or(0, |byte| u64::from(*byte) << (8 * at));
    (byte(0) | byte(1) | byte(2), 0)
}
