//! The command line.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::thread::available_parallelism;

use anyhow::bail;
use clap::{Parser, ValueEnum, value_parser};

/// Runs a workload on Weir and on a peer, checks that their answers agree, and prints the ratio of their speeds.
#[derive(Clone, Parser)]
pub struct Options {
    pub workload: Workload,
    /// The size of the data [default: 10 for select-only, tpcb, tpcb-views, stalls and capture, else 1]
    #[arg(long, value_parser = positive)]
    pub scale: Option<f64>,
    /// How long each side runs in a round [default: 10], or the whole of soak [default: 600] or retention [default: 90]
    #[arg(long, value_parser = value_parser!(u64).range(1..=86_400))]
    pub seconds: Option<u64>,
    /// Connections of pgbench or http-call; each number of a list, such as 1,8,64, is measured in turn
    #[arg(long, default_value = "8", value_delimiter = ',', value_parser = value_parser!(u32).range(1..=90))]
    pub clients: Vec<u32>,
    /// The lengths of chain's dataflows
    #[arg(long, default_value = "1,2,4,6,8,10", value_delimiter = ',', value_parser = value_parser!(i32).range(1..=100))]
    pub steps: Vec<i32>,
    /// The queries of nexmark, tpch or flights, the sets of matching-kinds, or the ways of PostgreSQL that sync tries [default: all]
    #[arg(long, value_delimiter = ',')]
    pub queries: Vec<String>,
    /// Makes nexmark run each query once, on Weir alone and unchecked, as for a profile
    #[arg(long)]
    pub alone: bool,
    /// Whether soak holds a snapshot open; `both` runs two servers at once
    #[arg(long, default_value = "both")]
    pub snapshot: Snapshot,
    /// Makes scaling load its keys out of order
    #[arg(long)]
    pub shuffled: bool,
    /// How often each side is measured
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(3..))]
    pub rounds: u32,
    /// Threads of Weir's columnar engine and of DuckDB
    #[arg(long, default_value_t = available_parallelism().unwrap_or(NonZeroUsize::MIN))]
    pub threads: NonZeroUsize,
    /// Weir's limit on memory, in bytes [default: its own]
    #[arg(long, value_name = "BYTES")]
    pub memory: Option<u64>,
    /// For flights: flights.csv of the nycflights13 data, which may be compressed with gzip
    #[arg(long, value_name = "FILE")]
    pub flights: Option<PathBuf>,
    /// The weir binary [default: built from this workspace, in this program's profile]
    #[arg(long, value_name = "FILE")]
    pub weir: Option<PathBuf>,
    /// The folder with PostgreSQL's bin/ [default: weir/postgresql-18 in the cache folder, installed if missing]
    #[arg(long, value_name = "DIR")]
    pub postgres: Option<PathBuf>,
    /// A Python environment with duckdb [default: weir/duckdb in the cache folder, installed if missing]
    #[arg(long, value_name = "DIR")]
    pub duckdb: Option<PathBuf>,
    /// A Python environment with confluent-kafka [default: weir/confluent_kafka in the cache folder, installed if missing]
    #[arg(long, value_name = "DIR")]
    pub kafka: Option<PathBuf>,
    /// A Python environment with splink [default: weir/splink in the cache folder, installed if missing]
    #[arg(long, value_name = "DIR")]
    pub splink: Option<PathBuf>,
    /// The folder with Flink's lib/ [default: under weir/flink in the cache folder, installed if missing]
    #[arg(long, value_name = "DIR")]
    pub flink: Option<PathBuf>,
    /// The ports on which servers may listen [default: any]
    #[arg(long, value_name = "FIRST-LAST", value_parser = range)]
    pub ports: Option<RangeInclusive<u16>>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Workload {
    /// pgbench's point queries, against PostgreSQL
    SelectOnly,
    /// pgbench's TPC-B transactions, against PostgreSQL
    Tpcb,
    /// TPC-B's latency during checkpoints and merges, against the time between them and against PostgreSQL
    Stalls,
    /// The memory and disk that TPC-H's lineitem takes, against DuckDB's file
    Footprint,
    /// Memory, disk and speed under long updates of a fixed set of rows, late in the run against early
    Soak,
    /// Load time, restart time and memory, against the same on a table a tenth as large
    Scaling,
    /// TPC-H queries, against DuckDB
    Tpch,
    /// TPC-H queries with 1% of the rows freshly updated, against the same once those are merged
    TpchUpdated,
    /// TPC-H queries, against the same with one thread
    TpchThreads,
    /// TPC-H queries with 1 GB of memory beyond their tables
    TpchMemory,
    /// A durable load of TPC-H's lineitem, against DuckDB into a file
    Load,
    /// Ad-hoc queries over flights, against DuckDB
    Flights,
    /// TPC-C's transactions beside analytic queries, against PostgreSQL
    Mixed,
    /// A one-row change and a read of a live view, against the same on a table a tenth as large
    LiveView,
    /// Nexmark's queries as live views, against Apache Flink
    Nexmark,
    /// TPC-B with live views, and with a monitoring select waiting, against the same server without them
    TpcbViews,
    /// A change's arrival at a subscriber, against its commit; and many subscribers against one
    Subscribers,
    /// A windowed view's memory, against the same after a tenth of the events
    WindowMemory,
    /// Change capture of pgbench's tables, live and from a backlog, against PostgreSQL's logical replication
    Capture,
    /// Votes through the Leaderboard's dataflow, singly and in batches, against a procedure on PostgreSQL
    Leaderboard,
    /// Dataflows of several steps, against the same calls made by a client of Weir and of PostgreSQL
    Chain,
    /// The Leaderboard's rate, log and restart with weak recovery, against strong
    Recovery,
    /// A backlog through two lanes, against one
    Lanes,
    /// The memory of a stream at its retention under steady input, late in the run against early
    Retention,
    /// A durable IMPORT of a CSV file with no options, against DuckDB's read_csv into a file
    Import,
    /// A source of JSON from Kafka into a stream, against kcat dumping the topic
    Kafka,
    /// IMPORT into a table with three expectations, against the same without them
    Expectations,
    /// SYNC with history after a tenth of the rows have changed, against the fastest plain SQL on PostgreSQL
    Sync,
    /// A copy of a remote table, against COPY piped between two PostgreSQLs; and a pushed-down join, against PostgreSQL
    Remote,
    /// The time and memory of IMPORT and SYNC, against the same with a tenth of the rows
    ImportScaling,
    /// The time, memory and pair F1 of duplicates() on generated people, against Splink
    Matching,
    /// The pair F1 of duplicates() and link() on each kind of generated record, against Splink
    MatchingKinds,
    /// find_matches and cleanse_address, against a point SELECT over the same connection
    Lookups,
    /// Building a full-text index and ranked top-10 search, against PostgreSQL's GIN and ts_rank
    Search,
    /// A trivial function by /v1/call, against the same over PostgreSQL's protocol
    HttpCall,
    /// JSON lines into a stream, against COPY of the same rows
    HttpIngest,
    /// The rate and p99 of cleansing an address and of checking for a duplicate by /v1/call, at 1, 10 and 50 clients
    Services,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Snapshot {
    Without,
    With,
    Both,
}

impl Options {
    pub fn round_seconds(&self) -> u64 {
        self.seconds.unwrap_or(10)
    }

    /// Those of `all` that `--queries` names.
    pub fn choose<T>(&self, mut all: Vec<T>, name: impl Fn(&T) -> &str) -> anyhow::Result<Vec<T>> {
        if let Some(unknown) = self.queries.iter().find(|wanted| all.iter().all(|query| name(query) != *wanted)) {
            bail!("no query is {unknown}");
        }
        all.retain(|query| self.queries.is_empty() || self.queries.iter().any(|wanted| wanted == name(query)));
        Ok(all)
    }

    /// An amount of work that is `at_one` at the default scale of 1.
    pub fn scaled(&self, at_one: u64) -> u64 {
        ((self.scale.unwrap_or(1.0) * at_one as f64).round() as u64).max(1)
    }
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("expected a number above zero")
}

fn range(text: &str) -> Result<RangeInclusive<u16>, &'static str> {
    let range = text.split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
    range.filter(|range| !range.is_empty()).ok_or("expected two ports, such as 6000-6099")
}
