//! From a fresh socket to a connection: requests for encryption or a cancel, the start-up message, and the password.
//!
//! Nothing about the database, not even whether a user exists, is told before the password is proven.

use std::net::SocketAddr;

use weir_database::{Connection, NAME, Protocol, Verifier};
use weir_types::{Result, error, parse_bool, utf8};

use crate::fields::Fields;
use crate::roster::{CancelKey, Seat};
use crate::scram::{Challenge, MECHANISM, random};
use crate::server::{Service, is_notable};
use crate::socket::Socket;
use crate::wire::{Body, CANCEL_REQUEST, GSS_REQUEST, LOGIN_LIMIT, MESSAGE_LIMIT, PROTOCOL_3_0, TLS_REQUEST, Wire};

/// The codes of the server's authentication messages.
pub(crate) const ACCEPTED: i32 = 0;
pub(crate) const SASL_START: i32 = 10;
pub(crate) const SASL_CONTINUE: i32 = 11;
pub(crate) const SASL_FINAL: i32 = 12;

pub(crate) struct Login<'a> {
    service: &'a Service,
    socket: &'a Socket,
    seat: &'a Seat,
    wire: &'a mut Wire,
    body: Body,
    is_encrypted: bool,
}

#[derive(Default)]
struct Startup {
    user: String,
    database: String,
    settings: Vec<(String, String)>,
    /// Options of later versions of the protocol, to be declined.
    extensions: Vec<String>,
}

