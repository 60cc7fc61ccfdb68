//! Aggregates with `WITHIN GROUP`, which become ordinary ones.
//!
//! A percentile takes its direct argument and its value as two arguments, in the value's order. A hypothetical rank
//! takes the test of whether a row comes before its direct arguments, and needs no order.
//!
//! That evaluates the direct arguments for each row. One that varies must be evaluated once, on the group's keys, which
//! a grouping set may have made null. The aggregate then only collects the rows, and a subquery does the rest.

use weir_functions::{Analytic, Kind, Resolved};
use weir_parser::ast;
use weir_types::{Result, Type, error};

use super::expr::Shared;
use super::order::direction;
use super::record::{field_of, record};
use super::{Binder, Operand};
use crate::{AggregateCall, Column, ColumnSet, Comparison, Direction, Expr, Plan, Subquery, SubqueryKind, TableCall};

/// A call that has been bound, but not yet given to its query.
pub(super) struct Aggregation {
    pub call: AggregateCall,
    pub ty: Type,
    /// Copies of its direct arguments, which may read only the keys of the group.
    pub direct: Vec<Expr>,
    /// The columns that the rest of it reads.
    pub read: ColumnSet,
    pub finish: Option<Box<Finish>>,
}

/// What is left to do when the aggregate only collects the group's rows.
pub(super) struct Finish {
    direct: Shared,
    /// One of the rows, and the call over them.
    row: Column,
    call: AggregateCall,
    ty: Type,
}

pub(super) fn is_ordered_set(name: &str) -> bool {
    matches!(name, "percentile_cont" | "percentile_disc" | "mode")
}

impl<'a> Binder<'a> {
    pub(super) fn ordered_set(&mut self, call: &'a ast::Call, position: usize) -> Result<Aggregation> {
        let mut direct = self.arguments(call)?;
        let copies = direct.iter().map(|operand| self.found.ids.copy(&operand.expr)).collect();
        let mut keys = call.order_by.iter().map(|item| self.expr(&item.expr)).collect::<Result<Vec<_>>>()?;
        keys.iter().zip(&call.order_by).try_for_each(|(key, item)| self.check_using(item, key))?;
        let filter = self.call_filter(call)?;
        let read = keys.iter().map(|key| &key.expr).chain(&filter).flat_map(Expr::columns).collect();
        let varies = |operand: &Operand| operand.expr.is_volatile() || !operand.expr.columns().is_empty();
        if !direct.iter().any(varies) && !keys.iter().any(|key| key.expr.is_volatile()) {
            let (bound, ty) = self.over_keys(call, direct, keys, position)?;
            return Ok(Aggregation { call: AggregateCall { filter, ..bound }, ty, direct: copies, read, finish: None });
        }
        let mut shared = Shared::default();
        for operand in direct.iter_mut().filter(|operand| varies(operand)) {
            *operand = self.hold(operand.clone(), &mut shared)?;
        }
        let fields =
            keys.iter().map(|key| Ok(("key".to_owned(), self.known(key.clone())?))).collect::<Result<Vec<_>>>()?;
        let values = record(fields.into_iter())?;
        let row = self.fresh("row", values.ty());
        for (at, (key, field)) in keys.iter_mut().zip(row.ty.fields().unwrap_or_default()).enumerate() {
            key.expr = field_of(row.into(), at, field);
        }
        let (over_rows, ty) = self.over_keys(call, direct, keys, position)?;
        let function = self.env.functions.resolve("array_agg", &[(None, row.ty)])?.function;
        let call = AggregateCall { function, arguments: vec![values], distinct: false, filter, order_by: Vec::new() };
        let finish = Some(Box::new(Finish { direct: shared, row, call: over_rows, ty }));
        Ok(Aggregation { call, ty: row.ty.array(), direct: copies, read, finish })
    }

    /// The result, from the column that has collected the rows.
    pub(super) fn finished(&mut self, Finish { direct, row, call, ty }: Finish, rows: Column) -> Result<Expr> {
        let function = self.env.functions.resolve("unnest", &[(None, rows.ty)])?.function;
        let calls = vec![TableCall { function, arguments: vec![rows.into()], columns: vec![row], source: None }];
        let (input, result) =
            (Box::new(Plan::Functions { calls, ordinality: None }), self.fresh(call.function.name, ty));
        let plan = Plan::Aggregate { input, groups: Vec::new(), aggregates: vec![(result, call)] };
        Ok(direct.around(Expr::Subquery(Box::new(Subquery { plan, kind: SubqueryKind::Scalar(result) }))))
    }

