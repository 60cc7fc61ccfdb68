//! A job's definition. Its steps are kept as text, and their names are looked up as each runs, since an earlier step
//! may create what a later one reads. So a job depends on nothing.

use std::sync::Arc;

use weir_parser::ast::{JobStep, NamedKind};
use weir_plan::ObjectId;
use weir_storage::TableId;
use weir_types::{Result, Timestamp};

use super::{Catalog, Object};
use crate::stack;

#[derive(Clone)]
pub struct Job {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    /// Its steps, as they were written.
    pub text: String,
    /// The settings that the text was written under, `search_path` among them.
    pub settings: Vec<(String, String)>,
    /// Those of its `WITH` clause, checked.
    pub options: Vec<(String, String)>,
    /// Its own table in storage, which the catalog does not list.
    pub runs: TableId,
    /// Its schedule owes no run for a time up to this.
    pub scheduled_from: Timestamp,
    pub is_paused: bool,
}

impl Job {
    /// Positions are in [`Job::text`].
    pub fn steps(&self) -> Result<Vec<JobStep>> {
        stack::deep(|| weir_parser::parse_job(&self.text))
    }
}

impl Catalog {
    pub fn job(&self, id: ObjectId) -> Option<&Arc<Job>> {
        if let Object::Job(job) = self.object(id)? { Some(job) } else { None }
    }

    /// In order of id.
    pub fn jobs(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.listed_of(NamedKind::Job).filter_map(|object| self.job(object.id()))
    }
}
