//! The statements that run SQL, written or dynamic, and those that end the transaction.

use std::sync::Arc;

use weir_exec::Cursor;
use weir_parser::ast::pl::{Into, Loop, Role, Source, Sql, Statement, Target};
use weir_parser::ast::{self, pl};
use weir_parser::{Parsed, quote_literal};
use weir_plan::Called;
use weir_types::{Error, Field, Result, Type, Value, error};

use super::site::{Scope, in_fragment, in_sql};
use super::{Activation, Flow};
use crate::session::routine::{Shown, steers_transaction, uses_client};
use crate::session::{Arguments, Compiled, Session, Style};
use crate::{ResultColumn, footprint, stack};

/// A statement that has started.
pub struct Rows {
    origin: Origin,
    feed: Feed,
}

enum Origin {
    Written(Sql),
    Dynamic { text: String, _memory: Option<weir_types::Reservation> },
}

enum Feed {
    Plan(Arc<Compiled>, Cursor),
    /// With the number of rows that have been read, and the count of the command's tag.
    Command(Shown, usize, u64),
}

/// The text of `EXECUTE`, and the variables of its statements: the row sets, and then the arguments.
pub struct Dynamic {
    pub text: String,
    pub statements: Vec<Parsed>,
    pub values: Vec<Value>,
    pub types: Vec<Type>,
    memory: Option<weir_types::Reservation>,
}

