//! What a connection shows of itself to functions and to the binder.

use std::cell::{Ref, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use weir_functions::{Backend, Context, Digest};
use weir_plan::{ObjectId, is_temporary};
use weir_storage::Sequences;
use weir_types::{
    Budget, Clock, Error, Interrupt, Locale, Meaning, Privileges, Reg, Result, SystemClock, Timestamp, error,
};

use super::backend::Claims;
use super::sequences::Draws;
use crate::catalog::{Catalog, SUPERUSER};
use crate::homes::Home;
use crate::peers::Peers;
use crate::settings::{Effective, Settings, split_names};
use weir_parser::ast::TEMP_SCHEMA;

/// No more notices of built-in functions wait at a time.
const MOST_NOTICES: usize = 16;

pub struct SessionContext {
    /// The committed catalog with the transaction's own changes.
    pub catalog: Arc<Catalog>,
    /// `set_config` changes them in the middle of a statement.
    pub settings: RefCell<Settings>,
    pub locale: Locale,
    pub interrupt: Interrupt,
    pub process_id: i32,
    pub statement_time: Timestamp,
    /// The same, or else the end of the statement's last wait for what it has asked to wait for.
    pub timed_from: Timestamp,
    /// The role that logged in, and the one that it started with if that was another.
    pub login: ObjectId,
    pub first_role: Option<ObjectId>,
    /// Whether the client has shown a token, and no password.
    pub is_by_token: bool,
    /// The owner of the function or view that is running with its owner's rights.
    pub definer: Option<ObjectId>,
    /// Whether that is code that the user did not ask for, which must leave the connection as it found it.
    pub is_restricted: bool,
    pub draws: Draws,
    pub trigger_depth: i32,
    /// Its name, from the first temporary object on, even if a rollback has taken the schema away again.
    pub temp_schema: Option<String>,
    pub current_rows: super::current_row::CurrentRows,
    pub(super) shapes: super::shapes::Shapes,
    /// For the function that is running, each with the place of its parameter.
    pub(super) digests: Vec<(usize, Digest)>,
    /// From built-in functions, each once.
    pub(super) notices: RefCell<Vec<Error>>,
    pub claims: RefCell<Claims>,
    pub(super) snapshots: RefCell<super::snapshots::Snapshots>,
    pub peers: Arc<Peers>,
    /// For functions. Only the session itself keeps the database open.
    pub shared: std::sync::Weak<crate::database::Shared>,
    pub home: Arc<Home>,
    pub(super) budget: Budget,
    random: RefCell<fastrand::Rng>,
}

impl SessionContext {
    pub fn new(
        (home, catalog): (Arc<Home>, Arc<Catalog>),
        counters: Sequences,
        settings: Settings,
        process_id: i32,
        interrupt: Interrupt,
        budget: Budget,
        peers: Arc<Peers>,
    ) -> SessionContext {
        let now = SystemClock.now();
        SessionContext {
            catalog,
            locale: Locale { zone: settings.effective().zone.clone(), now, style: settings.effective().style },
            settings: RefCell::new(settings),
            interrupt,
            process_id,
            statement_time: now,
            timed_from: now,
            login: SUPERUSER,
            first_role: None,
            is_by_token: false,
            definer: None,
            is_restricted: false,
            draws: Draws::new(counters),
            budget,
            peers,
            home,
            shared: Default::default(),
            temp_schema: None,
            current_rows: Default::default(),
            shapes: Default::default(),
            digests: Vec::new(),
            trigger_depth: 0,
            notices: RefCell::default(),
            claims: RefCell::default(),
            snapshots: RefCell::default(),
            random: RefCell::new(fastrand::Rng::with_seed(RandomState::new().hash_one(process_id))),
        }
    }

    /// Undoes `setseed`.
    pub fn reseed(&mut self) {
        self.random.get_mut().seed(RandomState::new().hash_one(self.process_id));
    }

    pub fn effective(&self) -> Ref<'_, Effective> {
        Ref::map(self.settings.borrow(), Settings::effective)
    }

    /// The schema that a name means: `pg_temp` is the connection's own.
    pub fn schema<'a>(&'a self, name: &'a str) -> &'a str {
        self.temp_schema.as_deref().filter(|_| name == TEMP_SCHEMA).unwrap_or(name)
    }

    /// Whether a schema is that of another connection's temporary objects.
    pub fn is_foreign(&self, schema: &str) -> bool {
        is_temporary(schema) && self.temp_schema.as_deref() != Some(schema)
    }

    pub fn check_writable(&self, command: &str) -> Result<()> {
        if self.effective().read_only {
            return Err(error!(READ_ONLY_SQL_TRANSACTION, "cannot execute {command} in a read-only transaction"));
        }
        Ok(())
    }

    /// The locale is lent out while a statement runs, so it takes up a new time zone or style only between statements.
    pub fn follow_zone(&mut self) {
        self.locale.style = self.settings.get_mut().effective().style;
        let zone = &self.settings.get_mut().effective().zone;
        if self.locale.zone.name() != zone.name() {
            self.locale.zone = zone.clone();
        }
    }

    /// Passes on the outcome of a wait that the statement exists for, and which is therefore no part of its latency.
    pub fn after_wait<T>(&mut self, outcome: T) -> T {
        self.timed_from = SystemClock.now();
        outcome
    }
}

impl Context for SessionContext {
    fn locale(&self) -> &Locale {
        &self.locale
    }

    fn statement_time(&self) -> Timestamp {
        self.statement_time
    }

    fn clock_time(&self) -> Timestamp {
        SystemClock.now()
    }

