//! `/v1/openapi.json`: OpenAPI 3.1, made from the table of routes.

use std::sync::LazyLock;

use hyper::StatusCode;
use serde_json::{Value as Json, json};
use weir_database::Connection;

use crate::exchange::{Exchange, JSON};
use crate::failure::Outcome;
use crate::routes::{Handler, ROUTES, Route};

pub(crate) fn get(exchange: &mut Exchange<'_>, _: &mut Connection) -> Outcome {
    static TEXT: LazyLock<String> = LazyLock::new(|| format!("{:#}", document()));
    exchange.respond(StatusCode::OK, JSON, TEXT.as_str());
    Ok(())
}

pub(crate) fn describe() -> Json {
    let found = json!({"description": "OpenAPI 3.1", "content": {JSON: {"schema": {"type": "object"}}}});
    json!({"operationId": "openapi", "summary": "This document", "responses": {"200": found}})
}

/// The schema of an object that has no other members.
pub(crate) fn object(properties: Json, required: &[&str]) -> Json {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// Points to `Error`, `Notice` or `Column`.
pub(crate) fn schema(name: &str) -> Json {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn document() -> Json {
    let mut paths = json!({});
    for route in ROUTES {
        paths[route.path][route.method.as_str().to_lowercase()] = operation(route);
    }
    let text = json!({"type": "string"});
    let mut error = json!({
        "code": {"type": "string", "pattern": "^[0-9A-Z]{5}$", "description": "The SQLSTATE"},
        "hint": {"type": ["string", "null"]},
        "message": text, "detail": text, "context": text, "schema": text, "table": text, "column": text, "constraint": text,
    });
    let mut notice = error.clone();
    notice["severity"] = json!({"enum": ["DEBUG", "LOG", "INFO", "NOTICE", "WARNING"]});
    error["position"] = json!({"type": "integer", "minimum": 1, "description": "The character of `sql` at fault"});
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Weir",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Each request runs with the rights of its role. Exact numbers keep all their digits.",
            "license": {"name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE")},
        },
        "servers": [{"url": "/"}],
        "paths": paths,
        "components": {
            "schemas": {
                "Error": object(error, &["code", "message", "hint"]),
                "Notice": object(notice, &["severity", "code", "message", "hint"]),
                "Column": object(json!({"name": text, "type": text}), &["name", "type"]),
            },
            "securitySchemes": {
                "basic": {"type": "http", "scheme": "basic", "description": "A role and its password"},
                "token": {"type": "http", "scheme": "bearer", "description": "What CREATE TOKEN returns"},
                "cookie": {
                    "type": "apiKey", "in": "cookie", "name": "weir_session",
                    "description": "Set by POST /v1/session. If the URL has a port, the name ends in _ and that port.",
                },
            },
        },
    })
}

fn operation(route: &Route) -> Json {
    let mut operation = (route.describe)();
    let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
    let mut add = |parameter: Json| {
        if parameters.iter().all(|own| own["name"] != parameter["name"]) {
            parameters.push(parameter);
        }
    };
    if let Some((_, name)) = route.path.trim_end_matches('}').split_once('{') {
        let about =
            "A name as in SQL, perhaps with its schema. It is folded to lower case unless it is in double quotes.";
        let schema = json!({"type": "string", "minLength": 1});
        add(json!({"name": name, "in": "path", "required": true, "description": about, "schema": schema}));
    }
    let mut security = json!([]);
    if let Handler::Role(_) = route.handler {
        let about = "The default is that of the token or the session, or else weir.";
        add(json!({"name": "database", "in": "query", "description": about, "schema": {"type": "string"}}));
        security = json!([{"basic": []}, {"token": []}, {"cookie": []}]);
    }
    operation["parameters"] = parameters.into();
    if operation["security"].is_null() {
        operation["security"] = security;
    }
    for (status, about) in [("4XX", "The request is at fault, or was refused"), ("5XX", "The server could not do it")] {
        operation["responses"][status] = json!({"description": about, "content": {JSON: {"schema": schema("Error")}}});
    }
    operation
}
