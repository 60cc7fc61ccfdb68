//! `sys.metrics` and `sys.nodes`.

use weir_storage::Row;
use weir_types::{Result, Type, Value};

use super::sys::{count, memory_limit};
use super::{View, row};
use crate::session::Session;
use crate::{NAME, Protocol, metrics};

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[
    View { id: 141, name: "metrics", rows: samples, columns: "name text, labels jsonb, kind text, value float8, help text" },
    View {
        id: 142, name: "nodes", rows: nodes,
        columns: "name text, role text, is_leader bool, state text, version text, started timestamptz, address text, \
            http_address text, lag int8, committed_position int8, durable_position int8, connections int4, \
            active_statements int4, threads int4, memory_bytes int8, memory_limit_bytes int8",
    },
];

fn samples(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for family in metrics::read(session)? {
        let (kind, help) = (Value::from(family.kind()), Value::from(family.help));
        for sample in family.samples {
            let labels = serde_json::Value::from_iter(sample.labels).to_string();
            let labels = Value::parse(&labels, Type::Jsonb, &session.context.locale)?;
            rows.push(row![family.name.clone() + sample.suffix, labels, kind.clone(), sample.value, help.clone()]);
        }
    }
    Ok(rows)
}

/// A server on its own is the one voter, and so the leader.
fn nodes(session: &mut Session) -> Result<Vec<Row>> {
    let shared = &session.shared;
    let [address, http] =
        Protocol::ALL.map(|protocol| shared.addresses.lock()[protocol as usize].map(|it| it.to_string()));
    let (durable, committed, clients) =
        (shared.store.durable(), shared.store.committed(), shared.peers.client_states());
    let threads = shared.engine.as_ref().and_then(|engine| engine.threads()).map_or(1, |threads| threads.count());
    Ok(vec![row![
        NAME,
        "voter",
        true,
        "running",
        env!("CARGO_PKG_VERSION"),
        Value::TimestampTz(shared.peers.numbering.started),
        address,
        http,
        0_i64,
        count(committed.0),
        count(durable.0),
        clients.len() as i64,
        clients.iter().filter(|status| status.is_none()).count() as i64,
        threads as i64,
        count(shared.budget.used() as u64),
        memory_limit(shared),
    ]])
}
