//! `IN (list)` and `ANY (array)`. A list that cannot change is hashed: when compiling if it is constant, and on its
//! first use in a run if it holds parameters.

use hashbrown::HashSet;
use weir_plan::{Column, Comparison, Expr};
use weir_types::{Result, Value};

use super::predicate::{any, compare};
use super::{Operand, Predicate, is_invariant, uncast};
use crate::compiler::Compiler;
use crate::frame::CellState;

/// Up to this length, comparing with each value is as quick as hashing.
const SHORT_LIST: usize = 4;

struct Members {
    values: HashSet<Value>,
    has_null: bool,
}

/// The other side of `test`, if that is just an equality of something with `element`.
pub(crate) fn equality_with_element(element: Column, test: &Expr) -> Option<&Expr> {
    let Expr::Compare { op: Comparison::Equal, left, right } = test else { return None };
    let is_element = |side: &Expr| uncast(side).as_column().is_some_and(|column| column.id == element.id);
    let other = if is_element(right) { left } else { is_element(left).then_some(right)? };
    (!other.contains(&is_element)).then_some(other)
}

impl Compiler<'_> {
    pub(super) fn in_list(&mut self, input: &Expr, list: &[Expr]) -> Result<Predicate> {
        let input = self.operand(input)?;
        if list.len() > SHORT_LIST {
            if let Some(values) = list.iter().map(Expr::as_constant).collect::<Option<Vec<_>>>() {
                return Ok(among_constants(input, Members::new(values)));
            }
            if self.caching && list.iter().all(is_invariant) {
                let array = self.without_caching(|compiler| compiler.array(list))?;
                return Ok(self.among_invariants(input, array));
            }
        }
        let list = self.operands(list)?;
        Ok(Predicate::new(move |frame| {
            let value = input.value(frame)?;
            any(&list, |item| match item.peek(frame) {
                Some(item) => Ok(compare(Comparison::Equal, &value, item)),
                None => Ok(compare(Comparison::Equal, &value, &item.value(frame)?)),
            })
        }))
    }

    pub(super) fn any_element(&mut self, element: Column, array: &Expr, test: &Expr) -> Result<Predicate> {
        if let Some(input) = equality_with_element(element, test) {
            if let Some(values) = array.as_constant().and_then(Value::as_array) {
                return Ok(among_constants(self.operand(input)?, Members::new(values)));
            }
            if self.caching && is_invariant(array) {
                let (input, array) = (self.operand(input)?, self.operand(array)?);
                return Ok(self.among_invariants(input, array));
            }
        }
        let (slot, array, test) = (self.slot(element), self.operand(array)?, self.predicate(test)?);
        Ok(Predicate::new(move |frame| {
            let Value::Array(elements) = array.value(frame)? else { return Ok(None) };
            any(elements.iter(), |element| {
                frame.tick()?;
                frame.slots[slot] = element.clone();
                test.test(frame)
            })
        }))
    }

    fn among_invariants(&mut self, input: Operand, array: Operand) -> Predicate {
        let cell = self.cell();
        Predicate::new(move |frame| {
            let value = input.value(frame)?;
            frame.with_cell(
                cell,
                |_| None,
                |members: &mut Option<Members>, frame| {
                    if members.is_none() {
                        *members = array.value(frame)?.as_array().map(Members::new);
                    }
                    Ok(members.as_ref().and_then(|members| members.contain(&value)))
                },
            )
        })
    }
}

impl CellState for Option<Members> {}

fn among_constants(input: Operand, members: Members) -> Predicate {
    Predicate::new(move |frame| match input.peek(frame) {
        Some(value) => Ok(members.contain(value)),
        None => Ok(members.contain(&input.value(frame)?)),
    })
}

impl Members {
    fn new<'v>(values: impl IntoIterator<Item = &'v Value>) -> Members {
        let values: HashSet<Value> = values.into_iter().cloned().collect();
        Members { has_null: values.contains(&Value::Null), values }
    }

    fn contain(&self, value: &Value) -> Option<bool> {
        if value.is_null() {
            return self.values.is_empty().then_some(false);
        }
        if self.values.contains(value) { Some(true) } else { (!self.has_null).then_some(false) }
    }
}
