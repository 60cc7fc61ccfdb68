//! Finds which of many phrases start at a piece.
//!
//! It is a trie in a hash table: each phrase, and each start of one, is there under the hash of its pieces. So a step
//! costs one lookup however many phrases there are. Between letters and digits a hyphen counts as a space, and beside a
//! sign a space counts for nothing.

use foldhash::HashMap;
use weir_tagger::Feature;

use crate::pieces::{Gap, Text};

/// What only starts a phrase has the default value.
#[derive(Default)]
pub struct Phrases<V>(HashMap<Feature, V>);

impl<V: Default> Phrases<V> {
    /// `None` if the phrase has no pieces.
    pub fn entry(&mut self, phrase: &Text) -> Option<&mut V> {
        let mut last = None;
        for (_, hash) in steps(phrase, 0, Gap::Paragraph) {
            self.0.entry(hash).or_default();
            last = Some(hash);
        }
        self.0.get_mut(&last?)
    }

    /// The end and the value of each phrase, or start of one, that stands here, the shortest first.
    pub fn at<'s>(&'s self, text: &'s Text, at: usize) -> impl Iterator<Item = (usize, &'s V)> {
        steps(text, at, Gap::Line).map_while(|(end, hash)| Some((end, self.0.get(&hash)?)))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.values_mut()
    }

    /// The memory that it holds, but for what its values point to.
    pub fn bytes(&self) -> usize {
        self.0.capacity() * (size_of::<(Feature, V)>() + 1) * 8 / 7
    }
}

/// Each end of a piece from `start` on, with the hash of the phrase so far. It stops at a gap that is wider than `widest`.
fn steps<'t>(text: &'t Text, start: usize, widest: Gap) -> impl Iterator<Item = (usize, Feature)> + 't {
    let (mut at, mut hash) = (start, Feature::default());
    std::iter::from_fn(move || {
        if at >= text.len() || (at > start && text.gap(at) > widest) {
            return None;
        }
        if at > start && text.is_alphanumeric(at - 1) {
            let is_hyphen = text.is_link(at, "-") && text.is_alphanumeric(at + 1);
            at += usize::from(is_hyphen);
            if is_hyphen || (text.is_alphanumeric(at) && !text.is_joined(at)) {
                hash = hash.number(0);
            }
        }
        (hash, at) = (hash.and(text.key(at)), at + 1);
        Some((at, hash))
    })
}
