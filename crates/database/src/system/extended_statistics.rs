//! `pg_statistic_ext`, and the functions that describe its rows.

use weir_functions::{Call, Context, Definition, scalar};
use weir_parser::quote_identifier;
use weir_storage::Row;
use weir_types::{Reg, Result, Value};

use super::functions::{connection, oid};
use super::{View, list, rights, row, schema_oid, vector};
use crate::catalog::{ExtendedStatistics, STATISTICS_KINDS};
use crate::session::{Session, SessionContext};

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 3381, name: "pg_statistic_ext", rows,
    columns: "oid oid, stxrelid oid, stxname name, stxnamespace oid, stxowner oid, stxstattarget int4, \
        stxkeys int2vector, stxkind char[], stxexprs pg_node_tree = NULL",
}];

pub const FUNCTIONS: &[Definition] = &[
    scalar("pg_get_statisticsobjdef(statistics oid) -> text", |a, call| describe(a, call, definition))
        .stable()
        .about("The statement that makes these extended statistics.")
        .example("pg_get_statisticsobjdef(1) IS NULL", "t"),
    scalar("pg_get_statisticsobjdef_columns(statistics oid) -> text", |a, call| describe(a, call, columns))
        .stable()
        .about("The columns of extended statistics.")
        .example("pg_get_statisticsobjdef_columns(1) IS NULL", "t"),
    scalar("pg_statistics_obj_is_visible(statistics oid) -> bool", |a, call| {
        describe(a, call, |context, own| {
            let path = context.search_path(true);
            let first = path.iter().find_map(|schema| context.catalog.statistics_named(schema, &own.name));
            Some(first.is_some_and(|first| first.id == own.id))
        })
    })
    .stable()
    .about("Whether the search path finds extended statistics by their name alone.")
    .example("pg_statistics_obj_is_visible(1) IS NULL", "t"),
];

fn rows(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.statistics().map(|ExtendedStatistics { id, schema, name, table, columns, kinds, target }| {
        let letters = STATISTICS_KINDS.iter().filter(|(kind, _)| kinds.iter().any(|it| it == kind)).map(|it| it.1);
        let (schema, keys) = (schema_oid(catalog, schema), vector(columns.iter().map(|at| *at as i64 + 1)));
        row![id.0, table.0, &**name, schema, rights::owner(catalog, *id), target.unwrap_or(-1), keys, list(letters)]
    });
    Ok(rows.collect())
}

fn describe<T: Into<Value>>(
    a: &[Value],
    call: &Call,
    describe: fn(&SessionContext, &ExtendedStatistics) -> Option<T>,
) -> Result<Value> {
    let (context, id) = (connection(call)?, oid(a)?);
    let found = context.catalog.statistics().find(|statistics| statistics.id.0 == id);
    Ok(found.and_then(|statistics| describe(context, statistics)).into())
}

fn definition(context: &SessionContext, statistics: &ExtendedStatistics) -> Option<String> {
    let ExtendedStatistics { schema, name, kinds, table, .. } = statistics;
    let kinds = if kinds.len() < STATISTICS_KINDS.len() { format!(" ({})", kinds.join(", ")) } else { String::new() };
    let (columns, table) = (columns(context, statistics)?, context.object_name(Reg::Class, table.0)?);
    let (schema, name) = (quote_identifier(schema), quote_identifier(name));
    Some(format!("CREATE STATISTICS {schema}.{name}{kinds} ON {columns} FROM {table}"))
}

fn columns(context: &SessionContext, statistics: &ExtendedStatistics) -> Option<String> {
    let table = &context.catalog.relation(statistics.table)?.table;
    Some(Vec::from_iter(statistics.columns.iter().map(|at| quote_identifier(&table.columns[*at].name))).join(", "))
}
