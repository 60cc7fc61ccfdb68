//! Compiles expressions to closures over the frame.
//!
//! There are two forms, so that a condition never builds a `Value`: an [`Operand`] gives a value, and a [`Predicate`]
//! gives true, false or null. An operand that is only a slot, a constant or a parameter can be looked at in place.

mod integer;
mod mark;
mod membership;
mod predicate;
mod quantified;
mod routine;
mod subquery;

use smallvec::SmallVec;
use weir_functions::{FunctionRef, Intrinsic, Volatility, cast, cast_is_noop, cast_volatility};
use weir_plan::Expr;
use weir_types::{Error, Result, Type, Value};

pub(crate) use self::integer::Integer;
pub use self::mark::mark_value;
pub(crate) use self::membership::equality_with_element;
pub(crate) use self::predicate::Predicate;
use crate::compiler::Compiler;
use crate::frame::{Caller, Frame, set_int};
use crate::held::may_be_long;

type Closure = Box<dyn Fn(&mut Frame<'_>) -> Result<Value> + Send + Sync>;

pub(crate) enum Operand {
    Slot(usize),
    Constant(Value),
    Parameter(usize),
    /// The same throughout a run, such as arithmetic on parameters. It is kept in the slot from its first use on.
    Invariant(usize, Closure),
    Computed(Closure),
}

impl Operand {
    fn computed(closure: impl Fn(&mut Frame<'_>) -> Result<Value> + Send + Sync + 'static) -> Operand {
        Operand::Computed(Box::new(closure))
    }

    /// Puts the shortcut for integers before the general form, if there is one.
    fn shortened(self, expr: &Expr) -> Operand {
        let Some(integer) = Integer::of(expr) else { return self };
        Operand::computed(move |frame| match integer.value(frame.slots, frame.parameters) {
            Some(number) => Ok(Value::Int(number)),
            None => self.value(frame),
        })
    }

    /// For a closure that makes a value. Only one that may make or use up a long value pays for looking.
    fn made(is_long: bool, closure: impl Fn(&mut Frame<'_>) -> Result<Value> + Send + Sync + 'static) -> Operand {
        if is_long { Operand::computed(move |frame| frame.holding(&closure)) } else { Operand::computed(closure) }
    }

    #[inline]
    pub fn value(&self, frame: &mut Frame<'_>) -> Result<Value> {
        match self {
            Operand::Slot(slot) => Ok(frame.slots[*slot].clone()),
            Operand::Constant(value) => Ok(value.clone()),
            Operand::Parameter(index) => frame.parameters.get(*index).cloned().ok_or_else(missing_parameter),
            Operand::Invariant(slot, closure) => {
                if frame.slots[*slot].is_null() {
                    frame.slots[*slot] = closure(frame)?;
                }
                Ok(frame.slots[*slot].clone())
            }
            Operand::Computed(closure) => closure(frame),
        }
    }

    /// Puts the value into a slot.
    #[inline]
    pub fn store(&self, slot: usize, frame: &mut Frame<'_>) -> Result<()> {
        match self.peek(frame) {
            Some(&Value::Int(number)) => set_int(&mut frame.slots[slot], number),
            _ => frame.slots[slot] = self.value(frame)?,
        }
        Ok(())
    }

    /// The value, if it is already somewhere.
    #[inline]
    pub fn peek<'a>(&'a self, frame: &'a Frame<'_>) -> Option<&'a Value> {
        match self {
            Operand::Slot(slot) => Some(&frame.slots[*slot]),
            Operand::Constant(value) => Some(value),
            Operand::Parameter(index) => frame.parameters.get(*index),
            Operand::Invariant(slot, _) => Some(&frame.slots[*slot]).filter(|value| !value.is_null()),
            Operand::Computed(_) => None,
        }
    }
}

/// Replaces the contents of `row` with the operands' values.
#[inline]
pub(crate) fn evaluate<'o>(
    operands: impl IntoIterator<Item = &'o Operand>,
    frame: &mut Frame<'_>,
    row: &mut Vec<Value>,
) -> Result<()> {
    row.clear();
    for operand in operands {
        match operand.peek(frame) {
            Some(Value::Int(number)) => row.push(Value::Int(*number)),
            _ => row.push(operand.value(frame)?),
        }
    }
    Ok(())
}

/// Whether the value stays the same throughout a run.
pub(crate) fn is_invariant(expr: &Expr) -> bool {
    !expr.contains(&|part| match part {
        Expr::Column(_) | Expr::Subquery(_) => true,
        // As in PostgreSQL, a user's stable function is called for each row.
        Expr::Call { .. } if part.calls_routine() => !part.calls_immutable_routine(),
        Expr::Call { function, .. } => function.volatility == Volatility::Volatile,
        Expr::Cast { input, ty, .. } => cast_volatility(input.ty(), *ty) == Volatility::Volatile,
        _ => false,
    })
}

/// The expression inside any casts that change nothing.
pub(crate) fn uncast(mut expr: &Expr) -> &Expr {
    while let Expr::Cast { input, ty, .. } = expr
        && cast_is_noop(input.ty(), *ty)
    {
        expr = input;
    }
    expr
}

