//! `IMPORT` and `SYNC`, which fill a table and create it if it is missing, the reading of users' files, and the batches
//! of events that clients post to streams.

mod file_options;
pub mod idempotency;
mod import;
mod load;
mod matching;
pub mod post;
mod preview;
mod read;
mod sync;
mod target;

use std::sync::Arc;

pub use file_options::set as set_file_option;
pub use import::{Imported, import, import_columns, import_parameters, run_import};
pub use load::Load;
pub use matching::positions;
pub use preview::{Preview, PreviewColumn, preview};
pub use read::Surveys;
pub use sync::{sync_columns, sync_parameters, synchronize};
pub use target::{completed, defaults, define, has_default, sql_name};
use weir_parser::ast::{self, ExprKind, QueryBody, Statement};
use weir_plan::Parameters;
use weir_types::{Error, Result, Type, Value, error};

use crate::options::OptionList;
use crate::session::{Arguments, Running, Session, Style};
use crate::{ResultColumn, Tag};

/// What can be checked of a statement that is to run later, when its table and its files may be there.
pub fn check_options(statement: &Statement) -> Result<()> {
    match statement {
        Statement::Import(import) => import::option_list(import).map(drop),
        Statement::Sync(sync) => sync::Choices::new(sync).map(drop),
        _ => Ok(()),
    }
}

/// An expression of a statement, cast to a type that is written as in SQL.
fn value_query(expr: &ast::Expr, ty: &str) -> Result<ast::Query> {
    if let Statement::Query(mut query) = parsed(&format!("SELECT NULL::{ty}"))?
        && let QueryBody::Select(select) = &mut query.body
        && let [item] = &mut select.items[..]
        && let ExprKind::Cast { operand, .. } = &mut item.expr.kind
    {
        (**operand, item.expr.position) = (expr.clone(), expr.position);
        return Ok(*query);
    }
    Err(Error::internal("a value has no query"))
}

/// `what` names it in the error for null.
fn evaluate(
    session: &mut Session,
    (expr, ty): (&ast::Expr, &str),
    what: &str,
    arguments: Arguments<'_>,
) -> Result<Value> {
    let query = value_query(expr, ty)?;
    let (plan, tables) = session.lock_plan(|session, expand| {
        session.compile(expand, Style::Plain, |env| weir_plan::plan_query(&query, env, arguments.parameters()))
    })?;
    let mut cursor = session.open(&plan, tables, arguments.values.to_vec())?;
    let value = cursor.next(session)?.and_then(<[_]>::first).filter(|value| !value.is_null()).cloned();
    if cursor.next(session)?.is_some() {
        return Err(error!(CARDINALITY_VIOLATION, "{what} must be a single value").at(expr.position));
    }
    value.ok_or_else(|| error!(NULL_VALUE_NOT_ALLOWED, "{what} must not be null").at(expr.position))
}

fn parameters_of(session: &Session, query: &ast::Query, given: &[Type]) -> Result<Vec<Type>> {
    Ok(session.bind(&[], |env| weir_plan::plan_query(query, env, Parameters::Given(given)))?.parameters)
}

fn parsed(sql: &str) -> Result<Statement> {
    weir_parser::parse(sql)?.pop().map(|parsed| parsed.statement).ok_or_else(|| Error::internal("no statement"))
}

fn count_option(options: &OptionList<'_>, name: &str) -> Result<Option<u64>> {
    let count = |text: &str| text.parse().map_err(|_| invalid_option(name, text, "Give a whole number."));
    options.text(name)?.map(count).transpose()
}

fn invalid_option(name: &str, text: &str, hint: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for option \"{name}\": \"{text}\"").with_hint(hint)
}

/// Adds to the hint of a bad row, unless that says as much.
fn with_remedy(mut error: Error, remedy: &str) -> Error {
    error.hint = Some(match error.hint.take() {
        Some(own) if own.contains("on_error") => own,
        Some(own) => format!("{own} {remedy}"),
        None => remedy.to_owned(),
    });
    error
}

fn count_columns(names: &[&str]) -> Arc<[ResultColumn]> {
    names.iter().map(|name| ResultColumn { name: (*name).to_owned(), ty: Type::Int8, origin: None }).collect()
}

fn counted(tag: Tag, columns: Arc<[ResultColumn]>, counts: &[u64]) -> Running {
    Running::showing(tag, columns, vec![counts.iter().map(|count| Value::Int(*count as i64)).collect()])
}
