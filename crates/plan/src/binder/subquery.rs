//! Queries inside expressions.

use weir_parser::ast::{self, Quantifier};
use weir_types::{Result, Type, error};

use super::expr::{Shared, negate_if};
use super::scope::Clause;
use super::subscript::gathered;
use super::{Binder, Operand};
use crate::{Column, Expr, Plan, Subquery, SubqueryKind};

impl<'a> Binder<'a> {
    pub(super) fn exists(&mut self, query: &'a ast::Query, position: usize) -> Result<Expr> {
        let (plan, _) = self.subquery(query, position)?;
        Ok(subquery(plan, SubqueryKind::Exists))
    }

    pub(super) fn scalar_subquery(&mut self, query: &'a ast::Query, position: usize) -> Result<Expr> {
        let (plan, column) = self.one_column(query, position)?;
        Ok(subquery(plan, SubqueryKind::Scalar(column)))
    }

    /// Each column of `SET (a, b) = (query)` runs the query, which gives them all the same row unless it is volatile.
    pub(super) fn subquery_column(
        &mut self,
        query: &'a ast::Query,
        index: usize,
        count: usize,
        position: usize,
    ) -> Result<Expr> {
        let (plan, columns) = self.subquery(query, position)?;
        if columns.len() != count {
            return Err(error!(SYNTAX_ERROR, "number of columns does not match number of values").at(position));
        }
        if count > 1 && plan.volatility() == weir_functions::Volatility::Volatile {
            return Err(
                weir_types::Error::unsupported("assigning several columns from a volatile subquery").at(position)
            );
        }
        Ok(subquery(plan, SubqueryKind::Scalar(columns[index])))
    }

    pub(super) fn array_subquery(&mut self, query: &'a ast::Query, position: usize) -> Result<Expr> {
        let (plan, column) = self.one_column(query, position)?;
        gathered(subquery(plan, SubqueryKind::Array(column)), column.ty).map_err(|error| error.at(position))
    }

    /// `IN`, `ANY` and `ALL`.
    pub(super) fn quantified_subquery(
        &mut self,
        left: &'a ast::Expr,
        symbol: &str,
        quantifier: Quantifier,
        query: &'a ast::Query,
        position: usize,
    ) -> Result<Expr> {
        let mut shared = Shared::default();
        let (plan, test) = self.test_of_rows(left, symbol, query, position, &mut shared)?;
        let negate = negate_if(quantifier == Quantifier::All);
        Ok(shared.around(negate(subquery(plan, SubqueryKind::Any(negate(test))))))
    }

    /// `(a, b) = (SELECT ...)`, with the subquery's only row.
    pub(super) fn compare_with_subquery(
        &mut self,
        left: &'a ast::Expr,
        symbol: &str,
        query: &'a ast::Query,
        position: usize,
    ) -> Result<Expr> {
        let mut shared = Shared::default();
        let (plan, test) = self.test_of_rows(left, symbol, query, position, &mut shared)?;
        let column = self.fresh("test", Type::Bool);
        Ok(shared.around(subquery(plan.project(vec![(column, test)]), SubqueryKind::Scalar(column))))
    }

    fn test_of_rows(
        &mut self,
        left: &'a ast::Expr,
        symbol: &str,
        query: &'a ast::Query,
        position: usize,
        shared: &mut Shared,
    ) -> Result<(Plan, Expr)> {
        let left = self.row(left)?;
        // The test runs for each of the subquery's rows, but a volatile operand must be evaluated once.
        let once = |field: Operand| if field.expr.is_volatile() { self.share(field, shared) } else { Ok(field) };
        let left = left.into_iter().map(once).collect::<Result<Vec<_>>>()?;
        let (plan, columns) = self.subquery(query, position)?;
        if columns.len() != left.len() {
            let fault = if columns.len() > left.len() { "many" } else { "few" };
            return Err(error!(SYNTAX_ERROR, "subquery has too {fault} columns").at(position));
        }
        let right = columns.into_iter().map(|column| Operand::new(column, position)).collect();
        Ok((plan, self.operate_on_rows(symbol, left, right, position)?))
    }

    fn one_column(&mut self, query: &'a ast::Query, position: usize) -> Result<(Plan, Column)> {
        let (plan, columns) = self.subquery(query, position)?;
        match columns[..] {
            [column] => Ok((plan, column)),
            _ => Err(error!(SYNTAX_ERROR, "subquery must return only one column").at(position)),
        }
    }

    fn subquery(&mut self, query: &'a ast::Query, position: usize) -> Result<(Plan, Vec<Column>)> {
        let place = match self.level().clause {
            Clause::Default => "DEFAULT expression",
            Clause::Argument => "EXECUTE parameter",
            Clause::Watermark => "ADVANCE WATERMARK",
            Clause::TriggerWhen => "trigger WHEN condition",
            Clause::CallArgument => "CALL argument",
            Clause::Check => "check constraint",
            Clause::CopyFilter => "COPY FROM WHERE condition",
            Clause::IndexKey => "index expression",
            Clause::IndexPredicate => "index predicate",
            Clause::Generation => "column generation expression",
            Clause::Conversion => "transform expression",
            _ => {
                let (plan, outputs) = self.typed_query(query, None)?;
                if let [only] = &outputs[..] {
                    // Under a `*`, this is the only record of what the subquery's result is called.
                    self.found.ids.rename(only.column.id, only.name.clone());
                }
                return Ok((plan, outputs.iter().map(|output| output.column).collect()));
            }
        };
        Err(error!(FEATURE_NOT_SUPPORTED, "cannot use subquery in {place}").at(position))
    }
}

fn subquery(plan: Plan, kind: SubqueryKind) -> Expr {
    Expr::Subquery(Box::new(Subquery { plan, kind }))
}
