//! Calls of the aggregates that users define. The engines gather a group's arguments with `array_agg`, which takes care
//! of `DISTINCT`, `ORDER BY`, `FILTER` and frames, and the connection then folds that array.

use weir_functions::{FunctionRef, Kind, RoutineCall};
use weir_types::{Result, Type};

use super::Binder;
use super::record::record;
use crate::{Column, Expr, Support};

/// What makes the result of a call from its column: nothing, for a built-in aggregate.
pub(super) struct Fold(Option<(RoutineCall, Type)>);

impl Binder<'_> {
    /// Turns a call of a user's aggregate, of type `ty`, into one that gathers its arguments.
    pub(super) fn gather(
        &mut self,
        function: &mut FunctionRef,
        arguments: &mut Vec<Expr>,
        ty: &mut Type,
    ) -> Result<Fold> {
        let Some(call) = function.routine() else { return Ok(Fold(None)) };
        let row = record((1..).map(|number| format!("f{number}")).zip(arguments.drain(..)))?;
        *function = self.env.functions.resolve("array_agg", &[(None, row.ty())])?.function;
        let result = std::mem::replace(ty, row.ty().array());
        arguments.push(row);
        Ok(Fold(Some((RoutineCall { kind: Kind::Scalar, ..call }, result))))
    }
}

impl Fold {
    pub fn of(self, column: Column) -> Expr {
        let Some((call, ty)) = self.0 else { return column.into() };
        Expr::Call { function: FunctionRef::of_routine(call, &[]), arguments: vec![column.into()], ty }
    }
}

impl<'a> Binder<'a> {
    /// A call of one of an aggregate's functions.
    pub fn support(&mut self, call: &'a weir_parser::ast::Call) -> Result<crate::BoundSupport> {
        self.in_level(|binder| {
            let operands = binder.arguments(call)?;
            let resolved = binder.kind_of(call).and_then(|_| binder.resolve(call, &operands, 0))?;
            if resolved.function.kind() != Kind::Scalar {
                return Err(weir_types::error!(DATATYPE_MISMATCH, "function {} returns a set", call.name));
            }
            let (support, is_strict) = match binder.chosen_routine(&resolved) {
                Some(routine) => (Support::Routine(routine.id), routine.strict),
                None => (Support::BuiltIn(call.name.name.clone()), resolved.function.strict),
            };
            Ok(crate::BoundSupport { expr: binder.scalar_call(resolved, operands)?, is_strict, support })
        })
    }
}
