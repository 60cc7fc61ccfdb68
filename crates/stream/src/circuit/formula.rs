//! An expression inside a view. It gives the same result whenever it meets the same row, error or not, which is what
//! lets a row be taken out again.

use weir_exec::Scalar;
use weir_functions::{FunctionRef, Volatility, cast_volatility};
use weir_plan::{Expr, TableCall};
use weir_types::{Category, Error, Result, SqlState, Type, Value};

use super::{Flow, Run, refusal};
use crate::rows::{Weight, assign, copy};

pub enum Formula {
    Slot(usize),
    /// The negation of one, as every window asks of `_late`.
    Not(usize),
    Computed {
        scalar: Scalar,
        /// If its rows come from a stream, the slots that it reads: they describe a row that is rejected.
        event_slots: Option<Vec<usize>>,
    },
    /// All the rows of a set-returning function, end to end in one record.
    Gathering(Box<Gathering>),
}

pub struct Gathering {
    call: TableCall,
    arguments: Vec<Formula>,
    event_slots: Vec<usize>,
}

impl Formula {
    pub(super) fn compile(expr: &Expr, flow: Flow) -> Result<Formula> {
        if let Some(column) = expr.as_column() {
            return Ok(Formula::Slot(column.id.0 as usize));
        }
        if let Expr::Not(input) = expr
            && let Some(column) = input.as_column()
        {
            return Ok(Formula::Not(column.id.0 as usize));
        }
        check(expr)?;
        let event_slots = flow.events.then(|| expr.columns().iter().map(|id| id.0 as usize).collect());
        Ok(Formula::Computed { scalar: Scalar::calling(expr)?, event_slots })
    }

    pub(super) fn gathering(call: &TableCall, arguments: Vec<Formula>) -> Formula {
        let event_slots = call.arguments.iter().flat_map(Expr::columns).map(|id| id.0 as usize).collect();
        Formula::Gathering(Box::new(Gathering { call: call.clone(), arguments, event_slots }))
    }

    /// `None` if the row raises an error. That has been noted, and the row goes no further.
    #[inline]
    pub fn value(&self, run: &mut Run, weight: Weight) -> Result<Option<Value>> {
        match self {
            Formula::Slot(slot) => Ok(Some(copy(&run.slots[*slot]))),
            Formula::Not(_) => self.alone(run).map(Some),
            Formula::Computed { scalar, event_slots } => match scalar.eval(&mut run.slots, &[], &run.context) {
                Ok(value) => Ok(Some(value)),
                Err(error) => note(error, event_slots.as_deref(), run, weight).map(|()| None),
            },
            Formula::Gathering(gathering) => match gathering.rows(run) {
                Ok(rows) => Ok(Some(rows)),
                Err(error) => note(error, Some(&gathering.event_slots), run, weight).map(|()| None),
            },
        }
    }

    /// For one that is not about a row that comes or goes, so that its error is the caller's.
    #[inline]
    pub fn alone(&self, run: &mut Run) -> Result<Value> {
        match self {
            Formula::Slot(slot) => Ok(copy(&run.slots[*slot])),
            Formula::Not(slot) => Ok(run.slots[*slot].as_bool().map_or(Value::Null, |truth| Value::Bool(!truth))),
            Formula::Computed { scalar, .. } => scalar.eval(&mut run.slots, &[], &run.context),
            Formula::Gathering(gathering) => gathering.rows(run),
        }
    }

    /// Whether each of `predicates` is true. `None` if one raises an error.
    #[inline]
    pub fn test(predicates: &[Formula], run: &mut Run, weight: Weight) -> Result<Option<bool>> {
        for predicate in predicates {
            if let Formula::Not(slot) = predicate {
                let Value::Bool(false) = run.slots[*slot] else { return Ok(Some(false)) };
                continue;
            }
            match predicate.value(run, weight)? {
                Some(Value::Bool(true)) => {}
                other => return Ok(other.map(|_| false)),
            }
        }
        Ok(Some(true))
    }

