//! `SHOW` and `SHOW CREATE`.

use std::sync::Arc;

use weir_parser::ast::{Commented, Ident, ObjectName};
use weir_storage::LockMode;
use weir_types::{Privileges, Result, Value};

use super::text_columns;
use crate::catalog::Object;
use crate::session::{Running, Session};
use crate::settings::{DEFINITIONS, Definition, is_identity, unrecognized};
use crate::{ResultColumn, Tag, ddl, stack, system};

pub fn columns(session: &Session, name: Option<&Ident>) -> Result<Arc<[ResultColumn]>> {
    let Some(Ident { name, .. }) = name else { return Ok(text_columns(&["name", "setting", "description"])) };
    let settings = session.context.settings.borrow();
    let (name, _) = settings.get(name).ok_or_else(|| unrecognized(name))?;
    Ok(text_columns(&[name]))
}

pub fn run(session: &Session, name: Option<&Ident>) -> Result<Running> {
    let settings = session.context.settings.borrow();
    let described =
        |setting: &Definition| [setting.name, settings.value(setting.name), setting.description].map(Value::from);
    let rows = match name {
        Some(name) => settings.get(&name.name).iter().map(|(_, value)| vec![Value::from(*value)]).collect(),
        None => {
            DEFINITIONS.iter().filter(|it| !is_identity(it.name)).map(|setting| described(setting).into()).collect()
        }
    };
    Ok(Running::showing(Tag::new("SHOW"), columns(session, name)?, rows))
}

pub fn create_columns() -> Arc<[ResultColumn]> {
    text_columns(&["create_statement"])
}

pub fn create(session: &mut Session, subject: &Commented) -> Result<Running> {
    let (id, ..) = stack::deep(|| ddl::comment::find(session, subject, LockMode::AccessShare))?;
    // `pg_catalog` does not have these, so they show only to those who see them in `sys`.
    match session.context.catalog.object(id) {
        Some(Object::Connection(_)) => session.context.require_owner_or(id, Privileges::USAGE)?,
        Some(Object::Pipe(_) | Object::Dataflow(_) | Object::Job(_) | Object::Model(_)) => {
            session.context.require_owner_or(id, Privileges::SELECT)?
        }
        Some(object @ (Object::Secret(_) | Object::Token(_))) if !session.is_shown(object) => {
            session.context.require_owner(id)?
        }
        _ => {}
    }
    let statements = system::show_create(session, id)? + &system::decisions_text(session, id)?;
    Ok(Running::showing(Tag::new("SHOW"), create_columns(), vec![vec![statements.into()]]))
}

pub fn table_columns() -> Arc<[ResultColumn]> {
    text_columns(&["schema", "name", "kind"])
}

pub fn tables(session: &Session, connection: &ObjectName) -> Result<Running> {
    Ok(Running::showing(Tag::new("SHOW"), table_columns(), crate::remote::show_tables(session, connection)?))
}
