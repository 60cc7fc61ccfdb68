//! The system views. Each is a name, columns and a function that computes its rows, and is scanned like any table, so
//! clients' catalog queries run as the SQL that they are.

mod information_schema;
mod pg_catalog;
mod sys;

use weir_plan::{ObjectId, Table, TableColumn, TableKind};
use weir_storage::Row;
use weir_types::{Error, Result, Type};

use crate::catalog::{INFORMATION_SCHEMA, Object, PG_CATALOG, Relation, SYS, Schema};
use crate::session::Session;

struct View {
    /// PostgreSQL's oid, where that is fixed. All are below the first id that storage gives.
    id: u32,
    name: &'static str,
    columns: &'static [(&'static str, Type)],
    rows: fn(&mut Session) -> Result<Vec<Row>>,
}

static SCHEMAS: [(ObjectId, &str, &[View]); 3] = [
    (PG_CATALOG, "pg_catalog", pg_catalog::VIEWS),
    (SYS, "sys", sys::VIEWS),
    (INFORMATION_SCHEMA, "information_schema", information_schema::VIEWS),
];

/// The schemas and relations that every database has. They are never stored.
pub fn objects() -> Vec<Object> {
    let mut objects = vec![Relation::new(weir_stream::rejects_table(), Vec::new()).into()];
    for (id, schema, views) in SCHEMAS {
        objects.push(Object::Schema(Schema { id, name: schema.to_owned() }));
        objects.extend(views.iter().map(|view| Relation::new(view.table(schema), Vec::new()).into()));
    }
    objects
}

pub fn rows(session: &mut Session, table: &Table) -> Result<Vec<Row>> {
    let view = SCHEMAS.iter().flat_map(|(_, _, views)| *views).find(|view| view.id == table.id.0);
    (view.ok_or_else(|| Error::internal(format!("{} is not a system view", table.name)))?.rows)(session)
}

impl View {
    fn table(&self, schema: &str) -> Table {
        Table {
            id: ObjectId(self.id),
            schema: schema.to_owned(),
            name: self.name.to_owned(),
            kind: TableKind::System,
            columns: self.columns.iter().map(|(name, ty)| TableColumn::new(*name, *ty)).collect(),
            indexes: Vec::new(),
        }
    }
}

/// A row of whatever converts to values.
macro_rules! row {
    ($($value:expr),+ $(,)?) => {
        weir_storage::Row::from([$(weir_types::Value::from($value)),+])
    };
}
use row;
