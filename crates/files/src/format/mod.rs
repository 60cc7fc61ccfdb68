//! The formats. Each looks at the start of a file to find its [`Layout`], which then cuts it into [`Piece`]s.

mod csv;
mod dialect;
mod fixed;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod markup;
pub(crate) mod parquet;
mod records;
pub(crate) mod xlsx;
mod xml;

use std::sync::Arc;

use weir_types::{Crew, Error, Result, error};

use crate::decode::Charset;
use crate::grid::Grid;
use crate::input::fill;
use crate::unpack::{Member, Stream};
use crate::{Format, Options};

/// So much of a file, with the places of its cells, stays in the second-level cache.
pub(crate) const PIECE_BYTES: usize = 384 << 10;
/// How much of a file its layout is told from, at least.
pub(crate) const SAMPLE_BYTES: usize = 128 << 10;

/// What a format is given to find a file's layout.
pub(crate) struct Examination<'a> {
    pub member: &'a Member,
    pub options: &'a Options,
    pub crew: &'a Crew,
    /// Only for the formats that are text.
    pub charset: Charset,
    /// The [squashed](crate::squashed) names of the columns of the table that it is for, if there is one.
    pub expected: &'a [String],
}

/// How one file holds its rows.
pub(crate) trait Layout: Send + Sync {
    /// The names of the columns that go by their [place](crate::grid::Label::At). `None` if it has no header.
    fn header(&self) -> Option<&[String]> {
        None
    }

    /// What has been found out, in a few words each.
    fn findings(&self) -> Vec<String>;

    /// What its rows are counted in.
    fn unit(&self) -> &'static str {
        "line"
    }

    /// The character between fields, which tells something of how numbers are written.
    fn delimiter(&self) -> Option<u8> {
        None
    }

    /// The names of a workbook's sheets, and which of them is read.
    fn sheets(&self) -> Option<(Vec<String>, usize)> {
        None
    }

    /// Starts a pass.
    fn pieces(self: Arc<Self>, crew: &Crew) -> Result<Pieces>;
}

/// An error ends them, and is one of the whole file.
pub(crate) type Pieces = Box<dyn Iterator<Item = Result<Piece>> + Send>;

/// Some whole rows, for any thread to parse.
pub(crate) struct Piece {
    /// About the most memory that it takes, parsed.
    pub bytes: usize,
    pub parse: Box<dyn FnOnce() -> Result<Grid> + Send>,
}

/// A file that is text, from its first character.
#[derive(Clone)]
pub(crate) struct Text {
    member: Member,
    charset: Charset,
}

impl Piece {
    pub fn new(bytes: usize, parse: impl FnOnce() -> Result<Grid> + Send + 'static) -> Piece {
        Piece { bytes, parse: Box::new(parse) }
    }
}

impl Text {
    pub fn open(&self, crew: &Crew) -> Result<Stream> {
        self.charset.open(&self.member, &crew.interrupt)
    }
}

impl Examination<'_> {
    pub fn text(&self) -> Text {
        Text { member: self.member.clone(), charset: self.charset }
    }

    /// Up to so much of the start of the text, and whether there may be more.
    pub fn sample(&self, bytes: usize) -> Result<(Vec<u8>, bool)> {
        let mut sample = Vec::new();
        fill(&mut self.text().open(self.crew)?, &mut sample, bytes).map(|has_more| (sample, has_more))
    }

    /// By its content where that tells, and else by its name.
    pub fn format(&self) -> Result<Format> {
        let start = self.member.start(&self.crew.interrupt)?;
        let binary = match start[..] {
            [b'P', b'A', b'R', b'1', ..4 | 0x15 | 0x28 | 0x29, ..] => Some(Format::Parquet),
            [b'P', b'K', 3, 4, ..] => Some(Format::Xlsx),
            [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                let hint = "Save it as xlsx with no password, or as CSV.";
                return Err(Error::unsupported("an xls workbook, or one with a password,").with_hint(hint));
            }
            [b'%', b'P', b'D', b'F', b'-', ..] => return Err(Error::unsupported("reading rows from a PDF file")),
            _ => None,
        };
        match (self.options.implied_format(), binary) {
            (Some(given), Some(found)) if given != found => {
                let (given, found) = (given.name(), found.name());
                return Err(error!(BAD_COPY_FILE_FORMAT, "the file is {found}, not {given}")
                    .with_hint(format!("Use read_{found}, or the option format = '{found}'.")));
            }
            (Some(format), _) | (_, Some(format)) => return Ok(format),
            (None, None) => {}
        }
        let (sample, extension) = (self.sample(SAMPLE_BYTES)?.0, self.member.extension());
        if sample.get(257..262) == Some(b"ustar") {
            return Err(Error::unsupported("a tar archive").with_hint("Unpack it, or use zip."));
        }
        let mut signs = sample.iter().filter(|byte| !byte.is_ascii_whitespace()).copied();
        Ok(match (signs.next(), signs.next(), &*extension) {
            (None, ..) => Format::Csv,
            _ if json::is_likely(&sample) => Format::Json,
            (Some(b'<'), Some(b'?' | b'!'), _) | (Some(b'<'), _, "xml") => Format::Xml,
            (Some(b'<'), ..) if memchr::memmem::find(&sample, b"</").is_some() && extension != "csv" => Format::Xml,
            (.., "json" | "jsonl" | "ndjson") => Format::Json,
            (.., "xml") => Format::Xml,
            (.., "parquet") => Format::Parquet,
            (.., "fwf") => Format::Fixed,
            (.., "csv" | "tsv") => Format::Csv,
            _ if fixed::is_likely(&sample) => Format::Fixed,
            _ => Format::Csv,
        })
    }

    /// For any format but Parquet and documents.
    pub fn layout(&self, format: Format) -> Result<Arc<dyn Layout>> {
        match format {
            Format::Csv => csv::examine(self),
            Format::Json => json::examine(self),
            Format::Xlsx => xlsx::examine(self),
            Format::Xml => xml::examine(self),
            Format::Fixed => fixed::examine(self),
            Format::Parquet | Format::Documents => Err(Error::internal("the format has no layout")),
        }
    }
}
