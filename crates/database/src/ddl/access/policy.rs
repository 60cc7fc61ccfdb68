//! `CREATE`, `ALTER` and `DROP POLICY`, and turning row-level security on and off.

use std::sync::Arc;

use weir_parser::ast::{ObjectName, PolicyAction, PolicyTerms};
use weir_plan::{ObjectId, Policy, Table, TableKind};
use weir_storage::LockMode;
use weir_types::{Privileges, Result, SqlState, error};

use super::subjects;
use crate::Severity;
use crate::catalog::{Access, EVERYONE, Object};
use crate::ddl::names::check_not_system;
use crate::ddl::view;
use crate::session::Session;

pub fn run(session: &mut Session, name: &str, table: &ObjectName, action: &PolicyAction) -> Result<()> {
    let if_exists = *action == PolicyAction::Drop { if_exists: true };
    match subjects::relation(session, table, false) {
        Ok(id) => session.context.require_owner(id)?,
        Err(error) if error.code == SqlState::INSUFFICIENT_PRIVILEGE => return Err(error),
        Err(missing) => return session.skip_or_fail(if_exists, missing),
    }
    let table = session.require_relation(table, LockMode::AccessExclusive)?.table;
    session.context.require_owner(table.id)?;
    check_not_system(&table)?;
    if !matches!(table.kind, TableKind::Table { .. }) {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{}\" is not a table", table.name));
    }
    let policy = match action {
        PolicyAction::Create { is_permissive, command, terms } => {
            let (id, name, command) = (session.new_id(), name.to_owned(), command.and_then(Privileges::named));
            let (is_permissive, roles) = (*is_permissive, vec![EVERYONE]);
            let blank = Policy { id, table: table.id, name, is_permissive, command, roles, using: None, check: None };
            with_terms(session, blank, &table, terms, true)?
        }
        PolicyAction::Alter(terms) => with_terms(session, find(session, &table, name)?, &table, terms, false)?,
        PolicyAction::Rename(to) => {
            check_free(session, &table, &to.name, None)?;
            Policy { name: to.name.clone(), ..find(session, &table, name)? }
        }
        PolicyAction::Drop { .. } => {
            return match find(session, &table, name) {
                Ok(policy) => session.delete(policy.id),
                Err(missing) if !if_exists => Err(missing),
                Err(_) => {
                    let message = format!("policy \"{name}\" for relation \"{}\" does not exist", table.name);
                    session.skip_or_fail(true, error!(UNDEFINED_OBJECT, "{message}"))
                }
            };
        }
    };
    check_free(session, &table, &policy.name, Some(policy.id))?;
    session.put(Object::Access(Access::Policy(Arc::new(policy))))
}

pub fn find(session: &Session, table: &Table, name: &str) -> Result<Policy> {
    let found = session.context.catalog.policies(table.id).find(|policy| policy.name == name);
    let missing = || error!(UNDEFINED_OBJECT, "policy \"{name}\" for table \"{}\" does not exist", table.name);
    found.map(|policy| Policy::clone(policy)).ok_or_else(missing)
}

/// The table is locked.
pub fn set_row_security(session: &mut Session, table: ObjectId, force: bool, on: bool) -> Result<()> {
    session.lock_rights(table)?;
    let mut rights = session.rights_of(table);
    *(if force { &mut rights.row_security.is_forced } else { &mut rights.row_security.is_enabled }) = on;
    session.put_rights(rights)
}

fn with_terms(
    session: &mut Session,
    mut policy: Policy,
    table: &Arc<Table>,
    terms: &PolicyTerms,
    is_new: bool,
) -> Result<Policy> {
    match policy.command {
        Some(Privileges::SELECT | Privileges::DELETE) if terms.check.is_some() => {
            return Err(match is_new {
                true => error!(SYNTAX_ERROR, "WITH CHECK cannot be applied to SELECT or DELETE"),
                false => error!(SYNTAX_ERROR, "only USING expression allowed for SELECT, DELETE"),
            });
        }
        Some(Privileges::INSERT) if terms.using.is_some() => {
            return Err(error!(SYNTAX_ERROR, "only WITH CHECK expression allowed for INSERT"));
        }
        _ => {}
    }
    if let Some(names) = &terms.roles {
        policy.roles = session.grantees(names)?;
    }
    if policy.roles.len() > 1 && policy.roles.contains(&EVERYONE) {
        let warning = error!(INVALID_PARAMETER_VALUE, "ignoring specified roles other than PUBLIC");
        session.report(Severity::Warning, warning.with_hint("All roles are members of the PUBLIC role."));
        policy.roles = vec![EVERYONE];
    }
    for (stored, written) in [(&mut policy.using, &terms.using), (&mut policy.check, &terms.check)] {
        if let Some(expr) = written {
            *stored = Some(view::settled(session, |env| weir_plan::define_policy(expr, table, env))?);
        }
    }
    Ok(policy)
}

fn check_free(session: &Session, table: &Table, name: &str, but: Option<ObjectId>) -> Result<()> {
    if session.context.catalog.policies(table.id).any(|policy| policy.name == name && Some(policy.id) != but) {
        return Err(error!(DUPLICATE_OBJECT, "policy \"{name}\" for table \"{}\" already exists", table.name));
    }
    Ok(())
}
