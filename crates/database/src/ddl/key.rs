//! Primary keys and unique constraints. Each is an index, and has that index's name and id.

use weir_parser::ast::{Ident, KeyConstraint};
use weir_plan::{Index, IndexKey, IndexKind, IndexMethod, IndexTraits, ObjectId, Table};
use weir_types::{Error, Result, SqlState, error};

use super::names::Named;
use super::{columns, constraint, exclusion, hints, index};
use crate::catalog::is_constraint;
use crate::session::Session;

/// The primary key comes first. Constraints that differ only in name become one, as in PostgreSQL.
pub fn add_all(session: &mut Session, table: &mut Table, constraints: &[KeyConstraint]) -> Result<()> {
    let plain = constraints.iter().filter(|constraint| constraint.exclusion.is_none());
    let (primary, unique): (Vec<_>, Vec<_>) = plain.partition(|constraint| constraint.primary);
    if let Some(second) = primary.get(1) {
        return Err(second_primary_key(table).at(second.position));
    }
    let mut keys: Vec<(Option<&Ident>, Index)> = Vec::new();
    for constraint in primary.into_iter().chain(unique) {
        if let Some(name) = &constraint.using_index {
            adopt(session, table, constraint, name)?;
            continue;
        }
        let (name, key) = (constraint.name.as_ref(), resolve(table, constraint)?);
        match keys.iter_mut().find(|(_, earlier)| *earlier == Index { kind: earlier.kind, ..key.clone() }) {
            Some((earlier, _)) => *earlier = earlier.or(name),
            None => keys.push((name, key)),
        }
    }
    keys.into_iter().try_for_each(|(name, key)| add(session, table, name, key))?;
    let mut exclusions = constraints.iter().filter_map(|written| Some((written, written.exclusion.as_ref()?)));
    exclusions.try_for_each(|(written, parts)| exclusion::add(session, table, written, parts))
}

/// The index has no id or name yet.
fn resolve(table: &Table, constraint: &KeyConstraint) -> Result<Index> {
    let options = hints::of_index(IndexMethod::Btree, &constraint.options, constraint.tablespace.as_ref())?;
    let find = |name| columns::plain_position(table, name, "named in key ");
    let mut keys = Vec::new();
    for name in &constraint.columns {
        let key = IndexKey::of_column(find(name)?);
        if keys.contains(&key) {
            let kind = if constraint.primary { "primary key" } else { "unique" };
            let error = error!(DUPLICATE_COLUMN, "column \"{}\" appears twice in {kind} constraint", name.name);
            return Err(error.at(name.position));
        }
        keys.push(key);
    }
    let index = Index {
        id: ObjectId(0),
        name: String::new(),
        keys,
        include: constraint.include.iter().map(find).collect::<Result<_>>()?,
        predicate: None,
        kind: kind(constraint),
        nulls_not_distinct: constraint.nulls_not_distinct,
        timing: constraint.timing,
        traits: IndexTraits { options, ..IndexTraits::default() },
    };
    index::check_columns(table, &index).map(|()| index)
}

fn add(session: &mut Session, table: &mut Table, name: Option<&Ident>, key: Index) -> Result<()> {
    check_allowed(table, &key)?;
    let name = match name {
        Some(name) => {
            session.claim_index_name(table, &name.name)?;
            constraint::check_name(table, name)?;
            name.name.clone()
        }
        None if key.kind == IndexKind::PrimaryKey => session.invent_name(table, "", "pkey", Named::Key)?,
        None => {
            let positions = key.keys.iter().filter_map(IndexKey::column).chain(key.include.iter().copied());
            let names = index::distinct_names(positions.map(|position| &*table.columns[position].name));
            session.invent_name(table, &names, "key", Named::Key)?
        }
    };
    let key = Index { id: session.new_id(), name, ..key };
    forbid_nulls(session, table, &key)?;
    index::add(session, table, key)
}

