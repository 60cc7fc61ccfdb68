//! What the catalog makes of an argument before a function sees it: the name of a sequence, the type of a value.

use weir_functions::type_id;
use weir_parser::ast::{self, ExprKind, Literal};
use weir_types::{Category, Reg, Result, Type};

use super::record::find_field;
use super::{Binder, Operand};
use crate::{Expr, ObjectId};

impl<'a> Binder<'a> {
    /// `pg_typeof`, where the type is not that of the bound value: it is unknown, or a domain.
    pub(super) fn declared_type(&mut self, written: &'a ast::Expr, value: &Operand) -> Result<Option<Expr>> {
        let ty = self.declared(written)?.filter(|ty| ty.underlying().is_some()).unwrap_or(value.ty());
        Ok(matches!(ty, Type::Unknown | Type::Domain(_)).then(|| Expr::constant(type_id(ty), Type::Reg(Reg::Type))))
    }

    /// The type of an expression that has been bound, where a cast or a table's column declares it. It may be a domain.
    pub(super) fn declared(&mut self, written: &ast::Expr) -> Result<Option<Type>> {
        let choices: Vec<&ast::Expr> = match &written.kind {
            ExprKind::Cast { ty, .. } if ty.name != "unknown" => return self.type_named(ty).map(Some),
            ExprKind::Column(parts) => {
                let origin = self.column(parts, written.position)?.origin;
                return Ok(
                    origin.and_then(|(table, at)| Some(self.env.catalog.table_by_id(table)?.columns.get(at)?.ty))
                );
            }
            ExprKind::Part { whole, step } => {
                let is_slice = |subscript: &ast::Subscript| matches!(subscript, ast::Subscript::Slice(..));
                return Ok(self.declared(whole)?.and_then(|whole| match step {
                    ast::Step::Field(name) => find_field(whole, name).ok().map(|(_, field)| field.ty),
                    ast::Step::Subscripts(all) if !all.iter().any(is_slice) => whole.declared_element(),
                    _ => None,
                }));
            }
            ExprKind::Coalesce(list) | ExprKind::Greatest(list) | ExprKind::Least(list) => list.iter().collect(),
            ExprKind::Case { branches, otherwise: Some(otherwise), .. } => {
                branches.iter().map(|branch| &branch.result).chain([&**otherwise]).collect()
            }
            _ => return Ok(None),
        };
        let types = choices.into_iter().map(|choice| self.declared(choice)).collect::<Result<Vec<_>>>()?;
        Ok(types.first().copied().flatten().filter(|first| types.iter().all(|ty| *ty == Some(*first))))
    }

    /// The oid of a sequence. A name that is a plain string is looked up now, and any other at each call.
    pub(super) fn sequence(&mut self, expr: &'a ast::Expr) -> Result<Operand> {
        let position = expr.position;
        // A view's query is bound with no connection to ask.
        let can_look_up = self.view_inputs.is_none() || !self.sequences.is_empty();
        let (ExprKind::Literal(Literal::String(name)), true) =
            (&under_regclass(expr).unwrap_or(expr).kind, can_look_up)
        else {
            let operand = self.expr(expr)?;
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

    /// A stored `regclass`, or one of its kin, carries the name that its object had when it was written. This gives
    /// it the present one, where there is a connection to ask.
    pub(super) fn named_anew(&self, value: Expr) -> Expr {
        let ty = value.ty();
        if self.view_inputs.is_some() || self.env.context.backend().is_none() {
            return value;
        }
        let oid = Expr::Cast { input: Box::new(value), ty: Type::Oid, explicit: true };
        super::record::intrinsic(weir_functions::Intrinsic::Identify, vec![oid], ty)
    }

    pub(super) fn next_value(&mut self, sequence: ObjectId) -> Result<Expr> {
        self.found.used_sequences.insert(sequence);
        Ok(super::record::intrinsic(weir_functions::Intrinsic::NextIdentity, vec![oid_of(sequence)], Type::Int8))
    }

    fn looked_up(&mut self, name: Operand) -> Result<Expr> {
        let position = name.position;
        let name = Operand::new(self.cast(name, Type::Text, position)?, position);
        self.cast(name, Type::Reg(Reg::Class), position)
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
