//! Gathers the other side's transactions into commits.
//!
//! Changes wait in memory, and the whole transactions among them are written and committed in one go. So no lock is held
//! while the link is waited for, and a backlog pays for few commits. A transaction that is too large to wait, or that
//! alters a table, is instead written as it comes, in a transaction of its own.

use std::time::{Duration, Instant};

use weir_link::capture::{Event, Follower, Shape, Subject};
use weir_types::{Reservation, Result, Value};

use super::{POSITION, apply, capture, copies, save};
use crate::pipe::Worker;

/// Commits come no faster than this, and under a backlog no slower than the second.
const PACE: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(100)];
/// The most bytes of changes that wait: enough for a bulk load, and little beside the smallest memory limit.
const MOST_WAITING: usize = 4 << 20;
/// Between two acknowledgements, and two measurements of the lag.
const CHORES: Duration = Duration::from_millis(500);
/// A position that has moved with no rows is stored this often, so that the other side can drop its log.
const IDLE: Duration = Duration::from_secs(2);

struct Follow<'a> {
    worker: &'a mut Worker,
    subject: &'a Subject,
    follower: Box<dyn Follower>,
    shapes: Vec<Option<Shape>>,
    waiting: Vec<Event>,
    /// How many of those are of whole transactions, and their bytes.
    whole: (usize, usize),
    memory: Reservation,
    /// Whether part of a transaction has been written.
    is_open: bool,
    /// Whether the follower's position is past the stored one.
    has_moved: bool,
    /// The last position that is durable, unless it has been acknowledged.
    durable: Option<String>,
    /// How far the copies are, as the follower counts and as users are shown it.
    reached: (u64, String),
    last_commit: Instant,
    last_chores: Option<Instant>,
}

/// Returns only when a new snapshot is due. The transaction must then be rolled back.
pub fn follow(worker: &mut Worker, subject: &Subject, position: String) -> Result<()> {
    // Whatever was read is durable from here on, since a position is only ever committed durably.
    worker.commit()?;
    let linked = worker.linked().clone();
    let follower = capture(&linked)?.follow(subject, &position, &worker.interrupt).map_err(|it| linked.blame(it))?;
    let mut follow = Follow {
        memory: worker.session.shared.budget.reservation(),
        reached: (follower.reached(), follower.place()),
        worker,
        subject,
        follower,
        shapes: vec![None; subject.tables.len()],
        waiting: Vec::new(),
        whole: (0, 0),
        is_open: false,
        has_moved: false,
        durable: Some(position),
        last_commit: Instant::now(),
        last_chores: None,
    };
    while follow.step()? {}
    tracing::info!(object = follow.worker.pipe.name, "source copies its tables afresh");
    Ok(())
}

/// Each that gives a truth gives false if a new snapshot is due.
impl Follow<'_> {
    fn step(&mut self) -> Result<bool> {
        let wait = if self.whole.0 > 0 { Duration::ZERO } else { CHORES };
        let event = match self.follower.next(wait, &self.worker.interrupt) {
            Ok(event) => event,
            // The copies stop just before what cannot be followed.
            Err(error) => return self.commit().and(Err(self.worker.linked().blame(error))),
        };
        Ok(match event {
            Some(Event::Recopy) => false,
            Some(Event::Shape(number, shape)) => {
                let original = (number, &self.subject.tables[number]);
                let is_sound = self.write()? && copies::conform(self.worker, original, &shape, false)?;
                self.shapes[number] = Some(*shape);
                is_sound
            }
            Some(Event::Commit(_)) => {
                (self.whole, self.has_moved) = ((self.waiting.len(), self.memory.bytes()), true);
                let is_due =
                    std::mem::take(&mut self.is_open) || (self.whole.0 > 0 && self.last_commit.elapsed() >= PACE[1]);
                (!is_due || self.commit()?) && self.chores()?
            }
            Some(change) => {
                self.memory.grow(bytes(&change))?;
                self.waiting.push(change);
                match self.memory.bytes() >= MOST_WAITING {
                    true if self.whole.0 > 0 => self.commit()?,
                    true => self.write()? && self.chores()?,
                    false => true,
                }
            }
            None if self.whole.0 == 0 => self.chores()?,
            None if let Some(left) = PACE[0].checked_sub(self.last_commit.elapsed()) => {
                self.worker.interrupt.sleep(Some(left)).map(|()| true)?
            }
            None => self.commit()? && self.chores()?,
        })
    }

    /// Commits the whole transactions, and writes what has come of the next.
    fn write(&mut self) -> Result<bool> {
        let is_sound = self.commit()? && apply::apply(self.worker, &self.shapes, std::mem::take(&mut self.waiting))?;
        self.memory.resize(0);
        self.is_open = true;
        Ok(is_sound)
    }

    /// Commits the whole transactions, with their position.
    fn commit(&mut self) -> Result<bool> {
        if !self.has_moved {
            return Ok(true);
        }
        let ((count, bytes), position) = (std::mem::take(&mut self.whole), self.follower.position());
        let rest = self.waiting.split_off(count);
        if !apply::apply(self.worker, &self.shapes, std::mem::replace(&mut self.waiting, rest))? {
            return Ok(false);
        }
        save(self.worker, POSITION, &position).and_then(|()| self.worker.rest(Duration::ZERO))?;
        self.memory.shrink(bytes);
        (self.has_moved, self.durable, self.last_commit) = (false, Some(position), Instant::now());
        self.reached = (self.follower.reached(), self.follower.place());
        Ok(true)
    }

    fn chores(&mut self) -> Result<bool> {
        if self.last_chores.is_some_and(|last| last.elapsed() < CHORES) {
            return Ok(true);
        }
        self.last_chores = Some(Instant::now());
        if self.last_commit.elapsed() >= IDLE && !self.commit()? {
            return Ok(false);
        }
        self.worker.check()?;
        let (linked, interrupt) = (self.worker.linked(), &self.worker.interrupt);
        if let Some(position) = self.durable.take() {
            self.follower.acknowledge(&position, interrupt).map_err(|error| linked.blame(error))?;
        }
        if self.whole.0 == 0 {
            self.reached = (self.follower.reached(), self.follower.place());
        }
        let head = self.follower.head(interrupt).map_err(|error| linked.blame(error))?;
        self.worker.report(Some(self.reached.1.clone()), Some((head.saturating_sub(self.reached.0), "bytes")));
        Ok(true)
    }
}

fn bytes(change: &Event) -> usize {
    let row = |values: &Vec<Value>| size_of_val(&values[..]) + values.iter().map(Value::heap_size).sum::<usize>();
    size_of::<Event>()
        + match change {
            Event::Insert { new: values, .. } | Event::Delete { old: values, .. } => row(values),
            Event::Update { old, new, .. } => old.as_ref().map_or(0, row) + row(new),
            _ => 0,
        }
}
