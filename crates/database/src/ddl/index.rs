//! `CREATE INDEX`, and the indexes behind primary keys and unique constraints.

use std::sync::Arc;

use weir_parser::ast::{CreateIndex, ExprKind, Ident, IndexKey, KeyConstraint};
use weir_plan::{Index, IndexKind, ObjectId, Table, TableKind};
use weir_storage::{IndexDefinition, IndexId, LockMode, TableId, WriteError};
use weir_types::{Error, Result, error};

use super::names::check_not_system;
use super::{columns, hints};
use crate::Tag;
use crate::catalog::Relation;
use crate::session::Session;

const MAX_KEY_COLUMNS: usize = 32;

/// A primary key or unique constraint, with its columns found.
struct Key<'a> {
    name: Option<&'a Ident>,
    kind: IndexKind,
    columns: Vec<usize>,
}

pub fn create(session: &mut Session, create: &CreateIndex) -> Result<Tag> {
    const COMMAND: &str = "CREATE INDEX";
    session.check_writable(COMMAND)?;
    let mut relation = session.require_relation(&create.table, LockMode::ShareRowExclusive)?;
    let table = relation.table.clone();
    check_not_system(&table)?;
    create.method.iter().try_for_each(check_method)?;
    hints::check_for_index(&create.options, create.tablespace.as_ref())?;
    if create.unique && matches!(table.kind, TableKind::LiveView(_)) {
        let error = Error::unsupported("a unique index on a live view");
        return Err(error.with_detail("A live view never refuses a change to the relations that it reads."));
    }
    let columns = create.keys.iter().map(|key| key_column(&table, key)).collect::<Result<Vec<_>>>()?;
    check_key(&table, &columns)?;
    session.lock_schema(&table.schema, LockMode::AccessShare)?;
    let name = match &create.name {
        Some(name) if session.claim_name(&table.schema, &name.name, create.if_not_exists)? => name.name.clone(),
        Some(_) => return Ok(Tag::new(COMMAND)),
        None => session.invent_name(&table, &column_names(&table, &columns), "idx")?,
    };
    add(session, &mut relation, name, columns, if create.unique { IndexKind::Unique } else { IndexKind::Plain })?;
    Ok(Tag::new(COMMAND))
}

/// The index as storage knows it.
pub fn definition(index: &Index) -> IndexDefinition {
    let key = weir_storage::IndexKey::Columns(index.columns.clone());
    IndexDefinition { id: IndexId(index.id.0), unique: index.is_unique(), deferrable: false, key }
}

pub(super) fn add_keys(session: &mut Session, relation: &mut Relation, keys: &[KeyConstraint]) -> Result<()> {
    resolve_keys(&relation.table, keys)?.into_iter().try_for_each(|key| add_key(session, relation, key))
}

/// The primary key comes first. Constraints on the same columns become one, as in PostgreSQL.
fn resolve_keys<'a>(table: &Table, constraints: &'a [KeyConstraint]) -> Result<Vec<Key<'a>>> {
    let (primary, unique): (Vec<_>, Vec<_>) = constraints.iter().partition(|constraint| constraint.primary);
    if let Some(second) = primary.get(1) {
        return Err(second_primary_key(table).at(second.position));
    }
    let mut keys: Vec<Key<'_>> = Vec::new();
    for constraint in primary.into_iter().chain(unique) {
        hints::check_for_index(&constraint.options, constraint.tablespace.as_ref())?;
        let (name, columns) = (constraint.name.as_ref(), constraint_columns(table, constraint)?);
        let kind = if constraint.primary { IndexKind::PrimaryKey } else { IndexKind::UniqueConstraint };
        match keys.iter_mut().find(|earlier| earlier.columns == columns) {
            Some(earlier) => earlier.name = earlier.name.or(name),
            None => keys.push(Key { name, kind, columns }),
        }
    }
    Ok(keys)
}

