//! The database connection that a socket keeps between requests of the same role.
//!
//! It is used again only while no definition has changed, so every request finds the rights and the defaults that a new
//! login would.

use weir_database::{Connection, Fresh, Link};
use weir_types::Result;

use crate::login::Caller;
use crate::server::Service;

/// The last two outrank a role's own defaults, since the routes read and write text in only one way.
const SETTINGS: [(&str, &str); 3] =
    [("application_name", "http"), ("client_encoding", "UTF8"), ("standard_conforming_strings", "on")];

pub(crate) struct Lease {
    pub(crate) connection: Connection,
    fresh: Fresh,
    role: String,
    database: String,
    revision: u64,
    is_by_token: bool,
}

impl Lease {
    pub(crate) fn obtain(kept: Option<Lease>, caller: &Caller, service: &Service, link: Link) -> Result<Lease> {
        let Caller { role, database, revision, .. } = caller;
        let is_by_token = caller.is_by_token();
        let fits = |lease: &Lease| {
            (&lease.role, &lease.database, &lease.revision) == (role, database, revision)
                && lease.is_by_token == is_by_token
                && lease.connection.interrupt().check().is_ok()
        };
        if let Some(lease) = kept.filter(fits) {
            return Ok(lease);
        }
        let settings = SETTINGS.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let mut connection = service.database.connect(role, database, &settings)?;
        connection.set_link(link);
        if is_by_token {
            connection.mark_as_by_token();
        }
        // This is what shows the application's name in `pg_stat_activity`.
        connection.changed_settings();
        let fresh = connection.fresh();
        Ok(Lease {
            connection,
            fresh,
            role: role.clone(),
            database: database.clone(),
            revision: *revision,
            is_by_token,
        })
    }

    /// Ends the session unless the request has left nothing in it.
    pub(crate) fn renew(mut self) -> Option<Lease> {
        self.connection.renew(&self.fresh).then_some(self)
    }
}
