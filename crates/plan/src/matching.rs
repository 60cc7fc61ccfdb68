//! Matches the expressions of a table's indexes with those of a query.
//!
//! An index on `substr(code, 1, 3)`, or one `WHERE state = 'open'`, fits a query only if the query's literals are the
//! same. A plan whose literals are lifted into parameters cannot show that, so those few literals are found here and
//! the statement is bound again with them left in place.

use std::mem::discriminant;

use crate::implication::implies;
use crate::{ColumnId, ColumnSet, Expr, Plan, Scan};

/// Above any id of a statement.
const SPARE_IDS: u32 = 1 << 30;

impl Scan {
    /// Whether `expr`, which is over this scan's columns, is this key of this index.
    pub fn is_key(&self, index: usize, key: usize, expr: &Expr) -> bool {
        match &self.indexes[index].keys[key] {
            Expr::Column(column) => self.position_of(expr) == Some(column.id.0 as usize),
            key => discriminant(key) == discriminant(expr) && self.own(key).is_some_and(|key| key.same_as(expr)),
        }
    }

    /// Whether the index holds every row that passes the filter.
    pub fn can_use(&self, index: usize) -> bool {
        (self.table.indexes[index].is_searchable() || self.holds_lexemes(index))
            && self.indexes[index].predicate.iter().all(|term| implies(&self.filter, &self.renumbered(term).0))
    }

    pub fn holds_lexemes(&self, index: usize) -> bool {
        self.table.indexes[index].holds_lexemes(&self.indexes[index])
    }

    /// Whether an index that the scan can use starts with `expr`.
    pub(crate) fn has_index_on(&self, expr: &Expr) -> bool {
        !self.events
            && (0..self.indexes.len())
                .any(|index| self.is_key(index, 0, expr) && self.can_use(index) && !self.holds_lexemes(index))
    }

    fn own(&self, expr: &Expr) -> Option<Expr> {
        let (expr, is_complete) = self.renumbered(expr);
        is_complete.then_some(expr)
    }

    /// An index's expression over this scan's ids, and whether the scan has all the columns that it reads.
    fn renumbered(&self, expr: &Expr) -> (Expr, bool) {
        let (mut copy, mut is_complete) = (expr.clone(), true);
        copy.for_each_id_mut(&mut |id| {
            let position = id.0 as usize;
            let found = self.columns.iter().find(|(known, _)| *known == position);
            is_complete &= found.is_some() || position >= self.table.columns.len();
            *id = found.map_or(ColumnId(SPARE_IDS + id.0), |(_, column)| column.id);
        });
        (copy, is_complete)
    }
}

/// The parameters whose values decide whether an index fits.
pub fn deciding_parameters(plan: &mut Plan) -> Vec<usize> {
    let (mut keys, mut found) = (Vec::new(), Vec::new());
    for_each_node(plan, &mut |node| {
        let Plan::Scan(scan) = node else { return };
        for index in scan.indexes.iter() {
            keys.extend(index.keys.iter().filter(|key| has_constant(key)).filter_map(|key| scan.own(key)));
            for term in index.predicate.iter().filter(|term| has_constant(term)) {
                let tested: ColumnSet = scan.renumbered(term).0.columns();
                let related = scan.filter.iter().filter(|own| !own.columns().is_disjoint(&tested));
                related.for_each(|own| add_parameters(own, &mut found));
            }
        }
    });
    for key in keys {
        let read = key.columns();
        for_each_node(plan, &mut |node| node.for_each_expr(&mut |expr| add_if_like(expr, &key, &read, &mut found)));
    }
    found
}

fn for_each_node(plan: &mut Plan, visit: &mut dyn FnMut(&Plan)) {
    visit(plan);
    plan.for_each_subplan_mut(&mut |inner| for_each_node(inner, visit));
}

fn has_constant(expr: &Expr) -> bool {
    expr.contains(&|part| matches!(part, Expr::Constant(_)))
}

/// Adds the parameters of the parts of `expr` that may be the key, which reads the columns `read`.
fn add_if_like(expr: &Expr, key: &Expr, read: &ColumnSet, found: &mut Vec<usize>) {
    let is_like = match (expr, key) {
        (Expr::Call { function, .. }, Expr::Call { function: other, .. }) => function.name == other.name,
        _ => discriminant(expr) == discriminant(key),
    };
    if is_like && expr.columns() == *read {
        add_parameters(expr, found);
    } else {
        expr.for_each_child(&mut |child| add_if_like(child, key, read, found));
    }
}

fn add_parameters(expr: &Expr, found: &mut Vec<usize>) {
    if let Expr::Parameter(index, _) = expr {
        found.push(*index);
    }
    expr.for_each_child(&mut |child| add_parameters(child, found));
}
