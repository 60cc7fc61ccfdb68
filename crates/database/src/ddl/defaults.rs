//! The settings that new connections start with: `SET` and `RESET` in `ALTER DATABASE` and `ALTER ROLE`.

use weir_parser::ast::{DefaultChange, Set};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::Result;

use super::names::key_of;
use crate::catalog::{Defaults, Object};
use crate::session::Session;
use crate::settings::{Settings, unrecognized};

/// `None` stands for every database, or every role. The caller keeps those that it names from being dropped.
pub fn alter(
    session: &mut Session,
    database: Option<ObjectId>,
    role: Option<ObjectId>,
    change: &DefaultChange,
) -> Result<()> {
    session.storage().lock_key(key_of(("defaults", database, role)), LockMode::AccessExclusive)?;
    session.refresh_catalog();
    let old = session.context.catalog.defaults().find(|it| (it.database, it.role) == (database, role)).cloned();
    let mut values = old.as_ref().map(|old| old.values.clone()).unwrap_or_default();
    let current = |settings: &Settings, name: &str| {
        settings.get(name).map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or_else(|| unrecognized(name))
    };
    let added = match change {
        DefaultChange::Reset(None) => {
            values.clear();
            None
        }
        DefaultChange::Set(Set { name, values: given, .. }) if !given.is_empty() => {
            let mut trial = Settings::default();
            trial.set_list(&name.name, given, false)?;
            Some(current(&trial, &name.name)?)
        }
        DefaultChange::FromCurrent(name) => Some(current(session.settings(), &name.name)?),
        DefaultChange::Reset(Some(name)) | DefaultChange::Set(Set { name, .. }) => {
            Settings::default().set(&name.name, None, false)?;
            values.retain(|(known, _)| !known.eq_ignore_ascii_case(&name.name));
            None
        }
    };
    if let Some((name, value)) = added {
        match values.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => *old = value,
            None => values.push((name, value)),
        }
    }
    match (old.map(|old| old.id), values.is_empty()) {
        (None, true) => Ok(()),
        (Some(id), true) => session.delete(id),
        (id, false) => {
            let id = id.unwrap_or_else(|| session.new_id());
            session.put(Object::Defaults(Defaults { id, database, role, values }))
        }
    }
}

/// Removes those of a database or role that is being dropped.
pub fn forget(session: &mut Session, dropped: ObjectId) -> Result<()> {
    let doomed = session.context.catalog.defaults().filter(|it| [it.database, it.role].contains(&Some(dropped)));
    Vec::from_iter(doomed.map(|defaults| defaults.id)).into_iter().try_for_each(|id| session.delete(id))
}
