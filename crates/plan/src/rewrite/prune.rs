//! Drops the columns that nothing reads, and the projections that then compute nothing.
//!
//! Ids are unique, so one set of those that are read serves the whole tree. Each node is visited after all that may
//! read its columns: those above it, the right side of its join, the body of its `With`.

use crate::plan::passes_through;
use crate::{Branch, ColumnSet, Expr, Plan, SetOperator, SubqueryKind};

pub fn prune(plan: &mut Plan, wanted: &ColumnSet) {
    Pruner { read: wanted.clone() }.plan(plan);
}

struct Pruner {
    read: ColumnSet,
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
