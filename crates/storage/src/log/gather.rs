//! When a commit waits for others to share its flush.
//!
//! A flush costs about as much CPU as a short transaction does. While more transactions are writing than there are
//! cores, the cores stay busy during a short wait, and fewer flushes leave more of their time for work. So a flush then
//! starts only once as many commits wait as are still being written, and the last of them leads it.
//!
//! Open transactions may be idle or long. After a wait that runs out, the next flushes do not wait: twice as many each
//! time, until a wait pays again.

use std::thread::ThreadId;
use std::time::{Duration, Instant};

/// On two cores with eight clients, 0.4 ms gained less, and 2 ms no more.
const PATIENCE: Duration = Duration::from_millis(1);
/// A flush that so many share is cheap enough.
const ENOUGH: usize = 6;
const MOST_SKIPPED: u32 = 1024;

pub(super) struct Gathering {
    cores: usize,
    /// When the wait that is under way runs out, and the thread that keeps that time.
    deadline: Option<(Instant, ThreadId)>,
    /// How many flushes were to go without a wait, and how many of them are left.
    skipped: u32,
    left: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Turn {
    Flush,
    /// Until woken, or for at most this long.
    Sleep(Option<Duration>),
}

impl Gathering {
    pub fn new(cores: usize) -> Gathering {
        Gathering { cores, deadline: None, skipped: 0, left: 0 }
    }

    /// What a commit does that finds no flush under way. It is one of the `waiting`.
    pub fn turn(&mut self, waiting: usize, writing: usize, me: ThreadId, now: impl FnOnce() -> Instant) -> Turn {
        if self.left > 0 || writing <= self.cores || waiting >= writing.min(ENOUGH) {
            self.skipped = if self.deadline.is_some() { 0 } else { self.skipped };
            return Turn::Flush;
        }
        let now = now();
        let (deadline, keeper) = *self.deadline.get_or_insert((now + PATIENCE, me));
        if now < deadline {
            return Turn::Sleep((keeper == me).then(|| deadline - now));
        }
        self.skipped = (2 * self.skipped).clamp(1, MOST_SKIPPED);
        self.left = self.skipped + 1;
        Turn::Flush
    }

    pub fn start_flush(&mut self) {
        (self.deadline, self.left) = (None, self.left.saturating_sub(1));
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn commits_wait_only_while_writers_outnumber_them_and_the_cores() {
        let (mut gathering, start) = (Gathering::new(2), Instant::now());
        let (first, second) = (thread::current().id(), thread::spawn(|| {}).thread().id());
        assert_eq!(gathering.turn(1, 2, first, || start), Turn::Flush);
        assert_eq!(gathering.turn(1, 5, first, || start), Turn::Sleep(Some(PATIENCE)));
        assert_eq!(gathering.turn(2, 4, second, || start), Turn::Sleep(None));
        assert_eq!(gathering.turn(3, 3, second, || start), Turn::Flush);
        gathering.start_flush();
        assert_eq!(gathering.turn(ENOUGH, 100, first, || start), Turn::Flush);
    }

    #[test]
    fn idle_writers_delay_few_commits() {
        let (mut gathering, mut now, me) = (Gathering::new(2), Instant::now(), thread::current().id());
        let mut delayed = 0;
        for _ in 0..10_000 {
            while let Turn::Sleep(time) = gathering.turn(1, 10, me, || now) {
                (now, delayed) = (now + time.unwrap(), delayed + 1);
            }
            gathering.start_flush();
        }
        assert!((1..=20).contains(&delayed), "{delayed} commits were delayed");
    }
}