    fn seed_random(&self, seed: u64) -> Result<()> {
        self.random.borrow_mut().seed(seed);
        Ok(())
    }

    fn random(&self) -> f64 {
        self.random.borrow_mut().f64()
    }

    fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    fn budget(&self) -> Option<&Budget> {
        Some(&self.budget)
    }

    fn setting(&self, name: &str) -> Result<Option<String>> {
        Ok(self.settings.borrow().get(name).map(|(_, value)| value.to_owned()))
    }

    fn set_setting(&self, name: &str, value: Option<&str>, local: bool) -> Result<String> {
        self.settings.borrow_mut().make_room(name.len() + value.map_or(0, str::len), &self.budget)?;
        if !self.set_identity(name, value, local)? {
            let qualified = value.map_or(Ok(None), |value| self.qualified_setting(name, value))?;
            self.settings.borrow_mut().set(name, qualified.as_deref().or(value), local)?;
        }
        Ok(self.setting(name)?.unwrap_or_default())
    }

    fn user(&self) -> &str {
        self.catalog.role_name(self.role())
    }

    fn session_user(&self) -> &str {
        self.catalog.role_name(self.session_role())
    }

    fn may_see(&self, table: u32, position: usize) -> bool {
        self.catalog.may_see(self.role(), ObjectId(table), position)
    }

    fn database(&self) -> &str {
        self.catalog.database_entry(self.catalog.database).map_or("", |entry| &entry.name)
    }

    fn shape_of(&self, record: &[weir_types::Value]) -> Option<weir_types::Type> {
        self.shapes.of(record)
    }

    fn process_id(&self) -> i32 {
        self.process_id
    }

    fn relation_oid(&self, text: &str) -> Result<u32> {
        let parts = split_names(text, '.').unwrap_or_default();
        let (schemas, name) = match &parts[..] {
            [name] => (self.search_path(true), name),
            [schema, name] => (vec![self.schema(schema).to_owned()], name),
            [database, schema, name] if database == self.database() => (vec![schema.clone()], name),
            _ => return Err(error!(INVALID_NAME, "invalid name syntax")),
        };
        schemas.iter().try_for_each(|schema| self.require_schema(schema, Privileges::USAGE))?;
        let missing = || error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", parts.join("."));
        schemas.iter().find_map(|schema| self.class_in(schema, name)).ok_or_else(missing)
    }

    fn object_id(&self, kind: Reg, name: &str) -> Result<u32> {
        self.id_of(kind, name)
    }

    fn object_name(&self, kind: Reg, oid: u32) -> Option<String> {
        self.name_of(kind, oid)
    }

    fn object_meaning(&self, kind: Reg, oid: u32) -> Result<Meaning> {
        let missing = || weir_types::search::missing(kind, &oid.to_string());
        self.catalog.search_meaning(kind, ObjectId(oid)).ok_or_else(missing)
    }

    fn notice(&self, notice: Error) {
        let mut notices = self.notices.borrow_mut();
        if notices.len() < MOST_NOTICES && !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    fn digest(&self, place: usize) -> Option<Digest> {
        self.digests.iter().find(|(at, _)| *at == place).map(|(_, digest)| digest.clone())
    }

    fn model(&self, name: &str) -> Result<Arc<dyn weir_functions::Model>> {
        let model = match name.parse().ok().and_then(|oid| self.catalog.model(ObjectId(oid))) {
            Some(model) => model,
            None => self.catalog.model_named(&self.search_path(true), name, Some(self.role()))?,
        };
        self.require(model.id, Privileges::EXECUTE).map(|()| model.clone() as _)
    }

    fn backend(&self) -> Option<&dyn Backend> {
        Some(self)
    }

    fn next_value(&self, sequence: u32) -> Result<i64> {
        self.require_sequence(sequence, Privileges::USAGE | Privileges::UPDATE).and_then(|()| self.draw(sequence))
    }

    fn next_identity(&self, sequence: u32) -> Result<i64> {
        self.draw(sequence)
    }

    fn current_value(&self, sequence: u32) -> Result<i64> {
        self.require_sequence(sequence, Privileges::USAGE | Privileges::SELECT).and_then(|()| self.drawn(sequence))
    }

    fn last_value(&self) -> Result<i64> {
        self.last_drawn()
    }

    fn set_value(&self, sequence: u32, value: i64, is_called: bool) -> Result<()> {
        self.require_sequence(sequence, Privileges::UPDATE)?;
        self.set_counter(sequence, value, is_called)
    }

    fn serial_sequence(&self, table: &str, column: &str) -> Result<Option<String>> {
        self.catalog.serial_sequence(ObjectId(self.relation_oid(table)?), column)
    }

    fn search_path(&self, implicit: bool) -> Vec<String> {
        let effective = self.effective();
        let mut seen = hashbrown::HashSet::new();
        let is_usable = |name: &str| self.catalog.allows_in_schema(self.role(), name, Privileges::USAGE);
        let meant =
            |name: &'_ String| if name == "$user" { self.user().to_owned() } else { self.schema(name).to_owned() };
        let mut exists = |name: &str| {
            !self.is_foreign(name) && is_usable(name) && self.catalog.schema(name).is_some_and(|id| seen.insert(id))
        };
        let mut path: Vec<_> = effective.search_path.iter().map(meant).filter(|name| exists(name)).collect();
        if implicit && !path.iter().any(|name| name == "pg_catalog") {
            path.insert(0, "pg_catalog".to_owned());
        }
        if let Some(own) = self.temp_schema.as_deref().filter(|own| implicit && exists(own)) {
            path.insert(0, own.to_owned());
        }
        path
    }
}
