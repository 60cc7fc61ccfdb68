//! `/healthz` and `/readyz`, for whatever restarts the server or sends it traffic. They tell nothing of the data.

use hyper::StatusCode;
use serde_json::{Value as Json, json};
use weir_server::shutting_down;

use crate::exchange::{Exchange, JSON};
use crate::failure::Outcome;
use crate::openapi;

pub(crate) fn health(exchange: &mut Exchange<'_>) -> Outcome {
    exchange.respond(StatusCode::OK, JSON, r#"{"status":"ok"}"#);
    Ok(())
}

pub(crate) fn readiness(exchange: &mut Exchange<'_>) -> Outcome {
    if exchange.service.roster.is_stopping() || !exchange.service.database.is_open() {
        return Err(shutting_down().into());
    }
    health(exchange)
}

pub(crate) fn describe_health() -> Json {
    describe("health", "Whether the process answers")
}

pub(crate) fn describe_readiness() -> Json {
    describe("readiness", "Whether the database is open and takes requests")
}

fn describe(id: &str, summary: &str) -> Json {
    let schema = openapi::object(json!({"status": {"const": "ok"}}), &["status"]);
    let responses = json!({"200": {"description": "It does", "content": {JSON: {"schema": schema}}}});
    json!({"operationId": id, "summary": summary, "responses": responses})
}
