//! What each write to a table goes through: its triggers, the tests of the row itself, and the events that it leaves.

use std::sync::Arc;

use weir_plan::{Index, Table, TriggerEvent, TriggerMoment};
use weir_storage::{Record, Row};
use weir_types::{Budget, Result, Value};

use super::expectation::Trial;
use super::pending::Pending;
use super::queue::{Event, Key, Kind};
use super::trigger::Change;
use super::{Queue, Rules, wording};
use crate::Host;

pub(crate) struct Guard {
    /// Left out where they could have nothing to say.
    rules: Option<Arc<Rules>>,
    slots: Vec<Value>,
    /// For triggers, the positions that an update names.
    columns: Vec<usize>,
    /// Whether no others can change.
    is_narrow: bool,
    /// Whether the write is a foreign key's action.
    pub(super) by_key: bool,
    /// `None` if the table has no expectations.
    trial: Option<Box<Trial>>,
}

/// What has become of a row before it is written.
pub(crate) enum Prepared {
    Sound(Row),
    /// By an expectation, for this reason.
    Rejected(String),
    /// By a trigger.
    CalledOff,
}

impl Guard {
    /// The table must be locked.
    pub fn new(table: &Table, has_rules: bool, host: &mut dyn Host) -> Result<Guard> {
        let rules = if has_rules || !table.triggers.is_empty() { host.rules(table.id)? } else { None };
        let trial = match rules.as_ref().and_then(|rules| rules.expectations.as_ref()) {
            // It may have to wait for the tables that they read, and find them changed.
            Some(_) => Trial::begin(table.id, host)?.map(Box::new),
            None => None,
        };
        Ok(Guard { rules, slots: Vec::new(), columns: Vec::new(), is_narrow: false, by_key: false, trial })
    }

    pub fn trial(&mut self) -> Option<&mut Trial> {
        self.trial.as_deref_mut()
    }

