//! The system views. Each is a name, columns and a function that computes its rows, and is scanned like any table, so
//! clients' catalog queries run as the SQL that they are.

mod absent;
mod aggregates;
mod attributes;
mod builtin;
mod connections;
mod constraints;
mod databases;
mod dataflows;
mod declaration;
mod definition;
mod dependencies;
mod describe;
mod expanded;
mod expectations;
mod extended_statistics;
mod federation;
mod functions;
mod indexes;
mod information_schema;
mod inquiry;
mod jobs;
mod lineage;
mod links;
mod locks;
mod matchers;
mod models;
mod objects;
mod operators;
mod properties;
mod relations;
mod rights;
mod roles;
mod routines;
mod sequences;
mod server;
mod settings;
mod sizes;
mod statistics;
mod steps;
mod sys;
pub mod text_search;
mod tokens;
mod triggers;
mod types;
mod views;

use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use builtin::{built_in, built_ins_named, registry};
pub use declaration::is_catalog_table;
use declaration::{Declared, View, list, none, vector};
pub use definition::{Tree, Writer, counting, creation, qualified, show_create};
pub use federation::connection_option;
pub use federation::waiting_rows;
pub use locks::is_deadlocked;
pub use matchers::decisions_text;
pub use operators::{COLLATIONS, OPERATORS, operator};
pub use sys::{memory_in_use, memory_limit};
pub use types::{pattern_oid, pseudo_type_name, pseudo_type_named};
pub use views::first_comment;
use weir_plan::{ObjectId, Table, ViewInput};
use weir_storage::Row;
use weir_types::{Error, Field, Result};

use crate::catalog::{
    Catalog, INFORMATION_SCHEMA, Object, PG_CATALOG, Relation, SYS, Schema, UserType, is_system_schema,
};
use crate::session::Session;
use crate::stack;

static SCHEMAS: [(ObjectId, &str, &[&[View]]); 3] = [
    (
        PG_CATALOG,
        "pg_catalog",
        &[
            absent::OF_PG_CATALOG,
            aggregates::OF_PG_CATALOG,
            attributes::OF_PG_CATALOG,
            connections::OF_PG_CATALOG,
            constraints::OF_PG_CATALOG,
            databases::OF_PG_CATALOG,
            extended_statistics::OF_PG_CATALOG,
            dependencies::OF_PG_CATALOG,
            indexes::OF_PG_CATALOG,
            links::OF_PG_CATALOG,
            locks::OF_PG_CATALOG,
            operators::OF_PG_CATALOG,
            relations::OF_PG_CATALOG,
            roles::OF_PG_CATALOG,
            routines::OF_PG_CATALOG,
            sequences::OF_PG_CATALOG,
            settings::OF_PG_CATALOG,
            statistics::OF_PG_CATALOG,
            text_search::OF_PG_CATALOG,
            triggers::OF_PG_CATALOG,
            types::OF_PG_CATALOG,
            views::OF_PG_CATALOG,
        ],
    ),
    (
        SYS,
        "sys",
        &[
            sys::VIEWS,
            dataflows::OF_SYS,
            expectations::OF_SYS,
            federation::OF_SYS,
            jobs::OF_SYS,
            lineage::OF_SYS,
            matchers::OF_SYS,
            models::OF_SYS,
            objects::OF_SYS,
            server::OF_SYS,
            steps::OF_SYS,
            tokens::OF_SYS,
        ],
    ),
    (
        INFORMATION_SCHEMA,
        "information_schema",
        &[
            information_schema::VIEWS,
            information_schema::CONSTRAINTS,
            information_schema::RELATIONS,
            information_schema::privileges::COLUMNS,
            information_schema::privileges::ROLES,
            information_schema::privileges::ROUTINES,
            information_schema::privileges::TABLES,
            information_schema::privileges::TYPES,
            information_schema::privileges::USAGE,
            information_schema::ROUTINES,
            information_schema::TYPES,
            information_schema::USAGE,
            triggers::OF_INFORMATION_SCHEMA,
        ],
    ),
];

static DECLARED: LazyLock<BTreeMap<ObjectId, Declared>> = LazyLock::new(|| {
    let mut declared = BTreeMap::new();
    for (_, schema, lists) in SCHEMAS {
        for view in lists.iter().copied().flatten() {
            let earlier = declared.insert(ObjectId(view.id), view.declare(schema));
            assert!(earlier.is_none(), "{} has the id of another system view", view.name);
        }
    }
    declared
});

/// The schemas, relations and types that every database has. They are never stored.
pub fn objects() -> Vec<Object> {
    let mut objects = Vec::from(databases::built_in_extensions());
    objects.extend(SCHEMAS.iter().map(|(id, name, _)| Object::Schema(Schema { id: *id, name: (*name).to_owned() })));
    objects.extend(crate::dataflow::procedures());
    objects.extend(declaration::DOMAINS.iter().cloned().map(Object::from));
    objects.extend(DECLARED.values().map(|declared| Relation::new(declared.table.clone(), Vec::new()).into()));
    objects
}

pub fn rows(session: &mut Session, table: &Table) -> Result<Vec<Row>> {
    if session.context.catalog.sequence(table.id).is_some() {
        return Ok(vec![sequences::own_row(session, table.id)?]);
    }
    let missing = || Error::internal(format!("{} is not a system view", table.name));
    stack::deep(|| DECLARED.get(&table.id).ok_or_else(missing)?.rows(session))
}

/// The ids of system views, and the places of their columns, may differ from one version of Weir to the next. So a stored
/// view finds them by name.
pub fn relocated(mut input: ViewInput) -> ViewInput {
    let mut views = DECLARED.values().map(|declared| &declared.table);
    if is_system_schema(&input.schema)
        && let Some(view) = views.find(|view| view.name == input.name && view.schema == input.schema)
    {
        input.id = view.id;
        for column in &mut input.columns {
            column.position = column.position.and_then(|_| view.column_position(&column.name));
        }
    }
    input
}

/// Every relation, of any kind, in order of id.
fn tables(catalog: &Catalog) -> impl Iterator<Item = &Table> {
    catalog.relations().into_iter().map(|relation| &*relation.table)
}

/// The composite types, which `pg_class` lists as it does relations.
fn composites(catalog: &Catalog) -> impl Iterator<Item = (&UserType, &[Field])> {
    let types = catalog.user_types().into_iter().filter(|defined| defined.domain.is_none());
    types.filter_map(|defined| Some((defined, defined.ty.fields()?)))
}

fn schema_oid(catalog: &Catalog, schema: &str) -> u32 {
    catalog.schema(schema).map_or(0, |id| id.0)
}

/// A row of whatever converts to values.
macro_rules! row {
    ($($value:expr),+ $(,)?) => {
        weir_storage::Row::from([$(weir_types::Value::from($value)),+])
    };
}
use row;

#[cfg(test)]
mod tests {
    use weir_plan::{ObjectId, ViewInput, ViewInputColumn};

    #[test]
    fn a_view_from_an_earlier_version_finds_its_system_view_by_name() {
        let input = |id, position| ViewInput {
            changes: None,
            id: ObjectId(id),
            schema: "pg_catalog".to_owned(),
            name: "pg_tables".to_owned(),
            columns: vec![ViewInputColumn { name: "hasindexes".to_owned(), hidden: false, position: Some(position) }],
        };
        assert_eq!(super::relocated(input(12000, 3)), input(12033, 4));
    }
}
