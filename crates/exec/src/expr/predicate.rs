//! Conditions, in SQL's three-valued logic. `None` is null.

use weir_plan::{Comparison, Expr};
use weir_types::{Result, Value};

use super::{Integer, Operand};
use crate::compiler::Compiler;
use crate::frame::Frame;

type Closure = Box<dyn Fn(&mut Frame<'_>) -> Result<Option<bool>> + Send + Sync>;

pub(crate) struct Predicate(Closure);

impl Predicate {
    pub(super) fn new(closure: impl Fn(&mut Frame<'_>) -> Result<Option<bool>> + Send + Sync + 'static) -> Predicate {
        Predicate(Box::new(closure))
    }

    pub fn compare(op: Comparison, left: Operand, right: Operand) -> Predicate {
        Predicate::new(move |frame| {
            if let (Some(left), Some(right)) = (left.peek(frame), right.peek(frame)) {
                return Ok(compare(op, left, right));
            }
            Ok(compare(op, &left.value(frame)?, &right.value(frame)?))
        })
    }

    #[inline]
    pub fn test(&self, frame: &mut Frame<'_>) -> Result<Option<bool>> {
        (self.0)(frame)
    }

    #[inline]
    pub fn holds(&self, frame: &mut Frame<'_>) -> Result<bool> {
        Ok(self.test(frame)? == Some(true))
    }

    /// Tests them in order, and stops at the first that is not true.
    #[inline]
    pub fn all_hold(predicates: &[Predicate], frame: &mut Frame<'_>) -> Result<bool> {
        for predicate in predicates {
            if !predicate.holds(frame)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The three-valued OR of `test` over the items. It stops at the first that is true.
#[inline]
pub(super) fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<Option<bool>>,
) -> Result<Option<bool>> {
    let mut result = Some(false);
    for item in items {
        match test(item)? {
            Some(true) => return Ok(Some(true)),
            Some(false) => {}
            None => result = None,
        }
    }
    Ok(result)
}

#[inline]
pub(super) fn compare(op: Comparison, left: &Value, right: &Value) -> Option<bool> {
    match op {
        Comparison::Same => Some(left == right),
        _ if left.is_null() || right.is_null() => None,
        Comparison::Equal => Some(left == right),
        Comparison::NotEqual => Some(left != right),
        _ => Some(op.holds(left.cmp(right))),
    }
}

#[inline]
fn not(truth: Option<bool>) -> Option<bool> {
    truth.map(|truth| !truth)
}

impl Compiler<'_> {
    pub fn predicate(&mut self, expr: &Expr) -> Result<Predicate> {
        Ok(match expr {
            Expr::Compare { op, left, right } => {
                let general = Predicate::compare(*op, self.operand(left)?, self.operand(right)?);
                let Some(integer) = Integer::of(expr) else { return Ok(general) };
                Predicate::new(move |frame| match integer.value(frame.slots, frame.parameters) {
                    Some(truth) => Ok(Some(truth != 0)),
                    None => general.test(frame),
                })
            }
            Expr::And(terms) => {
                let terms = self.predicates(terms)?;
                Predicate::new(move |frame| any(&terms, |term| term.test(frame).map(not)).map(not))
            }
            Expr::Or(terms) => {
                let terms = self.predicates(terms)?;
                Predicate::new(move |frame| any(&terms, |term| term.test(frame)))
            }
            Expr::Not(inner) => {
                let inner = self.predicate(inner)?;
                Predicate::new(move |frame| inner.test(frame).map(not))
            }
            Expr::IsNull(input) => {
                Predicate::compare(Comparison::Same, self.operand(input)?, Operand::Constant(Value::Null))
            }
            Expr::InList { input, list } => self.in_list(input, list)?,
            Expr::AnyElement { element, array, test } => self.any_element(*element, array, test)?,
            _ => {
                let operand = self.operand(expr)?;
                Predicate::new(move |frame| Ok(operand.value(frame)?.as_bool()))
            }
        })
    }

    pub fn predicates<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Predicate>> {
        exprs.into_iter().map(|expr| self.predicate(expr)).collect()
    }
}
