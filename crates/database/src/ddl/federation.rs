//! What the DDL of secrets, connections, sources and sinks shares: names, owners, and who may define which.

use std::sync::Arc;

use weir_parser::ast::{Federated, FederationStatement, NamedChange, NamedKind};
use weir_types::{Error, Result};

use super::named::{self, Claim};
use super::{connection, pipe};
use crate::Tag;
use crate::catalog::{Duty, Object};
use crate::session::Session;

pub fn run(session: &mut Session, statement: &FederationStatement) -> Result<Tag> {
    let command = command(statement);
    session.check_writable(command)?;
    match statement {
        FederationStatement::Create { name, or_replace, if_not_exists, what } => {
            let kind = what.kind();
            if matches!(kind, NamedKind::Secret | NamedKind::Connection) {
                session.context.require_superuser(&format!("create a {}", kind.noun()))?;
            }
            let schema = named::lasting_schema(session, kind, name)?;
            let id = match named::claim_to_create(session, (kind, &schema, name), *or_replace, *if_not_exists)? {
                Claim::Skip => return Ok(Tag::new(command)),
                Claim::New => session.new_id(),
                Claim::Replace(id) => id,
            };
            let place = (id, schema, name.name.clone());
            match what {
                Federated::Secret(text) => connection::create_secret(session, place, &text.0),
                Federated::Connection(options) => connection::create(session, place, options),
                Federated::Source(definition) => pipe::create(session, place, Duty::Source, definition),
                Federated::Sink(definition) => pipe::create(session, place, Duty::Sink, definition),
            }?;
        }
        FederationStatement::Alter { kind, name, if_exists, change } => {
            if let Some(old) = named::lock_to_change(session, *kind, name, *if_exists)? {
                alter(session, *kind, old, change)?;
            }
        }
    }
    Ok(Tag::new(command))
}

pub(super) fn alter(session: &mut Session, kind: NamedKind, mut object: Object, change: &NamedChange) -> Result<()> {
    let (schema, name) = match (&object, change) {
        (_, NamedChange::Owner(role)) => return super::access::change_owner(session, object.id(), role),
        (_, NamedChange::Rename(_) | NamedChange::Schema(_)) => parts(&mut object)?,
        (Object::Pipe(old), _) => return pipe::alter(session, old, change),
        (Object::Connection(old), _) => return connection::alter(session, old, change),
        _ => return Err(Error::internal("the object has no such change")),
    };
    match change {
        NamedChange::Schema(to) if to.name == *schema => return Ok(()),
        NamedChange::Schema(to) => *schema = super::schema::destination(session, (schema, name), to)?,
        NamedChange::Rename(to) => name.clone_from(&to.name),
        _ => {}
    }
    named::claim_free(session, kind, schema, name)?;
    session.put(object)
}

/// Its schema and its name.
fn parts(object: &mut Object) -> Result<(&mut String, &mut String)> {
    match object {
        Object::Secret(secret) => Ok(Arc::make_mut(secret)).map(|it| (&mut it.schema, &mut it.name)),
        Object::Connection(connection) => Ok(Arc::make_mut(connection)).map(|it| (&mut it.schema, &mut it.name)),
        Object::Search(it) => Ok(Arc::make_mut(it)).map(|it| (&mut it.schema, &mut it.name)),
        Object::Pipe(pipe) => Ok(Arc::make_mut(pipe)).map(|it| (&mut it.schema, &mut it.name)),
        Object::Model(model) => Ok(Arc::make_mut(model)).map(|it| (&mut it.schema, &mut it.name)),
        Object::Token(token) => Ok(Arc::make_mut(token)).map(|it| (&mut it.schema, &mut it.name)),
        _ => Err(Error::internal("the object is of another kind")),
    }
}

fn command(statement: &FederationStatement) -> &'static str {
    let (kind, verb) = match statement {
        FederationStatement::Create { what, .. } => (what.kind(), 0),
        FederationStatement::Alter { kind, .. } => (*kind, 1),
    };
    let commands = match kind {
        NamedKind::Secret => ["CREATE SECRET", "ALTER SECRET"],
        NamedKind::Source => ["CREATE SOURCE", "ALTER SOURCE"],
        NamedKind::Sink => ["CREATE SINK", "ALTER SINK"],
        _ => ["CREATE CONNECTION", "ALTER CONNECTION"],
    };
    commands[verb]
}
