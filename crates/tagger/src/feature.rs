//! Features, as hashes. Stored models hold these hashes, so the arithmetic here must never change.

/// A fact about a token, built from its name and its values with no allocation:
/// `Feature::named("suffix").text("ing")`, or `BEFORE.and(word).number(2)`. The order of the parts counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Feature(u64);

impl Feature {
    pub const fn named(name: &str) -> Self {
        Self(0).text(name)
    }

    #[inline]
    #[must_use]
    pub const fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    #[inline]
    #[must_use]
    pub const fn bytes(mut self, mut bytes: &[u8]) -> Self {
        while let Some((word, rest)) = bytes.split_first_chunk() {
            (self, bytes) = (self.number(u64::from_le_bytes(*word)), rest);
        }
        // The leading one tells "a" from "a\0".
        let mut word = 1;
        while let [byte, rest @ ..] = bytes {
            (word, bytes) = (word << 8 | *byte as u64, rest);
        }
        self.number(word)
    }

    #[inline]
    #[must_use]
    pub const fn number(self, number: u64) -> Self {
        let mixed = (self.0.rotate_left(23) ^ number).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let product = mixed as u128 * 0xd6e8_feb8_6659_fd93;
        Self(product as u64 ^ (product >> 64) as u64)
    }

    /// Both facts at once.
    #[inline]
    #[must_use]
    pub const fn and(self, other: Self) -> Self {
        self.number(other.0)
    }

    /// The hash, for a caller that keeps word lists as hashes.
    #[inline]
    pub const fn bits(self) -> u64 {
        self.0
    }

    /// What a model keeps of the hash. It is never zero, which marks an empty slot.
    #[inline]
    pub(crate) fn key(self) -> u32 {
        ((self.0 >> 32) as u32).max(1)
    }
}
