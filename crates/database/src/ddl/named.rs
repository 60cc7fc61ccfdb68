//! What the objects of Weir's own kinds share: finding, locking, naming and dropping one.

use weir_functions::Context;
use weir_parser::ast::{DropNamed, NamedKind, ObjectName};
use weir_plan::{ObjectId, is_temporary};
use weir_storage::LockMode;
use weir_types::{Error, Privileges, Result, error};

use super::dependency::{Item, Removal};
use super::names::{check_database, key_of};
use super::{dataflow, expectation};
use crate::Tag;
use crate::catalog::Object;
use crate::session::Session;

/// Those that decide what a text means.
const SETTINGS: [&str; 4] = ["search_path", "TimeZone", "DateStyle", "IntervalStyle"];

/// What `CREATE` is to do, now that it has the name.
pub(super) enum Claim {
    New,
    /// It is locked, and the current role owns it.
    Replace(ObjectId),
    Skip,
}

pub fn find(session: &Session, kind: NamedKind, name: &ObjectName) -> Result<Option<ObjectId>> {
    check_database(session, name)?;
    let (context, schemas) = (&session.context, schemas(session, name));
    if name.schema.is_some() {
        schemas.iter().try_for_each(|schema| context.require_schema(schema, Privileges::USAGE))?;
    }
    Ok(schemas.iter().find_map(|schema| context.catalog.named(kind, schema, &name.name)).map(Object::id))
}

pub fn lock(session: &mut Session, kind: NamedKind, name: &ObjectName, mode: LockMode) -> Result<Option<Object>> {
    loop {
        let Some(id) = find(session, kind, name)? else { return Ok(None) };
        if let Some(found) = session.context.catalog.expectation(id).filter(|_| mode == LockMode::AccessExclusive) {
            session.lock_by_id(found.table, expectation::TABLE_LOCK)?;
        }
        let locked = session.lock_object(id, mode)?;
        if find(session, kind, name)? == Some(id) {
            return Ok(locked);
        }
    }
}

pub fn missing(session: &Session, kind: NamedKind, name: &ObjectName) -> Error {
    let (error, schemas) =
        (error!(UNDEFINED_OBJECT, "{} \"{name}\" does not exist", kind.noun()), schemas(session, name));
    let known = session.context.catalog.all_named(kind).filter(|(_, own, _)| schemas.iter().any(|it| it == own));
    session
        .missing_schema(name)
        .or_else(|| super::text_search::refusal(session, kind, name))
        .unwrap_or_else(|| error.suggesting(&name.name, known.map(|(.., name)| name)))
}

pub(super) fn remove(session: &mut Session, drop: &DropNamed) -> Result<Tag> {
    let command = match drop.kind {
        NamedKind::Dataflow => "DROP DATAFLOW",
        NamedKind::Expectation => "DROP EXPECTATION",
        NamedKind::Job => "DROP JOB",
        NamedKind::Secret => "DROP SECRET",
        NamedKind::Connection => "DROP CONNECTION",
        NamedKind::Source => "DROP SOURCE",
        NamedKind::Sink => "DROP SINK",
        NamedKind::SearchConfiguration => "DROP TEXT SEARCH CONFIGURATION",
        NamedKind::SearchDictionary => "DROP TEXT SEARCH DICTIONARY",
        NamedKind::Token => "DROP TOKEN",
        NamedKind::Model => "DROP MODEL",
    };
    session.check_writable(command)?;
    if drop.kind == NamedKind::Dataflow {
        dataflow::check_outside_step(session, command)?;
    }
    let mut removal = Removal::default();
    for name in &drop.names {
        if let Some(found) = lock_to_change(session, drop.kind, name, drop.if_exists)? {
            removal.add(session, found.id(), Item::Whole)?;
        }
    }
    removal.carry_out(session, drop.cascade).map(|()| Tag::new(command))
}

/// `None` if `IF EXISTS` skips it.
pub(super) fn lock_to_change(
    session: &mut Session,
    kind: NamedKind,
    name: &ObjectName,
    if_exists: bool,
) -> Result<Option<Object>> {
    match lock(session, kind, name, LockMode::AccessExclusive)? {
        None => session.skip_or_fail(if_exists, missing(session, kind, name).at(name.position)).map(|()| None),
        found => Ok(found),
    }
}

/// Drops what an object has in storage, if it is of one of these kinds.
pub(super) fn discard(session: &mut Session, object: &Object) -> Result<()> {
    match object {
        Object::Dataflow(found) => dataflow::still(session, found)?,
        Object::Pipe(found) => return super::pipe::discard(session, found),
        Object::Expectation(found) => drop(session.lock_by_id(found.table, expectation::TABLE_LOCK)?),
        _ => {}
    }
    object.hidden_tables().into_iter().try_for_each(|id| session.storage().drop_table(id))
}

/// The schema for something new that runs in the background, and so outlasts the connection.
pub(super) fn lasting_schema(session: &mut Session, kind: NamedKind, name: &ObjectName) -> Result<String> {
    let schema = session.creation_schema(name)?;
    if is_temporary(&schema) {
        return Err(Error::unsupported(format_args!("a temporary {}", kind.noun())).at(name.position));
    }
    Ok(schema)
}

pub(super) fn claim_to_create(
    session: &mut Session,
    (kind, schema, name): (NamedKind, &str, &ObjectName),
    or_replace: bool,
    if_not_exists: bool,
) -> Result<Claim> {
    match claim(session, kind, schema, &name.name)? {
        Some(old) if or_replace => {
            session.context.require_owner(old)?;
            session.lock_object(old, LockMode::AccessExclusive)?;
            let Some(old) = session.context.catalog.named(kind, schema, &name.name) else { return Ok(Claim::New) };
            session.context.require_owner(old.id()).map(|()| Claim::Replace(old.id()))
        }
        Some(_) if if_not_exists => session.skip_or_fail(true, name_in_use(kind, &name.name)).map(|()| Claim::Skip),
        Some(_) => Err(name_in_use(kind, &name.name).at(name.position)),
        None => Ok(Claim::New),
    }
}

/// Takes the name that an object is to have from now on.
pub(super) fn claim_free(session: &mut Session, kind: NamedKind, schema: &str, name: &str) -> Result<()> {
    claim(session, kind, schema, name)?.map_or(Ok(()), |_| Err(name_in_use(kind, name)))
}

/// Locks a name, and gives the object that has it.
pub(super) fn claim(session: &mut Session, kind: NamedKind, schema: &str, name: &str) -> Result<Option<ObjectId>> {
    session.lock_schema(schema, LockMode::AccessShare)?;
    let key = key_of((kind.noun(), session.context.catalog.database, schema, name));
    session.storage().lock_key(key, LockMode::AccessExclusive)?;
    session.refresh_catalog();
    Ok(session.context.catalog.named(kind, schema, name).map(Object::id))
}

/// What must be kept with a text, for it to mean the same later.
pub fn text_settings(session: &mut Session) -> Vec<(String, String)> {
    SETTINGS.map(|name| (name.to_owned(), session.settings().value(name).to_owned())).into()
}

pub(super) fn name_in_use(kind: NamedKind, name: &str) -> Error {
    error!(DUPLICATE_OBJECT, "{} \"{name}\" already exists", kind.noun())
}

fn schemas(session: &Session, name: &ObjectName) -> Vec<String> {
    let context = &session.context;
    name.schema.as_ref().map_or_else(|| context.search_path(true), |schema| vec![context.schema(schema).to_owned()])
}
