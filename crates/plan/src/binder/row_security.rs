//! Row-level security, and views that are security barriers.
//!
//! A scan is filtered by the policies' `USING`, under a fence that keeps the statement's own terms from seeing the
//! rows that fail (`rewrite::fence`). A written row is tested by calls that raise the error. Which policies apply to a
//! write depends on whether it reads its target anywhere, so they are added once all of it is bound.
//!
//! | command | rows are filtered by | a new row must pass | also by `SELECT`'s, if it reads the target |
//! |---|---|---|---|
//! | `SELECT ... FOR UPDATE` | `UPDATE`'s `USING` | | always |
//! | `INSERT` | | `INSERT`'s check | the new row |
//! | `UPDATE` | `UPDATE`'s `USING` | `UPDATE`'s check | both |
//! | `DELETE` | `DELETE`'s `USING` | | the old row |
//!
//! `ON CONFLICT` and `MERGE` raise an error for an old row that `UPDATE`'s or `DELETE`'s `USING` would have filtered.

use std::sync::Arc;

use weir_parser::ast::{self, Sourced, TriggerEvent, TriggerMoment};
use weir_types::{Error, Privileges, Result, Type, error};

use super::modify::Target;
use super::scope::{Clause, Field, Relation};
use super::table::{as_first_seen, relation_of, without_position};
use super::{Binder, Findings, Operand};
use crate::{
    Action, Branch, Column, Environment, Expectation, Expr, Merge, MergeAction, Need, ObjectId, OnConflict, Plan,
    Policy, Table, TableKind, ViewDefinition,
};

/// The policies on one table for one role.
#[derive(Clone)]
struct Guard {
    table: Arc<Table>,
    policies: Vec<Arc<Policy>>,
    /// Whether `SELECT`'s apply beside those of the command.
    is_read: bool,
}

/// The row that policies are tested on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    New,
    /// The old row of `ON CONFLICT`, and of `MERGE`.
    Conflicting,
    Matched,
}

/// Binds the `USING` or `WITH CHECK` of a new policy.
pub fn define_policy(expr: &Sourced<ast::Expr>, table: &Arc<Table>, env: &Environment) -> Result<ViewDefinition> {
    define_condition(expr, table, Clause::Policy, env)
}

/// Binds the `CHECK` of a new expectation.
pub fn define_expectation(expr: &Sourced<ast::Expr>, table: &Arc<Table>, env: &Environment) -> Result<ViewDefinition> {
    define_condition(expr, table, Clause::Expectation, env)
}

fn define_condition(
    expr: &Sourced<ast::Expr>,
    table: &Arc<Table>,
    clause: Clause,
    env: &Environment,
) -> Result<ViewDefinition> {
    let mut findings = Findings::defining();
    findings.named.insert(table.id);
    let mut binder = Binder::new(Environment { expand: &[], ..*env }, &mut findings);
    binder.statistics(table);
    let row: Vec<_> = table.columns.iter().map(|column| binder.fresh(&column.name, column.ty)).collect();
    binder.row_condition(&expr.node, relation_of(table, row.into_iter()), clause)?;
    if findings.monitored.is_some() {
        let place = if clause == Clause::Policy { "a policy" } else { "an expectation" };
        return Err(Error::unsupported(format_args!("a monitoring select in {place}")));
    }
    Ok(crate::planner::definition(expr.text.clone(), findings, env))
}

