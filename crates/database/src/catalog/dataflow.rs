//! A dataflow's definition. Its steps are kept as text, and compiled by each of its lanes.

use std::sync::Arc;

use weir_parser::ast::NamedKind;
use weir_plan::ObjectId;
use weir_storage::{Position, TableId};
use weir_types::{Privileges, Timestamp};

use super::{Catalog, Object};

#[derive(Clone)]
pub struct Dataflow {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    /// Its streams, windows and steps, as they were written.
    pub graph: String,
    /// The settings that the text was written under.
    pub settings: Vec<(String, String)>,
    /// The columns of `PARTITION BY`.
    pub partition: Vec<String>,
    pub lanes: usize,
    pub by_row: bool,
    pub skips_errors: bool,
    pub starts_earliest: bool,
    /// The tables that it owns, if its recovery is weak.
    pub owned: Option<Vec<ObjectId>>,
    pub inputs: Vec<FlowInput>,
    pub windows: Vec<WindowOutline>,
    /// The relations, functions and types that its text names.
    pub uses: Vec<ObjectId>,
    /// Its own tables in storage, which the catalog does not list.
    pub progress: TableId,
    pub verdicts: TableId,
    /// What its timers count from, until they have run.
    pub defined: Timestamp,
    pub is_paused: bool,
}

#[derive(Clone, Copy)]
pub struct FlowInput {
    pub stream: ObjectId,
    /// The batches up to here are none of its business.
    pub since: Position,
}

/// What must stay the same for a window to keep its rows.
#[derive(Clone)]
pub struct WindowOutline {
    /// What its rows are stored under.
    pub id: u32,
    pub name: String,
    /// What it slides by: `rows`, `commit time` or `event time`.
    pub measure: String,
    /// The public stream whose watermark it follows, or 0.
    pub follows: u32,
    /// Each with the oid of its type.
    pub columns: Vec<(String, u32)>,
}

impl Dataflow {
    pub fn is_weak(&self) -> bool {
        self.owned.is_some()
    }

    pub fn references(&self) -> impl Iterator<Item = ObjectId> {
        self.uses.iter().chain(self.owned.iter().flatten()).copied()
    }

    /// The tables whose writes it does not log.
    pub fn kept(&self) -> impl Iterator<Item = TableId> {
        self.owned.iter().flat_map(|owned| owned.iter().map(|id| TableId(id.0)).chain([self.progress]))
    }
}

impl Catalog {
    pub fn dataflow(&self, id: ObjectId) -> Option<&Arc<Dataflow>> {
        if let Object::Dataflow(dataflow) = self.object(id)? { Some(dataflow) } else { None }
    }

    /// In order of id.
    pub fn dataflows(&self) -> impl Iterator<Item = &Arc<Dataflow>> {
        self.listed_of(NamedKind::Dataflow).filter_map(|object| self.dataflow(object.id()))
    }

    /// Whether a role may see how a dataflow or a job is doing. Its errors and rejects can hold any value that it reads.
    pub fn may_follow(&self, role: ObjectId, id: ObjectId) -> bool {
        (self.owns(role, id) || self.allows(role, id, Privileges::SELECT)) && self.reaches(role, id)
    }
}
