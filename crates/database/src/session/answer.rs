//! Decides, for each run of a statement that repeats a live view's query, whether it reads the view or the tables.
//!
//! The statement is compiled both ways, and locks and needs rights on only what it names. The choice is made once it
//! has its snapshot, so nothing that happens to the view can change its outcome.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use weir_exec::{Cursor, Program, Tables, estimated_work};
use weir_plan::{ObjectId, Statement, Table};
use weir_storage::{Access, IndexId, Snapshot, StandIn, TableId};
use weir_types::{Result, Value};

use super::planning::is_resized;
use super::{Compiled, Session};
use crate::catalog::{Change, Object};

/// The tables are read instead if their indexes make that this many times cheaper, give or take the slack.
const FAR_CHEAPER: f64 = 4.0;
/// In rows scanned. Estimates of joins and groupings are rough, and a small view is quick to read in any case.
const SLACK: f64 = 10_000.0;
const SLACK_OF_ONE_SCAN: f64 = 1000.0;
/// A statement waits this long for a view that is behind, and then as long as the tables are likely to take.
const LEAST_PATIENCE: Duration = Duration::from_millis(200);
const SECONDS_PER_ROW: f64 = 50e-9;
const MOST_SECONDS: f64 = 60.0;

/// A statement's program over live views.
pub struct Answer {
    program: Program,
    /// Each with the number of rows that it was planned for.
    views: Vec<(Arc<Table>, f64)>,
    patience: Duration,
    /// The last position that a run has waited for in vain. None waits again until the views have passed it.
    missed: AtomicU64,
    /// For `EXPLAIN`: whether a run has chosen it.
    is_chosen: AtomicBool,
}

/// The views that one run reads. With none, it reads the tables.
#[derive(Default)]
pub struct Route(Vec<(ObjectId, weir_storage::Table)>);

impl Answer {
    /// `None` unless the statement has a plan over views that is worth having.
    pub fn compile(statement: &Statement, compile: impl Fn(&Statement) -> Result<Program>) -> Result<Option<Answer>> {
        let Some(answer) = &statement.answer else { return Ok(None) };
        let (work, slack) =
            (estimated_work(&statement.plan), if answer.spares_much { SLACK } else { SLACK_OF_ONE_SCAN });
        if estimated_work(&answer.plan) > work * FAR_CHEAPER + slack {
            return Ok(None);
        }
        Ok(Some(Answer {
            program: compile(&Statement { plan: answer.plan.clone(), ..statement.clone() })?,
            views: answer.views.clone(),
            patience: LEAST_PATIENCE + Duration::from_secs_f64((work * SECONDS_PER_ROW).min(MOST_SECONDS)),
            missed: AtomicU64::new(0),
            is_chosen: AtomicBool::new(false),
        }))
    }
}

impl Session {
    /// Starts a run, over the views if they can serve it.
    #[inline]
    pub fn open_at(&mut self, plan: &Compiled, tables: Tables, at: Snapshot, values: Vec<Value>) -> Result<Cursor> {
        Ok(self.route(plan, &at)?.open(plan, tables, at, values))
    }

    #[inline]
    pub fn route(&mut self, plan: &Compiled, snapshot: &Snapshot) -> Result<Route> {
        match &plan.answer {
            Some(answer) if !self.has_redefined() => self.route_over_views(plan, answer, snapshot),
            _ => Ok(Route::default()),
        }
    }

    /// Makes the choice that a run would make, once the views had caught up.
    pub fn foresee_route(&mut self, plan: &Compiled) -> Result<()> {
        let Some(answer) = plan.answer.as_ref().filter(|_| !self.has_redefined()) else { return Ok(()) };
        let snapshot = self.snapshot(Access::Read);
        for (view, _) in &answer.views {
            if matches!(self.stand_in(view, &snapshot, Duration::ZERO)?, StandIn::Unfit) {
                return Ok(());
            }
        }
        answer.is_chosen.store(true, Relaxed);
        Ok(())
    }

    fn route_over_views(&mut self, plan: &Compiled, answer: &Answer, snapshot: &Snapshot) -> Result<Route> {
        let mut views = Vec::new();
        for (view, planned) in &answer.views {
            let missed = answer.missed.load(Relaxed);
            let progress = || self.shared.store.table(TableId(view.id.0))?.progress();
            let is_far_behind = missed > 0 && progress().is_some_and(|progress| progress.position.0 < missed);
            match self.stand_in(view, snapshot, if is_far_behind { Duration::ZERO } else { answer.patience })? {
                StandIn::Ready(table) => {
                    if is_resized(table.rows(), *planned) {
                        plan.retire();
                    }
                    views.push((view.id, table));
                }
                StandIn::Behind => {
                    answer.missed.fetch_max(snapshot.position().0, Relaxed);
                    return Ok(Route::default());
                }
                StandIn::Unfit => return Ok(Route::default()),
            }
        }
        if !answer.is_chosen.load(Relaxed) {
            answer.is_chosen.store(true, Relaxed);
        }
        Ok(Route(views))
    }

    fn stand_in(&mut self, view: &Table, snapshot: &Snapshot, patience: Duration) -> Result<StandIn> {
        let indexes = view.indexes.iter().map(|index| IndexId(index.id.0));
        self.storage().stand_in(TableId(view.id.0), indexes, snapshot, patience)
    }

    /// A view's rows follow the committed functions and types.
    fn has_redefined(&self) -> bool {
        self.work.changes.iter().any(|change| matches!(change, Change::Put(Object::Function(_) | Object::Type(_))))
    }
}

impl Route {
    #[inline]
    pub fn open(&self, plan: &Compiled, mut tables: Tables, snapshot: Snapshot, values: Vec<Value>) -> Cursor {
        let Some(answer) = plan.answer.as_ref().filter(|_| !self.0.is_empty()) else {
            return plan.program.open(tables, snapshot, values);
        };
        self.0.iter().for_each(|(id, view)| tables.add(*id, view.clone()));
        answer.program.open(tables, snapshot, values)
    }
}

impl Compiled {
    /// The program that `EXPLAIN` is to show.
    pub fn explained(&self) -> &Program {
        self.answer.as_ref().filter(|answer| answer.is_chosen.load(Relaxed)).map_or(&self.program, |it| &it.program)
    }
}
