//! The input functions of dates, times and timestamps.
//!
//! Bulk loads are nearly all ISO 8601, so that shape is read directly. Any other text, and any text that would be an
//! error, goes to the general reader.

use super::fields::{self, Moment, Zone};
use super::timestamp::join;
use super::{MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::{Date, Locale, Result, Time, Timestamp, error};

/// Reads the plainest form alone. It remembers the last day, which the next row of a load mostly has too.
#[derive(Default)]
pub(crate) struct IsoReader {
    last: Option<([u8; 10], Date)>,
}

impl IsoReader {
    #[inline]
    pub fn date(text: &[u8]) -> Option<Date> {
        iso_date(text).filter(|(_, rest)| rest.is_empty()).map(|(date, _)| date)
    }

    /// Of one with no zone, and no more than so many `decimals`.
    #[inline]
    pub fn timestamp(&mut self, text: &[u8], decimals: u8) -> Option<Timestamp> {
        const SECONDS_END: usize = "12:00:00".len();
        let (day, [b' ' | b'T', time @ ..]) = text.split_first_chunk::<10>()? else { return None };
        let date = match self.last {
            Some((known, date)) if known == *day => date,
            _ => self.last.insert((*day, IsoReader::date(day)?)).1,
        };
        let is_exact = time.len() <= SECONDS_END + 1 + usize::from(decimals);
        let (time, _) = iso_time(time).filter(|(_, rest)| is_exact && rest.is_empty())?;
        Some(Timestamp(i64::from(date.0) * MICROS_PER_DAY + time.0))
    }
}

impl Date {
    pub(crate) fn parse(text: &str, locale: &Locale) -> Result<Date> {
        if let Some((date, [])) = iso_date(text.as_bytes()) {
            return Ok(date);
        }
        match read(text, "date", locale)? {
            Moment::Constant(constant) => Ok(constant.date()),
            Moment::Civil(days, ..) => {
                Date::checked(days).ok_or_else(|| error!(DATETIME_FIELD_OVERFLOW, "date out of range: \"{text}\""))
            }
        }
    }
}

impl Time {
    pub(crate) fn parse(text: &str, locale: &Locale) -> Result<Time> {
        if let Some((time, [])) = iso_time(text.as_bytes()) {
            return Ok(time);
        }
        Ok(match fields::read(text, true, locale).map_err(|fault| fault.explain("time", text))? {
            Moment::Constant(constant) => constant.time(),
            Moment::Civil(_, time, _) => time,
        })
    }
}

impl Timestamp {
    /// Reads a `timestamp`, which ignores any zone in the text.
    pub(crate) fn parse(text: &str, locale: &Locale) -> Result<Timestamp> {
        match read(text, "timestamp", locale)? {
            Moment::Constant(constant) => Ok(constant),
            Moment::Civil(days, time, _) => Timestamp::checked(join(days, time)).map_err(|_| out_of_range(text)),
        }
    }

    /// Reads a `timestamptz`, which is in the locale's zone unless the text names one.
    pub(crate) fn parse_zoned(text: &str, locale: &Locale) -> Result<Timestamp> {
        let (local, zone) = match read(text, "timestamp with time zone", locale)? {
            Moment::Constant(constant) => return Ok(constant),
            Moment::Civil(days, time, zone) => (join(days, time), zone),
        };
        let instant = match zone {
            Some(Zone::Offset(offset)) => Timestamp::checked(local - i128::from(i64::from(offset) * MICROS_PER_SECOND)),
            Some(Zone::Named(zone)) => zone.resolve(local),
            None => locale.zone.resolve(local),
        };
        instant.map_err(|_| out_of_range(text))
    }
}

#[inline]
fn read(text: &str, type_name: &str, locale: &Locale) -> Result<Moment> {
    match iso_moment(text.as_bytes()) {
        Some(moment) => Ok(moment),
        None => fields::read(text, false, locale).map_err(|fault| fault.explain(type_name, text)),
    }
}

fn out_of_range(text: &str) -> crate::Error {
    error!(DATETIME_FIELD_OVERFLOW, "timestamp out of range: \"{text}\"")
}

#[inline]
fn iso_moment(text: &[u8]) -> Option<Moment> {
    let (date, rest) = iso_date(text)?;
    let (time, rest) = match rest {
        [] => (Time(0), rest),
        [b' ' | b'T', rest @ ..] => iso_time(rest)?,
        _ => return None,
    };
    let offset = match *rest {
        [] => None,
        [b'Z'] | [b' ', b'U', b'T', b'C'] => Some(0),
        [sign, h1, h2] => Some(iso_offset(sign, pair(h1, h2)?, 0)?),
        [sign, h1, h2, b':', m1, m2] | [sign, h1, h2, m1, m2] => Some(iso_offset(sign, pair(h1, h2)?, pair(m1, m2)?)?),
        _ => return None,
    };
    Some(Moment::Civil(date.0.into(), time, offset.map(Zone::Offset)))
}

#[inline]
fn iso_date(text: &[u8]) -> Option<(Date, &[u8])> {
    let [y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = *text else { return None };
    let year = Some(pair(y1, y2)? * 100 + pair(y3, y4)?).filter(|year| *year > 0)?;
    Some((Date::from_civil(year as i32, pair(m1, m2)?, pair(d1, d2)?)?, rest))
}

/// Leaves any seventh decimal unread.
#[inline(always)]
fn iso_time(text: &[u8]) -> Option<(Time, &[u8])> {
    let [h1, h2, b':', m1, m2, ref rest @ ..] = *text else { return None };
    let (second, micros, rest) = match *rest {
        [b':', s1, s2, b'.', ref rest @ ..] => {
            let (digits, rest) = rest.split_at(rest.iter().take(6).take_while(|byte| byte.is_ascii_digit()).count());
            let fraction = digits.iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            (pair(s1, s2)?, fraction * [1_000_000, 100_000, 10_000, 1000, 100, 10, 1][digits.len()], rest)
        }
        [b':', s1, s2, ref rest @ ..] => (pair(s1, s2)?, 0, rest),
        _ => (0, 0, rest),
    };
    Some((Time::from_hms(pair(h1, h2)?, pair(m1, m2)?, second, micros)?, rest))
}

fn iso_offset(sign: u8, hours: u32, minutes: u32) -> Option<i32> {
    let seconds = (hours * 3600 + minutes * 60) as i32;
    match sign {
        _ if hours > 15 || minutes > 59 => None,
        b'+' => Some(seconds),
        b'-' => Some(-seconds),
        _ => None,
    }
}

#[inline]
fn pair(tens: u8, ones: u8) -> Option<u32> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| u32::from(tens * 10 + ones))
}
