//! Records: `ROW(...)`, the whole row of a relation, and the selection of fields.
//!
//! A literal or parameter in `ROW(...)` keeps its unknown type, so that a cast of the row can still settle it. The
//! row's own type calls such a field text, which is how its value is held.

use weir_functions::{Coercion, Intrinsic, Kind, can_cast};
use weir_parser::ast::{self, ExprKind, Step};
use weir_types::{Error, Field, Result, Type, Value, error};

use super::{Binder, Operand, scope};
use crate::{Expr, Table};

const MOST_FIELDS: usize = 1664;

impl<'a> Binder<'a> {
    pub(super) fn row_value(&mut self, items: &'a [ast::Expr], position: usize) -> Result<Expr> {
        let values = self.row_items(items)?.into_iter().zip(1..);
        record(values.map(|(value, number)| (format!("f{number}"), value.expr))).map_err(|error| error.at(position))
    }

    /// The items of `ROW(...)`, with each `.*` among them expanded.
    pub(super) fn row_items(&mut self, items: &'a [ast::Expr]) -> Result<Vec<Operand>> {
        let mut values = Vec::new();
        for item in items {
            match self.expansion(item)? {
                Some(fields) => values.extend(fields.into_iter().map(|field| Operand::new(field.expr, item.position))),
                None => values.push(self.expr(item)?),
            }
            if values.len() > MOST_FIELDS {
                let error = error!(TOO_MANY_COLUMNS, "ROW expressions can have at most {MOST_FIELDS} entries");
                return Err(error.at(item.position));
            }
        }
        Ok(values)
    }

    /// The columns of `table.*` or `(record).*`, if the expression is one.
    pub(super) fn expansion(&mut self, expr: &'a ast::Expr) -> Result<Option<Vec<scope::Field>>> {
        let whole = match &expr.kind {
            ExprKind::Star(qualifier) => return self.star(qualifier, expr.position).map(Some),
            ExprKind::Part { whole, step: Step::AllFields } => self.expr(whole)?,
            _ => return Ok(None),
        };
        let Some(fields) = whole.ty().fields() else {
            return Err(match whole.ty().is_record() {
                true => error!(WRONG_OBJECT_TYPE, "record type has not been registered"),
                false => error!(WRONG_OBJECT_TYPE, "type {} is not composite", whole.ty().base()),
            }
            .at(expr.position));
        };
        check_copies(&whole, fields.len())?;
        let column = |(at, field): (usize, &Field)| {
            self.reach(0, expr.position)?;
            Ok(scope::Field::new(&field.name, field_of(self.found.ids.copy(&whole.expr), at, field)))
        };
        fields.iter().enumerate().map(column).collect::<Result<_>>().map(Some)
    }

    /// `table` or `table.*` as one value. A row that an outer join has filled with nulls is itself null.
    pub(super) fn whole_row(&mut self, qualifier: &[String], position: usize) -> Result<Expr> {
        if matches!(self.level().clause, scope::Clause::Check | scope::Clause::IndexKey | scope::Clause::IndexPredicate)
        {
            return Err(Error::unsupported("a whole row in a check or an index").at(position));
        }
        if let Some(record) = self.is_variable(qualifier).then(|| self.variable(qualifier)).flatten() {
            return Ok(record);
        }
        let fields = self.star(qualifier, position)?;
        if let ([only], true) = (&fields[..], self.is_scalar_relation(qualifier)) {
            return Ok(only.expr.clone());
        }
        let (table, presence) = self.row_source(qualifier)?;
        let is_own = |ty: &Type| {
            ty.fields().unwrap_or_default().iter().map(|it| it.ty.plain()).eq(fields.iter().map(|it| it.expr.ty()))
        };
        let named = table.as_deref().map(Table::row_type).transpose()?.filter(is_own);
        let row = match named {
            Some(ty) => intrinsic(Intrinsic::Row, fields.into_iter().map(|field| field.expr).collect(), ty),
            None => record(fields.into_iter().map(|field| (field.name, field.expr)))?,
        };
        let Some(presence) = presence else { return Ok(row) };
        let ty = row.ty();
        Ok(Expr::Case {
            branches: vec![(Expr::IsNull(Box::new(presence.into())), Expr::null(ty))],
            otherwise: Box::new(row),
            ty,
        })
    }

