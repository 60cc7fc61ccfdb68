//! `pg_settings`, and the views of the time zones that a setting or a literal may name.

use weir_storage::Row;
use weir_types::{Interval, MICROS_PER_SECOND, Result, TimeZone, Value};

use super::{View, list, row};
use crate::session::Session;
use crate::settings::{DEFINITIONS, Syntax, is_identity};

#[rustfmt::skip]
pub const OF_PG_CATALOG: &[View] = &[
    View {
        id: 12104, name: "pg_settings", rows: settings,
        columns: "name text, setting text, unit text, category text, short_desc text, extra_desc text = NULL, \
            context text, vartype text, source text, min_val text, max_val text, enumvals text[], boot_val text, \
            reset_val text, sourcefile text = NULL, sourceline int4 = NULL, pending_restart bool = f",
    },
    View {
        id: 12126, name: "pg_timezone_names", rows: zones,
        columns: "name text, abbrev text, utc_offset interval, is_dst bool",
    },
    View {
        id: 12122, name: "pg_timezone_abbrevs", rows: abbreviations,
        columns: "abbrev text, utc_offset interval, is_dst bool",
    },
];

fn settings(session: &mut Session) -> Result<Vec<Row>> {
    let settings = session.settings();
    let rows = DEFINITIONS.iter().filter(|definition| !is_identity(definition.name)).map(|definition| {
        let (name, syntax) = (definition.name, definition.syntax);
        let unit = syntax.unit();
        let in_unit = |text: &str| syntax.count(text).map_or(text.to_owned(), |count| count.to_string());
        let [value, default, initial] =
            [settings.value(name), definition.default, settings.initial(definition)].map(in_unit);
        let source = match () {
            () if value != initial => "session",
            () if initial != default => "client",
            () => "default",
        };
        let limits = match syntax {
            Syntax::Integer(min, max) => Some((min, max)),
            Syntax::Memory(_, least) => Some((least, i32::MAX.into())),
            Syntax::Milliseconds => Some((0, i32::MAX.into())),
            Syntax::Threshold => Some((-1, i32::MAX.into())),
            _ => None,
        };
        let (min, max) = limits.map(|(min, max)| (min.to_string(), max.to_string())).unzip();
        let choices = if let Syntax::Choice(choices) = syntax { list(choices.iter().copied()) } else { Value::Null };
        let (category, context) = match syntax {
            Syntax::Fixed => ("Preset Options", "internal"),
            Syntax::Threshold => ("Reporting and Logging / When to Log", "superuser"),
            _ => ("Client Connection Defaults", "user"),
        };
        row! {
            name, value, unit, category, definition.description, context, syntax.type_name(), source, min, max, choices,
            default, initial,
        }
    });
    Ok(rows.collect())
}

fn zones(session: &mut Session) -> Result<Vec<Row>> {
    let now = session.context.locale.now;
    let rows = TimeZone::all()
        .into_iter()
        .map(|zone| row![zone.name(), zone.abbreviation_at(now), offset(zone.offset_at(now)), zone.is_summer_at(now)]);
    Ok(rows.collect())
}

fn abbreviations(session: &mut Session) -> Result<Vec<Row>> {
    let mut rows: Vec<_> = TimeZone::abbreviations(session.context.locale.now)
        .map(|(word, seconds, is_summer)| row![word.to_ascii_uppercase(), offset(seconds), is_summer])
        .collect();
    rows.sort();
    Ok(rows)
}

fn offset(seconds: i32) -> Interval {
    Interval::from_micros(i64::from(seconds) * MICROS_PER_SECOND)
}
