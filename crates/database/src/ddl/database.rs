//! `CREATE`, `ALTER` and `DROP DATABASE`. Each is one commit, as any other DDL is.
//!
//! A database is locked by its name. Whoever connects holds that lock, shared, until the others can see the
//! connection; so none can appear while a database is being dropped or renamed.

use std::time::{Duration, Instant};

use weir_parser::ast::{DatabaseChange, DatabaseStatement, Ident, NamedOption, OptionValue, RoleName};
use weir_storage::{LockMode, SequenceId, TableId};
use weir_types::{Error, Interrupt, Result, SqlState, error, parse_bool};

use super::names::key_of;
use super::{defaults, hints};
use crate::catalog::{DatabaseEntry, MAIN, Object, PUBLIC, is_system_schema};
use crate::session::Session;
use crate::{Tag, homes};

/// How long other connections are given to leave, as in PostgreSQL: a client's last may still be on its way out.
const PATIENCE: Duration = Duration::from_secs(5);
/// It keeps two changes apart, and lets clients connect.
pub(super) const CHANGE: LockMode = LockMode::ShareUpdateExclusive;

const ALTERABLE: &[&str] = &["allow_connections", "connection_limit", "is_template", "tablespace"];
#[rustfmt::skip]
const OF_CREATE: &[&str] = &[
    "collation_version", "encoding", "icu_locale", "lc_collate", "lc_ctype", "locale", "locale_provider", "oid",
    "owner", "strategy", "template",
];

pub fn run(session: &mut Session, statement: &DatabaseStatement) -> Result<Tag> {
    let command = match statement {
        DatabaseStatement::Create { .. } => "CREATE DATABASE",
        DatabaseStatement::Alter { .. } => "ALTER DATABASE",
        DatabaseStatement::Drop { .. } => "DROP DATABASE",
    };
    session.check_writable(command)?;
    if !matches!(statement, DatabaseStatement::Alter { .. }) {
        session.check_outside_block(command)?;
    }
    match statement {
        DatabaseStatement::Create { name, options } => create(session, &name.name, options),
        DatabaseStatement::Alter { name, change } => alter(session, &name.name, change),
        DatabaseStatement::Drop { name, if_exists, force } => remove(session, &name.name, *if_exists, *force),
    }?;
    Ok(Tag::new(command))
}

/// The key that is locked for a database of this name.
pub fn lock_key(name: &str) -> u64 {
    key_of((MAIN, MAIN, name))
}

pub fn missing(name: &str) -> Error {
    error!(INVALID_CATALOG_NAME, "database \"{name}\" does not exist")
}

/// Locks the name, and gives the database that has it.
pub fn lock(session: &mut Session, name: &str, mode: LockMode) -> Result<Option<DatabaseEntry>> {
    session.storage().lock_key(lock_key(name), mode)?;
    session.refresh_catalog();
    Ok(session.context.catalog.database_named(name).cloned())
}

fn create(session: &mut Session, name: &str, options: &[NamedOption]) -> Result<()> {
    check_names(options, &[ALTERABLE, OF_CREATE])?;
    let mut entry = DatabaseEntry::new(session.new_id(), name, session.new_id().0, session.new_id());
    let owner = value(options, "owner").map_or(RoleName::CurrentUser, |name| RoleName::Named(name.to_owned()));
    entry.owner = session.share_role(&owner)?;
    set_options(&mut entry, options)?;
    check_text_options(session, options)?;
    check_template(session, value(options, "template").unwrap_or("template1"))?;
    claim(session, name)?;
    homes::furnish(session.storage(), &entry)?;
    session.put(Object::Database(entry))
}

