//! `ts_stat`: how often each lexeme occurs in some documents.

use std::collections::BTreeMap;

use weir_types::search::{Term, TsVector, weight_of};
use weir_types::{Result, Text, Value};

use crate::Work;

/// What a lexeme takes here beside its bytes.
const ENTRY_BYTES: usize = 80;

pub struct Census {
    /// Only positions that it admits are counted.
    filter: Term<()>,
    /// The numbers of documents and of positions.
    counts: BTreeMap<Text, (i32, i32)>,
}

impl Census {
    /// If `weights` has the letters of any, only those count.
    pub fn new(weights: &str) -> Census {
        let weights = weights.bytes().filter_map(weight_of).fold(0, |all, weight| all | 1 << weight);
        Census { filter: Term { lexeme: (), weights, is_prefix: false }, counts: BTreeMap::new() }
    }

    pub fn add(&mut self, vector: TsVector, work: &mut Work) -> Result<()> {
        for entry in vector.entries() {
            let admitted = entry.positions().filter(|position| self.filter.admits(position.weight())).count();
            let count = admitted.max(usize::from(self.filter.weights == 0)) as i32;
            if let Some((documents, positions)) = self.counts.get_mut(entry.text()).filter(|_| count > 0) {
                (*documents, *positions) = (documents.saturating_add(1), positions.saturating_add(count));
            } else if count > 0 {
                work.hold(ENTRY_BYTES + entry.lexeme.len())?;
                self.counts.insert(entry.text().into(), (1, count));
            }
        }
        work.step(vector.len())
    }

    /// Each lexeme with its two counts, the greatest lexeme first.
    pub fn rows(self) -> impl Iterator<Item = [Value; 3]> {
        self.counts
            .into_iter()
            .rev()
            .map(|(lexeme, (documents, positions))| [lexeme.into(), documents.into(), positions.into()])
    }
}
