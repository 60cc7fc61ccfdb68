//! Reading a date and time in any of the shapes that PostgreSQL accepts.
//!
//! Tokens are read left to right, and each fills fields that must still be empty. What a bare number means depends on
//! which fields are full: in `Jan 8 1999` the 8 follows a month and so is the day, and in `1999 Jan 8` the first number
//! is the year because it has more than two digits.

use super::date::day_number;
use super::style::Order;
use super::token::{Fault, Kind, Reading, Token, fraction, fraction_micros, split_integer, tokenize};
use super::{MICROS_PER_DAY, abbreviation, days_in_month};
use crate::{Date, Locale, Time, TimeZone, Timestamp};

/// What a text says, with no check of the type's range.
pub(super) enum Moment {
    /// Days since 1970, the time on that day, and the zone if one is named.
    Civil(i64, Time, Option<Zone>),
    /// `epoch` or an infinity.
    Constant(Timestamp),
}

pub(super) enum Zone {
    /// Seconds east of Greenwich.
    Offset(i32),
    Named(TimeZone),
}

const YEAR: u16 = 1;
const MONTH: u16 = 1 << 1;
const DAY: u16 = 1 << 2;
const DATE: u16 = YEAR | MONTH | DAY;
const TIME: u16 = 1 << 3;
const ZONE: u16 = 1 << 4;
const MERIDIEM: u16 = 1 << 5;
const ERA: u16 = 1 << 6;
const WEEKDAY: u16 = 1 << 7;
const CONSTANT: u16 = 1 << 8;
const SUMMER: u16 = 1 << 9;

#[derive(Clone, Copy, PartialEq)]
enum Keyword {
    Month(i64),
    Weekday,
    /// The hours to add.
    Meridiem(i64),
    Era {
        before_christ: bool,
    },
    Now,
    /// So many days from today.
    Today(i32),
    Midnight,
    Constant(Timestamp),
    /// `T`: a time follows.
    TimeMark,
    /// `J`: a Julian day follows.
    JulianMark,
    /// `Y`, `M`, `D`, `H`, `MM` or `S`: that field follows.
    Label(u8),
    /// `DST`: an hour ahead of the zone.
    Summer,
    Filler,
}

#[derive(Default)]
struct Fields {
    time_only: bool,
    order: Order,
    filled: u16,
    year: i64,
    month: i64,
    day: i64,
    day_of_year: Option<i64>,
    /// The date, where it is given whole and not by its fields.
    days: Option<i64>,
    clock: Reading,
    zone: Option<Zone>,
    meridiem: Option<i64>,
    constant: Option<Timestamp>,
    mark: Option<Keyword>,
    before_christ: bool,
    two_digit_year: bool,
    named_month: bool,
}

/// With `time_only` the time is required and the date is optional; without, the reverse.
pub(super) fn read(text: &str, time_only: bool, locale: &Locale) -> Result<Moment, Fault> {
    let tokens = tokenize(text, |word| keyword(word).is_some())?;
    let mut fields = Fields { time_only, order: locale.style.order, ..Fields::default() };
    for (index, Token { kind, text }) in tokens.iter().enumerate() {
        let date_may_follow = !time_only || (index == 0 && tokens.get(1).is_some_and(|next| next.kind == Kind::Clock));
        match (kind, fields.mark.take()) {
            (Kind::Number, Some(Keyword::JulianMark)) => fields.julian_day(text),
            (Kind::Number, Some(Keyword::Label(label))) => fields.labelled(label, text),
            (Kind::Number, Some(Keyword::TimeMark)) => fields.packed_time(text),
            (Kind::Joined, Some(Keyword::TimeMark)) if text.starts_with(char::is_numeric) => fields.time_or_zone(text),
            (Kind::Clock, None | Some(Keyword::TimeMark)) => fields.set_time(Reading::parse(text)?),
            (_, Some(_)) => Err(Fault::Syntax),
            (Kind::Number, None) => fields.number(text),
            (Kind::Joined, None) if date_may_follow && !fields.has(MONTH | DAY) => fields.joined_date(text),
            (Kind::Joined, None) => fields.time_or_zone(text),
            (Kind::Signed, None) => fields.set_zone(Zone::Offset(offset(text)?)),
            (Kind::Word, None) => fields.word(text, locale),
        }?;
    }
    fields.finish()
}

impl Fields {
    fn has(&self, fields: u16) -> bool {
        self.filled & fields == fields
    }

    fn fill(&mut self, fields: u16) -> Result<(), Fault> {
        let clash = self.filled & fields != 0;
        self.filled |= fields;
        if clash { Err(Fault::Syntax) } else { Ok(()) }
    }

    fn set_time(&mut self, clock: Reading) -> Result<(), Fault> {
        self.clock = clock;
        self.fill(TIME)
    }

