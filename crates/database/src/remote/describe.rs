//! What another database says of a table. It is asked for each statement, so a change there is never missed.

use std::sync::Arc;

use weir_functions::Context;
use weir_link::sql::{self, Client, Family, Likeness, Statement, TableName};
use weir_parser::ast::{NamedKind, ObjectName};
use weir_plan::{ObjectId, Opaque, RemoteCatalog, RemoteShape, Table, TableColumn, TableKind, Used};

use weir_types::{Error, Interrupt, Privileges, Result, Type, Value, error};

use super::sql::{Sql, sql};
use crate::catalog::{Catalog, Object};
use crate::federation::Linked;
use crate::session::Session;

/// What a table is taken to hold when its system has no estimate.
const LIKELY_ROWS: f64 = 100_000.0;
/// Holds the place of a column in what is selected for it. No name can have it.
const PLACE: &str = "\0";

/// A connection that the statement may use.
#[derive(Clone)]
pub struct Connected {
    pub id: ObjectId,
    pub link: Arc<Linked>,
}

/// The system behind a connection.
#[derive(Clone)]
pub struct System {
    pub linked: Connected,
    pub family: Family,
    /// Whether its order of bytes is that of UTF-8.
    pub is_utf8: bool,
}

pub struct Described {
    pub(super) system: System,
    pub(super) table: sql::Table,
    pub(super) quoted: String,
    pub(super) columns: Vec<Arc<RemoteColumn>>,
    /// What tells a locked row from the others: the primary key, or else its place. Empty if nothing does.
    pub(super) row_key: Vec<Arc<RemoteColumn>>,
}

pub struct RemoteColumn {
    pub column: sql::Column,
    pub quoted: String,
    selection: String,
}

impl RemoteCatalog for Session {
    fn describe(&self, connection: &Used, name: (&str, &str), role: Option<ObjectId>) -> Result<Option<RemoteShape>> {
        if let Some(columns) = self.recalled_table(&connection.name, name) {
            let description = Opaque(Arc::new(()));
            return Ok(Some(RemoteShape { columns, key: Vec::new(), rows: LIKELY_ROWS, description }));
        }
        let linked = self.connected(connection.id, role)?;
        let name = TableName { schema: name.0.to_owned(), name: name.1.to_owned() };
        Ok(self.describe_remote(&linked, &name)?.map(|described| RemoteShape {
            columns: described.table.columns.iter().map(|column| (column.name.clone(), column.ty)).collect(),
            key: described.table.key.clone(),
            rows: described.table.rows.unwrap_or(LIKELY_ROWS),
            description: Opaque(described),
        }))
    }
}

impl Connected {
    pub fn name(&self) -> &str {
        self.link.name()
    }

    pub fn blame(&self, error: Error) -> Error {
        self.link.blame(error)
    }
}

impl Catalog {
    /// The first of this name on the search path. A remote table's name has no room for the connection's schema, so else it
    /// is the only one in any schema that `role` may use.
    pub fn connection_on(&self, search_path: &[String], name: &str, role: Option<ObjectId>) -> Option<ObjectId> {
        let first = search_path.iter().find_map(|schema| self.named(NamedKind::Connection, schema, name));
        let may_use = |schema| role.is_none_or(|role| self.allows_in_schema(role, schema, Privileges::USAGE));
        let mut all = self.all_named(NamedKind::Connection).filter(|(_, schema, own)| *own == name && may_use(schema));
        first.or_else(|| all.next().filter(|_| all.next().is_none()).map(|(object, ..)| object)).map(Object::id)
    }
}

impl Session {
    pub(super) fn connected(&self, id: ObjectId, role: Option<ObjectId>) -> Result<Connected> {
        self.linked(id, role).map(|link| Connected { id, link })
    }

    /// `None` if the name is that of a table here. The current role must be allowed to use the connection.
    pub fn remote_name(&self, name: &ObjectName) -> Result<Option<(Connected, TableName)>> {
        let (Some(connection), Some(schema)) = (self.connection_in(name), &name.schema) else { return Ok(None) };
        let linked = self.connected(connection, None).map_err(|error| error.at(name.position))?;
        Ok(Some((linked, TableName { schema: schema.clone(), name: name.name.clone() })))
    }

    /// The connection that a name of three parts starts with, if it does.
    pub fn connection_in(&self, name: &ObjectName) -> Option<ObjectId> {
        self.connection_called(name.database.as_ref().filter(|first| *first != self.context.database())?)
    }

    pub(super) fn connection_called(&self, name: &str) -> Option<ObjectId> {
        self.context.catalog.connection_on(&self.context.search_path(true), name, Some(self.context.role()))
    }

    /// As [`Session::remote_name`], for a table that must exist.
    pub fn remote_table(&self, name: &ObjectName) -> Result<Option<Arc<Described>>> {
        let Some((linked, remote)) = self.remote_name(name)? else { return Ok(None) };
        let missing = || error!(UNDEFINED_TABLE, "relation \"{name}\" does not exist").at(name.position);
        self.describe_remote(&linked, &remote)?.ok_or_else(missing).map(Some)
    }

