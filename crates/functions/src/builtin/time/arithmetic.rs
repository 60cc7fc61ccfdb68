//! Sums and differences of dates, times and intervals.

use weir_types::{Interval, Result, Timestamp, Value};

use super::current::local_now;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("+(date date, days int4) -> date", |a, _| Ok(a.date(0)?.add_days(a.int(1)?)?.into()))
        .about("The date a number of days later.")
        .example("date '2024-02-28' + 2", "2024-03-01"),
    scalar("+(days int4, date date) -> date", |a, _| Ok(a.date(1)?.add_days(a.int(0)?)?.into()))
        .about("The date a number of days later.")
        .example("2 + date '2024-02-28'", "2024-03-01"),
    scalar("-(date date, days int4) -> date", |a, _| Ok(a.date(0)?.add_days(-a.int(1)?)?.into()))
        .about("The date a number of days earlier.")
        .example("date '2024-03-01' - 1", "2024-02-29"),
    scalar("-(later date, earlier date) -> int4", |a, _| Ok(a.date(0)?.days_since(a.date(1)?)?.into()))
        .about("The number of days between two dates.")
        .example("date '2024-03-01' - date '2024-02-01'", "29"),
    scalar("+(date date, time time) -> timestamp", |a, _| {
        Timestamp::from_parts(a.date(0)?, a.time(1)?).map(Value::Timestamp)
    })
    .about("A time of day on a date.")
    .example("date '2024-02-29' + time '08:15'", "2024-02-29 08:15:00"),
    scalar("+(time time, date date) -> timestamp", |a, _| {
        Timestamp::from_parts(a.date(1)?, a.time(0)?).map(Value::Timestamp)
    })
    .about("A time of day on a date.")
    .example("time '08:15' + date '2024-02-29'", "2024-02-29 08:15:00"),
    scalar("+(start date|timestamp, length interval) -> timestamp", |a, _| {
        local(a, 0)?.plus(a.interval(1)?).map(Value::Timestamp)
    })
    .about("The time an interval later. A day that the new month lacks becomes its last.")
    .example("date '2024-01-31' + interval '1 month'", "2024-02-29 00:00:00"),
    scalar("+(length interval, start date|timestamp) -> timestamp", |a, _| {
        local(a, 1)?.plus(a.interval(0)?).map(Value::Timestamp)
    })
    .about("The time an interval later.")
    .example("interval '1 hour' + timestamp '2024-02-29 23:30'", "2024-03-01 00:30:00"),
    scalar("-(end date|timestamp, length interval) -> timestamp", |a, _| {
        local(a, 0)?.minus(a.interval(1)?).map(Value::Timestamp)
    })
    .about("The time an interval earlier.")
    .example("date '1998-12-01' - interval '90 days'", "1998-09-02 00:00:00"),
    scalar("+(start timestamptz, length interval) -> timestamptz", |a, call| {
        later(a.timestamp(0)?, a.interval(1)?, call)
    })
    .zoned()
    .about("The instant an interval later, with days and months as in the connection's time zone.")
    .example("timestamptz '2024-02-29 12:00+00' + interval '1 day'", "2024-03-01 12:00:00+00"),
    scalar("+(length interval, start timestamptz) -> timestamptz", |a, call| {
        later(a.timestamp(1)?, a.interval(0)?, call)
    })
    .zoned()
    .about("The instant an interval later, with days and months as in the connection's time zone.")
    .example("interval '1 day' + timestamptz '2024-02-29 12:00+00'", "2024-03-01 12:00:00+00"),
    scalar("-(end timestamptz, length interval) -> timestamptz", |a, call| {
        later(a.timestamp(0)?, a.interval(1)?.negated()?, call)
    })
    .zoned()
    .about("The instant an interval earlier, with days and months as in the connection's time zone.")
    .example("timestamptz '2024-03-01 12:00+00' - interval '1 day'", "2024-02-29 12:00:00+00"),
    scalar("-(later timestamp|timestamptz, earlier same) -> interval", |a, _| {
        Ok(a.timestamp(0)?.since(a.timestamp(1)?)?.into())
    })
    .about("The time between two timestamps, in days of 24 hours and a rest.")
    .example("timestamp '2024-03-01 12:00' - timestamp '2024-02-01'", "29 days 12:00:00"),
    scalar("+(time time, length interval) -> time", |a, _| Ok(a.time(0)?.plus(a.interval(1)?).into()))
        .about("The time of day an interval later.")
        .example("time '23:00' + interval '2 hours'", "01:00:00"),
    scalar("+(length interval, time time) -> time", |a, _| Ok(a.time(1)?.plus(a.interval(0)?).into()))
        .about("The time of day an interval later.")
        .example("interval '2 hours' + time '23:00'", "01:00:00"),
    scalar("-(time time, length interval) -> time", |a, _| Ok(a.time(0)?.minus(a.interval(1)?).into()))
        .about("The time of day an interval earlier.")
        .example("time '01:00' - interval '2 hours'", "23:00:00"),
    scalar("-(later time, earlier time) -> interval", |a, _| Ok(a.time(0)?.since(a.time(1)?).into()))
        .about("The time between two times of day.")
        .example("time '17:00' - time '08:30'", "08:30:00"),
    scalar("+(left interval, right interval) -> interval", |a, _| Ok(a.interval(0)?.plus(a.interval(1)?)?.into()))
        .about("Adds, field by field.")
        .example("interval '1 day' + interval '1 hour'", "1 day 01:00:00"),
    scalar("-(left interval, right interval) -> interval", |a, _| Ok(a.interval(0)?.minus(a.interval(1)?)?.into()))
        .about("Subtracts, field by field.")
        .example("interval '1 day' - interval '1 hour'", "1 day -01:00:00"),
    scalar("-(length interval) -> interval", |a, _| Ok(a.interval(0)?.negated()?.into()))
        .about("Negates.")
        .example("-interval '1 hour'", "-01:00:00"),
    scalar("*(length interval, factor float8) -> interval", |a, _| Ok(a.interval(0)?.times(a.float(1)?)?.into()))
        .about("Multiplies an interval.")
        .example("interval '1 hour' * 3.5", "03:30:00"),
    scalar("*(factor float8, length interval) -> interval", |a, _| Ok(a.interval(1)?.times(a.float(0)?)?.into()))
        .about("Multiplies an interval.")
        .example("3 * interval '1 day'", "3 days"),
    scalar("/(length interval, divisor float8) -> interval", |a, _| Ok(a.interval(0)?.divided_by(a.float(1)?)?.into()))
        .about("Divides an interval.")
        .example("interval '1 day' / 4", "06:00:00"),
    scalar("age(later timestamp, earlier timestamp) -> interval", |a, _| {
        Ok(a.timestamp(0)?.age(a.timestamp(1)?)?.into())
    })
    .about("The time between two timestamps, in years, months and days.")
    .example("age(timestamp '2024-04-10', timestamp '1990-06-13')", "33 years 9 mons 27 days"),
    scalar("age(later timestamptz, earlier timestamptz) -> interval", |a, call| {
        let zone = &call.context.locale().zone;
        Ok(zone.to_local(a.timestamp(0)?)?.age(zone.to_local(a.timestamp(1)?)?)?.into())
    })
    .zoned()
    .about("The time between two instants, in years, months and days of the connection's time zone.")
    .example("age(timestamptz '2024-04-10', timestamptz '2024-01-01')", "3 mons 9 days"),
    scalar("age(earlier timestamp|timestamptz) -> interval", age_today)
        .stable()
        .about("The time until the start of today, in years, months and days.")
        .example("age(current_date - 1)", "1 day"),
    scalar("justify_hours(length interval) -> interval", |a, _| Ok(a.interval(0)?.justify_hours()?.into()))
        .about("Turns each 24 hours into a day.")
        .example("justify_hours(interval '27 hours')", "1 day 03:00:00"),
    scalar("justify_days(length interval) -> interval", |a, _| Ok(a.interval(0)?.justify_days()?.into()))
        .about("Turns each 30 days into a month.")
        .example("justify_days(interval '35 days')", "1 mon 5 days"),
    scalar("justify_interval(length interval) -> interval", |a, _| Ok(a.interval(0)?.justify()?.into()))
        .about("Turns hours into days and days into months, and gives all fields one sign.")
        .example("justify_interval(interval '1 month -1 hour')", "29 days 23:00:00"),
    scalar("isfinite(value date|timestamp|timestamptz|interval) -> bool", |a, _| {
        Ok(match a.value(0)? {
            Value::Date(date) => date.is_finite(),
            value => value.as_timestamp().is_none_or(Timestamp::is_finite),
        }
        .into())
    })
    .about("Whether a time is neither infinity nor -infinity.")
    .example("isfinite(date 'infinity')", "f"),
];

/// A timestamp, or the start of a date.
fn local(a: &[Value], index: usize) -> Result<Timestamp> {
    if let Value::Date(date) = a.value(index)? { date.to_timestamp() } else { a.timestamp(index) }
}

fn later(start: Timestamp, length: Interval, call: &Call) -> Result<Value> {
    start.plus_in(length, &call.context.locale().zone).map(Value::TimestampTz)
}

fn age_today(a: &[Value], call: &Call) -> Result<Value> {
    let earlier = match a.value(0)? {
        Value::TimestampTz(at) => call.context.locale().zone.to_local(*at)?,
        _ => a.timestamp(0)?,
    };
    Ok(local_now(call)?.date().to_timestamp()?.age(earlier)?.into())
}
