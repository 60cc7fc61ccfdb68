//! The options of a `COPY` statement, checked against each other.

use weir_parser::ast::{NamedOption, OptionValue};
use weir_types::{Error, Result, error};

use super::encoding::Encoding;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    From,
    To,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The other options then have no bearing.
    pub binary: bool,
    /// `None` for the text format.
    pub(super) csv: Option<Quoting>,
    pub(super) delimiter: u8,
    pub(super) null: String,
    pub(super) header: Header,
    pub(super) encoding: Encoding,
    pub(super) force_quote: Forced,
    pub(super) force_not_null: Forced,
    pub(super) force_null: Forced,
    pub(super) escape_formulas: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Quoting {
    pub quote: u8,
    pub escape: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Header {
    #[default]
    Absent,
    Present,
    Match,
}

/// The columns that a `FORCE_` option names.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Forced {
    #[default]
    None,
    All,
    Columns(Vec<String>),
}

/// The options as they are written, before defaults.
#[derive(Default)]
struct Written<'a> {
    csv: bool,
    binary: bool,
    delimiter: Option<&'a str>,
    null: Option<&'a str>,
    quote: Option<&'a str>,
    escape: Option<&'a str>,
    header: Header,
    encoding: Encoding,
    force_quote: Forced,
    force_not_null: Forced,
    force_null: Forced,
    escape_formulas: Option<bool>,
}

impl Options {
    pub const NAMES: [&str; 12] = [
        "format",
        "freeze",
        "delimiter",
        "null",
        "header",
        "quote",
        "escape",
        "force_quote",
        "force_not_null",
        "force_null",
        "encoding",
        "escape_formulas",
    ];

    pub fn parse(options: &[NamedOption], direction: Direction) -> Result<Options> {
        let mut written = Written::default();
        for (index, option) in options.iter().enumerate() {
            if options[..index].iter().any(|earlier| earlier.name.name == option.name.name) {
                return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(option.name.position));
            }
            written.set(option, direction)?;
        }
        written.check_format(direction)?;
        let options = written.with_defaults()?;
        options.check_characters()?;
        Ok(options)
    }

    /// Those of `FORMAT csv, HEADER`, for output.
    pub fn csv_with_header(escape_formulas: bool) -> Result<Options> {
        let escape_formulas = Some(escape_formulas);
        Written { csv: true, header: Header::Present, escape_formulas, ..Written::default() }.with_defaults()
    }

    /// Makes this the encoding, unless the statement has named one.
    pub fn assume_encoding(&mut self, given: &[NamedOption], encoding: &'static weir_types::Encoding) -> Result<()> {
        if self.binary {
            return Err(weir_types::Error::unsupported(format_args!("binary COPY in {}", encoding.name())));
        }
        if given.iter().all(|option| option.name.name != "encoding") {
            self.encoding = Encoding::Narrow(encoding);
        }
        Ok(())
    }

    fn check_characters(&self) -> Result<()> {
        let delimiter = char::from(self.delimiter);
        if matches!(delimiter, '\n' | '\r') {
            return Err(error!(INVALID_PARAMETER_VALUE, "COPY delimiter cannot be newline or carriage return"));
        }
        if self.null.contains(['\n', '\r']) {
            let message = "COPY null representation cannot use newline or carriage return";
            return Err(error!(INVALID_PARAMETER_VALUE, "{message}"));
        }
        // After a backslash, these would read as an escape sequence.
        if self.csv.is_none() && matches!(delimiter, '\\' | '.' | 'a'..='z' | '0'..='9') {
            return Err(error!(INVALID_PARAMETER_VALUE, "COPY delimiter cannot be \"{delimiter}\""));
        }
        if self.csv.is_some_and(|csv| csv.quote == self.delimiter) {
            return Err(error!(INVALID_PARAMETER_VALUE, "COPY delimiter and quote must be different"));
        }
        if self.null.contains(delimiter) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "COPY delimiter must not appear in the NULL specification"));
        }
        if self.csv.is_some_and(|csv| self.null.contains(char::from(csv.quote))) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "CSV quote character must not appear in the NULL specification"));
        }
        Ok(())
    }
}

impl Forced {
    /// For each of the `copied` columns, whether the option applies. `missing` words the error for any other name.
    pub fn resolve(&self, copied: &[&str], missing: impl Fn(&str) -> Error) -> Result<Vec<bool>> {
        let Forced::Columns(names) = self else { return Ok(vec![*self == Forced::All; copied.len()]) };
        let mut flags = vec![false; copied.len()];
        for name in names {
            let index = copied.iter().position(|column| column == name).ok_or_else(|| missing(name))?;
            if std::mem::replace(&mut flags[index], true) {
                return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once"));
            }
        }
        Ok(flags)
    }
}

