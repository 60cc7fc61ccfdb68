//! Adding and dropping a column, and changing its `NOT NULL`, default or identity.
//!
//! A column keeps its position for good: a dropped one stays in the definition, unseen and always null. So indexes,
//! constraints and running live views need not hear of it.

use weir_exec::Scalar;
use weir_parser::ast::{AlterAction, Constraints, Expr, Ident, IdentityDefinition, SequenceOptions, Sourced};
use weir_plan::{IndexKind, ObjectId, Table};
use weir_storage::TableId;
use weir_types::{Error, Result, SqlState, Value, error};

use super::rewrite::{self, Source};
use crate::ddl::dependency::{Item, Removal};
use crate::ddl::{columns, identity, sequence, stream};
use crate::session::Session;

/// Gives the constraints of the columns that were added. Rows are rewritten only for a volatile default or a generated column.
pub fn add_all<'a>(
    session: &mut Session,
    table: &mut Table,
    actions: &'a [AlterAction],
) -> Result<Vec<&'a Constraints>> {
    let (mut added, mut computed, mut required) = (Vec::new(), Vec::new(), Vec::new());
    for action in actions {
        let AlterAction::AddColumn { column: definition, constraints, if_not_exists } = action else { continue };
        if table.column_position(&definition.name.name).is_some() {
            let error = columns::name_in_use(table, &definition.name);
            if !if_not_exists {
                return Err(error);
            }
            session.notice(SqlState::DUPLICATE_COLUMN, format!("{}, skipping", error.message));
            continue;
        }
        columns::check_name(&definition.name.name)?;
        let position = table.width();
        columns::check_count(position + 1)?;
        if table.is_stream() {
            stream::alter::make_way(session, table)?;
        }
        table.columns.splice(position..position, columns::declared(session, std::slice::from_ref(definition))?);
        identity::generate(session, table, position, definition)?;
        let default = session
            .bind(&[], |environment| match &table.columns[position] {
                column if column.generated => weir_plan::plan_generation(table, position, environment),
                column => weir_plan::plan_default(column, environment),
            })
            .and_then(|planned| session.permitted(planned))?;
        let has_rows = table.is_stream().then(|| stream::alter::has_rows(session, table)).transpose()?;
        let column = &mut table.columns[position];
        let (scalar, mut fill) = (Scalar::calling(&default)?, Value::Null);
        let varies = default.is_volatile() || default.contains(&weir_plan::Expr::calls_routine) || column.generated;
        // Only a row can break the constraints of a domain, and there may be none.
        match (varies || column.ty.holds_domain(), has_rows) {
            (true, None) => computed.push((position, scalar)),
            (true, Some(false)) => {}
            _ if varies => return Err(stream::alter::cannot_compute().at(definition.name.position)),
            _ => fill = scalar.eval(&mut vec![Value::Null; scalar.slots()], &[], &session.context)?,
        }
        if fill.is_null() && std::mem::take(&mut column.not_null) {
            required.push(position);
        }
        session.storage().add_column(TableId(table.id.0), column.ty.physical(), fill)?;
        added.push(constraints);
    }
    // A generated column may read what a default has just given.
    let (generated, defaults): (Vec<_>, Vec<_>) =
        computed.into_iter().partition(|(at, _)| table.columns[*at].generated);
    for computed in [defaults, generated].into_iter().filter(|computed| !computed.is_empty()) {
        let source = Source::of(session, table)?;
        rewrite::run(session, table, source, &computed)?;
    }
    columns::forbid_nulls(session, table, &required)?;
    Ok(added)
}

pub fn remove(session: &mut Session, id: ObjectId, name: &Ident, if_exists: bool, cascade: bool) -> Result<()> {
    let table = session.locked(id)?.table.clone();
    columns::check_not_system(&table, name, "drop")?;
    let position = match columns::column_position(&table, name) {
        Ok(position) => position,
        Err(missing) => return session.skip_or_fail(if_exists, missing),
    };
    check_reshapable(&table, "dropping a column of")?;
    let mut removal = Removal::default();
    removal.add(session, id, Item::Column(position))?;
    removal.carry_out(session, cascade)
}

pub fn set_not_null(session: &mut Session, table: &mut Table, name: &Ident) -> Result<()> {
    let position = find(table, name)?;
    columns::forbid_nulls(session, table, &[position])
}

