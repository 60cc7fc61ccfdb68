//! Schema `sys`: Weir's own objects, with their counters.

use weir_functions::Kind;
use weir_plan::TableKind;
use weir_storage::{Row, TableId};
use weir_types::{Result, Value};

use super::{View, row};
use crate::access::masked_statement;
use crate::catalog::{Relation, is_system_schema};
use crate::database::Shared;
use crate::delegate::{self, Standing};
use crate::session::Session;

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 110, name: "tables", rows: tables,
        columns: "schema text, name text, rows int8, delta_rows int8, memory_bytes int8, index_bytes int8, \
            disk_bytes int8, logged bool, groups int8, compressed_bytes int8, uncompressed_bytes int8, \
            encodings text, merges int8, moved_rows int8, inserted int8, updated int8, deleted int8",
    },
    View {
        id: 111, name: "streams", rows: streams,
        columns: "schema text, name text, rows int8, last_offset int8, retain text, logged bool, memory_bytes int8, \
            index_bytes int8, disk_bytes int8, watermark timestamptz, clock timestamptz, late_rows int8",
    },
    View {
        id: 112, name: "live_views", rows: live_views,
        columns: "schema text, name text, state text, rows int8, lag int8, steps int8, rejects int8, \
            memory_bytes int8, state_bytes int8, error text, definition text, engine text",
    },
    View {
        id: 113, name: "functions", rows: functions,
        columns: "name text, kind text, signature text, description text, example text, result text",
    },
    View { id: 116, name: "plans", rows: plans, columns: "statement text, parameters int8, hits int8" },
    View {
        id: 115, name: "memory", rows: memory,
        columns: "limit_bytes int8, used_bytes int8, table_bytes int8, index_bytes int8, stream_bytes int8, \
            live_view_bytes int8, other_bytes int8",
    },
];

fn tables(session: &mut Session) -> Result<Vec<Row>> {
    let (catalog, role) = (&session.context.catalog, session.context.role());
    let row = |(Relation { table, .. }, stored): (&Relation, Option<weir_storage::Table>)| {
        let (sizes, encodings, writes) =
            stored.map(|stored| (stored.statistics(), stored.encodings(), stored.writes())).unwrap_or_default();
        // The figures would count the rows that policies hide.
        let is_open = catalog.owns(role, table.id) || !catalog.is_subject_to_policies(role, table.id);
        let count = |number| is_open.then(|| count(number));
        let [rows, delta, memory, index, disk] =
            [sizes.rows, sizes.delta_rows, sizes.memory_bytes, sizes.index_bytes, sizes.disk_bytes].map(count);
        let [groups, compressed, plain, merges, moved] =
            [sizes.groups, sizes.compressed_bytes, sizes.uncompressed_bytes, sizes.merges, sizes.moved_rows].map(count);
        let ([inserted, updated, deleted], encodings) =
            (writes.map(count), session.may_read_whole(table).then_some(encodings));
        let (schema, name, logged) = (&*table.schema, &*table.name, table.kind == TableKind::Table { unlogged: false });
        row! {
            schema, name, rows, delta, memory, index, disk, logged, groups, compressed, plain, encodings, merges, moved,
            inserted, updated, deleted,
        }
    };
    Ok(stored(session, |kind| matches!(kind, TableKind::Table { .. })).map(row).collect())
}

fn streams(session: &mut Session) -> Result<Vec<Row>> {
    let row = |(relation, stored): (&Relation, Option<weir_storage::Table>)| {
        let marks = stored.as_ref().map(|stored| session.shared.store.marks_now(stored)).unwrap_or_default();
        // A watermark is a value of its column, less the delay.
        let (catalog, role, id) = (&session.context.catalog, session.context.role(), relation.table.id);
        let is_open = catalog.owns(role, id) || relation.watermark.is_none_or(|(at, _)| catalog.may_see(role, id, at));
        let [watermark, clock] =
            [marks.watermark.filter(|_| is_open), marks.clock].map(|time| time.map_or(Value::Null, Value::TimestampTz));
        let (sizes, offset) = stored.map(|stored| (stored.statistics(), stored.last_offset())).unwrap_or_default();
        let [rows, offset, memory, index, disk] =
            [sizes.rows, offset, sizes.memory_bytes, sizes.index_bytes, sizes.disk_bytes].map(count);
        let table = &relation.table;
        let logged = table.kind == TableKind::Stream { unlogged: false };
        let (schema, name, retain) = (&*table.schema, &*table.name, relation.option("retain"));
        row![schema, name, rows, offset, retain, logged, memory, index, disk, watermark, clock, count(marks.late_rows)]
    };
    Ok(stored(session, |kind| matches!(kind, TableKind::Stream { .. })).map(row).collect())
}

