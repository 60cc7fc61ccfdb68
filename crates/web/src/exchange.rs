//! One request and its answer, as a handler sees them. Every call blocks.

use std::borrow::Cow;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use bytes::Bytes;
use hyper::body::{Body, Incoming};
use hyper::header::{self, AsHeaderName, HeaderMap, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, Response, StatusCode};
use percent_encoding::percent_decode_str;
use weir_types::{Budget, Reservation, Result, error, utf8};

use crate::failure::{Failure, Outcome};
use crate::link::{ANONYMOUS_BYTES, Link, Payload, Silence};
use crate::login::Caller;
use crate::roster::Seat;
use crate::server::Service;

pub(crate) const JSON: &str = "application/json";

const BODY_BYTES: usize = 256 << 20;
/// A body must keep up this many bytes a second, once the time for one stall is used up.
const SLOWEST_RATE: u32 = 1024;
/// hyper copies each piece of an answer, so a long one is given to it in parts.
const PIECE_BYTES: usize = 256 << 10;
/// How long an answer may flow after its caller's login was last seen to hold, unless a definition changes.
const TRUSTED_FOR: Duration = Duration::from_millis(500);
/// How long a refusal waits for the rest of a short body, to keep the connection.
const DRAINING: Duration = Duration::from_millis(200);

pub(crate) struct Exchange<'a> {
    pub(crate) service: &'a Service,
    pub(crate) seat: &'a Seat,
    pub(crate) peer: SocketAddr,
    pub(crate) head: Parts,
    /// What the route's `{...}` stands for.
    pub(crate) name: String,
    /// Set once it has logged in.
    pub(crate) caller: Option<Caller>,
    link: &'a mut Link,
    /// `None` after its end.
    body: Option<Incoming>,
    received: usize,
    waited: Duration,
    /// The status of a fault in the body, which outranks that of the error that the handler makes of it.
    refusal: Option<StatusCode>,
    headers: HeaderMap,
    status: Option<StatusCode>,
    /// A whole answer and its type, until the request has let go of all that it holds.
    whole: Option<(&'static str, Bytes)>,
    /// For an answer that is being streamed, when its caller was last checked.
    streaming: Option<Instant>,
}

/// A whole body, charged to the budget.
pub(crate) struct Text {
    text: String,
    _memory: Option<Reservation>,
}

