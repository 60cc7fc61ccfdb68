//! What names mean within a step of a dataflow, and in the functions that it calls.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use weir_types::{Error, Result};

use crate::{ObjectId, Table};

/// The ids of a dataflow's private streams and windows. No object of the catalog has one of them.
pub const PRIVATE_IDS: Range<u32> = 15_000..16_000;

/// Views keep their own meaning of every name.
#[derive(Default)]
pub struct StepNames {
    /// They come before all other relations. Each has an estimate of its rows.
    pub private: Arc<[(Arc<Table>, f64)]>,
    /// The streams that read as the rows of the batch at hand.
    pub batched: Vec<ObjectId>,
    pub batch_rows: f64,
    /// What must not be written, and why.
    pub sealed: Vec<(ObjectId, Error)>,
    /// If set, every stream reads as a batch, and is noted here.
    pub survey: Option<Mutex<Vec<Arc<Table>>>>,
}

impl StepNames {
    pub fn private_named(&self, name: &str) -> Option<&Arc<Table>> {
        self.private.iter().map(|(table, _)| table).find(|table| table.name == name)
    }

    pub(crate) fn private_rows(&self, id: ObjectId) -> Option<f64> {
        self.private.iter().find(|(table, _)| table.id == id).map(|(_, rows)| *rows)
    }

    pub(crate) fn reads_as_batch(&self, table: &Arc<Table>) -> bool {
        match self.survey.as_ref().filter(|_| table.is_stream()).and_then(|survey| survey.lock().ok()) {
            Some(mut read) => read.push(table.clone()),
            None => return self.batched.contains(&table.id),
        }
        true
    }

    pub(crate) fn check_write(&self, table: &Table) -> Result<()> {
        self.sealed.iter().find(|(id, _)| *id == table.id).map_or(Ok(()), |(_, error)| Err(error.clone()))
    }
}

impl Table {
    /// Whether it is a dataflow's own stream or window. Like a system view's, its rows come from the host.
    pub fn is_private(&self) -> bool {
        PRIVATE_IDS.contains(&self.id.0)
    }
}
