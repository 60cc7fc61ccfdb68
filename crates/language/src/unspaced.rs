//! Cuts Chinese, Japanese, Thai, Lao, Khmer and Burmese into words, by ICU's dictionaries.

use std::sync::LazyLock;

use icu_segmenter::options::WordBreakInvariantOptions;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};

use crate::class::{Class, class, run};

/// The segmenter's time grows faster than its input, so it is given this many bytes at most. A phrase is far shorter.
const PIECE: usize = 600;

static SEGMENTER: LazyLock<WordSegmenterBorrowed<'static>> =
    LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));

/// The ends of the words that have been found but not yet given, the last first.
#[derive(Default)]
pub struct Cuts(Vec<usize>);

impl Cuts {
    /// Where the word ends that begins at `start` with a letter of such a script.
    pub fn end_of_word(&mut self, text: &str, start: usize) -> usize {
        while let Some(end) = self.0.pop() {
            if end > start {
                return end;
            }
        }
        let piece = &text[start..text.floor_char_boundary(start + PIECE)];
        let length = run(piece, |sign| matches!(class(sign), Class::Unspaced | Class::Mark));
        self.0.extend(SEGMENTER.segment_str(&piece[..length]).filter(|&end| end > 0).map(|end| start + end));
        // The last words of a piece that was cut short are read again, with what follows them.
        if length == piece.len() && start + length < text.len() {
            self.0.truncate(self.0.len().saturating_sub(3).max(1));
        }
        self.0.reverse();
        self.0.pop().unwrap_or(start + length)
    }
}
