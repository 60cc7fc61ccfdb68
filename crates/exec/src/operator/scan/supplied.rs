//! The rows that the host supplies: a system view's, or a monitoring select's events.
//!
//! Catalog queries are full of correlated subqueries, so these rows are hashed as a stored table's are.

use weir_storage::Row;
use weir_types::{Reservation, Result, Value};

use super::hashed::Probe;
use crate::expr::evaluate;
use crate::frame::Frame;
use crate::rows::Chains;

pub(super) struct Supplied {
    rows: Vec<Row>,
    next: Option<usize>,
    chains: Option<Chains>,
    /// Whether this pass follows a chain.
    is_probing: bool,
    key: Vec<Value>,
    memory: Option<Reservation>,
}

impl Supplied {
    pub fn new(rows: Vec<Row>) -> Supplied {
        Supplied { rows, next: None, chains: None, is_probing: false, key: Vec::new(), memory: None }
    }

    pub fn charge(&mut self, frame: &mut Frame<'_>) -> Result<()> {
        let bytes = self.rows.iter().map(|row| size_of_val(&**row)).sum();
        self.memory.insert(frame.host()?.budget().reservation()).fit(bytes)
    }

    pub fn start(&mut self, probe: Option<&Probe>, frame: &mut Frame<'_>) -> Result<()> {
        (self.next, self.is_probing) = (Some(0), false);
        let Some(probe) = probe else { return Ok(()) };
        // Hashing the rows costs little beside computing them, so it never waits for a second pass.
        if self.chains.is_none() {
            let mut chains = Chains::new(probe.positions.len(), frame.host()?.budget());
            for row in &self.rows {
                self.key.clear();
                self.key.extend(probe.positions.iter().map(|position| row[*position].clone()));
                chains.add(Some(&self.key[..]).filter(|key| !key.iter().any(Value::is_null)), 0)?;
            }
            self.chains = Some(chains);
        }
        if let Some(chains) = &self.chains
            && evaluate(&probe.values, frame, &mut self.key).is_ok()
        {
            (self.next, self.is_probing) = (chains.first(&self.key), true);
        }
        Ok(())
    }

    pub fn advance(&mut self) -> Option<&Row> {
        let number = self.next?;
        self.next = match &self.chains {
            Some(chains) if self.is_probing => chains.after(number),
            _ => Some(number + 1),
        };
        self.rows.get(number)
    }
}
