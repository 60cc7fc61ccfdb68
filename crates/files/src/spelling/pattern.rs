//! The option `date_format`: a template of `to_date`.
//!
//! That function makes a date of nearly any text, so it cannot tell which columns are dates. Here a value has to match
//! in full, though any separator stands for any other.

use weir_types::{Date, Error, Result, error};

use super::moment::{Day, Moment, Order, Scanner, full_year, of_half_day, time_of_day};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pattern(Vec<Part>);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Year,
    ShortYear,
    Month,
    MonthName,
    Day,
    DayOfYear,
    Weekday,
    Hour,
    Minute,
    Second,
    Fraction,
    Meridiem,
    Offset,
    Literal(char),
}

/// Longer ones come before their prefixes.
#[rustfmt::skip]
const PARTS: [(&str, Part); 28] = [
    ("YYYY", Part::Year), ("YY", Part::ShortYear), ("MONTH", Part::MonthName), ("MON", Part::MonthName),
    ("MM", Part::Month), ("DDD", Part::DayOfYear), ("DD", Part::Day), ("DAY", Part::Weekday), ("DY", Part::Weekday),
    ("HH24", Part::Hour), ("HH12", Part::Hour), ("HH", Part::Hour), ("MI", Part::Minute), ("SS", Part::Second),
    ("MS", Part::Fraction), ("US", Part::Fraction), ("FF1", Part::Fraction), ("FF2", Part::Fraction),
    ("FF3", Part::Fraction), ("FF4", Part::Fraction), ("FF5", Part::Fraction), ("FF6", Part::Fraction),
    ("AM", Part::Meridiem), ("PM", Part::Meridiem), ("TZH:TZM", Part::Offset), ("TZHTZM", Part::Offset),
    ("TZH", Part::Offset), ("OF", Part::Offset),
];

impl Pattern {
    pub fn new(template: &str) -> Result<Pattern> {
        let hint = "Write it as for to_date: 'DD/MM/YYYY', 'YYYYMMDD', 'Mon DD YYYY HH12:MI AM'.";
        let (mut parts, mut rest, mut is_quoted) = (Vec::new(), template, false);
        while let Some(next) = rest.chars().next() {
            let starts =
                |word: &str| !is_quoted && rest.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
            let (length, part) = match PARTS.iter().find(|(word, _)| starts(word)) {
                Some((word, part)) => (word.len(), Some(*part)),
                None if starts("FM") || starts("FX") => (2, None),
                None if next == '"' => (is_quoted = !is_quoted, (1, None)).1,
                None if !is_quoted && (next == '%' || (next.is_ascii_alphabetic() && next != 'T')) => {
                    let what = format_args!("\"{}\" in date_format", crate::clipped(rest));
                    return Err(Error::unsupported(what).with_hint(hint));
                }
                None => (next.len_utf8(), Some(Part::Literal(next))),
            };
            parts.extend(part);
            rest = &rest[length..];
        }
        let count = |any: &[Part]| parts.iter().filter(|part| any.contains(part)).count();
        let (years, months) = (count(&[Part::Year, Part::ShortYear]), count(&[Part::Month, Part::MonthName]));
        if years != 1 || months + count(&[Part::DayOfYear]) != 1 {
            return Err(error!(INVALID_PARAMETER_VALUE, "date_format must have one year and one month").with_hint(hint));
        }
        Ok(Pattern(parts))
    }

    /// It holds for values that have more or less than the pattern too, such as a time of day.
    pub fn order(&self) -> Option<Order> {
        let [day, month, year] = [&[Part::Day][..], &[Part::Month], &[Part::Year, Part::ShortYear]]
            .map(|any| self.0.iter().position(|part| any.contains(part)));
        (year? > day?).then_some(if day? < month? { Order::DayFirst } else { Order::MonthFirst })
    }

    pub(super) fn read(&self, text: &str) -> Option<Moment> {
        let (mut moment, mut rest) = (Moment { is_patterned: true, ..Moment::default() }, Scanner(text));
        let ([mut month, mut day, mut of_year], mut year, mut is_late) = ([1; 3], 0, None);
        let mut clock: [Option<u32>; 4] = [None; 4];
        for (at, part) in self.0.iter().enumerate() {
            // A number that touches another has to have all its digits.
            let is_apart = |at: Option<usize>| at.and_then(|at| self.0.get(at)).is_none_or(|it| !it.is_number());
            let is_free = is_apart(at.checked_sub(1)) && is_apart(Some(at + 1));
            let mut number =
                |most, is_free| rest.number(most).filter(|(_, length)| is_free || *length == most).map(|it| it.0);
            match part {
                Part::Year => year = number(4, false).filter(|year| *year > 0)? as i32,
                Part::ShortYear => (year, moment.has_short_year) = (full_year(number(2, false)?), true),
                Part::Month => month = number(2, is_free)?,
                Part::Day => day = number(2, is_free)?,
                Part::DayOfYear => of_year = number(3, is_free).filter(|day| *day > 0)?,
                Part::Hour => clock[0] = Some(number(2, is_free)?),
                Part::Minute => clock[1] = Some(number(2, false)?),
                Part::Second => clock[2] = Some(number(2, false)?),
                Part::Fraction => clock[3] = Some(rest.fraction(&mut moment.is_finer)?),
                Part::MonthName => month = rest.month()?,
                Part::Weekday => rest.weekday()?,
                Part::Meridiem => is_late = Some(rest.meridiem()?),
                Part::Offset => moment.offset = Some(rest.offset()?),
                Part::Literal(' ') => rest.blanks().then_some(())?,
                Part::Literal('-' | '/' | '.') => {
                    ['-', '/', '.'].into_iter().any(|sign| rest.eat(sign)).then_some(())?
                }
                Part::Literal(wanted) => rest.eat(*wanted).then_some(())?,
            }
        }
        let date = Date::from_civil(year, month, day)?.add_days(i64::from(of_year) - 1).ok()?;
        moment.day = Day::Known(Some(date).filter(|date| date.civil().0 == year)?);
        if clock.iter().any(Option::is_some) || moment.offset.is_some() {
            let [hour, minute, second, micros] = clock.map(Option::unwrap_or_default);
            let hour = is_late.map_or(Some(hour), |is_late| of_half_day(hour, is_late))?;
            moment.time = Some(time_of_day(hour, minute, second, micros)?);
        }
        rest.0.is_empty().then_some(moment)
    }
}

impl Part {
    fn is_number(self) -> bool {
        !matches!(self, Part::MonthName | Part::Weekday | Part::Meridiem | Part::Offset | Part::Literal(_))
    }
}
