//! Column ids: handing them out, finding which a tree reads and defines, and renaming them.

use std::collections::HashMap;
use std::mem::discriminant;

use weir_types::Type;

use crate::{Action, Column, ColumnId, ColumnSet, Expr, Plan, SubqueryKind};

/// The ids of one statement, each with a name to show.
#[derive(Default)]
pub struct Ids {
    names: Vec<String>,
}

/// The columns that a tree reads and defines. Ids are unique, so its free columns are the difference.
#[derive(Default)]
pub struct Usage {
    read: ColumnSet,
    defined: ColumnSet,
}

impl Ids {
    pub fn fresh(&mut self, name: impl Into<String>, ty: Type) -> Column {
        self.names.push(name.into());
        Column { id: ColumnId(self.names.len() as u32 - 1), ty: ty.plain() }
    }

    /// A new column for the value of `expr`, named after it if it is a column.
    pub fn fresh_for(&mut self, expr: &Expr, otherwise: &str) -> Column {
        let name = expr.as_column().map_or(otherwise, |column| self.name(column.id)).to_owned();
        self.fresh(name, expr.ty())
    }

    pub fn name(&self, id: ColumnId) -> &str {
        &self.names[id.0 as usize]
    }

    pub fn rename(&mut self, id: ColumnId, name: String) {
        self.names[id.0 as usize] = name;
    }

    pub fn count(&self) -> usize {
        self.names.len()
    }

    pub fn from_names(names: Vec<String>) -> Ids {
        Ids { names }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn into_names(self) -> Vec<String> {
        self.names
    }

    /// A copy that may stand in the same plan as the original.
    pub fn copy(&mut self, expr: &Expr) -> Expr {
        renumbered(expr, |id| self.fresh(self.name(id).to_owned(), Type::Void).id)
    }

    /// Likewise for the input of a node, whose own columns keep their ids.
    pub fn copy_beneath(&mut self, mut plan: Plan) -> Plan {
        let (mut usage, mut replaced) = (Usage::default(), HashMap::new());
        plan.for_each_input(&mut |input| usage.add_plan(input));
        plan.for_each_id_mut(&mut |id| {
            if usage.defined.contains(id) {
                *id = *replaced.entry(*id).or_insert_with(|| self.fresh(self.name(*id).to_owned(), Type::Void).id);
            }
        });
        plan
    }
}

impl Usage {
    pub fn add_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::Column(column) => self.read.extend([column.id]),
            Expr::Let { column, .. } | Expr::AnyElement { element: column, .. } => self.defined.extend([column.id]),
            Expr::Subquery(subquery) => self.add_plan(&subquery.plan),
            _ => {}
        }
        expr.for_each_child(&mut |child| self.add_expr(child));
    }

    pub fn add_plan(&mut self, plan: &Plan) {
        self.defined.extend(plan.defined().iter().map(|column| column.id));
        if let Plan::CteScan(scan) = plan {
            self.read.extend(&scan.depends_on);
        }
        plan.for_each_expr(&mut |expr| self.add_expr(expr));
        plan.for_each_input(&mut |input| self.add_plan(input));
    }

    pub fn free(mut self) -> ColumnSet {
        self.read.retain(|id| !self.defined.contains(id));
        self.read
    }
}

impl Expr {
    /// Equality, but for the ids of the columns that each defines. Binding one text twice gives two such expressions.
    pub(crate) fn same_as(&self, other: &Expr) -> bool {
        let canonical = |expr| {
            let mut next = u32::MAX;
            renumbered(expr, |_| {
                next -= 1;
                ColumnId(next)
            })
        };
        self == other
            || (discriminant(self) == discriminant(other)
                && self.defines_columns()
                && other.defines_columns()
                && canonical(self) == canonical(other))
    }

    /// Visits every id in the tree, subqueries included, wherever it is defined or read.
    pub(crate) fn for_each_id_mut(&mut self, visit: &mut dyn FnMut(&mut ColumnId)) {
        match self {
            Expr::Column(column) | Expr::Let { column, .. } | Expr::AnyElement { element: column, .. } => {
                visit(&mut column.id);
            }
            Expr::Subquery(subquery) => {
                subquery.plan.for_each_id_mut(visit);
                if let SubqueryKind::Scalar(column) | SubqueryKind::Array(column) = &mut subquery.kind {
                    visit(&mut column.id);
                }
            }
            _ => {}
        }
        self.for_each_child_mut(&mut |child| child.for_each_id_mut(visit));
    }

    /// Replaces each column for which `replacement` has an expression. It does not enter the plans of subqueries.
    pub fn substitute(&mut self, replacement: &impl Fn(ColumnId) -> Option<Expr>) {
        match self.as_column().and_then(|column| replacement(column.id)) {
            Some(expr) => *self = expr,
            None => self.for_each_child_mut(&mut |child| child.substitute(replacement)),
        }
    }
}

