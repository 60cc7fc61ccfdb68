//! `sys.lineage`, `upstream` and `downstream`.

use weir_functions::{Arguments, Call, Context, Definition, RowSource, table};
use weir_plan::ObjectId;
use weir_storage::Row;
use weir_types::{Reg, Result, Text, Value, error, nearest};

use super::functions::{connection, rows, shared};
use super::{View, row};
use crate::lineage::{Direction, Edge, Lineage, Place};
use crate::session::{Session, SessionContext};

#[rustfmt::skip]
pub const OF_SYS: &[View] = &[View {
    id: 120, name: "lineage", rows: edges,
    columns: "source text, source_column text, target text, target_column text, via text, step text",
}];

pub const FUNCTIONS: &[Definition] = &[
    table(
        "upstream(relation text, column text = NULL) -> relation text, column_name text, distance int4",
        |a, call| walk(Direction::Upstream, a, call),
    )
    .sees_nulls()
    .stable()
    .about("The columns that a relation, or one of its columns, is computed from, however indirectly.")
    .example("count(*) FROM upstream('orders')", "0"),
    table(
        "downstream(relation text, column text = NULL) -> relation text, column_name text, distance int4",
        |a, call| walk(Direction::Downstream, a, call),
    )
    .sees_nulls()
    .stable()
    .about("The columns that are computed from a relation, or from one of its columns, however indirectly.")
    .example("count(*) FROM downstream('orders', 'id')", "0"),
];

fn edges(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Edge { source, target, via, step }: Edge| {
        row![source.relation, source.column, target.relation, target.column, via, step]
    };
    Ok(Lineage::of(&session.context, &session.shared)?.edges.into_iter().map(row).collect())
}

fn walk(direction: Direction, a: &[Value], call: &Call) -> Result<Box<dyn RowSource>> {
    let (Some(name), column) = (a.value(0)?.as_str(), a.value(1)?.as_str()) else { return Ok(rows(Vec::new())) };
    let context = connection(call)?;
    let lineage = Lineage::of(context, &*shared(call)?)?;
    let relation = match context.relation_oid(name) {
        Ok(oid) => checked(context, ObjectId(oid), column)?,
        // Files, or a table that a job has yet to create.
        Err(_) if lineage.mentions(name) => name.to_owned(),
        Err(error) => return Err(error),
    };
    let start = Place { relation: relation.into(), column: column.map(Text::from) };
    let found = lineage.walk(&start, direction, &context.interrupt)?;
    Ok(rows(found.into_iter().map(|(place, distance)| row![place.relation, place.column, distance]).collect()))
}

/// The relation's name as the edges have it.
fn checked(context: &SessionContext, id: ObjectId, column: Option<&str>) -> Result<String> {
    let name = context.name_of(Reg::Class, id.0).unwrap_or_default();
    let Some(relation) = context.catalog.relation(id) else {
        return Err(error!(WRONG_OBJECT_TYPE, "\"{name}\" is an index"));
    };
    let table = &relation.table;
    let Some(column) = column.filter(|column| table.column_position(column).is_none()) else { return Ok(name) };
    let mut error = error!(UNDEFINED_COLUMN, "column \"{column}\" of relation \"{}\" does not exist", table.name);
    let near = nearest(column, table.visible_columns().map(|(_, known)| known.name.as_str()));
    error.hint = near.map(|near| format!("Perhaps you meant the column \"{near}\"."));
    Err(error)
}
