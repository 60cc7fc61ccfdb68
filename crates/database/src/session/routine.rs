//! Calls of the functions, procedures and triggers that users define: what all languages share.

use std::sync::Arc;

use weir_exec::{Firing, Origin, Scalar, Tables};
use weir_parser::ast::{self, DeclaredVolatility};
use weir_plan::{Called, Language, ObjectId, Routine, TriggerFunction};
use weir_storage::{Access, Snapshot};
use weir_types::{Error, Reservation, Result, Type, Value, error};

use super::text_search::{self, TS_REWRITE, TS_STAT};
use super::{Arguments, Compiled, Session, aggregate, plpgsql, sql_function};
use crate::{Client, Formats, ResultColumn, Row, Tag, command, footprint, stack};

const MOST_DEPTH: usize = 1000;

/// The calls that are running on a connection, and what it keeps for the next.
#[derive(Default)]
pub struct Calls {
    depth: usize,
    /// How many of them run in the middle of a statement, and so cannot reach the client.
    within: usize,
    /// The tables of the statements that wait for them.
    pub(super) tables: Vec<ObjectId>,
    /// Those that are half way through a rewrite.
    rewritten: Vec<ObjectId>,
    pub(super) plpgsql: plpgsql::State,
    pub(super) sql: sql_function::Plans,
    pub(super) aggregates: aggregate::Steps,
    pub(super) consulting: super::consult::Consulting,
}

/// One call.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub routine: &'a Arc<Routine>,
    pub arguments: &'a [Value],
    pub types: &'a [Type],
    pub result: Type,
    /// What a function that is not volatile reads: that of the calling statement.
    pub snapshot: Option<&'a Snapshot>,
    pub firing: Option<&'a Firing<'a>>,
    pub row_sets: &'a [RowSet<'a>],
    /// Whether nothing but `CALL` and `DO` lies between it and the client, outside a transaction block.
    pub may_commit: bool,
}

/// Rows that the caller supplies, which the function reads as a relation.
pub struct RowSet<'a> {
    pub name: &'a str,
    /// That of an array of the rows' records.
    pub ty: Type,
    pub rows: &'a Value,
}

/// A value, or else the values of a function that returns a set.
#[derive(Default)]
pub struct Returned {
    pub value: Value,
    set: std::collections::VecDeque<Value>,
    memory: Option<Reservation>,
}

/// What a command within a function has shown.
#[derive(Default)]
pub struct Shown {
    pub columns: Option<Arc<[ResultColumn]>>,
    pub rows: Vec<Vec<Value>>,
    pub memory: Option<Reservation>,
}

impl Session {
    pub(super) fn call_within(
        &mut self,
        id: ObjectId,
        arguments: &[Value],
        (types, result): (&[Type], Type),
        origin: Origin<'_>,
    ) -> Result<Returned> {
        let routine = self.routine(id)?;
        if routine.strict && arguments.iter().any(Value::is_null) {
            return Ok(Returned::default());
        }
        let call = Invocation { snapshot: origin.snapshot, ..Invocation::new(&routine, arguments, types, result) };
        self.within_statement(origin.tables.into_iter().flat_map(Tables::ids).chain(origin.table), call)
    }

    pub(super) fn fire_trigger(&mut self, firing: &Firing<'_>) -> Result<Value> {
        let trigger = firing.trigger;
        let id = match trigger.function {
            TriggerFunction::Routine(id) => id,
            TriggerFunction::SuppressRedundantUpdates => return firing.suppress_redundant_update(),
            TriggerFunction::UpdateVector | TriggerFunction::UpdateVectorByColumn => {
                return self.context.update_vector(firing);
            }
        };
        let routine = self.routine(id)?;
        let named = [&trigger.old_table, &trigger.new_table].into_iter().zip(firing.transitions);
        let row_sets: Vec<_> = named
            .filter_map(|(name, rows)| Some(RowSet { name: name.as_deref()?, ty: firing.row_type.array(), rows }))
            .collect();
        let call = Invocation::new(&routine, &[], &[], firing.row_type);
        // PostgreSQL counts a foreign key's action as a trigger.
        let levels = 1 + i32::from(firing.by_key);
        self.context.trigger_depth += levels;
        let call = Invocation { firing: Some(firing), row_sets: &row_sets, ..call };
        let run = |session: &mut Session| session.within_statement([firing.table.id], call);
        let returned =
            if firing.by_key { self.as_role(self.context.catalog.owner(firing.table.id), run) } else { run(self) };
        self.context.trigger_depth -= levels;
        Ok(returned?.value)
    }

    /// Runs the `CALL` that `cursor` gives the arguments of. The result is a record of its outputs, if it has any.
    pub(super) fn call_procedure(
        &mut self,
        (plan, called): (&Compiled, &Called),
        mut cursor: weir_exec::Cursor,
        may_commit: bool,
        client: &mut dyn Client,
    ) -> Result<Value> {
        let arguments = stack::with(plan.stack, || {
            let arguments = cursor.next(self)?.unwrap_or_default().to_vec();
            cursor.next(self).map(|_| arguments)
        })?;
        drop(cursor);
        self.run_procedure(called, &arguments, may_commit, client)
    }

