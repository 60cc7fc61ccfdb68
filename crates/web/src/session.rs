//! `/v1/session`: the cookie by which the console stays logged in, and the ticket that may start one.
//!
//! Both are random, and the server keeps only their hashes, in memory. Each remembers the verifier that its role had,
//! and so ends when that password is changed, expires or goes with its role.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hyper::StatusCode;
use hyper::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use parking_lot::Mutex;
use ring::digest;
use serde_json::{Value as Json, json};
use weir_database::{Database, NAME};
use weir_types::{Budget, Error, Result, error};

use crate::exchange::{Exchange, JSON};
use crate::failure::Outcome;
use crate::json::{self, Members};
use crate::server::Service;
use crate::{login, openapi};

pub(crate) const PATH: &str = "/v1/session";

const IDLE_LIFE: Duration = Duration::from_secs(12 * 3600);
const LONGEST_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
/// One more ends the role's least used, so no role can crowd out another's.
const SESSIONS_PER_ROLE: usize = 100;

pub(crate) type Key = [u8; 32];

#[derive(Default)]
pub(crate) struct Sessions {
    cookies: Mutex<HashMap<Key, Grant>>,
    tickets: Mutex<HashMap<Key, Grant>>,
}

struct Grant {
    role: String,
    database: String,
    verifier: String,
    made: Instant,
    used: Instant,
}

pub(crate) fn post(exchange: &mut Exchange<'_>) -> Outcome {
    exchange.refuse_query()?;
    let (service, text) = (exchange.service, json::read(exchange, &Budget::unlimited())?);
    let members = Members::new(json::parse(&text)?, &["role", "password", "database", "ticket"])?;
    let grant = match (members.text("ticket")?, members.text("role")?.zip(members.text("password")?)) {
        (Some(ticket), None) if members.text("database")?.is_none() => {
            let grant = service.sessions.tickets.lock().remove(&hash(&ticket));
            let spent = || error!(INVALID_AUTHORIZATION_SPECIFICATION, "the link has been used, or has expired");
            grant.filter(|grant| grant.holds(&service.database)).ok_or_else(spent)?
        }
        (None, Some((role, password))) => {
            let database = members.text("database")?.map(String::from).or(exchange.database()?);
            let verifier = login::check_password(exchange, &role, &password)?;
            Grant::new(&role, database.as_deref().unwrap_or(NAME), verifier)
        }
        _ => return Err(error!(INVALID_PARAMETER_VALUE, "give either \"role\" and \"password\", or \"ticket\"").into()),
    };
    service.database.connect(&grant.role, &grant.database, &[])?;
    let answer = json!({"role": grant.role, "database": grant.database});
    key(exchange).into_iter().for_each(|old| drop(service.sessions.cookies.lock().remove(&old)));
    set_cookie(exchange, &add(&service.sessions.cookies, grant)?, LONGEST_LIFE);
    exchange.respond(StatusCode::OK, JSON, answer.to_string());
    Ok(())
}

pub(crate) fn get(exchange: &mut Exchange<'_>) -> Outcome {
    let Service { sessions, database, .. } = exchange.service;
    let (role, name) = sessions.find(&key(exchange).ok_or_else(login::anonymous)?, database).ok_or_else(ended)?;
    match database.connect(&role, &name, &[]) {
        Err(error) if error.code != weir_types::SqlState::TOO_MANY_CONNECTIONS => return Err(ended().into()),
        _ => exchange.respond(StatusCode::OK, JSON, json!({"role": role, "database": name}).to_string()),
    }
    Ok(())
}

pub(crate) fn delete(exchange: &mut Exchange<'_>) -> Outcome {
    key(exchange).into_iter().for_each(|key| drop(exchange.service.sessions.cookies.lock().remove(&key)));
    set_cookie(exchange, "", Duration::ZERO);
    Ok(())
}

/// That of the request's cookie.
pub(crate) fn key(exchange: &Exchange<'_>) -> Option<Key> {
    // Other programs on this host may have set cookies that are not ASCII.
    let headers = exchange.head.headers.get_all(COOKIE).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    let start = format!("{}=", cookie_name(exchange));
    headers.into_iter().find_map(|header| header.split(';').find_map(|it| it.trim().strip_prefix(&start)).map(hash))
}

