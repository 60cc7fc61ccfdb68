//! The sizes of relations and databases: the memory that their committed rows and their indexes take.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_plan::ObjectId;
use weir_storage::{IndexId, Store, TableId};
use weir_types::{Privileges, Result, Value, error};

use super::functions::{connection, oid, shared};
use super::tables;
use crate::catalog::Catalog;

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_relation_size(relation regclass, fork text = main) -> int8", relation_size)
        .volatile()
        .about("The bytes that a table's rows take, or an index's entries.")
        .example("pg_relation_size('pg_class')", "0"),
    scalar("pg_table_size(relation regclass) -> int8", |a, call| Ok(sizes(a, call)?.map(|(own, _)| own).into()))
        .volatile()
        .about("The bytes that a table takes without its indexes.")
        .example("pg_table_size('pg_class')", "0"),
    scalar("pg_indexes_size(relation regclass) -> int8", |a, call| Ok(sizes(a, call)?.map(|(_, rest)| rest).into()))
        .volatile()
        .about("The bytes that a table's indexes take.")
        .example("pg_indexes_size('orders')", "0"),
    scalar("pg_total_relation_size(relation regclass) -> int8", |a, call| {
        Ok(sizes(a, call)?.map(|(own, indexes)| own + indexes).into())
    })
    .volatile()
    .about("The bytes that a table takes with its indexes.")
    .example("pg_total_relation_size('pg_class')", "0"),
    scalar("pg_database_size(database name|oid) -> int8", database_size)
        .volatile()
        .about("The bytes that a database's tables take with their indexes.")
        .example("pg_database_size(current_database()) >= 0", "t"),
    scalar("pg_tablespace_size(tablespace name|oid) -> int8", tablespace_size)
        .volatile()
        .about("For pg_default, the bytes that all databases take.")
        .example("pg_tablespace_size('pg_global')", "0"),
];

/// Of a relation or an index itself, and of its indexes.
fn sizes(a: &[Value], call: &Call) -> Result<Option<(i64, i64)>> {
    let (catalog, shared, id) = (&connection(call)?.catalog, shared(call)?, ObjectId(oid(a)?));
    if let Some((table, _)) = catalog.index(id) {
        let stored = shared.store.table(TableId(table.id.0));
        return Ok(Some((stored.map_or(0, |stored| stored.index_bytes(IndexId(id.0))) as i64, 0)));
    }
    let exists = catalog.relation(id).is_some() || catalog.user_type(id).is_some_and(|it| it.ty.is_record());
    Ok(exists.then(|| of_table(&shared.store, id)))
}

fn of_table(store: &Store, id: ObjectId) -> (i64, i64) {
    let sizes = store.table(TableId(id.0)).map(|stored| stored.statistics()).unwrap_or_default();
    (sizes.memory_bytes as i64, sizes.index_bytes as i64)
}

fn of_database(store: &Store, catalog: &Catalog) -> i64 {
    tables(catalog).map(|table| of_table(store, table.id)).map(|(own, indexes)| own + indexes).sum()
}

fn relation_size(a: &[Value], call: &Call) -> Result<Value> {
    let fork = a.text(1)?;
    if !matches!(fork, "main" | "fsm" | "vm" | "init") {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid fork name")
            .with_hint("Valid fork names are \"main\", \"fsm\", \"vm\", and \"init\"."));
    }
    Ok(sizes(a, call)?.map(|(own, _)| if fork == "main" { own } else { 0 }).into())
}

fn database_size(a: &[Value], call: &Call) -> Result<Value> {
    let (catalog, shared) = (&connection(call)?.catalog, shared(call)?);
    let id = match a.value(0)?.as_str() {
        Some(name) => catalog.database_named(name).ok_or_else(|| crate::ddl::database::missing(name))?.id,
        None => ObjectId(oid(a)?),
    };
    if let Some(entry) = catalog.database_entry(id)
        && !catalog.allows(connection(call)?.role(), id, Privileges::CONNECT)
    {
        return Err(error!(INSUFFICIENT_PRIVILEGE, "permission denied for database {}", entry.name));
    }
    Ok(shared.homes.get(id).map(|home| of_database(&shared.store, &home.catalog.load())).into())
}

fn tablespace_size(a: &[Value], call: &Call) -> Result<Value> {
    let shared = shared(call)?;
    match (a.value(0)?.as_str(), a.value(0)?.as_int()) {
        (Some("pg_default"), _) | (_, Some(1663)) => {
            Ok(shared.homes.catalogs().iter().map(|catalog| of_database(&shared.store, catalog)).sum::<i64>().into())
        }
        (Some("pg_global"), _) | (_, Some(1664)) => Ok(Value::Int(0)),
        (Some(name), _) => Err(error!(UNDEFINED_OBJECT, "tablespace \"{name}\" does not exist")),
        (None, _) => Ok(Value::Null),
    }
}
