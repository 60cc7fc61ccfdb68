//! An exact sum of `numeric` values from which any can be taken out again.
//!
//! A sum shows as many decimals as the longest of its terms, so 1.5 + 2.25 - 2.25 must go back to `1.5`, not `1.50`.
//! The terms are therefore counted by scale. NaN and the infinities are only counted, never added.

use weir_types::{Numeric, Result, Value};

use crate::Arguments;

#[derive(Default)]
pub struct NumericTotal {
    finite: Numeric,
    /// How many terms there are of each class. Most groups have one class; none has a count of zero.
    counts: Vec<(Class, i64)>,
}

/// A finite term's scale, or one of the negative constants.
type Class = i64;
const NAN: Class = -1;
const INFINITY: Class = -2;
const NEG_INFINITY: Class = -3;

impl NumericTotal {
    pub fn add(&mut self, term: &Numeric, weight: i64) -> Result<()> {
        if term.is_finite() {
            self.finite = match weight {
                1 => self.finite.add(term)?,
                _ => self.finite.add(&term.mul(&weight.into())?)?,
            };
        }
        let class = match term.scale() {
            Some(scale) => scale.into(),
            None if term.is_nan() => NAN,
            None if term.is_negative() => NEG_INFINITY,
            None => INFINITY,
        };
        self.tally(class, weight);
        Ok(())
    }

    pub fn count(&self) -> i64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    pub fn sum(&self) -> Result<Numeric> {
        let classes = || self.counts.iter().map(|(class, _)| *class);
        match [NAN, INFINITY, NEG_INFINITY].map(|special| classes().any(|class| class == special)) {
            [true, _, _] | [_, true, true] => Ok(Numeric::NAN),
            [_, true, _] => Ok(Numeric::INFINITY),
            [_, _, true] => Ok(Numeric::NEG_INFINITY),
            _ => self.finite.round(classes().max().unwrap_or(0) as i32),
        }
    }

    pub fn save(&self) -> Vec<Value> {
        let counts = self.counts.iter().flat_map(|&(class, count)| [Value::Int(class), Value::Int(count)]);
        std::iter::once(self.finite.clone().into()).chain(counts).collect()
    }

    pub fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.finite = self.finite.add(state.numeric(0)?)?;
        for pair in state[1..].chunks(2) {
            self.tally(pair.int(0)?, pair.int(1)?);
        }
        Ok(())
    }

    pub fn heap_size(&self) -> usize {
        Value::from(self.finite.clone()).heap_size() + self.counts.capacity() * size_of::<(Class, i64)>()
    }

    fn tally(&mut self, class: Class, weight: i64) {
        match self.counts.iter_mut().find(|(known, _)| *known == class) {
            Some((_, count)) if *count != -weight => *count += weight,
            Some(_) => {
                self.counts.retain(|(known, _)| *known != class);
                // A term with a great many decimals must not slow the sum down after it has gone.
                self.finite = self.finite.trim_scale();
            }
            None if weight != 0 => self.counts.push((class, weight)),
            None => {}
        }
    }
}
