//! Apache Flink, inside a Java process that runs `FlinkDriver.java`. It listens only on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::server::HOST;
use crate::install;
use crate::options::Options;
use crate::process::{output, peak_resident_bytes};

/// The collector with the best throughput, and a heap in which the largest join's state leaves it room.
const JAVA_OPTIONS: [&str; 2] = ["-XX:+UseParallelGC", "-Xmx8g"];
/// Those that Flink's own scripts open.
const OPENED_PACKAGES: [&str; 6] =
    ["java.lang", "java.util", "java.time", "java.nio", "sun.nio.ch", "java.util.concurrent.atomic"];
/// There are no checkpoints unless they are asked for.
const SETTINGS: [&str; 10] = [
    "state.backend.type=hashmap",
    "pipeline.object-reuse=true",
    "restart-strategy.type=disable",
    "table.exec.mini-batch.enabled=true",
    "table.exec.mini-batch.allow-latency=2s",
    "table.exec.mini-batch.size=50000",
    "table.optimizer.agg-phase-strategy=TWO_PHASE",
    "table.local-time-zone=UTC",
    // A full collection must not pass for a dead worker.
    "heartbeat.timeout=10min",
    "pekko.ask.timeout=10min",
];
const ADDRESSES: [&str; 6] = [
    "jobmanager.bind-host",
    "jobmanager.rpc.address",
    "taskmanager.bind-host",
    "taskmanager.host",
    "rest.bind-address",
    "rest.address",
];

pub struct Flink {
    child: Child,
    jobs: ChildStdin,
    replies: Lines<BufReader<ChildStdout>>,
    /// Holds the driver's classes, and Flink's temporary files.
    _folder: TempDir,
}

impl Flink {
    pub fn start(options: &Options, parallelism: usize) -> Result<Flink> {
        let (jars, folder) = (install::flink(options)?.join("*"), TempDir::with_prefix("weir-bench-")?);
        let services = folder.path().join("META-INF/services");
        fs::create_dir_all(&services)?;
        fs::write(services.join("org.apache.flink.table.factories.Factory"), "FlinkDriver\n")?;
        fs::write(folder.path().join("FlinkDriver.java"), include_str!("FlinkDriver.java"))?;
        let mut javac = Command::new("javac");
        javac.current_dir(&folder).args(["-Xlint:all", "-Werror", "-proc:none", "-cp"]).arg(&jars);
        output(javac.arg("FlinkDriver.java")).context("Flink's driver needs a JDK, version 17 or later")?;

        let mut java = Command::new("java");
        java.current_dir(&folder).args(JAVA_OPTIONS).arg(format!("-Djava.io.tmpdir={}", folder.path().display()));
        java.args(OPENED_PACKAGES.map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
        // Standard output carries the replies.
        java.args(["-Dlog4j2.level=OFF", "-cp", &format!(".:{}", jars.display()), "FlinkDriver"]).args(SETTINGS);
        java.args(ADDRESSES.map(|key| format!("{key}={HOST}"))).arg(format!("parallelism.default={parallelism}"));
        let ports = options.ports.as_ref().map_or("0".into(), |ports| format!("{}-{}", ports.start(), ports.end()));
        java.args(["rest.bind-port", "blob.server.port"].map(|key| format!("{key}={ports}")));
        let mut child = java.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().context("could not start java")?;
        let (jobs, replies) = child.stdin.take().zip(child.stdout.take()).context("Java has no pipes")?;
        Ok(Flink { child, jobs, replies: BufReader::new(replies).lines(), _folder: folder })
    }

    /// Runs `statements` and then `query`, to the end of its input. Gives the time, and the result's number of rows and
    /// totals.
    pub fn run(&mut self, statements: &[String], query: &str, is_thorough: bool) -> Result<(Duration, Vec<String>)> {
        let job = format!("{}\t{}\t{query}", if is_thorough { "thorough" } else { "quick" }, statements.join("\t"));
        writeln!(self.jobs, "{}", job.replace('\n', " "))?;
        let reply = self.replies.next().with_context(|| format!("Flink failed on {query}"))??;
        let (nanoseconds, totals) = reply.split_once(' ').with_context(|| format!("Flink replied \"{reply}\""))?;
        Ok((Duration::from_nanos(nanoseconds.parse()?), totals.split(' ').map(String::from).collect()))
    }

    pub fn peak_resident_bytes(&self) -> Result<u64> {
        peak_resident_bytes(self.child.id())
    }
}

impl Drop for Flink {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
