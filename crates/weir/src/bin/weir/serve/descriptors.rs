//! Keeps connections from using up the process's file descriptors, which the log needs too.

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use weir::ServerOptions;

/// For the log, a checkpoint, the files of `COPY`, and the sockets that have yet to log in.
const RESERVE: u64 = 64 + ServerOptions::SPARE_SOCKETS as u64;

/// Raises the limit on open files as far as this many connections need, and gives the number that there is room for.
pub fn make_room(connections: usize, with_http: bool) -> usize {
    // HTTP has as many sockets again, and its own spare ones.
    let listeners = 1 + u64::from(with_http);
    let reserve = RESERVE + (listeners - 1) * ServerOptions::SPARE_SOCKETS as u64;
    let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) else { return connections };
    // Each connection may have a file open beside its socket, and one that listens has two more descriptors.
    let wanted = (connections as u64).saturating_mul(4 * listeners).saturating_add(reserve).clamp(soft.min(hard), hard);
    let limit = if setrlimit(Resource::RLIMIT_NOFILE, wanted, hard).is_ok() { wanted } else { soft };
    let room = usize::try_from(limit.saturating_sub(reserve) / listeners).unwrap_or(usize::MAX).max(1);
    if room < connections {
        tracing::warn!("the limit of {limit} open files leaves room for {room} connections; raise it with ulimit -n");
    }
    room.min(connections)
}
