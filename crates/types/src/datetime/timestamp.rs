//! Timestamps and their calendar arithmetic.

use std::ops::Range;

use super::date::day_number;
use super::{MICROS_PER_DAY, days_in_month, round_micros};
use crate::{Date, Interval, Result, Time, TimeZone, Type, error};

/// Microseconds since 1970-01-01 00:00: in UTC for a `timestamptz`, and on no particular clock for a `timestamp`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(pub i64);

/// It ends nine days short of `i64::MAX`, which leaves room for any zone's offset.
const RANGE: Range<i64> = day_number(-4713, 11, 24) * MICROS_PER_DAY..day_number(294_247, 1, 1) * MICROS_PER_DAY;

impl Timestamp {
    pub const INFINITY: Timestamp = Timestamp(i64::MAX);
    pub const NEG_INFINITY: Timestamp = Timestamp(i64::MIN);
    pub(crate) const POSTGRES_EPOCH: Timestamp = Timestamp(Date::POSTGRES_EPOCH.0 as i64 * MICROS_PER_DAY);

    /// The finite timestamp, if it is in range.
    #[inline]
    pub fn checked(micros: i128) -> Result<Timestamp> {
        match i64::try_from(micros) {
            Ok(micros) if RANGE.contains(&micros) => Ok(Timestamp(micros)),
            _ => Err(Type::TIMESTAMP.out_of_range()),
        }
    }

    /// An infinite date gives an infinite timestamp.
    #[inline]
    pub fn from_parts(date: Date, time: Time) -> Result<Timestamp> {
        match date {
            Date::INFINITY => Ok(Timestamp::INFINITY),
            Date::NEG_INFINITY => Ok(Timestamp::NEG_INFINITY),
            Date(days) => Timestamp::checked(join(days.into(), time)),
        }
    }

    #[inline]
    pub fn is_finite(self) -> bool {
        self != Timestamp::INFINITY && self != Timestamp::NEG_INFINITY
    }

    /// An infinite timestamp gives an infinite date.
    #[inline]
    pub fn date(self) -> Date {
        match self {
            Timestamp::INFINITY => Date::INFINITY,
            Timestamp::NEG_INFINITY => Date::NEG_INFINITY,
            Timestamp(micros) => Date(micros.div_euclid(MICROS_PER_DAY) as i32),
        }
    }

    #[inline]
    pub fn time(self) -> Time {
        Time(self.0.rem_euclid(MICROS_PER_DAY))
    }

    /// Adds the months, then the days, then the rest. A day that the new month lacks becomes its last.
    #[inline]
    pub fn plus(self, interval: Interval) -> Result<Timestamp> {
        if !self.is_finite() {
            return Ok(self);
        }
        let start = if interval.months == 0 { self } else { Timestamp::checked(self.months_on(interval.months))? };
        Timestamp::checked(Timestamp::checked(start.days_on(interval.days))?.micros_on(interval.micros))
    }

    pub fn minus(self, interval: Interval) -> Result<Timestamp> {
        self.plus(interval.negated()?)
    }

    /// As [`Timestamp::plus`], but months and days pass on the clocks of `zone`: a day may be 23 or 25 hours.
    pub fn plus_in(self, interval: Interval, zone: &TimeZone) -> Result<Timestamp> {
        if !self.is_finite() || zone.is_utc() {
            return self.plus(interval);
        }
        let mut at = self;
        if interval.months != 0 {
            at = zone.resolve(zone.wall_clock(at).months_on(interval.months))?;
        }
        if interval.days != 0 {
            at = zone.resolve(zone.wall_clock(at).days_on(interval.days))?;
        }
        Timestamp::checked(at.micros_on(interval.micros))
    }

    pub fn minus_in(self, interval: Interval, zone: &TimeZone) -> Result<Timestamp> {
        self.plus_in(interval.negated()?, zone)
    }

    /// The time between the two, in days of 24 hours and a rest.
    pub fn since(self, earlier: Timestamp) -> Result<Interval> {
        if !self.is_finite() || !earlier.is_finite() {
            return Err(error!(DATETIME_FIELD_OVERFLOW, "cannot subtract infinite timestamps"));
        }
        let micros = self.0.checked_sub(earlier.0).ok_or_else(|| Type::INTERVAL.out_of_range())?;
        Interval::from_micros(micros).justify_hours()
    }

    /// The time between the two in calendar months and days. A borrowed month is as long as the earlier one's.
    pub fn age(self, earlier: Timestamp) -> Result<Interval> {
        if !self.is_finite() || !earlier.is_finite() {
            return Err(Type::TIMESTAMP.out_of_range());
        }
        if self < earlier {
            return earlier.age(self)?.negated();
        }
        let ((year, month, day), (from_year, from_month, from_day)) = (self.date().civil(), earlier.date().civil());
        let micros = self.time().0 - earlier.time().0;
        let mut days = day as i32 - from_day as i32 - i32::from(micros < 0);
        let mut months = (year - from_year) * 12 + month as i32 - from_month as i32;
        if days < 0 {
            days += days_in_month(from_year, from_month) as i32;
            months -= 1;
        }
        Ok(Interval::new(months, days, micros.rem_euclid(MICROS_PER_DAY)))
    }

    /// Rounds to `digits` decimals of a second. Halves go away from the year 2000, as PostgreSQL's do.
    #[must_use]
    pub fn round(self, digits: u8) -> Timestamp {
        let epoch = Timestamp::POSTGRES_EPOCH.0;
        let rounded = self.0.checked_sub(epoch).and_then(|micros| round_micros(micros, digits)?.checked_add(epoch));
        rounded.filter(|_| self.is_finite()).map_or(self, Timestamp)
    }

    fn months_on(self, months: i32) -> i128 {
        let (year, month, day) = self.date().civil();
        let months = i64::from(year) * 12 + i64::from(month) - 1 + i64::from(months);
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) as u32 + 1);
        join(day_number(year, month, day.min(days_in_month(year as i32, month))), self.time())
    }

    fn days_on(self, days: i32) -> i128 {
        i128::from(self.0) + join(days.into(), Time(0))
    }

    fn micros_on(self, micros: i64) -> i128 {
        i128::from(self.0) + i128::from(micros)
    }
}

/// Microseconds since 1970, with no check of range.
#[inline]
pub(super) fn join(days: i64, time: Time) -> i128 {
    i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(time.0)
}
