//! Runs a workload on Weir and on a peer, checks that their answers agree, and prints the ratio of their speeds.
//!
//! `side/` starts the systems, `workload/` drives them, and `rounds` does the timing. `docs/performance.md` gives the
//! method.

mod answer;
mod install;
mod latencies;
mod messy;
mod options;
mod process;
mod rounds;
mod side;
mod workload;

use anyhow::Result;
use clap::Parser;
use options::{Options, Workload};
use workload::pgbench::Script;

fn main() -> Result<()> {
    let options = Options::parse();
    match options.workload {
        Workload::SelectOnly => workload::pgbench::run(&options, Script::SelectOnly),
        Workload::Tpcb => workload::pgbench::run(&options, Script::Tpcb),
        Workload::Stalls => workload::stalls::run(&options),
        Workload::Footprint => workload::footprint::run(&options),
        Workload::Soak => workload::soak::run(&options),
        Workload::Scaling => workload::scaling::run(&options),
        Workload::Tpch => workload::tpch::run(&options),
        Workload::TpchUpdated => workload::tpch::run_updated(&options),
        Workload::TpchThreads => workload::tpch::run_threads(&options),
        Workload::TpchMemory => workload::tpch::run_memory(&options),
        Workload::Load => workload::tpch::run_load(&options),
        Workload::Flights => workload::flights::run(&options),
        Workload::Mixed => workload::mixed::run(&options),
        Workload::LiveView => workload::live_view::run(&options),
        Workload::Nexmark => workload::nexmark::run(&options),
        Workload::TpcbViews => workload::tpcb_views::run(&options),
        Workload::Subscribers => workload::subscribers::run(&options),
        Workload::WindowMemory => workload::window_memory::run(&options),
        Workload::Capture => workload::capture::run(&options),
        Workload::Leaderboard => workload::leaderboard::run(&options),
        Workload::Chain => workload::chain::run(&options),
        Workload::Recovery => workload::recovery::run(&options),
        Workload::Lanes => workload::lanes::run(&options),
        Workload::Retention => workload::retention::run(&options),
        Workload::Import => workload::import::run(&options),
        Workload::Kafka => workload::kafka::run(&options),
        Workload::Expectations => workload::import::run_expectations(&options),
        Workload::Sync => workload::sync::run(&options),
        Workload::Remote => workload::remote::run(&options),
        Workload::ImportScaling => workload::import_scaling::run(&options),
        Workload::Matching => workload::matching::run(&options),
        Workload::MatchingKinds => workload::matching::run_kinds(&options),
        Workload::HttpCall => workload::http::run_call(&options),
        Workload::HttpIngest => workload::http::run_ingest(&options),
        Workload::Services => workload::http::run_services(&options),
        Workload::Lookups => workload::lookups::run(&options),
        Workload::Search => workload::search::run(&options),
    }
}
