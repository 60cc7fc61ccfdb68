//! A table's constraints, compiled.

use std::sync::Arc;

use weir_plan::{Check, Environment, Expr, ForeignKey, ObjectId, Table};
use weir_types::{Result, Value};

use super::expectation::Expectations;
use super::trigger::Triggers;
use crate::{Host, Origin, Scalar};

/// They hold for as long as the catalog that they were compiled from.
pub struct Rules {
    pub(super) table: Arc<Table>,
    /// Places in the table's `checks`, in the order of testing.
    checks: Vec<(usize, Scalar)>,
    /// Raises the error of a domain whose constraint a row breaks.
    domains: Option<Scalar>,
    /// The positions that those read.
    checked: Vec<usize>,
    /// By position, for `SET DEFAULT`.
    defaults: Vec<(usize, Scalar)>,
    slots: usize,
    /// Each a table and a place in its `foreign_keys`.
    children: Vec<(Arc<Table>, usize)>,
    pub(super) triggers: Option<Triggers>,
    pub(super) expectations: Option<Arc<Expectations>>,
}

impl Rules {
    /// `None` if there is no such table.
    pub fn compile(table: ObjectId, environment: &Environment<'_>) -> Result<Option<Rules>> {
        let Some(table) = environment.catalog.table_by_id(table) else { return Ok(None) };
        let planned = weir_plan::plan_rules(&table, environment)?;
        let compile = |exprs: &[(usize, Expr)]| -> Result<Vec<_>> {
            exprs.iter().map(|(place, expr)| Ok((*place, Scalar::calling(expr)?))).collect()
        };
        let mut checked: Vec<usize> = table.checks.iter().flat_map(|check| &check.expr.columns).copied().collect();
        checked.extend(table.visible_columns().filter(|(_, column)| column.ty.holds_domain()).map(|(at, _)| at));
        let domains = planned.domains.as_ref().map(Scalar::calling).transpose()?;
        checked.sort_unstable();
        checked.dedup();
        let (checks, defaults) = (compile(&planned.checks)?, compile(&planned.defaults)?);
        let slots = planned.slots.max(table.columns.len());
        let triggers = Triggers::compile(&table, environment)?;
        let expectations = Expectations::compile(&table, &planned, environment)?.map(Arc::new);
        Ok(Some(Rules {
            triggers,
            expectations,
            table,
            checks,
            domains,
            checked,
            defaults,
            slots,
            children: planned.children,
        }))
    }

    /// What the table's owner must be allowed, for the queries in its expectations.
    pub fn needs(&self) -> &[weir_plan::Need] {
        self.expectations.as_ref().map_or(&[], |expectations| &expectations.rights)
    }

    /// The foreign keys that refer to the table, each with its child.
    pub(super) fn references(&self) -> impl Iterator<Item = (ObjectId, &ForeignKey)> {
        self.children.iter().map(|(child, place)| (child.id, &child.foreign_keys[*place]))
    }

    /// The first check, among those that are `wanted`, that a row fails. `slots` is scratch space.
    pub(super) fn broken_check(
        &self,
        wanted: impl Fn(&Check) -> bool,
        get: impl Fn(usize) -> Value,
        slots: &mut Vec<Value>,
        host: &mut dyn Host,
    ) -> Result<Option<&Check>> {
        if self.checks.is_empty() && self.domains.is_none() {
            return Ok(None);
        }
        slots.resize(self.slots, Value::Null);
        self.checked.iter().for_each(|position| slots[*position] = get(*position));
        if let Some(domains) = &self.domains {
            domains.call(slots, &[], host, Origin::of(&self.table))?;
        }
        for (place, condition) in &self.checks {
            let check = &self.table.checks[*place];
            if wanted(check) && condition.call(slots, &[], host, Origin::of(&self.table))?.as_bool() == Some(false) {
                return Ok(Some(check));
            }
        }
        Ok(None)
    }

    pub(super) fn default(&self, position: usize, host: &mut dyn Host) -> Result<Value> {
        match self.defaults.iter().find(|(known, _)| *known == position) {
            Some((_, default)) => {
                default.call(&mut vec![Value::Null; default.slots()], &[], host, Origin::of(&self.table))
            }
            None => Ok(Value::Null),
        }
    }
}
