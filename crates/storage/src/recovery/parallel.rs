//! Spreading the work of a start over the machine's cores, which have nothing else to do then.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use weir_types::Result;

/// An index's key may be any expression, so these threads need as much stack as a connection has to begin with.
const STACK_BYTES: usize = 16 << 20;

/// The results in the order of `items`, or the first error in that order.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let run = || {
        let take = || {
            let at = next.fetch_add(1, Relaxed);
            let result = work(items.get(at)?);
            if result.is_err() {
                next.store(items.len(), Relaxed);
            }
            Some((at, result))
        };
        std::iter::from_fn(take).collect::<Vec<_>>()
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results = thread::scope(|scope| {
        // A thread that cannot start leaves its share to the others.
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let mut results = run();
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    });
    results.sort_unstable_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}
