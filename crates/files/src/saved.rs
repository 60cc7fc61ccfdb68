//! How each surveyed file was saved, in the terms of the options that would say so.

use crate::survey::{Body, File};
use crate::{Format, Survey};

/// What does not apply to its format is `None`.
pub struct Saved {
    pub name: String,
    pub format: Format,
    /// The outermost layer comes first.
    pub compression: Vec<&'static str>,
    pub encoding: Option<&'static str>,
    pub delimiter: Option<char>,
    pub has_header: Option<bool>,
    /// With the place of the one that is read.
    pub sheets: Option<(Vec<String>, usize)>,
    /// All this and more, in a few words each.
    pub findings: Vec<String>,
}

impl Survey {
    /// An archive gives one for each of its files.
    pub fn saved(&self) -> Vec<Saved> {
        self.files.iter().map(saved).collect()
    }
}

fn saved(file: &File) -> Saved {
    let layout = if let Body::Cells(layout) = &file.body { Some(layout) } else { None };
    let is_tabular = matches!(file.format, Format::Csv | Format::Xlsx | Format::Fixed);
    Saved {
        name: file.member.name.to_string(),
        format: file.format,
        compression: file.member.compression().collect(),
        encoding: file.encoding,
        delimiter: layout.and_then(|layout| layout.delimiter()).map(char::from),
        has_header: layout.filter(|_| is_tabular).map(|layout| layout.header().is_some()),
        sheets: layout.and_then(|layout| layout.sheets()),
        findings: file.findings.clone(),
    }
}
