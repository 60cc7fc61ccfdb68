//! Finds all that a new live view's functions reach, and refuses those that could not give the same result again.
//!
//! Each piece of SQL in a body is planned for the types of the call. One that cannot be yet, because it reads a record
//! whose shape only a run will tell, is judged by its words, which may find too much.

use std::collections::BTreeSet;
use std::sync::Arc;

use weir_functions::{Binding, Consultation, Context, FunctionRef};
use weir_plan::{Aggregate, Expr, Language, ObjectId, Reach, Routine, Statement, Table, TableKind, ViewDefinition};
use weir_storage::LockMode;
use weir_types::{Error, Result, SqlState, Type, error};

use super::confinement::{calls_in_expr, calls_in_plan, check_only_reads, check_repeatable, refusal};
use crate::catalog::{Object, is_system_schema, type_object};
use crate::session::Session;
use crate::session::consult::Source;
use crate::session::routine::{Invocation, command_name};
use crate::session::{TS_REWRITE, TS_STAT};
use crate::stack;

/// Counting each set of argument types.
const MOST_FUNCTIONS: usize = 1000;

/// Some SQL of a body: its text and, unless it is a command, its plan.
pub type Piece = (String, Option<Result<Statement>>);

/// A function, and the types of its arguments and its result.
type Call = (ObjectId, Vec<Type>, Type);

#[derive(Default)]
struct Survey {
    calls: Vec<Call>,
    objects: BTreeSet<ObjectId>,
    lookups: BTreeSet<ObjectId>,
    /// Each caller with what it calls.
    edges: Vec<(ObjectId, ObjectId)>,
    /// Likewise, with the types of its variables.
    types: BTreeSet<(ObjectId, ObjectId)>,
    /// The arguments that name a table for a built-in function and have yet to be read, each with its caller.
    consulted: Vec<(ObjectId, &'static Consultation, Expr)>,
}

impl Session {
    /// Also locks what it finds. A query that cannot be planned is left for its upkeep to refuse.
    pub fn survey_calls(&mut self, definition: &ViewDefinition) -> Result<Reach> {
        loop {
            let version = self.context.catalog.lasting_version;
            let reach = stack::deep(|| Survey::of(self, definition))?;
            for id in &reach.objects {
                if self.lock_object(*id, LockMode::AccessShare)?.as_ref().is_some_and(Object::is_temporary) {
                    return Err(refusal("is temporary, or uses what is,"));
                }
            }
            if reach.objects.is_empty() || self.context.catalog.lasting_version == version {
                return Ok(reach);
            }
        }
    }
}

impl Survey {
    fn of(session: &mut Session, definition: &ViewDefinition) -> Result<Reach> {
        let mut survey = Survey::default();
        if let Ok(view) = session.bind(&[], |environment| weir_plan::plan_view(definition, environment)) {
            calls_in_plan(&view.plan, &mut |function, arguments, result| {
                survey.add_call(None, function, arguments, result)
            });
        }
        survey.read_consulted(session)?;
        let mut done = 0;
        while let Some((id, types, result)) = survey.calls.get(done).cloned() {
            if done == MOST_FUNCTIONS {
                return Err(error!(STATEMENT_TOO_COMPLEX, "a live view can call at most {MOST_FUNCTIONS} functions"));
            }
            let routine = session.routine(id)?;
            let mut read = |session: &mut Session| {
                let call = Invocation::new(&routine, &[], &types, result);
                session.with_settings(&routine.traits.settings, |session| {
                    survey.read(session, &call).and_then(|()| survey.read_consulted(session))
                })
            };
            let owner = routine.traits.security_definer.then(|| session.context.catalog.owner(id));
            session.as_role(owner.unwrap_or(session.context.role()), &mut read).map_err(|mut error| {
                error.position = None;
                error.with_context(format!("function \"{}\"", routine.name))
            })?;
            done += 1;
        }
        let Survey { objects, mut lookups, edges, .. } = survey;
        while let Some((caller, _)) = edges.iter().find(|(from, to)| lookups.contains(to) && !lookups.contains(from)) {
            if session.routine(*caller)?.aggregate().is_some() {
                return Err(refusal("reads tables for an aggregate"));
            }
            lookups.insert(*caller);
        }
        lookups.retain(|id| objects.contains(id));
        Ok(Reach { objects: objects.into_iter().collect(), lookups: lookups.into_iter().collect() })
    }

