//! Schedules in the notation of cron, and when they are next due.
//!
//! A schedule matches readings of a zone's clock. Where that clock jumps, it does as cron does:
//!
//! | its hour is | readings that the clock skips | readings that it shows twice |
//! |---|---|---|
//! | `*` or `*/n` | do not happen | match both times, so "every 10 minutes" stays that |
//! | anything else | match once, as the clock jumps | match the first time, so "each night at 2:30" stays that |

#[cfg(test)]
mod tests;

use weir_types::{Date, TimeZone, Timestamp};

const MICROS: i64 = 1_000_000;
const DAY: i64 = 86_400;
/// The 29th of February falls on each weekday within 40 years.
const SEARCHED_DAYS: i64 = 41 * 366;

const WORDS: [(&str, &str); 7] = [
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
    ("@monthly", "0 0 1 * *"),
    ("@weekly", "0 0 * * 0"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@hourly", "0 * * * *"),
];

#[rustfmt::skip]
const MONTHS: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];

pub struct Schedule {
    seconds: Field,
    minutes: Field,
    hours: Field,
    days: Field,
    months: Field,
    weekdays: Field,
}

#[derive(Clone, Copy)]
struct Field {
    /// A bit for each value that matches.
    bits: u64,
    /// Whether it starts with a star.
    is_open: bool,
}

impl Schedule {
    /// Five fields, or six with the seconds first. The error is a sentence on what is wrong.
    pub fn parse(text: &str) -> Result<Schedule, String> {
        let text = text.trim().to_ascii_lowercase();
        let text = WORDS.iter().find(|(word, _)| *word == text).map_or(&*text, |(_, fields)| fields);
        let (second, [minute, hour, day, month, weekday]) = match Vec::from_iter(text.split_whitespace().take(7))[..] {
            [minute, hour, day, month, weekday] => ("0", [minute, hour, day, month, weekday]),
            [second, minute, hour, day, month, weekday] => (second, [minute, hour, day, month, weekday]),
            [word] if word.starts_with('@') => {
                return Err(format!("The words are: {}.", WORDS.map(|(word, _)| word).join(", ")));
            }
            _ => return Err("A schedule has five fields, or six with the seconds first.".to_owned()),
        };
        let mut schedule = Schedule {
            seconds: Field::parse(second, "second", (0, 59), &[])?,
            minutes: Field::parse(minute, "minute", (0, 59), &[])?,
            hours: Field::parse(hour, "hour", (0, 23), &[])?,
            days: Field::parse(day, "day", (1, 31), &[])?,
            months: Field::parse(month, "month", (1, 12), &MONTHS)?,
            weekdays: Field::parse(weekday, "weekday", (0, 7), &WEEKDAYS)?,
        };
        // Sunday is both 0 and 7.
        schedule.weekdays.bits |= schedule.weekdays.bits >> 7;
        schedule.reading_from(0).map(|_| schedule).ok_or_else(|| "No year has such a day.".to_owned())
    }

    pub fn next_after(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let offset_at = |second: i64| i64::from(zone.offset_at(Timestamp(second.saturating_mul(MICROS))));
        let mut from = time.0.div_euclid(MICROS) + 1;
        // Each turn covers a stretch of time in which the clock does not jump.
        let due = loop {
            let (before, offset) = (offset_at(from - 1), offset_at(from));
            let has_jumped_over = || self.reading_from(from + before).is_some_and(|reading| reading < from + offset);
            if !self.hours.is_open && before < offset && has_jumped_over() {
                break from;
            }
            let reading = self.reading_from(from + offset)?;
            let (due, earlier) = (reading - offset, offset_at(reading - offset - DAY));
            let is_repeat = earlier > offset && offset_at(reading - earlier) == earlier;
            match first_jump(from, due, offset_at) {
                Some(jump) => from = jump,
                None if is_repeat && !self.hours.is_open => from = due + 1,
                None => break due,
            }
        };
        due.checked_mul(MICROS).map(Timestamp)
    }

    /// The first reading of the clock that matches, at or after this one. Both are in seconds.
    fn reading_from(&self, reading: i64) -> Option<i64> {
        let today = reading.div_euclid(DAY);
        let mut days = (today..today + SEARCHED_DAYS).filter(|day| self.has_day(Date(*day as i32)));
        days.find_map(|day| Some(day * DAY + self.time_from((reading - day * DAY).max(0))?))
    }

    fn has_day(&self, date: Date) -> bool {
        let (_, month, day) = date.civil();
        let (by_day, by_weekday) = (self.days.has(day), self.weekdays.has(date.weekday()));
        // If both are given, either will do.
        self.months.has(month)
            && if self.days.is_open || self.weekdays.is_open { by_day && by_weekday } else { by_day || by_weekday }
    }

    /// Likewise within a day.
    fn time_from(&self, least: i64) -> Option<i64> {
        let hours = self.hours.values().map(|hour| hour * 3600).filter(|hour| hour + 3600 > least);
        let minutes = hours.flat_map(|hour| self.minutes.values().map(move |minute| hour + minute * 60));
        let minutes = minutes.filter(|minute| minute + 60 > least);
        minutes.flat_map(|minute| self.seconds.values().map(move |second| minute + second)).find(|time| *time >= least)
    }
}

impl Field {
    /// A list of `*`, `a` or `a-b`, each perhaps with `/step`. `names` start at the least value.
    fn parse(text: &str, noun: &str, (least, most): (u32, u32), names: &[&str]) -> Result<Field, String> {
        let value = |word: &str| {
            let named = names.iter().position(|name| *name == word || name[..3] == *word).map(|at| least + at as u32);
            let number = named.or(word.parse().ok()).filter(|number| (least..=most).contains(number));
            number.ok_or_else(|| format!("\"{word}\" is not a valid {noun}, which is from {least} to {most}."))
        };
        let mut bits = 0;
        for part in text.split(',') {
            let (range, step) = part.split_once('/').map_or((part, None), |(range, step)| (range, Some(step)));
            let (first, last) = match range.split_once('-') {
                None if range == "*" => (least, most),
                None => (value(range)?, if step.is_some() { most } else { value(range)? }),
                Some((first, "sun" | "sunday")) if names == WEEKDAYS && value(first)? > 0 => (value(first)?, most),
                Some((first, last)) => (value(first)?, value(last)?),
            };
            if first > last {
                return Err(format!("The range \"{range}\" runs backwards."));
            }
            let step = step.map_or(Some(1), |step| step.parse().ok()).filter(|step| (1..=most + 1).contains(step));
            let step = step.ok_or_else(|| format!("The step of \"{part}\" must be from 1 to {}.", most + 1))?;
            (first..=last).step_by(step as usize).for_each(|value| bits |= 1 << value);
        }
        Ok(Field { bits, is_open: text.starts_with('*') })
    }

    fn has(self, value: u32) -> bool {
        self.bits >> value & 1 == 1
    }

    fn values(self) -> impl Iterator<Item = i64> {
        (0..60).filter(move |value| self.has(*value)).map(i64::from)
    }
}

/// The first second after `from`, up to `to`, that has another offset. No zone changes and changes back within a day.
fn first_jump(from: i64, to: i64, offset_at: impl Fn(i64) -> i64) -> Option<i64> {
    let offset = offset_at(from);
    let mut days = (from..to).step_by(DAY as usize).map(|start| (start, to.min(start + DAY)));
    let (mut same, mut other) = days.find(|(_, end)| offset_at(*end) != offset)?;
    while other - same > 1 {
        let middle = same + (other - same) / 2;
        *(if offset_at(middle) == offset { &mut same } else { &mut other }) = middle;
    }
    Some(other)
}
