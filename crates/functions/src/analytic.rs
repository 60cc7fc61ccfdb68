//! The functions that depend on a row's place among others.

use weir_types::{Result, Value};

use crate::{Accumulator, Arguments};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Analytic {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    Lag,
    Lead,
    FirstValue,
    LastValue,
    NthValue,
}

impl Analytic {
    /// Whether it is also an aggregate, which places a hypothetical row among those of a group.
    pub fn is_hypothetical(self) -> bool {
        matches!(self, Analytic::Rank | Analytic::DenseRank | Analytic::PercentRank | Analytic::CumeDist)
    }
}

/// The state of such an aggregate. Its first argument tells whether a row counts as before the hypothetical one.
pub(crate) struct Hypothetical {
    function: Analytic,
    before: i64,
    all: i64,
}

impl Hypothetical {
    pub fn new(function: Analytic) -> Hypothetical {
        Hypothetical { function, before: 0, all: 0 }
    }
}

impl Accumulator for Hypothetical {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        self.before += if arguments.value(0)?.as_bool() == Some(true) { weight } else { 0 };
        self.all += weight;
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.before.into(), self.all.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.before += state.int(0)?;
        self.all += state.int(1)?;
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok(match self.function {
            Analytic::PercentRank => (self.before as f64 / self.all.max(1) as f64).into(),
            Analytic::CumeDist => ((self.before + 1) as f64 / (self.all + 1) as f64).into(),
            _ => (self.before + 1).into(),
        })
    }
}