    /// `name(value)` where no function of that name takes it: a field of the value, or a cast.
    pub(super) fn not_a_function(&mut self, name: &ast::ObjectName, value: &Operand) -> Result<Option<Expr>> {
        let ast::ObjectName { schema, name, position, .. } = name.clone();
        if value.ty().is_record() {
            let field = find_field(value.ty(), &ast::Ident { name, position }).ok().filter(|_| schema.is_none());
            return Ok(field.map(|(at, field)| field_of(value.expr.clone(), at, field)));
        }
        match self.type_named(&ast::TypeName { schema, name, modifiers: Vec::new(), array: false, position }) {
            Ok(ty) if !ty.is_record() && can_cast(value.ty(), ty, Coercion::Explicit) => {
                self.cast(value.clone(), ty, position).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// `(value).name` where the value has no such field: a call of a scalar function, if one takes the value.
    pub(super) fn function_as_field(&mut self, name: &str, value: Operand) -> Result<Option<Expr>> {
        let written = weir_parser::parse_expression(&format!("\"{}\"(NULL)", name.replace('"', "\"\"")))?;
        let ExprKind::Call(call) = &written.kind else { return Ok(None) };
        if self.kind_of(call)? != Some(Kind::Scalar) {
            return self.not_a_function(&call.name, &value);
        }
        match self.resolve(call, std::slice::from_ref(&value), value.position) {
            Ok(resolved) => self.scalar_call(resolved, vec![value]).map(Some),
            Err(_) => Ok(None),
        }
    }

    /// Casts each item of a `ROW(...)` to the field of `ty` that it is to be.
    pub(super) fn row_as(&mut self, items: Vec<Expr>, ty: Type, coercion: Coercion, position: usize) -> Result<Expr> {
        let fields = ty.fields().unwrap_or_default();
        let fault =
            |detail: String| error!(CANNOT_COERCE, "cannot cast type record to {ty}").with_detail(detail).at(position);
        if items.len() != fields.len() {
            return Err(fault(format!(
                "Input has too {} columns.",
                if items.len() < fields.len() { "few" } else { "many" }
            )));
        }
        let mut arguments = Vec::new();
        for ((item, field), number) in items.into_iter().zip(fields).zip(1..) {
            let mismatch = |from| fault(format!("Cannot cast type {from} to {} in column {number}.", field.ty.base()));
            // The place of a literal in the text is no longer known, so it cannot become a parameter.
            let item = Operand::new(item, position);
            arguments
                .push(self.pinning(true, |binder| binder.coerce_plain(item, field.ty.plain(), coercion, mismatch))?);
        }
        Ok(intrinsic(Intrinsic::Row, arguments, ty))
    }
}

/// Refuses to repeat an expression so often that nested `.*` would grow without bound.
fn check_copies(whole: &Operand, copies: usize) -> Result<()> {
    const MOST_NODES: usize = 100_000;
    if copies > 1 && !whole.expr.fits(&mut (MOST_NODES / copies)) {
        return Err(error!(STATEMENT_TOO_COMPLEX, "statement is too complex").at(whole.position));
    }
    Ok(())
}

pub(super) fn intrinsic(function: Intrinsic, arguments: Vec<Expr>, ty: Type) -> Expr {
    Expr::Call { function: function.function(), arguments, ty: ty.plain() }
}

/// An anonymous record.
pub(super) fn record(fields: impl Iterator<Item = (String, Expr)>) -> Result<Expr> {
    let held = |ty| if ty == Type::Unknown { Type::Text } else { ty };
    let (fields, values) = fields.map(|(name, value)| (Field { name, ty: held(value.ty()) }, value)).unzip();
    Ok(intrinsic(Intrinsic::Row, values, Type::row(fields)?))
}

pub(super) fn field_of(record: Expr, position: usize, field: &Field) -> Expr {
    intrinsic(Intrinsic::Field, vec![record, field_number(position)], field.ty)
}

pub(super) fn field_number(position: usize) -> Expr {
    Expr::constant(Value::Int(position as i64), Type::Int4)
}

/// Whether all of a record's fields are null, or none is.
pub(super) fn fields_null(record: Expr, are_null: bool) -> Expr {
    intrinsic(Intrinsic::FieldsNull, vec![record, Expr::boolean(are_null)], Type::Bool)
}

pub(super) fn find_field(ty: Type, ast::Ident { name, position }: &ast::Ident) -> Result<(usize, &'static Field)> {
    let found = ty.fields().unwrap_or_default().iter().enumerate().find(|(_, field)| field.name == *name);
    found.ok_or_else(|| {
        match ty.plain() {
            plain if !plain.is_record() => {
                let message = format!("column notation .{name} applied to type {}", ty.base());
                error!(WRONG_OBJECT_TYPE, "{message}, which is not a composite type")
            }
            plain if plain.label().is_some() => {
                error!(UNDEFINED_COLUMN, "column \"{name}\" not found in data type {ty}")
            }
            _ => error!(UNDEFINED_COLUMN, "could not identify column \"{name}\" in record data type"),
        }
        .at(*position)
    })
}

/// Two records compare field by field, with no casts.
pub(super) fn check_comparable(left: Type, right: Type) -> Result<()> {
    let (Some(left), Some(right)) = (left.fields(), right.fields()) else { return Ok(()) };
    for ((left, right), number) in left.iter().zip(right).zip(1..) {
        let (left, right) = (left.ty.base(), right.ty.base());
        if left.is_record() && right.is_record() {
            check_comparable(left, right)?;
        } else if left.oid() != right.oid() {
            let message =
                format!("cannot compare dissimilar column types {left} and {right} at record column {number}");
            return Err(error!(DATATYPE_MISMATCH, "{message}"));
        }
    }
    if left.len() != right.len() {
        return Err(error!(DATATYPE_MISMATCH, "cannot compare record types with different numbers of columns"));
    }
    Ok(())
}
