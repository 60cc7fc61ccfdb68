//! `SUBSCRIBE`: who may, which columns come out, and when a `FETCH` returns.
//!
//! A subscription holds no lock once it has started, so it delays no DDL, and no writer queues behind such DDL. In
//! return it looks at the catalog before each row, and ends if its relation or its rights are no longer what they were.

use std::sync::Arc;
use std::time::{Duration, Instant};

use weir_parser::ast::{Fetch, Offset, Subscribe};
use weir_plan::{Table, TableKind};
use weir_storage::{DIFF_COLUMN, LockMode, Position};
use weir_stream::{Start, Subscription};
use weir_types::{Error, Result, SqlState, Type, Value, error};

use super::{Session, Stamp};
use crate::ResultColumn;
use crate::catalog::Relation;
use crate::ddl::changes;
use crate::options::OptionList;

const POSITION_COLUMN: (&str, Type) = ("_position", Type::Int8);

pub struct Subscriber {
    pub columns: Arc<[ResultColumn]>,
    /// Set once a `FETCH` has failed for any reason but that its wait was ended.
    pub is_broken: bool,
    pub(super) subscription: Subscription,
    /// As it was at the start.
    pub(super) relation: Relation,
    /// The state of the catalog that last allowed it.
    checked: Stamp,
    row: Vec<Value>,
}

impl Session {
    /// For a statement that never ends, and so must hold nothing that others wait for.
    pub fn subscribe_for_good(&mut self, subscribe: &Subscribe, parameters: &[Value]) -> Result<Box<Subscriber>> {
        let subscriber = self.subscribe(subscribe, parameters)?;
        if self.work.has_written {
            return Err(error!(ACTIVE_SQL_TRANSACTION, "SUBSCRIBE cannot run in a transaction that has written")
                .with_hint("Commit first, or declare a cursor for it."));
        }
        if self.block == super::Block::None {
            self.release();
        }
        Ok(subscriber)
    }

    pub fn subscription_columns(&mut self, subscribe: &Subscribe) -> Result<Arc<[ResultColumn]>> {
        self.with_source(subscribe, |_, relation| Ok(columns(&relation.table)))
    }

    pub(super) fn subscribe(&mut self, subscribe: &Subscribe, parameters: &[Value]) -> Result<Box<Subscriber>> {
        if self.calls.is_running() {
            return Err(Error::unsupported("SUBSCRIBE in a function"));
        }
        self.with_source(subscribe, |session, relation| {
            let (table, at) = (&relation.table, subscribe.relation.position);
            check_rights(session, table).map_err(|error| error.at(at))?;
            let start = start(subscribe, table, parameters)?;
            let committed = session.context.home.catalog.load();
            if committed.relation(table.id).is_none_or(|committed| committed.reshaped != relation.reshaped) {
                let (noun, name) = (table.noun(), &table.name);
                let message = format!("this transaction has created or altered {noun} \"{name}\"");
                return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "{message}")
                    .with_hint("Commit before you subscribe to it.")
                    .at(at));
            }
            let subscription = session.shared.views.subscribe(table, start, &session.context.interrupt)?;
            let (columns, checked) = (columns(table), session.stamp());
            Ok(Box::new(Subscriber { columns, is_broken: false, subscription, relation, checked, row: Vec::new() }))
        })
    }

    /// Locks the relation only while `work` runs.
    fn with_source<T>(
        &mut self,
        subscribe: &Subscribe,
        work: impl FnOnce(&Session, Relation) -> Result<T>,
    ) -> Result<T> {
        let unlocked = self.storage().savepoint();
        let relation = self.require_relation(&subscribe.relation, LockMode::AccessShare)?;
        check_source(&relation.table).map_err(|error| error.at(subscribe.relation.position))?;
        let outcome = work(self, relation);
        self.storage().rollback_to(&unlocked);
        outcome
    }
}

impl Subscriber {
    /// Waits for the next row, and calls `caught_up` first if it has to.
    pub fn next(&mut self, session: &mut Session, caught_up: &mut dyn FnMut() -> Result<()>) -> Result<&[Value]> {
        session.context.interrupt.check()?;
        while self.peek(session)?.is_none() {
            caught_up()?;
            session.context.after_wait(self.subscription.sleep(&session.context.interrupt, None))?;
        }
        self.pop()
    }

