//! Follows the edges from one relation or column to the end, breadth first, so that each distance is the shortest.
//!
//! An edge that lacks a column says only that two relations are linked. Beyond it the walk tells relations, not columns.

use hashbrown::{HashMap, HashSet};
use weir_types::{Interrupt, Result};

use super::{Edge, Lineage, Place};

#[derive(Clone, Copy)]
pub enum Direction {
    Upstream,
    Downstream,
}

impl Lineage {
    /// In order of distance and name. The start is never among them, even on a cycle.
    pub fn walk(&self, start: &Place, direction: Direction, interrupt: &Interrupt) -> Result<Vec<(Place, i32)>> {
        // By relation and column, and by relation alone: the far ends of its edges.
        let (mut of_column, mut of_relation) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for Edge { source, target, .. } in &self.edges {
            let (near, far) = if let Direction::Upstream = direction { (target, source) } else { (source, target) };
            of_relation.entry(&near.relation).or_default().push(far);
            // The count of a relation's rows does not come from any one column.
            if near.column.is_some() || far.column.is_none() {
                of_column.entry(near).or_default().push(far);
            }
        }
        let is_start = |place: &Place| place == start || (start.column.is_none() && place.relation == start.relation);
        let whole = |place: &Place| Place { relation: place.relation.clone(), column: None };
        let (mut found, mut seen, mut frontier) = (Vec::new(), HashSet::new(), vec![start.clone()]);
        for distance in 1.. {
            let mut next = Vec::new();
            for place in &frontier {
                interrupt.check()?;
                let lists = match place.column {
                    Some(_) => [of_column.get(place), of_column.get(&whole(place))],
                    None => [of_relation.get(&place.relation), None],
                };
                let tells_columns = place.column.is_some() || distance == 1;
                let reached = lists.into_iter().flatten().flatten();
                let reached = reached.map(|far| if tells_columns { Place::clone(far) } else { whole(far) });
                next.extend(reached.filter(|far| !is_start(far) && seen.insert(far.clone())));
            }
            if next.is_empty() {
                break;
            }
            next.sort_unstable();
            found.extend(next.iter().map(|place| (place.clone(), distance)));
            frontier = next;
        }
        Ok(found)
    }

    pub fn mentions(&self, relation: &str) -> bool {
        self.edges.iter().any(|edge| edge.source.relation == relation || edge.target.relation == relation)
    }
}