impl Activation<'_> {
    pub(super) fn run_sql(&mut self, source: &Source, into: Option<&Into>, session: &mut Session) -> Result<()> {
        let (mut rows, is_written) = (self.start(source, session)?, matches!(source, Source::Written(_)));
        let command = rows.command();
        let Some(Into { strict, targets }) = into else {
            self.row_count = rows.count(self.body, session)?;
            // Their counts are theirs to show, as a command's tag is.
            let is_load = |sql: &Sql| {
                matches!(self.body.fragments[*sql].statement, ast::Statement::Import(_) | ast::Statement::Sync(_))
            };
            if matches!(source, Source::Written(sql) if !is_load(sql)) && rows.columns().is_some() {
                let error = error!(SYNTAX_ERROR, "query has no destination for result data");
                let hint = "If you want to discard the results of a SELECT, use PERFORM instead.";
                return Err(if command == Some("SELECT") { error.with_hint(hint) } else { error });
            }
            if is_written && command.is_some() {
                self.set_found(self.row_count > 0);
            }
            return Ok(());
        };
        if rows.columns().is_none() {
            return Err(error!(SYNTAX_ERROR, "INTO used with a command that cannot return data"));
        }
        let (shape, first) = (rows.shape()?, rows.next(self.body, session)?.map(<[_]>::to_vec));
        let must_be_alone = *strict || (is_written && command.is_some_and(|command| command != "SELECT"));
        self.row_count = first.is_some().into();
        if !is_written {
            self.row_count += rows.count(self.body, session)?;
        } else if must_be_alone {
            self.row_count += u64::from(rows.next(self.body, session)?.is_some());
        } else if session.context.effective().extra_checks.iter().any(|named| named.has("too_many_rows"))
            && first.is_some()
            && rows.next(self.body, session)?.is_some()
        {
            session.extra_check("too_many_rows", |_| too_many_rows())?;
        }
        if is_written {
            self.set_found(first.is_some());
        }
        let fault = match self.row_count {
            0 if *strict => error!(NO_DATA_FOUND, "query returned no rows"),
            2.. if must_be_alone && is_written => too_many_rows(),
            2.. if must_be_alone => error!(TOO_MANY_ROWS, "query returned more than one row"),
            _ => return self.assign_row(targets, first.as_deref(), shape, session),
        };
        Err(self.with_parameters(fault, source, session)?)
    }

    pub(super) fn perform(&mut self, sql: Sql, session: &mut Session) -> Result<()> {
        self.row_count = self.start(&Source::Written(sql), session)?.count(self.body, session)?;
        self.set_found(self.row_count > 0);
        Ok(())
    }

    pub(super) fn call_or_do(&mut self, sql: Sql, session: &mut Session) -> Result<()> {
        let fragment = &self.body.fragments[sql];
        let in_call = |error| in_fragment(error, fragment);
        session.calls.plpgsql.stack.last_mut().into_iter().for_each(|place| place.sql = Some(sql));
        if let (ast::Statement::Do(block), None) = (&fragment.statement, self.call.snapshot) {
            return session.run_block(block, self.call.may_commit, self.client).map_err(in_call);
        }
        if !fragment.statement.has_plan() {
            return self.start(&Source::Written(sql), session).map(drop);
        }
        let (plan, tables, values) = self.lock_site(sql, None, session).map_err(in_call)?;
        let called = plan.called.as_ref().ok_or_else(|| Error::internal("CALL has no procedure"))?;
        let outputs = match plan.direct.as_ref().filter(|_| self.call.snapshot.is_none()) {
            Some(direct) => {
                self.check_targets(called)?;
                let arguments = direct.arguments(&values, &session.context).map_err(in_call)?;
                session.run_procedure(called, &arguments, self.call.may_commit, self.client)
            }
            None => {
                let cursor = session.open_within(self.call, (&plan, tables), values).map_err(in_call)?;
                self.check_targets(called)?;
                session.call_procedure((&plan, called), cursor, self.call.may_commit, self.client)
            }
        };
        let outputs = outputs.map_err(in_call)?;
        let outputs = outputs.as_record().unwrap_or_default().iter().zip(called.result.fields().unwrap_or_default());
        for ((slot, place), (value, field)) in called.targets.iter().flatten().zip(outputs) {
            match place {
                Some(place) => self.assign_field(*slot, *place, value.clone(), field.ty, session)?,
                None => self.assign(*slot, value.clone(), field.ty, session)?,
            }
        }
        Ok(())
    }

    pub(super) fn end_transaction(&mut self, commits: bool, chain: bool, session: &mut Session) -> Result<()> {
        if !self.call.may_commit {
            return Err(error!(INVALID_TRANSACTION_TERMINATION, "invalid transaction termination"));
        }
        if session.has_savepoint() {
            let verb = if commits { "commit" } else { "roll back" };
            return Err(error!(INVALID_TRANSACTION_TERMINATION, "cannot {verb} while a subtransaction is active"));
        }
        session.next_transaction(commits, chain)
    }

    pub(super) fn over_rows(
        &mut self,
        each: (&Statement, &Loop),
        targets: &[Target],
        source: &Source,
        session: &mut Session,
    ) -> Result<Flow> {
        let mut rows = self.start(source, session)?;
        if rows.columns().is_none() {
            return Err(not_a_query(rows.command()));
        }
        let (shape, outer) = (rows.shape()?, session.calls.tables.len());
        // A plan cannot outlast its transaction.
        if each.1.may_commit && self.call.may_commit {
            rows.feed = Feed::Command(rows.gather(self.body, session)?, 0, 0);
        } else if let Feed::Plan(plan, _) = &rows.feed {
            session.calls.tables.extend(plan.tables().map(|table| table.id));
        }
        let mut run = || {
            let (mut found, mut end) = (false, None);
            while end.is_none()
                && let Some(row) = rows.next(self.body, session)?
            {
                self.assign_row(targets, Some(row), shape, session)?;
                (found, end) = (true, self.round(each, session)?);
            }
            if !found {
                self.assign_row(targets, None, shape, session)?;
            }
            self.set_found(found);
            Ok(end.unwrap_or(Flow::Next))
        };
        let flow = run();
        session.calls.tables.truncate(outer);
        flow
    }

    pub(super) fn start(&mut self, source: &Source, session: &mut Session) -> Result<Rows> {
        let sql = match source {
            Source::Written(sql) => *sql,
            Source::Dynamic { text, arguments } => {
                let dynamic = self.dynamic(*text, arguments, session)?;
                return self.start_parsed(dynamic, session);
            }
        };
        let fragment = &self.body.fragments[sql];
        session.calls.plpgsql.stack.last_mut().into_iter().for_each(|place| place.sql = Some(sql));
        let feed = if fragment.statement.has_plan() {
            self.lock_site(sql, None, session).and_then(|(plan, tables, values)| {
                session.open_within(self.call, (&plan, tables), values).map(|cursor| Feed::Plan(plan, cursor))
            })
        } else {
            check_command(&fragment.statement, "unsupported transaction command in PL/pgSQL")?;
            let arguments = Arguments { types: &[], values: &self.values, variables: Some(&self.scope(sql)) };
            let shown = session.run_command(self.call, (&fragment.statement, &fragment.text), arguments);
            shown.map(|(shown, tag)| Feed::Command(shown, 0, tag.rows.unwrap_or(0)))
        };
        Ok(Rows { origin: Origin::Written(sql), feed: feed.map_err(|error| in_fragment(error, fragment))? })
    }

    pub(super) fn start_parsed(&mut self, dynamic: Dynamic, session: &mut Session) -> Result<Rows> {
        let feed = self.start_dynamic(&dynamic, session);
        let feed = feed.map_err(|error| in_sql(error, &dynamic.text, &Role::Statement, 0))?;
        Ok(Rows { origin: Origin::Dynamic { text: dynamic.text, _memory: dynamic.memory }, feed })
    }

    pub(super) fn dynamic(&mut self, text: Sql, arguments: &[Sql], session: &mut Session) -> Result<Dynamic> {
        let null = || error!(NULL_VALUE_NOT_ALLOWED, "query string argument of EXECUTE is null");
        let text = self.text_of(text, session)?.ok_or_else(null)?;
        let (mut values, mut types) = (self.values.clone(), self.types.clone());
        for argument in arguments {
            let (value, ty) = self.evaluate(*argument, None, session)?;
            values.push(value);
            types.push(ty);
        }
        let memory = footprint::reserve_for_text(&text, &session.shared.budget)?;
        let statements = stack::deep(|| weir_parser::parse(&text));
        let statements = statements.map_err(|error| in_sql(error, &text, &Role::Statement, 0))?;
        for Parsed { statement, .. } in &statements {
            check_command(statement, "EXECUTE of transaction commands is not implemented")?;
        }
        Ok(Dynamic { text, statements, values, types, memory })
    }

    /// Runs all but the last statement to their ends.
    fn start_dynamic(&mut self, dynamic: &Dynamic, session: &mut Session) -> Result<Feed> {
        let scope = Scope { unit: &self.code.unit, scope: None, types: &dynamic.types };
        let mut feed = Feed::Command(Shown::default(), 0, 0);
        for Parsed { statement, span } in &dynamic.statements {
            while feed.next(session)?.is_some() {}
            if !statement.has_plan() {
                let arguments = Arguments { types: &[], values: &dynamic.values, variables: Some(&scope) };
                let (shown, tag) =
                    session.run_command(self.call, (statement, &dynamic.text[span.clone()]), arguments)?;
                feed = Feed::Command(shown, 0, tag.rows.unwrap_or(0));
                continue;
            }
            let (plan, tables) = session.lock_plan(|session, expand| {
                session
                    .compile(expand, Style::Plain, |env| Ok(weir_plan::plan_embedded(statement, &scope, env)?.planned))
            })?;
            let cursor = session.open_within(self.call, (&plan, tables), dynamic.values.clone())?;
            let Some(called) = &plan.called else {
                feed = Feed::Plan(plan, cursor);
                continue;
            };
            let outputs = session.call_procedure((&plan, called), cursor, false, self.client)?;
            let rows = Vec::from_iter(outputs.as_record().map(<[_]>::to_vec));
            feed = Feed::Command(Shown { columns: plan.columns.clone(), rows, memory: None }, 0, 0);
        }
        Ok(feed)
    }

    fn check_targets(&self, called: &Called) -> Result<()> {
        if called.targets.is_empty() {
            return Ok(());
        }
        let parameters = called.routine.parameters();
        let outputs = (1..).zip(&parameters).filter(|(_, parameter)| parameter.mode.is_output());
        for ((number, parameter), target) in outputs.zip(&called.targets) {
            match target.and_then(|(slot, _)| self.body.variables.get(slot)) {
                Some(variable) if variable.is_constant => {
                    return Err(error!(ERROR_IN_ASSIGNMENT, "variable \"{}\" is declared CONSTANT", variable.name));
                }
                Some(_) => {}
                None => {
                    let name =
                        if parameter.name.is_empty() { number.to_string() } else { format!("\"{}\"", parameter.name) };
                    let fault = "is an output parameter but corresponding argument is not writable";
                    return Err(error!(SYNTAX_ERROR, "procedure parameter {name} {fault}"));
                }
            }
        }
        Ok(())
    }

    /// Adds the values that a statement was given, if the function asks for that.
    fn with_parameters(&mut self, error: Error, source: &Source, session: &mut Session) -> Result<Error> {
        let is_asked = session.context.settings.borrow().value("plpgsql.print_strict_params") == "on";
        if !self.body.prints_strict_params.unwrap_or(is_asked) {
            return Ok(error);
        }
        let mut named = Vec::new();
        match source {
            Source::Written(sql) => {
                for slot in self.slots_of(*sql, session)?.into_iter().filter(|slot| *slot < self.body.variables.len()) {
                    named.push((self.body.variables[slot].name.clone(), self.values[slot].clone()));
                }
            }
            Source::Dynamic { arguments, .. } => {
                for (number, argument) in (1..).zip(arguments) {
                    named.push((format!("${number}"), self.evaluate(*argument, None, session)?.0));
                }
            }
        }
        let shown = |(name, value): &(String, Value)| match value {
            Value::Null => format!("{name} = NULL"),
            _ => format!("{name} = {}", quote_literal(&value.to_text(&session.context.locale))),
        };
        let list = Vec::from_iter(named.iter().map(shown)).join(", ");
        Ok(if list.is_empty() { error } else { error.with_detail(format!("parameters: {list}")) })
    }
}

