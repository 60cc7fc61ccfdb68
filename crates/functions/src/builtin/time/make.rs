//! Functions that make a time from its fields, or move it between time zones.

use weir_types::{
    Date, Interval, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Result, Time, TimeZone, Timestamp, Type,
    Value, days_in_month, error,
};

use crate::{Arguments, Call, Definition, cast, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("make_date(year int4, month int4, day int4) -> date", |a, _| Ok(date(a)?.into()))
        .about("The date with these fields. A negative year is BC.")
        .example("make_date(2024, 2, 29)", "2024-02-29"),
    scalar("make_time(hour int4, min int4, sec float8) -> time", |a, _| Ok(time(a)?.into()))
        .about("The time of day with these fields.")
        .example("make_time(8, 15, 23.5)", "08:15:23.5"),
    scalar("make_timestamp(year int4, month int4, mday int4, hour int4, min int4, sec float8) -> timestamp", |a, _| {
        timestamp(a).map(Value::Timestamp)
    })
    .about("The timestamp with these fields.")
    .example("make_timestamp(2024, 2, 29, 8, 15, 23.5)", "2024-02-29 08:15:23.5"),
    scalar(
        "make_timestamptz(year int4, month int4, mday int4, hour int4, min int4, sec float8) -> timestamptz",
        |a, call| call.context.locale().zone.to_utc(timestamp(a)?).map(Value::TimestampTz),
    )
    .zoned()
    .about("The instant with these fields in the connection's time zone.")
    .example("make_timestamptz(2024, 2, 29, 8, 15, 0)", "2024-02-29 08:15:00+00"),
    scalar(
        "make_timestamptz(year int4, month int4, mday int4, hour int4, min int4, sec float8, timezone text) \
         -> timestamptz",
        timestamp_in_zone,
    )
    .about("The instant with these fields in a time zone.")
    .example("make_timestamptz(2024, 2, 29, 8, 15, 0, 'Europe/Zurich')", "2024-02-29 07:15:00+00"),
    scalar(
        "make_interval(years int4 = 0, months int4 = 0, weeks int4 = 0, days int4 = 0, hours int4 = 0, \
         mins int4 = 0, secs float8 = 0) -> interval",
        interval,
    )
    .about("The interval with these fields.")
    .example("make_interval(weeks => 1, mins => 90)", "7 days 01:30:00"),
    scalar("to_timestamp(seconds float8) -> timestamptz", from_epoch)
        .about("The instant a number of seconds after the start of 1970 in UTC.")
        .example("to_timestamp(1709164800)", "2024-02-29 00:00:00+00"),
    scalar("timezone(zone text|interval, instant timestamptz) -> timestamp", |a, _| {
        zone(a)?.to_local(a.timestamp(1)?).map(Value::Timestamp)
    })
    .about("AT TIME ZONE: what the clocks of a zone show at an instant.")
    .example("timestamptz '2024-07-01 12:00+00' AT TIME ZONE 'America/New_York'", "2024-07-01 08:00:00"),
    scalar("timezone(zone text|interval, local timestamp) -> timestamptz", |a, _| {
        zone(a)?.to_utc(a.timestamp(1)?).map(Value::TimestampTz)
    })
    .about("AT TIME ZONE: the instant at which the clocks of a zone show a time.")
    .example("timestamp '2024-07-01 12:00' AT TIME ZONE 'America/New_York'", "2024-07-01 16:00:00+00"),
    scalar("timestamptz(day date, time time) -> timestamptz", |a, call| {
        call.context.locale().zone.to_utc(Timestamp::from_parts(a.date(0)?, a.time(1)?)?).map(Value::TimestampTz)
    })
    .zoned()
    .about("The instant of a time on a day, in the connection's time zone.")
    .example("timestamptz(date '2024-02-29', time '12:30')", "2024-02-29 12:30:00+00"),
    scalar("date(source timestamp) -> date", |a, _| Ok(a.timestamp(0)?.date().into()))
        .about("The day of a timestamp.")
        .example("date(timestamp '2024-02-29 12:30')", "2024-02-29"),
    scalar("date(source timestamptz) -> date", |a, call| {
        cast(a.value(0)?.clone(), Type::TIMESTAMPTZ, Type::Date, true, call.context.locale())
    })
    .zoned()
    .about("The day of an instant, in the connection's time zone.")
    .example("date(timestamptz '2024-02-29 23:30-02')", "2024-03-01"),
];

