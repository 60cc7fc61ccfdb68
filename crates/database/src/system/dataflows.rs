//! `sys.dataflows`.

use weir_storage::Row;
use weir_types::Result;

use super::{View, row};
use crate::dataflow::Status;
use crate::session::Session;

pub const ID: u32 = 117;

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[View {
    id: ID, name: "dataflows", rows: dataflows,
    columns: "schema text, name text, state text, lag int8, error text, error_code text, error_step text, \
        error_batch int8, lanes int4, recovery text, batches int8, rows int8, commits int8, conflicts int8, \
        rejects int8, definition text",
}];

fn dataflows(session: &mut Session) -> Result<Vec<Row>> {
    let (context, shared, mut rows) = (&session.context, &session.shared, Vec::new());
    for dataflow in context.catalog.dataflows().filter(|it| context.catalog.may_follow(context.role(), it.id)) {
        // It has none until the transaction that creates it commits.
        let status = shared.dataflows.get(dataflow.id).map(|flow| flow.status(&shared.store, &context.interrupt));
        let Status { has_failed, lag, failure, counters } = status.transpose()?.unwrap_or_default();
        let state = match (dataflow.is_paused, has_failed) {
            (true, _) => "paused",
            (false, true) => "failed",
            (false, false) => "running",
        };
        let failure = failure.as_ref();
        let (error, code) = (failure.map(ToString::to_string), failure.map(|it| it.error.code.as_str()));
        let (step, batch) =
            (failure.and_then(|it| it.step.as_deref()), failure.and_then(|it| it.cause.as_ref()?.batch()));
        let recovery = if dataflow.is_weak() { "weak" } else { "strong" };
        let known =
            row![&*dataflow.schema, &*dataflow.name, state, lag as i64, error, code, step, batch.map(|it| it.0 as i64)];
        let counts = [counters.batches, counters.rows, counters.commits, counters.conflicts, counters.rejects];
        let rest =
            row![dataflow.lanes as i64, recovery].to_vec().into_iter().chain(counts.map(|it| (it as i64).into()));
        rows.push(known.iter().cloned().chain(rest).chain([dataflow.graph.as_str().into()]).collect());
    }
    Ok(rows)
}
