//! Documents as rows: one for each file, with its path and its text.
//!
//! Their columns are always the same, so the first pass opens none. The text comes from a function that is handed in,
//! since the crate that knows the kinds of document builds on this one.

use encoding_rs::Encoding;
use weir_types::{Crew, Error, Result, error};

use crate::Options;
use crate::grid::{Draft, Flaw, Grid, Kind, Label};
use crate::input::fill;
use crate::unpack::Member;

/// As much as a `bytea` in one message.
pub const LARGEST_DOCUMENT: usize = 256 << 20;
const STEP_BYTES: usize = 256 << 10;

/// Gives a document's text. The encoding is for those kinds that are text themselves.
pub type Extract = fn(&[u8], Option<&'static Encoding>, &Crew) -> Result<String>;

#[derive(Clone, Copy, Debug)]
pub struct Documents {
    pub extract: Extract,
    /// Whether a file that cannot be read is a row too, with the reason in a third column.
    pub reports_faults: bool,
}

pub fn too_large_document() -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "the document is larger than {} MiB", LARGEST_DOCUMENT >> 20)
}

impl Documents {
    pub(crate) fn columns(self) -> &'static [&'static str] {
        if self.reports_faults { &["path", "text", "error"] } else { &["path", "text"] }
    }

    pub(crate) fn text(self, member: &Member, options: &Options, crew: &Crew) -> Result<String> {
        let (mut stream, mut bytes, mut memory) =
            (member.stream(&crew.interrupt)?, Vec::new(), crew.budget.reservation());
        while fill(&mut stream, &mut bytes, STEP_BYTES)? {
            crew.interrupt.check().and_then(|()| memory.fit(bytes.len()))?;
            if bytes.len() > LARGEST_DOCUMENT {
                return Err(too_large_document());
            }
        }
        (self.extract)(&bytes, options.encoding, crew)
    }

    /// The row of a file, or its flaw. An error that is not the file's own fault stays one.
    pub(crate) fn row(self, path: &str, text: Result<String>) -> Result<Grid> {
        let mut draft = Draft::default();
        let (column, value) = match text {
            Ok(text) => (1, text),
            Err(error) if !matches!(&error.code.as_str()[..2], "0A" | "22" | "54") => return Err(error),
            Err(error) if self.reports_faults => (2, error.message.clone()),
            Err(error) => {
                draft.flaws.push(Flaw { line: 1, error, raw: path.to_owned() });
                return draft.finish();
            }
        };
        for (at, value) in [(0, path), (column, &value)] {
            let cell = draft.cell(value.as_bytes(), Kind::Quoted);
            draft.columns.push((Label::At(at), vec![cell]));
        }
        draft.end_row(1, 0..path.len());
        draft.finish()
    }
}

/// There is only one function to extract with.
impl PartialEq for Documents {
    fn eq(&self, other: &Documents) -> bool {
        self.reports_faults == other.reports_faults
    }
}
