//! What is known, when a view is compiled, of the changes that are yet to come. It is what lets state be freed.
//!
//! A column's **floor** is a time below which no later step changes a row. An operator whose keys have one forgets the
//! keys below it at the end of each step. For `SELECT window_end, count(*) FROM TUMBLE(s, at, ...) GROUP BY 1`:
//!
//! | operator | floors |
//! |---|---|
//! | scan, without late rows | `at`: the watermark |
//! | windows | `window_end`: just after the watermark |
//! | aggregate | the same. It forgets the groups below that |
//! | output | it forgets where their rows are stored |
//!
//! A late row is below its stream's floor. Until a filter has left those out, as windows do, the floor is not **firm**:
//! rows may yet come below it, but nothing takes them back after their step. That is enough for joins and the output.
//!
//! A column that has a floor is in the frame whenever its node emits a row, even if nothing above needs it.

use std::collections::BTreeMap;

use weir_plan::{ColumnId, ColumnSet, Expr};
use weir_types::TimeZone;

use super::Flow;

pub type Floors = BTreeMap<ColumnId, Floor>;

#[derive(Clone)]
pub struct Floor {
    pub expr: Expr,
    pub is_firm: bool,
    /// For the start or end of a window: what gives its floor from that of the time.
    pub basis: Option<Expr>,
}

/// Rows of windows that are not to show until they close. Operators with no state pass this on, so that an aggregate
/// above them can hold back its few groups in place of the many rows.
pub struct Gate {
    /// The slot of the windows' end.
    pub end: usize,
    pub closed_by: Expr,
    /// Whether that is a floor, so that a window never changes once it has closed.
    pub is_final: bool,
    /// The columns that are the start or the end.
    pub bounds: ColumnSet,
}

/// What the views over a view may count on.
#[derive(Default)]
pub struct Promise {
    pub flow: Flow,
    /// By position.
    pub floors: BTreeMap<usize, Floor>,
}

/// For each column of a set operation, those of its branches so far, if each has one.
pub struct BranchFloors(Vec<Option<Vec<Floor>>>);

impl Floor {
    pub fn firm(expr: Expr) -> Floor {
        Floor { expr, is_firm: true, basis: None }
    }

    /// That of an expression over columns with these floors.
    pub fn of(expr: &Expr, floors: &Floors, zone: &TimeZone) -> Option<Floor> {
        let mut is_firm = true;
        let expr = Some(expr).filter(|expr| !floors.is_empty() && !expr.moves())?.floor(zone, &mut |column| {
            floors.get(&column.id).inspect(|floor| is_firm &= floor.is_firm).map(|floor| floor.expr.clone())
        })?;
        Some(Floor { is_firm, ..Floor::firm(expr) })
    }

    pub fn lowest(floors: Vec<Floor>) -> Option<Floor> {
        let is_firm = floors.iter().all(|floor| floor.is_firm);
        Some(Floor { is_firm, ..Floor::firm(Expr::lowest(floors.into_iter().map(|floor| floor.expr))?) })
    }
}

impl BranchFloors {
    pub fn new(width: usize) -> BranchFloors {
        BranchFloors(vec![Some(Vec::new()); width])
    }

    pub fn add(&mut self, floors: &Floors, columns: impl Iterator<Item = ColumnId>) {
        for (known, id) in self.0.iter_mut().zip(columns) {
            match (known.as_mut(), floors.get(&id)) {
                (Some(known), Some(floor)) => known.push(floor.clone()),
                _ => *known = None,
            }
        }
    }

    pub fn finish(self, columns: impl Iterator<Item = ColumnId>) -> Floors {
        columns.zip(self.0).filter_map(|(id, all)| Some((id, Floor::lowest(all?)?))).collect()
    }
}

/// Those of these columns' floors that are firm.
pub fn firm_floors(floors: &Floors, columns: impl IntoIterator<Item = ColumnId>) -> Floors {
    columns.into_iter().filter_map(|id| Some((id, floors.get(&id).filter(|floor| floor.is_firm)?.clone()))).collect()
}
