//! `pg_constraint`, and the constraints of tables as all views of them see them. A key has the oid of its index.

use weir_plan::{Check, ForeignKey, Index, IndexKind, ObjectId, ReferentialAction, Table, Timing};
use weir_storage::Row;
use weir_types::{Result, Value};

use super::operators::equality;
use super::{Tree, View, list, row, schema_oid, tables};
use crate::catalog::{Catalog, Relation, is_constraint};
use crate::session::Session;

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[View {
    id: 2606, name: "pg_constraint", rows: pg_constraint,
    columns: "oid oid, conname name, connamespace oid, contype char, condeferrable bool, condeferred bool, \
        convalidated bool, conrelid oid, contypid oid, conindid oid, conparentid oid = 0, confrelid oid, \
        confupdtype char, confdeltype char, confmatchtype char, conislocal bool = t, coninhcount int4 = 0, \
        connoinherit bool, conkey int2[], confkey int2[], conpfeqop oid[], conppeqop oid[], conffeqop oid[], \
        confdelsetcols int2[], conexclop oid[], conbin pg_node_tree",
}];

/// What all kinds of constraint have.
pub struct Constraint<'a> {
    pub table: &'a Table,
    pub id: ObjectId,
    pub name: &'a str,
    pub columns: Vec<usize>,
    pub timing: Timing,
    pub kind: Kind<'a>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Key(&'a Index),
    Check(&'a Check),
    /// With its parent, and the parent's index.
    Foreign(&'a ForeignKey, &'a Table, &'a Index),
}

pub fn all(catalog: &Catalog) -> Vec<Constraint<'_>> {
    let mut found = Vec::new();
    for table in tables(catalog) {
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

/// In `pg_catalog`, and in the standard.
pub fn action(action: ReferentialAction) -> (&'static str, &'static str) {
    match action {
        ReferentialAction::NoAction => ("a", "NO ACTION"),
        ReferentialAction::Restrict => ("r", "RESTRICT"),
        ReferentialAction::Cascade => ("c", "CASCADE"),
        ReferentialAction::SetNull => ("n", "SET NULL"),
        ReferentialAction::SetDefault => ("d", "SET DEFAULT"),
    }
}

fn pg_constraint(session: &mut Session) -> Result<Vec<Row>> {
    let catalog = &session.context.catalog;
    let mut rows = Vec::new();
    for Constraint { table, id, name, columns, timing, kind } in all(catalog) {
        let (validated, index, foreign, tree) = match kind {
            Kind::Key(index) => (true, index.id.0, None, None),
            Kind::Check(check) => (check.validated, 0, None, Some(Tree::Check(check.id))),
            Kind::Foreign(key, parent, index) => (key.validated, index.id.0, Some((key, parent)), None),
        };
        let (schema, deferred) = (schema_oid(catalog, &table.schema), timing == Timing::Deferred);
        let head = row![id.0, name, schema, kind.names().0, timing.is_deferrable(), deferred, validated, table.id.0, 0];
        let (inherited, key) = (tree.is_some(), numbers(&columns));
        let middle = match foreign {
            Some((foreign, parent)) => reference(foreign, parent, key),
            None => no_reference(inherited, key),
        };
        rows.push([head, row![index], middle, row![Value::Null, tree]].concat().into());
    }
    for (table, trigger) in super::triggers::all(catalog) {
        if let Some(weir_plan::ConstraintTrigger { id, name, timing, .. }) = &trigger.constraint {
            let (schema, deferred) = (schema_oid(catalog, &table.schema), *timing == Timing::Deferred);
            let head = row![id.0, &**name, schema, "t", timing.is_deferrable(), deferred, true, table.id.0, 0, 0];
            rows.push([head, no_reference(false, Value::Null), row![Value::Null, Value::Null]].concat().into());
        }
    }
    for defined in catalog.user_types() {
        for check in defined.domain.iter().flat_map(|domain| &domain.checks) {
            let (schema, tree) = (schema_oid(catalog, &defined.label.schema), Tree::Check(check.id));
            let head = row![check.id.0, &*check.name, schema, "c", false, false, check.validated, 0, defined.label.oid];
            rows.push([head, row![0], no_reference(true, Value::Null), row![Value::Null, tree]].concat().into());
        }
    }
    Ok(rows)
}

/// From `confrelid` to `confdelsetcols`.
fn reference(key: &ForeignKey, parent: &Table, columns: Value) -> Row {
    let equals = list(key.parent_columns.iter().map(|position| equality(parent.columns[*position].ty)));
    row! {
        parent.id.0, action(key.on_update).0, action(key.on_delete).0, if key.match_full { "f" } else { "s" }, true,
        columns, numbers(&key.parent_columns), equals.clone(), equals.clone(), equals, numbers(&key.delete_sets),
    }
}

fn no_reference(is_check: bool, columns: Value) -> Row {
    row![0, " ", " ", " ", !is_check, columns, Value::Null, Value::Null, Value::Null, Value::Null, Value::Null]
}

fn numbers(positions: &[usize]) -> Value {
    list(positions.iter().map(|position| *position as i64 + 1))
}

impl Kind<'_> {
    /// In `pg_catalog`, and in the standard.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Kind::Key(index) if index.kind == IndexKind::PrimaryKey => ("p", "PRIMARY KEY"),
            Kind::Key(index) if index.kind == IndexKind::Exclusion => ("x", "EXCLUDE"),
            Kind::Key(_) => ("u", "UNIQUE"),
            Kind::Check(_) => ("c", "CHECK"),
            Kind::Foreign(..) => ("f", "FOREIGN KEY"),
        }
    }
}
