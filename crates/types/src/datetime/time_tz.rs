//! Times of day with an offset from UTC.

use std::cmp::Ordering;

use super::fields::{self, Moment, Zone};
use super::output::write_offset;
use super::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Date, Locale, Result, Time, TimeZone, Timestamp, Type, error};

/// Two are equal only if both their times and their offsets are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TimeTz {
    pub time: Time,
    /// Seconds east of Greenwich.
    pub offset: i32,
}

const OFFSET_LIMIT: u32 = 16 * 3600;

impl TimeTz {
    /// The time with the offset that the zone has at that time on `date`.
    pub fn on(date: Date, time: Time, zone: &TimeZone) -> Result<TimeTz> {
        let local = Timestamp::from_parts(date, time)?;
        Ok(TimeTz { time, offset: ((local.0 - zone.to_utc(local)?.0) / MICROS_PER_SECOND) as i32 })
    }

    /// The time with the offset that the locale's zone has at that time today.
    pub fn today(time: Time, locale: &Locale) -> Result<TimeTz> {
        TimeTz::on(locale.zone.to_local(locale.now)?.date(), time, &locale.zone)
    }

    /// What the clocks of `zone` show at a finite instant.
    pub fn at(instant: Timestamp, zone: &TimeZone) -> Result<TimeTz> {
        Ok(TimeTz { time: zone.to_local(instant)?.time(), offset: zone.offset_at(instant) })
    }

    /// The same moment, on a clock with another offset.
    #[must_use]
    pub fn with_offset(self, offset: i32) -> TimeTz {
        let micros = self.utc_micros() + i64::from(offset) * MICROS_PER_SECOND;
        TimeTz { time: Time(micros.rem_euclid(MICROS_PER_DAY)), offset }
    }

    /// Microseconds since midnight in UTC, which may fall outside the day.
    pub fn utc_micros(self) -> i64 {
        self.time.0 - i64::from(self.offset) * MICROS_PER_SECOND
    }

    pub(crate) fn checked(micros: i64, offset: i32) -> Result<TimeTz> {
        if !(0..=MICROS_PER_DAY).contains(&micros) {
            return Err(Type::TIMETZ.out_of_range());
        }
        if offset.unsigned_abs() >= OFFSET_LIMIT {
            return Err(error!(INVALID_TIME_ZONE_DISPLACEMENT_VALUE, "time zone displacement out of range"));
        }
        Ok(TimeTz { time: Time(micros), offset })
    }

    pub(crate) fn parse(text: &str, locale: &Locale) -> Result<TimeTz> {
        match fields::read(text, true, locale).map_err(|fault| fault.explain("time with time zone", text))? {
            Moment::Constant(instant) => TimeTz::at(instant, &locale.zone),
            Moment::Civil(_, time, Some(Zone::Offset(offset))) => Ok(TimeTz { time, offset }),
            Moment::Civil(days, time, Some(Zone::Named(zone))) => TimeTz::on(Date(0).add_days(days)?, time, &zone),
            // Day 0 is what a text with no date is given.
            Moment::Civil(0, time, None) => TimeTz::today(time, locale),
            Moment::Civil(days, time, None) => TimeTz::on(Date(0).add_days(days)?, time, &locale.zone),
        }
    }

    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        self.time.write_text(out);
        write_offset(self.offset, out);
    }
}

impl Ord for TimeTz {
    fn cmp(&self, other: &TimeTz) -> Ordering {
        self.utc_micros().cmp(&other.utc_micros()).then(other.offset.cmp(&self.offset))
    }
}

impl PartialOrd for TimeTz {
    fn partial_cmp(&self, other: &TimeTz) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
