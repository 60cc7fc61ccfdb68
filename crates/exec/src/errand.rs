//! Work that a statement hands to the engine's threads, and does itself if none has begun by the time that it needs the
//! result.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Engine;

/// Dropping it calls the work off, or waits for it to end, so that nothing which it holds outlives the statement.
pub(crate) struct Errand<T>(Arc<Mutex<Stage<T>>>);

/// Whoever does the work holds the lock meanwhile.
enum Stage<T> {
    Waiting(Box<dyn FnOnce() -> T + Send>),
    Done(std::thread::Result<T>),
    Taken,
}

impl<T: Send + 'static> Errand<T> {
    pub fn new(work: impl FnOnce() -> T + Send + 'static) -> Errand<T> {
        Errand(Arc::new(Mutex::new(Stage::Waiting(Box::new(work)))))
    }

    pub fn offer(&self, engine: &dyn Engine) {
        let shared = self.0.clone();
        engine.spawn(Box::new(move || {
            // If it is locked, the statement has got there first.
            let Ok(mut stage) = shared.try_lock() else { return };
            if let Stage::Waiting(work) = std::mem::replace(&mut *stage, Stage::Taken) {
                *stage = Stage::Done(catch_unwind(AssertUnwindSafe(work)));
            }
        }));
    }

    pub fn is_done(&self) -> bool {
        self.0.try_lock().is_ok_and(|stage| matches!(*stage, Stage::Done(_)))
    }

    pub fn finish(self) -> T {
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
