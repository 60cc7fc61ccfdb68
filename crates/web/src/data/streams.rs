//! `POST /v1/streams/{name}`: one batch of events. The body is read before the stream is locked, so that a slow client
//! is in nobody's way.

use hyper::StatusCode;
use hyper::header::{CONTENT_LENGTH, HeaderName};
use serde_json::{Value as Json, json};
use weir_database::{Connection, Post, Posted};
use weir_types::{Budget, Result, SqlState, error};

use super::{Parameters, invalid, parameter};
use crate::exchange::{Exchange, JSON};
use crate::failure::{Failure, Outcome};
use crate::name::Name;
use crate::openapi;

const LINES: &str = "application/x-ndjson";
/// JSON lines have no registered type, and so several names.
const MEDIA_TYPES: [&str; 6] =
    [JSON, LINES, "application/ndjson", "application/jsonl", "application/jsonlines", "application/x-jsonlines"];
const KEY: &str = "Idempotency-Key";
const LONGEST_KEY: usize = 255;

pub(crate) fn post(exchange: &mut Exchange<'_>, connection: &mut Connection) -> Outcome {
    let name = Name::parse(exchange.name())?.to_string();
    let skips_duplicates = match Parameters::new(exchange, &["on_conflict"])?.get("on_conflict") {
        None | Some("fail") => false,
        Some("ignore") => true,
        Some(_) => return Err(invalid("on_conflict", "Give fail or ignore.").into()),
    };
    let key = key(exchange)?;
    let is_json = exchange.media_type().is_some_and(|ty| MEDIA_TYPES.contains(&&*ty) || ty.ends_with("+json"));
    if !is_json && exchange.has_body() {
        let error = error!(FEATURE_NOT_SUPPORTED, "the body must be JSON")
            .with_hint(format!("Send Content-Type: {JSON} or {LINES}. /v1/import takes other formats."));
        return Err(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
    }
    let length = exchange.header(CONTENT_LENGTH).and_then(|length| length.parse::<usize>().ok());
    if length.is_none_or(|length| length >= Budget::STEP) {
        connection.check_post(&name)?;
    }
    let (body, _memory) = exchange.read_all(connection.budget())?;
    let Posted { rows, rejected, is_replayed } =
        connection.post(&name, Post { body, key: key.as_deref(), skips_duplicates }).map_err(|error| {
            // A 409 would invite the client to try again.
            let is_reused = key.is_some() && error.code == SqlState::DUPLICATE_OBJECT;
            if is_reused { Failure::new(StatusCode::UNPROCESSABLE_ENTITY, error) } else { error.into() }
        })?;
    if is_replayed {
        exchange.set_header(HeaderName::from_static("idempotent-replayed"), "true");
    }
    exchange.respond(StatusCode::OK, JSON, format!("{{\"rows\":{rows},\"rejected\":{rejected}}}"));
    Ok(())
}

pub(crate) fn describe() -> Json {
    let event =
        json!({"type": "object", "description": "A member for each column. One that is missing takes its default."});
    let count = |about: &str| json!({"type": "integer", "minimum": 0, "description": about});
    let counts = json!({"rows": count("Added"), "rejected": count("Set aside by an expectation or a trigger")});
    let replayed =
        json!({"description": "Set if the key was used before, and nothing was added", "schema": {"const": "true"}});
    json!({
        "operationId": "postEvents",
        "summary": "Add one batch of events to a stream",
        "parameters": [
            parameter("header", KEY, json!({"type": "string", "minLength": 1, "maxLength": LONGEST_KEY}),
                "The same body under the same key is added only once, for a day. Another body under it gets 422."),
            parameter("query", "on_conflict", json!({"enum": ["fail", "ignore"], "default": "fail"}),
                "What becomes of an event whose unique key the stream holds"),
        ],
        "requestBody": {"required": true, "content": {
            JSON: {"schema": {"oneOf": [event, {"type": "array", "items": event}]}},
            LINES: {"schema": {"type": "string", "description": "An object on each line"}},
        }},
        "responses": {"200": {
            "description": "The batch is durable",
            "headers": {"Idempotent-Replayed": replayed},
            "content": {JSON: {"schema": openapi::object(counts, &["rows", "rejected"])}},
        }},
    })
}

/// Quotes around it are no part of it, since the IETF's draft has them and most clients do not.
fn key(exchange: &Exchange<'_>) -> Result<Option<String>> {
    let mut all = exchange.head.headers.get_all(KEY).iter();
    let Some(first) = all.next() else { return Ok(None) };
    let key = first.to_str().unwrap_or_default();
    let key = key.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(key);
    if all.next().is_some() || !(1..=LONGEST_KEY).contains(&key.len()) {
        return Err(invalid(KEY, &format!("Give one key, of 1 to {LONGEST_KEY} ASCII characters.")));
    }
    Ok(Some(key.to_owned()))
}
