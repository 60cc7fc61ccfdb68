//! The text of PDF, Word, HTML, XML and plain documents. It knows no SQL.
//!
//! A document is anyone's bytes. So every reader counts its work and its memory on one `Meter`, recursion has a fixed
//! depth, and whatever is wrong with a document is an error of class 22 or 54, which says that its row is bad.
//!
//! | module | job |
//! |---|---|
//! | `kind` | what some bytes are, and what to call those that are no document |
//! | `meter`, `output` | the limits; the text in the making |
//! | `plain`, `html`, `xml`, `entities` | the kinds that are text themselves |
//! | `office` | what word processors save |
//! | `pdf` | objects, fonts, and lines from the places of glyphs |

mod entities;
mod html;
mod kind;
mod meter;
mod office;
mod output;
mod pdf;
mod plain;
mod xml;

use encoding_rs::Encoding;
use weir_files::{LARGEST_DOCUMENT, too_large_document};
use weir_types::{Crew, Error, Result, SqlState, error};

use crate::kind::Kind;
use crate::meter::Meter;
use crate::output::Output;

/// An `encoding` is for HTML, XML and plain text, in place of the one that would be found out.
pub fn text(bytes: &[u8], encoding: Option<&'static Encoding>, crew: &Crew) -> Result<String> {
    if bytes.len() > LARGEST_DOCUMENT {
        return Err(too_large_document());
    }
    let meter = Meter::new(bytes.len(), crew);
    let mut out = Output::new(&meter);
    read(bytes, encoding, &mut out).map(|()| out.finish()).map_err(of_row)
}

fn read(bytes: &[u8], encoding: Option<&'static Encoding>, out: &mut Output<'_>) -> Result<()> {
    match kind::of(bytes)? {
        Kind::Pdf(start) => pdf::read(&bytes[start..], out),
        Kind::Zip => office::read_package(bytes, out),
        Kind::Compound => office::doc::read(bytes, out),
        Kind::Rtf => office::rtf::read(bytes, out),
        Kind::Text => plain::read(bytes, encoding, out),
    }
}

fn damaged(kind: &str, cause: impl std::fmt::Display) -> Error {
    error!(DATA_EXCEPTION, "the {kind} is damaged or cut short: {cause}")
}

fn encrypted(kind: &str) -> Error {
    error!(DATA_EXCEPTION, "the {kind} is encrypted").with_hint("Save a copy that needs no password.")
}

/// The readers of zip and XML word their errors for `IMPORT`, whose options are no help here.
fn of_row(mut error: Error) -> Error {
    error.hint.take_if(|hint| hint.contains(" option "));
    if [SqlState::FEATURE_NOT_SUPPORTED, SqlState::BAD_COPY_FILE_FORMAT].contains(&error.code) {
        error.code = SqlState::DATA_EXCEPTION;
    }
    error
}
