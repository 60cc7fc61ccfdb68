//! Dates: in digits, with the name of a month, or with the characters for year, month and day.
//!
//! A date that lacks its day or its year is normalized as ISO 8601 has it: `2026-03`, `--03-14`.

use super::{Meaning, Reader, Reading, Word};
use crate::Kind;
use crate::pieces::{Class, Gap, key};

/// From here on a year of two digits is in the twentieth century, as in PostgreSQL.
const PIVOT: i32 = 70;
const BUDDHIST_ERA: i32 = 543;

#[derive(Clone, Copy, Default, PartialEq)]
struct Date {
    year: Option<i32>,
    /// 0 for a month of another calendar.
    month: Option<u32>,
    day: Option<u32>,
    /// Where a range of days ends.
    last_day: Option<u32>,
    is_ambiguous: bool,
}

impl Reader<'_> {
    pub(super) fn date(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let after_weekday = self.role(start, "weekday").map(|end| text.skip(text.skip(end, "."), ","));
        let after_weekday = after_weekday.filter(|at| text.is_on_the_line(*at)).and_then(|at| self.bare_date(at));
        let (date, end) = after_weekday.filter(|(date, _)| date.day.is_some()).or_else(|| self.bare_date(start))?;
        Some(Reading { kind: Kind::Date, pieces: start..end, normalized: date.iso() })
    }

    fn bare_date(&self, at: usize) -> Option<(Date, usize)> {
        let forms = [Self::in_three_numbers, Self::with_marks, Self::day_first, Self::month_first, Self::year_first];
        forms.iter().find_map(|form| form(self, at)).filter(|(date, _)| date.exists())
    }

    /// `2026-03-14`, `3/14/26`, `14. 3. 2026`, and also `03/2026`.
    fn in_three_numbers(&self, at: usize) -> Option<(Date, usize)> {
        let text = self.text;
        let (first, second) = (text.integer(at, 1..=4)?, text.integer(at + 2, 1..=4)?);
        let Class::Sign(sign @ ('/' | '-' | '.')) = text.class(at + 1) else { return None };
        let (sign, lengths) = (sign.to_string(), [0, 2, 4].map(|offset| text.length(at + offset)));
        let is_spaced = sign == "." && text.gap(at + 2) == Gap::Space && lengths.contains(&4);
        let is_linked =
            |at: usize| text.is_link(at, &sign) || (is_spaced && text.is_sign(at, ".") && text.is_joined(at));
        if !is_linked(at + 1) {
            return None;
        }
        let Some(third) = text.integer(at + 4, 1..=4).filter(|_| is_linked(at + 3)) else {
            let is_month = sign == "/" && lengths[..2] == [2, 4] && (1900..2100).contains(&second) && first > 0;
            let date = Date { year: Some(second as i32), month: Some(first), ..Date::default() };
            return (is_month && !self.has_more_digits(at + 3, "/-.")).then_some((date, at + 3));
        };
        // Only another whole date may hang on it, as the end of a range.
        let starts_range = text.is_sign(at + 7, &sign) && text.is_sign(at + 9, &sign);
        if (self.has_more_digits(at + 5, "/-.") && !starts_range) || self.role_before(at, "code").is_some() {
            return None;
        }
        let of =
            |year: i32, month, day| Date { year: Some(year), month: Some(month), day: Some(day), ..Date::default() };
        let (order, year) = (if self.spoken.is_sure { self.locale.order } else { "" }, full_year(third, lengths[2]));
        let (by_day, by_month) = (of(year, second, first), of(year, first, second));
        let mut date = match lengths {
            [4, 1 | 2, 1 | 2] => of(first as i32, second, third),
            [2, 2, 2] if order == "ymd" => of(full_year(first, 2), second, third),
            // Without its zeros, `1.2.10` is a version.
            [1 | 2, 1 | 2, 2] if sign != "/" && (lengths != [2; 3] || (sign == "." && self.spoken.is("en"))) => {
                return None;
            }
            [1 | 2, 1 | 2, 2 | 4] if first > 12 || second > 12 || first == second => {
                if second > 12 {
                    by_month
                } else {
                    by_day
                }
            }
            [1 | 2, 1 | 2, 2 | 4] => Date { is_ambiguous: order != "dmy" && (sign != "." || order == "mdy"), ..by_day },
            _ => return None,
        };
        date.year = date.year.map(|year| if self.spoken.is("th") && year > 2400 { year - BUDDHIST_ERA } else { year });
        // The Persian and Islamic calendars are now in these years.
        date.is_ambiguous |= date.year < Some(1500);
        let is_likely = (1300..2200).contains(&date.year?) && date.month != Some(0);
        is_likely.then(|| (date, self.role(at + 5, "year-after").unwrap_or(at + 5)))
    }

    /// `2026年3月14日`, `令和8年3月`, `二〇二六年`, `3월 14일`.
    fn with_marks(&self, start: usize) -> Option<(Date, usize)> {
        let text = self.text;
        let marked = |found: Option<(u32, usize)>, marks: &str| {
            let (number, end) = found.filter(|(_, end)| text.is_glyph(*end, marks) && text.is_on_the_line(*end))?;
            (!text.is_glyph(end + 1, "間间代간대")).then_some((number, end + 1))
        };
        let year = match self.era(start) {
            Some(era) => {
                let number =
                    if text.is_glyph(era.end, "元") { Some((1, era.end + 1)) } else { self.small_number(era.end) };
                let number = number.or_else(|| Some((text.integer(era.end, 3..=3)?, era.end + 1)));
                marked(number, "年").map(|(year, end)| (year as i32 + era.value, end))
            }
            None => marked(self.four_digits(start), "年년").map(|(year, end)| (year as i32, end)),
        };
        let at = year.map_or(start, |(_, end)| end);
        let month = marked(self.small_number(at), "月월").filter(|(month, _)| *month > 0);
        let day = month.and_then(|(_, at)| marked(self.small_number(at), "日号號일"));
        let end = day.or(month).map(|(_, end)| end).or(year.map(|(_, end)| end))?;
        let (month, day) = (month.map(|(month, _)| month), day.map(|(day, _)| day));
        Some((Date { year: year.map(|(year, _)| year), month, day, ..Date::default() }, end))
    }

    /// `14 March 2026`, `the 3rd of May`, `14.-16. März`, `14-Mar-26`, `ngày 14 tháng 3 năm 2026`.
    fn day_first(&self, start: usize) -> Option<(Date, usize)> {
        let text = self.text;
        let first = self.role(start, "day-before").unwrap_or(start);
        let (day, last_day, after) = self.days(first, true)?;
        let is_coded = text.is_link(after, "-/") || (text.is_joined(after) && text.is_latin(after));
        let at = if is_coded { text.skip(after, "-/") } else { self.then(after, "of").unwrap_or(after) };
        let month = self.month(at, 3).filter(|_| text.gap(at) < Gap::Paragraph)?;
        let short_year = || {
            let at = text.skip(month.end, "-/");
            Some((full_year(text.integer(at, 2..=2).filter(|_| is_coded && text.is_joined(at))?, 2), at + 1))
        };
        let year = self.year_after(at, &month).or_else(short_year);
        let is_new_sentence = text.is_sign(at - 1, ".") && self.spoken.is("en");
        if year.is_none() && (is_new_sentence || !self.is_surely_month(at, at > first + 1 && last_day.is_none())) {
            return None;
        }
        let date = Date { month: Some(month.value), day: Some(day), last_day, ..Date::default() };
        Some((Date { year: year.map(|it| it.0), ..date }, year.map_or(self.with_dot(at, month.end), |it| it.1)))
    }

    /// `March 14th, 2026`, `Mar. 14-16`, `marzo de 2026`, `in March`.
    fn month_first(&self, start: usize) -> Option<(Date, usize)> {
        let text = self.text;
        let month = self.month(start, 3)?;
        let date = Date { month: Some(month.value), ..Date::default() };
        let at = if month.is_short || text.length(start) == 3 { text.skip(month.end, ".") } else { month.end };
        let at = at + usize::from(text.is_link(at, "-"));
        let days = self.days(at, false).filter(|(.., end)| !self.has_more_digits(*end, ":."));
        if let Some((day, last_day, end)) = days.filter(|_| text.gap(at) < Gap::Paragraph) {
            let year = self.year_after(start, &Word { end, is_short: false, ..month });
            let is_count = self.has_more_digits(end, ",") || self.amount(at).is_some();
            if year.is_some() || (!is_count && self.is_surely_month(start, end > at + 1 && last_day.is_none())) {
                let date = Date { year: year.map(|it| it.0), day: Some(day), last_day, ..date };
                return Some((date, year.map_or(end, |it| it.1)));
            }
        }
        if let Some((year, end)) = self.year_after(start, &month).filter(|_| self.month(start, 4).is_some()) {
            return Some((Date { year: Some(year), ..date }, end));
        }
        let is_name = text.is_capitalized(month.end) && text.length(month.end) > 1 && text.is_on_the_line(month.end);
        let is_alone =
            !month.is_short && !is_name && !text.is_link(month.end, "'") && self.is_surely_month(start, false);
        (is_alone && self.role_before(start, "during").is_some()).then_some((date, month.end))
    }

    /// `2026. március 14.`, `2026 г.`, `năm 2026`, `since 1999`.
    fn year_first(&self, start: usize) -> Option<(Date, usize)> {
        let text = self.text;
        let (year, end) = self.year(start)?;
        let (date, at) = (Date { year: Some(year), ..Date::default() }, text.skip(end, ".-"));
        if let Some(month) = self.month(at, 3).filter(|_| text.is_on_the_line(at)) {
            let at = text.skip(month.end, ".-");
            let day = text.integer(at, 1..=2).filter(|_| text.is_on_the_line(at));
            if self.locale.order == "ymd" || (day.is_some() && !self.spoken.is("en")) || text.is_link(end, "-") {
                return Some((Date { month: Some(month.value), day, ..date }, day.map_or(month.end, |_| at + 1)));
            }
        }
        let is_marked = end > start + 1 || self.role_before(start, "during").is_some() && self.amount(start).is_none();
        let is_more =
            self.has_more_digits(end, ".,:/") || (self.has_more_digits(end, "-") && text.is_link(end + 2, "-"));
        (is_marked && (1700..2100).contains(&year) && !is_more).then_some((date, end))
    }

    /// A day, the last day if it starts a range, and the end.
    fn days(&self, at: usize, takes_dot: bool) -> Option<(u32, Option<u32>, usize)> {
        let text = self.text;
        let day = |at: usize| {
            let (day, suffix) = (text.integer(at, 1..=2)?, at + 1 + usize::from(text.is_link(at + 1, "-")));
            let has_dot = takes_dot && text.is_sign(at + 1, ".") && text.is_joined(at + 1);
            let ordinal = self.word_of(suffix, 0, |meaning| (meaning == Meaning::Role("ordinal")).then_some(()));
            let ordinal = ordinal.filter(|_| text.is_joined(suffix));
            Some((day, ordinal.map_or(at + 1 + usize::from(has_dot), |ordinal| ordinal.end)))
        };
        let (first, end) = day(at)?;
        let last = text.is_sign(end, "-").then(|| day(end + 1)).flatten();
        let last = last.filter(|(last, end)| *last > first && !text.is_link(*end, ":"));
        Some(last.map_or((first, None, end), |(last, end)| (first, Some(last), end)))
    }

    fn month(&self, at: usize, least: usize) -> Option<Word<u32>> {
        self.word_of(at, least, |meaning| if let Meaning::Month(month) = meaning { Some(month) } else { None })
    }

    /// Whether it is one with no year beside it. `2 may fail` and `3 out of 4` are no dates.
    fn is_surely_month(&self, at: usize, is_ordinal: bool) -> bool {
        let text = self.text;
        let is_verb = [key("may"), key("march"), key("mar")].contains(&text.key(at)) && !text.is_capitalized(at);
        let month = self.month(at, if self.spoken.is("en") { 7 } else { 4 });
        month.is_some() && (is_ordinal || !is_verb || !self.spoken.may_be_english())
    }

    /// The year after a month that starts at `start`, or after its day.
    fn year_after(&self, start: usize, month: &Word<u32>) -> Option<(i32, usize)> {
        let text = self.text;
        let at = if month.is_short || text.length(start) == 3 { text.skip(month.end, ".") } else { month.end };
        let at = if text.is_link(at, "-/") { at + 1 } else { text.skip(at, ",") };
        let at = self.then(at, "of").unwrap_or(at);
        if text.is_sign(at, "'") && text.is_joined(at + 1) {
            return Some((full_year(text.integer(at + 1, 2..=2)?, 2), at + 2));
        }
        let (year, end) = self.year(at).filter(|_| text.gap(at) < Gap::Paragraph)?;
        let is_thai = matches!(text.class(start), Class::Glyph(_)) && year > 2400;
        let year = if is_thai { year - BUDDHIST_ERA } else { year };
        ((1000..2200).contains(&year) && !self.has_more_digits(end, ".,")).then_some((year, end))
    }

    /// Four digits, with the words that go with a year.
    fn year(&self, start: usize) -> Option<(i32, usize)> {
        let era = self.era(start);
        let at = era.map_or(start, |era| self.text.skip(era.end, "."));
        let year = self.text.integer(at, 4..=4)? as i32 + era.map_or(0, |era| era.value);
        Some((year, self.then(at + 1, "year-after").unwrap_or(at + 1)))
    }

    fn era(&self, at: usize) -> Option<Word<i32>> {
        self.word(at, |meaning| if let Meaning::Era(offset) = meaning { Some(offset) } else { None })
    }

    fn four_digits(&self, at: usize) -> Option<(u32, usize)> {
        let spelt = || (at..at + 4).try_fold(0, |sum, at| Some(sum * 10 + self.spelt_digit(at)?.value));
        let year = self.text.integer(at, 4..=4).map(|year| (year, at + 1)).or_else(|| Some((spelt()?, at + 4)));
        year.filter(|(year, _)| (1000..2200).contains(year))
    }
}

impl Date {
    fn exists(&self) -> bool {
        let is_leap = self.year.is_none_or(|year| year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
        let days = match self.month {
            Some(13..) => return false,
            // The months of the Persian calendar have other lengths.
            _ if self.is_ambiguous => 31,
            Some(2) => 28 + u32::from(is_leap),
            Some(4 | 6 | 9 | 11) => 30,
            _ => 31,
        };
        self.day.iter().chain(&self.last_day).all(|day| (1..=days).contains(day))
    }

    fn iso(&self) -> Option<String> {
        let with = |day: Option<u32>| {
            let year = self.year.map_or("-".to_owned(), |year| year.to_string());
            self.month.iter().chain(&day).fold(year, |text, part| format!("{text}-{part:02}"))
        };
        let last = self.last_day.map(|day| format!("/{}", with(Some(day))));
        (!self.is_ambiguous && self.month != Some(0)).then(|| with(self.day) + &last.unwrap_or_default())
    }
}

fn full_year(year: u32, digits: usize) -> i32 {
    match year as i32 {
        year if digits > 2 => year,
        year if year < PIVOT => 2000 + year,
        year => 1900 + year,
    }
}
