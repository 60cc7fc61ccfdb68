//! `JOIN`, and the columns that `USING` and `NATURAL` merge.

use std::mem::take;

use weir_parser::ast::{self, JoinCondition};
use weir_types::{Result, Type, error};

use super::scope::{Clause, Field, Relation};
use super::time_window::check_not_as_of_event;
use super::{Binder, Operand};
use crate::{Comparison, Expr, JoinKind, Plan};

/// The most columns of a join.
const MOST_COLUMNS: usize = 32_767;

impl<'a> Binder<'a> {
    /// An alias hides the relations inside the join.
    pub(super) fn join(&mut self, join: &'a ast::Join, aliased: bool) -> Result<(Plan, Relation)> {
        let keeps_right = matches!(join.kind, ast::JoinKind::Right | ast::JoinKind::Full);
        let keeps_left = matches!(join.kind, ast::JoinKind::Left | ast::JoinKind::Full);
        let preserved = [(&join.left, join.kind != ast::JoinKind::Right), (&join.right, keeps_right)];
        preserved.iter().filter(|(_, is_preserved)| *is_preserved).try_for_each(|(it, _)| check_not_as_of_event(it))?;
        let first = self.level().relations.len();
        let left = self.side(&join.left, keeps_right)?;
        let middle = self.level().relations.len();
        self.allow_lateral(first..middle, !keeps_right);
        let right = self.side(&join.right, keeps_left)?;
        self.allow_lateral(first..middle, true);

        let relations = &self.level().relations;
        let mut sides = [middle - 1, relations.len() - 1].map(|last| relations[last].fields.clone());
        let (mut fields, terms) = match &join.condition {
            JoinCondition::Cross => (Vec::new(), Vec::new()),
            JoinCondition::On(test) => {
                (Vec::new(), self.seeing_from(first, |binder| binder.terms(Some(test), Clause::On, "JOIN/ON"))?)
            }
            JoinCondition::Using(names, _) => self.merge(names, &mut sides, join.kind)?,
            JoinCondition::Natural => self.merge(&common_names(&sides, join.right.position), &mut sides, join.kind)?,
        };
        if let JoinCondition::Using(_, Some(alias)) = &join.condition {
            self.check_not_locked(&alias.name, "a join")?;
            self.add_relation(Relation::new(Some(&alias.name), fields.clone()), None, alias.position)?;
        }
        fields.extend(sides.into_iter().flatten());
        if fields.len() > MOST_COLUMNS {
            let error = error!(PROGRAM_LIMIT_EXCEEDED, "joins can have at most {MOST_COLUMNS} columns");
            return Err(error.at(join.right.position));
        }
        let level = self.level();
        let inner = level.relations.split_off(first).into_iter().filter(|relation| relation.name.is_some());
        if aliased {
            level.hidden_names.extend(inner.filter_map(|relation| relation.name));
        } else {
            level.relations.extend(inner.map(|relation| Relation { unqualified: false, ..relation }));
        }

        let plan = match join.kind {
            ast::JoinKind::Inner => {
                self.recheck_after_locking(&terms);
                self.join_items(left, JoinKind::Inner, (right, &join.right), terms)
            }
            ast::JoinKind::Left => self.join_items(left, JoinKind::Left, (right, &join.right), terms),
            ast::JoinKind::Right => self.join_items(right, JoinKind::Left, (left, &join.left), terms),
            ast::JoinKind::Full => left.join(JoinKind::Full, right, terms),
        };
        Ok((plan, Relation::new(None, fields)))
    }

    fn side(&mut self, item: &'a ast::FromItem, nullable: bool) -> Result<Plan> {
        let locks = self.lock_count();
        let first = self.level().relations.len();
        let mut plan = self.item_of_from(item)?;
        if nullable {
            let (presence, level) = (self.fresh("present", Type::Bool), self.level());
            level.relations[first..]
                .iter_mut()
                .for_each(|relation| relation.presence = relation.presence.or(Some(presence)));
            level.inputs.insert(presence.id);
            plan = plan.extend(vec![(presence, Expr::boolean(true))]);
        }
        if let (true, Some(strength)) = (nullable, self.lock_taken(locks)) {
            let message = format!("{} cannot be applied to the nullable side of an outer join", strength.clause());
            return Err(error!(FEATURE_NOT_SUPPORTED, "{message}").at(item.position));
        }
        Ok(plan)
    }

    fn allow_lateral(&mut self, relations: std::ops::Range<usize>, allowed: bool) {
        self.level().relations[relations].iter_mut().for_each(|relation| relation.lateral = allowed);
    }

    /// Takes the named columns out of both sides. Gives the merged ones, and the terms that compare them.
    fn merge(
        &mut self,
        names: &[ast::Ident],
        sides: &mut [Vec<Field>; 2],
        kind: ast::JoinKind,
    ) -> Result<(Vec<Field>, Vec<Expr>)> {
        let (mut merged, mut terms) = (Vec::<Field>::new(), Vec::new());
        for ast::Ident { name, position } in names {
            if merged.iter().any(|field| field.name == *name) {
                let error = error!(DUPLICATE_COLUMN, "column name \"{name}\" appears more than once in USING clause");
                return Err(error.at(*position));
            }
            let left = take_field(&mut sides[0], name, "left").map_err(|error| error.at(*position))?;
            let right = take_field(&mut sides[1], name, "right").map_err(|error| error.at(*position))?;
            [&left, &right].into_iter().for_each(|field| self.found.note_reference(field));
            let operands = [&left, &right].map(|field| Operand::new(field.expr.clone(), *position));
            let (mut values, ty) = self.unify(operands.to_vec(), "JOIN/USING")?;
            let [first, second] = operands;
            terms.push(self.compare(Comparison::Equal, first, second, *position)?);
            let uses_right = kind == ast::JoinKind::Right
                || (kind == ast::JoinKind::Inner && values[0] != left.expr && values[1] == right.expr);
            let (expr, source) = match kind {
                ast::JoinKind::Full => (Expr::Coalesce(take(&mut values), ty), None),
                _ if uses_right => (values[1].take(), right.origin),
                _ => (values[0].take(), left.origin),
            };
            merged.push(Field { origin: source.filter(|_| expr.as_column().is_some()), ..Field::new(name, expr) });
        }
        Ok((merged, terms))
    }
}

fn common_names([left, right]: &[Vec<Field>; 2], position: usize) -> Vec<ast::Ident> {
    let is_shared =
        |field: &&Field| !field.hidden && right.iter().any(|other| !other.hidden && other.name == field.name);
    left.iter().filter(is_shared).map(|field| ast::Ident { name: field.name.clone(), position }).collect()
}

fn take_field(fields: &mut Vec<Field>, name: &str, side: &str) -> Result<Field> {
    let mut found = (0..fields.len()).filter(|index| fields[*index].name == name);
    match (found.next(), found.next()) {
        (Some(index), None) => Ok(fields.remove(index)),
        (Some(_), Some(_)) => {
            Err(error!(AMBIGUOUS_COLUMN, "common column name \"{name}\" appears more than once in {side} table"))
        }
        (None, _) => {
            Err(error!(UNDEFINED_COLUMN, "column \"{name}\" specified in USING clause does not exist in {side} table"))
        }
    }
}
