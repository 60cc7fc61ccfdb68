//! A path's predicates. Each is true, false or unknown, and tests every item on one side with every item on the other.

use std::cmp::Ordering;

use weir_types::Result;
use weir_types::json::path::{Expr, Head, Operator};
use weir_types::json::{Jsonb, Kind, descend};

use super::datetime::Moment;
use super::walk::{Halt, Item, Scope, Walk};
use crate::builtin::string::regexp::like_regex;

/// An item that outlives the walk that found it. No operator looks into an array or object, so those are kept empty.
pub enum Operand {
    Json(Jsonb),
    Time(Moment),
}

impl Operand {
    pub fn item(&self) -> Item<'_> {
        match self {
            Operand::Json(value) => Item::Json(value.root()),
            Operand::Time(moment) => Item::Time(moment),
        }
    }
}

impl Walk<'_> {
    /// `None` is unknown.
    pub fn test(&self, predicate: &Head, scope: Scope) -> Result<Option<bool>> {
        let outcome = descend(|| match predicate {
            Head::Binary(operator @ (Operator::And | Operator::Or), operands) => {
                let decisive = Some(*operator == Operator::Or);
                let left = self.test(&operands[0].head, scope)?;
                let right = if left == decisive { left } else { self.test(&operands[1].head, scope)? };
                Ok(if right == decisive { right } else { left.and(right) })
            }
            Head::Binary(operator, operands) => {
                let lefts = self.operands(&operands[0], true, scope)?;
                let rights = self.operands(&operands[1], *operator != Operator::StartsWith, scope)?;
                let pairs = lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)));
                self.any(pairs.map(|(left, right)| self.relates(*operator, left.item(), right.item())))
            }
            Head::LikeRegex { operand, pattern, flags } => {
                let matches = |text| like_regex(text, pattern, flags, self.call);
                let operands = self.operands(operand, true, scope)?;
                self.any(operands.iter().map(|operand| operand.item().as_str().map(matches).transpose()))
            }
            Head::Not(operand) => Ok(self.test(&operand.head, scope)?.map(|truth| !truth)),
            Head::IsUnknown(operand) => Ok(Some(self.test(&operand.head, scope)?.is_none())),
            Head::Exists(operand) => self.finds(operand, scope).map(Some),
            _ => Ok(None),
        });
        outcome.or_else(|halt| if let Halt::Fatal(error) = halt { Err(error) } else { Ok(None) })
    }

    pub fn operands(&self, expr: &Expr, unwrapped: bool, scope: Scope) -> Result<Vec<Operand>, Halt> {
        let (mut operands, mut bytes) = (Vec::new(), 0);
        let mut keep = |item: Item| {
            operands.push(match item {
                Item::Json(node) if node.kind().is_scalar() => {
                    bytes += node.as_bytes().len();
                    Operand::Json(node.to_jsonb())
                }
                Item::Json(_) => Operand::Json(Jsonb::array(std::iter::empty())?),
                Item::Time(moment) => Operand::Time(moment.clone()),
            });
            Ok(self.call.reserve(bytes + size_of_val(&operands[..])).map(drop)?)
        };
        if unwrapped { self.run_unwrapped(expr, scope, &mut keep) } else { self.run(expr, scope, &mut keep) }?;
        Ok(operands)
    }

    /// In lax mode a true test outweighs an unknown one, and in strict mode the reverse.
    fn any(&self, tests: impl Iterator<Item = Result<Option<bool>>>) -> Result<Option<bool>, Halt> {
        let (decisive, mut so_far) = ((!self.strict).then_some(true), Some(false));
        for test in tests {
            self.heed_interrupt()?;
            match test? {
                test if test == decisive => return Ok(test),
                Some(false) => {}
                test => so_far = test,
            }
        }
        Ok(so_far)
    }

    fn relates(&self, operator: Operator, left: Item, right: Item) -> Result<Option<bool>> {
        if operator == Operator::StartsWith {
            return Ok(left.as_str().zip(right.as_str()).map(|(whole, start)| whole.starts_with(start)));
        }
        let order = match (left, right) {
            (Item::Json(a), Item::Json(b)) if a.kind() == b.kind() => a.kind().is_scalar().then(|| a.compare(b)),
            (Item::Time(a), Item::Time(b)) => a.compare(b, self.zoned, self.call.context.locale())?,
            _ if left.of(Kind::Null).or(right.of(Kind::Null)).is_some() => {
                return Ok(Some(operator == Operator::NotEqual));
            }
            _ => None,
        };
        Ok(order.map(match operator {
            Operator::Equal => Ordering::is_eq,
            Operator::NotEqual => Ordering::is_ne,
            Operator::Less => Ordering::is_lt,
            Operator::LessOrEqual => Ordering::is_le,
            Operator::Greater => Ordering::is_gt,
            _ => Ordering::is_ge,
        }))
    }
}
