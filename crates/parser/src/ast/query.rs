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
    pub offset: Option<Expr>,
    pub locking: Vec<LockingClause>,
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
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub distinct: Distinct,
    /// May be empty, as in `SELECT FROM t`.
    pub items: Vec<SelectItem>,
    pub from: Vec<FromItem>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub having: Option<Expr>,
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
    },
    Subquery {
        query: Box<Query>,
        lateral: bool,
    },
    /// Functions see the items before them whether or not `LATERAL` is written.
    Function {
        call: Box<Call>,
        ordinality: bool,
    },
    Join(Box<Join>),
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
    Using(Vec<Ident>),
}
