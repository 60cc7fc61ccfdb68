//! `golden_value`, the aggregate behind `golden_records`: of one column's values in a cluster, the one that survives.
//!
//! A value that says something beats a blank or a placeholder, and those beat null. Where the rule leaves a tie the
//! longer text wins, and then the greater value, so the order of the rows plays no part.

use weir_functions::{Accumulator, Arguments, Definition, aggregate};
use weir_matching::is_placeholder;
use weir_types::{Result, Type, Value};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("golden_value(value anyelement) -> anyelement", Commonest::start, None)
        .about("The most frequent value. Nulls, blanks and placeholders count only if there is no other.")
        .example("golden_value(x) FROM (VALUES ('n/a'), ('Leeds'), ('n/a')) AS t(x)", "Leeds"),
    aggregate("golden_value(value anyelement, preference any) -> anyelement", Preferred::start, None)
        .about(
            "The value with the greatest preference. Nulls, blanks and placeholders count only if there is no other.",
        )
        .example("golden_value(x, y) FROM (VALUES ('York', 1), ('Leeds', 2), ('unknown', 3)) AS t(x, y)", "Leeds"),
];

/// Given `(value, preference)`, it keeps the value with the greatest preference.
#[derive(Default)]
struct Preferred {
    value: Value,
    preference: Value,
}

/// Most clusters have one row, which needs no list.
#[derive(Default)]
struct Commonest {
    first: Value,
    others: Vec<Value>,
    bytes: usize,
}

impl Preferred {
    fn start(_: Type) -> Box<dyn Accumulator> {
        Box::<Preferred>::default()
    }
}

impl Commonest {
    fn start(_: Type) -> Box<dyn Accumulator> {
        Box::<Commonest>::default()
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        [&self.first].into_iter().chain(&self.others)
    }

    fn push(&mut self, value: &Value) {
        self.bytes += value.heap_size();
        match () {
            () if value.is_null() => {}
            () if self.first.is_null() => self.first = value.clone(),
            () => self.others.push(value.clone()),
        }
    }
}

impl Accumulator for Preferred {
    fn add(&mut self, arguments: &[Value], _: i64) -> Result<()> {
        let (value, preference) = (arguments.value(0)?, arguments.value(1)?);
        if rank(value, present(preference)) > rank(&self.value, present(&self.preference)) {
            (self.value, self.preference) = (value.clone(), preference.clone());
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.value.clone(), self.preference.clone()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(state, 1)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.value.clone())
    }

    fn heap_size(&self) -> usize {
        size_of_val(self) + self.value.heap_size() + self.preference.heap_size()
    }
}

impl Accumulator for Commonest {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let value = arguments.value(0)?;
        (0..weight).for_each(|_| self.push(value));
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        self.values().cloned().collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        state.iter().for_each(|value| self.push(value));
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        if self.others.is_empty() {
            return Ok(self.first.clone());
        }
        let mut values = Vec::from_iter(self.values());
        values.sort_unstable();
        let best = values.chunk_by(|a, b| a == b).max_by_key(|run| rank(run[0], run.len()));
        Ok(best.map_or(Value::Null, |run| run[0].clone()))
    }

    fn heap_size(&self) -> usize {
        size_of_val(self) + self.others.capacity() * size_of::<Value>() + self.bytes
    }
}

fn rank<Merit: Ord>(value: &Value, merit: Merit) -> Option<(bool, Merit, usize, &Value)> {
    let length = value.as_str().map_or(0, |text| text.trim().len());
    present(value).map(|value| (says_something(value), merit, length, value))
}

fn says_something(value: &Value) -> bool {
    match value {
        Value::Date(_) | Value::Timestamp(_) => !is_placeholder(&value.to_string()),
        Value::TimestampTz(time) => says_something(&Value::Timestamp(*time)),
        _ => !value.as_str().is_some_and(is_placeholder),
    }
}

fn present(value: &Value) -> Option<&Value> {
    (!value.is_null()).then_some(value)
}
