//! Models.

use super::{Ident, NamedChange, NamedOption, ObjectName, Query, Sourced, TypeName};

#[derive(Clone, Debug, PartialEq)]
pub enum ModelStatement {
    Create(Box<CreateModel>),
    Alter { name: ObjectName, if_exists: bool, change: NamedChange },
    Retrain { name: ObjectName, if_exists: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateModel {
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub options: Vec<NamedOption>,
    pub source: ModelSource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ModelSource {
    /// `AS query`: the rows to train on.
    Query(Box<Sourced<Query>>),
    /// Only the columns of such rows.
    Columns(Vec<(Ident, TypeName)>),
    /// `FROM 'place'`
    Files { place: String, position: usize },
}
