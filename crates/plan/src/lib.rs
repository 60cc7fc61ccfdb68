//! Catalog objects, the binder, the typed plan and its rewrites. This crate does not know how plans run.
//!
//! [`plan_statement`] takes a syntax tree through two stages. The `binder` resolves names, types and overloads by
//! PostgreSQL's rules, and builds a [`Plan`] that mirrors the text. Then each rule under `rewrite` gives an equivalent
//! plan that is cheaper to run, guided by `estimate`.

mod binder;
mod catalog;
mod display;
mod estimate;
mod expr;
mod ids;
mod plan;
mod planner;
mod rewrite;
mod statement;
mod walk;

pub use binder::resolve_type;
pub use catalog::{
    Catalog, ColumnStatistics, Index, IndexKind, ObjectId, Statistics, Table, TableColumn, TableKind, ViewDefinition,
};
pub use expr::{Column, ColumnId, ColumnSet, Comparison, Constant, Expr, Subquery, SubqueryKind};
pub use plan::{
    Action, AggregateCall, Branch, CteId, CteScan, Direction, Join, JoinKind, Modify, Plan, Scan, SetOperator, SortKey,
    TableCall,
};
pub use planner::{plan_argument, plan_default, plan_query, plan_statement, plan_view};
pub use statement::{Command, Environment, LiftedLiteral, OutputColumn, Parameters, Standalone, Statement};
