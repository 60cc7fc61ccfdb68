//! `to_date` and `to_timestamp`: a time read by a template.
//!
//! Unless the template starts with `FX`, reading is lenient: blanks around a field are skipped, and any separator
//! stands for any other. A number runs to its last digit, but takes only its own width if another number follows it
//! directly, as in `YYYYMMDD`.

use weir_types::{Date, Error, MICROS_PER_MINUTE, Result, Time, Timestamp, Value, days_in_month, error};

use super::template::{Field, MONTHS, Pattern, ROMAN_MONTHS, Token, WEEKDAYS, tokens};
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_date(string text, template text) -> date", |a, _| Ok(read(a)?.0.into()))
        .about("Reads a date by a template of patterns such as YYYY, Mon and DD.")
        .example("to_date('29 Feb 2024', 'DD Mon YYYY')", "2024-02-29"),
    scalar("to_timestamp(string text, template text) -> timestamptz", to_timestamp)
        .zoned()
        .about("Reads an instant by a template, in the connection's time zone unless it has TZH.")
        .example("to_timestamp('29/02/2024 5:30 pm', 'DD/MM/YYYY HH12:MI am')", "2024-02-29 17:30:00+00"),
];

fn to_timestamp(a: &[Value], call: &Call) -> Result<Value> {
    let (date, time, minutes_east) = read(a)?;
    let local = Timestamp::from_parts(date, time)?;
    Ok(Value::TimestampTz(match minutes_east {
        Some(minutes) => Timestamp::checked((local.0 - minutes * MICROS_PER_MINUTE).into())?,
        None => call.context.locale().zone.to_utc(local)?,
    }))
}

fn read(a: &[Value]) -> Result<(Date, Time, Option<i64>)> {
    let string = a.text(0)?;
    let mut reader = Reader { string, rest: string, found: Vec::new(), exact: false, surplus: 0, iso: None };
    let mut tokens = tokens(a.text(1)?).peekable();
    let mut first = true;
    while let Some(token) = tokens.next().filter(|_| !reader.rest.is_empty()) {
        let starts_exact = matches!(token, Token::Field(Pattern { field: Field::Exact, .. }));
        reader.exact |= starts_exact;
        if std::mem::take(&mut first) || matches!(token, Token::Field(_)) {
            reader.skip_blanks();
        }
        match token {
            Token::Plain(plain, quoted) => reader.plain(plain, quoted),
            Token::Field(pattern) => {
                reader.field(pattern, tokens.peek().is_some_and(|next| is_numeric(*next)))?;
                reader.surplus = 0;
                reader.skip_blanks();
            }
        }
    }
    let out_of_range = || error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{string}\"");
    let time = reader.time()?.ok_or_else(out_of_range)?;
    Ok((reader.date()?.ok_or_else(out_of_range)?, time, reader.offset()?))
}

/// Reads by the SQL standard's rules, under which string and template match character by character. Gives the date,
/// the time and the seconds east of Greenwich, each if the template has a field of it.
pub fn read_exactly(string: &str, template: &str) -> Result<(Option<Date>, Option<Time>, Option<i32>)> {
    use Field::{Exact, Fraction, Hour12, Hour24, Meridiem, Minute, Second, SecondOfDay, ZoneHour, ZoneMinute};
    let mut reader = Reader { string, rest: string, found: Vec::new(), exact: true, surplus: 0, iso: None };
    let (mut dated, mut timed) = (false, false);
    let mut tokens = tokens(template).peekable();
    while let Some(token) = tokens.next() {
        match token {
            Token::Plain(plain, false) if !"-./,':; ".contains(plain) => {
                return Err(error!(INVALID_DATETIME_FORMAT, "invalid datetime format separator: \"{plain}\""));
            }
            _ if reader.rest.is_empty() => {
                return Err(error!(INVALID_DATETIME_FORMAT, "input string is too short for datetime format"));
            }
            Token::Plain(plain, quoted) => {
                let noun = if quoted { "character" } else { "separator" };
                let unmatched = || error!(INVALID_DATETIME_FORMAT, "unmatched format {noun} \"{plain}\"");
                reader.rest = reader.rest.strip_prefix(plain).ok_or_else(unmatched)?;
            }
            Token::Field(pattern) => {
                match pattern.field {
                    Hour12 | Hour24 | Minute | Second | Fraction(_) | SecondOfDay | Meridiem => timed = true,
                    ZoneHour | ZoneMinute | Exact => {}
                    _ => dated = true,
                }
                reader.field(pattern, tokens.peek().is_some_and(|next| is_numeric(*next)))?;
            }
        }
    }
    if !reader.rest.trim_ascii().is_empty() {
        return Err(error!(
            INVALID_DATETIME_FORMAT,
            "trailing characters remain in input string after datetime format"
        ));
    }
    let out_of_range = || error!(DATETIME_FIELD_OVERFLOW, "date/time field value out of range: \"{string}\"");
    let (time, date) = (reader.time()?.ok_or_else(out_of_range)?, reader.date()?.ok_or_else(out_of_range)?);
    Ok((dated.then_some(date), timed.then_some(time), reader.offset()?.map(|minutes| minutes as i32 * 60)))
}

