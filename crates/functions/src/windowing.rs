//! Which windows a time falls into: the arithmetic of `TUMBLE`, `HOP` and `SESSION`.
//!
//! Window number `k` of a [`Grid`] starts `k` slides after the start of 1970, and includes its start but not its end. In
//! a time zone, long windows follow the wall clock, so that a day may have 23 or 25 hours. Windows whose slide divides an
//! hour keep their length, so that the hour which a clock repeats has windows of its own.

use weir_types::{Date, Interval, Result, TimeZone, Timestamp, Type, Value, error};

const SECOND: i128 = 1_000_000;
const HOUR: i128 = 3600 * SECOND;
const DAY: i128 = 24 * HOUR;
/// The most windows that one row may fall into.
pub const MOST_OVERLAP: i128 = 10_000;

#[derive(Clone, Debug)]
pub struct Grid {
    slide: i128,
    size: i128,
    /// Whether those count months, and not microseconds.
    is_monthly: bool,
    zone: TimeZone,
    alignment: Alignment,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Alignment {
    /// To this offset from UTC.
    Fixed(i128),
    /// To the zone's offset at the row's time.
    Current,
    WallClock,
}

impl Grid {
    /// From a slide, a size and the name of a zone, which may be null.
    pub fn new(arguments: &[Value]) -> Result<Grid> {
        let [slide, size, zone] = arguments else { return Err(weir_types::Error::internal("a grid lacks a part")) };
        let (size, slide) = (length(size, "size")?, length(slide, "slide")?);
        let is_monthly = size.months != 0;
        if [slide, size]
            .iter()
            .any(|it| (it.months != 0) != is_monthly || (is_monthly && (it.days, it.micros) != (0, 0)))
        {
            return Err(error!(INVALID_PARAMETER_VALUE, "a window cannot mix months or years with days or less"));
        }
        let [slide, size] = [slide, size].map(|it| if is_monthly { it.months.into() } else { it.span() });
        if size > slide * MOST_OVERLAP {
            let error = error!(PROGRAM_LIMIT_EXCEEDED, "a row would fall into more than {MOST_OVERLAP} windows");
            return Err(error.with_hint("HOP takes the slide first, and then the size."));
        }
        let zone = zone.as_str().map_or(Ok(TimeZone::utc()), TimeZone::lookup)?;
        let alignment = match slide {
            _ if is_monthly => Alignment::WallClock,
            _ if zone.is_utc() => Alignment::Fixed(0),
            _ if HOUR % slide == 0 => Alignment::Current,
            _ if slide > HOUR || (DAY % slide == 0 && slide >= 60 * SECOND) => Alignment::WallClock,
            _ => Alignment::Fixed(i128::from(zone.offset_at(Timestamp(0))) * SECOND),
        };
        Ok(Grid { slide, size, is_monthly, zone, alignment })
    }

    /// Replaces `found` with the start and end of each window that holds a finite `time`, in order. Gives the first
    /// later time whose windows may be others.
    pub fn windows(&self, time: Timestamp, found: &mut Vec<[Timestamp; 2]>) -> Result<Timestamp> {
        found.clear();
        let mut number = self.first(time)?;
        loop {
            let start = self.boundary(number * self.slide, time)?;
            if start > time {
                let next = found.first().map_or(start, |[_, end]| start.min(*end));
                return Ok(if self.alignment == Alignment::Current { Timestamp(time.0 + 1) } else { next });
            }
            found.push([start, self.boundary(number * self.slide + self.size, time)?]);
            number += 1;
        }
    }

    /// The start of the first window that ends after `time`.
    pub fn first_start(&self, time: Timestamp) -> Result<Timestamp> {
        if time.is_finite() { self.boundary(self.first(time)? * self.slide, time) } else { Ok(time) }
    }

    fn first(&self, time: Timestamp) -> Result<i128> {
        let local = i128::from(time.0) + self.offset(time);
        let place = match self.is_monthly {
            true => {
                let (year, month, _) = Timestamp::checked(local)?.date().civil();
                (i128::from(year) - 1970) * 12 + i128::from(month) - 1
            }
            false => local,
        };
        let mut number = (place - self.size).div_euclid(self.slide) + 1;
        // Only where the clock is set back or forward does either loop go round.
        if self.alignment == Alignment::WallClock {
            while self.boundary(number * self.slide + self.size, time)? <= time {
                number += 1;
            }
            while self.boundary((number - 1) * self.slide + self.size, time).is_ok_and(|end| end > time) {
                number -= 1;
            }
        }
        Ok(number)
    }

    fn offset(&self, time: Timestamp) -> i128 {
        match self.alignment {
            Alignment::Fixed(offset) => offset,
            _ => i128::from(self.zone.offset_at(time)) * SECOND,
        }
    }

    /// The instant that lies so many units after the start of 1970, for a row at `time`.
    fn boundary(&self, place: i128, time: Timestamp) -> Result<Timestamp> {
        if self.alignment != Alignment::WallClock {
            return Timestamp::checked(place - self.offset(time));
        }
        let local = if self.is_monthly { start_of_month(place)? } else { Timestamp::checked(place)? };
        self.first_instant(local)
    }

    /// When the zone's clocks first show `local` or later.
    fn first_instant(&self, local: Timestamp) -> Result<Timestamp> {
        let margin = (30 * HOUR) as i64;
        let offsets = [local.0 - margin, local.0 + margin].map(|near| self.offset(Timestamp(near)));
        let [mut late, mut early] = offsets.map(|offset| (i128::from(local.0) - offset) as i64);
        let has_offset = |instant: i64, which: usize| self.offset(Timestamp(instant)) == offsets[which];
        if !has_offset(late, 0) && has_offset(early, 1) {
            late = early;
        } else if !has_offset(late, 0) {
            // The clocks skip it, somewhere between the two.
            while late - early > 1 {
                let middle = early.midpoint(late);
                *(if has_offset(middle, 0) { &mut early } else { &mut late }) = middle;
            }
        }
        Timestamp::checked(late.into())
    }
}

/// The gap of `SESSION`, in microseconds.
pub fn session_gap(gap: &Value) -> Result<i64> {
    let gap = length(gap, "gap")?;
    if gap.months != 0 {
        return Err(error!(INVALID_PARAMETER_VALUE, "the gap of a window cannot have months or years"));
    }
    i64::try_from(gap.span()).map_err(|_| Type::INTERVAL.out_of_range())
}

/// The end of a session whose last row is at `time`.
pub fn session_end(time: Timestamp, gap: i64) -> Result<Timestamp> {
    Timestamp::checked(i128::from(time.0) + i128::from(gap))
}

/// A time as a value of `ty`, which is `timestamp` or `timestamptz`.
#[inline]
pub fn time_value(time: Timestamp, ty: Type) -> Value {
    if matches!(ty, Type::Timestamp(_)) { Value::Timestamp(time) } else { Value::TimestampTz(time) }
}

fn length(value: &Value, name: &str) -> Result<Interval> {
    let positive = value.as_interval().filter(|interval| interval.span() > 0);
    positive.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "the {name} of a window must be above zero"))
}

fn start_of_month(months: i128) -> Result<Timestamp> {
    let year = i32::try_from(1970 + months.div_euclid(12)).ok();
    let date = year.and_then(|year| Date::from_civil(year, months.rem_euclid(12) as u32 + 1, 1));
    date.ok_or_else(|| Type::TIMESTAMP.out_of_range())?.to_timestamp()
}
