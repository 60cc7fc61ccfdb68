//! The views of views, functions and comments.

use weir_functions::Pattern;
use weir_parser::ast::DeclaredVolatility;
use weir_plan::{CheckOption, Routine, TableKind, ViewDefinition};
use weir_storage::Row;
use weir_types::{Result, Type, Value};

use super::information_schema::yes_or_no;
use super::{View, row};
use crate::NAME;
use crate::catalog::{Catalog, Object, Relation, SUPERUSER};
use crate::session::Session;

const SQL_LANGUAGE: u32 = 14;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 12028, name: "pg_views", rows: pg_views,
        columns: "schemaname name, viewname name, viewowner name, definition text",
    },
    View {
        id: 12038, name: "pg_matviews", rows: pg_matviews,
        columns: "schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool, \
            ispopulated bool, definition text",
    },
    View {
        id: 2609, name: "pg_description", rows: pg_description,
        columns: "objoid oid, classoid oid, objsubid int4, description text",
    },
    View {
        id: 1255, name: "pg_proc", rows: pg_proc,
        columns: "oid oid, proname name, pronamespace oid, proowner oid, prolang oid, prokind text, proisstrict bool, \
            proretset bool, provolatile text, pronargs int2, pronargdefaults int2, prorettype oid, \
            proargtypes oid[], prosrc text",
    },
];

#[rustfmt::skip]
pub const OF_INFORMATION_SCHEMA: &[View] = &[
    View {
        id: 150, name: "views", rows: views,
        columns: "table_catalog name, table_schema name, table_name name, view_definition text, check_option text, \
            is_updatable text, is_insertable_into text",
    },
    View {
        id: 151, name: "routines", rows: routines,
        columns: "specific_name name, routine_catalog name, routine_schema name, routine_name name, routine_type text, \
            routine_definition text, external_language text, is_deterministic text, is_null_call text",
    },
];

/// The query as it was written, in the frame that PostgreSQL gives one.
pub fn view_text(definition: &ViewDefinition) -> String {
    format!(" {};", definition.sql)
}

fn pg_views(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.context.catalog.relations().into_iter().filter_map(|Relation { table, .. }| {
        let (TableKind::View { definition, .. } | TableKind::LiveView(definition)) = &table.kind else { return None };
        Some(row![&*table.schema, &*table.name, NAME, view_text(definition)])
    });
    Ok(rows.collect())
}

fn pg_matviews(session: &mut Session) -> Result<Vec<Row>> {
    let rows = session.context.catalog.relations().into_iter().filter_map(|Relation { table, .. }| {
        let TableKind::Materialized { definition, populated } = &table.kind else { return None };
        let indexed = !table.indexes.is_empty();
        Some(row![&*table.schema, &*table.name, NAME, Value::Null, indexed, *populated, view_text(definition)])
    });
    Ok(rows.collect())
}

fn views(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in session.context.catalog.relations() {
        let (definition, check, is_updatable) = match &table.kind {
            TableKind::LiveView(definition) => (definition, None, false),
            TableKind::View { definition, check } => {
                (definition, *check, matches!(session.bind(&[], |env| weir_plan::why_read_only(table, env)), Ok(None)))
            }
            _ => continue,
        };
        let check = check.map_or("NONE", |check| if check == CheckOption::Local { "LOCAL" } else { "CASCADED" });
        let updatable = yes_or_no(is_updatable);
        rows.push(row![NAME, &*table.schema, &*table.name, view_text(definition), check, updatable, updatable]);
    }
    Ok(rows)
}

fn pg_description(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let rows = catalog.objects().into_iter().filter(|object| !object.is_global()).filter_map(|object| {
        let Object::Comment(comment) = object else { return None };
        let class = catalog.holder("pg_catalog", &comment.catalog)?.table.id;
        Some(row![comment.subject.0, class.0, comment.column, &*comment.text])
    });
    Ok(rows.collect())
}

fn pg_proc(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let row = |routine: &Routine| {
        let volatility = match routine.volatility {
            DeclaredVolatility::Immutable => "i",
            DeclaredVolatility::Stable => "s",
            DeclaredVolatility::Volatile => "v",
        };
        let result = if let [(_, only)] = routine.outputs[..] { type_oid(only) } else { Type::RECORD.oid() };
        let types: Vec<_> = routine.input_patterns().map(type_oid).map(Value::from).collect();
        let defaults = routine.inputs.iter().filter(|input| input.default.is_some()).count() as i64;
        let (schema, count) = (catalog.schema(&routine.schema).map(|id| id.0), types.len() as i64);
        let Routine { id, name, strict, returns_set, body, .. } = routine;
        let (name, owner, source) = (name.as_str(), SUPERUSER.0, body.sql.as_str());
        row![
            id.0,
            name,
            schema,
            owner,
            SQL_LANGUAGE,
            "f",
            *strict,
            *returns_set,
            volatility,
            count,
            defaults,
            result,
            types,
            source
        ]
    };
    Ok(functions(catalog).map(row).collect())
}

fn routines(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Routine { id, schema, name, body, volatility, strict, .. }: &Routine| {
        let [fixed, strict] = [*volatility == DeclaredVolatility::Immutable, *strict].map(yes_or_no);
        row![format!("{name}_{}", id.0), NAME, &**schema, &**name, "FUNCTION", &*body.sql, "SQL", fixed, strict]
    };
    Ok(functions(&session.context.catalog).map(row).collect())
}

fn functions(catalog: &Catalog) -> impl Iterator<Item = &Routine> {
    catalog
        .objects()
        .into_iter()
        .filter_map(|it| if let Object::Function(routine) = it { Some(&**routine) } else { None })
}

fn type_oid(pattern: Pattern) -> u32 {
    const ANY_ARRAY: u32 = 2277;
    const ANY_ELEMENT: u32 = 2283;
    match pattern {
        Pattern::Exact(ty) => ty.oid(),
        Pattern::Array => ANY_ARRAY,
        _ => ANY_ELEMENT,
    }
}
