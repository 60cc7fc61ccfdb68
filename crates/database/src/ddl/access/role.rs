//! `CREATE`, `ALTER` and `DROP ROLE`.

use weir_parser::ast::{DefaultChange, Ident, RoleName, RoleOptions};
use weir_parser::quote_identifier;
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, Type, Value, error};

use super::owner::dependency_lines;
use super::{membership, token};
use crate::access::Verifier;
use crate::catalog::{Object, Role, SUPERUSER};
use crate::ddl::{database, defaults};
use crate::session::Session;

/// Names are locked by their hashes, so none is likely to share this key.
const ROLES_LOCK: u64 = 0;

/// One lock serves for all roles, so that two new memberships cannot close a circle between them.
pub fn lock_roles(session: &mut Session) -> Result<()> {
    session.storage().lock_key(ROLES_LOCK, LockMode::AccessExclusive)?;
    session.refresh_catalog();
    Ok(())
}

/// Tests `check` before the lock too, so that only those who may change a role can hold up the others.
pub(super) fn lock_if<T>(session: &mut Session, check: impl Fn(&Session) -> Result<T>) -> Result<T> {
    check(session)?;
    lock_roles(session)?;
    check(session)
}

pub(super) fn creates_roles(session: &Session) -> bool {
    session.context.is_superuser() || session.context.catalog.attributes(session.context.role()).creates_roles
}

pub fn create(session: &mut Session, name: &str, options: &RoleOptions) -> Result<()> {
    lock_if(session, |session| {
        let powers = [
            (options.superuser, "create superusers"),
            (options.replication, "create replication users"),
            (options.bypass_rls, "create bypassrls users"),
        ];
        let mut asked = powers.into_iter().filter(|(given, _)| *given == Some(true));
        asked.try_for_each(|(_, deed)| session.context.require_superuser(deed))?;
        require_creates_roles(session, " to create role")?;
        check_free(session, name)
    })?;
    let mut role = Role::new(session.new_id(), name);
    apply(session, &mut role, options)?;
    let id = role.id;
    session.put(Object::Role(role))?;
    for group in options.groups.iter().flatten() {
        membership::add(session, session.context.role_named(group)?.id, id, false, None)?;
    }
    change_members(session, id, options)
}

pub fn alter(session: &mut Session, name: &RoleName, options: &RoleOptions) -> Result<()> {
    let mut role = lock_if(session, |session| {
        let (context, role) = (&session.context, alterable(session, name)?);
        if role.attributes.is_superuser || options.superuser.is_some() {
            context.require_superuser("alter superuser roles or change superuser attribute")?;
        } else if role.attributes.replicates || options.replication.is_some() {
            context.require_superuser("alter replication roles or change replication attribute")?;
        } else if options.bypass_rls.is_some() {
            context.require_superuser("change bypassrls attribute")?;
        }
        let only_password =
            RoleOptions { password: Some(options.password.clone().flatten()), ..RoleOptions::default() };
        // A job or a dataflow may have been left behind by a token.
        if *options != only_password || role.id != context.role() || !session.peer.has_client() {
            require_creates_roles(session, "")?;
        }
        Ok(role.clone())
    })?;
    apply(session, &mut role, options)?;
    if role.id == SUPERUSER && !(role.attributes.is_superuser && role.attributes.logs_in) {
        return Err(first_superuser("taking SUPERUSER or LOGIN from", &role));
    }
    let id = role.id;
    session.put(Object::Role(role))?;
    change_members(session, id, options)
}

pub fn rename(session: &mut Session, name: &str, to: &str) -> Result<()> {
    let role = lock_if(session, |session| {
        let (context, role) = (&session.context, session.context.catalog.require_role(name)?);
        for (id, noun) in [(context.session_role(), "session"), (context.role(), "current")] {
            if id == role.id {
                return Err(error!(FEATURE_NOT_SUPPORTED, "{noun} user cannot be renamed"));
            }
        }
        check_not_reserved(name)?;
        check_free(session, to)?;
        if role.attributes.is_superuser {
            context.require_superuser("rename superusers")?;
        }
        require_creates_roles(session, " to rename role").map(|()| role.clone())
    })?;
    if role.id == SUPERUSER {
        return Err(first_superuser("renaming", &role));
    }
    session.put(Object::Role(Role { name: to.to_owned(), ..role }))
}

pub fn set_default(
    session: &mut Session,
    name: Option<&RoleName>,
    database: Option<&Ident>,
    change: &DefaultChange,
) -> Result<()> {
    let role = name.map(|name| alterable(session, name).map(|role| role.id).and_then(|_| session.share_role(name)));
    let role = role.transpose()?;
    let lock = |Ident { name, .. }: &Ident| -> Result<_> {
        Ok(database::lock(session, name, LockMode::AccessShare)?.ok_or_else(|| database::missing(name))?.id)
    };
    let database = database.map(lock).transpose()?;
    let context = &session.context;
    match (role, database) {
        (Some(role), _) if context.catalog.is_superuser(role) => context.require_superuser("alter superusers"),
        (Some(role), _) if role == context.role() => Ok(()),
        (Some(_), _) => require_creates_roles(session, ""),
        (None, Some(database)) => context.require_owner(database),
        (None, None) => context.require_superuser("alter settings globally"),
    }?;
    context.require_default(change)?;
    defaults::alter(session, database, role, change)
}

