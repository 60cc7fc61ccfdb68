//! The columns of a new relation, and the checks on a column that changes.

use hashbrown::HashSet;
use weir_parser::ast::{ColumnDefinition, Expr, ExprKind, Ident, ObjectName, Query, QueryBody, Sourced, TypeName};
use weir_plan::{Environment, StoredExpr, Table, TableColumn};
use weir_storage::{LockMode, TableId};
use weir_types::{Category, Error, Result, Type, error};

use super::{hints, identity};
use crate::ResultColumn;
use crate::session::Session;

pub const TOO_MANY_NAMES: &str = "too many column names were specified";
const MAX_COLUMNS: usize = 1600;
/// A loop over rows looks this often for a reason to stop.
pub const ROWS_PER_CHECK: usize = 4096;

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
        error.suggesting(name, table.visible_columns().map(|(_, column)| column.name.as_str())).at(*position)
    })
}

/// For the clauses whose error does not name the table.
pub fn plain_position(table: &Table, Ident { name, position }: &Ident, clause: &str) -> Result<usize> {
    let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" {clause}does not exist").at(*position);
    table.column_position(name).ok_or_else(missing)
}

/// Serial and identity columns have yet to be given their sequences.
pub fn declared(session: &mut Session, definitions: &[ColumnDefinition]) -> Result<Vec<TableColumn>> {
    check_count(definitions.len())?;
    let column = |definition: &ColumnDefinition| {
        let ty = match identity::serial_type(&definition.ty)? {
            Some(integer) => integer,
            None => session.share_type(&definition.ty)?,
        };
        let mut column = TableColumn::new(&definition.name.name, ty);
        column.generated = definition.generation.is_some();
        column.not_null = definition.not_null || identity::is_generated(definition);
        definition.collation.iter().try_for_each(|collation| check_collation(collation, column.ty))?;
        set_collation(&mut column, definition.collation.as_ref());
        definition.compression.iter().try_for_each(|method| hints::set_compression(&mut column, &method.name))?;
        definition.default.iter().try_for_each(|default| set_default(session, &mut column, default))?;
        Ok(column)
    };
    checked(definitions.iter().map(column).collect::<Result<_>>()?)
}

/// The type that an existing column is to have.
pub fn new_type(session: &mut Session, column: &str, ty: &TypeName, collation: Option<&ObjectName>) -> Result<Type> {
    let ty = session.share_type(ty)?;
    collation.into_iter().try_for_each(|collation| check_collation(collation, ty))?;
    check_storable(column, ty).map(|()| ty)
}

pub fn set_collation(column: &mut TableColumn, collation: Option<&ObjectName>) {
    column.set_hint("collation", collation.map(|collation| &*collation.name).filter(|name| *name != "default"));
}

/// No expression has a domain as its type. This gives it back to each of a query's columns that is a relation's column
/// as it stands, or a cast.
pub fn with_domains(session: &Session, query: &Query, result: &[ResultColumn]) -> Vec<ResultColumn> {
    let items = if let QueryBody::Select(select) = &query.body { &select.items[..] } else { &[] };
    let items = if items.iter().any(|item| matches!(item.expr.kind, ExprKind::Star(_))) { &[] } else { items };
    let declared = |at: usize, column: &ResultColumn| match (column.origin, items.get(at).map(|item| &item.expr.kind)) {
        (_, Some(ExprKind::Cast { ty, .. })) => session.resolve_type(ty).ok(),
        (Some((table, number)), _) => {
            let table = &session.context.catalog.relation(weir_plan::ObjectId(table))?.table;
            Some(table.columns.get(usize::try_from(number - 1).ok()?)?.ty)
        }
        _ => None,
    };
    let typed = result.iter().enumerate().map(|(at, column)| {
        let ty = declared(at, column).filter(|ty| ty.plain() == column.ty).unwrap_or(column.ty);
        ResultColumn { ty, ..column.clone() }
    });
    typed.collect()
}

/// PostgreSQL gives every table columns of these names.
pub fn is_system(name: &str) -> bool {
    matches!(name, "tableoid" | "ctid" | "xmin" | "xmax" | "cmin" | "cmax")
}

/// `verb` is what the statement would do to the column.
pub fn check_not_system(table: &Table, Ident { name, .. }: &Ident, verb: &str) -> Result<()> {
    if is_system(name) && table.column_position(name).is_none() {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot {verb} system column \"{name}\""));
    }
    Ok(())
}

pub fn check_name(name: &str) -> Result<()> {
    if is_system(name) {
        return Err(error!(DUPLICATE_COLUMN, "column name \"{name}\" conflicts with a system column name"));
    }
    Ok(())
}

/// The columns of a relation that holds a query's result. The first ones may be given new names.
pub fn of_query(session: &Session, result: &[ResultColumn], names: &[Ident]) -> Result<Vec<TableColumn>> {
    if let Some(extra) = names.get(result.len()) {
        return Err(error!(SYNTAX_ERROR, "{TOO_MANY_NAMES}").at(extra.position));
    }
    check_count(result.len())?;
    let column = |(index, column): (usize, &ResultColumn)| {
        let mut made = TableColumn::new(names.get(index).map_or(&column.name, |given| &given.name), column.ty);
        let source = column.origin.and_then(|(table, number)| {
            let table = &session.context.catalog.relation(weir_plan::ObjectId(table))?.table;
            table.columns.get(usize::try_from(number - 1).ok()?)
        });
        made.set_hint("collation", source.and_then(|source| source.hint("collation")));
        made
    };
    checked(result.iter().enumerate().map(column).collect())
}