pub(crate) fn ended() -> Error {
    error!(INVALID_AUTHORIZATION_SPECIFICATION, "the session has ended").with_hint("Log in again.")
}

impl Sessions {
    pub(crate) fn issue_ticket(&self, role: &str, database: &str, verifier: String) -> Result<String> {
        add(&self.tickets, Grant::new(role, database, verifier))
    }

    /// The role and the database of a session, whose idle time starts over.
    pub(crate) fn find(&self, key: &Key, database: &Database) -> Option<(String, String)> {
        let mut cookies = self.cookies.lock();
        let mut grant = cookies.remove(key).filter(|grant| grant.holds(database))?;
        grant.used = Instant::now();
        let found = (grant.role.clone(), grant.database.clone());
        cookies.insert(*key, grant);
        Some(found)
    }
}

impl Grant {
    fn new(role: &str, database: &str, verifier: String) -> Grant {
        let now = Instant::now();
        Grant { role: role.to_owned(), database: database.to_owned(), verifier, made: now, used: now }
    }

    fn is_current(&self) -> bool {
        self.used.elapsed() < IDLE_LIFE && self.made.elapsed() < LONGEST_LIFE
    }

    fn holds(&self, database: &Database) -> bool {
        self.is_current() && database.password_verifier(&self.role).as_ref() == Some(&self.verifier)
    }
}

/// Gives the new secret.
fn add(grants: &Mutex<HashMap<Key, Grant>>, grant: Grant) -> Result<String> {
    let (secret, mut grants) = (weir_server::generate_password()?, grants.lock());
    grants.retain(|_, grant| grant.is_current());
    let own = Vec::from_iter(grants.iter().filter(|(_, it)| it.role == grant.role).map(|(key, it)| (it.used, *key)));
    if let Some((_, oldest)) = own.iter().min().filter(|_| own.len() >= SESSIONS_PER_ROLE) {
        grants.remove(oldest);
    }
    grants.insert(hash(&secret), grant);
    Ok(secret)
}

fn hash(secret: &str) -> Key {
    let digest = digest::digest(&digest::SHA256, secret.as_bytes());
    std::array::from_fn(|index| digest.as_ref()[index])
}

/// Cookies know no ports, so two servers on one host would else log each other out.
fn cookie_name(exchange: &Exchange<'_>) -> String {
    match exchange.header(HOST).and_then(|host| host.rsplit_once(':')?.1.parse::<u16>().ok()) {
        Some(port) => format!("weir_session_{port}"),
        None => "weir_session".to_owned(),
    }
}

fn set_cookie(exchange: &mut Exchange<'_>, secret: &str, life: Duration) {
    let is_encrypted =
        exchange.service.tls.is_some() || exchange.header(ORIGIN).is_some_and(|it| it.starts_with("https:"));
    let (name, secure) = (cookie_name(exchange), if is_encrypted { "; Secure" } else { "" });
    let cookie = format!("{name}={secret}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{secure}", life.as_secs());
    exchange.set_header(SET_COOKIE, &cookie);
}

pub(crate) fn describe_post() -> Json {
    let text = json!({"type": "string"});
    let with_password =
        openapi::object(json!({"role": text, "password": text, "database": text}), &["role", "password"]);
    let with_ticket = openapi::object(json!({"ticket": text}), &["ticket"]);
    json!({
        "operationId": "logIn",
        "summary": "Starts a session of the console, and sets its cookie",
        "requestBody": {"required": true, "content": {JSON: {"schema": {"oneOf": [with_password, with_ticket]}}}},
        "responses": {"200": described()},
    })
}

pub(crate) fn describe_get() -> Json {
    json!({
        "operationId": "session",
        "summary": "Says whose session the cookie is",
        "security": [{"cookie": []}],
        "responses": {"200": described()},
    })
}

pub(crate) fn describe_delete() -> Json {
    json!({"operationId": "logOut", "summary": "Ends the session", "responses": {"204": {"description": "It has ended"}}})
}

fn described() -> Json {
    let schema =
        openapi::object(json!({"role": {"type": "string"}, "database": {"type": "string"}}), &["role", "database"]);
    json!({"description": "The session", "content": {JSON: {"schema": schema}}})
}
