//! Arrays, and the parts of values: `ARRAY[...]`, subscripts, slices, fields, and assignment to any of these.

use weir_functions::{Coercion, Intrinsic};
use weir_parser::ast::{self, ExprKind, Step, Subscript};
use weir_types::json::Jsonb;
use weir_types::{Array, Error, Result, Type, error};

use super::expr::Shared;
use super::record::{field_number, field_of, find_field, intrinsic};
use super::{Binder, Operand};
use crate::{Expr, TableColumn};

impl<'a> Binder<'a> {
    pub(super) fn array(&mut self, items: &'a [ast::Expr], position: usize) -> Result<Expr> {
        if items.is_empty() {
            return Err(error!(INDETERMINATE_DATATYPE, "cannot determine type of empty array")
                .with_hint("Explicitly cast to the desired type, for example ARRAY[]::integer[].")
                .at(position));
        }
        if let Some(domain) = self.shared_domain(items)? {
            let items = self.exprs(items)?.into_iter().map(|item| item.expr);
            return Ok(Expr::Array(items.collect(), domain.array()));
        }
        let items = self.exprs(items)?;
        let (items, ty) = self.unify(items, "ARRAY")?;
        gathered(Expr::Array(items, ty.array()), ty).map_err(|error| error.at(position))
    }

