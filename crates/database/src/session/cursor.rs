//! Cursors: queries that stay open between statements, at the snapshot that they were declared with.
//!
//! Rows are numbered from 1 and made as they are asked for. A `SCROLL` cursor keeps them all. Any other keeps only the
//! last, so that reading forward takes no memory; one that is then asked to go back, and may, runs its query again at
//! the same snapshot and keeps the rows from then on. A cursor `WITH HOLD` makes its remaining rows at commit.
//!
//! A cursor over a subscription has no query and keeps no rows. It goes only forward, and owes nothing to its transaction.

use std::sync::Arc;
use std::time::Instant;

use weir_parser::ast::{Declare, Motion, Subscribe};
use weir_plan::ObjectId;
use weir_storage::{Access, Snapshot};
use weir_types::{Budget, Error, Reservation, Result, Timestamp, Value, error};

use super::answer::Route;
use super::current_row::{Places, with_places};
use super::routine::Shown;
use super::{Arguments, Compiled, Session, Style, Subscriber};
use crate::{Formats, ResultColumn, footprint, stack};

pub struct OpenCursor {
    pub text: String,
    pub columns: Arc<[ResultColumn]>,
    /// For its rows when the protocol runs it as a portal.
    pub formats: Formats,
    /// Whether a `FETCH` in a simple query gives binary values.
    pub is_binary: bool,
    pub is_held: bool,
    pub scrolls: bool,
    pub created: Timestamp,
    /// The [`Session::era`] that it was declared in. `None` once its transaction has committed.
    pub era: Option<u64>,
    query: Option<Query>,
    subscriber: Option<Box<Subscriber>>,
    /// What its current row has beyond its columns.
    places: Arc<Places>,
    /// The last rows that were made.
    rows: Vec<Vec<Value>>,
    keeps_rows: bool,
    made: i64,
    /// The row that it is on: 0 before the first, and `made + 1` after the last.
    position: i64,
    memory: Reservation,
}

struct Query {
    plan: Arc<Compiled>,
    /// What it takes to run it again.
    inputs: Option<(Snapshot, Vec<Value>, Route)>,
    run: weir_exec::Cursor,
}

/// What is left of one `FETCH` or `MOVE`.
pub struct Walk {
    pub cursor: String,
    /// 1 or -1.
    step: i64,
    left: u64,
    /// When it stops waiting for a subscription's first row.
    pub deadline: Option<Instant>,
}

impl Session {
    pub fn declare(&mut self, declare: &Declare, arguments: Arguments<'_>) -> Result<()> {
        let name = &declare.name.name;
        self.check_may_declare(declare.hold)?;
        let (placed, mut unseen) = (with_places(&declare.query).filter(|_| !declare.hold), 0);
        let (plan, tables) = self.lock_plan(|session, expand| {
            session.compile(expand, Style::Plain, |env| {
                let plan = |query| weir_plan::plan_query(query, env, arguments.parameters());
                let (plain, placed) = (plan(&declare.query)?, placed.as_ref());
                let statement;
                (statement, unseen) =
                    placed.and_then(|(query, added)| Some((plan(query).ok()?, *added))).unwrap_or((plain, 0));
                let fault = "DECLARE CURSOR must not contain data-modifying statements in WITH";
                if statement.plan.writes() { Err(error!(FEATURE_NOT_SUPPORTED, "{fault}")) } else { Ok(statement) }
            })
        })?;
        plan.check_not_monitoring("a cursor")?;
        let locks_rows = plan.program.access() == Access::Write;
        if locks_rows && (declare.hold || declare.scroll == Some(true)) {
            let kind = if declare.hold { "CURSOR WITH HOLD" } else { "SCROLL CURSOR" };
            return Err(error!(FEATURE_NOT_SUPPORTED, "DECLARE {kind} ... FOR UPDATE is not supported"));
        }
        self.check_cursor_name(name)?;
        self.check_plan_allowed(&plan)?;
        let (snapshot, values) = (self.snapshot(plan.program.access()), arguments.values.to_vec());
        // One step stands for all that its operators hold and are not charged for.
        let mut memory = self.shared.budget.reservation();
        memory.grow(Budget::STEP + declare.text.len() + plan.bytes + 2 * footprint::of_values(&values))?;
        let route = self.route(&plan, &snapshot)?;
        let run = route.open(&plan, tables, snapshot.clone(), values.clone());
        let columns = plan.columns.clone().unwrap_or_default();
        let cursor = OpenCursor {
            text: declare.text.clone(),
            columns: columns[..columns.len() - unseen].into(),
            places: self.context.current_rows.open(name),
            formats: Formats::TEXT,
            is_binary: declare.binary,
            is_held: declare.hold,
            scrolls: declare.scroll.unwrap_or(!locks_rows),
            created: self.context.statement_time,
            era: Some(self.era),
            query: Some(Query { plan, inputs: Some((snapshot, values, route)), run }),
            subscriber: None,
            rows: Vec::new(),
            keeps_rows: declare.scroll == Some(true),
            made: 0,
            position: 0,
            memory,
        };
        self.cursors.insert(name.clone(), cursor);
        Ok(())
    }

