//! Spreading a checkpoint or a `VACUUM` while others commit, so that they do not wait for a core or for the disk.

use std::thread;
use std::time::{Duration, Instant};

use weir_types::{Interrupt, Result};

use crate::Position;
use crate::timeline::Timeline;

/// About one time slice of the scheduler.
const STINT: Duration = Duration::from_millis(1);
/// It works a quarter of the time.
const REST_PER_WORK: u32 = 3;
const LONGEST_REST: Duration = Duration::from_millis(50);

pub(crate) struct Pace<'a> {
    interrupt: &'a Interrupt,
    timeline: &'a Timeline,
    has_time: &'a dyn Fn() -> bool,
    /// The last commit at the end of the last stint.
    seen: Position,
    started: Instant,
}

impl<'a> Pace<'a> {
    pub fn new(interrupt: &'a Interrupt, timeline: &'a Timeline, has_time: &'a dyn Fn() -> bool) -> Pace<'a> {
        Pace { interrupt, timeline, has_time, seen: timeline.committed(), started: Instant::now() }
    }

    /// Comes between any two pieces of work.
    pub fn breathe(&mut self) -> Result<()> {
        let worked = self.started.elapsed();
        if worked >= STINT {
            let committed = self.timeline.committed();
            if std::mem::replace(&mut self.seen, committed) != committed && (self.has_time)() {
                thread::park_timeout((worked * REST_PER_WORK).min(LONGEST_REST));
            }
            self.started = Instant::now();
        }
        self.interrupt.check()
    }
}
