//! The errors for broken constraints, in PostgreSQL's words.

use weir_functions::Context;
use weir_parser::quote_identifier;
use weir_plan::{Check, Index, IndexKey, IndexKind, KeyValue, Table};
use weir_storage::WriteError;
use weir_types::{Error, Locale, Value, error};

use super::link::Link;

/// The most that an error shows of one value of a row.
const SHOWN_BYTES: usize = 64;

/// As in `(a, b)=(1, 2)`.
pub fn describe_key(table: &Table, index: &Index, key: &[Value], locale: &Locale) -> String {
    pair(index.keys.iter().map(|key| key_name(table, key)), key, locale)
}

/// The two keys that break an exclusion constraint, from what storage reports.
pub fn describe_clash(table: &Table, index: &Index, reported: &[Value], locale: &Locale) -> [String; 2] {
    let Some((order, _)) = index.exclusion_order() else {
        return [(); 2].map(|()| describe_key(table, index, reported, locale));
    };
    [0, order.len()].map(|start| {
        let mut key = vec![Value::Null; order.len()];
        order.iter().zip(reported.iter().skip(start)).for_each(|(place, value)| key[*place] = value.clone());
        describe_key(table, index, &key, locale)
    })
}

/// A column's name, or an expression as `CREATE INDEX` takes it.
pub(crate) fn key_name(table: &Table, key: &IndexKey) -> String {
    match &key.value {
        KeyValue::Column(position) => quote_identifier(&table.columns[*position].name).into(),
        KeyValue::Expr(expr) if is_enclosed(&expr.sql) => expr.sql.clone(),
        KeyValue::Expr(expr) => format!("({})", expr.sql),
    }
}

#[cold]
pub(crate) fn failed_write(failure: WriteError, table: &Table, context: &dyn Context) -> Error {
    let WriteError::Duplicate(duplicate) = &failure else { return failure.into() };
    let Some(index) = table.indexes.iter().find(|index| index.id.0 == duplicate.index.0) else { return failure.into() };
    let (name, excludes) = (&index.name, index.kind == IndexKind::Exclusion);
    let mut error = match excludes {
        true => error!(EXCLUSION_VIOLATION, "conflicting key value violates exclusion constraint \"{name}\""),
        false => error!(UNIQUE_VIOLATION, "duplicate key value violates unique constraint \"{name}\""),
    };
    if (0..table.columns.len()).all(|at| !index.reads(at) || context.may_see(table.id.0, at)) {
        let [key, held] = describe_clash(table, index, &duplicate.key, context.locale());
        error.detail = Some(match excludes {
            true => format!("Key {key} conflicts with existing key {held}."),
            false => format!("Key {key} already exists."),
        });
    }
    naming(error, table, &index.name)
}

/// At most `bytes` of the text, with dots for the rest.
pub(crate) fn clipped(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}...", &text[..text.floor_char_boundary(bytes)]) }
}

#[cold]
pub(super) fn null(table: &Table, column: &str, row: &[&Value], context: &dyn Context) -> Error {
    let message = format!("null value in column \"{column}\" of relation \"{}\"", table.name);
    let mut error = error!(NOT_NULL_VIOLATION, "{message} violates not-null constraint");
    error.column = Some(column.to_owned());
    with_row(error.in_table(&table.schema, &table.name), table, row, context)
}

#[cold]
pub(super) fn failed_check(table: &Table, check: &Check, row: &[&Value], context: &dyn Context) -> Error {
    let message = format!("new row for relation \"{}\" violates check constraint \"{}\"", table.name, check.name);
    with_row(naming(error!(CHECK_VIOLATION, "{message}"), table, &check.name), table, row, context)
}

#[cold]
pub(super) fn failed_expectation(table: &Table, name: &str, row: &[&Value], context: &dyn Context) -> Error {
    let message = format!("new row for relation \"{}\" violates expectation \"{name}\"", table.name);
    with_row(naming(error!(CHECK_VIOLATION, "{message}"), table, name), table, row, context)
}

