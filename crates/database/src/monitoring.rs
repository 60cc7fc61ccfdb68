//! What servers and background work tell a database, for its metrics, its log and `sys.nodes`.

use std::net::SocketAddr;
use std::time::Duration;

use weir_plan::ObjectId;
use weir_types::Error;

use crate::Database;
use crate::catalog::Object;
use crate::database::Shared;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Postgres,
    Http,
}

impl Protocol {
    pub(crate) const ALL: [Protocol; 2] = [Protocol::Postgres, Protocol::Http];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Protocol::Postgres => "postgres",
            Protocol::Http => "http",
        }
    }
}

impl Database {
    /// Where a server listens, or `None` once it has stopped.
    pub fn set_address(&self, protocol: Protocol, address: Option<SocketAddr>) {
        self.shared().addresses.lock()[protocol as usize] = address;
    }

    /// `route` is the pattern that the path has matched, so that a client cannot add series to the metrics.
    pub fn count_request(&self, route: &'static str, status: u16, elapsed: Duration) {
        self.shared().traffic.count_request(route, status, elapsed);
    }

    /// Counts it and logs it. `role` is whatever the client has claimed to be.
    pub fn login_failed(&self, protocol: Protocol, role: Option<&str>, client: SocketAddr, error: &Error) {
        /// A client that has not logged in must not fill the disk with long lines.
        fn short(text: &str) -> &str {
            &text[..text.floor_char_boundary(200)]
        }
        let (protocol, role, sqlstate) = (protocol.name(), role.map(short), error.code.as_str());
        self.shared().traffic.count_failed_login(protocol);
        tracing::warn!(protocol, role, %client, sqlstate, error = short(&error.message), "login failed");
    }
}

impl Shared {
    /// Logs what has gone wrong with a dataflow, a job or a pipe. `event` follows the object's kind in the message.
    pub fn log_trouble(&self, id: ObjectId, event: &'static str, step: Option<&str>, error: &Error) {
        let catalogs = self.homes.catalogs();
        let found = catalogs.iter().find_map(|catalog| Some((catalog, catalog.object(id)?)));
        let place = found.and_then(|(catalog, object)| match object {
            // A keeper goes by its view or its matcher, and a remnant by the name that it had.
            Object::Pipe(pipe) if pipe.is_keeper() => catalog.object(pipe.end)?.schema_and_name(),
            Object::Pipe(pipe) => Some((&*pipe.schema, &*pipe.name)),
            _ => object.schema_and_name(),
        });
        let ((schema, object), noun) = (place.unzip(), found.map_or("dropped object", |(_, object)| object.noun()));
        let database = found.map(|(catalog, _)| catalog.bare_name(catalog.database));
        let (step, sqlstate) = (step.filter(|step| !step.is_empty()), error.code.as_str());
        tracing::warn!(database, schema, object, step, sqlstate, error = error.message, "{noun} {event}");
    }
}
