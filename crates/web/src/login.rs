//! Who is asking: a role with its password, a token's role, or the role of a console's session.
//!
//! Each request is tested against the definitions as they are, so a change takes effect at once. Only the slow hash of a
//! password is spared, by remembering which password fits a verifier.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::header::{AUTHORIZATION, COOKIE, ORIGIN, REFERER, WWW_AUTHENTICATE};
use parking_lot::Mutex;
use ring::hmac;
use ring::rand::SystemRandom;
use weir_database::{NAME, Protocol, Verifier};
use weir_types::{Error, Result, SqlState, error};

use crate::exchange::Exchange;
use crate::server::Service;
use crate::session::{self, Key};

/// Beyond this many roles, all are forgotten and must be hashed once more.
const REMEMBERED_ROLES: usize = 10_000;
/// A role may set its own verifier, and here it is the server that does the hashing, with no way to cancel it.
const MOST_ITERATIONS: u32 = 1_000_000;

pub(crate) struct Caller {
    pub(crate) role: String,
    pub(crate) database: String,
    /// That of the definitions, from before anything was looked up in them.
    pub(crate) revision: u64,
    proof: Proof,
}

enum Proof {
    Verifier(String),
    Token(String),
    Session(Key),
}

/// The header that a socket's last request has logged in with. To repeat it is no guess, so it waits for no throttle.
pub(crate) struct Proven {
    header: Box<[u8]>,
    role: String,
    verifier: String,
    /// While the definitions stay at this, the verifier need not be looked up.
    revision: Option<u64>,
}

/// For each role, a keyed hash of its verifier and the password that fits it. The key lives only in memory.
pub(crate) struct Passwords {
    key: hmac::Key,
    known: Mutex<HashMap<String, hmac::Tag>>,
}

pub(crate) fn identify(exchange: &Exchange<'_>, proven: &mut Option<Proven>) -> Result<Caller> {
    let (service, revision) = (exchange.service, exchange.service.database.revision());
    let (role, usual, proof) = match exchange.head.headers.get(AUTHORIZATION) {
        None => {
            let key = session::key(exchange).ok_or_else(anonymous)?;
            let (role, database) = service.sessions.find(&key, &service.database).ok_or_else(session::ended)?;
            (role, database, Proof::Session(key))
        }
        Some(header) => {
            let (scheme, credentials) = header.to_str().ok().and_then(|it| it.split_once(' ')).unwrap_or_default();
            if scheme.eq_ignore_ascii_case("basic") {
                let Proven { role, verifier, .. } = basic(exchange, credentials.trim(), proven)?;
                (role.clone(), NAME.to_owned(), Proof::Verifier(verifier.clone()))
            } else if scheme.eq_ignore_ascii_case("bearer") {
                let invalid = || error!(INVALID_AUTHORIZATION_SPECIFICATION, "the token is not valid");
                let login = service.database.token_login(credentials.trim()).ok_or_else(invalid)?;
                (login.role, login.database, Proof::Token(credentials.trim().to_owned()))
            } else {
                return Err(anonymous());
            }
        }
    };
    let asked = exchange.database()?;
    if matches!(proof, Proof::Token(_)) && asked.as_ref().is_some_and(|asked| *asked != usual) {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "the token is good only for database \"{usual}\""));
    }
    Ok(Caller { role, database: asked.unwrap_or(usual), revision, proof })
}

/// Gives the verifier that the password fits. A role that does not exist takes as long, and gets the same error.
pub(crate) fn check_password(exchange: &Exchange<'_>, role: &str, password: &str) -> Result<String> {
    let service = exchange.service;
    let verifier = service.database.password_verifier(role);
    let is_right = service.passwords.fits(role, verifier.as_deref().unwrap_or_default(), password);
    exchange.seat.wait_until(service.throttle.attempt(exchange.peer.ip(), role, is_right))?;
    verifier
        .filter(|_| is_right)
        .ok_or_else(|| error!(INVALID_PASSWORD, "password authentication failed for user \"{role}\""))
        .inspect_err(|error| service.database.login_failed(Protocol::Http, Some(role), exchange.peer, error))
}

