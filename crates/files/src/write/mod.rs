//! Writing rows in the formats that `COPY` has besides its own.

mod fixed;
pub mod json;
mod parquet;
mod xlsx;
mod xml;

use std::io::Write;

use weir_types::{Crew, Error, Interrupt, Locale, Result, Style, Type, Value, error, parse_bool};

use crate::input::from_io;
use crate::tally::Placed;
use crate::{Format, Options};

/// So much is gathered before it is passed on.
const BUFFER_BYTES: usize = 64 << 10;

/// Takes rows as they come, in bounded memory. Without `finish`, what it has written is no whole file.
pub trait Writer {
    fn row(&mut self, values: &[Value]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// What every writer has: the columns, and where the bytes go.
struct Sink<'a> {
    /// No two have the same name.
    columns: Vec<(String, Type)>,
    /// The connection's zone, with the default style, so that any program can read the values.
    locale: Locale,
    /// How many have been begun.
    rows: u64,
    buffer: Vec<u8>,
    out: &'a mut dyn Write,
    interrupt: Interrupt,
}

#[derive(Clone, Copy)]
struct Given<'a>(&'a [(&'a str, &'a str)]);

/// The names of the options that a format takes.
pub fn option_names(format: Format) -> &'static [&'static str] {
    match format {
        Format::Csv | Format::Parquet | Format::Documents => &[],
        Format::Json => &["array"],
        Format::Xlsx => &["header", "sheet"],
        Format::Xml => &["record", "root"],
        Format::Fixed => &["widths", "header"],
    }
}

/// Whether JSON or Parquet can hold a value of a column, for whoever must know before a file is begun.
pub fn check(format: Format, column: &str, ty: Type, value: &Value) -> Result<()> {
    let checked = if format == Format::Parquet { parquet::check(value, ty.plain()) } else { Ok(()) };
    checked.map_err(|error| in_column(column, error))
}

/// For any format but CSV. `out` need not be able to seek, and is flushed at the end. An error of Weir's that it gives
/// as the cause of an `io::Error::other` comes back as it was.
pub fn writer<'a>(
    format: Format,
    options: &[(&str, &str)],
    columns: &[(&str, Type)],
    locale: &Locale,
    crew: &Crew,
    out: &'a mut dyn Write,
) -> Result<Box<dyn Writer + 'a>> {
    let known = option_names(format);
    if let Some((name, _)) = options.iter().find(|(name, _)| !known.contains(name)) {
        let error = error!(INVALID_PARAMETER_VALUE, "option \"{name}\" is not one for writing {}", format.name());
        return Err(error.suggesting(name, known.iter().copied()));
    }
    let names = crate::names::distinct(&Vec::from_iter(columns.iter().map(|(name, _)| name.to_string())));
    let columns = names.into_iter().zip(columns).map(|(name, (_, ty))| (name, ty.plain())).collect();
    let (locale, interrupt) = (Locale { style: Style::default(), ..locale.clone() }, crew.interrupt.clone());
    let (sink, given) = (Sink { columns, locale, rows: 0, buffer: Vec::new(), out, interrupt }, Given(options));
    Ok(match format {
        Format::Csv => return Err(Error::internal("COPY writes CSV itself")),
        Format::Documents => return Err(Error::unsupported("writing documents")),
        Format::Json => Box::new(json::Json::new(sink, given)?),
        Format::Parquet => Box::new(parquet::Parquet::new(sink, crew)?),
        Format::Xlsx => Box::new(xlsx::Xlsx::new(sink, given)?),
        Format::Xml => Box::new(xml::Xml::new(sink, given)?),
        Format::Fixed => Box::new(fixed::Fixed::new(sink, given)?),
    })
}

impl Sink<'_> {
    fn begin_row(&mut self) -> Result<()> {
        self.rows += 1;
        if self.buffer.len() < BUFFER_BYTES { Ok(()) } else { self.pass_on() }
    }

    fn pass_on(&mut self) -> Result<()> {
        self.interrupt.check()?;
        self.out.write_all(&self.buffer).map_err(from_writing)?;
        self.buffer.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.pass_on()?;
        self.out.flush().map_err(from_writing)
    }

    /// Booleans are spelled out, since a column of only `t` would read back as text.
    fn text(&self, value: &Value) -> String {
        if let Value::Bool(truth) = value { truth.to_string() } else { value.to_text(&self.locale) }
    }

    /// Names the row at hand, and the column.
    fn at(&self, column: usize, error: Error) -> Error {
        let error = in_column(&self.columns[column].0, error);
        error.within(&if self.rows == 0 { "the header".to_owned() } else { format!("row {}", self.rows) })
    }
}

impl<'a> Given<'a> {
    fn text(self, name: &str) -> Option<&'a str> {
        self.0.iter().rfind(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    fn flag(self, name: &str, default: bool) -> Result<bool> {
        self.text(name)
            .map_or(Ok(default), |it| parse_bool(it).ok_or_else(|| self.invalid(name, "Give true or false.")))
    }

    fn widths(self) -> Result<Option<Vec<usize>>> {
        let mut options = Options::default();
        self.text("widths").map(|widths| options.set("widths", widths)).transpose().map(|_| options.widths)
    }

    fn invalid(self, name: &str, hint: &str) -> Error {
        let value = crate::clipped(self.text(name).unwrap_or_default());
        error!(INVALID_PARAMETER_VALUE, "invalid value for option \"{name}\": \"{value}\"").with_hint(hint)
    }
}

fn in_column(name: &str, mut error: Error) -> Error {
    error.message = format!("column \"{name}\": {}", error.message);
    error
}

fn from_writing(cause: std::io::Error) -> Error {
    let is_known = cause.raw_os_error().is_some() || cause.get_ref().is_some_and(|inner| inner.is::<Error>());
    if is_known { from_io(cause) } else { error!(IO_ERROR, "could not write the file: {cause}") }
}
