//! The changes of one relation, from the place of its slowest watch or subscription on.
//!
//! The rows are copies, so a connection that stops asking holds back no merge and no writer. The buffer is bounded:
//! when it is full the oldest commits go, and the watches that still needed them have lost their place.

use std::collections::{BTreeMap, VecDeque};

use weir_storage::{Position, Row};
use weir_types::{Budget, Error, Reservation, SqlState};

use super::subscription::{Portion, RowChange};

/// The most that is kept for one relation, unless that is more than this share of the budget.
const MOST_BYTES: usize = 256 << 20;
const BUDGET_SHARE: usize = 8;

pub struct Buffer {
    /// Ascending.
    commits: VecDeque<Commit>,
    memory: Reservation,
    pub limit: usize,
    /// The last commit that was offered.
    pub reached: Position,
    /// The last commit that went before every watch had read it.
    pub lost: Position,
    /// How many watches stand at each position.
    places: BTreeMap<Position, usize>,
    /// Whether the relation is a view that raises an error at `reached`.
    pub is_in_error: bool,
    /// Why no more will come.
    pub ended: Option<Error>,
}

pub struct Commit {
    pub position: Position,
    pub rows: Vec<Row>,
    /// The rows that it has removed, and what the view raises after it. Only subscriptions have them kept.
    pub gone: Vec<Row>,
    pub error: Option<Error>,
    pub bytes: usize,
}

pub enum Found {
    /// With the last commit that they come from.
    Rows(Position, Vec<Row>),
    Nothing,
    Lost(Loss),
}

/// Why a reader cannot go on.
pub enum Loss {
    Overrun,
    Ended(Error),
}

impl Buffer {
    pub fn new(start: Position, budget: &Budget) -> Buffer {
        Buffer {
            commits: VecDeque::new(),
            memory: budget.reservation(),
            limit: MOST_BYTES.min(budget.limit() / BUDGET_SHARE),
            reached: start,
            lost: Position::default(),
            places: BTreeMap::new(),
            is_in_error: false,
            ended: None,
        }
    }

    pub fn push(&mut self, commit: Commit) {
        self.reached = commit.position;
        if commit.rows.is_empty() && commit.gone.is_empty() && commit.error.is_none() {
            return;
        }
        while self.memory.bytes() + commit.bytes > self.limit || self.memory.grow(commit.bytes).is_err() {
            let Some(oldest) = self.pop() else {
                self.lost = commit.position;
                return;
            };
            self.lost = oldest;
        }
        self.commits.push_back(commit);
        self.trim();
    }

    /// What a watch at `place` has yet to see.
    pub fn after(&self, place: Position) -> Found {
        if place < self.lost {
            return Found::Lost(Loss::Overrun);
        }
        let new = self.later(place);
        match new.clone().next_back() {
            Some(last) => Found::Rows(last.position, new.flat_map(|commit| commit.rows.iter().cloned()).collect()),
            None => self.ending().map_or(Found::Nothing, Found::Lost),
        }
    }

    /// Fills an empty portion with what follows `place` and `skip` changes of the next commit. Gives the new pair.
    pub fn take(
        &self,
        (mut place, mut skip): (Position, usize),
        into: &mut Portion,
    ) -> Result<(Position, usize), Loss> {
        if place < self.lost {
            return Err(Loss::Overrun);
        }
        let mut loss = self.ending();
        for Commit { position, rows, gone, error, .. } in self.later(place) {
            if let Some(error) = error {
                loss = Some(Loss::Ended(error.clone()));
                break;
            }
            let signed = |at: usize| gone.get(at).map_or_else(|| (1, &rows[at - gone.len()]), |row| (-1, row));
            for at in skip..gone.len() + rows.len() {
                if into.is_full() {
                    return Ok((place, at));
                }
                let (diff, row) = signed(at);
                into.push(RowChange { position: *position, diff, row: row.clone() });
            }
            (place, skip) = (*position, 0);
        }
        loss.filter(|_| into.is_empty()).map_or(Ok((place, 0)), Err)
    }

    pub fn ending(&self) -> Option<Loss> {
        let error = self.ended.as_ref()?;
        Some(if error.code == SqlState::PROGRAM_LIMIT_EXCEEDED { Loss::Overrun } else { Loss::Ended(error.clone()) })
    }

    pub fn enter(&mut self, place: Position) {
        *self.places.entry(place).or_default() += 1;
    }

    pub fn leave(&mut self, place: Position) {
        match self.places.get_mut(&place) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.places.remove(&place)),
        }
        self.trim();
    }

    fn later(&self, place: Position) -> impl DoubleEndedIterator<Item = &Commit> + Clone {
        self.commits.range(self.commits.partition_point(|commit| commit.position <= place)..)
    }

    /// Frees what no watch will read. Those that have lost their place keep nothing alive.
    fn trim(&mut self) {
        let slowest = self.places.range(self.lost..).next().map(|(place, _)| *place);
        let is_spent = |commit: &Commit| slowest.is_none_or(|place| commit.position <= place);
        let has_stragglers = self.places.range(..self.lost).next().is_some();
        while self.commits.front().is_some_and(is_spent) {
            let position = self.pop();
            // A straggler in its first run may yet move to its snapshot, and must not take that for a safe place.
            self.lost = position.filter(|_| has_stragglers).unwrap_or(self.lost);
        }
    }

    fn pop(&mut self) -> Option<Position> {
        let commit = self.commits.pop_front()?;
        self.memory.shrink(commit.bytes);
        Some(commit.position)
    }
}
