//! A cursor over all the rows of a table, or of one part.

use std::sync::Arc;

use weir_types::Result;

use super::part::{Place, Walk};
use super::{Group, Part, Record, Rows};
use crate::timeline::Sight;
use crate::{RowId, Snapshot};

/// Yields rows in the order of their ids. It holds no latch and borrows nothing, so it can be left and resumed while
/// its transaction writes.
pub struct Scan {
    part: Option<Part>,
    walk: Walk,
    current: Option<Record>,
    rest: Option<Rest>,
}

/// The groups still to come, each taken as a part only when it is reached.
struct Rest {
    groups: Arc<Vec<Arc<Group>>>,
    next: usize,
    sight: Sight,
    _snapshot: Option<Snapshot>,
}

impl Scan {
    pub fn advance(&mut self) -> Result<Option<&Record>> {
        Ok(if self.step() { self.current.as_ref() } else { None })
    }

    /// Without a `snapshot`, the caller keeps `sight` readable.
    pub(crate) fn new(rows: &Rows, sight: Sight, snapshot: Option<Snapshot>) -> Scan {
        let rest = Rest { groups: rows.groups(), next: 0, sight, _snapshot: snapshot };
        Scan { part: None, walk: Walk::default(), current: None, rest: Some(rest) }
    }

    pub(super) fn of_part(part: Part) -> Scan {
        Scan { part: Some(part), walk: Walk::default(), current: None, rest: None }
    }

    pub(crate) fn current(&self) -> Option<&Record> {
        self.current.as_ref()
    }

    /// Moves to the next row, if there is one.
    #[inline]
    pub(crate) fn step(&mut self) -> bool {
        while !self.step_within_part() {
            let Some(rest) = &mut self.rest else { return false };
            let Some(group) = rest.groups.get(rest.next) else { return false };
            (self.part, self.walk) = (Some(group.part(rest.sight)), Walk::default());
            rest.next += 1;
        }
        true
    }

    #[inline]
    fn step_within_part(&mut self) -> bool {
        let Some(part) = &self.part else { return false };
        match (self.walk.next(part), &part.base) {
            (Some((_, Place::Base(row))), Some(base)) => {
                Record::move_within(&mut self.current, part.group, base, row);
            }
            (Some((slot, Place::Patch(patch))), _) => {
                self.current =
                    part.patches[patch].row.clone().map(|row| Record::of_row(RowId::new(part.group, slot), row));
            }
            _ => return false,
        }
        true
    }
}
