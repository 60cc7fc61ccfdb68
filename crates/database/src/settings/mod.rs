//! A connection's settings, which follow its transactions.
//!
//! Values are kept as text. What statements need of them is parsed once for each change, into [`Effective`].

mod absent;
mod definitions;
mod extra_checks;
mod hints;
mod identity;
mod startup;
mod syntax;
mod undo;

use std::sync::Arc;
use std::time::Duration;

pub use definitions::{DEFINITIONS, Definition};
use hashbrown::HashMap;
pub use identity::{ROLE, SESSION_AUTHORIZATION, check_open, is_identity};
pub use syntax::{Syntax, milliseconds, switch};
use undo::Change;
pub use undo::SettingsMark;
use weir_parser::quote_identifier;
pub use weir_parser::{parse_object_name as object_name, split_names};
use weir_plan::ObjectId;
use weir_storage::Isolation;
use weir_types::{Budget, Encoding, Error, Reservation, Result, Style, TimeZone, error};

use self::extra_checks::ExtraChecks;
use crate::Severity;

#[derive(Default)]
pub struct Settings {
    /// What differs from the defaults, by [`Definition::name`] or by a user's own dotted name in lower case.
    values: HashMap<String, String>,
    /// What the client asked for when it connected, which is what `RESET` goes back to.
    initial: HashMap<String, String>,
    changes: HashMap<String, Change>,
    /// What the last savepoint has copied, until any of that changes.
    marked: Option<undo::Marked>,
    effective: Effective,
    /// Whether the transaction has run a query, after which its modes are settled.
    queried: bool,
    /// Whether it has a savepoint.
    is_nested: bool,
    reported: HashMap<&'static str, String>,
    is_reported: bool,
    /// From the first long value on.
    memory: Option<Reservation>,
}

