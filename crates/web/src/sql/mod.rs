//! `POST /v1/sql`: a statement with parameters, or a script.

mod answer;
mod parameters;

use answer::{Answer, Form};
use serde_json::{Value as Json, json};
use weir_database::{Client, Connection, Formats, Status};
use weir_types::json::{Kind, Raw};
use weir_types::{Error, Result, SqlState, Type, Value, error};

use crate::exchange::{Exchange, JSON};
use crate::failure::{Failure, Outcome};
use crate::json::{self, Members};
use crate::openapi;
use crate::outbox::Outbox;
use crate::values::Reader;

const LINES: &str = "application/x-ndjson";
const CSV: &str = "text/csv; charset=utf-8";
const ARROW: &str = "application/vnd.apache.arrow.stream";
/// As in PostgreSQL's protocol.
const MOST_PARAMETERS: usize = 65_535;

pub(crate) fn post(exchange: &mut Exchange<'_>, connection: &mut Connection) -> Outcome {
    exchange.refuse_query()?;
    let (media_type, budget) = (exchange.negotiate(&[JSON, LINES, CSV, ARROW])?, connection.budget().clone());
    let text = json::read(exchange, &budget)?;
    // For its copy with the escapes undone.
    let _memory = budget.reserve(text.len())?;
    let members = Members::new(json::parse(&text)?, &["sql", "params", "text", "max_rows", "escape_formulas"])?;
    let sql = members.text("sql")?.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "the body has no \"sql\""))?;
    let parameters = members.get("params", Kind::Array, "an array")?.into_iter().flat_map(Raw::elements);
    let parameters = Vec::from_iter(parameters.take(MOST_PARAMETERS + 1));
    if parameters.len() > MOST_PARAMETERS {
        return Err(error!(PROGRAM_LIMIT_EXCEEDED, "a statement can have at most {MOST_PARAMETERS} parameters").into());
    }
    let (as_text, escapes_formulas) = (members.flag("text")?, members.flag("escape_formulas")?);
    let form = match media_type {
        JSON => Form::Json,
        LINES => Form::Lines,
        CSV => Form::Csv { escapes_formulas, writer: None },
        _ => Form::Arrow(None),
    };
    if (escapes_formulas && media_type != CSV) || (as_text && media_type == ARROW) {
        let name = if escapes_formulas { "escape_formulas" } else { "text" };
        return Err(Error::unsupported(format_args!("\"{name}\" with {media_type}")).into());
    }
    let script = survey(&sql, connection).map_err(|error| Failure::in_sql(error, &sql))?;
    let limit = members.count("max_rows")?.unwrap_or(u64::MAX);
    let mut answer = Answer::new(Outbox::new(exchange, media_type, &budget), form, script, (as_text, limit), &budget);
    let outcome = match parameters.is_empty() {
        true => connection.run(&sql, &mut answer),
        false => run_with(connection, &sql, &parameters, &mut answer),
    };
    let is_open = connection.status() != Status::Idle;
    if is_open {
        connection.run("ROLLBACK", &mut answer::Unheard)?;
    }
    let outcome = outcome.and_then(|()| match is_open {
        true => Err(error!(ACTIVE_SQL_TRANSACTION, "the request has left a transaction open, which is rolled back")
            .with_hint("End the script with COMMIT. A transaction cannot span requests.")),
        false => Ok(()),
    });
    answer.finish(outcome.map_err(|error| Failure::in_sql(error, &sql)))
}

/// Binds the unnamed statement, runs it and commits.
pub(crate) fn execute(
    connection: &mut Connection,
    values: impl FnOnce(&[Type], &weir_types::Locale) -> Result<Vec<Value>>,
    client: &mut dyn Client,
) -> Result<()> {
    let outcome = connection.bind("", "", Formats::TEXT, values).and_then(|()| {
        if let Some((columns, _)) = connection.describe_portal("")? {
            client.columns(columns).inspect_err(|_| connection.fail())?;
        }
        connection.execute("", 0, client).map(drop)
    });
    let committed = connection.sync();
    outcome.and(committed).and_then(|()| connection.send_notices(client))
}

/// What is known of a text before it runs.
#[derive(Clone, Copy)]
struct Script {
    statements: usize,
    /// The one whose result is the answer: the last that does not merely end a transaction.
    chosen: usize,
}

