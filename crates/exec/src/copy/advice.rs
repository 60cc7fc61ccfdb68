//! Hints for a row that does not load, from the ways in which people's files differ from what `COPY` is told.
//!
//! These only explain an error. What loads, and as what, never depends on a guess.

use weir_types::{Category, Type};

use super::options::{Header, Options};

const DELIMITERS: [(char, &str, &str); 4] =
    [(',', "commas", "','"), (';', "semicolons", "';'"), ('\t', "tabs", "E'\\t'"), ('|', "vertical bars", "'|'")];

/// How spreadsheets and statistics packages write a missing value.
const NULLS: [&str; 10] = ["", "NULL", "NA", "N/A", "#N/A", "NaN", "None", "nil", "-", "\\N"];

/// A row that has failed.
pub(super) struct Suspect<'a> {
    pub text: &'a str,
    pub number: u64,
    pub fields: usize,
    pub columns: usize,
    pub options: &'a Options,
}

impl Suspect<'_> {
    /// For a row with too few or too many fields.
    pub fn about_shape(&self) -> Option<String> {
        if self.fields == self.columns {
            return None;
        }
        let delimiter = char::from(self.options.delimiter);
        if self.text.trim().is_empty() {
            return Some("The line is empty. Remove empty lines, also at the end of the data.".to_owned());
        }
        if let Some(hint) = self.other_delimiter() {
            return Some(hint);
        }
        if self.text.starts_with('\x1A') {
            return Some("The line is an end-of-file mark (Ctrl-Z). Remove it.".to_owned());
        }
        if self.fields > self.columns && self.text.ends_with(delimiter) {
            return Some("The line ends with the delimiter, which adds an empty field.".to_owned());
        }
        if self.fields > self.columns {
            let remedy = if self.options.csv.is_some() { "be in quotes" } else { "have a backslash before it" };
            return Some(format!("Expected {} fields. A value that holds the delimiter must {remedy}.", self.columns));
        }
        let note = if self.fields == 1 { " If it is a title or a note, remove it." } else { "" };
        Some(format!("The line has {} of {} fields.{note}", self.fields, self.columns))
    }

    /// For a field that is not a value of its column's type.
    pub fn about_field(&self, field: &str, name: &str, ty: Type) -> Option<String> {
        if let Some(hint) = self.about_shape() {
            return Some(hint);
        }
        if field.trim().eq_ignore_ascii_case(name) {
            let hint = match self.options.header {
                Header::Absent if self.number == 1 => "The line looks like a header. Add the option HEADER.",
                _ => "The line looks like a header. Only the first line can be one: remove any title or second header.",
            };
            return Some(hint.to_owned());
        }
        if field != self.options.null && NULLS.iter().any(|null| null.eq_ignore_ascii_case(field)) {
            return Some(format!("If this stands for a missing value, add the option NULL '{field}'."));
        }
        if field.is_empty() && self.options.csv.is_some() {
            return Some(format!("To read \"\" as a missing value, add the option FORCE_NULL ({name})."));
        }
        if field.starts_with('"') && self.options.csv.is_none() {
            return Some("The value is in quotes. Add the option FORMAT csv.".to_owned());
        }
        let is_decorated = field.contains(|c: char| c.is_ascii_digit())
            && field.trim().contains([',', '\'', ' ', '\u{A0}', '\u{202F}', '$', '€', '£', '%', '(', '−']);
        (ty.category() == Category::Number && is_decorated)
            .then(|| "Write numbers like -1234.5: with a decimal point, and no separators or units.".to_owned())
    }

    fn other_delimiter(&self) -> Option<String> {
        let others = DELIMITERS.iter().filter(|(other, ..)| *other != char::from(self.options.delimiter));
        let (count, (_, name, literal)) =
            others.map(|entry| (self.text.matches(entry.0).count(), entry)).max_by_key(|(count, _)| *count)?;
        if count == 0 || count + 1 < self.columns || count < self.fields {
            return None;
        }
        Some(match (self.options.csv, *literal) {
            (None, "','") => "The fields seem to be parted by commas. Add the option FORMAT csv.".to_owned(),
            _ => format!("The fields seem to be parted by {name}. Add the option DELIMITER {literal}."),
        })
    }
}
