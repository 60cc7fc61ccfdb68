//! Drops the columns that nothing reads, and the projections and left joins that then add nothing.
//!
//! Ids are unique, so one set of those that are read serves the whole tree. Each node is visited after all that may
//! read its columns: those above it, the right side of its join, the body of its `With`.

use crate::binder::Tuning;
use crate::plan::passes_through;
use crate::{Branch, ColumnSet, Expr, IndexKey, Join, JoinKind, Plan, SetOperator, SubqueryKind};

pub fn prune(plan: &mut Plan, wanted: &ColumnSet, tuning: Tuning) {
    Pruner { read: wanted.clone(), tuning }.plan(plan);
}

struct Pruner {
    read: ColumnSet,
    tuning: Tuning,
}

impl Pruner {
    fn plan(&mut self, plan: &mut Plan) {
        self.drop_unread(plan);
        plan.for_each_expr_mut(&mut |expr| self.expr(expr));
        match plan {
            Plan::Scan(scan) => {
                scan.columns.retain(|(_, column)| self.read.contains(&column.id));
                scan.row_id.take_if(|column| !self.read.contains(&column.id));
            }
            Plan::Modify(modify) => {
                modify.old.retain(|(_, column)| self.read.contains(&column.id));
                self.read.insert(modify.row_id.id);
            }
            Plan::Sort { keys, .. } => self.read.extend(keys.iter().map(|key| key.column.id)),
            Plan::DistinctOn { keys, .. } | Plan::LimitWithTies { keys, .. } => {
                self.read.extend(keys.iter().map(|key| key.id));
            }
            Plan::Window(window) => {
                self.read.extend(window.partition.iter().map(|key| key.id));
                self.read.extend(window.order.iter().map(|key| key.column.id));
            }
            Plan::TimeWindows(windows) => {
                self.read.extend(windows.partition.iter().chain([&windows.time]).map(|it| it.id))
            }
            Plan::Merge(merge) => {
                merge.old.retain(|(_, column)| self.read.contains(&column.id));
                self.read.insert(merge.row_id.id);
                for clause in &merge.clauses {
                    if let crate::MergeAction::Insert(row) = &clause.action {
                        self.branch(row);
                    }
                }
            }
            Plan::CteScan(scan) => self.read.extend(&scan.depends_on),
            Plan::SetOperation { inputs, .. } => inputs.iter().for_each(|input| self.branch(input)),
            Plan::Relational(call) => call.inputs.iter().for_each(|input| self.branch(input)),
            Plan::With { definition: branch, .. } | Plan::Insert { input: branch, .. } => self.branch(branch),
            Plan::Recursive { anchor, step, .. } => [anchor, step].into_iter().for_each(|branch| self.branch(branch)),
            _ => {}
        }
        let mut inputs = Vec::new();
        plan.for_each_input_mut(&mut |input| inputs.push(input));
        inputs.into_iter().rev().for_each(|input| self.plan(input));
        if let Plan::Project { input, columns } = plan
            && columns.iter().all(passes_through)
        {
            *plan = input.take();
        }
    }

    fn drop_unread(&self, plan: &mut Plan) {
        match plan {
            Plan::Project { columns, .. } => {
                columns.retain(|(column, expr)| self.read.contains(&column.id) || expr.is_volatile());
            }
            Plan::Join(join) if self.tuning == Tuning::ToData && self.is_idle(join) => {
                *plan = join.left.take();
                self.drop_unread(plan);
            }
            Plan::Window(window) => {
                window.calls.retain(|(column, call)| {
                    self.read.contains(&column.id) || call.arguments.iter().any(Expr::is_volatile)
                });
                if window.calls.is_empty() {
                    *plan = window.input.take();
                    self.drop_unread(plan);
                }
            }
            Plan::Aggregate { aggregates, .. } | Plan::GroupingSets { aggregates, .. } => {
                aggregates.retain(|(column, call)| {
                    self.read.contains(&column.id) || call.arguments.iter().any(Expr::is_volatile)
                })
            }
            Plan::SetOperation { op: SetOperator::UnionAll, inputs, columns } => {
                let kept: Vec<bool> = columns.iter().map(|column| self.read.contains(&column.id)).collect();
                for list in inputs.iter_mut().map(|input| &mut input.columns).chain([columns]) {
                    let mut kept = kept.iter();
                    list.retain(|_| kept.next() == Some(&true));
                }
            }
            _ => {}
        }
    }

    /// Whether it is a left join on a unique key, of a table that nothing above it reads.
    fn is_idle(&self, join: &Join) -> bool {
        let (JoinKind::Left, Plan::Scan(scan)) = (join.kind, &*join.right) else { return false };
        let is_matched = |key: &IndexKey| {
            key.column().is_some() && join.keys.iter().any(|(_, right)| scan.position_of(right) == key.column())
        };
        let mut indexes = scan.table.indexes.iter().filter(|index| index.is_unique() && index.predicate.is_none());
        !scan.events
            && join.right.output().iter().all(|column| !self.read.contains(&column.id))
            && !join.predicates.iter().any(Expr::is_volatile)
            && indexes.any(|index| !index.timing.is_deferrable() && index.keys.iter().all(is_matched))
    }

    fn branch(&mut self, branch: &Branch) {
        self.read.extend(branch.columns.iter().map(|column| column.id));
    }

    fn expr(&mut self, expr: &mut Expr) {
        expr.for_each_child_mut(&mut |child| self.expr(child));
        match expr {
            Expr::Column(column) => self.read.extend([column.id]),
            Expr::Subquery(subquery) => {
                if let SubqueryKind::Scalar(column) | SubqueryKind::Array(column) = subquery.kind {
                    self.read.insert(column.id);
                }
                self.plan(&mut subquery.plan);
            }
            _ => {}
        }
    }
}
