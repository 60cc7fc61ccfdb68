//! Weir's own kinds of object that are not relations. Each kind has its own names within a schema.

use super::ObjectName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamedKind {
    Dataflow,
    Expectation,
    Job,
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
        [NamedKind::Dataflow, NamedKind::Expectation, NamedKind::Job].into_iter().find(|kind| kind.noun() == word)
    }

    /// Its keyword, in lower case.
    pub fn noun(self) -> &'static str {
        match self {
            NamedKind::Dataflow => "dataflow",
            NamedKind::Expectation => "expectation",
            NamedKind::Job => "job",
        }
    }
}