fn add_key(session: &mut Session, relation: &mut Relation, key: Key<'_>) -> Result<()> {
    let table = relation.table.clone();
    let is_primary = key.kind == IndexKind::PrimaryKey;
    if is_primary && table.indexes.iter().any(|index| index.kind == IndexKind::PrimaryKey) {
        return Err(second_primary_key(&table));
    }
    let name = match key.name {
        Some(name) => session.claim_name(&table.schema, &name.name, false).map(|_| name.name.clone())?,
        None if is_primary => session.invent_name(&table, "", "pkey")?,
        None => session.invent_name(&table, &column_names(&table, &key.columns), "key")?,
    };
    if is_primary {
        columns::forbid_nulls(session, Arc::make_mut(&mut relation.table), &key.columns)?;
    }
    add(session, relation, name, key.columns, key.kind)
}

/// Builds an index under a name that has been claimed.
pub(super) fn add(
    session: &mut Session,
    relation: &mut Relation,
    name: String,
    columns: Vec<usize>,
    kind: IndexKind,
) -> Result<()> {
    let index = Index { id: session.new_id(), name, columns, kind };
    match session.storage().create_index(TableId(relation.table.id.0), definition(&index)) {
        Ok(()) => {}
        Err(WriteError::Failed(error)) => return Err(error),
        Err(WriteError::Duplicate(duplicate)) => {
            let key = weir_exec::describe_key(&relation.table, &index, &duplicate.key, &session.context.locale);
            let mut error = error!(UNIQUE_VIOLATION, "could not create unique index \"{}\"", index.name);
            (error.table, error.constraint) = (Some(relation.table.name.clone()), Some(index.name));
            return Err(error.with_detail(format!("Key {key} is duplicated.")));
        }
    }
    Arc::make_mut(&mut relation.table).indexes.push(index);
    session.put(relation.clone())
}

pub(super) fn remove(session: &mut Session, relation: &mut Relation, id: ObjectId) -> Result<()> {
    session.storage().drop_index(TableId(relation.table.id.0), IndexId(id.0))?;
    Arc::make_mut(&mut relation.table).indexes.retain(|index| index.id != id);
    session.put(relation.clone())
}

pub(super) fn is_constraint(index: &Index) -> bool {
    matches!(index.kind, IndexKind::PrimaryKey | IndexKind::UniqueConstraint)
}

fn check_method(Ident { name, position }: &Ident) -> Result<()> {
    match name.as_str() {
        "btree" => Ok(()),
        "hash" | "gin" | "gist" | "spgist" | "brin" => {
            Err(Error::unsupported(format_args!("access method \"{name}\"")).at(*position))
        }
        _ => Err(error!(UNDEFINED_OBJECT, "access method \"{name}\" does not exist").at(*position)),
    }
}

fn key_column(table: &Table, key: &IndexKey) -> Result<usize> {
    let expr = &key.expr.node;
    let name = match &expr.kind {
        ExprKind::Column(parts) if parts.len() == 1 => &parts[0],
        _ => return Err(Error::unsupported("an index on an expression").at(expr.position)),
    };
    table
        .column_position(name)
        .ok_or_else(|| error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist").at(expr.position))
}

fn constraint_columns(table: &Table, constraint: &KeyConstraint) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    for Ident { name, position } in &constraint.columns {
        let missing = || error!(UNDEFINED_COLUMN, "column \"{name}\" named in key does not exist").at(*position);
        let column = table.column_position(name).ok_or_else(missing)?;
        if columns.contains(&column) {
            let kind = if constraint.primary { "primary key" } else { "unique" };
            return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" appears twice in {kind} constraint").at(*position));
        }
        columns.push(column);
    }
    check_key(table, &columns).map(|()| columns)
}

fn check_key(table: &Table, columns: &[usize]) -> Result<()> {
    if columns.len() > MAX_KEY_COLUMNS {
        return Err(error!(TOO_MANY_COLUMNS, "cannot use more than {MAX_KEY_COLUMNS} columns in an index"));
    }
    match columns.iter().map(|position| &table.columns[*position]).find(|column| column.hidden) {
        Some(hidden) => Err(Error::unsupported(format_args!("an index on hidden column \"{}\"", hidden.name))),
        None => Ok(()),
    }
}

fn column_names(table: &Table, columns: &[usize]) -> String {
    columns.iter().map(|position| table.columns[*position].name.as_str()).collect::<Vec<_>>().join("_")
}

fn second_primary_key(table: &Table) -> Error {
    error!(INVALID_TABLE_DEFINITION, "multiple primary keys for {} \"{}\" are not allowed", table.noun(), table.name)
}
