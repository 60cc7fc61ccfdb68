//! A group's worth of rows, parsed and compressed a column at a time, on any thread.
//!
//! This way only has to get sound data right. It gives up at any fault, and the loader then takes the block a row at a
//! time, which finds the first one and says where it is.

use arrow_buffer::Buffer;
use memchr::memchr;
use weir_storage::Loadable;
use weir_types::arrow::{ColumnBuilder, Field, SharedText};
use weir_types::cpu::places;
use weir_types::{Locale, Reservation, Type, Value};

use super::fields::Splitter;
use super::lines::Span;
use super::options::{Options, Quoting};

/// So many rows, with the places of their fields, stay in the second-level cache.
const STRIP_ROWS: usize = 256;

pub(super) struct Block {
    pub chunks: Vec<Chunk>,
    pub rows: usize,
    pub memory: Reservation,
}

pub(super) struct Chunk {
    /// It ends with a whole line.
    pub bytes: Buffer,
    pub lines: Vec<Span>,
}

/// All that it takes to parse a block.
pub(super) struct Recipe {
    pub options: Options,
    pub locale: Locale,
    pub stored: weir_storage::Table,
    /// The position of each, its type, and whether it is `NOT NULL`.
    pub columns: Vec<(usize, Type, bool)>,
}

/// The fields of some rows, by column.
struct Strip<'a> {
    recipe: &'a Recipe,
    fields: Vec<[Field; STRIP_ROWS]>,
    rows: usize,
    builders: Vec<ColumnBuilder>,
}

impl Block {
    /// Each row's bytes, with its span.
    pub fn lines(&self) -> impl Iterator<Item = (&[u8], &Span)> {
        self.chunks.iter().flat_map(|chunk| chunk.lines.iter().map(|line| (&chunk.bytes[line.range()], line)))
    }

    /// The columns, in the order of the data.
    pub fn parse(&self, recipe: &Recipe) -> Option<Vec<Loadable>> {
        let builders = recipe.columns.iter().map(|(_, ty, _)| ColumnBuilder::new(*ty, self.rows)).collect();
        let fields = vec![[const { None }; STRIP_ROWS]; recipe.columns.len()];
        let (mut strip, mut splitter) = (Strip { recipe, fields, rows: 0, builders }, Splitter::default());
        for Chunk { bytes, lines } in &self.chunks {
            let text = SharedText::new(bytes.clone()).filter(|_| recipe.options.encoding.keeps(bytes))?;
            for line in lines {
                if !strip.split(bytes, line) {
                    strip.parse(&text)?;
                    strip.parse_escaped(&text.as_str()[line.range()], &mut splitter)?;
                } else if strip.rows == STRIP_ROWS {
                    strip.parse(&text)?;
                }
            }
            strip.parse(&text)?;
        }
        let finish = |(mut builder, (position, _, not_null)): (ColumnBuilder, &(usize, Type, bool))| {
            let array = Some(builder.finish()).filter(|array| !*not_null || array.null_count() == 0)?;
            recipe.stored.loadable(*position, array).ok()
        };
        strip.builders.into_iter().zip(&recipe.columns).map(finish).collect()
    }
}

impl Strip<'_> {
    /// Adds a row, if it has the right number of fields and each can be read where it is.
    #[inline]
    fn split(&mut self, bytes: &[u8], line: &Span) -> bool {
        let is_split = match self.recipe.options.csv {
            _ if line.plain => self.split_plain(bytes, line),
            Some(quoting) if quoting.quote == quoting.escape => self.split_quoted(bytes, line, quoting).is_some(),
            _ => false,
        };
        self.rows += usize::from(is_split);
        is_split
    }

    #[inline]
    fn split_plain(&mut self, bytes: &[u8], line: &Span) -> bool {
        let Options { delimiter, null, .. } = &self.recipe.options;
        let (mut columns, row) = (self.fields.iter_mut(), self.rows);
        let (mut start, end) = (line.range().start, line.range().end);
        for first in (start..end).step_by(64) {
            let mut found = places(&bytes[first..], *delimiter) & u64::MAX >> 64usize.saturating_sub(end - first);
            while found != 0 {
                let (Some(column), at) = (columns.next(), first + found.trailing_zeros() as usize) else {
                    return false;
                };
                column[row] = unquoted(bytes, start, at, null);
                (start, found) = (at + 1, found & (found - 1));
            }
        }
        let (Some(last), None) = (columns.next(), columns.next()) else { return false };
        last[row] = unquoted(bytes, start, end, null);
        true
    }

    /// For a row whose quotes each enclose a whole field.
    fn split_quoted(&mut self, bytes: &[u8], line: &Span, Quoting { quote, .. }: Quoting) -> Option<()> {
        let Options { delimiter, null, .. } = &self.recipe.options;
        let (mut start, bytes) = (line.range().start, &bytes[..line.range().end]);
        for column in &mut self.fields {
            let rest = bytes.get(start..)?;
            let end = if rest.first() == Some(&quote) {
                let closing = start + 1 + memchr(quote, &rest[1..])?;
                column[self.rows] = Some(start as u32 + 1..closing as u32);
                closing + 1
            } else {
                let end = start + rest.iter().position(|it| it == delimiter || *it == quote).unwrap_or(rest.len());
                column[self.rows] = unquoted(bytes, start, end, null);
                end
            };
            bytes.get(end).is_none_or(|next| next == delimiter).then(|| start = end + 1)?;
        }
        (start > bytes.len()).then_some(())
    }

    fn parse(&mut self, text: &SharedText) -> Option<()> {
        let (rows, mut columns) = (std::mem::take(&mut self.rows), self.builders.iter_mut().zip(&self.fields));
        columns.try_for_each(|(builder, fields)| builder.extend_text(text, &fields[..rows], &self.recipe.locale).ok())
    }

    fn parse_escaped(&mut self, line: &str, splitter: &mut Splitter) -> Option<()> {
        let (Recipe { options, locale, .. }, width) = (self.recipe, self.builders.len());
        let fields = splitter.split(line, false, width + 1, options).ok().filter(|fields| fields.len() == width)?;
        for (builder, field) in self.builders.iter_mut().zip(fields.iter()) {
            match field {
                Some(text) => builder.push_text(text, locale).ok()?,
                None => builder.push(&Value::Null),
            }
        }
        Some(())
    }
}

#[inline]
fn unquoted(bytes: &[u8], start: usize, end: usize, null: &str) -> Field {
    let is_null = end - start == null.len() && (null.is_empty() || bytes[start..end] == *null.as_bytes());
    (!is_null).then_some(start as u32..end as u32)
}