#[derive(Default)]
pub struct Effective {
    pub statement_timeout: Option<Duration>,
    pub lock_timeout: Option<Duration>,
    pub idle_in_transaction_timeout: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    /// `log_min_duration_statement`
    pub slow_after: Option<Duration>,
    pub isolation: Isolation,
    pub engine: EngineChoice,
    pub answers_from_views: bool,
    pub zone: TimeZone,
    pub style: Style,
    /// `None` until a login.
    pub session_role: Option<ObjectId>,
    pub role: Option<ObjectId>,
    pub row_security: bool,
    /// The schemas need not exist, and `$user` is not filled in.
    pub search_path: Vec<String>,
    /// `standard_conforming_strings = off`
    pub backslashes_escape: bool,
    pub synchronous_commit: bool,
    pub read_only: bool,
    pub is_replica: bool,
    /// Those of PL/pgSQL that fail, and those that warn.
    pub extra_checks: [ExtraChecks; 2],
    /// `None` if the client wants only errors.
    pub least_severity: Option<Severity>,
    /// Every setting that a plan depends on, as one string to compare.
    pub plan_scope: Arc<str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EngineChoice {
    #[default]
    Auto,
    Row,
    Columnar,
}

/// The names and values of a transaction's modes.
pub type Modes = [(&'static str, String); MODES.len()];

/// The modes of one transaction, each with the setting that it starts from.
const MODES: [(&str, &str); 3] = [
    ("transaction_isolation", "default_transaction_isolation"),
    ("transaction_read_only", "default_transaction_read_only"),
    ("transaction_deferrable", "default_transaction_deferrable"),
];

/// Bounds the memory that a connection can hold in settings of its own naming.
const MAX_VALUES: usize = 10_000;
/// A shorter value is not worth counting the others for.
const SHORTEST_CHARGED: usize = 256;
/// A value is kept as it is, as a commit would leave it, and as a rollback would.
const COPIES: usize = 3;

impl Settings {
    /// `defaults` are those of the database and the role, and `given` are the client's.
    pub fn new(defaults: &[(String, String)], given: &[(String, String)]) -> Result<Settings> {
        let mut settings = Settings::default();
        for (name, value) in defaults {
            // One that is no longer valid must not shut out whoever would put it right.
            let _ = settings.set(name, Some(value), false);
        }
        let (options, plain): (Vec<_>, Vec<_>) = given.iter().cloned().partition(|(name, _)| name == "options");
        let switches = options.iter().map(|(_, text)| startup::switches(text)).collect::<Result<Vec<_>>>()?;
        for (name, value) in switches.into_iter().flatten().chain(plain) {
            settings.set(&name, Some(&value), false)?;
        }
        settings.end_transaction(true);
        settings.initial = settings.values.clone();
        settings.refresh();
        Ok(settings)
    }

    /// All that differs from the defaults.
    pub fn values(&self) -> &HashMap<String, String> {
        &self.values
    }

    pub fn effective(&self) -> &Effective {
        &self.effective
    }

    /// The setting's own spelling of its name, and its value.
    pub fn get(&self, name: &str) -> Option<(&str, &str)> {
        match definitions::find(name) {
            Some(definition) => Some((definition.name, self.value(definition.name))),
            None => self.values.get_key_value(&name.to_lowercase()).map(|(name, value)| (&**name, &**value)),
        }
    }

    /// The value of a setting in [`DEFINITIONS`].
    pub fn value(&self, name: &str) -> &str {
        if let Some(value) = self.values.get(name) {
            return value;
        }
        match MODES.iter().find(|(mode, _)| *mode == name) {
            Some((_, default)) => self.value(default),
            None => definitions::find(name).map_or("", |definition| definition.default),
        }
    }

    /// What `RESET` would give a setting.
    pub fn initial(&self, definition: &Definition) -> &str {
        self.initial.get(definition.name).map_or(definition.default, String::as_str)
    }

    /// Changes a setting; with no value, resets it.
    pub fn set(&mut self, name: &str, value: Option<&str>, local: bool) -> Result<()> {
        let Some(definition) = definitions::find(name) else { return self.set_custom(name, value, local) };
        self.check_settable(definition.name, value.is_none())?;
        let value = match (definition.syntax, value.unwrap_or(self.initial(definition))) {
            (Syntax::DateStyle, value) => syntax::date_style(definition.name, value, self.value(definition.name))?,
            (syntax, value) => syntax.normalize(definition.name, value)?,
        };
        if let Some(only) = definition.only.filter(|only| !only.contains(&value.as_str())) {
            let hint = format!("Supported values: \"{}\".", only.join("\", \""));
            return Err(Error::unsupported(format_args!("{} = \"{value}\"", definition.name)).with_hint(hint));
        }
        let is_mode = MODES.iter().any(|(mode, _)| *mode == definition.name);
        if is_mode {
            self.check_mode(definition.name, &value)?;
        }
        // A new default is for later transactions.
        if let Some((mode, _)) = MODES.iter().find(|(_, default)| *default == definition.name) {
            self.store(mode, self.value(mode).to_owned(), true);
        }
        self.store(definition.name, value, local || is_mode);
        self.refresh();
        Ok(())
    }

    /// Changes a setting to the list that follows `SET name TO`.
    pub fn set_list(&mut self, name: &str, values: &[String], local: bool) -> Result<()> {
        let text = match (definitions::find(name).map(|definition| definition.syntax), values) {
            (_, []) => return self.set(name, None, local),
            (Some(Syntax::Names), _) => values.iter().map(|name| quote_identifier(name)).collect::<Vec<_>>().join(", "),
            (Some(Syntax::DateStyle), _) | (_, [_]) => values.join(", "),
            _ => return Err(error!(INVALID_PARAMETER_VALUE, "SET {name} takes only one argument")),
        };
        self.set(name, Some(&text), local)
    }

    /// Charges for a value of this length, which is about to be set.
    pub fn make_room(&mut self, bytes: usize, budget: &Budget) -> Result<()> {
        if bytes < SHORTEST_CHARGED {
            return Ok(());
        }
        let bytes = COPIES * (self.bytes() + bytes);
        self.memory.get_or_insert_with(|| budget.reservation()).fit(bytes)
    }

    pub fn reset_all(&mut self) -> Result<()> {
        let names = self.values.keys().filter(|name| MODES.iter().all(|(mode, _)| mode != name) && !is_identity(name));
        names.cloned().collect::<Vec<_>>().iter().try_for_each(|name| self.set(name, None, false))
    }

    pub fn has_queried(&self) -> bool {
        self.queried
    }

    pub fn note_query(&mut self) {
        self.queried = true;
    }

    /// The modes of the transaction at hand, for the next one of a chain.
    pub fn modes(&self) -> Modes {
        MODES.map(|(mode, _)| (mode, self.value(mode).to_owned()))
    }

    /// The reported settings that differ from what the last call gave.
    pub fn take_unreported(&mut self) -> Vec<(&'static str, String)> {
        if std::mem::replace(&mut self.is_reported, true) {
            return Vec::new();
        }
        let changed: Vec<_> = DEFINITIONS
            .iter()
            .filter(|definition| definition.reported)
            .map(|definition| (definition.name, self.value(definition.name).to_owned()))
            .filter(|(name, value)| self.reported.get(name) != Some(value))
            .collect();
        self.reported.extend(changed.iter().cloned());
        changed
    }

    fn bytes(&self) -> usize {
        self.values.iter().map(|(name, value)| name.len() + value.len()).sum()
    }

    /// Any name with a dot is the user's to set, but for Weir's own prefix.
    fn set_custom(&mut self, name: &str, value: Option<&str>, local: bool) -> Result<()> {
        let name = name.to_lowercase();
        if !name.contains('.') || name.starts_with("weir.") {
            return Err(unrecognized(&name));
        }
        if self.values.len() >= MAX_VALUES && !self.values.contains_key(&name) {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a connection can have at most {MAX_VALUES} settings"));
        }
        let value = value.or_else(|| self.initial.get(&name).map(String::as_str)).unwrap_or_default().to_owned();
        self.store(&name, value, local);
        Ok(())
    }

    fn check_mode(&self, mode: &str, value: &str) -> Result<()> {
        let is_same = self.value(mode) == value;
        let message = match mode {
            "transaction_deferrable" if self.is_nested => {
                "SET TRANSACTION [NOT] DEFERRABLE cannot be called within a subtransaction"
            }
            "transaction_deferrable" if self.queried => {
                "SET TRANSACTION [NOT] DEFERRABLE must be called before any query"
            }
            _ if is_same || value == "on" || !(self.queried || self.is_nested) => return Ok(()),
            "transaction_read_only" if self.is_nested => {
                "cannot set transaction read-write mode inside a read-only transaction"
            }
            "transaction_read_only" => "transaction read-write mode must be set before any query",
            _ if self.queried => "SET TRANSACTION ISOLATION LEVEL must be called before any query",
            _ => "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction",
        };
        Err(error!(ACTIVE_SQL_TRANSACTION, "{message}"))
    }

    pub fn timeout(&self, name: &str) -> Option<Duration> {
        let timeout = milliseconds(self.value(name)).filter(|timeout| *timeout > 0);
        timeout.map(|timeout| Duration::from_millis(timeout.unsigned_abs()))
    }

    fn refresh(&mut self) {
        let (path, zone, engine) = (self.value("search_path"), self.value("TimeZone"), self.value("weir.engine"));
        let ((session_role, role), row_security) = (self.roles(), self.value("row_security") == "on");
        let answers_from_views = self.value("weir.answer_from_views") == "on";
        let conflict = self.value("plpgsql.variable_conflict");
        let style = ["DateStyle", "IntervalStyle", "extra_float_digits", "bytea_output"]
            .map(|name| self.value(name))
            .join(", ");
        let mut shown = Style::parse(&style);
        shown.encoding = Encoding::named(self.value("client_encoding")).filter(|it| it.is_utf8() == Ok(false));
        let schemas = syntax::names(path).unwrap_or_default().into_iter();
        self.effective = Effective {
            statement_timeout: self.timeout("statement_timeout"),
            lock_timeout: self.timeout("lock_timeout"),
            idle_in_transaction_timeout: self.timeout("idle_in_transaction_session_timeout"),
            idle_timeout: self.timeout("idle_session_timeout"),
            slow_after: (self.values.get("log_min_duration_statement"))
                .and_then(|value| u64::try_from(milliseconds(value)?).ok().map(Duration::from_millis)),
            isolation: match self.value("transaction_isolation") {
                "serializable" => Isolation::Serializable,
                "repeatable read" => Isolation::RepeatableRead,
                _ => Isolation::ReadCommitted,
            },
            engine: match engine {
                "row" => EngineChoice::Row,
                "columnar" => EngineChoice::Columnar,
                _ => EngineChoice::Auto,
            },
            answers_from_views,
            zone: TimeZone::parse(zone).unwrap_or_default(),
            style: shown,
            session_role,
            role,
            row_security,
            search_path: schemas.collect(),
            backslashes_escape: self.values.get("standard_conforming_strings").is_some_and(|value| value == "off"),
            synchronous_commit: self.value("synchronous_commit") != "off",
            read_only: self.value("transaction_read_only") == "on",
            is_replica: self.value("session_replication_role") == "replica",
            extra_checks: ["plpgsql.extra_errors", "plpgsql.extra_warnings"]
                .map(|name| self.values.get(name).and_then(|value| ExtraChecks::parse(value).ok()).unwrap_or_default()),
            least_severity: match self.value("client_min_messages") {
                "error" => None,
                "warning" => Some(Severity::Warning),
                "notice" => Some(Severity::Notice),
                "log" => Some(Severity::Log),
                _ => Some(Severity::Debug),
            },
            plan_scope: format!(
                "{row_security}\0{path}\0{zone}\0{style}\0{engine}\0{conflict}\0{answers_from_views}\0"
            )
            .into(),
        };
        self.is_reported = false;
    }
}

/// The error for a name that is no setting.
pub fn unrecognized(name: &str) -> Error {
    if absent::is_absent(name) {
        return Error::unsupported(format_args!("configuration parameter \"{name}\""));
    }
    let error = error!(UNDEFINED_OBJECT, "unrecognized configuration parameter \"{name}\"");
    error.suggesting(name, DEFINITIONS.iter().map(|definition| definition.name))
}
