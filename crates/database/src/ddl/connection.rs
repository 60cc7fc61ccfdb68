//! `CREATE` and `ALTER` of secrets and connections. Whoever defines either can send a password anywhere, so it takes a
//! superuser.

use std::sync::Arc;

use weir_link::Connector;
use weir_parser::ast::{NamedChange, NamedKind, NamedOption, ObjectName, OptionValue};
use weir_plan::ObjectId;
use weir_types::{Error, Result, error};

use super::dependency::{Item, describe};
use super::named;
use crate::catalog::{ConnectionEntry, Object, Secret, Setting};
use crate::federation::MASK;
use crate::options::OptionList;
use crate::session::Session;
use crate::settings::object_name;

/// Far above any password, key or URL.
const LONGEST_VALUE: usize = 64 << 10;
const EXCHANGE: &str = "exchange";

pub(super) fn create_secret(session: &mut Session, (id, schema, name): Place, text: &str) -> Result<()> {
    check_value(text)?;
    let value = session.shared.links.vault.seal(text)?;
    session.put(Object::Secret(Arc::new(Secret { id, schema, name, value })))
}

/// An object's id, schema and name.
pub(super) type Place = (ObjectId, String, String);

pub(super) fn create(session: &mut Session, (id, schema, name): Place, options: &[NamedOption]) -> Result<()> {
    let kind = match options.iter().find(|option| option.name.name == "type") {
        Some(NamedOption { name, value: Some(OptionValue::Text(kind)) }) => {
            session.shared.links.connector(kind).map_err(|error| error.at(name.position))?.kind()
        }
        _ => return Err(error!(INVALID_PARAMETER_VALUE, "option \"type\" is required")),
    };
    let catalog = &session.context.catalog;
    if let Some(user) = catalog.dependant_objects(id).find(|it| !matches!(it, Object::Access(_)))
        && catalog.connection(id).is_some_and(|old| old.kind != kind)
    {
        return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot change the type of connection \"{name}\"")
            .with_detail(format!("{} depends on it.", describe(session, user.id(), Item::Whole)?)));
    }
    set(session, ConnectionEntry { id, schema, name, kind: kind.to_owned(), options: Vec::new() }, options)
}

pub(super) fn alter(session: &mut Session, old: &ConnectionEntry, change: &NamedChange) -> Result<()> {
    session.context.require_superuser("change a connection")?;
    let mut new = old.clone();
    let (NamedChange::Set(options) | NamedChange::Reset(options)) = change else { return Ok(()) };
    if let Some(kind) = options.iter().find(|option| option.name.name == "type") {
        return Err(Error::unsupported("altering the type of a connection").at(kind.name.position));
    }
    if let NamedChange::Set(_) = change {
        return set(session, new, options);
    }
    OptionList::parameters(options, &known(&**session.shared.links.connector(&new.kind)?))?;
    new.options.retain(|(name, _)| options.iter().all(|option| option.name.name != *name));
    set(session, new, &[])
}

/// Stores the connection with these options too, once it has been seen to work.
fn set(session: &mut Session, mut entry: ConnectionEntry, options: &[NamedOption]) -> Result<()> {
    let connector = session.shared.links.connector(&entry.kind)?.clone();
    OptionList::parameters(options, &known(&*connector))?;
    for option in options.iter().filter(|option| option.name.name != "type") {
        let setting = setting(session, &*connector, option).map_err(|error| error.at(option.name.position))?;
        match entry.options.iter_mut().find(|(name, _)| *name == option.name.name) {
            Some((_, old)) => *old = setting,
            None => entry.options.push((option.name.name.clone(), setting)),
        }
    }
    let id = entry.id;
    session.put(Object::Connection(Arc::new(entry)))?;
    if session.shared.links.original.get().is_some() {
        return Ok(());
    }
    let linked = session.shared.links.get(&session.context.catalog, id)?;
    linked.link.test(&session.context.interrupt).map_err(|error| linked.blame(error))
}

fn known(connector: &dyn Connector) -> Vec<&'static str> {
    [&["type", "url", "timeout"], connector.options()].concat()
}

fn setting(session: &Session, connector: &dyn Connector, option: &NamedOption) -> Result<Setting> {
    let name = option.name.name.as_str();
    let text = match &option.value {
        Some(OptionValue::Secret(secret)) if !matches!(name, EXCHANGE | "timeout") => {
            let found = named::find(session, NamedKind::Secret, secret)?;
            return found.map(Setting::Secret).ok_or_else(|| named::missing(session, NamedKind::Secret, secret));
        }
        Some(OptionValue::Text(text)) => text,
        _ => return Err(error!(SYNTAX_ERROR, "{name} requires a single value")),
    };
    check_value(text)?;
    let shown = match name {
        EXCHANGE => return exchange(session, &object_name(text)?),
        "url" => connector.masked_url(text),
        _ => connector.secret_options().contains(&name).then(|| MASK.to_owned()),
    };
    Ok(match shown {
        Some(shown) => Setting::Hidden { shown, value: session.shared.links.vault.seal(text)? },
        None => Setting::Plain(text.clone()),
    })
}

fn exchange(session: &Session, name: &ObjectName) -> Result<Setting> {
    let found = named::find(session, NamedKind::Connection, name)?;
    match found.and_then(|id| session.context.catalog.connection(id)) {
        Some(files) if files.kind == "files" => Ok(Setting::Connection(files.id)),
        Some(_) => Err(error!(WRONG_OBJECT_TYPE, "connection \"{name}\" is not of type files")),
        None => Err(named::missing(session, NamedKind::Connection, name)),
    }
}

fn check_value(text: &str) -> Result<()> {
    if text.len() > LONGEST_VALUE {
        return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a secret or an option can be at most {LONGEST_VALUE} bytes long"));
    }
    if text.contains(MASK) {
        return Err(error!(INVALID_PARAMETER_VALUE, "the value has stars where a secret belongs")
            .with_hint("SHOW CREATE leaves secrets out. Put the real one back."));
    }
    Ok(())
}