impl<'a> Login<'a> {
    pub(crate) fn new(service: &'a Service, socket: &'a Socket, seat: &'a Seat, wire: &'a mut Wire) -> Login<'a> {
        Login { service, socket, seat, wire, body: Body::default(), is_encrypted: false }
    }

    /// Gives `None` after a cancel request, which has no reply. Every error ends the connection.
    pub(crate) fn run(mut self, peer: SocketAddr) -> Result<Option<Connection>> {
        let (service, mut user) = (self.service, None);
        let outcome = self.negotiate().and_then(|startup| {
            user = startup.as_ref().map(|startup| startup.user.clone());
            startup.map(|startup| self.admit(&startup, peer)).transpose()
        });
        if let Some(error) = outcome.as_ref().err().filter(|error| is_notable(error) && !service.roster.is_stopping()) {
            service.database.login_failed(Protocol::Postgres, user.as_deref(), peer, error);
        }
        outcome
    }

    fn admit(&mut self, startup: &Startup, peer: SocketAddr) -> Result<Connection> {
        self.authenticate(&startup.user, peer)?;
        let connection = self.service.database.connect(&startup.user, &startup.database, &startup.settings)?;
        let key = CancelKey { process_id: connection.process_id(), secret: i32::from_ne_bytes(random()?) };
        self.seat.log_in(key, connection.interrupt().clone(), connection.is_superuser())?;
        self.wire.message(b'K').int32(key.process_id).int32(key.secret);
        self.socket.link(self.is_encrypted).into_iter().for_each(|link| connection.set_link(link));
        self.wire.limit = MESSAGE_LIMIT;
        self.wire.budget = Some(connection.budget().clone());
        Ok(connection)
    }

    fn negotiate(&mut self) -> Result<Option<Startup>> {
        let (mut asked_tls, mut asked_gss) = (false, false);
        loop {
            self.wire.read_body(&mut self.body)?;
            let mut fields = Fields(&self.body);
            match fields.int32()? {
                TLS_REQUEST if !asked_tls => {
                    asked_tls = true;
                    self.offer_tls()?;
                }
                GSS_REQUEST if !asked_gss => {
                    asked_gss = true;
                    self.wire.send_byte(b'N')?;
                }
                CANCEL_REQUEST => {
                    self.service.roster.cancel(CancelKey { process_id: fields.int32()?, secret: fields.int32()? });
                    return Ok(None);
                }
                version if version >> 16 == 3 => {
                    let startup = Startup::read(fields)?;
                    if version != PROTOCOL_3_0 || !startup.extensions.is_empty() {
                        self.decline(&startup.extensions);
                    }
                    return Ok(Some(startup));
                }
                version => {
                    let (major, minor) = (version.cast_unsigned() >> 16, version & 0xffff);
                    let supported = "server supports 3.0 to 3.0";
                    return Err(error!(
                        FEATURE_NOT_SUPPORTED,
                        "unsupported frontend protocol {major}.{minor}: {supported}"
                    ));
                }
            }
        }
    }

    fn offer_tls(&mut self) -> Result<()> {
        let Some(tls) = &self.service.tls else { return self.wire.send_byte(b'N') };
        // Such bytes may come from a man in the middle, and must not pass for part of the encrypted stream.
        if self.wire.has_unread_bytes() {
            return Err(error!(PROTOCOL_VIOLATION, "received unencrypted data after SSL request"));
        }
        self.wire.send_byte(b'S')?;
        *self.wire = Wire::new(tls.wrap(self.socket.clone())?, LOGIN_LIMIT);
        self.is_encrypted = true;
        Ok(())
    }

    /// Tells a newer client to speak version 3.0.
    fn decline(&mut self, extensions: &[String]) {
        let mut message = self.wire.message(b'v');
        message.int32(PROTOCOL_3_0).int32(extensions.len() as i32);
        for name in extensions {
            message.string(name);
        }
    }

    fn authenticate(&mut self, user: &str, peer: SocketAddr) -> Result<()> {
        let verifier = self.verifier(user);
        self.wire.message(b'R').int32(SASL_START).string(MECHANISM).byte(0);
        let mut fields = Fields(self.response()?);
        if fields.string()? != MECHANISM {
            return Err(error!(PROTOCOL_VIOLATION, "client selected an invalid SASL authentication mechanism"));
        }
        let challenge = Challenge::new(verifier, utf8(fields.nullable()?.unwrap_or_default())?)?;
        fields.end()?;
        self.wire.message(b'R').int32(SASL_CONTINUE).bytes(challenge.message.as_bytes());
        let verdict = challenge.judge(utf8(self.response()?)?)?;
        self.service.roster.wait_until(self.service.throttle.attempt(peer.ip(), user, verdict.is_some()));
        let Some(signature) = verdict else {
            return Err(error!(INVALID_PASSWORD, "password authentication failed for user \"{user}\""));
        };
        self.wire.message(b'R').int32(SASL_FINAL).bytes(signature.as_bytes());
        self.wire.message(b'R').int32(ACCEPTED);
        Ok(())
    }

    fn verifier(&self, user: &str) -> Verifier {
        let database = &self.service.database;
        // The superuser's verifier is a secret that outlives restarts, so the decoys' salts do too.
        let decoy =
            Verifier::decoy(user, database.password_verifier(NAME).as_ref().unwrap_or(&self.service.secret).as_bytes());
        database.password_verifier(user).and_then(|text| Verifier::parse(&text)).unwrap_or(decoy)
    }

    fn response(&mut self) -> Result<&[u8]> {
        self.wire.flush()?;
        match self.wire.read(&mut self.body)? {
            b'p' => Ok(&self.body),
            b'X' => Err(error!(CONNECTION_FAILURE, "the client has no password")),
            kind => Err(error!(PROTOCOL_VIOLATION, "expected SASL response, got message type {kind}")),
        }
    }
}

impl Startup {
    fn read(mut fields: Fields<'_>) -> Result<Startup> {
        let mut startup = Startup::default();
        while let name = fields.string()?
            && !name.is_empty()
        {
            let value = fields.string()?.to_owned();
            match name {
                "user" => startup.user = value,
                "database" => startup.database = value,
                "replication" if parse_bool(&value) == Some(false) => {}
                "replication" => return Err(weir_types::Error::unsupported("a replication connection")),
                _ if name.starts_with("_pq_.") => startup.extensions.push(name.to_owned()),
                _ => startup.settings.push((name.to_owned(), value)),
            }
        }
        fields.end()?;
        if startup.user.is_empty() {
            return Err(error!(INVALID_AUTHORIZATION_SPECIFICATION, "no user name specified in startup packet"));
        }
        if startup.database.is_empty() {
            startup.database.clone_from(&startup.user);
        }
        Ok(startup)
    }
}
