//! The units and fields that `extract` and `date_trunc` name.

use weir_types::{Error, Result, Type, error};

/// The units of time come first, from the finest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    Microsecond,
    Millisecond,
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Quarter,
    Year,
    Decade,
    Century,
    Millennium,
    Zone,
    ZoneHour,
    ZoneMinute,
    Epoch,
    Julian,
    IsoYear,
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
}

/// PostgreSQL looks at no more of a name than this.
const SIGNIFICANT: usize = 10;

impl Unit {
    /// Reads a unit that is to apply to a value of type `ty`.
    pub fn parse(name: &str, ty: Type) -> Result<Unit> {
        let mut key = [0; SIGNIFICANT];
        key.iter_mut().zip(name.bytes()).for_each(|(slot, byte)| *slot = byte.to_ascii_lowercase());
        Ok(match &key[..name.len().min(SIGNIFICANT)] {
            b"microsecon" | b"us" | b"usec" | b"usecs" | b"usecond" | b"useconds" => Unit::Microsecond,
            b"millisecon" | b"ms" | b"msec" | b"msecs" | b"msecond" | b"mseconds" => Unit::Millisecond,
            b"second" | b"seconds" | b"s" | b"sec" | b"secs" => Unit::Second,
            b"minute" | b"minutes" | b"m" | b"min" | b"mins" => Unit::Minute,
            b"hour" | b"hours" | b"h" | b"hr" | b"hrs" => Unit::Hour,
            b"day" | b"days" | b"d" => Unit::Day,
            b"week" | b"weeks" | b"w" => Unit::Week,
            b"month" | b"months" | b"mon" | b"mons" => Unit::Month,
            b"quarter" | b"qtr" => Unit::Quarter,
            b"year" | b"years" | b"y" | b"yr" | b"yrs" => Unit::Year,
            b"decade" | b"decades" | b"dec" | b"decs" => Unit::Decade,
            b"century" | b"centuries" | b"c" | b"cent" => Unit::Century,
            b"millennium" | b"millennia" | b"mil" | b"mils" => Unit::Millennium,
            b"timezone" => Unit::Zone,
            b"timezone_h" => Unit::ZoneHour,
            b"timezone_m" => Unit::ZoneMinute,
            b"epoch" => Unit::Epoch,
            b"julian" | b"j" | b"jd" => Unit::Julian,
            b"isoyear" => Unit::IsoYear,
            b"dow" => Unit::DayOfWeek,
            b"isodow" => Unit::IsoDayOfWeek,
            b"doy" => Unit::DayOfYear,
            _ => return Err(unrecognized(name, ty)),
        })
    }
}

pub fn unrecognized(name: &str, ty: Type) -> Error {
    error!(INVALID_PARAMETER_VALUE, "unit \"{}\" not recognized for type {}", name.to_lowercase(), ty.base())
}

pub fn unsupported(name: &str, ty: Type) -> Error {
    error!(FEATURE_NOT_SUPPORTED, "unit \"{}\" not supported for type {}", name.to_lowercase(), ty.base())
}

/// The number of the century or millennium, which is `length` years long, of an astronomical year. None is 0.
pub fn era_ordinal(year: i32, length: i32) -> i32 {
    if year > 0 { (year - 1) / length + 1 } else { year / length - 1 }
}
