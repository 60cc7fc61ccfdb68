//! What the servers count outside any connection: HTTP requests, and logins that fail.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::histogram::Histogram;

/// Threads take them in turn, so that those at work together seldom share one.
const SHARDS: usize = 32;

#[derive(Default)]
pub struct Traffic {
    shards: [Shard; SHARDS],
    /// By protocol.
    failed_logins: Mutex<BTreeMap<&'static str, u64>>,
}

/// By route. Routes are the server's own few, never a client's text.
pub type Routes = BTreeMap<&'static str, Requests>;

#[derive(Default)]
pub struct Requests {
    pub by_status: BTreeMap<u16, u64>,
    pub durations: Histogram,
}

#[derive(Default)]
#[repr(align(128))]
struct Shard(Mutex<Routes>);

impl Traffic {
    pub fn count_request(&self, route: &'static str, status: u16, elapsed: Duration) {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static SHARD: usize = THREADS.fetch_add(1, Relaxed) % SHARDS);
        let mut routes = self.shards[SHARD.with(|shard| *shard)].0.lock();
        let requests = routes.entry(route).or_default();
        *requests.by_status.entry(status).or_default() += 1;
        requests.durations.observe(elapsed);
    }

    pub fn count_failed_login(&self, protocol: &'static str) {
        *self.failed_logins.lock().entry(protocol).or_default() += 1;
    }

    pub fn requests(&self) -> Routes {
        let mut all = Routes::new();
        for shard in &self.shards {
            for (route, own) in shard.0.lock().iter() {
                let sum = all.entry(route).or_default();
                own.by_status.iter().for_each(|(status, count)| *sum.by_status.entry(*status).or_default() += count);
                sum.durations.absorb(&own.durations);
            }
        }
        all
    }

    pub fn failed_logins(&self, protocol: &str) -> u64 {
        self.failed_logins.lock().get(protocol).copied().unwrap_or(0)
    }
}
