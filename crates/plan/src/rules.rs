//! What a write must check, and what it sets off in other tables.
//!
//! The expressions here stand outside any plan. They are over one row of one table: the column at position `n` has
//! the id `n`, and ids from there up to `slots` are those that the expressions themselves define.

use std::sync::Arc;

use weir_functions::Volatility;
use weir_parser::ast::{self, ReferentialAction};
use weir_types::{Error, Result, Type};

use crate::binder::{Binder, Findings, Tuning};
use crate::planner::standalone;
use crate::rewrite::{fold_expr, rewrite};
use crate::{
    Check, Column, ColumnId, Environment, Expr, Index, KeyValue, Need, Parameters, Plan, Purpose, Standalone,
    StoredExpr, Subquery, SubqueryKind, Table,
};

/// All that it takes to write to one table.
#[derive(Clone, Debug)]
pub struct Rules {
    pub table: Arc<Table>,
    /// Places in the table's `checks`, each with its condition, by name: the order in which they are tested.
    pub checks: Vec<(usize, Expr)>,
    /// Raises the error of the first domain whose constraint a row breaks. `None` if no column has a domain.
    pub domains: Option<Expr>,
    /// The defaults that the table's own foreign keys may `SET DEFAULT`, by position.
    pub defaults: Vec<(usize, Expr)>,
    pub slots: usize,
    /// The parent of each of the table's `foreign_keys`.
    pub parents: Vec<Arc<Table>>,
    /// The foreign keys that refer to the table, oldest first: each a child, and a place in its `foreign_keys`.
    pub children: Vec<(Arc<Table>, usize)>,
    pub expected: Expected,
}

/// A table's expectations, which may have subqueries.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    /// In the order of the table's.
    pub conditions: Vec<Expr>,
    pub column_names: Vec<String>,
    pub needs: Vec<Need>,
}

/// An index's expressions, over one row of its table.
#[derive(Clone, Debug, PartialEq)]
pub struct BoundIndex {
    /// A plain column is an `Expr::Column`.
    pub keys: Vec<Expr>,
    /// The terms that must all be true of a row in the index. Empty unless it is partial.
    pub predicate: Vec<Expr>,
    pub slots: usize,
}

pub fn plan_rules(table: &Arc<Table>, env: &Environment) -> Result<Rules> {
    let mut row = RowBinder::new(table, env);
    let mut order: Vec<usize> = (0..table.checks.len()).collect();
    order.sort_by_key(|at| &table.checks[*at].name);
    let checks = order.into_iter().map(|at| Ok((at, row.bind(&table.checks[at].expr, Purpose::Check)?)));
    let checks = checks.collect::<Result<_>>()?;
    let domains = table.has_domains().then(|| Binder::new(*env, &mut row.findings).row_violation(table)).transpose()?;

    let resets =
        table.foreign_keys.iter().filter(|key| [key.on_update, key.on_delete].contains(&ReferentialAction::SetDefault));
    let mut positions: Vec<usize> = resets.flat_map(|key| key.columns.iter().copied()).collect();
    positions.sort_unstable();
    positions.dedup();
    let defaults = positions.into_iter().map(|at| Ok((at, row.default(at)?))).collect::<Result<_>>()?;

    let parents = table.foreign_keys.iter().map(|key| {
        let parent = if key.parent == table.id { Some(table.clone()) } else { env.catalog.table_by_id(key.parent) };
        parent.ok_or_else(|| Error::internal(format!("foreign key \"{}\" has no parent", key.name)))
    });
    let parents = parents.collect::<Result<_>>()?;
    let mut children = Vec::new();
    for child in env.catalog.children(table.id) {
        let places = (0..child.foreign_keys.len()).filter(|at| child.foreign_keys[*at].parent == table.id);
        children.extend(places.map(|at| (child.clone(), at)));
    }
    children.sort_by_key(|(child, at)| child.foreign_keys[*at].id);
    children.dedup_by_key(|(child, at)| child.foreign_keys[*at].id);
    let expected = if table.expected.is_empty() { Expected::default() } else { plan_expectations(table, env)? };
    Ok(Rules { table: table.clone(), checks, domains, defaults, slots: row.slots(), parents, children, expected })
}

