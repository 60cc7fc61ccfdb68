//! Catalog objects, the binder, the typed plan and its rewrites. This crate does not know how plans run.
//!
//! [`plan_statement`] takes a syntax tree through two stages. The `binder` resolves names, types and overloads by
//! PostgreSQL's rules, and builds a [`Plan`] that mirrors the text. Then each rule under `rewrite` gives an equivalent
//! plan that is cheaper to run, guided by `estimate`. Where the statement repeats a live view's query, `answer` makes a
//! second plan, which reads the view. For lineage, `trace` follows a bound plan's columns to their origins.

mod access;
mod answer;
mod binder;
mod catalog;
mod display;
mod embedded;
mod estimate;
mod event_time;
mod expectation;
mod expr;
mod ids;
mod implication;
mod index_traits;
mod matcher;
mod matching;
mod plan;
mod planner;
mod remote;
mod rewrite;
mod routine;
mod rules;
mod search;
mod source;
mod statement;
mod step;
mod stored;
mod trace;
mod trigger;
mod walk;

pub use access::{Authority, Need, Policy, RelationNeed};
pub use answer::Answer;
pub use binder::{
    ANONYMOUS, define_expectation, define_policy, live_view_needs, output_name, resolve_type, resolve_type_among,
};
pub use binder::{Layout, Reads, print_body, print_condition, print_expr, print_key, print_view, type_text};
pub use binder::{READERS, change_needs, check_change_source};
pub use catalog::{
    Catalog, Check, CheckOption, ColumnStatistics, Delegation, Dialect, Domain, FIRST_POSITION, ForeignKey, Identity,
    Index, IndexKey, IndexKind, KeyValue, LATENESS_OF, ObjectId, Reach, Statistics, Table, TableColumn, TableKind,
    Used, ViewDefinition, ViewInput, ViewInputColumn, is_temporary,
};
pub use embedded::{Called, Embedded, Numbered, Variable, Variables, plan_coercion, plan_embedded, plan_expression};
pub use estimate::magnitude;
pub use event_time::{Mark, is_time};
pub use expectation::{Expectation, OnViolation};
pub use expr::{Column, ColumnId, ColumnSet, Comparison, Constant, Expr, Subquery, SubqueryKind};
pub use ids::Ids;
pub use index_traits::{IndexMethod, IndexTraits, KeyTraits, UNREADABLE, lexeme_key};
pub use matcher::{MatchedColumn, Matcher};
pub use plan::{
    Action, AggregateCall, Branch, ConflictUpdate, CteId, CteScan, Direction, Join, JoinKind, Modify, OnConflict, Plan,
    Scan, SetOperator, SortKey, TableCall,
};
pub use plan::{Merge, MergeAction, MergeClause, RelationalCall, TimeWindows, Window, WindowCall};
pub use planner::{
    define_view, late_outputs, plan_argument, plan_clear, plan_default, plan_query, plan_refresh, plan_statement,
    plan_upkeep, plan_view, plan_watermark, why_read_only,
};
pub use remote::{
    Opaque, RemoteCatalog, RemoteClause, RemoteRead, RemoteShape, RemoteTable, RemoteWrite, Request, cross_database,
    remote_in_dataflow,
};
pub use routine::{
    Aggregate, BoundSupport, Language, Routine, RoutineInput, RoutineKind, RoutineParameter, RoutineTraits, Support,
    define_input_default, define_routine, define_support, plan_routine, plan_support,
};
pub use rules::{
    BoundIndex, Rules, plan_check, plan_conversion, plan_copy_filter, plan_domain_check, plan_generation, plan_index,
    plan_rules, rule_needs,
};
pub use search::Search;
pub use source::{FileColumns, FileReader, Outside, Source, SourceBatches};
pub use statement::{Command, Environment, LiftedLiteral, OutputColumn, Parameters, Standalone, Statement};
pub use step::{PRIVATE_IDS, StepNames};
pub use stored::{
    Purpose, StoredExpr, define_default, define_domain_check, define_expr, define_generation, define_key,
};
pub use trace::{Derivation, Origin, Trace, TracedCall};
pub use trace::{trace_expression, trace_query, trace_routine, trace_statement, trace_view};
pub use trigger::{ConstraintTrigger, Trigger, TriggerFunction, define_trigger_condition, plan_trigger_condition};
pub use weir_parser::ast::{FrameBound, FrameExclusion, FrameUnit, WindowFrame, WindowKind};
pub use weir_parser::ast::{
    LockStrength, LockWait, ReferentialAction, Timing, TriggerEvent, TriggerMode, TriggerMoment,
};
