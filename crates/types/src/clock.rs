//! The one source of the time of day, and the settings on which a value's text depends.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Result, Style, TimeZone, Timestamp};

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

/// The operating system's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemClock;

/// What reading and writing text needs to know of a connection.
#[derive(Clone, Debug, Default)]
pub struct Locale {
    pub zone: TimeZone,
    /// The instant that `now` and `today` stand for.
    pub now: Timestamp,
    pub style: Style,
}

impl Locale {
    /// What stored SQL needs for its literals to keep their meaning: the zone's name and, on a second line, the style
    /// unless it is the default.
    pub fn conventions(&self) -> String {
        let zone = self.zone.name();
        if self.style == Style::default() { zone.to_owned() } else { format!("{zone}\n{}", self.style.name()) }
    }

    /// This locale, with the zone and style that [`Locale::conventions`] gave.
    pub fn with_conventions(&self, conventions: &str) -> Result<Locale> {
        let (zone, style) = conventions.split_once('\n').unwrap_or((conventions, ""));
        let zone = if zone == self.zone.name() { self.zone.clone() } else { TimeZone::parse(zone)? };
        Ok(Locale { zone, now: self.now, style: Style::parse(style) })
    }
}

impl Clock for SystemClock {
    #[expect(clippy::disallowed_methods, reason = "this is the clock that all other code reads")]
    fn now(&self) -> Timestamp {
        Timestamp(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_micros() as i64))
    }
}
