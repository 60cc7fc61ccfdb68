//! Aggregates of bit strings and ranges.

use weir_types::{Ranges, Result, Span, Value};

use crate::builtin::range::intersection;
use crate::builtin::string::bits::combine;
use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("bit_and(value bit) -> bit", |_| folded(|a| combine(a.text(0)?, a.text(1)?, '&')), None)
        .about("The bits that are set in every value.")
        .example("bit_and(x) FROM (VALUES (B'110'), (B'011')) AS t(x)", "010"),
    aggregate("bit_or(value bit) -> bit", |_| folded(|a| combine(a.text(0)?, a.text(1)?, '|')), None)
        .about("The bits that are set in any value.")
        .example("bit_or(x) FROM (VALUES (B'110'), (B'011')) AS t(x)", "111"),
    aggregate("bit_xor(value bit) -> bit", |_| folded(|a| combine(a.text(0)?, a.text(1)?, '#')), None)
        .about("The bits that are set in an odd number of values.")
        .example("bit_xor(x) FROM (VALUES (B'110'), (B'011')) AS t(x)", "101"),
    aggregate(
        "range_intersect_agg(value anyrange|anymultirange) -> first",
        |_| folded(|a| intersection(a.ranges(0)?, a.ranges(1)?)),
        None,
    )
    .about("What is in every value.")
    .example("range_intersect_agg(int4range(x, 9)) FROM (VALUES (1), (5)) AS t(x)", "[5,9)"),
    aggregate("range_agg(value anyrange|anymultirange) -> multirange", |_| Box::new(Covered::default()), None)
        .about("What is in any value.")
        .example("range_agg(int4range(x, x + 2)) FROM (VALUES (1), (2), (7)) AS t(x)", "{[1,4),[7,9)}"),
];

fn folded(operation: fn(&[Value]) -> Result<Value>) -> Box<dyn Accumulator> {
    Box::new(Folded(Value::Null, operation))
}

/// The result so far of an operation for which a value's third use undoes its second, or neither counts.
struct Folded(Value, fn(&[Value]) -> Result<Value>);

impl Accumulator for Folded {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        let value = arguments.value(0)?;
        for _ in (0..2 - weight % 2).filter(|_| !value.is_null()) {
            self.0 = if self.0.is_null() { value.clone() } else { self.1(&[self.0.clone(), value.clone()])? };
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
struct Covered {
    /// `None` until there is a value.
    spans: Option<Vec<Span>>,
    bytes: usize,
}

impl Accumulator for Covered {
    fn add(&mut self, arguments: &[Value], _: i64) -> Result<()> {
        if let value @ Value::Ranges(ranges) = arguments.value(0)? {
            self.spans.get_or_insert_default().extend_from_slice(ranges.spans());
            self.bytes += value.heap_size();
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.spans.clone().map(Ranges::many).into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(state, 1)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.save().pop().into())
    }

    fn heap_size(&self) -> usize {
        size_of::<Self>() + self.bytes
    }
}
