//! Time zones: fixed offsets, POSIX rules and the IANA database, which is compiled in.

use jiff::tz::AmbiguousOffset;

use super::date::DAYS_PER_CYCLE;
use super::output::write_offset;
use super::{MICROS_PER_SECOND, abbreviation};
use crate::text::{split_sign, written};
use crate::{Result, Text, Timestamp, Type, error};

/// Cheap to clone. The default is UTC.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeZone {
    name: Text,
    rules: Rules,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Rules {
    /// Seconds east of Greenwich, and the abbreviation.
    Fixed(i32, Text),
    Changing(jiff::tz::TimeZone),
    /// What the zone's name, an abbreviation, meant when these rules last used it.
    Abbreviated(jiff::tz::TimeZone),
}

/// PostgreSQL takes offsets of under a week.
const MAX_OFFSET_HOURS: i32 = 167;

impl TimeZone {
    pub const fn utc() -> TimeZone {
        TimeZone { name: Text::inline("UTC"), rules: Rules::Fixed(0, Text::inline("UTC")) }
    }

    /// The zone that is always `offset` seconds east of Greenwich, under its POSIX name, such as `<+02>-02`.
    pub fn fixed(offset: i32) -> TimeZone {
        let east = written(|out| write_offset(offset, out));
        let west = if offset < 0 { east.replace('-', "+") } else { east.replace('+', "-") };
        TimeZone { name: format!("<{east}>{west}").into(), rules: Rules::Fixed(offset, east.into()) }
    }

    /// Reads the `TimeZone` setting: hours east of Greenwich, an IANA name in any case, or a POSIX rule.
    pub fn parse(text: &str) -> Result<TimeZone> {
        let zone = match text.parse::<f64>() {
            Ok(hours) if hours.abs() < f64::from(MAX_OFFSET_HOURS + 1) => {
                Some(TimeZone::fixed((hours * 3600.0) as i32))
            }
            _ => TimeZone::named(text),
        };
        zone.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"TimeZone\": \"{text}\""))
    }

    /// Reads the operand of `AT TIME ZONE`: an abbreviation, an IANA name or a POSIX rule, in which `+2` is west.
    pub fn lookup(text: &str) -> Result<TimeZone> {
        let word = Text::from(text).to_ascii_lowercase();
        if let Some(offset) = abbreviation::offset(&word) {
            let name = word.to_ascii_uppercase();
            return Ok(TimeZone { name: name.clone(), rules: Rules::Fixed(offset, name) });
        }
        TimeZone::abbreviated(&word)
            .or_else(|| TimeZone::named(text))
            .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "time zone \"{text}\" not recognized"))
    }

    /// Every zone that has an IANA name, in order of that.
    pub fn all() -> Vec<TimeZone> {
        let mut zones: Vec<_> = jiff::tz::db().available().filter_map(|name| TimeZone::named(name.as_str())).collect();
        zones.sort_by(|a, b| a.name.cmp(&b.name));
        zones
    }

    /// Those that input accepts, each with its seconds east of Greenwich and whether it is one of summer time.
    pub fn abbreviations(now: Timestamp) -> impl Iterator<Item = (&'static str, i32, bool)> {
        let changing = abbreviation::OF_ZONES.iter().flat_map(|(_, words)| *words).filter_map(move |word| {
            TimeZone::abbreviated(word).map(|zone| (*word, zone.offset_at(now), zone.is_summer_at(now)))
        });
        abbreviation::all().chain(changing)
    }

    pub fn is_summer_at(&self, utc: Timestamp) -> bool {
        matches!(&self.rules, Rules::Changing(rules) if rules.to_offset_info(equivalent_instant(utc)).dst().is_dst())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the offset is always zero.
    #[inline]
    pub fn is_utc(&self) -> bool {
        matches!(self.rules, Rules::Fixed(0, _))
    }

    /// Seconds east of Greenwich at an instant.
    #[inline]
    pub fn offset_at(&self, utc: Timestamp) -> i32 {
        match &self.rules {
            Rules::Fixed(offset, _) => *offset,
            Rules::Changing(rules) => rules.to_offset(equivalent_instant(utc)).seconds(),
            Rules::Abbreviated(rules) => self.meaning(rules, equivalent_instant(utc)),
        }
    }

    /// Such as `CEST`.
    pub fn abbreviation_at(&self, utc: Timestamp) -> String {
        match &self.rules {
            Rules::Fixed(_, abbreviation) => abbreviation.to_string(),
            Rules::Abbreviated(_) => self.name.to_string(),
            Rules::Changing(rules) => rules.to_offset_info(equivalent_instant(utc)).abbreviation().to_owned(),
        }
    }

    /// What the zone's clocks show at an instant.
    #[inline]
    pub fn to_local(&self, utc: Timestamp) -> Result<Timestamp> {
        if utc.is_finite() { Timestamp::checked(self.wall_clock(utc).0.into()) } else { Ok(utc) }
    }

    /// The instant at which the zone's clocks show `local`. Where they skip or repeat it, this is the later reading.
    #[inline]
    pub fn to_utc(&self, local: Timestamp) -> Result<Timestamp> {
        if local.is_finite() { self.resolve(local.0.into()) } else { Ok(local) }
    }

    pub(super) fn is_fixed(&self) -> bool {
        match &self.rules {
            Rules::Fixed(..) => true,
            Rules::Changing(rules) | Rules::Abbreviated(rules) => {
                rules.following(jiff::Timestamp::MIN).next().is_none()
            }
        }
    }

    /// [`TimeZone::to_local`] for a finite instant, whose result may lie just out of range.
    #[inline]
    pub(super) fn wall_clock(&self, utc: Timestamp) -> Timestamp {
        Timestamp(utc.0.saturating_add(i64::from(self.offset_at(utc)) * MICROS_PER_SECOND))
    }

    /// [`TimeZone::to_utc`] for a reading that may lie out of range.
    #[inline]
    pub(super) fn resolve(&self, local: i128) -> Result<Timestamp> {
        let offset = match &self.rules {
            Rules::Fixed(offset, _) => *offset,
            Rules::Changing(rules) | Rules::Abbreviated(rules) => {
                let local = Timestamp(local.try_into().map_err(|_| Type::TIMESTAMP.out_of_range())?);
                let reading = jiff::tz::Offset::UTC.to_datetime(equivalent_instant(local));
                match rules.to_ambiguous_timestamp(reading).offset() {
                    AmbiguousOffset::Unambiguous { offset } => offset.seconds(),
                    AmbiguousOffset::Gap { before, .. } => before.seconds(),
                    AmbiguousOffset::Fold { after, .. } => after.seconds(),
                }
            }
        };
        let instant = |offset| Timestamp::checked(local - i128::from(i64::from(offset) * MICROS_PER_SECOND));
        match self.rules {
            Rules::Abbreviated(_) => instant(self.offset_at(instant(offset)?)),
            _ => instant(offset),
        }
    }

    /// An abbreviation, in lower case, whose offset has changed over the years.
    pub(super) fn abbreviated(word: &str) -> Option<TimeZone> {
        let rules = jiff::tz::db().get(abbreviation::zone(word)?).ok()?;
        let name = Text::from(word).to_ascii_uppercase();
        // Most zones now go by numbers, and then the abbreviation is simply the zone.
        let is_in_use = rules.to_offset_info(jiff::Timestamp::UNIX_EPOCH).abbreviation() == name;
        Some(TimeZone { name, rules: if is_in_use { Rules::Abbreviated(rules) } else { Rules::Changing(rules) } })
    }

    /// The offset of the abbreviation at its latest use up to `at`, or else at its first.
    fn meaning(&self, rules: &jiff::tz::TimeZone, at: jiff::Timestamp) -> i32 {
        let after = at.checked_add(jiff::SignedDuration::from_secs(1)).unwrap_or(at);
        let mut changes = rules.preceding(after).chain(rules.following(at));
        let used = changes.find(|change| change.abbreviation() == self.name).map(|change| change.offset());
        used.unwrap_or_else(|| rules.to_offset(at)).seconds()
    }

    /// An IANA name or a POSIX rule.
    pub(super) fn named(text: &str) -> Option<TimeZone> {
        if let Some(rules) = jiff::tz::db().get(text).ok().filter(|rules| !rules.is_unknown()) {
            let name = Text::from(rules.iana_name().unwrap_or(text));
            let rules = match name.strip_prefix("Etc/").unwrap_or(&name) {
                fixed @ ("UTC" | "GMT") => Rules::Fixed(0, fixed.into()),
                _ => Rules::Changing(rules),
            };
            return Some(TimeZone { name, rules });
        }
        let name = Text::from(text).to_ascii_uppercase();
        let rules = posix_offset(&name).or_else(|| {
            // A rule that names its summer time but not the dates takes those of the United States.
            let dates = if name.contains(',') { "" } else { ",M3.2.0,M11.1.0" };
            jiff::tz::TimeZone::posix(&format!("{name}{dates}")).ok().map(Rules::Changing)
        })?;
        Some(TimeZone { name, rules })
    }
}