fn alter(session: &mut Session, name: &str, change: &DatabaseChange) -> Result<()> {
    let mode = if matches!(change, DatabaseChange::Rename(_)) { LockMode::AccessExclusive } else { CHANGE };
    let mut entry = lock(session, name, mode)?.ok_or_else(|| missing(name))?;
    let is_own = entry.id == session.context.catalog.database;
    match change {
        DatabaseChange::Options(options) => {
            check_names(options, &[ALTERABLE])?;
            set_options(&mut entry, options)?;
            if !entry.allows_connections && is_own {
                return Err(error!(INVALID_PARAMETER_VALUE, "cannot disallow connections for current database"));
            }
            if !entry.allows_connections {
                check_not_main(&entry, "closing")?;
            }
        }
        DatabaseChange::Rename(to) => {
            claim(session, &to.name)?;
            if is_own {
                return Err(error!(FEATURE_NOT_SUPPORTED, "current database cannot be renamed"));
            }
            check_not_main(&entry, "renaming")?;
            wait_until_unused(session, &entry, false)?;
            entry.name.clone_from(&to.name);
        }
        DatabaseChange::Owner(role) => return super::access::change_owner(session, entry.id, role),
        DatabaseChange::Default(change) => return defaults::alter(session, Some(entry.id), None, change),
        DatabaseChange::RefreshCollationVersion => {
            session.notice(SqlState::SUCCESSFUL_COMPLETION, "version has not changed".to_owned());
            return Ok(());
        }
    }
    session.put(Object::Database(entry))
}

fn remove(session: &mut Session, name: &str, if_exists: bool, force: bool) -> Result<()> {
    let Some(entry) = lock(session, name, LockMode::AccessExclusive)? else {
        return session.skip_or_fail(if_exists, missing(name));
    };
    if entry.is_template {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot drop a template database"));
    }
    if entry.id == session.context.catalog.database {
        return Err(error!(OBJECT_IN_USE, "cannot drop the currently open database"));
    }
    check_not_main(&entry, "dropping")?;
    wait_until_unused(session, &entry, force)?;
    let contents = session.shared.homes.get(entry.id).ok_or_else(|| missing(name))?.catalog.load();
    contents.objects().into_iter().try_for_each(|object| super::named::discard(session, object))?;
    let store = session.shared.store.clone();
    let (common, transaction) = (session.shared.homes.global(), session.storage());
    // A live view's id is higher than those of its inputs, so it goes before them.
    for object in contents.objects().into_iter().rev() {
        let id = object.id();
        match object {
            _ if object.is_global() || common.object(id).is_some() => continue,
            Object::Relation(relation) if relation.sequence.is_some() => transaction.drop_sequence(SequenceId(id.0)),
            Object::Relation(relation) => {
                let tables = [TableId(id.0)].into_iter().chain(crate::delegate::hidden_tables(&relation.table));
                let mut tables = tables.chain(crate::transfer::idempotency::table(&store, id));
                tables.try_for_each(|table| transaction.drop_table(table))?;
            }
            _ => {}
        }
        transaction.delete_object(contents.storage_key(id))?;
    }
    defaults::forget(session, entry.id)?;
    session.delete(entry.id)
}

fn claim(session: &mut Session, name: &str) -> Result<()> {
    // Locking one that exists would hold up those who connect to it.
    if session.context.catalog.database_named(name).is_some()
        || lock(session, name, LockMode::AccessExclusive)?.is_some()
    {
        return Err(error!(DUPLICATE_DATABASE, "database \"{name}\" already exists"));
    }
    Ok(())
}

fn check_not_main(entry: &DatabaseEntry, doing: &str) -> Result<()> {
    if entry.id == MAIN {
        return Err(Error::unsupported(format_args!("{doing} database \"{}\"", entry.name))
            .with_detail("It is the one that the library and the commands open by default."));
    }
    Ok(())
}

fn wait_until_unused(session: &Session, entry: &DatabaseEntry, force: bool) -> Result<()> {
    let started = Instant::now();
    loop {
        let others = session.shared.peers.in_database(entry.id);
        let detail = match others.len() {
            0 => return Ok(()),
            1 => "There is 1 other session using the database.".to_owned(),
            count => format!("There are {count} other sessions using the database."),
        };
        if started.elapsed() >= PATIENCE {
            let error = error!(OBJECT_IN_USE, "database \"{}\" is being accessed by other users", entry.name);
            return Err(error.with_detail(detail));
        }
        others.iter().filter(|_| force).for_each(|peer| peer.interrupt.terminate());
        session.context.interrupt.check()?;
        std::thread::sleep(Interrupt::POLL);
    }
}