fn plan_expectations(table: &Arc<Table>, env: &Environment) -> Result<Expected> {
    let mut findings = Findings::new(Parameters::None, Tuning::ToData);
    let mut conditions = Binder::new(*env, &mut findings).expectations(table)?;
    for condition in &mut conditions {
        if !condition.has_subquery() {
            *condition = folded(condition.take(), false, env);
            continue;
        }
        try_lookup_first(condition, &mut findings);
        let column = findings.ids.fresh("expected", Type::Bool);
        let (plan, wanted) =
            (Plan::unit().project(vec![(column, condition.take())]), [column.id].into_iter().collect());
        *condition = match rewrite(plan, &wanted, &mut findings.ids, Tuning::ToData, env.context)? {
            Plan::Project { input, mut columns } if columns.len() == 1 && *input == Plan::unit() => columns.remove(0).1,
            plan => Expr::Subquery(Box::new(Subquery { plan, kind: SubqueryKind::Scalar(column) })),
        };
    }
    Ok(Expected { conditions, column_names: findings.ids.into_names(), needs: findings.demands.into_needs() })
}

/// `x IN (query)` hashes all the query's rows, which is too much for a statement that writes one row. So it is first
/// asked as `EXISTS`, which an index can answer. Only if that finds nothing is it needed, to tell false from null.
fn try_lookup_first(expr: &mut Expr, findings: &mut Findings) {
    expr.for_each_child_mut(&mut |child| try_lookup_first(child, findings));
    let is_lookup = |plan: &Plan| matches!(plan, Plan::Scan(scan) if !scan.table.indexes.is_empty());
    let is_worth_it =
        matches!(expr, Expr::Subquery(it) if matches!(it.kind, SubqueryKind::Any(_)) && it.plan.contains(&is_lookup));
    if is_worth_it
        && !expr.is_volatile()
        && let Expr::Subquery(copy) = findings.ids.copy(expr)
        && let Subquery { plan, kind: SubqueryKind::Any(test) } = *copy
    {
        let mut terms = Vec::new();
        test.split_into(&mut terms);
        let exists = Expr::Subquery(Box::new(Subquery { plan: plan.filter(terms), kind: SubqueryKind::Exists }));
        *expr =
            Expr::Case { branches: vec![(exists, Expr::boolean(true))], otherwise: expr.take().into(), ty: Type::Bool };
    }
}

/// Folding fixes the time zone, and rules are kept across a change of it. No index depends on the zone.
fn folded(mut expr: Expr, of_index: bool, env: &Environment) -> Expr {
    if of_index || expr.volatility() == Volatility::Immutable {
        fold_expr(&mut expr, env.context);
    }
    expr
}

/// Of the environment, this uses only the functions and the interrupt.
pub fn plan_index(table: &Table, index: &Index, env: &Environment) -> Result<BoundIndex> {
    let mut row = RowBinder::new(table, env);
    let keys = index.keys.iter().map(|key| match &key.value {
        KeyValue::Column(at) => Ok(Column { id: ColumnId(*at as u32), ty: table.columns[*at].ty.plain() }.into()),
        KeyValue::Expr(expr) => row.bind(expr, Purpose::IndexKey),
    });
    let (keys, mut predicate) = (keys.collect::<Result<_>>()?, Vec::new());
    if let Some(stored) = &index.predicate {
        row.bind(stored, Purpose::IndexPredicate)?.split_into(&mut predicate);
    }
    Ok(BoundIndex { keys, predicate, slots: row.slots() })
}

