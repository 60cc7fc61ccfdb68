//! `CREATE`, `ALTER` and `DROP EXTENSION`.

use weir_parser::ast::{ExtensionStatement, Ident, ObjectName};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, error};

use super::dependency::{Item, Removal};
use super::names::key_of;
use crate::catalog::{Extension, Object};
use crate::extensions::{self, AVAILABLE, is_built_in};
use crate::session::Session;
use crate::{Severity, Tag};

const LOCK: LockMode = LockMode::AccessExclusive;

pub fn run(session: &mut Session, statement: &ExtensionStatement) -> Result<Tag> {
    let command = match statement {
        ExtensionStatement::Create { .. } => "CREATE EXTENSION",
        ExtensionStatement::Update { .. } | ExtensionStatement::SetSchema { .. } => "ALTER EXTENSION",
        ExtensionStatement::Drop { .. } => "DROP EXTENSION",
    };
    session.check_writable(command)?;
    match statement {
        ExtensionStatement::Create { name, if_not_exists, schema, version } => {
            create(session, &name.name, *if_not_exists, schema.as_ref(), version.as_deref())
        }
        ExtensionStatement::Update { name, version } => update(session, &name.name, version.as_deref()),
        ExtensionStatement::SetSchema { name, schema } => relocate(session, &name.name, schema),
        ExtensionStatement::Drop { names, if_exists, cascade } => remove(session, names, *if_exists, *cascade),
    }?;
    Ok(Tag::new(command))
}

pub(super) fn require(session: &mut Session, name: &str) -> Result<Extension> {
    lock(session, name)?.ok_or_else(|| missing(name))
}

fn lock(session: &mut Session, name: &str) -> Result<Option<Extension>> {
    let key = key_of(("extension", session.context.catalog.database, name));
    session.storage().lock_key(key, LOCK)?;
    session.refresh_catalog();
    let Some(id) = session.context.catalog.extension(name).map(|found| found.id).filter(|id| !is_built_in(*id)) else {
        return Ok(session.context.catalog.extension(name).cloned());
    };
    session.lock_object(id, LOCK)?;
    Ok(session.context.catalog.extension(name).cloned())
}

fn missing(name: &str) -> Error {
    error!(UNDEFINED_OBJECT, "extension \"{name}\" does not exist")
}

fn create(
    session: &mut Session,
    name: &str,
    if_not_exists: bool,
    schema: Option<&Ident>,
    version: Option<&str>,
) -> Result<()> {
    if session.context.catalog.extension(name).is_some() || lock(session, name)?.is_some() {
        let exists = error!(DUPLICATE_OBJECT, "extension \"{name}\" already exists");
        if !if_not_exists {
            return Err(exists);
        }
        session.notice(exists.code, format!("{}, skipping", exists.message));
        return Ok(());
    }
    let Some(available) = extensions::find(name) else {
        let names: Vec<_> = AVAILABLE.iter().map(|available| available.name).collect();
        return Err(error!(FEATURE_NOT_SUPPORTED, "extension \"{name}\" is not available")
            .with_hint(format!("The extensions that are built in are: {}.", names.join(", "))));
    };
    if let Some(version) = version.filter(|version| *version != available.version) {
        let reason = format!("has no installation script nor update path for version \"{version}\"");
        return Err(error!(INVALID_PARAMETER_VALUE, "extension \"{name}\" {reason}"));
    }
    let schema = destination(session, name, schema)?;
    let lacking = available.lacking(&session.shared.functions);
    if !lacking.is_empty() {
        let notice = error!(SUCCESSFUL_COMPLETION, "extension \"{name}\" lacks some of its functions in Weir");
        session.report(Severity::Notice, notice.with_detail(format!("Missing: {}.", lacking.join(", "))));
    }
    let id = session.new_id();
    session.put(Object::Extension(Extension { id, schema, name: name.to_owned() }))?;
    super::comment::store(session, (id, 0), "pg_extension", available.about)
}

fn update(session: &mut Session, name: &str, wanted: Option<&str>) -> Result<()> {
    require(session, name)?;
    let version = extensions::find(name).map_or("", |available| available.version);
    if let Some(wanted) = wanted.filter(|wanted| *wanted != version) {
        let path = format!("from version \"{version}\" to version \"{wanted}\"");
        return Err(error!(INVALID_PARAMETER_VALUE, "extension \"{name}\" has no update path {path}"));
    }
    let message = format!("version \"{version}\" of extension \"{name}\" is already installed");
    session.notice(SqlState::SUCCESSFUL_COMPLETION, message);
    Ok(())
}

fn relocate(session: &mut Session, name: &str, schema: &Ident) -> Result<()> {
    let extension = require(session, name)?;
    let schema = destination(session, name, Some(schema))?;
    if extension.schema == schema {
        return Ok(());
    }
    if is_built_in(extension.id) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "extension \"{name}\" does not support SET SCHEMA"));
    }
    session.put(Object::Extension(Extension { schema, ..extension }))
}

fn remove(session: &mut Session, names: &[Ident], if_exists: bool, cascade: bool) -> Result<()> {
    let mut removal = Removal::default();
    for Ident { name, .. } in names {
        match lock(session, name)? {
            Some(found) if is_built_in(found.id) => {
                return Err(Error::unsupported(format_args!("dropping extension \"{name}\"")));
            }
            Some(found) => removal.add(session, found.id, Item::Whole)?,
            None => session.skip_or_fail(if_exists, missing(name))?,
        }
    }
    removal.carry_out(session, cascade)
}

fn destination(session: &mut Session, name: &str, schema: Option<&Ident>) -> Result<String> {
    let schema = schema.map(|schema| schema.name.clone());
    if let Some(system) = schema.clone().filter(|schema| schema == "pg_catalog") {
        return Ok(system);
    }
    let name = ObjectName { database: None, schema, name: name.to_owned(), position: 0 };
    session.creation_schema(&name).map_err(|mut error| {
        error.position = None;
        error
    })
}
