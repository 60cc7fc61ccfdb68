//! `ALTER ... RENAME` and `SET SCHEMA`. Everything refers to relations by id and to columns by position, so only one definition changes.

use weir_parser::ast::{Ident, ObjectKind, Rename, RenamedPart};
use weir_plan::{ObjectId, Table};
use weir_storage::LockMode;
use weir_types::{Result, error};

use super::names::check_not_system;
use super::{columns, constraint, drop};
use crate::Tag;
use crate::catalog::constraints;
use crate::session::Session;

pub fn run(session: &mut Session, rename: &Rename) -> Result<Tag> {
    let Rename { kind, name, to, .. } = rename;
    let command = command(*kind);
    session.check_writable(command)?;
    let is_index = session.find_holder(name)?.is_some_and(|holder| holder.table.name != name.name);
    let mode = if is_index { LockMode::ShareUpdateExclusive } else { LockMode::AccessExclusive };
    if session.skip_missing(name, rename.if_exists, mode)? {
        return Ok(Tag::new(command));
    }
    let relation = match session.lock_holder(name, mode)? {
        Some(holder) if rename.part == RenamedPart::Whole => holder,
        _ => session.require_relation(name, mode)?,
    };
    check_not_system(&relation.table)?;
    // As in PostgreSQL, these two take any kind of relation.
    if !matches!(kind, ObjectKind::Table | ObjectKind::Index) && drop::kind_of(&relation, &name.name) != *kind {
        return Err(drop::wrong_kind(name, *kind));
    }
    let mut table = Table::clone(&relation.table);
    match &rename.part {
        RenamedPart::Whole => match relation.table.indexes.iter().find(|index| index.name == name.name) {
            Some(index) => rename_part(session, &mut table, index.id, to)?,
            None => {
                session.claim_name(&table.schema, &to.name, false)?;
                table.name.clone_from(&to.name);
            }
        },
        RenamedPart::Schema => super::schema::move_relation(session, &mut table, to)?,
        RenamedPart::Column(_) if relation.sequence.is_some() || table.matcher().is_some() => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot rename columns of relation \"{}\"", table.name)
                .with_detail(format!("This operation is not supported for {}s.", relation.noun())));
        }
        RenamedPart::Column(_) if relation.of_type.is_some() => {
            return Err(error!(WRONG_OBJECT_TYPE, "cannot rename column of typed table"));
        }
        RenamedPart::Column(column) => rename_column(&mut table, column, to)?,
        RenamedPart::Constraint(Ident { name, position }) => {
            let missing =
                || error!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", table.name);
            let id = constraint::find(&table, name).ok_or_else(|| missing().at(*position))?;
            rename_part(session, &mut table, id, to)?;
        }
    }
    session.put_table(table)?;
    Ok(Tag::new(command))
}

fn rename_column(table: &mut Table, column: &Ident, to: &Ident) -> Result<()> {
    columns::check_not_system(table, column, "rename")?;
    let position = columns::plain_position(table, column, "")?;
    if table.columns[position].hidden {
        return Err(
            error!(FEATURE_NOT_SUPPORTED, "cannot rename hidden column \"{}\"", column.name).at(column.position)
        );
    }
    if table.column_position(&to.name).is_some() {
        return Err(columns::name_in_use(table, to));
    }
    if !matches!(table.kind, weir_plan::TableKind::View { .. }) {
        columns::check_name(&to.name)?;
    }
    table.rename_column(position, &to.name)
}

/// Renames an index or a constraint. A key is both.
fn rename_part(session: &mut Session, table: &mut Table, id: ObjectId, to: &Ident) -> Result<()> {
    if table.indexes.iter().any(|index| index.id == id) {
        session.claim_index_name(table, &to.name)?;
    }
    if constraints(table).any(|(_, constraint, _)| constraint == id) {
        constraint::check_name(table, to)?;
    }
    let indexes = table.indexes.iter_mut().map(|index| (index.id, &mut index.name));
    let checks = table.checks.iter_mut().map(|check| (check.id, &mut check.name));
    let keys = table.foreign_keys.iter_mut().map(|key| (key.id, &mut key.name));
    indexes.chain(checks).chain(keys).filter(|(part, _)| *part == id).for_each(|(_, name)| name.clone_from(&to.name));
    Ok(())
}

pub(super) fn command(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Table => "ALTER TABLE",
        ObjectKind::Index => "ALTER INDEX",
        ObjectKind::Stream => "ALTER STREAM",
        ObjectKind::LiveView => "ALTER LIVE VIEW",
        ObjectKind::View => "ALTER VIEW",
        ObjectKind::MaterializedView => "ALTER MATERIALIZED VIEW",
        ObjectKind::Matcher => "ALTER MATCHER",
        ObjectKind::Schema => "ALTER SCHEMA",
        ObjectKind::Sequence => "ALTER SEQUENCE",
    }
}
