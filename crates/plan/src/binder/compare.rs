//! Comparisons of values and of rows, and what is built from them: `BETWEEN`, `IN`, `ANY` over an array, `NULLIF`.

use weir_parser::ast::{self, ExprKind, Quantifier};
use weir_types::{Category, Result, Type, error};

use super::coerce::common_type;
use super::expr::{Shared, negate_if};
use super::record::check_comparable;
use super::{Binder, Operand};
use crate::{Comparison, Expr};

impl<'a> Binder<'a> {
    pub(super) fn binary(
        &mut self,
        symbol: &str,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        position: usize,
    ) -> Result<Expr> {
        if is_row(left) && is_row(right) {
            let (left, right) = (self.row(left)?, self.row(right)?);
            return self.operate_on_rows(symbol, left, right, position);
        }
        if let (true, ExprKind::Subquery(query)) = (is_row(left), &right.kind) {
            return self.compare_with_subquery(left, symbol, query, position);
        }
        if let (ExprKind::Collate { collation: first, .. }, ExprKind::Collate { collation: second, .. }) =
            (&left.kind, &right.kind)
            && first.name != second.name
        {
            let message =
                format!("collation mismatch between explicit collations \"{}\" and \"{}\"", first.name, second.name);
            return Err(error!(COLLATION_MISMATCH, "{message}").at(right.position));
        }
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        self.operate(symbol, left, right, position)
    }

    /// The fields of a row, or else the one value.
    pub(super) fn row(&mut self, expr: &'a ast::Expr) -> Result<Vec<Operand>> {
        match &expr.kind {
            ExprKind::Row(fields) => self.row_items(fields),
            _ => Ok(vec![self.expr(expr)?]),
        }
    }

    pub(super) fn compare(&mut self, op: Comparison, left: Operand, right: Operand, position: usize) -> Result<Expr> {
        let innermost = |operand: &Operand| operand.ty().element().unwrap_or(operand.ty());
        check_comparable(innermost(&left), innermost(&right)).map_err(|error| error.at(position))?;
        let Some(ty) = comparison_type(left.ty(), right.ty()) else {
            let symbol = if op == Comparison::Same { "=" } else { op.symbol() };
            let (left, right) = (left.ty().base(), right.ty().base());
            return Err(error!(UNDEFINED_FUNCTION, "operator does not exist: {left} {symbol} {right}")
                .with_hint(
                    "No operator matches the given name and argument types. You might need to add explicit type casts.",
                )
                .at(position));
        };
        Ok(Expr::compare(op, self.comparable(left, ty)?, self.comparable(right, ty)?))
    }

