//! `CREATE STREAM`. Replacing a stream keeps its rows and offsets, so it may change anything but its columns.

use std::sync::Arc;
use std::time::Duration;

use weir_parser::ast::CreateStream;
use weir_plan::{IndexKind, Table, TableColumn, TableKind};
use weir_storage::{HIDDEN_COLUMNS, TableDefinition, TableId};
use weir_types::{MICROS_PER_DAY, Result, Type, Value, error};

use super::{columns, drop, index};
use crate::Tag;
use crate::catalog::Relation;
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
        replace(session, create, Relation { options, ..existing }, columns, retain)?;
        return Ok(Tag::new(COMMAND));
    }
    let (id, unlogged) = (session.new_id(), create.unlogged);
    let kind = weir_storage::TableKind::Stream { retain: Some(retain) };
    let definition = TableDefinition { kind, logged: !unlogged, columns: columns::types(&columns) };
    session.storage().create_table(TableId(id.0), definition)?;
    let table = Table { id, schema, name, kind: TableKind::Stream { unlogged }, columns, indexes: Vec::new() };
    let mut relation = Relation::new(table, options);
    session.put(relation.clone())?;
    index::add_keys(session, &mut relation, &create.keys)?;
    Ok(Tag::new(COMMAND))
}

fn replace(
    session: &mut Session,
    create: &CreateStream,
    mut relation: Relation,
    columns: Vec<TableColumn>,
    retain: Duration,
) -> Result<()> {
    let old = relation.table.clone();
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
    let table = Arc::make_mut(&mut relation.table);
    let required: Vec<_> = (0..columns.len()).filter(|position| columns[*position].not_null).collect();
    columns::forbid_nulls(session, table, &required)?;
    table.columns = columns;
    for constraint in old.indexes.iter().filter(|found| index::is_constraint(found)) {
        index::remove(session, &mut relation, constraint.id)?;
    }
    index::add_keys(session, &mut relation, &create.keys)?;
    session.storage().set_retention(TableId(old.id.0), Some(retain))?;
    session.put(relation)?;
    let key = old.indexes.iter().find(|index| index.kind == IndexKind::PrimaryKey);
    key.map_or(Ok(()), |key| drop::views_that_needed_key(session, &old, &key.name, false))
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
    let value = Value::parse(text, Type::Interval, &session.context.locale).map_err(|_| invalid())?;
    let interval = value.as_interval().ok_or_else(invalid)?;
    let days = i128::from(interval.months) * 30 + i128::from(interval.days);
    let micros = u64::try_from(days * i128::from(MICROS_PER_DAY) + i128::from(interval.micros)).ok();
    Ok((value.to_string(), Duration::from_micros(micros.filter(|micros| *micros > 0).ok_or_else(invalid)?)))
}
