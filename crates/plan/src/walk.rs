//! Walks over a plan's inputs, expressions and columns, and the properties that follow from them.

use weir_functions::Volatility;
use weir_types::Type;

use crate::ids::Usage;
use crate::plan::passes_through;
use crate::{Action, Column, ColumnSet, ConflictUpdate, Expr, JoinKind, Plan, Subquery};
use crate::{FrameBound, FrameUnit, MergeAction, WindowCall};

impl Plan {
    /// The columns of this node's rows.
    pub fn output(&self) -> Vec<Column> {
        match self {
            Plan::Filter { input, .. }
            | Plan::DistinctOn { input, .. }
            | Plan::Sort { input, .. }
            | Plan::Limit { input, .. }
            | Plan::LimitWithTies { input, .. }
            | Plan::With { body: input, .. } => input.output(),
            Plan::Window(window) => window.input.output().into_iter().chain(self.defined()).collect(),
            Plan::TimeWindows(windows) => windows.input.output().into_iter().chain(self.defined()).collect(),
            Plan::Project { columns, .. } => columns.iter().map(|(column, _)| *column).collect(),
            Plan::Join(join) => {
                let mut columns = join.left.output();
                if !matches!(join.kind, JoinKind::Semi | JoinKind::Anti) {
                    columns.extend(join.right.output());
                }
                columns
            }
            Plan::Insert { input, .. } => self.conflict_update().map_or(&input.columns, |it| &it.stored).clone(),
            Plan::Modify(modify) => modify.input.output().into_iter().chain(self.defined()).collect(),
            Plan::RemoteWrite(write) => write.input.output().into_iter().chain(self.defined()).collect(),
            _ => self.defined(),
        }
    }

    /// The columns that this node itself gives their values.
    pub fn defined(&self) -> Vec<Column> {
        match self {
            Plan::Scan(scan) => scan.columns.iter().map(|(_, column)| *column).chain(scan.row_id).collect(),
            Plan::Values { columns, .. } | Plan::SetOperation { columns, .. } | Plan::Recursive { columns, .. } => {
                columns.clone()
            }
            Plan::CteScan(scan) => scan.columns.clone(),
            Plan::Relational(call) => call.columns.clone(),
            Plan::RemoteRead(read) => read.columns.clone(),
            Plan::RemoteWrite(write) => write.returned.clone(),
            Plan::Functions { calls, ordinality } => {
                calls.iter().flat_map(|call| &call.columns).copied().chain(*ordinality).collect()
            }
            Plan::Project { columns, .. } => {
                columns.iter().filter(|entry| !passes_through(entry)).map(|(column, _)| *column).collect()
            }
            Plan::Aggregate { groups, aggregates, .. } => {
                groups.iter().map(|(column, _)| *column).chain(aggregates.iter().map(|(column, _)| *column)).collect()
            }
            Plan::GroupingSets { groups, aggregates, masks, .. } => {
                let results =
                    aggregates.iter().map(|(column, _)| *column).chain(masks.iter().map(|(column, _)| *column));
                groups.iter().map(|(column, _)| *column).chain(results).collect()
            }
            Plan::Window(window) => window.calls.iter().map(|(column, _)| *column).collect(),
            Plan::TimeWindows(windows) => vec![windows.start, windows.end],
            Plan::Modify(modify) => match &modify.action {
                Action::Update(changes) => changes.iter().map(|(_, column, _)| *column).collect(),
                Action::Delete | Action::Lock(..) => Vec::new(),
            },
            Plan::Insert { .. } => {
                self.conflict_update().iter().flat_map(|it| it.existing.iter().chain(&it.stored)).copied().collect()
            }
            Plan::Filter { .. }
            | Plan::Join(_)
            | Plan::DistinctOn { .. }
            | Plan::Sort { .. }
            | Plan::Limit { .. }
            | Plan::LimitWithTies { .. }
            | Plan::Merge(_)
            | Plan::With { .. } => Vec::new(),
        }
    }

    fn conflict_update(&self) -> Option<&ConflictUpdate> {
        let Plan::Insert { on_conflict, .. } = self else { return None };
        on_conflict.as_ref()?.update.as_ref()
    }

    /// The columns of enclosing rows that the plan reads.
    pub fn free_columns(&self) -> ColumnSet {
        let mut usage = Usage::default();
        usage.add_plan(self);
        usage.free()
    }

