//! `FOR UPDATE`.

use weir_parser::ast::{self, Distinct};
use weir_types::{Result, error};

use super::Binder;
use super::modify::Target;
use crate::{Action, Expr, Plan};

/// What a query with `FOR UPDATE` gathers from its `FROM` and `WHERE`.
pub(super) struct Locks<'a> {
    /// The relations to lock; all of them if it is empty.
    of: &'a [ast::Ident],
    pub targets: Vec<Target>,
    /// The number of relations that are locked, subqueries included.
    pub count: usize,
    /// What a row that has changed must still satisfy.
    conditions: Vec<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn expect_locks(&mut self, query: &'a ast::Query, inherited: bool) {
        let of = if inherited { Some(&[][..]) } else { query.for_update.as_ref().map(|clause| &clause.of[..]) };
        self.level().locks = of.map(|of| Locks { of, targets: Vec::new(), count: 0, conditions: Vec::new() });
    }

    /// Whether the relation that is being added under this name is to be locked. It is counted if so.
    pub(super) fn locks(&mut self, name: &str) -> bool {
        let Some(locks) = &mut self.level().locks else { return false };
        let locked = locks.of.is_empty() || locks.of.iter().any(|named| named.name == name);
        locks.count += usize::from(locked);
        locked
    }

    pub(super) fn lock_count(&mut self) -> usize {
        self.level().locks.as_ref().map_or(0, |locks| locks.count)
    }

    pub(super) fn recheck_after_locking(&mut self, terms: &[Expr]) {
        if let Some(locks) = &mut self.level().locks {
            locks.conditions.extend_from_slice(terms);
        }
    }

    pub(super) fn check_lockable(&mut self, select: &ast::Select, position: usize) -> Result<()> {
        let level = self.level();
        let Some(locks) = &level.locks else { return Ok(()) };
        let obstacles = [
            ("DISTINCT clause", select.distinct != Distinct::No),
            ("GROUP BY clause", !select.group_by.is_empty()),
            ("HAVING clause", select.having.is_some()),
            ("aggregate functions", !level.aggregates.is_empty()),
            ("set-returning functions in the target list", !level.sets.is_empty()),
        ];
        if let Some((obstacle, _)) = obstacles.iter().find(|(_, present)| *present) {
            return Err(error!(FEATURE_NOT_SUPPORTED, "FOR UPDATE is not allowed with {obstacle}").at(position));
        }
        let is_known = |name: &ast::Ident| level.relations.iter().any(|known| known.name.as_ref() == Some(&name.name));
        match locks.of.iter().find(|name| !is_known(name)) {
            Some(ast::Ident { name, position }) => {
                let message = format!("relation \"{name}\" in FOR UPDATE clause not found in FROM clause");
                Err(error!(UNDEFINED_TABLE, "{message}").at(*position))
            }
            None => Ok(()),
        }
    }

    pub(super) fn lock(&mut self, mut plan: Plan) -> Result<Plan> {
        let Some(Locks { targets, conditions, .. }) = self.level().locks.take() else { return Ok(plan) };
        for target in targets {
            let recheck = self.recheck(&target, &conditions)?;
            plan = target.modify(plan, recheck, Action::Lock);
        }
        Ok(plan)
    }
}
