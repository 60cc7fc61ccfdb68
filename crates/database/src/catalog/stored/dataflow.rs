//! The stored form of a dataflow.

use serde::{Deserialize, Serialize};
use weir_plan::ObjectId;
use weir_storage::{Position, TableId};
use weir_types::Timestamp;

use crate::catalog::{Dataflow, FlowInput, WindowOutline};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredDataflow {
    schema: String,
    name: String,
    graph: String,
    settings: Vec<(String, String)>,
    partition: Vec<String>,
    lanes: usize,
    by_row: bool,
    skips_errors: bool,
    starts_earliest: bool,
    owned: Option<Vec<u32>>,
    inputs: Vec<(u32, u64)>,
    windows: Vec<StoredWindow>,
    uses: Vec<u32>,
    progress: u32,
    verdicts: u32,
    defined: i64,
    is_paused: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredWindow {
    id: u32,
    name: String,
    measure: String,
    follows: u32,
    columns: Vec<(String, u32)>,
}

impl StoredDataflow {
    pub fn new(it: Dataflow) -> StoredDataflow {
        let numbers = |ids: Vec<ObjectId>| ids.into_iter().map(|id| id.0).collect();
        let window = |WindowOutline { id, name, measure, follows, columns }| StoredWindow {
            id,
            name,
            measure,
            follows,
            columns,
        };
        StoredDataflow {
            schema: it.schema,
            name: it.name,
            graph: it.graph,
            settings: it.settings,
            partition: it.partition,
            lanes: it.lanes,
            by_row: it.by_row,
            skips_errors: it.skips_errors,
            starts_earliest: it.starts_earliest,
            owned: it.owned.map(numbers),
            inputs: it.inputs.iter().map(|input| (input.stream.0, input.since.0)).collect(),
            windows: it.windows.into_iter().map(window).collect(),
            uses: numbers(it.uses),
            progress: it.progress.0,
            verdicts: it.verdicts.0,
            defined: it.defined.0,
            is_paused: it.is_paused,
        }
    }

    pub fn load(self, id: ObjectId) -> Dataflow {
        let ids = |numbers: Vec<u32>| numbers.into_iter().map(ObjectId).collect();
        let input = |(stream, since)| FlowInput { stream: ObjectId(stream), since: Position(since) };
        let window = |StoredWindow { id, name, measure, follows, columns }| WindowOutline {
            id,
            name,
            measure,
            follows,
            columns,
        };
        Dataflow {
            id,
            schema: self.schema,
            name: self.name,
            graph: self.graph,
            settings: self.settings,
            partition: self.partition,
            lanes: self.lanes,
            by_row: self.by_row,
            skips_errors: self.skips_errors,
            starts_earliest: self.starts_earliest,
            owned: self.owned.map(ids),
            inputs: self.inputs.into_iter().map(input).collect(),
            windows: self.windows.into_iter().map(window).collect(),
            uses: ids(self.uses),
            progress: TableId(self.progress),
            verdicts: TableId(self.verdicts),
            defined: Timestamp(self.defined),
            is_paused: self.is_paused,
        }
    }
}
