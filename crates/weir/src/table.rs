//! Rows of text, lined up for a person to read, in psql's layout.

use std::fmt::{self, Write};

use unicode_width::UnicodeWidthStr;
use weir_types::{Category, Type};

/// Prints with a header, a rule and a count of rows. Numbers stand to the right, null is blank, and a value of several
/// lines has a `+` after each but its last.
pub struct TextTable {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
    /// Whether a piece has had the header.
    is_begun: bool,
}

struct Column {
    name: String,
    align: Align,
    width: usize,
}

#[derive(Clone, Copy)]
enum Align {
    Left,
    Centre,
    Right,
}

impl TextTable {
    pub fn new<'a>(columns: impl IntoIterator<Item = (&'a str, Type)>) -> TextTable {
        let column = |(name, ty): (&str, Type)| {
            let name = printable(name);
            let align = if ty.category() == Category::Number { Align::Right } else { Align::Left };
            Column { width: width(&name), name, align }
        };
        TextTable { columns: columns.into_iter().map(column).collect(), rows: Vec::new(), is_begun: false }
    }

    pub fn push(&mut self, cells: impl IntoIterator<Item = Option<impl AsRef<str>>>) {
        let fit = |(column, cell): (&mut Column, Option<_>)| {
            let text = cell.as_ref().map(AsRef::as_ref).map(printable).unwrap_or_default();
            column.width = column.width.max(width(&text));
            text
        };
        let row = self.columns.iter_mut().zip(cells).map(fit).collect();
        self.rows.push(row);
    }

    pub fn held_rows(&self) -> usize {
        self.rows.len()
    }

    /// For a result with no end: prints the rows so far, and forgets them. Only the first piece has the header, and a
    /// later one may have wider columns.
    pub fn take_piece(&mut self) -> String {
        let mut piece = String::new();
        // Writing to a string cannot fail.
        let _ = self.write_lines(&mut piece);
        self.rows.clear();
        self.is_begun = true;
        piece
    }

    fn write_lines(&self, f: &mut impl Write) -> fmt::Result {
        if !self.is_begun {
            self.write_row(f, self.columns.iter().map(|column| (column.name.as_str(), Align::Centre)))?;
            let rules: Vec<String> = self.columns.iter().map(|column| "-".repeat(column.width)).collect();
            writeln!(f, "-{}-", rules.join("-+-"))?;
        }
        for row in &self.rows {
            self.write_row(f, row.iter().zip(&self.columns).map(|(text, column)| (text.as_str(), column.align)))?;
        }
        Ok(())
    }

    fn write_row<'a>(&self, f: &mut impl Write, cells: impl Iterator<Item = (&'a str, Align)>) -> fmt::Result {
        let mut cells: Vec<_> = cells.map(|(text, align)| (text.split('\n').peekable(), align)).collect();
        let mut line = String::new();
        while cells.iter_mut().any(|(lines, _)| lines.peek().is_some()) {
            line.clear();
            for (index, ((lines, align), column)) in cells.iter_mut().zip(&self.columns).enumerate() {
                let text = lines.next().unwrap_or("");
                let spare = column.width.saturating_sub(text.width());
                let before = match align {
                    Align::Left => 0,
                    Align::Centre => spare / 2,
                    Align::Right => spare,
                };
                line.push_str(if index == 0 { " " } else { "| " });
                line.extend(std::iter::repeat_n(' ', before));
                line.push_str(text);
                line.extend(std::iter::repeat_n(' ', spare - before));
                line.push(if lines.peek().is_some() { '+' } else { ' ' });
            }
            writeln!(f, "{}", line.trim_end_matches(' '))?;
        }
        Ok(())
    }
}

impl fmt::Display for TextTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_lines(f)?;
        match self.rows.len() {
            1 => writeln!(f, "(1 row)"),
            rows => writeln!(f, "({rows} rows)"),
        }
    }
}

/// Spells out control characters, which would break the layout or command the terminal.
fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => shown.push_str("\\t"),
            '\r' => shown.push_str("\\r"),
            _ if character.is_control() && character != '\n' => {
                let _ = write!(shown, "\\x{:02X}", u32::from(character));
            }
            _ => shown.push(character),
        }
    }
    shown
}

fn width(text: &str) -> usize {
    text.split('\n').map(UnicodeWidthStr::width).max().unwrap_or(0)
}