/// Says how to log in. A script's request is not offered Basic, for which the browser would open its own dialog.
pub(crate) fn challenge(exchange: &mut Exchange<'_>) {
    let is_script = match exchange.header("sec-fetch-mode") {
        Some(mode) => mode != "navigate",
        None => [ORIGIN, REFERER, COOKIE].iter().any(|name| exchange.head.headers.contains_key(name)),
    };
    let offer = match is_script || exchange.head.uri.path() == session::PATH {
        true => "Bearer realm=\"Weir\"",
        false => "Basic realm=\"Weir\", charset=\"UTF-8\", Bearer realm=\"Weir\"",
    };
    exchange.set_header(WWW_AUTHENTICATE, offer);
}

impl Caller {
    pub(crate) fn is_by_token(&self) -> bool {
        matches!(self.proof, Proof::Token(_))
    }

    /// For an answer that goes on and on: fails if the caller could no longer log in.
    pub(crate) fn check_again(&self, service: &Service) -> Result<()> {
        let database = &service.database;
        let holds = match &self.proof {
            Proof::Verifier(verifier) => database.password_verifier(&self.role).as_ref() == Some(verifier),
            Proof::Token(token) => database.token_login(token).is_some(),
            Proof::Session(key) => service.sessions.find(key, database).is_some(),
        };
        if !holds {
            return Err(error!(INVALID_AUTHORIZATION_SPECIFICATION, "the login is no longer valid"));
        }
        match (database.revision() != self.revision).then(|| database.connect(&self.role, &self.database, &[])) {
            Some(Err(error)) if error.code != SqlState::TOO_MANY_CONNECTIONS => Err(error),
            _ => Ok(()),
        }
    }
}

impl Passwords {
    pub(crate) fn new() -> Result<Passwords> {
        let key = hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new());
        Ok(Passwords { key: key.map_err(|_| Error::internal("could not generate a key"))?, known: Mutex::default() })
    }

    fn fits(&self, role: &str, verifier: &str, password: &str) -> bool {
        let tag = hmac::sign(&self.key, [verifier, password].join("\0").as_bytes());
        if self.known.lock().get(role).is_some_and(|known| is_same(known.as_ref(), tag.as_ref())) {
            return true;
        }
        let parsed = Verifier::parse(verifier).filter(|verifier| verifier.recipe().1.get() <= MOST_ITERATIONS);
        if !parsed.unwrap_or_else(|| Verifier::decoy(role, &[])).matches(password) {
            return false;
        }
        let mut known = self.known.lock();
        if known.len() >= REMEMBERED_ROLES {
            known.clear();
        }
        known.insert(role.to_owned(), tag);
        true
    }
}

/// A failure makes the socket forget, since a proxy may put a guesser's requests on the socket of a true caller.
fn basic<'a>(exchange: &Exchange<'_>, credentials: &str, proven: &'a mut Option<Proven>) -> Result<&'a Proven> {
    let database = &exchange.service.database;
    let revision = database.revision();
    let lasting = |role: &str| (!database.password_may_lapse(role)).then_some(revision);
    if let Some(known) = proven.take().filter(|known| is_same(&known.header, credentials.as_bytes())) {
        if known.revision == Some(revision) {
            return Ok(proven.insert(known));
        }
        if database.password_verifier(&known.role).as_ref() == Some(&known.verifier) {
            return Ok(proven.insert(Proven { revision: lasting(&known.role), ..known }));
        }
    }
    // Some clients still send Latin-1.
    let decode =
        |bytes| String::from_utf8(bytes).unwrap_or_else(|it| it.as_bytes().iter().copied().map(char::from).collect());
    let text = STANDARD.decode(credentials).map(decode).unwrap_or_default();
    let malformed = || error!(INVALID_AUTHORIZATION_SPECIFICATION, "Basic credentials must be role:password in base64");
    let (role, password) = text.split_once(':').ok_or_else(malformed)?;
    let verifier = check_password(exchange, role, password)?;
    Ok(proven.insert(Proven {
        header: credentials.as_bytes().into(),
        role: role.to_owned(),
        verifier,
        revision: lasting(role),
    }))
}

/// Takes as long wherever the two differ.
fn is_same(left: &[u8], right: &[u8]) -> bool {
    let difference = left.iter().zip(right).fold(0, |sum, (left, right)| std::hint::black_box(sum | (left ^ right)));
    left.len() == right.len() && difference == 0
}

pub(crate) fn anonymous() -> Error {
    error!(INVALID_AUTHORIZATION_SPECIFICATION, "this route needs a login")
        .with_hint("Send a role and its password by Basic authentication, or a token as Authorization: Bearer.")
}
