//! Spreading a checkpoint that nobody waits for, so that commits do not wait for a core or for the disk.

use std::thread;
use std::time::{Duration, Instant};

use weir_types::{Interrupt, Result};

/// About one time slice of the scheduler.
const STINT: Duration = Duration::from_millis(1);
/// The checkpoint works a quarter of the time.
const REST_PER_WORK: u32 = 3;
const LONGEST_REST: Duration = Duration::from_millis(50);

pub(super) struct Pace<'a> {
    interrupt: &'a Interrupt,
    may_rest: &'a dyn Fn() -> bool,
    started: Instant,
}

impl<'a> Pace<'a> {
    pub fn new(interrupt: &'a Interrupt, may_rest: &'a dyn Fn() -> bool) -> Pace<'a> {
        Pace { interrupt, may_rest, started: Instant::now() }
    }

    /// Comes between any two pieces of work.
    pub fn breathe(&mut self) -> Result<()> {
        let worked = self.started.elapsed();
        if worked >= STINT {
            if (self.may_rest)() {
                thread::park_timeout((worked * REST_PER_WORK).min(LONGEST_REST));
            }
            self.started = Instant::now();
        }
        self.interrupt.check()
    }
}
