//! `date_trunc` and `date_bin`: the start of the period that holds a time.

use weir_types::{
    Date, Interval, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Result, TimeZone, Timestamp,
    Type, Value, error,
};

use super::unit::{Unit, unrecognized, unsupported};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("date_trunc(unit text, source timestamp) -> timestamp", |a, _| {
        let at = a.timestamp(1)?;
        Ok(Value::Timestamp(if at.is_finite() { start_of(period(a, Type::TIMESTAMP)?, at)? } else { at }))
    })
    .about("The start of the hour, day, week, month or other unit.")
    .example("date_trunc('month', timestamp '2024-02-29 12:30')", "2024-02-01 00:00:00"),
    scalar("date_trunc(unit text, source timestamptz) -> timestamptz", |a, call| {
        start_in(a, &call.context.locale().zone)
    })
    .zoned()
    .about("The start of the hour, day, week, month or other unit, in the connection's time zone.")
    .example("date_trunc('hour', timestamptz '2024-02-29 12:30+02')", "2024-02-29 10:00:00+00"),
    scalar("date_trunc(unit text, source timestamptz, zone text) -> timestamptz", |a, _| {
        start_in(a, &TimeZone::lookup(a.text(2)?)?)
    })
    .about("The start of the hour, day, week, month or other unit, in a time zone.")
    .example("date_trunc('day', timestamptz '2024-02-29 12:30+00', 'Europe/Zurich')", "2024-02-28 23:00:00+00"),
    scalar("date_trunc(unit text, source interval) -> interval", truncate_interval)
        .about("Drops the fields that are finer than a unit.")
        .example("date_trunc('hour', interval '2 days 3 hours 40 minutes')", "2 days 03:00:00"),
    scalar("date_bin(stride interval, source timestamp, origin timestamp) -> timestamp", |a, _| {
        bin(a).map(Value::Timestamp)
    })
    .about("The start of the bin, among bins of one length that line up with an origin.")
    .example("date_bin('15 minutes', timestamp '2024-02-29 12:44', '2001-01-01')", "2024-02-29 12:30:00"),
    scalar("date_bin(stride interval, source timestamptz, origin timestamptz) -> timestamptz", |a, _| {
        bin(a).map(Value::TimestampTz)
    })
    .about("The start of the bin, among bins of one length that line up with an origin.")
    .example("date_bin('15 minutes', timestamptz '2024-02-29 12:44+00', '2001-01-01')", "2024-02-29 12:30:00+00"),
];

/// The unit that the first argument names, which must be a length of time.
fn period(a: &[Value], ty: Type) -> Result<Unit> {
    let name = a.text(0)?;
    match Unit::parse(name, ty)? {
        unit if unit <= Unit::Millennium => Ok(unit),
        unit if unit <= Unit::ZoneMinute => Err(unsupported(name, ty)),
        _ => Err(unrecognized(name, ty)),
    }
}

/// The length of a unit up to the day.
fn micros(unit: Unit) -> i64 {
    match unit {
        Unit::Microsecond => 1,
        Unit::Millisecond => 1000,
        Unit::Second => MICROS_PER_SECOND,
        Unit::Minute => MICROS_PER_MINUTE,
        Unit::Hour => MICROS_PER_HOUR,
        _ => MICROS_PER_DAY,
    }
}

/// The length of a unit from the month on.
fn months(unit: Unit) -> i32 {
    match unit {
        Unit::Quarter => 3,
        Unit::Year => 12,
        Unit::Decade => 120,
        Unit::Century => 1200,
        Unit::Millennium => 12_000,
        _ => 1,
    }
}

fn start_of(unit: Unit, at: Timestamp) -> Result<Timestamp> {
    if unit <= Unit::Day {
        return Ok(Timestamp(at.0 - at.0.rem_euclid(micros(unit))));
    }
    let date = at.date();
    let first_day = if unit == Unit::Week {
        date.add_days(-i64::from((date.weekday() + 6) % 7)).ok()
    } else {
        let (year, month, _) = date.civil();
        let number = year * 12 + month as i32 - 1;
        // Centuries and millennia start with the year 1, decades with the year 0.
        let origin = if unit >= Unit::Century { 12 } else { 0 };
        let first = number - (number - origin).rem_euclid(months(unit));
        Date::from_civil(first.div_euclid(12), first.rem_euclid(12) as u32 + 1, 1)
    };
    first_day.ok_or_else(|| Type::TIMESTAMP.out_of_range())?.to_timestamp()
}

fn start_in(a: &[Value], zone: &TimeZone) -> Result<Value> {
    let at = a.timestamp(1)?;
    if !at.is_finite() {
        return Ok(Value::TimestampTz(at));
    }
    let (unit, local) = (period(a, Type::TIMESTAMPTZ)?, zone.to_local(at)?);
    let start = start_of(unit, local)?;
    // Within a day the offset stays, so that an hour which the clocks repeat has two starts.
    let start =
        if unit < Unit::Day { Timestamp::checked((at.0 - (local.0 - start.0)).into()) } else { zone.to_utc(start) };
    start.map(Value::TimestampTz)
}

fn truncate_interval(a: &[Value], _: &Call) -> Result<Value> {
    let interval = a.interval(1)?;
    Ok(match period(a, Type::INTERVAL)? {
        Unit::Week => {
            return Err(unsupported(a.text(0)?, Type::INTERVAL).with_detail("Months usually have fractional weeks."));
        }
        Unit::Day => Interval { micros: 0, ..interval },
        unit if unit < Unit::Day => Interval { micros: interval.micros / micros(unit) * micros(unit), ..interval },
        unit => Interval::new(interval.months / months(unit) * months(unit), 0, 0),
    }
    .into())
}

fn bin(a: &[Value]) -> Result<Timestamp> {
    let (stride, at, origin) = (a.interval(0)?, a.timestamp(1)?, a.timestamp(2)?);
    if !at.is_finite() {
        return Ok(at);
    }
    if !origin.is_finite() {
        return Err(error!(DATETIME_FIELD_OVERFLOW, "origin out of range"));
    }
    if stride.months != 0 {
        let message = "timestamps cannot be binned into intervals containing months or years";
        return Err(error!(FEATURE_NOT_SUPPORTED, "{message}"));
    }
    if stride.span() <= 0 {
        return Err(error!(DATETIME_FIELD_OVERFLOW, "stride must be greater than zero"));
    }
    let at = i128::from(at.0);
    Timestamp::checked(at - (at - i128::from(origin.0)).rem_euclid(stride.span()))
}
