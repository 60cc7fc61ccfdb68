//! Slows the guessing of passwords. Each failure makes the next verdicts for that address and user name wait longer,
//! right or wrong, so hanging up early gains nothing, and each further socket at most a guess in 15 seconds. A name
//! that is no role's is treated alike.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The first failure's delay, which doubles up to the longest.
const FIRST_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(3);
/// However many attempts are waiting, none waits longer, so that whoever has the password still gets in.
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const FORGOTTEN_AFTER: Duration = Duration::from_secs(600);
/// The memory is fixed. Keys that share a slot only slow each other, and nobody can tell which do.
const SLOTS: usize = 4096;

#[derive(Clone)]
pub struct Throttle {
    hasher: RandomState,
    slots: Arc<Mutex<Vec<Slot>>>,
}

/// The failures in a row, and when the last one's delay ends.
type Slot = Option<(u32, Instant)>;

impl Default for Throttle {
    fn default() -> Throttle {
        Throttle { hasher: RandomState::new(), slots: Arc::new(Mutex::new(vec![None; SLOTS])) }
    }
}

impl Throttle {
    /// Counts an attempt, and gives the time at which the client may learn how it went.
    pub fn attempt(&self, address: IpAddr, user: &str, is_right: bool) -> Instant {
        let (now, place) = (Instant::now(), self.hasher.hash_one((address, user)) as usize % SLOTS);
        let slot = &mut self.slots.lock()[place];
        let (failures, free) = slot.filter(|(_, free)| now < *free + FORGOTTEN_AFTER).unwrap_or((0, now));
        if is_right && failures == 0 {
            return now;
        }
        let delay = (FIRST_DELAY * (1 << failures.min(8))).min(LONGEST_DELAY);
        let turn = (free.max(now) + delay).min(now + LONGEST_WAIT);
        *slot = (!is_right).then_some((failures + 1, turn));
        turn
    }
}