    /// That of the least predictable part. Writing and locking are volatile.
    pub fn volatility(&self) -> Volatility {
        let mut most = match self {
            Plan::Insert { .. } | Plan::Modify(_) | Plan::Merge(_) | Plan::RemoteWrite(_) => {
                return Volatility::Volatile;
            }
            Plan::Relational(call) => Some(call.function.volatility),
            Plan::RemoteRead(_) => Some(Volatility::Stable),
            Plan::Functions { calls, .. } => calls.iter().map(|call| call.function.volatility).max(),
            Plan::Aggregate { aggregates, .. } | Plan::GroupingSets { aggregates, .. } => {
                aggregates.iter().map(|(_, call)| call.function.volatility).max()
            }
            Plan::Window(window) => {
                // A frame's offset of a day is not always 24 hours.
                let is_in_zone = window.order.first().is_some_and(|key| key.column.ty.base() == Type::TIMESTAMPTZ);
                let has_offset = |call: &WindowCall| call.frame.map(|_, _| Err::<(), ()>(())).is_err();
                let of_call = |call: &WindowCall| match call.frame.unit {
                    FrameUnit::Range if is_in_zone && has_offset(call) => {
                        call.function.volatility.max(Volatility::Zoned)
                    }
                    _ => call.function.volatility,
                };
                window.calls.iter().map(|(_, call)| of_call(call)).max()
            }
            _ => None,
        }
        .unwrap_or(Volatility::Immutable);
        self.for_each_expr(&mut |expr| most = most.max(expr.volatility()));
        self.for_each_input(&mut |input| most = most.max(input.volatility()));
        most
    }

    /// Whether the plan inserts, updates or deletes. Locking rows is not writing.
    pub fn writes(&self) -> bool {
        self.contains(&|plan| match plan {
            Plan::Insert { .. } | Plan::Merge(_) | Plan::RemoteWrite(_) => true,
            Plan::Modify(modify) => !matches!(modify.action, Action::Lock(..)),
            _ => false,
        })
    }

    /// Whether `test` holds of this node or one beneath it, not counting the plans of subqueries.
    pub fn contains(&self, test: &impl Fn(&Plan) -> bool) -> bool {
        let mut found = test(self);
        self.for_each_input(&mut |input| found = found || input.contains(test));
        found
    }

    pub fn output_ids(&self) -> ColumnSet {
        self.output().iter().map(|column| column.id).collect()
    }

    /// Visits this node's inputs and the plans of its subqueries.
    pub fn for_each_subplan_mut(&mut self, visit: &mut dyn FnMut(&mut Plan)) {
        self.for_each_input_mut(&mut |input| visit(input));
        self.for_each_expr_mut(&mut |expr| expr.for_each_subquery_mut(&mut |subquery| visit(&mut subquery.plan)));
    }
}

impl Expr {
    /// Whether it calls a user's function that runs statements, in its subqueries too.
    pub fn reaches_routine(&self) -> bool {
        let in_node = |plan: &Plan| {
            let mut found =
                matches!(plan, Plan::Functions { calls, .. } if calls.iter().any(|it| it.function.routine().is_some()));
            plan.for_each_expr(&mut |expr| found = found || expr.reaches_routine());
            found
        };
        self.contains(&|expr| expr.calls_routine() || matches!(expr, Expr::Subquery(it) if it.plan.contains(&in_node)))
    }

    /// Visits the subqueries in this expression, but not those in their plans.
    pub fn for_each_subquery_mut(&mut self, visit: &mut dyn FnMut(&mut Subquery)) {
        if let Expr::Subquery(subquery) = self {
            visit(subquery);
        }
        self.for_each_child_mut(&mut |child| child.for_each_subquery_mut(visit));
    }
}

