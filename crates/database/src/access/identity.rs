//! Who a connection is. Three roles matter: the one that logged in, the session user that a superuser may put in its
//! place, and the current role, whose rights count. The last two are settings, and so follow transactions.

use std::sync::atomic::Ordering::Relaxed;

use weir_parser::ast::RoleName;
use weir_plan::ObjectId;
use weir_types::{Privileges, Result, error};

use crate::catalog::{Role, SUPERUSER};
use crate::session::{Session, SessionContext};
use crate::settings::{ROLE, SESSION_AUTHORIZATION, Settings};

impl SessionContext {
    /// The role whose rights count now.
    pub fn role(&self) -> ObjectId {
        self.definer.or_else(|| self.effective().role).unwrap_or(SUPERUSER)
    }

    pub fn session_role(&self) -> ObjectId {
        self.effective().session_role.unwrap_or(SUPERUSER)
    }

    pub fn is_superuser(&self) -> bool {
        self.catalog.is_superuser(self.role())
    }

    pub fn acts_as(&self, role: ObjectId) -> bool {
        self.catalog.acts_as(self.role(), role)
    }

    /// `PUBLIC` is no role.
    pub fn role_named(&self, name: &RoleName) -> Result<&Role> {
        self.catalog.require_role(match name {
            RoleName::Named(name) => name,
            RoleName::CurrentUser => self.catalog.role_name(self.role()),
            RoleName::SessionUser => self.catalog.role_name(self.session_role()),
            RoleName::Public => "public",
        })
    }

    /// Sets or resets `role` or `session_authorization`. False for any other setting.
    pub fn set_identity(&self, setting: &str, value: Option<&str>, local: bool) -> Result<bool> {
        let Some(setting) = [ROLE, SESSION_AUTHORIZATION].into_iter().find(|it| it.eq_ignore_ascii_case(setting))
        else {
            return Ok(false);
        };
        if self.definer.is_some() {
            let message = format!("cannot set parameter \"{setting}\" within security-definer function");
            return Err(error!(INSUFFICIENT_PRIVILEGE, "{message}"));
        }
        let (catalog, mut session) = (&self.catalog, self.session_role());
        let find = |name: &str| {
            catalog
                .role(name)
                .map(|role| role.id)
                .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "role \"{name}\" does not exist"))
        };
        let mut role = None;
        if setting == SESSION_AUTHORIZATION {
            session = value.map_or(Ok(self.login), find)?;
            if session != self.login && !catalog.is_superuser(self.login) {
                let name = catalog.role_name(session);
                return Err(error!(
                    INSUFFICIENT_PRIVILEGE,
                    "permission denied to set session authorization \"{name}\""
                ));
            }
            self.settings.borrow_mut().set_session_role(session, catalog.role_name(session), local);
        } else if let Some(name) = value.filter(|name| *name != "none") {
            role = Some(find(name)?);
            if !role.is_some_and(|role| catalog.is_member(session, role)) {
                return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to set role \"{name}\""));
            }
        } else if value.is_none() {
            role = self.first_role.filter(|role| catalog.is_member(session, *role));
        }
        let is_superuser = catalog.is_superuser(role.unwrap_or(session));
        self.settings.borrow_mut().set_role(role.map(|role| (role, catalog.role_name(role))), is_superuser, local);
        Ok(true)
    }
}

impl Session {
    /// Runs what an object's owner has written, for whoever maintains the object. It has the owner's rights, and can
    /// leave nothing in the connection that the maintainer's later statements might run.
    pub fn maintaining<T>(&mut self, id: ObjectId, work: impl FnOnce(&mut Session) -> T) -> T {
        let (outer, mark) = (std::mem::replace(&mut self.context.is_restricted, true), self.settings().mark());
        let outcome = self.as_role(self.context.catalog.owner(id), work);
        self.settings().rewind(&mark);
        self.settings().release(&mark);
        self.context.is_restricted = outer;
        outcome
    }

    /// Runs `work` with a role's rights, whatever the settings say.
    pub fn as_role<T>(&mut self, role: ObjectId, work: impl FnOnce(&mut Session) -> T) -> T {
        let outer = self.context.definer.replace(role);
        let outcome = work(self);
        self.context.definer = outer;
        outcome
    }

    /// Makes a new connection that of a role, if it may connect. `defaults` are its settings before the client's.
    pub fn log_in(&mut self, role: &Role, defaults: &Settings) -> Result<()> {
        let (catalog, name, is_superuser) = (self.context.catalog.clone(), &role.name, role.attributes.is_superuser);
        self.context.login = role.id;
        self.peer.login.store(role.id.0, Relaxed);
        if !role.attributes.logs_in {
            return Err(error!(INVALID_AUTHORIZATION_SPECIFICATION, "role \"{name}\" is not permitted to log in"));
        }
        let limit = usize::try_from(role.attributes.connection_limit).ok().filter(|_| !is_superuser);
        let count =
            || self.shared.peers.list().iter().filter(|(_, peer)| peer.login() == role.id && peer.has_client()).count();
        if limit.is_some_and(|limit| count() > limit) {
            return Err(error!(TOO_MANY_CONNECTIONS, "too many connections for role \"{name}\""));
        }
        if !catalog.allows(role.id, catalog.database, Privileges::CONNECT) {
            let database = catalog.bare_name(catalog.database);
            return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for database \"{database}\"")
                .with_detail("User does not have CONNECT privilege."));
        }
        if !is_superuser {
            self.settings().check_unrestricted(defaults)?;
        }
        let wanted = self.settings().value(ROLE).to_owned();
        self.context.set_identity(SESSION_AUTHORIZATION, None, false)?;
        match self.context.set_identity(ROLE, Some(&wanted), false) {
            // A default that no longer holds must not shut the role out.
            Err(error) if wanted != defaults.value(ROLE) => return Err(error),
            _ => self.context.first_role = Some(self.context.role()).filter(|first| *first != role.id),
        }
        self.settings().end_transaction(true);
        Ok(())
    }
}
