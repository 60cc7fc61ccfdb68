//! `/metrics`, for Prometheus: what `sys.metrics` shows the caller's role.

use hyper::StatusCode;
use serde_json::{Value as Json, json};
use weir_database::{Connection, METRICS_CONTENT_TYPE};

use crate::exchange::Exchange;
use crate::failure::Outcome;

pub(crate) fn get(exchange: &mut Exchange<'_>, connection: &mut Connection) -> Outcome {
    exchange.refuse_query()?;
    exchange.respond(StatusCode::OK, METRICS_CONTENT_TYPE, connection.metrics()?);
    Ok(())
}

pub(crate) fn describe() -> Json {
    let content = json!({"text/plain": {"schema": {"type": "string"}}});
    let responses = json!({"200": {"description": "Prometheus's text format", "content": content}});
    json!({"operationId": "metrics", "summary": "The metrics of the server and of its objects", "responses": responses})
}
