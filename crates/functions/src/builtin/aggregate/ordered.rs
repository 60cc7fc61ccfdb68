//! The ordered-set aggregates. Each is given its direct argument, then the value from `WITHIN GROUP`, row by row in
//! that clause's order.

use weir_types::{Result, Type, Value, error};

use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("percentile_cont(fraction float8, value float8) -> float8", continuous, None)
        .about("The value at a fraction of the order given by WITHIN GROUP, interpolated between its neighbours.")
        .example("percentile_cont(0.5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (2)) AS t(x)", "1.5"),
    aggregate("percentile_cont(fraction float8, value interval) -> interval", continuous, None)
        .about("The interval at a fraction of the order given by WITHIN GROUP, interpolated between its neighbours.")
        .example(
            "percentile_cont(0.5) WITHIN GROUP (ORDER BY x * interval '1h') FROM (VALUES (1), (2)) t(x)",
            "01:30:00",
        ),
    aggregate("percentile_cont(fractions float8[], value float8) -> float8[]", continuous, None)
        .about("The interpolated value at each of several fractions.")
        .example("percentile_cont(ARRAY[0, 0.5]) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (2)) AS t(x)", "{1,1.5}"),
    aggregate("percentile_cont(fractions float8[], value interval) -> interval[]", continuous, None)
        .about("The interpolated interval at each of several fractions.")
        .example("percentile_cont(ARRAY[0.5]) WITHIN GROUP (ORDER BY interval '1h')", "{01:00:00}"),
    aggregate("percentile_disc(fraction float8, value anyelement) -> anyelement", discrete, None)
        .about("The first value at or past a fraction of the order given by WITHIN GROUP.")
        .example("percentile_disc(0.5) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (2)) AS t(x)", "1"),
    aggregate("percentile_disc(fractions float8[], value anyelement) -> anyarray", discrete, None)
        .about("The first value at or past each of several fractions.")
        .example("percentile_disc(ARRAY[0.5, 1]) WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (2)) AS t(x)", "{1,2}"),
    aggregate("mode(value anyelement) -> anyelement", |_| Box::new(Sorted::new(most_frequent)), None)
        .about("The most frequent value, and of several the first in the order given by WITHIN GROUP.")
        .example("mode() WITHIN GROUP (ORDER BY x) FROM (VALUES (1), (2), (2)) AS t(x)", "2"),
];

/// Gives the result from the values that are not null, of which there is one at least, and the direct argument.
type Choice = fn(&[Value], &Value) -> Result<Value>;

struct Sorted {
    choose: Choice,
    direct: Value,
    values: Vec<Value>,
    value_bytes: usize,
}

impl Sorted {
    fn new(choose: Choice) -> Sorted {
        Sorted { choose, direct: Value::Null, values: Vec::new(), value_bytes: 0 }
    }
}

impl Accumulator for Sorted {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let Some((value, direct)) = arguments.split_last().filter(|(value, _)| !value.is_null()) else { return Ok(()) };
        if self.values.is_empty() {
            self.direct = direct.first().cloned().unwrap_or_default();
        }
        self.value_bytes += value.heap_size() * weight as usize;
        self.values.extend(std::iter::repeat_n(value, weight as usize).cloned());
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        std::iter::once(&self.direct).chain(&self.values).cloned().collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        let direct = state.value(0)?;
        state[1..].iter().try_for_each(|value| self.add(&[direct.clone(), value.clone()], 1))
    }

    fn finish(&self) -> Result<Value> {
        if self.values.is_empty() { Ok(Value::Null) } else { (self.choose)(&self.values, &self.direct) }
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.values.capacity() * size_of::<Value>() + self.value_bytes
    }
}

fn continuous(_: Type) -> Box<dyn Accumulator> {
    Box::new(Sorted::new(|values, fractions| {
        percentile(true, fractions, values.len(), &|at| values.value(at).cloned())
    }))
}

fn discrete(_: Type) -> Box<dyn Accumulator> {
    Box::new(Sorted::new(|values, fractions| {
        percentile(false, fractions, values.len(), &|at| values.value(at).cloned())
    }))
}

/// `percentile_cont` or `percentile_disc` of `count` values in order, none of them null.
pub fn percentile(
    is_continuous: bool,
    fractions: &Value,
    count: usize,
    value_at: &dyn Fn(usize) -> Result<Value>,
) -> Result<Value> {
    match count {
        0 => Ok(Value::Null),
        _ if is_continuous => at_each(fractions, &|fraction| interpolated(fraction * (count - 1) as f64, value_at)),
        _ => at_each(fractions, &|fraction| value_at(((fraction * count as f64).ceil() as usize).max(1) - 1)),
    }
}

fn at_each(fractions: &Value, value_at: &dyn Fn(f64) -> Result<Value>) -> Result<Value> {
    if let Value::Array(fractions) = fractions {
        return fractions.try_map(|one| at_each(one, value_at)).map(Value::Array);
    }
    match fractions.as_f64() {
        Some(fraction) if (0.0..=1.0).contains(&fraction) => value_at(fraction),
        Some(_) => Err(error!(NUMERIC_VALUE_OUT_OF_RANGE, "percentile value {fractions} is not between 0 and 1")),
        None => Ok(Value::Null),
    }
}

fn interpolated(place: f64, value_at: &dyn Fn(usize) -> Result<Value>) -> Result<Value> {
    let (ends, share) = ([value_at(place.floor() as usize)?, value_at(place.ceil() as usize)?], place.fract());
    Ok(match &ends[0] {
        only if share == 0.0 => only.clone(),
        Value::Interval(first) => ends.interval(1)?.minus(*first)?.times(share)?.plus(*first)?.into(),
        _ => (ends.float(0)? + share * (ends.float(1)? - ends.float(0)?)).into(),
    })
}

fn most_frequent(values: &[Value], _: &Value) -> Result<Value> {
    let longest = values.chunk_by(|a, b| a == b).min_by_key(|run| std::cmp::Reverse(run.len()));
    Ok(longest.map(|run| run[0].clone()).into())
}