    pub(super) fn run_procedure(
        &mut self,
        called: &Called,
        arguments: &[Value],
        may_commit: bool,
        client: &mut dyn Client,
    ) -> Result<Value> {
        let routine = self.routine(called.routine.id)?;
        let call = Invocation::new(&routine, arguments, &called.types, called.result);
        let may_commit = may_commit && routine.traits.settings.is_empty() && !routine.traits.security_definer;
        Ok(self.invoke(Invocation { may_commit, ..call }, client)?.value)
    }

    pub fn run_block(&mut self, block: &ast::Do, may_commit: bool, client: &mut dyn Client) -> Result<()> {
        let language = block.language.as_ref().map_or(Ok(Language::PlPgSql), crate::ddl::function::language_named)?;
        if language != Language::PlPgSql {
            return Err(error!(FEATURE_NOT_SUPPORTED, "language \"sql\" does not support inline code execution"));
        }
        for (id, _) in crate::catalog::LANGUAGES.iter().filter(|(_, name)| *name == language.name()) {
            self.context.require(*id, weir_types::Privileges::USAGE)?;
        }
        let (schema, name) = (String::new(), plpgsql::INLINE.to_owned());
        let routine = Arc::new(Routine::new(ObjectId(0), schema, name, language, block.body.text.clone()));
        self.check_body(&routine, block.body.position)?;
        self.invoke(Invocation { may_commit, ..Invocation::new(&routine, &[], &[], Type::Void) }, client).map(drop)
    }

    /// Runs a statement that has no plan, from within a function. `text` is for an error.
    pub(super) fn run_command(
        &mut self,
        call: &Invocation<'_>,
        (statement, text): (&ast::Statement, &str),
        arguments: Arguments<'_>,
    ) -> Result<(Shown, Tag)> {
        if call.routine.volatility != DeclaredVolatility::Volatile {
            return Err(not_volatile(&command_name(text)));
        }
        self.check_confined_command(&command_name(text))?;
        let mut shown = Shown { memory: Some(self.shared.budget.reservation()), ..Shown::default() };
        self.calls.within += 1;
        self.follow_lock_timeout();
        let sent = command::run(self, statement, arguments, &mut shown).and_then(|mut running| {
            shown.columns = running.columns().map(Arc::from);
            running.send(self, &Formats::TEXT, u64::MAX, &mut shown)
        });
        self.calls.within -= 1;
        self.context.follow_zone();
        Ok((shown, sent?.ok_or_else(|| Error::internal("a command has not run to its end"))?))
    }

    /// Starts a plan from within a function.
    pub(super) fn open_within(
        &mut self,
        call: &Invocation<'_>,
        (plan, tables): (&Compiled, Tables),
        values: Vec<Value>,
    ) -> Result<weir_exec::Cursor> {
        plan.check_not_monitoring("a function")?;
        if let Some(table) = plan.tables().find(|table| self.calls.rewritten.contains(&table.id)) {
            return Err(error!(OBJECT_IN_USE, "cannot use \"{}\" while it is being rewritten", table.name));
        }
        let Some(snapshot) = call.snapshot else { return self.open(plan, tables, values) };
        if plan.program.access() == Access::Write || plan.called.is_some() {
            return Err(not_volatile(if plan.command == "SELECT" { "SELECT FOR UPDATE" } else { plan.command }));
        }
        self.open_at(plan, tables, snapshot.clone(), values)
    }

    /// Computes a value for a table that is being rewritten, which the functions that it calls must leave alone.
    pub fn compute_for_rewrite(&mut self, table: ObjectId, value: &Scalar, slots: &mut [Value]) -> Result<Value> {
        self.calls.rewritten.push(table);
        let value = value.call(slots, &[], self, Origin::default());
        self.calls.rewritten.pop();
        value
    }

    pub(super) fn routine(&self, id: ObjectId) -> Result<Arc<Routine>> {
        let dropped = || error!(UNDEFINED_FUNCTION, "function with OID {} does not exist", id.0);
        self.context.catalog.routine(id).cloned().or_else(|| text_search::routine(id)).ok_or_else(dropped)
    }

    fn within_statement(
        &mut self,
        tables: impl IntoIterator<Item = ObjectId>,
        call: Invocation<'_>,
    ) -> Result<Returned> {
        let (outer, suspended) = (self.calls.tables.len(), self.storage().suspend_statement());
        self.calls.tables.extend(tables);
        self.calls.within += 1;
        let returned = self.invoke(call, &mut Shown::default());
        self.calls.within -= 1;
        self.calls.tables.truncate(outer);
        self.storage().resume_statement(suspended);
        returned
    }

