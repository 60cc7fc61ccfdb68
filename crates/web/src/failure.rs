//! An error as HTTP tells it: a status, and a JSON object with the SQLSTATE.

use hyper::StatusCode;
use weir_database::Severity;
use weir_types::json::write_string;
use weir_types::{Error, error};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) struct Failure {
    pub(crate) status: StatusCode,
    pub(crate) error: Error,
    /// In characters from 1. Only a handler that runs the client's own text has one to give.
    position: Option<usize>,
}

impl Failure {
    pub(crate) fn new(status: StatusCode, error: Error) -> Failure {
        Failure { status, error, position: None }
    }

    /// For the client's own SQL. A name in there that is not found is no reason to doubt the URL, so it is no 404.
    pub(crate) fn in_sql(error: Error, sql: &str) -> Failure {
        let position = weir_server::characters_before(&error, sql).map(|before| before + 1);
        let status = Some(status_of(&error)).filter(|status| *status != StatusCode::NOT_FOUND);
        Failure { status: status.unwrap_or(StatusCode::BAD_REQUEST), error, position }
    }

    pub(crate) fn late(what: &str) -> Failure {
        Failure::new(StatusCode::REQUEST_TIMEOUT, error!(PROTOCOL_VIOLATION, "{what} took too long to arrive"))
    }

    pub(crate) fn to_json(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        write_report(&self.error, out);
        if let Some(position) = self.position {
            out.extend_from_slice(format!(",\"position\":{position}").as_bytes());
        }
        out.push(b'}');
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::new(status_of(&error), error)
    }
}

pub(crate) fn write_notice(severity: Severity, notice: &Error, out: &mut Vec<u8>) {
    write_report(notice, out);
    out.extend_from_slice(format!(",\"severity\":\"{}\"}}", severity.as_str()).as_bytes());
}

/// Leaves the object open.
fn write_report(report: &Error, out: &mut Vec<u8>) {
    out.extend_from_slice(b"{\"code\":");
    write_string(report.code.as_str(), out);
    out.extend_from_slice(b",\"message\":");
    write_string(&report.message, out);
    if report.hint.is_none() {
        out.extend_from_slice(b",\"hint\":null");
    }
    let fields = [
        ("hint", &report.hint),
        ("detail", &report.detail),
        ("context", &report.context),
        ("schema", &report.schema),
        ("table", &report.table),
        ("column", &report.column),
        ("constraint", &report.constraint),
    ];
    for (name, text) in fields {
        if let Some(text) = text {
            out.extend_from_slice(format!(",\"{name}\":").as_bytes());
            write_string(text, out);
        }
    }
}

/// A 4xx is for the caller to put right, a 409 or 503 may pass, and any other 5xx is the server's fault.
fn status_of(error: &Error) -> StatusCode {
    let code = error.code.as_str();
    match (code, code.get(..2).unwrap_or_default()) {
        ("08P01", _) => StatusCode::BAD_REQUEST,
        ("42501" | "25006", _) | (_, "0L" | "0P") => StatusCode::FORBIDDEN,
        ("42P01" | "42883" | "3D000" | "3F000", _) => StatusCode::NOT_FOUND,
        ("23503" | "23505" | "23P01" | "42710" | "42723" | "42P04" | "42P06" | "42P07", _) => StatusCode::CONFLICT,
        (_, "2B" | "40" | "55") => StatusCode::CONFLICT,
        (_, "28") => StatusCode::UNAUTHORIZED,
        // A timeout or a cancel. Clients repeat a 408 or a 503 by themselves, which here would only fail again.
        ("57014", _) => StatusCode::GATEWAY_TIMEOUT,
        (_, "53" | "57") => StatusCode::SERVICE_UNAVAILABLE,
        (_, "08" | "HV") => StatusCode::BAD_GATEWAY,
        ("58P01" | "58P02", _) => StatusCode::BAD_REQUEST,
        (_, "58" | "F0" | "XX") => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::BAD_REQUEST,
    }
}