    /// Tests a whole row that is to be written. False if it has been moved to `sys.rejects`.
    #[inline]
    pub fn admits<'v>(
        &mut self,
        table: &Table,
        get: impl Fn(usize) -> &'v Value + Copy,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<bool> {
        Ok(self.is_as_expected(get, queue, host)? && self.check(table, get, host).map(|()| true)?)
    }

    /// The first half of [`Guard::admits`]. To leave out what a foreign key's action writes would break the key.
    #[inline]
    pub fn is_as_expected<'v>(
        &mut self,
        get: impl Fn(usize) -> &'v Value,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<bool> {
        self.trial.as_mut().map_or(Ok(true), |trial| trial.admits(&|at| get(at).clone(), !self.by_key, queue, host))
    }

    #[inline]
    pub fn has_triggers(&self) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.triggers.is_some())
    }

    /// Comes before the first row of a write to a table that has triggers. `columns` are those that an update names.
    pub fn begin(
        &mut self,
        event: TriggerEvent,
        columns: &[usize],
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<()> {
        let Some(rules @ Rules { triggers: Some(triggers), .. }) = self.rules.as_deref() else { return Ok(()) };
        self.columns.extend(columns);
        let pending = queue.triggers.get_or_insert_with(|| Box::new(Pending::new(host.budget())));
        if !self.rules.as_ref().is_some_and(|rules| pending.begin(rules, event, columns)) {
            return Ok(());
        }
        let change = Change { table: &rules.table, event, columns, old: None, new: None, by_key: self.by_key };
        triggers.fire_statement(TriggerMoment::Before, change, host)
    }

    /// Fires the triggers that come before the change of a row, or instead of it. Gives the new row, or else the old, if
    /// the change is to go on.
    pub fn before(&self, old: Option<&Row>, new: Option<&Row>, host: &mut dyn Host) -> Result<Option<Row>> {
        match self.rules.as_deref() {
            Some(Rules { triggers: Some(triggers), table, .. }) => {
                triggers.fire_first(self.change(table, old, new), host)
            }
            _ => Ok(new.or(old).cloned()),
        }
    }

    /// Notes the change of a row for the triggers that come after it. `start` is the queue's length before the events
    /// of that row.
    pub fn after(
        &self,
        (old, new): (Option<&Row>, Option<&Row>),
        start: usize,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<()> {
        let events = [start, queue.len()];
        match (&self.rules, &mut queue.triggers) {
            (Some(rules), Some(pending)) => pending.add(self.change(&rules.table, old, new), events, host),
            _ => Ok(()),
        }
    }

    /// Whether any rule but `NOT NULL` and uniqueness may concern an insert.
    pub fn concerns_insert(table: &Table) -> bool {
        !table.checks.is_empty() || !table.foreign_keys.is_empty() || table.has_domains() || !table.expected.is_empty()
    }

    /// Likewise for an update of the columns at some positions.
    pub fn concerns_update(table: &Table, mut changed: impl Iterator<Item = usize>) -> bool {
        let refers = |position| table.foreign_keys.iter().any(|key| key.columns.contains(&position));
        let has_domain = |position: usize| table.columns[position].ty.holds_domain();
        !table.checks.is_empty()
            || !table.expected.is_empty()
            || changed.any(|at| refers(at) || Guard::is_key(table, at) || has_domain(at))
    }

    /// Likewise for a delete.
    pub fn concerns_delete(table: &Table) -> bool {
        table.indexes.iter().any(Index::is_unique)
    }

    /// Whether a foreign key could refer to the column at this position.
    pub fn is_key(table: &Table, position: usize) -> bool {
        let mut unique = table.indexes.iter().filter(|index| index.is_unique() && index.predicate.is_none());
        unique.any(|index| index.keys.iter().any(|key| key.column() == Some(position)))
    }

    /// Whether [`Guard::passes_checks`] or [`Guard::note_insert`] looks at the column at this position.
    pub fn reads(table: &Table, position: usize) -> bool {
        !table.triggers.is_empty()
            || table.checks.iter().any(|check| check.expr.columns.contains(&position))
            || table.columns[position].ty.holds_domain()
            || table.foreign_keys.iter().any(|key| key.columns.contains(&position))
    }

    /// `NOT NULL`, then `CHECK`.
    #[inline]
    pub fn check<'v>(&mut self, table: &Table, get: impl Fn(usize) -> &'v Value, host: &mut dyn Host) -> Result<()> {
        let row = || (0..table.width()).map(&get).collect::<Vec<_>>();
        let mut columns = table.columns.iter().enumerate().take_while(|(_, column)| !column.hidden);
        if let Some((_, column)) = columns.find(|(position, column)| column.not_null && get(*position).is_null()) {
            return Err(wording::null(table, &column.name, &row(), host.context()));
        }
        let Some(rules) = &self.rules else { return Ok(()) };
        match rules.broken_check(|_| true, |position| get(position).clone(), &mut self.slots, host)? {
            Some(check) => Err(wording::failed_check(table, check, &row(), host.context())),
            None => Ok(()),
        }
    }

    /// For a row of which only some columns are at hand. [`Guard::check`] says what is wrong.
    pub fn passes_checks(&mut self, row: &[Value], host: &mut dyn Host) -> bool {
        let get = |position: usize| row[position].clone();
        let passes = |rules: &Arc<Rules>| matches!(rules.broken_check(|_| true, get, &mut self.slots, host), Ok(None));
        self.rules.as_ref().is_none_or(passes)
    }

    #[inline]
    pub fn note_insert<'v>(&self, get: impl Fn(usize) -> &'v Value, queue: &mut Queue, budget: &Budget) -> Result<()> {
        let Some(rules) = self.of_keys() else { return Ok(()) };
        for key in &rules.table.foreign_keys {
            let values = key.columns.iter().map(|position| get(*position).clone()).collect();
            queue.refer(&rules.table, key, values, budget)?;
        }
        Ok(())
    }

    /// Writes one row at once. Gives it as the triggers have left it, unless they have called it off or it is
    /// rejected.
    pub fn insert(
        &mut self,
        (table, stored): (&Table, &weir_storage::Table),
        row: Row,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<Option<Row>> {
        let Some(row) = self.before(None, Some(&row), host)? else { return Ok(None) };
        if table.definition().is_none() && !self.admits(table, |position| &row[position], queue, host)? {
            return Ok(None);
        }
        self.insert_prepared((table, stored), row, queue, host).map(Some)
    }

    /// The first half of [`Guard::insert`], for a caller that knows where a rejected row is from and reports it itself.
    pub fn prepare(&mut self, table: &Table, row: &Row, queue: &mut Queue, host: &mut dyn Host) -> Result<Prepared> {
        let Some(row) = self.before(None, Some(row), host)? else { return Ok(Prepared::CalledOff) };
        if let Some(trial) = &mut self.trial
            && let Some(reason) = trial.verdict(&|position| row[position].clone(), true, queue, host)?
        {
            return Ok(Prepared::Rejected(reason));
        }
        if table.definition().is_none() {
            self.check(table, |position| &row[position], host)?;
        }
        Ok(Prepared::Sound(row))
    }

    /// Writes a row that has passed its triggers and its tests.
    pub fn insert_prepared(
        &self,
        (table, stored): (&Table, &weir_storage::Table),
        row: Row,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<Row> {
        let start = queue.len();
        if table.definition().is_none() {
            self.note_insert(|position| &row[position], queue, host.budget())?;
            let written = host.transaction().insert(stored, row.clone());
            written.map_err(|error| wording::failed_write(error, table, host.context()))?;
        }
        self.after((None, Some(&row)), start, queue, host).map(|()| row)
    }

    /// For updates that only mark rows as ended, at these positions, and so are spared the table's expectations.
    pub fn ending(self, positions: Vec<usize>) -> Guard {
        match self.has_triggers() {
            true => Guard { trial: None, ..self },
            false => Guard { trial: None, columns: positions, is_narrow: true, ..self },
        }
    }

    /// Replaces `old`, which must be locked. Gives what [`Guard::insert`] does.
    pub fn update(
        &mut self,
        (table, stored): (&Table, &weir_storage::Table),
        old: &Record,
        mut row: Row,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<Option<Row>> {
        let (whole, start) = (self.has_triggers().then(|| old.row()), queue.len());
        if whole.is_some() {
            let Some(changed) = self.before(whole.as_ref(), Some(&row), host)? else { return Ok(None) };
            row = changed;
        }
        if host.transaction().is_written_within(stored, old.id()) {
            return Err(wording::already_modified("updated"));
        }
        if !self.admits(table, |position| &row[position], queue, host)? {
            return Ok(None);
        }
        if let Some(rules) = self.of_keys() {
            note_update(rules, old, &row, queue, host.budget())?;
        }
        let written =
            host.transaction().update_only(stored, old.id(), row.clone(), self.is_narrow.then_some(&self.columns));
        written.map_err(|error| wording::failed_write(error, table, host.context()))?;
        if whole.is_some() {
            self.after((whole.as_ref(), Some(&row)), start, queue, host)?;
        }
        Ok(Some(row))
    }

    /// Deletes `old`, which must be locked. False if a trigger has called that off.
    pub fn delete(
        &self,
        stored: &weir_storage::Table,
        old: &Record,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<bool> {
        let (whole, start) = (self.has_triggers().then(|| old.row()), queue.len());
        if whole.is_some() && self.before(whole.as_ref(), None, host)?.is_none() {
            return Ok(false);
        }
        if host.transaction().is_written_within(stored, old.id()) {
            return Err(wording::already_modified("deleted"));
        }
        for (child, key) in self.of_keys().into_iter().flat_map(Rules::references) {
            let values: Key = key.parent_columns.iter().map(|position| old.get(*position)).collect();
            if !values.iter().any(Value::is_null) {
                queue.force(Event::new(Kind::Deleted, child, key, values), host.budget());
            }
        }
        host.transaction().delete(stored, old.id())?;
        if whole.is_some() {
            self.after((whole.as_ref(), None), start, queue, host)?;
        }
        Ok(true)
    }

    fn of_keys(&self) -> Option<&Rules> {
        self.rules.as_deref().filter(|rules| !rules.table.ignores_keys)
    }

    fn change<'a>(&'a self, table: &'a Table, old: Option<&'a Row>, new: Option<&'a Row>) -> Change<'a> {
        let event = match (old, new) {
            (None, _) => TriggerEvent::Insert,
            (_, None) => TriggerEvent::Delete,
            _ => TriggerEvent::Update,
        };
        Change { table, event, columns: &self.columns, old, new, by_key: self.by_key }
    }
}

fn note_update(rules: &Rules, old: &Record, new: &[Value], queue: &mut Queue, budget: &Budget) -> Result<()> {
    for (child, key) in rules.references() {
        let columns = || key.parent_columns.iter().copied();
        // From 1.0 to 1.00 is a change, which a cascade passes on.
        let is_same = columns().all(|position| old.get(position).identical(&new[position]));
        if !is_same && !columns().any(|position| old.get(position).is_null()) {
            let both = columns().map(|position| old.get(position)).chain(columns().map(|at| new[at].clone()));
            queue.push(Event::new(Kind::Changed, child, key, both.collect()), budget)?;
        }
    }
    for key in &rules.table.foreign_keys {
        if key.columns.iter().any(|position| old.get(*position) != new[*position]) {
            queue.refer(&rules.table, key, key.columns.iter().map(|at| new[*at].clone()).collect(), budget)?;
        }
    }
    Ok(())
}