pub fn set_default(session: &mut Session, column: &mut TableColumn, default: &Sourced<Expr>) -> Result<()> {
    column.default = Some(define(session, |env| weir_plan::define_default(default, column, env))?);
    Ok(())
}

/// Makes a stored expression, and keeps the sequences that it names from being dropped.
pub fn define(session: &mut Session, make: impl Fn(&Environment<'_>) -> Result<StoredExpr>) -> Result<StoredExpr> {
    'bind: loop {
        let expr = session.bind(&[], &make)?;
        for (_, sequence) in &expr.sequences {
            if session.lock_by_id(*sequence, LockMode::AccessShare)?.is_none() {
                continue 'bind;
            }
        }
        return Ok(expr);
    }
}

/// Marks columns `NOT NULL`, if the rows allow it.
pub fn forbid_nulls(session: &mut Session, table: &mut Table, positions: &[usize]) -> Result<()> {
    let positions: Vec<_> = positions.iter().copied().filter(|position| !table.columns[*position].not_null).collect();
    if positions.is_empty() {
        return Ok(());
    }
    check_scannable(session, table)?;
    let stored = session.storage().table(TableId(table.id.0), LockMode::AccessExclusive)?;
    let (mut scan, mut count) = (stored.scan(&session.storage().latest()), 0);
    while let Some(record) = scan.advance()? {
        count += 1;
        if count % ROWS_PER_CHECK == 0 {
            session.context.interrupt.check()?;
        }
        if let Some(position) = positions.iter().find(|position| record.get(**position).is_null()) {
            let (column, name) = (&table.columns[*position].name, &table.name);
            let mut error =
                error!(NOT_NULL_VIOLATION, "column \"{column}\" of relation \"{name}\" contains null values");
            error.column = Some(column.clone());
            return Err(error.in_table(&table.schema, name));
        }
    }
    positions.iter().for_each(|position| table.columns[*position].not_null = true);
    Ok(())
}

/// A scan of a stream does not see the transaction's own rows, so it cannot vouch for them.
pub fn check_scannable(session: &mut Session, table: &Table) -> Result<()> {
    if table.is_stream() && session.storage().writes(TableId(table.id.0))[0] > 0 {
        let error = error!(OBJECT_IN_USE, "cannot check stream \"{}\" while it has uncommitted rows", table.name);
        return Err(error.with_hint("Commit them first."));
    }
    Ok(())
}

pub fn name_in_use(table: &Table, name: &Ident) -> Error {
    error!(DUPLICATE_COLUMN, "column \"{}\" of relation \"{}\" already exists", name.name, table.name).at(name.position)
}

/// The names of these columns, as part of an invented name.
pub fn joined_names(table: &Table, positions: &[usize]) -> String {
    positions.iter().map(|position| table.columns[*position].name.as_str()).collect::<Vec<_>>().join("_")
}

pub fn types(columns: &[TableColumn]) -> Vec<Type> {
    columns.iter().filter(|column| !column.hidden).map(|column| column.ty.physical()).collect()
}

pub fn check_count(count: usize) -> Result<()> {
    if count > MAX_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "tables can have at most {MAX_COLUMNS} columns"));
    }
    Ok(())
}

pub fn checked(columns: Vec<TableColumn>) -> Result<Vec<TableColumn>> {
    let mut names = HashSet::new();
    for TableColumn { name, ty, .. } in &columns {
        if !names.insert(name.clone()) {
            return Err(repeated(name));
        }
        check_storable(name, *ty)?;
    }
    Ok(columns)
}

/// Whether no column can have this type.
pub fn is_pseudo(ty: Type) -> bool {
    let inner = ty.element().unwrap_or(ty);
    matches!(inner, Type::Unknown | Type::Void) || (matches!(inner, Type::Record(_)) && inner.label().is_none())
}

fn check_storable(name: &str, ty: Type) -> Result<()> {
    if is_pseudo(ty) {
        return Err(error!(INVALID_TABLE_DEFINITION, "column \"{name}\" has pseudo-type {ty}"));
    }
    Ok(())
}

/// Text has one order, that of its bytes, which PostgreSQL knows by several names.
pub fn check_collation(collation: &ObjectName, ty: Type) -> Result<()> {
    if ty.plain().element().unwrap_or(ty).plain().category() != Category::String {
        return Err(error!(DATATYPE_MISMATCH, "collations are not supported by type {ty}").at(collation.position));
    }
    let is_built_in = collation.schema.as_ref().is_none_or(|schema| schema == "pg_catalog");
    if !is_built_in || !matches!(&*collation.name, "default" | "C" | "POSIX" | "ucs_basic") {
        // A locale's name, such as `en_US`, has one of these.
        if !collation.name.contains(['_', '-', '.']) {
            let error = error!(UNDEFINED_OBJECT, "collation \"{collation}\" for encoding \"UTF8\" does not exist");
            return Err(error.at(collation.position));
        }
        let error = Error::unsupported(format_args!("collation \"{collation}\""));
        return Err(error.with_hint("Text is ordered by its bytes, as in collation \"C\".").at(collation.position));
    }
    Ok(())
}

fn repeated(name: &str) -> Error {
    error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once")
}