    /// Applies an operator that must give a boolean to two rows, or to two values.
    pub(super) fn operate_on_rows(
        &mut self,
        symbol: &str,
        mut left: Vec<Operand>,
        mut right: Vec<Operand>,
        position: usize,
    ) -> Result<Expr> {
        if left.iter().chain(&right).any(|field| self.returns_set(field)) {
            return Err(error!(DATATYPE_MISMATCH, "row comparison operator must not return a set").at(position));
        }
        if let Some(op) = comparison(symbol) {
            return self.compare_rows(op, left, right, position);
        }
        if left.len() != 1 || right.len() != 1 {
            for (left, right) in left.iter().zip(&right) {
                self.operate(symbol, left.clone(), right.clone(), position)?;
            }
            // Text is in byte order, so its pattern operators compare it as the usual ones do.
            if let Some(op) = symbol.strip_prefix('~').and_then(|rest| comparison(rest.strip_suffix('~')?)) {
                return self.compare_rows(op, left, right, position);
            }
            let message = format!("could not determine interpretation of row comparison operator {symbol}");
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}")
                .with_hint("Row comparison operators must be associated with btree operator families.")
                .at(position));
        }
        let (left, right) = (left.remove(0), right.remove(0));
        match self.operate(symbol, left, right, position)? {
            test if test.ty() == Type::Bool => Ok(test),
            other => {
                let message = format!("row comparison operator must yield type boolean, not type {}", other.ty());
                Err(error!(DATATYPE_MISMATCH, "{message}").at(position))
            }
        }
    }

    pub(super) fn not_distinct(&mut self, left: &'a ast::Expr, right: &'a ast::Expr, position: usize) -> Result<Expr> {
        let (left, right) = match is_row(left) && is_row(right) {
            true => (self.row(left)?, self.row(right)?),
            // This needs no equality, which the other's type may lack.
            false if right.kind == ExprKind::Literal(ast::Literal::Null) => {
                let value = self.expr(left)?;
                return Ok(Expr::IsNull(Box::new(self.any_type(value)?)));
            }
            false => (vec![self.expr(left)?], vec![self.expr(right)?]),
        };
        self.compare_rows(Comparison::Same, left, right, position)
    }

    pub(super) fn between(&mut self, parts: [&'a ast::Expr; 3], symmetric: bool, position: usize) -> Result<Expr> {
        let mut shared = Shared::default();
        let value = self.shared_row(parts[0], &mut shared)?;
        let mut bound = |part| if symmetric { self.shared_row(part, &mut shared) } else { self.row(part) };
        let (low, high) = (bound(parts[1])?, bound(parts[2])?);
        let mut within = |low, high| -> Result<Expr> {
            let above = self.compare_rows(Comparison::GreaterOrEqual, value.clone(), low, position)?;
            let value = value.iter().map(|field| self.as_settled(field.clone())).collect();
            Ok(Expr::And(vec![above, self.compare_rows(Comparison::LessOrEqual, value, high, position)?]))
        };
        let test = match symmetric {
            true => Expr::Or(vec![within(low.clone(), high.clone())?, within(high, low)?]),
            false => within(low, high)?,
        };
        Ok(shared.around(test))
    }

    pub(super) fn in_list(&mut self, operand: &'a ast::Expr, list: &'a [ast::Expr], position: usize) -> Result<Expr> {
        let mut shared = Shared::default();
        let (value, items) = if is_row(operand) && list.iter().all(is_row) {
            let value = self.shared_row(operand, &mut shared)?;
            (value, list.iter().map(|item| self.row(item)).collect::<Result<Vec<_>>>()?)
        } else {
            let (value, items) = (self.expr(operand)?, self.exprs(list)?);
            if let Some(ty) = list_type(&value, &items) {
                let input = Box::new(self.comparable(value, ty)?);
                let list = items.into_iter().map(|item| self.comparable(item, ty)).collect::<Result<_>>()?;
                return Ok(Expr::InList { input, list });
            }
            let value = if items.len() > 1 { self.share(value, &mut shared)? } else { value };
            (vec![value], items.into_iter().map(|item| vec![item]).collect())
        };
        let tests = items.into_iter().map(|item| self.compare_rows(Comparison::Equal, value.clone(), item, position));
        Ok(shared.around(Expr::any(tests.collect::<Result<_>>()?)))
    }

    pub(super) fn quantified_array(
        &mut self,
        left: &'a ast::Expr,
        symbol: &str,
        quantifier: Quantifier,
        array: &'a ast::Expr,
        position: usize,
    ) -> Result<Expr> {
        let (value, array) = (self.expr(left)?, self.expr(array)?);
        let implied = match comparison(symbol) {
            Some(_) => comparison_type(value.ty(), Type::Unknown).unwrap_or(Type::Text),
            None => {
                let resolved = self.env.functions.resolve_operator(symbol, Some(value.ty()), Type::Unknown).ok();
                resolved.and_then(|it| it.arguments.last().map(|(_, ty)| *ty)).unwrap_or(Type::Text)
            }
        };
        let array = self.settle(array, implied.array())?;
        let Some(ty) = array.ty().element() else {
            return Err(error!(WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires array on right side").at(position));
        };
        let mut shared = Shared::default();
        let (value, element) = (self.share(value, &mut shared)?, self.fresh("element", ty));
        let test = self.operate(symbol, value, Operand::new(element, position), position)?;
        if test.ty() != Type::Bool {
            return Err(error!(WRONG_OBJECT_TYPE, "op ANY/ALL (array) requires operator to yield boolean").at(position));
        }
        let negate = negate_if(quantifier == Quantifier::All);
        Ok(shared.around(negate(Expr::AnyElement { element, array: Box::new(array), test: Box::new(negate(test)) })))
    }

    /// The result has the type that the comparison gives its first operand.
    pub(super) fn null_if(&mut self, value: &'a ast::Expr, other: &'a ast::Expr, position: usize) -> Result<Expr> {
        let (mut value, other) = (self.expr(value)?, self.expr(other)?);
        let keeps_type = match value.ty() {
            Type::Float4 | Type::Name | Type::Record(_) | Type::Array(Type::Record(_)) => true,
            ty => (ty.is_integer() && other.ty().is_integer()) || ty.category() == Category::DateTime,
        };
        if let Some(ty) = comparison_type(value.ty(), other.ty()).filter(|_| !keeps_type) {
            value = Operand::new(self.convert(value, ty)?, position);
        }
        let mut shared = Shared::default();
        let value = self.share(value, &mut shared)?;
        let (test, ty) = (self.compare(Comparison::Equal, value.clone(), other, position)?, value.ty());
        Ok(shared.around(Expr::Case { branches: vec![(test, Expr::null(ty))], otherwise: Box::new(value.expr), ty }))
    }

    fn operate(&mut self, symbol: &str, left: Operand, right: Operand, position: usize) -> Result<Expr> {
        if let Some(op) = comparison(symbol) {
            return self.compare(op, left, right, position);
        }
        let resolved = self.env.functions.resolve_operator(symbol, Some(left.ty()), right.ty());
        self.scalar_call(resolved.map_err(|error| error.at(position))?, vec![left, right])
    }

    fn shared_row(&mut self, expr: &'a ast::Expr, shared: &mut Shared) -> Result<Vec<Operand>> {
        self.row(expr)?.into_iter().map(|field| self.share(field, shared)).collect()
    }

    fn compare_rows(
        &mut self,
        op: Comparison,
        left: Vec<Operand>,
        right: Vec<Operand>,
        position: usize,
    ) -> Result<Expr> {
        if left.len() != right.len() {
            return Err(error!(SYNTAX_ERROR, "unequal number of entries in row expressions").at(position));
        }
        let mut pairs: Vec<_> = left.into_iter().zip(right).collect();
        let Some((left, right)) = pairs.pop() else {
            return Err(error!(FEATURE_NOT_SUPPORTED, "cannot compare rows of zero length").at(position));
        };
        let last = self.compare(op, left, right, position)?;
        if pairs.is_empty() || matches!(op, Comparison::Equal | Comparison::Same | Comparison::NotEqual) {
            let tests = pairs.into_iter().map(|(left, right)| self.compare(op, left, right, position));
            let tests = tests.chain([Ok(last)]).collect::<Result<_>>()?;
            return Ok(if op == Comparison::NotEqual { Expr::any(tests) } else { Expr::all(tests) });
        }
        // The first pair that is not known to be equal decides. It follows that the first fields are in order, which
        // is stated too, so that an index can serve.
        let or_equal = match op {
            Comparison::Less | Comparison::LessOrEqual => Comparison::LessOrEqual,
            _ => Comparison::GreaterOrEqual,
        };
        let (mut shared, mut terms, mut branches) = (Shared::default(), Vec::new(), Vec::new());
        for (left, right) in pairs {
            let (left, right) = (self.share(left, &mut shared)?, self.share(right, &mut shared)?);
            let mut test = |op| self.compare(op, left.clone(), right.clone(), position);
            if terms.is_empty() {
                terms.push(test(or_equal)?);
            }
            let equal = Expr::compare(Comparison::Same, test(Comparison::Equal)?, Expr::boolean(true));
            branches.push((equal.negated(), test(op)?));
        }
        terms.push(Expr::Case { branches, otherwise: Box::new(last), ty: Type::Bool });
        Ok(shared.around(Expr::And(terms)))
    }

    /// Casts only where values of the two types do not already share an order, so that a column stays a column.
    fn comparable(&mut self, operand: Operand, ty: Type) -> Result<Expr> {
        let is_text = |ty| matches!(ty, Type::Text | Type::Varchar(_) | Type::Name);
        if (operand.ty().is_record() && ty == Type::RECORD)
            || (operand.ty().is_integer() && ty.is_integer())
            || (is_text(operand.ty()) && is_text(ty))
            || (operand.ty(), ty) == (Type::Cidr, Type::Inet)
        {
            return Ok(operand.expr);
        }
        self.convert(operand, ty)
    }
}

fn is_row(expr: &ast::Expr) -> bool {
    matches!(expr.kind, ExprKind::Row(_))
}

pub(super) fn comparison(symbol: &str) -> Option<Comparison> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    [Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual].into_iter().find(|op| op.symbol() == symbol)
}

/// The type in which PostgreSQL's choice among its comparison operators orders the two.
pub(super) fn comparison_type(left: Type, right: Type) -> Option<Type> {
    let one_way = |first: Type, second: Type| {
        Some(match (first, second) {
            (Type::Void, _) | (_, Type::Void) => return None,
            _ if !first.is_comparable() || !second.is_comparable() => return None,
            (Type::Unknown | Type::Varchar(_), Type::Unknown | Type::Varchar(_)) => Type::Text,
            (Type::Reg(_), Type::Reg(_) | Type::Oid | Type::Int2 | Type::Int4 | Type::Int8) if first != second => {
                Type::Oid
            }
            (Type::Record(_), Type::Record(_)) => Type::RECORD,
            (Type::Array(Type::Record(_)), Type::Array(Type::Record(_))) => Type::RECORD.array(),
            (Type::Enum(_), Type::Enum(_)) if first.oid() == second.oid() => first,
            (Type::Array(a), _) if second.element().is_some_and(|b| a.base().oid() == b.oid()) => first,
            (Type::Internal(weir_types::Internal::NodeTree), Type::Unknown | Type::Text) => Type::Text,
            (Type::Letter, _) if second.category() == Category::String => Type::Text,
            (Type::Cidr, Type::Unknown | Type::Inet) => Type::Inet,
            (Type::VarBit(_), Type::Bit(_)) | (Type::Mac8, Type::Mac) => first,
            _ if first == second || second == Type::Unknown => first,
            (Type::Int8, Type::Int2 | Type::Int4) | (Type::Int4, Type::Int2) => first,
            (Type::Numeric(_) | Type::Oid, _) if second.is_integer() => first,
            (Type::Float4 | Type::Float8, _)
                if second.category() == Category::Number && !matches!(second, Type::Oid | Type::Money) =>
            {
                Type::Float8
            }
            (Type::Char(_), Type::Varchar(_)) | (Type::Interval(_) | Type::TimeTz(_), Type::Time(_)) => first,
            (Type::Text | Type::Name, _) if second.category() == Category::String => Type::Text,
            (Type::TimestampTz(_), Type::Timestamp(_) | Type::Date) | (Type::Timestamp(_), Type::Date) => first,
            _ => return None,
        })
    };
    one_way(left.base(), right.base()).or_else(|| one_way(right.base(), left.base()))
}

/// The type in which a whole list can be compared at once: it must have one, and its items must read no column.
fn list_type(value: &Operand, items: &[Operand]) -> Option<Type> {
    let ty = common_type([value].into_iter().chain(items), "IN").ok().filter(|ty| !ty.is_record())?.base();
    let converts = |operand: &Operand| weir_functions::can_cast(operand.ty(), ty, weir_functions::Coercion::Implicit);
    let suits = |item: &Operand| converts(item) && item.expr.columns().is_empty();
    comparison_type(ty, ty).filter(|_| items.len() > 1 && converts(value) && items.iter().all(suits))
}