/// Also refuses the statements that would need a lasting connection, before any other has run.
fn survey(sql: &str, connection: &Connection) -> Result<Script> {
    let _memory = connection.budget().reserve(32 * sql.bytes().filter(|byte| *byte == b';').count())?;
    let split = weir_parser::split(sql);
    let mut script = Script { statements: 0, chosen: 0 };
    for start in split.statements.iter().map(|span| span.start).chain(split.rest) {
        let word = sql[start..].split(|letter: char| !letter.is_alphanumeric() && letter != '_').next();
        let is = |keyword: &str| word.is_some_and(|word| word.eq_ignore_ascii_case(keyword));
        if let Some(keyword) = ["LISTEN", "SUBSCRIBE"].into_iter().find(|keyword| is(keyword)) {
            let hint = "GET /v1/subscribe/{name} sends the changes of a stream, a table or a live view.";
            return Err(Error::unsupported(format_args!("{keyword} in /v1/sql")).with_hint(hint).at(start));
        }
        if !["COMMIT", "END", "ROLLBACK", "ABORT"].into_iter().any(is) {
            script.chosen = script.statements;
        }
        script.statements += 1;
    }
    Ok(script)
}

fn run_with(connection: &mut Connection, sql: &str, parameters: &[Raw<'_>], client: &mut dyn Client) -> Result<()> {
    // An error of syntax comes first, since it may hide a parameter.
    let prepared = parameters::prepare(connection, sql, parameters);
    if !prepared.as_ref().is_err_and(|error| error.code == SqlState::SYNTAX_ERROR) {
        parameters::check_used(sql, parameters.len()).inspect_err(|_| connection.fail())?;
    }
    prepared?;
    let mut reader = Reader::new(connection.budget());
    let values = |types: &[Type], locale: &weir_types::Locale| {
        if types.len() != parameters.len() {
            let (wanted, given) = (types.len(), parameters.len());
            return Err(error!(UNDEFINED_PARAMETER, "the statement has {wanted} parameters, and \"params\" {given}"));
        }
        let value = |(index, (json, ty)): (usize, (&Raw<'_>, &Type))| {
            let value = match (json.kind(), ty.plain()) {
                // A string stands for a quoted literal, so here it holds the JSON.
                (Kind::String, Type::Json | Type::Jsonb) => Value::parse(&json.unquoted()?, ty.plain(), locale),
                _ => reader.read(*json, *ty, locale),
            };
            value.map_err(|error| error.with_context(format!("parameter ${}", index + 1)))
        };
        parameters.iter().zip(types).enumerate().map(value).collect()
    };
    execute(connection, values, client)
}

pub(crate) fn describe() -> Json {
    let request = json!({
        "sql": {"type": "string", "description": "One statement, or without params a script", "examples": ["SELECT 1"]},
        "params": {"type": ["array", "null"], "items": {}, "description": "The values of $1, $2 and so on"},
        "text": {"type": ["boolean", "null"], "description": "Gives every value as a string, in its text form"},
        "max_rows": {"type": ["integer", "null"], "minimum": 0, "description": "Leaves out a result's further rows"},
        "escape_formulas": {"type": ["boolean", "null"], "description": "For CSV, as the option of COPY"},
    });
    let answer = json!({
        "columns": {"type": "array", "items": openapi::schema("Column")},
        "rows": {"type": "array", "items": {"type": "array", "items": {}}},
        "command": {"type": "string", "description": "The tag of the last statement but COMMIT or ROLLBACK. An answer without it is cut short."},
        "notices": {"type": "array", "items": openapi::schema("Notice")},
        "error": openapi::schema("Error"),
    });
    let lines =
        "For each statement {columns}, an array for each row, and {command}; {notice}; at last {done} or {error}";
    json!({
        "operationId": "sql",
        "summary": "Runs SQL as one transaction",
        "requestBody": {"required": true, "content": {JSON: {"schema": openapi::object(request, &["sql"])}}},
        "responses": {"200": {
            "description": "The result. If it fails after its first 256 KiB, the connection is cut before the answer's end.",
            "content": {
                JSON: {"schema": openapi::object(answer, &["columns", "rows"])},
                LINES: {"schema": {"type": "string", "description": lines}},
                "text/csv": {"schema": {"type": "string"}},
                ARROW: {},
            },
        }},
    })
}
