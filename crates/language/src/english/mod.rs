//! The English tagger: a conditional random field over each word's spelling, its entry in the lexicon, and its
//! neighbours'. `cargo xtask train speech` makes its weights.

mod features;
mod lexicon;

use std::sync::LazyLock;

pub use features::{allowed_tags, describe};
pub use lexicon::{EnglishWord, english_word};
use weir_tagger::Model;

use crate::PartOfSpeech;

/// Its labels are in the order of [`PartOfSpeech::ALL`].
static MODEL: LazyLock<Model> = LazyLock::new(|| {
    Model::from_bytes(include_bytes!("../../words/speech.model")).expect("the built-in tagger is in the current format")
});

/// The part of speech of each token of an English sentence.
pub fn tag_english(words: &[&str]) -> Vec<PartOfSpeech> {
    MODEL.label(&describe(words)).into_iter().map(|label| PartOfSpeech::ALL[usize::from(label)]).collect()
}
