//! Writing rows in the formats that `COPY` has besides its own.

use std::io::Write;

use weir_types::{Crew, Error, Locale, Result, Type, Value};

use crate::Format;

/// Takes rows as they come, in bounded memory. Without `finish`, what it has written is no whole file.
pub trait Writer {
    fn row(&mut self, values: &[Value]) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()>;
}

/// The names of the options that a format takes.
pub fn option_names(_format: Format) -> &'static [&'static str] {
    &[]
}

/// For any format but CSV. `out` need not be able to seek, and is flushed at the end. An error of Weir's that it gives
/// as the cause of an `io::Error::other` comes back as it was.
pub fn writer<'a>(
    _format: Format,
    _options: &[(&str, &str)],
    _columns: &[(&str, Type)],
    _locale: &Locale,
    _crew: &Crew,
    _out: &'a mut dyn Write,
) -> Result<Box<dyn Writer + 'a>> {
    Err(Error::unsupported("this format"))
}
