//! `name::regclass`, where it stands for the relation's oid: in a comparison, and under a cast to `oid`.
//!
//! Anywhere else its value could be printed, as a name, which no type of Weir's does; so there it is refused.

use weir_parser::ast::{self, ExprKind};
use weir_types::{Category, Result, Type};

use super::{Binder, Operand};

impl<'a> Binder<'a> {
    /// Binds an expression whose value is wanted as an oid if it is a `regclass`.
    pub(super) fn expr_or_oid(&mut self, expr: &'a ast::Expr) -> Result<Operand> {
        let ExprKind::Cast { operand, ty } = &expr.kind else { return self.expr(expr) };
        if ty.name != "regclass" || ty.array || ty.schema.as_ref().is_some_and(|schema| schema != "pg_catalog") {
            return self.expr(expr);
        }
        let operand = self.expr(operand)?;
        let oid = if matches!(operand.ty().category(), Category::Unknown | Category::String) {
            let name = Operand::new(self.cast(operand, Type::Text, expr.position)?, expr.position);
            let resolved = self.env.functions.resolve("relation_oid", &[(None, Type::Text)])?;
            self.scalar_call(resolved, vec![name])?
        } else {
            self.cast(operand, Type::Oid, expr.position)?
        };
        Ok(Operand::new(oid, expr.position))
    }
}
