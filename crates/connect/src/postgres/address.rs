//! Where a server is and how to log in, from a URL in libpq's form. No error repeats a part that may be a password.

use percent_encoding::percent_decode_str;
use weir_link::Settings;
use weir_types::{Error, Result, error};

/// Each may be in the URL too, and the option wins.
pub const OPTIONS: [&str; 6] = ["user", "password", "sslmode", "sslrootcert", "sslcert", "sslkey"];
const URL_ONLY: [&str; 7] =
    ["host", "port", "dbname", "application_name", "options", "connect_timeout", "channel_binding"];

pub struct Address {
    pub settings: Settings,
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    /// By default the user's name.
    pub database: Option<String>,
    pub application: String,
    /// Settings for the server's session.
    pub options: Option<String>,
    pub connect_timeout: std::time::Duration,
    pub encryption: Encryption,
    pub needs_channel_binding: bool,
    pub roots: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

/// libpq's `sslmode`. Its three strictest are one here, since a certificate and its name are always verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encryption {
    Disable,
    Allow,
    Prefer,
    Require,
}

impl Address {
    pub fn new(settings: Settings, port: u16) -> Result<Address> {
        let given = [parameters(&settings.url)?, settings.options.0.clone()].concat();
        let mut address = Address {
            host: "localhost".into(),
            port,
            user: String::new(),
            password: None,
            database: None,
            application: "weir".into(),
            options: None,
            connect_timeout: settings.timeout,
            encryption: Encryption::Prefer,
            needs_channel_binding: false,
            roots: None,
            certificate: None,
            key: None,
            settings,
        };
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_empty()) {
            address.set(&name, value)?;
        }
        if address.user.is_empty() {
            return Err(invalid("it names no user"));
        }
        if address.certificate.is_some() != address.key.is_some() {
            return Err(error!(INVALID_PARAMETER_VALUE, "sslcert and sslkey must be given together"));
        }
        Ok(address)
    }

    pub fn place(&self) -> String {
        let Address { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }

    fn set(&mut self, name: &str, value: String) -> Result<()> {
        if value.contains('\0') {
            return Err(invalid("it holds a zero byte"));
        }
        match (name, value.as_str()) {
            ("host", _) if value.contains(',') => return Err(Error::unsupported("a URL with several hosts")),
            ("host", _) if value.starts_with(['/', '@']) => {
                return Err(Error::unsupported("a Unix socket as the host"));
            }
            ("host", _) => self.host = value,
            ("port", _) => self.port = value.parse().map_err(|_| invalid("the port is not a number below 65536"))?,
            ("user", _) => self.user = value,
            ("password", _) => self.password = Some(value),
            ("dbname", _) => self.database = Some(value),
            ("application_name", _) => self.application = value,
            ("options", _) => self.options = Some(value),
            ("connect_timeout", _) => match value.parse().map_err(|_| invalid("connect_timeout is not in seconds"))? {
                0 => {}
                seconds => self.connect_timeout = std::time::Duration::from_secs(seconds),
            },
            ("sslmode", "disable") => self.encryption = Encryption::Disable,
            ("sslmode", "allow") => self.encryption = Encryption::Allow,
            ("sslmode", "prefer") => self.encryption = Encryption::Prefer,
            ("sslmode", "require" | "verify-ca" | "verify-full") => self.encryption = Encryption::Require,
            ("sslmode", _) => {
                return Err(error!(INVALID_PARAMETER_VALUE, "invalid sslmode value: \"{value}\"")
                    .with_hint("Give one of: disable, allow, prefer, require, verify-ca, verify-full."));
            }
            ("channel_binding", "disable" | "prefer" | "require") => self.needs_channel_binding = value == "require",
            ("channel_binding", _) => return Err(invalid("channel_binding must be disable, prefer or require")),
            ("sslrootcert", _) => self.roots = Some(value),
            ("sslcert", _) => self.certificate = Some(value),
            ("sslkey", _) => self.key = Some(value),
            _ => {
                let known = [&OPTIONS[..], &URL_ONLY].concat();
                let hint = format!("It may have: {}.", known.join(", "));
                return Err(invalid("it has an unknown parameter").with_hint(hint).suggesting(name, known));
            }
        }
        Ok(())
    }
}

/// All the URL's parts, under the names that they would have after its `?`.
fn parameters(url: &str) -> Result<Vec<(String, String)>> {
    let rest = ["postgresql://", "postgres://"].iter().find_map(|scheme| url.strip_prefix(scheme));
    let rest = rest.ok_or_else(|| invalid("it must start with postgresql://"))?;
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    // A password with one of these would be cut there, and its pieces shown as a host or a database.
    if database.contains('@') || query.contains('@') {
        return Err(invalid("write /, ? and @ in a name or a password as %2F, %3F and %40"));
    }
    let (login, place) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = match place.strip_prefix('[') {
        _ if place.contains(',') => (place, ""),
        Some(rest) => rest.split_once(']').ok_or_else(|| invalid("the host lacks its ]"))?,
        None => place.split_at(place.find(':').unwrap_or(place.len())),
    };
    let port = port.strip_prefix(':').unwrap_or(port);
    let mut all = vec![("user", user), ("password", password), ("host", host), ("port", port), ("dbname", database)];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        all.push(pair.split_once('=').ok_or_else(|| invalid("a parameter lacks its ="))?);
    }
    all.into_iter().map(|(name, value)| Ok((decode(name)?, decode(value)?))).collect()
}

fn decode(text: &str) -> Result<String> {
    let is_escape = |rest: &str| rest.as_bytes().get(..2).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit));
    if !text.split('%').skip(1).all(is_escape) {
        return Err(invalid("write % as %25"));
    }
    Ok(percent_decode_str(text).decode_utf8().map_err(|_| invalid("it is not UTF-8"))?.into_owned())
}

fn invalid(reason: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid URL: {reason}")
        .with_hint("The form is postgresql://user:password@host:port/database.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str, options: &[(&str, &str)]) -> Result<Address> {
        Address::new(Settings::new(url, options), 5432)
    }

    #[test]
    fn a_url_is_read_as_libpq_reads_it() {
        let address = read("postgres://a%40b:p%2Fw@[::1]:6000/my%20db?sslmode=verify-ca", &[]).unwrap();
        assert_eq!((&*address.user, address.password.as_deref()), ("a@b", Some("p/w")));
        assert_eq!((&*address.place(), address.database.as_deref()), ("[::1]:6000", Some("my db")));
        assert_eq!(address.encryption, Encryption::Require);
        let address = read("postgresql://?host=db&user=a&password=old", &[("password", "new")]).unwrap();
        assert_eq!((&*address.place(), address.password.as_deref()), ("db:5432", Some("new")));
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "mysql://a:quince@db",
            "postgresql://a:quince/x@db/erp",
            "postgresql://a:x?quince@db/erp",
            "postgresql://a:quince%zz@db",
            "postgresql://a:quince",
            "postgresql://a@db?quince=1",
            "postgresql://a:quince%00@db",
            "postgresql://a:quince@one:1,two:2/erp",
            "postgresql://db/erp",
        ] {
            let error = read(url, &[]).err().unwrap();
            assert!(!format!("{error:?}").contains("quince"), "{error:?}");
        }
    }
}
