//! Secrets never reach a file. Stars stand for them there, and mean "what the server has". Where it has nothing, a
//! placeholder takes their place, which a secret may hold and a connection may not use.

use weir_parser::ast::{Federated, FederationStatement, NamedChange, NamedKind, ObjectName, OptionValue};
use weir_parser::{quote_identifier, quote_literal};
use weir_types::{Result, error};

use crate::catalog::{Object, Sealed, Setting};
use crate::federation::MASK;
use crate::session::Session;
use crate::system::{connection_option, qualified};

const PLACEHOLDER: &str = "weir-has-no-value-yet";

/// The statement that makes a secret or a connection, with no stars.
pub fn revealed(session: &Session, object: &Object) -> Option<String> {
    let name = object.schema_and_name().map(|(schema, name)| qualified(schema, name))?;
    let literal = |sealed| quote_literal(&open(session, sealed));
    let Object::Connection(connection) = object else {
        return Some(format!(
            "CREATE SECRET {name} AS {}",
            literal(&session.context.catalog.secret(object.id())?.value)
        ));
    };
    let options = connection.options.iter().map(|option| match &option.1 {
        Setting::Hidden { value, .. } => format!(", {} = {}", quote_identifier(&option.0), literal(value)),
        _ => format!(", {}", connection_option(&session.context.catalog, option)),
    });
    Some(format!("CREATE CONNECTION {name} WITH (type = '{}'{})", connection.kind, String::from_iter(options)))
}

/// Whether dropping the object would lose a secret value.
pub fn holds_one(session: &Session, object: &Object) -> bool {
    match object {
        Object::Secret(secret) => {
            session.shared.links.vault.open(&secret.value).ok().is_none_or(|it| it != PLACEHOLDER)
        }
        Object::Connection(it) => it.options.iter().any(|(_, setting)| matches!(setting, Setting::Hidden { .. })),
        _ => false,
    }
}

/// Puts what `target` has in place of a statement's stars. Only a superuser's values are taken, or may be given.
pub fn fill(statement: &mut FederationStatement, target: &Session, search_path: &[String]) -> Result<()> {
    let find = |kind, name: &ObjectName| {
        let mut schemas = name.schema.iter().chain(search_path.iter().filter(|_| name.schema.is_none()));
        schemas.find_map(|schema| target.context.catalog.named(kind, schema, &name.name))
    };
    let is_trusted = target.context.is_superuser();
    match statement {
        FederationStatement::Create { name, what: Federated::Secret(text), .. } => {
            if text.0 != MASK {
                return target.context.require_superuser("give a secret a value");
            }
            text.0 = match find(NamedKind::Secret, name) {
                Some(Object::Secret(secret)) if is_trusted => open(target, &secret.value),
                _ => PLACEHOLDER.to_owned(),
            };
        }
        FederationStatement::Create { name, what: Federated::Connection(options), .. }
        | FederationStatement::Alter { kind: NamedKind::Connection, name, change: NamedChange::Set(options), .. } => {
            let known = match find(NamedKind::Connection, name) {
                Some(Object::Connection(connection)) => &connection.options[..],
                _ => &[],
            };
            for option in options {
                let Some(OptionValue::Text(text)) = &mut option.value else { continue };
                *text = match known.iter().find(|(name, _)| *name == option.name.name) {
                    Some((_, Setting::Hidden { shown, value })) if is_trusted && shown == text => open(target, value),
                    Some((_, Setting::Hidden { shown, .. })) if !is_trusted && shown != text => {
                        return target.context.require_superuser("change a connection");
                    }
                    _ => text.replace(MASK, PLACEHOLDER),
                };
            }
        }
        _ => {}
    }
    Ok(())
}

/// Fails if one of the session's connections lacks a value.
pub fn check_connections(session: &Session) -> Result<()> {
    let catalog = &session.context.catalog;
    for connection in catalog.connections() {
        let name = qualified(&connection.schema, &connection.name);
        for (option, setting) in &connection.options {
            let (value, remedy) = match setting {
                Setting::Hidden { value, .. } => (value, format!("ALTER CONNECTION {name} SET ({option} = '...')")),
                Setting::Secret(id) if let Some(it) = catalog.secret(*id) => {
                    (&it.value, format!("CREATE OR REPLACE SECRET {} AS '...'", qualified(&it.schema, &it.name)))
                }
                _ => continue,
            };
            if open(session, value).contains(PLACEHOLDER) {
                return Err(error!(
                    OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "connection {name} needs a secret for its {option}, which the files leave out and this server lacks"
                )
                .with_hint(format!("Put {remedy} into a file outside the folder, and name that with --with.")));
            }
        }
    }
    Ok(())
}

/// The names of the session's secrets that have no value.
pub fn unset(session: &Session) -> Vec<String> {
    let all = session.context.catalog.all_named(NamedKind::Secret);
    all.filter(|(secret, ..)| !holds_one(session, secret)).map(|(_, schema, name)| qualified(schema, name)).collect()
}

/// One that the key does not open is as good as none.
fn open(session: &Session, sealed: &Sealed) -> String {
    session.shared.links.vault.open(sealed).unwrap_or_else(|_| PLACEHOLDER.to_owned())
}
