//! Rows from outside the database, whose columns are found out when a statement is planned.

use std::fmt;
use std::sync::Arc;

use weir_types::arrow::ArrayRef;
use weir_types::{Crew, Locale, Result, Type};

use crate::{Column, Expr, ObjectId, Plan};

/// Looks into users' files.
pub trait FileReader {
    /// `role` must be allowed to. The arguments are text and read no column. One of them is `path`.
    /// With `known` columns, the files are read as those, by name.
    fn survey(
        &self,
        format: &str,
        arguments: &[(&str, Expr)],
        known: Option<&[(String, Type)]>,
        role: Option<ObjectId>,
    ) -> Result<Source>;
}

/// The columns that a call in a view's query found in its files when the view was made.
#[derive(Clone, Debug, PartialEq)]
pub struct FileColumns {
    /// That of the call, in the view's text.
    pub position: usize,
    /// Each a name, and the oid and modifier of a built-in type.
    pub columns: Vec<(String, u32, i32)>,
}

pub trait Outside: Send + Sync {
    /// As `EXPLAIN` shows it.
    fn name(&self) -> &str;

    fn columns(&self) -> &[(String, Type)];

    fn rows(&self) -> u64;

    /// Starts to read the columns at these places.
    fn read(&self, columns: &[usize], locale: &Locale, crew: &Crew) -> Result<SourceBatches>;
}

/// Each is a number of rows, and their columns in the forms of [`weir_types::arrow`].
pub type SourceBatches = Box<dyn Iterator<Item = Result<(usize, Vec<ArrayRef>)>> + Send>;

/// It is equal only to its own clones.
#[derive(Clone)]
pub struct Source(pub Arc<dyn Outside>);

impl PartialEq for Source {
    fn eq(&self, other: &Source) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

impl Plan {
    /// The rows from outside that this node gives as they are, and their columns.
    pub fn as_source(&self) -> Option<(&Source, &[Column])> {
        let Plan::Functions { calls, ordinality: None } = self else { return None };
        calls.first().and_then(|call| Some((call.source.as_ref()?, &call.columns[..])))
    }
}
