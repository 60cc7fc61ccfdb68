//! The items of `FROM`. Each gives a plan, and brings a relation into reach.

use weir_parser::ast::{self, FromKind};
use weir_types::Result;

use super::scope::{Clause, Field, Relation};
use super::time_window::check_not_as_of_event;
use super::{Binder, Tuning};
use crate::{ColumnSet, JoinKind, Plan};

impl<'a> Binder<'a> {
    /// The cross join of the items, after `first` if there is one.
    pub(super) fn from(&mut self, items: &'a [ast::FromItem], first: Option<Plan>) -> Result<Plan> {
        let Some(position) = items.first().map(|item| item.position) else { return Ok(first.unwrap_or(Plan::unit())) };
        self.deeper(items.len() - 1, position, |binder| {
            let mut plan = first;
            for item in items {
                let next = binder.item_of_from(item)?;
                plan = Some(match plan {
                    Some(earlier) => binder.join_items(earlier, JoinKind::Inner, (next, item), Vec::new()),
                    None => check_not_as_of_event(item).map(|()| next)?,
                });
            }
            Ok(plan.unwrap_or(Plan::unit()))
        })
    }

    /// The item's own relation is the last that it adds.
    pub(super) fn item_of_from(&mut self, item: &'a ast::FromItem) -> Result<Plan> {
        let alias = item.alias.as_ref().map(|alias| alias.name.name.as_str());
        let (plan, mut relation) = match &item.kind {
            FromKind::Table { name, event, system_columns, sample, .. } => {
                let (mut plan, mut relation) = self.named_relation(name, alias, *event)?;
                if let Some(sample) = sample {
                    plan = self.sample(plan, &relation, sample)?;
                }
                Ok((if *system_columns { self.add_system_columns(plan, &mut relation) } else { plan }, relation))
            }
            FromKind::Subquery { query, lateral } => self.derived_table(query, alias, *lateral),
            FromKind::Function { .. } if let Some(changes) = self.change_relation(&item.kind, alias)? => Ok(changes),
            FromKind::Function { .. } if let Some(found) = self.expansion_of(&item.kind)? => self.expand(found, alias),
            FromKind::Function { calls, ordinality } => {
                self.check_not_locked(alias.unwrap_or(&calls[0].call.name.name), "a function")?;
                self.in_clause(Clause::FromFunction, |binder| binder.function_table(calls, alias, *ordinality))
            }
            FromKind::Windows(windows) => self.deeper(3, item.position, |binder| binder.time_windows(windows, alias)),
            FromKind::Join(join) => {
                alias.into_iter().try_for_each(|alias| self.check_not_locked(alias, "a join"))?;
                self.deeper(1, item.position, |binder| binder.join(join, alias.is_some()))
            }
        }?;
        let plan = match item.kind {
            FromKind::Join(_) => plan,
            _ => self.tell_apart(plan, &mut relation),
        };
        self.add_relation(relation, item.alias.as_ref(), item.position)?;
        Ok(plan)
    }

    /// A subquery may output one column twice, but a grouping set may then have one of the two and lack the other.
    fn tell_apart(&mut self, plan: Plan, relation: &mut Relation) -> Plan {
        let is_ascending = relation
            .fields
            .is_sorted_by(|a, b| a.expr.as_column().map(|it| it.id) < b.expr.as_column().map(|it| it.id));
        if is_ascending || self.found.tuning == Tuning::None || self.level().locks.is_some() {
            return plan;
        }
        let (mut seen, mut copies) = (ColumnSet::new(), Vec::new());
        for field in &mut relation.fields {
            if field.expr.as_column().is_some_and(|column| !seen.insert(column.id)) {
                let copy = self.fresh(&field.name, field.expr.ty());
                copies.push((copy, std::mem::replace(&mut field.expr, copy.into())));
            }
        }
        plan.extend(copies)
    }

    pub(super) fn derived_table(
        &mut self,
        query: &'a ast::Query,
        alias: Option<&str>,
        lateral: bool,
    ) -> Result<(Plan, Relation)> {
        let locked = self.locks(alias.unwrap_or_default());
        let first = if lateral { 0 } else { self.level().relations.len() };
        let (plan, outputs) = self.seeing_from(first, |binder| binder.typed_query(query, locked))?;
        let is_plain = query.locking.is_empty() && query.order_by.is_empty();
        let plan = if locked.is_some() && is_plain { self.take_over_locks(plan) } else { plan };
        let field =
            |output: crate::OutputColumn| Field { origin: output.origin, ..Field::new(output.name, output.column) };
        Ok((plan, Relation::new(alias, outputs.into_iter().map(field).collect())))
    }
}
