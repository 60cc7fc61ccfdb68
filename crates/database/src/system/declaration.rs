//! How a system view is written down.
//!
//! ```text
//! View { id: 2615, name: "pg_namespace", rows: namespaces, columns: "oid oid, nspname name, nspacl aclitem[] = NULL" }
//! ```
//!
//! Each column has a name and a type's name in `pg_type`. One that is the same in every row has its value after `=`,
//! and `rows` gives only the others, in order.

use std::sync::LazyLock;

use weir_plan::{Domain, ObjectId, Table, TableColumn, TableKind};
use weir_storage::Row;
use weir_types::{Array, Error, Form, Locale, Named, Result, Type, TypeLabel, Value};

use crate::catalog::UserType;
use crate::session::Session;

/// PostgreSQL's catalog tables have ids below this, and its views have ids above.
const FIRST_VIEW: u32 = 10_000;
const FIRST_DOMAIN: u32 = 13_000;

pub struct View {
    /// PostgreSQL's oid, where it has the view. All are below the first id that storage gives.
    pub id: u32,
    pub name: &'static str,
    pub columns: &'static str,
    pub rows: fn(&mut Session) -> Result<Vec<Row>>,
}

pub struct Declared {
    pub table: Table,
    constants: Vec<Option<Value>>,
    rows: fn(&mut Session) -> Result<Vec<Row>>,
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

/// Whether PostgreSQL has this relation as a table.
pub fn is_catalog_table(table: &Table) -> bool {
    table.id.0 < FIRST_VIEW && table.schema == "pg_catalog"
}

impl View {
    pub fn declare(&self, schema: &str) -> Declared {
        let parse = |text| column(text).unwrap_or_else(|| panic!("the column `{text}` of {} is malformed", self.name));
        let parsed = self.columns.split(',').map(parse);
        let (columns, mut constants): (Vec<_>, Vec<_>) = parsed.unzip();
        let mut table = Table::new(ObjectId(self.id), schema.to_owned(), self.name.into(), TableKind::System, columns);
        if is_catalog_table(&table) {
            table.columns.push(TableColumn { hidden: true, ..TableColumn::new("tableoid", Type::Oid) });
            constants.push(Some(self.id.into()));
        }
        Declared { table, constants, rows: self.rows }
    }
}

impl Declared {
    pub fn rows(&self, session: &mut Session) -> Result<Vec<Row>> {
        let mut rows = (self.rows)(session)?;
        let varying = self.constants.iter().filter(|constant| constant.is_none()).count();
        if let Some(row) = rows.iter().find(|row| row.len() != varying) {
            return Err(Error::internal(format!("a row of {} has {} of {varying} values", self.table.name, row.len())));
        }
        if varying < self.constants.len() {
            for row in &mut rows {
                let mut given = row.iter();
                let value = |constant: &Option<Value>| constant.as_ref().or_else(|| given.next()).cloned();
                *row = self.constants.iter().map(value).map(Option::unwrap_or_default).collect();
            }
        }
        Ok(rows)
    }
}

fn column(text: &str) -> Option<(TableColumn, Option<Value>)> {
    let (text, constant) = text.split_once(" = ").map_or((text, None), |(text, constant)| (text, Some(constant)));
    let (name, ty) = text.trim().split_once(' ')?;
    let ty = match ty.strip_suffix("[]") {
        Some(element) => type_named(element)?.array(),
        None => type_named(ty)?,
    };
    let constant = match constant.map(|text| text.trim_matches('\'')) {
        None => None,
        Some("NULL") => Some(Value::Null),
        Some("-") if matches!(ty, Type::Reg(_)) => Some(Named::bare(0).into()),
        Some(text) if ty == Type::NODE_TREE => Some(text.into()),
        Some(text) => Some(Value::parse(text, ty, &Locale::default()).ok()?),
    };
    Some((TableColumn::new(name, ty), constant))
}

fn type_named(name: &str) -> Option<Type> {
    let domain = || DOMAINS.iter().find(|domain| domain.label.name == name).map(|domain| domain.ty);
    Type::from_catalog_name(name).or_else(domain).or(matches!(name, "aclitem" | "inet").then_some(Type::Text))
}
