//! The formats that `COPY` writes besides PostgreSQL's, and their options.

use weir_exec::copy::Options;
use weir_files::Format;
use weir_files::write::option_names;
use weir_parser::ast::{NamedOption, OptionValue};
use weir_types::{Error, Result, error};

/// The options that may stand without a value.
const FLAGS: [&str; 2] = ["array", "header"];

pub struct Export<'a> {
    pub format: Format,
    pub options: Vec<(&'a str, &'a str)>,
}

/// The format, and where the statement names it, unless that is one of PostgreSQL's.
pub fn format(given: &[NamedOption]) -> Option<(Format, &NamedOption)> {
    let option = given.iter().find(|option| option.name.name == "format")?;
    let Some(OptionValue::Text(name)) = &option.value else { return None };
    Format::named(name).filter(|format| *format != Format::Csv).map(|format| (format, option))
}

impl<'a> Export<'a> {
    pub fn parse(given: &'a [NamedOption]) -> Result<Option<Export<'a>>> {
        let Some((format, _)) = format(given) else { return Ok(None) };
        let mut options = Vec::new();
        for (index, NamedOption { name, value }) in given.iter().enumerate() {
            let (name, position) = (name.name.as_str(), name.position);
            match value {
                _ if given[..index].iter().any(|earlier| earlier.name.name == name) => {
                    return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(position));
                }
                _ if name == "format" => {}
                _ if !option_names(format).contains(&name) => return Err(misplaced(name, format).at(position)),
                None if FLAGS.contains(&name) => options.push((name, "true")),
                Some(OptionValue::Text(text)) => options.push((name, text)),
                _ => return Err(error!(SYNTAX_ERROR, "{name} requires a single value").at(position)),
            }
        }
        Ok(Some(Export { format, options }))
    }

    /// What the client is told of the data.
    pub fn wire_format(&self) -> crate::Format {
        if matches!(self.format, Format::Parquet | Format::Xlsx) { crate::Format::Binary } else { crate::Format::Text }
    }
}

fn misplaced(name: &str, format: Format) -> Error {
    let (known, format) = (option_names(format), format.name());
    let hint = match known.is_empty() {
        true => format!("The format {format} has no options."),
        false => format!("The options of the format {format} are: {}.", known.join(", ")),
    };
    let others = [Format::Json, Format::Parquet, Format::Xlsx, Format::Xml, Format::Fixed].map(option_names);
    let error = match Options::NAMES.contains(&name) || others.iter().any(|names| names.contains(&name)) {
        true => error!(FEATURE_NOT_SUPPORTED, "COPY {name} is not available in the format {format}"),
        false => error!(SYNTAX_ERROR, "option \"{name}\" not recognized"),
    };
    error.with_hint(hint).suggesting(name, known.iter().copied().chain(["connection", "partition_by"]))
}