    pub fn declare_subscription(&mut self, declare: &Declare<Subscribe>, arguments: Arguments<'_>) -> Result<()> {
        let name = &declare.name.name;
        self.check_may_declare(declare.hold)?;
        self.check_cursor_name(name)?;
        if declare.scroll == Some(true) {
            return Err(Error::unsupported("DECLARE SCROLL CURSOR ... FOR SUBSCRIBE"));
        }
        let subscriber = self.subscribe(&declare.query, arguments.values)?;
        let shown = Shown { columns: Some(subscriber.columns.clone()), ..Shown::default() };
        self.declare_over(name, &declare.text, false, shown)?;
        if let Some(cursor) = self.cursors.get_mut(name) {
            (cursor.subscriber, cursor.is_binary, cursor.is_held) = (Some(subscriber), declare.binary, declare.hold);
        }
        Ok(())
    }

    /// A cursor over the rows of a statement that has run to its end.
    pub(super) fn declare_over(&mut self, name: &str, text: &str, scrolls: bool, shown: Shown) -> Result<()> {
        let mut memory = shown.memory.unwrap_or_else(|| self.shared.budget.reservation());
        memory.grow(Budget::STEP + text.len())?;
        let cursor = OpenCursor {
            text: text.to_owned(),
            columns: shown.columns.unwrap_or_default(),
            places: Arc::default(),
            formats: Formats::TEXT,
            is_binary: false,
            is_held: false,
            scrolls,
            created: self.context.statement_time,
            era: Some(self.era),
            query: None,
            subscriber: None,
            made: shown.rows.len() as i64,
            rows: shown.rows,
            keeps_rows: true,
            position: 0,
            memory,
        };
        self.cursors.insert(name.to_owned(), cursor);
        Ok(())
    }

    pub fn cursor(&self, name: &str) -> Result<&OpenCursor> {
        self.cursors.get(name).ok_or_else(|| no_cursor(name))
    }

    pub fn start_walk(&mut self, name: &str, motion: Motion) -> Result<Walk> {
        let (step, left) = self.with_cursor(name, |cursor, session| cursor.prepare(motion, session))?;
        Ok(Walk { cursor: name.to_owned(), step, left, deadline: None })
    }

    /// Goes on for at most `limit` rows, and says how many there were.
    pub fn walk(
        &mut self,
        walk: &mut Walk,
        limit: u64,
        mut visit: impl FnMut(&[Value], &Session) -> Result<()>,
    ) -> Result<u64> {
        self.with_cursor(&walk.cursor, |cursor, session| {
            if let Some(subscriber) = &mut cursor.subscriber {
                let count = subscriber.fetch(session, limit.min(walk.left), walk.deadline, &mut visit)?;
                // A portal that stops at its limit has had its first row, and must not wait when it goes on.
                (walk.left, walk.deadline) = (walk.left - count, Some(Instant::now()));
                return Ok(count);
            }
            let mut count = 0;
            while count < limit && walk.left > 0 {
                let Some(row) = cursor.go_to(cursor.position + walk.step, session)? else {
                    walk.left = 0;
                    break;
                };
                visit(row, session)?;
                (count, walk.left) = (count + 1, walk.left - 1);
            }
            Ok(count)
        })
    }

    /// Closes the cursors that end with the transaction, and frees the others from it.
    pub(super) fn hold_cursors(&mut self) -> Result<()> {
        self.cursors.retain(|_, cursor| cursor.is_held);
        let open = self.cursors.iter().filter(|(_, cursor)| cursor.query.is_some()).map(|(name, _)| name.clone());
        Vec::from_iter(open).iter().try_for_each(|name| self.with_cursor(name, OpenCursor::hold))
    }

    fn check_may_declare(&self, is_held: bool) -> Result<()> {
        if !is_held && !self.is_in_block() {
            return Err(error!(NO_ACTIVE_SQL_TRANSACTION, "DECLARE CURSOR can only be used in transaction blocks"));
        }
        Ok(())
    }

    fn check_cursor_name(&self, name: &str) -> Result<()> {
        if self.cursors.contains_key(name) {
            return Err(error!(DUPLICATE_CURSOR, "cursor \"{name}\" already exists"));
        }
        Ok(())
    }

    /// A cursor whose query fails is closed. So is one whose subscription has failed, or has given rows that a failure
    /// may have kept from the client.
    fn with_cursor<T>(
        &mut self,
        name: &str,
        work: impl FnOnce(&mut OpenCursor, &mut Session) -> Result<T>,
    ) -> Result<T> {
        let (name, mut cursor) = self.cursors.remove_entry(name).ok_or_else(|| no_cursor(name))?;
        let result = stack::with(cursor.query.as_ref().map_or(0, |query| query.plan.stack), || work(&mut cursor, self));
        *cursor.places.lock() = cursor.row(cursor.position).map(|row| row[cursor.columns.len()..].to_vec());
        let is_broken = cursor.subscriber.as_ref().is_some_and(|subscriber| subscriber.is_broken);
        if result.is_ok() || (cursor.query.is_none() && !is_broken) {
            self.cursors.insert(name, cursor);
        }
        result
    }
}

