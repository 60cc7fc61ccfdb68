//! Triggers, which their table holds.

use weir_parser::ast::{self, ExprKind, Sourced, Timing, TriggerEvent, TriggerMode, TriggerMoment};
use weir_parser::{quote_identifier, respell};
use weir_types::Result;

use crate::binder::{Binder, Findings};
use crate::{Environment, ObjectId, Standalone, StoredExpr, Table};

#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    pub id: ObjectId,
    pub name: String,
    pub moment: TriggerMoment,
    pub events: Vec<TriggerEvent>,
    /// The positions that `UPDATE OF` lists.
    pub columns: Vec<usize>,
    pub for_each_row: bool,
    /// Over `old` and `new`.
    pub condition: Option<StoredExpr>,
    /// The names of its transition tables.
    pub old_table: Option<String>,
    pub new_table: Option<String>,
    pub function: TriggerFunction,
    pub arguments: Vec<String>,
    pub mode: TriggerMode,
    pub constraint: Option<ConstraintTrigger>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TriggerFunction {
    Routine(ObjectId),
    SuppressRedundantUpdates,
    UpdateVector,
    UpdateVectorByColumn,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConstraintTrigger {
    pub id: ObjectId,
    /// That which the trigger had at first.
    pub name: String,
    pub timing: Timing,
    pub referenced: Option<ObjectId>,
}

pub fn define_trigger_condition(
    condition: &Sourced<ast::Expr>,
    trigger: &Trigger,
    table: &Table,
    env: &Environment,
) -> Result<StoredExpr> {
    let mut findings = Findings::standalone();
    let (_, columns) = Binder::new(*env, &mut findings).trigger_condition(&condition.node, trigger, table)?;
    Ok(StoredExpr::new(condition.text.clone(), columns, findings, env))
}

/// Its parameters are the columns of the old row, by position, and then those of the new.
pub fn plan_trigger_condition(trigger: &Trigger, table: &Table, env: &Environment) -> Result<Option<Standalone>> {
    let Some(condition) = &trigger.condition else { return Ok(None) };
    let mut findings = Findings::standalone();
    let expr = Binder::new(*env, &mut findings).stored_trigger_condition(condition, trigger, table)?;
    Ok(Some(Standalone { expr, slots: findings.ids.count(), needs: findings.demands.into_needs() }))
}

impl TriggerFunction {
    /// With their names. Their places here are stored.
    pub const BUILT_IN: [(TriggerFunction, &str); 3] = [
        (TriggerFunction::SuppressRedundantUpdates, "suppress_redundant_updates_trigger"),
        (TriggerFunction::UpdateVector, "tsvector_update_trigger"),
        (TriggerFunction::UpdateVectorByColumn, "tsvector_update_trigger_column"),
    ];

    /// Empty for a user's.
    pub fn built_in_name(self) -> &'static str {
        TriggerFunction::BUILT_IN.iter().find(|(known, _)| *known == self).map_or("", |(_, name)| name)
    }

    pub fn routine(self) -> Option<ObjectId> {
        if let TriggerFunction::Routine(id) = self { Some(id) } else { None }
    }
}

impl Trigger {
    pub fn reads(&self, position: usize) -> bool {
        self.columns.contains(&position) || self.condition.as_ref().is_some_and(|it| it.columns.contains(&position))
    }

    pub(crate) fn rename_column(&mut self, old: &str, new: &str) -> Result<()> {
        let Some(condition) = &mut self.condition else { return Ok(()) };
        condition.sql = respell(&condition.sql, |expr| match &expr.kind {
            ExprKind::Column(parts) if parts.len() == 2 && parts[1] == old => {
                Some(format!("{}.{}", parts[0], quote_identifier(new)))
            }
            _ => None,
        })?;
        Ok(())
    }
}

impl Table {
    /// Whether it has such a trigger for each row, enabled or not.
    pub fn has_row_trigger(&self, moment: TriggerMoment, event: TriggerEvent) -> bool {
        self.triggers.iter().any(|it| it.for_each_row && it.moment == moment && it.events.contains(&event))
    }
}
