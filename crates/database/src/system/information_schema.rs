//! Schema `information_schema`, the standard's view of the catalog. A stream shows as a table, a live view as a view.

use weir_plan::{Identity, TableKind, is_temporary};
use weir_storage::Row;
use weir_types::{Result, Type};

use super::{View, expression_text, row};
use crate::NAME;
use crate::catalog::Relation;
use crate::session::Session;

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 130, name: "schemata", rows: schemata,
        columns: "catalog_name name, schema_name name, schema_owner name",
    },
    View {
        id: 131, name: "tables", rows: tables,
        columns: "table_catalog name, table_schema name, table_name name, table_type text",
    },
    View {
        id: 132, name: "columns", rows: columns,
        columns: "table_catalog name, table_schema name, table_name name, column_name name, ordinal_position int4, \
            column_default text, is_nullable text, data_type text, character_maximum_length int4, \
            numeric_precision int4, numeric_scale int4, is_identity text, identity_generation text, \
            identity_start text, identity_increment text, identity_maximum text, identity_minimum text, \
            identity_cycle text, is_generated text, generation_expression text",
    },
];

pub fn yes_or_no(truth: bool) -> &'static str {
    if truth { "YES" } else { "NO" }
}

fn schemata(session: &mut Session) -> Result<Vec<Row>> {
    Ok(session.context.catalog.schemas().into_iter().map(|schema| row![NAME, &*schema.name, NAME]).collect())
}

fn tables(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Relation { table, .. }: &Relation| {
        let kind = match table.kind {
            _ if is_temporary(&table.schema) => "LOCAL TEMPORARY",
            TableKind::Table { .. } | TableKind::Stream { .. } => "BASE TABLE",
            _ => "VIEW",
        };
        row![NAME, &*table.schema, &*table.name, kind]
    };
    Ok(tables_and_views(session).map(row).collect())
}

fn columns(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in tables_and_views(session) {
        for (position, column) in table.visible_columns() {
            let ty = match column.ty.base() {
                ty if ty.element().is_some() => "ARRAY".to_owned(),
                ty if ty.label().is_some() => "USER-DEFINED".to_owned(),
                ty => ty.to_string(),
            };
            let length = if let Type::Varchar(length) | Type::Char(length) = column.ty.plain() { length } else { None };
            let (precision, scale) = digits(column.ty.plain());
            let default = column.default.as_ref().map(|default| expression_text(session, default)).transpose()?;
            let (default, generation) = if column.generated { (None, default) } else { (default, None) };
            let generation = row![if column.generated { "ALWAYS" } else { "NEVER" }, generation];
            let (schema, table, name) = (&*table.schema, &*table.name, &*column.name);
            let (number, nullable) = (position as i64 + 1, yes_or_no(!column.not_null));
            let plain = row![NAME, schema, table, name, number, default, nullable, ty, length, precision, scale];
            rows.push([plain, identity(session, column.identity), generation].concat().into());
        }
    }
    Ok(rows)
}

/// The last part of a column's row.
fn identity(session: &Session, identity: Option<Identity>) -> Row {
    let sequence = identity.and_then(|identity| session.context.catalog.sequence(identity.sequence));
    let numbers = sequence.map(|found| [found.start, found.steps.increment, found.steps.max, found.steps.min]);
    let [start, increment, max, min] = std::array::from_fn(|place| numbers.map(|numbers| numbers[place].to_string()));
    let generation = identity.map(|identity| if identity.always { "ALWAYS" } else { "BY DEFAULT" });
    let cycles = yes_or_no(sequence.is_some_and(|found| found.steps.cycles));
    row![yes_or_no(identity.is_some()), generation, start, increment, max, min, cycles]
}

fn tables_and_views(session: &Session) -> impl Iterator<Item = &Relation> {
    session.context.catalog.relations().into_iter().filter(|Relation { table, sequence, .. }| {
        sequence.is_none()
            && !matches!(table.kind, TableKind::Materialized { .. })
            && !session.context.is_foreign(&table.schema)
    })
}

/// In bits, but for `numeric`.
fn digits(ty: Type) -> (Option<i32>, Option<i32>) {
    match ty {
        Type::Int2 | Type::Int4 | Type::Int8 => (Some(i32::from(ty.wire_size()) * 8), Some(0)),
        Type::Float4 => (Some(24), None),
        Type::Float8 => (Some(53), None),
        Type::Numeric(Some(digits)) => (Some(digits.precision.into()), Some(digits.scale.into())),
        _ => (None, None),
    }
}
