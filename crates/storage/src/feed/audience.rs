//! The feeds that hear of a relation's changes, and what they are told.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use weir_types::{Interrupt, Result, Timestamp};

use super::{Ending, Feed};
use crate::Position;
use crate::capture::Captures;
use crate::rows::{Rows, Write};

/// How many commits a history holds. A reader that is behind more than these cannot tell what has changed.
const LONGEST_HISTORY: usize = 1024;

#[derive(Default)]
pub(crate) struct Audience {
    feeds: ArcSwap<Vec<Weak<Feed>>>,
    last_told: AtomicU64,
    /// The latest commits, oldest first and with none left out, from when someone first asked.
    history: Mutex<VecDeque<Position>>,
    keeps_history: AtomicBool,
    pub captures: Captures,
}

/// Says where one commit, or one step of a view, has written. The values stay in the rows' versions.
#[derive(Clone)]
pub(crate) struct Delivery {
    pub position: Position,
    pub rows: Arc<Rows>,
    pub writes: Arc<[Write]>,
    /// The rows that `TRUNCATE` has put `rows` in place of.
    pub replaced: Option<Arc<Rows>>,
    /// What it counts for in a backlog.
    pub weight: usize,
    /// Whether some of a stream's rows are late.
    pub has_late: bool,
}

impl Delivery {
    pub fn of_writes(position: Position, rows: &Arc<Rows>, writes: &[Write]) -> Delivery {
        // A table keeps its loaded rows anyway, while a stream may be keeping them for the view alone.
        let weight = |write: &Write| match write {
            Write::Load(group) if rows.shape.is_stream() => {
                rows.with_group(*group, |it| Some(it.state.read().base()?.len())).flatten()
            }
            _ => Some(write.rows().count()),
        };
        let weight = writes.iter().map(|write| weight(write).unwrap_or(0).max(1)).sum::<usize>().max(1);
        Delivery { position, rows: rows.clone(), writes: writes.into(), replaced: None, weight, has_late: false }
    }

    pub fn of_truncation(position: Position, old: &Arc<Rows>, new: &Arc<Rows>) -> Delivery {
        Delivery { replaced: Some(old.clone()), ..Delivery::of_writes(position, new, &[]) }
    }
}

impl Audience {
    /// Tells of a commit, under the commit lock and before it is published.
    pub fn tell(&self, position: Position, time: Timestamp, delivery: impl FnOnce() -> Delivery) {
        self.last_told.store(position.0, SeqCst);
        if self.keeps_history.load(SeqCst) {
            let mut history = self.history.lock();
            if history.len() == LONGEST_HISTORY {
                history.pop_front();
            }
            history.push_back(position);
        }
        let feeds = self.feeds.load();
        if !feeds.is_empty() {
            let delivery = delivery();
            feeds.iter().filter_map(Weak::upgrade).for_each(|feed| feed.announce(position, time, Some(&delivery)));
        }
    }

    /// Likewise, of one that has changed no row and yet may change a view.
    pub fn nudge(&self, position: Position, time: Timestamp) {
        self.feeds.load().iter().filter_map(Weak::upgrade).for_each(|feed| feed.announce(position, time, None));
    }

    pub fn has_feeds(&self) -> bool {
        !self.feeds.load().is_empty()
    }

    pub fn follows_marks(&self) -> bool {
        self.feeds.load().iter().filter_map(Weak::upgrade).any(|feed| feed.needs().marks)
    }

    pub fn last_told(&self) -> Position {
        Position(self.last_told.load(SeqCst))
    }

    /// The last commit told of up to `position`, or `position` itself if the history does not go back so far.
    pub fn told_by(&self, position: Position) -> Position {
        self.start_history();
        match self.last_told() {
            last if last <= position => last,
            _ => self.history.lock().iter().rfind(|told| **told <= position).copied().unwrap_or(position),
        }
    }

    /// A commit that does not see the flag has stored its position already.
    pub fn start_history(&self) {
        if !self.keeps_history.load(SeqCst) {
            let mut history = self.history.lock();
            if !self.keeps_history.swap(true, SeqCst) {
                history.push_back(self.last_told());
            }
        }
    }

    /// Passes on a view's step. Its audience has already heard of the commits behind it.
    pub fn pass_on(&self, delivery: impl FnOnce() -> Delivery) {
        let feeds = self.feeds.load();
        if !feeds.is_empty() {
            let delivery = delivery();
            feeds.iter().filter_map(Weak::upgrade).for_each(|feed| feed.deliver(&mut feed.state.lock(), &delivery));
        }
    }

    /// Waits while a view's backlog is full.
    pub fn wait_for_room(&self, interrupt: &Interrupt) -> Result<()> {
        self.feeds.load().iter().filter_map(Weak::upgrade).try_for_each(|feed| feed.wait_for_room(interrupt))
    }

    pub fn is_watched(&self) -> bool {
        let is_watched = |feed: Arc<Feed>| feed.is_tap() || feed.is_watched();
        !self.captures.is_empty() || self.feeds.load().iter().filter_map(Weak::upgrade).any(is_watched)
    }

    pub fn end_taps(&self, ending: &Ending) {
        self.feeds
            .load()
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|feed| feed.is_tap())
            .for_each(|tap| tap.end(ending.clone()));
    }

    pub(super) fn add(&self, feed: &Arc<Feed>) {
        self.feeds.rcu(|feeds| feeds.iter().cloned().chain([Arc::downgrade(feed)]).collect::<Vec<_>>());
    }

    pub(super) fn remove(&self, feed: &Feed) {
        self.feeds
            .rcu(|feeds| feeds.iter().filter(|other| !std::ptr::eq(other.as_ptr(), feed)).cloned().collect::<Vec<_>>());
    }
}
