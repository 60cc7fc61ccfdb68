//! How settings follow transactions and savepoints.
//!
//! The first change to a setting in a transaction records two more values: the one that a rollback brings back, and the
//! one that a commit leaves, which `SET` moves and `SET LOCAL` does not. A savepoint copies the changed settings.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_types::Result;

use super::{COPIES, Settings, definitions, switch};

pub(super) struct Change {
    on_rollback: Option<String>,
    on_commit: Option<String>,
}

/// Each changed setting's value, and what a commit would leave.
pub(super) type Marked = Arc<HashMap<String, (String, Option<String>)>>;

/// The settings at a savepoint.
pub struct SettingsMark {
    changed: Marked,
    was_nested: bool,
    was_read_only: bool,
}

/// A setting as it was before a function changed it for the time of a call.
pub struct Earlier {
    name: String,
    value: String,
    on_commit: Option<String>,
}

impl Settings {
    pub fn enter(&mut self, name: &str, value: &str) -> Result<Earlier> {
        let earlier = self.get(name).map_or("", |(_, value)| value).to_owned();
        self.set(name, Some(value), true)?;
        let name = self.get(name).map_or(name, |(name, _)| name).to_owned();
        let on_commit = self.changes.get(&name).and_then(|change| change.on_commit.clone());
        Ok(Earlier { name, value: earlier, on_commit })
    }

    /// A plain `SET` within the call outlasts it.
    pub fn leave(&mut self, Earlier { name, value, on_commit }: Earlier) {
        let set = self
            .changes
            .get(&name)
            .and_then(|change| change.on_commit.clone())
            .filter(|it| on_commit.as_ref() != Some(it));
        self.store(&name, set.unwrap_or(value), true);
        self.refresh();
    }

    /// The name and value that a setting would have after `SET name TO values`, or with no values those that it has.
    pub fn trial(&mut self, name: &str, values: &[String]) -> Result<(String, String)> {
        let mark = self.mark();
        let outcome = if values.is_empty() { Ok(()) } else { self.set_list(name, values, true) };
        let found = self.get(name).map(|(name, value)| (name.to_owned(), value.to_owned()));
        self.rewind(&mark);
        self.release(&mark);
        outcome.and(found.ok_or_else(|| super::unrecognized(name)))
    }

    pub fn end_transaction(&mut self, committed: bool) {
        (self.queried, self.is_nested) = (false, false);
        if self.changes.is_empty() {
            return;
        }
        self.marked = None;
        for (name, change) in self.changes.drain() {
            restore(&mut self.values, name, if committed { change.on_commit } else { change.on_rollback });
        }
        if let Some(mut memory) = self.memory.take() {
            memory.resize(COPIES * self.bytes());
            self.memory = Some(memory);
        }
        self.refresh();
    }

    /// Starts a savepoint.
    pub fn mark(&mut self) -> SettingsMark {
        let state = |(name, change): (&String, &Change)| {
            Some((name.clone(), (self.values.get(name)?.clone(), change.on_commit.clone())))
        };
        SettingsMark {
            changed: self
                .marked
                .get_or_insert_with(|| Arc::new(self.changes.iter().filter_map(state).collect()))
                .clone(),
            was_read_only: self.effective.read_only,
            was_nested: std::mem::replace(&mut self.is_nested, true),
        }
    }

    pub fn rewind(&mut self, mark: &SettingsMark) {
        if self.changes.is_empty() {
            return;
        }
        self.marked = None;
        self.changes.retain(|name, change| {
            let marked = mark.changed.get(name);
            let value = marked.map(|(value, _)| value.clone()).or_else(|| change.on_rollback.take());
            restore(&mut self.values, name.clone(), value);
            marked.map(|(_, on_commit)| change.on_commit.clone_from(on_commit)).is_some()
        });
        self.refresh();
    }

    /// Changes outlast their savepoint, but for `READ ONLY`.
    pub fn release(&mut self, mark: &SettingsMark) {
        self.is_nested = mark.was_nested;
        if self.effective.read_only != mark.was_read_only {
            self.store("transaction_read_only", switch(mark.was_read_only).to_owned(), true);
            self.refresh();
        }
    }

    pub(super) fn store(&mut self, name: &str, value: String, local: bool) {
        self.marked = None;
        let before = self.values.insert(name.to_owned(), value.clone());
        let change =
            self.changes.entry(name.to_owned()).or_insert(Change { on_rollback: before.clone(), on_commit: before });
        if !local {
            change.on_commit = Some(value);
        }
    }
}

impl SettingsMark {
    pub fn bytes(&self) -> usize {
        self.changed.iter().map(|(name, (value, _))| 3 * size_of::<String>() + name.len() + 2 * value.len()).sum()
    }
}

fn restore(values: &mut HashMap<String, String>, name: String, value: Option<String>) {
    match value {
        Some(value) => values.insert(name, value),
        // As in PostgreSQL, a user's own setting stays known, as empty.
        None if definitions::find(&name).is_none() => values.insert(name, String::new()),
        None => values.remove(&name),
    };
}