fn date(a: &[Value]) -> Result<Date> {
    let (given_year, month, day) = (a.int(0)?, a.int(1)?, a.int(2)?);
    let year = (given_year + i64::from(given_year < 0)) as i32;
    if given_year == 0 || !(1..=12).contains(&month) || !(1..=days_in_month(year, month as u32).into()).contains(&day) {
        return Err(error!(DATETIME_FIELD_OVERFLOW, "date field value out of range: {given_year}-{month:02}-{day:02}"));
    }
    Date::from_civil(year, month as u32, day as u32)
        .ok_or_else(|| error!(DATETIME_FIELD_OVERFLOW, "date out of range: {year}-{month:02}-{day:02}"))
}

fn time(a: &[Value]) -> Result<Time> {
    let (hour, minute, second) = (a.int(0)?, a.int(1)?, a.float(2)?);
    let micros = (second * MICROS_PER_SECOND as f64).round_ties_even();
    let fits =
        (0..=24).contains(&hour) && (0..60).contains(&minute) && (0.0..=MICROS_PER_MINUTE as f64).contains(&micros);
    fits.then(|| Time::from_hms(hour as u32, minute as u32, micros as u32 / 1_000_000, micros as u32 % 1_000_000))
        .flatten()
        .ok_or_else(|| error!(DATETIME_FIELD_OVERFLOW, "time field value out of range: {hour}:{minute:02}:{second:02}"))
}

fn timestamp(a: &[Value]) -> Result<Timestamp> {
    Timestamp::from_parts(date(a)?, time(a.get(3..).unwrap_or_default())?)
}

fn timestamp_in_zone(a: &[Value], call: &Call) -> Result<Value> {
    let (local, name) = (timestamp(a)?, a.text(6)?);
    // Here a bare offset counts east of Greenwich, as in a literal and unlike in `AT TIME ZONE`.
    if name.starts_with(['+', '-']) {
        let epoch = Value::parse(&format!("1970-01-01 00:00{name}"), Type::TIMESTAMPTZ, call.context.locale())
            .map_err(|_| error!(INVALID_PARAMETER_VALUE, "numeric time zone \"{name}\" out of range"))?;
        return Timestamp::checked(i128::from(local.0) + i128::from([epoch].timestamp(0)?.0)).map(Value::TimestampTz);
    }
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid input syntax for type numeric time zone: \"{name}\"")
            .with_hint("Numeric time zones must have \"-\" or \"+\" as first character."));
    }
    TimeZone::lookup(name)?.to_utc(local).map(Value::TimestampTz)
}

fn interval(a: &[Value], _: &Call) -> Result<Value> {
    let seconds = (a.float(6)? * MICROS_PER_SECOND as f64).round_ties_even();
    let clock = i128::from(a.int(4)?) * i128::from(MICROS_PER_HOUR) + i128::from(a.int(5)?) * 60_000_000;
    let (months, days) = (a.int(0)? * 12 + a.int(1)?, a.int(2)? * 7 + a.int(3)?);
    match (months.try_into(), days.try_into(), clock.saturating_add(seconds as i128).try_into()) {
        (Ok(months), Ok(days), Ok(micros)) if !seconds.is_nan() => Ok(Interval::new(months, days, micros).into()),
        _ => Err(Type::INTERVAL.out_of_range()),
    }
}

fn from_epoch(a: &[Value], _: &Call) -> Result<Value> {
    /// PostgreSQL rounds the seconds since 2000, which a float holds to a different precision.
    const TO_2000: i64 = 946_684_800;
    Ok(Value::TimestampTz(match a.float(0)? {
        f64::INFINITY => Timestamp::INFINITY,
        f64::NEG_INFINITY => Timestamp::NEG_INFINITY,
        seconds if seconds.is_nan() => return Err(error!(DATETIME_FIELD_OVERFLOW, "timestamp cannot be NaN")),
        seconds => {
            let micros = ((seconds - TO_2000 as f64) * MICROS_PER_SECOND as f64).round_ties_even() as i128;
            Timestamp::checked(micros.saturating_add((TO_2000 * MICROS_PER_SECOND).into()))
                .map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"{}\"", a[0]))?
        }
    }))
}

/// The zone that the first argument names, or that is so far east of Greenwich.
pub(super) fn zone(a: &[Value]) -> Result<TimeZone> {
    let Value::Interval(offset) = a.value(0)? else { return TimeZone::lookup(a.text(0)?) };
    if offset.months != 0 || offset.days != 0 {
        let offset = a.value(0)?;
        return Err(error!(INVALID_PARAMETER_VALUE, "interval time zone \"{offset}\" must not include months or days"));
    }
    let seconds = i32::try_from(offset.micros / MICROS_PER_SECOND).ok().filter(|seconds| *seconds != i32::MIN);
    seconds.map(TimeZone::fixed).ok_or_else(|| Type::TIMESTAMP.out_of_range())
}
