//! Declaring a foreign key.
//!
//! Only the child's definition holds it. But the parent's is put again, unchanged, when one comes or goes: that is how a
//! writer who has waited for the parent's lock learns that its plan is out of date.

use weir_functions::{Coercion, can_cast};
use weir_parser::ast::{ForeignKeyConstraint, Ident};
use weir_plan::{ForeignKey, Index, IndexKind, ObjectId, Table, TableKind, Timing};
use weir_storage::LockMode;
use weir_types::{Error, Privileges, Result, Type, error};

use super::columns;
use super::constraint::{self, Rows};
use super::names::{Named, check_not_system};
use crate::session::Session;

const MAX_COLUMNS: usize = 32;

pub fn add(session: &mut Session, table: &mut Table, written: &ForeignKeyConstraint, rows: &mut Rows) -> Result<()> {
    written.name.iter().try_for_each(|name| constraint::check_name(table, name))?;
    let named = session.find_holder(&written.parent)?.map(|relation| relation.table.id);
    let (catalog, role) = (&session.context.catalog, session.context.role());
    if let Some(named) = named.filter(|named| !catalog.allows_any_column(role, *named, Privileges::REFERENCES)) {
        return Err(crate::access::denied(catalog, named));
    }
    let found = session.require_relation(&written.parent, LockMode::ShareRowExclusive)?.table;
    let parent = if found.id == table.id { &*table } else { &*found };
    check_kinds(table, parent).map_err(|error| error.at(written.position))?;
    let (columns, delete_sets) = (positions(table, &written.columns)?, positions(table, &written.delete_sets)?);
    if let Some((name, _)) = written.delete_sets.iter().zip(&delete_sets).find(|(_, set)| !columns.contains(set)) {
        let rule = "referenced in ON DELETE SET action must be part of foreign key";
        return Err(error!(INVALID_COLUMN_REFERENCE, "column \"{}\" {rule}", name.name).at(name.position));
    }
    let (parent_index, parent_columns) =
        referenced_key(parent, &written.parent_columns).map_err(|error| error.at(written.parent.position))?;
    session.context.require_columns(parent.id, &parent_columns, Privileges::REFERENCES)?;
    if columns.len() != parent_columns.len() {
        let error =
            error!(INVALID_FOREIGN_KEY, "number of referencing and referenced columns for foreign key disagree");
        return Err(error.at(written.position));
    }
    let name = match &written.name {
        Some(name) => name.name.clone(),
        None => session.invent_name(table, &columns::joined_names(table, &columns), "fkey", Named::Constraint)?,
    };
    let id = session.new_id();
    let ForeignKeyConstraint { match_full, on_update, on_delete, timing, not_valid, .. } = *written;
    let validated = rows.admit(table.id, id, not_valid);
    let key = ForeignKey {
        id,
        name,
        columns,
        parent: parent.id,
        parent_columns,
        parent_index,
        match_full,
        on_update,
        on_delete,
        delete_sets,
        timing,
        validated,
    };
    check_types(table, parent, &key).map_err(|error| error.at(written.position))?;
    table.foreign_keys.push(key);
    if found.id == table.id { Ok(()) } else { session.put_table(Table::clone(&found)) }
}

/// `ALTER CONSTRAINT`
pub fn set_timing(session: &mut Session, table: &mut Table, name: &Ident, timing: Timing) -> Result<()> {
    constraint::find(table, &name.name).ok_or_else(|| constraint::missing(table, name))?;
    let Some(key) = table.foreign_keys.iter_mut().find(|key| key.name == name.name) else {
        return Err(constraint::wrong_kind(table, name, "a foreign key constraint"));
    };
    key.timing = timing;
    if key.parent != table.id {
        renew_parent(session, key.parent, LockMode::ShareRowExclusive)?;
    }
    Ok(())
}

/// For a change to a foreign key that refers to this table.
pub fn renew_parent(session: &mut Session, parent: ObjectId, mode: LockMode) -> Result<()> {
    let Some(parent) = session.lock_by_id(parent, mode)? else { return Ok(()) };
    constraint::check_none_pending(session, &parent.table, "ALTER TABLE")?;
    session.put_table(Table::clone(&parent.table))
}