    pub(super) fn invoke(&mut self, call: Invocation<'_>, client: &mut dyn Client) -> Result<Returned> {
        if self.calls.depth == MOST_DEPTH {
            return Err(error!(STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
                .with_detail(format!("Functions may call each other {MOST_DEPTH} levels deep.")));
        }
        self.context.interrupt.check()?;
        self.check_confined_call(call.routine.id)?;
        let is_volatile = call.routine.volatility == DeclaredVolatility::Volatile;
        let own = (!is_volatile && call.snapshot.is_none()).then(|| self.snapshot(Access::Read));
        let call = Invocation { snapshot: call.snapshot.or(own.as_ref()).filter(|_| !is_volatile), ..call };
        self.calls.depth += 1;
        let mut run = |session: &mut Session| {
            session.with_settings(&call.routine.traits.settings, |session| match call.routine.language {
                Language::Sql => session.run_sql(&call),
                Language::PlPgSql => session.run_plpgsql(&call, client),
                Language::Internal if matches!(call.routine.id, TS_STAT | TS_REWRITE) => {
                    session.run_search_query(&call)
                }
                Language::Internal => {
                    let drained = crate::dataflow::drain(session, call.arguments.first());
                    session.context.after_wait(drained).map(|()| Returned::default())
                }
            })
        };
        let returned = match call.routine.traits.security_definer {
            true => self.as_role(self.context.catalog.owner(call.routine.id), run),
            false => run(self),
        };
        self.calls.depth -= 1;
        returned
    }

    /// After an error, it is the rollback that brings the old values back.
    pub fn with_settings<T>(
        &mut self,
        settings: &[(String, String)],
        work: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        if settings.is_empty() {
            return work(self);
        }
        let mut earlier = Vec::new();
        for (name, value) in settings {
            earlier.push(self.settings().enter(name, value)?);
        }
        self.context.follow_zone();
        let result = work(self)?;
        earlier.into_iter().rev().for_each(|earlier| self.settings().leave(earlier));
        self.context.follow_zone();
        Ok(result)
    }
}

impl Calls {
    pub fn is_running(&self) -> bool {
        self.depth > 0
    }

    pub fn is_within_statement(&self) -> bool {
        self.within > 0
    }

    /// Whether a statement that waits for a function reads or writes the table.
    pub fn uses(&self, table: ObjectId) -> bool {
        self.tables.contains(&table) || self.rewritten.contains(&table)
    }

    /// For a statement that has failed, perhaps by a panic.
    pub fn unwind(&mut self) {
        (self.depth, self.within) = (0, 0);
        self.tables.clear();
        self.rewritten.clear();
        self.plpgsql.stack.clear();
        self.consulting.digesting.clear();
    }
}

impl<'a> Invocation<'a> {
    pub fn new(routine: &'a Arc<Routine>, arguments: &'a [Value], types: &'a [Type], result: Type) -> Invocation<'a> {
        Invocation { routine, arguments, types, result, snapshot: None, firing: None, row_sets: &[], may_commit: false }
    }
}

impl Returned {
    pub fn push(&mut self, value: Value, session: &Session) -> Result<()> {
        let memory = self.memory.get_or_insert_with(|| session.shared.budget.reservation());
        memory.grow(footprint::of_values(std::slice::from_ref(&value))).map(|()| self.set.push_back(value))
    }
}

impl From<Value> for Returned {
    fn from(value: Value) -> Returned {
        Returned { value, ..Returned::default() }
    }
}

impl Iterator for Returned {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Result<Value>> {
        self.set.pop_front().map(Ok)
    }
}

impl Shown {
    pub fn push(&mut self, row: &[Value]) -> Result<()> {
        let bytes = size_of::<Vec<Value>>() + footprint::of_values(row);
        self.memory.iter_mut().try_for_each(|memory| memory.grow(bytes)).map(|()| self.rows.push(row.to_vec()))
    }
}

/// It is sent no notices, which wait for the real client.
impl Client for Shown {
    fn row(&mut self, row: Row<'_>) -> Result<()> {
        self.push(row.values)
    }
}

/// Whether it starts or ends a transaction or a savepoint.
pub fn steers_transaction(statement: &ast::Statement) -> bool {
    use ast::Statement::{Begin, Commit, Release, Rollback, RollbackTo, Savepoint};
    matches!(statement, Begin { .. } | Commit { .. } | Rollback { .. } | Savepoint(_) | Release(_) | RollbackTo(_))
}

pub fn uses_client(statement: &ast::Statement) -> bool {
    match statement {
        ast::Statement::CopyFrom(copy) => copy.file.is_none(),
        ast::Statement::CopyTo(copy) => copy.file.is_none(),
        ast::Statement::Import(import) => import.files.is_none(),
        _ => false,
    }
}

/// The words that a command starts with, such as `CREATE TABLE`.
pub fn command_name(text: &str) -> String {
    const FILLERS: [&str; 6] = ["OR", "REPLACE", "TEMP", "TEMPORARY", "UNIQUE", "UNLOGGED"];
    let words = text.split(|next: char| !next.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_uppercase);
    let words: Vec<_> = words.filter(|word| !FILLERS.contains(&word.as_str())).take(2).collect();
    let has_noun = words.first().is_some_and(|verb| matches!(verb.as_str(), "CREATE" | "ALTER" | "DROP"));
    if has_noun { words.join(" ") } else { words.into_iter().next().unwrap_or_default() }
}

fn not_volatile(command: &str) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "{command} is not allowed in a non-volatile function")
}
