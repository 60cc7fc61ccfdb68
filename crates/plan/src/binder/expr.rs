//! Expressions: the dispatch over their kinds, and logic and conditionals.

use weir_parser::ast::{self, ExprKind, IsTest};
use weir_types::{Category, Error, Result, Type, error};

use super::record::fields_null;
use super::scope::Clause;
use super::{Binder, Operand};
use crate::{Column, Comparison, Expr};

/// Operands that are evaluated once and read several times.
#[derive(Default)]
pub(super) struct Shared(Vec<(Column, Expr)>);

impl<'a> Binder<'a> {
    pub(super) fn expr(&mut self, expr: &'a ast::Expr) -> Result<Operand> {
        let bound = self.deeper(1, expr.position, |binder| binder.expr_kind(expr))?;
        Ok(Operand::new(bound, start(expr)))
    }

    pub(super) fn exprs(&mut self, list: &'a [ast::Expr]) -> Result<Vec<Operand>> {
        list.iter().map(|expr| self.expr(expr)).collect()
    }

    /// The argument of a keyword that takes a boolean.
    pub(super) fn condition(&mut self, expr: &'a ast::Expr, keyword: &str) -> Result<Expr> {
        let operand = self.expr(expr)?;
        if self.returns_set(&operand) {
            return Err(error!(DATATYPE_MISMATCH, "argument of {keyword} must not return a set").at(operand.position));
        }
        self.require(operand, Type::Bool, keyword)
    }

    pub(super) fn returns_set(&mut self, operand: &Operand) -> bool {
        let level = self.level();
        !level.sets.is_empty() && operand.expr.columns().into_iter().any(|id| level.is_set(id))
    }

    /// The terms of a clause such as `WHERE`.
    pub(super) fn terms(&mut self, expr: Option<&'a ast::Expr>, clause: Clause, keyword: &str) -> Result<Vec<Expr>> {
        let mut terms = Vec::new();
        if let Some(expr) = expr {
            self.in_clause(clause, |binder| binder.condition(expr, keyword))?.split_into(&mut terms);
        }
        Ok(terms)
    }

    /// Gives an operand that may be cloned: this one if it is cheap, or else a column that holds its value.
    pub(super) fn share(&mut self, operand: Operand, shared: &mut Shared) -> Result<Operand> {
        if operand.expr.is_cheap() {
            return Ok(operand);
        }
        self.hold(operand, shared)
    }

    /// Gives a column that holds the operand's value.
    pub(super) fn hold(&mut self, operand: Operand, shared: &mut Shared) -> Result<Operand> {
        self.reach(shared.0.len() + 1, operand.position)?;
        let column = self.fresh("value", operand.ty());
        shared.0.push((column, operand.expr));
        Ok(Operand::new(column, operand.position))
    }