/// A new database starts empty, so that is how its template must be.
fn check_template(session: &mut Session, name: &str) -> Result<()> {
    let unknown = || error!(INVALID_CATALOG_NAME, "template database \"{name}\" does not exist");
    let template = lock(session, name, LockMode::AccessShare)?.ok_or_else(unknown)?;
    let contents = session.shared.homes.get(template.id).ok_or_else(unknown)?.catalog.load();
    let is_users = |object: &Object| match (object, object.schema_and_name()) {
        (_, Some((schema, _))) => !is_system_schema(schema) && !weir_plan::is_temporary(schema),
        (Object::Access(_), _) => !object.is_global() && !object.is_temporary(),
        (Object::Schema(schema), _) => {
            schema.id != PUBLIC && !is_system_schema(&schema.name) && !weir_plan::is_temporary(&schema.name)
        }
        _ => false,
    };
    if contents.schema("public") != Some(PUBLIC) || contents.objects().into_iter().any(is_users) {
        return Err(Error::unsupported(format_args!("copying the contents of template database \"{name}\""))
            .with_hint("Use TEMPLATE template0, and restore a dump into the new database."));
    }
    Ok(())
}

fn check_names(options: &[NamedOption], known: &[&[&str]]) -> Result<()> {
    for (index, NamedOption { name: Ident { name, position }, .. }) in options.iter().enumerate() {
        if !known.iter().any(|names| names.contains(&name.as_str())) {
            return Err(error!(SYNTAX_ERROR, "option \"{name}\" not recognized").at(*position));
        }
        if options[..index].iter().any(|earlier| earlier.name.name == *name) {
            return Err(error!(SYNTAX_ERROR, "conflicting or redundant options").at(*position));
        }
    }
    Ok(())
}

/// `None` if it is left to its default.
fn value<'a>(options: &'a [NamedOption], name: &str) -> Option<&'a str> {
    match &options.iter().find(|option| option.name.name == name)?.value {
        Some(OptionValue::Text(text)) => Some(text),
        _ => None,
    }
}

fn set_options(entry: &mut DatabaseEntry, options: &[NamedOption]) -> Result<()> {
    for (name, flag) in [("allow_connections", &mut entry.allows_connections), ("is_template", &mut entry.is_template)]
    {
        if let Some(text) = value(options, name) {
            *flag = parse_bool(text).ok_or_else(|| error!(SYNTAX_ERROR, "{name} requires a Boolean value"))?;
        }
    }
    if let Some(text) = value(options, "connection_limit") {
        let limit: i32 =
            text.parse().map_err(|_| error!(SYNTAX_ERROR, "connection_limit requires an integer value"))?;
        if limit < -1 {
            return Err(error!(INVALID_PARAMETER_VALUE, "invalid connection limit: {limit}"));
        }
        entry.connection_limit = limit;
    }
    if let Some(name) = value(options, "strategy").filter(|name| !matches!(&*plain(name), "wallog" | "filecopy")) {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid create database strategy \"{name}\"")
            .with_hint("Valid strategies are \"wal_log\", and \"file_copy\"."));
    }
    let tablespace = value(options, "tablespace").map(|name| Ident { name: name.to_owned(), position: 0 });
    hints::of_table(&[], tablespace.as_ref()).map(drop).map_err(|mut error| {
        error.position = None;
        error
    })
}

/// Every database is in UTF-8, orders text by its bytes, and classifies characters by Unicode.
fn check_text_options(session: &mut Session, options: &[NamedOption]) -> Result<()> {
    for NamedOption { name: Ident { name, position }, .. } in options {
        let Some(given) = value(options, name) else { continue };
        let (is_honoured, hint) = match (name.as_str(), &*plain(given)) {
            ("encoding", it) => (matches!(it, "utf8" | "unicode" | "6"), "The only encoding is UTF8."),
            ("lc_ctype", it) if it.ends_with("utf8") => continue,
            ("locale" | "lc_collate" | "lc_ctype", it) => {
                (matches!(it, "c" | "posix" | "cutf8"), "Text is ordered by its bytes: use \"C\" or \"C.UTF-8\".")
            }
            ("locale_provider", it) => (it == "libc", "The only provider is libc."),
            ("icu_locale" | "collation_version" | "oid", _) => (false, "Leave the option out."),
            _ => continue,
        };
        if !is_honoured {
            let option = name.to_uppercase();
            let error = Error::unsupported(format_args!("a database with {option} \"{given}\""));
            return Err(error.with_hint(hint).at(*position));
        }
    }
    if value(options, "lc_ctype").or(value(options, "locale")).is_some_and(|given| plain(given) != "cutf8") {
        session.notice(SqlState::SUCCESSFUL_COMPLETION, "the database will have LC_CTYPE \"C.UTF-8\"".to_owned());
    }
    Ok(())
}

/// Without case and punctuation, as such names are compared.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}
