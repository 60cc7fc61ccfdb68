//! What a function may do while a live view calls it. The survey cannot see SQL that is built as the function runs, so
//! each piece is tested again when it is planned.

use std::sync::Arc;

use weir_exec::Tables;
use weir_functions::{FunctionRef, Volatility};
use weir_plan::{Expr, ObjectId, Plan, Reach, Statement};
use weir_storage::{IndexId, Position, TableId};
use weir_types::{Error, Result, Type};

use crate::session::{Compiled, Session};

pub struct Confinement {
    pub(super) reach: Arc<Reach>,
    /// Those that the call at hand may read.
    pub(super) tables: Vec<(ObjectId, weir_storage::Table)>,
}

/// Is given a function, its arguments and the type of its result.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&FunctionRef, &[Expr], Type);

impl Session {
    /// Readies a lookup: the catalog as it is now, and the tables as they were at a commit.
    pub(super) fn look_at(&mut self, position: Position, view: ObjectId) -> Result<()> {
        loop {
            if self.context.home.catalog.version() != self.base_version {
                self.reload_catalog();
                self.context.definer = Some(self.context.catalog.owner(view));
            }
            let (catalog, store) = (&self.context.catalog, &self.shared.store);
            let Some(confinement) = &mut self.confinement else { return Ok(()) };
            let tables = confinement.reach.lookups.iter().filter_map(|id| catalog.relation(*id)).map(|it| &it.table);
            let handles = tables.map(|table| {
                let stored = store.table(TableId(table.id.0))?;
                table.indexes.iter().all(|index| stored.has_index(IndexId(index.id.0))).then_some((table.id, stored))
            });
            if let Some(handles) = handles.collect() {
                confinement.tables = handles;
                break;
            }
            // A commit drops something from storage just before it does from the catalog.
            store.settled();
            self.context.interrupt.check()?;
        }
        let snapshot = self.shared.store.snapshot_behind(position);
        self.storage().read_at(snapshot);
        Ok(())
    }

    pub fn check_confined_call(&self, function: ObjectId) -> Result<()> {
        let Some(confinement) = &self.confinement else { return Ok(()) };
        match self.context.catalog.routine(function) {
            Some(routine) if !confinement.reach.objects.contains(&function) => {
                Err(unforeseen(format_args!("calls {}", routine.name)))
            }
            _ => Ok(()),
        }
    }

    pub fn check_confined_command(&self, command: &str) -> Result<()> {
        if self.confinement.is_some() { Err(refusal(format_args!("runs {command}"))) } else { Ok(()) }
    }

    pub fn check_confined_expr(&self, expr: &Expr) -> Result<()> {
        if self.confinement.is_some() { check_repeatable(|visit| calls_in_expr(expr, visit)) } else { Ok(()) }
    }

    pub fn check_confined_statement(&self, statement: &Statement) -> Result<()> {
        if self.confinement.is_none() {
            return Ok(());
        }
        check_only_reads(statement)?;
        statement.uses.iter().try_for_each(|id| self.check_confined_call(*id))
    }
}

impl Confinement {
    /// Stands in for locking them.
    pub fn tables_of(&self, plan: &Compiled) -> Result<Tables> {
        let mut tables = Tables::default();
        for table in plan.tables() {
            let stored = self.tables.iter().find(|(id, _)| *id == table.id);
            let (id, stored) = stored.ok_or_else(|| unforeseen(format_args!("reads \"{}\"", table.name)))?;
            tables.add(*id, stored.clone());
        }
        Ok(tables)
    }
}

pub(super) fn check_only_reads(statement: &Statement) -> Result<()> {
    match () {
        () if statement.plan.writes() => Err(refusal("writes")),
        () if statement.is_remote => Err(refusal("reads a remote table")),
        () if statement.locking.is_some() => Err(refusal("locks rows")),
        () if statement.called.is_some() => Err(refusal("calls a procedure")),
        () => check_repeatable(|visit| calls_in_plan(&statement.plan, visit)),
    }
}

pub(super) fn check_repeatable(calls: impl FnOnce(Visit<'_>)) -> Result<()> {
    let mut found = None;
    calls(&mut |function, _, _| {
        if function.routine().is_none() && function.volatility > Volatility::Zoned {
            found = found.or(Some(function.name));
        }
    });
    let Some(name) = found else { return Ok(()) };
    Err(refusal(format_args!("calls {name}")).with_detail("Its result can change while the view's inputs do not."))
}

pub(super) fn calls_in_plan(plan: &Plan, visit: Visit<'_>) {
    match plan {
        Plan::Functions { calls, .. } => {
            for call in calls {
                visit(&call.function, &call.arguments, call.columns.first().map_or(Type::Void, |it| it.ty));
            }
        }
        Plan::Aggregate { aggregates, .. } | Plan::GroupingSets { aggregates, .. } => {
            aggregates.iter().for_each(|(column, call)| visit(&call.function, &call.arguments, column.ty));
        }
        Plan::Window(window) => {
            window.calls.iter().for_each(|(column, call)| visit(&call.function, &call.arguments, column.ty));
        }
        _ => {}
    }
    plan.for_each_expr(&mut |expr| calls_in_expr(expr, visit));
    plan.for_each_input(&mut |input| calls_in_plan(input, visit));
}

pub(super) fn calls_in_expr(expr: &Expr, visit: Visit<'_>) {
    match expr {
        Expr::Call { function, arguments, ty } => visit(function, arguments, *ty),
        Expr::Subquery(subquery) => calls_in_plan(&subquery.plan, visit),
        _ => {}
    }
    expr.for_each_child(&mut |child| calls_in_expr(child, visit));
}

pub(super) fn refusal(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("a function that {what} in a live view"))
}

fn unforeseen(what: impl std::fmt::Display) -> Error {
    refusal(what).with_detail("Its text did not name that when the view was made.")
}
