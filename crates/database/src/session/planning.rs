//! From a statement to a compiled plan whose tables are locked.
//!
//! Planning takes no locks. The plan's tables are locked afterwards, which may mean waiting for DDL; so the plan is
//! then checked against the catalog as it has become, and made again if one of its tables has changed. A statement
//! that fails to bind gets the same second chance, since it may have been written for the DDL that it would wait for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use weir_exec::{Offer, Program, Tables};
use weir_functions::Context;
use weir_parser::ast;
use weir_plan::{
    Command, Environment, LockStrength, ObjectId, OutputColumn, Parameters, Plan, Statement, Table, TableKind,
};
use weir_storage::{Access, Isolation, LockMode, TableId};
use weir_types::{Error, Result, Type, Value};

use super::Session;
use super::answer::Answer;
use super::direct_call::DirectCall;
use crate::cache::Literals;
use crate::catalog::Planning;
use crate::settings::EngineChoice;
use crate::{ResultColumn, footprint, remote, stack};

/// A query, `INSERT`, `UPDATE` or `DELETE`, ready to run on any connection for which it holds.
pub struct Compiled {
    pub program: Program,
    /// The same over live views, if it repeats the query of any.
    pub(super) answer: Option<Box<Answer>>,
    pub command: &'static str,
    /// For a query that locks rows, its strongest clause.
    locking: Option<LockStrength>,
    /// Whether all that it writes is temporary, which a read-only transaction allows.
    writes_temporary: bool,
    pub is_remote: bool,
    pub columns: Option<Arc<[ResultColumn]>>,
    pub parameters: Arc<[Type]>,
    pub literals: Literals,
    pub monitored: Option<Arc<Table>>,
    /// For `CALL`, whose program gives the arguments and whose columns are the procedure's outputs.
    pub called: Option<weir_plan::Called>,
    /// A quicker way to those arguments, if there is one.
    pub(super) direct: Option<DirectCall>,
    /// The type of a record of its columns, once a function has asked.
    pub shape: std::sync::OnceLock<Result<Type>>,
    pub stack: usize,
    /// What whoever keeps it is charged.
    pub bytes: usize,
    pub stamp: Stamp,
    /// How often the plan cache has handed it out.
    pub hits: AtomicU64,
    /// Each with the number of rows that it was planned for.
    tables: Vec<(Arc<Table>, f64)>,
    sequences: Vec<ObjectId>,
    /// The change streams of live views, beneath the live views that it reads.
    view_changes: Vec<ObjectId>,
    scope: Arc<str>,
    owner: Option<i32>,
    expand: Vec<ObjectId>,
    /// Whether it rests on the rights of a role that is no superuser, and why it may not run if it may not.
    is_guarded: bool,
    refusal: Option<Error>,
    /// Set once it must not be used again.
    retired: AtomicBool,
}

/// All that a plan depends on besides its text and the sizes of its tables.
#[derive(Clone, Copy)]
pub struct Conditions<'a> {
    stamp: Stamp,
    scope: &'a str,
    /// The connection, if it has temporary objects, which come first in its search path.
    owner: Option<i32>,
    expand: &'a [ObjectId],
}

/// The state of the catalog, as far as it matters to one connection's plans.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    database: ObjectId,
    role: ObjectId,
    step: u32,
    lasting: u64,
    /// For a connection with temporary objects, the version that counts changes to those too.
    whole: Option<u64>,
}

/// The parameters of a command that holds a query, such as `EXPLAIN`.
#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    pub types: &'a [Type],
    pub values: &'a [Value],
    /// Within PL/pgSQL, these take the place of the types.
    pub variables: Option<&'a dyn weir_plan::Variables>,
}

/// The [`Conditions`] under which something was compiled that reads no table itself.
pub struct Basis {
    pub catalog_version: u64,
    role: ObjectId,
    step: u32,
    scope: Arc<str>,
    owner: Option<i32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    /// For a result that is likely to be read whole: it goes to a client, or becomes a table.
    Whole,
    /// For `EXPLAIN`.
    Instrumented,
    /// On the row executor, which reads a table in stored order.
    RowsOnly,
}