impl<'a> Binder<'a> {
    /// Keeps the reader from the rows of a relation that are not for it. `plan` gives `relation`.
    pub(super) fn guard_read(
        &mut self,
        table: &Arc<Table>,
        plan: Plan,
        relation: &Relation,
        locks: bool,
    ) -> Result<Plan> {
        let Some(authority) = self.authority() else { return Ok(plan) };
        let reader = self.reader(authority);
        if locks {
            self.demand(table, Privileges::UPDATE);
        }
        self.demand_upkeep(table)?;
        if self.is_barrier(table) {
            if !authority.acts_as(reader, authority.owner(table.id)) {
                self.found.demands.guarded = Some(table.clone());
            }
            return Ok(plan.fenced());
        }
        let Some(guard) = self.guard(table, reader, locks) else { return Ok(plan) };
        let command = if locks { Privileges::UPDATE } else { Privileges::SELECT };
        let terms = self.policy_filter(&guard, &relation.fields, command)?;
        if locks {
            self.recheck_first_after_locking(&terms);
        }
        Ok(plan.filter(terms).fenced())
    }

    pub(super) fn is_barrier(&self, view: &Table) -> bool {
        matches!(view.kind, TableKind::View { .. })
            && self.authority().is_some_and(|authority| authority.has_flag(view.id, "security_barrier"))
    }

    /// Completes the needs of the write at the top of `plan`, and adds the policies to it.
    pub(super) fn guard_write(&mut self, mut plan: &mut Plan) -> Result<()> {
        while let Plan::Filter { input, .. } = plan {
            plan = input;
        }
        if matches!(plan, Plan::Merge(it) if it.clauses.iter().any(|clause| clause.action == MergeAction::Delete)) {
            self.demand_for_write(Privileges::DELETE, []);
        }
        let Some(writing) = self.found.demands.writing.take() else { return Ok(()) };
        let is_read = writing.names_key
            || target_columns(plan).map_or(!writing.referenced.is_empty(), |columns| {
                columns.iter().any(|column| writing.referenced.contains(&column.id))
            });
        let Some((role, table)) = self.demand_write(&writing, is_read) else { return Ok(()) };
        let Some(guard) = self.guard(&table, role, is_read) else { return Ok(()) };
        self.reading_as(Some(role), |binder| binder.add_policies(&guard, plan))
    }

    fn add_policies(&mut self, guard: &Guard, plan: &mut Plan) -> Result<()> {
        match plan {
            Plan::Insert { input, on_conflict, .. } => {
                on_conflict.iter_mut().try_for_each(|conflict| self.guard_conflict(guard, conflict))?;
                if !is_rewritten(&guard.table) {
                    return self.guard_insert(guard, input);
                }
                // It is the row as the triggers have left it that must pass.
                let mut tests = self.policy_tests(guard, &input.columns, Privileges::INSERT, Subject::New)?;
                if let Some(update) = on_conflict.as_ref().and_then(|conflict| conflict.update.as_ref()) {
                    tests.push(self.test_stored(guard, &update.stored)?);
                }
                *plan = plan.take().filter(tests);
                Ok(())
            }
            Plan::Merge(_) if is_rewritten(&guard.table) => {
                Err(Error::unsupported("MERGE into a table that has both row-level security and BEFORE row triggers"))
            }
            Plan::Merge(merge) => self.guard_merge(guard, merge),
            Plan::Modify(modify) => {
                let target = Target { table: guard.table.clone(), row_id: modify.row_id, old: modify.old.clone() };
                let command = if modify.action == Action::Delete { Privileges::DELETE } else { Privileges::UPDATE };
                self.guard_target(guard, &target, command, &mut modify.input, &mut modify.recheck)?;
                let Action::Update(changes) = &modify.action else { return Ok(()) };
                let mut row = columns_of(&target.old);
                changes.iter().for_each(|(position, column, _)| row[*position] = *column);
                let tests = self.policy_tests(guard, &row, Privileges::UPDATE, Subject::New)?;
                *plan = plan.take().filter(tests);
                Ok(())
            }
            _ => Err(Error::unsupported("this kind of write to a table with row-level security")),
        }
    }

    fn guard(&mut self, table: &Arc<Table>, role: ObjectId, is_read: bool) -> Option<Guard> {
        let policies = self.authority()?.policies(table.id, role)?;
        self.found.demands.add(Need::RowSecurity { table: table.clone(), role });
        self.found.demands.guarded = Some(table.clone());
        Some(Guard { table: table.clone(), policies, is_read })
    }

