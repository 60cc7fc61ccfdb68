//! `generate_series`, for numbers and times.

use std::cmp::Ordering;

use weir_types::{Interval, Numeric, Result, TimeZone, Timestamp, Value, error};

use crate::{Arguments, Call, Definition, RowSource, table};

pub const FUNCTIONS: &[Definition] = &[
    table("generate_series(start int4|int8, stop same, step same = 1) -> first", integers)
        .about("The integers from start to stop.")
        .example("sum(n) FROM generate_series(1, 10, 3) AS n", "22"),
    table("generate_series(start numeric, stop numeric, step numeric = 1) -> numeric", numerics)
        .about("The numbers from start to stop.")
        .example("max(n) FROM generate_series(1.1, 4, 1.3) AS n", "3.7"),
    table("generate_series(start timestamp, stop timestamp, step interval) -> timestamp", |a, _| {
        times(a, TimeZone::utc(), Value::Timestamp)
    })
    .about("The times from start to stop.")
    .example(
        "max(t) FROM generate_series(timestamp '2024-01-31', '2024-04-01', '1 month') AS t",
        "2024-03-29 00:00:00",
    ),
    table("generate_series(start timestamptz, stop timestamptz, step interval) -> timestamptz", |a, call| {
        times(a, call.context.locale().zone.clone(), Value::TimestampTz)
    })
    .zoned()
    .about("The times from start to stop, with days and months as in the connection's time zone.")
    .example("count(*) FROM generate_series(timestamptz '2024-01-01', '2024-01-02', '6 hours')", "5"),
];

fn integers(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    let step = a.int(2)?;
    series(a.int(0)?, a.int(1)?, step.cmp(&0), move |last| Ok(last.checked_add(step)), Value::Int)
}

fn numerics(a: &[Value], _: &Call) -> Result<Box<dyn RowSource>> {
    for (index, name) in ["start value", "stop value", "step size"].into_iter().enumerate() {
        if !a.numeric(index)?.is_finite() {
            let what = if a.numeric(index)?.is_nan() { "NaN" } else { "infinity" };
            return Err(error!(INVALID_PARAMETER_VALUE, "{name} cannot be {what}"));
        }
    }
    let (start, stop, step) = (a.numeric(0)?.clone(), a.numeric(1)?.clone(), a.numeric(2)?.clone());
    series(start, stop, step.cmp(&Numeric::ZERO), move |last| last.add(&step).map(Some), Value::Numeric)
}

fn times(a: &[Value], zone: TimeZone, value: fn(Timestamp) -> Value) -> Result<Box<dyn RowSource>> {
    let step = a.interval(2)?;
    let advance = move |last: &Timestamp| last.plus_in(step, &zone).map(Some);
    series(a.timestamp(0)?, a.timestamp(1)?, step.cmp(&Interval::ZERO), advance, value)
}

/// `advance` gives `None` when the next value is beyond its type, and so beyond `stop`.
fn series<T: Ord + Send + 'static>(
    start: T,
    stop: T,
    direction: Ordering,
    advance: impl Fn(&T) -> Result<Option<T>> + Send + 'static,
    value: fn(T) -> Value,
) -> Result<Box<dyn RowSource>> {
    if direction.is_eq() {
        return Err(error!(INVALID_PARAMETER_VALUE, "step size cannot equal zero"));
    }
    let mut next = Some(start);
    Ok(Box::new(std::iter::from_fn(move || {
        let current = next.take().filter(|current| current.cmp(&stop) != direction)?;
        Some(advance(&current).map(|following| {
            next = following;
            value(current)
        }))
    })))
}
