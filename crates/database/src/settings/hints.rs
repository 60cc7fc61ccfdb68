//! PostgreSQL's settings that tune its planner and its memory. They are checked and kept, and change nothing.

use super::definitions::{Definition, define};
use super::syntax::Syntax;

const ABOUT: &str = "Tunes PostgreSQL. It is accepted, and has no effect.";
const MOST: i64 = i32::MAX as i64;

pub static HINTS: &[Definition] = &[
    switch("enable_async_append"),
    switch("enable_bitmapscan"),
    switch("enable_gathermerge"),
    switch("enable_hashagg"),
    switch("enable_hashjoin"),
    switch("enable_incremental_sort"),
    switch("enable_indexonlyscan"),
    switch("enable_indexscan"),
    switch("enable_material"),
    switch("enable_memoize"),
    switch("enable_mergejoin"),
    switch("enable_nestloop"),
    switch("enable_parallel_append"),
    switch("enable_parallel_hash"),
    switch("enable_partition_pruning"),
    switch("enable_seqscan"),
    switch("enable_sort"),
    switch("enable_tidscan"),
    switch("geqo"),
    switch("parallel_leader_participation"),
    switch("synchronize_seqscans"),
    hint("enable_partitionwise_aggregate", "off", Syntax::Boolean),
    hint("enable_partitionwise_join", "off", Syntax::Boolean),
    hint("cpu_index_tuple_cost", "0.005", Syntax::Real(0)),
    hint("cpu_operator_cost", "0.0025", Syntax::Real(0)),
    hint("cpu_tuple_cost", "0.01", Syntax::Real(0)),
    hint("cursor_tuple_fraction", "0.1", Syntax::Real(0)),
    hint("hash_mem_multiplier", "2", Syntax::Real(1)),
    hint("jit_inline_above_cost", "500000", Syntax::Real(-1)),
    hint("jit_optimize_above_cost", "500000", Syntax::Real(-1)),
    hint("parallel_setup_cost", "1000", Syntax::Real(0)),
    hint("parallel_tuple_cost", "0.1", Syntax::Real(0)),
    hint("random_page_cost", "4", Syntax::Real(0)),
    hint("seq_page_cost", "1", Syntax::Real(0)),
    hint("default_statistics_target", "100", Syntax::Integer(1, 10_000)),
    hint("effective_io_concurrency", "1", Syntax::Integer(0, 1000)),
    hint("from_collapse_limit", "8", Syntax::Integer(1, MOST)),
    hint("geqo_threshold", "12", Syntax::Integer(2, MOST)),
    hint("join_collapse_limit", "8", Syntax::Integer(1, MOST)),
    hint("max_parallel_maintenance_workers", "2", Syntax::Integer(0, 1024)),
    hint("max_parallel_workers", "8", Syntax::Integer(0, 1024)),
    hint("max_parallel_workers_per_gather", "2", Syntax::Integer(0, 1024)),
    hint("effective_cache_size", "4GB", Syntax::Memory(8, 1)),
    hint("maintenance_work_mem", "64MB", Syntax::Memory(1, 1024)),
    hint("max_stack_depth", "2MB", Syntax::Memory(1, 100)),
    hint("min_parallel_index_scan_size", "512kB", Syntax::Memory(8, 0)),
    hint("min_parallel_table_scan_size", "8MB", Syntax::Memory(8, 0)),
    hint("temp_buffers", "8MB", Syntax::Memory(8, 100)),
    hint("work_mem", "4MB", Syntax::Memory(1, 64)),
    hint("constraint_exclusion", "partition", Syntax::Choice(&["partition", "on", "off"])),
    hint("default_toast_compression", "pglz", Syntax::Choice(&["pglz", "lz4"])),
    hint("force_parallel_mode", "off", Syntax::Choice(&["off", "on", "regress"])),
    hint("plan_cache_mode", "auto", Syntax::Choice(&["auto", "force_generic_plan", "force_custom_plan"])),
];

const fn hint(name: &'static str, default: &'static str, syntax: Syntax) -> Definition {
    define(name, default, syntax, ABOUT)
}

const fn switch(name: &'static str) -> Definition {
    hint(name, "on", Syntax::Boolean)
}
