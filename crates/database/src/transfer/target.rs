//! The table that `IMPORT` or `SYNC` fills: creating it, locking it, the rights that it takes, and its defaults.

use std::sync::Arc;

use weir_exec::{Origin, Scalar};
use weir_parser::ast::ObjectName;
use weir_parser::quote_identifier;
use weir_plan::{Expr, Need, Table, TableColumn, TableKind};
use weir_storage::LockMode;
use weir_types::arrow::{ArrayRef, ColumnBuilder, ColumnReader};
use weir_types::{Error, Privileges, Result, Type, Value, error};

use crate::catalog::is_system_schema;
use crate::session::{Arguments, Session};
use crate::{access, ddl};

/// The table, not yet locked. The role needs some right to add rows, or it could hold up a table that is not its own.
pub fn find(session: &Session, name: &ObjectName, command: &str) -> Result<Option<Arc<Table>>> {
    session.check_writable(command)?;
    let Some(table) = session.find_holder(name)?.map(|relation| relation.table.clone()) else { return Ok(None) };
    check_may_insert(session, &table)?;
    check(session, &table, name, command).map(|()| Some(table))
}

/// Into any of its columns.
pub fn check_may_insert(session: &Session, table: &Table) -> Result<()> {
    let may_insert = |(at, _)| session.context.require_columns(table.id, &[at], Privileges::INSERT).is_ok();
    if table.visible_columns().any(may_insert) { Ok(()) } else { session.context.require(table.id, Privileges::INSERT) }
}

pub fn lock(session: &mut Session, name: &ObjectName, mode: LockMode, command: &str) -> Result<Arc<Table>> {
    let table = session.require_relation(name, mode)?.table;
    check(session, &table, name, command).and_then(|()| session.check_rules(&table)).map(|()| table)
}

/// Each column has a name, a type, and what follows those in `CREATE TABLE`.
pub fn create(session: &mut Session, name: &ObjectName, columns: &[(&str, Type, &str)]) -> Result<()> {
    let columns = session.bind(&[], |env| {
        let definition = |(name, ty, rest): &(&str, Type, &str)| {
            format!("{} {} {rest}", quote_identifier(name), weir_plan::type_text(*ty, env))
        };
        Ok(Vec::from_iter(columns.iter().map(definition)))
    })?;
    define(session, &format!("CREATE TABLE {} ({})", sql_name(name), columns.join(", ")), name.position)
}

pub fn empty(session: &mut Session, name: &ObjectName) -> Result<()> {
    define(session, &format!("TRUNCATE {}", sql_name(name)), name.position).map_err(|error| match error.hint {
        Some(_) => error.with_hint("Import into another table, and SYNC this one from it."),
        None => error,
    })
}

/// What the columns get that are not `given`, by position, for those that get more than null.
pub fn defaults(session: &mut Session, table: &Table, given: &[usize]) -> Result<Vec<(usize, Expr)>> {
    let omitted = table.columns.iter().enumerate().filter(|(at, column)| has_default(column) && !given.contains(at));
    for (_, column) in omitted.clone() {
        let named = column.default.iter().flat_map(|default| &default.sequences).map(|(_, id)| *id);
        named.chain(column.identity.map(|it| it.sequence)).try_for_each(|id| session.share_sequence(id))?;
    }
    session.refresh_catalog();
    session.bind(&[], |env| {
        let planned = |position, column: &TableColumn| match column.generated {
            true => weir_plan::plan_generation(table, position, env),
            false => weir_plan::plan_default(column, env),
        };
        omitted.map(|(position, column)| Ok((position, session.permitted(planned(position, column)?)?))).collect()
    })
}

/// A column with its default in the `absent` rows.
pub fn completed(
    column: &ArrayRef,
    absent: impl Iterator<Item = usize>,
    (table, position): (&Table, usize),
    default: &Scalar,
    session: &mut Session,
) -> Result<ArrayRef> {
    let (ty, mut absent) = (table.columns[position].ty, absent.peekable());
    let (reader, mut builder) = (ColumnReader::new(column, ty)?, ColumnBuilder::new(ty, column.len()));
    let mut slots = vec![Value::Null; default.slots()];
    for row in 0..column.len() {
        builder.push(&match absent.next_if_eq(&row) {
            Some(_) => default.call(
                &mut slots,
                &[],
                session,
                Origin { snapshot: None, tables: None, table: Some(table.id) },
            )?,
            None => reader.get(row),
        });
    }
    Ok(builder.finish())
}

pub fn has_default(column: &TableColumn) -> bool {
    column.default.is_some() || column.identity.is_some() || column.ty.underlying().is_some()
}

fn check(session: &Session, table: &Arc<Table>, name: &ObjectName, command: &str) -> Result<()> {
    let is_fit = matches!(table.kind, TableKind::Table { .. }) || (table.is_stream() && command == "IMPORT");
    if !is_fit || is_system_schema(&table.schema) {
        let noun = if is_fit { "system table" } else { table.noun() };
        return Err(error!(WRONG_OBJECT_TYPE, "cannot {command} INTO {noun} \"{}\"", table.name).at(name.position));
    }
    let role = session.context.role();
    if session.context.catalog.is_subject_to_policies(role, table.id) {
        session.check_needs(&[Need::RowSecurity { table: table.clone(), role }])?;
        let hint = "Fill another table, and use INSERT or MERGE from there.";
        return Err(Error::unsupported(format_args!("{command} with row-level security")).with_hint(hint));
    }
    Ok(())
}

/// Runs DDL as if the user had written it at `position`.
pub fn define(session: &mut Session, sql: &str, position: usize) -> Result<()> {
    let statement = super::parsed(sql)?;
    session.adopt_sequences();
    let done = access::guarded(session, &statement, |session| ddl::run(session, &statement, Arguments::default()));
    done.map(drop).map_err(|mut error| {
        error.position = error.position.map(|_| position);
        error
    })
}

pub fn sql_name(name: &ObjectName) -> String {
    Vec::from_iter(name.schema.iter().chain([&name.name]).map(|part| quote_identifier(part))).join(".")
}