    /// Waits until `deadline` for a first row, and then gives up to `limit` of those that there are.
    pub(super) fn fetch(
        &mut self,
        session: &mut Session,
        limit: u64,
        deadline: Option<Instant>,
        visit: &mut dyn FnMut(&[Value], &Session) -> Result<()>,
    ) -> Result<u64> {
        while limit > 0 && self.peek(session).inspect_err(|_| self.is_broken = true)?.is_none() {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return Ok(0);
            }
            session.context.after_wait(self.subscription.sleep(&session.context.interrupt, left))?;
        }
        // Busy writers would keep `FETCH ALL` going for ever. An error is left to the next, so that these rows count.
        let (last, mut count) = (session.shared.store.committed(), 0);
        self.is_broken = true;
        while count < limit && self.peek(session).is_ok_and(|next| next.is_some_and(|position| position <= last)) {
            session.context.interrupt.check()?;
            visit(self.pop()?, session)?;
            count += 1;
        }
        self.is_broken = false;
        Ok(count)
    }

    /// The commit of the next row. The catalog is read after the row, so that it is no older.
    pub(super) fn peek(&mut self, session: &mut Session) -> Result<Option<Position>> {
        let next = self.subscription.peek().map(|next| next.map(|change| change.position));
        if next.as_ref().is_err_and(|error| error.code == SqlState::UNDEFINED_TABLE) {
            // The commit that dropped it may have yet to reach the catalog, which has the better words.
            session.shared.store.settled();
        }
        session.refresh_catalog();
        if self.checked != session.stamp() {
            self.check_holds(session)?;
            self.checked = session.stamp();
        }
        next
    }

    pub(super) fn pop(&mut self) -> Result<&[Value]> {
        let change = self.subscription.pop().ok_or_else(|| Error::internal("a subscription has lost a row"))?;
        let table = &self.relation.table;
        let position = change.offset().filter(|_| table.is_stream()).unwrap_or(change.position.0.cast_signed());
        let values = change.row.iter().zip(&table.columns).filter(|(_, column)| !column.hidden && !column.dropped);
        self.row.clear();
        self.row.extend([Value::Int(position), Value::Int(change.diff)]);
        self.row.extend(values.map(|(value, _)| value.clone()));
        Ok(&self.row)
    }

    fn check_holds(&self, session: &Session) -> Result<()> {
        let Relation { table, reshaped, .. } = &self.relation;
        let (noun, name) = (table.noun(), &table.name);
        let Some(now) = session.context.catalog.relation(table.id) else {
            return Err(error!(UNDEFINED_TABLE, "{noun} \"{name}\" was dropped or replaced"));
        };
        if now.reshaped != *reshaped {
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "the columns of {noun} \"{name}\" have changed")
                .with_hint("Subscribe again."));
        }
        check_rights(session, &now.table)
    }
}

/// When a `FETCH` stops waiting, if it has a timeout.
pub fn fetch_deadline(session: &Session, fetch: &Fetch) -> Result<Option<Instant>> {
    let Some(option) = fetch.options.first() else { return Ok(None) };
    let text = OptionList::of_command("FETCH", &fetch.options, &["timeout"])?.text("timeout")?.unwrap_or_default();
    if !session.cursor(&fetch.cursor.name)?.is_subscription() {
        return Err(Error::unsupported("a timeout for a cursor that is not a subscription").at(option.name.position));
    }
    let interval = Value::parse(text, Type::INTERVAL, &session.context.locale).ok();
    let micros = interval.and_then(|value| u64::try_from(value.as_interval()?.span()).ok()).ok_or_else(|| {
        error!(INVALID_PARAMETER_VALUE, "invalid value for timeout: \"{text}\"")
            .with_hint("Give an interval of zero or more, such as '1s' or '200ms'.")
            .at(option.name.position)
    })?;
    Ok(Instant::now().checked_add(Duration::from_micros(micros)))
}

/// `None` unless its offset is a parameter.
pub fn subscription_parameters(subscribe: &Subscribe, given: &[Type]) -> Option<Vec<Type>> {
    let (Offset::Parameter(number), _) = subscribe.after? else { return None };
    let settled = |at| given.get(at).copied().filter(|ty| *ty != Type::Unknown).unwrap_or(Type::Int8);
    Some((0..given.len().max(number.into())).map(settled).collect())
}

fn start(subscribe: &Subscribe, table: &Table, parameters: &[Value]) -> Result<Start> {
    let snapshot = OptionList::of_command("SUBSCRIBE", &subscribe.options, &["snapshot"])?.flag("snapshot")?;
    let Some((offset, at)) = subscribe.after else {
        return Ok(if snapshot == Some(false) { Start::Now } else { Start::Contents });
    };
    if !table.is_stream() {
        return Err(error!(WRONG_OBJECT_TYPE, "cannot use AFTER on {} \"{}\"", table.noun(), table.name)
            .with_hint("Only a stream keeps its past. A dataflow can write CHANGES of a table or view to one.")
            .at(at));
    }
    if snapshot == Some(false) {
        return Err(error!(INVALID_PARAMETER_VALUE, "AFTER cannot be used with snapshot = false").at(at));
    }
    let offset = match offset {
        Offset::Number(offset) => Some(offset),
        Offset::Parameter(number) => match usize::from(number).checked_sub(1).and_then(|at| parameters.get(at)) {
            Some(value) => value.to_string().parse().ok(),
            None => return Err(error!(UNDEFINED_PARAMETER, "there is no parameter ${number}").at(at)),
        },
    };
    let invalid = || error!(INVALID_PARAMETER_VALUE, "AFTER takes a whole number of zero or more").at(at);
    offset.filter(|offset| *offset >= 0).map(Start::After).ok_or_else(invalid)
}

fn check_source(table: &Table) -> Result<()> {
    let (noun, name) = (table.noun(), &table.name);
    let (noun, hint) = match table.kind {
        TableKind::View { .. } | TableKind::Materialized { .. } => (noun, "Make it a live view."),
        TableKind::System | TableKind::Remote(_) => ("relation", "SUBSCRIBE takes a table, a stream or a live view."),
        _ if weir_plan::is_temporary(&table.schema) => {
            return Err(Error::unsupported("SUBSCRIBE to a temporary table"));
        }
        _ => return Ok(()),
    };
    Err(error!(WRONG_OBJECT_TYPE, "cannot subscribe to {noun} \"{name}\"").with_hint(hint))
}

fn check_rights(session: &Session, table: &Arc<Table>) -> Result<()> {
    changes::check_rights(session, table).map_err(|error| match error.code == SqlState::FEATURE_NOT_SUPPORTED {
        true => error.with_hint("A monitoring select applies the policies."),
        false => error,
    })
}

fn columns(table: &Table) -> Arc<[ResultColumn]> {
    let added = [POSITION_COLUMN, DIFF_COLUMN];
    let own = table.visible_columns().map(|(_, column)| (column.name.as_str(), column.ty));
    added.into_iter().chain(own).map(|(name, ty)| ResultColumn { name: name.to_owned(), ty, origin: None }).collect()
}
