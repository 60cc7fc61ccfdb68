//! `NOT NULL`, and the words for a broken constraint, which are PostgreSQL's. Storage finds duplicate keys.

use weir_parser::quote_identifier;
use weir_plan::{Index, Table};
use weir_storage::WriteError;
use weir_types::{Error, Locale, Result, Value, error};

/// The most that an error shows of one value of a row.
const SHOWN_BYTES: usize = 64;

/// As in `(a, b)=(1, 2)`.
pub fn describe_key(table: &Table, index: &Index, key: &[Value], locale: &Locale) -> String {
    let names: Vec<_> = index.columns.iter().map(|position| quote_identifier(&table.columns[*position].name)).collect();
    let values: Vec<_> = key.iter().map(|value| text(value, locale)).collect();
    format!("({})=({})", names.join(", "), values.join(", "))
}

#[inline]
pub(crate) fn check_not_null<'v>(
    table: &Table,
    row: impl Iterator<Item = &'v Value> + Clone,
    locale: &Locale,
) -> Result<()> {
    match table.columns.iter().zip(row.clone()).find(|(column, value)| column.not_null && value.is_null()) {
        None => Ok(()),
        Some((column, _)) => Err(null_violation(table, &column.name, &row.collect::<Vec<_>>(), locale)),
    }
}

#[cold]
pub(crate) fn word(failure: WriteError, table: &Table, locale: &Locale) -> Error {
    let WriteError::Duplicate(duplicate) = &failure else { return failure.into() };
    let Some(index) = table.indexes.iter().find(|index| index.id.0 == duplicate.index.0) else { return failure.into() };
    let mut error = error!(UNIQUE_VIOLATION, "duplicate key value violates unique constraint \"{}\"", index.name)
        .with_detail(format!("Key {} already exists.", describe_key(table, index, &duplicate.key, locale)));
    error.table = Some(table.name.clone());
    error.constraint = Some(index.name.clone());
    error
}

/// At most `bytes` of the text, with dots for the rest.
pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}...", &text[..text.floor_char_boundary(bytes)]) }
}

#[cold]
fn null_violation(table: &Table, column: &str, row: &[&Value], locale: &Locale) -> Error {
    let values: Vec<_> = row.iter().map(|value| clipped(&text(value, locale), SHOWN_BYTES)).collect();
    let name = &table.name;
    let mut error = error!(
        NOT_NULL_VIOLATION,
        "null value in column \"{column}\" of relation \"{name}\" violates not-null constraint"
    )
    .with_detail(format!("Failing row contains ({}).", values.join(", ")));
    error.table = Some(name.clone());
    error.column = Some(column.to_owned());
    error
}

fn text(value: &Value, locale: &Locale) -> String {
    if value.is_null() { "null".to_owned() } else { value.to_text(locale) }
}
