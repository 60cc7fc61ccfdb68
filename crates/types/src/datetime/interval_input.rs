//! Reading intervals: PostgreSQL's `1 day 2 hours ago`, SQL's `1-2 3 04:05:06` and ISO 8601's `P1Y2M3DT4H`.
//!
//! The first two are read right to left, so that a unit is known before its number. A fraction passes down to the next
//! field, with months of 30 days and days of 24 hours; a fraction of a year rounds to whole months.

use super::interval::DAYS_PER_MONTH;
use super::token::{Fault, Kind, Reading, fraction, split_integer, tokenize};
use super::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND};
use crate::{Interval, IntervalField, Result};

impl Interval {
    pub fn parse(text: &str) -> Result<Interval> {
        Interval::parse_fields(text, IntervalField::Year, IntervalField::Second)
    }

    /// Reads `INTERVAL 'text' first TO last`: a bare number counts `last`, and what is finer is dropped.
    pub fn parse_fields(text: &str, first: IntervalField, last: IntervalField) -> Result<Interval> {
        let sum = match text.strip_prefix('P') {
            Some(rest) => read_iso(rest),
            None => read_words(text, first, last),
        };
        let sum = sum.map_err(|fault| match fault {
            Fault::Field => Fault::IntervalField.explain("interval", text),
            fault => fault.explain("interval", text),
        })?;
        let months = i128::from(sum.years) * 12 + i128::from(sum.months);
        Ok(Interval::narrow(months, sum.days.into(), sum.micros.into())?.truncate(last))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Year,
    Decade,
    Century,
    Millennium,
}

/// A whole part and a fraction of the same sign.
#[derive(Clone, Copy)]
struct Amount(i64, f64);

#[derive(Default)]
struct Sum {
    years: i32,
    months: i32,
    days: i32,
    micros: i64,
    /// A bit for each unit that has been given.
    seen: u16,
}

impl Sum {
    fn add(&mut self, amount: Amount, unit: Unit) -> Result<(), Fault> {
        match unit {
            Unit::Microsecond => self.add_micros(amount, 1),
            Unit::Millisecond => self.add_micros(amount, 1000),
            Unit::Second => self.add_micros(amount, MICROS_PER_SECOND),
            Unit::Minute => self.add_micros(amount, MICROS_PER_MINUTE),
            Unit::Hour => self.add_micros(amount, MICROS_PER_HOUR),
            Unit::Day => self.add_days(amount, 1),
            Unit::Week => self.add_days(amount, 7),
            Unit::Month => {
                increase(&mut self.months, amount.0, 1).and(self.add_days(Amount(0, amount.1), DAYS_PER_MONTH))
            }
            Unit::Year => self.add_years(amount, 1),
            Unit::Decade => self.add_years(amount, 10),
            Unit::Century => self.add_years(amount, 100),
            Unit::Millennium => self.add_years(amount, 1000),
        }
    }

    fn add_micros(&mut self, Amount(whole, fraction): Amount, size: i64) -> Result<(), Fault> {
        let part = fraction * size as f64;
        increase(&mut self.micros, whole, size)?;
        increase(&mut self.micros, part as i64 + part.fract().round_ties_even() as i64, 1)
    }

    fn add_days(&mut self, Amount(whole, fraction): Amount, size: i64) -> Result<(), Fault> {
        let part = fraction * size as f64;
        increase(&mut self.days, whole, size)?;
        increase(&mut self.days, part as i64, 1)?;
        self.add_micros(Amount(0, part.fract()), MICROS_PER_DAY)
    }

    fn add_years(&mut self, Amount(whole, fraction): Amount, size: i64) -> Result<(), Fault> {
        increase(&mut self.years, whole, size)?;
        increase(&mut self.months, (fraction * size as f64 * 12.0).round_ties_even() as i64, 1)
    }

    /// Notes the units from `finest` to `coarsest` as given, which each may be once.
    fn claim(&mut self, finest: Unit, coarsest: Unit) -> Result<(), Fault> {
        let units = (2 << coarsest as u16) - (1 << finest as u16);
        let clash = self.seen & units != 0;
        self.seen |= units;
        if clash { Err(Fault::Syntax) } else { Ok(()) }
    }

    /// `-04:05:06.5`. Of two fields, the first is the hours unless `minutes_first`.
    fn add_clock(&mut self, text: &str, minutes_first: bool) -> Result<(), Fault> {
        let (sign, digits) = sign(text);
        let mut clock = Reading::parse(digits)?;
        if minutes_first && digits.matches(':').count() == 1 && !digits.contains('.') {
            clock = Reading::parse(&format!("0:{digits}"))?;
        }
        let Reading { hours, minutes, seconds, micros } = clock;
        increase(&mut self.micros, hours, sign * MICROS_PER_HOUR)?;
        increase(&mut self.micros, (minutes * 60 + seconds) * MICROS_PER_SECOND + micros, sign)?;
        self.claim(Unit::Microsecond, Unit::Hour)
    }

    /// `-1.5`, in `unit`s, or years and months as in `1-6`. Gives the unit that it counted.
    fn add_number(&mut self, text: &str, unit: Option<Unit>) -> Result<Unit, Fault> {
        let (sign, digits) = sign(text);
        let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
        // The sign is read with the digits, since the least integer has no positive counterpart.
        let whole = match &text[..text.len() - rest.len()] {
            "" => 0,
            signed => signed.parse::<i64>().map_err(|_| Fault::Field)?,
        };
        let (amount, unit) = match rest.strip_prefix('-').map(split_integer).transpose()? {
            Some((12.., _)) => return Err(Fault::Field),
            Some((months, "")) => (Amount(whole.saturating_mul(12).saturating_add(sign * months), 0.0), Unit::Month),
            Some(_) => return Err(Fault::Syntax),
            None => (Amount(whole, sign as f64 * fraction(rest)?), unit.ok_or(Fault::Syntax)?),
        };
        self.add(amount, unit)?;
        self.claim(if unit == Unit::Second && amount.1 != 0.0 { Unit::Microsecond } else { unit }, unit)?;
        Ok(unit)
    }

