//! A matcher's model, as its keeper stores it: a version byte, and then JSON.

use serde::{Deserialize, Serialize};
use weir_matching::Model;
use weir_storage::Store;
use weir_types::{Error, Result};

use crate::catalog::Pipe;
use crate::pipe::stored_value;

pub const KEY: &str = "model";
const VERSION: u8 = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Learned {
    /// The keeper's count of orders to learn, at the time.
    pub(super) training: i64,
    /// How many the table had.
    pub rows: usize,
    /// It tells this model from every other.
    pub(super) token: u32,
    pub model: Model,
}

impl Learned {
    /// `None` also for one that is out of date, or that this version cannot read. It can be learned again.
    pub fn stored(keeper: &Pipe, store: &Store) -> Option<Learned> {
        let bytes = stored_value(keeper, KEY, store)?;
        let learned: Learned = serde_json::from_slice(bytes.strip_prefix(&[VERSION])?).ok()?;
        (learned.training == super::training(keeper) && learned.model.version() == Model::VERSION).then_some(learned)
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![VERSION];
        serde_json::to_writer(&mut bytes, self)
            .map_err(|cause| Error::internal(format!("storing a model: {cause}")))?;
        Ok(bytes)
    }

    /// Whether a table of so many rows has as much again to learn from.
    pub(super) fn is_outgrown(&self, rows: usize) -> bool {
        rows > self.rows && rows >= 2 * self.rows
    }
}
