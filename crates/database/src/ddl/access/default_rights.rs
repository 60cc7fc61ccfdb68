//! `ALTER DEFAULT PRIVILEGES`. A role's list for all schemas takes the place of the built-in one, and its list for one
//! schema adds to that. A list that changes nothing is not kept.

use std::sync::Arc;

use weir_parser::ast::{GrantedKind, Ident, PrivilegeChange, RoleName};
use weir_plan::ObjectId;
use weir_storage::LockMode;
use weir_types::{Result, error};

use super::grant::{Change, noun};
use super::subjects::securable;
use crate::catalog::{Access, Acl, Catalog, DefaultRights, Grant, Object, Securable};
use crate::ddl::names::key_of;
use crate::ddl::no_schema;
use crate::session::Session;

pub fn run(
    session: &mut Session,
    roles: &[RoleName],
    schemas: &[Ident],
    written_kind: GrantedKind,
    written: &PrivilegeChange,
) -> Result<()> {
    let (change, kind) = (Change::new(session, written)?, securable(written_kind));
    if written.privileges.iter().any(|privilege| !privilege.columns.is_empty()) {
        return Err(error!(INVALID_GRANT_OPERATION, "default privileges cannot be set for columns"));
    }
    if kind == Securable::Schema && !schemas.is_empty() {
        return Err(error!(INVALID_GRANT_OPERATION, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS"));
    }
    let privileges = change.whole(kind.privileges(), noun(written_kind))?.unwrap_or(kind.privileges());
    let mut places = Vec::from_iter(schemas.is_empty().then_some(None));
    for Ident { name, .. } in schemas {
        places.push(Some(session.lock_schema(name, LockMode::AccessShare)?.ok_or_else(|| no_schema(name))?));
    }
    for name in roles.iter().chain(roles.is_empty().then_some(&RoleName::CurrentUser)) {
        let role = session.share_role(name)?;
        session.context.require_member(role)?;
        for schema in &places {
            edit(session, (role, *schema, kind), |acl, catalog| {
                change.apply(acl, Grant::plain(role, role, privileges), role, catalog)
            })?;
        }
    }
    Ok(())
}

/// Changes the list of a role for a schema, or for all, and a kind.
pub fn edit(
    session: &mut Session,
    (role, schema, kind): (ObjectId, Option<ObjectId>, Securable),
    change: impl FnOnce(&mut Acl, &Catalog) -> Result<()>,
) -> Result<()> {
    let key = key_of(("default rights", session.context.catalog.database, role));
    session.storage().lock_key(key, LockMode::AccessExclusive)?;
    session.refresh_catalog();
    let catalog = session.context.catalog.clone();
    let (old, neutral) = (find(&catalog, role, schema, kind), neutral(role, schema, kind));
    let mut acl = old.map_or_else(|| neutral.clone(), |old| old.acl.clone());
    change(&mut acl, &catalog)?;
    acl.0.sort();
    if acl == neutral {
        return old.map_or(Ok(()), |old| session.delete(old.id));
    }
    let id = old.map_or_else(|| session.new_id(), |old| old.id);
    session.put(Object::Access(Access::Defaults(Arc::new(DefaultRights { id, role, schema, kind, acl }))))
}

/// The list that changes nothing.
pub fn neutral(role: ObjectId, schema: Option<ObjectId>, kind: Securable) -> Acl {
    if schema.is_some() { Acl::default() } else { kind.first_acl(role) }
}

/// What a new object starts with. `None` is the built-in list.
pub fn first_acl(catalog: &Catalog, owner: ObjectId, schema: Option<ObjectId>, kind: Securable) -> Option<Acl> {
    let mut acl = find(catalog, owner, None, kind).map_or_else(|| kind.first_acl(owner), |all| all.acl.clone());
    let own = schema.and_then(|schema| find(catalog, owner, Some(schema), kind));
    own.iter().flat_map(|own| &own.acl.0).for_each(|grant| acl.merge(*grant));
    acl.0.sort();
    Some(acl).filter(|acl| *acl != kind.first_acl(owner))
}

fn find(catalog: &Catalog, role: ObjectId, schema: Option<ObjectId>, kind: Securable) -> Option<&DefaultRights> {
    catalog.default_rights().find(|it| (it.role, it.schema, it.kind) == (role, schema, kind))
}
