//! `to_char` for timestamps and intervals.

use weir_types::{
    Date, Interval, MICROS_PER_HOUR, MICROS_PER_MINUTE, MICROS_PER_SECOND, Result, Timestamp, Value, error,
};

use super::template::{Field, MONTHS, Pattern, ROMAN_MONTHS, Token, WEEKDAYS, tokens};
use super::unit::era_ordinal;
use crate::arguments::check_size;
use crate::builtin::number::to_char::ordinal_suffix;
use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_char(value timestamp, template text) -> text", |a, _| {
        let at = a.timestamp(0)?;
        if at.is_finite() { write(&Fields::of_timestamp(at), a.text(1)?) } else { Ok(Value::Null) }
    })
    .about("Writes a timestamp by a template of patterns such as YYYY, Mon, DD, HH24 and MI.")
    .example("to_char(timestamp '2024-02-09 17:05', 'Dy FMDDth Mon YYYY, HH24:MI')", "Fri 9th Feb 2024, 17:05"),
    scalar("to_char(value timestamptz, template text) -> text", write_instant)
        .zoned()
        .about("Writes an instant by a template, in the connection's time zone.")
        .example("to_char(timestamptz '2024-02-09 17:05+01', 'HH12:MI am TZ')", "04:05 pm UTC"),
    scalar("to_char(value interval, template text) -> text", |a, _| {
        write(&Fields::of_interval(a.interval(0)?), a.text(1)?)
    })
    .about("Writes an interval by a template.")
    .example("to_char(interval '90 minutes', 'HH24:MI')", "01:30"),
];

/// The longest name of a month or weekday, to which the others are padded.
const NAME_WIDTH: usize = 9;

#[derive(Default)]
struct Fields {
    /// An interval has none.
    date: Option<Date>,
    year: i64,
    month: i64,
    day: i64,
    micros: i64,
    /// Seconds east of Greenwich.
    offset: i64,
    zone: String,
}

impl Fields {
    fn of_timestamp(at: Timestamp) -> Fields {
        let (year, month, day) = at.date().civil();
        let (year, month, day) = (year.into(), month.into(), day.into());
        Fields { date: Some(at.date()), year, month, day, micros: at.time().0, ..Fields::default() }
    }

    fn of_interval(interval: Interval) -> Fields {
        let (months, day) = (i64::from(interval.months), interval.days.into());
        Fields { year: months / 12, month: months % 12, day, micros: interval.micros, ..Fields::default() }
    }

    fn date(&self) -> Result<Date> {
        self.date.ok_or_else(|| {
            error!(INVALID_DATETIME_FORMAT, "invalid format specification for an interval value")
                .with_hint("Intervals are not tied to specific calendar dates.")
        })
    }

    /// A year as it is written before BC or AD.
    fn written(&self, year: i64) -> i64 {
        if self.date.is_some() && year <= 0 { 1 - year } else { year }
    }

    fn day_of_year(&self) -> i64 {
        self.date.map_or((self.year * 12 + self.month) * 30 + self.day, |date| date.day_of_year().into())
    }

    /// The value of a field that is a number, and its width.
    fn number(&self, field: Field) -> Result<Option<(i64, usize)>> {
        let hour = self.micros / MICROS_PER_HOUR;
        let iso_weekday = |date: Date| i64::from(date.weekday() + 6) % 7 + 1;
        let last_digits = |year, digits| if digits < 4 { year % 10i64.pow(digits as u32) } else { year };
        Ok(Some(match field {
            Field::Hour12 => (if hour % 12 == 0 { 12 } else { hour % 12 }, 2),
            Field::Hour24 => (hour, 2),
            Field::Minute => (self.micros / MICROS_PER_MINUTE % 60, 2),
            Field::Second => (self.micros / MICROS_PER_SECOND % 60, 2),
            Field::Fraction(digits) => (self.micros % MICROS_PER_SECOND / 10i64.pow(6 - digits as u32), digits),
            Field::SecondOfDay => (self.micros / MICROS_PER_SECOND, 0),
            Field::Year(digits) => (last_digits(self.written(self.year), digits), digits),
            Field::IsoYear(digits) => (last_digits(self.written(self.date()?.iso_week().0.into()), digits), digits),
            Field::Century if self.date.is_none() => (self.year / 100, 2),
            Field::Century => (era_ordinal(self.year as i32, 100).into(), 2),
            Field::Quarter if self.month != 0 => ((self.month - 1) / 3 + 1, 0),
            Field::Month => (self.month, 2),
            Field::WeekOfMonth => ((self.day - 1) / 7 + 1, 0),
            Field::WeekOfYear => ((self.day_of_year() - 1) / 7 + 1, 2),
            Field::IsoWeek => (self.date()?.iso_week().1.into(), 2),
            Field::Day => (self.day, 2),
            Field::DayOfYear => (self.day_of_year(), 3),
            Field::IsoDayOfYear => (i64::from(self.date()?.iso_week().1 - 1) * 7 + iso_weekday(self.date()?), 3),
            Field::DayOfWeek => (i64::from(self.date()?.weekday()) + 1, 0),
            Field::IsoDayOfWeek => (iso_weekday(self.date()?), 0),
            Field::Julian => (self.date()?.julian_day(), 0),
            _ => return Ok(None),
        }))
    }

