//! The standard's views of which objects use which. Each shows a role the uses of what it owns.

use weir_plan::ObjectId;
use weir_storage::Row;
use weir_types::Result;

use super::data_type::udt;
use super::relations::shown;
use super::specific_name;
use crate::catalog::{Catalog, Object, Relation};
use crate::session::Session;
use crate::system::dependencies::{Address, CLASS, CONSTRAINT, PROC, REWRITE, dependencies};
use crate::system::relations::kind_of;
use crate::system::{View, rights, row};

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View { id: 13160, name: "view_table_usage", rows: |it| uses(it, view, table), columns: "view_*, table_*" },
    View {
        id: 13161, name: "view_column_usage", rows: |it| uses(it, view, column),
        columns: "view_*, table_*, column_name",
    },
    View { id: 13162, name: "view_routine_usage", rows: |it| uses(it, view, specific), columns: "table_*, specific_*" },
    View {
        id: 13163, name: "routine_table_usage", rows: |it| uses(it, routine, table),
        columns: "specific_*, routine_*, table_*",
    },
    View {
        id: 13164, name: "routine_column_usage", rows: |it| uses(it, routine, column),
        columns: "specific_*, routine_*, table_*, column_name",
    },
    View {
        id: 13165, name: "routine_sequence_usage", rows: |it| uses(it, routine, sequence),
        columns: "specific_*, routine_*, sequence_*",
    },
    View {
        id: 13166, name: "routine_routine_usage", rows: |it| uses(it, specific, specific),
        columns: "specific_*, routine_*",
    },
    View {
        id: 13167, name: "check_constraint_routine_usage", rows: |it| uses(it, check, specific),
        columns: "constraint_*, specific_*",
    },
    View {
        id: 13168, name: "column_column_usage", rows: generated_columns,
        columns: "table_*, column_name, dependent_column",
    },
    View {
        id: 13169, name: "column_domain_usage", rows: |it| column_types(it, true),
        columns: "domain_*, table_*, column_name",
    },
    View {
        id: 13170, name: "column_udt_usage", rows: |it| column_types(it, false),
        columns: "udt_*, table_*, column_name",
    },
    View { id: 13171, name: "domain_udt_usage", rows: domain_types, columns: "udt_*, domain_*" },
];

/// The names of an object, if it is of the kind that a view lists.
type Naming = fn(&Catalog, Address) -> Option<Row>;

fn uses(session: &Session, user: Naming, used: Naming) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let found =
        dependencies(catalog).into_iter().filter(|it| it.kind == "n" && it.object.1 != it.needed.1).filter_map(|it| {
            let row = Row::from([user(catalog, it.object)?, used(catalog, it.needed)?].concat());
            rights::owns(session, ObjectId(it.needed.1)).then_some(row)
        });
    let mut rows: Vec<_> = found.collect();
    rows.sort();
    rows.dedup();
    Ok(rows)
}

fn relation(catalog: &Catalog, oid: u32, kinds: &str) -> Option<Row> {
    let Relation { table, .. } = catalog.relation(ObjectId(oid)).filter(|it| kinds.contains(kind_of(it)))?;
    Some(row![&*table.schema, &*table.name])
}

fn view(catalog: &Catalog, (class, oid, _): Address) -> Option<Row> {
    relation(catalog, oid, "v").filter(|_| class == REWRITE)
}

fn table(catalog: &Catalog, (class, oid, _): Address) -> Option<Row> {
    relation(catalog, oid, "rv").filter(|_| class == CLASS)
}

fn sequence(catalog: &Catalog, (class, oid, _): Address) -> Option<Row> {
    relation(catalog, oid, "S").filter(|_| class == CLASS)
}

fn column(catalog: &Catalog, address: Address) -> Option<Row> {
    let column = catalog.relation(ObjectId(address.1))?.table.columns.get(usize::try_from(address.2 - 1).ok()?)?;
    Some([table(catalog, address)?, row![&*column.name]].concat().into())
}

fn specific(catalog: &Catalog, address: Address) -> Option<Row> {
    Some(routine(catalog, address)?[..2].into())
}

fn routine(catalog: &Catalog, (class, oid, _): Address) -> Option<Row> {
    let routine = catalog.routine(ObjectId(oid)).filter(|_| class == PROC)?;
    Some(row![&*routine.schema, specific_name(&routine.name, oid), &*routine.schema, &*routine.name])
}

fn check(catalog: &Catalog, (class, oid, _): Address) -> Option<Row> {
    let (schema, checks) = match catalog.part_holder(ObjectId(oid)).filter(|_| class == CONSTRAINT)? {
        Object::Relation(Relation { table, .. }) => (&table.schema, &table.checks),
        Object::Type(defined) => (&defined.label.schema, &defined.domain.as_ref()?.checks),
        _ => return None,
    };
    checks.iter().find(|check| check.id.0 == oid).map(|check| row![&**schema, &*check.name])
}

fn generated_columns(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in shown(session).filter(|relation| rights::owns(session, relation.table.id)) {
        for (_, column) in table.visible_columns() {
            let sources = column.generation().into_iter().flat_map(|expr| &expr.columns);
            rows.extend(sources.map(|at| row![&*table.schema, &*table.name, &*table.columns[*at].name, &*column.name]));
        }
    }
    Ok(rows)
}

/// The columns that have a domain, with it; or all columns, with the type beneath any domain.
fn column_types(session: &Session, of_domains: bool) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Relation { table, .. } in shown(session) {
        for (_, column) in table.visible_columns().filter(|it| !of_domains || it.1.ty.underlying().is_some()) {
            let ty = if of_domains { column.ty } else { column.ty.underlying().unwrap_or(column.ty) };
            rows.push([udt(ty), row![&*table.schema, &*table.name, &*column.name]].concat().into());
        }
    }
    Ok(rows)
}

fn domain_types(session: &mut Session) -> Result<Vec<Row>> {
    let types = session.context.catalog.user_types().into_iter().filter(|it| rights::may_see(session, it.id()));
    Ok(types.filter_map(|defined| Some([udt(defined.ty.underlying()?), udt(defined.ty)].concat().into())).collect())
}
