//! Times of day: `14:30`, `3pm`, `14h30`, `14.30 Uhr`, `下午三点半`, `10:30:15Z`.

use super::{Meaning, Reader, Reading, Word};
use crate::Kind;
use crate::pieces::Class;

/// The numbers of a time.
struct Clock {
    hour: u32,
    minute: Option<u32>,
    /// With its fraction.
    second: Option<String>,
    end: usize,
    /// Whether its form alone shows that it is a time.
    is_evident: bool,
}

impl Reader<'_> {
    pub(super) fn time(&self, start: usize) -> Option<Reading> {
        self.range_of_hours(start)
            .or_else(|| self.one_time(start))
            .filter(|_| self.role_before(start, "code").is_none())
    }

    /// `9-11am`, `11:30-1 pm`. It starts in the twelve hours before its end.
    fn range_of_hours(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let first = self.clock(start).filter(|first| text.is_sign(first.end, "-") && (1..=12).contains(&first.hour))?;
        let last = self.clock(first.end + 1).filter(|last| last.second.is_none() && first.second.is_none())?;
        let last_hour = in_period(last.hour, self.period(last.end)?.value).filter(|_| last.hour <= 12)?;
        let Reading { pieces, normalized, .. } = self.one_time(first.end + 1)?;
        let (hour, to) = ((last_hour + 24 - (last_hour + 12 - first.hour) % 12) % 24, normalized?);
        let normalized = Some(format!("{hour:02}:{:02}{}/{to}", first.minute.unwrap_or(0), &to["00:00".len()..]));
        Some(Reading { kind: Kind::Time, pieces: start..pieces.end, normalized })
    }

    fn one_time(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let leading = self.period(start).filter(|period| period.leads && text.is_on_the_line(period.end));
        let at = leading.map_or(start, |period| period.end);
        let Clock { hour, minute, second, mut end, is_evident } = self.clock(at)?;
        // In German, `3 am Montag` is "3 on Monday".
        let is_german = self.spoken.is("de") && !text.is_joined(end) && text.piece(end) == "am";
        let trailing = self.period(end).filter(|_| leading.is_none() && text.is_on_the_line(end) && !is_german);
        let period = leading.or(trailing).and_then(|period| Some((period, in_period(hour, period.value)?)));
        let is_announced = || self.role_before(at, "clock-before").is_some();
        let is_time = is_evident
            || is_announced()
            || period.is_some_and(|(period, _)| {
                let is_latin = trailing.is_some() && ["am", "pm"].contains(&period.value) && !period.is_short;
                is_latin || end > at + 1 || self.role_before(at, "at").is_some()
            })
            || (end > at + 1
                && self.role_before(at, "at").is_some()
                && self.amount(at).is_none_or(|it| it.pieces.end <= end));
        if !is_time || (leading.is_some() && period.is_none()) {
            return None;
        }
        if let Some(trailing) = trailing.filter(|_| period.is_some()) {
            end = self.with_dot(end, trailing.end);
        }
        let (zone, end) = self.zone(end, second.is_some()).unwrap_or((String::new(), end));
        let may_be_either = (1..=12).contains(&hour) && text.digits(at).next() != Some(0) && second.is_none();
        let is_ambiguous = period.is_none() && may_be_either && self.locale.has_twelve_hours;
        let (hour, minute) = (period.map_or(hour, |(_, hour)| hour), minute.unwrap_or(0));
        let second = second.map(|second| format!(":{second}")).unwrap_or_default();
        let normalized = (!is_ambiguous).then(|| format!("{hour:02}:{minute:02}{second}{zone}"));
        Some(Reading { kind: Kind::Time, pieces: start..end, normalized })
    }

    fn clock(&self, at: usize) -> Option<Clock> {
        let text = self.text;
        let (hour, end) = self.small_number(at)?;
        let sixtieths =
            |at: usize, signs: &str| text.integer(at + 1, 2..=2).filter(|it| *it < 60 && text.is_link(at, signs));
        let mut clock = Clock { hour, minute: sixtieths(end, ":."), second: None, end, is_evident: false };
        if clock.minute.is_some() {
            (clock.end, clock.is_evident) = (end + 2, text.is_sign(end, ":"));
            if let Some(second) = sixtieths(end + 2, ":") {
                let fraction = text.integer(end + 5, 1..=9).filter(|_| text.is_link(end + 4, "."));
                let digits = fraction.map(|fraction| format!(".{fraction:00$}", text.length(end + 5)));
                clock.end += if fraction.is_some() { 4 } else { 2 };
                clock.second = Some(format!("{second:02}{}", digits.unwrap_or_default()));
            }
        }
        if self.has_more_digits(clock.end, ":.") {
            return None;
        }
        let sure = self.role(clock.end, "clock");
        if let Some(after) = sure.or_else(|| self.role(clock.end, "hour")).filter(|_| text.is_on_the_line(clock.end)) {
            let minutes = self.minutes(after).filter(|_| clock.minute.is_none());
            // 一時 is also "for a while".
            let is_word = text.class(at) != Class::Digits && after == at + 2;
            clock.is_evident |= (sure.is_some() && !is_word) || minutes.is_some();
            clock.minute = clock.minute.or(minutes.map(|(minute, _)| minute));
            clock.end = minutes.map_or(after, |(_, end)| end);
        }
        (hour < 24 || (hour == 24 && clock.minute.unwrap_or(0) == 0)).then_some(clock)
    }

    /// Those after a word for the hour.
    fn minutes(&self, at: usize) -> Option<(u32, usize)> {
        let text = self.text;
        if let Some(end) = self.role(at, "half") {
            return Some((30, end));
        }
        let (minute, end) = self.small_number(at).filter(|(minute, _)| *minute < 60 && text.is_on_the_line(at))?;
        let is_bare = text.length(at) == 2 && self.amount(at).is_none() && !self.has_more_digits(end, ".,:/");
        self.role(end, "minute").or(is_bare.then_some(end)).map(|end| (minute, end))
    }

    fn period(&self, at: usize) -> Option<Word<&'static str>> {
        self.word(at, |meaning| if let Meaning::Period(period) = meaning { Some(period) } else { None })
    }

    /// Its offset, which is empty if the name stands for several, and its end.
    fn zone(&self, at: usize, has_seconds: bool) -> Option<(String, usize)> {
        let text = self.text;
        let offset = |at: usize| {
            let Class::Sign(sign @ ('+' | '-')) = text.class(at) else { return None };
            let (hours, minutes, end) = match (text.integer(at + 1, 1..=2), text.integer(at + 3, 2..=2)) {
                (Some(hours), Some(minutes)) if text.is_link(at + 2, ":") => (hours, minutes, at + 4),
                (Some(hours), _) => (hours, 0, at + 2),
                _ => text.integer(at + 1, 4..=4).map(|both| (both / 100, both % 100, at + 2))?,
            };
            let is_offset = hours <= 14 && minutes % 15 == 0 && text.is_joined(at + 1) && !text.is_link(end, ":");
            is_offset.then(|| (format!("{sign}{hours:02}:{minutes:02}"), end))
        };
        let named = self.word(at, |meaning| if let Meaning::Zone(offset) = meaning { Some(offset) } else { None });
        match named.filter(|_| text.is_on_the_line(at)) {
            Some(zone) => {
                offset(zone.end).filter(|_| text.is_joined(zone.end)).or(Some((zone.value.to_owned(), zone.end)))
            }
            None => offset(at).filter(|_| has_seconds && text.is_on_the_line(at)),
        }
    }
}

/// The hour from 0 to 23, if there is such an hour in that part of the day.
fn in_period(hour: u32, period: &str) -> Option<u32> {
    match (period, hour) {
        ("am" | "night", 12) => Some(0),
        ("am" | "morning", 0..=12) | ("night", 0..=5) | ("noon", 10..=12) | ("pm" | "later", 12) => Some(hour),
        ("pm" | "later" | "night" | "noon", 1..=11) => Some(hour + 12),
        ("pm" | "later" | "night" | "noon", 13..=23) => Some(hour),
        _ => None,
    }
}