pub fn remove(session: &mut Session, names: &[RoleName], if_exists: bool) -> Result<()> {
    lock_if(session, |session| require_creates_roles(session, " to drop role"))?;
    for name in names {
        let RoleName::Named(name) = name else {
            return Err(error!(INVALID_PARAMETER_VALUE, "cannot use special role specifier in DROP ROLE"));
        };
        match session.context.catalog.require_role(name).cloned() {
            Ok(role) => remove_one(session, &role)?,
            Err(missing) => session.skip_or_fail(if_exists, missing)?,
        }
    }
    Ok(())
}

fn remove_one(session: &mut Session, role: &Role) -> Result<()> {
    let context = &session.context;
    for (id, noun) in [(context.role(), "current"), (context.session_role(), "session"), (context.login, "session")] {
        if id == role.id {
            return Err(error!(OBJECT_IN_USE, "{noun} user cannot be dropped"));
        }
    }
    if role.attributes.is_superuser {
        context.require_superuser("drop superusers")?;
    }
    if role.is_required() {
        let (name, reason) = (quote_identifier(&role.name), "it is required by the database system");
        return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "cannot drop role {name} because {reason}"));
    }
    session.lock_object(role.id, LockMode::AccessExclusive)?;
    token::revoke_all(session, role.id)?;
    let lines = dependency_lines(session, role.id)?;
    if !lines.is_empty() {
        let message = format!("role \"{}\" cannot be dropped because some objects depend on it", role.name);
        return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "{message}").with_detail(lines.join("\n")));
    }
    let members = session.context.catalog.roles().filter(|it| it.memberships.iter().any(|it| it.role == role.id));
    for mut member in members.cloned().collect::<Vec<_>>() {
        member.memberships.retain(|it| it.role != role.id);
        session.put(Object::Role(member))?;
    }
    defaults::forget(session, role.id)?;
    session.delete(role.id)
}

fn apply(session: &mut Session, role: &mut Role, options: &RoleOptions) -> Result<()> {
    let attributes = &mut role.attributes;
    for (flag, given) in [
        (&mut attributes.is_superuser, options.superuser),
        (&mut attributes.inherits, options.inherit),
        (&mut attributes.creates_roles, options.create_role),
        (&mut attributes.creates_databases, options.create_db),
        (&mut attributes.logs_in, options.login),
        (&mut attributes.replicates, options.replication),
        (&mut attributes.bypasses_policies, options.bypass_rls),
    ] {
        *flag = given.unwrap_or(*flag);
    }
    match options.connection_limit {
        Some(limit @ ..-1) => return Err(error!(INVALID_PARAMETER_VALUE, "invalid connection limit: {limit}")),
        limit => attributes.connection_limit = limit.unwrap_or(attributes.connection_limit),
    }
    if let Some(text) = &options.valid_until
        && let Value::TimestampTz(end) = Value::parse(text, Type::TIMESTAMPTZ, &session.context.locale)?
    {
        attributes.valid_until = Some(end);
    }
    if let Some(password) = &options.password {
        token::refuse_token_login(session, "set a password")?;
        role.verifier = password.as_deref().map(|password| verifier(session, password)).transpose()?.flatten();
    }
    Ok(())
}

/// A client may have made the verifier itself, so as not to send the password.
fn verifier(session: &mut Session, password: &str) -> Result<Option<String>> {
    if password.is_empty() {
        let notice = "empty string is not a valid password, clearing password";
        session.notice(SqlState::SUCCESSFUL_COMPLETION, notice.to_owned());
        return Ok(None);
    }
    let digest = password.strip_prefix("md5").filter(|digest| digest.len() == 32);
    if digest.is_some_and(|digest| digest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))) {
        return Err(Error::unsupported("a password in MD5 form").with_hint("Give the password, or a SCRAM verifier."));
    }
    Ok(Some(Verifier::parse(password).map_or_else(|| Verifier::new(password), Ok)?.to_string()))
}

fn change_members(session: &mut Session, role: weir_plan::ObjectId, options: &RoleOptions) -> Result<()> {
    for (names, is_admin) in [(&options.admins, true), (&options.members, false)] {
        for name in names.iter().flatten() {
            membership::add(session, role, session.context.role_named(name)?.id, is_admin, None)?;
        }
    }
    let mut leavers = options.leavers.iter().flatten();
    leavers.try_for_each(|name| membership::remove(session, role, session.context.role_named(name)?.id, false))
}

fn alterable<'a>(session: &'a Session, name: &RoleName) -> Result<&'a Role> {
    if let RoleName::Named(name) = name {
        check_not_reserved(name).map_err(|error| error.with_detail("Cannot alter reserved roles."))?;
    }
    session.context.role_named(name)
}

/// `deed` completes "permission denied".
fn require_creates_roles(session: &Session, deed: &str) -> Result<()> {
    if creates_roles(session) { Ok(()) } else { Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied{deed}")) }
}

fn check_free(session: &Session, name: &str) -> Result<()> {
    check_not_reserved(name)?;
    session
        .context
        .catalog
        .role(name)
        .map_or(Ok(()), |_| Err(error!(DUPLICATE_OBJECT, "role \"{name}\" already exists")))
}

fn check_not_reserved(name: &str) -> Result<()> {
    if name.starts_with("pg_") {
        return Err(error!(RESERVED_NAME, "role name \"{name}\" is reserved")
            .with_detail("Role names starting with \"pg_\" are reserved."));
    }
    Ok(())
}

fn first_superuser(doing: &str, role: &Role) -> Error {
    Error::unsupported(format_args!("{doing} role \"{}\"", role.name))
        .with_detail("It is the one that the library and the commands connect as.")
}
