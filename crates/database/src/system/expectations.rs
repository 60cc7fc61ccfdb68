//! `sys.expectations`, and their counts by the hour.

use std::sync::Arc;

use weir_plan::{Expectation, OnViolation, Table};
use weir_storage::{Access, LockMode, Row, TableId};
use weir_types::{Result, SqlState, Timestamp, Value};

use super::{View, row};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[
    View {
        id: 121, name: "expectations", rows: expectations,
        columns: "schema text, name text, relation text, on_violation text, checked int8, violated int8, \
            definition text",
    },
    View {
        id: 122, name: "expectation_history", rows: history,
        columns: "schema text, name text, relation text, hour timestamptz, checked int8, violated int8",
    },
];

type Counted = (Arc<Table>, Arc<Expectation>, Vec<(Option<Timestamp>, [i64; 2])>);

fn expectations(session: &mut Session) -> Result<Vec<Row>> {
    let row = |(table, it, counts): Counted| {
        let [checked, violated] = [0, 1].map(|at| counts.iter().map(|(_, counts)| counts[at]).sum::<i64>());
        let action = match it.action {
            OnViolation::Warn => "warn",
            OnViolation::Reject => "reject",
            OnViolation::Fail => "fail",
        };
        row![&*table.schema, &*it.name, &*table.name, action, checked, violated, &*it.condition.sql]
    };
    Ok(counted(session)?.into_iter().map(row).collect())
}

fn history(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (table, expectation, counts) in counted(session)? {
        for (hour, [checked, violated]) in counts {
            let hour = hour.map_or(Value::Null, Value::TimestampTz);
            rows.push(row![&*table.schema, &*expectation.name, &*table.name, hour, checked, violated]);
        }
    }
    Ok(rows)
}

/// Those whose counts the current role may read.
fn counted(session: &mut Session) -> Result<Vec<Counted>> {
    let (catalog, mut found) = (session.context.catalog.clone(), Vec::new());
    for (table, expectation) in catalog.expectations() {
        if !session.may_read_expectation(expectation) {
            continue;
        }
        let stored = match session.storage().table(TableId(expectation.counts.0), LockMode::AccessShare) {
            // It has just been dropped.
            Err(error) if error.code == SqlState::UNDEFINED_TABLE => continue,
            stored => stored?,
        };
        // The statement that reads this may be one that writes.
        let outer = session.storage().suspend_statement();
        let snapshot = session.snapshot(Access::Read).unrecorded();
        session.storage().resume_statement(outer);
        found.push((table.clone(), expectation.clone(), weir_exec::read_counts(&stored, &snapshot)?));
    }
    Ok(found)
}