pub fn drop_not_null(session: &mut Session, id: ObjectId, name: &Ident) -> Result<()> {
    let mut table = session.edit_table(id)?;
    let position = find_without_identity(&table, name)?;
    let mut primary =
        table.indexes.iter().filter(|index| index.kind == IndexKind::PrimaryKey).flat_map(|index| &index.keys);
    if primary.any(|key| key.column() == Some(position)) {
        return Err(error!(INVALID_TABLE_DEFINITION, "column \"{}\" is in a primary key", name.name).at(name.position));
    }
    let mut identifying =
        table.indexes.iter().filter(|index| index.traits.replica_identity).flat_map(|index| &index.keys);
    if identifying.any(|key| key.column() == Some(position)) {
        return Err(error!(INVALID_TABLE_DEFINITION, "column \"{}\" is in index used as replica identity", name.name));
    }
    table.columns[position].not_null = false;
    session.put_table(table)
}

pub fn set_default(session: &mut Session, table: &mut Table, name: &Ident, default: &Sourced<Expr>) -> Result<()> {
    let position = find_plain(table, name)?;
    columns::set_default(session, &mut table.columns[position], default)
}

pub fn drop_default(session: &mut Session, id: ObjectId, name: &Ident) -> Result<()> {
    let mut table = session.edit_table(id)?;
    let position = find_plain(&table, name)?;
    table.columns[position].default = None;
    session.put_table(table)
}

pub fn add_identity(
    session: &mut Session,
    table: &mut Table,
    name: &Ident,
    identity: &IdentityDefinition,
) -> Result<()> {
    let position = find(table, name)?;
    let column = &table.columns[position];
    identity::check_type(column.ty)?;
    let fault = match () {
        () if !column.not_null => "must be declared NOT NULL before identity can be added",
        () if column.identity.is_some() => "is already an identity column",
        () if column.default.is_some() => "already has a default value",
        () => return identity::add(session, table, position, identity),
    };
    Err(unready(table, name, fault))
}

pub fn set_identity(
    session: &mut Session,
    table: &mut Table,
    name: &Ident,
    always: Option<bool>,
    options: &SequenceOptions,
) -> Result<()> {
    let position = find(table, name)?;
    let Some(identity) = &mut table.columns[position].identity else { return Err(no_identity(table, name)) };
    identity::check_options(options)?;
    identity.always = always.unwrap_or(identity.always);
    sequence::change(session, identity.sequence, None, options)
}

pub fn drop_identity(session: &mut Session, id: ObjectId, name: &Ident, if_exists: bool) -> Result<()> {
    let mut table = session.edit_table(id)?;
    let position = find(&table, name)?;
    let Some(identity) = table.columns[position].identity.take() else {
        return session.skip_or_fail(if_exists, no_identity(&table, name));
    };
    session.put_table(table)?;
    let mut removal = Removal::default();
    removal.add(session, identity.sequence, Item::Whole)?;
    removal.carry_out(session, false)
}

pub fn find(table: &Table, name: &Ident) -> Result<usize> {
    columns::check_not_system(table, name, "alter")?;
    let position = columns::column_position(table, name)?;
    if table.columns[position].hidden {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot alter hidden column \"{}\"", name.name).at(name.position));
    }
    Ok(position)
}

/// A stream's batches are never written again.
pub fn check_reshapable(table: &Table, action: &str) -> Result<()> {
    if table.is_stream() {
        return Err(Error::unsupported(format_args!("{action} a stream")));
    }
    Ok(())
}

/// Refuses an identity column or a generated one.
fn find_plain(table: &Table, name: &Ident) -> Result<usize> {
    let position = find_without_identity(table, name)?;
    if table.columns[position].generated {
        return Err(error!(
            SYNTAX_ERROR,
            "column \"{}\" of relation \"{}\" is a generated column", name.name, table.name
        )
        .with_hint("ALTER TABLE ... ALTER COLUMN ... DROP EXPRESSION makes it a plain one."));
    }
    Ok(position)
}

fn find_without_identity(table: &Table, name: &Ident) -> Result<usize> {
    let position = find(table, name)?;
    if table.columns[position].identity.is_some() {
        let error =
            error!(SYNTAX_ERROR, "column \"{}\" of relation \"{}\" is an identity column", name.name, table.name);
        return Err(error
            .with_hint("ALTER TABLE ... ALTER COLUMN ... DROP IDENTITY makes it a plain one.")
            .at(name.position));
    }
    Ok(position)
}

fn no_identity(table: &Table, name: &Ident) -> Error {
    unready(table, name, "is not an identity column")
}

fn unready(table: &Table, Ident { name, position }: &Ident, fault: &str) -> Error {
    error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "column \"{name}\" of relation \"{}\" {fault}", table.name).at(*position)
}
