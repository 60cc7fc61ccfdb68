//! Rows that a roster lacks. A few are all candidates, and more get an index of their own.
//!
//! Nothing is ever taken out. A candidate is only a key, which is then looked up in the snapshot and compared.

use weir_matching::{Index, Records};
use weir_quality::MatchingHost;
use weir_types::{Reservation, Result, Value};

use super::roster::Roster;
use super::subject::{Compared, Subject};
use crate::session::Session;

/// Comparing so many costs about as much as opening an index.
const FEW: usize = 16;
/// The index here knows too few rows to tell a rare value from a common one, so its scores only pick candidates.
const LEAST_SCORE: f64 = 1e-9;
const MOST_CANDIDATES: usize = 256;

#[derive(Default)]
pub struct Side {
    keys: Vec<Value>,
    /// Those of the rows that are in no index yet.
    values: Vec<Compared>,
    index: Option<Index>,
    memory: Option<Reservation>,
}

impl Side {
    pub fn add(&mut self, key: Value, values: Compared) {
        self.keys.push(key);
        match &mut self.index {
            Some(index) => values.with_texts(|texts| _ = index.insert(texts)),
            None => self.values.push(values),
        }
    }

    /// Follows any additions: it indexes them if they are many, and charges for them.
    pub fn settle(&mut self, session: &Session, subject: &Subject, roster: &Roster) -> Result<()> {
        if self.keys.len() <= FEW {
            return Ok(());
        }
        if self.index.is_none() {
            let mut records = Records::new(&subject.columns());
            self.values.iter().for_each(|values| values.with_texts(|texts| _ = records.push(texts)));
            let host = MatchingHost::new(&session.shared.crew(&session.context.interrupt));
            self.index = Some(host.outcome(Index::open(roster.learned.model.clone(), records, &host))?);
            self.values = Vec::new();
        }
        let bytes = self.keys.capacity() * size_of::<Value>() + self.index.as_ref().map_or(0, Index::bytes);
        self.memory.get_or_insert_with(|| session.shared.budget.reservation()).fit(bytes)
    }

    pub fn candidates(&self, texts: &[Option<&str>], found: &mut Vec<Value>) {
        let Some(index) = &self.index else { return found.extend_from_slice(&self.keys) };
        let best = index.search(&index.probe(texts), LEAST_SCORE).into_iter().take(MOST_CANDIDATES);
        found.extend(best.map(|(row, _)| self.keys[row as usize].clone()));
    }
}