/// What it takes to call the functions in a table's checks, domains, indexes, expectations and triggers' conditions.
pub fn rule_needs(table: &Table, env: &Environment) -> Result<Vec<Need>> {
    let checks = table.checks.iter().map(|check| (&check.expr, Purpose::Check));
    let keys = table.indexes.iter().flat_map(|index| &index.keys).filter_map(|key| match &key.value {
        KeyValue::Expr(expr) => Some((expr, Purpose::IndexKey)),
        KeyValue::Column(_) => None,
    });
    let predicates = table.indexes.iter().flat_map(|it| &it.predicate).map(|expr| (expr, Purpose::IndexPredicate));
    let mut findings = Findings::standalone();
    if table.has_domains() {
        Binder::new(*env, &mut findings).row_violation(table)?;
    }
    for (stored, purpose) in checks.chain(keys).chain(predicates).filter(|(stored, _)| !stored.uses.is_empty()) {
        Binder::new(*env, &mut findings).stored_rule(stored, purpose, table)?;
    }
    let mut needs = findings.demands.into_needs();
    if let Some(table) =
        env.catalog.table_by_id(table.id).filter(|table| table.expected.iter().any(|it| !it.condition.uses.is_empty()))
    {
        needs.extend(plan_expectations(&table, env)?.needs);
    }
    for trigger in &table.triggers {
        needs.extend(crate::plan_trigger_condition(trigger, table, env)?.into_iter().flat_map(|it| it.needs));
    }
    Ok(needs)
}

pub fn plan_check(table: &Table, check: &Check, env: &Environment) -> Result<Standalone> {
    standalone(env, |findings| Binder::new(*env, findings).stored_rule(&check.expr, Purpose::Check, table))
}

/// The `WHERE` of `COPY ... FROM`.
pub fn plan_copy_filter(table: &Table, test: &ast::Expr, env: &Environment) -> Result<Standalone> {
    standalone(env, |findings| Binder::new(*env, findings).copy_filter(table, test))
}

/// The value of the generated column at this position.
pub fn plan_generation(table: &Table, position: usize, env: &Environment) -> Result<Standalone> {
    standalone(env, |findings| {
        let row = findings.row(table);
        Binder::new(*env, findings).generation(table, position, &row)
    })
}

/// A domain's check over the value in slot 0, which is of type `ty`.
pub fn plan_domain_check(check: &StoredExpr, ty: Type, env: &Environment) -> Result<Standalone> {
    standalone(env, |findings| {
        let value = findings.ids.fresh("value", ty).into();
        Binder::new(*env, findings).stored_domain_check(check, value)
    })
}

/// A column's value under a new type, from the row as it was.
pub fn plan_conversion(
    table: &Table,
    position: usize,
    ty: Type,
    using: Option<&ast::Expr>,
    env: &Environment,
) -> Result<Standalone> {
    standalone(env, |findings| Binder::new(*env, findings).conversion(table, position, ty, using))
}

/// Binds and folds several expressions over one row.
struct RowBinder<'a> {
    table: &'a Table,
    env: &'a Environment<'a>,
    findings: Findings,
}

impl<'a> RowBinder<'a> {
    fn new(table: &'a Table, env: &'a Environment<'a>) -> RowBinder<'a> {
        RowBinder { table, env, findings: Findings::standalone() }
    }

    fn bind(&mut self, stored: &StoredExpr, purpose: Purpose) -> Result<Expr> {
        let expr = Binder::new(*self.env, &mut self.findings).stored_rule(stored, purpose, self.table)?;
        Ok(folded(expr, purpose != Purpose::Check, self.env))
    }

    fn default(&mut self, position: usize) -> Result<Expr> {
        self.findings.reserve_row(self.table);
        let expr = Binder::new(*self.env, &mut self.findings).default_of(&self.table.columns[position])?;
        Ok(folded(expr, false, self.env))
    }

    fn slots(&self) -> usize {
        self.findings.ids.count().max(self.table.columns.len())
    }
}
