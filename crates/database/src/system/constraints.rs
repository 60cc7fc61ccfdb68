//! The views of constraints, in `pg_catalog` and in `information_schema`.

use weir_plan::{Check, ForeignKey, Index, IndexKind, ObjectId, ReferentialAction, Table, Timing};
use weir_storage::Row;
use weir_types::{Result, Value};

use super::information_schema::yes_or_no;
use super::{View, expression_text, row};
use crate::NAME;
use crate::catalog::{Catalog, Relation, is_constraint};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 2606, name: "pg_constraint", rows: pg_constraint,
    columns: "oid oid, conname name, connamespace oid, contype text, condeferrable bool, condeferred bool, \
            convalidated bool, conrelid oid, conindid oid, confrelid oid, confupdtype text, confdeltype text, \
            confmatchtype text, conkey int2[], confkey int2[], confdelsetcols int2[], conbin text",
}];

#[rustfmt::skip]
pub const OF_INFORMATION_SCHEMA: &[View] = &[
    View {
        id: 133, name: "table_constraints", rows: table_constraints,
        columns: "constraint_catalog name, constraint_schema name, constraint_name name, table_catalog name, \
            table_schema name, table_name name, constraint_type text, is_deferrable text, \
            initially_deferred text, enforced text, nulls_distinct text",
    },
    View {
        id: 134, name: "key_column_usage", rows: key_column_usage,
        columns: "constraint_catalog name, constraint_schema name, constraint_name name, table_catalog name, \
            table_schema name, table_name name, column_name name, ordinal_position int4, \
            position_in_unique_constraint int4",
    },
    View {
        id: 135, name: "constraint_column_usage", rows: constraint_column_usage,
        columns: "table_catalog name, table_schema name, table_name name, column_name name, constraint_catalog name, \
            constraint_schema name, constraint_name name",
    },
    View {
        id: 136, name: "referential_constraints", rows: referential_constraints,
        columns: "constraint_catalog name, constraint_schema name, constraint_name name, \
            unique_constraint_catalog name, unique_constraint_schema name, unique_constraint_name name, \
            match_option text, update_rule text, delete_rule text",
    },
    View {
        id: 137, name: "check_constraints", rows: check_constraints,
        columns: "constraint_catalog name, constraint_schema name, constraint_name name, check_clause text",
    },
];

/// What all kinds of constraint have.
struct Constraint<'a> {
    table: &'a Table,
    id: ObjectId,
    name: &'a str,
    columns: Vec<usize>,
    timing: Timing,
    kind: Kind<'a>,
}

#[derive(Clone, Copy)]
enum Kind<'a> {
    Key(&'a Index),
    Check(&'a Check),
    /// With its parent, and the parent's index.
    Foreign(&'a ForeignKey, &'a Table, &'a Index),
}

fn pg_constraint(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let numbers = |positions: &[usize]| {
        let numbers: Vec<_> = positions.iter().map(|position| Value::from(*position as i64 + 1)).collect();
        Value::from(Some(numbers).filter(|numbers| !numbers.is_empty()))
    };
    let row = |Constraint { table, id, name, columns, timing, kind }: Constraint<'_>| {
        let (validated, index, foreign, clause) = match kind {
            Kind::Key(index) => (true, index.id.0, None, None),
            Kind::Check(check) => (check.validated, 0, None, Some(expression_text(session, &check.expr)?)),
            Kind::Foreign(key, _, index) => (key.validated, index.id.0, Some(key), None),
        };
        let rules = |key: &ForeignKey| {
            [action(key.on_update).0, action(key.on_delete).0, if key.match_full { "f" } else { "s" }]
        };
        let [update, delete, matching] = foreign.map_or([" "; 3], rules);
        let lists = foreign.map(|key| [&key.parent_columns[..], &key.delete_sets]).unwrap_or_default();
        let [parent_columns, delete_sets] = lists.map(numbers);
        let (schema, parent) = (catalog.schema(&table.schema).map(|id| id.0), foreign.map_or(0, |key| key.parent.0));
        let (deferrable, deferred) = (timing.is_deferrable(), timing == Timing::Deferred);
        Ok(row![
            id.0,
            name,
            schema,
            kind.names().0,
            deferrable,
            deferred,
            validated,
            table.id.0,
            index,
            parent,
            update,
            delete,
            matching,
            numbers(&columns),
            parent_columns,
            delete_sets,
            clause
        ])
    };
    all(catalog).into_iter().map(row).collect()
}

fn table_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Constraint { table, name, timing, kind, .. }: Constraint<'_>| {
        let distinct = match kind {
            Kind::Key(index) if index.kind != IndexKind::PrimaryKey => Some(yes_or_no(!index.nulls_not_distinct)),
            _ => None,
        };
        let [deferrable, deferred] = [timing.is_deferrable(), timing == Timing::Deferred].map(yes_or_no);
        let schema = &*table.schema;
        row![NAME, schema, name, NAME, schema, &*table.name, kind.names().1, deferrable, deferred, "YES", distinct]
    };
    Ok(all(&session.context.catalog).into_iter().map(row).collect())
}

