//! The views of indexes in `pg_catalog`.

use weir_parser::ast::ExprKind;
use weir_parser::{parse_expression, quote_identifier};
use weir_plan::{Direction, Index, IndexKey, IndexKind, KeyValue, StoredExpr, Table};
use weir_storage::Row;
use weir_types::{Result, Value};

use super::{View, row, vector};
use crate::session::Session;
use crate::stack;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 2610, name: "pg_index", rows: |session| each_index(session, pg_index),
        columns: "indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool, \
            indnullsnotdistinct bool, indisprimary bool, indimmediate bool, indisvalid bool, indkey int2vector, \
            indoption int2vector, indexprs text, indpred text",
    },
    View {
        id: 12043, name: "pg_indexes", rows: |session| stack::deep(|| each_index(session, pg_indexes)),
        columns: "schemaname name, tablename name, indexname name, indexdef text",
    },
];

fn each_index(session: &Session, row: fn(&Table, &Index) -> Row) -> Result<Vec<Row>> {
    let tables = session.context.catalog.relations().into_iter().map(|relation| &relation.table);
    Ok(tables.flat_map(|table| table.indexes.iter().map(|index| row(table, index))).collect())
}

fn pg_index(table: &Table, index: &Index) -> Row {
    let columns = index.keys.iter().map(IndexKey::column).chain(index.include.iter().copied().map(Some));
    let numbers: Vec<_> = columns.map(|column| Value::from(column.map_or(0, |position| position as i64 + 1))).collect();
    let flags = |key: &IndexKey| i64::from(key.direction.descending) + 2 * i64::from(key.direction.nulls_first);
    let options: Vec<_> = index.keys.iter().map(flags).map(Value::from).collect();
    let texts =
        index.keys.iter().filter_map(|key| if let KeyValue::Expr(expr) = &key.value { Some(&*expr.sql) } else { None });
    let expressions = Some(texts.collect::<Vec<_>>().join(", ")).filter(|joined| !joined.is_empty());
    let (width, keys, predicate) =
        (numbers.len() as i64, options.len() as i64, index.predicate.as_ref().map(|expr| &*expr.sql));
    let (primary, immediate) = (index.kind == IndexKind::PrimaryKey, !index.timing.is_deferrable());
    row![
        index.id.0,
        table.id.0,
        width,
        keys,
        index.is_unique(),
        index.nulls_not_distinct,
        primary,
        immediate,
        true,
        vector(numbers),
        vector(options),
        expressions,
        predicate
    ]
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
