//! The catalogs of sequences, and the one row that a sequence itself shows.

use weir_functions::type_id;
use weir_plan::{ObjectId, Table};
use weir_storage::{Row, SequenceId, SequenceState, SequenceSteps};
use weir_types::{Privileges, Result};

use super::{View, rights, row};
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
        columns: "schemaname name, sequencename name, sequenceowner name, data_type regtype, start_value int8, \
            min_value int8, max_value int8, increment_by int8, cycle bool, cache_size int8, last_value int8",
    },
];

pub fn own_row(session: &mut Session, id: ObjectId) -> Result<Row> {
    let SequenceState { last, is_called } = session.storage().sequences().state(SequenceId(id.0))?;
    Ok(row![last, 0, is_called])
}

pub fn all(catalog: &Catalog) -> impl Iterator<Item = (&Table, Sequence)> {
    catalog.relations().into_iter().filter_map(|relation| Some((&*relation.table, relation.sequence?)))
}

fn pg_sequence(session: &mut Session) -> Result<Vec<Row>> {
    let rows = all(&session.context.catalog).map(|(table, Sequence { ty, start, steps, cache, .. })| {
        row![table.id.0, ty.oid(), start, steps.increment, steps.max, steps.min, cache, steps.cycles]
    });
    Ok(rows.collect())
}

fn pg_sequences(session: &mut Session) -> Result<Vec<Row>> {
    let counters = session.storage().sequences();
    let catalog = &session.context.catalog;
    let own = all(catalog).filter(|(table, _)| !session.context.is_foreign(&table.schema));
    let rows = own.map(|(table, Sequence { ty, start, steps, cache, .. })| {
        // Nothing locks it, so it may have been dropped since the catalog was read.
        let last = counters.state(SequenceId(table.id.0)).ok().filter(|state| state.is_called).map(|state| state.last);
        let last =
            last.filter(|_| catalog.allows(session.context.role(), table.id, Privileges::SELECT | Privileges::USAGE));
        let (SequenceSteps { increment, min, max, cycles }, owner) = (steps, rights::owner_name(catalog, table.id));
        row![&*table.schema, &*table.name, owner, type_id(ty), start, min, max, increment, cycles, cache, last]
    });
    Ok(rows.collect())
}
