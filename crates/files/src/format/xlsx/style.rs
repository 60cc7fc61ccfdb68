//! What a cell's number stands for, which only its format tells: a date, a time, a duration or a code.

use std::fmt::Write;

use weir_types::{Date, Time};

use crate::grid::Kind;

const MILLIS_PER_DAY: i64 = 86_400_000;
/// The numbers of 1970-01-01, counted from 1900 and from 1904.
pub(crate) const EPOCH_1900: i64 = 25_569;
const EPOCH_1904: i64 = 24_107;
/// Spreadsheets take 1900 for a leap year, and have this number for its 29 February.
pub(crate) const FALSE_LEAP_DAY: i64 = 60;
/// The day after 9999-12-31, since 1970.
pub(crate) const END_DAY: i64 = 2_932_897;
const LONGEST_CODE: usize = 40;

#[derive(Clone, Default)]
pub(super) enum Style {
    #[default]
    Plain,
    Moment {
        has_day: bool,
        has_clock: bool,
    },
    Duration,
    /// Zeros for digits, perhaps with dashes between, as for a postcode.
    Padded(Box<str>),
}

impl Style {
    /// Those from 27 on are East Asian and Thai.
    pub fn built_in(id: u32) -> Style {
        match id {
            14..=17 | 27..=31 | 34..=36 | 50..=58 | 71..=74 | 81 => Style::Moment { has_day: true, has_clock: false },
            18..=21 | 32 | 33 | 45 | 47 | 75 | 76 | 78 | 80 => Style::Moment { has_day: false, has_clock: true },
            22 | 77 => Style::Moment { has_day: true, has_clock: true },
            46 | 79 => Style::Duration,
            _ => Style::Plain,
        }
    }

    /// By the code's first section, which is for positive numbers.
    pub fn of_code(code: &str) -> Style {
        let code = code.to_ascii_lowercase().replace("general", "#");
        let (mut rest, mut signs, mut shown) = (code.chars(), String::new(), String::new());
        while let Some(next) = rest.next() {
            match next {
                ';' => break,
                '"' => {
                    shown.extend(rest.by_ref().take_while(|it| *it != '"').map(|it| if it == '0' { '?' } else { it }))
                }
                '\\' => shown.extend(rest.next().map(|it| if it == '0' { '?' } else { it })),
                '_' | '*' => _ = rest.next(),
                '[' => {
                    let inside = String::from_iter(rest.by_ref().take_while(|it| *it != ']'));
                    if matches!(&*inside, "h" | "hh" | "m" | "mm" | "s" | "ss") {
                        return Style::Duration;
                    }
                }
                _ => (signs.push(next), shown.push(next)).1,
            }
        }
        let has_clock = signs.contains(['h', 's']);
        let has_day = signs.contains(['y', 'd']) || (signs.contains('m') && !has_clock);
        let is_number = signs.contains(['#', '?']) || signs.starts_with('0');
        let is_padded = shown.starts_with("00") && shown.ends_with('0') && shown.len() <= LONGEST_CODE;
        match () {
            () if (has_day || has_clock) && !is_number => Style::Moment { has_day, has_clock },
            () if is_padded && shown.chars().all(|it| matches!(it, '0' | '-' | ' ')) => Style::Padded(shown.into()),
            () => Style::Plain,
        }
    }

    /// Appends a finite number as what it stands for. One that cannot be that stays a number.
    pub fn write(&self, number: f64, is_1904: bool, out: &mut String) -> Kind {
        let millis = (number * MILLIS_PER_DAY as f64).round() as i64;
        let (days, time) = (millis.div_euclid(MILLIS_PER_DAY), Time(millis.rem_euclid(MILLIS_PER_DAY) * 1000));
        let day = days - if is_1904 { EPOCH_1904 } else { EPOCH_1900 - i64::from(days < FALSE_LEAP_DAY) };
        let (_, kind) = match self {
            Style::Moment { has_day, has_clock: true } if days == 0 && !(*has_day && is_1904) => {
                (write!(out, "{time}"), Kind::Moment)
            }
            Style::Moment { .. } if days >= i64::from(!is_1904) && day < END_DAY => {
                let is_false = days == FALSE_LEAP_DAY && !is_1904;
                _ = if is_false { write!(out, "1900-02-29") } else { write!(out, "{}", Date(day as i32)) };
                (if time.0 == 0 { Ok(()) } else { write!(out, " {time}") }, Kind::Moment)
            }
            Style::Duration if number.abs() < 1e7 => {
                let (sign, millis) = (if millis < 0 { "-" } else { "" }, millis.abs());
                let within_hour = Time(millis % 3_600_000 * 1000).to_string();
                (write!(out, "{sign}{:02}{}", millis / 3_600_000, &within_hour[2..]), Kind::Text)
            }
            Style::Padded(pattern) if number.fract() == 0.0 && (0.0..1e15).contains(&number) => {
                let width = pattern.matches('0').count();
                let digits = format!("{:0width$}", number as u64);
                let (surplus, own) = digits.split_at(digits.len() - width);
                let mut own = own.chars();
                out.push_str(surplus);
                out.extend(pattern.chars().filter_map(|sign| if sign == '0' { own.next() } else { Some(sign) }));
                (Ok(()), Kind::Text)
            }
            _ if number == 0.0 => (write!(out, "0"), Kind::Number),
            _ if (1e-20..1e21).contains(&number.abs()) => (write!(out, "{number}"), Kind::Number),
            _ => (write!(out, "{number:e}"), Kind::Number),
        };
        kind
    }
}
