//! Aggregates of bits and bytes.

use weir_types::{Result, Value};

use crate::arguments::check_size;
use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate(
        "bit_and(value int2|int4|int8) -> first",
        |_| Box::new(Bits(None, |a, b| a & b)),
        Some(|_| tally(|set, all| set == all)),
    )
    .about("The bits that are set in every value.")
    .example("bit_and(x) FROM (VALUES (6), (3)) AS t(x)", "2"),
    aggregate(
        "bit_or(value int2|int4|int8) -> first",
        |_| Box::new(Bits(None, |a, b| a | b)),
        Some(|_| tally(|set, _| set > 0)),
    )
    .about("The bits that are set in any value.")
    .example("bit_or(x) FROM (VALUES (6), (3)) AS t(x)", "7"),
    aggregate(
        "bit_xor(value int2|int4|int8) -> first",
        |_| Box::new(Bits(None, |a, b| a ^ b)),
        Some(|_| tally(|set, _| set % 2 == 1)),
    )
    .about("The bits that are set in an odd number of values.")
    .example("bit_xor(x) FROM (VALUES (6), (3)) AS t(x)", "5"),
    aggregate("string_agg(value bytea, delimiter bytea) -> bytea", |_| Box::new(Joined::default()), None)
        .about("Joins the values that are not null, each but the first preceded by its delimiter.")
        .example("string_agg(x::bytea, '-') FROM (VALUES ('a'), (NULL), ('b')) AS t(x)", "\\x612d62"),
];

struct Bits(Option<i64>, fn(i64, i64) -> i64);

impl Accumulator for Bits {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let Some(bits) = arguments.value(0)?.as_int() else { return Ok(()) };
        // Only whether the weight is odd can matter.
        let term = if weight % 2 == 0 { self.1(bits, bits) } else { bits };
        self.0 = Some(self.0.map_or(term, |known| self.1(known, term)));
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(state, 1)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.0.into())
    }
}

/// For each bit, how many values have it, and then how many there are.
struct Tally([i64; 65], fn(i64, i64) -> bool);

fn tally(is_set: fn(i64, i64) -> bool) -> Box<dyn Accumulator> {
    Box::new(Tally([0; 65], is_set))
}

impl Accumulator for Tally {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let Some(bits) = arguments.value(0)?.as_int() else { return Ok(()) };
        self.0[..64].iter_mut().enumerate().for_each(|(bit, count)| *count += (bits >> bit & 1) * weight);
        self.0[64] += weight;
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        self.0.map(Value::Int).to_vec()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.0.iter_mut().enumerate().try_for_each(|(at, count)| state.int(at).map(|more| *count += more))
    }

    fn finish(&self) -> Result<Value> {
        let bits = (0..64).fold(0, |bits, bit| bits | i64::from(self.1(self.0[bit], self.0[64])) << bit);
        Ok((self.0[64] > 0).then_some(bits).into())
    }
}

#[derive(Default)]
struct Joined {
    bytes: Vec<u8>,
    /// The length of the first value's delimiter, which is kept at the start of `bytes` for a merge to use.
    skipped: Option<usize>,
}

impl Accumulator for Joined {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let Some(value) = arguments.value(0)?.as_bytes() else { return Ok(()) };
        let delimiter = arguments.value(1)?.as_bytes().unwrap_or_default();
        check_size((value.len() + delimiter.len()).saturating_mul(weight as usize).saturating_add(self.bytes.len()))?;
        self.skipped.get_or_insert(delimiter.len());
        (0..weight).for_each(|_| self.bytes.extend(delimiter.iter().chain(value)));
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        let (delimiter, joined) = self.skipped.map(|length| self.bytes.split_at(length)).unzip();
        [joined, delimiter].map(|part| part.map(|bytes| Value::Bytea(bytes.into())).into()).to_vec()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(state, 1)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.skipped.map(|length| Value::Bytea(self.bytes[length..].into())).into())
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.bytes.capacity()
    }
}