    fn read(&mut self, session: &Session, call: &Invocation<'_>) -> Result<()> {
        let (routine, mut types) = (call.routine, Vec::new());
        let pieces = match (routine.aggregate(), routine.language) {
            (Some(aggregate), _) => return self.read_aggregate(session, call, aggregate),
            (None, Language::Sql) => pieces_of_sql(session, call)?,
            (None, Language::PlPgSql) => session.pieces_of(call, &mut types)?,
            (None, Language::Internal) if matches!(routine.id, TS_STAT | TS_REWRITE) => {
                return Err(refusal("runs a query that is given as text"));
            }
            (None, Language::Internal) => return Err(refusal("waits for dataflows")),
        };
        types.into_iter().filter_map(type_object).try_for_each(|id| self.add_type(session, routine.id, id))?;
        for (text, planned) in pieces {
            match planned {
                None => return Err(refusal(format_args!("runs {}", command_name(&text)))),
                Some(Ok(statement)) => self.read_plan(session, routine.id, &statement)?,
                Some(Err(error)) if error.code == SqlState::UNDEFINED_TABLE => return Err(error),
                Some(Err(_)) => self.read_words(session, routine.id, &text)?,
            }
        }
        Ok(())
    }

    fn read_consulted(&mut self, session: &Session) -> Result<()> {
        while let Some((caller, consultation, argument)) = self.consulted.pop() {
            let parameter = consultation.parameter;
            let Some(name) = argument.as_constant() else {
                return Err(Error::unsupported(format_args!("a {parameter} that is computed in a live view"))
                    .with_hint("Write the table's name as a plain string."));
            };
            let Some(table) = consultation.table(name) else { continue };
            let statement = session.consulting_query(ObjectId(table), consultation, &[])?;
            self.read_plan(session, caller, &statement)?;
            if !Source::new(Default::default(), &statement).is_repeatable {
                return Err(Error::unsupported(format_args!(
                    "a {parameter} whose query is not immutable in a live view"
                ))
                .with_detail("It would have to be read again for every row.")
                .with_hint("Copy its rows into a table."));
            }
        }
        Ok(())
    }

    fn read_aggregate(&mut self, session: &Session, call: &Invocation<'_>, aggregate: &Aggregate) -> Result<()> {
        let types = [&[call.routine.binding(call.types).concrete(aggregate.state)], call.types].concat();
        let finished = if aggregate.option("finalfunc_extra") == Some("true") { types.len() } else { 1 };
        for (option, types) in [("sfunc", &types[..]), ("finalfunc", &types[..finished])] {
            let Some(support) = aggregate.function(option) else { continue };
            let step = session.bind(&[], |environment| weir_plan::plan_support(support, types, environment))?;
            check_repeatable(|visit| calls_in_expr(&step.expr, visit))?;
            let caller = Some(call.routine.id);
            calls_in_expr(&step.expr, &mut |function, arguments, result| {
                self.add_call(caller, function, arguments, result)
            });
            self.objects.extend(step.uses);
        }
        Ok(())
    }

    fn read_plan(&mut self, session: &Session, caller: ObjectId, statement: &Statement) -> Result<()> {
        check_only_reads(statement)?;
        session.check_needs(&statement.needs)?;
        statement.tables.iter().try_for_each(|(table, _)| self.add_table(caller, table))?;
        self.objects.extend(&statement.uses);
        calls_in_plan(&statement.plan, &mut |function, arguments, ty| {
            self.add_call(Some(caller), function, arguments, ty)
        });
        Ok(())
    }

