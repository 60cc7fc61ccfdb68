//! Sorting and limits, by DataFusion's operators. Each partition is sorted alone, or keeps only its first rows under
//! a limit, and the partitions are then merged.

use std::sync::Arc;

use arrow::array::Int64Array;
use arrow::compute::SortOptions;
use datafusion_physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion_physical_plan::limit::GlobalLimitExec;
use datafusion_physical_plan::sorts::sort::SortExec;
use datafusion_physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use futures::{StreamExt, TryStreamExt};
use weir_plan::{Direction, Expr, Plan, SortKey};
use weir_types::{Error, Result};

use super::relation::place;
use super::{Demand, Lowering, Relation};
use crate::error::internal;
use crate::kernel::sort_key;
use crate::operator::{self, Node, column_at};
use crate::shape::{Shape, Span};

/// Past this, keeping the first rows in a heap is slower than sorting them all.
const MOST_HEAP_ROWS: usize = 100_000;
/// A row's number has its partition above this many bits.
const ROW_BITS: u32 = 40;

impl Lowering<'_> {
    pub(super) fn sort(&self, input: &Plan, keys: &[SortKey], demand: Demand) -> Result<Relation> {
        let read = demand.columns.iter().copied().chain(keys.iter().map(|key| key.column.id));
        let relation = self.lower(input, Demand::columns(read))?;
        let (mut compiler, ids) = (self.compiler(&relation), relation.among(&demand.columns));
        let mut outputs = ids.iter().map(|id| compiler.column(*id)).collect::<Result<Vec<_>>>()?;
        let mut order = Vec::new();
        for SortKey { column, direction: Direction { descending, nulls_first } } in keys {
            let position = place(&mut outputs, sort_key(compiler.column(column.id)?));
            let options = SortOptions { descending: *descending, nulls_first: *nulls_first };
            order.push(PhysicalSortExpr::new(column_at(position), options));
        }
        order.push(PhysicalSortExpr::new_default(column_at(outputs.len())));
        let order = LexOrdering::new(order).ok_or_else(|| internal("a sort has no keys"))?;
        let relation = self.numbered(relation.map(compiler.read(), outputs, self.run).named(&ids));
        let first = demand.first.filter(|first| (1..=MOST_HEAP_ROWS).contains(first));
        let sorted = SortExec::new(order.clone(), relation.node).with_preserve_partitioning(true).with_fetch(first);
        let node = Arc::new(SortPreservingMergeExec::new(order, Arc::new(sorted)).with_fetch(first));
        Ok(Relation { node: operator::adopt(node, &relation.shapes, self.run), ..relation })
    }

    pub(super) fn limit(
        &self,
        input: &Plan,
        limit: Option<&Expr>,
        offset: Option<&Expr>,
        demand: Demand,
    ) -> Result<Relation> {
        let (limit, offset) = (self.row_count(limit)?, self.row_count(offset)?.unwrap_or(0));
        let first = limit.map(|limit| limit + offset);
        let relation = self.lower(input, Demand { first, ..Demand::columns(demand.columns.iter().copied()) })?;
        let ids = relation.among(&demand.columns);
        let relation = self.keep(relation, &ids)?.gathered(self.run);
        let node = Arc::new(GlobalLimitExec::new(relation.node, offset, limit));
        Ok(Relation { node: operator::adopt(node, &relation.shapes, self.run), ..relation })
    }

    /// The row executor words the error for a negative count.
    fn row_count(&self, expr: Option<&Expr>) -> Result<Option<usize>> {
        let count = expr.map(|expr| self.value(expr)).transpose()?.and_then(|count| count.as_int());
        count.map(usize::try_from).transpose().map_err(|_| Error::unsupported("a negative number of rows"))
    }

    /// Adds a column that rises from row to row. As the last key, it makes DataFusion's sort keep ties in their order.
    fn numbered(&self, mut relation: Relation) -> Relation {
        relation.shapes.push(Shape::bigint(Span::BIGINT, false));
        let (run, partitions) = (self.run.clone(), operator::partitions(&relation.node));
        let start = move |inputs: &[Node], partition: usize| {
            let mut next = (partition as i64) << ROW_BITS;
            let numbered = operator::rows(&inputs[0], partition, &run).map_ok(move |mut batch| {
                let numbers = next..next + batch.rows as i64;
                next = numbers.end;
                batch.columns.push(Arc::new(Int64Array::from_iter_values(numbers)));
                batch
            });
            numbered.boxed()
        };
        Relation {
            node: operator::node("Number", &relation.shapes, partitions, vec![relation.node], start),
            ..relation
        }
    }
}
