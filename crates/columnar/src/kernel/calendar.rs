//! `extract` and `date_trunc` with a constant unit, for the years 1 to 9999 and where no time zone is involved.

use weir_types::{Date, MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Type};

use super::{RowFunction, Vector};
use crate::shape::{Shape, Span};

/// From 0001-01-01 to 9999-12-31: no era, no infinity, and far from any overflow.
pub const PLAIN_DAYS: Span = Span::new(-719_162, 2_932_896);

pub fn extract(function: &RowFunction, utc: bool) -> Option<Vector> {
    let (unit, input, per_day) = unit_and_input(function, utc)?;
    let shape = |min, max| Shape::decimal(0, Span::new(min, max), input.shape.nullable);
    let of_date = |shape: Shape, field: fn(Date) -> i64| {
        function.unary(1, shape, false, move |stored: i64| (field(date(stored, per_day)), false))
    };
    let of_time = |shape: Shape, period: i64, step: i64| {
        function.unary(1, shape, false, move |micros: i64| (micros.rem_euclid(period) / step, false))
    };
    Some(match unit.as_str() {
        "year" => of_date(shape(1, 9999)?, |date| date.civil().0.into()),
        "quarter" => of_date(shape(1, 4)?, |date| date.civil().1.div_ceil(3).into()),
        "month" => of_date(shape(1, 12)?, |date| date.civil().1.into()),
        "day" => of_date(shape(1, 31)?, |date| date.civil().2.into()),
        "dow" => of_date(shape(0, 6)?, |date| date.weekday().into()),
        "doy" => of_date(shape(1, 366)?, |date| date.day_of_year().into()),
        "hour" if per_day > 1 => of_time(shape(0, 23)?, MICROS_PER_DAY, MICROS_PER_HOUR),
        "minute" if per_day > 1 => of_time(shape(0, 59)?, MICROS_PER_HOUR, MICROS_PER_MINUTE),
        _ => return None,
    })
}

pub fn date_trunc(function: &RowFunction, utc: bool) -> Option<Vector> {
    let (unit, input, _) = unit_and_input(function, utc).filter(|found| found.2 > 1)?;
    let truncate: fn(i64) -> i64 = match unit.as_str() {
        "second" => floor::<MICROS_PER_SECOND>,
        "minute" => floor::<MICROS_PER_MINUTE>,
        "hour" => floor::<MICROS_PER_HOUR>,
        "day" => floor::<MICROS_PER_DAY>,
        "week" => |micros| go_back(micros, |date| (date.weekday() + 6) % 7),
        "month" => |micros| go_back(micros, |date| date.civil().2 - 1),
        "year" => |micros| go_back(micros, |date| date.day_of_year() - 1),
        _ => return None,
    };
    let span = input.shape.span.map(|span| Span::new(truncate(span.min as i64).into(), span.max));
    Some(function.unary(1, Shape { span, ..input.shape }, false, move |micros| (truncate(micros), false)))
}

/// The unit, the vector that it applies to, and how many of that vector's stored integers make a day.
fn unit_and_input(function: &RowFunction, utc: bool) -> Option<(String, &Vector, i64)> {
    let [unit, input] = function.arguments.as_slice() else { return None };
    let per_day = match input.shape.ty {
        Type::Date => 1,
        Type::Timestamp(_) => MICROS_PER_DAY,
        Type::TimestampTz(_) if utc => MICROS_PER_DAY,
        _ => return None,
    };
    let plain = PLAIN_DAYS.times(Span::point(per_day.into()))?.covers(input.shape.span?);
    plain.then_some((unit.as_constant()?.as_str()?.to_ascii_lowercase(), input, per_day))
}

/// Clamps, because the slot of a null may hold anything.
#[inline]
fn date(stored: i64, per_day: i64) -> Date {
    let days = if per_day == 1 { stored } else { stored.div_euclid(MICROS_PER_DAY) };
    Date(days.clamp(PLAIN_DAYS.min as i64, PLAIN_DAYS.max as i64) as i32)
}

fn floor<const STEP: i64>(micros: i64) -> i64 {
    micros.wrapping_sub(micros.rem_euclid(STEP))
}

#[inline]
fn go_back(micros: i64, days: impl Fn(Date) -> u32) -> i64 {
    let date = date(micros, MICROS_PER_DAY);
    (i64::from(date.0) - i64::from(days(date))) * MICROS_PER_DAY
}