impl Compiler<'_> {
    pub fn operand(&mut self, expr: &Expr) -> Result<Operand> {
        let expr = uncast(expr);
        let is_costly = matches!(expr, Expr::Call { .. } | Expr::Cast { .. } | Expr::Array(..));
        if !(self.caching && is_costly && is_invariant(expr)) {
            return self.evaluation(expr);
        }
        Ok(match self.without_caching(|compiler| compiler.evaluation(expr))? {
            Operand::Computed(closure) => Operand::Invariant(self.spare_slot(), closure),
            plain => plain,
        })
    }

    pub fn operands<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Operand>> {
        exprs.into_iter().map(|expr| self.operand(expr)).collect()
    }

    fn evaluation(&mut self, expr: &Expr) -> Result<Operand> {
        match expr {
            Expr::Column(column) => Ok(Operand::Slot(self.read(*column))),
            Expr::Constant(constant) => Ok(Operand::Constant(constant.value.clone())),
            Expr::Parameter(index, _) => Ok(Operand::Parameter(*index)),
            Expr::Call { ty, .. } if let Some((mark, stream)) = expr.as_mark() => Ok(self.mark(mark, stream, *ty)),
            Expr::Call { function, arguments, .. }
                if let [condition] = &arguments[..]
                    && *function == Intrinsic::Breaks.function()
                    && !condition.reaches_routine() =>
            {
                self.breach(condition)
            }
            Expr::Call { function, arguments, ty } => match function.routine() {
                Some(call) => self.routine_call(expr, call, arguments),
                None => Ok(self.call(function.clone(), arguments, *ty)?.shortened(expr)),
            },
            Expr::Cast { input, ty, explicit } => self.cast(input, *ty, *explicit),
            Expr::Case { branches, otherwise, .. } => self.case(branches, otherwise),
            Expr::Coalesce(choices, _) => self.coalesce(choices),
            Expr::Array(elements, _) => self.array(elements),
            Expr::Let { column, value, body } => {
                let (slot, value, body) = (self.slot(*column), self.operand(value)?, self.operand(body)?);
                Ok(Operand::computed(move |frame| {
                    frame.slots[slot] = value.value(frame)?;
                    body.value(frame)
                }))
            }
            Expr::Subquery(subquery) => self.subquery(subquery),
            Expr::Compare { .. }
            | Expr::And(_)
            | Expr::Or(_)
            | Expr::Not(_)
            | Expr::IsNull(_)
            | Expr::InList { .. }
            | Expr::AnyElement { .. } => {
                let predicate = self.predicate(expr)?;
                Ok(Operand::computed(move |frame| Ok(predicate.test(frame)?.into())))
            }
        }
    }

    fn call(&mut self, function: FunctionRef, arguments: &[Expr], ty: Type) -> Result<Operand> {
        let types: Vec<Type> = arguments.iter().map(Expr::ty).collect();
        let operands = self.operands(arguments)?;
        let is_made = |(operand, ty): (&Operand, &Type)| matches!(operand, Operand::Computed(_)) && may_be_long(*ty);
        let is_long = may_be_long(ty) || operands.iter().zip(&types).any(is_made);
        Ok(match <[Operand; 2]>::try_from(operands) {
            Ok([left, right]) => Operand::made(is_long, move |frame| {
                function.call(&[left.value(frame)?, right.value(frame)?], &types, ty, frame.context())
            }),
            Err(operands) => Operand::made(is_long, move |frame| {
                let mut values = SmallVec::<[Value; 4]>::new();
                for operand in &operands {
                    values.push(operand.value(frame)?);
                }
                function.call(&values, &types, ty, frame.context())
            }),
        })
    }

    /// Judges a stored row as an expectation judges one that is written.
    fn breach(&mut self, condition: &Expr) -> Result<Operand> {
        let (first, condition) = (self.needs.cells, self.operand(condition)?);
        let cells = first..self.needs.cells;
        Ok(Operand::computed(move |frame| match condition.value(frame) {
            Err(error) if error.code.as_str().starts_with("22") => {
                // What a subquery had begun to keep is incomplete.
                if let Caller::Statement(_, run) = &mut frame.caller {
                    run.cells[cells.clone()].fill_with(|| None);
                }
                Ok(true.into())
            }
            value => Ok(matches!(value?, Value::Bool(false)).into()),
        }))
    }

    fn cast(&mut self, input: &Expr, to: Type, explicit: bool) -> Result<Operand> {
        let (from, input) = (input.ty(), self.operand(input)?);
        Ok(Operand::made(may_be_long(to), move |frame| match input.value(frame)? {
            Value::Null => Ok(Value::Null),
            value => cast(value, from, to, explicit, frame.context().locale()),
        }))
    }

    fn case(&mut self, branches: &[(Expr, Expr)], otherwise: &Expr) -> Result<Operand> {
        let compile = |(condition, result): &(Expr, Expr)| Ok((self.predicate(condition)?, self.operand(result)?));
        let branches = branches.iter().map(compile).collect::<Result<Vec<_>>>()?;
        let otherwise = self.operand(otherwise)?;
        Ok(Operand::computed(move |frame| {
            for (condition, result) in &branches {
                if condition.holds(frame)? {
                    return result.value(frame);
                }
            }
            otherwise.value(frame)
        }))
    }

    fn coalesce(&mut self, choices: &[Expr]) -> Result<Operand> {
        let choices = self.operands(choices)?;
        Ok(Operand::computed(move |frame| {
            for choice in &choices {
                let value = choice.value(frame)?;
                if !value.is_null() {
                    return Ok(value);
                }
            }
            Ok(Value::Null)
        }))
    }

    fn array(&mut self, elements: &[Expr]) -> Result<Operand> {
        let elements = self.operands(elements)?;
        Ok(Operand::made(true, move |frame| {
            elements.iter().map(|element| element.value(frame)).collect::<Result<_>>().map(Value::Array)
        }))
    }
}

#[cold]
fn missing_parameter() -> Error {
    Error::internal("a statement was given too few parameters")
}
