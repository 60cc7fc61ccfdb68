//! Aggregates that only count: `count`, `bool_and` and `bool_or`.

use weir_types::{Result, Type, Value};

use crate::{Accumulator, Arguments, Definition, aggregate};

pub const FUNCTIONS: &[Definition] = &[
    aggregate("count() -> int8", count, Some(count))
        .about("The number of rows, written count(*).")
        .example("count(*) FROM (VALUES (1), (NULL)) AS t(x)", "2"),
    aggregate("count(value any) -> int8", count, Some(count))
        .about("The number of values that are not null.")
        .example("count(x) FROM (VALUES (1), (NULL)) AS t(x)", "1"),
    aggregate("bool_and|every(value bool) -> bool", votes::<false>, Some(votes::<false>))
        .about("Whether all values are true.")
        .example("bool_and(x) FROM (VALUES (true), (false)) AS t(x)", "f"),
    aggregate("bool_or(value bool) -> bool", votes::<true>, Some(votes::<true>))
        .about("Whether any value is true.")
        .example("bool_or(x) FROM (VALUES (true), (false)) AS t(x)", "t"),
];

fn count(_: Type) -> Box<dyn Accumulator> {
    Box::new(Count(0))
}

fn votes<const DECISIVE: bool>(_: Type) -> Box<dyn Accumulator> {
    Box::new(Votes::<DECISIVE> { decisive: 0, all: 0 })
}

struct Count(i64);

impl Accumulator for Count {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if !arguments.iter().any(Value::is_null) {
            self.0 = self.0.wrapping_add(weight);
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.0.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.add(&[], state.int(0)?)
    }

    fn finish(&self) -> Result<Value> {
        Ok(self.0.into())
    }
}

/// One value equal to `DECISIVE` makes that the result.
struct Votes<const DECISIVE: bool> {
    decisive: i64,
    all: i64,
}

impl<const DECISIVE: bool> Accumulator for Votes<DECISIVE> {
    fn add(&mut self, arguments: &[Value], weight: i64) -> Result<()> {
        if let Some(vote) = arguments.value(0)?.as_bool() {
            self.all += weight;
            self.decisive += if vote == DECISIVE { weight } else { 0 };
        }
        Ok(())
    }

    fn save(&self) -> Vec<Value> {
        vec![self.decisive.into(), self.all.into()]
    }

    fn merge(&mut self, state: &[Value]) -> Result<()> {
        self.decisive += state.int(0)?;
        self.all += state.int(1)?;
        Ok(())
    }

    fn finish(&self) -> Result<Value> {
        Ok((self.all > 0).then_some((self.decisive > 0) == DECISIVE).into())
    }
}
