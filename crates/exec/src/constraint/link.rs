//! A foreign key with both its tables locked, and the way from a key at one end to the rows at the other.

use std::sync::Arc;

use smallvec::SmallVec;
use weir_functions::{cast, cast_is_noop};
use weir_plan::{ForeignKey, ObjectId, ReferentialAction, Table};
use weir_storage::{IndexId, KeyRange, LockMode, Locked, Record, Row, RowLock, Snapshot, TableId, Wait};
use weir_types::{Error, Locale, Result, SqlState, Type, Value};

use super::Rules;
use super::children::{Children, Columns};
use super::queue::{Event, Key, Kind};
use crate::Host;

pub(super) struct Link {
    pub child: Arc<Rules>,
    pub parent: Arc<Rules>,
    pub child_rows: weir_storage::Table,
    pub modes: Modes,
    pub columns: Columns,
    parent_rows: weir_storage::Table,
    /// That of the key among the child's.
    place: usize,
    /// For each key of the parent's index, its place in the foreign key.
    order: SmallVec<[usize; 4]>,
    children: Children,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Modes {
    pub child: LockMode,
    pub parent: LockMode,
}

impl Link {
    /// `None` if the foreign key has been dropped, perhaps while this waited for a lock.
    pub fn open(
        constraint: ObjectId,
        child: ObjectId,
        parent: ObjectId,
        modes: Modes,
        host: &mut dyn Host,
    ) -> Result<Option<Link>> {
        let Some(child_rows) = lock(child, modes.child, host)? else { return Ok(None) };
        let Some(parent_rows) = lock(parent, modes.parent, host)? else { return Ok(None) };
        let Some((child, parent)) = host.rules(child)?.zip(host.rules(parent)?) else { return Ok(None) };
        let Some(place) = child.table.foreign_keys.iter().position(|key| key.id == constraint) else { return Ok(None) };
        let key = &child.table.foreign_keys[place];
        let index = parent.table.indexes.iter().find(|index| index.id == key.parent_index);
        let place_of = |position: Option<usize>| key.parent_columns.iter().position(|known| Some(*known) == position);
        let order = index.and_then(|index| index.keys.iter().map(|key| place_of(key.column())).collect());
        let order = order.ok_or_else(|| Error::internal(format!("foreign key \"{}\" has no index", key.name)))?;
        let (columns, children) = (Columns::new(key, &child.table, &parent.table), Children::default());
        Ok(Some(Link { child, parent, child_rows, modes, columns, parent_rows, place, order, children }))
    }

    pub fn key(&self) -> &ForeignKey {
        &self.child.table.foreign_keys[self.place]
    }

    /// A child's key in the parent's types. `None` if no parent can have it.
    pub fn as_parent_key(&self, values: &[Value], locale: &Locale) -> Option<Key> {
        let values = self.columns.comparable(values.iter().cloned());
        values.zip(self.types()).map(|(value, (child, parent))| convert(&value, child, parent, locale)).collect()
    }

    /// Likewise, the other way.
    pub fn as_child_key(&self, values: &[Value], locale: &Locale) -> Option<Key> {
        values.iter().zip(self.types()).map(|(value, (child, parent))| convert(value, parent, child, locale)).collect()
    }

    pub fn find_parent(&self, key: &[Value], snapshot: &Snapshot) -> Result<Option<Record>> {
        let sought: SmallVec<[Value; 4]> = self.order.iter().map(|place| key[*place].clone()).collect();
        let mut found =
            self.parent_rows.seek(snapshot, IndexId(self.key().parent_index.0), KeyRange::equal(&sought))?;
        Ok(found.advance()?.cloned())
    }

    /// Whether there is a parent with this key. If so, it keeps the key until the transaction ends.
    pub fn lock_parent(&self, key: &[Value], snapshot: &Snapshot, host: &mut dyn Host) -> Result<bool> {
        let Some(parent) = self.find_parent(key, snapshot)? else { return Ok(false) };
        Ok(
            match host.transaction().lock_row(
                &self.parent_rows,
                snapshot,
                parent.id(),
                RowLock::KeyShare,
                Wait::Block,
            )? {
                Locked::Unchanged(_) => true,
                Locked::Changed(newest) => {
                    self.key().parent_columns.iter().zip(key).all(|(at, value)| newest.get(*at) == *value)
                }
                Locked::Gone | Locked::Written | Locked::Busy => false,
            },
        )
    }

    /// A null in `key` finds the children that have a null.
    pub fn find_children(&mut self, key: &[Value], snapshot: &Snapshot, host: &dyn Host) -> Result<Vec<Record>> {
        let key: Key = self.columns.comparable(key.iter().cloned()).collect();
        self.children.find((&self.child.table, &self.child_rows), &self.columns, &key, snapshot, host)
    }

    /// What the event's action makes of a child. `new` is the parent's new key, if it has one.
    pub fn changed_child(&self, child: &Record, event: &Event, new: &[Value], host: &mut dyn Host) -> Result<Row> {
        let (key, table) = (self.key(), &self.child.table);
        let mut row: Vec<Value> = (0..table.width()).map(|position| kept_value(table, child, position)).collect();
        if event.action == ReferentialAction::Cascade {
            for ((position, value), (to, from)) in key.columns.iter().zip(new).zip(self.types()) {
                row[*position] = cast(value.clone(), from, to, false, host.context().locale())?;
            }
            return Ok(row.into());
        }
        let is_partial = event.kind == Kind::Deleted && !key.delete_sets.is_empty();
        for position in if is_partial { &key.delete_sets } else { &key.columns } {
            let is_default = event.action == ReferentialAction::SetDefault;
            row[*position] = if is_default { self.child.default(*position, host)? } else { Value::Null };
        }
        Ok(row.into())
    }

    /// To be told of each update of a child that a cascade makes.
    pub fn note_update(&mut self, old: &Record, new: &[Value]) {
        self.children.note_update(&self.columns, old, new);
    }

    pub fn forget(&mut self) {
        self.children = Children::default();
    }

    pub fn forget_if_stale(&mut self) {
        self.children.forget_if_stale(&self.child_rows);
    }

    /// Those of the child's columns and the parent's.
    fn types(&self) -> impl Iterator<Item = (Type, Type)> {
        let (key, child, parent) = (self.key(), &self.child.table.columns, &self.parent.table.columns);
        key.columns.iter().zip(&key.parent_columns).map(|(own, other)| (child[*own].ty, parent[*other].ty))
    }
}

fn kept_value(table: &Table, record: &Record, position: usize) -> Value {
    if table.columns[position].dropped { Value::Null } else { record.get(position) }
}

fn lock(table: ObjectId, mode: LockMode, host: &mut dyn Host) -> Result<Option<weir_storage::Table>> {
    match host.transaction().table(TableId(table.0), mode) {
        Err(error) if error.code == SqlState::UNDEFINED_TABLE => Ok(None),
        locked => locked.map(Some),
    }
}

/// The value of type `to` that equals `value`, if there is one. Null equals nothing.
fn convert(value: &Value, from: Type, to: Type, locale: &Locale) -> Option<Value> {
    let (from, to) = (from.base(), to.base());
    if value.is_null() {
        return None;
    }
    if cast_is_noop(from, to) || cast_is_noop(to, from) {
        return Some(value.clone());
    }
    let converted = cast(value.clone(), from, to, true, locale).ok()?;
    (cast(converted.clone(), to, from, true, locale).ok()? == *value).then_some(converted)
}
