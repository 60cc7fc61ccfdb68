//! A part of a plan that has been lowered, with what is known of its rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use weir_plan::{ColumnId, ColumnSet};

use crate::kernel::{Predicates, Vector};
use crate::operator::{self, Node, Selection};
use crate::run::Run;
use crate::shape::Shape;

pub struct Relation {
    pub node: Node,
    /// Of each column of the node's batches.
    pub shapes: Vec<Shape>,
    pub positions: BTreeMap<ColumnId, usize>,
    /// Conditions that the node's rows have yet to pass. Whoever reads the node applies them, along with its own work.
    pub pending: Predicates,
    /// A limit on the number of rows, which bounds their sums. No query lives to count past the greatest.
    pub most_rows: i64,
}

impl Relation {
    /// Its columns have no ids until it is [`named`](Relation::named).
    pub fn new(node: Node, shapes: Vec<Shape>, most_rows: i64) -> Relation {
        Relation { node, shapes, positions: BTreeMap::new(), pending: Predicates::default(), most_rows }
    }

    /// Gives ids to the first columns.
    pub fn named(self, ids: &[ColumnId]) -> Relation {
        Relation { positions: ids.iter().copied().zip(0..).collect(), ..self }
    }

    /// Those of its columns that are `wanted`.
    pub fn among(&self, wanted: &ColumnSet) -> Vec<ColumnId> {
        self.positions.keys().copied().filter(|id| wanted.contains(id)).collect()
    }

    pub fn scope(&self) -> BTreeMap<ColumnId, Vector> {
        self.positions.iter().map(|(id, position)| (*id, Vector::column(*position, self.shapes[*position]))).collect()
    }

    /// Applies the pending conditions, and computes `outputs`, which read the columns at the positions `read`.
    pub fn map(self, read: Vec<usize>, outputs: Vec<Vector>, run: &Arc<Run>) -> Relation {
        let unchanged = outputs.iter().map(Vector::as_column).eq((0..self.shapes.len()).map(Some));
        if unchanged && self.pending.terms().is_empty() {
            return self;
        }
        let shapes = outputs.iter().map(|output| output.shape).collect();
        let node = operator::map(self.node, Selection { predicates: self.pending, read }, outputs, run);
        Relation::new(node, shapes, self.most_rows)
    }

    /// The same, as one partition.
    pub fn gathered(self, run: &Arc<Run>) -> Relation {
        Relation { node: operator::gather(self.node, &self.shapes, run), ..self }
    }
}

/// The position of `vector` among `outputs`, to which it is added unless it is a column that is already there.
pub fn place(outputs: &mut Vec<Vector>, vector: Vector) -> usize {
    let known = vector.as_column().and_then(|column| outputs.iter().position(|it| it.as_column() == Some(column)));
    known.unwrap_or_else(|| {
        outputs.push(vector);
        outputs.len() - 1
    })
}
