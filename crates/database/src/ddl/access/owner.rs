//! `OWNER TO`, `REASSIGN OWNED` and `DROP OWNED`, and what keeps a role from being dropped.

use std::sync::Arc;

use weir_parser::ast::{Owned, RoleName};
use weir_parser::quote_identifier;
use weir_plan::{ObjectId, Policy};
use weir_storage::LockMode;
use weir_types::{Privileges, Result, error};

use super::grant::best_grantor;
use super::{default_rights, subjects};
use crate::catalog::{Access, Acl, DatabaseEntry, DefaultRights, Grant, Object, Reach, Securable, is_system_schema};
use crate::ddl::dependency::{Item, Removal, describe};
use crate::ddl::names::check_not_system;
use crate::session::Session;

/// An error names this many of the objects that depend on a role, and counts the rest.
const LISTED: usize = 100;

pub fn set(session: &mut Session, object: &Owned, role: &RoleName) -> Result<()> {
    let id = match object {
        Owned::Schema(name) => subjects::schema(session, name),
        Owned::Routine(kind, signature) => subjects::routine(session, *kind, signature),
        Owned::Type { name, is_domain } => subjects::user_type(session, name, *is_domain),
    }?;
    session.context.require_owner(id)?;
    change_owner(session, id, role)
}

/// For `OWNER TO` on any kind of object.
pub fn change_owner(session: &mut Session, id: ObjectId, role: &RoleName) -> Result<()> {
    let role = session.share_role(role)?;
    if !session.lock_rights(id)? || session.context.catalog.owner(id) == role {
        return Ok(());
    }
    let catalog = &session.context.catalog;
    if let Some((table, _)) = catalog.sequence(id).and_then(|sequence| sequence.owner) {
        let (sequence, table) = (catalog.bare_name(id), catalog.bare_name(table));
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot change owner of sequence \"{sequence}\"")
            .with_detail(format!("Sequence \"{sequence}\" is linked to table \"{table}\".")));
    }
    let sequences: Vec<_> = catalog.owned_sequences(id).map(|(sequence, _)| sequence.table.id).collect();
    [id].into_iter().chain(sequences).try_for_each(|id| hand_over(session, id, role))
}

pub fn reassign(session: &mut Session, names: &[RoleName], to: &RoleName) -> Result<()> {
    let roles = own_roles(session, names, "reassign", "reassign ownership of")?;
    let heir = own_roles(session, std::slice::from_ref(to), "reassign", "")?[0];
    let catalog = session.context.catalog.clone();
    let is_theirs = |object: &&Object| roles.contains(&catalog.owner(object.id())) && !roles.contains(&heir);
    let owned = catalog.objects().into_iter().filter(|object| !matches!(object, Object::Expectation(_)));
    owned.filter(is_theirs).try_for_each(|object| hand_over(session, object.id(), heir))
}

/// Drops what the roles own in this database, and takes away what they have been granted in it and on databases.
pub fn drop_owned(session: &mut Session, names: &[RoleName], cascade: bool) -> Result<()> {
    let (mut removal, mut schemas) = (Removal::default(), Vec::new());
    for role in own_roles(session, names, "drop", "drop")? {
        super::token::revoke_all(session, role)?;
        let catalog = session.context.catalog.clone();
        for object in catalog.dependant_objects(role) {
            let Object::Access(access) = object else { continue };
            match access {
                Access::Rights(rights) if rights.owner != role => revoke_all(session, rights.subject, role)?,
                Access::Rights(rights) => match catalog.object(rights.subject) {
                    Some(Object::Schema(schema)) => {
                        let locked = session.lock_schema(&schema.name, LockMode::AccessExclusive)?;
                        if locked == Some(schema.id) {
                            removal.add_schema(session, &schema.name)?;
                            schemas.push(schema.id);
                        }
                    }
                    Some(object) if !object.is_global() => removal.add(session, object.id(), Item::Whole)?,
                    _ => {}
                },
                Access::Defaults(defaults) => leave_defaults(session, defaults, role)?,
                Access::Policy(policy) => leave_policy(session, policy, role)?,
            }
        }
    }
    removal.carry_out(session, cascade)?;
    schemas.into_iter().try_for_each(|id| session.delete(id))
}

/// What depends on a locked role: each thing in this database, and a count for each other database.
pub fn dependency_lines(session: &Session, role: ObjectId) -> Result<Vec<String>> {
    let (catalog, mut lines) = (&session.context.catalog, Vec::new());
    let owned = catalog.databases().filter(|entry| entry.owner == role);
    lines.extend(owned.map(|entry| format!("owner of database {}", quote_identifier(&entry.name))));
    for object in catalog.dependant_objects(role) {
        let Object::Access(access) = object else { continue };
        let names = |acl: &Acl| acl.roles().any(|named| named == role);
        match access {
            Access::Rights(rights) if rights.owner == role && rights.reach == Reach::Server => {}
            Access::Rights(rights) if rights.owner == role => {
                lines.push(format!("owner of {}", described(session, rights.subject)?));
            }
            Access::Rights(rights) => {
                let whole = rights.acl.iter().filter(|acl| names(acl)).map(|_| described(session, rights.subject));
                let columns = rights.columns.iter().filter(|(_, acl)| names(acl));
                for part in whole.chain(columns.map(|(at, _)| describe(session, rights.subject, Item::Column(*at)))) {
                    lines.push(format!("privileges for {}", part?));
                }
            }
            Access::Defaults(defaults) => {
                let relation = if defaults.role == role { "owner of" } else { "privileges for" };
                lines.push(format!("{relation} {}", defaults.describe(catalog)));
            }
            Access::Policy(policy) => lines.push(format!("target of {}", describe(session, policy.id, Item::Whole)?)),
        }
    }
    if lines.len() > LISTED {
        lines.splice(LISTED.., [format!("and {} other objects", lines.len() - LISTED)]);
    }
    for other in session.shared.homes.catalogs().iter().filter(|other| other.database != catalog.database) {
        let (count, name) =
            (other.dependant_objects(role).filter(|it| !it.is_global()).count(), other.bare_name(other.database));
        let noun = if count == 1 { "object" } else { "objects" };
        lines.extend((count > 0).then(|| format!("{count} {noun} in database {}", quote_identifier(name))));
    }
    Ok(lines)
}

