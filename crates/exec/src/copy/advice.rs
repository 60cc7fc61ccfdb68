//! Hints for a row that does not load, from the ways in which people's files differ from what `COPY` is told.
//!
//! These only explain an error. What loads, and as what, never depends on a guess.

use weir_parser::quote_identifier;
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
    /// What [`about_header`] has said.
    pub header: Option<&'a str>,
}

/// For a header that names most of the `columns`, but not in the places that they are read from.
pub(super) fn about_header(header: &[&str], columns: &[&str]) -> Option<String> {
    let is_same = |field: &str, column: &str| field.trim().eq_ignore_ascii_case(column);
    let named: Vec<_> = header.iter().map(|field| columns.iter().find(|column| is_same(field, column))).collect();
    let is_in_order = named.iter().zip(columns).all(|(named, column)| named.is_none_or(|named| named == column));
    if named.iter().flatten().count() * 2 < columns.len() || (is_in_order && header.len() == columns.len()) {
        return None;
    }
    if let Some((field, _)) = header.iter().zip(&named).find(|(_, named)| named.is_none()) {
        let hint =
            format!("The header has \"{field}\", which is not a copied column. Fields go by position, not by name.");
        return (!field.is_empty()).then_some(hint);
    }
    let list: Vec<_> = named.iter().flatten().map(|column| quote_identifier(column)).collect();
    Some(format!(
        "Fields go by position, not by name. To follow the header, write ({}) after the table.",
        list.join(", ")
    ))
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
        if let Some(hint) = self.header {
            return Some(hint.to_owned());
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
        if let Some(hint) = self.header {
            return Some(hint.to_owned());
        }
        if self.columns > 1 && self.text.bytes().all(|byte| byte == self.options.delimiter) {
            return Some("The line has only delimiters. Remove empty rows.".to_owned());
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
        about_value(field.trim(), ty).map(str::to_owned)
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

fn about_value(field: &str, ty: Type) -> Option<&'static str> {
    let is_plain_number = field.parse::<f64>().is_ok();
    let is_date = matches!(ty, Type::Date | Type::Timestamp(_) | Type::TimestampTz(_));
    let mut parts = field.split(['/', '.', '-']).map(str::parse::<u8>);
    let is_day_first = matches!((parts.next(), parts.next()), (Some(Ok(13..=31)), Some(Ok(1..=12))));
    Some(match ty.category() {
        _ if field.starts_with('#') && field.ends_with(['!', '?']) => {
            "This is a spreadsheet's error. Correct the cell."
        }
        _ if is_date && is_day_first => {
            "The day seems to come first, and is read as the month. Write dates like 2024-03-15."
        }
        _ if is_date && is_plain_number => "This looks like a spreadsheet's day number. Write dates like 2024-03-15.",
        Category::Number if ty.is_integer() && is_plain_number && field.contains('.') => {
            "An integer has no decimal point. Remove it, or make the column numeric."
        }
        Category::Number if is_plain_number || field.is_empty() => return None,
        Category::Number if field.contains(char::is_numeric) => {
            "Write numbers like -1234.5: with a decimal point, and no separators or units."
        }
        Category::Number => "This is not a number. If the line holds totals, units or a note, remove it.",
        _ => return None,
    })
}