    /// `ARRAY[...]` under a cast, which gives the items their type. That is how an empty one gets any.
    pub(super) fn array_as(&mut self, items: &'a [ast::Expr], ty: Type, position: usize) -> Result<Expr> {
        let element = ty.element().unwrap_or(ty);
        let bind = |item: &'a ast::Expr| match &item.kind {
            ExprKind::Array(row) if element.element().is_none() => {
                Ok(Operand::new(self.deeper(1, position, |binder| binder.array_as(row, ty, position))?, item.position))
            }
            _ => self.expr(item),
        };
        let items = items.iter().map(bind).collect::<Result<Vec<_>>>()?;
        let are_rows = element.element().is_none() && items.iter().any(|item| item.ty().element().is_some());
        let cast = |item| self.cast(item, if are_rows { ty } else { element }, position);
        let array = Expr::Array(items.into_iter().map(cast).collect::<Result<_>>()?, ty);
        Ok(if are_rows { intrinsic(Intrinsic::Stack, vec![array], ty) } else { array })
    }

    pub(super) fn part(&mut self, whole: &'a ast::Expr, step: &'a Step, position: usize) -> Result<Expr> {
        let whole = self.expr(whole)?;
        match step {
            Step::Field(name) => match find_field(whole.ty(), name) {
                Ok((at, field)) => Ok(field_of(whole.expr, at, field)),
                Err(error) => self.function_as_field(&name.name, whole)?.ok_or(error),
            },
            Step::Subscripts(subscripts) if whole.ty() == Type::Jsonb => {
                let (path, _) = self.json_path(subscripts, position)?;
                self.builtin("jsonb_subscript", vec![whole, path])
            }
            Step::Subscripts(subscripts)
                if whole.ty() == Type::Name && subscripts.len() == 1 && !is_slice(subscripts) =>
            {
                let operands = [whole].into_iter().chain(self.bounds(subscripts)?).collect();
                self.builtin("name_subscript", operands)
            }
            Step::Subscripts(subscripts) => {
                let ty = part_type(whole.ty(), step, position)?;
                let function = if is_slice(subscripts) { Intrinsic::Slice } else { Intrinsic::Element };
                let bounds = self.bounds(subscripts)?.into_iter().map(|bound| bound.expr);
                Ok(intrinsic(function, [whole.expr].into_iter().chain(bounds).collect(), ty))
            }
            Step::AllFields => Err(no_expansion(position)),
        }
    }

    /// The column's value `old`, with the part at `path` replaced. The column's domain has yet to be checked.
    pub(super) fn replaced(&mut self, old: Operand, path: &'a [Step], value: Expr) -> Result<Expr> {
        let Some((step, rest)) = path.split_first() else { return Ok(value) };
        let (ty, position) = (old.ty(), old.position);
        if let (Type::Jsonb, Step::Subscripts(subscripts)) = (ty, step) {
            let (path, starts_with_key) = self.json_path(subscripts, position)?;
            // A null is taken for an empty object before a key, even one that spells a number.
            let empty = Expr::constant(Jsonb::object(std::iter::empty())?.into(), ty);
            let old =
                if starts_with_key { Operand::new(Expr::Coalesce(vec![old.expr, empty], ty), position) } else { old };
            return self.builtin("jsonb_assign", vec![old, path, Operand::new(value, position)]);
        }
        let (part, mut shared) = (part_type(ty, step, position)?, Shared::default());
        let (read, write, mut place) = match step {
            Step::Subscripts(all) if is_slice(all) => (Intrinsic::Slice, Intrinsic::SetSlice, self.bounds(all)?),
            Step::Subscripts(all) => (Intrinsic::Element, Intrinsic::SetElement, self.bounds(all)?),
            Step::Field(name) => {
                let number = Operand::new(field_number(find_field(ty, name)?.0), position);
                (Intrinsic::Field, Intrinsic::SetField, vec![number])
            }
            Step::AllFields => return Err(no_expansion(position)),
        };
        place.insert(0, old);
        if !rest.is_empty() {
            place = place.into_iter().map(|operand| self.share(operand, &mut shared)).collect::<Result<_>>()?;
        }
        let mut arguments: Vec<Expr> = place.into_iter().map(|operand| operand.expr).collect();
        let value = match rest {
            [] => value,
            _ => {
                let inner = Operand::new(intrinsic(read, arguments.clone(), part), position);
                self.deeper(2, position, |binder| binder.replaced(inner, rest, value))?
            }
        };
        arguments.insert(if write == Intrinsic::SetField { 2 } else { 1 }, value);
        Ok(shared.around(intrinsic(write, arguments, ty)))
    }

    /// Calls a built-in function.
    pub(super) fn builtin(&mut self, name: &str, operands: Vec<Operand>) -> Result<Expr> {
        let types: Vec<_> = operands.iter().map(|operand| (None, operand.ty())).collect();
        let resolved = self.env.functions.resolve(name, &types)?;
        self.scalar_call(resolved, operands)
    }

    /// The domain that all the items are cast to, if there is one.
    fn shared_domain(&mut self, items: &[ast::Expr]) -> Result<Option<Type>> {
        let mut shared = None;
        for item in items {
            let ExprKind::Cast { ty, .. } = &item.kind else { return Ok(None) };
            let ty = self.type_named(ty)?;
            if ty.underlying().is_none() || shared.replace(ty).is_some_and(|earlier| earlier != ty) {
                return Ok(None);
            }
        }
        Ok(shared)
    }

    /// An index for each dimension or, if any is a slice, two bounds for each.
    fn bounds(&mut self, subscripts: &'a [Subscript]) -> Result<Vec<Operand>> {
        Array::check_depth(subscripts.len())?;
        let (mut bounds, sliced) = (Vec::new(), is_slice(subscripts));
        for subscript in subscripts {
            match subscript {
                Subscript::Slice(lower, upper) => {
                    bounds.extend([self.bound(lower.as_ref())?, self.bound(upper.as_ref())?])
                }
                Subscript::Index(index) => {
                    bounds.extend(sliced.then(|| Operand::new(Expr::constant(1.into(), Type::Int4), index.position)));
                    bounds.push(self.bound(Some(index))?);
                }
            }
        }
        Ok(bounds)
    }

    fn bound(&mut self, bound: Option<&'a ast::Expr>) -> Result<Operand> {
        let Some(bound) = bound else { return Ok(Operand::new(Expr::boolean(true), 0)) };
        let value = self.expr(bound)?;
        let mismatch = |_| error!(DATATYPE_MISMATCH, "array subscript must have type integer");
        Ok(Operand::new(self.coerce(value, Type::Int4, Coercion::Assignment, mismatch)?, bound.position))
    }

    /// The subscripts of a `jsonb`, as an array of text.
    /// With it, whether its first step is a key and not an index.
    fn json_path(&mut self, subscripts: &'a [Subscript], position: usize) -> Result<(Operand, bool)> {
        let mut starts_with_key = None;
        let key = |subscript: &'a Subscript| {
            let Subscript::Index(key) = subscript else {
                return Err(error!(DATATYPE_MISMATCH, "jsonb subscript does not support slices").at(position));
            };
            let key = self.expr(key)?;
            if ![Type::Int4, Type::Text].iter().any(|ty| weir_functions::can_cast(key.ty(), *ty, Coercion::Implicit)) {
                return Err(error!(DATATYPE_MISMATCH, "subscript type {} is not supported", key.ty().base())
                    .with_hint("jsonb subscript must be coercible to either integer or text.")
                    .at(key.position));
            }
            starts_with_key.get_or_insert(!key.ty().is_integer());
            self.cast(key, Type::Text, position)
        };
        let keys = subscripts.iter().map(key).collect::<Result<_>>()?;
        Ok((Operand::new(Expr::Array(keys, Type::Text.array()), position), starts_with_key == Some(true)))
    }
}