    #[inline]
    pub fn all_hold(predicates: &[Formula], run: &mut Run, weight: Weight) -> Result<bool> {
        Ok(Formula::test(predicates, run, weight)? == Some(true))
    }

    /// Replaces the contents of `row` with the values of `formulas`. False if one of them raises an error.
    #[inline]
    pub fn row(formulas: &[Formula], run: &mut Run, weight: Weight, row: &mut Vec<Value>) -> Result<bool> {
        if row.len() != formulas.len() {
            row.resize(formulas.len(), Value::Null);
        }
        for (formula, place) in formulas.iter().zip(row) {
            if let Formula::Slot(slot) = formula {
                assign(place, &run.slots[*slot]);
                continue;
            }
            let Some(value) = formula.value(run, weight)? else { return Ok(false) };
            *place = value;
        }
        Ok(true)
    }
}

impl Gathering {
    #[inline(never)]
    fn rows(&self, run: &mut Run) -> Result<Value> {
        let TableCall { function, arguments, columns, .. } = &self.call;
        let (types, ty) =
            (Vec::from_iter(arguments.iter().map(Expr::ty)), columns.first().map_or(Type::Void, |it| it.ty));
        let arguments = self.arguments.iter().map(|argument| argument.alone(run)).collect::<Result<Vec<_>>>()?;
        let mut source = function.rows(&arguments, &types, ty, &run.context)?;
        let (mut all, mut row) = (Vec::new(), vec![Value::Null; columns.len()]);
        while source.next(&mut row)? {
            run.tick()?;
            all.extend_from_slice(&row);
        }
        Ok(Value::Record(all.into()))
    }
}

/// These say nothing about a row, and would not come again when it is taken out.
pub fn is_of_server(error: &Error) -> bool {
    [SqlState::OUT_OF_MEMORY, SqlState::QUERY_CANCELED, SqlState::ADMIN_SHUTDOWN].contains(&error.code)
}

/// Notes a row's error. `event_slots` describe the row, if it comes from a stream.
#[cold]
pub fn note(error: Error, event_slots: Option<&[usize]>, run: &mut Run, weight: Weight) -> Result<()> {
    if is_of_server(&error) {
        return Err(error);
    }
    let Some(slots) = event_slots else { return run.faults.raise(error, weight, &mut run.memory) };
    let values = slots.iter().map(|slot| run.slots[*slot].clone()).collect();
    run.faults.suspect(error, values, weight, &mut run.memory)
}

pub fn check_function(function: &FunctionRef) -> Result<()> {
    // A user's function has been judged by its body.
    if function.routine().is_none() && function.volatility > Volatility::Zoned {
        let noun = if function.is_operator() { "operator" } else { "function" };
        let error = refusal(format_args!("{noun} {}", function.name));
        return Err(error.with_detail("Its result can change while the view's inputs do not."));
    }
    Ok(())
}

fn check(expr: &Expr) -> Result<()> {
    match expr {
        Expr::Parameter(..) => return Err(refusal("a parameter")),
        Expr::Call { function, .. } if expr.is_now() => {
            let hint = "A view can use it only on one side of a comparison that has the row's columns on the other, as in \
                        placed + lasts > now() - INTERVAL '1 hour'.";
            return check_function(function).map_err(|error| error.with_hint(hint));
        }
        Expr::Call { function, .. } if function.name == "identify" && function.routine().is_none() => {
            return Err(
                refusal(format_args!("a cast to {}", expr.ty())).with_detail("What a name stands for can change.")
            );
        }
        Expr::Call { function, .. } => check_function(function)?,
        Expr::Cast { input, ty, .. } if cast_volatility(input.ty(), *ty) > Volatility::Zoned => {
            let error = refusal(format_args!("a cast from {} to {ty}", input.ty()));
            return Err(error.with_detail(match (input.ty().innermost().category(), ty.innermost().category()) {
                (Category::DateTime, _) => "Its result depends on today's date.",
                (_, Category::DateTime) => "The text could be \"now\" or \"today\", whose meaning changes.",
                _ => "The labels of an enum, and the fields of a record, can change.",
            }));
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