fn is_numeric(token: Token) -> bool {
    use Field::{DayAbbreviation, DayName, Era, Meridiem, MonthAbbreviation, MonthName, RomanMonth, ZoneHour};
    match token {
        Token::Plain(plain, _) => plain.is_ascii_digit(),
        Token::Field(Pattern { field, .. }) => {
            ![DayAbbreviation, DayName, Era, Meridiem, MonthAbbreviation, MonthName, RomanMonth, ZoneHour]
                .contains(&field)
        }
    }
}

struct Reader<'a> {
    string: &'a str,
    rest: &'a str,
    found: Vec<(Field, i64)>,
    exact: bool,
    /// How many more characters than the template has were skipped since the last field.
    surplus: i64,
    /// Whether the date is given by ISO weeks, once a field has told.
    iso: Option<bool>,
}

/// Keys in `Reader::found` for what has no field of its own.
const SHORT_YEAR: Field = Field::Year(2);
const WEST: Field = Field::Offset;

impl Reader<'_> {
    fn plain(&mut self, plain: char, quoted: bool) {
        let separates = |c: char| c.is_ascii_punctuation() || c.is_ascii_whitespace();
        if self.exact {
            self.skip_character();
        } else if separates(plain) && !quoted {
            if self.rest.starts_with(separates) { self.skip_character() } else { self.surplus -= 1 }
        } else if self.surplus > 0 {
            self.surplus -= 1;
        } else {
            self.skip_character();
        }
    }

    fn field(&mut self, pattern: Pattern, number_follows: bool) -> Result<()> {
        let Pattern { field, spelling, .. } = pattern;
        self.choose_calendar(field)?;
        let bounded = number_follows && pattern.padded && pattern.ordinal.is_none();
        let dotted = spelling.contains('.');
        let (key, value) = match field {
            Field::Exact => return Ok(()),
            Field::ZoneName | Field::Offset => {
                return Err(error!(
                    FEATURE_NOT_SUPPORTED,
                    "formatting field \"{spelling}\" is only supported in to_char"
                ));
            }
            Field::Meridiem => (field, self.name(spelling, if dotted { ["a.m.", "p.m."] } else { ["am", "pm"] })?),
            Field::Era => (field, self.name(spelling, if dotted { ["a.d.", "b.c."] } else { ["ad", "bc"] })?),
            Field::MonthName => (Field::Month, self.name(spelling, MONTHS)? + 1),
            Field::MonthAbbreviation => (Field::Month, self.name(spelling, MONTHS.map(|name| &name[..3]))? + 1),
            Field::RomanMonth => (Field::Month, self.name(spelling, ROMAN_MONTHS)? + 1),
            Field::DayName => (Field::DayOfWeek, self.name(spelling, WEEKDAYS)? + 1),
            Field::DayAbbreviation => (Field::DayOfWeek, self.name(spelling, WEEKDAYS.map(|name| &name[..3]))? + 1),
            Field::IsoDayOfWeek => (Field::DayOfWeek, self.number(spelling, 1, bounded)?.0 % 7 + 1),
            Field::Fraction(width) => {
                let (number, digits) = self.number(spelling, width, bounded)?;
                let digits = if spelling.eq_ignore_ascii_case("ms") { digits.min(3) } else { digits.min(6) };
                (Field::Fraction(6), number * 10i64.pow(6 - digits as u32))
            }
            Field::Year(width) | Field::IsoYear(width) => {
                let (year, digits) = self.number(spelling, width, bounded)?;
                self.set(SHORT_YEAR, spelling, (width <= 2).into())?;
                (Field::Year(4), if width < 4 && digits < 4 { nearest_to_2020(year) } else { year })
            }
            Field::YearWithComma => {
                let thousands = self.number(spelling, 1, false)?.0;
                self.rest = self.rest.strip_prefix(',').ok_or_else(|| invalid(self.rest, spelling))?;
                (Field::Year(4), thousands * 1000 + self.number(spelling, 3, true)?.0)
            }
            Field::ZoneHour => {
                // A separator before it may have taken the sign.
                let west = match self.rest.bytes().next() {
                    Some(sign @ (b'+' | b'-')) => {
                        self.skip_character();
                        sign == b'-'
                    }
                    _ => self.surplus > 0 && self.string[..self.string.len() - self.rest.len()].ends_with('-'),
                };
                self.set(WEST, spelling, west.into())?;
                (field, self.number(spelling, 2, bounded)?.0)
            }
            Field::DayOfYear | Field::IsoDayOfYear => (Field::DayOfYear, self.number(spelling, 3, bounded)?.0),
            Field::Hour12 | Field::Hour24 => (field, self.number(spelling, 2, bounded)?.0),
            _ => (field, self.number(spelling, spelling.len(), bounded)?.0),
        };
        if pattern.ordinal.is_some() {
            self.skip_character();
            self.skip_character();
        }
        self.set(key, spelling, value)
    }

    fn choose_calendar(&mut self, field: Field) -> Result<()> {
        use Field::{Day, DayOfWeek, DayOfYear, Month, MonthAbbreviation, MonthName, RomanMonth};
        let iso = match field {
            Field::IsoYear(_) | Field::IsoWeek | Field::IsoDayOfWeek | Field::IsoDayOfYear => true,
            Field::Year(_) | Field::YearWithComma | Field::WeekOfMonth | Field::WeekOfYear => false,
            Day | DayOfWeek | DayOfYear | Month | MonthAbbreviation | MonthName | RomanMonth => false,
            _ => return Ok(()),
        };
        if *self.iso.get_or_insert(iso) != iso {
            return Err(error!(INVALID_DATETIME_FORMAT, "invalid combination of date conventions")
                .with_hint("Do not mix Gregorian and ISO week date conventions in a formatting template."));
        }
        Ok(())
    }

    /// The number, and how many characters it takes. A `bounded` one takes exactly `width`.
    fn number(&mut self, spelling: &str, width: usize, bounded: bool) -> Result<(i64, usize)> {
        self.rest = self.rest.trim_ascii_start();
        if bounded && self.rest.len() < width {
            return Err(error!(INVALID_DATETIME_FORMAT, "source string too short for \"{spelling}\" formatting field"));
        }
        let sign = usize::from(self.rest.starts_with(['+', '-']));
        let length = sign + self.rest[sign..].bytes().take_while(u8::is_ascii_digit).count();
        if length == sign || (bounded && length < width) {
            return Err(invalid(&self.rest[..self.rest.floor_char_boundary(width)], spelling));
        }
        let (digits, rest) = self.rest.split_at(if bounded { width } else { length });
        let number: i32 = digits.parse().map_err(|_| {
            error!(DATETIME_FIELD_OVERFLOW, "value for \"{spelling}\" in source string is out of range")
        })?;
        self.rest = rest;
        Ok((number.into(), digits.len()))
    }

    /// The index of the longest of the names that comes next, in any case.
    fn name<const N: usize>(&mut self, spelling: &str, names: [&str; N]) -> Result<i64> {
        let comes = |name: &str| self.rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        let Some((index, name)) = (0..).zip(names).filter(|(_, name)| comes(name)).max_by_key(|(_, name)| name.len())
        else {
            return Err(invalid(self.rest.split(' ').next().unwrap_or_default(), spelling));
        };
        self.rest = &self.rest[name.len()..];
        Ok(index)
    }

    fn set(&mut self, key: Field, spelling: &str, value: i64) -> Result<()> {
        match self.get(key) {
            None => self.found.push((key, value)),
            Some(earlier) if earlier == value || key == SHORT_YEAR => {}
            Some(_) => {
                let message = format!("conflicting values for \"{spelling}\" field in formatting string");
                return Err(error!(INVALID_DATETIME_FORMAT, "{message}"));
            }
        }
        Ok(())
    }

    fn get(&self, key: Field) -> Option<i64> {
        self.found.iter().find(|(known, _)| *known == key).map(|(_, value)| *value)
    }

    /// As in PostgreSQL, a part of a date that is zero counts as absent.
    fn given(&self, key: Field) -> Option<i64> {
        self.get(key).filter(|value| *value != 0)
    }

    fn skip_blanks(&mut self) {
        if !self.exact {
            let rest = self.rest.trim_ascii_start();
            self.surplus += (self.rest.len() - rest.len()) as i64;
            self.rest = rest;
        }
    }

    fn skip_character(&mut self) {
        self.rest = &self.rest[self.rest.ceil_char_boundary(self.rest.len().min(1))..];
    }

    /// `None` if a field is out of range.
    fn time(&self) -> Result<Option<Time>> {
        let of_day = self.get(Field::SecondOfDay).unwrap_or(0);
        let mut hour = self.get(Field::Hour12).or(self.given(Field::Hour24)).unwrap_or(of_day / 3600);
        if self.get(Field::Hour12).or(self.get(Field::Meridiem)).is_some() {
            if !(1..=12).contains(&hour) {
                return Err(error!(INVALID_DATETIME_FORMAT, "hour \"{hour}\" is invalid for the 12-hour clock")
                    .with_hint("Use the 24-hour clock, or give an hour between 1 and 12."));
            }
            hour = hour % 12 + 12 * self.get(Field::Meridiem).unwrap_or(0);
        }
        let minute = self.given(Field::Minute).unwrap_or(of_day / 60 % 60);
        let second = self.given(Field::Second).unwrap_or(of_day % 60);
        let fields = [(hour, 24), (minute, 60), (second, 60), (self.get(Field::Fraction(6)).unwrap_or(0), 1_000_000)];
        let within = |micros: i64, (value, limit)| (0..limit).contains(&value).then(|| micros * limit + value);
        Ok(fields.into_iter().try_fold(0, within).map(Time))
    }

    /// The astronomical year.
    fn year(&self) -> Option<i64> {
        let sign = if self.given(Field::Era).is_some() { -1 } else { 1 };
        let short = self.given(SHORT_YEAR).is_some();
        let written = match (self.given(Field::Year(4)), self.given(Field::Century).map(|century| century * sign)) {
            (Some(year), Some(century)) if short && year % 100 == 0 => century * 100,
            (Some(year), Some(century @ 1..)) if short => (century - 1) * 100 + year % 100,
            (Some(year), Some(century)) if short => (century + 1) * 100 - year % 100,
            (Some(year), _) => year * sign,
            (None, Some(century @ 1..)) => (century - 1) * 100 + 1,
            (None, century) => century? * 100,
        };
        Some(written + i64::from(written < 0))
    }

    /// `None` if a field is out of range.
    fn date(&self) -> Result<Option<Date>> {
        let (iso, year) = (self.iso == Some(true), self.year());
        let week = self.given(Field::WeekOfYear).or(self.given(Field::IsoWeek));
        let weekday = if iso { self.given(Field::DayOfWeek).map_or(0, |day| (day + 5) % 7) } else { 0 };
        let of_year = week.map(|week| (week - 1) * 7 + weekday + 1).or(self.given(Field::DayOfYear));
        let month = self.given(Field::Month).unwrap_or(1);
        let day = self.given(Field::WeekOfMonth).map(|week| week * 7 - 6).or(self.given(Field::Day)).unwrap_or(1);
        let civil = |month: i64, day: i64| {
            Date::from_civil(year.unwrap_or(0).try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?)
        };
        Ok(match (self.given(Field::Julian), of_year) {
            (Some(julian), _) => Date(0).add_days(julian - Date(0).julian_day()).ok(),
            (None, Some(_)) if year.is_none() && (week.is_none() || !iso) => {
                return Err(error!(INVALID_DATETIME_FORMAT, "cannot calculate day of year without year information"));
            }
            // The first ISO week holds 4 January.
            (None, Some(of_year)) if iso => {
                civil(1, 4).and_then(|day| day.add_days(of_year - 1 - i64::from(day.weekday() + 6) % 7).ok())
            }
            (None, Some(of_year)) if month == 1 || day == 1 => civil(1, 1)
                .filter(|first| (1..=337 + i64::from(days_in_month(first.civil().0, 2))).contains(&of_year))
                .and_then(|first| first.add_days(of_year - 1).ok()),
            _ => civil(month, day),
        })
    }

    /// Minutes east of Greenwich.
    fn offset(&self) -> Result<Option<i64>> {
        let (hours, minutes) = match (self.get(Field::ZoneHour), self.get(Field::ZoneMinute)) {
            (None, None) => return Ok(None),
            (hours, minutes) => (hours.unwrap_or(0), minutes.unwrap_or(0)),
        };
        if !(0..16).contains(&hours) || !(0..60).contains(&minutes) {
            let string = self.string;
            return Err(error!(
                INVALID_TIME_ZONE_DISPLACEMENT_VALUE,
                "time zone displacement out of range: \"{string}\""
            ));
        }
        Ok(Some((hours * 60 + minutes) * if self.given(WEST).is_some() { -1 } else { 1 }))
    }
}

/// Completes a year of which only the last digits are given.
fn nearest_to_2020(year: i64) -> i64 {
    year + match year {
        ..70 | 100..520 => 2000,
        70..100 => 1900,
        _ => 1000,
    }
}

fn invalid(value: &str, spelling: &str) -> Error {
    error!(INVALID_DATETIME_FORMAT, "invalid value \"{value}\" for \"{spelling}\"")
}
