//! The metrics of the server as a whole. They name no object and no role, so every role may see them.

use super::{Family, Kind, Tally};
use crate::database::Shared;
use crate::{Protocol, Status, system};

pub fn read(shared: &Shared) -> Vec<Family> {
    let tally = shared.peers.tally();
    let parts = [identity(shared), statements(&tally), storage(shared), clients(shared, &tally), memory(shared)];
    parts.into_iter().flatten().chain(requests(shared)).collect()
}

fn identity(shared: &Shared) -> Vec<Family> {
    let mut started = Family::new("start_time_seconds", "When the server started, in seconds since 1970.");
    started.add(&[], shared.peers.numbering.started.0 as f64 / 1e6);
    vec![
        by("build_info", "Always 1, with the version as a label.", "version", [(env!("CARGO_PKG_VERSION"), 1)]),
        started,
    ]
}

fn statements(tally: &Tally) -> Vec<Family> {
    let kinds = || Kind::NAMES.into_iter().zip(&tally.statements);
    let mut counts = Family::new("statements_total", "Statements that clients have run.");
    for (kind, statements) in kinds() {
        counts.add(&[("kind", kind), ("outcome", "ok")], statements.succeeded.get() as f64);
        counts.add(&[("kind", kind), ("outcome", "error")], statements.failed.get() as f64);
    }
    let durations = kinds().map(|(kind, statements)| (kind, &statements.durations));
    let outcomes = [("commit", tally.commits.get()), ("rollback", tally.rollbacks.get())];
    vec![
        counts,
        Family::histograms("statement_duration_seconds", "How long those statements took.", "kind", durations),
        by("transactions_total", "Transactions that have ended, in the background too.", "outcome", outcomes),
        single("rows_returned_total", "Rows that statements have sent to clients.", tally.rows_returned.get()),
    ]
}

fn storage(shared: &Shared) -> Vec<Family> {
    let totals = shared.store.totals();
    vec![
        single("rows_written_total", "Rows that commits have inserted, updated or deleted.", totals.rows),
        single("log_written_bytes_total", "Bytes written to the log.", totals.log_bytes),
        single("log_flushes_total", "Flushes of the log, each of which may serve many commits.", totals.flushes),
        single("checkpoints_total", "Checkpoints written.", totals.checkpoints),
    ]
}

fn clients(shared: &Shared, tally: &Tally) -> Vec<Family> {
    let mut states = [("active", 0), ("idle", 0), ("idle_in_transaction", 0)];
    for status in shared.peers.client_states() {
        let state = match status {
            None => 0,
            Some(Status::Idle) => 1,
            Some(Status::InTransaction | Status::Failed) => 2,
        };
        states[state].1 += 1;
    }
    let failures = Protocol::ALL.map(|protocol| (protocol.name(), shared.traffic.failed_logins(protocol.name())));
    vec![
        by("connections", "Clients' connections that are open.", "state", states),
        single("connections_opened_total", "Connections that clients have opened.", tally.logins.get()),
        by("login_failures_total", "Logins that were refused.", "protocol", failures),
    ]
}

fn memory(shared: &Shared) -> Vec<Family> {
    let purposes = ["tables", "indexes", "streams", "live_views", "other"].into_iter();
    let (_, parts) = system::memory_in_use(shared);
    let used = by("memory_used_bytes", "Memory that counts against the limit.", "purpose", purposes.zip(parts));
    let limit = system::memory_limit(shared).map(|it| single("memory_limit_bytes", "The limit.", it.unsigned_abs()));
    [used].into_iter().chain(limit).collect()
}

fn requests(shared: &Shared) -> [Family; 2] {
    let routes = shared.traffic.requests();
    let mut counts = Family::new("http_requests_total", "HTTP requests that have been answered.");
    for (route, requests) in &routes {
        for (status, count) in &requests.by_status {
            counts.add(&[("route", route), ("status", &status.to_string())], *count as f64);
        }
    }
    let durations = routes.iter().map(|(route, requests)| (*route, &requests.durations));
    [counts, Family::histograms("http_request_duration_seconds", "How long those requests took.", "route", durations)]
}

fn single(name: &str, help: &'static str, value: u64) -> Family {
    let mut family = Family::new(name, help);
    family.add(&[], value as f64);
    family
}

fn by(
    name: &str,
    help: &'static str,
    label: &'static str,
    values: impl IntoIterator<Item = (&'static str, u64)>,
) -> Family {
    let mut family = Family::new(name, help);
    values.into_iter().for_each(|(key, value)| family.add(&[(label, key)], value as f64));
    family
}