    /// Filters the scan of a write's target, which is somewhere in `input`.
    fn guard_target(
        &mut self,
        guard: &Guard,
        target: &Target,
        command: Privileges,
        input: &mut Plan,
        recheck: &mut Vec<Expr>,
    ) -> Result<()> {
        let row = relation_of(&guard.table, columns_of(&target.old).into_iter());
        let terms = self.policy_filter(guard, &row.fields, command)?;
        recheck.splice(0..0, self.recheck(target, &terms)?);
        let mut terms = Some(terms);
        filter_scan(input, target.row_id, &mut terms);
        terms.map_or(Ok(()), |_| Err(Error::internal("a write has lost the scan of its target")))
    }

    fn guard_insert(&mut self, guard: &Guard, rows: &mut Branch) -> Result<()> {
        let tests = self.policy_tests(guard, &rows.columns, Privileges::INSERT, Subject::New)?;
        *rows.plan = rows.plan.take().filter(tests);
        Ok(())
    }

    /// The old row is tested before the statement's own `WHERE` sees it.
    fn guard_conflict(&mut self, guard: &Guard, conflict: &mut OnConflict) -> Result<()> {
        let Some(update) = &mut conflict.update else { return Ok(()) };
        let before = self.policy_tests(guard, &update.existing, Privileges::UPDATE, Subject::Conflicting)?;
        let after = self.test_changes(guard, &update.existing, &update.changes)?;
        update.filter.splice(0..0, before);
        update.filter.push(after);
        Ok(())
    }

    /// Tests a row as triggers have left it, when it is not known whether it was inserted or updated.
    fn test_stored(&mut self, guard: &Guard, stored: &[Column]) -> Result<Expr> {
        let row = relation_of(&guard.table, stored.iter().copied()).fields;
        let conditions = self.policy_conditions(guard, &row, Privileges::INSERT, true)?;
        let branches =
            vec![(Expr::all(conditions.into_iter().map(|(_, it)| it).collect::<Vec<_>>()), Expr::boolean(true))];
        let otherwise = Box::new(Expr::all(self.policy_tests(guard, stored, Privileges::UPDATE, Subject::New)?));
        Ok(Expr::Case { branches, otherwise, ty: Type::Bool })
    }

    fn guard_merge(&mut self, guard: &Guard, merge: &mut Merge) -> Result<()> {
        let target = Target { table: guard.table.clone(), row_id: merge.row_id, old: merge.old.clone() };
        let (row, unread) = (columns_of(&target.old), Guard { is_read: false, ..guard.clone() });
        if guard.is_read {
            self.guard_target(&unread, &target, Privileges::SELECT, &mut merge.input, &mut merge.recheck)?;
        }
        for clause in &mut merge.clauses {
            let tests = match &mut clause.action {
                MergeAction::Update(changes) => {
                    let mut tests = self.policy_tests(&unread, &row, Privileges::UPDATE, Subject::Matched)?;
                    tests.push(self.test_changes(guard, &row, changes)?);
                    tests
                }
                MergeAction::Delete => self.policy_tests(&unread, &row, Privileges::DELETE, Subject::Matched)?,
                MergeAction::Insert(rows) => {
                    self.guard_insert(&unread, rows)?;
                    continue;
                }
                MergeAction::Nothing => continue,
            };
            let branches = vec![(clause.condition.take().unwrap_or(Expr::boolean(true)), Expr::all(tests))];
            clause.condition = Some(Expr::Case { branches, otherwise: Box::new(Expr::boolean(false)), ty: Type::Bool });
        }
        Ok(())
    }

