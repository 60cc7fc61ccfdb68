//! The life of a socket's thread, and the steps of each request: route, origin, login, limits, handler.

use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use hyper::{Method, StatusCode, header};
use weir_database::Protocol;
use weir_server::Socket;
use weir_types::{Error, SqlState};

use crate::exchange::Exchange;
use crate::failure::Outcome;
use crate::lease::Lease;
use crate::link::Link;
use crate::login::{self, Proven};
use crate::roster::Seat;
use crate::routes::{self, Handler};
use crate::server::Service;
use crate::{console, origin, session};

/// How long the rest of a refused body is read and dropped. A client that is still sending would else miss the answer.
const LINGER: Duration = Duration::from_secs(5);

/// What a socket keeps from one request for the next.
struct Kept {
    addresses: weir_database::Link,
    proven: Option<Proven>,
    lease: Option<Lease>,
}

pub(crate) fn socket(service: &Service, seat: &Seat, mut socket: Socket, peer: SocketAddr) {
    let Some(addresses) = socket.link(service.tls.is_some()) else { return };
    let Ok(mut link) = Link::new(socket.clone(), service.tls.as_ref(), service.timeouts) else { return };
    let mut kept = Kept { addresses, proven: None, lease: None };
    loop {
        // An idle session would count against its role's limit, and stand in the way of `DROP DATABASE`.
        let request = match link.next_request(|| kept.lease = None) {
            Ok(Some(request)) => request,
            Ok(None) => break,
            Err(failure) => break link.refuse(&failure),
        };
        answer(Exchange::new((service, seat, peer), &mut link, request), &mut kept);
    }
    drop((kept, link));
    socket.linger(LINGER);
}

fn answer(mut exchange: Exchange<'_>, kept: &mut Kept) {
    let (mut route, start) = ("other", Instant::now());
    let outcome = catch_unwind(AssertUnwindSafe(|| dispatch(&mut exchange, kept, &mut route)));
    let outcome = outcome.unwrap_or_else(|_| Err(Error::internal("internal error: the request panicked").into()));
    if let Err(failure) = &outcome {
        // A wrong password has been logged with its role, and a request with no credentials is no attempt.
        if failure.status == StatusCode::UNAUTHORIZED
            && failure.error.code != SqlState::INVALID_PASSWORD
            && (exchange.head.headers.contains_key(header::AUTHORIZATION)
                || (route == session::PATH && exchange.head.method == Method::POST))
        {
            exchange.service.database.login_failed(Protocol::Http, None, exchange.peer, &failure.error);
        }
        match failure.status {
            StatusCode::UNAUTHORIZED => login::challenge(&mut exchange),
            StatusCode::SERVICE_UNAVAILABLE => exchange.set_header(header::RETRY_AFTER, "1"),
            _ if failure.error.code == SqlState::INTERNAL_ERROR => {
                tracing::error!(route, error = %failure.error, "a request failed");
            }
            _ => {}
        }
    }
    let (status, end) = (exchange.finish(outcome), Instant::now());
    exchange.service.database.count_request(route, status.as_u16(), end - start);
    exchange.seat.rest(end);
}

fn dispatch(exchange: &mut Exchange<'_>, kept: &mut Kept, pattern: &mut &'static str) -> Outcome {
    if let Some(file) = console::find(exchange.head.uri.path()) {
        *pattern = "console";
        return console::get(exchange, file);
    }
    let route = routes::find(exchange)?;
    *pattern = route.path;
    let handler = match route.handler {
        Handler::Probe(handler) => return handler(exchange),
        Handler::Open(handler) => return origin::check(exchange).and_then(|()| handler(exchange)),
        Handler::Role(handler) => handler,
    };
    origin::check(exchange)?;
    let (service, seat) = (exchange.service, exchange.seat);
    let caller = login::identify(exchange, &mut kept.proven)?;
    // Taken out meanwhile, so that a panic drops it.
    let mut lease = Lease::obtain(kept.lease.take(), &caller, service, kept.addresses)?;
    exchange.caller = Some(caller);
    exchange.check_body()?;
    let running = seat.run(lease.connection.interrupt(), lease.connection.is_superuser())?;
    let outcome = handler(exchange, &mut lease.connection);
    drop(running);
    kept.lease = lease.renew();
    outcome
}
