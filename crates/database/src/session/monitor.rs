//! The monitoring select: a query that waits until its marked relation's new rows give it a result.
//!
//! A connection keeps a [`Watch`] for each such statement, which knows how far the last successful run has read. A run
//! asks it for new rows, runs the plan over them, and asks again if nothing comes out. While it waits it holds neither
//! locks nor a snapshot, so it delays no DDL and no merge.

use std::sync::Arc;

use hashbrown::HashMap;
use weir_plan::{ObjectId, Table};
use weir_storage::{Access, Row};
use weir_stream::{Events, Watch};
use weir_types::{Error, Result, Value, error};

use super::{Compiled, Running, Session};
use crate::stack;

/// Each watch gathers changes for as long as its connection lasts.
const MAX_WATCHES: usize = 1000;

#[derive(Default)]
pub struct Monitors {
    /// Each with how often its relation had been reshaped when it began.
    watches: HashMap<Subject, (Watch, Option<u64>)>,
    /// What the running plan reads as its marked relation; `None` for the relation as it stands.
    events: Option<Vec<Row>>,
}

/// A run that has found a row.
pub struct Delivery {
    pub first: Option<Vec<Value>>,
    subject: Subject,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Subject {
    text: Box<str>,
    parameters: Vec<Value>,
    relation: ObjectId,
}

type Obtain<'a> = dyn FnMut(&mut Session, &[ObjectId]) -> Result<Arc<Compiled>> + 'a;
type Values<'a> = dyn Fn(&Session, &Compiled) -> Result<Vec<Value>> + 'a;

impl Session {
    /// Blocks until the statement has a row. Its plan may be made again after any wait, hence `obtain` and `values`.
    pub(super) fn monitor(
        &mut self,
        relation: &Table,
        (text, parameters): (&str, &[Value]),
        obtain: &mut Obtain<'_>,
        values: &Values<'_>,
    ) -> Result<Running> {
        if self.is_in_block() || self.work.has_written {
            return Err(error!(ACTIVE_SQL_TRANSACTION, "a monitoring select cannot run inside a transaction block"));
        }
        let subject = Subject { text: text.trim().into(), parameters: parameters.to_vec(), relation: relation.id };
        self.begin_watching(&subject, relation)?;
        loop {
            self.release();
            let watch = self.monitors.watch(&subject)?;
            let Events { position, rows } = self.context.after_wait(watch.next(&self.context.interrupt))?;
            self.observe(position);
            self.refresh_catalog();
            let (plan, tables) = self.lock_plan(&mut *obtain)?;
            if plan.monitored.as_ref().map(|table| table.id) != Some(relation.id) {
                return Err(error!(UNDEFINED_TABLE, "{} \"{}\" was dropped", relation.noun(), relation.name));
            }
            self.check_shape(&subject, relation, rows.is_some())?;
            let relation = plan.monitored.as_deref().unwrap_or(relation);
            if plan.program.access() != Access::Read {
                return Err(Error::unsupported("a monitoring select that changes or locks rows"));
            }
            let snapshot = self.snapshot(Access::Read);
            let read = snapshot.position();
            self.monitors.watch(&subject)?.reads_at(read);
            self.monitors.events = rows.map(|rows| rows.into_iter().map(|row| fitted(row, relation)).collect());
            let mut cursor = plan.program.open(tables, snapshot, values(self, &plan)?);
            let first = stack::with(plan.stack, || cursor.next(self).map(|row| row.map(<[Value]>::to_vec)))?;
            if first.is_some() {
                self.shared.store.wait_durable(read)?;
                let delivery = Some(Box::new(Delivery { first, subject }));
                return Ok(Running::Plan { plan, cursor: Some(cursor), delivery });
            }
        }
    }

    fn begin_watching(&mut self, subject: &Subject, relation: &Table) -> Result<()> {
        let watches = &mut self.monitors.watches;
        if !watches.contains_key(subject) {
            watches.retain(|subject, _| self.context.catalog.relation(subject.relation).is_some());
            if watches.len() >= MAX_WATCHES {
                return Err(error!(
                    PROGRAM_LIMIT_EXCEEDED,
                    "a connection can have at most {MAX_WATCHES} monitoring selects"
                )
                .with_hint("DISCARD ALL forgets where each of them stands."));
            }
            let reshaped = self.context.catalog.relation(relation.id).map(|found| found.reshaped);
            watches.insert(subject.clone(), (self.shared.views.watch(relation)?, reshaped));
        }
        self.monitors.watch(subject).map(Watch::begin_run)
    }

    /// Rows that were gathered before a table's columns changed do not fit a plan that was made after.
    fn check_shape(&mut self, subject: &Subject, relation: &Table, has_gathered: bool) -> Result<()> {
        let now = self.context.catalog.relation(relation.id).map(|found| found.reshaped);
        if let Some((_, then)) =
            self.monitors.watches.get_mut(subject).filter(|(_, then)| *then == now || !has_gathered)
        {
            *then = now;
            return Ok(());
        }
        self.monitors.watches.remove(subject);
        Err(error!(
            OBJECT_NOT_IN_PREREQUISITE_STATE,
            "the columns of monitored table \"{}\" have changed", relation.name
        )
        .with_hint("Run the select again: it starts over, with the table as it stands."))
    }
}

/// A stream's row may have been gathered while it had a column whose addition has since been rolled back.
fn fitted(row: Row, relation: &Table) -> Row {
    let extra = row.len().saturating_sub(relation.columns.len());
    if extra == 0 || !relation.is_stream() {
        return row;
    }
    row[..relation.width()].iter().chain(&row[relation.width() + extra..]).cloned().collect()
}

impl Monitors {
    pub fn events(&self) -> Option<Vec<Row>> {
        self.events.clone()
    }

    /// The run has sent its last row, so the next one starts after it.
    pub fn delivered(&mut self, delivery: &Delivery) {
        self.events = None;
        if let Some((watch, _)) = self.watches.get_mut(&delivery.subject) {
            watch.succeed();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.watches.is_empty()
    }

    pub fn clear(&mut self) {
        *self = Monitors::default();
    }

    fn watch(&mut self, subject: &Subject) -> Result<&mut Watch> {
        let found = self.watches.get_mut(subject).map(|(watch, _)| watch);
        found.ok_or_else(|| Error::internal("a monitoring select has lost its watch"))
    }
}
