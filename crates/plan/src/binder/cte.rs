//! `WITH`: common tables, plain and recursive.
//!
//! Each is bound once, and read through a `CteScan`. When its scope ends, one that is never read is dropped, one that
//! is read once takes the place of its scan, so that filters can move into it, and any other is computed once. So is
//! one that writes, whether or not it is read.

use std::mem::take;

use weir_functions::Volatility;
use weir_parser::ast::{self, QueryBody};
use weir_types::{Error, Result, Type, error};

use super::query::{Output, Query};
use super::scope::{Field, Relation};
use super::set_operation::merge_types;
use super::traversal::check_no_traversal;
use super::{Binder, Operand, Root};
use crate::OutputColumn;
use crate::{Branch, Column, ColumnSet, CteId, CteScan, Expr, JoinKind, Plan, SetOperator};

pub(super) struct Cte<'a> {
    table: &'a ast::CommonTable,
    id: CteId,
    state: State,
    /// The numbers of levels and of common tables that its query can see. Under `RECURSIVE` it is among them.
    reach: (usize, usize),
    /// Where the text last named it.
    last_read: usize,
}

enum State {
    /// Under `WITH RECURSIVE`, a table can be named before its turn.
    Waiting,
    Binding,
    /// Its recursive term is being bound, in which its name means the last round's rows.
    Stepping(Shape),
    Bound(Shape, Branch),
}

#[derive(Clone)]
struct Shape {
    id: CteId,
    columns: Vec<(String, Type)>,
    /// How many of the last columns `*` leaves out: in the recursive term, those of `SEARCH` and `CYCLE`.
    hidden: usize,
    depends_on: ColumnSet,
    depth: usize,
}

