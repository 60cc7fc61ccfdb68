//! `POST /v1/call/{function}`: a function or a procedure as a service.

mod overload;

use hyper::StatusCode;
use overload::{Arguments, Call};
use serde_json::{Value as Json, json};
use weir_database::{Client, Connection, Returns, Row};
use weir_types::json::write_string;
use weir_types::{Locale, Result, SqlState, Type, error};

use crate::exchange::{Exchange, JSON};
use crate::failure::{Failure, Outcome};
use crate::name::Name;
use crate::outbox::Outbox;
use crate::values::{Reader, write_json};
use crate::{json, sql};

struct Answer<'a, 'b> {
    outbox: Outbox<'a, 'b>,
    returns: Returns,
    rows: u64,
}

pub(crate) fn post(exchange: &mut Exchange<'_>, connection: &mut Connection) -> Outcome {
    exchange.refuse_query()?;
    exchange.negotiate(&[JSON])?;
    let (name, text) = (Name::parse(exchange.name())?, json::read(exchange, connection.budget())?);
    // For the copies that checking it and undoing its escapes make.
    let _memory = connection.budget().reserve(text.len())?;
    let arguments = Arguments::new(json::parse(if text.is_empty() { "{}" } else { &text })?)?;
    let signatures = connection.signatures(name.schema.as_deref(), &name.name);
    if signatures.is_empty() {
        return Err(missing(&name, connection));
    }
    let failed = |error| Failure::in_sql(error, "");
    let Call { sql, types, values, returns } = arguments.call(&name, &signatures).map_err(failed)?;
    connection.prepare("", &sql, &types).map_err(failed)?;
    let mut reader = Reader::new(connection.budget());
    let values = |types: &[Type], locale: &Locale| {
        let read = values.iter().zip(types).enumerate().map(|(index, ((name, json), ty))| {
            reader.read(*json, *ty, locale).map_err(|error| match *name {
                "" => error.with_context(format!("argument {}", index + 1)),
                name => error.with_context(format!("argument \"{name}\"")),
            })
        });
        read.collect()
    };
    let mut answer = Answer { outbox: Outbox::new(exchange, JSON, connection.budget()), returns, rows: 0 };
    sql::execute(connection, values, &mut answer).map_err(failed)?;
    answer.outbox.put(match (returns, answer.rows) {
        (Returns::Values | Returns::Rows, 0) => "[]",
        (Returns::Values | Returns::Rows, _) => "]",
        (_, 0) => "null",
        _ => "",
    });
    Ok(answer.outbox.finish()?)
}

/// The binder knows whether it is the schema that is missing or closed, and which function has a name like it.
fn missing(name: &Name, connection: &mut Connection) -> Failure {
    let mut error = error!(UNDEFINED_FUNCTION, "function {name} does not exist");
    match connection.prepare("", &format!("SELECT {name}()"), &[]) {
        Err(found) if found.code == SqlState::INSUFFICIENT_PRIVILEGE => return found.into(),
        Err(found) => error.hint = found.hint.clone().filter(|hint| hint.starts_with("Perhaps")),
        Ok(()) => {}
    }
    Failure::new(StatusCode::NOT_FOUND, error)
}

impl Client for Answer<'_, '_> {
    fn row(&mut self, row: Row<'_>) -> Result<()> {
        self.rows += 1;
        self.outbox.row(row.values, |out| {
            if let Returns::Values | Returns::Rows = self.returns {
                out.push(if self.rows == 1 { b'[' } else { b',' });
            }
            if let (Returns::Value | Returns::Values, [value], [column]) = (self.returns, row.values, row.columns) {
                return write_json(value, column.ty, row.locale, out);
            }
            out.push(b'{');
            for (index, (value, column)) in row.values.iter().zip(row.columns).enumerate() {
                out.extend((index > 0).then_some(b','));
                write_string(&column.name, out);
                out.push(b':');
                write_json(value, column.ty, row.locale, out)?;
            }
            out.push(b'}');
            Ok(())
        })
    }
}

pub(crate) fn describe() -> Json {
    let by_name = json!({"type": "object", "description": "The arguments by name"});
    let in_order = json!({"type": "array", "items": {}, "description": "The arguments in order"});
    json!({
        "operationId": "call",
        "summary": "Calls a function or a procedure, as one transaction",
        "requestBody": {"content": {JSON: {"schema": {"oneOf": [by_name, in_order]}}}},
        "responses": {"200": {
            "description": "A scalar bare, a record or a procedure's outputs as an object, a set as an array",
            "content": {JSON: {"schema": {}}},
        }},
    })
}
