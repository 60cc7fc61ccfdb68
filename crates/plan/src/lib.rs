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
mod implication;
mod matching;
mod plan;
mod planner;
mod rewrite;
mod rules;
mod statement;
mod stored;
mod walk;

pub use binder::{ANONYMOUS, output_name, resolve_type};
pub use catalog::{
    Catalog, Check, ColumnStatistics, ForeignKey, Identity, Index, IndexKey, IndexKind, KeyValue, ObjectId, Statistics,
    Table, TableColumn, TableKind, ViewDefinition, ViewInput, ViewInputColumn,
};
pub use expr::{Column, ColumnId, ColumnSet, Comparison, Constant, Expr, Subquery, SubqueryKind};
pub use plan::{
    Action, AggregateCall, Branch, ConflictUpdate, CteId, CteScan, Direction, Join, JoinKind, Modify, OnConflict, Plan,
    Scan, SetOperator, SortKey, TableCall,
};
pub use planner::{plan_argument, plan_default, plan_query, plan_statement, plan_view, view_inputs};
pub use rules::{BoundIndex, Rules, plan_check, plan_conversion, plan_index, plan_rules};
pub use statement::{Command, Environment, LiftedLiteral, OutputColumn, Parameters, Standalone, Statement};
pub use stored::{Purpose, StoredExpr, define_default, define_expr, define_key};
pub use weir_parser::ast::{LockStrength, LockWait, ReferentialAction, Timing};
