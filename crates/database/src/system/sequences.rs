//! The views of sequences, and the one row that a sequence itself shows.

use weir_plan::{ObjectId, Table};
use weir_storage::{Row, SequenceId, SequenceState, SequenceSteps};
use weir_types::Result;

use super::information_schema::yes_or_no;
use super::{View, row};
use crate::NAME;
use crate::catalog::{Catalog, Sequence};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 2224, name: "pg_sequence", rows: pg_sequence,
        columns: "seqrelid oid, seqtypid oid, seqstart int8, seqincrement int8, seqmax int8, seqmin int8, \
            seqcache int8, seqcycle bool",
    },
    View {
        id: 12048, name: "pg_sequences", rows: pg_sequences,
        columns: "schemaname name, sequencename name, sequenceowner name, data_type text, start_value int8, \
            min_value int8, max_value int8, increment_by int8, cycle bool, cache_size int8, last_value int8",
    },
];

#[rustfmt::skip]
pub const OF_INFORMATION_SCHEMA: &[View] = &[View {
    id: 138, name: "sequences", rows: sequences,
    columns: "sequence_catalog name, sequence_schema name, sequence_name name, data_type text, \
            numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, start_value text, \
            minimum_value text, maximum_value text, increment text, cycle_option text",
}];

pub fn own_row(session: &mut Session, id: ObjectId) -> Result<Row> {
    let SequenceState { last, is_called } = session.storage().sequences().state(SequenceId(id.0))?;
    Ok(row![last, 0, is_called])
}

fn pg_sequence(session: &mut Session) -> Result<Vec<Row>> {
    let rows = all(&session.context.catalog).map(|(table, Sequence { ty, start, steps, cache, .. })| {
        row![table.id.0, ty.oid(), start, steps.increment, steps.max, steps.min, cache, steps.cycles]
    });
    Ok(rows.collect())
}

fn pg_sequences(session: &mut Session) -> Result<Vec<Row>> {
    let counters = session.storage().sequences();
    let rows = all(&session.context.catalog).map(|(table, Sequence { ty, start, steps, cache, .. })| {
        // Nothing locks it, so it may have been dropped since the catalog was read.
        let last = counters.state(SequenceId(table.id.0)).ok().filter(|state| state.is_called).map(|state| state.last);
        let SequenceSteps { increment, min, max, cycles } = steps;
        row![&*table.schema, &*table.name, NAME, ty.to_string(), start, min, max, increment, cycles, cache, last]
    });
    Ok(rows.collect())
}

/// The standard counts an identity's sequence as part of its column.
fn sequences(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let free = all(catalog).filter(|(table, _)| catalog.identity_column(table.id).is_none());
    let rows = free.map(|(table, Sequence { ty, start, steps, .. })| {
        let [start, min, max, increment] =
            [start, steps.min, steps.max, steps.increment].map(|value| value.to_string());
        let (bits, cycles) = (i32::from(ty.wire_size()) * 8, yes_or_no(steps.cycles));
        row![NAME, &*table.schema, &*table.name, ty.to_string(), bits, 2, 0, start, min, max, increment, cycles]
    });
    Ok(rows.collect())
}

fn all(catalog: &Catalog) -> impl Iterator<Item = (&Table, Sequence)> {
    catalog.relations().into_iter().filter_map(|relation| Some((&*relation.table, relation.sequence?)))
}