/// A plan is made again once a table has grown or shrunk by this factor.
const RESIZE_FACTOR: f64 = 4.0;
/// Added to both sizes, since all plans are equally good on a handful of rows.
const RESIZE_SLACK: f64 = 32.0;

impl Session {
    /// Lends what the binder needs.
    pub fn bind<T>(&self, expand: &[ObjectId], bind: impl FnOnce(&Environment<'_>) -> Result<T>) -> Result<T> {
        let catalog = Planning {
            catalog: &self.context.catalog,
            store: &self.shared.store,
            user: Some(self.context.role()),
            found: &self.found,
            offers: Some(&self.offers),
            step: self.step_names(),
            answers_from_views: self.context.effective().answers_from_views && self.stage.is_none(),
        };
        let search_path = self.context.search_path(true);
        let (functions, context) = (&self.shared.functions, &self.context);
        let environment = Environment {
            catalog: &catalog,
            functions,
            search_path: &search_path,
            context,
            expand,
            files: Some(self),
            remote: Some(self),
        };
        self.found.take();
        stack::deep(|| bind(&environment)).inspect(|_| self.found.borrow_mut().clear())
    }

    /// Compiles a statement for one use.
    pub fn compile(
        &self,
        expand: &[ObjectId],
        style: Style,
        plan: impl FnOnce(&Environment<'_>) -> Result<Statement>,
    ) -> Result<Arc<Compiled>> {
        self.bind(expand, |environment| self.finish(&plan(environment)?, Literals::default(), expand, style))
    }

    /// The shared plan for `self.key`, if there is one.
    pub fn cached(&self, expand: &[ObjectId]) -> Option<Arc<Compiled>> {
        self.with_conditions(expand, |conditions| self.shared.plans.get(&self.key, conditions))
    }

    /// Compiles the statement that `self.key` stands for, and shares the plan.
    pub fn compile_and_cache(
        &self,
        text: &str,
        parsed: &ast::Statement,
        parameters: Parameters<'_>,
        expand: &[ObjectId],
    ) -> Result<Arc<Compiled>> {
        let plan = self.bind(expand, |environment| {
            let statement = weir_plan::plan_statement(parsed, environment, parameters)?;
            if let Some(literals) = Literals::new(&statement, &self.key) {
                return self.finish(&statement, literals, expand, Style::Whole);
            }
            let statement = weir_plan::plan_statement(parsed, environment, Parameters::None)?;
            self.finish(&statement, Literals::new(&statement, &self.key).unwrap_or_default(), expand, Style::Whole)
        })?;
        if self.work.changes.is_empty() && !plan.retired.load(Relaxed) {
            self.shared.plans.insert(&self.key, text, plan.clone());
        }
        Ok(plan)
    }

    /// Gets a plan from `obtain`, which is told the live views to expand, and locks its tables. It fails if the
    /// current role may not run it.
    pub fn lock_plan(
        &mut self,
        mut obtain: impl FnMut(&mut Session, &[ObjectId]) -> Result<Arc<Compiled>>,
    ) -> Result<(Arc<Compiled>, Tables)> {
        self.follow_lock_timeout();
        let (plan, tables) = self.lock_to_describe(|session, expand| {
            obtain(session, expand).and_then(|plan| plan.refusal.clone().map_or(Ok(plan), Err))
        })?;
        plan.view_changes.iter().try_for_each(|stream| self.wait_for_changes(TableId(stream.0)))?;
        Ok((plan, tables))
    }

    /// A view's changes come in a later commit than their cause. A statement that reads a view over them waits for that
    /// commit and takes its snapshot no earlier, or it would find that view stale.
    fn wait_for_changes(&mut self, stream: TableId) -> Result<()> {
        let store = &self.shared.store;
        // One that this transaction has made is not there yet.
        if store.table(stream).is_some() {
            self.observe(store.wait_for_changes(stream, store.committed(), &self.context.interrupt)?);
        }
        Ok(())
    }

    /// As [`Session::lock_plan`], for a plan that is not to run, and so takes no rights.
    pub(super) fn lock_to_describe(
        &mut self,
        mut obtain: impl FnMut(&mut Session, &[ObjectId]) -> Result<Arc<Compiled>>,
    ) -> Result<(Arc<Compiled>, Tables)> {
        let mut resized = false;
        loop {
            let mut plan = match obtain(self, &[]) {
                Err(_) if self.confinement.is_none() && self.wait_for_ddl()? => continue,
                obtained => obtained?,
            };
            let expand = self.views_to_expand(&plan);
            if !expand.is_empty() {
                self.stage.as_mut().map_or(Ok(()), |stage| stage.check_may_expand())?;
                plan = obtain(self, &expand)?;
            }
            if let Some(confinement) = &self.confinement {
                return confinement.tables_of(&plan).map(|tables| (plan, tables));
            }
            let tables = plan
                .program
                .lock(self.storage())
                .and_then(|tables| plan.sequences.iter().try_for_each(|id| self.share_sequence(*id)).map(|()| tables));
            if self.refresh_catalog_after(&tables) && !self.is_current(&plan) {
                self.context.interrupt.check()?;
                continue;
            }
            let tables = tables?;
            if resized || !self.is_resized(&plan, &tables) {
                return Ok((plan, tables));
            }
            plan.retired.store(true, Relaxed);
            resized = true;
        }
    }

    pub fn check_plan_allowed(&self, plan: &Compiled) -> Result<()> {
        match (plan.program.access(), plan.locking) {
            (Access::Write, _) if !self.context.effective().read_only || plan.writes_temporary => Ok(()),
            (Access::Write, Some(strength)) => self.check_writable(&format!("SELECT {}", strength.clause())),
            (Access::Write, None) => self.check_writable(plan.command),
            (Access::Read, _) => Ok(()),
        }
    }

    pub(super) fn with_conditions<T>(&self, expand: &[ObjectId], test: impl FnOnce(Conditions<'_>) -> T) -> T {
        test(Conditions {
            stamp: self.stamp(),
            owner: self.plan_owner(),
            scope: &self.context.effective().plan_scope,
            expand,
        })
    }

    pub fn stamp(&self) -> Stamp {
        let catalog = &self.context.catalog;
        let whole = self.plan_owner().map(|_| catalog.version);
        Stamp {
            database: catalog.database,
            role: self.context.role(),
            step: self.step_key(),
            lasting: catalog.lasting_version,
            whole,
        }
    }

    pub(super) fn basis(&self) -> Basis {
        let scope = self.context.effective().plan_scope.clone();
        Basis {
            catalog_version: self.context.catalog.version,
            role: self.context.role(),
            step: self.step_key(),
            scope,
            owner: self.plan_owner(),
        }
    }

    #[inline]
    pub(super) fn is_at(&self, basis: &Basis) -> bool {
        basis.catalog_version == self.context.catalog.version
            && basis.role == self.context.role()
            && basis.step == self.step_key()
            && basis.owner == self.plan_owner()
            && is_same(&basis.scope, &self.context.effective().plan_scope)
    }

    fn plan_owner(&self) -> Option<i32> {
        self.context.temp_schema.as_ref().map(|_| self.context.process_id)
    }

    fn is_current(&self, plan: &Compiled) -> bool {
        let catalog = &self.context.catalog;
        (!plan.is_guarded || plan.stamp == self.stamp())
            && plan.tables.iter().all(|(table, _)| catalog.holds(table))
            && plan.sequences.iter().all(|id| catalog.relation(*id).is_some())
    }

    /// Locks the relations that a failed binding found. Returns whether any of them has changed meanwhile.
    fn wait_for_ddl(&mut self) -> Result<bool> {
        for table in self.found.take() {
            if !self.lock_by_id(table.id, LockMode::AccessShare)?.is_some_and(|now| Arc::ptr_eq(&now.table, &table)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn finish(
        &self,
        statement: &Statement,
        literals: Literals,
        expand: &[ObjectId],
        style: Style,
    ) -> Result<Arc<Compiled>> {
        self.check_confined_statement(statement)?;
        let (bound, pushed) = (statement, statement.is_remote.then(|| remote::push_down(statement, self)).transpose()?);
        let statement = pushed.as_ref().unwrap_or(bound);
        let effective = self.context.effective();
        let engine = self.shared.engine.as_deref();
        let engine = engine.filter(|_| effective.engine != EngineChoice::Row && style != Style::RowsOnly);
        let offer = engine.map(|engine| Offer {
            engine,
            forced: effective.engine == EngineChoice::Columnar,
            is_whole: matches!(style, Style::Whole | Style::Instrumented),
        });
        let compile = if style == Style::Instrumented { Program::instrumented } else { Program::compile };
        let compile = |statement: &Statement| compile(statement, offer, &self.context.interrupt);
        let plans = std::iter::once(&statement.plan).chain(statement.answer.iter().map(|answer| &answer.plan));
        Ok(Arc::new(Compiled {
            program: compile(statement)?,
            answer: if style == Style::RowsOnly { None } else { Answer::compile(statement, compile)?.map(Box::new) },
            command: match statement.command {
                _ if statement.called.is_some() => "CALL",
                Command::Select => "SELECT",
                Command::Insert => "INSERT",
                Command::Update => "UPDATE",
                Command::Delete => "DELETE",
                Command::Merge => "MERGE",
            },
            locking: statement.locking.filter(|_| statement.command == Command::Select),
            columns: match &statement.called {
                Some(called) => called.result.fields().map(|fields| fields.iter().map(output_column).collect()),
                None => statement.output.as_ref().map(|output| output.iter().map(result_column).collect()),
            },
            called: statement.called.clone(),
            direct: DirectCall::of(statement),
            shape: Default::default(),
            writes_temporary: self.plan_owner().is_some()
                && statement.locking.is_none()
                && !bound.plan.contains(&writes_lasting),
            is_remote: statement.is_remote,
            parameters: statement.parameters[..].into(),
            literals,
            monitored: statement.monitored.clone(),
            stack: plans.map(stack::needed).fold(0, usize::max),
            bytes: footprint::of_compiled(statement),
            stamp: self.stamp(),
            hits: AtomicU64::new(0),
            tables: statement.tables.clone(),
            sequences: statement.sequences.clone(),
            view_changes: self.context.catalog.view_changes_beneath(statement.tables.iter().map(|(table, _)| table.id)),
            scope: effective.plan_scope.clone(),
            owner: self.plan_owner(),
            expand: expand.to_vec(),
            is_guarded: !statement.needs.is_empty(),
            refusal: self.check_needs(&statement.needs).err(),
            retired: AtomicBool::new(!statement.reusable),
        }))
    }

    /// The live views under a plan whose stored rows lack something that this transaction must see: those that it
    /// has created, those that are newer than its snapshot, and those over tables that it has changed. A view over a
    /// stream covers committed rows only.
    fn views_to_expand(&mut self, plan: &Compiled) -> Vec<ObjectId> {
        let is_view = |table: &Table| matches!(table.kind, TableKind::LiveView(_));
        let keeps_snapshot =
            self.work.storage.as_ref().is_some_and(|storage| storage.isolation() != Isolation::ReadCommitted);
        if !(self.work.has_written || keeps_snapshot) || !plan.tables.iter().any(|(table, _)| is_view(table)) {
            return Vec::new();
        }
        let catalog = self.context.catalog.clone();
        let table = |id: &ObjectId| catalog.relation(*id).map(|relation| &relation.table);
        let is_history = |id| catalog.with_inputs([id]).iter().filter_map(table).any(|input| input.is_stream());
        let (mut changed, mut views) = (BTreeSet::new(), Vec::new());
        // A live view's id is higher than those of the relations whose rows it reads.
        for relation in catalog.with_inputs(plan.tables.iter().map(|(table, _)| table.id)).iter().filter_map(table) {
            let inputs = || relation.definition().into_iter().flat_map(|it| it.stored_inputs(|id| table(&id).cloned()));
            let is_changed = match relation.kind {
                TableKind::View { .. } => false,
                TableKind::Table { .. } | TableKind::Materialized { .. } | TableKind::Matcher(_) => {
                    self.storage().wrote(TableId(relation.id.0))
                }
                TableKind::LiveView(_) if self.work.new_views.contains(&relation.id) => true,
                TableKind::LiveView(_) if self.storage().predates(TableId(relation.id.0)) => true,
                _ if inputs().filter_map(|id| table(&id)).any(|input| input.is_stream()) => false,
                _ if inputs().any(|input| changed.contains(&input)) => true,
                _ => {
                    let mut consulted = relation.definition().into_iter().flat_map(|it| &it.reach.lookups);
                    consulted.any(|id| self.storage().wrote(TableId(id.0))) && !is_history(relation.id)
                }
            };
            if is_changed {
                changed.insert(relation.id);
                views.extend(is_view(relation).then_some(relation.id));
            }
        }
        views
    }

    fn is_resized(&self, plan: &Compiled, tables: &Tables) -> bool {
        plan.tables.iter().any(|(table, planned)| {
            let differs = |stored: &weir_storage::Table| is_resized(stored.rows(), *planned);
            // The binder is given committed sizes, so a new plan helps only if the committed size differs too.
            tables.get(table.id).is_some_and(differs)
                && self.shared.store.table(TableId(table.id.0)).is_some_and(|committed| differs(&committed))
        })
    }
}

impl Compiled {
    pub fn holds_for(&self, conditions: Conditions<'_>) -> bool {
        self.stamp == conditions.stamp
            && !self.retired.load(Relaxed)
            && is_same(&self.scope, conditions.scope)
            && self.owner == conditions.owner
            && self.expand == conditions.expand
    }

    /// Whether it can never be used again, now that the catalog of some database has reached this state.
    pub fn is_obsolete(&self, now: Stamp) -> bool {
        let Stamp { database, lasting, whole, .. } = self.stamp;
        let is_older = lasting < now.lasting || whole.zip(now.whole).is_some_and(|(then, now)| then < now);
        (database == now.database && is_older) || self.retired.load(Relaxed)
    }

    /// The role that it was made for.
    pub fn role(&self) -> ObjectId {
        self.stamp.role
    }

    pub fn database(&self) -> ObjectId {
        self.stamp.database
    }

    /// The relations that the statement names.
    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.iter().map(|(table, _)| table)
    }

    /// Keeps it from being used again.
    pub fn retire(&self) {
        self.retired.store(true, Relaxed);
    }

    pub fn hits(&self) -> u64 {
        self.hits.load(Relaxed)
    }

    /// Only a statement on its own can wait for events.
    pub fn check_not_monitoring(&self, command: &str) -> Result<()> {
        match self.monitored {
            Some(_) => Err(Error::unsupported(format_args!("a monitoring select in {command}"))),
            None => Ok(()),
        }
    }
}

impl<'a> Arguments<'a> {
    pub fn parameters(self) -> Parameters<'a> {
        match self.variables {
            Some(variables) => Parameters::Variables(variables),
            None if self.types.is_empty() => Parameters::None,
            None => Parameters::Given(self.types),
        }
    }
}

#[inline]
pub(super) fn is_resized(rows: u64, planned: f64) -> bool {
    let ratio = (rows as f64 + RESIZE_SLACK) / (planned + RESIZE_SLACK);
    !(1.0 / RESIZE_FACTOR..=RESIZE_FACTOR).contains(&ratio)
}

#[inline]
fn is_same(scope: &str, other: &str) -> bool {
    std::ptr::eq(scope, other) || scope == other
}

fn writes_lasting(plan: &Plan) -> bool {
    plan.target().is_some_and(|table| table.remote().is_some() || !weir_plan::is_temporary(&table.schema))
}

pub fn result_column(output: &OutputColumn) -> ResultColumn {
    let origin = output.origin.map(|(table, position)| (table.0, position as i16 + 1));
    ResultColumn { name: output.name.clone(), ty: output.column.ty, origin }
}

fn output_column(field: &weir_types::Field) -> ResultColumn {
    ResultColumn { name: field.name.clone(), ty: field.ty.plain(), origin: None }
}