    /// Tests a new row that the plan has no columns for, by computing its values a second time.
    fn test_changes(&mut self, guard: &Guard, old: &[Column], changes: &[(usize, Expr)]) -> Result<Expr> {
        let mut row = old.to_vec();
        changes.iter().for_each(|(at, value)| row[*at] = self.fresh(&guard.table.columns[*at].name, value.ty()));
        let mut test = Expr::all(self.policy_tests(guard, &row, Privileges::UPDATE, Subject::New)?);
        let read = test.columns();
        for (position, value) in changes.iter().filter(|(position, _)| read.contains(&row[*position].id)) {
            if value.is_volatile() {
                let what = "a volatile value for a column that a policy checks, in MERGE or ON CONFLICT,";
                return Err(Error::unsupported(what));
            }
            test =
                Expr::Let { column: row[*position], value: Box::new(self.found.ids.copy(value)), body: Box::new(test) };
        }
        Ok(test)
    }

    fn policy_filter(&mut self, guard: &Guard, row: &[Field], command: Privileges) -> Result<Vec<Expr>> {
        let mut terms = Vec::new();
        for command in guard.commands(command) {
            let mut conditions = self.policy_conditions(guard, row, command, false)?;
            conditions.rotate_left(1);
            terms.extend(conditions.into_iter().map(|(_, condition)| condition));
        }
        Ok(terms)
    }

    /// Calls that are true or raise an error.
    fn policy_tests(
        &mut self,
        guard: &Guard,
        row: &[Column],
        command: Privileges,
        subject: Subject,
    ) -> Result<Vec<Expr>> {
        let (row, mut tests) = (relation_of(&guard.table, row.iter().copied()).fields, Vec::new());
        for command in guard.commands(command) {
            for (name, condition) in self.policy_conditions(guard, &row, command, subject == Subject::New)? {
                let row = if subject == Subject::Matched { "target" } else { "new" };
                let policy = name.map(|name| format!(" \"{name}\"")).unwrap_or_default();
                let clause = if subject == Subject::New { "" } else { " (USING expression)" };
                let table = &guard.table.name;
                let message =
                    format!("{row} row violates row-level security policy{policy}{clause} for table \"{table}\"");
                let resolved = self.env.functions.resolve("check_policy", &[(None, Type::Bool), (None, Type::Text)])?;
                let operands = [condition, Expr::constant(message.into(), Type::Text)].map(|it| Operand::new(it, 0));
                tests.push(self.scalar_call(resolved, operands.into())?);
            }
        }
        Ok(tests)
    }

    /// First that of all the permissive policies, then each restrictive one's with its name.
    fn policy_conditions(
        &mut self,
        guard: &Guard,
        row: &[Field],
        command: Privileges,
        is_new: bool,
    ) -> Result<Vec<(Option<String>, Expr)>> {
        let (mut permissive, mut conditions) = (Vec::new(), Vec::new());
        for policy in guard.policies.iter().filter(|policy| policy.command.is_none_or(|own| own == command)) {
            let check = policy.check.as_ref().filter(|_| is_new && command != Privileges::SELECT);
            let Some(definition) = check.or(policy.using.as_ref()) else { continue };
            let condition = self.policy(&guard.table, policy.id, definition, row)?;
            match policy.is_permissive {
                true => permissive.push(condition),
                false => conditions.push((Some(policy.name.clone()), condition)),
            }
        }
        if permissive.is_empty() {
            return Ok(vec![(None, Expr::boolean(false))]);
        }
        conditions.insert(0, (None, Expr::any(permissive)));
        Ok(conditions)
    }

    /// The conditions of a table's expectations, whose queries run with the rights of its owner. The column at position
    /// `n` has the id `n`.
    pub fn expectations(&mut self, table: &Arc<Table>) -> Result<Vec<Expr>> {
        let row: Vec<_> = table.columns.iter().map(|column| self.fresh(&column.name, column.ty.plain())).collect();
        let row = relation_of(table, row.into_iter()).fields;
        self.reading_as(self.authority().map(|authority| authority.owner(table.id)), |binder| {
            let bind = |it: &Arc<Expectation>| {
                binder.stored_condition(table, (it.id, &it.condition), &row, Clause::Expectation)
            };
            table.expected.iter().map(bind).collect()
        })
    }

