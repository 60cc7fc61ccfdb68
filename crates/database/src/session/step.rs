//! A session that runs a dataflow's steps: its identity, its transactions and the statements themselves.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use weir_exec::run_deferred;
use weir_parser::ast::Statement;
use weir_plan::{Language, ObjectId, Routine, StepNames};
use weir_storage::{LockMode, Position, Row, TableId};
use weir_types::{Clock, Error, Interrupt, Result, SystemClock, Timestamp, Type, error};

use super::routine::Invocation;
use super::{Arguments, Block, Compiled, Session, Style};
use crate::database::Shared;
use crate::dataflow::{Action, Flow, Step, is_followed};
use crate::homes::Home;
use crate::settings::{SESSION_AUTHORIZATION, Settings};
use crate::{Client, Severity, stack};

/// Plans of one step, for different live views to expand. The oldest makes room.
const VARIANTS: usize = 4;

/// The names of the step at hand.
#[derive(Clone)]
pub struct InStep {
    /// Tells the steps of one dataflow apart, from 1.
    pub key: u32,
    /// Code that runs as anyone else keeps its own meaning of every name.
    pub owner: ObjectId,
    pub names: Arc<StepNames>,
}

/// Takes the place of a client. Warnings go to the server's log.
pub struct Logbook;

impl Session {
    /// One that has the rights and the settings of the dataflow's owner.
    pub fn of_lane(shared: &Arc<Shared>, flow: &Flow, interrupt: Interrupt) -> Result<Session> {
        let gone = || error!(UNDEFINED_OBJECT, "the dataflow has been dropped");
        let (definition, home) = (&flow.definition, shared.homes.get(flow.database).ok_or_else(gone)?);
        let catalog = home.catalog.load();
        let owner = catalog.owner(definition.id);
        let own = [("default_transaction_isolation", "serializable"), ("client_min_messages", "warning")];
        let own = own.map(|(name, value)| (name.into(), value.into()));
        let settings = own.into_iter().chain(definition.settings.clone()).collect();
        let mut session = Session::of_owner(shared, home, (owner, &definition.name), settings, interrupt)?;
        (session.base_version, session.context.catalog) = (catalog.version, catalog);
        (session.context.definer, session.context.is_restricted) = (Some(owner), true);
        session.peer.is_lane.store(true, Relaxed);
        Ok(session)
    }

    /// One for the background work of the object called `name`, as if its owner had logged in with these settings.
    pub fn of_owner(
        shared: &Arc<Shared>,
        home: Arc<Home>,
        (owner, name): (ObjectId, &str),
        mut settings: Vec<(String, String)>,
        interrupt: Interrupt,
    ) -> Result<Session> {
        let own = [("default_transaction_read_only", "off"), ("application_name", name)];
        settings.extend(own.map(|(name, value)| (name.into(), value.into())));
        let settings = Settings::new(&home.catalog.load().starting_settings(owner), &settings)?;
        let mut session = shared.session(home, settings, interrupt)?;
        session.context.login = owner;
        session.context.set_identity(SESSION_AUTHORIZATION, None, false)?;
        session.settings().end_transaction(true);
        session.peer.login.store(owner.0, Relaxed);
        name.clone_into(&mut session.peer.activity.lock().application);
        Ok(session)
    }

    pub fn step_names(&self) -> Option<&StepNames> {
        self.step.as_ref().filter(|step| step.owner == self.context.role()).map(|step| &*step.names)
    }

    /// What tells the plans of one step from those of another. It is 0 outside any.
    #[inline]
    pub(super) fn step_key(&self) -> u32 {
        self.step.as_ref().map_or(0, |step| step.key)
    }

    pub fn begin_round(&mut self, dataflow: &str) -> Result<()> {
        self.begin_statement()?;
        self.context.interrupt.arm(None);
        self.block = Block::Open;
        self.peer.begin(dataflow, self.context.statement_time, self.context.statement_time);
        Ok(())
    }

    /// Starts a batch as if it were a transaction, at the time `now` if that is given. Gives its savepoint.
    pub fn begin_batch(&mut self, now: Option<Timestamp>, limit: Option<Duration>) -> Result<usize> {
        let timeout = self.context.effective().statement_timeout.into_iter().chain(limit).min();
        if timeout.is_some() {
            self.context.interrupt.check().map(|()| self.context.interrupt.arm(timeout))?;
        }
        self.context.statement_time = now.unwrap_or_else(|| SystemClock.now());
        self.context.locale.now = self.context.statement_time;
        self.begin_subtransaction()
    }

    /// Does what a commit would, short of committing.
    pub fn finish_batch(&mut self, is_weak: bool) -> Result<()> {
        if is_weak && !self.work.changes.is_empty() {
            return Err(error!(INSUFFICIENT_PRIVILEGE, "a dataflow with weak recovery cannot change the catalog"));
        }
        run_deferred(self, true)
    }

