//! Sequences, and the identity columns that they fill.

use super::{Ident, ObjectName, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateSequence {
    pub name: ObjectName,
    pub unlogged: bool,
    pub if_not_exists: bool,
    pub options: SequenceOptions,
}

/// `ALTER SEQUENCE`, but for `RENAME`.
#[derive(Clone, Debug, PartialEq)]
pub struct AlterSequence {
    pub name: ObjectName,
    pub if_exists: bool,
    /// `SET LOGGED` or `SET UNLOGGED`, which come with no options.
    pub logged: Option<bool>,
    pub options: SequenceOptions,
}

/// An outer `None` is an option that is not written. The parser refuses one that is written twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SequenceOptions {
    /// `AS type`
    pub ty: Option<TypeName>,
    pub increment: Option<i64>,
    /// `Some(None)` is `NO MINVALUE`.
    pub min: Option<Option<i64>>,
    /// `Some(None)` is `NO MAXVALUE`.
    pub max: Option<Option<i64>>,
    pub start: Option<i64>,
    /// `Some(None)` is a bare `RESTART`.
    pub restart: Option<Option<i64>>,
    pub cache: Option<i64>,
    pub cycle: Option<bool>,
    /// A table and its column. `Some(None)` is `OWNED BY NONE`.
    pub owned_by: Option<Option<(ObjectName, Ident)>>,
    /// `SEQUENCE NAME`, which the parser takes only for a new identity column.
    pub name: Option<ObjectName>,
}

/// `GENERATED ALWAYS | BY DEFAULT AS IDENTITY [(options)]`
#[derive(Clone, Debug, PartialEq)]
pub struct IdentityDefinition {
    pub always: bool,
    pub options: SequenceOptions,
    pub position: usize,
}