    fn expr_kind(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let position = expr.position;
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal, position),
            ExprKind::Parameter(number) => self.parameter(*number, position),
            ExprKind::Column(parts) => self.reference(parts, position),
            ExprKind::Unary { operator, operand } => self.unary(operator, operand, position),
            ExprKind::Binary { operator, left, right } => self.binary(operator, left, right, position),
            ExprKind::And(terms) => self.conditions(terms, "AND").map(Expr::And),
            ExprKind::Or(terms) => self.conditions(terms, "OR").map(Expr::Or),
            ExprKind::Not(inner) => self.condition(inner, "NOT").map(Expr::negated),
            ExprKind::Is { operand, test, negated } => self.is_test(operand, *test, *negated),
            ExprKind::IsDistinctFrom { left, right, negated } => {
                self.not_distinct(left, right, position).map(negate_if(!negated))
            }
            ExprKind::Between { operand, low, high, negated, symmetric } => {
                self.between([operand, low, high], *symmetric, position).map(negate_if(*negated))
            }
            ExprKind::InList { operand, list, negated } => {
                self.in_list(operand, list, position).map(negate_if(*negated))
            }
            ExprKind::InSubquery { operand, query, negated } => {
                self.quantified_subquery(operand, "=", ast::Quantifier::Any, query, position).map(negate_if(*negated))
            }
            ExprKind::QuantifiedSubquery { operator, quantifier, left, query } => {
                self.quantified_subquery(left, operator, *quantifier, query, position)
            }
            ExprKind::QuantifiedArray { operator, quantifier, left, array } => {
                self.quantified_array(left, operator, *quantifier, array, position)
            }
            ExprKind::Exists(query) => self.exists(query, position),
            ExprKind::Subquery(query) => self.scalar_subquery(query, position),
            ExprKind::SubqueryColumn { query, index, count } => self.subquery_column(query, *index, *count, position),
            ExprKind::ArraySubquery(query) => self.array_subquery(query, position),
            ExprKind::Cast { operand, ty } if is_untyped(operand, ty) => self.expr_kind(operand),
            ExprKind::Cast { operand, ty } => self.written_cast(operand, ty, position),
            ExprKind::Case { operand, branches, otherwise } => self.without_sets("CASE", |binder| {
                binder.case(operand.as_deref(), branches, otherwise.as_deref(), position)
            }),
            ExprKind::Coalesce(list) => self.without_sets("COALESCE", |binder| binder.coalesce(list)),
            ExprKind::NullIf(value, other) => self.null_if(value, other, position),
            ExprKind::Greatest(list) => self.extreme("greatest", list, position),
            ExprKind::Least(list) => self.extreme("least", list, position),
            ExprKind::Array(items) => self.array(items, position),
            ExprKind::Part { whole, step } => self.part(whole, step, position),
            ExprKind::Replace { .. } => Err(Error::unsupported("assigning to a part of this column").at(position)),
            ExprKind::Collate { operand, collation } => self.collate(operand, collation, position),
            ExprKind::Call(call) => self.call(call, position),
            ExprKind::Default => Err(error!(SYNTAX_ERROR, "DEFAULT is not allowed in this context").at(position)),
            ExprKind::Star(qualifier) => self.whole_row(qualifier, position),
            ExprKind::Row(items) => self.row_value(items, position),
        }
    }

    fn reference(&mut self, parts: &[String], position: usize) -> Result<Expr> {
        if self.level().clause == Clause::Default {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot use column reference in DEFAULT expression").at(position));
        }
        Ok(self.column(parts, position)?.expr)
    }

    fn conditions(&mut self, terms: &'a [ast::Expr], keyword: &str) -> Result<Vec<Expr>> {
        terms.iter().map(|term| self.condition(term, keyword)).collect()
    }

    fn is_test(&mut self, operand: &'a ast::Expr, test: IsTest, negated: bool) -> Result<Expr> {
        let is_null = |expr| negate_if(negated)(Expr::IsNull(Box::new(expr)));
        if test == IsTest::Null {
            // A row is null if all its fields are, and not null if none is.
            let is_row = matches!(operand.kind, ExprKind::Row(_));
            let test = |value: Expr| {
                if !is_row && value.ty().is_record() { fields_null(value, !negated) } else { is_null(value) }
            };
            let fields = self.row(operand)?.into_iter().map(|field| self.any_type(field).map(test));
            return Ok(Expr::all(fields.collect::<Result<_>>()?));
        }
        let keyword = format!("IS {}{test:?}", if negated { "NOT " } else { "" }).to_uppercase();
        let value = self.condition(operand, &keyword)?;
        if test == IsTest::Unknown {
            return Ok(is_null(value));
        }
        Ok(negate_if(negated)(Expr::compare(Comparison::Same, value, Expr::boolean(test == IsTest::True))))
    }

    fn written_cast(&mut self, operand: &'a ast::Expr, name: &ast::TypeName, position: usize) -> Result<Expr> {
        let ty = self.type_named(name)?;
        let operand = match (&operand.kind, ty.plain()) {
            (ExprKind::Array(items), array @ Type::Array(_)) => {
                Operand::new(self.array_as(items, array, position)?, position)
            }
            _ => self.expr(operand)?,
        };
        self.cast(operand, ty, position)
    }

    fn case(
        &mut self,
        operand: Option<&'a ast::Expr>,
        branches: &'a [ast::When],
        otherwise: Option<&'a ast::Expr>,
        position: usize,
    ) -> Result<Expr> {
        let (mut shared, mut subject) = (Shared::default(), None);
        if let Some(operand) = operand {
            let bound = self.expr(operand)?;
            let known = Operand::new(self.known(bound)?, operand.position);
            subject = Some(self.share(known, &mut shared)?);
        }
        // The result of `ELSE` counts first in the choice of the type.
        let (mut conditions, mut results) = (Vec::new(), vec![Operand::new(Expr::null(Type::Unknown), position)]);
        for ast::When { condition, result } in branches {
            conditions.push(match &subject {
                Some(subject) => {
                    let value = self.expr(condition)?;
                    self.compare(Comparison::Equal, subject.clone(), value, condition.position)?
                }
                None => self.condition(condition, "CASE/WHEN")?,
            });
            results.push(self.expr(result)?);
        }
        if let Some(otherwise) = otherwise {
            results[0] = self.expr(otherwise)?;
        }
        let (mut results, ty) = self.unify(results, "CASE")?;
        let otherwise = Box::new(results.remove(0));
        Ok(shared.around(Expr::Case { branches: conditions.into_iter().zip(results).collect(), otherwise, ty }))
    }

    fn coalesce(&mut self, list: &'a [ast::Expr]) -> Result<Expr> {
        let operands = self.exprs(list)?;
        self.unify(operands, "COALESCE").map(|(list, ty)| Expr::Coalesce(list, ty))
    }

    fn extreme(&mut self, name: &str, list: &'a [ast::Expr], position: usize) -> Result<Expr> {
        let operands = self.exprs(list)?;
        let (list, common) = self.unify(operands, &name.to_uppercase())?;
        if !common.is_comparable() {
            return Err(
                error!(UNDEFINED_FUNCTION, "could not identify a comparison function for type {common}").at(position)
            );
        }
        let operands: Vec<Operand> = list.into_iter().map(|expr| Operand::new(expr, position)).collect();
        let types: Vec<_> = operands.iter().map(|operand| (None, operand.ty())).collect();
        let resolved = self.env.functions.resolve(name, &types).map_err(|error| error.at(position))?;
        let mut call = self.scalar_call(resolved, operands)?;
        if let Expr::Call { ty, .. } = &mut call {
            // The result is one of the operands, so it has the modifier that they all have.
            *ty = if ty.base() == common.base() { common } else { *ty };
        }
        Ok(call)
    }

    /// Text is always in byte order, so only the collations that mean that are accepted.
    fn collate(&mut self, operand: &'a ast::Expr, collation: &ast::ObjectName, position: usize) -> Result<Expr> {
        let operand = self.expr(operand)?;
        let expr = self.known(operand)?;
        if expr.ty().element().unwrap_or(expr.ty()).category() != Category::String {
            return Err(
                error!(DATATYPE_MISMATCH, "collations are not supported by type {}", expr.ty().base()).at(position)
            );
        }
        let error = match collation.name.as_str() {
            "C" | "POSIX" | "ucs_basic" | "default" => return Ok(expr),
            // A locale's name, such as `en_US`, `de-x-icu` or `C.utf8`.
            name if name.contains(['_', '-', '.']) => Error::unsupported(format_args!("collation \"{collation}\"")),
            _ => error!(UNDEFINED_OBJECT, "collation \"{collation}\" for encoding \"UTF8\" does not exist"),
        };
        Err(error.at(position))
    }
}

