//! Dataflows.

use super::{
    ChangeKind, ColumnDefinition, Expr, Ident, NamedOption, ObjectName, Query, RoleName, Sourced, Statement, Watermark,
};

#[derive(Clone, Debug, PartialEq)]
pub enum DataflowStatement {
    Create(Box<CreateDataflow>),
    /// A bare `INSERT INTO STREAM` that reads changes.
    Shorthand(Box<FlowStep>),
    /// `INSERT INTO TABLE`
    AppendedView(Box<AppendedView>),
    Alter {
        name: ObjectName,
        if_exists: bool,
        change: DataflowChange,
    },
}

/// A query with `KEEP`, whose new rows are to be appended to a table.
#[derive(Clone, Debug, PartialEq)]
pub struct AppendedView {
    pub table: ObjectName,
    pub columns: Vec<Ident>,
    pub query: Sourced<Query>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CreateDataflow {
    pub name: ObjectName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    /// From its opening parenthesis, or its `AS`.
    pub graph: Sourced<Graph>,
    pub partition: Vec<Ident>,
    pub options: Vec<NamedOption>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub streams: Vec<PrivateStream>,
    pub windows: Vec<FlowWindow>,
    pub steps: Vec<FlowStep>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PrivateStream {
    pub name: Ident,
    pub columns: Vec<ColumnDefinition>,
    pub watermark: Option<Watermark>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FlowWindow {
    pub name: Ident,
    pub input: FlowInput,
    /// `RANGE`, not `ROWS`.
    pub is_timed: bool,
    pub size: Expr,
    pub slide: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FlowStep {
    /// Empty for the one step of `CREATE DATAFLOW name AS`.
    pub name: Ident,
    pub cue: Cue,
    pub statement: Sourced<Statement>,
    /// That of the statement.
    pub position: usize,
}

/// What sets a step off.
#[derive(Clone, Debug, PartialEq)]
pub enum Cue {
    On {
        input: FlowInput,
        for_each_row: bool,
    },
    Every(Expr),
    /// Any stream that its statement reads.
    Implied,
}

/// A name, perhaps within `ISTREAM` or `CHANGES`.
#[derive(Clone, Debug, PartialEq)]
pub struct FlowInput {
    pub name: ObjectName,
    pub changes: Option<ChangeKind>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataflowChange {
    Pause,
    Resume,
    Skip,
    Rename(Ident),
    Schema(Ident),
    Owner(RoleName),
}
