//! `DROP`: finds what the statement names. `dependency` finds what goes with it.

use weir_parser::ast::{DropObjects, ObjectKind, ObjectName};
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, TableKind};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

use super::dependency::{Item, Removal, describe};
use super::names::{check_not_system, no_schema};
use crate::Tag;
use crate::catalog::{Relation, is_constraint, is_system_schema};
use crate::session::Session;

pub fn run(session: &mut Session, drop: &DropObjects) -> Result<Tag> {
    let command = command(drop.kind);
    session.check_writable(command)?;
    if drop.concurrently {
        session.check_outside_block("DROP INDEX CONCURRENTLY")?;
        match &drop.names[..] {
            [name] if !drop.cascade => super::reindex::wait_aside(session, name, LockMode::AccessExclusive)?,
            [_] => return Err(error!(FEATURE_NOT_SUPPORTED, "DROP INDEX CONCURRENTLY does not support CASCADE")),
            _ => {
                let message = "DROP INDEX CONCURRENTLY does not support dropping multiple objects";
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}"));
            }
        }
    }
    let (mut removal, mut schemas) = (Removal::default(), Vec::new());
    for name in &drop.names {
        if drop.kind == ObjectKind::Schema {
            schemas.extend(add_schema(session, drop, name, &mut removal)?);
        } else if let Some(relation) = find(session, drop, name)? {
            let item = item(session, &relation, &name.name)?;
            removal.add(session, relation.table.id, item)?;
        }
    }
    removal.carry_out(session, drop.cascade)?;
    schemas.sort_unstable();
    schemas.dedup();
    schemas.into_iter().try_for_each(|id| session.delete(id))?;
    Ok(Tag::new(command))
}

/// The kind of what has this name: the relation, or one of its indexes.
pub(super) fn kind_of(relation: &Relation, name: &str) -> ObjectKind {
    match relation.table.kind {
        _ if relation.table.name != name => ObjectKind::Index,
        _ if relation.sequence.is_some() => ObjectKind::Sequence,
        TableKind::Stream { .. } => ObjectKind::Stream,
        TableKind::LiveView(_) => ObjectKind::LiveView,
        TableKind::View { .. } => ObjectKind::View,
        TableKind::Materialized { .. } => ObjectKind::MaterializedView,
        TableKind::Matcher(_) => ObjectKind::Matcher,
        TableKind::Table { .. } | TableKind::System | TableKind::Remote(_) => ObjectKind::Table,
    }
}

pub(super) fn wrong_kind(name: &ObjectName, wanted: ObjectKind) -> Error {
    let (article, noun) = noun(wanted);
    error!(WRONG_OBJECT_TYPE, "\"{}\" is not {article} {noun}", name.name).at(name.position)
}

fn add_schema(
    session: &mut Session,
    drop: &DropObjects,
    name: &ObjectName,
    removal: &mut Removal,
) -> Result<Option<ObjectId>> {
    let ObjectName { name, position, .. } = name;
    if is_system_schema(name) {
        let (name, reason) = (quote_identifier(name), "it is required by the database system");
        return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop schema {name} because {reason}"));
    }
    match session.lock_schema(name, LockMode::AccessExclusive)? {
        Some(id) => removal.add_schema(session, name).map(|()| Some(id)),
        None => session.skip_or_fail(drop.if_exists, no_schema(name).at(*position)).map(|()| None),
    }
}

/// Refuses what is only a part of something else.
fn item(session: &Session, relation: &Relation, name: &str) -> Result<Item> {
    let table = &relation.table;
    let (item, whole) = match table.indexes.iter().find(|index| index.name == name) {
        Some(index) if super::matcher::needs_index(table, index.id) => {
            (Item::Index(index.id), describe(session, table.id, Item::Whole)?)
        }
        Some(index) if is_constraint(index) => {
            (Item::Index(index.id), describe(session, table.id, Item::Constraint(index.id))?)
        }
        Some(index) => return Ok(Item::Index(index.id)),
        None => match session.context.catalog.identity_column(table.id) {
            Some((owner, position)) => (Item::Whole, describe(session, owner.id, Item::Column(position))?),
            None => return Ok(Item::Whole),
        },
    };
    let part = describe(session, table.id, item)?;
    Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop {part} because {whole} requires it")
        .with_hint(format!("You can drop {whole} instead.")))
}

/// Locks the named relation, or that of the named index. `None` if `IF EXISTS` skips it.
fn find(session: &mut Session, drop: &DropObjects, name: &ObjectName) -> Result<Option<Relation>> {
    if drop.cascade && drop.kind != ObjectKind::Index {
        let found = session.find_holder(name)?.filter(|it| kind_of(it, &name.name) == drop.kind).map(|it| it.table.id);
        if let Some(id) = found.filter(|id| session.context.require_owner(*id).is_ok()) {
            super::dataflow::still_users(session, id)?;
        }
    }
    let Some(relation) = session.lock_holder(name, LockMode::AccessExclusive)? else {
        if session.composite_type(name)?.is_some() {
            return Err(wrong_kind(name, drop.kind).with_hint("Use DROP TYPE to remove a type."));
        }
        let code = if drop.kind == ObjectKind::Index { SqlState::UNDEFINED_OBJECT } else { SqlState::UNDEFINED_TABLE };
        let error = Error::new(code, format!("{} \"{}\" does not exist", noun(drop.kind).1, name.name));
        let error = session.missing_schema(name).unwrap_or(error).at(name.position);
        return session.skip_or_fail(drop.if_exists, error).map(|()| None);
    };
    check_not_system(&relation.table)?;
    let kind = kind_of(&relation, &name.name);
    if kind != drop.kind {
        let (article, noun) = noun(kind);
        return Err(wrong_kind(name, drop.kind).with_hint(format!("Use {} to remove {article} {noun}.", command(kind))));
    }
    Ok(Some(relation))
}

fn command(kind: ObjectKind) -> &'static str {
    match kind {
        ObjectKind::Table => "DROP TABLE",
        ObjectKind::Index => "DROP INDEX",
        ObjectKind::Stream => "DROP STREAM",
        ObjectKind::LiveView => "DROP LIVE VIEW",
        ObjectKind::View => "DROP VIEW",
        ObjectKind::MaterializedView => "DROP MATERIALIZED VIEW",
        ObjectKind::Matcher => "DROP MATCHER",
        ObjectKind::Schema => "DROP SCHEMA",
        ObjectKind::Sequence => "DROP SEQUENCE",
    }
}

/// With its article.
fn noun(kind: ObjectKind) -> (&'static str, &'static str) {
    match kind {
        ObjectKind::Table => ("a", "table"),
        ObjectKind::Index => ("an", "index"),
        ObjectKind::Stream => ("a", "stream"),
        ObjectKind::LiveView => ("a", "live view"),
        ObjectKind::View => ("a", "view"),
        ObjectKind::MaterializedView => ("a", "materialized view"),
        ObjectKind::Matcher => ("a", "matcher"),
        ObjectKind::Schema => ("a", "schema"),
        ObjectKind::Sequence => ("a", "sequence"),
    }
}
