//! The settings that shape a value's text, such as `DateStyle`, and that text in the styles that are not the default.

use super::{MICROS_PER_HOUR, MICROS_PER_MINUTE};
use crate::text::{bytea, number};
use crate::{Date, Encoding, Interval, Locale, Numeric, Result, Timestamp, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    dates: Dates,
    pub(super) order: Order,
    intervals: Intervals,
    /// `extra_float_digits`, unless it asks for the shortest exact text.
    float_digits: Option<i8>,
    /// `bytea_output = escape`
    escapes_bytes: bool,
    /// The client's, unless that is UTF-8. It is no part of the style's name.
    pub encoding: Option<&'static Encoding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Dates {
    #[default]
    Iso,
    Sql,
    Postgres,
    German,
}

/// Which field of a date comes first, where its text leaves that open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Order {
    #[default]
    Month,
    Day,
    Year,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Intervals {
    #[default]
    Postgres,
    Verbose,
    Standard,
    Iso,
}

const DATES: [(Dates, &str); 4] =
    [(Dates::Iso, "ISO"), (Dates::Sql, "SQL"), (Dates::Postgres, "Postgres"), (Dates::German, "German")];
const ORDERS: [(Order, &str); 3] = [(Order::Month, "MDY"), (Order::Day, "DMY"), (Order::Year, "YMD")];
const INTERVALS: [(Intervals, &str); 4] = [
    (Intervals::Postgres, "postgres"),
    (Intervals::Verbose, "postgres_verbose"),
    (Intervals::Standard, "sql_standard"),
    (Intervals::Iso, "iso_8601"),
];

impl Style {
    /// Reads the values of the settings, as `SHOW` spells them, joined by a comma and a blank.
    pub fn parse(settings: &str) -> Style {
        fn named<T: Copy + Default>(names: &[(T, &str)], settings: &str) -> T {
            names
                .iter()
                .find(|(_, name)| settings.split(", ").any(|word| word == *name))
                .map_or_else(T::default, |it| it.0)
        }
        Style {
            dates: named(&DATES, settings),
            order: named(&ORDERS, settings),
            intervals: named(&INTERVALS, settings),
            float_digits: settings.split(", ").find_map(|word| word.parse().ok()).filter(|extra| *extra <= 0),
            escapes_bytes: named(&[(true, "escape")], settings),
            encoding: None,
        }
    }

    pub(crate) fn name(self) -> String {
        let digits = self.float_digits.map(|extra| extra.to_string());
        let mut words =
            vec![DATES[self.dates as usize].1, ORDERS[self.order as usize].1, INTERVALS[self.intervals as usize].1];
        words.extend(digits.as_deref().into_iter().chain(self.escapes_bytes.then_some("escape")));
        words.join(", ")
    }

    /// Reads an interval. By the SQL standard, a minus before the first field is before all, if no other has a sign.
    pub(crate) fn read_interval(self, text: &str, read: impl Fn(&str) -> Result<Interval>) -> Result<Interval> {
        let as_written = read(text)?;
        match text.trim_start_matches([' ', '@']).strip_prefix('-').filter(|_| self.intervals == Intervals::Standard) {
            Some(rest) if !rest.split_whitespace().any(|field| field.starts_with(['+', '-'])) => {
                // The least interval has no positive counterpart, and one field.
                read(rest).and_then(Interval::negated).or(Ok(as_written))
            }
            _ => Ok(as_written),
        }
    }

    /// `None` if the value's text is as in the default style.
    #[cold]
    pub(crate) fn text(self, value: &Value, locale: &Locale) -> Option<String> {
        match *value {
            Value::Interval(interval) => match self.intervals {
                Intervals::Postgres => None,
                Intervals::Verbose => Some(verbose(interval)),
                Intervals::Standard => Some(standard(interval)),
                Intervals::Iso => Some(iso(interval)),
            },
            Value::Float4(float) => number::rounded(float.into(), f32::DIGITS, self.float_digits?),
            Value::Float8(float) => number::rounded(float, f64::DIGITS, self.float_digits?),
            Value::Bytea(ref bytes) => self.escapes_bytes.then(|| bytea::escaped(bytes)),
            _ if self.dates == Dates::Iso => None,
            Value::Date(date) if date.is_finite() => Some(self.date(date) + era(date)),
            Value::Timestamp(at) if at.is_finite() => Some(self.timestamp(at) + era(at.date())),
            Value::TimestampTz(at) if at.is_finite() => {
                let local = locale.zone.wall_clock(at);
                Some(format!("{} {}{}", self.timestamp(local), locale.zone.abbreviation_at(at), era(local.date())))
            }
            _ => None,
        }
    }

