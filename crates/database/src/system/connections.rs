//! The views of connections, and of their cursors and prepared statements.

use weir_storage::Row;
use weir_types::{Named, Reg, Result, Timestamp, Type, Value};

use super::{View, links, locks, row};
use crate::Status;
use crate::access::masked_statement;
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 12077, name: "pg_cursors", rows: cursors,
        columns: "name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, \
            creation_time timestamptz",
    },
    View {
        id: 12095, name: "pg_prepared_statements", rows: prepared_statements,
        columns: "name text, statement text, prepare_time timestamptz, parameter_types regtype[], from_sql bool, \
            generic_plans int8 = NULL, custom_plans int8 = NULL",
    },
    View {
        id: 12222, name: "pg_stat_activity", rows: activity,
        columns: "datid oid, datname name, pid int4, leader_pid int4 = NULL, usesysid oid, usename name, \
            application_name text, client_addr inet, client_hostname text = NULL, client_port int4, \
            backend_start timestamptz, xact_start timestamptz, query_start timestamptz, state_change timestamptz, \
            wait_event_type text, wait_event text, state text, backend_xid xid = NULL, backend_xmin xid = NULL, \
            query_id int8 = NULL, query text, backend_type text",
    },
    View {
        id: 12266, name: "pg_stat_database", rows: databases,
        columns: "datid oid, datname name, numbackends int4, xact_commit int8 = NULL, xact_rollback int8 = NULL, \
            blks_read int8 = 0, blks_hit int8 = NULL, tup_returned int8 = NULL, tup_fetched int8 = NULL, \
            tup_inserted int8, tup_updated int8, tup_deleted int8, conflicts int8 = 0, temp_files int8 = 0, \
            temp_bytes int8 = 0, deadlocks int8 = NULL, checksum_failures int8 = NULL, \
            checksum_last_failure timestamptz = NULL, blk_read_time float8 = 0, blk_write_time float8 = 0, \
            session_time float8 = NULL, active_time float8 = NULL, idle_in_transaction_time float8 = NULL, \
            sessions int8 = NULL, sessions_abandoned int8 = NULL, sessions_fatal int8 = NULL, \
            sessions_killed int8 = NULL, stats_reset timestamptz = NULL",
    },
    // There is no standby to have conflicts.
    View {
        id: 12271, name: "pg_stat_database_conflicts",
        rows: |session| Ok(session.context.catalog.databases().map(|entry| row![entry.id.0, &*entry.name]).collect()),
        columns: "datid oid, datname name, confl_tablespace int8 = 0, confl_lock int8 = 0, confl_snapshot int8 = 0, \
            confl_bufferpin int8 = 0, confl_deadlock int8 = 0",
    },
];

fn cursors(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.cursors.iter().map(|(name, cursor)| {
        row![
            &**name,
            &*cursor.text,
            cursor.is_held,
            cursor.is_binary,
            cursor.scrolls,
            Value::TimestampTz(cursor.created)
        ]
    });
    Ok(rows.collect())
}

fn prepared_statements(session: &mut Session) -> Result<Vec<Row>> {
    let id = |ty: &Type| Named::new(ty.oid(), session.context.name_of(Reg::Type, ty.oid()).unwrap_or_default()).into();
    let rows = session.statements.iter().filter(|(name, _)| !name.is_empty()).map(|(name, prepared)| {
        let types: Vec<Value> = prepared.description.parameters.iter().map(id).collect();
        let (command, created) = (prepared.origin.command.as_deref(), prepared.origin.time.map(Value::TimestampTz));
        row![&**name, masked_statement(command.unwrap_or(&prepared.text)), created, types, command.is_some()]
    });
    Ok(rows.collect())
}

fn activity(session: &mut Session) -> Result<Vec<Row>> {
    let blocked = locks::blocked(&session.shared);
    let rows = session.shared.peers.list().into_iter().map(|(id, peer)| {
        let now = peer.activity.lock().clone();
        let state = match now.status {
            None => "active",
            Some(Status::Idle) => "idle",
            Some(Status::InTransaction) => "idle in transaction",
            Some(Status::Failed) => "idle in transaction (aborted)",
        };
        let lock = blocked.get(&id).map(|wait| ("Lock", wait.event));
        let idle = if peer.is_lane() { ("Activity", "DataflowMain") } else { ("Client", "ClientRead") };
        let (waits_for, event) = now.status.map(|_| idle).or(lock).unzip();
        let time = |at: Option<Timestamp>| at.map_or(Value::Null, Value::TimestampTz);
        let [started, transaction, query, changed] =
            [Some(peer.started), now.transaction_start, now.query_start, now.changed].map(time);
        let database = session.context.catalog.database_entry(peer.database).map(|entry| &*entry.name);
        let (login, user) = (peer.login(), session.context.catalog.role_by_id(peer.login()).map(|role| &*role.name));
        let known = row![peer.database.0, database, id, login.0, user, now.application];
        let client = peer.link.get().map(|link| link.client);
        let mut rest = row![client.map(links::host), client.map(links::port)].to_vec();
        let doing = row![started, transaction, query, changed, waits_for, event, state, masked_statement(&now.query)];
        rest.extend_from_slice(&doing);
        if !session.context.may_watch(login) {
            rest = vec![Value::Null; rest.len() - 1];
            rest.push("<insufficient privilege>".into());
        }
        rest.push(peer.kind().into());
        known.iter().cloned().chain(rest).collect()
    });
    Ok(rows.collect())
}

/// The rows counted are those of the tables that still exist.
fn databases(session: &mut Session) -> Result<Vec<Row>> {
    let shared = &session.shared;
    let rows = shared.homes.catalogs().into_iter().filter_map(|catalog| {
        let entry = session.context.catalog.database_entry(catalog.database)?;
        let stored = super::tables(&catalog).filter_map(|table| shared.store.table(weir_storage::TableId(table.id.0)));
        let writes: Vec<_> = stored.map(|stored| stored.writes()).collect();
        let [inserted, updated, deleted] = [0, 1, 2].map(|kind| writes.iter().map(|it| it[kind] as i64).sum::<i64>());
        Some(row![
            entry.id.0,
            &*entry.name,
            shared.peers.in_database(entry.id).len() as i64,
            inserted,
            updated,
            deleted
        ])
    });
    Ok(rows.collect())
}
