//! `SELECT`: binds its clauses in PostgreSQL's order, then stacks their operators.
//!
//! From the bottom: `FROM`, `WHERE`, grouping, `HAVING`, windows, the outputs that are sorted or made distinct,
//! `DISTINCT`, `ORDER BY`, `FOR UPDATE`, `LIMIT`, and last the other outputs, which are so computed only for the rows returned.

use weir_parser::ast::{self, Distinct, ExprKind};
use weir_types::{Result, Type};

use super::locking::RowLock;
use super::naming::{ANONYMOUS, output_name};
use super::order::{Key, sort};
use super::query::{Output, Query, check_width};
use super::scope::Clause;
use super::{Binder, Operand};
use crate::{Column, ColumnSet, Expr, JoinKind, Plan, SubqueryKind, TableCall};

/// The clauses after `WHERE`. Keys that are not selected are outputs too, after the first `width`.
pub(super) struct Clauses {
    pub outputs: Vec<Output>,
    pub width: usize,
    pub having: Vec<Expr>,
    pub groups: Vec<Expr>,
    pub sets: super::grouping_sets::Sets,
    pub order: Vec<Key>,
    pub distinct_on: Vec<usize>,
}

impl<'a> Binder<'a> {
    pub(super) fn select(
        &mut self,
        query: &'a ast::Query,
        select: &'a ast::Select,
        locked: Option<RowLock>,
    ) -> Result<Query> {
        self.expect_locks(query, locked);
        self.name_windows(&select.windows)?;
        let plan = self.from(&select.from, None)?;
        // `GROUP BY` and `DISTINCT` match expressions with each other, literals included.
        let matched = !select.group_by.is_empty() || select.distinct != Distinct::No;
        let outputs = self.pinning(matched, |binder| binder.outputs(&select.items, Clause::Select))?;
        let filter = self.terms(select.filter.as_ref(), Clause::Where, "WHERE")?;
        self.recheck_after_locking(&filter);
        let clauses = self.pinning(matched, |binder| binder.clauses(query, select, outputs))?;
        let mut bound = self.stack(plan.filter(filter), clauses, query, select)?;
        select.keep.iter().try_for_each(|keep| self.keep(&mut bound.plan, keep))?;
        Ok(bound)
    }

    /// A select list or `RETURNING`.
    pub(super) fn outputs(&mut self, items: &'a [ast::SelectItem], clause: Clause) -> Result<Vec<Output>> {
        self.in_clause(clause, |binder| {
            let mut outputs = Vec::new();
            for item in items {
                binder.item(item, &mut outputs)?;
                check_width(outputs.len(), item.expr.position)?;
            }
            Ok(outputs)
        })
    }

    /// Makes each of the chosen outputs a column of the plan, but for those of unknown type.
    pub(super) fn compute(&mut self, plan: Plan, outputs: &mut [Output], chosen: impl Iterator<Item = usize>) -> Plan {
        let (mut available, mut computed) = (plan.output_ids(), Vec::new());
        for index in chosen {
            let Output { name, value: Operand { expr, .. }, .. } = &mut outputs[index];
            if expr.ty() != Type::Unknown && expr.as_column().is_none_or(|column| !available.contains(&column.id)) {
                let column = self.fresh(name.as_str(), expr.ty());
                available.insert(column.id);
                computed.push((column, std::mem::replace(expr, column.into())));
            }
        }
        plan.extend(computed)
    }

    /// Joins each row with the rows of the set-returning calls. A call comes after those whose results it takes.
    pub(super) fn expand_sets(&mut self, mut plan: Plan, mut calls: Vec<TableCall>) -> Plan {
        while !calls.is_empty() {
            let waiting: ColumnSet = calls.iter().map(|call| call.columns[0].id).collect();
            let is_ready = |call: &TableCall| call.arguments.iter().all(|value| value.columns().is_disjoint(&waiting));
            let (ready, rest) = calls.into_iter().partition(is_ready);
            let sets = Plan::Functions { calls: ready, ordinality: None };
            let is_first = plan == Plan::unit();
            plan = if is_first { sets } else { plan.join(JoinKind::Inner, sets, Vec::new()) };
            if let Plan::Join(join) = &mut plan {
                // The calls run again for each row, in the rows' order, whether or not they read them.
                join.lateral = true;
            }
            calls = rest;
        }
        plan
    }