    /// A name before a parenthesis may be any function of that name, and one in a query any relation.
    fn read_words(&mut self, session: &Session, caller: ObjectId, text: &str) -> Result<()> {
        let is_of_name = |next: char| next.is_alphanumeric() || matches!(next, '_' | '.' | '"' | '$');
        let (mut rest, mut is_in_query) = (text, false);
        while let Some(start) = rest.find(is_of_name) {
            let word;
            (word, rest) =
                rest[start..].split_at(rest[start..].find(|it| !is_of_name(it)).unwrap_or(rest.len() - start));
            let parts = crate::settings::split_names(word, '.').unwrap_or_default();
            let (schemas, name) = match &parts[..] {
                [name] => (session.context.search_path(true), name),
                [schema, name] => (vec![schema.clone()], name),
                _ => continue,
            };
            let catalog = &session.context.catalog;
            if rest.trim_start().starts_with('(') {
                for routine in schemas.iter().flat_map(|schema| catalog.routines(schema, name)) {
                    self.add_any_call(caller, &routine)?;
                }
            } else if is_in_query && let Some(found) = schemas.iter().find_map(|schema| catalog.holder(schema, name)) {
                let read = catalog.with_inputs([found.table.id]).into_iter().filter_map(|id| catalog.relation(id));
                read.into_iter().try_for_each(|relation| self.add_table(caller, &relation.table))?;
            }
            is_in_query |= matches!(name.as_str(), "from" | "table");
        }
        Ok(())
    }

    /// Only a table keeps its past for as long as a view is behind, and has it again after a crash.
    fn add_table(&mut self, caller: ObjectId, table: &Table) -> Result<()> {
        let has_past =
            matches!(table.kind, TableKind::Table { unlogged: false } | TableKind::View { .. } | TableKind::Matcher(_));
        if !has_past || is_system_schema(&table.schema) {
            let unlogged = if table.is_unlogged() { "unlogged " } else { "" };
            return Err(refusal(format_args!("reads {unlogged}{} \"{}\"", table.noun(), table.name))
                .with_hint("Join it in the view's query."));
        }
        self.objects.insert(table.id);
        self.lookups.extend([table.id, caller]);
        Ok(())
    }

    /// A domain's checks run whenever a variable of it is set.
    fn add_type(&mut self, session: &Session, caller: ObjectId, id: ObjectId) -> Result<()> {
        match session.context.catalog.object(id) {
            Some(Object::Function(routine)) => self.add_any_call(caller, routine),
            Some(defined @ Object::Type(_)) if self.types.insert((caller, id)) => {
                self.objects.insert(id);
                defined.references().into_iter().try_for_each(|named| self.add_type(session, caller, named))
            }
            _ => {
                self.objects.insert(id);
                Ok(())
            }
        }
    }

    fn add_call(&mut self, caller: Option<ObjectId>, function: &FunctionRef, arguments: &[Expr], result: Type) {
        match function.routine() {
            Some(call) if call.consults() => {
                let caller = caller.unwrap_or(ObjectId(call.id));
                let named =
                    function.consultations().filter_map(|(at, it)| Some((caller, it, arguments.get(at)?.clone())));
                self.consulted.extend(named);
            }
            Some(call) => self.add(caller, (ObjectId(call.id), arguments.iter().map(Expr::ty).collect(), result)),
            None => {}
        }
    }

    fn add_any_call(&mut self, caller: ObjectId, routine: &Arc<Routine>) -> Result<()> {
        let types = routine.input_patterns().map(|pattern| Binding::TRIAL.concrete(pattern).plain()).collect();
        routine.result_type(Binding::TRIAL).map(|result| self.add(Some(caller), (routine.id, types, result.plain())))
    }

    fn add(&mut self, caller: Option<ObjectId>, call: Call) {
        self.objects.insert(call.0);
        self.edges.extend(caller.map(|caller| (caller, call.0)));
        if !self.calls.contains(&call) {
            self.calls.push(call);
        }
    }
}

fn pieces_of_sql(session: &Session, call: &Invocation<'_>) -> Result<Vec<Piece>> {
    let (text, body) = (&call.routine.body.sql, weir_parser::parse(&call.routine.body.sql)?);
    let pieces = body.iter().enumerate().map(|(index, parsed)| {
        let types = (call.types, (index + 1 == body.len()).then_some(call.result));
        let plan = || session.bind(&[], |env| weir_plan::plan_routine(call.routine, &parsed.statement, types, env));
        (text[parsed.span.clone()].to_owned(), parsed.statement.has_plan().then(plan))
    });
    Ok(pieces.collect())
}
