//! What a connection shows of itself to functions and to the binder.

use std::cell::{Ref, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use weir_functions::Context;
use weir_plan::ObjectId;
use weir_storage::Sequences;
use weir_types::{Budget, Clock, Interrupt, Locale, Result, SystemClock, Timestamp, error};

use super::sequences::Draws;
use crate::NAME;
use crate::catalog::Catalog;
use crate::settings::{Effective, Settings, split_names};

pub struct SessionContext {
    /// The committed catalog with the transaction's own changes.
    pub catalog: Arc<Catalog>,
    /// `set_config` changes them in the middle of a statement.
    pub settings: RefCell<Settings>,
    pub locale: Locale,
    pub interrupt: Interrupt,
    pub process_id: i32,
    pub statement_time: Timestamp,
    pub draws: Draws,
    budget: Budget,
    random: RefCell<fastrand::Rng>,
}

impl SessionContext {
    pub fn new(
        catalog: Arc<Catalog>,
        counters: Sequences,
        settings: Settings,
        process_id: i32,
        interrupt: Interrupt,
        budget: Budget,
    ) -> SessionContext {
        let now = SystemClock.now();
        SessionContext {
            catalog,
            locale: Locale { zone: settings.effective().zone.clone(), now },
            settings: RefCell::new(settings),
            interrupt,
            process_id,
            statement_time: now,
            draws: Draws::new(counters),
            budget,
            random: RefCell::new(fastrand::Rng::with_seed(RandomState::new().hash_one(process_id))),
        }
    }

    pub fn effective(&self) -> Ref<'_, Effective> {
        Ref::map(self.settings.borrow(), Settings::effective)
    }

    pub fn check_writable(&self, command: &str) -> Result<()> {
        if self.effective().read_only {
            return Err(error!(READ_ONLY_SQL_TRANSACTION, "cannot execute {command} in a read-only transaction"));
        }
        Ok(())
    }

    /// The locale is lent out while a statement runs, so it takes up a new time zone only between statements.
    pub fn follow_zone(&mut self) {
        let zone = &self.settings.get_mut().effective().zone;
        if self.locale.zone.name() != zone.name() {
            self.locale.zone = zone.clone();
        }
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
        self.settings.borrow_mut().set(name, value, local)?;
        Ok(self.setting(name)?.unwrap_or_default())
    }

    fn user(&self) -> &str {
        NAME
    }

    fn database(&self) -> &str {
        NAME
    }

    fn process_id(&self) -> i32 {
        self.process_id
    }

    fn relation_oid(&self, text: &str) -> Result<u32> {
        let parts = split_names(text, '.').unwrap_or_default();
        let (schemas, name) = match &parts[..] {
            [name] => (self.search_path(true), name),
            [schema, name] => (vec![schema.clone()], name),
            [database, schema, name] if database == NAME => (vec![schema.clone()], name),
            _ => return Err(error!(INVALID_NAME, "invalid name syntax")),
        };
        let holder = schemas.iter().find_map(|schema| self.catalog.holder(schema, name));
        let missing = || error!(UNDEFINED_TABLE, "relation \"{}\" does not exist", parts.join("."));
        let table = &holder.ok_or_else(missing)?.table;
        Ok(table.indexes.iter().find(|index| index.name == *name).map_or(table.id, |index| index.id).0)
    }

    fn next_value(&self, sequence: u32) -> Result<i64> {
        self.draw(sequence)
    }

    fn current_value(&self, sequence: u32) -> Result<i64> {
        self.drawn(sequence)
    }

    fn last_value(&self) -> Result<i64> {
        self.last_drawn()
    }

    fn set_value(&self, sequence: u32, value: i64, is_called: bool) -> Result<()> {
        self.set_counter(sequence, value, is_called)
    }

    fn serial_sequence(&self, table: &str, column: &str) -> Result<Option<String>> {
        self.catalog.serial_sequence(ObjectId(self.relation_oid(table)?), column)
    }

    fn search_path(&self, implicit: bool) -> Vec<String> {
        let effective = self.effective();
        let mut seen = hashbrown::HashSet::new();
        let exists = |name: &&String| self.catalog.schema(name).is_some_and(|id| seen.insert(id));
        let mut path: Vec<_> = effective.search_path.iter().filter(exists).cloned().collect();
        if implicit && !path.iter().any(|name| name == "pg_catalog") {
            path.insert(0, "pg_catalog".to_owned());
        }
        path
    }
}
