//! Calls of the functions that make up a user's aggregate.

use weir_functions::Kind;
use weir_types::Result;

use super::Binder;
use crate::Support;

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
            let expr = binder.scalar_call(resolved, operands)?;
            Ok(crate::BoundSupport {
                expr,
                is_strict,
                support,
                uses: binder.found.uses.iter().map(|it| it.id).collect(),
            })
        })
    }
}
