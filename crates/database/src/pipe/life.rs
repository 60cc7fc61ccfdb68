//! A pipe's thread: it starts one worker after another, until one fails for good or the definition is no more.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use weir_link::is_passing;
use weir_types::{Clock, Error, Interrupt, MICROS_PER_DAY, Result, SqlState, SystemClock, error};

use super::{Method, Post, Worker};
use crate::STACK_BYTES;
use crate::catalog::Duty;
use crate::connection::panic_error;
use crate::database::Shared;

/// The wait between two tries doubles from the first to the second.
const WAITS: [Duration; 2] = [Duration::from_millis(50), Duration::from_secs(2)];
/// How long a dropped pipe tries to reach the other side.
const REMNANT_DAYS: i64 = 7;

/// What a method returns to be run again at once, as when a table of its own has changed. Nobody is shown it.
pub fn restart() -> Error {
    error!(OBJECT_IN_USE, "the pipe must start over")
}

/// `None` if there is no thread to be had, which fails the pipe.
pub(super) fn start(shared: &Arc<Shared>, post: Arc<Post>) -> Option<JoinHandle<()>> {
    let builder = thread::Builder::new().name(format!("pipe {}", post.pipe.id.0)).stack_size(STACK_BYTES);
    let (shared, own) = (shared.clone(), post.clone());
    let spawned = builder.spawn(move || own.end(keep(&shared, &own)));
    spawned.inspect_err(|cause| post.end(Some(error!(OUT_OF_MEMORY, "could not start a thread: {cause}")))).ok()
}

/// Gives the error that it has failed with.
fn keep(shared: &Arc<Shared>, post: &Arc<Post>) -> Option<Error> {
    let mut wait = WAITS[0];
    while let Some(interrupt) = post.next_turn() {
        let work = AssertUnwindSafe(|| work(shared, post, interrupt.clone()));
        let outcome = catch_unwind(work).unwrap_or_else(|panic| Err(panic_error(&*panic)));
        // A commit that drops the pipe takes its tables a moment before it says so.
        shared.store.settled();
        let mut error = match outcome {
            Err(error) if !post.must_yield() && error != restart() => error,
            _ => continue,
        };
        error.position = None;
        // Each try of a matcher that does not fit would take all the memory that there is.
        let is_too_large = post.pipe.duty == Duty::Matcher && error.code == SqlState::OUT_OF_MEMORY;
        let has_failed = is_too_large || !is_passing(&error);
        if has_failed {
            post.shelf.clear();
        }
        // A live view cannot be resumed, so one that has failed goes on trying.
        if has_failed && post.pipe.duty != Duty::View {
            shared.log_trouble(post.pipe.id, "failed", None, &error);
            return Some(error);
        }
        let mut is_first = false;
        post.update(|standing| {
            standing.status.has_failed = has_failed;
            standing.status.retries += 1;
            is_first = standing.status.error.replace(error.clone()).is_none();
        });
        if is_first {
            shared.log_trouble(post.pipe.id, "will try again", None, &error);
            wait = WAITS[0];
        }
        let end = Instant::now() + if has_failed { WAITS[1] } else { wait };
        while Instant::now() < end && !post.must_yield() {
            post.bell.nap(end.saturating_duration_since(Instant::now()));
        }
        wait = WAITS[1].min(2 * wait);
    }
    None
}

fn work(shared: &Arc<Shared>, post: &Arc<Post>, interrupt: Interrupt) -> Result<()> {
    let kind = post.address.as_ref().map_or("", |address| &address.kind);
    let unknown = || Error::unsupported(format_args!("such a {} of type {kind}", post.pipe.duty.noun()));
    let method = Method::of(&post.pipe, kind).ok_or_else(unknown)?;
    let Duty::Remnant { since, .. } = post.pipe.duty else {
        (method.run)(&mut Worker::new(shared, post, interrupt)?)?;
        return Err(Error::internal("a pipe has ended by itself"));
    };
    let mut worker = Worker::new(shared, post, interrupt)?;
    match method.discard.map_or(Ok(()), |discard| discard(&mut worker)) {
        Err(error) if is_passing(&error) && SystemClock.now().0 - since.0 < REMNANT_DAYS * MICROS_PER_DAY => {
            return Err(error);
        }
        Err(error) => {
            shared.log_trouble(post.pipe.id, "leaves behind what it had on the other side", None, &error);
        }
        Ok(()) => {}
    }
    worker.session.rollback().and_then(|()| worker.begin())?;
    worker.session.storage().drop_table(post.pipe.state)?;
    worker.session.delete(post.pipe.id).and_then(|()| worker.commit())
}
