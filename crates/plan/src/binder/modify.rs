//! `UPDATE` and `DELETE`, and what all writes share: the target's checks and `RETURNING`.

use std::sync::Arc;

use weir_parser::ast;
use weir_types::{Error, Privileges, Result, error};

use super::insert::{generated_always, target_position};
use super::query::Query;
use super::scope::Clause;
use super::view_write::Passage;
use super::{Binder, Root};
use crate::{Action, Column, Command, Expr, Modify, Plan, Table, TableKind};

/// A scanned table whose rows are to be locked or changed.
#[derive(Clone)]
pub(super) struct Target {
    pub table: Arc<Table>,
    pub row_id: Column,
    pub old: Vec<(usize, Column)>,
}

impl<'a> Binder<'a> {
    pub fn update(&mut self, update: &'a ast::Update) -> Result<Root> {
        self.write(Command::Update, update.with.as_ref(), &update.returning, |binder| {
            let passage = binder.write_target(&update.table, Command::Update)?;
            passage.check_targets(update.assignments.iter().map(|assignment| &assignment.column), "update")?;
            let (plan, target, recheck) = binder.target_rows(
                &passage,
                (update.alias.as_ref(), update.system_columns),
                &update.from,
                update.filter.as_ref(),
            )?;
            let mut row: Vec<_> = target.old.iter().map(|(_, column)| *column).collect();
            let changes = binder.changes(&update.assignments, &passage.face_to_set())?;
            let changes = binder.generate_changes(&target.table, &row, changes)?.into_iter();
            let changes: Vec<_> = changes
                .map(|(at, value)| (at, binder.fresh(&target.table.columns[at].name, value.ty()), value))
                .collect();
            // `RETURNING` sees the new row.
            changes.iter().for_each(|(position, column, _)| row[*position] = *column);
            let (plan, new) = binder.written(&passage, target.modify(plan, recheck, Action::Update(changes)), &row)?;
            let level = binder.level();
            let old = std::mem::replace(&mut level.relations[0].fields, new.fields);
            level.relations[0].fields.extend(old.into_iter().filter(|field| field.hidden && field.origin.is_none()));
            level.inputs.extend(row.iter().map(|column| column.id));
            Ok(plan)
        })
    }

    pub fn delete(&mut self, delete: &'a ast::Delete) -> Result<Root> {
        self.write(Command::Delete, delete.with.as_ref(), &delete.returning, |binder| {
            let passage = binder.write_target(&delete.table, Command::Delete)?;
            let (plan, target, recheck) = binder.target_rows(
                &passage,
                (delete.alias.as_ref(), delete.system_columns),
                &delete.using,
                delete.filter.as_ref(),
            )?;
            Ok(target.modify(plan, recheck, Action::Delete))
        })
    }

    /// Deletes every row of a table of any kind.
    pub fn clear(&mut self, table: &Arc<Table>) -> Result<Root> {
        let (scan, _, target) = self.target_scan(table.clone(), None)?;
        Ok(Root { command: Command::Delete, plan: target.modify(scan, Vec::new(), Action::Delete), output: None })
    }

    /// `bind` gives the write's plan, and leaves in reach what `RETURNING` may read.
    pub(super) fn write(
        &mut self,
        command: Command,
        with: Option<&'a ast::With>,
        returning: &'a [ast::SelectItem],
        bind: impl FnOnce(&mut Self) -> Result<Plan>,
    ) -> Result<Root> {
        let body = |binder: &mut Self| {
            let outer = binder.found.demands.writing.take();
            let mut plan = bind(binder)?;
            let mut outputs = binder.outputs(returning, Clause::Returning)?;
            binder.guard_write(&mut plan)?;
            binder.found.demands.writing = outer;
            let width = outputs.len();
            if let Some(first) = returning.first().filter(|_| width == 0) {
                return Err(error!(SYNTAX_ERROR, "RETURNING must have at least one column").at(first.expr.position));
            }
            let plan = binder.compute(plan, &mut outputs, 0..width);
            binder.typed(Query { plan, outputs })
        };
        let (plan, output) = self.with(with, |binder| binder.in_level(body))?;
        if self.found.monitored.is_some() {
            return Err(Error::unsupported("a monitoring select in a statement that writes"));
        }
        Ok(Root { command, plan, output: (!returning.is_empty()).then_some(output) })
    }

    pub(super) fn check_not_sealed(&self, table: &Table, name: &ast::ObjectName) -> Result<()> {
        self.env.catalog.step().map_or(Ok(()), |step| step.check_write(table)).map_err(|it| it.at(name.position))
    }

