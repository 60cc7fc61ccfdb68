//! Whole queries: their kinds of body, their outputs, `VALUES` and `LIMIT`.

use weir_parser::ast::{self, QueryBody};
use weir_types::{Error, Result, Type, error};

use super::locking::RowLock;
use super::scope::{Clause, Field, Relation};
use super::{Binder, Operand, Root};
use crate::{Branch, Column, Command, Expr, ObjectId, OutputColumn, Plan};

/// The most outputs of a query.
const MOST_OUTPUTS: usize = 1664;

/// What the `ORDER BY` of `VALUES` may call its rows.
pub(super) const VALUES: &str = "*VALUES*";

/// A bound query. Each of its outputs is a column of the plan, or a literal or parameter of unknown type.
pub(super) struct Query {
    pub plan: Plan,
    pub outputs: Vec<Output>,
}

pub(super) struct Output {
    pub name: String,
    pub value: Operand,
    pub origin: Option<(ObjectId, usize)>,
}

/// A value in a row of `VALUES`.
pub(super) enum Entry<'a> {
    Written(&'a ast::Expr),
    Expanded(Box<Operand>),
}

impl<'a> Binder<'a> {
    pub fn root_query(&mut self, query: &'a ast::Query) -> Result<Root> {
        let (plan, output) = self.typed_query(query, None)?;
        if self.found.monitored.is_some() && plan.contains(&limits_events) {
            let position = query.limit.iter().chain(&query.offset).next().map_or(query.position, |at| at.position);
            return Err(Error::unsupported("a monitoring select with LIMIT or OFFSET")
                .with_detail("The rows that it left out would never be delivered.")
                .at(position));
        }
        if self.found.monitored.is_some() && plan.writes() {
            return Err(Error::unsupported("a monitoring select in a statement that writes"));
        }
        Ok(Root { command: Command::Select, plan, output: Some(output) })
    }

    /// With `locked`, the query locks its rows as if it ended in that clause.
    pub(super) fn query(&mut self, query: &'a ast::Query, locked: Option<RowLock>) -> Result<Query> {
        self.env.context.interrupt().check()?;
        // Whether a computed time has a watermark depends on the literals in it.
        self.pinning(query.emit_on_close.is_some(), |binder| binder.whole_query(query, locked))
    }

    fn whole_query(&mut self, query: &'a ast::Query, locked: Option<RowLock>) -> Result<Query> {
        self.deeper(1, query.position, |binder| {
            let (plan, outputs) = binder.with(query.with.as_ref(), |binder| {
                let mut bound = binder.in_level(|binder| binder.body(query, locked))?;
                query.emit_on_close.iter().try_for_each(|position| binder.emit_on_close(&mut bound.plan, *position))?;
                Ok((bound.plan, bound.outputs))
            })?;
            Ok(Query { plan, outputs })
        })
    }

    /// A query whose outputs of unknown type are text.
    pub(super) fn typed_query(
        &mut self,
        query: &'a ast::Query,
        locked: Option<RowLock>,
    ) -> Result<(Plan, Vec<OutputColumn>)> {
        let bound = self.query(query, locked)?;
        self.typed(bound)
    }

    pub(super) fn typed(&mut self, Query { plan, outputs }: Query) -> Result<(Plan, Vec<OutputColumn>)> {
        let known = |output: &Output| {
            let value = self.known(output.value.clone())?;
            let table = output.origin.filter(|_| matches!(value.ty(), Type::Reg(_)));
            let table = table.and_then(|(id, _)| self.env.catalog.table_by_id(id));
            Ok(if table.is_some_and(|it| it.kind != crate::TableKind::System) { self.named_anew(value) } else { value })
        };
        let values = outputs.iter().map(known).collect::<Result<_>>()?;
        let branch = self.branch(plan, values);
        let typed = |(Output { name, origin, .. }, column)| OutputColumn { name, column, origin };
        Ok((*branch.plan, outputs.into_iter().zip(branch.columns).map(typed).collect()))
    }

    /// The rows of `values`, which read no columns but the plan's.
    pub(super) fn branch(&mut self, plan: Plan, values: Vec<Expr>) -> Branch {
        let mut computed = Vec::new();
        let mut column_for = |value: Expr| {
            value.as_column().unwrap_or_else(|| {
                let column = self.fresh(super::naming::ANONYMOUS, value.ty());
                computed.push((column, value));
                column
            })
        };
        let columns = values.into_iter().map(&mut column_for).collect();
        Branch { plan: Box::new(plan.extend(computed)), columns }
    }

