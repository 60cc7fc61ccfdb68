//! Keeps another site from acting through a browser that has a cookie or remembers a password.
//!
//! A browser says where a request comes from, and a page cannot alter that: by `Sec-Fetch-Site` to an address that is
//! local or encrypted, and elsewhere by `Origin` on all but a plain `GET`, whose answer the page cannot read. Any other
//! client sends neither, and has only the credentials that it was given.

use hyper::header::{HOST, ORIGIN};
use weir_types::error;

use crate::exchange::Exchange;
use crate::failure::Outcome;

pub(crate) fn check(exchange: &Exchange<'_>) -> Outcome {
    let headers = &exchange.head.headers;
    let is_own = match headers.get("sec-fetch-site") {
        // Another port of this host is `same-site`, and gets the cookie too.
        Some(site) => site == "same-origin" || site == "none",
        None => !headers.contains_key(ORIGIN) || names_host(exchange),
    };
    if is_own {
        return Ok(());
    }
    let error = error!(INSUFFICIENT_PRIVILEGE, "a request from another site is refused");
    Err(error.with_hint("A proxy in front of Weir must pass the Host header on unchanged.").into())
}

/// A proxy may have taken TLS off, so only a server that speaks it itself knows which scheme to expect.
fn names_host(exchange: &Exchange<'_>) -> bool {
    let origin = exchange.header(ORIGIN).unwrap_or_default();
    let plain = origin.strip_prefix("http://").filter(|_| exchange.service.tls.is_none());
    let named = plain.or(origin.strip_prefix("https://")).zip(exchange.header(HOST));
    named.is_some_and(|(named, host)| named.eq_ignore_ascii_case(host))
}