impl Default for TimeZone {
    fn default() -> TimeZone {
        TimeZone::utc()
    }
}

/// A POSIX rule with no summer time: `UTC+3`, `<-03>3` or `+03:00`, all three hours west.
fn posix_offset(rule: &str) -> Option<Rules> {
    let (abbreviation, offset) = match rule.strip_prefix('<') {
        Some(quoted) => quoted.split_once('>')?,
        None => rule.split_at(rule.find(|c: char| !c.is_ascii_alphabetic())?),
    };
    let (east, digits) = split_sign(offset.as_bytes());
    let mut parts = str::from_utf8(digits).ok()?.split(':');
    let mut seconds = 0;
    for limit in [MAX_OFFSET_HOURS, 59, 59] {
        let part = parts.next().unwrap_or("0");
        let amount = part.parse::<i32>().ok().filter(|amount| *amount <= limit && !part.starts_with(['+', '-']))?;
        seconds = seconds * 60 + amount;
    }
    parts.next().is_none().then(|| Rules::Fixed(if east { seconds } else { -seconds }, abbreviation.into()))
}

/// An instant within the rule database's years at which the same rules hold: the calendar repeats every 400 years.
fn equivalent_instant(at: Timestamp) -> jiff::Timestamp {
    const CYCLE: i64 = DAYS_PER_CYCLE * 86_400;
    const FAR: i64 = 16 * CYCLE;
    let second = at.0.div_euclid(MICROS_PER_SECOND);
    let second = if second > FAR { FAR + second % CYCLE } else { second.max(-FAR) };
    jiff::Timestamp::from_second(second).unwrap_or_default()
}
