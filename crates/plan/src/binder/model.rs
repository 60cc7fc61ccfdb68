//! Calls of the built-in functions that use a model.
//!
//! A model that a plain string names is looked up now, so stored text depends on it, and follows it when it is renamed.
//! The model then decides what `predict` takes and returns.

use std::sync::Arc;

use weir_functions::{Coercion, FunctionRef, Model, ModelUse, Resolved, can_cast};
use weir_parser::ast::{self, ExprKind, Literal};
use weir_parser::quote_identifier;
use weir_types::{Error, Result, Type, Value, error};

use super::{Binder, Operand};
use crate::{Environment, Expr, ObjectId};

impl Binder<'_> {
    /// The model that the argument at this place names, if it is a plain string for such a parameter. Also that string.
    pub(super) fn model_at<'c>(&self, call: &'c ast::Call, at: usize) -> Result<Option<(Arc<dyn Model>, &'c str)>> {
        let ast::Argument { name, value, .. } = &call.arguments[at];
        let Some(written) = plain_string(value) else { return Ok(None) };
        let names_model = |function: &FunctionRef| {
            function.model_parameter().is_some_and(|(place, _)| match name {
                Some(name) => name.name == function.parameters[place].name,
                None => at == place,
            })
        };
        if !self.env.functions.named(&call.name.name).iter().any(names_model) || self.routine_kind(call).is_some() {
            return Ok(None);
        }
        let mut earlier = self.uses.into_iter().flatten().filter(|used| used.name == written);
        let model = match earlier.find_map(|used| self.env.catalog.model_by_id(used.id)) {
            Some(model) => model,
            None => self.env.catalog.model(self.env.search_path, written).map_err(|error| error.at(value.position))?,
        };
        Ok(Some((model, written)))
    }

    /// Such an argument, bound.
    pub(super) fn model_argument(&mut self, call: &ast::Call, at: usize) -> Result<Option<Operand>> {
        let Some((model, written)) = self.model_at(call, at)? else { return Ok(None) };
        let id = ObjectId(model.id());
        self.found.note_use(id, model.schema_and_name().0, written);
        self.found.used_sequences.insert(id);
        self.demand_call(id);
        let name = Expr::constant(model_name(&*model, &self.env).into(), Type::Text);
        Ok(Some(Operand::new(name, call.arguments[at].value.position)))
    }

    /// Puts its model into a call that has been resolved.
    pub(super) fn with_model(
        &self,
        call: &ast::Call,
        operands: &[Operand],
        mut resolved: Resolved,
    ) -> Result<Resolved> {
        let function = resolved.function.clone();
        let Some((place, purpose)) = function.model_parameter().filter(|(place, _)| !function.omits(*place)) else {
            return Ok(resolved);
        };
        let given = (0..place).filter(|earlier| !function.omits(*earlier)).count();
        let (at, _) = resolved.arguments[given];
        let Some((model, _)) = self.model_at(call, at)? else {
            let is_null = operands[at].expr.as_constant().is_some_and(Value::is_null);
            return Ok(if is_null { resolved } else { Resolved { function: function.with_model(None), ..resolved } });
        };
        let signature = model.signature(purpose).map_err(|error| error.at(operands[at].position))?;
        if purpose == ModelUse::Prediction {
            let (name, inputs) = (model.schema_and_name().1, &mut resolved.arguments[given + 1..]);
            if inputs.len() != signature.inputs.len() || call.arguments.iter().any(|argument| argument.variadic) {
                let (wanted, noun) =
                    (signature.inputs.len(), if signature.inputs.len() == 1 { "input" } else { "inputs" });
                return Err(error!(UNDEFINED_FUNCTION, "model \"{name}\" takes {wanted} {noun}").at(call.name.position));
            }
            for ((at, ty), wanted) in inputs.iter_mut().zip(signature.inputs) {
                let Operand { expr, position } = &operands[*at];
                if expr.ty() != Type::Unknown && !can_cast(expr.ty(), wanted, Coercion::Implicit) {
                    let message = format!("model \"{name}\" takes {wanted} here, not {}", expr.ty());
                    return Err(error!(DATATYPE_MISMATCH, "{message}").at(*position));
                }
                *ty = wanted;
            }
            resolved.returns[0].1 = signature.result;
        }
        Ok(Resolved { function: function.with_model(Some(model)), ..resolved })
    }
}

/// With its schema, unless the search path finds it.
pub(super) fn model_name(model: &dyn Model, env: &Environment) -> String {
    let (schema, name) = model.schema_and_name();
    let name = quote_identifier(name);
    match env.catalog.model(env.search_path, &name).is_ok_and(|found| found.id() == model.id()) {
        true => name.into_owned(),
        false => format!("{}.{name}", quote_identifier(schema)),
    }
}

/// A call that consults a table is made by the connection, which is told the model's id.
pub(super) fn name_by_id(function: &FunctionRef, arguments: &mut [Expr]) -> Result<()> {
    let Some(argument) = function.model_parameter().and_then(|(place, _)| arguments.get_mut(place)) else {
        return Ok(());
    };
    match &function.model {
        Some(model) => *argument = Expr::constant(model.id().to_string().into(), Type::Text),
        None if argument.as_constant().is_some_and(Value::is_null) => {}
        None => {
            return Err(Error::unsupported("a model that is computed, in a call that also names a table,")
                .with_hint("Write the model's name as a plain string."));
        }
    }
    Ok(())
}

fn plain_string(expr: &ast::Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Literal(Literal::String(text)) => Some(text),
        ExprKind::Cast { operand, ty } if ty.name == "text" && !ty.array => plain_string(operand),
        _ => None,
    }
}
