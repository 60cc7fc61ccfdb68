//! Work that a statement hands to other threads, and does itself if none has begun by the time that it needs the
//! result.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{Budget, Interrupt};

const SMALL_BYTES: usize = 4 << 20;

pub trait Threads: Send + Sync {
    fn count(&self) -> usize;

    /// Runs `work` on one of them, or else drops it.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>);
}

/// What a statement lends to long work: threads, memory, and the signal to stop.
#[derive(Clone)]
pub struct Crew {
    pub threads: Option<Arc<dyn Threads>>,
    pub budget: Budget,
    pub interrupt: Interrupt,
}

/// Errands whose results are wanted in order, no more of them at once than there are threads and memory for.
pub struct Pipeline<T>(VecDeque<(Errand<T>, usize)>);

impl<T: Send + 'static> Pipeline<T> {
    /// `work` holds so many `bytes`. Unless `more` will follow, or others are under way, it is left for this thread.
    pub fn push(&mut self, bytes: usize, more: bool, crew: &Crew, work: impl FnOnce() -> T + Send + 'static) {
        let errand = Errand::new(work);
        crew.threads.iter().filter(|_| more || !self.0.is_empty()).for_each(|threads| errand.offer(&**threads));
        self.0.push_back((errand, bytes));
    }

    /// The oldest result, if it is ready, or too many are under way, or `all` are wanted.
    pub fn next(&mut self, all: bool, crew: &Crew) -> Option<T> {
        let bytes: usize = self.0.iter().map(|(_, bytes)| bytes).sum();
        let threads = crew.threads.as_ref().map_or(0, |threads| threads.count());
        // Small errands end too soon for this thread to keep the others busy with one each.
        let most = if bytes < SMALL_BYTES * self.0.len() { 3 * threads } else { threads };
        let must = all || self.0.len() > most || bytes > crew.budget.limit() / 8;
        self.0.pop_front_if(|(errand, _)| must || errand.is_done()).map(|(errand, _)| errand.finish())
    }
}

/// One thread, with no limits.
impl Default for Crew {
    fn default() -> Crew {
        Crew { threads: None, budget: Budget::unlimited(), interrupt: Interrupt::default() }
    }
}

impl<T> Default for Pipeline<T> {
    fn default() -> Pipeline<T> {
        Pipeline(VecDeque::new())
    }
}

/// Dropping it calls the work off, or waits for it to end, so that nothing which it holds outlives the statement.
struct Errand<T>(Arc<Mutex<Stage<T>>>);

/// Whoever does the work holds the lock meanwhile.
enum Stage<T> {
    Waiting(Box<dyn FnOnce() -> T + Send>),
    Done(std::thread::Result<T>),
    Taken,
}

impl<T: Send + 'static> Errand<T> {
    fn new(work: impl FnOnce() -> T + Send + 'static) -> Errand<T> {
        Errand(Arc::new(Mutex::new(Stage::Waiting(Box::new(work)))))
    }

    fn offer(&self, threads: &dyn Threads) {
        let shared = self.0.clone();
        threads.spawn(Box::new(move || {
            // If it is locked, the statement has got there first.
            let Ok(mut stage) = shared.try_lock() else { return };
            if let Stage::Waiting(work) = std::mem::replace(&mut *stage, Stage::Taken) {
                *stage = Stage::Done(catch_unwind(AssertUnwindSafe(work)));
            }
        }));
    }

    fn is_done(&self) -> bool {
        self.0.try_lock().is_ok_and(|stage| matches!(*stage, Stage::Done(_)))
    }

    fn finish(self) -> T {
        match self.take() {
            Stage::Waiting(work) => work(),
            Stage::Done(outcome) => outcome.unwrap_or_else(|panic| resume_unwind(panic)),
            Stage::Taken => unreachable!("only its owner takes the result"),
        }
    }
}

impl<T> Errand<T> {
    fn take(&self) -> Stage<T> {
        let mut stage: MutexGuard<'_, _> = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut *stage, Stage::Taken)
    }
}

impl<T> Drop for Errand<T> {
    fn drop(&mut self) {
        self.take();
    }
}