/// A column that stands for the part of `column` at `path`, to convert a value for.
pub(super) fn part_column(column: &TableColumn, path: &[Step], position: usize) -> Result<TableColumn> {
    let mut part = TableColumn::new(&column.name, column.ty);
    for step in path {
        if let Step::Field(ast::Ident { name, .. }) = step {
            let (column, ty) = (&part.name, part.ty);
            let prefix = format!("cannot assign to field \"{name}\" of column \"{column}\" because");
            match ty.fields() {
                None => {
                    return Err(error!(DATATYPE_MISMATCH, "{prefix} its type {} is not a composite type", ty.base())
                        .at(position));
                }
                Some(fields) if fields.iter().all(|field| field.name != *name) => {
                    return Err(
                        error!(UNDEFINED_COLUMN, "{prefix} there is no such column in data type {ty}").at(position)
                    );
                }
                Some(_) => part.name.clone_from(name),
            }
        }
        part.ty = part_type(part.ty, step, position)?;
    }
    Ok(part)
}

/// Makes a proper array of `items`, an array of values of type `element`, which may themselves be arrays.
pub(super) fn gathered(items: Expr, element: Type) -> Result<Expr> {
    match element {
        Type::Void => Err(error!(UNDEFINED_OBJECT, "could not find array type for data type void")),
        Type::Array(_) => Ok(intrinsic(Intrinsic::Stack, vec![items], element)),
        _ => Ok(items),
    }
}

fn part_type(whole: Type, step: &Step, position: usize) -> Result<Type> {
    match (step, whole.declared_element()) {
        (Step::Subscripts(_), _) if whole.plain() == Type::Jsonb => Ok(Type::Jsonb),
        (Step::Subscripts(subscripts), Some(element)) => {
            Ok(if is_slice(subscripts) { element.array() } else { element })
        }
        (Step::Subscripts(_), None) => {
            let message = format!("cannot subscript type {} because it does not support subscripting", whole.base());
            Err(error!(DATATYPE_MISMATCH, "{message}").at(position))
        }
        (Step::Field(name), _) => Ok(find_field(whole, name)?.1.ty),
        (Step::AllFields, _) => Err(no_expansion(position)),
    }
}

fn is_slice(subscripts: &[Subscript]) -> bool {
    subscripts.iter().any(|subscript| matches!(subscript, Subscript::Slice(..)))
}

fn no_expansion(position: usize) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "row expansion via \"*\" is not supported here").at(position)
}