    fn set_zone(&mut self, zone: Zone) -> Result<(), Fault> {
        self.zone = Some(zone);
        self.fill(ZONE)
    }

    fn set_days(&mut self, days: i64) -> Result<(), Fault> {
        self.days = Some(days);
        self.fill(DATE)
    }

    fn set_time_of_day(&mut self, time: Time) -> Result<(), Fault> {
        let [hours, minutes, seconds, micros] = <[u32; 4]>::from(time.hms()).map(i64::from);
        self.set_time(Reading { hours, minutes, seconds, micros })
    }

    fn number(&mut self, text: &str) -> Result<(), Fault> {
        match text.find('.') {
            _ if self.time_only || self.has(DATE) => self.packed_time(text),
            Some(_) if self.filled & DATE == 0 => self.joined_date(text),
            Some(_) => self.packed_time(text),
            None if text.len() >= 6 && (self.filled & DATE == 0 || !self.has(TIME)) => self.packed_date(text),
            None => self.date_field(text),
        }
    }

    /// One number of a date, which goes to the next empty field.
    fn date_field(&mut self, text: &str) -> Result<(), Fault> {
        let value = i64::from(text.parse::<i32>().map_err(|_| Fault::Field)?);
        let long = text.len() > 2;
        let field = match self.filled & DATE {
            YEAR if text.len() == 3 && (1..=366).contains(&value) => {
                self.day_of_year = Some(value);
                return self.fill(MONTH | DAY);
            }
            0 if long || self.order == Order::Year => YEAR,
            0 if self.order == Order::Day => DAY,
            MONTH if (long || self.order == Order::Year) && self.named_month => YEAR,
            // In `08-Jan-1999`, what has been taken for the year is the day.
            given if given == YEAR | MONTH && long && self.named_month && self.two_digit_year => {
                (self.day, self.year, self.two_digit_year) = (self.year, value, false);
                return self.fill(DAY);
            }
            0 | YEAR | DAY => MONTH,
            _ if self.has(DATE) => return Err(Fault::Syntax),
            _ if self.has(MONTH | DAY) => YEAR,
            _ => DAY,
        };
        match field {
            YEAR => (self.year, self.two_digit_year) = (value, !long),
            MONTH => self.month = value,
            _ => self.day = value,
        }
        self.fill(field)
    }

    /// `2024-01-31`, `1/31/24` or `31-jan-2024`. A month's name counts first, wherever it stands.
    fn joined_date(&mut self, text: &str) -> Result<(), Fault> {
        let same_run = |a: &u8, b: &u8| {
            (a.is_ascii_digit(), a.is_ascii_alphabetic()) == (b.is_ascii_digit(), b.is_ascii_alphabetic())
        };
        let runs = || text.as_bytes().chunk_by(same_run).filter_map(|run| str::from_utf8(run).ok());
        for name in runs().filter(|run| run.starts_with(char::is_alphabetic)) {
            let Some(Keyword::Month(month)) = keyword(name) else { return Err(Fault::Syntax) };
            (self.month, self.named_month) = (month, true);
            self.fill(MONTH)?;
        }
        runs().filter(|run| run.starts_with(char::is_numeric)).try_for_each(|number| self.date_field(number))?;
        if self.filled & !ZONE == DATE { Ok(()) } else { Err(Fault::Syntax) }
    }

    /// `20240131` or `240131`: six digits or more.
    fn packed_date(&mut self, text: &str) -> Result<(), Fault> {
        let (value, _) = split_integer(text)?;
        (self.year, self.month, self.day) = (value / 10_000, value / 100 % 100, value % 100);
        self.two_digit_year = text.len() == 6;
        self.fill(DATE)
    }

    /// `1230` or `123005.25`.
    fn packed_time(&mut self, text: &str) -> Result<(), Fault> {
        let (value, rest) = split_integer(text)?;
        let value = match text.len() - rest.len() {
            4 => value * 100,
            6 => value,
            _ => return Err(Fault::Syntax),
        };
        let micros = fraction_micros(rest)?;
        self.set_time(Reading { hours: value / 10_000, minutes: value / 100 % 100, seconds: value % 100, micros })
    }

    /// `123005-08` or `europe/paris`.
    fn time_or_zone(&mut self, text: &str) -> Result<(), Fault> {
        if !text.starts_with(char::is_numeric) {
            return self.set_zone(Zone::Named(TimeZone::named(text).ok_or_else(|| Fault::Zone(text.into()))?));
        }
        let (time, zone) = text.split_at(text.find('-').filter(|_| !self.has(TIME)).ok_or(Fault::Syntax)?);
        self.set_zone(Zone::Offset(offset(zone)?))?;
        self.packed_time(time)
    }