    /// Adds the query's `LIMIT` and `OFFSET`. The outputs that it is ordered by must have been computed.
    pub(super) fn limit(
        &mut self,
        plan: Plan,
        query: &'a ast::Query,
        order: &[super::order::Key],
        outputs: &[Output],
    ) -> Result<Plan> {
        let mut count = |expr: &'a Option<ast::Expr>, clause| expr.as_ref().map(|e| self.count(e, clause)).transpose();
        let (offset, limit) = (count(&query.offset, Clause::Offset)?, count(&query.limit, Clause::Limit)?);
        Ok(match (limit, offset) {
            (None, None) => plan,
            (Some(limit), offset) if query.with_ties => {
                let keys = super::select::columns_of(outputs, order.iter().map(|key| key.output));
                Plan::LimitWithTies { input: Box::new(plan), limit, offset, keys }
            }
            (limit, offset) => Plan::Limit { input: Box::new(plan), limit, offset },
        })
    }

    /// The rows of `VALUES`, all of one length, with each `.*` in them expanded.
    pub(super) fn entries(&mut self, rows: &'a [Vec<ast::Expr>], clause: Clause) -> Result<Vec<Vec<Entry<'a>>>> {
        let mut expanded: Vec<Vec<Entry>> = Vec::with_capacity(rows.len());
        for row in rows {
            let mut entries = Vec::with_capacity(row.len());
            for expr in row {
                match self.in_clause(clause, |binder| binder.expansion(expr))? {
                    Some(fields) => entries.extend(
                        fields
                            .into_iter()
                            .map(|field| Entry::Expanded(Box::new(Operand::new(field.expr, expr.position)))),
                    ),
                    None => entries.push(Entry::Written(expr)),
                }
                check_width(entries.len(), row[0].position)?;
            }
            if expanded.first().is_some_and(|first| first.len() != entries.len()) {
                return Err(error!(SYNTAX_ERROR, "VALUES lists must all be the same length").at(row[0].position));
            }
            expanded.push(entries);
        }
        Ok(expanded)
    }

    pub(super) fn rows<T>(
        &mut self,
        rows: Vec<Vec<Entry<'a>>>,
        clause: Clause,
        mut bind: impl FnMut(&mut Self, usize, Entry<'a>) -> Result<T>,
    ) -> Result<Vec<Vec<T>>> {
        self.in_clause(clause, |binder| {
            let mut bind_row = |row: Vec<Entry<'a>>| {
                binder.env.context.interrupt().check()?;
                row.into_iter().enumerate().map(|(index, value)| bind(binder, index, value)).collect()
            };
            rows.into_iter().map(&mut bind_row).collect()
        })
    }

    fn body(&mut self, query: &'a ast::Query, locked: Option<RowLock>) -> Result<Query> {
        let (plan, outputs, what) = match &query.body {
            QueryBody::Select(select) => return self.select(query, select, locked),
            QueryBody::Write(_) => return Err(Error::internal("a write is not the query of a common table")),
            QueryBody::Values(rows) => {
                let (plan, outputs) = self.values(rows)?;
                (plan, outputs, "VALUES")
            }
            QueryBody::SetOperation { operator, all, operands } => {
                if let Some(clause) = operands.iter().find_map(|operand| operand.locking.first()) {
                    let message = format!("{} is not allowed with UNION/INTERSECT/EXCEPT", clause.strength.clause());
                    return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(clause.position));
                }
                let operands = operands.iter().map(|operand| self.query(operand, None)).collect::<Result<_>>()?;
                let (plan, outputs) = self.set_operation(*operator, *all, operands, query.position)?;
                (plan, outputs, "UNION/INTERSECT/EXCEPT")
            }
        };
        let inherited = locked.filter(|_| what != "VALUES").map(|(strength, _)| strength);
        if let Some(clause) = query.locking.first().map(|clause| clause.strength).or(inherited).map(|it| it.clause()) {
            let fault = if what == "VALUES" { "cannot be applied to" } else { "is not allowed with" };
            return Err(error!(FEATURE_NOT_SUPPORTED, "{clause} {fault} {what}").at(query.position));
        }
        self.ordered(plan, outputs, query)
    }

