//! `pg_locks`: the locks on tables and the advisory locks, held or waited for. As in PostgreSQL, a wait for a row shows
//! as one for the transaction that has it.

use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashMap;
use weir_storage::{Row, TableId};
use weir_types::{Result, Value};

use super::{View, row, tables};
use crate::database::Shared;
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 12073, name: "pg_locks", rows: locks,
    columns: "locktype text, database oid, relation oid, page int4 = NULL, tuple int2 = NULL, virtualxid text = NULL, \
        transactionid xid, classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4, mode text, \
        granted bool, fastpath bool = f, waitstart timestamptz = NULL",
}];

pub struct Blocked {
    /// As in `pg_stat_activity.wait_event`.
    pub event: &'static str,
    pub blockers: Vec<i32>,
}

/// The connections that wait for a lock.
pub fn blocked(shared: &Shared) -> HashMap<i32, Blocked> {
    let connections = connections(shared);
    let in_storage = shared.store.waits().into_iter().filter_map(|wait| {
        let blockers = wait.lockers.iter().chain(&wait.writers).filter_map(|id| connections.get(id).copied()).collect();
        let event = if wait.lockers.is_empty() { "transactionid" } else { "relation" };
        Some((*connections.get(&wait.waiter)?, Blocked { event, blockers }))
    });
    let homes = shared.homes.catalogs().into_iter().filter_map(|catalog| shared.homes.get(catalog.database));
    let advisory = homes.flat_map(|home| home.locks.waits());
    in_storage.chain(advisory.map(|(id, blockers)| (id, Blocked { event: "advisory", blockers }))).collect()
}

/// Whether a connection waits, however indirectly, for itself.
pub fn is_deadlocked(shared: &Shared, me: i32) -> bool {
    let (mut waits, mut open) = (blocked(shared), vec![me]);
    while let Some(waiter) = open.pop() {
        let blockers = waits.remove(&waiter).map(|wait| wait.blockers).unwrap_or_default();
        if blockers.contains(&me) {
            return true;
        }
        open.extend(blockers);
    }
    false
}

/// By the number of their last transaction.
fn connections(shared: &Shared) -> HashMap<u64, i32> {
    shared.peers.list().into_iter().map(|(id, peer)| (peer.transaction.load(Relaxed), id)).collect()
}

fn locks(session: &mut Session) -> Result<Vec<Row>> {
    let (shared, catalog) = (&session.shared, &session.context.catalog);
    let (connections, database, null) = (connections(shared), catalog.database.0, || Value::Null);
    let holder = |transaction: u64| {
        let connection = connections.get(&transaction).copied();
        (format!("{}/{transaction}", connection.unwrap_or(0)), connection)
    };
    let mut rows = Vec::new();
    for stored in tables(catalog).filter_map(|table| shared.store.table(TableId(table.id.0))) {
        for (transaction, mode, granted) in stored.locks() {
            let ((name, connection), mode) = (holder(transaction), format!("{mode:?}Lock"));
            let table = stored.id().0;
            rows.push(row![
                "relation",
                database,
                table,
                null(),
                null(),
                null(),
                null(),
                name,
                connection,
                mode,
                granted
            ]);
        }
    }
    let mut waited_for = hashbrown::HashSet::new();
    for wait in shared.store.waits() {
        for writer in wait.writers {
            let own = waited_for.insert(writer).then_some((writer, "ExclusiveLock", true));
            for (transaction, mode, granted) in own.into_iter().chain([(wait.waiter, "ShareLock", false)]) {
                let ((name, pid), xid) = (holder(transaction), (writer as u32).to_string());
                rows.push(row!["transactionid", null(), null(), xid, null(), null(), null(), name, pid, mode, granted]);
            }
        }
    }
    let transactions: HashMap<_, _> = connections.iter().map(|(transaction, id)| (*id, *transaction)).collect();
    for (connection, ((key, is_pair), is_shared), granted) in session.context.home.locks.list() {
        let name = format!("{connection}/{}", transactions.get(&connection).unwrap_or(&0));
        let (high, low, form) = ((key >> 32) as u32, key as u32, 1 + i32::from(is_pair));
        let mode = if is_shared { "ShareLock" } else { "ExclusiveLock" };
        rows.push(row!["advisory", database, null(), null(), high, low, form, name, connection, mode, granted]);
    }
    Ok(rows)
}
