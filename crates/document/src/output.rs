//! The text of a document, as it is gathered.
//!
//! A reader says what parts two texts, and the widest such gap is written once more text follows. So nested blocks give
//! one line end, and the text neither starts nor ends with one.

use weir_types::{Result, error};

use crate::meter::{Held, Meter};

pub(crate) const MOST_TEXT: usize = 64 << 20;
/// Stands for a character that cannot be told.
pub(crate) const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gap {
    #[default]
    None,
    Space,
    /// A line end, unless a cell of a table ends at the same place.
    Block,
    Cell,
    Line,
    EmptyLine,
}

pub(crate) struct Output<'a> {
    pub meter: &'a Meter<'a>,
    text: String,
    gap: Gap,
    memory: Held<'a>,
}

/// Whether so many characters of so many are too large a share to be marked as [`UNKNOWN`], and make an error.
pub(crate) fn is_unreadable(unknown: usize, all: usize) -> bool {
    unknown * 5 > all
}

impl<'a> Output<'a> {
    pub fn new(meter: &'a Meter<'a>) -> Output<'a> {
        Output { meter, text: String::new(), gap: Gap::None, memory: Held::new(meter) }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    /// Leaves out what is not seen: control characters, soft hyphens and byte order marks.
    pub fn push(&mut self, text: &str) -> Result<()> {
        let is_unseen =
            |next: char| next.is_control() && !matches!(next, '\t' | '\n') || matches!(next, '\u{ad}' | '\u{feff}');
        text.split(is_unseen).try_for_each(|part| self.push_verbatim(part))
    }

    pub fn push_char(&mut self, next: char) -> Result<()> {
        self.push(next.encode_utf8(&mut [0; 4]))
    }

    /// Each run of white space counts as one space.
    pub fn push_words(&mut self, text: &str) -> Result<()> {
        for (at, word) in text.split(|next: char| next.is_ascii_whitespace()).enumerate() {
            self.gap(if at > 0 { Gap::Space } else { Gap::None });
            self.push(word)?;
        }
        Ok(())
    }

    /// It must have no zero byte.
    pub fn push_verbatim(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        if self.text.len() + text.len() > MOST_TEXT {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the document has more than {} MiB of text", MOST_TEXT >> 20));
        }
        self.meter.spend(text.len())?;
        self.memory.reach(self.text.len() + text.len())?;
        let gap = std::mem::take(&mut self.gap);
        if gap != Gap::None {
            self.text.truncate(self.text.trim_ascii_end().len());
            self.text.push_str(match gap {
                _ if self.text.is_empty() => "",
                Gap::None | Gap::Space => " ",
                Gap::Cell => "\t",
                Gap::Block | Gap::Line => "\n",
                Gap::EmptyLine => "\n\n",
            });
        }
        self.text.push_str(text);
        Ok(())
    }

    /// Adds what was gathered apart, on lines of its own.
    pub fn append(&mut self, other: Output<'_>) -> Result<()> {
        self.gap(Gap::Line);
        self.push_verbatim(&other.finish()).map(|()| self.gap(Gap::Line))
    }

    pub fn finish(mut self) -> String {
        if self.gap != Gap::None {
            self.text.truncate(self.text.trim_ascii_end().len());
        }
        self.text
    }
}