    /// `ORDER BY` and `LIMIT` after a body that is no `SELECT`.
    pub(super) fn ordered(
        &mut self,
        plan: Plan,
        columns: Vec<(String, Column)>,
        query: &'a ast::Query,
    ) -> Result<Query> {
        let fields: Vec<Field> = columns.into_iter().map(|(name, column)| Field::new(name, column)).collect();
        let mut outputs: Vec<Output> = fields.iter().map(|field| Output::of(field.clone(), query.position)).collect();
        let name = matches!(query.body, QueryBody::Values(_)).then_some(VALUES);
        self.add_relation(Relation::new(name, fields), None, query.position)?;
        let width = outputs.len();
        let keys = self.order_by(&query.order_by, &mut outputs)?;
        if let (Some(extra), QueryBody::SetOperation { .. }) = (outputs.get(width), &query.body) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause")
                .with_detail("Only result column names can be used, not expressions or functions.")
                .with_hint("Add the expression/function to every SELECT, or move the UNION into a FROM clause.")
                .at(extra.value.position));
        }
        if !(self.level().aggregates.is_empty() && self.level().sets.is_empty() && self.level().groupings.is_empty()) {
            return Err(Error::unsupported("ordering VALUES by an aggregate or a set").at(query.position));
        }
        let plan = self.add_windows(plan, query.position)?;
        let plan = self.compute(plan, &mut outputs, keys.iter().map(|key| key.output));
        let plan = super::order::sort(plan, &keys, &outputs);
        let plan = self.limit(plan, query, &keys, &outputs)?;
        outputs.truncate(width);
        Ok(Query { plan, outputs })
    }

    fn values(&mut self, rows: &'a [Vec<ast::Expr>]) -> Result<(Plan, Vec<(String, Column)>)> {
        let entries = self.entries(rows, Clause::Values)?;
        let mut by_column: Vec<Vec<Operand>> = entries[0].iter().map(|_| Vec::new()).collect();
        let bind = |binder: &mut Self, _, entry| match entry {
            Entry::Written(expr) => binder.expr(expr),
            Entry::Expanded(value) => Ok(*value),
        };
        for row in self.rows(entries, Clause::Values, bind)? {
            by_column.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        let (mut outputs, mut rows) = (Vec::new(), vec![Vec::new(); rows.len()]);
        for operands in by_column {
            let (values, ty) = self.unify(operands, "VALUES")?;
            rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            let name = format!("column{}", outputs.len() + 1);
            outputs.push((name.clone(), self.fresh(name, ty)));
        }
        Ok((Plan::Values { columns: outputs.iter().map(|(_, column)| *column).collect(), rows }, outputs))
    }

    fn count(&mut self, expr: &'a ast::Expr, clause: Clause) -> Result<Expr> {
        let count = self.pinning(true, |binder| {
            let operand = binder.in_clause(clause, |binder| binder.expr(expr))?;
            binder.require(operand, Type::Int8, clause.name())
        })?;
        if !count.columns().is_disjoint(&self.level().inputs) {
            let error = error!(INVALID_COLUMN_REFERENCE, "argument of {} must not contain variables", clause.name());
            return Err(error.at(expr.position));
        }
        Ok(count)
    }
}

impl Entry<'_> {
    pub fn position(&self) -> usize {
        match self {
            Entry::Written(expr) => expr.position,
            Entry::Expanded(value) => value.position,
        }
    }
}

impl Output {
    pub fn of(field: Field, position: usize) -> Output {
        Output { name: field.name, value: Operand::new(field.expr, position), origin: field.origin }
    }
}

pub(super) fn check_width(outputs: usize, position: usize) -> Result<()> {
    if outputs > MOST_OUTPUTS {
        return Err(error!(TOO_MANY_COLUMNS, "target lists can have at most {MOST_OUTPUTS} entries").at(position));
    }
    Ok(())
}

fn limits_events(plan: &Plan) -> bool {
    matches!(
        plan,
        Plan::Limit { limit: Some(_), .. } | Plan::Limit { offset: Some(_), .. } | Plan::LimitWithTies { .. }
    ) && plan.contains(&|inner| matches!(inner, Plan::Scan(scan) if scan.events))
}