/// Defines the shared and the mutable walks from one list.
macro_rules! walks {
    ($inputs:ident, $exprs:ident, $($mutable:tt)?) => {
        /// Visits the plans directly beneath this one. Those of subqueries are not among them.
        pub fn $inputs<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Plan)) {
            match self {
                Plan::Scan(_) | Plan::Values { .. } | Plan::Functions { .. } | Plan::CteScan(_) => {}
                Plan::RemoteRead(_) => {}
                Plan::RemoteWrite(write) => visit(&$($mutable)? write.input),
                Plan::Filter { input, .. }
                | Plan::Project { input, .. }
                | Plan::Aggregate { input, .. }
                | Plan::DistinctOn { input, .. }
                | Plan::Sort { input, .. }
                | Plan::GroupingSets { input, .. }
                | Plan::LimitWithTies { input, .. }
                | Plan::Limit { input, .. } => visit(input),
                Plan::Window(window) => visit(&$($mutable)? window.input),
                Plan::TimeWindows(windows) => visit(&$($mutable)? windows.input),
                Plan::Merge(merge) => {
                    let merge = &$($mutable)? **merge;
                    visit(&$($mutable)? merge.input);
                    for clause in &$($mutable)? merge.clauses {
                        if let MergeAction::Insert(row) = &$($mutable)? clause.action {
                            visit(&$($mutable)? row.plan);
                        }
                    }
                }
                Plan::Join(join) => {
                    visit(&$($mutable)? join.left);
                    visit(&$($mutable)? join.right);
                }
                Plan::SetOperation { inputs, .. } => {
                    for input in inputs {
                        visit(&$($mutable)? input.plan);
                    }
                }
                Plan::Relational(call) => {
                    for input in &$($mutable)? call.inputs {
                        visit(&$($mutable)? input.plan);
                    }
                }
                Plan::With { definition, body, .. } => {
                    visit(&$($mutable)? definition.plan);
                    visit(body);
                }
                Plan::Recursive { anchor, step, .. } => {
                    visit(&$($mutable)? anchor.plan);
                    visit(&$($mutable)? step.plan);
                }
                Plan::Insert { input, .. } => visit(&$($mutable)? input.plan),
                Plan::Modify(modify) => visit(&$($mutable)? modify.input),
            }
        }

        /// Visits this node's own expressions.
        pub fn $exprs<'a>(&'a $($mutable)? self, visit: &mut dyn FnMut(&'a $($mutable)? Expr)) {
            match self {
                Plan::Scan(scan) => (&$($mutable)? scan.filter).into_iter().for_each(visit),
                Plan::Values { rows, .. } => rows.into_iter().flatten().for_each(visit),
                Plan::Relational(call) => (&$($mutable)? call.arguments).into_iter().for_each(visit),
                Plan::RemoteRead(read) => (&$($mutable)? read.request.arguments).into_iter().for_each(visit),
                Plan::RemoteWrite(write) => {
                    let write = &$($mutable)? **write;
                    (&$($mutable)? write.request.arguments).into_iter().for_each(&mut *visit);
                    for clause in &$($mutable)? write.clauses {
                        (&$($mutable)? clause.condition).into_iter().for_each(&mut *visit);
                        (&$($mutable)? clause.values).into_iter().flatten().for_each(&mut *visit);
                    }
                }
                Plan::Functions { calls, .. } => {
                    calls.into_iter().flat_map(|call| &$($mutable)? call.arguments).for_each(visit)
                }
                Plan::Filter { predicates, .. } => predicates.into_iter().for_each(visit),
                Plan::Project { columns, .. } => columns.into_iter().for_each(|(_, expr)| visit(expr)),
                Plan::Join(join) => {
                    for (left, right) in &$($mutable)? join.keys {
                        visit(left);
                        visit(right);
                    }
                    (&$($mutable)? join.predicates).into_iter().for_each(visit);
                }
                Plan::Aggregate { groups, aggregates, .. } | Plan::GroupingSets { groups, aggregates, .. } => {
                    groups.into_iter().for_each(|(_, expr)| visit(expr));
                    for (_, call) in aggregates {
                        (&$($mutable)? call.arguments).into_iter().for_each(&mut *visit);
                        (&$($mutable)? call.filter).into_iter().for_each(&mut *visit);
                        (&$($mutable)? call.order_by).into_iter().for_each(|(expr, _)| visit(expr));
                    }
                }
                Plan::Limit { limit, offset, .. } => limit.into_iter().chain(offset).for_each(visit),
                Plan::LimitWithTies { limit, offset, .. } => [limit].into_iter().chain(offset).for_each(visit),
                Plan::TimeWindows(windows) => {
                    let windows = &$($mutable)? **windows;
                    (&$($mutable)? windows.arguments).into_iter().chain(&$($mutable)? windows.closed_by).for_each(visit)
                }
                Plan::Window(window) => {
                    for (_, call) in &$($mutable)? window.calls {
                        (&$($mutable)? call.arguments).into_iter().for_each(&mut *visit);
                        (&$($mutable)? call.filter).into_iter().for_each(&mut *visit);
                        for bound in [&$($mutable)? call.frame.start, &$($mutable)? call.frame.end] {
                            if let FrameBound::Preceding(offset) | FrameBound::Following(offset) = bound {
                                visit(offset);
                            }
                        }
                    }
                }
                Plan::Merge(merge) => {
                    let merge = &$($mutable)? **merge;
                    (&$($mutable)? merge.recheck).into_iter().for_each(&mut *visit);
                    for clause in &$($mutable)? merge.clauses {
                        (&$($mutable)? clause.condition).into_iter().for_each(&mut *visit);
                        if let MergeAction::Update(changes) = &$($mutable)? clause.action {
                            changes.into_iter().for_each(|(_, expr)| visit(expr));
                        }
                    }
                }
                Plan::Modify(modify) => {
                    let modify = &$($mutable)? **modify;
                    (&$($mutable)? modify.recheck).into_iter().for_each(&mut *visit);
                    if let Action::Update(changes) = &$($mutable)? modify.action {
                        changes.into_iter().for_each(|(_, _, expr)| visit(expr));
                    }
                }
                Plan::Insert { on_conflict: Some(conflict), .. } => {
                    if let Some(update) = &$($mutable)? conflict.update {
                        (&$($mutable)? update.filter).into_iter().for_each(&mut *visit);
                        (&$($mutable)? update.changes).into_iter().for_each(|(_, expr)| visit(expr));
                    }
                }
                Plan::DistinctOn { .. }
                | Plan::Sort { .. }
                | Plan::SetOperation { .. }
                | Plan::With { .. }
                | Plan::CteScan(_)
                | Plan::Recursive { .. }
                | Plan::Insert { .. } => {}
            }
        }
    };
}

impl Plan {
    walks!(for_each_input, for_each_expr,);
    walks!(for_each_input_mut, for_each_expr_mut, mut);
}