    /// Keeps or undoes a batch's writes. Its settings and cursors go either way.
    pub fn end_batch(&mut self, savepoint: usize, is_kept: bool) {
        if is_kept {
            self.rewind_settings(savepoint);
        } else {
            self.calls.unwind();
            self.context.trigger_depth = 0;
            self.context.definer = self.step.as_ref().map(|step| step.owner).or(self.context.definer);
        }
        self.end_subtransaction(savepoint, is_kept);
        self.cursors.clear();
        self.work.deferred = Default::default();
    }

    /// Whether the next batch could join this transaction without anyone being able to tell.
    pub fn may_share_commit(&mut self) -> bool {
        let has_claims = self.context.claims.get_mut().mark() != Default::default();
        let transaction = self.storage();
        !has_claims && !transaction.has_defined() && !transaction.written().any(is_followed)
    }

    /// Commits without waiting for the disk.
    pub fn commit_round(&mut self) -> Result<Position> {
        self.step = None;
        self.commit().map(|()| self.seen)
    }

    pub fn table_locks(&self) -> Vec<(TableId, LockMode)> {
        self.work.storage.iter().flat_map(|transaction| transaction.table_locks()).collect()
    }

    /// Runs a step once. `new` is its row, if it runs for each.
    pub fn run_step(&mut self, step: &Step, new: Option<&Row>) -> Result<()> {
        if self.step_key() != step.scope.key {
            self.step = Some(step.scope.clone());
        }
        match &step.action {
            Action::Block(routine) => {
                let given = step.new.as_ref().zip(new).map(|(shape, row)| (shape.arguments(row), &shape.types[..]));
                let (arguments, types) = given.unwrap_or_default();
                self.invoke(Invocation::new(routine, &arguments, types, Type::Void), &mut Logbook)?;
            }
            Action::Statement(statement, _) if statement.has_plan() => {
                let (plan, tables) = self.lock_plan(|session, expand| session.step_plan(step, statement, expand))?;
                let parameters = step.parameters(new);
                if let (Some(called), Some(direct)) = (&plan.called, &plan.direct) {
                    let arguments = direct.arguments(&parameters, &self.context)?;
                    self.run_procedure(called, &arguments, false, &mut Logbook)?;
                    return self.send_notices(&mut Logbook);
                }
                let mut cursor = self.open(&plan, tables, parameters.into_owned())?;
                match &plan.called {
                    Some(called) => drop(self.call_procedure((&plan, called), cursor, false, &mut Logbook)?),
                    None => stack::with(plan.stack, || {
                        while cursor.next(self)?.is_some() {}
                        Result::<()>::Ok(())
                    })?,
                }
            }
            Action::Statement(statement, text) => {
                let routine =
                    Arc::new(Routine::new(ObjectId(0), String::new(), String::new(), Language::Sql, String::new()));
                let arguments = Arguments { types: &[], values: &step.parameters(new), variables: Some(step) };
                self.run_command(&Invocation::new(&routine, &[], &[], Type::Void), (statement, text), arguments)?;
            }
        }
        self.send_notices(&mut Logbook)
    }

    /// Plans a step, to find its mistakes and what it names. A command has no plan, and a block one for each statement.
    pub fn rehearse_step(&mut self, step: &Step) -> Result<Vec<weir_plan::Statement>> {
        let outer = self.step.replace(step.scope.clone());
        let planned = match &step.action {
            Action::Block(routine) => {
                let types = step.new.as_ref().map_or(&[][..], |shape| &shape.types);
                self.rehearse(&Invocation::new(routine, &[], types, Type::Void), step.body_position)
            }
            Action::Statement(statement, _) if statement.has_plan() => {
                self.bind(&[], |environment| Ok(vec![weir_plan::plan_embedded(statement, step, environment)?.planned]))
            }
            Action::Statement(..) => Ok(Vec::new()),
        };
        self.step = outer;
        planned
    }

    fn step_plan(&self, step: &Step, statement: &Statement, expand: &[ObjectId]) -> Result<Arc<Compiled>> {
        let mut plans = step.plans.lock();
        if let Some(plan) = self.with_conditions(expand, |now| plans.iter().find(|plan| plan.holds_for(now))) {
            return Ok(plan.clone());
        }
        let plan =
            self.compile(expand, Style::Plain, |env| Ok(weir_plan::plan_embedded(statement, step, env)?.planned))?;
        plans.truncate(VARIANTS - 1);
        plans.insert(0, plan.clone());
        Ok(plan)
    }
}

impl Client for Logbook {
    fn notice(&mut self, severity: Severity, notice: &Error) -> Result<()> {
        if severity == Severity::Warning {
            tracing::warn!(warning = notice.message, "work in the background warns");
        }
        Ok(())
    }
}
