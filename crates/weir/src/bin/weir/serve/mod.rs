//! `weir serve`: opens the folder, listens, and stops cleanly on a signal.

mod config;
mod descriptors;
mod password;
mod resident;
mod settings;

use anyhow::{Context, Result};
pub use settings::Flags;
use settings::Settings;
use weir::Database;

pub fn run(flags: Flags) -> Result<()> {
    let Settings { data, listen, http, database, mut server, log } = Settings::gather(flags)?;
    crate::logging::start(log.level, log.format);
    let stop = crate::stop_requests()?;
    server.max_connections = descriptors::make_room(server.max_connections, http.is_some());
    resident::keep_within(database.memory).context("could not start a thread")?;
    let (memory, threads) = (database.memory >> 20, database.threads);
    let (connections, encrypts) = (server.max_connections, server.tls.is_some());

    let database = Database::open_with(database).with_context(|| format!("could not open {}", data.display()))?;
    // After a failed flush, only a restart can tell what the disk holds. The database has logged the cause.
    database.on_failure(|_| std::process::exit(1));
    log.slow.iter().try_for_each(|time| database.set_default("log_min_duration_statement", time))?;
    password::settle(&database, &data)?;
    let failed = |address| format!("--http {address} (choose another address, or `off`)");
    let http = http.map(|address| database.serve_http(&address, server.clone()).with_context(|| failed(address)));
    let http = http.transpose()?;
    let server = database.serve(listen.as_str(), server).context(listen)?;
    tracing::info!(
        "data in {}, {memory} MB of memory, {threads} threads, up to {connections} connections",
        data.display()
    );
    if !encrypts && !server.address().ip().is_loopback() {
        tracing::warn!("queries and results cross the network unencrypted; set --tls-cert and --tls-key");
    }
    if let Some(http) = &http {
        if !encrypts && !http.address().ip().is_loopback() {
            tracing::warn!("passwords and tokens cross the network unencrypted in HTTP; set --tls-cert and --tls-key");
        }
        tracing::info!("console: {}", http.url());
    }
    tracing::info!("ready: psql postgresql://weir@{}/weir", server.address());

    stop.recv()?;
    tracing::info!("stopping");
    std::thread::scope(|scope| {
        scope.spawn(|| drop(http));
        drop(server);
    });
    database.close().context("could not close the database")?;
    tracing::info!("stopped");
    Ok(())
}