    fn date(self, date: Date) -> String {
        let (_, month, day) = date.civil();
        let (first, second) =
            if self.order == Order::Day || self.dates == Dates::German { (day, month) } else { (month, day) };
        let separator = match self.dates {
            Dates::Sql => '/',
            Dates::German => '.',
            Dates::Iso | Dates::Postgres => '-',
        };
        format!("{first:02}{separator}{second:02}{separator}{:04}", year_of_era(date))
    }

    fn timestamp(self, at: Timestamp) -> String {
        let (date, time) = (at.date(), at.time());
        if self.dates != Dates::Postgres {
            return format!("{} {time}", self.date(date));
        }
        let (_, month, day) = date.civil();
        let weekday = &"SunMonTueWedThuFriSat"[3 * date.weekday() as usize..][..3];
        let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * (month as usize - 1)..][..3];
        let day = if self.order == Order::Day { format!("{day:02} {month}") } else { format!("{month} {day:02}") };
        format!("{weekday} {day} {time} {:04}", year_of_era(date))
    }
}

fn year_of_era(date: Date) -> i32 {
    let year = date.civil().0;
    if year > 0 { year } else { 1 - year }
}

fn era(date: Date) -> &'static str {
    if date.civil().0 > 0 { "" } else { " BC" }
}

/// Years, months, days, hours, minutes and seconds, each with its own sign.
fn fields(Interval { months, days, micros }: Interval) -> [Numeric; 6] {
    let whole = [(months / 12).into(), (months % 12).into(), days.into(), micros / MICROS_PER_HOUR];
    let [years, months, days, hours] = whole.map(Numeric::from);
    let seconds = Numeric::new((micros % MICROS_PER_MINUTE).into(), 6).trim_scale();
    [years, months, days, hours, (micros % MICROS_PER_HOUR / MICROS_PER_MINUTE).into(), seconds]
}

/// `@ 1 year -2 days ago`
fn verbose(interval: Interval) -> String {
    let units = ["year", "mon", "day", "hour", "min", "sec"];
    let given: Vec<_> = fields(interval).into_iter().zip(units).filter(|(count, _)| !count.is_zero()).collect();
    let Some(ago) = given.first().map(|(count, _)| count.is_negative()) else { return "@ 0".to_owned() };
    let field = |(count, unit): (Numeric, &str)| {
        let count = if ago { count.neg() } else { count };
        let is_one = count == Numeric::ONE || (unit == "sec" && count.abs() == Numeric::ONE);
        format!(" {count} {unit}{}", if is_one { "" } else { "s" })
    };
    format!("@{}{}", given.into_iter().map(field).collect::<String>(), if ago { " ago" } else { "" })
}

/// `P1Y-2DT3H`
fn iso(interval: Interval) -> String {
    let field =
        |(count, unit): (&Numeric, char)| if count.is_zero() { String::new() } else { format!("{count}{unit}") };
    let fields: Vec<String> = fields(interval).iter().zip("YMDHMS".chars()).map(field).collect();
    match (fields[..3].concat(), fields[3..].concat()) {
        (date, time) if !time.is_empty() => format!("P{date}T{time}"),
        (date, _) if date.is_empty() => "PT0S".to_owned(),
        (date, _) => format!("P{date}"),
    }
}

/// `1-2` or `-3 4:05:06`; with a sign on each part, what the standard has no form for.
fn standard(interval: Interval) -> String {
    let signs = [i64::from(interval.months), interval.days.into(), interval.micros].map(i64::signum);
    let [years, months, days, hours, minutes, seconds] = fields(interval).map(|field| field.abs());
    let two_digits = |field: Numeric| format!("{}{field}", if field < Numeric::from(10) { "0" } else { "" });
    let clock = format!("{hours}:{}:{}", two_digits(minutes), two_digits(seconds));
    let minus = if signs.contains(&-1) { "-" } else { "" };
    match signs {
        [0, 0, 0] => "0".to_owned(),
        [_, 0, 0] => format!("{minus}{years}-{months}"),
        [0, 0, _] => format!("{minus}{clock}"),
        [0, day, time] if day * time >= 0 => format!("{minus}{days} {clock}"),
        _ => {
            let [first, second, third] = signs.map(|sign| if sign < 0 { '-' } else { '+' });
            format!("{first}{years}-{months} {second}{days} {third}{clock}")
        }
    }
}
