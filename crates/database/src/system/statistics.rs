//! The views of statistics. A counter that Weir does not keep, such as that of scans, is null.

use weir_plan::{Table, TableKind};
use weir_storage::{Row, TableId};
use weir_types::Result;

use super::relations::kind_of;
use super::{View, rights, row};
use crate::catalog::is_system_schema;
use crate::session::Session;

const OF_TABLES: &str = "relid oid, schemaname name, relname name, seq_scan int8 = NULL, seq_tup_read int8 = NULL, \
    idx_scan int8 = NULL, idx_tup_fetch int8 = NULL, n_tup_ins int8, n_tup_upd int8, n_tup_del int8, \
    n_tup_hot_upd int8 = NULL, n_live_tup int8, n_dead_tup int8 = NULL, n_mod_since_analyze int8 = NULL, \
    n_ins_since_vacuum int8 = NULL, last_vacuum timestamptz = NULL, last_autovacuum timestamptz = NULL, \
    last_analyze timestamptz = NULL, last_autoanalyze timestamptz = NULL, vacuum_count int8 = NULL, \
    autovacuum_count int8 = NULL, analyze_count int8 = NULL, autoanalyze_count int8 = NULL";
const OF_TRANSACTION: &str = "relid oid, schemaname name, relname name, seq_scan int8 = NULL, \
    seq_tup_read int8 = NULL, idx_scan int8 = NULL, idx_tup_fetch int8 = NULL, n_tup_ins int8, n_tup_upd int8, \
    n_tup_del int8, n_tup_hot_upd int8 = NULL";
const OF_INDEXES: &str = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, \
    idx_scan int8 = NULL, idx_tup_read int8 = NULL, idx_tup_fetch int8 = NULL";
// No query reads a block from the disk.
const IO_OF_TABLES: &str = "relid oid, schemaname name, relname name, heap_blks_read int8 = 0, \
    heap_blks_hit int8 = NULL, idx_blks_read int8 = 0, idx_blks_hit int8 = NULL, toast_blks_read int8 = NULL, \
    toast_blks_hit int8 = NULL, tidx_blks_read int8 = NULL, tidx_blks_hit int8 = NULL";
const IO_OF_INDEXES: &str = "relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, \
    idx_blks_read int8 = 0, idx_blks_hit int8 = NULL";
const IO_OF_SEQUENCES: &str = "relid oid, schemaname name, relname name, blks_read int8 = 0, blks_hit int8 = NULL";

const SYS: u8 = 1;
const USER: u8 = 2;
const ALL: u8 = SYS | USER;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View { id: 12142, name: "pg_stat_all_tables", rows: counters::<ALL>, columns: OF_TABLES },
    View { id: 12152, name: "pg_stat_sys_tables", rows: counters::<SYS>, columns: OF_TABLES },
    View { id: 12161, name: "pg_stat_user_tables", rows: counters::<USER>, columns: OF_TABLES },
    View { id: 12147, name: "pg_stat_xact_all_tables", rows: own_counters::<ALL>, columns: OF_TRANSACTION },
    View { id: 12157, name: "pg_stat_xact_sys_tables", rows: own_counters::<SYS>, columns: OF_TRANSACTION },
    View { id: 12166, name: "pg_stat_xact_user_tables", rows: own_counters::<USER>, columns: OF_TRANSACTION },
    View { id: 12183, name: "pg_stat_all_indexes", rows: indexes::<ALL>, columns: OF_INDEXES },
    View { id: 12188, name: "pg_stat_sys_indexes", rows: indexes::<SYS>, columns: OF_INDEXES },
    View { id: 12192, name: "pg_stat_user_indexes", rows: indexes::<USER>, columns: OF_INDEXES },
    View { id: 12170, name: "pg_statio_all_tables", rows: |it| names(it, ALL, "rm"), columns: IO_OF_TABLES },
    View { id: 12175, name: "pg_statio_sys_tables", rows: |it| names(it, SYS, "rm"), columns: IO_OF_TABLES },
    View { id: 12179, name: "pg_statio_user_tables", rows: |it| names(it, USER, "rm"), columns: IO_OF_TABLES },
    View { id: 12196, name: "pg_statio_all_indexes", rows: indexes::<ALL>, columns: IO_OF_INDEXES },
    View { id: 12201, name: "pg_statio_sys_indexes", rows: indexes::<SYS>, columns: IO_OF_INDEXES },
    View { id: 12205, name: "pg_statio_user_indexes", rows: indexes::<USER>, columns: IO_OF_INDEXES },
    View { id: 12209, name: "pg_statio_all_sequences", rows: |it| names(it, ALL, "S"), columns: IO_OF_SEQUENCES },
    View { id: 12214, name: "pg_statio_sys_sequences", rows: |it| names(it, SYS, "S"), columns: IO_OF_SEQUENCES },
    View { id: 12218, name: "pg_statio_user_sequences", rows: |it| names(it, USER, "S"), columns: IO_OF_SEQUENCES },
    View {
        id: 12053, name: "pg_stats", rows: pg_stats,
        columns: "schemaname name, tablename name, attname name, inherited bool = f, null_frac float4, avg_width int4, \
            n_distinct float4, most_common_vals text[] = NULL, most_common_freqs float4[] = NULL, \
            histogram_bounds text[] = NULL, correlation float4 = NULL, most_common_elems text[] = NULL, \
            most_common_elem_freqs float4[] = NULL, elem_count_histogram float4[] = NULL",
    },
    View {
        id: 2619, name: "pg_statistic", rows: pg_statistic,
        columns: "starelid oid, staattnum int2, stainherit bool = f, stanullfrac float4, stawidth int4, \
            stadistinct float4, stakind1 int2 = 0, stakind2 int2 = 0, stakind3 int2 = 0, stakind4 int2 = 0, \
            stakind5 int2 = 0, staop1 oid = 0, staop2 oid = 0, staop3 oid = 0, staop4 oid = 0, staop5 oid = 0, \
            stacoll1 oid = 0, stacoll2 oid = 0, stacoll3 oid = 0, stacoll4 oid = 0, stacoll5 oid = 0, \
            stanumbers1 float4[] = NULL, stanumbers2 float4[] = NULL, stanumbers3 float4[] = NULL, \
            stanumbers4 float4[] = NULL, stanumbers5 float4[] = NULL, stavalues1 text[] = NULL, \
            stavalues2 text[] = NULL, stavalues3 text[] = NULL, stavalues4 text[] = NULL, stavalues5 text[] = NULL",
    },
];

