//! Running jobs.
//!
//! Whoever wants a run, be it `RUN JOB` or the scheduler, takes the job's **turn** and starts a thread for it. That
//! thread starts one more for each step, and decides what follows from each outcome. All that it knows is in the job's
//! history, so after a crash another thread reads that and goes on. A step's own transaction writes that the step is
//! done, which is all there is to exactly-once.
//!
//! | module | job |
//! |---|---|
//! | `graph`, `options`, `schedule` | what a definition says |
//! | `history`, `run` | the events that are stored; the state of a run that they add up to |
//! | `command`, `scheduler` | the two who ask for runs |
//! | `driver`, `step` | a turn's thread; one attempt at a step |

mod command;
mod driver;
mod graph;
pub mod history;
mod options;
mod run;
mod schedule;
mod scheduler;
mod step;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::{self, JoinHandle};

use parking_lot::{Condvar, Mutex};
use weir_plan::ObjectId;
use weir_types::{Error, Interrupt, Result, error};

pub use self::command::run_job;
use self::driver::Order;
pub use self::graph::Graph;
pub use self::options::JobOptions;
pub use self::run::{Run, State};
use crate::STACK_BYTES;
use crate::database::Shared;

/// Those of all databases.
#[derive(Default)]
pub struct Jobs {
    board: Mutex<Board>,
    /// Rung when the scheduler has something to look at.
    bell: Condvar,
}

#[derive(Default)]
struct Board {
    /// By job. That there is at most one for each is why runs never overlap.
    turns: BTreeMap<ObjectId, Arc<Turn>>,
    /// By job, the statements that wait for a turn. They come before its schedule, which may always be due.
    waiting: BTreeMap<ObjectId, usize>,
    /// The jobs whose turns have ended since the scheduler looked, and whether each has left its history in order.
    ended: Vec<(ObjectId, bool)>,
    has_news: bool,
    has_scheduler: bool,
    threads: Vec<JoinHandle<()>>,
    is_stopped: bool,
}

#[derive(Default)]
struct Turn {
    /// The run is to end as a failure.
    is_canceled: AtomicBool,
    /// Terminated at shutdown, which leaves the run unfinished as a crash would.
    halt: Interrupt,
}

/// A statement's place among those that wait for a job's turn.
struct Waiting<'a>(&'a Jobs, ObjectId);

impl Jobs {
    /// Follows the committed catalogs. There is no scheduler until there is a job.
    pub fn launch(shared: &Arc<Shared>) {
        let mut board = shared.jobs.board.lock();
        board.has_news = true;
        shared.jobs.bell.notify_one();
        if !board.has_scheduler && shared.homes.catalogs().iter().any(|catalog| catalog.jobs().next().is_some()) {
            let own = shared.clone();
            let started = board.spawn("job scheduler".to_owned(), move || scheduler::watch(&own));
            board.has_scheduler = started.inspect_err(|error| tracing::warn!("no job is scheduled: {error}")).is_ok();
        }
    }

    /// Undoes the steps that are running, and waits for every thread.
    pub fn stop(&self) {
        let mut board = self.board.lock();
        board.is_stopped = true;
        board.turns.values().for_each(|turn| turn.halt.terminate());
        self.bell.notify_one();
        let threads = std::mem::take(&mut board.threads);
        drop(board);
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }

    /// `None` if it is somebody else's turn.
    fn take_turn(shared: &Arc<Shared>, order: Order) -> Result<Option<Arc<Turn>>> {
        let (mut board, id) = (shared.jobs.board.lock(), order.job.id);
        if board.turns.contains_key(&id) || (order.listener.is_none() && board.waiting.contains_key(&id)) {
            return Ok(None);
        }
        let turn = Arc::new(Turn::default());
        let (shared, own) = (shared.clone(), turn.clone());
        board.spawn(format!("job {}", id.0), move || driver::serve(&shared, &order, &own))?;
        board.turns.insert(id, turn.clone());
        Ok(Some(turn))
    }

    fn end_turn(&self, job: ObjectId, is_in_order: bool) {
        let mut board = self.board.lock();
        board.turns.remove(&job);
        board.ended.push((job, is_in_order));
        board.has_news = true;
        self.bell.notify_one();
    }

    fn wait(&self, job: ObjectId) -> Waiting<'_> {
        *self.board.lock().waiting.entry(job).or_default() += 1;
        Waiting(self, job)
    }
}

impl Board {
    fn spawn(&mut self, name: String, work: impl FnOnce() + Send + 'static) -> Result<()> {
        if self.is_stopped {
            return Err(error!(ADMIN_SHUTDOWN, "the database is closed"));
        }
        self.threads.retain(|thread| !thread.is_finished());
        self.threads.push(thread_named(name).spawn(work).map_err(no_thread)?);
        Ok(())
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        let (Waiting(jobs, job), mut board) = (&*self, self.0.board.lock());
        if let Some(count @ 2..) = board.waiting.remove(job) {
            board.waiting.insert(*job, count - 1);
        }
        board.has_news = true;
        jobs.bell.notify_one();
    }
}

fn thread_named(name: String) -> thread::Builder {
    thread::Builder::new().name(name).stack_size(STACK_BYTES)
}

fn no_thread(cause: std::io::Error) -> Error {
    error!(OUT_OF_MEMORY, "could not start a thread: {cause}")
}