    pub fn describe_remote(&self, linked: &Connected, name: &TableName) -> Result<Option<Arc<Described>>> {
        self.check_confined_command("a statement on a remote table")?;
        if self.stage.is_some() {
            return Err(weir_plan::remote_in_dataflow());
        }
        let (transactions, interrupt) = (self.remote_transactions(), &self.context.interrupt);
        transactions.described((linked.id, name), self.context.statement_time, || {
            let channel = transactions.any_channel(linked, interrupt)?;
            channel.call(interrupt, |client| Described::new(linked, client, name, interrupt))
        })
    }
}

impl Described {
    fn new(
        linked: &Connected,
        client: &mut dyn Client,
        name: &TableName,
        interrupt: &Interrupt,
    ) -> Result<Option<Described>> {
        let Some(table) = client.describe(name, interrupt)? else { return Ok(None) };
        let family = client.dialect().family();
        let is_collated = table.columns.iter().any(|column| column.likeness < Likeness::Exact);
        let is_utf8 = family != Family::Postgres || !is_collated || {
            let encoding = client.rows(&Statement::plain("SHOW server_encoding"), &[Type::Text], interrupt)?;
            encoding == [[Value::from("UTF8")]]
        };
        let dialect = client.dialect();
        let column = |column: &sql::Column| {
            let (quoted, selection) = (dialect.name(&column.name)?, dialect.selection(PLACE, column));
            Ok(Arc::new(RemoteColumn { column: column.clone(), quoted, selection }))
        };
        let columns = table.columns.iter().map(column).collect::<Result<Vec<_>>>()?;
        let (system, quoted) = (System { linked: linked.clone(), family, is_utf8 }, dialect.table(&table.name)?);
        Ok(Some(Described { row_key: row_key(family, &table, &columns), system, table, quoted, columns }))
    }

    /// What the binder has found.
    pub(super) fn of(table: &Table) -> Result<Arc<Described>> {
        let description = table.remote().and_then(|remote| remote.description.clone());
        let described = description.and_then(|description| description.0.downcast().ok());
        described.ok_or_else(|| Error::unsupported("a remote table in this place"))
    }

    /// A table here with the same columns, for the commands that match names and types with one.
    pub fn likeness(&self) -> Table {
        let column = |it: &sql::Column| TableColumn { generated: it.is_generated, ..TableColumn::new(&it.name, it.ty) };
        let (TableName { schema, name }, columns) = (self.table.name.clone(), self.table.columns.iter().map(column));
        Table::new(ObjectId(0), schema, name, TableKind::Table { unlogged: false }, columns.collect())
    }

    pub(super) fn name(&self) -> String {
        let parts = [self.system.linked.name(), &self.table.name.schema, &self.table.name.name];
        parts.map(weir_parser::quote_identifier).join(".")
    }

    pub(super) fn lacks_key(&self) -> Error {
        Error::unsupported(format_args!("changing {} row by row", self.name()))
            .with_detail("The statement cannot be sent there whole, and the table has no primary key that can be used.")
            .with_hint("Give it one, or compare and set its columns with plain values only.")
    }
}

impl RemoteColumn {
    /// What a query selects for the column, or for a value that is one of its own.
    pub fn select(&self, reference: &Sql) -> Sql {
        let mut parts = self.selection.split(PLACE);
        let first = sql![parts.next().unwrap_or_default()];
        parts.fold(first, |whole, part| sql![whole, reference, part])
    }
}

fn row_key(family: Family, table: &sql::Table, columns: &[Arc<RemoteColumn>]) -> Vec<Arc<RemoteColumn>> {
    let key = Vec::from_iter(table.key.iter().map(|at| columns[*at].clone()));
    // SQLite lets a primary key be null.
    let is_fit = |it: &Arc<RemoteColumn>| {
        it.column.likeness != Likeness::None && !(family == Family::Sqlite && it.column.is_nullable)
    };
    if !key.is_empty() && key.iter().all(is_fit) {
        return key;
    }
    let place: &[(&str, Type)] = match (family, &*table.kind) {
        (Family::Postgres, "table" | "partitioned table") => &[("tableoid", Type::Oid), ("ctid", Type::Text)],
        (Family::Weir, "table") => &[("ctid", Type::Text)],
        (Family::Sqlite, "table") => &[("_rowid_", Type::Int8)],
        _ => return key,
    };
    if place.iter().any(|(name, _)| table.columns.iter().any(|column| column.name.eq_ignore_ascii_case(name))) {
        return Vec::new();
    }
    let column = |&(name, ty): &(&str, Type)| {
        let column = sql::Column {
            name: name.to_owned(),
            ty,
            remote_type: String::new(),
            is_nullable: false,
            is_generated: true,
            likeness: Likeness::Exact,
        };
        Arc::new(RemoteColumn { column, quoted: name.to_owned(), selection: PLACE.to_owned() })
    };
    place.iter().map(column).collect()
}