impl OpenCursor {
    /// Carries on from a portal of the protocol that has sent this many rows. It goes only forward.
    pub fn after_portal(
        session: &Session,
        text: &str,
        (plan, run): (Arc<Compiled>, Option<weir_exec::Cursor>),
        (formats, era, sent): (Formats, u64, i64),
    ) -> Result<OpenCursor> {
        let mut memory = session.shared.budget.reservation();
        memory.grow(Budget::STEP + text.len() + plan.bytes)?;
        Ok(OpenCursor {
            places: Arc::default(),
            text: text.to_owned(),
            columns: plan.columns.clone().unwrap_or_default(),
            formats,
            is_binary: false,
            is_held: false,
            scrolls: false,
            created: session.context.statement_time,
            era: Some(era),
            query: run.map(|run| Query { plan, inputs: None, run }),
            subscriber: None,
            rows: Vec::new(),
            keeps_rows: false,
            made: sent,
            position: sent,
            memory,
        })
    }

    pub fn is_subscription(&self) -> bool {
        self.subscriber.is_some()
    }

    pub fn reads(&self, table: ObjectId) -> bool {
        self.query.as_ref().is_some_and(|query| query.plan.tables().any(|read| read.id == table))
    }

    /// Moves next to the first row that the motion gives. Returns the direction and the number of rows.
    fn prepare(&mut self, motion: Motion, session: &mut Session) -> Result<(i64, u64)> {
        let target = match motion {
            Motion::Over(count @ 1..) => return Ok((1, count.unsigned_abs())),
            _ if self.is_subscription() => {
                return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                    .with_hint("A subscription takes NEXT, a count or ALL."));
            }
            Motion::Over(count @ ..=-1) => return self.check_scrolls().map(|()| (-1, count.unsigned_abs())),
            Motion::Over(count) | Motion::Relative(count) => self.position + count,
            Motion::Absolute(number @ 0..) => number,
            Motion::Absolute(number) => {
                self.check_scrolls()?;
                self.go_to(i64::MAX, session)?;
                self.made + 1 + number
            }
        };
        if target <= self.position && self.position > 0 {
            self.check_scrolls()?;
        }
        self.position = (target - 1).max(0);
        Ok((1, u64::from(target > 0)))
    }

    fn check_scrolls(&self) -> Result<()> {
        if !self.scrolls {
            return Err(error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                .with_hint("Declare it with SCROLL option to enable backward scan."));
        }
        Ok(())
    }

    /// `None` if there is no such row, which leaves the cursor beyond that end.
    fn go_to(&mut self, number: i64, session: &mut Session) -> Result<Option<&[Value]>> {
        if number < 1 {
            self.position = 0;
            return Ok(None);
        }
        if number <= self.forgotten() {
            self.restart(session)?;
        }
        while let Some(query) = self.query.as_mut().filter(|_| self.made < number) {
            let Some(row) = query.run.next(session)? else { break };
            if self.keeps_rows {
                self.memory.grow(size_of::<Vec<Value>>() + footprint::of_values(row))?;
            } else {
                self.rows.clear();
            }
            self.rows.push(row.to_vec());
            self.made += 1;
        }
        self.position = number.min(self.made + 1);
        Ok(self.row(number).map(|row| &row[..self.columns.len()]))
    }

    fn row(&self, number: i64) -> Option<&[Value]> {
        usize::try_from(number - 1 - self.forgotten()).ok().and_then(|at| self.rows.get(at)).map(Vec::as_slice)
    }

    /// How many of the first rows it no longer has.
    fn forgotten(&self) -> i64 {
        self.made - self.rows.len() as i64
    }

    fn restart(&mut self, session: &mut Session) -> Result<()> {
        let Some(Query { plan, inputs: Some((snapshot, values, route)), run }) = &mut self.query else {
            return Err(Error::internal("a cursor has lost its rows"));
        };
        let tables = plan.program.lock(session.storage())?;
        *run = route.open(plan, tables, snapshot.clone(), values.clone());
        (self.rows, self.made, self.keeps_rows) = (Vec::new(), 0, true);
        Ok(())
    }

    fn hold(&mut self, session: &mut Session) -> Result<()> {
        let position = self.position;
        if self.scrolls && self.forgotten() > 0 {
            self.restart(session)?;
        }
        self.keeps_rows = true;
        self.go_to(i64::MAX, session)?;
        (self.position, self.query) = (position.min(self.position), None);
        Ok(())
    }
}

fn no_cursor(name: &str) -> Error {
    error!(INVALID_CURSOR_NAME, "cursor \"{name}\" does not exist")
}
