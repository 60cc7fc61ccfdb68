//! The table in another database that a pipe's option `table` names, and how its columns meet those here.

use weir_functions::{Coercion, can_cast, cast};
use weir_link::Choices;
use weir_link::sql::{Client, Family, Statement, Table, TableName};
use weir_types::{Error, Interrupt, Locale, Result, Type, Value, error};

use crate::settings::split_names;

/// The types of connection that have tables.
pub const DATABASES: [&str; 5] = ["postgres", "weir", "mysql", "sqlite", "odbc"];

/// Without a schema, it is in the one where that server would create it. `default` is for no option at all.
pub fn name(
    options: &Choices,
    option: &str,
    default: Option<&str>,
    (client, interrupt): (&mut dyn Client, &Interrupt),
) -> Result<TableName> {
    let mut parts = match (options.text(option), default) {
        (None, Some(default)) => vec![default.to_owned()],
        _ => split_names(options.required(option)?, '.').filter(|parts| parts.len() <= 2).unwrap_or_default(),
    };
    let invalid = || options.invalid(option, "Give 'schema.table'.");
    let name = parts.pop().ok_or_else(invalid)?;
    let asking = match (parts.pop(), client.dialect().family()) {
        (Some(schema), _) => return Ok(TableName { schema, name }),
        (None, Family::Sqlite) => return Ok(TableName { schema: "main".into(), name }),
        (None, Family::Odbc) => return Err(invalid()),
        (None, Family::MySql) => "SELECT DATABASE()",
        (None, Family::Postgres | Family::Weir) => "SELECT pg_catalog.current_schema()::pg_catalog.text",
    };
    let rows = client.rows(&Statement::plain(asking), &[Type::Text], interrupt)?;
    let schema = rows.first().and_then(|row| row[0].as_str()).ok_or_else(invalid)?;
    Ok(TableName { schema: schema.to_owned(), name })
}

/// The one that the option `table` names, which must exist.
pub fn required(options: &Choices, client: &mut dyn Client, interrupt: &Interrupt) -> Result<Table> {
    let name = name(options, "table", None, (client, interrupt))?;
    client.describe(&name, interrupt)?.ok_or_else(|| missing(&name))
}

pub fn missing(name: &TableName) -> Error {
    error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist")
}

/// Some systems fold names to capitals, so case counts only where it has to.
pub fn position<'a>(name: &str, mut names: impl Iterator<Item = &'a str> + Clone) -> Option<usize> {
    let alike = Vec::from_iter(names.clone().enumerate().filter(|(_, own)| own.eq_ignore_ascii_case(name)));
    if let [(only, _)] = alike[..] { Some(only) } else { names.position(|own| own == name) }
}

pub fn column(table: &Table, name: &str) -> Result<usize> {
    let names = table.columns.iter().map(|column| column.name.as_str());
    position(name, names.clone()).ok_or_else(|| {
        error!(UNDEFINED_COLUMN, "column \"{name}\" of \"{}\" does not exist", table.name).suggesting(name, names)
    })
}

/// By a cast where there is one, and else by its text. The other side's sessions are in UTC, and so is this.
pub fn convert(value: &Value, from: Type, to: Type, utc: &Locale) -> Result<Value> {
    if from == to || value.is_null() {
        return Ok(value.clone());
    }
    let (value, from) = match can_cast(from, to, Coercion::Explicit) {
        true => (value.clone(), from),
        // Where there is no `boolean`, it is a number. SQL casts only `integer` to and from it.
        false
            if [from, to].contains(&Type::Bool)
                && [from, to].iter().any(|ty| ty.category() == Type::Int4.category()) =>
        {
            (cast(value.clone(), from, Type::Int4, true, utc)?, Type::Int4)
        }
        false => (value.to_text(utc).into(), Type::Text),
    };
    cast(value, from, to, false, utc)
}
