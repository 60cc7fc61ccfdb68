//! Dates and times. Whether `03/04/2024` is in March or April is left open here, for its column to settle.

use weir_types::{Date, MICROS_PER_SECOND, Time};

use super::Pattern;

/// In English, German, French, Spanish, Italian, Portuguese and Dutch. Three letters or more of a name will do.
const MONTHS: [&str; 12] = [
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Day {
    /// It is a time of day.
    #[default]
    None,
    Known(Date),
    /// What it is in each [`Order`]. It is a date in one at least.
    Either([Option<Date>; 2]),
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Moment {
    pub day: Day,
    pub time: Option<Time>,
    /// Seconds east of Greenwich.
    pub offset: Option<i32>,
    /// Whether it has digits past the microsecond.
    pub is_finer: bool,
    pub has_short_year: bool,
    /// Whether it is as likely something else: `1.2.10`, `10-11-12`, `10:30`.
    pub is_doubtful: bool,
    /// Whether it has been read by the user's pattern.
    pub is_patterned: bool,
}

/// What is left of a text.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a str);

impl Moment {
    /// `text` is trimmed.
    pub fn parse(text: &str, pattern: Option<&Pattern>) -> Option<Moment> {
        if let Some(moment) = pattern.and_then(|pattern| pattern.read(text)) {
            return Some(moment);
        }
        if !(4..=64).contains(&text.len()) || !text.bytes().any(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let (mut moment, mut rest) = (Moment::default(), Scanner(text));
        if matches!(text.as_bytes(), [_, b':', ..] | [_, _, b':', ..]) {
            let has_more_than_minutes = moment.read_time(&mut rest)?;
            moment.is_doubtful = !has_more_than_minutes;
            return rest.0.is_empty().then_some(moment);
        }
        moment.read_day(&mut rest)?;
        if !rest.0.is_empty() {
            (rest.eat('T') || rest.eat(':') || (rest.eat(',') | rest.blanks())).then_some(())?;
            moment.read_time(&mut rest)?;
            rest.blanks();
            moment.offset = if rest.0.is_empty() { None } else { Some(rest.offset()?) };
        }
        rest.0.is_empty().then_some(moment)
    }

    /// `None` if it has no date in this order, or could have two.
    pub fn date(&self, order: Option<Order>) -> Option<Date> {
        match (self.day, order) {
            (Day::None, _) => None,
            (Day::Known(date), _) => Some(date),
            (Day::Either(dates), Some(order)) => dates[order as usize],
            (Day::Either([one, other]), None) => one.or(other).filter(|date| other.is_none_or(|other| other == *date)),
        }
    }

    fn read_day(&mut self, rest: &mut Scanner<'_>) -> Option<()> {
        let mut ahead = *rest;
        if ahead.weekday().is_some() && (ahead.eat(',') | ahead.blanks()) {
            *rest = ahead;
        }
        let Some((first, length)) = rest.number(4) else {
            let (month, _, (day, _)) = (rest.month()?, rest.gap(), rest.number(2)?);
            rest.ordinal();
            rest.gap().then_some(())?;
            self.day = Day::Known(Date::from_civil(self.read_year(rest)?, month, day)?);
            return Some(());
        };
        let mut ahead = *rest;
        (_, _) = (ahead.ordinal(), ahead.gap());
        if let Some(month) = ahead.month() {
            (*rest, _) = (ahead, ());
            rest.gap();
            let (year, day) =
                if length == 4 { (first as i32, rest.number(2)?.0) } else { (self.read_year(rest)?, first) };
            self.day = Day::Known(Date::from_civil(year, month, day).filter(|_| year > 0)?);
            return Some(());
        }
        let separator = ['-', '/', '.', '年'].into_iter().find(|separator| rest.eat(*separator))?;
        let (second, second_length) = rest.number(2)?;
        rest.eat(if separator == '年' { '月' } else { separator }).then_some(())?;
        if length == 4 {
            self.day = Day::Known(Date::from_civil(first as i32, second, rest.number(2)?.0).filter(|_| first > 0)?);
            self.is_doubtful = separator == '.' && second_length == 1;
            return (separator != '年' || rest.eat('日')).then_some(());
        }
        let year = self.read_year(rest).filter(|_| length <= 2 && separator != '年')?;
        let is_padded = length == 2 && second_length == 2;
        self.is_doubtful = self.has_short_year && (separator == '-' || (separator == '.' && !is_padded));
        let dates = [Date::from_civil(year, second, first), Date::from_civil(year, first, second)];
        self.day = Day::Either(dates);
        dates[0].or(dates[1]).map(drop)
    }

    fn read_year(&mut self, rest: &mut Scanner<'_>) -> Option<i32> {
        let (year, length) = rest.number(4)?;
        self.has_short_year = length == 2;
        (length == 2 || (length == 4 && year > 0)).then(|| if length == 2 { full_year(year) } else { year as i32 })
    }

    /// Says whether it has seconds, or a half of the day.
    fn read_time(&mut self, rest: &mut Scanner<'_>) -> Option<bool> {
        let (mut hour, _) = rest.number(2)?;
        let minute = rest.eat(':').then(|| rest.pair())??;
        let second = if rest.eat(':') { Some(rest.pair()?) } else { None };
        let has_fraction = second.is_some() && (rest.eat('.') || rest.eat(','));
        let micros = if has_fraction { rest.fraction(&mut self.is_finer)? } else { 0 };
        let mut ahead = *rest;
        ahead.blanks();
        let is_late = ahead.meridiem();
        if let Some(is_late) = is_late {
            (hour, *rest) = (of_half_day(hour, is_late)?, ahead);
        }
        self.time = Some(time_of_day(hour, minute, second.unwrap_or(0), micros)?);
        Some(second.is_some() || is_late.is_some())
    }
}

impl<'a> Scanner<'a> {
    #[inline]
    pub fn eat(&mut self, wanted: char) -> bool {
        self.0.strip_prefix(wanted).map(|rest| self.0 = rest).is_some()
    }

    /// Up to so many digits, and how many they are.
    #[inline]
    pub fn number(&mut self, most: usize) -> Option<(u32, usize)> {
        let digits = self.0.bytes().take(most).take_while(u8::is_ascii_digit);
        let (number, length) =
            digits.fold((0, 0), |(sum, length), digit| (sum * 10 + u32::from(digit - b'0'), length + 1));
        self.0 = &self.0[length..];
        (length > 0).then_some((number, length))
    }

    pub fn blanks(&mut self) -> bool {
        let before = std::mem::take(&mut self.0);
        self.0 = before.trim_start();
        self.0.len() < before.len()
    }

    /// Of a second, in microseconds.
    pub fn fraction(&mut self, is_finer: &mut bool) -> Option<u32> {
        let (micros, length) = self.number(6)?;
        while let Some((more, _)) = self.number(6) {
            *is_finer |= more > 0;
        }
        Some(micros * 10u32.pow(6 - length as u32))
    }

    pub fn month(&mut self) -> Option<u32> {
        let word = self.word()?;
        let names = |list: &&str| list.split(' ').any(|name| name.starts_with(&word));
        let mut months = (1..).zip(&MONTHS).filter(|(_, list)| names(list));
        months.next().filter(|_| months.next().is_none()).map(|(number, _)| number)
    }

    pub fn weekday(&mut self) -> Option<()> {
        let word = self.word()?;
        WEEKDAYS.iter().any(|name| name.starts_with(&word)).then_some(())
    }

    /// Whether it says that the time is after noon.
    pub fn meridiem(&mut self) -> Option<bool> {
        let starts = |word: &&str| self.0.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word));
        let word = ["am", "pm", "a.m.", "p.m."].into_iter().find(starts)?;
        self.0 = &self.0[word.len()..];
        Some(word.starts_with('p'))
    }

    pub fn offset(&mut self) -> Option<i32> {
        let named = ["Z", "UTC", "GMT"].into_iter().find_map(|name| self.0.strip_prefix(name));
        self.0 = named.unwrap_or(self.0);
        let Some(sign) = [('+', 1), ('-', -1)].into_iter().find_map(|(sign, by)| self.eat(sign).then_some(by)) else {
            return named.map(|_| 0);
        };
        let (hours, _) = self.number(2).filter(|(hours, _)| *hours < 16)?;
        let minutes = if self.eat(':') || !self.0.is_empty() { self.pair().filter(|it| *it < 60)? } else { 0 };
        Some(sign * (hours * 3600 + minutes * 60) as i32)
    }

    fn pair(&mut self) -> Option<u32> {
        self.number(2).filter(|(_, length)| *length == 2).map(|(number, _)| number)
    }

    /// Three letters or more, in lower case.
    fn word(&mut self) -> Option<String> {
        let (word, rest) = self.0.split_at(self.0.find(|next: char| !next.is_alphabetic()).unwrap_or(self.0.len()));
        self.0 = rest;
        (word.len() >= 3).then(|| word.to_lowercase())
    }

    fn ordinal(&mut self) {
        self.0 = ["st", "nd", "rd", "th"].into_iter().find_map(|ending| self.0.strip_prefix(ending)).unwrap_or(self.0);
    }

    /// What may stand around the name of a month.
    fn gap(&mut self) -> bool {
        let has_sign = ['-', '/', '.', ','].into_iter().any(|sign| self.eat(sign));
        let has_blank = self.blanks();
        self.0 = self.0.strip_prefix("de ").filter(|_| has_blank).unwrap_or(self.0);
        has_sign || has_blank
    }
}

/// As PostgreSQL has it: the nearest to 2020.
pub(super) fn full_year(short: u32) -> i32 {
    short as i32 + if short < 70 { 2000 } else { 1900 }
}

pub(super) fn of_half_day(hour: u32, is_late: bool) -> Option<u32> {
    (1..=12).contains(&hour).then(|| hour % 12 + if is_late { 12 } else { 0 })
}

pub(super) fn time_of_day(hour: u32, minute: u32, second: u32, micros: u32) -> Option<Time> {
    let seconds = i64::from(hour * 3600 + minute * 60 + second);
    (hour < 24 && minute < 60 && second < 60).then(|| Time(seconds * MICROS_PER_SECOND + i64::from(micros)))
}
