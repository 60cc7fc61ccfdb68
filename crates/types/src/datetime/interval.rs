//! Intervals and their arithmetic.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, round_micros};
use crate::{Result, Type, division_by_zero};

/// Three independent counts, since neither a month nor a day has a fixed length. Intervals compare by
/// [`Interval::span`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Interval {
    pub months: i32,
    pub days: i32,
    pub micros: i64,
}

/// A field in SQL's `INTERVAL '1 12' DAY TO HOUR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

pub(super) const DAYS_PER_MONTH: i64 = 30;

impl Interval {
    pub const ZERO: Interval = Interval::new(0, 0, 0);

    pub const fn new(months: i32, days: i32, micros: i64) -> Interval {
        Interval { months, days, micros }
    }

    pub const fn from_micros(micros: i64) -> Interval {
        Interval::new(0, 0, micros)
    }

    /// The length in microseconds, with months of 30 days and days of 24 hours.
    #[inline]
    pub fn span(self) -> i128 {
        let days = i64::from(self.months) * DAYS_PER_MONTH + i64::from(self.days);
        i128::from(days) * i128::from(MICROS_PER_DAY) + i128::from(self.micros)
    }

    pub fn plus(self, other: Interval) -> Result<Interval> {
        let [(months, days, micros), other] = [self.wide(), other.wide()];
        Interval::narrow(months + other.0, days + other.1, micros + other.2)
    }

    pub fn minus(self, other: Interval) -> Result<Interval> {
        let [(months, days, micros), other] = [self.wide(), other.wide()];
        Interval::narrow(months - other.0, days - other.1, micros - other.2)
    }

    pub fn negated(self) -> Result<Interval> {
        Interval::ZERO.minus(self)
    }

    /// Fractions of a month pass down to the days, and fractions of a day to the time.
    pub fn times(self, factor: f64) -> Result<Interval> {
        self.scaled(|field| field * factor)
    }

    pub fn divided_by(self, divisor: f64) -> Result<Interval> {
        if divisor == 0.0 {
            return Err(division_by_zero());
        }
        self.scaled(|field| field / divisor)
    }

    /// Turns each 24 hours into a day.
    pub fn justify_hours(self) -> Result<Interval> {
        let ((months, days, micros), day) = (self.wide(), i128::from(MICROS_PER_DAY));
        let total = days * day + micros;
        Interval::narrow(months, total / day, total % day)
    }

    /// Turns each 30 days into a month.
    pub fn justify_days(self) -> Result<Interval> {
        let ((months, days, micros), month) = (self.wide(), i128::from(DAYS_PER_MONTH));
        let total = months * month + days;
        Interval::narrow(total / month, total % month, micros)
    }

    /// Justifies both hours and days, leaving all fields with one sign.
    pub fn justify(self) -> Result<Interval> {
        let (day, month) = (i128::from(MICROS_PER_DAY), i128::from(DAYS_PER_MONTH));
        let days = self.span() / day;
        Interval::narrow(days / month, days % month, self.span() % day)
    }

    /// Rounds to `digits` decimals of a second.
    pub fn round(self, digits: u8) -> Result<Interval> {
        let micros = round_micros(self.micros, digits).ok_or_else(|| Type::INTERVAL.out_of_range())?;
        Ok(Interval { micros, ..self })
    }

    /// Drops what is finer than `last`. Seconds keep their fraction.
    #[must_use]
    pub fn truncate(self, last: IntervalField) -> Interval {
        match last {
            IntervalField::Year => Interval::new(self.months / 12 * 12, 0, 0),
            IntervalField::Month => Interval::new(self.months, 0, 0),
            IntervalField::Day => Interval { micros: 0, ..self },
            IntervalField::Hour => Interval { micros: self.micros / MICROS_PER_HOUR * MICROS_PER_HOUR, ..self },
            IntervalField::Minute => Interval { micros: self.micros / MICROS_PER_MINUTE * MICROS_PER_MINUTE, ..self },
            IntervalField::Second => self,
        }
    }

    pub(super) fn narrow(months: i128, days: i128, micros: i128) -> Result<Interval> {
        match (months.try_into(), days.try_into(), micros.try_into()) {
            (Ok(months), Ok(days), Ok(micros)) => Ok(Interval { months, days, micros }),
            _ => Err(Type::INTERVAL.out_of_range()),
        }
    }

    fn wide(self) -> (i128, i128, i128) {
        (self.months.into(), self.days.into(), self.micros.into())
    }

    fn scaled(self, scale: impl Fn(f64) -> f64) -> Result<Interval> {
        const SECONDS_PER_DAY: f64 = 86_400.0;
        // Rounding what passes down keeps a float's error from turning a whole day into 23:59:59.999999.
        let tidy = |amount: f64| (amount * 1e6).round_ties_even() / 1e6;
        let (months, days) = (scale(self.months.into()), scale(self.days.into()));
        let month_days = tidy(months.fract() * DAYS_PER_MONTH as f64);
        let seconds = tidy((days.fract() + month_days - month_days.trunc()) * SECONDS_PER_DAY);
        let days = days.trunc() + month_days.trunc() + (seconds / SECONDS_PER_DAY).trunc();
        let micros = scale(self.micros as f64) + seconds % SECONDS_PER_DAY * MICROS_PER_SECOND as f64;
        if micros.is_nan() {
            return Err(Type::INTERVAL.out_of_range());
        }
        Interval::narrow(months as i128, days as i128, micros.round_ties_even() as i128)
    }
}

impl Ord for Interval {
    fn cmp(&self, other: &Interval) -> Ordering {
        self.span().cmp(&other.span())
    }
}

impl PartialOrd for Interval {
    fn partial_cmp(&self, other: &Interval) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Interval {
    fn eq(&self, other: &Interval) -> bool {
        self.span() == other.span()
    }
}

impl Eq for Interval {}

impl Hash for Interval {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.span().hash(state);
    }
}
