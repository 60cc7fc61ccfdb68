//! Views and materialized views.

use super::{Ident, NamedOption, ObjectName, Query, Sourced};

#[derive(Clone, Debug, PartialEq)]
pub struct CreateView {
    pub name: ObjectName,
    pub or_replace: bool,
    pub recursive: bool,
    pub columns: Vec<Ident>,
    /// `WITH CHECK OPTION` is the option `check_option`.
    pub options: Vec<NamedOption>,
    pub query: Sourced<Query>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateMaterializedView {
    pub name: ObjectName,
    pub if_not_exists: bool,
    pub columns: Vec<Ident>,
    pub options: Vec<NamedOption>,
    pub tablespace: Option<Ident>,
    pub method: Option<Ident>,
    pub query: Sourced<Query>,
    pub with_data: bool,
}

/// `REFRESH MATERIALIZED VIEW`
#[derive(Clone, Debug, PartialEq)]
pub struct Refresh {
    pub name: ObjectName,
    pub concurrently: bool,
    pub with_data: bool,
}
