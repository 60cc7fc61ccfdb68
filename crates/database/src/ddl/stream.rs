//! `CREATE STREAM`. Replacing a stream keeps its rows and offsets, so it may change anything but its columns.

use std::time::Duration;

use weir_parser::ast::CreateStream;
use weir_plan::{Table, TableColumn, TableKind};
use weir_storage::{HIDDEN_COLUMNS, TableDefinition, TableId};
use weir_types::{MICROS_PER_DAY, Result, Type, Value, error};

use super::constraint::{self, Rows};
use super::dependency::{Item, Removal};
use super::{columns, identity, index};
use crate::Tag;
use crate::catalog::{Relation, is_constraint};
use crate::options::OptionList;
use crate::session::Session;

const COMMAND: &str = "CREATE STREAM";
const DEFAULT_RETAIN: &str = "1 day";
/// They steer a watermark.
const UNSUPPORTED_OPTIONS: [&str; 2] = ["idle_timeout", "max_ahead"];

pub fn create(session: &mut Session, create: &CreateStream) -> Result<Tag> {
    session.check_writable(COMMAND)?;
    let (schema, name) = (session.creation_schema(&create.name)?, create.name.name.clone());
    let existing = if create.or_replace { session.lock_or_claim(&schema, &create.name)? } else { None };
    if !create.or_replace && !session.claim_name(&schema, &name, create.if_not_exists)? {
        return Ok(Tag::new(COMMAND));
    }
    let columns = with_hidden(columns::declared(session, &create.columns)?)?;
    let (text, retain) = retention(session, create)?;
    let options = vec![("retain".to_owned(), text)];
    if let Some(existing) = existing {
        replace(session, create, &existing.table, columns, retain)?;
        session.put(Relation { options, ..session.locked(existing.table.id)?.clone() })?;
        return Ok(Tag::new(COMMAND));
    }
    let (id, unlogged) = (session.new_id(), create.unlogged);
    let kind = weir_storage::TableKind::Stream { retain: Some(retain) };
    let definition = TableDefinition { kind, logged: !unlogged, columns: columns::types(&columns) };
    session.storage().create_table(TableId(id.0), definition)?;
    let mut table = Table::new(id, schema, name, TableKind::Stream { unlogged }, columns);
    session.put(Relation::new(table.clone(), options))?;
    for (position, definition) in create.columns.iter().enumerate() {
        identity::generate(session, &mut table, position, definition)?;
    }
    constraint::add_all(session, &mut table, &create.constraints, &mut Rows::None)?;
    session.put_table(table)?;
    Ok(Tag::new(COMMAND))
}

fn replace(
    session: &mut Session,
    create: &CreateStream,
    old: &Table,
    columns: Vec<TableColumn>,
    retain: Duration,
) -> Result<()> {
    if !old.is_stream() {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a stream", old.name).at(create.name.position));
    }
    let shape =
        |columns: &[TableColumn]| columns.iter().map(|column| (column.name.clone(), column.ty)).collect::<Vec<_>>();
    if shape(&old.columns) != shape(&columns) || old.kind != (TableKind::Stream { unlogged: create.unlogged }) {
        return Err(error!(INVALID_TABLE_DEFINITION, "replacing stream \"{}\" would lose its rows", old.name)
            .with_detail("The names and types of its columns, and whether it is logged, cannot change.")
            .with_hint("Drop the stream first."));
    }
    let mut table = old.clone();
    let required: Vec<_> = (0..columns.len()).filter(|position| columns[*position].not_null).collect();
    columns::forbid_nulls(session, &mut table, &required)?;
    (table.columns, table.checks) = (columns, Vec::new());
    for key in old.indexes.iter().filter(|found| is_constraint(found)) {
        index::remove(session, &mut table, key.id)?;
    }
    session.put_table(table.clone())?;
    let mut removal = Removal::default();
    for (position, definition) in create.columns.iter().enumerate() {
        if let Some(unused) = identity::regenerate(session, &mut table, position, definition)? {
            removal.add(session, unused, Item::Whole)?;
        }
    }
    let mut rows = Rows::Untested(Vec::new());
    constraint::add_all(session, &mut table, &create.constraints, &mut rows)?;
    session.storage().set_retention(TableId(old.id.0), Some(retain))?;
    session.put_table(table)?;
    rows.test(session)?;
    removal.add_views_without_key(session, old)?;
    removal.carry_out(session, false)
}

fn with_hidden(mut columns: Vec<TableColumn>) -> Result<Vec<TableColumn>> {
    for (name, ty) in HIDDEN_COLUMNS {
        if columns.iter().any(|column| column.name == name) {
            return Err(error!(DUPLICATE_COLUMN, "column name \"{name}\" conflicts with a stream's hidden column"));
        }
        columns.push(TableColumn { hidden: true, ..TableColumn::new(name, ty) });
    }
    Ok(columns)
}

/// The option `retain`, as an interval prints and as a length of time. A month counts as 30 days.
fn retention(session: &Session, create: &CreateStream) -> Result<(String, Duration)> {
    let options = OptionList::parameters(&create.options, &["retain", UNSUPPORTED_OPTIONS[0], UNSUPPORTED_OPTIONS[1]])?;
    options.refuse(&UNSUPPORTED_OPTIONS, "a stream")?;
    let text = options.text("retain")?.unwrap_or(DEFAULT_RETAIN);
    let invalid = || {
        error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"retain\": \"{text}\"")
            .with_hint("Give an interval above zero, such as '1 day'.")
    };
    let value = Value::parse(text, Type::INTERVAL, &session.context.locale).map_err(|_| invalid())?;
    let interval = value.as_interval().ok_or_else(invalid)?;
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    let micros = u64::try_from(days * i128::from(MICROS_PER_DAY) + i128::from(interval.micros)).ok();
    Ok((value.to_string(), Duration::from_micros(micros.filter(|micros| *micros > 0).ok_or_else(invalid)?)))
}
