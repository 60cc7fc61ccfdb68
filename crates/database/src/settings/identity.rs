//! The settings that say who a connection is, and those that only a superuser may change.
//!
//! A role is kept by its name, to show, and by its id under a key that no statement can set.

use weir_plan::ObjectId;
use weir_types::{Error, Result, error};

use super::{Settings, switch};

pub const ROLE: &str = "role";
pub const SESSION_AUTHORIZATION: &str = "session_authorization";
const IS_SUPERUSER: &str = "is_superuser";
const ROLE_ID: &str = "#role";
const SESSION_ROLE_ID: &str = "#session";

const RESTRICTED: [&str; 5] =
    ["deadlock_timeout", "lc_messages", "log_min_duration_statement", "session_replication_role", "temp_file_limit"];

impl Settings {
    pub fn set_session_role(&mut self, id: ObjectId, name: &str, local: bool) {
        self.store(SESSION_AUTHORIZATION, name.to_owned(), local);
        self.store(SESSION_ROLE_ID, id.0.to_string(), local);
    }

    pub fn set_role(&mut self, role: Option<(ObjectId, &str)>, is_superuser: bool, local: bool) {
        self.store(ROLE, role.map_or("none", |(_, name)| name).to_owned(), local);
        self.store(ROLE_ID, role.map(|(id, _)| id.0.to_string()).unwrap_or_default(), local);
        self.store(IS_SUPERUSER, switch(is_superuser).to_owned(), local);
        self.refresh();
    }

    /// Refuses what a client has asked for as it connected, if only a superuser may.
    pub fn check_unrestricted(&self, defaults: &Settings) -> Result<()> {
        RESTRICTED.into_iter().find(|name| self.value(name) != defaults.value(name)).map_or(Ok(()), refuse)
    }

    /// The session user and the current role. `None` until a login.
    pub(super) fn roles(&self) -> (Option<ObjectId>, Option<ObjectId>) {
        let [session, role] = [SESSION_ROLE_ID, ROLE_ID].map(|key| self.values.get(key)?.parse().ok().map(ObjectId));
        (session, role.or(session))
    }

    /// Before a login, a role's name is only noted.
    pub(super) fn check_settable(&self, name: &str, is_reset: bool) -> Result<()> {
        let is_logged_in = self.effective.session_role.is_some();
        if (name == SESSION_AUTHORIZATION && !is_reset) || (is_identity(name) && name != IS_SUPERUSER && is_logged_in) {
            return Err(Error::unsupported(format_args!("setting \"{name}\" in this way")));
        }
        if is_reset || self.value(IS_SUPERUSER) == "on" { Ok(()) } else { check_open(name) }
    }
}

/// Refuses a setting that only a superuser may change.
pub fn check_open(name: &str) -> Result<()> {
    RESTRICTED.into_iter().find(|known| known.eq_ignore_ascii_case(name)).map_or(Ok(()), refuse)
}

/// `RESET ALL` leaves these alone, and no list of settings has them.
pub fn is_identity(name: &str) -> bool {
    [ROLE, SESSION_AUTHORIZATION, IS_SUPERUSER, ROLE_ID, SESSION_ROLE_ID].contains(&name)
}

fn refuse(name: &str) -> Result<()> {
    Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied to set parameter \"{name}\""))
}
