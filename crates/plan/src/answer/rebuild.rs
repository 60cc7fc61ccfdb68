//! Builds a part of a statement again, as a scan of a view with the further filter on top.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::relation::{Order, Reading, Relation};
use super::rival::Outline;
use super::values::{MOST_DEFINITIONS, free_columns};
use crate::ids::Ids;
use crate::{Column, Environment, Expr, Plan, Scan, Table, plan_index};

pub struct Rebuilt {
    pub plan: Plan,
    pub view: Arc<Table>,
    pub rows: f64,
    /// Whether an index of the view starts with something that the further filter tests.
    pub is_indexed: bool,
}

struct Builder<'a> {
    reading: &'a Reading<'a, 'a>,
    outline: &'a Outline,
    ids: &'a mut Ids,
    /// Those of the view that are read, by position.
    columns: BTreeMap<usize, Column>,
    definitions_left: usize,
}

/// The new plan outputs `needed`, under the ids that they had. `None` if the view cannot give these rows.
pub fn rebuild(
    reading: &Reading<'_, '_>,
    relation: &Relation<'_>,
    needed: &[Column],
    outline: &Outline,
    ids: &mut Ids,
    env: &Environment,
) -> Option<Rebuilt> {
    let own = HashSet::from_iter(relation.terms.iter().map(|(term, _)| *term));
    if relation.sorted_sources() != outline.sources || !outline.terms.is_subset(&own) {
        return None;
    }
    let mut builder = Builder { reading, outline, ids, columns: BTreeMap::new(), definitions_left: 0 };
    let further = relation.terms.iter().filter(|(term, _)| !outline.terms.contains(term));
    let mut terms = further.map(|(_, term)| builder.whole(term)).collect::<Option<Vec<_>>>()?;
    // Over the tables, an index might have kept a row from a term that fails on it.
    terms.sort_by_key(|term| !is_plain(term));
    let keys = if let Order::Sorted(keys) = relation.order { keys } else { &[] };
    let sorted = BTreeMap::from_iter(keys.iter().map(|key| (key.column.id, key.column)));
    let mut entry = |column: &Column| Some((*column, builder.whole(&(*column).into())?));
    let sort_values = sorted.values().map(&mut entry).collect::<Option<Vec<_>>>()?;
    let output = |column: &Column| sorted.get(&column.id).map_or_else(|| entry(column), |it| Some((*it, (*it).into())));
    let outputs = needed.iter().map(output).collect::<Option<Vec<_>>>()?;
    if outline.copied.as_ref().is_some_and(|copied| builder.columns.keys().all(|at| copied.contains(at))) {
        return None;
    }
    let view = outline.view.clone();
    let scan = Scan {
        table: view.clone(),
        alias: None,
        columns: builder.columns.into_iter().collect(),
        row_id: None,
        filter: Vec::new(),
        events: false,
        statistics: Arc::new(env.catalog.statistics(&view)),
        indexes: view.indexes.iter().map(|index| plan_index(&view, index, env).ok()).collect::<Option<_>>()?,
    };
    let is_indexed = terms.iter().any(|term| term.contains(&|part| scan.has_index_on(part)));
    let (rows, plan) = (scan.statistics.rows, Plan::Scan(scan).filter(terms).extend(sort_values));
    let plan = if keys.is_empty() { plan } else { Plan::Sort { input: Box::new(plan), keys: keys.to_vec() } };
    Some(Rebuilt { plan: plan.project(outputs), view, rows, is_indexed })
}

impl Builder<'_> {
    fn whole(&mut self, expr: &Expr) -> Option<Expr> {
        self.definitions_left = MOST_DEFINITIONS;
        self.over_view(expr)
    }

    fn over_view(&mut self, expr: &Expr) -> Option<Expr> {
        let reading = self.reading;
        match expr {
            Expr::Constant(_) | Expr::Parameter(..) => Some(expr.clone()),
            Expr::Column(Column { id, .. }) if reading.outer.contains(id) || reading.locals.contains(id) => {
                Some(expr.clone())
            }
            _ if let Some(column) = self.stored(expr) => Some(column.into()),
            Expr::Column(column) => {
                self.definitions_left = self.definitions_left.checked_sub(1)?;
                let value = self.over_view(reading.definitions.get(&column.id)?)?;
                Some(self.ids.copy(&value))
            }
            // The common table may be part of what the view replaces.
            Expr::Subquery(_) if reads_common_table(expr) => None,
            Expr::Subquery(_) => {
                let renamed = |column: Column| Some((column.id, self.over_view(&column.into())?.as_column()?.id));
                let renamed = free_columns(expr).into_iter().map(renamed).collect::<Option<HashMap<_, _>>>()?;
                let mut copy = expr.clone();
                copy.for_each_id_mut(&mut |id| *id = renamed.get(id).copied().unwrap_or(*id));
                Some(copy)
            }
            _ => {
                let mut children = Vec::new();
                expr.for_each_child(&mut |child| children.push(child));
                let children = children.into_iter().map(|child| self.over_view(child)).collect::<Option<Vec<_>>>()?;
                let (mut copy, mut children) = (expr.clone(), children.into_iter());
                copy.for_each_child_mut(&mut |child| *child = children.next().unwrap_or_else(|| child.take()));
                Some(copy)
            }
        }
    }

    /// The view's column that holds the value, if one does.
    fn stored(&mut self, expr: &Expr) -> Option<Column> {
        let position = *self.outline.columns.get(&self.outline.classes.least(self.reading.known(expr)?))?;
        let column = self.outline.view.columns.get(position).filter(|column| column.ty.base() == expr.ty().base())?;
        Some(*self.columns.entry(position).or_insert_with(|| self.ids.fresh(&column.name, column.ty)))
    }
}

/// Whether the term only compares values, and so cannot fail.
fn is_plain(term: &Expr) -> bool {
    !term.contains(&|part| match part {
        Expr::Cast { input, ty, .. } => !weir_functions::cast_is_noop(input.ty(), *ty),
        _ => matches!(part, Expr::Call { .. } | Expr::Subquery(_)),
    })
}

fn reads_common_table(expr: &Expr) -> bool {
    expr.contains(&|part| {
        let Expr::Subquery(subquery) = part else { return false };
        subquery.plan.contains(&|node| {
            let mut found = matches!(node, Plan::CteScan(_));
            node.for_each_expr(&mut |expr| found = found || reads_common_table(expr));
            found
        })
    })
}
