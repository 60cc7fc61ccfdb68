//! Writing dates and times in ISO style, and intervals in PostgreSQL's own.

use std::fmt;

use super::{MICROS_PER_HOUR, MICROS_PER_SECOND};
use crate::text::display;
use crate::{Date, Interval, Time, TimeZone, Timestamp};

impl Date {
    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        write_dated(self, out, |_| ());
    }
}

impl Time {
    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        write_clock(self.0.unsigned_abs(), out);
    }
}

impl Timestamp {
    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        write_dated(self.date(), out, |out| {
            out.push(b' ');
            self.time().write_text(out);
        });
    }

    /// Writes the instant as the clocks of `zone` show it, with their offset.
    pub(crate) fn write_zoned(self, zone: &TimeZone, out: &mut Vec<u8>) {
        if !self.is_finite() {
            return self.write_text(out);
        }
        let local = zone.wall_clock(self);
        write_dated(local.date(), out, |out| {
            out.push(b' ');
            local.time().write_text(out);
            write_offset(((local.0 - self.0) / MICROS_PER_SECOND) as i32, out);
        });
    }
}

impl Interval {
    pub(crate) fn write_text(self, out: &mut Vec<u8>) {
        let (start, mut after_negative) = (out.len(), false);
        let mut begin_field = |negative: bool, out: &mut Vec<u8>| {
            out.extend((out.len() > start).then_some(b' '));
            out.extend(negative.then_some(b'-').or(after_negative.then_some(b'+')));
            after_negative = negative;
        };
        for (count, unit) in [(self.months / 12, " year"), (self.months % 12, " mon"), (self.days, " day")] {
            if count != 0 {
                begin_field(count < 0, out);
                write_padded(count.unsigned_abs().into(), 1, out);
                out.extend_from_slice(unit.as_bytes());
                out.extend((count != 1).then_some(b's'));
            }
        }
        if self.micros != 0 || out.len() == start {
            begin_field(self.micros < 0, out);
            write_clock(self.micros.unsigned_abs(), out);
        }
    }
}

macro_rules! displays {
    ($($ty:ty),+) => {
        $(
            impl fmt::Display for $ty {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    display(f, |out| self.write_text(out))
                }
            }
        )+
    };
}

displays!(Date, Time, Timestamp, Interval);

/// `+02`, `-03:30` or `+00:53:28`.
pub(super) fn write_offset(seconds: i32, out: &mut Vec<u8>) {
    out.push(if seconds < 0 { b'-' } else { b'+' });
    let seconds = seconds.unsigned_abs();
    write_padded((seconds / 3600).into(), 2, out);
    if !seconds.is_multiple_of(3600) {
        write_field(b':', seconds / 60 % 60, out);
    }
    if !seconds.is_multiple_of(60) {
        write_field(b':', seconds % 60, out);
    }
}

/// Writes the date, then the `rest`, then the era.
fn write_dated(date: Date, out: &mut Vec<u8>, rest: impl FnOnce(&mut Vec<u8>)) {
    if !date.is_finite() {
        return out.extend_from_slice(if date.0 < 0 { b"-infinity" } else { b"infinity" });
    }
    let (year, month, day) = date.civil();
    write_padded(u64::from(year.unsigned_abs()) + u64::from(year <= 0), 4, out);
    write_field(b'-', month, out);
    write_field(b'-', day, out);
    rest(out);
    if year <= 0 {
        out.extend_from_slice(b" BC");
    }
}

fn write_clock(micros: u64, out: &mut Vec<u8>) {
    write_padded(micros / MICROS_PER_HOUR as u64, 2, out);
    let (_, minute, second, fraction) = Time((micros % MICROS_PER_HOUR as u64) as i64).hms();
    write_field(b':', minute, out);
    write_field(b':', second, out);
    if fraction != 0 {
        out.push(b'.');
        write_padded(fraction.into(), 6, out);
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

fn write_field(separator: u8, number: u32, out: &mut Vec<u8>) {
    out.extend_from_slice(&[separator, b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
}

fn write_padded(number: u64, width: usize, out: &mut Vec<u8>) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}