impl Rows {
    /// `None` unless it has a plan.
    pub fn command(&self) -> Option<&'static str> {
        if let Feed::Plan(plan, _) = &self.feed { Some(plan.command) } else { None }
    }

    pub fn columns(&self) -> Option<&[ResultColumn]> {
        match &self.feed {
            Feed::Plan(plan, _) => plan.columns.as_deref(),
            Feed::Command(shown, ..) => shown.columns.as_deref(),
        }
    }

    /// The type of a record of its columns.
    pub fn shape(&self) -> Result<Type> {
        let make = || shape_of(self.columns().unwrap_or_default());
        if let Feed::Plan(plan, _) = &self.feed { plan.shape.get_or_init(make).clone() } else { make() }
    }

    pub fn next(&mut self, body: &pl::Body, session: &mut Session) -> Result<Option<&[Value]>> {
        self.feed.next(session).map_err(|error| self.origin.place(error, body))
    }

    /// Runs it to its end, and keeps the rows that were left.
    pub fn gather(&mut self, body: &pl::Body, session: &mut Session) -> Result<Shown> {
        let (columns, memory) = (self.columns().map(Arc::from), Some(session.shared.budget.reservation()));
        let mut all = Shown { columns, rows: Vec::new(), memory };
        while let Some(row) = self.next(body, session)? {
            all.push(row)?;
        }
        Ok(all)
    }

    pub fn in_statement(&self, error: Error, body: &pl::Body) -> Error {
        self.origin.place(error, body)
    }

    /// Runs it to its end, and counts the rows that were left.
    fn count(&mut self, body: &pl::Body, session: &mut Session) -> Result<u64> {
        let mut count = 0;
        while self.next(body, session)?.is_some() {
            count += 1;
        }
        Ok(if let Feed::Command(Shown { columns: None, .. }, _, counted) = self.feed { counted } else { count })
    }
}

