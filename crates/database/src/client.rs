//! What a connection tells whoever drives it. Results stream through a [`Client`]; nothing is buffered whole.

use std::fmt;
use std::sync::Arc;

use weir_exec::Cells;
use weir_types::{Error, Locale, Result, Type, Value};

/// The receiving end of a connection, which by default drops what it is told. An error returned from any method fails
/// the statement.
pub trait Client {
    /// Precedes the rows of each statement of [`Connection::run`](crate::Connection::run) that returns rows. A portal
    /// is described on request instead.
    fn columns(&mut self, _columns: &[ResultColumn]) -> Result<()> {
        Ok(())
    }

    /// The same, for a client that encodes rows in their formats. Those are text, unless a cursor has its own.
    fn columns_in(&mut self, columns: &[ResultColumn], _formats: &Formats) -> Result<()> {
        self.columns(columns)
    }

    fn row(&mut self, _row: Row<'_>) -> Result<()> {
        Ok(())
    }

    /// Many at once, from the columnar engine.
    fn rows(&mut self, rows: Rows<'_>) -> Result<()> {
        rows.each(|row| self.row(row))
    }

    /// Ends a statement. If the statement ends a transaction, that transaction is durable by now.
    fn complete(&mut self, _tag: Tag) -> Result<()> {
        Ok(())
    }

    /// Stands for `complete` when the text holds no statement.
    fn empty(&mut self) -> Result<()> {
        Ok(())
    }

    fn notice(&mut self, _severity: Severity, _notice: &Error) -> Result<()> {
        Ok(())
    }

    /// A subscription is about to wait for changes, so all that it has given should be passed on now.
    fn caught_up(&mut self) -> Result<()> {
        Ok(())
    }

    /// Starts `COPY ... FROM STDIN`.
    fn copy_in_start(&mut self, _format: Format, _columns: usize) -> Result<()> {
        Err(Error::unsupported("COPY FROM STDIN on this connection"))
    }

    /// The next piece of the data, cut anywhere, or `None` at its end. A `COPY` that fails stops asking, and the
    /// client drops what is left.
    fn copy_in_data(&mut self) -> Result<Option<&[u8]>> {
        Ok(None)
    }

    /// Starts `COPY ... TO STDOUT`.
    fn copy_out_start(&mut self, _format: Format, _columns: usize) -> Result<()> {
        Err(Error::unsupported("COPY TO STDOUT on this connection"))
    }

    /// One row, or the header.
    fn copy_out_data(&mut self, _data: &[u8]) -> Result<()> {
        Ok(())
    }

    fn copy_out_done(&mut self) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResultColumn {
    pub name: String,
    pub ty: Type,
    /// The table's oid and the column's number from 1, if this is a table's column as it stands.
    pub origin: Option<(u32, i16)>,
}

/// One row of a result, with all that it takes to encode it.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub values: &'a [Value],
    pub columns: &'a [ResultColumn],
    pub formats: &'a Formats,
    pub locale: &'a Locale,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Binary,
}

/// The form in which a client wants a portal's columns. A portal keeps it and hands it back with each row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Formats {
    All(Format),
    Each(Vec<Format>),
}

/// A prepared statement's parameters and result.
#[derive(Clone, Debug)]
pub struct Description {
    pub parameters: Arc<[Type]>,
    /// `None` if the statement returns no rows.
    pub columns: Option<Arc<[ResultColumn]>>,
}

/// A command tag. It prints as PostgreSQL's does: `INSERT 0 3`, `SELECT 1`, `CREATE TABLE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    pub command: &'static str,
    pub rows: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Debug,
    Log,
    Info,
    Notice,
    Warning,
}

/// Where a connection stands between statements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Idle,
    InTransaction,
    Failed,
}

/// How far [`Connection::execute`](crate::Connection::execute) has run a portal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Complete,
    /// It has reached its limit of rows, and `complete` has not been called.
    Suspended,
}

impl Formats {
    pub const TEXT: Formats = Formats::All(Format::Text);

    pub fn of(&self, column: usize) -> Format {
        match self {
            Formats::All(format) => *format,
            Formats::Each(formats) => formats.get(column).copied().unwrap_or_default(),
        }
    }
}

impl Tag {
    pub(crate) fn new(command: &'static str) -> Tag {
        Tag { command, rows: None }
    }

    pub(crate) fn counted(command: &'static str, rows: u64) -> Tag {
        Tag { command, rows: Some(rows) }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rows {
            // The 0 is where PostgreSQL once gave the oid of the new row.
            Some(rows) if self.command == "INSERT" => write!(f, "INSERT 0 {rows}"),
            Some(rows) => write!(f, "{} {rows}", self.command),
            None => f.write_str(self.command),
        }
    }
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Debug => "DEBUG",
            Severity::Log => "LOG",
            Severity::Info => "INFO",
            Severity::Notice => "NOTICE",
            Severity::Warning => "WARNING",
        }
    }
}

/// Like [`Row`], for `count` of them, column by column.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub count: usize,
    pub cells: &'a [Cells],
    pub columns: &'a [ResultColumn],
    pub formats: &'a Formats,
    pub locale: &'a Locale,
}

impl Rows<'_> {
    pub fn each(self, mut take: impl FnMut(Row<'_>) -> Result<()>) -> Result<()> {
        let (Rows { count, cells, columns, formats, locale }, mut values) = (self, Vec::new());
        (0..count).try_for_each(|row| {
            values.clear();
            values.extend(cells.iter().map(|cells| cells.value(row)));
            take(Row { values: &values, columns, formats, locale })
        })
    }
}
