//! Rows that a roster lacks. A few are all candidates, and more get an index of their own.
//!
//! Nothing is ever taken out. A candidate is only a key, which is then looked up in the snapshot and compared.

use weir_matching::{Index, Model, Records};
use weir_quality::MatchingHost;
use weir_storage::Record;
use weir_types::{Crew, Reservation, Result, Value};

use super::subject::{Compared, Subject};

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

/// What it takes to add to one.
pub struct Adding<'a> {
    pub subject: &'a Subject,
    pub model: &'a Model,
    pub crew: Crew,
}

impl Side {
    pub fn add(&mut self, record: &Record, Adding { subject, model, crew }: &Adding) -> Result<()> {
        crew.interrupt.check()?;
        if self.index.is_none() && self.keys.len() == FEW {
            let (mut records, host) = (Records::new(&subject.columns()), MatchingHost::new(crew));
            self.values.iter().for_each(|values| values.with_texts(|texts| _ = records.push(texts)));
            (self.index, self.values) =
                (Some(host.outcome(Index::open(Model::clone(model), records, &host))?), Vec::new());
        }
        let values = subject.compared(record);
        self.keys.push(subject.key(record));
        let Some(index) = &mut self.index else {
            self.values.push(values);
            return Ok(());
        };
        values.with_texts(|texts| index.insert(texts));
        let bytes = self.keys.capacity() * size_of::<Value>() + index.bytes();
        self.memory.get_or_insert_with(|| crew.budget.reservation()).fit(bytes)
    }

    pub fn candidates(&self, texts: &[Option<&str>], found: &mut Vec<Value>) {
        let Some(index) = &self.index else { return found.extend_from_slice(&self.keys) };
        let best = index.search(&index.probe(texts), LEAST_SCORE).into_iter().take(MOST_CANDIDATES);
        found.extend(best.map(|(row, _)| self.keys[row as usize].clone()));
    }
}
