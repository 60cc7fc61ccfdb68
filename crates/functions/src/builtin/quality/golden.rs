//! The aggregates behind `golden_records`: of one column's values in a cluster, the one that survives.
//!
//! A value that says something beats a blank, and a blank beats null. Where the rule leaves a tie the longer text wins,
//! and then the greater value, so the order of the rows plays no part.

use weir_types::{Result, Type, Value};

use crate::{Accumulator, Arguments};

/// Given `(value, preference)`, it keeps the value with the greatest preference.
#[derive(Default)]
pub struct Preferred {
    value: Value,
    preference: Value,
}

/// Most clusters have one row, which needs no list.
#[derive(Default)]
pub struct Commonest {
    first: Value,
    others: Vec<Value>,
    bytes: usize,
}

impl Preferred {
    pub fn start(_: Type) -> Box<dyn Accumulator> {
        Box::<Preferred>::default()
    }
}

impl Commonest {
    pub fn start(_: Type) -> Box<dyn Accumulator> {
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
    let length = value.as_str().map(|text| text.trim().len());
    present(value).map(|value| (length != Some(0), merit, length.unwrap_or(0), value))
}

fn present(value: &Value) -> Option<&Value> {
    (!value.is_null()).then_some(value)
}
