//! XML of any vocabulary: the text of its elements.
//!
//! Nothing says which elements lie within a line, so the tags between two texts decide:
//!
//! | tags | as in | gives |
//! |---|---|---|
//! | only those of styles | `<b>in</b><i>voice</i>` | `invoice` |
//! | another ends, and then one starts | `<given>Ada</given><family>King</family>` | two lines |
//! | others, before a small letter or beside a sign | `<x>in</x>voice`, `(<x>1</x>)` | `invoice`, `(1)` |
//! | others, before a capital or a digit | `Nail<price>5</price>` | `Nail 5` |

use std::io::{Cursor, Read};

use weir_files::{Markup, Token};
use weir_types::Result;

use crate::entities::Definitions;
use crate::meter::Meter;
use crate::output::{Gap, Output};

/// Names that mean a style in most vocabularies.
const INLINE: [&str; 12] = ["b", "i", "u", "em", "strong", "span", "sub", "sup", "bold", "italic", "emphasis", "hi"];

/// Tokens whose bytes count as work.
pub(crate) struct Tokens<'a> {
    markup: Markup,
    meter: &'a Meter<'a>,
    counted: u64,
}

pub(crate) fn read<'a>(text: &str, meter: &'a Meter<'a>) -> Result<Output<'a>> {
    let (mut tokens, mut out) = (Tokens::of_text(text, meter), Output::new(meter));
    // For each open element whether it is inline, and what the others have done since the last word.
    let (mut open, mut has_closed, mut has_tag) = (Vec::new(), false, false);
    loop {
        match tokens.next()? {
            Token::Open(tag) => {
                let is_inline = INLINE.contains(&tag.name());
                out.gap(if has_closed { Gap::Line } else { Gap::None });
                has_tag |= !is_inline;
                open.push((is_inline, out.as_str().len()));
            }
            Token::Close => {
                let (is_inline, start) = open.pop().unwrap_or_default();
                out.gap(if !is_inline && start == out.as_str().len() { Gap::Space } else { Gap::None });
                (has_closed, has_tag) = (has_closed || !is_inline, has_tag || !is_inline);
            }
            Token::Text(text) => {
                let starts_word = text.starts_with(|next: char| next.is_uppercase() || next.is_numeric());
                if has_tag && starts_word && out.as_str().ends_with(char::is_alphanumeric) {
                    out.gap(Gap::Space);
                }
                if !text.trim_ascii().is_empty() {
                    (has_closed, has_tag) = (false, false);
                }
                out.push_words(&text)?;
            }
            Token::End => return Ok(out),
        }
    }
}

impl<'a> Tokens<'a> {
    pub fn new(stream: Box<dyn Read + Send>, meter: &'a Meter<'a>) -> Tokens<'a> {
        Tokens { markup: Markup::new(stream, meter.crew), meter, counted: 0 }
    }

    /// Only such a text may define entities.
    pub fn of_text(text: &str, meter: &'a Meter<'a>) -> Tokens<'a> {
        let mut tokens = Tokens::new(Box::new(Cursor::new(text.to_owned())), meter);
        tokens.markup.entities = Some(Box::new(Definitions::new(text.len(), meter.crew)));
        tokens
    }

    pub fn next(&mut self) -> Result<Token<'_>> {
        let offset = self.markup.offset();
        self.meter.spend((offset - std::mem::replace(&mut self.counted, offset)) as usize)?;
        self.markup.next()
    }

    /// Passes the end of the element that has just been opened.
    pub fn skip(&mut self) -> Result<()> {
        let depth = self.markup.depth;
        while self.markup.depth >= depth && !matches!(self.next()?, Token::End) {}
        Ok(())
    }
}
