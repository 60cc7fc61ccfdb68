//! Calls of the functions that users define.
//!
//! One that is not volatile may bound a scan, and is then asked for twice: where the scan starts, and in its filter. The
//! two share their last result, or a function that recursed through such a scan would take exponential time.

use smallvec::SmallVec;
use weir_functions::{RoutineCall, Volatility};
use weir_plan::{ColumnSet, Expr};
use weir_types::{Result, Type, Value};

use super::Operand;
use crate::compiler::Compiler;
use crate::frame::{Caller, Frame};
use crate::held::may_be_long;

impl Compiler<'_> {
    /// Makes each call in `expr` that reads none of these columns keep its last result, wherever it is compiled.
    pub fn share_calls(&mut self, expr: &Expr, varying: &ColumnSet) {
        let is_shared = expr.calls_routine() && !expr.is_volatile() && expr.columns().is_disjoint(varying);
        if is_shared && self.shared_slot(expr).is_none() {
            let slot = self.spare_slot();
            self.shared_calls.push((expr.clone(), slot));
        }
        expr.for_each_child(&mut |child| self.share_calls(child, varying));
    }

    pub(super) fn routine_call(&mut self, expr: &Expr, call: RoutineCall, arguments: &[Expr]) -> Result<Operand> {
        let (types, ty): (Vec<Type>, _) = (arguments.iter().map(Expr::ty).collect(), expr.ty());
        let (operands, shared) = (self.operands(arguments)?, self.shared_slot(expr));
        Ok(Operand::made(may_be_long(ty), move |frame| {
            let mut values = SmallVec::<[Value; 4]>::new();
            for operand in &operands {
                values.push(operand.value(frame)?);
            }
            // The slot has the result, and then the arguments.
            if let Some([result, last @ ..]) = shared.and_then(|slot| frame.slots[slot].as_record())
                && last.iter().zip(&values).all(|(last, value)| last.identical(value))
            {
                return Ok(result.clone());
            }
            let result = frame.call_routine(call, &values, (&types, ty))?;
            if let Some(slot) = shared {
                frame.slots[slot] = Value::Record([result.clone()].into_iter().chain(values).collect());
            }
            Ok(result)
        }))
    }

    fn shared_slot(&self, expr: &Expr) -> Option<usize> {
        self.shared_calls.iter().find(|(known, _)| known == expr).map(|(_, slot)| *slot)
    }
}

impl Frame<'_> {
    /// A scan drops the errors of its bounds, but only a rollback undoes what a function has left half done. So the run
    /// keeps the error, and fails with it.
    #[inline]
    fn call_routine(&mut self, call: RoutineCall, values: &[Value], types: (&[Type], Type)) -> Result<Value> {
        if let Caller::Statement(_, run) = &self.caller
            && let Some(error) = &run.failure
        {
            return Err(error.clone());
        }
        if let Caller::Scalar(context) = self.caller
            && let Some(routines) = context.routines()
        {
            return routines.value(call, values, types);
        }
        let (host, origin) = self.calling()?;
        let result = host.call_function(call, values, types, origin);
        if let (Err(error), Caller::Statement(_, run)) = (&result, &mut self.caller)
            && call.volatility != Volatility::Volatile
        {
            run.failure = Some(error.clone());
        }
        result
    }
}
