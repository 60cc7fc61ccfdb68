//! How a delimited file sets its fields apart, and finding that out.
//!
//! A quote opens a field only at its start, so `5" nail` needs none. If more follows the closing quote, as in
//! `"Big" Joe`, the field is taken as it stands.

use hashbrown::HashMap;
use memchr::{memchr, memchr2, memchr3};
use weir_types::cpu::places;

use super::lines::{after_break, count, line_at, whole_lines};
use crate::Options;
use crate::grid::{Cell, Kind};
use crate::header::{self, Row, SAMPLE_ROWS};
use crate::spelling::{Class, class_of};

/// No text has it, so each line is one field.
const NO_DELIMITER: u8 = 0xff;
/// Where two do equally well, the first.
const DELIMITERS: [u8; 7] = [b'\t', b';', b'|', b',', 0x01, 0x1f, b'^'];
/// A spreadsheet has no more columns, and may save them all. The fields past so many are only counted.
pub(super) const MOST_FIELDS: usize = 16_385;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    delimiter: u8,
    quote: Option<u8>,
    /// Within quotes, it comes before a quote or before itself.
    escape: Option<u8>,
    skips_spaces: bool,
    /// Set if all fields have quotes, so that they tell nothing.
    quotes_nulls: bool,
}

/// Takes one row at a time.
pub(super) struct Splitter {
    dialect: Dialect,
    /// Fields that had escapes are added to the text after this.
    limit: usize,
    next_quote: usize,
    pub fields: Vec<Cell>,
}

#[derive(Default)]
pub(super) struct Split {
    pub end: usize,
    pub next: usize,
    /// Within its quotes.
    pub breaks: usize,
    pub fields: usize,
    /// A quote is followed by more of its field.
    pub is_untidy: bool,
    /// A quote is never closed, so the row takes all the rest.
    pub is_open: bool,
}

/// What one dialect makes of a sample.
pub(super) struct Trial {
    pub dialect: Dialect,
    pub rows: Vec<Row>,
    untidy: usize,
    quoted: usize,
}

impl Dialect {
    /// `line` is the number of the sample's first, and `is_cut` says that its last row may not be whole.
    pub fn find(sample: &[u8], (line, is_cut): (u64, bool), given: Option<Option<u8>>, options: &Options) -> Trial {
        let plain = Dialect {
            delimiter: given.flatten().unwrap_or(NO_DELIMITER),
            quote: options.quote.unwrap_or(Some(b'"')),
            escape: options.escape,
            skips_spaces: false,
            quotes_nulls: false,
        };
        let tried = |dialect: Dialect| Trial::new(dialect, sample, line, is_cut);
        let quoting = |dialect: Dialect| {
            let mut best = tried(dialect);
            if options.escape.is_none() && memchr::memmem::find(sample, b"\\\"").is_some() {
                let other = tried(Dialect { escape: Some(b'\\'), ..dialect });
                best = if other.untidy < best.untidy { other } else { best };
            }
            if options.quote.is_none() && best.quoted == 0 && sample.contains(&b'\'') {
                let other = tried(Dialect { quote: Some(b'\''), ..dialect });
                let is_plain =
                    other.untidy == 0 && other.quoted * 2 > other.rows.len() && other.share() >= best.share();
                best = if is_plain { other } else { best };
            }
            best
        };
        let present =
            DELIMITERS.into_iter().filter(|it| given.is_none() && sample.contains(it) && Some(*it) != plain.quote);
        let scored = present.map(|delimiter| quoting(Dialect { delimiter, ..plain })).map(|it| (it.score(options), it));
        let best =
            scored.filter(|(score, _)| *score > 0.0).reduce(|best, next| if next.0 > best.0 { next } else { best });
        let mut trial = best.map_or_else(|| quoting(plain), |(_, trial)| trial);
        let width = trial.width();
        let cells =
            || trial.rows.iter().filter(|row| row.cells.len() == width).flat_map(|row| row.cells.iter().enumerate());
        let mut later = cells().filter(|(at, (_, kind))| *at > 0 && *kind == Kind::Bare).peekable();
        let skips_spaces = later.peek().is_some() && later.all(|(_, (text, _))| text.starts_with(' '));
        let quotes_nulls = options.null.is_none() && width > 1 && cells().all(|(_, (_, kind))| *kind == Kind::Quoted);
        trial.dialect =
            Dialect { skips_spaces: skips_spaces && trial.dialect.delimiter != b' ', quotes_nulls, ..trial.dialect };
        trial
    }

