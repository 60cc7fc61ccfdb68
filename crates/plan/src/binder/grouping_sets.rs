//! The items of `GROUP BY`, expanded to a list of keys and the sets of them to group by; and `GROUPING(...)`.

use weir_parser::ast::{self, GroupItem};
use weir_types::{Error, Result, Type, error};

use super::query::{Output, check_width};
use super::scope::Clause;
use super::{Binder, Operand};
use crate::{Column, ColumnSet, Expr};

const MOST_SETS: usize = 4096;
/// The bits of an `integer`.
const MOST_GROUPING_ARGUMENTS: usize = 31;

/// Each set lists places among the keys, in ascending order. A plain `GROUP BY` has one set.
pub(super) type Sets = Vec<Vec<usize>>;

impl<'a> Binder<'a> {
    pub(super) fn group_by(&mut self, select: &'a ast::Select, outputs: &mut [Output]) -> Result<(Vec<Expr>, Sets)> {
        if select.group_by.is_empty() {
            return Ok((Vec::new(), Vec::new()));
        }
        let (mut keys, mut sets) = (Vec::new(), vec![Vec::new()]);
        for item in &select.group_by {
            self.env.context.interrupt().check()?;
            let own = self.grouping_sets(item, &mut keys, outputs)?;
            check_count(sets.len() * own.len())?;
            sets = sets.iter().flat_map(|set| own.iter().map(move |more| union([set, more]))).collect();
        }
        if select.group_distinct {
            let mut seen = std::collections::HashSet::new();
            sets.retain(|set| seen.insert(set.clone()));
        }
        Ok((keys, sets))
    }

    /// Like an aggregate, it belongs to the innermost query whose columns it reads.
    pub(super) fn grouping_call(&mut self, call: &'a ast::Call, position: usize) -> Result<Expr> {
        if call.arguments.len() > MOST_GROUPING_ARGUMENTS {
            return Err(error!(TOO_MANY_ARGUMENTS, "GROUPING must have fewer than 32 arguments").at(position));
        }
        let operands = self.pinning(true, |binder| binder.arguments(call))?;
        let read: ColumnSet = operands.iter().flat_map(|operand| operand.expr.columns()).collect();
        let depth = self.levels.iter().rposition(|level| read.iter().any(|id| level.owns(*id)));
        let depth = depth.unwrap_or(self.levels.len() - 1);
        let level = &self.levels[depth];
        super::call::check_not_nested(level, &read)?;
        if !matches!(level.clause, Clause::Select | Clause::Having) {
            return Err(
                error!(GROUPING_ERROR, "grouping operations are not allowed in {}", level.clause.name()).at(position)
            );
        }
        let is_same = |known: &[Operand]| known.iter().map(|it| &it.expr).eq(operands.iter().map(|it| &it.expr));
        if let Some((column, _)) =
            level.groupings.iter().take(super::call::MOST_MATCHED).find(|(_, known)| is_same(known))
        {
            return Ok((*column).into());
        }
        let column = self.fresh("grouping", Type::Int4);
        self.levels[depth].groupings.push((column, operands));
        self.levels[depth].calls.push((column.id, position));
        Ok(column.into())
    }

    fn grouping_sets(&mut self, item: &'a GroupItem, keys: &mut Vec<Expr>, outputs: &mut [Output]) -> Result<Sets> {
        let mut places_of = |parts: &'a [Vec<ast::Expr>]| -> Result<Sets> {
            parts.iter().map(|exprs| self.key_places(exprs, keys, outputs)).collect()
        };
        match item {
            GroupItem::Keys(exprs) => places_of(std::slice::from_ref(exprs)),
            GroupItem::Rollup(parts) => {
                check_count(parts.len() + 1)?;
                let parts = places_of(parts)?;
                Ok((0..=parts.len()).rev().map(|length| union(&parts[..length])).collect())
            }
            GroupItem::Cube(parts) => {
                let parts = places_of(parts)?;
                let chosen = |bits: usize| {
                    union(parts.iter().rev().enumerate().filter(|(at, _)| bits >> at & 1 == 1).map(|it| it.1))
                };
                Ok((0..1 << parts.len()).rev().map(chosen).collect())
            }
            GroupItem::Sets(items) => {
                let mut sets = Vec::new();
                for item in items {
                    sets.extend(self.grouping_sets(item, keys, outputs)?);
                    check_count(sets.len())?;
                }
                Ok(sets)
            }
        }
    }

    fn key_places(
        &mut self,
        exprs: &'a [ast::Expr],
        keys: &mut Vec<Expr>,
        outputs: &mut [Output],
    ) -> Result<Vec<usize>> {
        let place = |expr: &'a ast::Expr| {
            let key = self.group_key(expr, outputs)?;
            let place = keys.iter().position(|known| known.same_as(&key)).unwrap_or_else(|| {
                keys.push(key);
                keys.len() - 1
            });
            check_width(keys.len(), expr.position).map(|()| place)
        };
        Ok(union([&exprs.iter().map(place).collect::<Result<_>>()?]))
    }
}

/// The places among `keys` of the arguments of each `GROUPING(...)`.
pub(super) fn masks(calls: Vec<(Column, Vec<Operand>)>, keys: &[Expr]) -> Result<Vec<(Column, Vec<usize>)>> {
    let place = |operand: &Operand| {
        keys.iter().position(|key| key.same_as(&operand.expr)).ok_or_else(|| {
            let message = "arguments to GROUPING must be grouping expressions of the associated query level";
            error!(GROUPING_ERROR, "{message}").at(operand.position)
        })
    };
    calls
        .into_iter()
        .map(|(column, operands)| Ok((column, operands.iter().map(place).collect::<Result<_>>()?)))
        .collect()
}

fn union<'s>(sets: impl IntoIterator<Item = &'s Vec<usize>>) -> Vec<usize> {
    let mut places: Vec<usize> = sets.into_iter().flatten().copied().collect();
    places.sort_unstable();
    places.dedup();
    places
}

fn check_count(sets: usize) -> Result<(), Error> {
    if sets > MOST_SETS {
        return Err(error!(STATEMENT_TOO_COMPLEX, "too many grouping sets present (maximum {MOST_SETS})"));
    }
    Ok(())
}
