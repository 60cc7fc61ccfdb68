//! The standard's views of constraints. To it, `NOT NULL` is a check.

use weir_functions::Context;
use weir_plan::{IndexKind, Table, Timing};
use weir_storage::Row;
use weir_types::{Result, Value};

use super::yes_or_no;
use crate::catalog::is_constraint;
use crate::session::Session;
use crate::system::constraints::{Constraint, Kind, action, all};
use crate::system::relations::kind_of;
use crate::system::{View, Writer, rights, row, schema_oid};

#[rustfmt::skip]
pub const VIEWS: &[View] = &[
    View {
        id: 13130, name: "table_constraints", rows: table_constraints,
        columns: "constraint_*, table_*, constraint_type character_data, is_deferrable yes_or_no, \
            initially_deferred yes_or_no, enforced yes_or_no = YES, nulls_distinct yes_or_no",
    },
    View {
        id: 13131, name: "key_column_usage", rows: key_column_usage,
        columns: "constraint_*, table_*, column_name, ordinal_position cardinal_number, \
            position_in_unique_constraint cardinal_number",
    },
    View {
        id: 13132, name: "constraint_column_usage", rows: constraint_column_usage,
        columns: "table_*, column_name, constraint_*",
    },
    View { id: 13133, name: "constraint_table_usage", rows: constraint_table_usage, columns: "table_*, constraint_*" },
    View {
        id: 13134, name: "referential_constraints", rows: referential_constraints,
        columns: "constraint_*, unique_constraint_catalog, unique_constraint_schema, unique_constraint_name, \
            match_option character_data, update_rule character_data, delete_rule character_data",
    },
    View {
        id: 13135, name: "check_constraints", rows: check_constraints,
        columns: "constraint_*, check_clause character_data",
    },
    View {
        id: 13136, name: "domain_constraints", rows: domain_constraints,
        columns: "constraint_*, domain_*, is_deferrable yes_or_no = NO, initially_deferred yes_or_no = NO",
    },
];

fn is_shown(session: &Session, table: &Table) -> bool {
    !session.context.is_foreign(&table.schema) && rights::may_see(session, table.id)
}

fn shown(session: &Session) -> impl Iterator<Item = Constraint<'_>> {
    let is_standard = |it: &Constraint| !matches!(it.kind, Kind::Key(index) if index.kind == IndexKind::Exclusion);
    all(&session.context.catalog)
        .into_iter()
        .filter(is_standard)
        .filter(|constraint| is_shown(session, constraint.table))
}

/// Each column that is `NOT NULL`, after its table and the name of its constraint.
fn not_nulls(session: &Session) -> impl Iterator<Item = (&Table, String, &str)> {
    let catalog = &session.context.catalog;
    let tables = catalog.relations().into_iter().filter(|relation| kind_of(relation) == "r").map(|it| &*it.table);
    tables.filter(|table| is_shown(session, table)).flat_map(move |table| {
        let schema = schema_oid(catalog, &table.schema);
        table.visible_columns().filter(|(_, column)| column.not_null).map(move |(position, column)| {
            (table, format!("{schema}_{}_{}_not_null", table.id.0, position + 1), &*column.name)
        })
    })
}

fn table_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let declared = shown(session).map(|Constraint { table, name, timing, kind, .. }| {
        let distinct = match kind {
            Kind::Key(index) if index.kind != IndexKind::PrimaryKey => Some(yes_or_no(!index.nulls_not_distinct)),
            _ => None,
        };
        let [deferrable, deferred] = [timing.is_deferrable(), timing == Timing::Deferred].map(yes_or_no);
        row![&*table.schema, name, &*table.schema, &*table.name, kind.names().1, deferrable, deferred, distinct]
    });
    let implied = not_nulls(session).map(|(table, name, _)| {
        row![&*table.schema, name, &*table.schema, &*table.name, "CHECK", "NO", "NO", Value::Null]
    });
    Ok(declared.chain(implied).collect())
}

fn key_column_usage(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Constraint { table, name, columns, kind, .. } in shown(session) {
        for (place, position) in columns.into_iter().enumerate() {
            let in_parent = match kind {
                _ if !rights::may_see_column(session, table.id, position) => continue,
                Kind::Check(_) => continue,
                Kind::Key(_) => None,
                Kind::Foreign(key, _, index) => {
                    index.keys.iter().position(|found| found.column() == Some(key.parent_columns[place]))
                }
            };
            let (schema, column) = (&*table.schema, &*table.columns[position].name);
            let (number, in_parent) = (place as i64 + 1, in_parent.map(|place| place as i64 + 1));
            rows.push(row![schema, name, schema, &*table.name, column, number, in_parent]);
        }
    }
    Ok(rows)
}

/// For a foreign key, the columns are the parent's.
fn constraint_column_usage(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Constraint { table, name, columns, kind, .. } in all(&session.context.catalog) {
        let (used, columns) =
            if let Kind::Foreign(key, parent, _) = kind { (parent, &key.parent_columns) } else { (table, &columns) };
        let names = columns.iter().filter(|_| rights::owns(session, used.id)).map(|at| &*used.columns[*at].name);
        rows.extend(names.map(|column| row![&*used.schema, &*used.name, column, &*table.schema, name]));
    }
    Ok(rows)
}

fn constraint_table_usage(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Constraint { table, name, kind, .. }: Constraint<'_>| {
        let used = match kind {
            Kind::Check(_) => return None,
            Kind::Key(_) => table,
            Kind::Foreign(_, parent, _) => parent,
        };
        rights::owns(session, used.id).then(|| row![&*used.schema, &*used.name, &*table.schema, name])
    };
    Ok(all(&session.context.catalog).into_iter().filter_map(row).collect())
}

fn referential_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Constraint { table, name, kind, .. }: Constraint<'_>| {
        let Kind::Foreign(key, parent, index) = kind else { return None };
        let [database, schema, unique] =
            [session.context.database(), &*parent.schema, &*index.name].map(|it| is_constraint(index).then_some(it));
        let (matching, update, delete) = (if key.match_full { "FULL" } else { "NONE" }, key.on_update, key.on_delete);
        Some(row![&*table.schema, name, database, schema, unique, matching, action(update).1, action(delete).1])
    };
    Ok(shown(session).filter_map(row).collect())
}

fn check_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let writer = Writer::of(session);
    let clause = |id| writer.constraint(id).map(|text| text.map(|text| text["CHECK ".len()..].to_owned()));
    let mut rows = Vec::new();
    for Constraint { table, name, kind, .. } in all(catalog).into_iter().filter(|it| rights::owns(session, it.table.id))
    {
        if let Kind::Check(check) = kind {
            rows.push(row![&*table.schema, name, clause(check.id)?]);
        }
    }
    for defined in catalog.user_types().into_iter().filter(|defined| rights::owns(session, defined.id())) {
        for check in defined.domain.iter().flat_map(|domain| &domain.checks) {
            rows.push(row![&*defined.label.schema, &*check.name, clause(check.id)?]);
        }
    }
    let implied = not_nulls(session).filter(|(table, ..)| rights::owns(session, table.id));
    rows.extend(implied.map(|(table, name, column)| row![&*table.schema, name, format!("{column} IS NOT NULL")]));
    Ok(rows)
}

fn domain_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let types = session.context.catalog.user_types().into_iter().filter(|it| rights::may_see(session, it.id()));
    let rows = types.flat_map(|defined| {
        let (schema, name) = (&*defined.label.schema, &*defined.label.name);
        defined.domain.iter().flat_map(|domain| &domain.checks).map(move |it| row![schema, &*it.name, schema, name])
    });
    Ok(rows.collect())
}
