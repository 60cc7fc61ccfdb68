//! `name::regclass`, where it stands for the relation's oid: in a comparison, under a cast to `oid`, and as the
//! argument of a sequence's function.
//!
//! Anywhere else its value could be printed, as a name, which no type of Weir's does; so there it is refused.

use weir_parser::ast::{self, ExprKind, Literal};
use weir_types::{Category, Result, Type};

use super::{Binder, Operand};
use crate::{Expr, ObjectId};

impl<'a> Binder<'a> {
    /// Binds an expression whose value is wanted as an oid if it is a `regclass`.
    pub(super) fn expr_or_oid(&mut self, expr: &'a ast::Expr) -> Result<Operand> {
        let Some(operand) = under_regclass(expr) else { return self.expr(expr) };
        let operand = self.expr(operand)?;
        let oid =
            if is_name(&operand) { self.looked_up(operand)? } else { self.cast(operand, Type::Oid, expr.position)? };
        Ok(Operand::new(oid, expr.position))
    }

    /// The oid of a sequence. A name that is a plain string is looked up now, and any other at each call.
    pub(super) fn sequence(&mut self, expr: &'a ast::Expr) -> Result<Operand> {
        let position = expr.position;
        // A view's query is bound with no connection to ask.
        let can_look_up = self.view_inputs.is_none() || !self.sequences.is_empty();
        let (ExprKind::Literal(Literal::String(name)), true) =
            (&under_regclass(expr).unwrap_or(expr).kind, can_look_up)
        else {
            let operand = self.expr_or_oid(expr)?;
            return Ok(if is_name(&operand) { Operand::new(self.looked_up(operand)?, position) } else { operand });
        };
        let id = match (self.sequences.iter().find(|(known, _)| known == name), name.parse()) {
            (Some((_, id)), _) => *id,
            (None, Ok(oid)) => return Ok(Operand::new(oid_of(ObjectId(oid)), position)),
            (None, Err(_)) => ObjectId(self.env.context.relation_oid(name).map_err(|error| error.at(position))?),
        };
        self.found.sequences.push((name.clone(), id));
        self.found.used_sequences.insert(id);
        Ok(Operand::new(oid_of(id), position))
    }

    pub(super) fn next_value(&mut self, sequence: ObjectId) -> Result<Expr> {
        self.found.used_sequences.insert(sequence);
        let resolved = self.env.functions.resolve("nextval", &[(None, Type::Oid)])?;
        self.scalar_call(resolved, vec![Operand::new(oid_of(sequence), 0)])
    }

    fn looked_up(&mut self, name: Operand) -> Result<Expr> {
        let position = name.position;
        let name = Operand::new(self.cast(name, Type::Text, position)?, position);
        let resolved = self.env.functions.resolve("relation_oid", &[(None, Type::Text)])?;
        self.scalar_call(resolved, vec![name])
    }
}

fn under_regclass(expr: &ast::Expr) -> Option<&ast::Expr> {
    let ExprKind::Cast { operand, ty } = &expr.kind else { return None };
    (ty.name == "regclass" && !ty.array && ty.schema.as_ref().is_none_or(|schema| schema == "pg_catalog"))
        .then_some(operand)
}

fn is_name(operand: &Operand) -> bool {
    matches!(operand.ty().category(), Category::Unknown | Category::String)
}

fn oid_of(id: ObjectId) -> Expr {
    Expr::constant(id.0.into(), Type::Oid)
}
