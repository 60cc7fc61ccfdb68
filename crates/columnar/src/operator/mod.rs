//! Our own operators, as nodes of DataFusion's physical plans.
//!
//! A node's rows come in partitions that run in parallel. Partition 0 has the first rows, partition 1 the next, and
//! whatever brings partitions together does so in that order. So rows arrive as they do on the row executor, whichever
//! thread is quicker, and ties, `LIMIT` and `string_agg` come out the same.

mod coalesce;
mod gather;
mod map;
mod meter;
mod scan;

use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use datafusion_common::DataFusionError;
use datafusion_common::tree_node::TreeNodeRecursion;
use datafusion_execution::{SendableRecordBatchStream, TaskContext};
use datafusion_physical_expr::expressions::Column;
use datafusion_physical_expr::{EquivalenceProperties, Partitioning, PhysicalExpr};
use datafusion_physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion_physical_plan::stream::RecordBatchStreamAdapter;
use datafusion_physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use weir_types::Result;

pub use coalesce::coalesced;
pub use gather::{dealt, each_partition, gather, in_order};
pub use map::{Selection, map};
pub use meter::metered;
pub use scan::{Reader, Test};

use crate::batch::Batch;
use crate::error::{unwrap, wrap};
use crate::run::Run;
use crate::shape::{Shape, schema};

pub type Node = Arc<dyn ExecutionPlan>;
pub type Rows = BoxStream<'static, Result<Batch>>;

/// A task lets the others run after so long.
const TURN: Duration = Duration::from_millis(2);

/// An operator whose partitions `start` gives, from its inputs and the partition's number. It must do no work until
/// the rows are asked for.
pub fn node(
    name: &'static str,
    shapes: &[Shape],
    partitions: usize,
    inputs: Vec<Node>,
    start: impl Fn(&[Node], usize) -> Rows + Send + Sync + 'static,
) -> Node {
    let properties = PlanProperties::new(
        EquivalenceProperties::new(schema(shapes)),
        Partitioning::UnknownPartitioning(partitions),
        EmissionType::Both,
        Boundedness::Bounded,
    );
    Arc::new(Operator { name, properties: Arc::new(properties), inputs, start: Arc::new(start) })
}

/// One of DataFusion's own operators as one of ours: it can be stopped between two batches, and its columns go by their
/// positions, where a join would keep the names that they had in its inputs.
pub fn adopt(operator: Node, shapes: &[Shape], run: &Arc<Run>) -> Node {
    let run = run.clone();
    node("Adopt", shapes, partitions(&operator), vec![operator], move |inputs, partition| {
        rows(&inputs[0], partition, &run)
    })
}

pub fn partitions(node: &Node) -> usize {
    node.properties().partitioning.partition_count()
}

/// The rows of one partition, in batches that are not empty. They must be read on the pool.
pub fn rows(node: &Node, partition: usize, run: &Arc<Run>) -> Rows {
    let (node, context) = (node.clone(), run.task_context.clone());
    let batches = after(async move {
        Ok(match node.downcast_ref::<Operator>() {
            Some(own) => (own.start)(&own.inputs, partition),
            None => node.execute(partition, context).map_err(unwrap)?.map_ok(Batch::from).map_err(unwrap).boxed(),
        })
    });
    paced(batches, run)
}

/// The batches that are not empty. Between any two, it may let other tasks run, or find that the query has been stopped.
pub fn paced(mut batches: Rows, run: &Arc<Run>) -> Rows {
    let (run, mut turn) = (run.clone(), Instant::now());
    let next = move |context: &mut Context<'_>| loop {
        if turn.elapsed() > TURN {
            context.waker().wake_by_ref();
            turn = Instant::now();
            return Poll::Pending;
        }
        match ready!(batches.poll_next_unpin(context)).map(|batch| run.check().and(batch)) {
            Some(Ok(Batch { rows: 0, .. })) => {}
            other => return Poll::Ready(other),
        }
    };
    stream::poll_fn(next).boxed()
}

/// The rows that `work` gives once it is done.
pub fn after(work: impl Future<Output = Result<Rows>> + Send + 'static) -> Rows {
    stream::once(work).try_flatten().boxed()
}

/// The rows of the batches that `work` gives once it is done.
pub fn eventually<B>(work: impl Future<Output = Result<B>> + Send + 'static) -> Rows
where
    B: IntoIterator<Item = Batch, IntoIter: Send> + 'static,
{
    stream::once(work).map_ok(|batches| stream::iter(batches.into_iter().map(Ok))).try_flatten().boxed()
}

/// The column of a node's batches at `position`, for DataFusion's own operators.
pub fn column_at(position: usize) -> Arc<dyn PhysicalExpr> {
    Arc::new(Column::new(&format!("c{position}"), position))
}

type Start = dyn Fn(&[Node], usize) -> Rows + Send + Sync;

#[derive(Clone)]
struct Operator {
    name: &'static str,
    properties: Arc<PlanProperties>,
    inputs: Vec<Node>,
    start: Arc<Start>,
}

impl ExecutionPlan for Operator {
    fn name(&self) -> &str {
        self.name
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Node> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion, DataFusionError>,
    ) -> Result<TreeNodeRecursion, DataFusionError> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Node>) -> Result<Node, DataFusionError> {
        Ok(Arc::new(Operator { inputs, ..Operator::clone(&self) }))
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream, DataFusionError> {
        let schema = self.schema();
        let batches = (self.start)(&self.inputs, partition)
            .try_filter(|batch| std::future::ready(batch.rows > 0))
            .map(move |batch| batch.and_then(|batch| batch.into_record_batch(&schema)).map_err(wrap));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}

impl DisplayAs for Operator {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Operator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(self.name).field(&self.inputs).finish()
    }
}
