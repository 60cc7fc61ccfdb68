//! Schema `pg_catalog`: PostgreSQL's catalog tables, with those of their columns that have a meaning in Weir.
//!
//! A column of PostgreSQL's one-byte type `"char"` is text here, an `int2vector` is a `smallint[]`, and an expression
//! tree is its SQL.

use weir_plan::{Index, TableKind};
use weir_storage::{Row, TableId};
use weir_types::{Result, Value};

use super::{View, expression_text, none, row};
use crate::NAME;
use crate::catalog::{Relation, SUPERUSER};
use crate::session::Session;
use crate::settings::{DEFINITIONS, Syntax, milliseconds};

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 1259, name: "pg_class", rows: classes,
        columns: "oid oid, relname name, relnamespace oid, relowner oid, reltuples float4, relhasindex bool, \
            relpersistence text, relkind text, relnatts int2, relchecks int2, relispartition bool, \
            reloptions text[]",
    },
    View {
        id: 2615, name: "pg_namespace", rows: namespaces,
        columns: "oid oid, nspname name, nspowner oid",
    },
    View {
        id: 1249, name: "pg_attribute", rows: attributes,
        columns: "attrelid oid, attname name, atttypid oid, attlen int2, attnum int2, atttypmod int4, attnotnull bool, \
            atthasdef bool, attidentity text, attgenerated text, attisdropped bool",
    },
    View {
        id: 2604, name: "pg_attrdef", rows: defaults,
        columns: "adrelid oid, adnum int2, adbin text",
    },
    // No table is partitioned or inherits.
    View {
        id: 3350, name: "pg_partitioned_table", rows: none,
        columns: "partrelid oid, partstrat text, partnatts int2, partdefid oid",
    },
    View {
        id: 2611, name: "pg_inherits", rows: none,
        columns: "inhrelid oid, inhparent oid, inhseqno int4, inhdetachpending bool",
    },
    View {
        id: 12033, name: "pg_tables", rows: tables,
        columns: "schemaname name, tablename name, tableowner name, hasindexes bool",
    },
    View {
        id: 12104, name: "pg_settings", rows: settings,
        columns: "name text, setting text, unit text, short_desc text, vartype text, boot_val text, reset_val text",
    },
    View {
        id: 12095, name: "pg_prepared_statements", rows: prepared_statements,
        columns: "name text, statement text, parameter_types text[]",
    },
];

fn classes(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let mut rows = Vec::new();
    for Relation { table, options, sequence, .. } in catalog.relations() {
        let (schema, owner) = (catalog.schema(&table.schema).map(|id| id.0), SUPERUSER.0);
        let size = session.shared.store.table(TableId(table.id.0)).map_or(-1.0, |stored| stored.rows() as f32);
        let (kind, unlogged) = match (&table.kind, sequence) {
            (_, Some(sequence)) => ("S", sequence.unlogged),
            (TableKind::Table { unlogged } | TableKind::Stream { unlogged }, _) => ("r", *unlogged),
            (TableKind::LiveView(_) | TableKind::View { .. } | TableKind::System, _) => ("v", false),
            (TableKind::Materialized { .. }, _) => ("m", false),
        };
        let options: Vec<_> = options.iter().map(|(name, value)| Value::from(format!("{name}={value}"))).collect();
        let (options, indexed) = (Some(options).filter(|options| !options.is_empty()), !table.indexes.is_empty());
        let (id, name, persistence) = (table.id.0, &*table.name, if unlogged { "u" } else { "p" });
        let persistence = if weir_plan::is_temporary(&table.schema) { "t" } else { persistence };
        let (width, checks) = (table.width() as i64, table.checks.len() as i64);
        rows.push(row![id, name, schema, owner, size, indexed, persistence, kind, width, checks, false, options]);
        rows.extend(table.indexes.iter().map(|Index { id, name, keys, include, .. }| {
            let width = (keys.len() + include.len()) as i64;
            row![id.0, &**name, schema, owner, size, false, persistence, "i", width, 0, false, Value::Null]
        }));
    }
    Ok(rows)
}

fn namespaces(session: &mut Session) -> Result<Vec<Row>> {
    let schemas = session.context.catalog.schemas();
    Ok(schemas.into_iter().map(|schema| row![schema.id.0, &*schema.name, SUPERUSER.0]).collect())
}

/// A stream's hidden columns have negative numbers, as PostgreSQL's system columns do.
fn attributes(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in session.context.catalog.relations() {
        let width = table.width() as i64;
        rows.extend(table.columns.iter().zip(1..).map(|(column, number): (_, i64)| {
            let (ty, number) = (column.ty, if column.hidden { width - number } else { number });
            let (name, has_default, dropped) = (&*column.name, column.default.is_some(), column.dropped);
            let generated = if column.generated { "s" } else { "" };
            let identity = column.identity.map_or("", |identity| if identity.always { "a" } else { "d" });
            let (oid, size, modifier) = (if dropped { 0 } else { ty.oid() }, ty.wire_size(), ty.modifier());
            row![
                table.id.0,
                name,
                oid,
                size,
                number,
                modifier,
                column.not_null,
                has_default,
                identity,
                generated,
                dropped
            ]
        }));
    }
    Ok(rows)
}

fn defaults(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in session.context.catalog.relations() {
        for (position, column) in table.visible_columns() {
            if let Some(default) = &column.default {
                rows.push(row![table.id.0, position as i64 + 1, expression_text(session, default)?]);
            }
        }
    }
    Ok(rows)
}

fn tables(session: &mut Session) -> Result<Vec<Row>> {
    let tables = session.context.catalog.relations().into_iter().map(|relation| &relation.table);
    let tables = tables.filter(|table| matches!(table.kind, TableKind::Table { .. } | TableKind::Stream { .. }));
    Ok(tables.map(|table| row![&*table.schema, &*table.name, NAME, !table.indexes.is_empty()]).collect())
}

fn settings(session: &mut Session) -> Result<Vec<Row>> {
    let settings = session.settings();
    let rows = DEFINITIONS.iter().map(|definition| {
        let unit = (definition.syntax == Syntax::Milliseconds).then_some("ms");
        let in_unit =
            |text: &str| unit.and_then(|_| milliseconds(text)).map_or(text.to_owned(), |count| count.to_string());
        let [value, default, initial] =
            [settings.value(definition.name), definition.default, settings.initial(definition)].map(in_unit);
        row![definition.name, value, unit, definition.description, definition.syntax.type_name(), default, initial]
    });
    Ok(rows.collect())
}

fn prepared_statements(session: &mut Session) -> Result<Vec<Row>> {
    let named = session.statements.iter().filter(|(name, _)| !name.is_empty());
    let rows = named.map(|(name, prepared)| {
        let types: Vec<_> = prepared.description.parameters.iter().map(|ty| Value::from(ty.to_string())).collect();
        row![&**name, &*prepared.text, types]
    });
    Ok(rows.collect())
}
