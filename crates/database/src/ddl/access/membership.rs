//! `GRANT` and `REVOKE` of roles. A membership is kept with the member.

use weir_parser::ast::MembershipChange;
use weir_plan::ObjectId;
use weir_types::{Error, Result, SqlState, error};

use super::role::{creates_roles, lock_if};
use crate::Severity;
use crate::catalog::role::DATABASE_OWNER;
use crate::catalog::{Membership, Object, Role};
use crate::session::Session;

pub fn run(session: &mut Session, change: &MembershipChange) -> Result<()> {
    let (roles, members, grantor) = lock_if(session, |session| {
        let id = |name| session.context.role_named(name).map(|role| role.id);
        let grantor = change.grantor.as_ref().map(id).transpose()?;
        let members = change.members.iter().map(id).collect::<Result<Vec<_>>>()?;
        let roles = change.roles.iter().map(|name| {
            let role = session.context.catalog.require_role(&name.name)?.id;
            require_admin(session, role).map(|()| role)
        });
        Ok((roles.collect::<Result<Vec<_>>>()?, members, grantor))
    })?;
    for (role, member) in roles.iter().flat_map(|role| members.iter().map(move |member| (*role, *member))) {
        match change.grants {
            true => add(session, role, member, change.admin_option, grantor)?,
            false => remove(session, role, member, change.admin_option)?,
        }
    }
    Ok(())
}

/// The caller has locked the roles.
pub fn add(
    session: &mut Session,
    role: ObjectId,
    member: ObjectId,
    is_admin: bool,
    grantor: Option<ObjectId>,
) -> Result<()> {
    require_admin(session, role)?;
    let (catalog, user) = (session.context.catalog.clone(), session.context.role());
    let [role_name, member_name] = [role, member].map(|id| catalog.role_name(id));
    if role == DATABASE_OWNER {
        return Err(error!(INVALID_GRANT_OPERATION, "role \"{role_name}\" cannot have explicit members"));
    }
    if member == DATABASE_OWNER {
        return Err(error!(INVALID_GRANT_OPERATION, "role \"{member_name}\" cannot be a member of any role"));
    }
    if grantor.is_some_and(|grantor| grantor != user) {
        session.context.require_superuser("set grantor")?;
    }
    if catalog.groups(role, false).contains(&member) {
        return Err(error!(INVALID_GRANT_OPERATION, "role \"{role_name}\" is a member of role \"{member_name}\""));
    }
    let (mut changed, new) = (copy(session, member)?, Membership { role, grantor: grantor.unwrap_or(user), is_admin });
    match changed.memberships.iter_mut().find(|known| known.role == role) {
        Some(known) if known.is_admin || !is_admin => {
            let notice = format!("role \"{member_name}\" is already a member of role \"{role_name}\"");
            session.notice(SqlState::SUCCESSFUL_COMPLETION, notice);
            return Ok(());
        }
        Some(known) => *known = new,
        None => changed.memberships.push(new),
    }
    session.put(Object::Role(changed))
}

/// The caller has locked the roles.
pub fn remove(session: &mut Session, role: ObjectId, member: ObjectId, is_admin_only: bool) -> Result<()> {
    let mut changed = copy(session, member)?;
    let Some(place) = changed.memberships.iter().position(|known| known.role == role) else {
        let (member, role) = (&changed.name, session.context.catalog.role_name(role));
        session.report(Severity::Warning, error!(WARNING, "role \"{member}\" is not a member of role \"{role}\""));
        return Ok(());
    };
    changed.memberships[place].is_admin = false;
    if !is_admin_only {
        changed.memberships.remove(place);
    }
    session.put(Object::Role(changed))
}

pub fn require_admin(session: &Session, role: ObjectId) -> Result<()> {
    let catalog = &session.context.catalog;
    if catalog.is_superuser(role) {
        return session.context.require_superuser("alter superusers");
    }
    if !creates_roles(session) && !catalog.is_admin(session.context.role(), role) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "must have admin option on role \"{}\"", catalog.role_name(role)));
    }
    Ok(())
}

fn copy(session: &Session, role: ObjectId) -> Result<Role> {
    session.context.catalog.role_by_id(role).cloned().ok_or_else(|| Error::internal("a locked role is gone"))
}
