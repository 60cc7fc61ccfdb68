//! The views of indexes in `pg_catalog`.

use weir_parser::ast::ExprKind;
use weir_parser::{parse_expression, quote_identifier};
use weir_plan::{Direction, Index, IndexKey, IndexKind, KeyValue, StoredExpr, Table};
use weir_storage::Row;
use weir_types::Result;

use super::attributes::index_columns;
use super::operators::default_class;
use super::types::Layout;
use super::{View, row, tables, vector};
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
        id: 12043, name: "pg_indexes", rows: |session| each_index(session, pg_indexes),
        columns: "schemaname name, tablename name, indexname name, tablespace name = NULL, indexdef text",
    },
];

fn each_index(session: &Session, row: fn(&Table, &Index) -> Row) -> Result<Vec<Row>> {
    let tables = session.context.catalog.relations().into_iter().map(|relation| &relation.table);
    Ok(tables.flat_map(|table| table.indexes.iter().map(|index| row(table, index))).collect())
}

fn pg_index(session: &mut Session) -> Result<Vec<Row>> {
    let all = tables(&session.context.catalog).flat_map(|table| table.indexes.iter().map(move |index| (table, index)));
    all.map(|(table, index)| index_row(session, table, index)).collect()
}

fn index_row(session: &Session, table: &Table, index: &Index) -> Result<Row> {
    let columns = index.keys.iter().map(IndexKey::column).chain(index.include.iter().copied().map(Some));
    let numbers: Vec<_> = columns.map(|column| column.map_or(0, |position| position as i64 + 1)).collect();
    let types: Vec<_> = index_columns(session, table, index)?[..index.keys.len()].iter().map(|it| it.ty).collect();
    let collations = vector(types.iter().map(|ty| Layout::of(*ty).collation));
    let classes = vector(types.iter().copied().map(default_class));
    let flags = |key: &IndexKey| i64::from(key.direction.descending) + 2 * i64::from(key.direction.nulls_first);
    let texts =
        index.keys.iter().filter_map(|key| if let KeyValue::Expr(expr) = &key.value { Some(&*expr.sql) } else { None });
    let expressions = Some(texts.collect::<Vec<_>>().join(", ")).filter(|joined| !joined.is_empty());
    let predicate = index.predicate.as_ref().map(|expr| &*expr.sql);
    Ok(row! {
        index.id.0, table.id.0, numbers.len() as i64, types.len() as i64, index.is_unique(), index.nulls_not_distinct,
        index.kind == IndexKind::PrimaryKey, false, !index.timing.is_deferrable(), false, false, vector(numbers),
        collations, classes, vector(index.keys.iter().map(flags)), expressions, predicate,
    })
}

fn pg_indexes(table: &Table, index: &Index) -> Row {
    let column = |position: &usize| quote_identifier(&table.columns[*position].name);
    let key = |key: &IndexKey| match &key.value {
        KeyValue::Column(position) => format!("{}{}", column(position), order(key.direction)),
        KeyValue::Expr(expr) => match enclosed(expr) {
            (text, true) => format!("{text}{}", order(key.direction)),
            (text, false) => format!("({text}){}", order(key.direction)),
        },
    };
    let [name, schema, relation] = [&index.name, &table.schema, &table.name].map(|name| quote_identifier(name));
    let (unique, keys) = (if index.is_unique() { "UNIQUE " } else { "" }, Vec::from_iter(index.keys.iter().map(key)));
    let mut text = format!("CREATE {unique}INDEX {name} ON {schema}.{relation} USING btree ({})", keys.join(", "));
    if !index.include.is_empty() {
        text += &format!(" INCLUDE ({})", Vec::from_iter(index.include.iter().map(column)).join(", "));
    }
    if index.nulls_not_distinct {
        text += " NULLS NOT DISTINCT";
    }
    if let Some(predicate) = &index.predicate {
        text += &format!(" WHERE {}", enclosed(predicate).0);
    }
    row![&*table.schema, &*table.name, &*index.name, text]
}

/// In one pair of parentheses, unless it is a column or a call by name. Also says whether it is.
fn enclosed(expr: &StoredExpr) -> (String, bool) {
    let inner = expr.sql.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let text = inner.filter(|inner| parse_expression(inner).is_ok()).unwrap_or(&expr.sql);
    let is_bare = parse_expression(text).is_ok_and(|parsed| match parsed.kind {
        ExprKind::Column(_) => true,
        ExprKind::Call(_) | ExprKind::Coalesce(_) => parsed.position == 0,
        _ => false,
    });
    (if is_bare { text.to_owned() } else { format!("({text})") }, is_bare)
}

fn order(Direction { descending, nulls_first }: Direction) -> &'static str {
    match (descending, nulls_first) {
        (false, false) => "",
        (false, true) => " NULLS FIRST",
        (true, true) => " DESC",
        (true, false) => " DESC NULLS LAST",
    }
}
