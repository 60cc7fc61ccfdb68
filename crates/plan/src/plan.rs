//! The typed plan: a tree of relational operators that all three engines start from.
//!
//! Columns are known by id, not by position. Each id is defined by exactly one node, and the nodes above refer to it
//! until a `Project`, `Aggregate` or set operation leaves it out. An id that a subtree reads but does not define
//! belongs to an enclosing row: that is all there is to correlation.
//!
//! The plan says what to compute and in which order to join. Indexes and algorithms are each engine's choice.

use std::cmp::Ordering;
use std::sync::Arc;

use weir_functions::FunctionRef;
use weir_parser::ast::{LockStrength, LockWait, WindowKind};
use weir_types::{Field, Value};

use crate::{BoundIndex, Column, ColumnSet, Expr, ObjectId, Statistics, Table};

#[derive(Clone, Debug, PartialEq)]
pub enum Plan {
    Scan(Scan),
    Values {
        columns: Vec<Column>,
        rows: Vec<Vec<Expr>>,
    },
    /// Set-returning functions side by side; the shorter are padded with nulls.
    Functions {
        calls: Vec<TableCall>,
        ordinality: Option<Column>,
    },
    Relational(Box<RelationalCall>),
    /// Keeps the rows for which every predicate is true, testing them in order.
    Filter {
        input: Box<Plan>,
        predicates: Vec<Expr>,
    },
    /// Outputs exactly these columns. One that passes through unchanged is `(c, Expr::Column(c))`.
    Project {
        input: Box<Plan>,
        columns: Vec<(Column, Expr)>,
    },
    Join(Join),
    /// With no groups, outputs one row even for no input. With no aggregates, this is `DISTINCT`.
    Aggregate {
        input: Box<Plan>,
        groups: Vec<(Column, Expr)>,
        aggregates: Vec<(Column, AggregateCall)>,
    },
    /// Aggregates its input once for each set of keys, in which the other keys are null. An empty set gives one row
    /// even for no input.
    GroupingSets {
        input: Box<Plan>,
        groups: Vec<(Column, Expr)>,
        aggregates: Vec<(Column, AggregateCall)>,
        /// Each lists places in `groups`.
        sets: Vec<Vec<usize>>,
        /// `GROUPING(...)`: a bit for each of these places that the set lacks, the first highest.
        masks: Vec<(Column, Vec<usize>)>,
    },
    /// Adds a column for each call to its input's rows, and keeps their order.
    Window(Box<Window>),
    TimeWindows(Box<TimeWindows>),
    /// Keeps the first row of each key, in the input's order.
    DistinctOn {
        input: Box<Plan>,
        keys: Vec<Column>,
    },
    Sort {
        input: Box<Plan>,
        keys: Vec<SortKey>,
    },
    /// Both are `bigint`, and read no column of the input. Null means none.
    Limit {
        input: Box<Plan>,
        limit: Option<Expr>,
        offset: Option<Expr>,
    },
    /// As `Limit`, and then goes on while the keys are those of the last row.
    LimitWithTies {
        input: Box<Plan>,
        limit: Expr,
        offset: Option<Expr>,
        keys: Vec<Column>,
    },
    /// Folds two or more inputs from the left.
    SetOperation {
        op: SetOperator,
        inputs: Vec<Branch>,
        columns: Vec<Column>,
    },
    /// Computes `definition` at most once per run of this node, for the `CteScan`s in `body`, whose output this is.
    /// A definition that writes runs to its end even if it is never read.
    With {
        id: CteId,
        definition: Branch,
        body: Box<Plan>,
    },
    CteScan(CteScan),
    /// Outputs `anchor`, then `step` again and again, whose `CteScan` of `id` reads the rows of the round before.
    Recursive {
        id: CteId,
        anchor: Branch,
        step: Branch,
        distinct: bool,
        columns: Vec<Column>,
    },
    /// `input` gives each of the table's columns that is not hidden, in order, already of the column's type.
    /// Outputs them again, for `RETURNING`, but for the rows that `on_conflict` skips. With `DO UPDATE`, outputs its
    /// `stored` columns instead.
    Insert {
        table: Arc<Table>,
        input: Branch,
        on_conflict: Option<Box<OnConflict>>,
    },
    /// Locks, and perhaps changes, the target's row behind each input row.
    Modify(Box<Modify>),
    Merge(Box<Merge>),
    RemoteRead(Box<crate::RemoteRead>),
    RemoteWrite(Box<crate::RemoteWrite>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    pub table: Arc<Table>,
    pub alias: Option<String>,
    /// The position in the table of each column that is output or that `filter` reads.
    pub columns: Vec<(usize, Column)>,
    /// A `bigint` that names the row to `Modify`.
    pub row_id: Option<Column>,
    /// As in `Filter`, with no subqueries. It may read enclosing rows and parameters.
    pub filter: Vec<Expr>,
    /// The marked relation of a monitoring select: the host supplies the rows that are new.
    pub events: bool,
    pub statistics: Arc<Statistics>,
    /// One for each of the table's indexes. [`Scan::is_key`] and [`Scan::can_use`] match them to this scan.
    pub indexes: Arc<[BoundIndex]>,
}

/// What an `INSERT` does with a row whose key is taken.
#[derive(Clone, Debug, PartialEq)]
pub struct OnConflict {
    /// The unique indexes whose conflicts it handles, none of them deferrable. A conflict in another is an error.
    pub arbiters: Vec<ObjectId>,
    /// `None` is `DO NOTHING`.
    pub update: Option<ConflictUpdate>,
}

/// `DO UPDATE`. Its expressions read `existing` and, as `excluded`, the columns of the insert's input.
#[derive(Clone, Debug, PartialEq)]
pub struct ConflictUpdate {
    /// Each column of the row that holds the key, at its newest version.
    pub existing: Vec<Column>,
    /// Unless every term is true, the row is locked but neither changed nor output.
    pub filter: Vec<Expr>,
    /// Positions with their new values, already of the column's type.
    pub changes: Vec<(usize, Expr)>,
    /// Each column of the row that was inserted or updated.
    pub stored: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableCall {
    pub function: FunctionRef,
    pub arguments: Vec<Expr>,
    pub columns: Vec<Column>,
    /// If set, the rows are these, the function only names them, and it is the only call of its node.
    pub source: Option<crate::Source>,
}

/// A function that reads all the rows of its inputs, one input after the other, and then gives rows of its own.
#[derive(Clone, Debug, PartialEq)]
pub struct RelationalCall {
    pub function: FunctionRef,
    /// None reads an input.
    pub arguments: Vec<Expr>,
    /// The first column of each is its key.
    pub inputs: Vec<Branch>,
    /// For each input, its columns as the function is told of them.
    pub fields: Vec<Vec<Field>>,
    /// The first are a key of each input.
    pub columns: Vec<Column>,
    /// What the client is told in each run.
    pub notice: Option<String>,
}

/// After rewriting, the right side of an inner join is the one expected to be smaller.
#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Box<Plan>,
    pub right: Box<Plan>,
    /// Pairs of a left and a right expression that must be equal, so not null. Types are as in `Expr::Compare`.
    pub keys: Vec<(Expr, Expr)>,
    /// What else a matching pair of rows must satisfy.
    pub predicates: Vec<Expr>,
    /// The right side reads the left's columns, so it runs again for each left row.
    pub lateral: bool,
    /// Only in a live view: each left row meets the right side as it is when that row comes.
    pub as_of_event: bool,
}

/// A right join is a left join with its sides swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    /// The left rows that have a match, once each.
    Semi,
    /// The left rows that have no match.
    Anti,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AggregateCall {
    pub function: FunctionRef,
    /// Empty for `count(*)`.
    pub arguments: Vec<Expr>,
    pub distinct: bool,
    pub filter: Option<Expr>,
    pub order_by: Vec<(Expr, Direction)>,
}

/// The input comes sorted by `partition`, in any direction, and then by `order`.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    pub input: Plan,
    pub partition: Vec<Column>,
    pub order: Vec<SortKey>,
    pub calls: Vec<(Column, WindowCall)>,
}