    fn over_keys(
        &mut self,
        call: &ast::Call,
        direct: Vec<Operand>,
        keys: Vec<Operand>,
        position: usize,
    ) -> Result<(AggregateCall, Type)> {
        let name = call.name.name.as_str();
        Ok(match self.hypothetical(name) {
            Some(_) if direct.len() != keys.len() => {
                let types: Vec<_> = direct.iter().chain(&keys).map(|operand| operand.ty().base().to_string()).collect();
                let (given, wanted) = (direct.len(), keys.len());
                return Err(error!(UNDEFINED_FUNCTION, "function {name}({}) does not exist", types.join(", "))
                    .with_hint(format!(
                        "To use the hypothetical-set aggregate {name}, the number of hypothetical direct arguments \
                         (here {given}) must match the number of ordering columns (here {wanted})."
                    ))
                    .at(position));
            }
            Some(found) => {
                let function = found.function.analytic();
                let mut arguments = Vec::new();
                let mut before = Expr::boolean(function == Some(Analytic::CumeDist));
                self.reach(2 * keys.len(), position)?;
                for ((value, key), item) in direct.into_iter().zip(keys).zip(&call.order_by).rev() {
                    if function == Some(Analytic::DenseRank) {
                        let copy = Operand::new(self.found.ids.copy(&key.expr), key.position);
                        arguments.push(self.known(copy)?);
                    }
                    before = self.comes_before(key, value, direction(item), before)?;
                }
                let distinct = !arguments.is_empty();
                arguments.insert(0, before);
                let order_by = Vec::new();
                (
                    AggregateCall { function: found.function, arguments, distinct, filter: None, order_by },
                    found.returns[0].1,
                )
            }
            None => self.sorted_set(call, direct, keys, position)?,
        })
    }

    /// A ranking function takes arguments only as an aggregate.
    pub(super) fn check_not_hypothetical(&self, call: &ast::Call) -> Result<()> {
        let name = &call.name.name;
        if call.arguments.is_empty() || self.hypothetical(name).is_none() {
            return Ok(());
        }
        Err(error!(WRONG_OBJECT_TYPE, "WITHIN GROUP is required for ordered-set aggregate {name}"))
    }

    fn hypothetical(&self, name: &str) -> Option<Resolved> {
        let found = self.env.functions.resolve(name, &[]).ok().filter(|it| it.function.kind() == Kind::Window);
        found.filter(|found| found.function.analytic().is_some_and(Analytic::is_hypothetical))
    }

    fn sorted_set(
        &mut self,
        call: &ast::Call,
        mut operands: Vec<Operand>,
        keys: Vec<Operand>,
        position: usize,
    ) -> Result<(AggregateCall, Type)> {
        let (name, has_one_key) = (&call.name.name, keys.len() == 1);
        operands.extend(keys);
        let types: Vec<_> = operands.iter().map(|operand| (None, operand.ty())).collect();
        let resolved = self.env.functions.resolve(name, &types).map_err(|error| error.at(position))?;
        let error = match resolved.function.kind() {
            Kind::Aggregate if is_ordered_set(name) && has_one_key => {
                let arguments = self.passed(&resolved, operands)?;
                let key = arguments.last().map(|key| (self.found.ids.copy(key), direction(&call.order_by[0])));
                let (function, order_by) = (resolved.function, key.into_iter().collect());
                return Ok((
                    AggregateCall { function, arguments, distinct: false, filter: None, order_by },
                    resolved.returns[0].1,
                ));
            }
            Kind::Aggregate if is_ordered_set(name) => {
                error!(
                    UNDEFINED_FUNCTION,
                    "function {name} does not exist with {} ordering columns",
                    call.order_by.len()
                )
            }
            Kind::Aggregate => {
                error!(WRONG_OBJECT_TYPE, "{name} is not an ordered-set aggregate, so it cannot have WITHIN GROUP")
            }
            Kind::Window => error!(WRONG_OBJECT_TYPE, "window function {name} requires an OVER clause"),
            _ => error!(WRONG_OBJECT_TYPE, "WITHIN GROUP specified, but {name} is not an aggregate function"),
        };
        Err(error.at(position))
    }

    /// Whether `key` sorts before `value`, or else `if_equal` where neither does.
    fn comes_before(&mut self, key: Operand, value: Operand, direction: Direction, if_equal: Expr) -> Result<Expr> {
        let (position, mut shared) = (value.position, Shared::default());
        let (mut pair, _) = self.unify(vec![key, value], "WITHIN GROUP")?;
        let mut key = Operand::new(pair[0].take(), position);
        self.make_key(&mut key, true)?;
        let key = self.share(key, &mut shared)?.expr;
        let value = self.share(Operand::new(pair[1].take(), position), &mut shared)?.expr;
        let branches = vec![
            (Expr::compare(Comparison::Same, key.clone(), value.clone()), if_equal),
            (Expr::IsNull(Box::new(key.clone())), Expr::boolean(direction.nulls_first)),
            (Expr::IsNull(Box::new(value.clone())), Expr::boolean(!direction.nulls_first)),
        ];
        let op = if direction.descending { Comparison::Greater } else { Comparison::Less };
        Ok(shared.around(Expr::Case { branches, otherwise: Box::new(Expr::compare(op, key, value)), ty: Type::Bool }))
    }
}
