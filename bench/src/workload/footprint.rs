//! The memory and disk that TPC-H's lineitem takes in Weir, beside the file that DuckDB makes of it.

use std::fs;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::tpch;
use super::tpch_data::TABLES;
use crate::answer;
use crate::options::Options;
use crate::process::Stop;
use crate::rounds::{megabytes, rounded};
use crate::side::{DuckDb, Server};

/// Reads every column.
const SUMMARY: &str = "SELECT l_returnflag, l_linestatus, l_shipinstruct, l_shipmode, count(*), sum(l_orderkey), \
    sum(l_partkey), sum(l_suppkey), sum(l_linenumber), sum(l_quantity), sum(l_extendedprice), sum(l_discount), \
    sum(l_tax), min(l_shipdate), sum(l_commitdate - l_shipdate), sum(l_receiptdate - l_shipdate), \
    sum(length(l_comment)), min(l_comment), max(l_comment) FROM lineitem GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4";
/// An allocator hands freed memory back after a delay.
const SETTLING: Duration = Duration::from_secs(3);

pub fn run(options: &Options) -> Result<()> {
    let scale = options.scale.unwrap_or(1.0);
    let table = TABLES.iter().find(|table| table.name == "lineitem").context("there is no lineitem")?;
    let file = table.file(scale)?;
    let (mut server, mut duckdb) = (Server::weir(options)?, DuckDb::start(options)?);
    let mut weir = server.connect()?;
    let empty = server.resident_bytes()?;
    let peer_file = duckdb.use_file()?;
    tpch::load(table, &file, &mut weir)?;
    duckdb.run(&table.create_statement())?;
    duckdb.run(&tpch::copy_statement(table, &file))?;
    weir.batch_execute("CHECKPOINT")?;
    duckdb.run("CHECKPOINT")?;
    thread::sleep(SETTLING);

    let mut size = |column: &str| {
        anyhow::Ok(
            answer::value(&mut weir, &format!("SELECT {column} FROM sys.tables WHERE name = 'lineitem'"))?.parse()?,
        )
    };
    let (memory, stored) = (size("memory_bytes")?, size("disk_bytes")?);
    let (loaded, folder, peer) = (server.resident_bytes()?, server.disk_bytes()?, fs::metadata(peer_file)?.len());
    drop(weir);
    server.restart_weir(options, Stop::Clean)?;
    let mut weir = server.connect()?;
    thread::sleep(SETTLING);
    let restarted = server.resident_bytes()?;
    answer::agree("the summary of lineitem", &answer::query(&mut weir, SUMMARY)?, &duckdb.run(SUMMARY)?.1)?;

    let ratio = folder as f64 / peer as f64;
    let [text, memory, empty, loaded, restarted, stored, folder, peer] =
        [fs::metadata(file)?.len(), memory, empty, loaded, restarted, stored, folder, peer].map(megabytes).map(rounded);
    let title = format!("footprint, scale {scale}, {text} MB of CSV");
    println!(
        "{title}, memory: {memory} MB in sys.tables; resident {loaded} MB after the load, {restarted} MB after a \
         restart, {empty} MB when empty"
    );
    println!(
        "{title}, disk: Weir {folder} MB with its log ({stored} MB in sys.tables), {} {peer} MB, size ratio {ratio:.2}",
        duckdb.name()?
    );
    Ok(())
}