    pub fn delimiter(self) -> Option<u8> {
        Some(self.delimiter).filter(|delimiter| *delimiter != NO_DELIMITER)
    }

    pub fn describe(self) -> Vec<String> {
        let shown = |byte: u8| {
            if byte == b'\t' { "tab".to_owned() } else { format!("{:?}", char::from(byte)).replace("\\\"", "\"") }
        };
        let spaces = if self.skips_spaces { " and spaces" } else { "" };
        let separator =
            self.delimiter().map_or("one column".to_owned(), |it| format!("separator {}{spaces}", shown(it)));
        let nulls = if self.quotes_nulls { " on all fields, the empty ones null" } else { "" };
        let quote = self.quote.map(|quote| format!("quote {}{nulls}", shown(quote)));
        [separator].into_iter().chain(quote).chain(self.escape.map(|it| format!("escape {}", shown(it)))).collect()
    }

    /// The length of the whole rows at the start of `bytes`.
    pub fn whole(self, bytes: &[u8]) -> usize {
        let (mut end, mut from) = (0, 0);
        loop {
            let found = self.quote.and_then(|quote| memchr(quote, &bytes[from..])).map(|at| from + at);
            let outside = &bytes[from..found.unwrap_or(bytes.len())];
            if outside != [self.delimiter]
                && let whole @ 1.. = whole_lines(outside)
            {
                end = from + whole;
            }
            let Some(quote) = found else { return end };
            let before = bytes[..quote].iter().rfind(|byte| **byte != b' ' || self.delimiter == b' ');
            from = match before.is_none_or(|byte| self.ends_field(*byte)).then(|| self.closing(bytes, quote)) {
                Some(Some((closing, _))) => closing + 1,
                Some(None) => return end,
                None => quote + 1,
            };
        }
    }

    #[inline]
    fn ends_field(self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// Also says whether the field has escapes.
    #[inline]
    fn closing(self, bytes: &[u8], opening: usize) -> Option<(usize, bool)> {
        let (quote, mut at, mut has_escapes) = (bytes[opening], opening + 1, false);
        loop {
            at += memchr2(quote, self.escape.unwrap_or(quote), bytes.get(at..)?)?;
            match bytes.get(at + 1) {
                Some(next) if *next == quote || (bytes[at] != quote && *next == bytes[at]) => {
                    (at, has_escapes) = (at + 2, true)
                }
                _ if bytes[at] == quote => return Some((at, has_escapes)),
                _ => at += 1,
            }
        }
    }

    fn past_spaces(self, bytes: &[u8], at: usize) -> usize {
        at + bytes[at..].iter().take_while(|byte| **byte == b' ' && self.delimiter != b' ').count()
    }

    #[inline]
    fn bare(self, bytes: &[u8], start: usize, end: usize) -> Cell {
        let start = if self.skips_spaces { self.past_spaces(&bytes[..end], start) } else { start };
        Cell::new(start..end, if start == end { Kind::Null } else { Kind::Bare })
    }
}

impl Splitter {
    pub fn new(dialect: Dialect, text: &[u8]) -> Splitter {
        let next_quote = dialect.quote.and_then(|quote| memchr(quote, text)).unwrap_or(usize::MAX);
        Splitter { dialect, limit: text.len(), next_quote, fields: Vec::new() }
    }

