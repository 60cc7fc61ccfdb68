//! `pg_attribute` and `pg_attrdef`: the columns of relations, indexes and composite types, and their defaults.

use weir_plan::{ANONYMOUS, Index, KeyValue, ObjectId, Table, TableColumn, output_name};
use weir_storage::Row;
use weir_types::{Result, Type, Value};

use super::declaration::is_catalog_table;
use super::types::Layout;
use super::{Tree, View, composites, rights, row, tables};
use crate::session::Session;

/// The number that PostgreSQL gives `tableoid`.
const TABLE_OID: i64 = -6;
/// More than a table has columns.
const DEFAULTS_PER_TABLE: u64 = 1601;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 1249, name: "pg_attribute", rows: attributes,
        columns: "attrelid oid, attname name, atttypid oid, attstattarget int4, attlen int2, attnum int2, \
            attndims int4, attcacheoff int4 = -1, atttypmod int4, attbyval bool, attalign char, attstorage char, \
            attcompression char, attnotnull bool, atthasdef bool, atthasmissing bool = f, attidentity char, \
            attgenerated char, attisdropped bool, attislocal bool = t, attinhcount int4 = 0, attcollation oid, \
            attacl aclitem[], attoptions text[], attfdwoptions text[] = NULL, attmissingval text[] = NULL",
    },
    View {
        id: 2604, name: "pg_attrdef", rows: defaults,
        columns: "oid oid, adrelid oid, adnum int2, adbin pg_node_tree",
    },
];

/// A default has no id of its own. This one stays the same, and is positive as an `integer` too.
pub fn default_oid(table: ObjectId, position: usize) -> u32 {
    ((u64::from(table.0) * DEFAULTS_PER_TABLE + position as u64) % (1 << 31)) as u32
}

/// The keys and the included columns, under the names that PostgreSQL gives them.
pub fn index_columns(session: &Session, table: &Table, index: &Index) -> Result<Vec<TableColumn>> {
    let has_expressions = index.columns().is_none();
    let bound = has_expressions.then(|| session.bind(&[], |env| weir_plan::plan_index(table, index, env)));
    let bound = bound.transpose()?.map(|bound| bound.keys).unwrap_or_default();
    let plain = |position: usize| {
        let column = &table.columns[position];
        TableColumn::new(&column.name, column.ty)
    };
    let keys = index.keys.iter().enumerate().map(|(place, key)| match &key.value {
        KeyValue::Column(position) => plain(*position),
        KeyValue::Expr(expr) => TableColumn::new(key_name(&expr.sql), bound[place].ty()),
    });
    let mut columns: Vec<TableColumn> = Vec::new();
    for mut column in keys.chain(index.include.iter().copied().map(plain)) {
        let (stem, mut count) = (column.name.clone(), 0);
        while columns.iter().any(|earlier| earlier.name == column.name) {
            count += 1;
            column.name = format!("{stem}{count}");
        }
        columns.push(column);
    }
    Ok(columns)
}

/// A stream's hidden columns have negative numbers, as PostgreSQL's system columns do.
fn attributes(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let mut rows = Vec::new();
    for table in tables(catalog) {
        let (width, is_catalog) = (table.width() as i64, is_catalog_table(table));
        for (position, column) in table.columns.iter().enumerate() {
            let number = match position as i64 + 1 {
                _ if column.hidden && is_catalog => TABLE_OID,
                number if column.hidden => width - number,
                number => number,
            };
            let not_null = column.not_null || (is_catalog && column.ty.wire_size() > 0);
            // pg_dump would grant it on a plain table, which has no such column.
            let is_listed = !(column.hidden && table.is_stream());
            let acl = if is_listed { rights::column_acl(catalog, table.id, position) } else { Value::Null };
            rows.push(attribute(table.id, number, column, not_null, acl));
        }
        for index in &table.indexes {
            let columns = (1..).zip(index_columns(session, table, index)?);
            rows.extend(columns.map(|(number, column)| attribute(index.id, number, &column, false, Value::Null)));
        }
    }
    for (defined, fields) in composites(catalog) {
        rows.extend((1..).zip(fields).map(|(number, field)| {
            attribute(defined.id(), number, &TableColumn::new(&field.name, field.ty), false, Value::Null)
        }));
    }
    Ok(rows)
}

fn attribute(relation: ObjectId, number: i64, column: &TableColumn, not_null: bool, acl: Value) -> Row {
    let (ty, layout) = (column.ty, Layout::of(column.ty));
    let identity = column.identity.map_or("", |identity| if identity.always { "a" } else { "d" });
    let (name, oid): (Value, _) = match column.dropped {
        true => (format!("........pg.dropped.{number}........").into(), 0),
        false => ((&*column.name).into(), ty.oid()),
    };
    let target = column.hint("statistics").and_then(|target| target.parse().ok());
    let target: i32 = target.unwrap_or(if column.dropped || column.hidden { 0 } else { -1 });
    let storage =
        column.hint("storage").map_or(layout.storage, |name| if name == "extended" { "x" } else { &name[..1] });
    let compression = column.hint("compression").map_or("", |name| &name[..1]);
    let collation = super::operators::collation_oid(column.hint("collation")).unwrap_or(layout.collation);
    let options = column.hints.iter().filter(|(name, _)| name.starts_with("n_distinct"));
    let options = super::list(options.map(|(name, value)| format!("{name}={value}")));
    row! {
        relation.0, name, oid, target, layout.length, number, i32::from(matches!(ty, Type::Array(_))), ty.modifier(),
        layout.is_by_value, layout.alignment, storage, compression, not_null, column.default.is_some(), identity,
        if column.generated { "s" } else { "" }, column.dropped, collation, acl, options,
    }
}

fn defaults(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for table in tables(&session.context.catalog) {
        for (position, column) in table.visible_columns() {
            if column.default.is_some() {
                let tree = Tree::Default(table.id, position);
                rows.push(row![default_oid(table.id, position), table.id.0, position as i64 + 1, tree]);
            }
        }
    }
    Ok(rows)
}

fn key_name(sql: &str) -> String {
    let parsed = weir_parser::parse_expression(sql).ok();
    parsed.as_ref().and_then(output_name).filter(|name| *name != ANONYMOUS).unwrap_or("expr").to_owned()
}
