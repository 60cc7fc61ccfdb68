//! The thread that starts the runs which are due, and resumes those that a crash or a shutdown has cut off.
//!
//! It only asks. Whether there is anything to do is decided again within the turn, from the history.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use weir_plan::ObjectId;
use weir_types::{Clock, Interrupt, Result, SystemClock, Timestamp};

use super::driver::{Order, Request};
use super::{JobOptions, Jobs, Run, history};
use crate::catalog::Job;
use crate::database::Shared;

/// The time of day may jump, so it never sleeps for longer while something is to come.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
/// How long a job is left alone whose history could not be read or written.
const RESPITE_MICROS: i64 = 10_000_000;

/// What was worked out for one definition of a job. It holds until a turn of that job ends.
struct Outlook {
    job: Arc<Job>,
    due: Option<Timestamp>,
}

pub(super) fn watch(shared: &Arc<Shared>) {
    let (jobs, mut outlooks, mut next) = (&shared.jobs, BTreeMap::new(), None::<Timestamp>);
    loop {
        let mut board = jobs.board.lock();
        if !board.has_news && !board.is_stopped {
            match next.map(|next| Duration::from_micros((next.0 - SystemClock.now().0).max(0) as u64)) {
                Some(left) => drop(jobs.bell.wait_for(&mut board, left.min(LONGEST_SLEEP))),
                None => jobs.bell.wait(&mut board),
            }
        }
        if board.is_stopped {
            return;
        }
        board.has_news = false;
        let ended = std::mem::take(&mut board.ended);
        drop(board);
        for (id, is_in_order) in ended {
            let known = outlooks.remove(&id).filter(|_| !is_in_order);
            outlooks.extend(known.map(|outlook| (id, Outlook { due: Some(after_respite()), ..outlook })));
        }
        next = start_due(shared, &mut outlooks);
    }
}

/// Gives the next time at which a job is due. One whose turn is taken rings the bell when that ends.
fn start_due(shared: &Arc<Shared>, outlooks: &mut BTreeMap<ObjectId, Outlook>) -> Option<Timestamp> {
    let (mut known, now) = (std::mem::take(outlooks), SystemClock.now());
    for catalog in shared.homes.catalogs() {
        for job in catalog.jobs().filter(|job| !job.is_paused) {
            let known = known.remove(&job.id).filter(|outlook| Arc::ptr_eq(&outlook.job, job));
            let started = known.map_or_else(|| due(shared, job), |outlook| Ok(outlook.due)).and_then(|due| {
                if due.is_some_and(|due| due <= now) {
                    Jobs::take_turn(shared, Order::new(&catalog, job, Request::Due, None))?;
                }
                Ok(due)
            });
            let due = started.unwrap_or_else(|error| {
                shared.log_trouble(job.id, "could not be started", None, &error);
                Some(after_respite())
            });
            outlooks.insert(job.id, Outlook { job: job.clone(), due });
        }
    }
    outlooks.values().filter_map(|outlook| outlook.due).filter(|due| *due > now).min()
}

fn due(shared: &Shared, job: &Job) -> Result<Option<Timestamp>> {
    let mut transaction = shared.store.begin(&Interrupt::default());
    Ok(match history::last_run(job, &shared.store, &transaction.latest())? {
        Some(Run { ended: None, .. }) => Some(Timestamp::NEG_INFINITY),
        last => Run::next_due(job, &JobOptions::of(job)?, last.as_ref()),
    })
}

fn after_respite() -> Timestamp {
    Timestamp(SystemClock.now().0 + RESPITE_MICROS)
}
