//! Evaluates what depends on no row, and simplifies logic.
//!
//! A constant expression that fails is left as it is, to raise its error only if it is reached.

use std::mem::take;

use weir_functions::{Context, Volatility, cast, cast_volatility};
use weir_types::{Type, Value};

use super::factor::{common_terms, equalities_as_list};
use crate::{Comparison, Expr, Plan};

/// A larger result is computed at each run, to keep cached plans small.
const LARGEST_CONSTANT: usize = 64 << 10;
/// So is one that is longer than its arguments, once those have made the plan this much larger.
const MOST_GROWTH: usize = 4 << 20;
/// Growth that the charge for the expression itself covers.
const FREE_GROWTH: usize = 128;

struct Folder<'a> {
    context: &'a dyn Context,
    growth_left: usize,
}

pub fn fold(plan: &mut Plan, context: &dyn Context) {
    Folder { context, growth_left: MOST_GROWTH }.plan(plan);
}

pub fn fold_expr(expr: &mut Expr, context: &dyn Context) {
    Folder { context, growth_left: MOST_GROWTH }.expr(expr);
}

impl Folder<'_> {
    fn plan(&mut self, plan: &mut Plan) {
        plan.for_each_input_mut(&mut |input| self.plan(input));
        plan.for_each_expr_mut(&mut |expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &mut Expr) {
        if let Expr::Subquery(subquery) = expr {
            self.plan(&mut subquery.plan);
        }
        expr.for_each_child_mut(&mut |child| self.expr(child));
        if let Some(value) = evaluate(expr, self.context).filter(|value| self.has_room(value, expr)) {
            *expr = Expr::constant(value, expr.ty());
        } else if let Some(simpler) = simplify(expr) {
            *expr = simpler;
        }
    }

    fn has_room(&mut self, value: &Value, replaced: &Expr) -> bool {
        let (bytes, mut freed) = (value.heap_size(), FREE_GROWTH);
        replaced.for_each_child(&mut |child| freed += child.as_constant().map_or(0, Value::heap_size));
        let left = self.growth_left.checked_sub(bytes.saturating_sub(freed)).filter(|_| bytes <= LARGEST_CONSTANT);
        left.inspect(|left| self.growth_left = *left).is_some()
    }
}

/// The time zone is part of what a plan is made for, so a function that depends on nothing else is constant too.
fn evaluate(expr: &Expr, context: &dyn Context) -> Option<Value> {
    let constants = |list: &[Expr]| list.iter().map(|item| item.as_constant().cloned()).collect::<Option<Vec<_>>>();
    match expr {
        Expr::Call { function, arguments, ty } if function.volatility <= Volatility::Zoned => {
            let values = constants(arguments)?;
            function.call(&values, &arguments.iter().map(Expr::ty).collect::<Vec<_>>(), *ty, context).ok()
        }
        Expr::Cast { input, ty, explicit } if cast_volatility(input.ty(), *ty) <= Volatility::Zoned => {
            cast(input.as_constant()?.clone(), input.ty(), *ty, *explicit, context.locale()).ok()
        }
        Expr::Compare { op, left, right } => {
            let (left, right) = (left.as_constant()?, right.as_constant()?);
            let is_known = *op == Comparison::Same || !(left.is_null() || right.is_null());
            Some(is_known.then(|| op.holds(left.cmp(right))).into())
        }
        Expr::Not(input) => Some(input.as_constant()?.as_bool().map(|truth| !truth).into()),
        Expr::IsNull(input) => Some(input.as_constant()?.is_null().into()),
        Expr::Array(items, _) => Some(constants(items)?.into()),
        _ => None,
    }
}

