//! Dates, and the calendar that turns a count of days into a year, month and day.
//!
//! The conversions work in 400-year cycles of years that start in March. That puts the leap day last, and the month
//! lengths before it then repeat every 153 days.

use std::ops::RangeInclusive;

use crate::{Result, Time, Timestamp, Type, error};

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

pub(super) const DAYS_PER_CYCLE: i64 = 146_097;
/// From 1 March of the year 0 to 1970.
const DAYS_TO_EPOCH: i64 = 719_468;
/// From Julian day 0, which is 24 November 4714 BC, to the end of the year 5874897.
const RANGE: RangeInclusive<i64> = day_number(-4713, 11, 24)..=day_number(5_874_897, 12, 31);

impl Date {
    pub const INFINITY: Date = Date(i32::MAX);
    pub const NEG_INFINITY: Date = Date(i32::MIN);
    /// 2000-01-01, from which the wire's forms count.
    pub(crate) const POSTGRES_EPOCH: Date = Date(10_957);

    /// The date, if the calendar has it and it is in range.
    #[inline]
    pub fn from_civil(year: i32, month: u32, day: u32) -> Option<Date> {
        let exists = (1..=12).contains(&month) && (1..=days_in_month(year, month)).contains(&day);
        exists.then(|| Date::checked(day_number(year.into(), month, day))).flatten()
    }

    #[inline]
    pub fn is_finite(self) -> bool {
        self != Date::INFINITY && self != Date::NEG_INFINITY
    }

    /// The year, month and day.
    #[inline]
    pub fn civil(self) -> (i32, u32, u32) {
        let days = i64::from(self.0) + DAYS_TO_EPOCH;
        let (cycle, day) = (days.div_euclid(DAYS_PER_CYCLE), days.rem_euclid(DAYS_PER_CYCLE) as u32);
        let century = (4 * day + 3) / DAYS_PER_CYCLE as u32;
        let day = day - century * 36_524;
        let year = (4 * day + 3) / 1461;
        let day = day - year * 1461 / 4;
        let month = (5 * day + 2) / 153;
        let year = cycle as i32 * 400 + (century * 100 + year + month / 10) as i32;
        (year, (month + 2) % 12 + 1, day - (153 * month + 2) / 5 + 1)
    }

    /// From 0 for Sunday to 6 for Saturday.
    pub fn weekday(self) -> u32 {
        (i64::from(self.0) + 4).rem_euclid(7) as u32
    }

    /// From 1.
    pub fn day_of_year(self) -> u32 {
        (i64::from(self.0) - day_number(self.civil().0.into(), 1, 1)) as u32 + 1
    }

    /// The ISO 8601 year and week: those of the week's Thursday.
    pub fn iso_week(self) -> (i32, u32) {
        let thursday = Date(self.0.saturating_add(3 - (self.weekday() as i32 + 6) % 7));
        (thursday.civil().0, thursday.day_of_year().div_ceil(7))
    }

    pub fn julian_day(self) -> i64 {
        i64::from(self.0) - RANGE.start()
    }

    #[inline]
    pub fn add_days(self, days: i64) -> Result<Date> {
        if !self.is_finite() {
            return Ok(self);
        }
        Date::checked(days.saturating_add(self.0.into())).ok_or_else(|| Type::Date.out_of_range())
    }

    pub fn days_since(self, earlier: Date) -> Result<i32> {
        if !self.is_finite() || !earlier.is_finite() {
            return Err(error!(DATETIME_FIELD_OVERFLOW, "cannot subtract infinite dates"));
        }
        self.0.checked_sub(earlier.0).ok_or_else(|| Type::Date.out_of_range())
    }

    /// The midnight that starts the day.
    #[inline]
    pub fn to_timestamp(self) -> Result<Timestamp> {
        Timestamp::from_parts(self, Time(0))
            .map_err(|_| error!(DATETIME_FIELD_OVERFLOW, "date out of range for timestamp"))
    }

    #[inline]
    pub(crate) fn checked(days: i64) -> Option<Date> {
        RANGE.contains(&days).then_some(Date(days as i32))
    }
}

#[inline]
pub fn days_in_month(year: i32, month: u32) -> u32 {
    match month {
        2 if year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) => 29,
        2 => 28,
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}

/// Days since 1970, with no check of range.
#[inline]
pub(super) const fn day_number(year: i64, month: u32, day: u32) -> i64 {
    let (year, month) = if month > 2 { (year, month as i64 - 3) } else { (year - 1, month as i64 + 9) };
    let (cycle, year) = (year.div_euclid(400), year.rem_euclid(400));
    let day = year * 365 + year / 4 - year / 100 + (153 * month + 2) / 5 + day as i64 - 1;
    cycle * DAYS_PER_CYCLE + day - DAYS_TO_EPOCH
}
