//! An expression inside a view. It gives the same result whenever it meets the same row, error or not, which is what
//! lets a row be taken out again.

use weir_exec::Scalar;
use weir_functions::{Volatility, cast_volatility};
use weir_plan::Expr;
use weir_types::{Error, Result, SqlState, Value};

use super::{Flow, Run, refusal};
use crate::rows::Weight;

pub enum Formula {
    Slot(usize),
    Computed {
        scalar: Scalar,
        /// If its rows come from a stream, the slots that it reads: they describe a row that is rejected.
        event_slots: Option<Vec<usize>>,
    },
}

impl Formula {
    pub(super) fn compile(expr: &Expr, flow: Flow) -> Result<Formula> {
        if let Some(column) = expr.as_column() {
            return Ok(Formula::Slot(column.id.0 as usize));
        }
        check(expr)?;
        let event_slots = flow.events.then(|| expr.columns().iter().map(|id| id.0 as usize).collect());
        Ok(Formula::Computed { scalar: Scalar::compile(expr)?, event_slots })
    }

    /// `None` if the row raises an error. That has been noted, and the row goes no further.
    #[inline]
    pub fn value(&self, run: &mut Run, weight: Weight) -> Result<Option<Value>> {
        match self {
            Formula::Slot(slot) => Ok(Some(run.slots[*slot].clone())),
            Formula::Computed { scalar, event_slots } => match scalar.eval(&mut run.slots, &[], &run.context) {
                Ok(value) => Ok(Some(value)),
                Err(error) => note(error, event_slots.as_deref(), run, weight).map(|()| None),
            },
        }
    }

    /// Whether each of `predicates` is true.
    #[inline]
    pub fn all_hold(predicates: &[Formula], run: &mut Run, weight: Weight) -> Result<bool> {
        for predicate in predicates {
            if !matches!(predicate.value(run, weight)?, Some(Value::Bool(true))) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Replaces the contents of `row` with the values of `formulas`. False if one of them raises an error.
    #[inline]
    pub fn row(formulas: &[Formula], run: &mut Run, weight: Weight, row: &mut Vec<Value>) -> Result<bool> {
        row.clear();
        for formula in formulas {
            let Some(value) = formula.value(run, weight)? else { return Ok(false) };
            row.push(value);
        }
        Ok(true)
    }
}

#[cold]
fn note(error: Error, event_slots: Option<&[usize]>, run: &mut Run, weight: Weight) -> Result<()> {
    // These say nothing about the row, and would not come again when it is taken out.
    if [SqlState::OUT_OF_MEMORY, SqlState::QUERY_CANCELED, SqlState::ADMIN_SHUTDOWN].contains(&error.code) {
        return Err(error);
    }
    let Some(slots) = event_slots else { return run.faults.raise(error, weight, &mut run.memory) };
    let values = slots.iter().map(|slot| run.slots[*slot].clone()).collect();
    run.faults.suspect(error, values, weight, &mut run.memory)
}

fn check(expr: &Expr) -> Result<()> {
    let changing = |what: String| refusal(what).with_detail("Its result can change while the view's inputs do not.");
    match expr {
        Expr::Subquery(_) => return Err(refusal("a subquery in an expression")),
        Expr::Parameter(..) => return Err(refusal("a parameter")),
        Expr::Call { function, .. } if function.routine().is_some() => {
            return Err(refusal("a function that is more than one expression"));
        }
        Expr::Call { function, .. } if function.volatility > Volatility::Zoned => {
            let noun = if function.is_operator() { "operator" } else { "function" };
            return Err(changing(format!("{noun} {}", function.name)));
        }
        Expr::Cast { input, ty, .. } if cast_volatility(input.ty(), *ty) > Volatility::Zoned => {
            let error = refusal(format_args!("a cast from {} to {ty}", input.ty()));
            return Err(error.with_detail("The text could be \"now\" or \"today\", whose meaning changes."));
        }
        _ => {}
    }
    let mut result = Ok(());
    expr.for_each_child(&mut |child| {
        if result.is_ok() {
            result = check(child);
        }
    });
    result
}
