//! `OVERLAPS`. A period includes its start and not its end, unless the two are one instant.

use weir_types::{Result, Value};

use crate::{Arguments, Call, Definition, scalar};

const ABOUT: &str = "Whether two periods share a moment. Each is two ends in either order, or a start and a length.";

pub const FUNCTIONS: &[Definition] = &[
    scalar("overlaps(start1 timestamp|time, end1 same|interval, start2 same, end2 same|interval) -> bool", overlaps)
        .sees_nulls()
        .about(ABOUT)
        .example("(time '09:00', time '10:00') OVERLAPS (time '10:00', interval '1 hour')", "f"),
    scalar("overlaps(start1 timestamptz|timetz, end1 same, start2 same, end2 same) -> bool", overlaps)
        .sees_nulls()
        .about(ABOUT)
        .example("(date '2024-01-01', date '2024-03-01') OVERLAPS (date '2024-02-29', date '2024-04-01')", "t"),
    scalar("overlaps(start1 timestamptz, end1 interval, start2 same, end2 same|interval) -> bool", overlaps)
        .sees_nulls()
        .zoned()
        .about(ABOUT)
        .example("(now(), interval '1 day') OVERLAPS (now(), now())", "t"),
    scalar("overlaps(start1 timestamptz, end1 same, start2 same, end2 interval) -> bool", overlaps)
        .sees_nulls()
        .zoned()
        .about(ABOUT)
        .example("(now(), now()) OVERLAPS (now(), interval '1 day')", "t"),
];

fn overlaps(a: &[Value], call: &Call) -> Result<Value> {
    let mut periods = [period(a.value(0)?, a.value(1)?, call)?, period(a.value(2)?, a.value(3)?, call)?];
    // Null sorts last, so an unknown end follows its start, and a period with no known end comes second.
    periods.sort();
    let [[first_start, first_end], [second_start, second_end]] = periods;
    Ok(match () {
        () if second_start.is_null() || first_end.is_null() => Value::Null,
        () if first_start != second_start && second_start < first_end => true.into(),
        () if second_end.is_null() => Value::Null,
        () => (first_start == second_start).into(),
    })
}

fn period(start: &Value, end: &Value, call: &Call) -> Result<[Value; 2]> {
    let end = match (start, end.as_interval()) {
        (_, None) => end.clone(),
        (Value::Timestamp(at), Some(length)) => Value::Timestamp(at.plus(length)?),
        (Value::TimestampTz(at), Some(length)) => Value::TimestampTz(at.plus_in(length, &call.context.locale().zone)?),
        (Value::Time(time), Some(length)) => time.plus(length).into(),
        _ => Value::Null,
    };
    Ok(if *start <= end { [start.clone(), end] } else { [end, start.clone()] })
}
