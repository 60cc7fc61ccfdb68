//! A row that sorts by its first values, and then by all the rest. So which of two ties comes first depends on the rows
//! alone.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

use weir_plan::Direction;
use weir_storage::Row;
use weir_types::Value;

use super::{copy, row_bytes};

/// A direction for each of a row's keys.
#[derive(Clone)]
pub struct Order(Arc<Keys>);

struct Keys {
    directions: Box<[Direction]>,
    /// How many of the first tell peers apart. The rest only break their ties.
    ranking: usize,
}

impl Order {
    #[must_use]
    pub fn ranking_by_first(&self, ranking: usize) -> Order {
        Order(Arc::new(Keys { directions: self.0.directions.clone(), ranking }))
    }
}

impl FromIterator<Direction> for Order {
    fn from_iter<I: IntoIterator<Item = Direction>>(directions: I) -> Order {
        let directions = Box::<[Direction]>::from_iter(directions);
        Order(Arc::new(Keys { ranking: directions.len(), directions }))
    }
}

/// To the directions that tell peers apart.
impl Deref for Order {
    type Target = [Direction];

    fn deref(&self) -> &[Direction] {
        &self.0.directions[..self.0.ranking]
    }
}

#[derive(Clone)]
pub struct Sorted {
    pub row: Row,
    order: Order,
}

impl Sorted {
    pub fn new(row: &[Value], order: &Order) -> Sorted {
        Sorted::of(row.iter(), order)
    }

    pub fn of<'v>(values: impl Iterator<Item = &'v Value>, order: &Order) -> Sorted {
        Sorted { row: values.map(copy).collect(), order: order.clone() }
    }

    pub fn is_peer(&self, other: &Sorted) -> bool {
        self.row[..self.order.len()] == other.row[..self.order.len()]
    }

    /// Whether a row with these keys comes after it, whatever else that has.
    #[inline]
    pub fn precedes<'v>(&self, keys: impl Iterator<Item = &'v Value>) -> bool {
        let mut orders =
            self.order.iter().zip(self.row.iter().zip(keys)).map(|(direction, (a, b))| direction.compare(a, b));
        orders.find(|order| order.is_ne()) == Some(Ordering::Less)
    }

    /// In a tree whose nodes are about half full, beside a value of type `T`.
    pub fn bytes<T>(&self) -> usize {
        row_bytes(&self.row) + 2 * size_of::<(Sorted, T)>()
    }
}

impl Ord for Sorted {
    fn cmp(&self, other: &Sorted) -> Ordering {
        if Arc::ptr_eq(&self.row, &other.row) {
            return Ordering::Equal;
        }
        let pairs = || self.row.iter().zip(&*other.row);
        let by_keys = self.order.0.directions.iter().zip(pairs()).map(|(direction, (a, b))| direction.compare(a, b));
        by_keys.chain(pairs().map(|(a, b)| a.cmp_exact(b))).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

impl PartialOrd for Sorted {
    fn partial_cmp(&self, other: &Sorted) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Sorted {
    fn eq(&self, other: &Sorted) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Sorted {}
