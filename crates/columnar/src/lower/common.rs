//! Common tables. One is computed when it is first read, and kept in memory for all its readers.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use tokio::sync::OnceCell;
use weir_plan::{Branch, CteId, CteScan, Plan};
use weir_types::{Reservation, Result};

use super::{Demand, Lowering, Relation};
use crate::batch::Batch;
use crate::error::internal;
use crate::operator::{self, Node, Rows};
use crate::pool::once;
use crate::run::Step;
use crate::shape::Shape;

pub struct Common {
    node: Node,
    shapes: Vec<Shape>,
    most_rows: i64,
    step: Step,
    held: OnceCell<Result<Vec<Partition>>>,
}

type Partition = (Vec<Batch>, Reservation);

impl Lowering<'_> {
    pub(super) fn with(
        &self,
        id: CteId,
        definition: &Branch,
        body: &Plan,
        demand: Demand,
        step: Step,
    ) -> Result<Relation> {
        let ids = Vec::from_iter(definition.columns.iter().map(|column| column.id));
        let Relation { node, shapes, most_rows, .. } =
            self.keep(self.lower(&definition.plan, Demand::columns(ids.clone()))?, &ids)?;
        self.commons.borrow_mut().insert(id, Arc::new(Common { node, shapes, most_rows, step, held: OnceCell::new() }));
        self.lower(body, demand)
    }

    pub(super) fn common(&self, scan: &CteScan) -> Result<Relation> {
        let common =
            self.commons.borrow().get(&scan.id).cloned().ok_or_else(|| internal("a common table is unknown"))?;
        let (shapes, most_rows, input) = (common.shapes.clone(), common.most_rows, common.node.clone());
        let start = move |_: &[Node], partition| operator::after(common.clone().read(partition));
        let node = operator::node("Common", &shapes, operator::partitions(&input), vec![input], start);
        Ok(Relation::new(node, shapes, most_rows).named(&Vec::from_iter(scan.columns.iter().map(|column| column.id))))
    }
}

impl Common {
    async fn read(self: Arc<Self>, partition: usize) -> Result<Rows> {
        let compute =
            || operator::each_partition(&self.node, &self.step.run, |rows| hold(rows, self.step.budget.reservation()));
        let (batches, _) = &once(&self.held, compute).await.as_ref().map_err(Clone::clone)?[partition];
        Ok(stream::iter(batches.clone().into_iter().map(Ok)).boxed())
    }
}

async fn hold(mut rows: Rows, mut memory: Reservation) -> Result<(Vec<Batch>, Reservation)> {
    let mut batches = Vec::new();
    while let Some(batch) = rows.try_next().await? {
        memory.grow(batch.size())?;
        batches.push(batch.compacted());
    }
    Ok((batches, memory))
}
