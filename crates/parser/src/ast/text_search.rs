//! Text search configurations and dictionaries.

use super::{Ident, NamedChange, NamedKind, ObjectName};

#[derive(Clone, Debug, PartialEq)]
pub struct SearchStatement {
    pub kind: NamedKind,
    pub name: ObjectName,
    pub action: SearchAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SearchAction {
    Create(Vec<SearchOption>),
    /// Its name, its schema or its owner.
    Change(NamedChange),
    /// A dictionary's. One with no value is removed.
    Options(Vec<SearchOption>),
    /// For these kinds of token or, with none, for all.
    Mapping(Vec<Ident>, MappingChange),
}

/// A string or a number is held as a name with no schema.
pub type SearchOption = (Ident, Option<ObjectName>);

#[derive(Clone, Debug, PartialEq)]
pub enum MappingChange {
    Add(Vec<ObjectName>),
    Set(Vec<ObjectName>),
    Replace { old: ObjectName, new: ObjectName },
    Drop { if_exists: bool },
}