/// Gives each row once for each window that holds its time, with that window's start and end. A time that is null or
/// infinite is in none.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeWindows {
    pub input: Plan,
    pub kind: WindowKind,
    pub time: Column,
    /// Only for sessions.
    pub partition: Vec<Column>,
    /// The gap of sessions. Otherwise the slide, the size and a time zone, which may be null. None reads the input.
    pub arguments: Vec<Expr>,
    pub start: Column,
    pub end: Column,
    /// If there is one, only the windows show that end at this time or before.
    pub closed_by: Option<Expr>,
}

/// A window function or an aggregate. The frame's offsets read no column of the input.
#[derive(Clone, Debug, PartialEq)]
pub struct WindowCall {
    pub function: FunctionRef,
    pub arguments: Vec<Expr>,
    pub filter: Option<Expr>,
    pub frame: weir_parser::ast::WindowFrame<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub column: Column,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

/// `UNION` is an `Aggregate` over `UnionAll`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    UnionAll,
    Intersect { all: bool },
    Except { all: bool },
}

/// A plan whose rows are consumed by position. A column may be listed twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Branch {
    pub plan: Box<Plan>,
    pub columns: Vec<Column>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CteId(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub struct CteScan {
    pub id: CteId,
    pub name: String,
    /// One for each column of the definition.
    pub columns: Vec<Column>,
    /// The enclosing columns that the rows depend on, so that they count as read here. The rows of a recursion's
    /// last round depend on the `Recursive` node's own first column.
    pub depends_on: ColumnSet,
}

/// `UPDATE`, `DELETE` and `FOR UPDATE`. Outputs the input's columns, then those of an update's new row.
///
/// If the row has changed by the time that it is locked, `old` is set to its newest version, and the row is skipped
/// unless `recheck` still holds. A row that this statement has already changed is skipped too.
#[derive(Clone, Debug, PartialEq)]
pub struct Modify {
    pub input: Plan,
    pub table: Arc<Table>,
    pub row_id: Column,
    /// The input's columns that come from the target, with their positions in it.
    pub old: Vec<(usize, Column)>,
    pub recheck: Vec<Expr>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// For each changed column: its position, the column that outputs its new value, and that value, already of the
    /// column's type. The other columns keep their value.
    Update(Vec<(usize, Column, Expr)>),
    Delete,
    Lock(LockStrength, LockWait),
}

/// Takes the first clause that fits each input row, and outputs a row with no columns if that wrote.
///
/// The input joins the source with the target, whose `row_id` is null where nothing matched. A row that has changed by
/// the time that it is locked is taken at its newest version, and is a match only if `recheck` still holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Merge {
    pub input: Plan,
    pub table: Arc<Table>,
    pub row_id: Column,
    /// As in [`Modify`].
    pub old: Vec<(usize, Column)>,
    pub recheck: Vec<Expr>,
    pub clauses: Vec<MergeClause>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MergeClause {
    pub matched: bool,
    pub condition: Option<Expr>,
    pub action: MergeAction,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MergeAction {
    /// Positions with their new values, already of the column's type.
    Update(Vec<(usize, Expr)>),
    Delete,
    /// As the input of `Insert`. It reads the source's row.
    Insert(Branch),
    Nothing,
}

impl Plan {
    /// The table that this node writes.
    pub fn target(&self) -> Option<&Arc<Table>> {
        match self {
            Plan::Insert { table, .. } => Some(table),
            Plan::Modify(modify) => Some(&modify.table),
            Plan::Merge(merge) => Some(&merge.table),
            _ => None,
        }
    }

    /// One row with no columns: what a query with no `FROM` reads.
    pub fn unit() -> Plan {
        Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] }
    }

    #[must_use]
    pub fn take(&mut self) -> Plan {
        std::mem::replace(self, Plan::Values { columns: Vec::new(), rows: Vec::new() })
    }

    #[must_use]
    pub fn filter(self, predicates: Vec<Expr>) -> Plan {
        if predicates.is_empty() { self } else { Plan::Filter { input: Box::new(self), predicates } }
    }

    pub(crate) fn project(self, columns: Vec<(Column, Expr)>) -> Plan {
        Plan::Project { input: Box::new(self), columns }
    }

    /// Adds computed columns to those that the plan outputs.
    #[must_use]
    pub fn extend(self, computed: Vec<(Column, Expr)>) -> Plan {
        if computed.is_empty() {
            return self;
        }
        let columns = self.output().into_iter().map(|column| (column, column.into())).chain(computed).collect();
        self.project(columns)
    }

    /// A join with no keys yet. It is lateral if `right` reads this plan's columns.
    pub(crate) fn join(self, kind: JoinKind, right: Plan, predicates: Vec<Expr>) -> Plan {
        let outer = right.free_columns();
        let lateral = !outer.is_empty() && self.output().iter().any(|column| outer.contains(&column.id));
        let (left, right) = (Box::new(self), Box::new(right));
        Plan::Join(Join { kind, left, right, keys: Vec::new(), predicates, lateral, as_of_event: false })
    }
}

