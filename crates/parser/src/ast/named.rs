//! Weir's own kinds of object that are not relations. Each kind has its own names within a schema.

use super::{Ident, NamedOption, ObjectName, RoleName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamedKind {
    Dataflow,
    Expectation,
    Job,
    Secret,
    Connection,
    Source,
    Sink,
    SearchConfiguration,
    SearchDictionary,
    Token,
    Model,
}

/// What `ALTER` does to one.
#[derive(Clone, Debug, PartialEq)]
pub enum NamedChange {
    Pause,
    Resume,
    Rename(Ident),
    Schema(Ident),
    Owner(RoleName),
    Set(Vec<NamedOption>),
    Reset(Vec<NamedOption>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct DropNamed {
    pub kind: NamedKind,
    pub names: Vec<ObjectName>,
    pub if_exists: bool,
    pub cascade: bool,
}

impl NamedKind {
    pub fn of_keyword(word: &str) -> Option<NamedKind> {
        use NamedKind::{Connection, Dataflow, Expectation, Job, Model, Secret, Sink, Source, Token};
        [Dataflow, Expectation, Job, Secret, Connection, Source, Sink, Token, Model]
            .into_iter()
            .find(|kind| kind.noun() == word)
    }

    /// Its keyword, in lower case.
    pub fn noun(self) -> &'static str {
        match self {
            NamedKind::Dataflow => "dataflow",
            NamedKind::Expectation => "expectation",
            NamedKind::Job => "job",
            NamedKind::Secret => "secret",
            NamedKind::Connection => "connection",
            NamedKind::Source => "source",
            NamedKind::Sink => "sink",
            NamedKind::SearchConfiguration => "text search configuration",
            NamedKind::SearchDictionary => "text search dictionary",
            NamedKind::Token => "token",
            NamedKind::Model => "model",
        }
    }
}