impl Origin {
    fn place(&self, error: Error, body: &pl::Body) -> Error {
        match self {
            Origin::Written(sql) => in_fragment(error, &body.fragments[*sql]),
            Origin::Dynamic { text, .. } => in_sql(error, text, &Role::Statement, 0),
        }
    }
}

impl Feed {
    fn next(&mut self, session: &mut Session) -> Result<Option<&[Value]>> {
        match self {
            Feed::Plan(plan, cursor) => stack::with(plan.stack, move || cursor.next(session)),
            Feed::Command(shown, read, _) => {
                *read += 1;
                Ok(shown.rows.get(*read - 1).map(Vec::as_slice))
            }
        }
    }
}

pub fn shape_of(columns: &[ResultColumn]) -> Result<Type> {
    Type::row(columns.iter().map(|column| Field { name: column.name.clone(), ty: column.ty }).collect())
}

pub fn not_a_query(command: Option<&str>) -> Error {
    error!(INVALID_CURSOR_DEFINITION, "cannot open {} query as cursor", command.unwrap_or("utility"))
}

fn too_many_rows() -> Error {
    error!(TOO_MANY_ROWS, "query returned more than one row")
        .with_hint("Make sure the query returns a single row, or use LIMIT 1.")
}

fn check_command(statement: &ast::Statement, refusal: &str) -> Result<()> {
    if uses_client(statement) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "cannot COPY to/from client in PL/pgSQL"));
    }
    if steers_transaction(statement) { Err(error!(FEATURE_NOT_SUPPORTED, "{refusal}")) } else { Ok(()) }
}