fn key_column_usage(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for Constraint { table, name, columns, kind, .. } in all(&session.context.catalog) {
        for (place, position) in columns.into_iter().enumerate() {
            let in_parent = match kind {
                Kind::Check(_) => continue,
                Kind::Key(_) => None,
                Kind::Foreign(key, _, index) => {
                    index.keys.iter().position(|found| found.column() == Some(key.parent_columns[place]))
                }
            };
            let (schema, column) = (&*table.schema, &*table.columns[position].name);
            let (number, in_parent) = (place as i64 + 1, in_parent.map(|place| place as i64 + 1));
            rows.push(row![NAME, schema, name, NAME, schema, &*table.name, column, number, in_parent]);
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
        let names = columns.iter().map(|position| &*used.columns[*position].name);
        rows.extend(names.map(|column| row![NAME, &*used.schema, &*used.name, column, NAME, &*table.schema, name]));
    }
    Ok(rows)
}

fn referential_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Constraint { table, name, kind, .. }: Constraint<'_>| {
        let Kind::Foreign(key, parent, index) = kind else { return None };
        let [database, schema, unique] =
            [NAME, &*parent.schema, &*index.name].map(|part| is_constraint(index).then_some(part));
        let (matching, update, delete) = (if key.match_full { "FULL" } else { "NONE" }, key.on_update, key.on_delete);
        Some(row![NAME, &*table.schema, name, database, schema, unique, matching, action(update).1, action(delete).1])
    };
    Ok(all(&session.context.catalog).into_iter().filter_map(row).collect())
}

fn check_constraints(session: &mut Session) -> Result<Vec<Row>> {
    let row = |Constraint { table, name, kind, .. }: Constraint<'_>| {
        let Kind::Check(check) = kind else { return None };
        Some(expression_text(session, &check.expr).map(|text| row![NAME, &*table.schema, name, format!("(({text}))")]))
    };
    all(&session.context.catalog).into_iter().filter_map(row).collect()
}

fn all(catalog: &Catalog) -> Vec<Constraint<'_>> {
    let mut found = Vec::new();
    for Relation { table, .. } in catalog.relations() {
        let mut add =
            |id, name, columns, timing, kind| found.push(Constraint { table, id, name, columns, timing, kind });
        for index in table.indexes.iter().filter(|index| is_constraint(index)) {
            add(index.id, &*index.name, index.columns().unwrap_or_default(), index.timing, Kind::Key(index));
        }
        for check in &table.checks {
            add(check.id, &check.name, check.expr.columns.clone(), Timing::NotDeferrable, Kind::Check(check));
        }
        for key in &table.foreign_keys {
            if let Some(Relation { table: parent, .. }) = catalog.relation(key.parent)
                && let Some(index) = parent.indexes.iter().find(|index| index.id == key.parent_index)
            {
                add(key.id, &key.name, key.columns.clone(), key.timing, Kind::Foreign(key, parent, index));
            }
        }
    }
    found
}

impl Kind<'_> {
    /// In `pg_catalog`, and in the standard.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Kind::Key(index) if index.kind == IndexKind::PrimaryKey => ("p", "PRIMARY KEY"),
            Kind::Key(_) => ("u", "UNIQUE"),
            Kind::Check(_) => ("c", "CHECK"),
            Kind::Foreign(..) => ("f", "FOREIGN KEY"),
        }
    }
}

/// In `pg_catalog`, and in the standard.
fn action(action: ReferentialAction) -> (&'static str, &'static str) {
    match action {
        ReferentialAction::NoAction => ("a", "NO ACTION"),
        ReferentialAction::Restrict => ("r", "RESTRICT"),
        ReferentialAction::Cascade => ("c", "CASCADE"),
        ReferentialAction::SetNull => ("n", "SET NULL"),
        ReferentialAction::SetDefault => ("d", "SET DEFAULT"),
    }
}