impl<'a> Binder<'a> {
    /// Binds `body` with the common tables in reach.
    pub(super) fn with<T>(
        &mut self,
        with: Option<&'a ast::With>,
        body: impl FnOnce(&mut Self) -> Result<(Plan, T)>,
    ) -> Result<(Plan, T)> {
        let Some(with) = with else { return body(self) };
        let (first, count) = (self.ctes.len(), with.tables.len());
        self.reach(count, with.tables[0].name.position)?;
        for (index, table) in with.tables.iter().enumerate() {
            let ast::Ident { name, position } = &table.name;
            if with.tables[..index].iter().any(|earlier| earlier.name.name == *name) {
                return Err(
                    error!(DUPLICATE_ALIAS, "WITH query name \"{name}\" specified more than once").at(*position)
                );
            }
            // A function's inputs are a level of their own, around its statement.
            let is_top = self.levels.len() == usize::from(self.inputs.is_some()) && self.defining.is_empty();
            if matches!(table.query.body, QueryBody::Write(_)) && !is_top {
                let message = "WITH clause containing a data-modifying statement must be at the top level";
                return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(*position));
            }
            let reach = (self.levels.len(), first + if with.recursive { count } else { index });
            let id = self.next_cte_id();
            self.ctes.push(Cte { table, id, state: State::Waiting, reach, last_read: *position });
        }
        (first..first + count).try_for_each(|index| self.define(index))?;
        let (mut plan, rest) = self.deeper(count - 1, with.tables[0].name.position, body)?;
        // A table is numbered when its binding ends, so it comes after all those that it reads.
        let mut ctes = self.ctes.split_off(first);
        ctes.sort_by_key(|cte| cte.id.0);
        for cte in ctes.into_iter().rev() {
            if let State::Bound(shape, definition) = cte.state {
                plan = attach(shape.id, definition, plan, cte.table.materialized == Some(true));
            }
        }
        Ok((plan, rest))
    }

    pub(super) fn cte_named(&self, name: &str) -> Option<usize> {
        self.ctes.iter().rposition(|cte| cte.table.name.name == name)
    }

    pub(super) fn bound_cte(&self, id: CteId) -> Option<&Branch> {
        self.ctes.iter().find_map(|cte| match &cte.state {
            State::Bound(shape, definition) if shape.id == id => Some(definition),
            _ => None,
        })
    }

    /// A scan of the innermost common table of this name, if there is one.
    pub(super) fn cte_scan(&mut self, name: &str, position: usize) -> Result<Option<(Plan, Relation)>> {
        let Some(index) = self.cte_named(name) else { return Ok(None) };
        self.ctes[index].last_read = position;
        self.define(index)?;
        let shape = match &self.ctes[index].state {
            State::Binding | State::Stepping(_) if self.is_inside_sibling(index) => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "mutual recursion between WITH items is not implemented")
                    .at(position));
            }
            State::Stepping(shape) | State::Bound(shape, _) => shape.clone(),
            State::Waiting | State::Binding => return Err(misplaced_recursion(self.ctes[index].table, position)),
        };
        if shape.columns.is_empty() && matches!(self.ctes[index].table.query.body, QueryBody::Write(_)) {
            let error = error!(FEATURE_NOT_SUPPORTED, "WITH query \"{name}\" does not have a RETURNING clause");
            return Err(error.at(position));
        }
        self.reach(shape.depth, position)?;
        let columns: Vec<Column> = shape.columns.iter().map(|(name, ty)| self.fresh(name, *ty)).collect();
        let field = |(at, ((name, _), column)): (usize, ((String, Type), &Column))| Field {
            hidden: at + shape.hidden >= columns.len(),
            ..Field::new(name, *column)
        };
        let fields = shape.columns.into_iter().zip(&columns).enumerate().map(field);
        let relation = Relation::new(Some(name), fields.collect());
        let scan = CteScan { id: shape.id, name: name.to_owned(), columns, depends_on: shape.depends_on };
        Ok(Some((Plan::CteScan(scan), relation)))
    }

    /// Whether the query being bound is that of another table of the same `WITH`.
    fn is_inside_sibling(&self, index: usize) -> bool {
        self.defining.iter().rev().find(|other| **other < self.ctes[index].reach.1) != Some(&index)
    }

    fn next_cte_id(&mut self) -> CteId {
        self.found.cte_count += 1;
        CteId(self.found.cte_count)
    }

    /// Binds a table's query in the scope where it is written, unless that has begun already.
    fn define(&mut self, index: usize) -> Result<()> {
        let Cte { table, state: state @ State::Waiting, reach, .. } = &mut self.ctes[index] else { return Ok(()) };
        *state = State::Binding;
        let (table, (levels, ctes)) = (*table, *reach);
        let (inner_levels, inner_ctes) = (self.levels.split_off(levels), self.ctes.split_off(ctes));
        let outer_deepest = std::mem::replace(&mut self.found.deepest, self.found.depth);
        self.defining.push(index);
        let bound = if index < ctes { self.recursive(index) } else { self.plain(table) };
        self.defining.pop();
        self.levels.extend(inner_levels);
        self.ctes.extend(inner_ctes);
        let depth = self.found.deepest - self.found.depth;
        self.found.deepest = self.found.deepest.max(outer_deepest);

        let (plan, outputs) = self.typed(bound?)?;
        let columns = named(table, outputs.iter().map(|output| (output.name.clone(), output.column.ty)).collect())?;
        let shape = Shape { id: self.next_cte_id(), columns, hidden: 0, depends_on: plan.free_columns(), depth };
        let definition = Branch { plan: Box::new(plan), columns: outputs.iter().map(|output| output.column).collect() };
        self.ctes[index].id = shape.id;
        self.ctes[index].state = State::Bound(shape, definition);
        Ok(())
    }

    fn plain(&mut self, table: &'a ast::CommonTable) -> Result<Query> {
        check_no_traversal(table)?;
        let QueryBody::Write(statement) = &table.query.body else { return self.query(&table.query, None) };
        let Root { plan, output, .. } = self.deeper(1, table.query.position, |binder| match &**statement {
            ast::Statement::Insert(insert) => binder.insert(insert),
            ast::Statement::Update(update) => binder.update(update),
            ast::Statement::Delete(delete) => binder.delete(delete),
            _ => Err(Error::internal("this kind of statement cannot be a common table")),
        })?;
        let returned = |it: OutputColumn| Output::of(Field::new(it.name, it.column), table.query.position);
        Ok(Query { plan, outputs: output.into_iter().flatten().map(returned).collect() })
    }

    /// A table under `WITH RECURSIVE`, which need not in fact read itself.
    fn recursive(&mut self, index: usize) -> Result<Query> {
        let table = self.ctes[index].table;
        let query = &table.query;
        let QueryBody::SetOperation { operator: ast::SetOperator::Union, all, operands } = &query.body else {
            return self.plain(table);
        };
        let body = |binder: &mut Self| {
            let (plan, columns) = binder.recursion(index, operands, *all)?;
            let bound = binder.in_level(|binder| binder.ordered(plan, columns, query))?;
            Ok((bound.plan, bound.outputs))
        };
        let (plan, outputs) = self.deeper(1, query.position, |binder| binder.with(query.with.as_ref(), body))?;
        Ok(Query { plan, outputs })
    }

    fn recursion(&mut self, index: usize, terms: &'a [ast::Query], all: bool) -> Result<(Plan, Vec<(String, Column)>)> {
        let Cte { table, id, .. } = self.ctes[index];
        let (query, name) = (&table.query, &table.name.name);
        let (last, earlier) = terms.split_last().ok_or_else(|| Error::internal("a union has no operands"))?;
        let mut operands = earlier.iter().map(|term| self.query(term, None)).collect::<Result<Vec<_>>>()?;
        let anchor = match operands.len() {
            1 => operands.remove(0),
            _ => {
                let (plan, columns) = self.set_operation(ast::SetOperator::Union, all, operands, query.position)?;
                let output = |(name, column)| Output::of(Field::new(name, column), query.position);
                Query { plan, outputs: columns.into_iter().map(output).collect::<Vec<_>>() }
            }
        };
        let known = |ty| if ty == Type::Unknown { Type::Text } else { ty };
        let shown: Vec<_> =
            anchor.outputs.iter().map(|output| (output.name.clone(), known(output.value.ty()))).collect();
        let columns: Vec<Column> = shown.iter().map(|(name, ty)| self.fresh(name, *ty)).collect();
        let depends_on = columns.iter().take(1).map(|column| column.id).collect();
        let mut own = named(table, shown.clone())?;
        let traversal = self.traversal(table, &own)?;
        let added = traversal.columns();
        own.extend(added.iter().cloned());
        self.ctes[index].state = State::Stepping(Shape { id, columns: own, hidden: added.len(), depends_on, depth: 0 });
        let mut step = self.query(last, None)?;
        self.ctes[index].state = State::Binding;

        if scans_of(id, &mut step.plan) == 0 {
            check_no_traversal(table)?;
            return self.set_operation(ast::SetOperator::Union, all, vec![anchor, step], query.position);
        }
        check_recursion(id, &mut step.plan, table, columns.len(), self.ctes[index].last_read)?;
        let types: Vec<Type> = columns.iter().map(|column| column.ty).collect();
        let mut overall: Vec<Operand> = types.iter().map(|ty| Operand::new(Expr::null(*ty), query.position)).collect();
        merge_types(&mut overall, &step, "UNION", query.position)?;
        if let Some(at) = (0..types.len()).find(|at| overall[*at].ty() != types[*at]) {
            let (number, first, overall) = (at + 1, types[at], overall[at].ty());
            let fault = format!("column {number} has type {first} in non-recursive term but type {overall} overall");
            return Err(error!(DATATYPE_MISMATCH, "recursive query \"{name}\" {fault}")
                .with_hint("Cast the output of the non-recursive term to the correct type.")
                .at(anchor.outputs[at].value.position));
        }
        for (ty, output) in types.iter().zip(&anchor.outputs).filter(|_| !all) {
            super::order::check_key(*ty, false).map_err(|error| error.at(output.value.position))?;
        }
        let (anchor, step) = (self.converted(anchor, &types, "UNION")?, self.converted(step, &types, "UNION")?);
        let (anchor, step) = self.traverse(&traversal, id, anchor, step)?;
        let columns: Vec<_> = columns.into_iter().chain(added.iter().map(|(name, ty)| self.fresh(name, *ty))).collect();
        let outputs = shown.into_iter().chain(added).map(|(name, _)| name).zip(columns.iter().copied()).collect();
        Ok((Plan::Recursive { id, anchor, step, distinct: !all, columns }, outputs))
    }
}

