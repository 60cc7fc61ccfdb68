//! The system views. Each is a name, columns and a function that computes its rows, and is scanned like any table, so
//! clients' catalog queries run as the SQL that they are.

mod connections;
mod constraints;
mod indexes;
mod information_schema;
mod pg_catalog;
mod sequences;
mod sys;
mod types;
mod views;

pub use views::view_text;
use weir_plan::{ObjectId, StoredExpr, Table, TableColumn, TableKind};
use weir_storage::Row;
use weir_types::{Error, Result, Type};

use crate::catalog::{INFORMATION_SCHEMA, Object, PG_CATALOG, Relation, SYS, Schema};
use crate::session::Session;
use crate::stack;

struct View {
    /// PostgreSQL's oid, where that is fixed. All are below the first id that storage gives.
    id: u32,
    name: &'static str,
    columns: &'static [(&'static str, Type)],
    rows: fn(&mut Session) -> Result<Vec<Row>>,
}

static SCHEMAS: [(ObjectId, &str, &[&[View]]); 3] = [
    (
        PG_CATALOG,
        "pg_catalog",
        &[
            pg_catalog::VIEWS,
            indexes::OF_PG_CATALOG,
            constraints::OF_PG_CATALOG,
            sequences::OF_PG_CATALOG,
            views::OF_PG_CATALOG,
            connections::OF_PG_CATALOG,
            types::OF_PG_CATALOG,
        ],
    ),
    (SYS, "sys", &[sys::VIEWS]),
    (
        INFORMATION_SCHEMA,
        "information_schema",
        &[
            information_schema::VIEWS,
            constraints::OF_INFORMATION_SCHEMA,
            sequences::OF_INFORMATION_SCHEMA,
            views::OF_INFORMATION_SCHEMA,
        ],
    ),
];

/// The schemas and relations that every database has. They are never stored.
pub fn objects() -> Vec<Object> {
    let mut objects = vec![Relation::new(weir_stream::rejects_table(), Vec::new()).into()];
    for (id, schema, views) in SCHEMAS {
        objects.push(Object::Schema(Schema { id, name: schema.to_owned() }));
        objects
            .extend(views.iter().copied().flatten().map(|view| Relation::new(view.table(schema), Vec::new()).into()));
    }
    objects
}

pub fn rows(session: &mut Session, table: &Table) -> Result<Vec<Row>> {
    if session.context.catalog.sequence(table.id).is_some() {
        return Ok(vec![sequences::own_row(session, table.id)?]);
    }
    let view = SCHEMAS.iter().flat_map(|(_, _, views)| *views).copied().flatten().find(|view| view.id == table.id.0);
    (view.ok_or_else(|| Error::internal(format!("{} is not a system view", table.name)))?.rows)(session)
}

/// An expression's text, with each sequence in it under its present name.
fn expression_text(session: &Session, expr: &StoredExpr) -> Result<String> {
    let mut shown = expr.clone();
    for Relation { table, .. } in expr.sequences.iter().filter_map(|(_, id)| session.context.catalog.relation(*id)) {
        stack::deep(|| shown.rename_sequence(table.id, &session.sql_name(&table.schema, &table.name)))?;
    }
    Ok(shown.sql)
}

impl View {
    fn table(&self, schema: &str) -> Table {
        let columns = self.columns.iter().map(|(name, ty)| TableColumn::new(*name, *ty)).collect();
        Table::new(ObjectId(self.id), schema.to_owned(), self.name.to_owned(), TableKind::System, columns)
    }
}

/// A row of whatever converts to values.
macro_rules! row {
    ($($value:expr),+ $(,)?) => {
        weir_storage::Row::from([$(weir_types::Value::from($value)),+])
    };
}
use row;
