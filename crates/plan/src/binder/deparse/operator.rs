//! Prints operators, and what is spelled out as operators: `BETWEEN`, `IN`, and the comparisons of rows.

use weir_functions::{Coercion, Pattern, can_cast};
use weir_parser::ast::{self, ExprKind, IsTest, Literal, Quantifier};
use weir_types::{Error, Result, Type};

use super::Printer;
use super::term::{Logic, Shape, Term, Within, shared_type};
use super::text::{Text, text};
use crate::binder::compare::{comparison, comparison_type};

/// Up to this many tests nest in pairs from the left. A longer chain is flat, so that it can be parsed again.
const MOST_PAIRED: usize = 100;

impl<'a> Printer<'_, 'a> {
    pub(super) fn prefixed(&mut self, symbol: &str, operand: &'a ast::Expr) -> Result<Term> {
        let operand = self.expr(operand)?;
        let resolved = self.then.env.functions.resolve_operator(symbol, None, operand.ty.plain())?;
        let operand = self.within(self.convert(operand, resolved.arguments[0].1), Within::Operator(None, true));
        Ok(self.operation(text![symbol, " ", operand], resolved.returns[0].1, Shape::Operator(None)))
    }

    pub(super) fn binary(&mut self, symbol: &str, left: &'a ast::Expr, right: &'a ast::Expr) -> Result<Term> {
        if let (ExprKind::Row(_), ExprKind::Subquery(query)) = (&left.kind, &right.kind) {
            return self.test_of_rows(left, symbol, None, query);
        }
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        self.operate(symbol, left, right)
    }

    /// The types that PostgreSQL's operator takes, and the one that it gives.
    pub(super) fn operand_types(&self, symbol: &str, left: Type, right: Type) -> Result<([Type; 2], Type)> {
        if comparison(symbol).is_none() {
            let resolved = self.then.env.functions.resolve_operator(symbol, Some(left.plain()), right.plain())?;
            let taken = |at: usize, given: Type| match resolved.function.parameters[at].pattern {
                Pattern::Any | Pattern::NonArray if given != Type::Unknown => given,
                Pattern::Exact(Type::Text) if at == 0 && given == Type::Name && symbol.contains('~') => given,
                _ => resolved.arguments[at].1,
            };
            return Ok(([taken(0, left), taken(1, right)], resolved.returns[0].1));
        }
        let common = comparison_type(left, right).ok_or_else(|| Error::internal("two operands cannot be compared"))?;
        // Within each of these families, there is an operator for every pair of types.
        let taken = |given: Type| match (given.base(), common) {
            (_, Type::Reg(_)) if given != Type::Unknown => Type::Oid,
            (own, _) if own.is_integer() && common.is_integer() => own,
            (own @ Type::Float4, Type::Float8)
            | (own @ Type::Name, Type::Text)
            | (own @ (Type::Date | Type::Timestamp(_)), Type::Timestamp(_) | Type::TimestampTz(_))
            | (own @ (Type::Array(_) | Type::Record(_)), _) => own,
            _ => common,
        };
        Ok(([taken(left), taken(right)], Type::Bool))
    }

    pub(super) fn distinct_from(&mut self, left: &'a ast::Expr, right: &'a ast::Expr, negated: bool) -> Result<Term> {
        for (value, other) in [(left, right), (right, left)] {
            if other.kind == ExprKind::Literal(Literal::Null) {
                // The test of a record for null looks at its fields, and so is another test.
                let term = self.expr(value)?;
                let test = match (term.ty.is_record(), negated) {
                    (true, true) => " IS NOT DISTINCT FROM NULL",
                    (true, false) => " IS DISTINCT FROM NULL",
                    (false, _) => return Ok(self.tested(term, IsTest::Null, !negated)),
                };
                let text = text![self.within(term, Within::Other), test];
                return Ok(self.operation(text, Type::Bool, Shape::Test(false)));
            }
        }
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        let pairs = fields_of(&left, &right).unwrap_or_else(|| vec![(left, right)]);
        let test = |(left, right)| {
            let sides = self.converted("=", left, right)?.0.map(|side| self.within(side, Within::Other));
            Ok(self.operation(Text::separated(sides, " IS DISTINCT FROM "), Type::Bool, Shape::Test(false)))
        };
        let test = self.chain(Logic::Or, pairs.into_iter().map(test).collect::<Result<_>>()?);
        Ok(if negated { self.junction(Logic::Not, vec![test]) } else { test })
    }

    pub(super) fn between(&mut self, parts: [&'a ast::Expr; 3], negated: bool, symmetric: bool) -> Result<Term> {
        let (value, low, high) = (self.expr(parts[0])?, self.expr(parts[1])?, self.expr(parts[2])?);
        let (inner, outer, symbols) =
            if negated { (Logic::Or, Logic::And, ["<", ">"]) } else { (Logic::And, Logic::Or, [">=", "<="]) };
        let test = |bounds: [&Term; 2]| -> Result<Term> {
            let sides = symbols.iter().zip(bounds).map(|(op, bound)| self.operate(op, value.clone(), bound.clone()));
            Ok(self.junction(inner, sides.collect::<Result<_>>()?))
        };
        let forward = test([&low, &high])?;
        Ok(if symmetric { self.junction(outer, vec![forward, test([&high, &low])?]) } else { forward })
    }

    /// Two items or more that read no column become an array. Each other is a comparison.
    pub(super) fn in_list(&mut self, operand: &'a ast::Expr, list: &'a [ast::Expr], negated: bool) -> Result<Term> {
        let (symbol, quantifier, logic) =
            if negated { ("<>", Quantifier::All, Logic::And) } else { ("=", Quantifier::Any, Logic::Or) };
        let (value, mut items, mut tests) = (self.expr(operand)?, Vec::new(), Vec::new());
        for item in list {
            let before = self.level().reads;
            items.push((self.expr(item)?, self.level().reads == before));
        }
        let fixed = items.iter().filter(|(_, is_fixed)| *is_fixed).map(|(item, _)| item.ty);
        let types: Vec<_> = [value.ty].into_iter().chain(fixed).collect();
        let suits = |ty: &Type| {
            let is_element = ty.element().is_none() && (!ty.is_record() || ty.label().is_some());
            is_element && types.len() > 2 && types.iter().all(|own| can_cast(*own, *ty, Coercion::Implicit))
        };
        if let Some(ty) = shared_type(types.iter().copied()).ok().filter(suits) {
            let fixed = items.extract_if(.., |(_, is_fixed)| *is_fixed).map(|(item, _)| self.convert(item, ty));
            let array = self.array_of(fixed.collect(), ty.array());
            tests.push(self.quantified(value.clone(), symbol, quantifier, array)?);
        }
        for (item, _) in items {
            tests.push(self.operate(symbol, value.clone(), item)?);
        }
        Ok(self.chain(logic, tests))
    }

    pub(super) fn quantified(&self, left: Term, symbol: &str, quantifier: Quantifier, array: Term) -> Result<Term> {
        let element = array.ty.declared_element().unwrap_or(Type::Unknown);
        let [own, each] = self.operand_types(symbol, left.ty, element)?.0;
        let array = if element == each { array } else { self.convert(array, each.array()) };
        // Without the cast, it would be read as the rows of the subquery.
        let label = matches!(array.shape, Shape::Test(true)).then(|| text!["::", self.type_text(array.ty)]);
        let (left, array) = (self.within(self.convert(left, own), Within::Other), self.within(array, Within::Other));
        let word = if quantifier == Quantifier::Any { " ANY (" } else { " ALL (" };
        Ok(self.operation(text![left, " ", symbol, word, array, label, ")"], Type::Bool, Shape::Loose))
    }

    /// With no quantifier, a row is compared with the subquery's only one.
    pub(super) fn test_of_rows(
        &mut self,
        left: &'a ast::Expr,
        symbol: &str,
        quantifier: Option<Quantifier>,
        query: &'a ast::Query,
    ) -> Result<Term> {
        let (left, (query, columns)) = (self.row(left)?, self.subquery(query)?);
        let convert = |(field, (_, ty)): (Term, &(String, Type))| {
            self.operand_types(symbol, field.ty, *ty).map(|([own, _], _)| self.convert(field, own))
        };
        let mut left = left.into_iter().zip(&columns).map(convert).collect::<Result<Vec<_>>>()?;
        let left = match left.len() {
            // PostgreSQL leaves `a = b IN (...)` bare, which means something else.
            1 if left[0].ty == Type::Bool => self.within(left.remove(0), Within::Other),
            count => Text::list(left).parenthesized(count > 1),
        };
        let operator = match quantifier {
            Some(Quantifier::Any) if symbol == "=" => " IN ".to_owned(),
            Some(Quantifier::Any) => format!(" {symbol} ANY "),
            Some(Quantifier::All) => format!(" {symbol} ALL "),
            None => format!(" {symbol} "),
        };
        Ok(Term::new(text!["(", left, operator, query, ")"], Type::Bool, Shape::Test(false)))
    }

    pub(super) fn null_if(&mut self, value: &'a ast::Expr, other: &'a ast::Expr) -> Result<Term> {
        let (value, other) = (self.expr(value)?, self.expr(other)?);
        let (sides, _) = self.converted("=", value, other)?;
        let ty = sides[0].ty;
        Ok(Term::new(text!["NULLIF(", Text::list(sides), ")"], ty, Shape::Enclosed))
    }

    pub(super) fn tested(&self, operand: Term, test: IsTest, negated: bool) -> Term {
        let test = format!(" IS {}{test:?}", if negated { "NOT " } else { "" }).to_uppercase();
        self.operation(text![self.within(operand, Within::Other), test], Type::Bool, Shape::Test(false))
    }

    fn operate(&self, symbol: &str, left: Term, right: Term) -> Result<Term> {
        let Some(pairs) = fields_of(&left, &right) else { return self.infix(symbol, left, right) };
        if pairs.len() == 1 || matches!(symbol, "=" | "<>") {
            let tests = pairs.into_iter().map(|(left, right)| self.infix(symbol, left, right));
            return Ok(self.junction(if symbol == "=" { Logic::And } else { Logic::Or }, tests.collect::<Result<_>>()?));
        }
        let pairs = pairs.into_iter().map(|(left, right)| self.converted(symbol, left, right).map(|it| it.0.into()));
        let (left, right): (Vec<Term>, Vec<Term>) = pairs.collect::<Result<Vec<(Term, Term)>>>()?.into_iter().unzip();
        Ok(Term::new(
            text!["(", self.row_of(left), " ", symbol, " ", self.row_of(right), ")"],
            Type::Bool,
            Shape::Loose,
        ))
    }

    fn infix(&self, symbol: &str, left: Term, right: Term) -> Result<Term> {
        let precedence = match symbol {
            "+" | "-" => Some(0),
            "*" | "/" | "%" => Some(1),
            _ => None,
        };
        let ([left, right], ty) = self.converted(symbol, left, right)?;
        let side = |term, is_left| self.within(term, Within::Operator(precedence, is_left));
        Ok(self.operation(
            text![side(left, true), " ", symbol, " ", side(right, false)],
            ty,
            Shape::Operator(precedence),
        ))
    }

    fn converted(&self, symbol: &str, left: Term, right: Term) -> Result<([Term; 2], Type)> {
        let ([first, second], ty) = self.operand_types(symbol, left.ty, right.ty)?;
        Ok(([self.convert(left, first), self.convert(right, second)], ty))
    }

    fn chain(&self, logic: Logic, tests: Vec<Term>) -> Term {
        if tests.len() > MOST_PAIRED {
            return self.junction(logic, tests);
        }
        let paired = tests.into_iter().reduce(|so_far, next| self.junction(logic, vec![so_far, next]));
        paired.unwrap_or_else(|| self.constant(Some("f"), Type::Bool))
    }
}

/// The fields in pairs, if both are written as rows.
fn fields_of(left: &Term, right: &Term) -> Option<Vec<(Term, Term)>> {
    let (Shape::Row(left), Shape::Row(right)) = (&left.shape, &right.shape) else { return None };
    Some(left.iter().cloned().zip(right.iter().cloned()).collect())
}
