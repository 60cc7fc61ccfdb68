//! The listening socket, and what all requests share.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use weir_database::{Database, NAME, Protocol, STACK_BYTES};
use weir_server::{ServerOptions, Socket, Throttle, Tls, shutting_down};
use weir_types::{Result, error};

use crate::login::Passwords;
use crate::roster::Roster;
use crate::session::Sessions;
use crate::{attend, link};

/// A running server. Dropping it ends every request with 57P01, rolling back its transaction, and waits for them.
pub struct HttpServer {
    address: SocketAddr,
    is_encrypted: bool,
    roster: Arc<Roster>,
    service: Weak<Service>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a request's line and headers, from their first byte or from connecting.
    pub head: Duration,
    /// The longest that a client may stop sending a body, or stop reading an answer.
    pub stall: Duration,
    /// Between two requests.
    pub idle: Duration,
}

pub(crate) struct Service {
    pub(crate) database: Database,
    pub(crate) roster: Arc<Roster>,
    pub(crate) tls: Option<Tls>,
    pub(crate) throttle: Throttle,
    pub(crate) timeouts: Timeouts,
    pub(crate) passwords: Passwords,
    pub(crate) sessions: Sessions,
}

impl Default for Timeouts {
    fn default() -> Timeouts {
        // A proxy commonly keeps a connection for a minute, and must be the first to give it up.
        Timeouts { head: Duration::from_secs(10), stall: Duration::from_secs(30), idle: Duration::from_secs(75) }
    }
}

impl HttpServer {
    /// With a certificate in `options`, it speaks only HTTPS. `max_connections` bounds the requests that run at once.
    pub fn start(
        database: Database,
        address: impl ToSocketAddrs,
        options: ServerOptions,
        timeouts: Timeouts,
    ) -> Result<HttpServer> {
        let failed = |cause: io::Error| error!(IO_ERROR, "could not listen: {cause}");
        let listener = TcpListener::bind(address).map_err(failed)?;
        let ServerOptions { tls, max_connections, throttle, .. } = options;
        let (roster, passwords, sessions) = (Roster::new(max_connections), Passwords::new()?, Sessions::default());
        let service = Arc::new(Service { database, roster, tls, throttle, timeouts, passwords, sessions });
        let mut server = HttpServer {
            address: listener.local_addr().map_err(failed)?,
            is_encrypted: service.tls.is_some(),
            roster: service.roster.clone(),
            service: Arc::downgrade(&service),
            acceptor: None,
        };
        service.database.set_address(Protocol::Http, Some(server.address));
        let roster = server.roster.clone();
        thread::Builder::new().name("weir-http-patrol".into()).spawn(move || roster.patrol()).map_err(failed)?;
        let accept = move || {
            weir_server::accept(&listener, || service.roster.is_stopping(), |socket, peer| service.admit(socket, peer));
            service.database.set_address(Protocol::Http, None);
        };
        server.acceptor = Some(thread::Builder::new().name("weir-http-accept".into()).spawn(accept).map_err(failed)?);
        Ok(server)
    }

    /// Where it listens, with the port that the system chose if it was given 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// That of the console.
    pub fn url(&self) -> String {
        format!("http{}://{}/", if self.is_encrypted { "s" } else { "" }, self.address)
    }

    /// A link that logs a browser in to the console as `role`, once. The role must have a password.
    pub fn ticket_url(&self, role: &str) -> Result<String> {
        let service = self.service.upgrade().ok_or_else(shutting_down)?;
        let verifier = service.database.password_verifier(role);
        let verifier = verifier.ok_or_else(|| error!(INVALID_PASSWORD, "role \"{role}\" has no password"))?;
        Ok(format!("{}#ticket={}", self.url(), service.sessions.issue_ticket(role, NAME, verifier)?))
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        self.roster.stop();
        if let Some(acceptor) = self.acceptor.take()
            && weir_server::wake(self.address)
        {
            let _ = acceptor.join();
        }
    }
}

impl Service {
    fn admit(self: &Arc<Self>, mut socket: Socket, peer: SocketAddr) {
        let started = self.roster.arrive(socket.clone()).and_then(|seat| {
            let (service, socket) = (self.clone(), socket.clone());
            let thread = thread::Builder::new().name("weir-http".into()).stack_size(STACK_BYTES).spawn(move || {
                attend::socket(&service, &seat, socket, peer);
                // Once the last seat is free the server counts as stopped, so the database must be let go first.
                drop(service);
                drop(seat);
            });
            thread.map_err(|cause| error!(TOO_MANY_CONNECTIONS, "could not start a thread for the request: {cause}"))
        });
        // A handshake would hold up this thread, so a client of HTTPS is only hung up on.
        if let (Err(error), None) = (started, &self.tls) {
            link::write_refusal(&mut socket, &error.into());
        }
    }
}
