//! Queries: `SELECT`, `VALUES`, set operations, and what stands in `FROM`.

use super::{Call, Expr, Ident, ObjectName};

/// Parentheses leave no node: the clauses of `(SELECT ...) ORDER BY a LIMIT 1` belong to the one query inside.
#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub with: Option<With>,
    pub body: QueryBody,
    pub order_by: Vec<OrderItem>,
    /// `LIMIT ALL` is a `NULL` literal, and `FETCH FIRST ROW ONLY` the number 1.
    pub limit: Option<Expr>,
    /// `FETCH FIRST ... WITH TIES`, which has an `order_by`.
    pub with_ties: bool,
    pub offset: Option<Expr>,
    pub locking: Vec<LockingClause>,
    /// The place of `EMIT ON WINDOW CLOSE`.
    pub emit_on_close: Option<usize>,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum QueryBody {
    /// Also `TABLE t`, as `SELECT * FROM t`.
    Select(Box<Select>),
    /// One row or more, none of them empty. The binder checks that their lengths agree.
    Values(Vec<Vec<Expr>>),
    /// Two operands or more, combined from the left: `a EXCEPT b EXCEPT c` is one node.
    SetOperation { operator: SetOperator, all: bool, operands: Vec<Query> },
    /// An `INSERT`, `UPDATE` or `DELETE`, as the whole query of a common table.
    Write(Box<super::Statement>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, PartialEq)]
pub struct With {
    pub recursive: bool,
    pub tables: Vec<CommonTable>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommonTable {
    pub name: Ident,
    pub columns: Vec<Ident>,
    /// `MATERIALIZED` or `NOT MATERIALIZED`, if either is written.
    pub materialized: Option<bool>,
    pub query: Query,
    pub search: Option<Box<Search>>,
    pub cycle: Option<Box<Cycle>>,
}

/// `SEARCH DEPTH | BREADTH FIRST BY columns SET sequence`
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    pub depth_first: bool,
    pub columns: Vec<Ident>,
    pub sequence: Ident,
    pub position: usize,
}

/// `CYCLE columns SET mark [TO value DEFAULT value] USING path`
#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    pub columns: Vec<Ident>,
    pub mark: Ident,
    /// The mark of a row that closes a cycle, and that of any other.
    pub values: [Expr; 2],
    pub path: Ident,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupItem {
    /// A key, or several as `(a, b)`, or none as `()`.
    Keys(Vec<Expr>),
    Rollup(Vec<Vec<Expr>>),
    Cube(Vec<Vec<Expr>>),
    Sets(Vec<GroupItem>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub distinct: Distinct,
    /// May be empty, as in `SELECT FROM t`.
    pub items: Vec<SelectItem>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<GroupItem>,
    /// `GROUP BY DISTINCT`, which drops repeated grouping sets.
    pub group_distinct: bool,
    pub having: Option<Expr>,
    pub windows: Vec<super::NamedWindow>,
    pub keep: Option<Box<super::Keep>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Distinct {
    #[default]
    No,
    Rows,
    On(Vec<Expr>),
}

/// `*` and `t.*` are [`ExprKind::Star`](super::ExprKind::Star).
#[derive(Clone, Debug, PartialEq)]
pub struct SelectItem {
    pub expr: Expr,
    pub alias: Option<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OrderItem {
    pub expr: Expr,
    pub descending: bool,
    /// As written, or else true just when descending.
    pub nulls_first: bool,
    /// The operator of `USING`, and its place. Its symbol has decided `descending`.
    pub using: Option<Box<(String, usize)>>,
}

/// `FOR strength [OF t, ...] [NOWAIT | SKIP LOCKED]`
#[derive(Clone, Debug, PartialEq)]
pub struct LockingClause {
    pub strength: LockStrength,
    pub of: Vec<Ident>,
    pub wait: LockWait,
    pub position: usize,
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockStrength {
    KeyShare,
    Share,
    NoKeyUpdate,
    Update,
}

/// Where several clauses name one table, the greatest holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LockWait {
    Wait,
    SkipLocked,
    NoWait,
}

impl LockStrength {
    pub fn clause(self) -> &'static str {
        match self {
            LockStrength::KeyShare => "FOR KEY SHARE",
            LockStrength::Share => "FOR SHARE",
            LockStrength::NoKeyUpdate => "FOR NO KEY UPDATE",
            LockStrength::Update => "FOR UPDATE",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromItem {
    pub kind: FromKind,
    /// A subquery always has one. A join has one only if it is in parentheses.
    pub alias: Option<Alias>,
    pub position: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum FromKind {
    /// `event` marks the relation of a monitoring select: `/*+ EVENT */ name` or `EVENTS(name)`.
    Table {
        name: ObjectName,
        event: bool,
        /// Whether the text spells `ctid` or `tableoid` anywhere.
        system_columns: bool,
        sample: Option<Box<Sample>>,
        /// `FOR SYSTEM_TIME AS OF PROCTIME()`
        as_of_event: bool,
    },
    Subquery {
        query: Box<Query>,
        lateral: bool,
    },
    /// Functions see the items before them whether or not `LATERAL` is written.
    /// `ROWS FROM` may list several.
    Function {
        calls: Vec<FromCall>,
        ordinality: bool,
    },
    Join(Box<Join>),
    Windows(Box<super::TimeWindows>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromCall {
    pub call: Box<Call>,
    /// A form that only looks like a call, such as `CAST` or `COALESCE`. It is the call's one argument.
    pub is_expression: bool,
    /// The column definition list of a function that returns `record`.
    pub columns: Vec<(Ident, super::TypeName)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    pub condition: JoinCondition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCondition {
    /// `CROSS JOIN`, whose kind is inner.
    Cross,
    Natural,
    On(Expr),
    /// The alias names a relation of just these columns.
    Using(Vec<Ident>, Option<Ident>),
}

/// `TABLESAMPLE method (arguments) [REPEATABLE (seed)]`
#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub method: ObjectName,
    pub arguments: Vec<Expr>,
    pub seed: Option<Expr>,
}

impl FromKind {
    pub fn table(name: ObjectName) -> FromKind {
        FromKind::Table { name, event: false, system_columns: false, sample: None, as_of_event: false }
    }
}
