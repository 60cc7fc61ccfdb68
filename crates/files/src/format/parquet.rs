//! Parquet files, which have their own types.

use std::sync::Arc;

use weir_types::arrow::ArrayRef;
use weir_types::{Crew, Error, Result, Type};

use super::Examination;

pub(crate) struct File {
    pub columns: Vec<(String, Type)>,
    pub rows: u64,
}

/// Some rows, for any thread to read.
pub(crate) struct Chunk {
    /// About the most memory that it takes, read.
    pub bytes: usize,
    pub read: Box<dyn FnOnce() -> Result<Typed> + Send>,
}

pub(crate) struct Typed {
    /// How many rows of the file come before these.
    pub before: u64,
    pub rows: usize,
    /// Each in the form that [`weir_types::arrow`] has for its column's type.
    pub arrays: Vec<ArrayRef>,
}

pub(crate) fn examine(_: &Examination<'_>) -> Result<Arc<File>> {
    Err(Error::unsupported("this format"))
}

impl File {
    /// Starts a pass over the columns at these places, which ascend. There may be none.
    pub fn chunks(self: Arc<Self>, _: Vec<usize>, _: &Crew) -> Result<Box<dyn Iterator<Item = Result<Chunk>> + Send>> {
        Err(Error::unsupported("this format"))
    }
}
