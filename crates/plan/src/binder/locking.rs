//! `FOR UPDATE`, `FOR SHARE` and their weaker forms.

use weir_parser::ast::{self, Distinct, LockStrength, LockWait};
use weir_types::{Result, error};

use super::Binder;
use super::modify::Target;
use crate::{Action, Expr, Modify, Plan};

pub(super) type RowLock = (LockStrength, LockWait);

/// What a query with a locking clause gathers from its `FROM` and `WHERE`.
pub(super) struct Locks<'a> {
    clauses: &'a [ast::LockingClause],
    /// What an enclosing query asks of all the relations here.
    inherited: Option<RowLock>,
    pub targets: Vec<(Target, RowLock)>,
    /// One for each relation that is locked, subqueries included.
    taken: Vec<LockStrength>,
    /// What a row that has changed must still satisfy.
    conditions: Vec<Expr>,
}

impl<'a> Binder<'a> {
    pub(super) fn expect_locks(&mut self, query: &'a ast::Query, inherited: Option<RowLock>) {
        let clauses = &query.locking[..];
        let locks = || Locks { clauses, inherited, targets: Vec::new(), taken: Vec::new(), conditions: Vec::new() };
        self.level().locks = (inherited.is_some() || !clauses.is_empty()).then(locks);
    }

    /// How the relation that is being added under this name is to be locked. It is counted if it is.
    pub(super) fn locks(&mut self, name: &str) -> Option<RowLock> {
        let locks = self.level().locks.as_mut()?;
        let applies = |clause: &&ast::LockingClause| clause.of.is_empty() || clause.of.iter().any(|of| of.name == name);
        let asked = locks.clauses.iter().filter(applies).map(|clause| (clause.strength, clause.wait));
        let lock = asked.chain(locks.inherited).reduce(|one, other| (one.0.max(other.0), one.1.max(other.1)))?;
        locks.taken.push(lock.0);
        Some(lock)
    }

    /// Fails if a clause names a relation that has no rows to lock, and is `what` instead.
    pub(super) fn check_not_locked(&mut self, name: &str, what: &str) -> Result<()> {
        for clause in self.level().locks.iter().flat_map(|locks| locks.clauses) {
            if let Some(named) = clause.of.iter().find(|of| of.name == name) {
                let error = error!(FEATURE_NOT_SUPPORTED, "{} cannot be applied to {what}", clause.strength.clause());
                return Err(error.at(named.position));
            }
        }
        Ok(())
    }

    pub(super) fn lock_count(&mut self) -> usize {
        self.level().locks.as_ref().map_or(0, |locks| locks.taken.len())
    }

    /// The lock that came after that many others, if one has.
    pub(super) fn lock_taken(&mut self, count: usize) -> Option<LockStrength> {
        self.level().locks.as_ref()?.taken.get(count).copied()
    }

    pub(super) fn recheck_after_locking(&mut self, terms: &[Expr]) {
        if let Some(locks) = &mut self.level().locks {
            locks.conditions.extend_from_slice(terms);
        }
    }

    /// For terms that keep the others from seeing a row.
    pub(super) fn recheck_first_after_locking(&mut self, terms: &[Expr]) {
        if let Some(locks) = &mut self.level().locks {
            locks.conditions.splice(0..0, terms.iter().cloned());
        }
    }

    /// Moves the locks at the top of a subquery's plan to this query, which takes them only on the rows that it gives.
    pub(super) fn take_over_locks(&mut self, mut plan: Plan) -> Plan {
        let Some(locks) = &mut self.level().locks else { return plan };
        let first = locks.targets.len();
        loop {
            match plan {
                Plan::Modify(modify) if let Action::Lock(strength, wait) = modify.action => {
                    let Modify { input, table, row_id, old, recheck, .. } = *modify;
                    locks.targets.insert(first, (Target { table, row_id, old }, (strength, wait)));
                    locks.conditions.extend(recheck);
                    plan = input;
                }
                _ => return plan,
            }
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
            ("window functions", !level.windows.is_empty()),
            ("set-returning functions in the target list", !level.sets.is_empty()),
        ];
        let strength = locks.clauses.first().map(|clause| clause.strength).or(locks.inherited.map(|lock| lock.0));
        if let Some(((obstacle, _), strength)) = obstacles.iter().find(|(_, present)| *present).zip(strength) {
            let error = error!(FEATURE_NOT_SUPPORTED, "{} is not allowed with {obstacle}", strength.clause());
            return Err(error.at(position));
        }
        let is_known = |name: &ast::Ident| level.relations.iter().any(|known| known.name.as_ref() == Some(&name.name));
        for clause in locks.clauses {
            if let Some(ast::Ident { name, position }) = clause.of.iter().find(|name| !is_known(name)) {
                let message =
                    format!("relation \"{name}\" in {} clause not found in FROM clause", clause.strength.clause());
                return Err(error!(UNDEFINED_TABLE, "{message}").at(*position));
            }
        }
        Ok(())
    }

    pub(super) fn lock(&mut self, mut plan: Plan) -> Result<Plan> {
        let Some(Locks { targets, conditions, .. }) = self.level().locks.take() else { return Ok(plan) };
        for (target, (strength, wait)) in targets {
            self.found.locking = self.found.locking.max(Some(strength));
            let recheck = self.recheck(&target, &conditions)?;
            plan = target.modify(plan, recheck, Action::Lock(strength, wait));
        }
        Ok(plan)
    }
}
