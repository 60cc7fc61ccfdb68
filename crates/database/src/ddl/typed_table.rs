//! Typed tables, whose columns are the attributes of a composite type and change only with them.

use weir_parser::ast::{
    AlterAction, AlterTable, ColumnDefinition, Constraints, Ident, ObjectKind, ObjectName, Rename, RenamedPart,
    TypeChange, TypeName,
};
use weir_plan::{ObjectId, TableColumn};
use weir_storage::LockMode;
use weir_types::{Field, Privileges, Result, Type, error};

use super::{alter, columns, rename};
use crate::catalog::{Relation, UserType};
use crate::session::Session;

/// The type's id and attributes, kept from changing.
pub fn find_type(session: &mut Session, name: &TypeName) -> Result<(ObjectId, Vec<Field>)> {
    let ty = session.share_type(name)?;
    let id = ObjectId(ty.oid());
    match (ty, ty.fields(), session.context.catalog.user_type(id)) {
        (Type::Record(_), Some(fields), Some(_)) => {
            session.context.require(id, Privileges::USAGE).map(|()| (id, fields.to_vec()))
        }
        _ => Err(error!(WRONG_OBJECT_TYPE, "type {ty} is not a composite type")),
    }
}

/// The columns of a new table, with what is written for some of them.
pub fn lay_out(session: &mut Session, fields: &[Field], written: &[ColumnDefinition]) -> Result<Vec<TableColumn>> {
    let mut all: Vec<_> = fields.iter().map(|field| TableColumn::new(&field.name, field.ty)).collect();
    for (at, definition) in written.iter().enumerate() {
        let name = &definition.name.name;
        let column = all.iter_mut().find(|column| column.name == *name);
        let column = column.ok_or_else(|| error!(UNDEFINED_COLUMN, "column \"{name}\" does not exist"))?;
        if written[..at].iter().any(|earlier| earlier.name.name == *name) {
            return Err(error!(DUPLICATE_COLUMN, "column \"{name}\" specified more than once"));
        }
        if definition.identity.is_some() || definition.generation.is_some() {
            let kind = if definition.identity.is_some() { "identity" } else { "generated" };
            return Err(error!(FEATURE_NOT_SUPPORTED, "{kind} columns are not supported on typed tables"));
        }
        column.not_null = definition.not_null;
        definition.default.iter().try_for_each(|default| columns::set_default(session, column, default))?;
    }
    Ok(all)
}

/// `OF type`, or with `None`, `NOT OF`.
pub fn set_type(session: &mut Session, id: ObjectId, name: Option<&TypeName>) -> Result<()> {
    let found = name.map(|name| find_type(session, name)).transpose()?;
    let relation = session.locked(id)?.clone();
    let table = &relation.table;
    let Some((ty, fields)) = found else {
        relation.of_type.ok_or_else(|| error!(WRONG_OBJECT_TYPE, "\"{}\" is not a typed table", table.name))?;
        return session.put(Relation { of_type: None, ..relation });
    };
    let mut own = table.visible_columns().map(|(_, column)| column);
    for Field { name, ty } in &fields {
        let fault = match own.next() {
            None => format!("table is missing column \"{name}\""),
            Some(column) if column.name != *name => {
                format!("table has column \"{}\" where type requires \"{name}\"", column.name)
            }
            Some(column) if column.ty != *ty => {
                format!("table \"{}\" has different type for column \"{name}\"", table.name)
            }
            Some(_) => continue,
        };
        return Err(error!(DATATYPE_MISMATCH, "{fault}"));
    }
    if let Some(extra) = own.next() {
        return Err(error!(DATATYPE_MISMATCH, "table has extra column \"{}\"", extra.name));
    }
    session.put(Relation { of_type: Some(ty), ..relation.clone() })
}

pub fn check_actions(relation: &Relation, actions: &[AlterAction]) -> Result<()> {
    let refused = actions.iter().filter(|_| relation.of_type.is_some()).find_map(|action| match action {
        AlterAction::AddColumn { .. } => Some("add column to"),
        AlterAction::DropColumn { .. } => Some("drop column from"),
        AlterAction::SetType { .. } => Some("alter column type of"),
        _ => None,
    });
    refused.map_or(Ok(()), |what| Err(error!(WRONG_OBJECT_TYPE, "cannot {what} typed table")))
}

/// Makes in each table of a locked type the change that is about to be made to its attributes.
pub fn follow(session: &mut Session, ty: &UserType, change: &TypeChange, cascade: bool) -> Result<()> {
    let typed = session.context.catalog.dependants(ty.id()).filter(|relation| relation.of_type == Some(ty.id()));
    for id in Vec::from_iter(typed.map(|relation| relation.table.id)) {
        if !cascade {
            let message = format!("cannot alter type \"{}\" because it is the type of a typed table", ty.label.name);
            return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "{message}")
                .with_hint("Use ALTER ... CASCADE to alter the typed tables too."));
        }
        session.context.require_owner(id)?;
        let Some(relation) = session.lock_by_id(id, LockMode::AccessExclusive)? else { continue };
        let (schema, name) = (Some(relation.table.schema.clone()), relation.table.name.clone());
        let of_type = relation.of_type;
        session.put(Relation { of_type: None, ..relation })?;
        change_table(session, ObjectName { database: None, schema, name, position: 0 }, change)?;
        session.put(Relation { of_type, ..session.locked(id)?.clone() })?;
    }
    Ok(())
}

fn change_table(session: &mut Session, table: ObjectName, change: &TypeChange) -> Result<()> {
    let (kind, if_exists) = (ObjectKind::Table, false);
    let action = match change.clone() {
        TypeChange::RenameAttribute { old, new } => {
            let renaming = Rename { kind, name: table, if_exists, part: RenamedPart::Column(old), to: new };
            return rename::run(session, &renaming).map(drop);
        }
        TypeChange::AddAttribute(name, ty) => added(name, ty),
        TypeChange::DropAttribute { name, if_exists } => {
            AlterAction::DropColumn { column: name, if_exists, cascade: true }
        }
        TypeChange::RetypeAttribute(column, ty) => AlterAction::SetType { column, ty, collation: None, using: None },
        _ => return Ok(()),
    };
    alter::run(session, &AlterTable { kind, table, if_exists, actions: vec![action] }).map(drop)
}

fn added(name: Ident, ty: TypeName) -> AlterAction {
    let column = Box::new(ColumnDefinition::new(name, ty));
    AlterAction::AddColumn { column, constraints: Constraints::default(), if_not_exists: false }
}
