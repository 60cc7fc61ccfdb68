//! The statements that change roles, owners, privileges, policies and tokens. Each checks the current role's right to do so.
//!
//! | to | a transaction holds, until it ends |
//! |---|---|
//! | change a role or a membership | one lock for all roles |
//! | name a role as an owner, in a grant or in a policy | a shared lock on it, which keeps it from being dropped |
//! | change an object's rights | a lock that keeps the object from being dropped, and one on its rights |

mod default_rights;
mod grant;
mod membership;
mod owner;
mod policy;
mod rights;
mod role;
mod subjects;
pub mod token;

pub use default_rights::neutral;
pub use owner::change_owner;
pub use policy::{find as find_policy, set_row_security};
pub use role::lock_roles;
use weir_parser::ast::{AccessStatement, PolicyAction};
use weir_types::Result;

use crate::Tag;
use crate::session::Session;

pub fn run(session: &mut Session, statement: &AccessStatement) -> Result<Tag> {
    use AccessStatement as A;
    let command = command(statement);
    session.check_writable(command)?;
    match statement {
        A::CreateRole { name, options } => role::create(session, &name.name, options),
        A::AlterRole { role, options } => role::alter(session, role, options),
        A::RenameRole { name, to } => role::rename(session, &name.name, &to.name),
        A::RoleDefault { role, database, change } => {
            role::set_default(session, role.as_ref(), database.as_ref(), change)
        }
        A::DropRoles { roles, if_exists } => role::remove(session, roles, *if_exists),
        A::Membership(change) => membership::run(session, change),
        A::Privileges(objects, change) => grant::run(session, objects, change),
        A::DefaultPrivileges { roles, schemas, kind, change } => {
            default_rights::run(session, roles, schemas, *kind, change)
        }
        A::SetOwner(object, role) => owner::set(session, object, role),
        A::ReassignOwned { roles, to } => owner::reassign(session, roles, to),
        A::DropOwned { roles, cascade } => owner::drop_owned(session, roles, *cascade),
        A::Policy { name, table, action } => policy::run(session, &name.name, table, action),
    }?;
    Ok(Tag::new(command))
}

fn command(statement: &AccessStatement) -> &'static str {
    use weir_parser::ast::{GrantedKind, Owned};
    match statement {
        AccessStatement::CreateRole { .. } => "CREATE ROLE",
        AccessStatement::AlterRole { .. }
        | AccessStatement::RenameRole { .. }
        | AccessStatement::RoleDefault { .. } => "ALTER ROLE",
        AccessStatement::DropRoles { .. } => "DROP ROLE",
        AccessStatement::Membership(change) if change.grants => "GRANT ROLE",
        AccessStatement::Membership(_) => "REVOKE ROLE",
        AccessStatement::Privileges(_, change) if change.grants => "GRANT",
        AccessStatement::Privileges(..) => "REVOKE",
        AccessStatement::DefaultPrivileges { .. } => "ALTER DEFAULT PRIVILEGES",
        AccessStatement::SetOwner(Owned::Schema(_), _) => "ALTER SCHEMA",
        AccessStatement::SetOwner(Owned::Routine(GrantedKind::Functions, _), _) => "ALTER FUNCTION",
        AccessStatement::SetOwner(Owned::Routine(GrantedKind::Procedures, _), _) => "ALTER PROCEDURE",
        AccessStatement::SetOwner(Owned::Routine(..), _) => "ALTER ROUTINE",
        AccessStatement::SetOwner(Owned::Type { is_domain: true, .. }, _) => "ALTER DOMAIN",
        AccessStatement::SetOwner(Owned::Type { .. }, _) => "ALTER TYPE",
        AccessStatement::ReassignOwned { .. } => "REASSIGN OWNED",
        AccessStatement::DropOwned { .. } => "DROP OWNED",
        AccessStatement::Policy { action: PolicyAction::Create { .. }, .. } => "CREATE POLICY",
        AccessStatement::Policy { action: PolicyAction::Drop { .. }, .. } => "DROP POLICY",
        AccessStatement::Policy { .. } => "ALTER POLICY",
    }
}
