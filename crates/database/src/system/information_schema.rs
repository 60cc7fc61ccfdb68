//! Schema `information_schema`, the standard's view of the catalog. A stream shows as a table, a live view as a view.

use weir_plan::TableKind;
use weir_storage::Row;
use weir_types::Type::{Int4, Name, Text};
use weir_types::{Result, Type};

use super::{View, row};
use crate::NAME;
use crate::catalog::Relation;
use crate::session::Session;

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 130, name: "schemata", rows: schemata,
        columns: &[("catalog_name", Name), ("schema_name", Name), ("schema_owner", Name)],
    },
    View {
        id: 131, name: "tables", rows: tables,
        columns: &[("table_catalog", Name), ("table_schema", Name), ("table_name", Name), ("table_type", Text)],
    },
    View {
        id: 132, name: "columns", rows: columns,
        columns: &[
            ("table_catalog", Name), ("table_schema", Name), ("table_name", Name), ("column_name", Name),
            ("ordinal_position", Int4), ("column_default", Text), ("is_nullable", Text), ("data_type", Text),
            ("character_maximum_length", Int4), ("numeric_precision", Int4), ("numeric_scale", Int4),
        ],
    },
];

fn schemata(session: &mut Session) -> Result<Vec<Row>> {
    Ok(session.context.catalog.schemas().into_iter().map(|schema| row![NAME, &*schema.name, NAME]).collect())
}

fn tables(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Relation { table, .. }: &Relation| {
        let is_view = matches!(table.kind, TableKind::LiveView(_) | TableKind::System);
        row![NAME, &*table.schema, &*table.name, if is_view { "VIEW" } else { "BASE TABLE" }]
    };
    Ok(session.context.catalog.relations().into_iter().map(row).collect())
}

fn columns(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in session.context.catalog.relations() {
        rows.extend(table.columns[..table.width()].iter().zip(1..).map(|(column, number): (_, i32)| {
            let ty = if column.ty.element().is_some() { "ARRAY".to_owned() } else { column.ty.base().to_string() };
            let length = if let Type::Varchar(length) | Type::Char(length) = column.ty { length } else { None };
            let (precision, scale) = digits(column.ty);
            let (default, nullable) = (column.default.as_deref(), if column.not_null { "NO" } else { "YES" });
            let (schema, table, name) = (&*table.schema, &*table.name, &*column.name);
            row![NAME, schema, table, name, number, default, nullable, ty, length, precision, scale]
        }));
    }
    Ok(rows)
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
