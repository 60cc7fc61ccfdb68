//! Prints results as a table, CSV or JSON. Only a table is held until it is complete, to line it up.
//!
//! A subscription is never complete. Its table is printed in pieces, and its JSON is one object a line.

use std::io::{self, BufWriter, Stdout, Write};

use weir::{TextTable, Type};
use weir_server::client::Reply;
use weir_types::Category;

use super::link::Listener;

/// The most rows of a subscription that are held, to be lined up together.
const PIECE_ROWS: usize = 1000;

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned columns, and the tag of each command
    #[default]
    Table,
    /// A header, then a line for each row; null is empty, and an empty string is ""
    Csv,
    /// An array of objects for each result
    Json,
}

pub struct Output {
    pub format: Format,
    /// Whether the text at hand has a subscription, and whether the open result is that.
    pub subscribes: bool,
    is_endless: bool,
    target: BufWriter<Stdout>,
    open: Option<Open>,
}

/// The result whose rows are arriving.
enum Open {
    Table(TextTable),
    Csv,
    Json { columns: Vec<(String, Type)>, empty: bool },
    Copy,
}

impl Output {
    pub fn new(format: Format) -> Output {
        Output { format, subscribes: false, is_endless: false, target: BufWriter::new(io::stdout()), open: None }
    }

    /// Ends the replies to one text. A result that an error has cut short is left unclosed, so nothing takes it for
    /// whole.
    pub fn finish(&mut self) -> io::Result<()> {
        self.print_piece()?;
        if let Some(Open::Json { empty: false, .. }) = self.open.take() {
            writeln!(self.target)?;
        }
        self.target.flush()
    }

    fn print_piece(&mut self) -> io::Result<()> {
        match &mut self.open {
            Some(Open::Table(table)) if self.is_endless => self.target.write_all(table.take_piece().as_bytes()),
            _ => Ok(()),
        }
    }

    fn start(&mut self, columns: Vec<(&str, Type)>) -> io::Result<Open> {
        self.is_endless = self.subscribes && matches!(columns[..], [("_position", _), ("_diff", _), ..]);
        Ok(match self.format {
            Format::Table => Open::Table(TextTable::new(columns)),
            Format::Csv => {
                write_csv(&mut self.target, columns.into_iter().map(|(name, _)| Some(name)))?;
                Open::Csv
            }
            Format::Json => {
                Open::Json { columns: columns.into_iter().map(|(name, ty)| (name.into(), ty)).collect(), empty: true }
            }
        })
    }

    fn row(&mut self, cells: Vec<Option<&str>>) -> io::Result<()> {
        match &mut self.open {
            Some(Open::Table(table)) => {
                table.push(cells);
                if table.held_rows() >= PIECE_ROWS {
                    self.print_piece()?;
                }
            }
            Some(Open::Json { columns, .. }) if self.is_endless => {
                write_json(&mut self.target, columns, &cells)?;
                writeln!(self.target)?;
            }
            Some(Open::Csv) => write_csv(&mut self.target, cells)?,
            Some(Open::Json { columns, empty }) => {
                self.target.write_all(if std::mem::take(empty) { b"[\n  " } else { b",\n  " })?;
                write_json(&mut self.target, columns, &cells)?;
            }
            Some(Open::Copy) | None => {}
        }
        Ok(())
    }

    fn complete(&mut self, tag: &str) -> io::Result<()> {
        match self.open.take() {
            Some(Open::Table(table)) => writeln!(self.target, "{table}"),
            Some(Open::Json { empty, .. }) => writeln!(self.target, "{}", if empty { "[]" } else { "\n]" }),
            None if self.format == Format::Table => writeln!(self.target, "{tag}"),
            _ => Ok(()),
        }
    }
}

impl Listener for Output {
    fn hear(&mut self, reply: Reply<'_>) -> io::Result<()> {
        match reply {
            Reply::Columns(columns) => self.open = Some(self.start(columns)?),
            Reply::Row(cells) => self.row(cells)?,
            Reply::Complete(tag) => self.complete(tag)?,
            Reply::CopyOut => self.open = Some(Open::Copy),
            Reply::CopyData(data) => self.target.write_all(data)?,
            Reply::Notice(notice) | Reply::Error(notice) => {
                self.target.flush()?;
                io::stderr().write_all(super::report::render(&notice, "", None).as_bytes())?;
            }
            Reply::CopyIn | Reply::Ready(_) => {}
        }
        Ok(())
    }

    fn pause(&mut self) -> io::Result<()> {
        self.print_piece()?;
        self.target.flush()
    }
}

fn write_csv<'a>(target: &mut impl Write, cells: impl IntoIterator<Item = Option<&'a str>>) -> io::Result<()> {
    for (index, cell) in cells.into_iter().enumerate() {
        if index > 0 {
            target.write_all(b",")?;
        }
        match cell {
            Some(text) if text.is_empty() || text == "\\." || text.contains([',', '"', '\n', '\r']) => {
                write!(target, "\"{}\"", text.replace('"', "\"\""))?;
            }
            _ => target.write_all(cell.unwrap_or_default().as_bytes())?,
        }
    }
    writeln!(target)
}

fn write_json(target: &mut impl Write, columns: &[(String, Type)], cells: &[Option<&str>]) -> io::Result<()> {
    target.write_all(b"{")?;
    for (index, ((name, ty), cell)) in columns.iter().zip(cells).enumerate() {
        if index > 0 {
            target.write_all(b", ")?;
        }
        serde_json::to_writer(&mut *target, name)?;
        target.write_all(b": ")?;
        match (cell, ty.category()) {
            (Some(text), Category::Boolean) => write!(target, "{}", *text == "t")?,
            // A number keeps all its digits. NaN and the infinities, which JSON lacks, are strings.
            (Some(text), Category::Number)
                if *ty != Type::Money && text.ends_with(|last: char| last.is_ascii_digit()) =>
            {
                target.write_all(text.as_bytes())?;
            }
            (Some(text), _) if matches!(ty, Type::Json | Type::Jsonb) => target.write_all(text.as_bytes())?,
            _ => serde_json::to_writer(&mut *target, cell)?,
        }
    }
    target.write_all(b"}")
}
