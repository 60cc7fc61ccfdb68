//! What each write to a table goes through: the tests of the row itself, and the events that it leaves.

use std::sync::Arc;

use weir_functions::Context;
use weir_plan::{Index, Table};
use weir_storage::{Record, Row};
use weir_types::{Budget, Result, Value};

use super::queue::{Event, Key, Kind};
use super::{Queue, Rules, wording};
use crate::Host;

pub(crate) struct Guard {
    /// Left out where they could have nothing to say.
    rules: Option<Arc<Rules>>,
    slots: Vec<Value>,
}

impl Guard {
    /// The table must be locked.
    pub fn new(table: &Table, has_rules: bool, host: &mut dyn Host) -> Result<Guard> {
        Ok(Guard { rules: if has_rules { host.rules(table.id)? } else { None }, slots: Vec::new() })
    }

    /// Whether any rule but `NOT NULL` and uniqueness may concern an insert.
    pub fn concerns_insert(table: &Table) -> bool {
        !table.checks.is_empty() || !table.foreign_keys.is_empty() || table.has_domains()
    }

    /// Likewise for an update of the columns at some positions.
    pub fn concerns_update(table: &Table, mut changed: impl Iterator<Item = usize>) -> bool {
        let refers = |position| table.foreign_keys.iter().any(|key| key.columns.contains(&position));
        let has_domain = |position: usize| table.columns[position].ty.holds_domain();
        !table.checks.is_empty() || changed.any(|at| refers(at) || Guard::is_key(table, at) || has_domain(at))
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
        table.checks.iter().any(|check| check.expr.columns.contains(&position))
            || table.columns[position].ty.holds_domain()
            || table.foreign_keys.iter().any(|key| key.columns.contains(&position))
    }

    /// `NOT NULL`, then `CHECK`.
    #[inline]
    pub fn check<'v>(&mut self, table: &Table, get: impl Fn(usize) -> &'v Value, context: &dyn Context) -> Result<()> {
        let row = || (0..table.width()).map(&get).collect::<Vec<_>>();
        let mut columns = table.columns.iter().enumerate().take_while(|(_, column)| !column.hidden);
        if let Some((_, column)) = columns.find(|(position, column)| column.not_null && get(*position).is_null()) {
            return Err(wording::null(table, &column.name, &row(), context));
        }
        let Some(rules) = &self.rules else { return Ok(()) };
        match rules.broken_check(|_| true, |position| get(position).clone(), &mut self.slots, context)? {
            Some(check) => Err(wording::failed_check(table, check, &row(), context)),
            None => Ok(()),
        }
    }

    /// For a row of which only some columns are at hand. [`Guard::check`] says what is wrong.
    pub fn passes_checks(&mut self, row: &[Value], context: &dyn Context) -> bool {
        let get = |position: usize| row[position].clone();
        let passes =
            |rules: &Arc<Rules>| matches!(rules.broken_check(|_| true, get, &mut self.slots, context), Ok(None));
        self.rules.as_ref().is_none_or(passes)
    }

    #[inline]
    pub fn note_insert<'v>(&self, get: impl Fn(usize) -> &'v Value, queue: &mut Queue, budget: &Budget) -> Result<()> {
        let Some(rules) = &self.rules else { return Ok(()) };
        for key in &rules.table.foreign_keys {
            let values = key.columns.iter().map(|position| get(*position).clone()).collect();
            queue.refer(&rules.table, key, values, budget)?;
        }
        Ok(())
    }

    /// Replaces `old`, which must be locked.
    pub fn update(
        &mut self,
        (table, stored): (&Table, &weir_storage::Table),
        old: &Record,
        row: Row,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<()> {
        self.check(table, |position| &row[position], host.context())?;
        if let Some(rules) = &self.rules {
            note_update(rules, old, &row, queue, host.budget())?;
        }
        let written = host.transaction().update(stored, old.id(), row);
        written.map_err(|error| wording::failed_write(error, table, host.context()))
    }

    /// Deletes `old`, which must be locked.
    pub fn delete(
        &self,
        stored: &weir_storage::Table,
        old: &Record,
        queue: &mut Queue,
        host: &mut dyn Host,
    ) -> Result<()> {
        for (child, key) in self.rules.iter().flat_map(|rules| rules.references()) {
            let values: Key = key.parent_columns.iter().map(|position| old.get(*position)).collect();
            if !values.iter().any(Value::is_null) {
                queue.force(Event::new(Kind::Deleted, child, key, values), host.budget());
            }
        }
        host.transaction().delete(stored, old.id())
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
