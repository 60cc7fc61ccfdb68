//! How a running statement learns that it must stop: a cancel request, its timeout, or shutdown.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::{Result, error};

const RUNNING: u8 = 0;
const CANCELED: u8 = 1;
const TERMINATED: u8 = 2;

/// Shared by a connection, whoever may cancel it, and everything that loops or waits on its behalf.
#[derive(Clone, Debug)]
pub struct Interrupt(Arc<Signal>);

#[derive(Debug)]
struct Signal {
    state: AtomicU8,
    origin: Instant,
    /// Microseconds after `origin`; 0 for no timeout.
    deadline: AtomicU64,
    /// Whether the statement has been let off once.
    is_reprieved: AtomicBool,
    /// The last thread that went to sleep on it.
    sleeper: Mutex<Option<Thread>>,
}

impl Interrupt {
    /// The longest that a wait may sleep between two calls of [`Interrupt::check`], but in [`Interrupt::sleep`].
    pub const POLL: Duration = Duration::from_millis(20);

    /// Starts a statement: forgets an earlier cancel request and sets the timeout.
    pub fn arm(&self, timeout: Option<Duration>) {
        let _ = self.0.state.compare_exchange(CANCELED, RUNNING, Relaxed, Relaxed);
        let deadline = timeout.map_or(0, |timeout| (self.0.origin.elapsed() + timeout).as_micros() as u64);
        self.0.deadline.store(deadline, Relaxed);
        self.0.is_reprieved.store(false, Relaxed);
    }

    /// Lets a statement that handles its own cancellation go on, with a new timeout. Says whether it may: only once,
    /// so that a second cancel request or timeout stops any loop.
    pub fn reprieve(&self, timeout: Option<Duration>) -> bool {
        if self.0.is_reprieved.load(Relaxed) || self.0.state.load(Relaxed) == TERMINATED {
            return false;
        }
        self.arm(timeout);
        self.0.is_reprieved.store(true, Relaxed);
        true
    }

    pub fn cancel(&self) {
        self.0.state.fetch_max(CANCELED, Relaxed);
        self.sleeper().iter().for_each(Thread::unpark);
    }

    /// Stops this statement and every later one.
    pub fn terminate(&self) {
        self.0.state.store(TERMINATED, Relaxed);
        self.sleeper().iter().for_each(Thread::unpark);
    }

    /// Parks the connection's thread until someone unparks it, `limit` passes or the statement must stop. It may also
    /// return early for no reason.
    pub fn sleep(&self, limit: Option<Duration>) -> Result<()> {
        // Whoever interrupts sets the state before it takes this lock, so it finds the thread or the check finds the state.
        *self.sleeper() = Some(thread::current());
        self.check()?;
        let deadline = Some(self.0.deadline.load(Relaxed)).filter(|deadline| *deadline != 0);
        let left = deadline.map(|deadline| Duration::from_micros(deadline).saturating_sub(self.0.origin.elapsed()));
        left.into_iter().chain(limit).min().map_or_else(thread::park, thread::park_timeout);
        self.check()
    }

    /// Reads the clock when a timeout is set, so tight loops call it every thousand rows or so.
    pub fn check(&self) -> Result<()> {
        match self.0.state.load(Relaxed) {
            CANCELED => return Err(error!(QUERY_CANCELED, "canceling statement due to user request")),
            TERMINATED => return Err(error!(ADMIN_SHUTDOWN, "terminating connection due to administrator command")),
            _ => {}
        }
        let deadline = self.0.deadline.load(Relaxed);
        if deadline != 0 && self.0.origin.elapsed().as_micros() as u64 >= deadline {
            return Err(error!(QUERY_CANCELED, "canceling statement due to statement timeout"));
        }
        Ok(())
    }

    fn sleeper(&self) -> MutexGuard<'_, Option<Thread>> {
        self.0.sleeper.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Interrupt {
    fn default() -> Interrupt {
        let (state, deadline) = (AtomicU8::new(RUNNING), AtomicU64::new(0));
        Interrupt(Arc::new(Signal {
            state,
            origin: Instant::now(),
            deadline,
            is_reprieved: false.into(),
            sleeper: Mutex::default(),
        }))
    }
}
