//! Replaces the copies' rows with a snapshot's, which stay columns all the way.

use weir_exec::{Appender, Tolerance};
use weir_link::capture::Subject;
use weir_storage::Access;
use weir_types::Result;

use super::{apply, capture, copies};
use crate::pipe::Worker;
use crate::transfer;

/// Gives its position, and leaves the transaction open.
pub fn take(worker: &mut Worker, subject: &Subject) -> Result<String> {
    let (linked, interrupt) = (worker.linked().clone(), worker.interrupt.clone());
    let blame = |error| linked.blame(error);
    let mut snapshot = capture(&linked)?.snapshot(subject, &interrupt).map_err(blame)?;
    let (shapes, mut appenders) = (snapshot.shapes().to_vec(), Vec::new());
    for (number, (original, shape)) in subject.tables.iter().zip(&shapes).enumerate() {
        apply::empty(worker, number)?;
        copies::conform(worker, (number, original), shape, true)?;
    }
    let mut next = snapshot.fetch(&interrupt).map_err(blame)?;
    for (number, (original, shape)) in subject.tables.iter().zip(&shapes).enumerate() {
        worker.report(Some(format!("copying {original}")), None);
        let table = copies::lock(worker, number)?;
        let (session, given) = (&mut worker.session, copies::positions(&table, shape)?);
        let (defaults, rejects) = (transfer::defaults(session, &table, &given)?, session.context.catalog.rejects()?);
        session.snapshot(Access::Write);
        let mut appender = Appender::new(table, given, &defaults, (Tolerance::default(), rejects), session)?;
        while let Some((_, batch)) = next.take_if(|(of, _)| *of == number) {
            appender.push((batch.rows, batch.columns), None, session)?;
            next = snapshot.fetch(&interrupt).map_err(blame)?;
        }
        appender.flush(session)?;
        appenders.push(appender);
    }
    // Only now can a foreign key between copies hold.
    for appender in appenders {
        let loaded = appender.finish(&mut worker.session)?;
        worker.count(loaded.loaded, loaded.rejected);
    }
    Ok(snapshot.position())
}
