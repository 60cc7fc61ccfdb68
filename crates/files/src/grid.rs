//! Some rows of a file, as cells that point into one text. Every format but Parquet comes to this.

use std::ops::Range;

use arrow_buffer::Buffer;
use weir_types::arrow::SharedText;
use weir_types::{Error, Result};

/// What a format knows of a value, beside its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Null,
    /// Nothing: it is whatever it looks like, or a null marker.
    Bare,
    /// The same, in quotes. In a column of text it is never null.
    Quoted,
    /// Like `Bare`, but in a column of JSON it is a string and not a document.
    Element,
    /// It was stored as text, and so is no number or boolean. It may still be a date.
    Text,
    /// As SQL writes one.
    Number,
    /// `true` or `false`.
    Bool,
    /// A date, a time of day or both, as ISO 8601 has them.
    Moment,
    /// A JSON array or object.
    Json,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Cell {
    pub start: u32,
    pub end: u32,
    pub kind: Kind,
}

/// What tells a column from the others of its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Label {
    /// From 0. The file's header may have a name for it.
    At(usize),
    Named(String),
}

pub(crate) struct Grid {
    pub text: SharedText,
    /// A column may end early, or be missing. Its other cells are null.
    pub columns: Vec<(Label, Vec<Cell>)>,
    pub rows: Vec<Origin>,
    /// What should have been rows, and is not among them.
    pub flaws: Vec<Flaw>,
    /// Empty rows, which are not among them either.
    pub blanks: usize,
    /// Whatever else the reader should be told of the file.
    pub remarks: Vec<String>,
}

/// Where a row is from.
#[derive(Clone)]
pub(crate) struct Origin {
    /// From 1, as in an editor.
    pub line: u64,
    /// The row as it was written, in the grid's text. If it is empty, the cells stand in for it.
    pub raw: Range<u32>,
}

pub(crate) struct Flaw {
    pub line: u64,
    pub error: Error,
    pub raw: String,
}

/// A grid in the making.
#[derive(Default)]
pub(crate) struct Draft {
    pub text: Vec<u8>,
    pub columns: Vec<(Label, Vec<Cell>)>,
    pub rows: Vec<Origin>,
    pub flaws: Vec<Flaw>,
    pub blanks: usize,
    pub remarks: Vec<String>,
}

impl Cell {
    #[inline]
    pub fn new(range: Range<usize>, kind: Kind) -> Cell {
        Cell { start: range.start as u32, end: range.end as u32, kind }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Grid {
    #[inline]
    pub fn get(&self, cell: Cell) -> &str {
        &self.text.as_str()[cell.range()]
    }

    #[inline]
    pub fn bytes(&self, cell: Cell) -> &[u8] {
        &self.text.as_str().as_bytes()[cell.range()]
    }

    /// The line of its last row, if that starts with a word for a sum.
    pub fn total(&self) -> Option<u64> {
        const WORDS: [&str; 8] = ["total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "totaal"];
        let cells = self.columns.iter().filter_map(|(_, cells)| cells.get(self.rows.len().checked_sub(1)?));
        let first = cells.map(|cell| self.get(*cell)).find(|text| !text.is_empty())?;
        self.rows.last().filter(|_| WORDS.contains(&&*crate::squashed(first))).map(|row| row.line)
    }

    /// A row as it was written, or else as CSV.
    pub fn raw(&self, row: usize) -> String {
        let Range { start, end } = self.rows[row].raw;
        if start < end {
            return self.text.as_str()[start as usize..end as usize].to_owned();
        }
        let field = |(_, cells): &(Label, Vec<Cell>)| csv_field(self.get(cells.get(row).copied().unwrap_or_default()));
        Vec::from_iter(self.columns.iter().map(field)).join(",")
    }
}

impl Draft {
    /// Its rows, sound or not.
    pub fn len(&self) -> usize {
        self.rows.len() + self.flaws.len()
    }

    /// A cell for a value that is not in the text yet.
    pub fn cell(&mut self, value: &[u8], kind: Kind) -> Cell {
        self.text.extend_from_slice(value);
        Cell::new(self.text.len() - value.len()..self.text.len(), kind)
    }

    /// Gives its place among the columns.
    pub fn add_column(&mut self, label: Label) -> Result<usize> {
        if self.columns.len() == crate::MOST_COLUMNS {
            return Err(crate::too_many_columns());
        }
        self.columns.push((label, Vec::new()));
        Ok(self.columns.len() - 1)
    }

    /// Gives the row at hand a cell. False if it has one there already.
    #[inline]
    pub fn set(&mut self, column: usize, cell: Cell) -> bool {
        let (cells, row) = (&mut self.columns[column].1, self.rows.len());
        let is_free = cells.len() <= row;
        if is_free {
            cells.resize(row, Cell::default());
            cells.push(cell);
        }
        is_free
    }

    #[inline]
    pub fn end_row(&mut self, line: u64, raw: Range<usize>) {
        self.rows.push(Origin { line, raw: raw.start as u32..raw.end as u32 });
    }

    /// Takes back the cells of the row at hand.
    pub fn abandon_row(&mut self) {
        self.columns.iter_mut().for_each(|(_, cells)| cells.truncate(self.rows.len()));
    }

    /// Likewise, and notes why.
    pub fn refuse_row(&mut self, line: u64, error: Error, raw: Range<usize>) {
        self.abandon_row();
        self.flaws.push(Flaw { line, error, raw: shown(&self.text[raw]) });
    }

    /// Refuses a row that is not UTF-8 or has a zero byte, and makes its bytes harmless. Says whether it is sound.
    pub fn check_row(&mut self, line: u64, raw: Range<usize>) -> bool {
        let Err(error) = weir_types::utf8(&self.text[raw.clone()]) else { return true };
        let hint = match self.text[raw.clone()].contains(&0) {
            true => "Text cannot hold a zero byte. If the file is UTF-16, say so with the option encoding.",
            false => "The file may mix encodings. The option encoding names the one to use.",
        };
        self.refuse_row(line, error.with_hint(hint), raw.clone());
        self.text[raw].fill(b' ');
        false
    }

    /// The text must be UTF-8 with no zero byte by now, and each cell whole characters of it.
    pub fn finish(self) -> Result<Grid> {
        let Draft { text, columns, rows, flaws, blanks, remarks } = self;
        let bytes = Buffer::from_vec(text);
        let unsound = || weir_types::utf8(&bytes).err().unwrap_or_else(|| Error::internal("a grid is too large"));
        Ok(Grid { text: SharedText::new(bytes.clone()).ok_or_else(unsound)?, columns, rows, flaws, blanks, remarks })
    }
}

pub(crate) fn csv_field(text: &str) -> String {
    if text.contains([',', '"', '\n', '\r']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.to_owned() }
}

/// Any bytes as text, with escapes for those that it cannot hold.
fn shown(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(&chunk.valid().replace('\0', "\\x00"));
        text.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    text
}
