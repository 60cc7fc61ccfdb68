//! The client's end of the simple protocol, with all that a shell needs and general drivers hide: column types beside
//! text values, whole command tags, and replies as they arrive.

mod dial;
mod reply;
mod url;

pub use reply::{Diagnostic, Reply};
pub use url::Url;
use weir_types::{Error, Result, error, utf8};

use crate::fields::Fields;
use crate::login::{ACCEPTED, SASL_CONTINUE, SASL_FINAL, SASL_START};
use crate::roster::CancelKey;
use crate::scram::{Claim, MECHANISM};
use crate::wire::{Body, CANCEL_REQUEST, PROTOCOL_3_0, Wire};

/// A connection to a server. An `Err` from any method means that the connection is of no further use.
pub struct Remote {
    wire: Wire,
    body: Body,
    canceller: Canceller,
}

/// Cancels a [`Remote`]'s running statement from another thread.
#[derive(Clone)]
pub struct Canceller {
    url: Url,
    key: CancelKey,
}

/// Why there is no connection.
#[derive(Debug)]
pub enum Refusal {
    /// The server asks for a password, and the URL has none.
    NeedsPassword,
    Failed(Box<Diagnostic>),
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Refusal::Failed(Box::new(Diagnostic::new("FATAL", &error, "")))
    }
}

impl Remote {
    pub fn connect(url: &Url) -> Result<Remote, Refusal> {
        let canceller = Canceller { url: url.clone(), key: CancelKey { process_id: 0, secret: 0 } };
        let mut remote = Remote { wire: dial::dial(url)?, body: Body::default(), canceller };
        remote.introduce(url);
        let (mut code, _) = remote.authentication()?;
        if code == SASL_START {
            remote.prove(url.password.as_deref().ok_or(Refusal::NeedsPassword)?)?;
            (code, _) = remote.authentication()?;
        }
        if code != ACCEPTED {
            return Err(Error::unsupported("authentication other than SCRAM-SHA-256").into());
        }
        remote.wire.limit = usize::MAX;
        loop {
            match remote.login_message()? {
                (b'Z', _) => return Ok(remote),
                (b'K', mut fields) => {
                    remote.canceller.key = CancelKey { process_id: fields.int32()?, secret: fields.int32()? };
                }
                _ => {}
            }
        }
    }

    /// Sends one or more statements. Their replies end with [`Reply::Ready`].
    pub fn send(&mut self, sql: &str) -> Result<()> {
        self.wire.stream(b'Q', |message| {
            message.bytes(sql.as_bytes()).byte(0);
        })?;
        self.wire.flush()
    }

    pub fn reply(&mut self) -> Result<Reply<'_>> {
        loop {
            match self.wire.read(&mut self.body)? {
                // A changed setting, a notification, an empty query, and the end of COPY's output.
                b'S' | b'A' | b'I' | b'c' => {}
                kind => return Reply::decode(kind, &self.body),
            }
        }
    }

    /// Whether [`Remote::reply`] would have to go to the socket, where it may wait.
    pub fn is_drained(&self) -> bool {
        !self.wire.has_unread_bytes()
    }

    pub fn copy_data(&mut self, data: &[u8]) -> Result<()> {
        self.wire.stream(b'd', |message| {
            message.bytes(data);
        })
    }

    /// Ends the data of a `COPY`, or with a reason makes the `COPY` fail.
    pub fn copy_end(&mut self, failure: Option<&str>) -> Result<()> {
        match failure {
            Some(reason) => {
                self.wire.message(b'f').string(reason);
            }
            None => drop(self.wire.message(b'c')),
        }
        self.wire.flush()
    }

    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    fn introduce(&mut self, url: &Url) {
        let mut message = self.wire.message_without_kind();
        message.int32(PROTOCOL_3_0).string("user").string(&url.user).string("database").string(&url.database);
        message.string("client_encoding").string("UTF8");
        for (name, value) in &url.settings {
            message.string(name).string(value);
        }
        message.byte(0);
    }

    fn prove(&mut self, password: &str) -> Result<(), Refusal> {
        let claim = Claim::new()?;
        self.wire.message(b'p').string(MECHANISM).sized(|output| output.extend(claim.first_message().bytes()));
        let (answer, signature) = match self.authentication()? {
            (SASL_CONTINUE, challenge) => claim.answer(utf8(challenge)?, password)?,
            _ => return Err(error!(PROTOCOL_VIOLATION, "the server broke off the SCRAM exchange").into()),
        };
        self.wire.message(b'p').bytes(answer.as_bytes());
        if self.authentication()? != (SASL_FINAL, signature.as_bytes()) {
            return Err(error!(PROTOCOL_VIOLATION, "the server does not know the password").into());
        }
        Ok(())
    }

    /// The code and the data of the server's next authentication message.
    fn authentication(&mut self) -> Result<(i32, &[u8]), Refusal> {
        match self.login_message()? {
            (b'R', mut fields) => Ok((fields.int32()?, fields.0)),
            (kind, _) => Err(error!(PROTOCOL_VIOLATION, "unexpected message type {kind} during login").into()),
        }
    }

    fn login_message(&mut self) -> Result<(u8, Fields<'_>), Refusal> {
        self.wire.flush()?;
        match self.wire.read(&mut self.body)? {
            b'E' => Err(Refusal::Failed(Box::new(Diagnostic::decode(&self.body)?))),
            kind => Ok((kind, Fields(&self.body))),
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.wire.message(b'X');
        let _ = self.wire.flush();
    }
}

impl Canceller {
    pub fn cancel(&self) -> Result<()> {
        let mut wire = dial::dial(&self.url)?;
        wire.message_without_kind().int32(CANCEL_REQUEST).int32(self.key.process_id).int32(self.key.secret);
        wire.flush()?;
        // The server hangs up once it has acted. Waiting for that keeps the request from hitting a later statement.
        let _ = wire.read_byte();
        Ok(())
    }
}
