//! `UNION`, `INTERSECT` and `EXCEPT`.

use weir_functions::Coercion;
use weir_parser::ast;
use weir_types::{Result, Type, Value, error};

use super::coerce::common_type;
use super::query::Query;
use super::{Binder, Operand};
use crate::{Branch, Column, Expr, Plan, SetOperator};

impl Binder<'_> {
    pub(super) fn set_operation(
        &mut self,
        operator: ast::SetOperator,
        all: bool,
        operands: Vec<Query>,
        position: usize,
    ) -> Result<(Plan, Vec<(String, Column)>)> {
        let (keyword, op) = match operator {
            ast::SetOperator::Union => ("UNION", SetOperator::UnionAll),
            ast::SetOperator::Intersect => ("INTERSECT", SetOperator::Intersect { all }),
            ast::SetOperator::Except => ("EXCEPT", SetOperator::Except { all }),
        };
        let names: Vec<String> = operands[0].outputs.iter().map(|output| output.name.clone()).collect();
        let types = column_types(&operands, keyword, position)?;
        if op != SetOperator::UnionAll || !all {
            types.iter().try_for_each(|ty| super::order::check_key(*ty, false)).map_err(|error| error.at(position))?;
        }
        let inputs = operands.into_iter().map(|operand| self.converted(operand, &types, keyword));
        let inputs = inputs.collect::<Result<_>>()?;
        let mut columns: Vec<Column> = names.iter().zip(types).map(|(name, ty)| self.fresh(name, ty)).collect();
        let mut plan = Plan::SetOperation { op, inputs, columns: columns.clone() };
        if op == SetOperator::UnionAll && !all {
            plan = self.distinct(plan, &mut columns);
        }
        Ok((plan, names.into_iter().zip(columns).collect()))
    }

    /// Keeps one of each row of `columns`, and replaces those by the columns that output it.
    pub(super) fn distinct(&mut self, plan: Plan, columns: &mut [Column]) -> Plan {
        let input = Box::new(plan);
        if columns.is_empty() {
            return Plan::Limit { input, limit: Some(Expr::constant(Value::Int(1), Type::Int8)), offset: None };
        }
        let mut group = |column: &mut Column| {
            let key = Expr::Column(*column);
            *column = self.found.ids.fresh_for(&key, "");
            (*column, key)
        };
        Plan::Aggregate { input, groups: columns.iter_mut().map(&mut group).collect(), aggregates: Vec::new() }
    }

    pub(super) fn converted(&mut self, operand: Query, types: &[Type], keyword: &str) -> Result<Branch> {
        let convert = |(output, ty): (super::query::Output, &Type)| {
            self.coerce(output.value, *ty, Coercion::Implicit, |from| {
                error!(CANNOT_COERCE, "{keyword} could not convert type {from} to {}", ty.base())
            })
        };
        let values = operand.outputs.into_iter().zip(types).map(convert).collect::<Result<_>>()?;
        Ok(self.branch(operand.plan, values))
    }
}

/// As in PostgreSQL, the types are settled pair by pair from the left: two nulls are text before a third operand counts.
fn column_types(operands: &[Query], keyword: &str, position: usize) -> Result<Vec<Type>> {
    let mut so_far: Vec<Operand> = operands[0].outputs.iter().map(|output| output.value.clone()).collect();
    for operand in &operands[1..] {
        merge_types(&mut so_far, operand, keyword, position)?;
    }
    Ok(so_far.iter().map(Operand::ty).collect())
}

/// Gives each of `so_far` its common type with the matching output of `next`.
pub(super) fn merge_types(so_far: &mut [Operand], next: &Query, keyword: &str, position: usize) -> Result<()> {
    if next.outputs.len() != so_far.len() {
        let position = next.outputs.first().map_or(position, |output| output.value.position);
        return Err(error!(SYNTAX_ERROR, "each {keyword} query must have the same number of columns").at(position));
    }
    for (merged, output) in so_far.iter_mut().zip(&next.outputs) {
        merged.expr = Expr::null(common_type([&*merged, &output.value], keyword)?);
    }
    Ok(())
}