#[cold]
pub(super) fn violated_check(table: &Table, check: &Check) -> Error {
    let message = format!("check constraint \"{}\" of relation \"{}\" is violated by some row", check.name, table.name);
    naming(error!(CHECK_VIOLATION, "{message}"), table, &check.name)
}

#[cold]
pub(super) fn no_parent(link: &Link, values: &[Value], context: &dyn Context) -> Error {
    let (key, child, parent) = (link.key(), &link.child.table, &link.parent.table);
    let detail = if values.iter().any(Value::is_null) {
        "MATCH FULL does not allow mixing of null and nonnull key values.".to_owned()
    } else {
        format!("Key{} is not present in table \"{}\".", columns(child, &key.columns, values, context), parent.name)
    };
    let message = format!("insert or update on table \"{}\" violates foreign key constraint", child.name);
    naming(error!(FOREIGN_KEY_VIOLATION, "{message} \"{}\"", key.name), child, &key.name).with_detail(detail)
}

#[cold]
pub(super) fn still_referenced(link: &Link, values: &[Value], context: &dyn Context) -> Error {
    let (key, child, parent) = (link.key(), &link.child.table, &link.parent.table);
    let shown = columns(parent, &key.parent_columns, values, context);
    let message = format!("update or delete on table \"{}\" violates foreign key constraint", parent.name);
    naming(error!(FOREIGN_KEY_VIOLATION, "{message} \"{}\" on table \"{}\"", key.name, child.name), child, &key.name)
        .with_detail(format!("Key{shown} is still referenced from table \"{}\".", child.name))
}

fn naming(mut error: Error, table: &Table, constraint: &str) -> Error {
    error.constraint = Some(constraint.to_owned());
    error.in_table(&table.schema, &table.name)
}

/// Adds as much of the row as the user may see.
fn with_row(error: Error, table: &Table, row: &[&Value], context: &dyn Context) -> Error {
    let all = row.iter().zip(&table.columns).enumerate().filter(|(_, (_, column))| !column.dropped);
    let shown = all.clone().filter(|(position, _)| context.may_see(table.id.0, *position));
    let (names, values): (Vec<_>, Vec<_>) =
        shown.map(|(_, (value, column))| (&*column.name, clipped(&text(value, context.locale()), SHOWN_BYTES))).unzip();
    match (names.len(), values.join(", ")) {
        (count, values) if count == all.count() => error.with_detail(format!("Failing row contains ({values}).")),
        (0, _) => error,
        (_, values) => error.with_detail(format!("Failing row contains ({}) = ({values}).", names.join(", "))),
    }
}

/// With a blank before it. Empty if the user may not see one of the columns.
fn columns(table: &Table, positions: &[usize], values: &[Value], context: &dyn Context) -> String {
    if !positions.iter().all(|position| context.may_see(table.id.0, *position)) {
        return String::new();
    }
    let names = positions.iter().map(|position| table.columns[*position].name.clone());
    format!(" {}", pair(names, values, context.locale()))
}

pub(crate) fn pair(names: impl Iterator<Item = String>, values: &[Value], locale: &Locale) -> String {
    let values: Vec<_> = values.iter().map(|value| text(value, locale)).collect();
    format!("({})=({})", names.collect::<Vec<_>>().join(", "), values.join(", "))
}

fn text(value: &Value, locale: &Locale) -> String {
    if value.is_null() { "null".to_owned() } else { value.to_text(locale) }
}

/// Whether the text is one call, or is all in parentheses.
fn is_enclosed(sql: &str) -> bool {
    let rest = sql.trim_start_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | '.'));
    let mut depth = 0;
    let end = rest.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    });
    rest.starts_with('(') && end == Some(rest.len() - 1)
}

/// For a row that a function or a trigger has written, before the statement that set it off could.
#[cold]
pub(crate) fn already_modified(verb: &str) -> Error {
    let message = format!("tuple to be {verb} was already modified by an operation triggered by the current command");
    error!(TRIGGERED_DATA_CHANGE_VIOLATION, "{message}")
        .with_hint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}
