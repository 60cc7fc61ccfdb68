//! What access methods, indexes and their keys can do, asked by the name of a property.

use weir_functions::{Arguments, Call, Definition, scalar};
use weir_plan::IndexMethod::{self, Brin, Btree, Fulltext, Gin, Gist, Hash, Spgist};
use weir_plan::ObjectId;
use weir_types::{Result, Value};

use super::functions::{connection, oid};
use super::operators::{BTREE, HEAP, METHODS};

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_indexam_has_property(method oid, property text) -> bool", of_method)
        .stable()
        .about("Whether an access method of indexes has a property, such as can_order.")
        .example("pg_indexam_has_property(403, 'can_unique')", "t"),
    scalar("pg_index_has_property(index regclass, property text) -> bool", of_index)
        .stable()
        .about("Whether an index has a property, such as backward_scan.")
        .example("pg_index_has_property('pg_class', 'index_scan') IS NULL", "t"),
    scalar("pg_index_column_has_property(index regclass, column int4, property text) -> bool", of_key)
        .stable()
        .about("Whether an index's column, counted from 1, has a property, such as nulls_first.")
        .example("pg_index_column_has_property('pg_class', 1, 'asc') IS NULL", "t"),
];

fn of_method(a: &[Value], _: &Call) -> Result<Value> {
    let method = oid(a)?;
    let holds = match &*a.text(1)?.to_ascii_lowercase() {
        _ if method == HEAP || METHODS.iter().all(|known| known.0 != method) => None,
        "can_order" | "can_unique" => Some(method == BTREE),
        "can_include" => Some([Btree, Gist, Spgist].map(IndexMethod::oid).contains(&method)),
        "can_multi_col" => Some(![Hash, Spgist].map(IndexMethod::oid).contains(&method)),
        "can_exclude" => Some(![Gin, Brin, Fulltext].map(IndexMethod::oid).contains(&method)),
        _ => None,
    };
    Ok(holds.into())
}

fn of_index(a: &[Value], call: &Call) -> Result<Value> {
    let is_known =
        matches!(&*a.text(1)?.to_ascii_lowercase(), "clusterable" | "index_scan" | "bitmap_scan" | "backward_scan");
    Ok(connection(call)?.catalog.index(ObjectId(oid(a)?)).filter(|_| is_known).map(|_| true).into())
}

fn of_key(a: &[Value], call: &Call) -> Result<Value> {
    let (index, place) = (connection(call)?.catalog.index(ObjectId(oid(a)?)), usize::try_from(a.int(1)? - 1).ok());
    let Some(((_, index), place)) = index.zip(place).filter(|((_, it), at)| *at < it.keys.len() + it.include.len())
    else {
        return Ok(Value::Null);
    };
    // An included column has no direction.
    let direction = index.keys.get(place).map(|key| key.direction);
    let holds = match &*a.text(2)?.to_ascii_lowercase() {
        "asc" => direction.map(|it| !it.descending),
        "desc" => direction.map(|it| it.descending),
        "nulls_first" => direction.map(|it| it.nulls_first),
        "nulls_last" => direction.map(|it| !it.nulls_first),
        "orderable" => Some(direction.is_some()),
        "search_array" | "search_nulls" => direction.map(|_| true),
        "distance_orderable" => Some(false),
        "returnable" => Some(true),
        _ => None,
    };
    Ok(holds.into())
}
