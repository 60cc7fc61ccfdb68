//! `CREATE TABLE (LIKE ...)`: the columns of another relation, and whatever else of it is included.

use std::sync::Arc;

use weir_parser::ast::{IdentityDefinition, Like, ObjectName, SequenceOptions};
use weir_plan::{Check, Index, IndexKind, KeyValue, ObjectId, StoredExpr, Table, TableColumn, TableKind};
use weir_storage::LockMode;
use weir_types::{Result, error};

use super::names::Named;
use super::{columns, comment, constraint, identity, index, key};
use crate::catalog::Relation;
use crate::session::Session;

/// A relation whose columns the new table has, from the position `first` on.
pub struct Model<'a> {
    table: Arc<Table>,
    including: &'a [&'static str],
    first: usize,
}

/// All columns of a new table, the positions of those that were written out, and the models for the others.
pub type Layout<'a> = (Vec<TableColumn>, Vec<usize>, Vec<Model<'a>>);

pub fn lay_out<'a>(session: &mut Session, written: Vec<TableColumn>, likes: &'a [Like]) -> Result<Layout<'a>> {
    let (mut all, mut positions, mut models) = (Vec::new(), Vec::new(), Vec::new());
    for (place, column) in written.into_iter().map(Some).chain([None]).enumerate() {
        for like in likes.iter().filter(|like| like.place == place) {
            let relation = source(session, &like.table)?;
            if relation.sequence.is_some() {
                return Err(error!(WRONG_OBJECT_TYPE, "relation \"{}\" is invalid in LIKE clause", like.table.name)
                    .with_detail("This operation is not supported for sequences.")
                    .at(like.table.position));
            }
            let model = Model { table: relation.table, including: &like.including, first: all.len() };
            all.extend(model.table.visible_columns().map(|(_, column)| model.column(column)));
            columns::check_count(all.len())?;
            models.push(model);
        }
        positions.extend(column.is_some().then_some(all.len()));
        all.extend(column);
    }
    columns::check_count(all.len())?;
    Ok((columns::checked(all)?, positions, models))
}

/// A relation, or a composite type in the shape of one.
fn source(session: &mut Session, name: &ObjectName) -> Result<Relation> {
    let Some(ty) = session.composite_type(name)? else { return session.require_relation(name, LockMode::AccessShare) };
    session.context.require(ty.id(), weir_types::Privileges::USAGE)?;
    let columns = ty.ty.fields().unwrap_or_default().iter().map(|field| TableColumn::new(&field.name, field.ty));
    let table = Table::new(ty.id(), ty.label.schema.clone(), name.name.clone(), TableKind::System, columns.collect());
    Ok(Relation::new(table, Vec::new()))
}

impl Model<'_> {
    /// Adds what is not part of a column's own definition.
    pub fn complete(&self, session: &mut Session, table: &mut Table) -> Result<()> {
        for (position, column) in self.table.visible_columns() {
            let (old, new) = (position as i32 + 1, self.position(position) as i32 + 1);
            self.copy_comment(session, (self.table.id, old), (table.id, new))?;
            if let Some(old) = column.identity.filter(|_| self.includes("identity"))
                && let Some(sequence) = session.context.catalog.sequence(old.sequence)
            {
                let options = SequenceOptions {
                    increment: Some(sequence.steps.increment),
                    min: Some(Some(sequence.steps.min)),
                    max: Some(Some(sequence.steps.max)),
                    start: Some(sequence.start),
                    cache: Some(sequence.cache),
                    cycle: Some(sequence.steps.cycles),
                    ..SequenceOptions::default()
                };
                let definition = IdentityDefinition { always: old.always, options, position: 0 };
                identity::add(session, table, self.position(position), &definition)?;
            }
        }
        for check in self.table.checks.iter().filter(|_| self.includes("constraints")) {
            constraint::check_name(table, &weir_parser::ast::Ident { name: check.name.clone(), position: 0 })?;
            let (id, expr) = (session.new_id(), self.expr(&check.expr));
            table.checks.push(Check { id, name: check.name.clone(), expr, validated: true });
            self.copy_comment(session, (check.id, 0), (id, 0))?;
        }
        let catalog = session.context.catalog.clone();
        for old in catalog.statistics().filter(|old| old.table == self.table.id && self.includes("statistics")) {
            let positions: Vec<_> = old.columns.iter().map(|position| self.position(*position)).collect();
            let id = super::statistics::copy(session, old, table, positions)?;
            self.copy_comment(session, (old.id, 0), (id, 0))?;
        }
        for old in self.table.indexes.iter().filter(|_| self.includes("indexes")) {
            let new = self.index(session, table, old)?;
            self.copy_comment(session, (old.id, 0), (new.id, 0))?;
            key::check_allowed(table, &new)?;
            index::add(session, table, new)?;
        }
        Ok(())
    }

    fn includes(&self, part: &str) -> bool {
        self.including.contains(&part)
    }

    fn position(&self, old: usize) -> usize {
        self.first + self.table.visible_columns().take_while(|(position, _)| *position < old).count()
    }

    fn expr(&self, expr: &StoredExpr) -> StoredExpr {
        StoredExpr { columns: expr.columns.iter().map(|old| self.position(*old)).collect(), ..expr.clone() }
    }

    fn column(&self, old: &TableColumn) -> TableColumn {
        let default =
            old.default.as_ref().filter(|_| self.includes(if old.generated { "generated" } else { "defaults" }));
        TableColumn {
            not_null: old.not_null,
            hints: old
                .hints
                .iter()
                .filter(|(name, _)| name == "collation" || self.includes(name) && name != "statistics")
                .cloned()
                .collect(),
            generated: old.generated && default.is_some(),
            default: default.map(|expr| self.expr(expr)),
            ..TableColumn::new(&old.name, old.ty)
        }
    }

    fn index(&self, session: &mut Session, table: &Table, old: &Index) -> Result<Index> {
        let mut new =
            Index { id: session.new_id(), predicate: old.predicate.as_ref().map(|it| self.expr(it)), ..old.clone() };
        (new.traits.clustered, new.traits.replica_identity) = (false, false);
        new.include.iter_mut().for_each(|position| *position = self.position(*position));
        for key in &mut new.keys {
            key.value = match &key.value {
                KeyValue::Column(position) => KeyValue::Column(self.position(*position)),
                KeyValue::Expr(expr) => KeyValue::Expr(self.expr(expr)),
            };
        }
        let positions = new.keys.iter().map(|key| key.column()).chain(new.include.iter().copied().map(Some));
        let names = index::distinct_names(positions.map(|at| at.map_or("expr", |at| &table.columns[at].name)));
        new.name = match new.kind {
            IndexKind::PrimaryKey => session.invent_name(table, "", "pkey", Named::Key),
            IndexKind::UniqueConstraint => session.invent_name(table, &names, "key", Named::Key),
            IndexKind::Exclusion => session.invent_name(table, &names, "excl", Named::Key),
            IndexKind::Plain | IndexKind::Unique => session.invent_name(table, &names, "idx", Named::Relation),
        }?;
        Ok(new)
    }

    fn copy_comment(&self, session: &mut Session, from: (ObjectId, i32), to: (ObjectId, i32)) -> Result<()> {
        let comments = session.context.catalog.comments(from.0);
        let found = comments.filter(|old| old.column == from.1 && self.includes("comments")).cloned();
        Vec::from_iter(found).into_iter().try_for_each(|old| comment::store(session, to, &old.catalog, &old.text))
    }
}
