//! The columns of a new relation, and the checks on a column that changes.

use hashbrown::HashSet;
use weir_parser::ast::{ColumnDefinition, Expr, Ident, ObjectName, Sourced};
use weir_plan::{Table, TableColumn};
use weir_storage::{Access, LockMode, TableId};
use weir_types::{Category, Error, Result, Type, error, nearest};

use crate::ResultColumn;
use crate::session::Session;

const MAX_COLUMNS: usize = 1600;
const ROWS_PER_CHECK: usize = 4096;

/// The positions of the named columns, none of which may be named twice.
pub fn column_positions(table: &Table, names: &[Ident]) -> Result<Vec<usize>> {
    let mut positions = Vec::new();
    for name in names {
        let position = column_position(table, name)?;
        if positions.contains(&position) {
            return Err(repeated(&name.name).at(name.position));
        }
        positions.push(position);
    }
    Ok(positions)
}

pub fn column_position(table: &Table, Ident { name, position }: &Ident) -> Result<usize> {
    table.column_position(name).ok_or_else(|| {
        let error = error!(UNDEFINED_COLUMN, "column \"{name}\" of relation \"{}\" does not exist", table.name);
        match nearest(name, table.columns.iter().map(|column| column.name.as_str())) {
            Some(near) => error.with_hint(format!("Perhaps you meant \"{near}\".")).at(*position),
            None => error.at(*position),
        }
    })
}

pub fn declared(session: &Session, definitions: &[ColumnDefinition]) -> Result<Vec<TableColumn>> {
    check_count(definitions.len())?;
    let column = |definition: &ColumnDefinition| {
        let ty = &definition.ty;
        if matches!(&*ty.name, "serial" | "serial2" | "serial4" | "serial8" | "smallserial" | "bigserial") {
            return Err(Error::unsupported(format_args!("a column of type {}", ty.name)).at(ty.position));
        }
        let mut column = TableColumn::new(&definition.name.name, weir_plan::resolve_type(ty)?);
        column.not_null = definition.not_null;
        definition.collation.iter().try_for_each(|collation| check_collation(collation, column.ty))?;
        definition.default.iter().try_for_each(|default| set_default(session, &mut column, default))?;
        Ok(column)
    };
    checked(definitions.iter().map(column).collect::<Result<_>>()?)
}

/// The columns of a relation that holds a query's result. The first ones may be given new names.
pub fn of_query(result: &[ResultColumn], names: &[Ident]) -> Result<Vec<TableColumn>> {
    if let Some(extra) = names.get(result.len()) {
        return Err(error!(SYNTAX_ERROR, "too many column names were specified").at(extra.position));
    }
    check_count(result.len())?;
    let column = |(index, column): (usize, &ResultColumn)| {
        TableColumn::new(names.get(index).map_or(&column.name, |given| &given.name), column.ty)
    };
    checked(result.iter().enumerate().map(column).collect())
}

/// The default is kept as text, and bound again by each statement that needs it.
pub fn set_default(session: &Session, column: &mut TableColumn, default: &Sourced<Expr>) -> Result<()> {
    column.default = Some(default.text.clone());
    session.bind(&[], |environment| weir_plan::plan_default(column, environment)).map(drop).map_err(|mut error| {
        error.position = Some(default.node.position);
        error
    })
}

/// Marks columns `NOT NULL`, if the rows allow it.
pub fn forbid_nulls(session: &mut Session, table: &mut Table, positions: &[usize]) -> Result<()> {
    let positions: Vec<_> = positions.iter().copied().filter(|position| !table.columns[*position].not_null).collect();
    if positions.is_empty() {
        return Ok(());
    }
    // A scan of a stream does not see them.
    if table.is_stream() && session.storage().wrote(TableId(table.id.0)) {
        return Err(error!(
            OBJECT_IN_USE,
            "cannot check stream \"{}\" for nulls while it has uncommitted rows", table.name
        )
        .with_hint("Commit them first."));
    }
    let stored = session.storage().table(TableId(table.id.0), LockMode::AccessExclusive)?;
    let (mut scan, mut count) = (stored.scan(&session.snapshot(Access::Write)), 0);
    while let Some(record) = scan.advance()? {
        count += 1;
        if count % ROWS_PER_CHECK == 0 {
            session.context.interrupt.check()?;
        }
        if let Some(position) = positions.iter().find(|position| record.get(**position).is_null()) {
            let (column, table) = (&table.columns[*position].name, &table.name);
            let mut error =
                error!(NOT_NULL_VIOLATION, "column \"{column}\" of relation \"{table}\" contains null values");
            (error.table, error.column) = (Some(table.clone()), Some(column.clone()));
            return Err(error);
        }
    }
    positions.iter().for_each(|position| table.columns[*position].not_null = true);
    Ok(())
}

pub fn types(columns: &[TableColumn]) -> Vec<Type> {
    columns.iter().filter(|column| !column.hidden).map(|column| column.ty).collect()
}

fn check_count(count: usize) -> Result<()> {
    if count > MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "tables can have at most {MAX_COLUMNS} columns"));
    }
    Ok(())
}

fn checked(columns: Vec<TableColumn>) -> Result<Vec<TableColumn>> {
    let mut names = HashSet::new();
    for TableColumn { name, ty, .. } in &columns {
        if !names.insert(name.clone()) {
            return Err(repeated(name));
        }
        if matches!(ty.element().unwrap_or(*ty), Type::Unknown | Type::Void) {
            return Err(error!(INVALID_TABLE_DEFINITION, "column \"{name}\" has pseudo-type {ty}"));
        }
    }
    Ok(columns)
}

/// Text has one order, that of its bytes, which PostgreSQL knows by several names.
fn check_collation(collation: &ObjectName, ty: Type) -> Result<()> {
    if ty.element().unwrap_or(ty).category() != Category::String {
        return Err(error!(DATATYPE_MISMATCH, "collations are not supported by type {ty}").at(collation.position));
    }
    let is_built_in = collation.schema.as_ref().is_none_or(|schema| schema == "pg_catalog");
    if !is_built_in || !matches!(&*collation.name, "default" | "C" | "POSIX" | "ucs_basic") {
        let error = Error::unsupported(format_args!("collation \"{collation}\""));
        return Err(error.with_hint("Text is ordered by its bytes, as in collation \"C\".").at(collation.position));
    }
    Ok(())
}

fn repeated(name: &str) -> Error {
    error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once")
}