fn live_views(session: &mut Session) -> Result<Vec<Row>> {
    let (store, catalog) = (&session.shared.store, &session.context.catalog);
    let row = |(Relation { table, .. }, stored): (&Relation, Option<weir_storage::Table>)| {
        let sizes = stored.map(|stored| stored.statistics()).unwrap_or_default();
        // A view has no status until the transaction that creates it commits.
        let status = session.shared.views.status(table.id);
        // Its own upkeep goes on when the changes that it reads have stopped, but it cannot be read.
        let mut changes = catalog.view_changes_beneath([table.id]).into_iter();
        let lost = changes.find_map(|stream| store.failure_of_changes(TableId(stream.0)));
        let mut state = status.as_ref().map_or("building", |it| if lost.is_some() { "failed" } else { it.state });
        let counters =
            status.as_ref().map(|status| [status.lag, status.steps, status.rejects, status.memory_bytes as u64]);
        let [mut lag, steps, mut rejects, mut operators] = counters.unwrap_or_default();
        let mut error = lost.or(status.and_then(|status| status.error));
        if let Some(Standing { status, is_building, lag: unsent }) = delegate::standing(session, table)? {
            state = match state {
                _ if status.has_failed => "failed",
                "running" if is_building => "building",
                own => own,
            };
            let (bytes, staged_rejects) = hidden_counts(&session.shared, table);
            (lag, rejects, operators) = (unsent, rejects + status.rejects + staged_rejects, operators + bytes);
            error = error.or(status.error);
        }
        let memory = operators + sizes.memory_bytes + sizes.index_bytes;
        let [rows, lag, steps, rejects, memory, operators] =
            [sizes.rows, lag, steps, rejects, memory, operators].map(count);
        let (schema, name, error) = (&*table.schema, &*table.name, error.map(|error| error.to_string()));
        let (sql, engine) =
            (table.definition().map(|it| &*it.sql), table.delegation().map(|it| catalog.bare_name(it.connection)));
        Ok(row![schema, name, state, rows, lag, steps, rejects, memory, operators, error, sql, engine])
    };
    stored(session, |kind| matches!(kind, TableKind::LiveView(_))).map(row).collect()
}

/// The memory of a delegated view's stages and results, and the rejects of those stages.
fn hidden_counts(shared: &Shared, view: &weir_plan::Table) -> (u64, u64) {
    delegate::hidden_tables(view).fold((0, 0), |(bytes, rejects), id| {
        let rows = shared.store.table(id).map_or(0, |stored| stored.statistics().memory_bytes);
        let stage = shared.views.status(weir_plan::ObjectId(id.0));
        let (state, own) = stage.map_or((0, 0), |status| (status.memory_bytes as u64, status.rejects));
        (bytes + rows + state, rejects + own)
    })
}

fn functions(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.shared.functions.iter().map(|function| {
        let kind = match function.kind() {
            Kind::Scalar if function.is_operator() => "operator",
            Kind::Scalar => "scalar",
            Kind::Aggregate => "aggregate",
            Kind::Window => "window",
            Kind::Table => "table",
        };
        let example = format!("SELECT {}", function.example.sql);
        row![function.name, kind, function.signature(), function.description, example, function.example.result]
    });
    Ok(rows.collect())
}

fn plans(session: &mut Session) -> Result<Vec<Row>> {
    let mut plans = session.shared.plans.list(session.stamp());
    plans.retain(|(_, plan)| plan.database() == session.context.catalog.database);
    Ok(plans
        .into_iter()
        .filter(|(_, plan)| session.context.may_watch(plan.role()))
        .map(|(text, plan)| row![masked_statement(&text), plan.parameters.len() as i64, count(plan.hits())])
        .collect())
}

fn memory(session: &mut Session) -> Result<Vec<Row>> {
    let (used, parts) = memory_in_use(&session.shared);
    let [tables, indexes, streams, views, other] = parts.map(count);
    Ok(vec![row![memory_limit(&session.shared), count(used), tables, indexes, streams, views, other]])
}

/// In all, and for tables, indexes, streams, live views and the rest. That is what running statements, and
/// transactions that are not yet committed, have taken.
pub fn memory_in_use(shared: &Shared) -> (u64, [u64; 5]) {
    let [mut tables, mut indexes, mut streams, mut views] = [0; 4];
    let catalogs = shared.homes.catalogs();
    for object in catalogs.iter().flat_map(|catalog| catalog.objects()) {
        let crate::catalog::Object::Relation(Relation { table, .. }) = object else { continue };
        let Some(sizes) = shared.store.table(TableId(table.id.0)).map(|stored| stored.statistics()) else {
            continue;
        };
        let keeper = table.matcher().and_then(|matcher| shared.pipes.get(matcher.keeper));
        indexes += sizes.index_bytes + keeper.map_or(0, |post| post.shelf.bytes() as u64);
        match table.kind {
            TableKind::Stream { .. } => streams += sizes.memory_bytes,
            TableKind::LiveView(_) => {
                let operators = shared.views.status(table.id).map_or(0, |status| status.memory_bytes as u64);
                views += sizes.memory_bytes + operators + hidden_counts(shared, table).0;
            }
            _ => tables += sizes.memory_bytes,
        }
    }
    let used = shared.budget.used() as u64;
    (used, [tables, indexes, streams, views, used.saturating_sub(tables + indexes + streams + views)])
}

pub fn memory_limit(shared: &Shared) -> Option<i64> {
    i64::try_from(shared.budget.limit()).ok()
}

/// The users' relations of a kind, each with its committed storage.
fn stored(
    session: &Session,
    is_wanted: fn(&TableKind) -> bool,
) -> impl Iterator<Item = (&Relation, Option<weir_storage::Table>)> {
    let relations = session.context.catalog.relations().into_iter();
    relations
        .filter(move |relation| is_wanted(&relation.table.kind) && !is_system_schema(&relation.table.schema))
        .filter(|relation| session.may_read(&relation.table))
        .map(|relation| (relation, session.shared.store.table(TableId(relation.table.id.0))))
}

pub(super) fn count(number: u64) -> i64 {
    i64::try_from(number).unwrap_or(i64::MAX)
}
