//! `GET /v1/subscribe/{name}`: a relation's contents and then its changes, as server-sent events.
//!
//! Events gather until the subscription has caught up, and are then written at once. A client that reads slowly holds
//! only this buffer, since the changes themselves are kept once for all subscribers.

use std::io::Write;
use std::time::{Duration, Instant};

use hyper::StatusCode;
use hyper::header::HeaderName;
use serde_json::{Value as Json, json};
use weir_database::{Connection, Follower, Outset, ResultColumn, Row, sending_bytes};
use weir_types::json::quote;
use weir_types::{Budget, Result, SqlState};

use super::{Parameters, invalid, parameter};
use crate::exchange::Exchange;
use crate::failure::{Failure, Outcome};
use crate::name::Name;
use crate::values;

const EVENTS: &str = "text/event-stream";
const LAST_ID: &str = "Last-Event-ID";
/// Well within the time for which a proxy keeps a silent connection.
const HEARTBEAT: Duration = Duration::from_secs(10);

struct Events<'a, 'b> {
    exchange: &'a mut Exchange<'b>,
    budget: Budget,
    as_text: bool,
    /// What comes before each column's value.
    leads: Vec<String>,
    out: Vec<u8>,
    scratch: Vec<u8>,
    sent: Instant,
    /// The last id that the client has been given.
    id: Option<i64>,
}

pub(crate) fn get(exchange: &mut Exchange<'_>, connection: &mut Connection) -> Outcome {
    let name = Name::parse(exchange.name())?.to_string();
    let parameters = Parameters::new(exchange, &["text", "snapshot", "after"])?;
    let last_id = exchange.head.headers.get(LAST_ID).filter(|id| !id.is_empty());
    let outset = Outset {
        skips_contents: parameters.flag("snapshot")? == Some(false),
        after: parameters.get("after").map(|text| offset("after", text)).transpose()?,
        resumed: last_id.map(|id| offset(LAST_ID, id.to_str().unwrap_or_default())).transpose()?,
    };
    let (as_text, budget) = (parameters.flag("text")? == Some(true), connection.budget().clone());
    let (leads, out, scratch, id) = Default::default();
    let mut events = Events { exchange, budget, as_text, leads, out, scratch, sent: Instant::now(), id };
    let Err(mut error) = connection.follow(&name, outset, &mut events) else { return Ok(()) };
    if events.exchange.has_started() {
        if error.code == SqlState::PROGRAM_LIMIT_EXCEEDED && events.id.is_some() {
            error.hint = Some(format!("Subscribe again, with {LAST_ID}."));
        }
        return Ok(events.end(error.into())?);
    } else if error.code == SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE && outset.resumed.or(outset.after).is_some() {
        let hint = format!("Leave out {LAST_ID} and after, to start with the rows that it has.");
        return Err(Failure::new(StatusCode::GONE, error.with_hint(hint)));
    }
    Err(error.into())
}

pub(crate) fn describe() -> Json {
    let (flag, offset) =
        (|usual| json!({"type": "boolean", "default": usual}), json!({"type": "integer", "minimum": 0}));
    let events = "Server-sent events, whose data is JSON. First comes `columns`. An event with no name is a row, as \
        {\"diff\": 1 or -1, \"row\": {...}}; that of a stream has its offset as its id. `commit` ends the contents, and \
        then each commit's rows. `error` is the last.";
    json!({
        "operationId": "subscribe",
        "summary": "Follow a stream, a live view, a table or a matcher",
        "parameters": [
            parameter("header", LAST_ID, offset.clone(), "Resumes a stream. If its next row is gone, the status is 410."),
            parameter("query", "after", offset, "Starts a stream after this offset"),
            parameter("query", "snapshot", flag(true), "Whether the contents come first"),
            parameter("query", "text", flag(false), "Whether each value is a string, in PostgreSQL's text form"),
        ],
        "responses": {"200": {"description": events, "content": {EVENTS: {"schema": {"type": "string"}}}}},
    })
}

fn offset(name: &str, text: &str) -> Result<i64> {
    let offset = text.parse().ok().filter(|offset| *offset >= 0);
    offset.ok_or_else(|| invalid(name, "Give the id of an event, which is a whole number."))
}

impl Events<'_, '_> {
    fn put(&mut self, text: std::fmt::Arguments<'_>) {
        // A vector takes any write.
        let _ = self.out.write_fmt(text);
    }

    fn put_id(&mut self, id: Option<i64>) {
        if let Some(id) = id.filter(|id| self.id.replace(*id) != Some(*id)) {
            self.put(format_args!("id: {id}\n"));
        }
    }

    fn put_row(&mut self, Row { values, columns, locale, .. }: Row<'_>) -> Result<()> {
        for ((value, column), lead) in values.iter().zip(columns).zip(&self.leads) {
            self.out.extend_from_slice(lead.as_bytes());
            match self.as_text {
                true => values::write_as_text(value, locale, &mut self.scratch, &mut self.out)?,
                false => values::write_json(value, column.ty, locale, &mut self.out)?,
            }
        }
        Ok(())
    }

    /// With nothing to send, it still finds out whether the login holds.
    fn flush(&mut self) -> Result<()> {
        if !self.out.is_empty() {
            self.sent = Instant::now();
        }
        self.scratch = Vec::new();
        self.exchange.send(std::mem::take(&mut self.out))
    }

    fn end(mut self, failure: Failure) -> Result<()> {
        // What has gathered is for a caller who may still see it, but the error is for any.
        let failure = self.flush().map_or_else(Failure::from, |()| failure);
        self.exchange.send_last([b"event: error\ndata: ", &failure.to_json()[..], b"\n\n"].concat())
    }
}

impl Follower for Events<'_, '_> {
    fn start(&mut self, kind: &'static str, columns: &[ResultColumn]) -> Result<()> {
        let lead =
            |(at, column): (usize, &ResultColumn)| format!("{}{}:", if at > 0 { "," } else { "" }, quote(&column.name));
        self.leads = columns.iter().enumerate().map(lead).collect();
        let columns = Vec::from_iter(columns.iter().map(|it| json!({"name": it.name, "type": it.ty.to_string()})));
        self.put(format_args!("event: columns\ndata: {}\n\n", json!({"kind": kind, "columns": columns})));
        // Or nginx would hold events back.
        self.exchange.set_header(HeaderName::from_static("x-accel-buffering"), "no");
        self.exchange.start(StatusCode::OK, EVENTS);
        Ok(())
    }

    fn change(&mut self, diff: i64, offset: Option<i64>, row: Row<'_>) -> Result<()> {
        let (_memory, start) = (self.budget.reserve(sending_bytes(row.values))?, self.out.len());
        self.put_id(offset);
        self.put(format_args!("data: {{\"diff\":{diff},\"row\":{{"));
        self.put_row(row).inspect_err(|_| self.out.truncate(start))?;
        self.out.extend_from_slice(b"}}\n\n");
        if self.out.len() >= Budget::STEP { self.flush() } else { Ok(()) }
    }

    fn commit(&mut self, position: u64, offset: Option<i64>) -> Result<()> {
        self.put_id(offset);
        self.put(format_args!("event: commit\ndata: {{\"position\":{position}}}\n\n"));
        Ok(())
    }

    fn caught_up(&mut self) -> Result<()> {
        if self.out.is_empty() && self.sent.elapsed() >= HEARTBEAT {
            self.out.extend_from_slice(b": heartbeat\n\n");
        }
        self.flush()
    }
}