/// Gives the columns the names that the table lists.
fn named(table: &ast::CommonTable, mut columns: Vec<(String, Type)>) -> Result<Vec<(String, Type)>> {
    if table.columns.len() > columns.len() {
        let (name, available, given) = (&table.name.name, columns.len(), table.columns.len());
        let message = format!("WITH query \"{name}\" has {available} columns available but {given} columns specified");
        return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(table.name.position));
    }
    columns.iter_mut().zip(&table.columns).for_each(|((name, _), given)| name.clone_from(&given.name));
    Ok(columns)
}

fn attach(id: CteId, definition: Branch, mut body: Plan, materialized: bool) -> Plan {
    match scans_of(id, &mut body) {
        0 if !definition.plan.writes() => {}
        1 if !materialized && definition.plan.volatility() != Volatility::Volatile => {
            inline(id, &mut Some(definition), &mut body);
        }
        _ => return Plan::With { id, definition, body: Box::new(body) },
    }
    body
}

fn scans_of(id: CteId, plan: &mut Plan) -> usize {
    let mut count = usize::from(matches!(plan, Plan::CteScan(scan) if scan.id == id));
    plan.for_each_subplan_mut(&mut |inner| count += scans_of(id, inner));
    count
}

fn inline(id: CteId, definition: &mut Option<Branch>, plan: &mut Plan) {
    if let Plan::CteScan(scan) = plan
        && let Some(Branch { plan: rows, columns }) = definition.take_if(|_| scan.id == id)
    {
        let renamed = take(&mut scan.columns).into_iter().zip(columns.into_iter().map(Expr::Column)).collect();
        *plan = rows.project(renamed);
    } else if definition.is_some() {
        plan.for_each_subplan_mut(&mut |inner| inline(id, definition, inner));
    }
}

