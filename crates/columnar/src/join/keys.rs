//! Makes one word of a join's keys: the keys themselves where they fit, and else their hash.

use arrow::array::ArrayRef;
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use weir_types::{Result, Type};

use super::Side;
use crate::batch::Batch;
use crate::hash::hashes;
use crate::lanes;
use crate::shape::{Shape, Span};

pub struct Keys {
    /// For each key, its position on the build side and on the probe side.
    pub positions: Vec<[usize; 2]>,
    /// For each key, its least value and the bits that it takes. `None` if the keys do not fit in a word.
    fields: Option<Vec<(i64, u32)>>,
}

pub struct Words {
    pub words: ScalarBuffer<i64>,
    /// The rows that have no null key, unless those are all.
    pub valid: Option<BooleanBuffer>,
}

impl Keys {
    pub fn new(positions: Vec<[usize; 2]>, shapes: [&[Shape]; 2]) -> Keys {
        let field = |at: &[usize; 2]| {
            let [build, probe] = [0, 1].map(|side| shapes[side][at[side]]);
            let span = build.span?.hull(probe.span?).intersection(Span::BIGINT);
            (build.ty == Type::Int8)
                .then(|| (span.min as i64, u128::BITS - ((span.max - span.min) as u128).leading_zeros()))
        };
        let fields: Option<Vec<_>> = positions.iter().map(field).collect();
        Keys { positions, fields: fields.filter(|all| all.iter().map(|(_, bits)| bits).sum::<u32>() <= u64::BITS) }
    }

    /// Whether equal words mean equal keys.
    pub fn are_exact(&self) -> bool {
        self.fields.is_some()
    }

    pub fn words(&self, batch: &Batch, side: Side) -> Result<Words> {
        let keys = self.columns(batch, side);
        let valid = keys.iter().fold(None, |all, key| lanes::both(all.as_ref(), lanes::valid(key)));
        let words = match (&self.fields, &keys[..]) {
            (Some(_), [key]) => lanes::read(key)?,
            (Some(fields), _) => {
                let mut words = vec![0i64; batch.rows];
                for (key, (least, bits)) in keys.iter().zip(fields) {
                    for (word, value) in words.iter_mut().zip(lanes::read::<i64>(key)?.iter()) {
                        *word = word.unbounded_shl(*bits) | value.wrapping_sub(*least);
                    }
                }
                words.into()
            }
            (None, _) => hashes(&keys, batch.rows)?.into_iter().map(|hash| hash as i64).collect(),
        };
        Ok(Words { words, valid })
    }

    pub fn hashes(&self, batch: &Batch, side: Side) -> Result<Vec<u64>> {
        hashes(&self.columns(batch, side), batch.rows)
    }

    fn columns(&self, batch: &Batch, side: Side) -> Vec<ArrayRef> {
        self.positions.iter().map(|at| batch.columns[at[side as usize]].clone()).collect()
    }
}