    /// The `2024` of `y2024m01d31`. After the month and the hour, `m` is the minute.
    fn labelled(&mut self, label: u8, text: &str) -> Result<(), Fault> {
        let (value, rest) = split_integer(text)?;
        let value = i64::from(i32::try_from(value).map_err(|_| Fault::Field)?);
        let (field, flag) = match label {
            _ if !rest.is_empty() && label != b's' => return Err(Fault::Syntax),
            b'y' => (&mut self.year, YEAR),
            b'm' if !self.has(MONTH | TIME) => (&mut self.month, MONTH),
            b'd' => (&mut self.day, DAY),
            b'h' => (&mut self.clock.hours, TIME),
            b's' => {
                self.clock.micros = fraction_micros(rest)?;
                (&mut self.clock.seconds, 0)
            }
            _ => (&mut self.clock.minutes, 0),
        };
        *field = value;
        self.fill(flag)
    }

    fn julian_day(&mut self, text: &str) -> Result<(), Fault> {
        let (day, rest) = split_integer(text)?;
        self.set_days(i64::from(i32::try_from(day).map_err(|_| Fault::Field)?) - Date(0).julian_day())?;
        if rest.is_empty() {
            return Ok(());
        }
        self.set_time_of_day(Time((fraction(rest)? * MICROS_PER_DAY as f64) as i64))
    }

    fn word(&mut self, word: &str, locale: &Locale) -> Result<(), Fault> {
        if let Some(offset) = abbreviation::offset(word) {
            return self.set_zone(Zone::Offset(offset));
        }
        if let Some(zone) = TimeZone::abbreviated(word) {
            let is_today = self.time_only && !self.has(DATE);
            return self.set_zone(if is_today { Zone::Offset(zone.offset_at(locale.now)) } else { Zone::Named(zone) });
        }
        match keyword(word) {
            Some(Keyword::Month(_) | Keyword::Weekday | Keyword::Today(_) | Keyword::Constant(_)) if self.time_only => {
                Err(Fault::Syntax)
            }
            Some(keyword) => self.keyword(keyword, locale),
            None => self.set_zone(Zone::Named(TimeZone::named(word).ok_or(Fault::Syntax)?)),
        }
    }

    fn keyword(&mut self, keyword: Keyword, locale: &Locale) -> Result<(), Fault> {
        let now = || locale.zone.wall_clock(locale.now);
        match keyword {
            Keyword::Month(month) => return self.month_name(month),
            Keyword::Weekday => return self.fill(WEEKDAY),
            Keyword::Meridiem(hours) => self.meridiem = self.fill(MERIDIEM).map(|()| Some(hours))?,
            Keyword::Era { before_christ } => self.before_christ = self.fill(ERA).map(|()| before_christ)?,
            Keyword::Constant(constant) => self.constant = self.fill(CONSTANT).map(|()| Some(constant))?,
            Keyword::Today(days) => self.set_days(i64::from(now().date().0) + i64::from(days))?,
            Keyword::Now => {
                self.set_days(now().date().0.into())?;
                self.set_time_of_day(now().time())?;
                self.set_zone(Zone::Offset(locale.zone.offset_at(locale.now)))?;
            }
            Keyword::Midnight => self.set_time(Reading::default()).and(self.set_zone(Zone::Offset(0)))?,
            Keyword::TimeMark if !self.time_only && !self.has(DATE) => return Err(Fault::Syntax),
            Keyword::TimeMark | Keyword::JulianMark | Keyword::Label(_) => self.mark = Some(keyword),
            Keyword::Summer => {
                let Some(Zone::Offset(offset)) = &mut self.zone else { return Err(Fault::Syntax) };
                *offset += 3600;
                return self.fill(SUMMER);
            }
            Keyword::Filler => {}
        }
        Ok(())
    }

    /// In `8 Jan` the number has been taken for the month, and becomes the day.
    fn month_name(&mut self, month: i64) -> Result<(), Fault> {
        let was_day = self.filled & (MONTH | DAY) == MONTH && !self.named_month && (1..=31).contains(&self.month);
        if was_day {
            self.day = self.month;
        }
        (self.month, self.named_month) = (month, true);
        self.fill(if was_day { DAY } else { MONTH })
    }

    fn finish(self) -> Result<Moment, Fault> {
        let (time, days) = (self.time()?, self.date()?);
        match (self.constant, days) {
            _ if self.mark.is_some() || (self.time_only && !self.has(TIME)) => Err(Fault::Syntax),
            _ if self.time_only && self.filled & DATE != 0 && !self.has(DATE) => Err(Fault::Syntax),
            (Some(constant), _) => Ok(Moment::Constant(constant)),
            (None, Some(days)) => Ok(Moment::Civil(days, time, self.zone)),
            // Without a date, a zone with summer time has no one offset.
            (None, None) if self.time_only && !matches!(&self.zone, Some(Zone::Named(zone)) if !zone.is_fixed()) => {
                Ok(Moment::Civil(0, time, self.zone))
            }
            (None, None) => Err(Fault::Syntax),
        }
    }