    fn item(&mut self, ast::SelectItem { expr, alias }: &'a ast::SelectItem, outputs: &mut Vec<Output>) -> Result<()> {
        if let Some(fields) = self.expansion(expr)? {
            outputs.extend(fields.into_iter().map(|field| Output::of(field, expr.position)));
            return Ok(());
        }
        let mut output = match &expr.kind {
            ExprKind::Column(parts) => Output::of(self.column(parts, expr.position)?, expr.position),
            _ => {
                let value = self.expr(expr)?;
                let name = output_name(expr).unwrap_or_else(|| self.subquery_name(&value.expr)).to_owned();
                Output { name, value, origin: None }
            }
        };
        if let Some(alias) = alias {
            output.name.clone_from(&alias.name);
        }
        outputs.push(output);
        Ok(())
    }

    fn subquery_name(&self, expr: &Expr) -> &str {
        match expr {
            Expr::Subquery(subquery) if let SubqueryKind::Scalar(column) = subquery.kind => {
                self.found.ids.name(column.id)
            }
            _ => ANONYMOUS,
        }
    }

    fn clauses(&mut self, query: &'a ast::Query, select: &'a ast::Select, mut outputs: Vec<Output>) -> Result<Clauses> {
        let width = outputs.len();
        let having = self.terms(select.having.as_ref(), Clause::Having, "HAVING")?;
        let order = self.order_by(&query.order_by, &mut outputs)?;
        let (groups, sets) = self.group_by(select, &mut outputs[..width])?;
        let distinct_on = self.distinct_keys(&select.distinct, &order, &mut outputs, width)?;
        self.check_named_windows()?;
        Ok(Clauses { outputs, width, having, groups, sets, order, distinct_on })
    }

    fn stack(
        &mut self,
        plan: Plan,
        mut clauses: Clauses,
        query: &'a ast::Query,
        select: &ast::Select,
    ) -> Result<Query> {
        self.check_lockable(select, query.position)?;
        let grouped = !select.group_by.is_empty() || select.having.is_some() || !self.level().aggregates.is_empty();
        let grouped = grouped || !self.level().groupings.is_empty();
        let plan = if grouped { self.group(plan, &mut clauses)? } else { plan };
        let mut plan = self.add_windows(plan, query.position)?;
        let Clauses { mut outputs, width, mut order, distinct_on, .. } = clauses;

        let mut keyed: Vec<usize> = order.iter().map(|key| key.output).chain(distinct_on.iter().copied()).collect();
        keyed.extend((0..width).filter(|_| select.distinct == Distinct::Rows));
        let level = self.level();
        let reads_set = |index: &usize| outputs[*index].value.expr.columns().into_iter().any(|id| level.is_set(id));
        let early = !level.sets.is_empty() && keyed.iter().any(reads_set);
        let mut sets = std::mem::take(&mut level.sets);
        if early {
            plan = self.expand_sets(plan, std::mem::take(&mut sets));
        }
        // A locked row may turn out to have changed, and is then shown as it is now, not as it was sorted.
        if self.level().locks.is_some() {
            order.iter_mut().for_each(|key| key.output = self.copy_output(&mut outputs, key.output));
            keyed = order.iter().map(|key| key.output).collect();
        }
        plan = self.compute(plan, &mut outputs, keyed.into_iter());
        if select.distinct == Distinct::Rows {
            let mut columns = columns_of(&outputs, 0..width);
            plan = self.distinct(plan, &mut columns);
            outputs.iter_mut().zip(columns).for_each(|(output, column)| output.value.expr = column.into());
        }
        plan = sort(plan, &order, &outputs);
        if !distinct_on.is_empty() {
            plan = Plan::DistinctOn { input: Box::new(plan), keys: columns_of(&outputs, distinct_on.into_iter()) };
        }
        plan = self.lock(plan)?;
        plan = self.expand_sets(plan, sets);
        // The rows that `OFFSET` skips have their effects too.
        let is_volatile = |at: &usize| query.offset.is_some() && outputs[*at].value.expr.is_volatile();
        let volatile: Vec<usize> = (0..width).filter(is_volatile).collect();
        if !volatile.is_empty() {
            plan = self.compute(plan, &mut outputs, volatile.into_iter());
        }
        plan = self.limit(plan, query, &order, &outputs)?;
        outputs.truncate(width);
        Ok(Query { plan: self.compute(plan, &mut outputs, 0..width), outputs })
    }

    fn copy_output(&mut self, outputs: &mut Vec<Output>, index: usize) -> usize {
        let Output { name, value, .. } = &outputs[index];
        if value.expr.is_volatile() {
            return index;
        }
        let value = Operand::new(self.found.ids.copy(&value.expr), value.position);
        outputs.push(Output { name: name.clone(), value, origin: None });
        outputs.len() - 1
    }
}

/// The columns of outputs that have been computed.
pub(super) fn columns_of(outputs: &[Output], chosen: impl Iterator<Item = usize>) -> Vec<Column> {
    chosen.filter_map(|index| outputs[index].value.expr.as_column()).collect()
}