/// `USING INDEX`: makes a constraint of an index that exists.
fn adopt(session: &mut Session, table: &mut Table, constraint: &KeyConstraint, name: &Ident) -> Result<()> {
    let place = adoptable(session, table, &name.name).map_err(|error| error.at(name.position))?;
    let mut key = Index { kind: kind(constraint), timing: constraint.timing, ..table.indexes[place].clone() };
    check_allowed(table, &key)?;
    let wanted = constraint.name.as_ref().unwrap_or(name);
    constraint::check_name(table, wanted)?;
    if wanted.name != key.name {
        session.claim_index_name(table, &wanted.name)?;
        let renaming = format!("rename index \"{}\" to \"{}\"", key.name, wanted.name);
        session.notice(
            SqlState::SUCCESSFUL_COMPLETION,
            format!("ALTER TABLE / ADD CONSTRAINT USING INDEX will {renaming}"),
        );
        key.name.clone_from(&wanted.name);
    }
    forbid_nulls(session, table, &key)?;
    if !key.timing.is_deferrable() {
        table.indexes[place] = key;
        return Ok(());
    }
    let mut children = session.context.catalog.children(table.id);
    if children.any(|child| child.foreign_keys.iter().any(|foreign| foreign.parent_index == key.id)) {
        return Err(Error::unsupported("making deferrable an index that a foreign key refers to").at(name.position));
    }
    drop(children);
    index::remove(session, table, key.id)?;
    index::add(session, table, key)
}

/// The index's place in the table.
fn adoptable(session: &Session, table: &Table, name: &str) -> Result<usize> {
    let Some(place) = table.indexes.iter().position(|index| index.name == name) else {
        return Err(match session.context.catalog.holder(&table.schema, name) {
            None => error!(UNDEFINED_OBJECT, "index \"{name}\" does not exist"),
            Some(other) if other.table.name == name => error!(WRONG_OBJECT_TYPE, "\"{name}\" is not an index"),
            Some(_) => {
                error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "index \"{name}\" does not belong to table \"{}\"", table.name)
            }
        });
    };
    let index = &table.indexes[place];
    if is_constraint(index) {
        return Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "index \"{name}\" is already associated with a constraint"
        ));
    }
    let is_unusual = |(at, key): (usize, &IndexKey)| {
        key.direction.descending
            || key.direction.nulls_first
            || *index.key_traits(at) != weir_plan::KeyTraits::default()
    };
    let fault = match index.keys.iter().enumerate().position(is_unusual) {
        _ if !index.is_unique() => format!("\"{name}\" is not a unique index"),
        _ if index.columns().is_none() => format!("index \"{name}\" contains expressions"),
        _ if index.predicate.is_some() => format!("\"{name}\" is a partial index"),
        Some(key) => format!("index \"{name}\" column number {} does not have default sorting behavior", key + 1),
        None => return Ok(place),
    };
    Err(error!(WRONG_OBJECT_TYPE, "{fault}")
        .with_detail("Cannot create a primary key or unique constraint using such an index."))
}

pub fn check_allowed(table: &Table, key: &Index) -> Result<()> {
    if key.kind == IndexKind::PrimaryKey && table.indexes.iter().any(|index| index.kind == IndexKind::PrimaryKey) {
        return Err(second_primary_key(table));
    }
    if key.timing.is_deferrable() && table.is_stream() {
        return Err(Error::unsupported("a deferrable key on a stream"));
    }
    Ok(())
}

fn forbid_nulls(session: &mut Session, table: &mut Table, key: &Index) -> Result<()> {
    let positions = key.columns().filter(|_| key.kind == IndexKind::PrimaryKey);
    columns::forbid_nulls(session, table, &positions.unwrap_or_default())
}

fn kind(constraint: &KeyConstraint) -> IndexKind {
    if constraint.primary { IndexKind::PrimaryKey } else { IndexKind::UniqueConstraint }
}

fn second_primary_key(table: &Table) -> Error {
    error!(INVALID_TABLE_DEFINITION, "multiple primary keys for {} \"{}\" are not allowed", table.noun(), table.name)
}
