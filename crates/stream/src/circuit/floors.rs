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
//! A late row is below its stream's floor. So the floor holds only once someone has **claimed** it, which makes the
//! scan leave late rows out. Windows need not, since their plan has a filter for that. A join with a time bound does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use weir_plan::{ColumnId, ColumnSet, Expr};
use weir_types::TimeZone;

use super::Flow;

pub type Floors = BTreeMap<ColumnId, Floor>;

#[derive(Clone)]
pub struct Floor {
    pub expr: Expr,
    /// One for each scan whose late rows are below it.
    claims: Vec<Claim>,
}

/// Whether a scan is to leave its late rows out. It is settled by the time that the view runs.
#[derive(Clone, Default)]
pub struct Claim(Arc<AtomicBool>);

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
    /// By position. Where the view has a column for their lateness, its late rows are aside.
    pub floors: BTreeMap<usize, Expr>,
}

/// For each column of a set operation, those of its branches so far, if each has one.
pub struct BranchFloors(Vec<Option<Vec<Floor>>>);

impl Floor {
    pub fn firm(expr: Expr) -> Floor {
        Floor { expr, claims: Vec::new() }
    }

    pub fn once_claimed(expr: Expr, claim: &Claim) -> Floor {
        Floor { expr, claims: vec![claim.clone()] }
    }

    /// That of an expression over columns with these floors.
    pub fn of(expr: &Expr, floors: &Floors, zone: &TimeZone) -> Option<Floor> {
        let mut claims = Vec::new();
        let expr = Some(expr).filter(|expr| !floors.is_empty() && !expr.moves())?.floor(zone, &mut |column| {
            floors.get(&column.id).inspect(|floor| claims.clone_from(&floor.claims)).map(|floor| floor.expr.clone())
        })?;
        Some(Floor { expr, claims })
    }

    pub fn lowest(floors: Vec<Floor>) -> Option<Floor> {
        let claims = floors.iter().flat_map(|floor| floor.claims.iter().cloned()).collect();
        Some(Floor { expr: Expr::lowest(floors.into_iter().map(|floor| floor.expr))?, claims })
    }

    /// Whether it is that of events' own times, late ones among them, and not of their windows.
    pub fn is_of_events(&self) -> bool {
        !self.claims.is_empty()
    }

    /// Whether it holds as things are.
    pub fn is_firm(&self) -> bool {
        self.claims.iter().all(Claim::is_made)
    }

    pub fn claim(&self) {
        self.claims.iter().for_each(|claim| claim.0.store(true, Relaxed));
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

impl Claim {
    pub fn is_made(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Those of these columns' floors that hold as things are.
pub fn firm_floors(floors: &Floors, columns: impl IntoIterator<Item = ColumnId>) -> Floors {
    columns.into_iter().filter_map(|id| Some((id, floors.get(&id).filter(|floor| floor.is_firm())?.clone()))).collect()
}
