//! The views of connections and of their cursors.

use weir_storage::Row;
use weir_types::{Result, Timestamp, Value};

use super::{View, row};
use crate::catalog::SUPERUSER;
use crate::session::Session;
use crate::{NAME, Status};

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 12077, name: "pg_cursors", rows: cursors,
        columns: "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, \
            creation_time timestamptz",
    },
    View {
        id: 12222, name: "pg_stat_activity", rows: activity,
        columns: "datid oid, datname name, pid int4, usesysid oid, usename name, application_name text, \
            backend_start timestamptz, xact_start timestamptz, query_start timestamptz, \
            state_change timestamptz, state text, query text, backend_type text",
    },
];

fn cursors(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.cursors.iter().map(|(name, cursor)| {
        row![&**name, &*cursor.text, cursor.is_held, false, cursor.scrolls, Value::TimestampTz(cursor.created)]
    });
    Ok(rows.collect())
}

fn activity(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.shared.peers.list().into_iter().map(|(id, peer)| {
        let now = peer.activity.lock().clone();
        let state = match now.status {
            None => "active",
            Some(Status::Idle) => "idle",
            Some(Status::InTransaction) => "idle in transaction",
            Some(Status::Failed) => "idle in transaction (aborted)",
        };
        let time = |at: Option<Timestamp>| at.map_or(Value::Null, Value::TimestampTz);
        let [started, transaction, query, changed] =
            [Some(peer.started), now.transaction_start, now.query_start, now.changed].map(time);
        let (name, text) = (now.application, now.query);
        row![
            peer.database.0,
            session.context.catalog.database_entry(peer.database).map(|entry| &*entry.name),
            id,
            SUPERUSER.0,
            NAME,
            name,
            started,
            transaction,
            query,
            changed,
            state,
            text,
            "client backend"
        ]
    });
    Ok(rows.collect())
}
