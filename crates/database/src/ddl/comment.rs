//! `COMMENT ON`. A comment is an object of its own, which goes when its subject does.

use weir_parser::ast::{self, Commented, NamedKind};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Error, Result, error};

use super::{columns, constraint, database, drop, extension, function, named, no_schema, statistics};
use crate::Tag;
use crate::catalog::{Comment, Object, Relation, type_object};
use crate::session::Session;

/// It keeps the subject from being dropped, and two comments on it apart.
const LOCK: LockMode = LockMode::ShareUpdateExclusive;

pub fn run(session: &mut Session, ast::Comment { subject, text }: &ast::Comment) -> Result<Tag> {
    const COMMAND: &str = "COMMENT";
    session.check_writable(COMMAND)?;
    let (id, column, catalog) = find(session, subject, LOCK)?;
    let old = session.context.catalog.comments(id).filter(|old| old.column == column && old.catalog == catalog);
    Vec::from_iter(old.map(|old| old.id)).into_iter().try_for_each(|old| session.delete(old))?;
    if let Some(text) = text.as_ref().filter(|text| !text.is_empty()) {
        store(session, (id, column), catalog, text)?;
    } else if id == crate::catalog::PUBLIC {
        // With none at all, it would have the comment that it started with.
        store(session, (id, column), catalog, "")?;
    }
    Ok(Tag::new(COMMAND))
}

pub fn store(session: &mut Session, (subject, column): (ObjectId, i32), catalog: &str, text: &str) -> Result<()> {
    let (id, catalog, text) = (session.new_id(), catalog.to_owned(), text.to_owned());
    session.put(Object::Comment(Comment { id, subject, column, catalog, text }))
}

impl Session {
    /// Those on one column of the subject, or all.
    pub fn delete_comments(&mut self, subject: ObjectId, column: Option<i32>) -> Result<()> {
        let comments = self.context.catalog.comments(subject).filter(|it| column.is_none_or(|only| it.column == only));
        Vec::from_iter(comments.map(|comment| comment.id)).into_iter().try_for_each(|id| self.delete(id))
    }
}

/// Locks the subject. Gives its id, the number of the column if it is one, and the catalog that lists it.
pub fn find(session: &mut Session, subject: &Commented, mode: LockMode) -> Result<(ObjectId, i32, &'static str)> {
    Ok(match subject {
        Commented::Schema(name) => {
            (session.lock_schema(&name.name, mode)?.ok_or_else(|| no_schema(&name.name))?, 0, "pg_namespace")
        }
        Commented::Database(ast::Ident { name, .. }) => (
            database::lock(session, name, if mode == LOCK { database::CHANGE } else { mode })?
                .ok_or_else(|| database::missing(name))?
                .id,
            0,
            "pg_database",
        ),
        Commented::Statistics(name) => {
            (statistics::lock(session, name)?.ok_or_else(|| statistics::missing(name))?.id, 0, "pg_statistic_ext")
        }
        Commented::Named(kind, name) => {
            let found = named::lock(session, *kind, name, mode)?;
            let id = found.ok_or_else(|| named::missing(session, *kind, name).at(name.position))?.id();
            let view = match kind {
                NamedKind::Dataflow => "dataflows",
                NamedKind::Expectation => "expectations",
                NamedKind::Job => "jobs",
                NamedKind::Secret => "secrets",
                NamedKind::Connection => "connections",
                NamedKind::Source => "sources",
                NamedKind::Sink => "sinks",
                NamedKind::SearchConfiguration => "pg_ts_config",
                NamedKind::SearchDictionary => "pg_ts_dict",
                NamedKind::Token => "tokens",
                NamedKind::Model => "models",
            };
            (id, 0, view)
        }
        Commented::Extension(name) => (extension::require(session, &name.name)?.id, 0, "pg_extension"),
        Commented::Role(name) => (session.share_role(&ast::RoleName::Named(name.name.clone()))?, 0, "pg_authid"),
        Commented::Policy(table, name) => {
            let table = session.require_relation(table, mode)?.table;
            (super::access::find_policy(session, &table, &name.name)?.id, 0, "pg_policy")
        }
        Commented::Function(signature) => (function::lock(session, signature, mode)??.id, 0, "pg_proc"),
        Commented::DomainConstraint(domain, ast::Ident { name, .. }) => {
            let ty = session.share_type(domain)?;
            let rules = session.context.catalog.user_type(ObjectId(ty.oid())).and_then(|ty| ty.domain.as_ref());
            let check = rules.and_then(|rules| rules.checks.iter().find(|check| check.name == *name));
            let missing = || error!(UNDEFINED_OBJECT, "constraint \"{name}\" for domain {ty} does not exist");
            (check.ok_or_else(missing)?.id, 0, "pg_constraint")
        }
        Commented::Type(name) | Commented::Domain(name) => {
            let ty = session.bind(&[], |environment| weir_plan::resolve_type(name, environment))?;
            if matches!(subject, Commented::Domain(_)) && ty.underlying().is_none() {
                return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a domain", name.name));
            }
            let id = type_object(ty).ok_or_else(|| Error::unsupported("a comment on a built-in type"))?;
            let dropped = || error!(UNDEFINED_OBJECT, "type \"{}\" does not exist", name.name);
            (session.lock_object(id, mode)?.ok_or_else(dropped)?.id(), 0, "pg_type")
        }
        Commented::Column(table, column) => {
            if let Some(ty) = session.composite_type(table)? {
                let found = ty.ty.fields().unwrap_or_default().iter().position(|field| field.name == column.name);
                let missing =
                    || error!(UNDEFINED_COLUMN, "column \"{}\" of relation \"{table}\" does not exist", column.name);
                return Ok((ty.id(), found.ok_or_else(missing)? as i32 + 1, "pg_class"));
            }
            let Relation { table, sequence, .. } = session.require_relation(table, mode)?;
            if sequence.is_some() {
                return Err(error!(WRONG_OBJECT_TYPE, "cannot set comment on relation \"{}\"", table.name)
                    .with_detail("This operation is not supported for sequences."));
            }
            (table.id, columns::column_position(&table, column)? as i32 + 1, "pg_class")
        }
        Commented::Trigger(table, name) => {
            let table = session.require_relation(table, LOCK)?.table;
            (table.triggers[super::trigger::find(&table, name)?].id, 0, "pg_trigger")
        }
        Commented::Constraint(table, ast::Ident { name, .. }) => {
            let table = session.require_relation(table, mode)?.table;
            let missing =
                || error!(UNDEFINED_OBJECT, "constraint \"{name}\" for table \"{}\" does not exist", table.name);
            (constraint::find(&table, name).ok_or_else(missing)?, 0, "pg_constraint")
        }
        Commented::Relation(kind, name) => {
            let holder = match session.lock_holder(name, mode)? {
                Some(holder) => holder,
                None => session.require_relation(name, mode)?,
            };
            if drop::kind_of(&holder, &name.name) != *kind {
                return Err(drop::wrong_kind(name, *kind));
            }
            let index = holder.table.indexes.iter().find(|index| index.name == name.name);
            (index.map_or(holder.table.id, |index| index.id), 0, "pg_class")
        }
    })
}
