//! The listening socket, and the life of each connection's thread.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use weir_database::{Database, Protocol, STACK_BYTES};
use weir_types::{Error, Result, SqlState, error};

use crate::login::Login;
use crate::roster::{Roster, Seat, shutting_down};
use crate::session::Session;
use crate::socket::Socket;
use crate::throttle::Throttle;
use crate::wire::{LOGIN_LIMIT, Wire};
use crate::{Tls, replies};

/// A running server. Dropping it ends every connection with 57P01, rolling back open transactions, and waits for them.
pub struct Server {
    address: SocketAddr,
    roster: Arc<Roster>,
    acceptor: Option<JoinHandle<()>>,
}

#[derive(Clone)]
pub struct ServerOptions {
    /// Offered to the clients that ask for it.
    pub tls: Option<Tls>,
    pub max_connections: usize,
    /// How long a client has from connecting to proving its password.
    pub login_timeout: Duration,
    /// Clones share it, so a second listener gives a guesser no more attempts.
    pub throttle: Throttle,
}

/// What all connections share.
pub(crate) struct Service {
    pub(crate) database: Database,
    pub(crate) roster: Arc<Roster>,
    pub(crate) tls: Option<Tls>,
    pub(crate) throttle: Throttle,
    /// Salts the decoys while the first superuser has no password.
    pub(crate) secret: String,
}

impl ServerOptions {
    /// How many sockets beyond `max_connections` may be open, so that a full server still takes cancel requests.
    pub const SPARE_SOCKETS: usize = 64;
    /// How many of `max_connections` only a superuser gets, unless that is more than half of them.
    pub const RESERVED_CONNECTIONS: usize = 3;
}

impl Default for ServerOptions {
    fn default() -> ServerOptions {
        ServerOptions {
            tls: None,
            max_connections: 1000,
            login_timeout: Duration::from_secs(60),
            throttle: Throttle::default(),
        }
    }
}

impl Server {
    pub fn start(database: Database, address: impl ToSocketAddrs, options: ServerOptions) -> Result<Server> {
        let failed = |cause: io::Error| error!(IO_ERROR, "could not listen: {cause}");
        let listener = TcpListener::bind(address).map_err(failed)?;
        let roster = Roster::new(options.max_connections, options.login_timeout);
        let mut server = Server { address: listener.local_addr().map_err(failed)?, roster, acceptor: None };
        database.set_address(Protocol::Postgres, Some(server.address));
        let service = Arc::new(Service {
            database,
            roster: server.roster.clone(),
            tls: options.tls,
            throttle: options.throttle,
            secret: crate::generate_password()?,
        });
        let roster = server.roster.clone();
        thread::Builder::new().name("weir-patrol".into()).spawn(move || roster.patrol()).map_err(failed)?;
        let acceptor = thread::Builder::new().name("weir-accept".into()).spawn(move || service.accept(&listener));
        server.acceptor = Some(acceptor.map_err(failed)?);
        Ok(server)
    }

    /// Where it listens, with the port that the system chose if it was given 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.roster.stop();
        if let Some(acceptor) = self.acceptor.take()
            && crate::wake(self.address)
        {
            let _ = acceptor.join();
        }
    }
}

impl Service {
    fn accept(self: Arc<Self>, listener: &TcpListener) {
        crate::accept(listener, || self.roster.is_stopping(), |socket, peer| self.admit(socket, peer));
        self.database.set_address(Protocol::Postgres, None);
    }

    fn admit(self: &Arc<Self>, socket: Socket, peer: SocketAddr) {
        let started = self.roster.arrive(socket.clone()).and_then(|seat| {
            let (service, socket) = (self.clone(), socket.clone());
            let builder = thread::Builder::new().name("weir-connection".into()).stack_size(STACK_BYTES);
            let thread = builder.spawn(move || service.attend(socket, peer, seat));
            thread.map_err(|cause| error!(TOO_MANY_CONNECTIONS, "could not start a thread for the connection: {cause}"))
        });
        if let Err(error) = started {
            if is_notable(&error) {
                self.database.login_failed(Protocol::Postgres, None, peer, &error);
            }
            refuse(&mut Wire::new(socket, LOGIN_LIMIT), &error);
        }
    }

    fn attend(self: Arc<Self>, mut socket: Socket, peer: SocketAddr, seat: Seat) {
        let mut wire = Wire::new(socket.clone(), LOGIN_LIMIT);
        let login = Login::new(&self, &socket, &seat, &mut wire).run(peer);
        let outcome = login.and_then(|found| {
            let Some(found) = found else { return Ok(()) };
            let connection = found.process_id();
            Session::new(&mut wire, &socket, found).run().inspect_err(|error| {
                if is_notable(error) && !self.roster.is_stopping() {
                    tracing::warn!(connection, client = %peer, sqlstate = error.code.as_str(), error = error.message, "connection ended");
                }
            })
        });
        let outcome = outcome.map_err(|error| if self.roster.is_stopping() { shutting_down() } else { error });
        // Once the last seat is free the server counts as stopped, so the database must be let go before that.
        drop(self);
        if let Err(error) = &outcome {
            refuse(&mut wire, error);
        }
        drop(wire);
        if outcome.is_err() {
            socket.linger(Duration::from_secs(1));
        }
        drop(seat);
    }
}

/// A client that leaves, or one that is told to, is not worth a line of the log.
pub(crate) fn is_notable(error: &Error) -> bool {
    error.code != SqlState::CONNECTION_FAILURE && error.code != SqlState::ADMIN_SHUTDOWN
}

/// Sends the error that ends a connection, unless that error is the client's having left.
fn refuse(wire: &mut Wire, error: &Error) {
    if error.code == SqlState::CONNECTION_FAILURE {
        return;
    }
    replies::error(wire, "FATAL", error, "");
    let _ = wire.flush();
}