    fn negated(self) -> Option<Sum> {
        let (years, months) = (self.years.checked_neg()?, self.months.checked_neg()?);
        Some(Sum { years, months, days: self.days.checked_neg()?, micros: self.micros.checked_neg()?, ..self })
    }
}

fn read_words(text: &str, first: IntervalField, last: IntervalField) -> Result<Sum, Fault> {
    let (mut sum, mut ago) = (Sum::default(), false);
    let mut next = Some(match last {
        IntervalField::Year => Unit::Year,
        IntervalField::Month => Unit::Month,
        IntervalField::Day => Unit::Day,
        IntervalField::Hour => Unit::Hour,
        IntervalField::Minute => Unit::Minute,
        IntervalField::Second => Unit::Second,
    });
    for token in tokenize(text, |word| unit(word).is_some())?.iter().rev() {
        next = match token.kind {
            Kind::Word if token.text == "ago" => {
                ago = true;
                None
            }
            Kind::Word => Some(unit(&token.text).ok_or(Fault::Syntax)?),
            Kind::Clock | Kind::Signed if token.text.contains(':') => {
                sum.add_clock(&token.text, (first, last) == (IntervalField::Minute, IntervalField::Second))?;
                Some(Unit::Day)
            }
            _ => match sum.add_number(&token.text, next)? {
                Unit::Hour => Some(Unit::Day),
                unit => Some(unit),
            },
        };
    }
    match sum.seen {
        0 => Err(Fault::Syntax),
        _ if ago => sum.negated().ok_or(Fault::Field),
        _ => Ok(sum),
    }
}

/// What follows the `P`.
fn read_iso(text: &str) -> Result<Sum, Fault> {
    if text.is_empty() {
        return Err(Fault::Syntax);
    }
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    let mut sum = Sum::default();
    read_iso_part(date, &[('Y', Unit::Year), ('M', Unit::Month), ('D', Unit::Day), ('W', Unit::Week)], '-', &mut sum)?;
    read_iso_part(time, &[('H', Unit::Hour), ('M', Unit::Minute), ('S', Unit::Second)], ':', &mut sum)?;
    Ok(sum)
}

/// Numbers with letters, `1Y2M3D`; or by position, `0001-02-03`; or packed, `00010203`.
fn read_iso_part(text: &str, units: &[(char, Unit)], separator: char, sum: &mut Sum) -> Result<(), Fault> {
    let is_letter = |c: char| units.iter().any(|(letter, _)| *letter == c);
    if text.is_empty() || text.ends_with(is_letter) {
        return text.split_inclusive(is_letter).try_for_each(|field| {
            let found = units.iter().find_map(|(letter, unit)| Some((field.strip_suffix(*letter)?, *unit)));
            let (number, unit) = found.ok_or(Fault::Syntax)?;
            sum.add(iso_amount(number)?, unit)
        });
    }
    let width = if separator == '-' { 8 } else { 6 };
    let numbers: Vec<&str> = if text.len() == width && text.bytes().all(|byte| byte.is_ascii_digit()) {
        vec![&text[..width - 4], &text[width - 4..width - 2], &text[width - 2..]]
    } else {
        text.splitn(3, separator).collect()
    };
    numbers.into_iter().zip(units).try_for_each(|(number, (_, unit))| sum.add(iso_amount(number)?, *unit))
}

fn iso_amount(text: &str) -> Result<Amount, Fault> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '.') {
        return Err(Fault::Syntax);
    }
    let number: f64 = text.parse().map_err(|_| Fault::Syntax)?;
    if number.abs() <= 1e15 { Ok(Amount(number as i64, number.fract())) } else { Err(Fault::Field) }
}

fn sign(text: &str) -> (i64, &str) {
    (if text.starts_with('-') { -1 } else { 1 }, text.strip_prefix(['+', '-']).unwrap_or(text))
}

fn increase<T: Copy + Into<i128> + TryFrom<i128>>(field: &mut T, count: i64, size: i64) -> Result<(), Fault> {
    *field = T::try_from((*field).into() + i128::from(count) * i128::from(size)).map_err(|_| Fault::Field)?;
    Ok(())
}

fn unit(word: &str) -> Option<Unit> {
    Some(match word {
        "us" | "usec" | "usecs" | "usecond" | "useconds" | "microsecond" | "microseconds" => Unit::Microsecond,
        "ms" | "msec" | "msecs" | "msecond" | "mseconds" | "millisecond" | "milliseconds" => Unit::Millisecond,
        "s" | "sec" | "secs" | "second" | "seconds" => Unit::Second,
        "m" | "min" | "mins" | "minute" | "minutes" => Unit::Minute,
        "h" | "hr" | "hrs" | "hour" | "hours" => Unit::Hour,
        "d" | "day" | "days" => Unit::Day,
        "w" | "week" | "weeks" => Unit::Week,
        "mon" | "mons" | "month" | "months" => Unit::Month,
        "y" | "yr" | "yrs" | "year" | "years" => Unit::Year,
        "dec" | "decs" | "decade" | "decades" => Unit::Decade,
        "c" | "cent" | "century" | "centuries" => Unit::Century,
        "mil" | "mils" | "millennium" | "millenniums" | "millennia" => Unit::Millennium,
        _ => return None,
    })
}