impl<'a> Written<'a> {
    fn set(&mut self, option: &'a NamedOption, direction: Direction) -> Result<()> {
        let position = option.name.position;
        match option.name.name.as_str() {
            "format" if text(option)? == "binary" => self.binary = true,
            "format" => self.csv = is_csv(text(option)?).map_err(|error| error.at(position))?,
            // Loaded rows never need a later pass, so there is nothing for the hint to save.
            "freeze" => drop(flag(option).ok_or_else(|| error!(SYNTAX_ERROR, "freeze requires a Boolean value"))?),
            "delimiter" => self.delimiter = Some(text(option)?),
            "null" => self.null = Some(text(option)?),
            "quote" => self.quote = Some(text(option)?),
            "escape" => self.escape = Some(text(option)?),
            "header" => self.header = header(option, direction)?,
            "encoding" => self.encoding = Encoding::named(text(option)?).map_err(|error| error.at(position))?,
            "force_quote" if option.value == Some(OptionValue::All) => self.force_quote = Forced::All,
            "force_quote" => self.force_quote = columns(option)?,
            "force_not_null" => self.force_not_null = columns(option)?,
            "force_null" => self.force_null = columns(option)?,
            "escape_formulas" => {
                let invalid = || error!(SYNTAX_ERROR, "escape_formulas requires a Boolean value").at(position);
                self.escape_formulas = Some(flag(option).ok_or_else(invalid)?);
            }
            name => {
                let error = error!(SYNTAX_ERROR, "option \"{name}\" not recognized").at(position);
                return Err(error.suggesting(name, Options::NAMES));
            }
        }
        Ok(())
    }

    fn check_format(&self, direction: Direction) -> Result<()> {
        for (name, is_given) in [("DELIMITER", self.delimiter.is_some()), ("NULL", self.null.is_some())] {
            if self.binary && is_given {
                return Err(error!(SYNTAX_ERROR, "cannot specify {name} in BINARY mode"));
            }
        }
        if self.binary && self.header != Header::Absent {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot specify HEADER in BINARY mode"));
        }
        let csv_only = [
            ("quote", self.quote.is_some(), direction),
            ("escape", self.escape.is_some(), direction),
            ("force quote", self.force_quote != Forced::None, Direction::To),
            ("force not null", self.force_not_null != Forced::None, Direction::From),
            ("force null", self.force_null != Forced::None, Direction::From),
            ("escape_formulas", self.escape_formulas.is_some(), Direction::To),
        ];
        for (name, _, allowed) in csv_only.into_iter().filter(|(_, given, _)| *given) {
            if !self.csv {
                return Err(error!(FEATURE_NOT_SUPPORTED, "COPY {name} available only in CSV mode"));
            }
            if allowed != direction {
                let keyword = if allowed == Direction::To { "TO" } else { "FROM" };
                return Err(error!(FEATURE_NOT_SUPPORTED, "COPY {name} only available using COPY {keyword}"));
            }
        }
        Ok(())
    }

    fn with_defaults(self) -> Result<Options> {
        let delimiter = character("delimiter", self.delimiter, if self.csv { b',' } else { b'\t' })?;
        let quote = character("quote", self.quote, b'"')?;
        let escape = character("escape", self.escape, quote)?;
        Ok(Options {
            binary: self.binary,
            csv: self.csv.then_some(Quoting { quote, escape }),
            delimiter,
            null: self.null.unwrap_or(if self.csv { "" } else { "\\N" }).to_owned(),
            header: self.header,
            encoding: self.encoding,
            force_quote: self.force_quote,
            force_not_null: self.force_not_null,
            force_null: self.force_null,
            escape_formulas: self.escape_formulas == Some(true),
        })
    }
}

fn is_csv(format: &str) -> Result<bool> {
    match format {
        "text" => Ok(false),
        "csv" => Ok(true),
        _ => Err(error!(INVALID_PARAMETER_VALUE, "COPY format \"{format}\" not recognized").with_hint(
            "The formats are text, csv and binary, and for COPY TO also json, parquet, xlsx, xml and fixed.",
        )),
    }
}

fn character(name: &str, given: Option<&str>, default: u8) -> Result<u8> {
    match given.map(str::as_bytes) {
        None => Ok(default),
        Some(&[byte]) => Ok(byte),
        Some(bytes) => {
            let mut error = error!(FEATURE_NOT_SUPPORTED, "COPY {name} must be a single one-byte character");
            error.hint = (bytes == b"\\t").then(|| "Write a tab as E'\\t'.".to_owned());
            Err(error)
        }
    }
}

fn text(option: &NamedOption) -> Result<&str> {
    match &option.value {
        Some(OptionValue::Text(text)) => Ok(text),
        _ => Err(error!(SYNTAX_ERROR, "{} requires a parameter", option.name.name)),
    }
}

fn flag(option: &NamedOption) -> Option<bool> {
    if option.value.is_none() {
        return Some(true);
    }
    match text(option).ok()?.to_ascii_lowercase().as_str() {
        "true" | "on" | "1" => Some(true),
        "false" | "off" | "0" => Some(false),
        _ => None,
    }
}

fn header(option: &NamedOption, direction: Direction) -> Result<Header> {
    match flag(option) {
        Some(true) => Ok(Header::Present),
        Some(false) => Ok(Header::Absent),
        None if !text(option).is_ok_and(|word| word.eq_ignore_ascii_case("match")) => {
            Err(error!(SYNTAX_ERROR, "header requires a Boolean value or \"match\""))
        }
        None if direction == Direction::To => {
            Err(error!(FEATURE_NOT_SUPPORTED, "cannot use \"match\" with HEADER in COPY TO"))
        }
        None => Ok(Header::Match),
    }
}

fn columns(option: &NamedOption) -> Result<Forced> {
    let Some(OptionValue::Columns(names)) = &option.value else {
        let name = &option.name.name;
        let error = error!(INVALID_PARAMETER_VALUE, "argument to option \"{name}\" must be a list of column names");
        return Err(error.at(option.name.position));
    };
    Ok(Forced::Columns(names.iter().map(|name| name.name.clone()).collect()))
}