    fn text(&self, pattern: Pattern) -> Result<String> {
        let Pattern { field, spelling, padded, ordinal } = pattern;
        let with_suffix = |digits: String| {
            let suffix = ordinal.map_or("", |case| ordinal_suffix(&digits, case == "TH"));
            digits + suffix
        };
        if let Some((number, width)) = self.number(field)? {
            let width = match field {
                Field::Fraction(_) => width,
                _ if !padded => 0,
                Field::Day | Field::DayOfYear | Field::WeekOfYear => width,
                _ => width + usize::from(number < 0),
            };
            return Ok(with_suffix(format!("{number:0width$}")));
        }
        let pad = |name: &str, width| format!("{name:0$}", if padded { width } else { 0 });
        let dotted = |with: &str| if spelling.contains('.') { with.to_owned() } else { with.replace('.', "") };
        let month = || self.date().map(|_| MONTHS[self.month as usize - 1]);
        let weekday = || self.date().map(|date| WEEKDAYS[date.weekday() as usize]);
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        let name = match field {
            Field::YearWithComma => {
                let year = self.written(self.year);
                return Ok(with_suffix(format!("{},{:03}", year / 1000, year % 1000)));
            }
            Field::Meridiem => dotted(if self.micros / MICROS_PER_HOUR % 24 >= 12 { "P.M." } else { "A.M." }),
            Field::Era => self.date().map(|_| dotted(if self.year <= 0 { "B.C." } else { "A.D." }))?,
            Field::MonthName => pad(month()?, NAME_WIDTH),
            Field::MonthAbbreviation => month()?[..3].to_owned(),
            Field::DayName => pad(weekday()?, NAME_WIDTH),
            Field::DayAbbreviation => weekday()?[..3].to_owned(),
            // An interval's months count back from December when they are negative.
            Field::RomanMonth => match (self.month, self.year) {
                (0, 0) => String::new(),
                (0, year) => pad(ROMAN_MONTHS[if year < 0 { 0 } else { 11 }], 4),
                (month, _) => pad(ROMAN_MONTHS[(if month < 0 { month + 12 } else { month - 1 }) as usize], 4),
            },
            Field::ZoneName => self.date().map(|_| self.zone.clone())?,
            Field::ZoneHour => self.date().map(|_| format!("{sign}{:02}", minutes / 60))?,
            Field::ZoneMinute => self.date().map(|_| format!("{:02}", minutes % 60))?,
            Field::Offset => {
                let hours = self.date().map(|_| format!("{sign}{:01$}", minutes / 60, if padded { 2 } else { 0 }))?;
                if self.offset % 3600 == 0 { hours } else { format!("{hours}:{:02}", minutes % 60) }
            }
            _ => String::new(),
        };
        Ok(if spelling.starts_with(char::is_lowercase) {
            name.to_lowercase()
        } else if spelling.contains(char::is_lowercase) {
            name
        } else {
            name.to_uppercase()
        })
    }
}

fn write_instant(a: &[Value], call: &Call) -> Result<Value> {
    let (at, zone) = (a.timestamp(0)?, &call.context.locale().zone);
    if !at.is_finite() {
        return Ok(Value::Null);
    }
    let local = Fields::of_timestamp(zone.to_local(at)?);
    write(&Fields { offset: zone.offset_at(at).into(), zone: zone.abbreviation_at(at), ..local }, a.text(1)?)
}

fn write(fields: &Fields, template: &str) -> Result<Value> {
    let mut written = String::new();
    for token in tokens(template) {
        match token {
            Token::Field(pattern) => written.push_str(&fields.text(pattern)?),
            Token::Plain(plain, _) => written.push(plain),
        }
        check_size(written.len())?;
    }
    Ok((!template.is_empty()).then_some(written).into())
}
