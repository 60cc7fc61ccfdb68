//! Made-up messages on four topics, and a host with limits.

use std::cell::Cell;

use fastrand::Rng;
use weir_classify::{Host, Stopped};

const TOPICS: [(&str, [&str; 6]); 4] = [
    ("billing", ["invoice", "refund", "payment", "overcharged", "receipt", "subscription"]),
    ("delivery", ["parcel", "courier", "tracking", "shipment", "doorstep", "warehouse"]),
    ("login", ["password", "username", "locked", "verification", "authenticator", "reset"]),
    ("power", ["battery", "voltage", "adapter", "socket", "overheating", "cable"]),
];
const FILLERS: [&str; 8] =
    ["what about my", "it is the", "and then our", "with this", "for a", "why is the", "of", "on"];

/// Each text with its topic.
pub fn messages(count: usize, seed: u64) -> Vec<(String, &'static str)> {
    let mut rng = Rng::with_seed(seed);
    let message = |at: usize| {
        let (topic, words) = TOPICS[at % TOPICS.len()];
        let parts = (0..4).flat_map(|_| [FILLERS[rng.usize(..FILLERS.len())], words[rng.usize(..words.len())]]);
        (Vec::from_iter(parts).join(" "), topic)
    };
    (0..count).map(message).collect()
}

pub struct Limits {
    pub checks: Cell<usize>,
    pub bytes: usize,
}

impl Limits {
    /// One that interrupts, and one with little memory.
    pub fn tight() -> [Limits; 2] {
        [Limits { checks: 500.into(), bytes: usize::MAX }, Limits { checks: usize::MAX.into(), bytes: 100_000 }]
    }
}

impl Host for Limits {
    fn check(&self) -> Result<(), Stopped> {
        self.checks.get().checked_sub(1).map(|left| self.checks.set(left)).ok_or(Stopped)
    }

    fn hold(&self, bytes: usize) -> Result<(), Stopped> {
        if bytes > self.bytes { Err(Stopped) } else { Ok(()) }
    }
}
