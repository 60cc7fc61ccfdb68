//! Takes the subqueries and the comparisons with `now()` out of an expression. Each becomes a column, which operators
//! beneath the expression compute.
//!
//! A query evaluates a subquery only when it comes to it, and may count on that to avoid an error. So each has a
//! **guard**: the conditions under which evaluation gets there. A row that fails them asks the subquery nothing.

use weir_plan::{Comparison, Expr, Plan, Subquery, SubqueryKind};
use weir_types::{Result, Type};

use super::{Compiler, Node, needs_state, refusal};
use crate::operator::{self, MovingTest};

impl Compiler {
    /// Gives `expr` as it reads over `input`, to which it adds columns. It is evaluated only where `guard` holds.
    pub fn unnested(&mut self, input: &mut Node, expr: &Expr, guard: Option<&Expr>) -> Result<Expr> {
        let mut expr = expr.clone();
        self.unnest(input, &mut expr, &mut Vec::from_iter(guard.cloned())).map(|()| expr)
    }

    fn unnest(&mut self, input: &mut Node, expr: &mut Expr, guard: &mut Vec<Expr>) -> Result<()> {
        if !needs_state(expr) {
            return Ok(());
        }
        let known = guard.len();
        match expr {
            Expr::Subquery(subquery) => match self.membership(input, subquery, guard)? {
                Some(mut tests) => self.unnest(input, &mut tests, guard).map(|()| *expr = tests)?,
                None => *expr = operator::subquery(self, input, subquery, guard)?.into(),
            },
            Expr::Compare { .. } if let Some(mut test) = MovingTest::of(expr) => {
                self.unnest(input, &mut test.key, guard)?;
                *input = operator::gated(self, input.take())?;
                *expr = operator::moving(self, input, &test, guard)?.into();
            }
            Expr::InList { input: sought, list }
                if !sought.has_subquery() && (sought.moves() || list.iter().any(Expr::moves)) =>
            {
                let equal = |item: &Expr| Expr::compare(Comparison::Equal, Expr::clone(sought), item.clone());
                *expr = Expr::any(list.iter().map(equal).collect());
                self.unnest(input, expr, guard)?;
            }
            Expr::Case { branches, otherwise, .. } => {
                for (condition, result) in branches {
                    self.unnest(input, condition, guard)?;
                    guard.push(condition.clone());
                    self.unnest(input, result, guard)?;
                    guard.pop();
                    guard.push(is_not(condition, true));
                }
                self.unnest(input, otherwise, guard)?;
            }
            Expr::And(terms) => self.unnest_in_turn(input, terms, guard, |term| is_not(term, false))?,
            Expr::Or(terms) => self.unnest_in_turn(input, terms, guard, |term| is_not(term, true))?,
            Expr::Coalesce(terms, _) => self.unnest_in_turn(input, terms, guard, is_null)?,
            Expr::Let { column, value, body } if needs_state(body) => {
                self.unnest(input, value, guard)?;
                let value = case(vec![(Expr::all(guard.clone()), value.take())], Expr::null(column.ty), column.ty);
                *input = operator::extend(self, input.take(), *column, &value)?;
                *expr = body.take();
                self.unnest(input, expr, guard)?;
            }
            Expr::AnyElement { element, test, .. }
                if test.contains(&|part| {
                    let has_state = matches!(part, Expr::Subquery(_)) || MovingTest::of(part).is_some();
                    has_state && part.columns().contains(&element.id)
                }) =>
            {
                return Err(refusal("a subquery or now() that reads an element of the array after ANY or ALL"));
            }
            _ => {
                let mut children = Vec::new();
                expr.for_each_child_mut(&mut |child| children.push(child));
                children.into_iter().try_for_each(|child| self.unnest(input, child, guard))?;
            }
        }
        guard.truncate(known);
        Ok(())
    }

    fn unnest_in_turn(
        &mut self,
        input: &mut Node,
        terms: &mut [Expr],
        guard: &mut Vec<Expr>,
        goes_on: impl Fn(&Expr) -> Expr,
    ) -> Result<()> {
        terms.iter_mut().try_for_each(|term| self.unnest(input, term, guard).map(|()| guard.push(goes_on(term))))
    }

    /// `x IN (SELECT y ...)` as tests of existence, each of which looks its rows up. Any other test with `ANY` has to
    /// pair each `x` with each `y`.
    fn membership(&mut self, input: &mut Node, subquery: &Subquery, guard: &mut Vec<Expr>) -> Result<Option<Expr>> {
        let SubqueryKind::Any(Expr::Compare { op: Comparison::Equal, left, right }) = &subquery.kind else {
            return Ok(None);
        };
        let (mut sought, read) = (Expr::clone(left), left.columns());
        if sought.moves() || subquery.plan.output().iter().any(|column| read.contains(&column.id)) {
            return Ok(None);
        }
        self.unnest(input, &mut sought, guard)?;
        let exists = |predicates: Vec<Expr>| {
            let plan = Plan::Filter { input: Box::new(subquery.plan.clone()), predicates };
            Expr::Subquery(Box::new(Subquery { plan, kind: SubqueryKind::Exists }))
        };
        let is_unknown = case(vec![(is_null(&sought), exists(Vec::new()))], exists(vec![is_null(right)]), Type::Bool);
        let is_found = exists(vec![Expr::compare(Comparison::Equal, sought, Expr::clone(right))]);
        let branches = vec![(is_found, Expr::boolean(true)), (is_unknown, Expr::null(Type::Bool))];
        Ok(Some(case(branches, Expr::boolean(false), Type::Bool)))
    }
}

fn case(branches: Vec<(Expr, Expr)>, otherwise: Expr, ty: Type) -> Expr {
    Expr::Case { branches, otherwise: Box::new(otherwise), ty }
}

fn is_not(test: &Expr, value: bool) -> Expr {
    Expr::compare(Comparison::Same, test.clone(), Expr::boolean(value)).negated()
}

fn is_null(value: &Expr) -> Expr {
    Expr::IsNull(Box::new(value.clone()))
}