    pub(super) fn check_writable(&self, table: &Table, name: &ast::ObjectName, command: Command) -> Result<()> {
        self.check_not_sealed(table, name)?;
        let reason = match (&table.kind, command) {
            (_, Command::Insert) if table.is_private() => return Ok(()),
            _ if table.is_private() => "A stream is append-only.",
            (TableKind::Table { .. } | TableKind::View { .. } | TableKind::Remote(_), _)
            | (TableKind::Stream { .. }, Command::Insert) => {
                return Ok(());
            }
            (TableKind::Materialized { .. }, _) => {
                return Err(error!(WRONG_OBJECT_TYPE, "cannot change materialized view \"{}\"", table.name));
            }
            (TableKind::Stream { .. }, _) => "A stream is append-only.",
            (TableKind::Matcher(_), _) => "A matcher changes when its table does, and by ALTER MATCHER.",
            (TableKind::LiveView(_), _) => "A live view changes when the relations that it reads do.",
            (TableKind::System, _) if self.env.catalog.sequence(&table.schema, &table.name).is_some() => {
                return Err(error!(WRONG_OBJECT_TYPE, "cannot change sequence \"{}\"", table.name).at(name.position));
            }
            (TableKind::System, _) => "A system view is read-only.",
        };
        let verb = verb(command);
        let error = error!(WRONG_OBJECT_TYPE, "cannot {verb} {} \"{}\"", table.noun(), table.name);
        Err(error.with_detail(reason).at(name.position))
    }

    /// Copies of the terms that a change to the target's row could make false.
    pub(super) fn recheck(&mut self, target: &Target, terms: &[Expr]) -> Result<Vec<Expr>> {
        let reads_target = |term: &&Expr| {
            let read = term.columns();
            target.old.iter().any(|(_, column)| read.contains(&column.id))
        };
        let copies = terms.iter().filter(reads_target).map(|term| self.found.ids.copy(term)).collect();
        self.reach(0, 0)?;
        Ok(copies)
    }

    /// The target joined with the other relations and filtered, and the terms to test again on a row that has changed.
    fn target_rows(
        &mut self,
        passage: &Passage,
        (alias, system_columns): (Option<&ast::Ident>, bool),
        others: &'a [ast::FromItem],
        filter: Option<&'a ast::Expr>,
    ) -> Result<(Plan, Target, Vec<Expr>)> {
        let alias = alias.map(|alias| alias.name.as_str());
        let (mut scan, relation, target) = self.target_scan(passage.table.clone(), alias)?;
        let (mut relation, conditions) = self.through(passage, relation)?;
        if passage.views.iter().any(|view| self.is_barrier(view)) {
            let mut layer = |below: Plan, terms: &Vec<Expr>| {
                below.filter(terms.iter().map(|term| self.found.ids.copy(term)).collect()).fenced()
            };
            scan = conditions.iter().fold(scan, &mut layer);
        }
        relation.name = alias.map(str::to_owned).or(relation.name);
        relation.lateral = false;
        let scan = if system_columns { self.add_system_columns(scan, &mut relation) } else { scan };
        self.add_relation(relation, None, 0)?;
        let plan = self.from(others, Some(scan))?;
        self.level().relations[0].lateral = true;
        let mut terms = conditions.concat();
        terms.extend(self.terms(filter, Clause::Where, "WHERE")?);
        let recheck = self.recheck(&target, &terms)?;
        Ok((plan.filter(terms), target, recheck))
    }

    /// The positions that `SET` names, with their new values.
    pub(super) fn changes(&mut self, assignments: &'a [ast::Assignment], table: &Table) -> Result<Vec<(usize, Expr)>> {
        let mut changes: Vec<(usize, Expr)> = Vec::new();
        let mut parted = Vec::new();
        for ast::Assignment { column: name, value } in assignments {
            let position = target_position(table, name)?;
            let is_part = matches!(value.kind, ast::ExprKind::Replace { .. });
            if is_part && parted.contains(&position) {
                continue;
            }
            if changes.iter().any(|(known, ..)| *known == position) {
                let error = error!(SYNTAX_ERROR, "multiple assignments to same column \"{}\"", name.name);
                return Err(error.at(name.position));
            }
            let column = &table.columns[position];
            let is_fixed = column.generated || column.identity.is_some_and(|identity| identity.always);
            if is_fixed && value.kind != ast::ExprKind::Default {
                let error = error!(GENERATED_ALWAYS, "column \"{}\" can only be updated to DEFAULT", column.name);
                return Err(error.with_detail(generated_always(column)).at(name.position));
            }
            if is_part {
                parted.push(position);
                changes.push((position, self.changed_parts(assignments, name, table)?));
                continue;
            }
            changes.push((position, self.in_clause(Clause::Set, |binder| binder.stored_value(value, column))?));
        }
        self.demand_for_write(Privileges::UPDATE, changes.iter().map(|(position, _)| *position));
        Ok(changes)
    }
}

impl Target {
    pub fn modify(self, input: Plan, recheck: Vec<Expr>, action: Action) -> Plan {
        Plan::Modify(Box::new(Modify { input, table: self.table, row_id: self.row_id, old: self.old, recheck, action }))
    }
}

pub(super) fn verb(command: Command) -> &'static str {
    match command {
        Command::Update => "update",
        Command::Delete => "delete from",
        _ => "insert into",
    }
}