fn relations<'a>(session: &'a Session, whose: u8, kinds: &'a str) -> impl Iterator<Item = &'a Table> {
    let relations = session.context.catalog.relations().into_iter();
    let tables = relations.filter(move |relation| kinds.contains(kind_of(relation))).map(|relation| &*relation.table);
    tables.filter(move |table| whose & if is_system_schema(&table.schema) { SYS } else { USER } != 0)
}

fn names(session: &Session, whose: u8, kinds: &str) -> Result<Vec<Row>> {
    Ok(relations(session, whose, kinds).map(|table| row![table.id.0, &*table.schema, &*table.name]).collect())
}

fn counters<const WHOSE: u8>(session: &mut Session) -> Result<Vec<Row>> {
    let rows = relations(session, WHOSE, "rm").map(|table| {
        let stored = session.shared.store.table(TableId(table.id.0));
        let (writes, rows) = stored.map(|stored| (stored.writes(), stored.rows())).unwrap_or_default();
        let [inserted, updated, deleted] = writes.map(|count| count as i64);
        row![table.id.0, &*table.schema, &*table.name, inserted, updated, deleted, rows as i64]
    });
    Ok(rows.collect())
}

fn own_counters<const WHOSE: u8>(session: &mut Session) -> Result<Vec<Row>> {
    let named: Vec<_> =
        relations(session, WHOSE, "rm").map(|it| (it.id.0, row![it.id.0, &*it.schema, &*it.name])).collect();
    let rows = named.into_iter().map(|(id, names)| {
        let [inserted, updated, deleted] = session.storage().writes(TableId(id)).map(|count| count as i64);
        [names, row![inserted, updated, deleted]].concat().into()
    });
    Ok(rows.collect())
}

fn indexes<const WHOSE: u8>(session: &mut Session) -> Result<Vec<Row>> {
    let rows = relations(session, WHOSE, "rm").flat_map(|table| {
        table.indexes.iter().map(|index| row![table.id.0, index.id.0, &*table.schema, &*table.name, &*index.name])
    });
    Ok(rows.collect())
}

fn pg_stats(session: &mut Session) -> Result<Vec<Row>> {
    estimates(session, |table, position| row![&*table.schema, &*table.name, &*table.columns[position].name])
}

fn pg_statistic(session: &mut Session) -> Result<Vec<Row>> {
    estimates(session, |table, position| row![table.id.0, position as i64 + 1])
}

/// What the planner knows of each column that the role may read, after what names the column.
fn estimates(session: &Session, name: fn(&Table, usize) -> Row) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for table in relations(session, USER, "rm").filter(|table| table.kind != TableKind::System) {
        let Some(stored) = session.shared.store.table(TableId(table.id.0)).filter(|it| it.rows() > 0) else { continue };
        for (position, column) in table.visible_columns() {
            session.context.interrupt.check()?;
            // A column that this transaction has added has no estimates yet.
            if let Ok(known) = stored.column_statistics(position)
                && rights::may_read_column(session, table.id, position)
            {
                // A count that grows with the table is given as a negative share of it.
                let share = known.distinct / stored.rows() as f64;
                let distinct = if share > 0.1 { -share } else { known.distinct.round() };
                let numbers = row![known.null_fraction as f32, column.ty.wire_size().max(0), distinct as f32];
                rows.push([name(table, position), numbers].concat().into());
            }
        }
    }
    Ok(rows)
}
