//! How a system view is written down.
//!
//! ```text
//! View { id: 2615, name: "pg_namespace", rows: namespaces, columns: "oid oid, nspname name, nspacl aclitem[] = NULL" }
//! ```
//!
//! Each column has a name and a type's name in `pg_type`. One that is the same in every row has its value after `=`,
//! and `rows` gives only the others, in order. `DATABASE` stands for the database's name.
//!
//! The standard's views are wordy, so they have three short forms. A column with no type is a `sql_identifier`.
//! `table_*` is `table_catalog = DATABASE, table_schema, table_name`, and `table_* = NULL` makes all three null.
//! `UNSIZED` is the run of null columns that describes a type with no modifier.

use std::sync::LazyLock;

use weir_functions::Context;
use weir_plan::{Domain, ObjectId, Table, TableColumn, TableKind};
use weir_storage::Row;
use weir_types::{Array, Error, Form, Locale, Result, Type, TypeLabel, Value};

use crate::catalog::UserType;
use crate::session::Session;

/// PostgreSQL's catalog tables have ids below this, and its views have ids above.
const FIRST_VIEW: u32 = 10_000;
const FIRST_DOMAIN: u32 = 13_000;

const UNSIZED: &str = "character_maximum_length cardinal_number = NULL, character_octet_length cardinal_number = NULL, \
    character_set_* = NULL, collation_* = NULL, numeric_precision cardinal_number = NULL, \
    numeric_precision_radix cardinal_number = NULL, numeric_scale cardinal_number = NULL, \
    datetime_precision cardinal_number = NULL, interval_type character_data = NULL, \
    interval_precision cardinal_number = NULL";

pub struct View {
    /// PostgreSQL's oid, where it has the view. All are below the first id that storage gives.
    pub id: u32,
    pub name: &'static str,
    pub columns: &'static str,
    pub rows: fn(&mut Session) -> Result<Vec<Row>>,
}

pub struct Declared {
    pub table: Table,
    sources: Vec<Source>,
    rows: fn(&mut Session) -> Result<Vec<Row>>,
}

enum Source {
    Row,
    Constant(Value),
    Database,
}

/// The types of the columns of `information_schema`.
pub static DOMAINS: LazyLock<Vec<UserType>> = LazyLock::new(|| {
    let domains = [
        ("cardinal_number", Type::Int4),
        ("character_data", Type::VARCHAR),
        ("sql_identifier", Type::Name),
        ("time_stamp", Type::TimestampTz(Some(2))),
        ("yes_or_no", Type::Varchar(Some(3))),
    ];
    let define = |(oid, (name, ty)): (u32, (&str, Type))| {
        let label = TypeLabel { oid, schema: "information_schema".to_owned(), name: name.to_owned() };
        UserType::new(label, Form::Domain(ty), Some(Domain::default())).expect("a domain over a built-in type is small")
    };
    (FIRST_DOMAIN..).zip(domains).map(define).collect()
});

/// The rows of a catalog of things that Weir cannot have.
pub fn none(_: &mut Session) -> Result<Vec<Row>> {
    Ok(Vec::new())
}

/// An `int2vector` or an `oidvector`.
pub fn vector<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Array::vector(items.into_iter().map(Into::into).collect()).into()
}

/// An array, or null if it would be empty.
pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Some(Vec::from_iter(items.into_iter().map(Into::into))).filter(|items: &Vec<Value>| !items.is_empty()).into()
}

/// Whether PostgreSQL has this relation as a table.
pub fn is_catalog_table(table: &Table) -> bool {
    table.id.0 < FIRST_VIEW && table.schema == "pg_catalog"
}

impl View {
    pub fn declare(&self, schema: &str) -> Declared {
        let parse = |text: String| column(&text).unwrap_or_else(|| panic!("`{text}` of {} is malformed", self.name));
        let (columns, mut sources): (Vec<_>, Vec<_>) = spelled_out(self.columns).into_iter().map(parse).unzip();
        let mut table = Table::new(ObjectId(self.id), schema.to_owned(), self.name.into(), TableKind::System, columns);
        if is_catalog_table(&table) {
            table.columns.push(TableColumn { hidden: true, ..TableColumn::new("tableoid", Type::Oid) });
            sources.push(Source::Constant(self.id.into()));
        }
        Declared { table, sources, rows: self.rows }
    }
}

impl Declared {
    pub fn rows(&self, session: &mut Session) -> Result<Vec<Row>> {
        let mut rows = (self.rows)(session)?;
        let varying = self.sources.iter().filter(|source| matches!(source, Source::Row)).count();
        if let Some(row) = rows.iter().find(|row| row.len() != varying) {
            return Err(Error::internal(format!("a row of {} has {} of {varying} values", self.table.name, row.len())));
        }
        let database = Value::from(session.context.database());
        for row in rows.iter_mut().filter(|_| varying < self.sources.len()) {
            let mut given = row.iter();
            let values = self.sources.iter().map(|source| match source {
                Source::Row => given.next().cloned().unwrap_or_default(),
                Source::Constant(value) => value.clone(),
                Source::Database => database.clone(),
            });
            *row = values.collect();
        }
        Ok(rows)
    }
}

fn spelled_out(columns: &str) -> Vec<String> {
    let each = |text: &str| match text.trim().split_once('*') {
        Some((stem, "")) => vec![format!("{stem}catalog = DATABASE"), format!("{stem}schema"), format!("{stem}name")],
        Some((stem, constant)) => ["catalog", "schema", "name"].map(|part| format!("{stem}{part}{constant}")).into(),
        None if text.trim() == "UNSIZED" => spelled_out(UNSIZED),
        None => vec![text.trim().to_owned()],
    };
    columns.split(',').flat_map(each).collect()
}

fn column(text: &str) -> Option<(TableColumn, Source)> {
    let (text, constant) = text.split_once(" = ").map_or((text, None), |(text, constant)| (text, Some(constant)));
    let (name, ty) = text.split_once(' ').unwrap_or((text, "sql_identifier"));
    let ty = match ty.strip_suffix("[]") {
        Some(element) => type_named(element)?.array(),
        None => type_named(ty)?,
    };
    let source = match constant.map(|text| text.trim_matches('\'')) {
        None => Source::Row,
        Some("DATABASE") => Source::Database,
        Some("NULL") => Source::Constant(Value::Null),
        Some(text) if ty == Type::NODE_TREE => Source::Constant(text.into()),
        Some(text) => Source::Constant(Value::parse(text, ty, &Locale::default()).ok()?),
    };
    Some((TableColumn::new(name, ty), source))
}

fn type_named(name: &str) -> Option<Type> {
    let domain = || DOMAINS.iter().find(|domain| domain.label.name == name).map(|domain| domain.ty);
    Type::from_catalog_name(name).or_else(domain)
}