/// Checks that the current role may give an object away, and does so.
fn hand_over(session: &mut Session, id: ObjectId, heir: ObjectId) -> Result<()> {
    if !session.lock_rights(id)? {
        return Ok(());
    }
    let (context, catalog) = (&session.context, session.context.catalog.clone());
    context.require_owner(id)?;
    context.require_member(heir)?;
    match catalog.object(id) {
        Some(Object::Relation(relation)) => check_not_system(&relation.table)?,
        Some(Object::Schema(schema)) if is_system_schema(&schema.name) => {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied: \"{}\" is a system schema", schema.name));
        }
        Some(Object::Schema(_)) => context.require(catalog.database, Privileges::CREATE)?,
        Some(Object::Database(_))
            if !context.is_superuser() && !catalog.attributes(context.role()).creates_databases =>
        {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to change owner of database"));
        }
        _ => {}
    }
    if let Some((schema, _)) = catalog.object(id).and_then(Object::schema_and_name).filter(|_| !context.is_superuser())
    {
        session.as_role(heir, |session| session.context.require_schema(schema, Privileges::CREATE))?;
    }
    let (mut rights, old) = (session.rights_of(id), catalog.owner(id));
    rights.acl.iter_mut().chain(rights.columns.values_mut()).for_each(|acl| acl.change_owner(old, heir));
    rights.owner = heir;
    session.put_rights(rights)?;
    let entry = catalog.database_entry(id).cloned();
    entry.map_or(Ok(()), |entry| session.put(Object::Database(DatabaseEntry { owner: heir, ..entry })))
}

/// `doing` is what cannot be done to the objects of a role that the system needs, if anything.
fn own_roles(session: &mut Session, names: &[RoleName], verb: &str, doing: &str) -> Result<Vec<ObjectId>> {
    let mut roles = Vec::new();
    for name in names {
        let (id, role) = (session.share_role(name)?, session.context.role_named(name)?);
        if !session.context.acts_as(id) {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to {verb} objects"));
        }
        if role.is_required() && !doing.is_empty() {
            let (name, reason) = (quote_identifier(&role.name), "they are required by the database system");
            let message = format!("cannot {doing} objects owned by role {name} because {reason}");
            return Err(error!(DEPENDENT_OBJECTS_STILL_EXIST, "{message}"));
        }
        roles.extend((!roles.contains(&id)).then_some(id));
    }
    Ok(roles)
}

/// A superuser takes away every grant to the role. Anyone else takes those that it could have made.
fn revoke_all(session: &mut Session, subject: ObjectId, role: ObjectId) -> Result<()> {
    if !session.lock_rights(subject)? {
        return Ok(());
    }
    let (catalog, user, mut rights) =
        (session.context.catalog.clone(), session.context.role(), session.rights_of(subject));
    let owner = catalog.owner(subject);
    for acl in rights.acl.iter_mut().chain(rights.columns.values_mut()) {
        let (grantor, _) = best_grantor(&catalog, user, owner, acl, Privileges::ALL);
        let is_doomed = |grant: &Grant| match catalog.is_superuser(user) {
            true => grant.grantee == role || grant.grantor == role,
            false => grant.grantee == role && grant.grantor == grantor,
        };
        acl.0.clone().into_iter().filter(is_doomed).try_for_each(|grant| acl.revoke(grant, owner, true, &catalog))?;
    }
    session.put_rights(rights)
}

fn leave_defaults(session: &mut Session, it: &DefaultRights, role: ObjectId) -> Result<()> {
    default_rights::edit(session, (it.role, it.schema, it.kind), |acl, _| {
        acl.0.retain(|grant| grant.grantee != role);
        if it.role == role {
            *acl = default_rights::neutral(it.role, it.schema, it.kind);
        }
        Ok(())
    })
}

/// A policy goes with the last of its roles.
fn leave_policy(session: &mut Session, policy: &Policy, role: ObjectId) -> Result<()> {
    session.lock_by_id(policy.table, LockMode::AccessExclusive)?;
    let Some(now) = session.context.catalog.policies(policy.table).find(|now| now.id == policy.id) else {
        return Ok(());
    };
    let mut policy = Policy::clone(now);
    policy.roles.retain(|named| *named != role);
    match policy.roles.is_empty() {
        true => session.delete(policy.id),
        false => session.put(Object::Access(Access::Policy(Arc::new(policy)))),
    }
}

fn described(session: &Session, id: ObjectId) -> Result<String> {
    let catalog = &session.context.catalog;
    let noun = match catalog.securable(id) {
        Some(Securable::Schema) => "schema",
        Some(Securable::Database) => "database",
        Some(Securable::Language) => "language",
        _ => return describe(session, id, Item::Whole),
    };
    Ok(format!("{noun} {}", quote_identifier(catalog.bare_name(id))))
}
