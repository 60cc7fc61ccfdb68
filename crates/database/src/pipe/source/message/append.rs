//! Adds the rows of messages to a stream or a table, as columns.

use std::sync::Arc;

use weir_exec::{Appender, Scalar, Tolerance};
use weir_plan::Table;
use weir_storage::{Access, LockMode, TableId};
use weir_types::{Clock, Result, SystemClock};

use super::intake::{Reached, Slice, positions};
use crate::pipe::Worker;
use crate::transfer;

/// For a stream with a watermark, it gives the highest event time in each slice.
pub fn append(worker: &mut Worker, table: &Arc<Table>, slices: &[Slice]) -> Result<Vec<Reached>> {
    let (session, given) = (&mut worker.session, positions(table));
    let is_whole = |field: usize| slices.iter().all(|Slice(piece, _)| piece.rows.absent[field].is_empty());
    let whole = Vec::from_iter((0..given.len()).filter(|field| is_whole(*field)).map(|field| given[field]));
    let defaults = transfer::defaults(session, table, &whole)?;
    let lacking = defaults.iter().filter_map(|(at, default)| Some((given.iter().position(|it| it == at)?, default)));
    let lacking = lacking.map(|(field, default)| Ok((field, Scalar::calling(default)?))).collect::<Result<Vec<_>>>()?;
    session.snapshot(Access::Write);
    let rejects = (Tolerance { rejects_faults: true, most_rejects: None }, session.context.catalog.rejects()?);
    let mut appender = Appender::new(table.clone(), given.clone(), &defaults, rejects, session)?;
    if table.is_stream() {
        appender.skip_duplicates();
    }
    if let Some(event_time) = session.storage().table(TableId(table.id.0), LockMode::RowExclusive)?.event_time() {
        appender.watch(event_time.column, event_time.limit(SystemClock.now()));
    }
    let mut reached = Vec::new();
    for slice @ Slice(piece, rows) in slices {
        let mut columns = Vec::from_iter(piece.rows.columns.iter().map(|column| column.slice(rows.start, rows.len())));
        for (field, default) in &lacking {
            let absent = &piece.rows.absent[*field];
            let absent = absent[absent.partition_point(|row| *row < rows.start)..].iter().map(|row| row - rows.start);
            columns[*field] = transfer::completed(&columns[*field], absent, (table, given[*field]), default, session)?;
        }
        appender.push((rows.len(), columns), Some(Arc::new(slice.clone())), session)?;
        reached.push(Reached { partition: piece.messages.partition, next: None, time: appender.take_latest() });
    }
    let counts = appender.finish(session)?;
    worker.count(counts.loaded, counts.rejected);
    Ok(reached)
}