impl<'a> Exchange<'a> {
    pub(crate) fn new(
        (service, seat, peer): (&'a Service, &'a Seat, SocketAddr),
        link: &'a mut Link,
        request: Request<Incoming>,
    ) -> Exchange<'a> {
        let (head, body) = request.into_parts();
        let (body, headers) = (Some(body).filter(|body| !body.is_end_stream()), HeaderMap::with_capacity(8));
        let (name, caller, received, waited, refusal, status, whole, streaming) = Default::default();
        Exchange {
            service,
            seat,
            peer,
            head,
            name,
            caller,
            link,
            body,
            received,
            waited,
            refusal,
            headers,
            status,
            whole,
            streaming,
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// `None` too if it is not visible ASCII.
    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The body's type, in lower case and without its parameters.
    pub(crate) fn media_type(&self) -> Option<String> {
        Some(self.header(header::CONTENT_TYPE)?.split(';').next()?.trim().to_ascii_lowercase())
    }

    /// The names and values after the `?`, but for `database`.
    pub(crate) fn query(&self) -> Result<Vec<(String, String)>> {
        self.pairs().filter(|pair| !pair.as_ref().is_ok_and(|(name, _)| name == "database")).collect()
    }

    /// For a route that has no options in its URL.
    pub(crate) fn refuse_query(&self) -> Result<()> {
        let Some((name, _)) = self.query()?.into_iter().next() else { return Ok(()) };
        Err(error!(INVALID_PARAMETER_VALUE, "unknown query parameter \"{name}\"")
            .with_hint("This route takes only \"database\" in its URL."))
    }

    pub(crate) fn database(&self) -> Result<Option<String>> {
        let mut found = None;
        for (name, value) in self.pairs().collect::<Result<Vec<_>>>()? {
            if name == "database" && found.replace(value).is_some() {
                return Err(error!(INVALID_PARAMETER_VALUE, "the query parameter \"database\" is given twice"));
            }
        }
        Ok(found)
    }

    /// The choice among `offers` that `Accept` likes best, or else the first.
    pub(crate) fn negotiate(&self, offers: &[&'static str]) -> Outcome<&'static str> {
        let accepted = self.header(header::ACCEPT).filter(|it| !it.trim().is_empty()).unwrap_or("*/*");
        let weighed = offers.iter().rev().filter_map(|offer| Some((weight(accepted, offer)?, *offer)));
        weighed.max_by_key(|(weight, _)| *weight).map(|(_, offer)| offer).ok_or_else(|| {
            let error = error!(FEATURE_NOT_SUPPORTED, "the answer cannot be given as {accepted}");
            Failure::new(StatusCode::NOT_ACCEPTABLE, error.with_hint(format!("Accept {}.", offers.join(" or "))))
        })
    }

    /// Whether any of the body is still to be read.
    pub(crate) fn has_body(&self) -> bool {
        self.body.is_some()
    }

    /// Refuses a body that its headers show to be too long, or to be compressed.
    pub(crate) fn check_body(&mut self) -> Result<()> {
        let is_taken = |coding: &str| {
            coding.eq_ignore_ascii_case("identity") || crate::data::import::unpacks(self.head.uri.path(), coding)
        };
        if let Some(coding) = self.header(header::CONTENT_ENCODING).filter(|it| !is_taken(it)) {
            let error = error!(FEATURE_NOT_SUPPORTED, "Content-Encoding {coding} is not supported");
            return self.refuse(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
        }
        // hyper undoes the chunks, and passes over any coding beneath them.
        if self
            .head
            .headers
            .get_all(header::TRANSFER_ENCODING)
            .iter()
            .any(|it| !it.as_bytes().eq_ignore_ascii_case(b"chunked"))
        {
            let error = error!(FEATURE_NOT_SUPPORTED, "no Transfer-Encoding but chunked is supported");
            return self.refuse(Failure::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
        }
        let limit = if self.caller.is_some() { BODY_BYTES } else { ANONYMOUS_BYTES };
        if self.announced().saturating_add(self.received) <= limit {
            return Ok(());
        }
        let error = error!(PROGRAM_LIMIT_EXCEEDED, "the body is longer than the limit of {limit} bytes");
        self.refuse(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, error))
    }

    /// The next piece of the body, or `None` at its end. A body that breaks off is an error.
    pub(crate) fn read(&mut self) -> Result<Option<Bytes>> {
        let stall = self.service.timeouts.stall;
        let earned = Duration::from_secs(self.received as u64) / SLOWEST_RATE;
        self.read_within((stall + earned).saturating_sub(self.waited).min(stall))
    }

    /// All of the body, which must be UTF-8. A byte order mark is left out.
    pub(crate) fn read_text(&mut self, budget: &Budget) -> Result<Text> {
        let (bytes, memory) = self.read_all(budget)?;
        utf8(&bytes)?;
        Ok(Text { text: String::from_utf8(bytes).unwrap_or_default(), _memory: memory })
    }

    pub(crate) fn read_all(&mut self, budget: &Budget) -> Result<(Vec<u8>, Option<Reservation>)> {
        let (mut bytes, mut memory) = (Vec::new(), None);
        // Charged as it comes, since a client need not send what it announces.
        while let Some(piece) = self.read()? {
            let length = bytes.len() + piece.len();
            if length >= Budget::STEP {
                memory.get_or_insert_with(|| budget.reservation()).fit(length)?;
                // This spares copying it as it grows. Room that is never written takes only addresses.
                let room = bytes.try_reserve(piece.len() + self.announced());
                room.map_err(|_| error!(OUT_OF_MEMORY, "out of memory for the request's body"))?;
            }
            bytes.extend_from_slice(&piece);
        }
        Ok((bytes, memory))
    }

    /// Sets a header of the answer, in place of the usual one of that name.
    pub(crate) fn set_header(&mut self, name: HeaderName, value: &str) {
        if let Ok(value) = HeaderValue::from_str(value) {
            self.headers.insert(name, value);
        }
    }

    /// Gives a whole answer, which is sent when the handler has returned.
    pub(crate) fn respond(&mut self, status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) {
        (self.status, self.whole) = (Some(status), Some((media_type, body.into())));
    }

    /// Sends the head of an answer whose body follows by [`Exchange::send`]. When the handler returns, the answer is
    /// ended, or cut off if it returns an error.
    pub(crate) fn start(&mut self, status: StatusCode, media_type: &'static str) {
        self.streaming = Some(Instant::now());
        self.answer(status, media_type, self.link.stream());
    }

    /// Returns once the bytes are written. Fails if the client has gone, or could no longer log in.
    pub(crate) fn send(&mut self, bytes: impl Into<Bytes>) -> Result<()> {
        let revision = self.service.database.revision();
        if let (Some(checked), Some(caller)) = (&mut self.streaming, &mut self.caller)
            && (checked.elapsed() > TRUSTED_FOR || caller.revision != revision)
        {
            caller.check_again(self.service)?;
            (*checked, caller.revision) = (Instant::now(), revision);
        }
        self.send_last(bytes)
    }

    /// Likewise, whether or not the login still holds, for the error that ends an answer.
    pub(crate) fn send_last(&mut self, bytes: impl Into<Bytes>) -> Result<()> {
        let mut bytes = bytes.into();
        while !bytes.is_empty() {
            self.link.send(Some(bytes.split_to(bytes.len().min(PIECE_BYTES))))?;
        }
        Ok(())
    }

    pub(crate) fn has_started(&self) -> bool {
        self.status.is_some()
    }

    /// Ends the answer as the handler's outcome demands, and gives its status.
    pub(crate) fn finish(&mut self, outcome: Outcome) -> StatusCode {
        match outcome {
            Ok(()) if self.streaming.is_some() => drop(self.link.send(None)),
            Ok(()) if self.has_started() => {}
            Ok(()) => self.respond(StatusCode::NO_CONTENT, JSON, Bytes::new()),
            Err(_) if self.streaming.is_some() => self.link.cut(),
            Err(failure) => self.respond(self.refusal.unwrap_or(failure.status), JSON, failure.to_json()),
        }
        let status = self.status.unwrap_or_default();
        if let Some((media_type, body)) = self.whole.take() {
            self.answer(status, media_type, Payload::Whole(body));
        }
        status
    }

    fn pairs(&self) -> impl Iterator<Item = Result<(String, String)>> {
        let pairs = self.head.uri.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        pairs.map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            Ok((decode(&name.replace('+', " "))?, decode(&value.replace('+', " "))?))
        })
    }

    /// What is still to come of a body whose length is known.
    fn announced(&self) -> usize {
        self.body.as_ref().map_or(0, |body| usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX))
    }

    fn read_within(&mut self, patience: Duration) -> Result<Option<Bytes>> {
        self.check_body()?;
        let (Some(body), started) = (&mut self.body, Instant::now()) else { return Ok(None) };
        let piece = match self.link.read(body, started + patience) {
            Ok(piece) => piece,
            Err(Silence::Late) => return self.refuse(Failure::late("the request's body")),
            Err(Silence::Closed) if self.service.roster.is_stopping() => return Err(weir_server::shutting_down()),
            Err(Silence::Closed) => {
                return self.refuse(error!(PROTOCOL_VIOLATION, "the request's body is cut short or malformed").into());
            }
        };
        self.body.take_if(|body| piece.is_none() || body.is_end_stream());
        self.received += piece.as_ref().map_or(0, Bytes::len);
        self.waited += started.elapsed();
        self.check_body().map(|()| piece)
    }

    fn refuse<T>(&mut self, failure: Failure) -> Result<T> {
        self.refusal = Some(failure.status);
        Err(failure.error)
    }

    fn answer(&mut self, status: StatusCode, media_type: &'static str, payload: Payload) {
        if self.body.is_some() && self.refusal.is_none() && self.header(header::EXPECT).is_none() {
            let deadline = Instant::now() + DRAINING;
            while (1..=ANONYMOUS_BYTES).contains(&self.announced())
                && self.read_within(deadline.saturating_duration_since(Instant::now())).is_ok()
            {}
        }
        let mut response = Response::new(payload);
        *response.status_mut() = *self.status.insert(status);
        *response.headers_mut() = std::mem::take(&mut self.headers);
        let closes = self.body.is_some() || self.service.roster.is_stopping();
        let usual = [
            (header::CONTENT_TYPE, status != StatusCode::NO_CONTENT, HeaderValue::from_static(media_type)),
            (header::CACHE_CONTROL, true, const { HeaderValue::from_static("no-store") }),
            (header::X_CONTENT_TYPE_OPTIONS, true, const { HeaderValue::from_static("nosniff") }),
            (
                header::CONTENT_SECURITY_POLICY,
                true,
                const { HeaderValue::from_static("default-src 'none'; frame-ancestors 'none'") },
            ),
            (header::CONNECTION, closes, const { HeaderValue::from_static("close") }),
        ];
        for (name, _, value) in usual.into_iter().filter(|(_, applies, _)| *applies) {
            response.headers_mut().entry(name).or_insert(value);
        }
        self.link.respond(response);
        if closes && self.streaming.is_none() {
            self.link.cut();
        }
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.text.strip_prefix('\u{feff}').unwrap_or(&self.text)
    }
}

/// Undoes the percent-encoding of a part of a URL.
pub(crate) fn decode(text: &str) -> Result<String> {
    utf8(&Cow::from(percent_decode_str(text))).map(str::to_owned)
}

/// How well a header such as `Accept` likes an offer: the quality in thousandths, and how exactly it is named. `None`
/// if it does not take it.
pub(crate) fn weight(header: &str, offer: &str) -> Option<(u16, u8)> {
    let offer = offer.split(';').next()?;
    let ranges = header.split(',').filter_map(|range| {
        let mut parts = range.split(';').map(str::trim);
        let exactness = match parts.next()? {
            name if name.eq_ignore_ascii_case(offer) => 2,
            "*/*" | "*" => 0,
            name => {
                name.strip_suffix('*').filter(|start| start.ends_with('/') && offer.starts_with(start)).map(|_| 1)?
            }
        };
        let quality = parts.find_map(|part| part.strip_prefix(['q', 'Q'])?.strip_prefix('=')?.parse::<f32>().ok());
        Some(((quality.unwrap_or(1.0) * 1000.0) as u16, exactness))
    });
    ranges.max_by_key(|(_, exactness)| *exactness).filter(|(quality, _)| *quality > 0)
}
