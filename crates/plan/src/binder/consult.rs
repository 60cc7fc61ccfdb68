//! Calls of the built-in functions that consult a table.
//!
//! A table that a plain string names is looked up now, as a sequence is for `nextval`. So stored text depends on it, and
//! follows it when it is renamed. Any other argument is looked up at each call.

use weir_functions::{Consultation, FunctionRef, Pattern};
use weir_parser::ast::{self, ExprKind, Literal};
use weir_types::{Named, Reg, Result, SqlState, Type, Value, error};

use super::{Binder, Operand};
use crate::{Expr, ObjectId};

impl<'a> Binder<'a> {
    /// What the argument at this place is consulted for, if it is.
    pub(super) fn consultation_of(&self, call: &ast::Call, at: usize) -> Option<&'static Consultation> {
        let named = call.arguments[at].name.as_ref().map(|name| name.name.as_str());
        let functions = self.env.functions.consultants().filter(|(_, function)| function.name == call.name.name);
        let mut all = functions.flat_map(|(_, function)| function.consultations());
        let found = all.find(|(place, it)| named.map_or(*place == at, |name| name == it.parameter));
        found.filter(|_| self.routine_kind(call).is_none()).map(|(_, consultation)| consultation)
    }

    pub(super) fn consulted_table(&mut self, expr: &'a ast::Expr, consultation: &Consultation) -> Result<Operand> {
        let (ty, position) = (Type::Reg(Reg::Class), expr.position);
        if matches!(expr.kind, ExprKind::Literal(Literal::Null)) {
            return Ok(Operand::new(Expr::null(ty), position));
        }
        if let Some(value) = built_in(expr, consultation) {
            return Ok(Operand::new(Expr::constant(value, ty), position));
        }
        let operand = self.sequence(expr).map_err(|error| match consultation.built_in {
            names @ [_, ..] if error.code == SqlState::UNDEFINED_TABLE => {
                error.with_hint(format!("Name a table, or one of: {}.", names.join(", ")))
            }
            _ => error,
        })?;
        let Some(id) = operand.expr.as_constant().and_then(Value::as_int) else { return Ok(operand) };
        let Some(table) = self.env.catalog.table_by_id(ObjectId(id as u32)) else {
            return Err(
                error!(WRONG_OBJECT_TYPE, "{} must name a table or a view", consultation.parameter).at(position)
            );
        };
        let has = |name: &str| table.columns.iter().any(|column| column.name == name && !column.dropped);
        consultation.check_columns(&table.name, has).map_err(|error| error.at(position))?;
        Ok(Operand::new(Expr::constant(Named::new(table.id.0, table.name.clone()).into(), ty), position))
    }

    /// The function and the arguments to plan a call with. They are others if it names a table.
    pub(super) fn consulting(&self, function: FunctionRef, given: Vec<Expr>) -> Result<(FunctionRef, Vec<Expr>)> {
        if function.consults.is_empty() {
            return Ok((function, given));
        }
        let mut rest = given.iter().cloned();
        let all = function.parameters.iter().enumerate().filter_map(|(at, parameter)| match parameter.pattern {
            Pattern::Exact(ty) if function.omits(at) => Some(Expr::constant(parameter.default.clone()?, ty)),
            _ => rest.next(),
        });
        let mut all = Vec::from_iter(all);
        let names_no_table = |(at, consultation): (usize, &Consultation)| {
            all.get(at).and_then(Expr::as_constant).is_some_and(|value| consultation.table(value).is_none())
        };
        if function.consultations().all(names_no_table) {
            return Ok((function, given));
        }
        super::model::name_by_id(&function, &mut all)?;
        Ok((self.env.functions.consulting(&function)?, all))
    }
}

/// A plain string that is a built-in name means that. With a cast to `regclass`, it means a table.
pub(super) fn built_in(expr: &ast::Expr, consultation: &Consultation) -> Option<Value> {
    let ExprKind::Literal(Literal::String(name)) = &expr.kind else { return None };
    consultation.built_in_value(name)
}
