//! Serial and identity columns. Each owns a sequence; a serial column's default calls it, and can be changed like any.

use weir_parser::ast::{ColumnDefinition, IdentityDefinition, SequenceOptions, TypeName};
use weir_plan::{Identity, ObjectId, StoredExpr, Table};
use weir_types::{Error, Result, Type, error};

use super::names::Named;
use super::sequence;
use crate::catalog::Sequence;
use crate::session::Session;

/// The integer type that a serial type stands for.
pub fn serial_type(ty: &TypeName) -> Result<Option<Type>> {
    let integer = match &*ty.name {
        _ if ty.schema.is_some() => return Ok(None),
        "smallserial" | "serial2" => Type::Int2,
        "serial" | "serial4" => Type::Int4,
        "bigserial" | "serial8" => Type::Int8,
        _ => return Ok(None),
    };
    if ty.array {
        return Err(error!(FEATURE_NOT_SUPPORTED, "array of serial is not implemented").at(ty.position));
    }
    if !ty.modifiers.is_empty() {
        return Err(error!(SYNTAX_ERROR, "type modifier is not allowed for type \"{integer}\"").at(ty.position));
    }
    Ok(Some(integer))
}

pub fn is_generated(definition: &ColumnDefinition) -> bool {
    definition.identity.is_some() || matches!(serial_type(&definition.ty), Ok(Some(_)))
}

/// Gives a new column its sequence or its generation expression, if it is to have one.
pub fn generate(
    session: &mut Session,
    table: &mut Table,
    position: usize,
    definition: &ColumnDefinition,
) -> Result<()> {
    check_one_source(table, definition)?;
    if let Some(expr) = &definition.generation {
        return super::generated::define(session, table, position, expr);
    }
    match &definition.identity {
        Some(identity) => add(session, table, position, identity),
        None if is_generated(definition) => {
            let sequence = create(session, table, position, &SequenceOptions::default())?;
            call(session, table, position, sequence)
        }
        None => Ok(()),
    }
}

/// As [`generate`], for a column that is declared again and keeps its sequence. Gives the sequence if it does not.
pub fn regenerate(
    session: &mut Session,
    table: &mut Table,
    position: usize,
    definition: &ColumnDefinition,
) -> Result<Option<ObjectId>> {
    let owned = session.context.catalog.owned_sequences(table.id).find(|(_, owner)| *owner == position);
    let Some(sequence) = owned.map(|(sequence, _)| sequence.table.id) else {
        return generate(session, table, position, definition).map(|()| None);
    };
    check_one_source(table, definition)?;
    match &definition.identity {
        Some(identity) => {
            sequence::change(session, sequence, None, &identity.options)?;
            table.columns[position].identity = Some(Identity { always: identity.always, sequence });
        }
        None if is_generated(definition) => call(session, table, position, sequence)?,
        None => return generate(session, table, position, definition).map(|()| Some(sequence)),
    }
    Ok(None)
}

pub fn add(session: &mut Session, table: &mut Table, position: usize, identity: &IdentityDefinition) -> Result<()> {
    check_type(table.columns[position].ty)
        .and(check_options(&identity.options))
        .map_err(|error| error.at(identity.position))?;
    let sequence = create(session, table, position, &identity.options)?;
    table.columns[position].identity = Some(Identity { always: identity.always, sequence });
    Ok(())
}

pub fn check_type(ty: Type) -> Result<()> {
    let invalid = || error!(INVALID_PARAMETER_VALUE, "identity column type must be smallint, integer, or bigint");
    sequence::range(ty).map(drop).ok_or_else(invalid)
}

/// The column decides its sequence's type and owner.
pub fn check_options(options: &SequenceOptions) -> Result<()> {
    if options.ty.is_some() || options.owned_by.is_some() {
        return Err(Error::unsupported("AS or OWNED BY for the sequence of an identity column"));
    }
    Ok(())
}

fn create(session: &mut Session, table: &Table, position: usize, options: &SequenceOptions) -> Result<ObjectId> {
    let column = &table.columns[position];
    let unlogged = table.is_unlogged();
    let sequence =
        Sequence { unlogged, owner: Some((table.id, position)), ..sequence::fresh(session, column.ty, options)? };
    let name = match &options.name {
        Some(name) => {
            sequence::check_same_schema(name.schema.as_ref().unwrap_or(&table.schema), &table.schema)?;
            session.claim_index_name(table, &name.name).map(|()| name.name.clone())?
        }
        None => session.invent_name(table, &column.name, "seq", Named::Relation)?,
    };
    sequence::store(session, table.schema.clone(), name, sequence, options)
}

fn call(session: &Session, table: &mut Table, position: usize, sequence: ObjectId) -> Result<()> {
    let name = session.sql_name(&table.schema, &session.locked(sequence)?.table.name);
    table.columns[position].default = Some(StoredExpr::next_value(&name, sequence));
    Ok(())
}

fn check_one_source(table: &Table, definition: &ColumnDefinition) -> Result<()> {
    let fault = match serial_type(&definition.ty)? {
        Some(_) if definition.default.is_some() => "multiple default values",
        Some(_) if definition.generation.is_some() => "both default and generation expression",
        Some(_) if definition.identity.is_some() => "both default and identity",
        _ => return Ok(()),
    };
    let column = &definition.name;
    Err(error!(SYNTAX_ERROR, "{fault} specified for column \"{}\" of table \"{}\"", column.name, table.name)
        .at(column.position))
}