fn misplaced_recursion(table: &ast::CommonTable, position: usize) -> Error {
    let name = &table.name.name;
    match table.query.body {
        QueryBody::Write(_) => {
            error!(INVALID_RECURSION, "recursive query \"{name}\" must not contain data-modifying statements")
        }
        QueryBody::SetOperation { operator: ast::SetOperator::Union, .. } => error!(
            INVALID_RECURSION,
            "recursive reference to query \"{name}\" must not appear within its non-recursive term"
        )
        .at(position),
        _ => error!(
            INVALID_RECURSION,
            "recursive query \"{name}\" does not have the form non-recursive-term UNION [ALL] recursive-term"
        ),
    }
    .at(table.name.position)
}

/// A round sees only the rows of the round before, so the term must not depend on which rows are absent.
fn check_recursion(id: CteId, step: &mut Plan, table: &ast::CommonTable, width: usize, position: usize) -> Result<()> {
    let query = &table.query;
    let clauses = [
        ("ORDER BY", query.order_by.first().map(|item| item.expr.position)),
        ("OFFSET", query.offset.as_ref().map(|offset| offset.position)),
        ("LIMIT", query.limit.as_ref().map(|limit| limit.position)),
        ("EMIT ON WINDOW CLOSE", query.emit_on_close),
        ("FOR UPDATE/SHARE", query.locking.first().map(|clause| clause.position)),
        ("an empty select list", (width == 0).then_some(table.name.position)),
    ];
    if let Some((clause, position)) = clauses.into_iter().find_map(|(clause, position)| Some((clause, position?))) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "{clause} in a recursive query is not implemented").at(position));
    }
    let reads = |plan: &Plan| plan.contains(&|inner| matches!(inner, Plan::CteScan(scan) if scan.id == id));
    let outer_join = |plan: &Plan| match plan {
        Plan::Join(join) if join.kind == JoinKind::Full => reads(plan),
        Plan::Join(join) if join.kind == JoinKind::Left => reads(&join.right),
        _ => false,
    };
    let subtracted = |plan: &Plan| match plan {
        Plan::SetOperation { op: SetOperator::Except { all: true }, .. } => reads(plan),
        Plan::SetOperation { op: SetOperator::Except { .. }, inputs, .. } => inputs[1..].iter().any(|b| reads(&b.plan)),
        _ => false,
    };
    let intersected = |plan: &Plan| matches!(plan, Plan::SetOperation { op: SetOperator::Intersect { all: true }, .. } if reads(plan));
    let aggregated = |plan: &Plan| matches!(plan, Plan::Aggregate { aggregates, .. } | Plan::GroupingSets { aggregates, .. } if !aggregates.is_empty() && reads(plan));
    let fault = match () {
        _ if scans_of(id, step) > 1 => "more than once",
        _ if !reads(step) => "within a subquery",
        _ if step.contains(&outer_join) => "within an outer join",
        _ if step.contains(&subtracted) => "within EXCEPT",
        _ if step.contains(&intersected) => "within INTERSECT",
        _ if step.contains(&aggregated) => {
            let message = "aggregate functions are not allowed in a recursive query's recursive term";
            return Err(error!(INVALID_RECURSION, "{message}").at(position));
        }
        _ => return Ok(()),
    };
    let name = &table.name.name;
    Err(error!(INVALID_RECURSION, "recursive reference to query \"{name}\" must not appear {fault}").at(position))
}