impl Plan {
    pub(crate) fn for_each_id_mut(&mut self, visit: &mut dyn FnMut(&mut ColumnId)) {
        if let Plan::CteScan(scan) = self {
            let mut ids: Vec<ColumnId> = scan.depends_on.iter().copied().collect();
            ids.iter_mut().for_each(&mut *visit);
            scan.depends_on = ids.into_iter().collect();
        }
        self.listed_columns().into_iter().for_each(|column| visit(&mut column.id));
        self.for_each_expr_mut(&mut |expr| expr.for_each_id_mut(visit));
        self.for_each_input_mut(&mut |input| input.for_each_id_mut(visit));
    }

    /// The columns that this node names outside its expressions.
    pub(crate) fn listed_columns(&mut self) -> Vec<&mut Column> {
        match self {
            Plan::Scan(scan) => scan.columns.iter_mut().map(|(_, column)| column).chain(&mut scan.row_id).collect(),
            Plan::Values { columns, .. } | Plan::DistinctOn { keys: columns, .. } => columns.iter_mut().collect(),
            Plan::Functions { calls, ordinality } => {
                calls.iter_mut().flat_map(|call| &mut call.columns).chain(ordinality).collect()
            }
            Plan::Project { columns, .. } => columns.iter_mut().map(|(column, _)| column).collect(),
            Plan::Aggregate { groups, aggregates, .. } => {
                let results = aggregates.iter_mut().map(|(column, _)| column);
                groups.iter_mut().map(|(column, _)| column).chain(results).collect()
            }
            Plan::GroupingSets { groups, aggregates, masks, .. } => {
                let results = aggregates.iter_mut().map(|(column, _)| column);
                let masks = masks.iter_mut().map(|(column, _)| column);
                groups.iter_mut().map(|(column, _)| column).chain(results).chain(masks).collect()
            }
            Plan::Window(window) => {
                let keys = window.partition.iter_mut().chain(window.order.iter_mut().map(|key| &mut key.column));
                keys.chain(window.calls.iter_mut().map(|(column, _)| column)).collect()
            }
            Plan::TimeWindows(windows) => {
                windows.partition.iter_mut().chain([&mut windows.time, &mut windows.start, &mut windows.end]).collect()
            }
            Plan::LimitWithTies { keys, .. } => keys.iter_mut().collect(),
            Plan::Merge(merge) => {
                let mut columns = vec![&mut merge.row_id];
                columns.extend(merge.old.iter_mut().map(|(_, column)| column));
                for clause in &mut merge.clauses {
                    if let crate::MergeAction::Insert(row) = &mut clause.action {
                        columns.extend(&mut row.columns);
                    }
                }
                columns
            }
            Plan::Sort { keys, .. } => keys.iter_mut().map(|key| &mut key.column).collect(),
            Plan::SetOperation { inputs, columns, .. } => {
                inputs.iter_mut().flat_map(|input| &mut input.columns).chain(columns).collect()
            }
            Plan::Relational(call) => {
                call.inputs.iter_mut().flat_map(|input| &mut input.columns).chain(&mut call.columns).collect()
            }
            Plan::With { definition, .. } => definition.columns.iter_mut().collect(),
            Plan::Insert { input, on_conflict, .. } => {
                let update = on_conflict.iter_mut().flat_map(|conflict| &mut conflict.update);
                let own = update.flat_map(|update| update.existing.iter_mut().chain(&mut update.stored));
                input.columns.iter_mut().chain(own).collect()
            }
            Plan::CteScan(scan) => scan.columns.iter_mut().collect(),
            Plan::RemoteRead(read) => read.columns.iter_mut().collect(),
            Plan::RemoteWrite(write) => write.returned.iter_mut().collect(),
            Plan::Recursive { anchor, step, columns, .. } => {
                anchor.columns.iter_mut().chain(&mut step.columns).chain(columns).collect()
            }
            Plan::Modify(modify) => {
                let mut columns = vec![&mut modify.row_id];
                columns.extend(modify.old.iter_mut().map(|(_, column)| column));
                if let Action::Update(changes) = &mut modify.action {
                    columns.extend(changes.iter_mut().map(|(_, column, _)| column));
                }
                columns
            }
            Plan::Filter { .. } | Plan::Join(_) | Plan::Limit { .. } => Vec::new(),
        }
    }
}

/// A copy in which each id that `expr` defines is replaced, in the order of their first appearance.
fn renumbered(expr: &Expr, mut replacement: impl FnMut(ColumnId) -> ColumnId) -> Expr {
    let mut usage = Usage::default();
    usage.add_expr(expr);
    let (mut copy, mut replaced) = (expr.clone(), HashMap::new());
    copy.for_each_id_mut(&mut |id| {
        if usage.defined.contains(id) {
            *id = *replaced.entry(*id).or_insert_with(|| replacement(*id));
        }
    });
    copy
}