    /// The row at `start`.
    #[inline]
    pub fn split(&mut self, text: &mut Vec<u8>, start: usize) -> Split {
        let (bytes, dialect) = (&text[..self.limit], self.dialect);
        let (end, next) = line_at(bytes, start);
        self.fields.clear();
        if self.next_quote < end || end - start >= MOST_FIELDS {
            let split = self.split_slowly(text, start);
            if self.next_quote < split.next {
                let found = dialect.quote.and_then(|quote| memchr(quote, &text[split.next..self.limit]));
                self.next_quote = found.map_or(usize::MAX, |at| split.next + at);
            }
            return split;
        }
        let mut from = start;
        for first in (start..end).step_by(64) {
            let mut found =
                places(&bytes[first..], dialect.delimiter) & u64::MAX >> 64usize.saturating_sub(end - first);
            while found != 0 && dialect.delimiter != NO_DELIMITER {
                let at = first + found.trailing_zeros() as usize;
                self.fields.push(dialect.bare(bytes, from, at));
                (from, found) = (at + 1, found & (found - 1));
            }
        }
        self.fields.push(dialect.bare(bytes, from, end));
        Split { end, next, fields: self.fields.len(), ..Split::default() }
    }

    fn split_slowly(&mut self, text: &mut Vec<u8>, start: usize) -> Split {
        let (dialect, limit, mut split, mut at) = (self.dialect, self.limit, Split::default(), start);
        loop {
            let bytes = &text[..limit];
            let field_end =
                |from: usize| memchr3(dialect.delimiter, b'\n', b'\r', &bytes[from..]).map_or(limit, |it| from + it);
            let opening = Some(dialect.past_spaces(bytes, at))
                .filter(|it| dialect.quote.is_some() && bytes.get(*it) == dialect.quote.as_ref());
            let (cell, end) = match opening.map(|opening| (opening, dialect.closing(bytes, opening))) {
                None => {
                    let end = field_end(at);
                    (dialect.bare(bytes, at, end), end)
                }
                Some((_, None)) => return Split { end: limit, next: limit, is_open: true, ..split },
                Some((opening, Some((closing, has_escapes)))) => {
                    let (inside, end) = (opening + 1..closing, dialect.past_spaces(bytes, closing + 1));
                    if bytes.get(end).is_some_and(|next| !dialect.ends_field(*next)) {
                        let end = field_end(end);
                        split.is_untidy = true;
                        (dialect.bare(bytes, at, end), end)
                    } else if has_escapes {
                        (unescaped(text, inside, dialect), end)
                    } else {
                        (
                            Cell::new(
                                inside.clone(),
                                if inside.is_empty() && dialect.quotes_nulls { Kind::Null } else { Kind::Quoted },
                            ),
                            end,
                        )
                    }
                }
            };
            self.fields.extend((split.fields < MOST_FIELDS).then_some(cell));
            split.fields += 1;
            if end == limit || text[end] != dialect.delimiter {
                return Split {
                    end,
                    next: after_break(&text[..limit], end),
                    breaks: count(&text[start..end]),
                    ..split
                };
            }
            at = end + 1;
        }
    }

