//! Pipes: whatever moves rows between this database and another system in the background, or keeps a matcher.

use std::sync::Arc;

use weir_link::Choices;
use weir_parser::ast::NamedKind;
use weir_plan::ObjectId;
use weir_storage::TableId;
use weir_types::Timestamp;

use super::database::Listed;
use super::{Address, Catalog, FlowInput, Object};

#[derive(Clone)]
pub struct Pipe {
    pub id: ObjectId,
    pub schema: String,
    pub name: String,
    pub duty: Duty,
    pub connection: ObjectId,
    /// What a source fills, or a sink reads: a relation, or the schema of `INTO SCHEMA`.
    pub end: ObjectId,
    pub is_into_schema: bool,
    /// The streams that it reads, which keep their rows for it.
    pub inputs: Vec<FlowInput>,
    /// The other relations that it needs.
    pub uses: Vec<ObjectId>,
    /// Those of its `WITH` clause, checked.
    pub options: Choices,
    /// The settings that it was defined under.
    pub settings: Vec<(String, String)>,
    /// Random lower-case letters and digits, by which the other system tells it from any other pipe of any server.
    pub token: String,
    /// Its own table in storage, which the catalog does not list.
    pub state: TableId,
    pub is_paused: bool,
}

#[derive(Clone, PartialEq)]
pub enum Duty {
    Source,
    Sink,
    /// It keeps the delegated view that is its end, and goes with that. Users know nothing of it.
    View,
    /// Likewise, it keeps the matcher that is its end. It has no connection.
    Matcher,
    /// It has been dropped, and is left until it has removed what it had on the other side. Users know nothing of it.
    Remnant {
        was: Box<Duty>,
        address: Address,
        since: Timestamp,
    },
}

impl Pipe {
    /// `None` if users know nothing of it.
    pub fn kind(&self) -> Option<NamedKind> {
        match self.duty {
            Duty::Source => Some(NamedKind::Source),
            Duty::Sink => Some(NamedKind::Sink),
            Duty::View | Duty::Matcher | Duty::Remnant { .. } => None,
        }
    }

    /// Whether it keeps the rows of the relation at its end.
    pub fn is_keeper(&self) -> bool {
        matches!(self.duty, Duty::View | Duty::Matcher)
    }

    pub(super) fn lists(&self) -> impl Iterator<Item = Listed> {
        self.kind().map(Listed::Named).into_iter().chain([Listed::Pipes])
    }

    pub fn references(&self) -> Vec<ObjectId> {
        if matches!(self.duty, Duty::Remnant { .. }) {
            return Vec::new();
        }
        if self.duty == Duty::Matcher {
            return vec![self.end];
        }
        let (inputs, end) = (self.inputs.iter().map(|it| it.stream), (!self.is_into_schema).then_some(self.end));
        inputs.chain(end).chain(self.uses.iter().copied()).chain([self.connection]).collect()
    }
}

impl Duty {
    pub fn noun(&self) -> &'static str {
        match self {
            Duty::Source => "source",
            Duty::Sink => "sink",
            Duty::View => "live view",
            Duty::Matcher => "matcher",
            Duty::Remnant { was, .. } => was.noun(),
        }
    }
}

impl Catalog {
    pub fn pipe(&self, id: ObjectId) -> Option<&Arc<Pipe>> {
        if let Object::Pipe(pipe) = self.object(id)? { Some(pipe) } else { None }
    }

    /// In order of id.
    pub fn pipes(&self) -> impl Iterator<Item = &Arc<Pipe>> {
        self.listed.members(&Listed::Pipes).filter_map(|id| self.pipe(id))
    }

    pub fn address_of(&self, pipe: &Pipe) -> Option<Address> {
        match &pipe.duty {
            Duty::Remnant { address, .. } => Some(address.clone()),
            _ => self.address(self.connection(pipe.connection)?),
        }
    }
}