pub fn check_types(child: &Table, parent: &Table, key: &ForeignKey) -> Result<()> {
    let mut pairs =
        key.columns.iter().zip(&key.parent_columns).map(|(own, other)| (&child.columns[*own], &parent.columns[*other]));
    let Some((own, other)) = pairs.find(|(own, other)| !can_refer(own.ty.base(), other.ty.base())) else {
        return Ok(());
    };
    Err(error!(DATATYPE_MISMATCH, "foreign key constraint \"{}\" cannot be implemented", key.name).with_detail(
        format!(
            "Key columns \"{}\" and \"{}\" are of incompatible types: {} and {}.",
            own.name,
            other.name,
            own.ty.base(),
            other.ty.base()
        ),
    ))
}

/// The types compare as they are, or the child's becomes the parent's by itself.
fn can_refer(child: Type, parent: Type) -> bool {
    let family = |ty| match ty {
        Type::Int2 | Type::Int4 => Type::Int8,
        Type::Float4 => Type::Float8,
        Type::Varchar(_) | Type::Name => Type::Text,
        Type::Date | Type::Timestamp(_) => Type::TIMESTAMPTZ,
        other => other,
    };
    family(child) == family(parent) || (child.element().is_none() && can_cast(child, parent, Coercion::Implicit))
}

fn check_kinds(child: &Table, parent: &Table) -> Result<()> {
    check_not_system(parent)?;
    if weir_plan::is_temporary(&child.schema) != weir_plan::is_temporary(&parent.schema) {
        let (own, allowed) = match child.kind {
            _ if weir_plan::is_temporary(&child.schema) => ("temporary", "temporary"),
            TableKind::Table { unlogged: true } => ("unlogged", "permanent or unlogged"),
            _ => ("permanent", "permanent"),
        };
        return Err(error!(
            INVALID_TABLE_DEFINITION,
            "constraints on {own} tables may reference only {allowed} tables"
        ));
    }
    match (&child.kind, &parent.kind) {
        (TableKind::Table { unlogged: false }, TableKind::Table { unlogged: true }) => {
            Err(error!(INVALID_TABLE_DEFINITION, "constraints on permanent tables may reference only permanent tables"))
        }
        (TableKind::Table { .. }, TableKind::Table { .. }) => Ok(()),
        (TableKind::Table { .. }, _) => {
            Err(error!(WRONG_OBJECT_TYPE, "referenced relation \"{}\" is not a table", parent.name))
        }
        _ => Err(Error::unsupported("a foreign key on a stream")
            .with_detail("A stream's rows cannot follow a change to their parent.")),
    }
}

fn positions(table: &Table, names: &[Ident]) -> Result<Vec<usize>> {
    if let Some(extra) = names.get(MAX_COLUMNS) {
        return Err(
            error!(TOO_MANY_COLUMNS, "cannot have more than {MAX_COLUMNS} keys in a foreign key").at(extra.position)
        );
    }
    names.iter().map(|name| columns::plain_position(table, name, "referenced in foreign key constraint ")).collect()
}

/// The unique index on the named columns, or else the primary key, and the columns in the order meant.
fn referenced_key(parent: &Table, names: &[Ident]) -> Result<(ObjectId, Vec<usize>)> {
    let table = format!("referenced table \"{}\"", parent.name);
    let deferrable = |what| error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cannot use a deferrable {what} for {table}");
    if names.is_empty() {
        return match parent.indexes.iter().find(|index| index.kind == IndexKind::PrimaryKey) {
            None => Err(error!(UNDEFINED_OBJECT, "there is no primary key for {table}")),
            Some(key) if key.timing.is_deferrable() => Err(deferrable("primary key")),
            Some(key) => Ok((key.id, key.columns().unwrap_or_default())),
        };
    }
    let columns = positions(parent, names)?;
    if (1..columns.len()).any(|place| columns[..place].contains(&columns[place])) {
        return Err(error!(INVALID_FOREIGN_KEY, "foreign key referenced-columns list must not contain duplicates"));
    }
    let matches = |index: &&Index| {
        let is_same =
            |keys: Vec<usize>| keys.len() == columns.len() && columns.iter().all(|column| keys.contains(column));
        index.is_unique() && index.predicate.is_none() && index.columns().is_some_and(is_same)
    };
    match parent.indexes.iter().filter(matches).min_by_key(|index| index.timing.is_deferrable()) {
        None => Err(error!(INVALID_FOREIGN_KEY, "there is no unique constraint matching given keys for {table}")),
        Some(key) if key.timing.is_deferrable() => Err(deferrable("unique constraint")),
        Some(key) => Ok((key.id, columns)),
    }
}
