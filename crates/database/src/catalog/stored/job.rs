//! The stored form of a job.

use serde::{Deserialize, Serialize};
use weir_plan::ObjectId;
use weir_storage::TableId;
use weir_types::Timestamp;

use crate::catalog::Job;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredJob {
    schema: String,
    name: String,
    text: String,
    settings: Vec<(String, String)>,
    options: Vec<(String, String)>,
    runs: u32,
    scheduled_from: i64,
    is_paused: bool,
}

impl StoredJob {
    pub fn new(Job { schema, name, text, settings, options, runs, scheduled_from, is_paused, .. }: Job) -> StoredJob {
        StoredJob { schema, name, text, settings, options, runs: runs.0, scheduled_from: scheduled_from.0, is_paused }
    }

    pub fn load(self, id: ObjectId) -> Job {
        let StoredJob { schema, name, text, settings, options, runs, scheduled_from, is_paused } = self;
        let (runs, scheduled_from) = (TableId(runs), Timestamp(scheduled_from));
        Job { id, schema, name, text, settings, options, runs, scheduled_from, is_paused }
    }
}