    fn time(&self) -> Result<Time, Fault> {
        let Reading { hours, minutes, seconds, micros } = self.clock;
        let hours = match self.meridiem {
            Some(_) if hours > 12 => return Err(Fault::Field),
            Some(added) => hours % 12 + added,
            None => hours.min(25),
        };
        Time::from_hms(hours as u32, minutes as u32, seconds as u32, micros as u32).ok_or(Fault::Field)
    }

    /// Checks the fields that are there, and gives the days since 1970 if all are.
    fn date(&self) -> Result<Option<i64>, Fault> {
        if self.days.is_some() {
            return Ok(self.days);
        }
        let year = match i32::try_from(self.year).map_err(|_| Fault::Field)? {
            year if self.two_digit_year && !self.before_christ => year + if year < 70 { 2000 } else { 1900 },
            0 if self.has(YEAR) => return Err(Fault::Field),
            year if self.before_christ => 1 - year,
            year => year,
        };
        if let Some(day) = self.day_of_year {
            return Ok(Some(day_number(year.into(), 1, 1) + day - 1));
        }
        if (self.has(MONTH) && !(1..=12).contains(&self.month)) || (self.has(DAY) && !(1..=31).contains(&self.day)) {
            return Err(Fault::MonthOrDay);
        }
        let (month, day) = (self.month as u32, self.day as u32);
        if self.has(DATE) && day > days_in_month(year, month) {
            return Err(Fault::Field);
        }
        Ok(self.has(DATE).then(|| day_number(year.into(), month, day)))
    }
}

/// `+2`, `-0330` or `+05:45:30`, as seconds east of Greenwich.
fn offset(text: &str) -> Result<i32, Fault> {
    let mut parts = [0; 3];
    let (mut count, mut rest) = (0, text);
    while count == 0 || (count < parts.len() && rest.starts_with(':')) {
        (parts[count], rest) = split_integer(&rest[1..]).map_err(|_| Fault::Offset)?;
        count += 1;
    }
    let packed = count == 1 && rest.is_empty() && text.len() > 3;
    let [hours, minutes, seconds] = if packed { [parts[0] / 100, parts[0] % 100, 0] } else { parts };
    if hours > 15 || minutes > 59 || seconds > 59 {
        return Err(Fault::Offset);
    }
    let size = ((hours * 60 + minutes) * 60 + seconds) as i32;
    rest.is_empty().then_some(if text.starts_with('-') { -size } else { size }).ok_or(Fault::Syntax)
}

fn keyword(word: &str) -> Option<Keyword> {
    Some(match word {
        "jan" | "january" => Keyword::Month(1),
        "feb" | "february" => Keyword::Month(2),
        "mar" | "march" => Keyword::Month(3),
        "apr" | "april" => Keyword::Month(4),
        "may" => Keyword::Month(5),
        "jun" | "june" => Keyword::Month(6),
        "jul" | "july" => Keyword::Month(7),
        "aug" | "august" => Keyword::Month(8),
        "sep" | "sept" | "september" => Keyword::Month(9),
        "oct" | "october" => Keyword::Month(10),
        "nov" | "november" => Keyword::Month(11),
        "dec" | "december" => Keyword::Month(12),
        "sun" | "sunday" | "mon" | "monday" | "tue" | "tues" | "tuesday" | "wed" | "weds" | "wednesday" | "thu"
        | "thur" | "thurs" | "thursday" | "fri" | "friday" | "sat" | "saturday" => Keyword::Weekday,
        "am" => Keyword::Meridiem(0),
        "pm" => Keyword::Meridiem(12),
        "ad" | "bc" => Keyword::Era { before_christ: word == "bc" },
        "now" => Keyword::Now,
        "yesterday" => Keyword::Today(-1),
        "today" => Keyword::Today(0),
        "tomorrow" => Keyword::Today(1),
        "allballs" => Keyword::Midnight,
        "epoch" => Keyword::Constant(Timestamp(0)),
        "infinity" => Keyword::Constant(Timestamp::INFINITY),
        "-infinity" => Keyword::Constant(Timestamp::NEG_INFINITY),
        "t" => Keyword::TimeMark,
        "j" | "jd" | "julian" => Keyword::JulianMark,
        "y" | "m" | "d" | "h" | "s" => Keyword::Label(word.as_bytes()[0]),
        "mm" => Keyword::Label(b'n'),
        "dst" => Keyword::Summer,
        "at" | "on" => Keyword::Filler,
        _ => return None,
    })
}
