//! Casts, written or implied, and the common type of several operands.

use weir_functions::{Coercion, Intrinsic, can_cast, cast_is_noop};
use weir_types::{Error, Result, Type, error};

use super::record::intrinsic;
use super::{Binder, Operand};
use crate::{Expr, TableColumn};

impl Binder<'_> {
    /// Converts to exactly `ty`, modifier included. `mismatch` makes the error from the type that has no such cast.
    pub(super) fn coerce(
        &mut self,
        operand: Operand,
        ty: Type,
        coercion: Coercion,
        mismatch: impl FnOnce(Type) -> Error,
    ) -> Result<Expr> {
        let position = operand.position;
        let value = self.coerce_plain(operand, ty.plain(), coercion, mismatch)?;
        self.constrained(value, ty, position)
    }

    /// As [`Binder::coerce`], but it checks no domain within `ty`, and `ty` is not itself one.
    pub(super) fn coerce_plain(
        &mut self,
        operand: Operand,
        ty: Type,
        coercion: Coercion,
        mismatch: impl FnOnce(Type) -> Error,
    ) -> Result<Expr> {
        let (position, was_unknown) = (operand.position, operand.ty() == Type::Unknown);
        let expr = self.settle(operand, ty)?;
        match expr {
            _ if expr.ty() == ty => Ok(expr),
            Expr::Call { function, arguments, ty: from }
                if from.label().is_none() && ty.fields().is_some() && function == Intrinsic::Row.function() =>
            {
                self.row_as(arguments, ty, coercion, position)
            }
            _ if is_object_id(ty) && can_cast(expr.ty(), ty, coercion) => {
                let expr = match expr.ty().element().is_none() && ty.element().is_some() {
                    true => Expr::Cast { input: Box::new(expr), ty: Type::Text.array(), explicit: true },
                    false => expr,
                };
                Ok(intrinsic(Intrinsic::Identify, vec![expr], ty))
            }
            _ if can_cast(expr.ty(), ty, coercion) => {
                let is_printed = matches!(expr.ty(), Type::Reg(_)) && ty.category() == weir_types::Category::String;
                let expr = if is_printed && expr.as_column().is_some() { self.named_anew(expr) } else { expr };
                Ok(Expr::Cast { input: Box::new(expr), ty, explicit: coercion == Coercion::Explicit })
            }
            Expr::Parameter(index, first) if was_unknown => {
                Err(error!(AMBIGUOUS_PARAMETER, "inconsistent types deduced for parameter ${}", index + 1)
                    .with_detail(format!("{first} versus {}", ty.base()))
                    .at(position))
            }
            _ => Err(mismatch(expr.ty().base()).at(position)),
        }
    }

    /// Converts to a type that resolution has chosen. An operand that has that type keeps its modifier.
    pub(super) fn convert(&mut self, operand: Operand, ty: Type) -> Result<Expr> {
        if operand.ty().base() == ty.base() {
            return Ok(operand.expr);
        }
        self.coerce(operand, ty.base(), Coercion::Implicit, |from| cannot_cast(from, ty))
    }

    pub(super) fn cast(&mut self, operand: Operand, ty: Type, position: usize) -> Result<Expr> {
        self.coerce(operand, ty, Coercion::Explicit, |from| cannot_cast(from, ty).at(position))
    }

    /// Converts a value that is to be stored. `what` names it in an error.
    pub(super) fn assign(&mut self, operand: Operand, column: &TableColumn, what: &str) -> Result<Expr> {
        self.coerce(operand, column.ty, Coercion::Assignment, |from| {
            let (name, ty) = (&column.name, if column.ty.label().is_some() { column.ty } else { column.ty.base() });
            error!(DATATYPE_MISMATCH, "column \"{name}\" is of type {ty} but {what} is of type {from}")
                .with_hint("You will need to rewrite or cast the expression.")
        })
    }

    /// Converts the argument of a keyword such as `WHERE` or `LIMIT`.
    pub(super) fn require(&mut self, operand: Operand, ty: Type, keyword: &str) -> Result<Expr> {
        self.coerce(operand, ty, Coercion::Assignment, |from| {
            error!(DATATYPE_MISMATCH, "argument of {keyword} must be type {ty}, not type {from}")
        })
    }

    /// Converts the operands of a construct such as `CASE` or `UNION` to their common type.
    pub(super) fn unify(&mut self, operands: Vec<Operand>, construct: &str) -> Result<(Vec<Expr>, Type)> {
        let ty = common_type(&operands, construct)?;
        let convert = |operand| {
            self.coerce(operand, ty, Coercion::Implicit, |from| {
                error!(CANNOT_COERCE, "{construct} could not convert type {from} to {}", ty.base())
            })
        };
        Ok((operands.into_iter().map(convert).collect::<Result<_>>()?, ty))
    }

    /// An operand whose type is still unknown becomes text.
    pub(super) fn known(&mut self, operand: Operand) -> Result<Expr> {
        self.settle(operand, Type::Text)
    }
}

/// The first type that is known, or a later one that it casts to. A modifier stays only if all operands have it.
pub(super) fn common_type<'o>(operands: impl IntoIterator<Item = &'o Operand>, construct: &str) -> Result<Type> {
    let (mut common, mut shared) = (Type::Unknown, None);
    for operand in operands {
        let next = operand.ty().base();
        shared = Some(if shared.is_none_or(|shared| shared == operand.ty()) { operand.ty() } else { Type::Unknown });
        if next == Type::Unknown || next == common {
            continue;
        }
        if common != Type::Unknown && common.category() != next.category() {
            let error = error!(DATATYPE_MISMATCH, "{construct} types {common} and {next} cannot be matched");
            return Err(error.at(operand.position));
        }
        // Records of different shapes stay as they are.
        if let Some(shapeless) =
            shapeless(common).filter(|ty| Some(*ty) == shapeless(next) && !cast_is_noop(next, common))
        {
            common = shapeless;
            continue;
        }
        let implicit = |from, to| can_cast(from, to, Coercion::Implicit);
        let names_it = shapeless(common).is_some() && shapeless(next).is_none();
        if names_it || (!common.is_preferred() && implicit(common, next) && !implicit(next, common)) {
            common = next;
        }
    }
    Ok(shared.into_iter().chain([common]).find(|ty| *ty != Type::Unknown).unwrap_or(Type::Text))
}

pub(super) fn is_object_id(ty: Type) -> bool {
    matches!(ty.element().unwrap_or(ty), Type::Reg(_))
}

/// For an anonymous record or an array of them, the same type with no shape.
fn shapeless(ty: Type) -> Option<Type> {
    let inner = ty.element().unwrap_or(ty);
    (inner.is_record() && inner.label().is_none())
        .then(|| if inner == ty { Type::RECORD } else { Type::RECORD.array() })
}

fn cannot_cast(from: Type, to: Type) -> Error {
    error!(CANNOT_COERCE, "cannot cast type {from} to {}", to.base())
}
