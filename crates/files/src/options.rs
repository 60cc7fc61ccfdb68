//! What users may say of a file, in place of what would be found out.

use encoding_rs::Encoding;
use weir_types::{Error, Result, Type, error, parse_bool};

use crate::Documents;
use crate::spelling::{Decimal, Pattern};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Json,
    Parquet,
    Xlsx,
    Xml,
    Fixed,
    /// Only read, and only by [`Options::read_documents`].
    Documents,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub format: Option<Format>,
    /// By the name of a column, or for all the others.
    pub types: Vec<(Option<String>, Type)>,
    pub(crate) encoding: Option<&'static Encoding>,
    /// The inner `None` means that there is none.
    pub(crate) delimiter: Option<Option<u8>>,
    pub(crate) quote: Option<Option<u8>>,
    pub(crate) escape: Option<u8>,
    pub(crate) header: Option<bool>,
    /// Lines, or rows of a sheet, above the header.
    pub(crate) skip: Option<u64>,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) date_format: Option<Pattern>,
    pub(crate) null: Option<String>,
    pub(crate) sheet: Option<String>,
    pub(crate) record: Option<String>,
    pub(crate) widths: Option<Vec<usize>>,
    /// Whether a value may be rounded to fit its column's type.
    pub(crate) round: bool,
    /// The most that a compressed file may expand to.
    pub(crate) max_bytes: Option<u64>,
    pub(crate) documents: Option<Documents>,
    /// Whether folders named `key=value` are only folders.
    pub ignores_folders: bool,
    /// Whether a file in such a folder that cannot be surveyed is an error only once it is read, since it may be skipped.
    pub defers_faults: bool,
}

const FORMATS: [(&str, Format); 6] = [
    ("csv", Format::Csv),
    ("json", Format::Json),
    ("parquet", Format::Parquet),
    ("xlsx", Format::Xlsx),
    ("xml", Format::Xml),
    ("fixed", Format::Fixed),
];

impl Format {
    pub fn named(name: &str) -> Option<Format> {
        FORMATS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, format)| *format)
    }

    pub fn name(self) -> &'static str {
        FORMATS.get(self as usize).map_or("documents", |(name, _)| name)
    }
}

impl Options {
    /// All but `types` are for [`Options::set`].
    pub const NAMES: [&str; 17] = [
        "format",
        "encoding",
        "delimiter",
        "quote",
        "escape",
        "header",
        "skip",
        "decimal",
        "date_format",
        "null",
        "types",
        "sheet",
        "record",
        "widths",
        "round",
        "max_bytes",
        "partitions",
    ];

    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let invalid = |hint: &str| {
            error!(INVALID_PARAMETER_VALUE, "invalid value for option \"{name}\": \"{}\"", crate::clipped(value))
                .with_hint(hint)
        };
        let flag = || parse_bool(value).ok_or_else(|| invalid("Give true or false."));
        let count = || value.trim().parse::<u64>().map_err(|_| invalid("Give a whole number."));
        let character = || match value.as_bytes() {
            [] => Ok(None),
            b"\\t" | b"tab" => Ok(Some(b'\t')),
            [byte] if !matches!(byte, b'\n' | b'\r') => Ok(Some(*byte)),
            _ => Err(invalid("Give one ASCII character, or '' for none.")),
        };
        match name {
            "format" => {
                let hint = format!("The formats are: {}, documents.", FORMATS.map(|(name, _)| name).join(", "));
                self.format = Some(Format::named(value).ok_or_else(|| invalid(&hint))?);
            }
            "encoding" => {
                let hint = "Give a name such as utf-8, utf-16le, windows-1252, iso-8859-2 or shift_jis.";
                self.encoding = Some(crate::encoding_named(value).ok_or_else(|| invalid(hint))?);
            }
            "delimiter" => self.delimiter = Some(character()?),
            "quote" => self.quote = Some(character()?),
            "escape" => self.escape = character()?,
            "header" => self.header = Some(flag()?),
            "skip" => self.skip = Some(count()?),
            "decimal" if value == "." => self.decimal = Some(Decimal::Point),
            "decimal" if value == "," => self.decimal = Some(Decimal::Comma),
            "decimal" => return Err(invalid("Give '.' or ','.")),
            "date_format" => self.date_format = Some(Pattern::new(value)?),
            "null" => self.null = Some(value.to_owned()),
            "sheet" => self.sheet = Some(value.to_owned()),
            "record" => self.record = Some(value.to_owned()),
            "widths" => {
                let width = |text: &str| text.trim().parse::<u32>().ok().filter(|it| *it > 0).map(|it| it as usize);
                let widths: Option<Vec<_>> = value.trim_matches(['{', '}']).split(',').map(width).collect();
                let widths = widths.filter(|widths| widths.len() <= crate::MOST_COLUMNS);
                self.widths = Some(widths.ok_or_else(|| invalid("Give each column's characters, as in '8, 30, 10'."))?);
            }
            "partitions" => self.ignores_folders = !flag()?,
            "round" => self.round = flag()?,
            "max_bytes" => self.max_bytes = Some(count()?),
            _ => {
                return Err(
                    error!(INVALID_PARAMETER_VALUE, "unrecognized option \"{name}\"").suggesting(name, Options::NAMES)
                );
            }
        }
        if self.delimiter.flatten().is_some_and(|delimiter| self.quote == Some(Some(delimiter))) {
            return Err(error!(INVALID_PARAMETER_VALUE, "the delimiter and the quote must differ"));
        }
        Ok(())
    }

    pub fn read_documents(&mut self, documents: Documents) {
        (self.format, self.documents) = (Some(Format::Documents), Some(documents));
    }

    /// The format that some option only makes sense for.
    pub(crate) fn implied_format(&self) -> Option<Format> {
        let is_csv = self.delimiter.is_some() || self.quote.is_some() || self.escape.is_some();
        self.format.or(is_csv.then_some(Format::Csv)).or(self.widths.as_ref().map(|_| Format::Fixed))
    }

    /// Refuses an option that would have no effect.
    pub fn check_for(&self, format: Format) -> Result<()> {
        use Format::{Csv, Fixed, Json, Xlsx, Xml};
        let (spelled, tabular) = (&[Csv, Json, Xlsx, Xml, Fixed], &[Csv, Xlsx, Fixed]);
        let uses: [(&str, bool, &[Format]); 12] = [
            ("encoding", self.encoding.is_some(), &[Csv, Json, Xml, Fixed, Format::Documents]),
            ("delimiter", self.delimiter.is_some(), &[Csv]),
            ("quote", self.quote.is_some(), &[Csv]),
            ("escape", self.escape.is_some(), &[Csv]),
            ("header", self.header.is_some(), tabular),
            ("skip", self.skip.is_some(), tabular),
            ("decimal", self.decimal.is_some(), spelled),
            ("date_format", self.date_format.is_some(), spelled),
            ("null", self.null.is_some(), spelled),
            ("sheet", self.sheet.is_some(), &[Xlsx]),
            ("record", self.record.is_some(), &[Json, Xml]),
            ("widths", self.widths.is_some(), &[Fixed]),
        ];
        match uses.iter().find(|(_, is_given, formats)| *is_given && !formats.contains(&format)) {
            Some((name, ..)) => Err(Error::unsupported(format_args!("option \"{name}\" for {} files", format.name()))),
            None => Ok(()),
        }
    }
}