    fn policy(&mut self, table: &Arc<Table>, id: ObjectId, definition: &ViewDefinition, row: &[Field]) -> Result<Expr> {
        self.stored_condition(table, (id, definition), row, Clause::Policy)
    }

    pub(super) fn stored_condition(
        &mut self,
        table: &Arc<Table>,
        (id, definition): (ObjectId, &ViewDefinition),
        row: &[Field],
        clause: Clause,
    ) -> Result<Expr> {
        if self.found.expanding.contains(&id) {
            let name = &table.name;
            return Err(error!(
                INVALID_OBJECT_DEFINITION,
                "infinite recursion detected in policy for relation \"{name}\""
            ));
        }
        let input = definition.inputs.first().ok_or_else(|| Error::internal("a policy has lost its table"))?;
        let row = as_first_seen(Relation { table: Some(table.clone()), ..Relation::new(None, row.to_vec()) }, input);
        let parsed = weir_parser::parse_expression(&definition.sql).map_err(without_position)?;
        self.found.expanding.push(id);
        let bound = self.deeper(1, 0, |binder| {
            binder
                .as_defined(definition, &parsed, |binder, expr| binder.row_condition(expr, row.unrestricted(), clause))
        });
        self.found.expanding.pop();
        bound
    }

    /// The condition of a policy or of an expectation.
    pub(super) fn row_condition(&mut self, expr: &'a ast::Expr, row: Relation, clause: Clause) -> Result<Expr> {
        let keyword = if clause == Clause::Policy { "POLICY" } else { "CHECK" };
        self.in_level(|binder| {
            binder.add_relation(row, None, 0)?;
            binder.in_clause(clause, |binder| binder.condition(expr, keyword))
        })
    }
}

impl Guard {
    fn commands(&self, command: Privileges) -> Vec<Privileges> {
        [command]
            .into_iter()
            .chain((self.is_read && command != Privileges::SELECT).then_some(Privileges::SELECT))
            .collect()
    }
}

impl Relation {
    /// The same, with columns that it takes no privilege to refer to.
    pub(super) fn unrestricted(mut self) -> Relation {
        self.fields.iter_mut().for_each(|field| field.origin = None);
        self
    }
}

/// Whether a trigger may change a row on its way into the table.
fn is_rewritten(table: &Table) -> bool {
    [TriggerEvent::Insert, TriggerEvent::Update].into_iter().any(|it| table.has_row_trigger(TriggerMoment::Before, it))
}

fn columns_of(row: &[(usize, Column)]) -> Vec<Column> {
    row.iter().map(|(_, column)| *column).collect()
}

/// Those that hold a value of the row that a write finds or stores.
fn target_columns(write: &Plan) -> Option<Vec<Column>> {
    Some(match write {
        Plan::Insert { input, on_conflict, .. } => {
            let update = on_conflict.iter().flat_map(|conflict| &conflict.update);
            update.flat_map(|it| it.existing.iter().chain(&it.stored)).chain(&input.columns).copied().collect()
        }
        Plan::Modify(modify) => {
            let changes = if let Action::Update(changes) = &modify.action { &changes[..] } else { &[] };
            changes.iter().map(|(_, column, _)| *column).chain(columns_of(&modify.old)).collect()
        }
        Plan::Merge(merge) => columns_of(&merge.old),
        _ => return None,
    })
}

/// Takes the terms if it finds the scan.
fn filter_scan(plan: &mut Plan, row_id: Column, terms: &mut Option<Vec<Expr>>) {
    if !matches!(plan, Plan::Scan(scan) if scan.row_id == Some(row_id)) {
        return plan.for_each_input_mut(&mut |input| filter_scan(input, row_id, terms));
    }
    *plan = plan.take().filter(terms.take().unwrap_or_default()).fenced();
}
