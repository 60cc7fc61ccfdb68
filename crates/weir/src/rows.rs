//! Results kept whole in memory, and the clients that gather or merely count them.

use std::fmt;
use std::io::{self, Read, Write};
use std::mem::take;

use weir_database::{Client, Format, ResultColumn, Row, Severity, Tag};
use weir_types::{Error, Locale, Result, Value, error};

use crate::TextTable;

/// How much of a `COPY`'s source is read at a time.
const PIECE_BYTES: usize = 64 * 1024;

/// One statement's result. It prints as psql shows it: an aligned table, or else the command tag.
#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// Empty if the statement is not a query and has no `RETURNING`.
    pub columns: Vec<ResultColumn>,
    pub rows: Vec<Vec<Value>>,
    /// The command tag, such as `INSERT 0 3`.
    pub tag: String,
    pub notices: Vec<Error>,
    locale: Locale,
}

impl Rows {
    /// The rows as text, with `|` between the values and `NULL` for null.
    pub fn lines(&self) -> Vec<String> {
        let text = |value| self.text(value).unwrap_or_else(|| "NULL".to_owned());
        self.rows.iter().map(|row| row.iter().map(text).collect::<Vec<_>>().join("|")).collect()
    }

    /// A value's text in the connection's time zone, or `None` for null.
    pub fn text(&self, value: &Value) -> Option<String> {
        (!value.is_null()).then(|| value.to_text(&self.locale))
    }
}

impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.columns.is_empty() {
            return writeln!(f, "{}", self.tag);
        }
        let mut table = TextTable::new(self.columns.iter().map(|column| (column.name.as_str(), column.ty)));
        for row in &self.rows {
            table.push(row.iter().map(|value| self.text(value)));
        }
        table.fmt(f)
    }
}

#[derive(Default)]
pub(crate) struct Collector {
    finished: Vec<Rows>,
    current: Rows,
}

impl Collector {
    pub(crate) fn finish(self) -> Vec<Rows> {
        self.finished
    }
}

impl Client for Collector {
    fn columns(&mut self, columns: &[ResultColumn]) -> Result<()> {
        self.current.columns = columns.to_vec();
        Ok(())
    }

    fn row(&mut self, row: Row<'_>) -> Result<()> {
        if self.current.rows.is_empty() {
            self.current.locale = row.locale.clone();
        }
        self.current.rows.push(row.values.to_vec());
        Ok(())
    }

    fn complete(&mut self, tag: Tag) -> Result<()> {
        self.finished.push(Rows { tag: tag.to_string(), ..take(&mut self.current) });
        Ok(())
    }

    fn notice(&mut self, _: Severity, notice: &Error) -> Result<()> {
        self.current.notices.push(notice.clone());
        Ok(())
    }
}

/// Keeps only the last statement's count of rows, and carries a `COPY`'s data.
#[derive(Default)]
pub(crate) struct Counter<'a> {
    rows: u64,
    source: Option<&'a mut dyn Read>,
    target: Option<io::BufWriter<&'a mut dyn Write>>,
    piece: Vec<u8>,
    /// Whether a statement is giving its rows.
    is_in_result: bool,
}

impl<'a> Counter<'a> {
    pub(crate) fn reading(source: &'a mut dyn Read) -> Counter<'a> {
        Counter { source: Some(source), ..Counter::default() }
    }

    pub(crate) fn writing(target: &'a mut dyn Write) -> Counter<'a> {
        Counter { target: Some(io::BufWriter::new(target)), ..Counter::default() }
    }

    pub(crate) fn rows(&self) -> u64 {
        self.rows
    }

    fn write(&mut self, step: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let target = self.target.as_mut().ok_or_else(|| needs("TO STDOUT", "copy_out"))?;
        step(target).map_err(|cause| error!(IO_ERROR, "could not write COPY data: {cause}"))
    }
}

impl Client for Counter<'_> {
    fn columns(&mut self, _: &[ResultColumn]) -> Result<()> {
        self.is_in_result = true;
        Ok(())
    }

    fn complete(&mut self, tag: Tag) -> Result<()> {
        (self.rows, self.is_in_result) = (tag.rows.unwrap_or(0), false);
        Ok(())
    }

    fn caught_up(&mut self) -> Result<()> {
        match self.target {
            Some(_) => self.write(|target| target.flush()),
            // Its rows would be dropped for ever.
            None if self.is_in_result => {
                Err(Error::unsupported("a subscription in this call").with_hint("Use Connection::stream."))
            }
            None => Ok(()),
        }
    }

    fn copy_in_start(&mut self, _: Format, _: usize) -> Result<()> {
        self.source.as_ref().map(drop).ok_or_else(|| needs("FROM STDIN", "copy_in"))
    }

    fn copy_in_data(&mut self) -> Result<Option<&[u8]>> {
        self.piece.clear();
        if let Some(source) = &mut self.source {
            let read = source.take(PIECE_BYTES as u64).read_to_end(&mut self.piece);
            read.map_err(|cause| error!(IO_ERROR, "could not read COPY data: {cause}"))?;
        }
        Ok((!self.piece.is_empty()).then_some(&self.piece))
    }

    fn copy_out_start(&mut self, _: Format, _: usize) -> Result<()> {
        self.write(|_| Ok(()))
    }

    fn copy_out_data(&mut self, data: &[u8]) -> Result<()> {
        self.write(|target| target.write_all(data))
    }

    fn copy_out_done(&mut self) -> Result<()> {
        self.write(|target| target.flush())
    }
}

fn needs(direction: &str, method: &str) -> Error {
    Error::unsupported(format_args!("COPY {direction} in this call")).with_hint(format!("Use Connection::{method}."))
}
