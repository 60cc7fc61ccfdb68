//! The table of routes. Requests are dispatched by it and the OpenAPI document is made from it, so the two agree.

use hyper::header::ALLOW;
use hyper::{Method, StatusCode};
use weir_database::Connection;
use weir_types::{error, nearest};

use crate::data::{import, streams, subscribe};
use crate::exchange::{Exchange, decode};
use crate::failure::{Failure, Outcome};
use crate::{call, metrics, openapi, probes, session, sql};

#[rustfmt::skip]
pub(crate) static ROUTES: &[Route] = &[
    Route { method: Method::POST, path: "/v1/sql", describe: sql::describe, handler: Handler::Role(sql::post) },
    Route { method: Method::POST, path: "/v1/call/{function}", describe: call::describe, handler: Handler::Role(call::post) },
    Route { method: Method::POST, path: "/v1/streams/{name}", describe: streams::describe, handler: Handler::Role(streams::post) },
    Route { method: Method::GET, path: "/v1/subscribe/{name}", describe: subscribe::describe, handler: Handler::Role(subscribe::get) },
    Route { method: Method::POST, path: "/v1/import/{table}", describe: import::describe, handler: Handler::Role(import::post) },
    Route { method: Method::POST, path: session::PATH, describe: session::describe_post, handler: Handler::Open(session::post) },
    Route { method: Method::GET, path: session::PATH, describe: session::describe_get, handler: Handler::Open(session::get) },
    Route { method: Method::DELETE, path: session::PATH, describe: session::describe_delete, handler: Handler::Open(session::delete) },
    Route { method: Method::GET, path: "/v1/openapi.json", describe: openapi::describe, handler: Handler::Role(openapi::get) },
    Route { method: Method::GET, path: "/metrics", describe: metrics::describe, handler: Handler::Role(metrics::get) },
    Route { method: Method::GET, path: "/healthz", describe: probes::describe_health, handler: Handler::Probe(probes::health) },
    Route { method: Method::GET, path: "/readyz", describe: probes::describe_readiness, handler: Handler::Probe(probes::readiness) },
];

pub(crate) struct Route {
    pub(crate) method: Method,
    /// Its last segment may be a `{name}`.
    pub(crate) path: &'static str,
    /// Gives OpenAPI's operation object. Security, errors and the parameters that routes share are added to it.
    pub(crate) describe: fn() -> serde_json::Value,
    pub(crate) handler: Handler,
}

/// A handler that sends no answer gives a 204.
#[derive(Clone, Copy)]
pub(crate) enum Handler {
    /// For anyone, from any site. It also answers `HEAD`.
    Probe(fn(&mut Exchange<'_>) -> Outcome),
    /// Needs no login.
    Open(fn(&mut Exchange<'_>) -> Outcome),
    /// Gets a connection of the caller's role, as good as new.
    Role(fn(&mut Exchange<'_>, &mut Connection) -> Outcome),
}

/// Also sets the exchange's name.
pub(crate) fn find(exchange: &mut Exchange<'_>) -> Outcome<&'static Route> {
    let (method, path) = (&exchange.head.method, exchange.head.uri.path());
    let mut on_path = ROUTES.iter().filter_map(|route| Some((route, route.name_in(path)?)));
    let all = on_path.clone();
    if let Some((route, name)) = on_path.find(|(route, _)| route.methods().any(|taken| taken == method)) {
        exchange.name = decode(name)?;
        return Ok(route);
    }
    let allowed = Vec::from_iter(all.flat_map(|(route, _)| route.methods()).map(Method::as_str)).join(", ");
    if !allowed.is_empty() {
        return Err(wrong_method(exchange, &allowed));
    }
    let hint = match nearest(path, ROUTES.iter().map(|route| route.path)) {
        Some(near) => format!("Perhaps you meant {near}."),
        None => "/v1/openapi.json lists the routes.".to_owned(),
    };
    Err(Failure::new(StatusCode::NOT_FOUND, error!(UNDEFINED_OBJECT, "there is no route {path}").with_hint(hint)))
}

pub(crate) fn wrong_method(exchange: &mut Exchange<'_>, allowed: &str) -> Failure {
    exchange.set_header(ALLOW, allowed);
    let error = error!(FEATURE_NOT_SUPPORTED, "{} is not supported on this route", exchange.head.method);
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, error.with_hint(format!("It takes {allowed}.")))
}

impl Route {
    /// What stands for its `{name}`, if the path is this route's.
    fn name_in<'a>(&self, path: &'a str) -> Option<&'a str> {
        match self.path.split_once('{') {
            Some((start, _)) => path.strip_prefix(start).filter(|name| !name.is_empty() && !name.contains('/')),
            None => (path == self.path).then_some(""),
        }
    }

    fn methods(&self) -> impl Iterator<Item = &Method> {
        std::iter::once(&self.method).chain(matches!(self.handler, Handler::Probe(_)).then_some(&Method::HEAD))
    }
}
