//! `ORDER BY` and `DISTINCT`, whose keys are outputs: named, numbered, or added for the purpose.

use weir_parser::ast::{self, Distinct, ExprKind, Literal};
use weir_types::{Category, Error, Result, Type, error};

use super::naming::ANONYMOUS;
use super::query::{Output, check_width};
use super::scope::Clause;
use super::select::columns_of;
use super::{Binder, Operand};
use crate::{Direction, Plan, SortKey};

pub(super) struct Key {
    pub output: usize,
    pub direction: Direction,
}

impl<'a> Binder<'a> {
    pub(super) fn order_by(&mut self, items: &'a [ast::OrderItem], outputs: &mut Vec<Output>) -> Result<Vec<Key>> {
        let (width, mut keys) = (outputs.len(), Vec::<Key>::new());
        for item in items {
            let output = self.key(&item.expr, outputs, width, "ORDER BY")?;
            self.check_using(item, &outputs[output].value)?;
            if keys.iter().all(|key| key.output != output) {
                keys.push(Key { output, direction: direction(item) });
            }
        }
        Ok(keys)
    }

    /// Text is in byte order, so its pattern operators order it as `<` and `>` do.
    pub(super) fn check_using(&self, item: &ast::OrderItem, key: &Operand) -> Result<()> {
        let Some((symbol, position)) = item.using.as_deref() else { return Ok(()) };
        let ty = key.ty();
        match symbol.as_str() {
            "<" | ">" => return Ok(()),
            "~<~" | "~>~" if ty.category() == Category::String => return Ok(()),
            "=" | "<>" | "<=" | ">=" => {}
            _ => drop(self.env.functions.resolve_operator(symbol, Some(ty), ty).map_err(|error| error.at(*position))?),
        }
        Err(error!(WRONG_OBJECT_TYPE, "operator {symbol} is not a valid ordering operator")
            .with_hint("Ordering operators must be \"<\" or \">\" members of btree operator families.")
            .at(*position))
    }

    /// The outputs that `DISTINCT ON` lists. Also checks that either kind of `DISTINCT` suits the order.
    pub(super) fn distinct_keys(
        &mut self,
        distinct: &'a Distinct,
        order: &[Key],
        outputs: &mut Vec<Output>,
        width: usize,
    ) -> Result<Vec<usize>> {
        match distinct {
            Distinct::No => Ok(Vec::new()),
            Distinct::Rows => {
                if let Some(extra) = outputs.get(width) {
                    let message = "for SELECT DISTINCT, ORDER BY expressions must appear in select list";
                    return Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(extra.value.position));
                }
                outputs.iter_mut().try_for_each(|output| self.make_key(&mut output.value, false))?;
                Ok(Vec::new())
            }
            Distinct::On(exprs) => {
                let keys = exprs.iter().map(|expr| self.key(expr, outputs, width, "DISTINCT ON"));
                let keys = keys.collect::<Result<Vec<_>>>()?;
                let leading = order.iter().take_while(|key| keys.contains(&key.output)).count();
                let is_leading = |key: &usize| order[..leading].iter().any(|sorted| sorted.output == *key);
                match keys.iter().position(|key| leading < order.len() && !is_leading(key)) {
                    Some(at) => {
                        let message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions";
                        Err(error!(INVALID_COLUMN_REFERENCE, "{message}").at(exprs[at].position))
                    }
                    None => Ok(keys),
                }
            }
        }
    }

    /// Settles the type of a value that rows are sorted or grouped by.
    pub(super) fn make_key(&mut self, value: &mut Operand, sorted: bool) -> Result<()> {
        if value.ty() == Type::Unknown {
            value.expr = self.known(value.clone())?;
        }
        check_key(value.ty(), sorted).map_err(|error| error.at(value.position))
    }

    fn key(&mut self, expr: &'a ast::Expr, outputs: &mut Vec<Output>, width: usize, keyword: &str) -> Result<usize> {
        let index = match listed_output(expr, &outputs[..width], keyword)? {
            Some(index) => index,
            None => {
                let value = self.in_clause(Clause::Select, |binder| binder.expr(expr))?;
                outputs.iter().position(|output| output.value.expr.same_as(&value.expr)).unwrap_or_else(|| {
                    outputs.push(Output { name: ANONYMOUS.to_owned(), value, origin: None });
                    outputs.len() - 1
                })
            }
        };
        check_width(outputs.len(), expr.position)?;
        self.make_key(&mut outputs[index].value, keyword == "ORDER BY").map_err(|error| placed(error, expr))?;
        Ok(index)
    }
}

/// Refuses to sort or group by a type that has no comparisons.
pub(super) fn check_key(ty: Type, sorted: bool) -> Result<()> {
    if ty != Type::Void && ty.is_comparable() {
        return Ok(());
    }
    let kind = if sorted { "ordering" } else { "equality" };
    let error = error!(UNDEFINED_FUNCTION, "could not identify an {kind} operator for type {ty}");
    Err(if sorted { error.with_hint("Use an explicit ordering operator or modify the query.") } else { error })
}

/// Moves an error about an output to the key that names it.
pub(super) fn placed(mut error: Error, key: &ast::Expr) -> Error {
    error.position = Some(super::expr::start(key));
    error
}

/// The output that a bare name or number means.
pub(super) fn listed_output(expr: &ast::Expr, outputs: &[Output], keyword: &str) -> Result<Option<usize>> {
    let fail = |error: Error| Err(error.at(expr.position));
    match &expr.kind {
        ExprKind::Column(parts) if let [name] = &parts[..] => {
            let mut named = (0..outputs.len()).filter(|index| outputs[*index].name == *name);
            let Some(first) = named.next() else { return Ok(None) };
            if named.any(|other| !outputs[other].value.expr.same_as(&outputs[first].value.expr)) {
                return fail(error!(AMBIGUOUS_COLUMN, "{keyword} \"{name}\" is ambiguous"));
            }
            Ok(Some(first))
        }
        ExprKind::Literal(Literal::Number { text, negative }) if let Ok(number) = text.parse::<i32>() => {
            let number = if *negative { -number } else { number };
            match usize::try_from(number) {
                Ok(number) if (1..=outputs.len()).contains(&number) => Ok(Some(number - 1)),
                _ => fail(error!(INVALID_COLUMN_REFERENCE, "{keyword} position {number} is not in select list")),
            }
        }
        ExprKind::Literal(_) => fail(error!(SYNTAX_ERROR, "non-integer constant in {keyword}")),
        _ => Ok(None),
    }
}

/// The keys' outputs must have been computed.
pub(super) fn sort(plan: Plan, keys: &[Key], outputs: &[Output]) -> Plan {
    if keys.is_empty() {
        return plan;
    }
    let columns = columns_of(outputs, keys.iter().map(|key| key.output));
    let keys = columns.into_iter().zip(keys).map(|(column, key)| SortKey { column, direction: key.direction });
    Plan::Sort { input: Box::new(plan), keys: keys.collect() }
}

pub(super) fn direction(item: &ast::OrderItem) -> Direction {
    Direction { descending: item.descending, nulls_first: item.nulls_first }
}