/// Takes the parts of `expr` if it gives a replacement.
fn simplify(expr: &mut Expr) -> Option<Expr> {
    match expr {
        Expr::And(terms) => Some(junction(take(terms), false).map_or(Expr::boolean(false), Expr::all)),
        Expr::Or(terms) => Some(junction(take(terms), true).map_or(Expr::boolean(true), disjunction)),
        Expr::Not(input) => Some(negation(input.take())),
        Expr::Case { branches, otherwise, .. } => {
            branches.retain(|(condition, _)| condition.as_constant().is_none_or(|known| *known == Value::Bool(true)));
            if let Some(sure) = branches.iter().position(|(condition, _)| condition.as_constant().is_some()) {
                **otherwise = branches[sure].1.take();
                branches.truncate(sure);
            }
            branches.is_empty().then(|| otherwise.take())
        }
        Expr::Coalesce(list, ty) => {
            list.retain(|item| item.as_constant().is_none_or(|known| !known.is_null()));
            list.truncate(
                list.iter().position(|item| item.as_constant().is_some()).map_or(list.len(), |sure| sure + 1),
            );
            (list.len() < 2).then(|| list.pop().unwrap_or(Expr::null(*ty)))
        }
        Expr::Compare { op, left, right } => {
            compare_as_date(*op, left, right).or_else(|| compare_as_date(op.flipped(), right, left))
        }
        Expr::AnyElement { .. } => elements_as_list(expr),
        _ => None,
    }
}

/// The terms of an `OR` (`decisive` is true) or an `AND`, flattened. `None` if a constant decides it.
fn junction(terms: Vec<Expr>, decisive: bool) -> Option<Vec<Expr>> {
    let mut flat = Vec::with_capacity(terms.len());
    for term in terms {
        match (term, decisive) {
            (Expr::And(inner), false) | (Expr::Or(inner), true) => flat.extend(inner),
            (term, _) => match term.as_constant().and_then(Value::as_bool) {
                Some(truth) if truth == decisive => return None,
                Some(_) => {}
                None => flat.push(term),
            },
        }
    }
    Some(flat)
}

fn disjunction(mut terms: Vec<Expr>) -> Expr {
    equalities_as_list(&mut terms).unwrap_or_else(|| common_terms(terms))
}

/// Moves `NOT` inwards, where comparisons absorb it. Every type's order is total, so the opposite of `<` is `>=`.
fn negation(expr: Expr) -> Expr {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
    const OPPOSITES: [[Comparison; 2]; 3] = [[Equal, NotEqual], [Less, GreaterOrEqual], [Greater, LessOrEqual]];
    match expr {
        Expr::And(terms) => Expr::Or(terms.into_iter().map(negation).collect()),
        Expr::Or(terms) => Expr::And(terms.into_iter().map(negation).collect()),
        Expr::Compare { op, left, right } if let Some(pair) = OPPOSITES.iter().find(|pair| pair.contains(&op)) => {
            Expr::Compare { op: if op == pair[0] { pair[1] } else { pair[0] }, left, right }
        }
        other => other.negated(),
    }
}

/// `date::timestamp < constant` compares the date itself, so that its index and its bounds can serve.
fn compare_as_date(op: Comparison, widened: &mut Expr, constant: &Expr) -> Option<Expr> {
    let (Expr::Cast { input, ty: Type::Timestamp(None), .. }, Some(Value::Timestamp(at))) =
        (widened, constant.as_constant())
    else {
        return None;
    };
    if input.ty() != Type::Date || !at.is_finite() {
        return None;
    }
    let op = match op {
        _ if at.time().0 == 0 => op,
        Comparison::Less | Comparison::LessOrEqual => Comparison::LessOrEqual,
        Comparison::Greater | Comparison::GreaterOrEqual => Comparison::Greater,
        _ => return None,
    };
    Some(Expr::compare(op, input.take(), Expr::constant(at.date().into(), Type::Date)))
}

/// `x = ANY (constant array)` is `x IN (...)`, and `x <> ALL (...)` its negation.
fn elements_as_list(expr: &mut Expr) -> Option<Expr> {
    let Expr::AnyElement { element, array, test } = expr else { return None };
    let Expr::Compare { op: Comparison::Equal, left, right } = &mut **test else { return None };
    let items = array.as_constant()?.as_array().filter(|items| !items.is_empty())?;
    (right.as_column() == Some(*element)).then(|| {
        let list = items.iter().map(|item| Expr::constant(item.clone(), element.ty)).collect();
        Expr::InList { input: Box::new(left.take()), list }
    })
}
