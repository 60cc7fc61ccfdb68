//! The live side of connections: one link for each, which all sessions share, with a pool of idle clients.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use weir_link::sql::Client;
use weir_link::{Choices, Connector, Link, Settings};
use weir_parser::ast::{NamedKind, ObjectName};
use weir_plan::ObjectId;
use weir_types::{Error, Interrupt, Privileges, Result, error};

use super::{MASK, Vault};
use crate::Files;
use crate::access::denied;
use crate::catalog::{Address, Catalog};
use crate::ddl::named;
use crate::session::Session;

/// Enough for a burst of short statements, and few beside a server's usual limit of 100.
const MOST_IDLE: usize = 8;
/// Firewalls drop a silent connection without a word after a few minutes.
const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// Hiding a shorter one would garble messages, and so tell what it is.
const SHORTEST_SCRUBBED: usize = 10;

/// Those of all databases.
pub struct Links {
    pub vault: Vault,
    /// Set in the scratch database of a deployment.
    pub original: OnceLock<crate::deploy::Original>,
    connectors: Vec<Arc<dyn Connector>>,
    files: Files,
    /// By connection, each with its database.
    open: Mutex<HashMap<ObjectId, (ObjectId, Arc<Linked>)>>,
}

/// A connection that is ready for use.
pub struct Linked {
    pub address: Address,
    pub link: Arc<dyn Link>,
    pub timeout: Duration,
    secrets: Vec<String>,
    idle: Mutex<Vec<(Instant, Box<dyn Client>)>>,
}

/// A client from the pool. It goes back there if it is fit to, so its session's settings must be left as they were.
pub struct Lease {
    client: Option<Box<dyn Client>>,
    pub linked: Arc<Linked>,
}

impl Session {
    /// The connection that a name means on the search path.
    pub fn connection_named(&self, name: &ObjectName) -> Result<ObjectId> {
        let found = named::find(self, NamedKind::Connection, name)?;
        found.ok_or_else(|| named::missing(self, NamedKind::Connection, name).at(name.position))
    }

    /// It takes `USAGE`, of `role` or else of the current one.
    pub fn linked(&self, connection: ObjectId, role: Option<ObjectId>) -> Result<Arc<Linked>> {
        let catalog = &self.context.catalog;
        if !catalog.allows(role.unwrap_or(self.context.role()), connection, Privileges::USAGE) {
            return Err(denied(catalog, connection));
        }
        self.shared.links.get(catalog, connection)
    }
}

impl Links {
    pub fn new(connectors: Vec<Arc<dyn Connector>>, vault: Vault, files: Files) -> Links {
        Links { vault, original: OnceLock::new(), connectors, files, open: Mutex::default() }
    }

    pub fn connectors(&self) -> Vec<Arc<dyn Connector>> {
        self.connectors.clone()
    }

    pub fn connector(&self, kind: &str) -> Result<&Arc<dyn Connector>> {
        self.connectors.iter().find(|connector| connector.kind().eq_ignore_ascii_case(kind)).ok_or_else(|| {
            let kinds = Vec::from_iter(self.connectors.iter().map(|connector| connector.kind()));
            Error::unsupported(format_args!("a connection of type \"{kind}\"")).among(kind, "types", &kinds)
        })
    }

    /// With no test of rights.
    pub fn get(&self, catalog: &Catalog, connection: ObjectId) -> Result<Arc<Linked>> {
        if let Some(lent) = self.original.get().and_then(|it| it.lent(catalog.connection(connection)?)) {
            return lent;
        }
        let address = catalog.connection(connection).and_then(|entry| catalog.address(entry));
        let address = address.ok_or_else(|| error!(UNDEFINED_OBJECT, "the connection has been dropped"))?;
        if let Some((_, linked)) = self.open.lock().get(&connection).filter(|(_, it)| it.address == address) {
            return Ok(linked.clone());
        }
        let linked = self.link(address)?;
        self.open.lock().insert(connection, (catalog.database, linked.clone()));
        Ok(linked)
    }

