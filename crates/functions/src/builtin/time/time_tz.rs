//! Functions of `time with time zone`.

use weir_types::{Date, MICROS_PER_SECOND, Result, TimeTz, Timestamp, Value};

use super::current::precision;
use super::make::zone;
use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("current_time(precision int4 = 6) -> timetz", |a, call| {
        let locale = call.context.locale();
        let now = TimeTz::at(locale.now, &locale.zone)?;
        Ok(TimeTz { time: now.time.round(precision(a)), ..now }.into())
    })
    .stable()
    .about("The time of day at which the transaction started, with the connection's offset from UTC.")
    .example("current_time = now()::timetz", "t"),
    scalar("+(time timetz, length interval) -> timetz", |a, _| {
        Ok(TimeTz { time: a.time_tz(0)?.time.plus(a.interval(1)?), ..a.time_tz(0)? }.into())
    })
    .about("The time of day an interval later.")
    .example("timetz '23:30+02' + interval '1 hour'", "00:30:00+02"),
    scalar("+(length interval, time timetz) -> timetz", |a, _| {
        Ok(TimeTz { time: a.time_tz(1)?.time.plus(a.interval(0)?), ..a.time_tz(1)? }.into())
    })
    .about("The time of day an interval later.")
    .example("interval '1 hour' + timetz '12:00+02'", "13:00:00+02"),
    scalar("-(time timetz, length interval) -> timetz", |a, _| {
        Ok(TimeTz { time: a.time_tz(0)?.time.minus(a.interval(1)?), ..a.time_tz(0)? }.into())
    })
    .about("The time of day an interval earlier.")
    .example("timetz '00:30+02' - interval '1 hour'", "23:30:00+02"),
    scalar("+(day date, time timetz) -> timestamptz", |a, _| instant(a.date(0)?, a.time_tz(1)?))
        .about("The instant of a time on a day.")
        .example("date '2024-02-29' + timetz '01:00+02'", "2024-02-28 23:00:00+00"),
    scalar("+(time timetz, day date) -> timestamptz", |a, _| instant(a.date(1)?, a.time_tz(0)?))
        .about("The instant of a time on a day.")
        .example("timetz '01:00-02' + date '2024-02-29'", "2024-02-29 03:00:00+00"),
    scalar("timezone(zone text|interval, time timetz) -> timetz", |a, call| {
        Ok(a.time_tz(1)?.with_offset(zone(a)?.offset_at(call.context.locale().now)).into())
    })
    .stable()
    .about("AT TIME ZONE: the same moment of the day, with the offset that a zone has now.")
    .example("timetz '12:00+00' AT TIME ZONE 'Asia/Tokyo'", "21:00:00+09"),
];

fn instant(day: Date, time: TimeTz) -> Result<Value> {
    let local = Timestamp::from_parts(day, time.time)?;
    if !local.is_finite() {
        return Ok(Value::TimestampTz(local));
    }
    Timestamp::checked(i128::from(local.0) - i128::from(i64::from(time.offset) * MICROS_PER_SECOND))
        .map(Value::TimestampTz)
}
