//! `extract`, which gives a field of a time as a `numeric`, and `date_part`, which gives it as a float.

use weir_types::{
    Date, Interval, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Numeric, Result, Timestamp,
    Type, Value,
};

use super::unit::{Unit, era_ordinal, unsupported};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("extract(field text, source date|time|timetz|timestamp|interval) -> numeric", extract)
        .about("A field, such as year, dow, second or epoch.")
        .example("extract(second FROM timestamp '2024-02-29 12:30:15.5')", "15.500000"),
    scalar("extract(field text, source timestamptz) -> numeric", extract)
        .zoned()
        .about("A field, such as year, dow, second or epoch, in the connection's time zone.")
        .example("extract(hour FROM timestamptz '2024-02-29 12:30+02')", "10"),
    scalar("date_part(field text, source date|time|timetz|timestamp|interval) -> float8", date_part)
        .about("A field, such as year, dow, second or epoch, as a float.")
        .example("date_part('epoch', interval '1 hour')", "3600"),
    scalar("date_part(field text, source timestamptz) -> float8", date_part)
        .zoned()
        .about("A field, such as year, dow, second or epoch, in the connection's time zone, as a float.")
        .example("date_part('hour', timestamptz '2024-02-29 12:30+02')", "10"),
];

fn extract(a: &[Value], call: &Call) -> Result<Value> {
    Ok(field(a.text(0)?, a.value(1)?, call)?.into())
}

fn date_part(a: &[Value], call: &Call) -> Result<Value> {
    let source = match a.value(1)? {
        Value::Date(date) => Value::Timestamp(date.to_timestamp()?),
        other => other.clone(),
    };
    Ok(field(a.text(0)?, &source, call)?.map(|number| number.to_f64()).transpose()?.into())
}

/// `None` for a field that an infinite time does not have.
fn field(name: &str, source: &Value, call: &Call) -> Result<Option<Numeric>> {
    let ty = match source {
        Value::Date(_) => Type::Date,
        Value::Time(_) => Type::TIME,
        Value::TimeTz(_) => Type::TIMETZ,
        Value::Timestamp(_) => Type::TIMESTAMP,
        Value::TimestampTz(_) => Type::TIMESTAMPTZ,
        _ => Type::INTERVAL,
    };
    let unit = Unit::parse(name, ty)?;
    let number = match *source {
        Value::Date(date) if !date.is_finite() && of_date(unit, Date(0)).is_some() => {
            return Ok(of_infinity(unit, date.0 > 0));
        }
        Value::Timestamp(at) | Value::TimestampTz(at) if !at.is_finite() => return Ok(of_infinity(unit, at.0 > 0)),
        Value::Date(date) => of_date(unit, date),
        Value::Time(time) if unit == Unit::Epoch => Some(seconds(time.0.into())),
        Value::Time(time) => of_clock(unit, time.0),
        Value::TimeTz(zoned) if unit == Unit::Epoch => Some(seconds(zoned.utc_micros().into())),
        Value::TimeTz(zoned) => of_offset(unit, zoned.offset).or_else(|| of_clock(unit, zoned.time.0)),
        Value::Timestamp(at) => of_timestamp(unit, at)?,
        Value::TimestampTz(at) => {
            let zone = &call.context.locale().zone;
            match unit {
                Unit::Epoch => of_timestamp(unit, at)?,
                Unit::Zone | Unit::ZoneHour | Unit::ZoneMinute => of_offset(unit, zone.offset_at(at)),
                _ => of_timestamp(unit, zone.to_local(at)?)?,
            }
        }
        _ => of_interval(unit, std::slice::from_ref(source).interval(0)?),
    };
    number.map(Some).ok_or_else(|| unsupported(name, ty))
}

/// Only the fields that never wrap around are infinite too.
fn of_infinity(unit: Unit, future: bool) -> Option<Numeric> {
    let grows = (Unit::Year..=Unit::Millennium).contains(&unit) || (Unit::Epoch..=Unit::IsoYear).contains(&unit);
    grows.then_some(if future { Numeric::INFINITY } else { Numeric::NEG_INFINITY })
}

fn of_timestamp(unit: Unit, at: Timestamp) -> Result<Option<Numeric>> {
    Ok(match unit {
        Unit::Epoch => Some(seconds(at.0.into())),
        Unit::Julian => Some(whole(at.date().julian_day()).add(&whole(at.time().0).div(&whole(MICROS_PER_DAY))?)?),
        _ => of_clock(unit, at.time().0).or_else(|| of_date(unit, at.date())),
    })
}

fn of_date(unit: Unit, date: Date) -> Option<Numeric> {
    let (year, month, day) = date.civil();
    let without_zero = |year: i32| if year > 0 { year } else { year - 1 };
    Some(match unit {
        Unit::Day => whole(day),
        Unit::Week => whole(date.iso_week().1),
        Unit::Month => whole(month),
        Unit::Quarter => whole(month.div_ceil(3)),
        Unit::Year => whole(without_zero(year)),
        Unit::Decade => whole(year.div_euclid(10)),
        Unit::Century => whole(era_ordinal(year, 100)),
        Unit::Millennium => whole(era_ordinal(year, 1000)),
        Unit::Epoch => whole(i64::from(date.0) * (MICROS_PER_DAY / MICROS_PER_SECOND)),
        Unit::Julian => whole(date.julian_day()),
        Unit::IsoYear => whole(without_zero(date.iso_week().0)),
        Unit::DayOfWeek => whole(date.weekday()),
        Unit::IsoDayOfWeek => whole((date.weekday() + 6) % 7 + 1),
        Unit::DayOfYear => whole(date.day_of_year()),
        _ => return None,
    })
}

fn of_offset(unit: Unit, seconds: i32) -> Option<Numeric> {
    match unit {
        Unit::Zone => Some(whole(seconds)),
        Unit::ZoneHour => Some(whole(seconds / 3600)),
        Unit::ZoneMinute => Some(whole(seconds / 60 % 60)),
        _ => None,
    }
}

fn of_clock(unit: Unit, micros: i64) -> Option<Numeric> {
    let in_minute = i128::from(micros % MICROS_PER_MINUTE);
    Some(match unit {
        Unit::Microsecond => Numeric::new(in_minute, 0),
        Unit::Millisecond => Numeric::new(in_minute, 3),
        Unit::Second => seconds(in_minute),
        Unit::Minute => whole(micros % MICROS_PER_HOUR / MICROS_PER_MINUTE),
        Unit::Hour => whole(micros / MICROS_PER_HOUR),
        _ => return None,
    })
}

fn of_interval(unit: Unit, interval: Interval) -> Option<Numeric> {
    let (years, months) = (interval.months / 12, interval.months % 12);
    Some(match unit {
        Unit::Day => whole(interval.days),
        Unit::Month => whole(months),
        Unit::Quarter => whole(months / 3 + 1),
        Unit::Year => whole(years),
        Unit::Decade => whole(years / 10),
        Unit::Century => whole(years / 100),
        Unit::Millennium => whole(years / 1000),
        // A year has 365.25 days, which is 5.25 more than twelve months have.
        Unit::Epoch => seconds(interval.span() + i128::from(years) * i128::from(MICROS_PER_DAY * 21 / 4)),
        _ => return of_clock(unit, interval.micros),
    })
}

fn whole(number: impl Into<i128>) -> Numeric {
    Numeric::new(number.into(), 0)
}

fn seconds(micros: i128) -> Numeric {
    Numeric::new(micros, 6)
}
