//! `RAISE`, `ASSERT` and `GET DIAGNOSTICS`.

use weir_parser::ast::pl::{Diagnostic, Level, Raise, Sql, Target};
use weir_types::{Error, Result, SqlState, Type, Value, error};

use super::site::describe;
use super::{Activation, Place};
use crate::Severity;
use crate::session::Session;

/// The routine that an error from `RAISE` names, as in PostgreSQL.
pub const RAISED: &str = "exec_stmt_raise";

impl Activation<'_> {
    pub(super) fn raise(&mut self, raise: &Raise, session: &mut Session) -> Result<()> {
        if raise.condition.is_none() && raise.format.is_empty() && raise.options.is_empty() {
            let fault = "RAISE without parameters cannot be used outside an exception handler";
            self.is_traced = self.handled.is_some();
            return Err(self.handled.clone().unwrap_or_else(|| error!(DIAGNOSTICS_WITHOUT_HANDLER, "{fault}")));
        }
        let mut error = self.report(raise, session)?;
        let severity = match raise.level {
            None => {
                error.routine = Some(RAISED);
                return Err(error);
            }
            Some(Level::Debug) => Severity::Debug,
            Some(Level::Log) => Severity::Log,
            Some(Level::Info) => Severity::Info,
            Some(Level::Notice) => Severity::Notice,
            Some(Level::Warning) => Severity::Warning,
        };
        if severity == Severity::Log {
            let (context, catalog) = (&session.context, &session.context.catalog);
            let (role, database) = (catalog.role_name(context.login), catalog.bare_name(catalog.database));
            tracing::info!(connection = context.process_id, role, database, text = error.message, "RAISE LOG");
        }
        if session.wants(severity) {
            error.context = Some(trace(&session.calls.plpgsql.stack));
            session.raise(severity, error)?;
        }
        session.send_notices(self.client)
    }

    pub(super) fn assert(&mut self, condition: Sql, message: Option<Sql>, session: &mut Session) -> Result<()> {
        let is_checked = session.context.settings.borrow().value("plpgsql.check_asserts") == "on";
        if !is_checked || self.holds(condition, session)? {
            return Ok(());
        }
        let message = message.map(|message| self.text_of(message, session)).transpose()?.flatten();
        Err(Error::new(SqlState::ASSERT_FAILURE, message.unwrap_or_else(|| "assertion failed".to_owned())))
    }

    pub(super) fn diagnostics(&mut self, items: &[(Target, Diagnostic)], session: &mut Session) -> Result<()> {
        for (target, item) in items {
            let stack = &session.calls.plpgsql.stack;
            let (value, ty): (Value, _) = match (item, self.handled.as_mut()) {
                (Diagnostic::RowCount, _) => ((self.row_count as i64).into(), Type::Int8),
                (Diagnostic::CallStack, _) => (trace(stack).into(), Type::Text),
                (Diagnostic::Code, Some(error)) => (error.code.as_str().into(), Type::Text),
                (Diagnostic::Message, Some(error)) => (error.message.as_str().into(), Type::Text),
                (Diagnostic::Context, Some(error)) => {
                    let lines = [error.context.clone().unwrap_or_default(), trace(&stack[..stack.len() - 1])];
                    (lines.join("\n").trim_end().into(), Type::Text)
                }
                (_, Some(error)) => (field(error, *item).as_deref().unwrap_or_default().into(), Type::Text),
                (_, None) => {
                    let fault = "GET STACKED DIAGNOSTICS cannot be used outside an exception handler";
                    return Err(error!(DIAGNOSTICS_WITHOUT_HANDLER, "{fault}"));
                }
            };
            self.assign_to(target, value, ty, session)?;
        }
        Ok(())
    }

    fn report(&mut self, raise: &Raise, session: &mut Session) -> Result<Error> {
        let (mut message, mut condition) = (raise.format.first().cloned(), raise.condition.clone());
        for (argument, after) in raise.arguments.iter().zip(raise.format.iter().skip(1)) {
            let text = self.text_of(*argument, session)?;
            message.get_or_insert_default().extend([text.as_deref().unwrap_or("<NULL>"), after]);
        }
        let mut error = Error::new(SqlState::RAISE_EXCEPTION, "");
        for (item, sql) in &raise.options {
            let null = || error!(NULL_VALUE_NOT_ALLOWED, "RAISE statement option cannot be null");
            let text = self.text_of(*sql, session)?.ok_or_else(null)?;
            let is_repeated = match item {
                Diagnostic::Code => {
                    let unknown = || error!(UNDEFINED_OBJECT, "unrecognized exception condition \"{text}\"");
                    let code =
                        SqlState::from_code(&text).or_else(|| SqlState::named(&text).next()).ok_or_else(unknown)?;
                    condition.replace((code, text)).is_some()
                }
                Diagnostic::Message => message.replace(text).is_some(),
                _ => field(&mut error, *item).replace(text).is_some(),
            };
            if is_repeated {
                return Err(error!(SYNTAX_ERROR, "RAISE option already specified: {}", item.option()));
            }
        }
        let usual = match raise.level {
            None => SqlState::RAISE_EXCEPTION,
            Some(Level::Warning) => SqlState::WARNING,
            Some(_) => SqlState::SUCCESSFUL_COMPLETION,
        };
        let (code, name) = condition.unwrap_or_else(|| (usual, usual.to_string()));
        // No error is a success.
        error.code = if code == SqlState::SUCCESSFUL_COMPLETION { usual } else { code };
        error.message = message.unwrap_or(name);
        Ok(error)
    }
}

/// One of the parts that an error may lack.
fn field(error: &mut Error, item: Diagnostic) -> &mut Option<String> {
    match item {
        Diagnostic::Detail => &mut error.detail,
        Diagnostic::Hint => &mut error.hint,
        Diagnostic::Column => &mut error.column,
        Diagnostic::Constraint => &mut error.constraint,
        Diagnostic::DataType => &mut error.data_type,
        Diagnostic::Table => &mut error.table,
        Diagnostic::Schema => &mut error.schema,
        _ => &mut error.context,
    }
}

/// The calls, from the innermost out.
fn trace(stack: &[Place]) -> String {
    let mut lines = Vec::new();
    for place in stack.iter().rev() {
        let fragment = place.sql.map(|sql| &place.code.unit.body.fragments[sql]);
        lines.extend(fragment.map(|fragment| describe(&fragment.text, &fragment.role)));
        lines.push(place.to_string());
    }
    lines.join("\n")
}