impl Direction {
    #[inline]
    pub fn compare(self, a: &Value, b: &Value) -> Ordering {
        let is_reversed = if a.is_null() || b.is_null() { self.nulls_first } else { self.descending };
        if is_reversed { b.cmp(a) } else { a.cmp(b) }
    }

    /// What follows a key in SQL.
    pub fn suffix(self) -> &'static str {
        match (self.descending, self.nulls_first) {
            (false, false) => "",
            (false, true) => " NULLS FIRST",
            (true, true) => " DESC",
            (true, false) => " DESC NULLS LAST",
        }
    }
}

impl Scan {
    pub fn column_at(&self, position: usize) -> Option<Column> {
        self.columns.iter().find(|(known, _)| *known == position).map(|(_, column)| *column)
    }

    /// The position in the table of the column that `expr` is, if it is one of this scan's.
    pub fn position_of(&self, expr: &Expr) -> Option<usize> {
        let id = expr.as_column()?.id;
        self.columns.iter().find(|(_, column)| column.id == id).map(|(position, _)| *position)
    }
}

/// Whether an entry of a `Project` only passes a column of its input on.
pub(crate) fn passes_through((column, expr): &(Column, Expr)) -> bool {
    expr.as_column().is_some_and(|read| read.id == column.id)
}
