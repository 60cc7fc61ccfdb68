//! The input of a model: tokens, each with its features.

use crate::Feature;

/// A position in a model's list of labels.
pub type Label = u8;

/// A set of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Labels(u64);

impl Labels {
    /// The most labels that a model may have.
    pub const MOST: usize = 64;
    pub const ANY: Self = Self(u64::MAX);

    pub const fn only(label: Label) -> Self {
        Self(1 << label)
    }

    #[must_use]
    pub const fn or(self, label: Label) -> Self {
        Self(self.0 | 1 << label)
    }

    #[must_use]
    pub const fn except(self, label: Label) -> Self {
        Self(self.0 & !(1 << label))
    }

    pub const fn has(self, label: Label) -> bool {
        self.0 >> label & 1 == 1
    }
}

/// Nothing is implied: a bias, or being first or last, is a feature like any other.
#[derive(Clone, Debug, Default)]
pub struct Sequence {
    pub(crate) keys: Vec<u32>,
    pub(crate) tokens: Vec<Token>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    first_key: usize,
    pub(crate) joint: usize,
    pub(crate) allowed: Labels,
}

impl Sequence {
    pub fn with_capacity(tokens: usize, features: usize) -> Self {
        Self { keys: Vec::with_capacity(features), tokens: Vec::with_capacity(tokens) }
    }

    /// Starts the next token. `joint` numbers the way in which it is joined to the one before (say 0 for a space and 1
    /// for a comma), and each joint has its own weights for two labels in a row. Pass 0 if there is only one way.
    #[inline]
    pub fn token(&mut self, joint: u8) {
        self.tokens.push(Token { first_key: self.keys.len(), joint: joint.into(), allowed: Labels::ANY });
    }

    /// Gives the latest token a feature.
    #[inline]
    pub fn add(&mut self, feature: Feature) {
        self.keys.push(feature.key());
    }

    /// Keeps the latest token to these labels, when it is labelled and in training.
    pub fn allow(&mut self, labels: Labels) {
        if let Some(token) = self.tokens.last_mut() {
            token.allowed = labels;
        }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tokens.is_empty()
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.tokens.clear();
    }

    pub(crate) fn keys_of(&self, at: usize) -> &[u32] {
        let end = self.tokens.get(at + 1).map_or(self.keys.len(), |next| next.first_key);
        &self.keys[self.tokens[at].first_key..end]
    }
}
