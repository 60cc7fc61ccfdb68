//! The rows of one sheet, with only the cells that have a value.

use std::sync::Arc;

use weir_types::{Crew, Error, Result, error};

use super::book::{Book, Strings, rich_text, unescaped};
use super::style::Style;
use crate::LONGEST_ROW;
use crate::format::markup::{Markup, Tag, Token};
use crate::grid::{Cell, Kind};
use crate::survey::in_file;
use crate::unpack::too_large;

/// As in Excel.
pub(super) const SHEET_COLUMNS: usize = 16_384;

pub(super) struct Rows {
    book: Arc<Book>,
    strings: Arc<Strings>,
    markup: Markup,
    /// The row at hand, from 1.
    pub number: u64,
    pub text: String,
    /// Each with its column, from 0.
    pub cells: Vec<(usize, Cell)>,
    /// Why it cannot be loaded.
    pub fault: Option<Error>,
    /// The first formula that was saved without its result.
    pub uncomputed: Option<String>,
    value: String,
    /// The text of all rows so far. A shared string counts each time, as it takes room each time.
    expanded: u64,
}

/// What the tag of a cell says.
struct Head {
    column: usize,
    style: usize,
    ty: Stored,
}

#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Number,
    Shared,
    Text,
    Bool,
    Moment,
}

impl Rows {
    pub fn new(book: &Arc<Book>, part: &str, strings: &Arc<Strings>, crew: &Crew) -> Result<Rows> {
        let (book, strings, markup) = (book.clone(), strings.clone(), book.part(part, crew)?);
        let (number, text, cells, fault, uncomputed, value, expanded) = Default::default();
        Ok(Rows { book, strings, markup, number, text, cells, fault, uncomputed, value, expanded })
    }

    /// Moves to the next row that is not empty.
    pub fn advance(&mut self) -> Result<bool> {
        self.read().map_err(|error| in_file(error, &format!("row {}", self.number.max(1))))
    }

    fn read(&mut self) -> Result<bool> {
        self.text.clear();
        self.cells.clear();
        self.fault = None;
        let mut column = 0;
        loop {
            // The worksheet, its data, a row and a cell lie one within another.
            match (self.markup.depth, self.markup.next()?) {
                (2, Token::Open(tag)) if tag.name() == "row" => {
                    let given = tag.attribute("r")?.and_then(|number| number.parse::<u32>().ok());
                    (self.number, column) = (given.map_or(self.number + 1, |number| number.max(1).into()), 0);
                }
                (3, Token::Open(tag)) if tag.name() == "c" => {
                    let head = Head::of(&tag, column)?;
                    column = head.column + 1;
                    self.cell(&head)?;
                }
                (3, Token::Close) if !self.cells.is_empty() || self.fault.is_some() => {
                    self.expanded += self.text.len() as u64;
                    let most = self.book.member.max_bytes;
                    return if self.expanded > most { Err(too_large(most)) } else { Ok(true) };
                }
                (_, Token::End) => return Ok(false),
                _ => {}
            }
        }
    }

    fn cell(&mut self, head: &Head) -> Result<()> {
        let (depth, start, mut has_formula) = (self.markup.depth, self.text.len(), false);
        self.value.clear();
        while self.markup.depth >= depth {
            match self.markup.next()? {
                Token::Open(tag) if tag.name() == "v" => self.markup.text(&mut self.value)?,
                Token::Open(tag) if tag.name() == "is" => rich_text(&mut self.markup, &mut self.text)?,
                Token::Open(tag) => has_formula |= tag.name() == "f",
                _ => {}
            }
        }
        let (value, text) = (self.value.trim_ascii(), &mut self.text);
        let kind = match head.ty {
            _ if text.len() > start => Some(Kind::Text),
            Stored::Text => (text.push_str(&unescaped(&self.value)), Some(Kind::Text)).1,
            _ if value.is_empty() => {
                if has_formula && self.uncomputed.is_none() {
                    self.uncomputed = Some(reference(head.column, self.number));
                }
                return Ok(());
            }
            Stored::Shared => {
                let shared = value.parse().ok().and_then(|number| self.strings.get(number));
                shared.map(|shared| (text.push_str(shared), Kind::Text).1)
            }
            Stored::Bool => weir_types::parse_bool(value).map(|it| (text.push_str(&it.to_string()), Kind::Bool).1),
            Stored::Moment => {
                let is_midnight = |time: &str| time.bytes().all(|it| matches!(it, b'0' | b':' | b'.'));
                let value = value.trim_end_matches('Z').trim_start_matches('T');
                text.push_str(value.split_once('T').filter(|(_, time)| is_midnight(time)).map_or(value, |it| it.0));
                Some(Kind::Moment)
            }
            Stored::Number => {
                Some(match (self.book.styles.get(head.style).unwrap_or(&Style::Plain), value.parse::<f64>()) {
                    // Programs other than spreadsheets write integers that no double holds.
                    (Style::Plain, _) if is_integer(value) => (text.push_str(value), Kind::Number).1,
                    (style, Ok(number)) if number.is_finite() => style.write(number, self.book.is_1904, text),
                    _ => (text.push_str(value), Kind::Text).1,
                })
            }
        };
        let place = || reference(head.column, self.number);
        match kind {
            None => self.fault = Some(error!(BAD_COPY_FILE_FORMAT, "cell {} is damaged", place())),
            Some(_) if text.len() == start => {}
            Some(_) if text.len() > LONGEST_ROW || self.cells.len() > SHEET_COLUMNS => {
                return Err(error!(PROGRAM_LIMIT_EXCEEDED, "the row is too large"));
            }
            Some(_) if head.column >= SHEET_COLUMNS => return Err(crate::too_many_columns()),
            Some(_) if text[start..].contains('\0') => {
                text.truncate(start);
                self.fault = Some(error!(CHARACTER_NOT_IN_REPERTOIRE, "cell {} has a zero byte", place()));
            }
            Some(kind) => self.cells.push((head.column, Cell::new(start..text.len(), kind))),
        }
        Ok(())
    }
}

impl Head {
    /// Without a reference, a cell is in the column given.
    fn of(tag: &Tag<'_>, column: usize) -> Result<Head> {
        let mut head = Head { column, style: 0, ty: Stored::Number };
        for attribute in tag.attributes() {
            let (name, value) = attribute?;
            match (name, &*value) {
                ("r", reference) => {
                    let letters = reference.bytes().take_while(u8::is_ascii_alphabetic).take(5);
                    let number = letters.fold(0, |sum, it| sum * 26 + usize::from(it.to_ascii_uppercase() - b'A') + 1);
                    head.column = number.checked_sub(1).unwrap_or(column);
                }
                ("s", number) => head.style = number.parse().unwrap_or(0),
                ("t", "n" | "") => {}
                ("t", "s") => head.ty = Stored::Shared,
                ("t", "b") => head.ty = Stored::Bool,
                ("t", "d") => head.ty = Stored::Moment,
                ("t", _) => head.ty = Stored::Text,
                _ => {}
            }
        }
        Ok(head)
    }
}

/// Such as `B7`. The column counts from 0.
pub(crate) fn reference(column: usize, row: u64) -> String {
    let mut name = row.to_string();
    for number in std::iter::successors(Some(column), |number| (number / 26).checked_sub(1)) {
        name.insert(0, char::from(b'A' + (number % 26) as u8));
    }
    name
}

fn is_integer(text: &str) -> bool {
    let digits = text.strip_prefix('-').unwrap_or(text);
    !digits.is_empty() && !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit())
}
