//! Connection URLs, in libpq's form. An error never repeats the URL, since it may hold a password.

use std::path::PathBuf;
use std::str::FromStr;

use weir_database::NAME;
use weir_types::{Error, Result, error};

const DEFAULT_PORT: u16 = 5433;

/// `postgresql://user:password@host:port/database?name=value`, where every part after the `//` is optional.
#[derive(Clone)]
pub struct Url {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
    pub(crate) encryption: Encryption,
    pub(crate) root_certificates: Option<PathBuf>,
    /// Sent in the start-up message.
    pub(crate) settings: Vec<(String, String)>,
}

/// libpq's `sslmode`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encryption {
    Disable,
    Prefer,
    Require,
    VerifyFull,
}

impl FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Url> {
        let rest = ["postgresql://", "postgres://"].iter().find_map(|scheme| text.strip_prefix(scheme));
        let rest = rest.ok_or_else(|| invalid("it must start with postgresql://"))?;
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, place) = authority.rsplit_once('@').unwrap_or(("", authority));
        // Otherwise a password with one of these would be cut there, and its pieces shown as a host or a database.
        if database.contains('@') || (login.is_empty() && query.contains('@')) {
            return Err(invalid("write /, ? and @ in a name or a password as %2F, %3F and %40"));
        }
        let (user, password) = login.split_once(':').map_or((login, None), |(user, password)| (user, Some(password)));
        let (host, port) = host_and_port(place)?;
        let or = |text: &str, default: &str| decode(if text.is_empty() { default } else { text });
        let mut url = Url {
            host: or(host, "127.0.0.1")?,
            port,
            user: or(user, NAME)?,
            password: password.map(decode).transpose()?,
            database: or(database, NAME)?,
            encryption: Encryption::Prefer,
            root_certificates: None,
            settings: Vec::new(),
        };
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').ok_or_else(|| invalid("a parameter lacks its ="))?;
            url.set(name, decode(value)?)?;
        }
        Ok(url)
    }
}

impl Url {
    fn set(&mut self, name: &str, value: String) -> Result<()> {
        match (name, value.as_str()) {
            ("user", _) => self.user = value,
            ("password", _) => self.password = Some(value),
            ("application_name" | "options", _) => self.settings.push((name.to_owned(), value)),
            ("sslrootcert", _) => self.root_certificates = Some(value.into()),
            ("sslmode", "disable") => self.encryption = Encryption::Disable,
            ("sslmode", "prefer") => self.encryption = Encryption::Prefer,
            ("sslmode", "require") => self.encryption = Encryption::Require,
            ("sslmode", "verify-full") => self.encryption = Encryption::VerifyFull,
            ("sslmode", _) => return Err(invalid("sslmode must be disable, prefer, require or verify-full")),
            _ => {
                let known = "user, password, sslmode, sslrootcert, application_name and options";
                return Err(invalid(&format!("the parameters that it may have are {known}")));
            }
        }
        Ok(())
    }
}

fn host_and_port(place: &str) -> Result<(&str, u16)> {
    let (host, port) = match place.strip_prefix('[') {
        Some(rest) => rest.split_once(']').ok_or_else(|| invalid("the host lacks its ]"))?,
        None => place.split_at(place.find(':').unwrap_or(place.len())),
    };
    if port.is_empty() {
        return Ok((host, DEFAULT_PORT));
    }
    let port = port.strip_prefix(':').and_then(|digits| digits.parse().ok());
    Ok((host, port.ok_or_else(|| invalid("the port is not a number below 65536"))?))
}

fn decode(text: &str) -> Result<String> {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or("").as_bytes().to_vec();
    for part in parts {
        let escape = part.split_at_checked(2).filter(|(hex, _)| hex.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let escape = escape.and_then(|(hex, rest)| Some((u8::from_str_radix(hex, 16).ok()?, rest)));
        let (byte, rest) = escape.ok_or_else(|| invalid("write % as %25"))?;
        bytes.push(byte);
        bytes.extend_from_slice(rest.as_bytes());
    }
    String::from_utf8(bytes).map_err(|_| invalid("it is not UTF-8"))
}

fn invalid(reason: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid URL: {reason}")
        .with_hint("The form is postgresql://user:password@host:port/database.")
}
