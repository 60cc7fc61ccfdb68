//! The views of indexes in `pg_catalog`.

use weir_plan::{Index, IndexKey, IndexKind, Table};
use weir_storage::Row;
use weir_types::{Result, Type};

use super::attributes::index_columns;
use super::operators::{class_oid, collation_oid};
use super::types::Layout;
use super::{Tree, View, Writer, row, tables, vector};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 2610, name: "pg_index", rows: pg_index,
        columns: "indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool, \
            indnullsnotdistinct bool, indisprimary bool, indisexclusion bool, indimmediate bool, indisclustered bool, \
            indisvalid bool = t, indcheckxmin bool = f, indisready bool = t, indislive bool = t, indisreplident bool, \
            indkey int2vector, indcollation oidvector, indclass oidvector, indoption int2vector, \
            indexprs pg_node_tree, indpred pg_node_tree",
    },
    View {
        id: 12043, name: "pg_indexes", rows: pg_indexes,
        columns: "schemaname name, tablename name, indexname name, tablespace name = NULL, indexdef text",
    },
];

fn pg_index(session: &mut Session) -> Result<Vec<Row>> {
    let all = tables(&session.context.catalog).flat_map(|table| table.indexes.iter().map(move |index| (table, index)));
    all.map(|(table, index)| index_row(session, table, index)).collect()
}

fn index_row(session: &Session, table: &Table, index: &Index) -> Result<Row> {
    let columns = index.keys.iter().map(IndexKey::column).chain(index.include.iter().copied().map(Some));
    let numbers: Vec<_> = columns.map(|column| column.map_or(0, |position| position as i64 + 1)).collect();
    let types: Vec<_> = index_columns(session, table, index)?[..index.keys.len()].iter().map(|it| it.ty).collect();
    let collations = vector(types.iter().enumerate().map(|(at, ty)| {
        let of_column = || table.columns[index.keys[at].column()?].hint("collation");
        collation_oid(index.key_traits(at).collation.as_deref().or_else(of_column)).unwrap_or(Layout::of(*ty).collation)
    }));
    let class = |(at, ty): (usize, &Type)| class_oid(index.traits.method, index.key_traits(at).class.as_deref(), *ty);
    let classes = vector(types.iter().enumerate().map(class));
    let flags = |key: &IndexKey| i64::from(key.direction.descending) + 2 * i64::from(key.direction.nulls_first);
    let expressions = index.columns().is_none().then_some(Tree::IndexKeys(index.id));
    let predicate = index.predicate.as_ref().map(|_| Tree::IndexPredicate(index.id));
    Ok(row! {
        index.id.0, table.id.0, numbers.len() as i64, types.len() as i64, index.is_unique(), index.nulls_not_distinct,
        index.kind == IndexKind::PrimaryKey, index.kind == IndexKind::Exclusion, !index.timing.is_deferrable(),
        index.traits.clustered, index.traits.replica_identity, vector(numbers),
        collations, classes, vector(index.keys.iter().map(flags)), expressions, predicate,
    })
}

fn pg_indexes(session: &mut Session) -> Result<Vec<Row>> {
    let (writer, relations) = (Writer::of(session), session.context.catalog.relations());
    let all = relations.iter().flat_map(|it| it.table.indexes.iter().map(|index| (&it.table, index)));
    all.map(|(table, index)| Ok(row![&*table.schema, &*table.name, &*index.name, writer.index(table, index)?]))
        .collect()
}
