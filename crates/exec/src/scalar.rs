//! An expression that runs on its own, outside any statement.

use weir_functions::Context;
use weir_plan::Expr;
use weir_types::{Error, Result, Value};

use crate::compiler::Compiler;
use crate::expr::{Integer, Operand};
use crate::frame::{Caller, Frame};
use crate::{Host, Origin};

/// Reads column `n` from slot `n` of the frame that it is given, where it also keeps the columns that it defines.
pub struct Scalar {
    operand: Operand,
    integer: Option<Integer>,
    slots: usize,
}

impl Scalar {
    /// Refuses a subquery, and a call of a user's function.
    pub fn compile(expr: &Expr) -> Result<Scalar> {
        if expr.contains(&Expr::calls_routine) {
            return Err(Error::unsupported("a function that is more than one expression in this place"));
        }
        Scalar::calling(expr)
    }

    /// Takes calls of users' functions, and so is for [`Scalar::call`], or for a context that can run them.
    pub fn calling(expr: &Expr) -> Result<Scalar> {
        if expr.has_subquery() {
            return Err(Error::unsupported("a subquery in this place"));
        }
        let mut compiler = Compiler::for_scalar();
        let operand = compiler.operand(expr)?;
        Ok(Scalar { operand, integer: Integer::of(expr), slots: compiler.slot_count() })
    }

    /// The least length of a frame.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// A shortcut for plain arithmetic on parameters that are integers, or a comparison of such, which gives 1 or 0.
    /// `None` means that it has to be evaluated.
    #[inline]
    pub fn as_integer(&self, parameters: &[Value]) -> Option<i64> {
        self.integer.as_ref()?.value(&[], parameters)
    }

    pub fn eval(&self, slots: &mut [Value], parameters: &[Value], context: &dyn Context) -> Result<Value> {
        self.run(Frame { slots, parameters, ticks: 0, held: None, caller: Caller::Scalar(context) })
    }

    #[inline]
    pub fn call(
        &self,
        slots: &mut [Value],
        parameters: &[Value],
        host: &mut dyn Host,
        from: Origin<'_>,
    ) -> Result<Value> {
        self.run(Frame { slots, parameters, ticks: 0, held: None, caller: Caller::Calling(host, from) })
    }

    /// Whether the value is true, as `WHERE` asks.
    pub fn holds(&self, slots: &mut [Value], parameters: &[Value], context: &dyn Context) -> Result<bool> {
        Ok(self.eval(slots, parameters, context)?.as_bool() == Some(true))
    }

    #[inline]
    fn run(&self, mut frame: Frame<'_>) -> Result<Value> {
        if frame.slots.len() < self.slots {
            return Err(Error::internal("the frame is too short for the expression"));
        }
        self.operand.value(&mut frame)
    }
}
