//! What the engine asks of the program around it, and how it shares work among threads.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The host has ended the work, and remembers why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped;

pub trait Host: Sync {
    fn threads(&self) -> usize;
    /// Called often, from any thread.
    fn check(&self) -> Result<(), Stopped>;
    /// The work now holds about this much in all.
    fn hold(&self, bytes: usize) -> Result<(), Stopped>;
}

/// Cuts `0..count` into pieces of `step`, and gives their results in order.
pub(crate) fn in_pieces<T: Send>(
    host: &dyn Host,
    count: usize,
    step: usize,
    work: impl Fn(Range<usize>) -> Result<T, Stopped> + Sync,
) -> Result<Vec<T>, Stopped> {
    let next = AtomicUsize::new(0);
    let run = || {
        let mut done = Vec::new();
        loop {
            let start = next.fetch_add(step, Ordering::Relaxed);
            if start >= count {
                return Ok(done);
            }
            let result = host.check().and_then(|()| work(start..count.min(start + step)));
            done.push((start, result.inspect_err(|_| next.store(count, Ordering::Relaxed))?));
        }
    };
    let mut done = std::thread::scope(|scope| {
        // A thread that the system refuses leaves more for the others.
        let spawn = |_| std::thread::Builder::new().name("matching".into()).spawn_scoped(scope, run).ok();
        let others = Vec::from_iter((1..host.threads().min(count.div_ceil(step))).filter_map(spawn));
        let mut done = run()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(done)
    })?;
    done.sort_unstable_by_key(|(start, _)| *start);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
