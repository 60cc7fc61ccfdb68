//! Making a `tsvector` of texts.

use hashbrown::HashMap;
use weir_types::search::{MOST_BYTES, MOST_POSITIONS, Position, VectorBuilder};
use weir_types::{Result, Text, Value, error};

use crate::{Configuration, Work};

/// What a lexeme takes here beside its bytes.
const ENTRY_BYTES: usize = 96;

/// It holds only what the value will, so its memory is bounded however long the texts are.
pub struct Document<'c> {
    configuration: &'c Configuration,
    /// Each lexeme's last position, and how many it has.
    lexemes: HashMap<Text, Seen>,
    /// Each position that is kept, after the number of its lexeme.
    positions: Vec<(u32, Position)>,
    words: usize,
    /// How many of those gave a lexeme.
    noted: usize,
    bytes: usize,
}

struct Seen {
    number: u32,
    last: Option<Position>,
    count: usize,
}

impl<'c> Document<'c> {
    pub fn new(configuration: &'c Configuration) -> Document<'c> {
        Document { configuration, lexemes: HashMap::new(), positions: Vec::new(), words: 0, noted: 0, bytes: 0 }
    }

    pub fn add(&mut self, text: &str, work: &mut Work) -> Result<()> {
        self.lexemes.reserve((text.len() / 8).min(256));
        self.configuration.read(text, work, |word, work| {
            self.words += usize::from(word.counts);
            word.lexeme.map_or(Ok(()), |lexeme| self.note(&lexeme, work))
        })
    }

    /// Likewise, but if it gives a lexeme it leaves a gap after it, so that no phrase runs into the next.
    pub fn add_apart(&mut self, text: &str, work: &mut Work) -> Result<()> {
        let before = self.noted;
        self.add(text, work)?;
        self.words += usize::from(self.noted > before);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Value> {
        let mut lexemes = Vec::from_iter(self.lexemes.iter().map(|(lexeme, seen)| (lexeme.as_bytes(), seen)));
        lexemes.sort_unstable_by_key(|(lexeme, _)| *lexeme);
        self.positions.sort_by_key(|(number, _)| *number);
        let mut builder = VectorBuilder::default();
        for (lexeme, seen) in lexemes {
            let first = self.positions.partition_point(|(number, _)| *number < seen.number);
            builder.push(lexeme, self.positions[first..][..seen.count].iter().map(|(_, position)| *position))?;
        }
        Ok(builder.finish())
    }

    fn note(&mut self, lexeme: &str, work: &mut Work) -> Result<()> {
        let (position, number) = (Position::new(self.words, 0), self.lexemes.len() as u32);
        let seen = self.lexemes.entry(lexeme.into()).or_insert(Seen { number, last: None, count: 0 });
        self.noted += 1;
        if seen.count == 0 {
            self.bytes += lexeme.len();
            work.hold(ENTRY_BYTES + lexeme.len())?;
        }
        // PostgreSQL keeps one fewer here than a value can hold.
        if seen.count + 1 < MOST_POSITIONS && seen.last.replace(position) != Some(position) {
            seen.count += 1;
            self.positions.push((seen.number, position));
        }
        if self.bytes > MOST_BYTES {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "string is too long for tsvector (max {MOST_BYTES} bytes)"));
        }
        Ok(())
    }
}