    /// Whether the row that it has split has nothing in it. DOS ended its files with a control character.
    #[inline]
    pub fn is_blank(&self, text: &[u8]) -> bool {
        self.fields.iter().all(|cell| text[cell.range()].iter().all(|byte| matches!(byte, b' ' | b'\t' | 0x1a)))
    }
}

/// Adds the field to the end of the text.
fn unescaped(text: &mut Vec<u8>, inside: std::ops::Range<usize>, dialect: Dialect) -> Cell {
    let (start, mut at) = (text.len(), inside.start);
    while at < inside.end {
        let (byte, next) = (Some(text[at]), Some(text[at + 1]));
        let is_escape = (byte == dialect.quote || byte == dialect.escape) && (next == dialect.quote || next == byte);
        at += usize::from(is_escape);
        text.push(text[at]);
        at += 1;
    }
    Cell::new(start..text.len(), Kind::Quoted)
}

impl Trial {
    fn new(dialect: Dialect, sample: &[u8], mut line: u64, is_cut: bool) -> Trial {
        let (mut text, mut splitter) = (sample.to_vec(), Splitter::new(dialect, sample));
        let (mut trial, mut at) = (Trial { dialect, rows: Vec::new(), untidy: 0, quoted: 0 }, 0);
        while at < sample.len() && trial.rows.len() < SAMPLE_ROWS {
            let split = splitter.split(&mut text, at);
            if is_cut && split.end == sample.len() {
                break;
            }
            let next_line = line + 1 + split.breaks as u64;
            trial.untidy += usize::from(split.is_untidy || split.is_open);
            if !splitter.is_blank(&text) {
                let cell = |cell: &Cell| (String::from_utf8_lossy(&text[cell.range()]).into_owned(), cell.kind);
                trial.quoted += splitter.fields.iter().filter(|cell| cell.kind == Kind::Quoted).count();
                trial.rows.push(Row { line, next_line, cells: splitter.fields.iter().map(cell).collect() });
            }
            (at, line) = (split.next, next_line);
        }
        trial
    }

    /// The most usual number of fields, among the rows that have several.
    pub fn width(&self) -> usize {
        usual_width(self.rows.iter().filter(|row| row.cells.len() > 1)).unwrap_or(1)
    }

    fn share(&self) -> f64 {
        let width = self.width();
        self.rows.iter().filter(|row| row.cells.len() == width).count() as f64 / self.rows.len().max(1) as f64
    }

    /// 0 if the delimiter is only something that the values of one column have in them.
    fn score(&self, options: &Options) -> f64 {
        let Some(first) = self.rows.iter().position(|row| row.cells.len() > 1) else { return 0.0 };
        if first > 0 && !self.has_table_at(first, options) {
            return 0.0;
        }
        // Under the right delimiter, few fields have another in them.
        let stray = |(text, kind): &(String, Kind)| match () {
            () if *kind != Kind::Bare => 0.0,
            () if text.contains(['\t', ';', '|', '\u{1}']) => 0.6,
            () if text.contains(',') && class_of(text, *kind, options) == Class::Text => 0.3,
            () => 0.0,
        };
        let cells = || self.rows.iter().flat_map(|row| &row.cells);
        let tidy = 1.0 - 0.5 * self.untidy.min(self.rows.len()) as f64 / self.rows.len() as f64;
        self.share() * tidy * (1.0 - cells().map(stray).sum::<f64>() / cells().count() as f64)
    }

    /// Whether the lines above this row, which have no delimiter, are titles and not a column's first values.
    fn has_table_at(&self, first: usize, options: &Options) -> bool {
        let (width, table) = (self.width(), &self.rows[first..]);
        let regular = table.iter().filter(|row| row.cells.len() == width).count();
        let is_apart = self.rows[..=first].windows(2).any(|pair| pair[0].next_line < pair[1].line);
        let is_prose = table.iter().all(|row| row.cells.iter().skip(1).all(|(text, _)| text.starts_with(' ')));
        let is_sentence = self.rows[0].cells[0].0.trim().contains(' ');
        let has_contrast =
            || (first..self.rows.len().min(first + 8)).any(|row| header::has_contrast(&self.rows, row, options));
        let is_sure = || (is_apart && width > 2) || (width > 2 && is_sentence && !is_prose) || has_contrast();
        let is_even = regular == table.len() && !is_prose;
        (is_even && table.iter().take(1).any(header::has_usual_name))
            || (regular > 1 && regular * 2 > table.len() && (is_sure() || (is_apart && is_even)))
    }
}

/// The greatest, of those that are equally usual.
pub(super) fn usual_width<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<usize> {
    let mut counts = HashMap::<usize, usize>::new();
    rows.for_each(|row| *counts.entry(row.cells.len()).or_default() += 1);
    counts.into_iter().max_by_key(|(width, count)| (*count, *width)).map(|(width, _)| width)
}