impl Shared {
    pub fn around(self, body: Expr) -> Expr {
        let wrap = |body, (column, value)| Expr::Let { column, value: Box::new(value), body: Box::new(body) };
        self.0.into_iter().rev().fold(body, wrap)
    }
}

/// Whether a cast leaves the type of a literal open, as `NULL::unknown` does.
pub(super) fn is_untyped(operand: &ast::Expr, ty: &ast::TypeName) -> bool {
    let is_open = matches!(operand.kind, ExprKind::Literal(ast::Literal::Null | ast::Literal::String(_)));
    is_open && ty.name == "unknown" && !ty.array && ty.schema.as_ref().is_none_or(|schema| schema == "pg_catalog")
}

pub(super) fn negate_if(negated: bool) -> impl Fn(Expr) -> Expr {
    move |expr| if negated { expr.negated() } else { expr }
}

/// Where the text of an expression starts.
pub(super) fn start(mut expr: &ast::Expr) -> usize {
    let mut position = expr.position;
    loop {
        expr = match &expr.kind {
            ExprKind::Binary { left: first, .. }
            | ExprKind::IsDistinctFrom { left: first, .. }
            | ExprKind::QuantifiedArray { left: first, .. }
            | ExprKind::QuantifiedSubquery { left: first, .. }
            | ExprKind::Is { operand: first, .. }
            | ExprKind::Between { operand: first, .. }
            | ExprKind::InList { operand: first, .. }
            | ExprKind::InSubquery { operand: first, .. }
            | ExprKind::Cast { operand: first, .. }
            | ExprKind::Collate { operand: first, .. } => first,
            ExprKind::And(terms) | ExprKind::Or(terms) => &terms[0],
            _ => return position,
        };
        position = position.min(expr.position);
    }
}
