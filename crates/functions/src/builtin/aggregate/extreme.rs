//! `min` and `max`. The retractable form keeps every distinct value with its count, so the runner-up is at hand.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use weir_types::{Result, Type, Value};

use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate(
        "min(value int2|int4|int8|oid|float4|float8|numeric|text|bpchar|date|time|timetz|timestamp|timestamptz|\
         interval|inet|money|tid|anyarray|anyenum) -> first",
        best::<false>,
        Some(multiset::<false>),
    )
    .about("The least value.")
    .example("min(x) FROM (VALUES (3), (1), (NULL)) AS t(x)", "1"),
    aggregate(
        "max(value int2|int4|int8|oid|float4|float8|numeric|text|bpchar|date|time|timetz|timestamp|timestamptz|\
         interval|inet|money|tid|anyarray|anyenum) -> first",
        best::<true>,
        Some(multiset::<true>),
    )
    .about("The greatest value.")
    .example("max(x) FROM (VALUES (3), (1), (NULL)) AS t(x)", "3"),
];

fn best<const MAX: bool>(_: Type) -> Box<dyn Accumulator> {
    Box::new(Best::<MAX>(Value::Null))
}

fn multiset<const MAX: bool>(_: Type) -> Box<dyn Accumulator> {
    Box::new(Multiset::<MAX>::default())
}

struct Best<const MAX: bool>(Value);

impl<const MAX: bool> Accumulator for Best<MAX> {
    fn add(&mut self, arguments: &[Value], _: i64) -> Result<()> {
        let value = arguments.value(0)?;
        // Among equals PostgreSQL keeps the last, but the first of padded strings.
        let wins = || match value.cmp(&self.0) {
            Ordering::Equal => !matches!(value, Value::Char(_)),
            order => order.is_gt() == MAX,
        };
        if !value.is_null() && (self.0.is_null() || wins()) {
            self.0 = value.clone();
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.0.clone()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(state, 1)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.0.clone())
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.0.heap_size()
    }
}

#[derive(Default)]
struct Multiset<const MAX: bool> {
    counts: BTreeMap<Spelled, i64>,
    value_bytes: usize,
}

impl<const MAX: bool> Accumulator for Multiset<MAX> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let value = arguments.value(0)?;
        if value.is_null() || weight == 0 {
            return Ok(());
        }
        match self.counts.entry(Spelled(value.clone())) {
            Entry::Vacant(entry) => {
                self.value_bytes += value.heap_size();
                entry.insert(weight);
            }
            Entry::Occupied(entry) if *entry.get() == -weight => {
                self.value_bytes -= entry.remove_entry().0.0.heap_size()
            }
            Entry::Occupied(mut entry) => *entry.get_mut() += weight,
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        self.counts.iter().flat_map(|(value, count)| [value.0.clone(), Value::Int(*count)]).collect()
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        state.chunks(2).try_for_each(|pair| self.add(pair, pair.int(1)?))
    }

    fn finish(&self) -> Result<Value> {
        let mut present = self.counts.iter().filter(|(_, count)| **count > 0).map(|(value, _)| value.0.clone());
        Ok(if MAX { present.next_back() } else { present.next() }.into())
    }

    fn heap_size(&self) -> usize {
        // A node of the tree has room for 11 entries, and is about two thirds full.
        let slots = if self.counts.is_empty() { 0 } else { (self.counts.len() * 3 / 2).max(11) };
        size_of::<Self>() + slots * size_of::<(Spelled, i64)>() + self.value_bytes
    }
}

/// Tells 1.0 from 1.00, so that the result is spelled as a value that is still in the group.
struct Spelled(Value);

impl Ord for Spelled {
    fn cmp(&self, other: &Spelled) -> Ordering {
        self.0.cmp_exact(&other.0)
    }
}

impl PartialOrd for Spelled {
    fn partial_cmp(&self, other: &Spelled) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Spelled {
    fn eq(&self, other: &Spelled) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Spelled {}