    /// A new one, which nobody shares.
    pub fn link(&self, address: Address) -> Result<Arc<Linked>> {
        let named = |error| with_name(&address.name, error);
        let open = |(option, sealed): &(String, _)| Ok((option.clone(), self.vault.open(sealed)?));
        let hidden = address.sealed.iter().map(open).collect::<Result<Vec<_>>>().map_err(named)?;
        let secrets: Vec<_> =
            hidden.iter().map(|(_, text)| text.clone()).filter(|it| it.len() >= SHORTEST_SCRUBBED).collect();
        let mut options = Choices([address.plain.clone(), hidden].concat());
        let url = options.required("url").map_err(named)?.to_owned();
        let timeout = options.duration("timeout").map_err(named)?.unwrap_or(Settings::DEFAULT_TIMEOUT);
        if timeout.is_zero() {
            return Err(named(options.invalid("timeout", "Give an interval above zero.")));
        }
        options.0.retain(|(option, _)| !matches!(&**option, "url" | "timeout"));
        let exchange = address.exchange.as_ref().map(|it| self.link(Address::clone(it))).transpose()?;
        let (files, exchange) = (self.files.clone(), exchange.map(|it| it.link.clone()));
        let settings = Settings { url, timeout, options, locate: Arc::new(move |path| files.locate(path)), exchange };
        let link = self.connector(&address.kind).and_then(|connector| connector.link(settings));
        let link = link.map_err(|error| named(scrubbed(error, &secrets)))?;
        Ok(Arc::new(Linked { address, link, timeout, secrets, idle: Mutex::default() }))
    }

    /// Lets go of the links whose connections a database's committed catalog no longer has as they were.
    pub fn follow(&self, catalog: &Catalog) {
        self.open.lock().retain(|id, (database, linked)| match *database == catalog.database {
            true => catalog.connection(*id).and_then(|it| catalog.address(it)).is_some_and(|it| it == linked.address),
            false => catalog.database_entry(*database).is_some(),
        });
    }
}

impl Linked {
    pub fn name(&self) -> &str {
        &self.address.name
    }

    pub fn kind(&self) -> &str {
        &self.address.kind
    }

    /// For each error that comes from the link. It names the connection, once, and hides its secrets.
    pub fn blame(&self, error: Error) -> Error {
        with_name(self.name(), scrubbed(error, &self.secrets))
    }

    /// What its type cannot do: `what` is as in "a source".
    pub fn refusal(&self, what: &str) -> Error {
        self.blame(Error::unsupported(format_args!("{what} on a connection of type {}", self.kind())))
    }

    /// A client of one's own.
    pub fn connect(&self, interrupt: &Interrupt) -> Result<Box<dyn Client>> {
        let database = self.link.database().ok_or_else(|| self.refusal("a table"))?;
        database.connect(interrupt).map_err(|error| self.blame(error))
    }

    pub fn lease(self: &Arc<Linked>, interrupt: &Interrupt) -> Result<Lease> {
        self.idle.lock().retain(|(since, _)| since.elapsed() < LONGEST_IDLE);
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop().map(|(_, client)| client));
        let found = idle.find_map(|mut client| client.is_reusable().then_some(client));
        Ok(Lease { client: Some(found.map_or_else(|| self.connect(interrupt), Ok)?), linked: self.clone() })
    }
}

impl Deref for Lease {
    type Target = dyn Client;

    fn deref(&self) -> &Self::Target {
        self.client.as_deref().expect("only a drop takes the client")
    }
}

impl DerefMut for Lease {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.client.as_deref_mut().expect("only a drop takes the client")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(client) = self.client.take_if(|client| client.is_reusable()) else { return };
        let mut idle = self.linked.idle.lock();
        if idle.len() < MOST_IDLE {
            idle.push((Instant::now(), client));
        }
    }
}

/// A cancellation is the caller's own, and stays as drivers know it.
fn with_name(connection: &str, mut error: Error) -> Error {
    let prefix = format!("connection \"{connection}\": ");
    if !error.message.starts_with(&prefix) && !error.message.starts_with("canceling statement due to") {
        error.message.insert_str(0, &prefix);
        error.position = None;
    }
    error
}

/// Clients quote no password. This is for what a library or the other system puts into its own messages.
fn scrubbed(mut error: Error, secrets: &[String]) -> Error {
    let weir_types::Report { message, detail, hint, context, .. } = &mut *error;
    for text in [detail, hint, context].into_iter().flatten().chain([message]) {
        secrets.iter().for_each(|secret| *text = text.replace(secret, MASK));
    }
    error
}
