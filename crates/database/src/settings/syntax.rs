//! The kinds of value that settings take, each read into the one spelling that `SHOW` prints.

use weir_parser::split_names;
use weir_types::{Encoding, Error, Result, TimeZone, error, parse_bool};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// Cannot be changed.
    Fixed,
    Boolean,
    Integer(i64, i64),
    /// With its least value.
    Real(i8),
    /// The kilobytes in its own unit, and the fewest of those units.
    Memory(i64, i64),
    Milliseconds,
    /// Likewise, or -1 for never.
    Threshold,
    Choice(&'static [&'static str]),
    Text,
    /// Printable ASCII, no longer than a name.
    Label,
    /// Identifiers with commas between them.
    Names,
    Zone,
    Encoding,
    DateStyle,
    ExtraChecks,
}

const SIZES: [(&str, i64); 5] = [("TB", 1 << 40), ("GB", 1 << 30), ("MB", 1 << 20), ("kB", 1 << 10), ("B", 1)];
const UNITS: [(&str, f64); 6] =
    [("d", 86_400_000.0), ("h", 3_600_000.0), ("min", 60_000.0), ("s", 1000.0), ("ms", 1.0), ("us", 0.001)];

impl Syntax {
    pub fn normalize(self, name: &str, value: &str) -> Result<String> {
        match self {
            Syntax::Fixed => Err(error!(CANT_CHANGE_RUNTIME_PARAM, "parameter \"{name}\" cannot be changed")),
            Syntax::Boolean => parse_bool(value)
                .map(|on| switch(on).to_owned())
                .ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "parameter \"{name}\" requires a Boolean value")),
            Syntax::Integer(min, max) => integer(name, value, min, max),
            Syntax::Real(least) => match value.trim().parse::<f64>() {
                Ok(number) if number.is_finite() && number >= least.into() => Ok(number.to_string()),
                _ => Err(invalid(name, value)),
            },
            Syntax::Memory(unit, least) => memory(name, value, unit, least),
            Syntax::Milliseconds => duration(name, value, 0),
            Syntax::Threshold => duration(name, value, -1),
            Syntax::Choice(choices) => choice(name, value, choices),
            Syntax::ExtraChecks => super::ExtraChecks::parse(value)
                .map(|_| value.to_owned())
                .map_err(|detail| invalid(name, value).with_detail(detail)),
            Syntax::Text => Ok(value.to_owned()),
            Syntax::Label => {
                let printable = |byte: u8| if (b' '..=b'~').contains(&byte) { char::from(byte) } else { '?' };
                Ok(value.bytes().take(63).map(printable).collect())
            }
            Syntax::Names => names(value)
                .map(|_| value.to_owned())
                .ok_or_else(|| invalid(name, value).with_detail("List syntax is invalid.")),
            Syntax::Zone => TimeZone::parse(value).map(|zone| zone.name().to_owned()).map_err(|_| invalid(name, value)),
            Syntax::Encoding => {
                let encoding = Encoding::named(value).ok_or_else(|| invalid(name, value))?;
                encoding.is_utf8().map(|_| encoding.name().to_owned())
            }
            Syntax::DateStyle => date_style(name, value, ""),
        }
    }

    /// As in `pg_settings.unit`.
    pub fn unit(self) -> Option<String> {
        match self {
            Syntax::Milliseconds | Syntax::Threshold => Some("ms".to_owned()),
            Syntax::Memory(1, _) => Some("kB".to_owned()),
            Syntax::Memory(kilobytes, _) => Some(format!("{kilobytes}kB")),
            _ => None,
        }
    }

    /// How many of its unit a value is.
    pub fn count(self, value: &str) -> Option<i64> {
        match self {
            Syntax::Milliseconds | Syntax::Threshold => milliseconds(value),
            Syntax::Memory(kilobytes, _) => memory_units(value, kilobytes << 10),
            _ => None,
        }
    }

    /// As in `pg_settings.vartype`.
    pub fn type_name(self) -> &'static str {
        match self {
            Syntax::Boolean => "bool",
            Syntax::Integer(..) | Syntax::Milliseconds | Syntax::Threshold | Syntax::Memory(..) => "integer",
            Syntax::Real(_) => "real",
            Syntax::Choice(_) => "enum",
            _ => "string",
        }
    }
}

pub fn switch(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

/// Reads a number with an optional unit of time.
pub fn milliseconds(value: &str) -> Option<i64> {
    let value = value.trim();
    let number = value.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let factor = match &value[number.len()..] {
        "" => 1.0,
        unit => UNITS.iter().find(|(name, _)| *name == unit)?.1,
    };
    Some((number.trim().parse::<f64>().ok()? * factor).round_ties_even() as i64)
}

/// Splits a list such as `"$user", public`, folding the names that are not quoted.
pub fn names(list: &str) -> Option<Vec<String>> {
    split_names(list, ',')
}

fn integer(name: &str, value: &str, min: i64, max: i64) -> Result<String> {
    let number: i64 = value.trim().parse().map_err(|_| invalid(name, value))?;
    if !(min..=max).contains(&number) {
        return Err(out_of_range(name, &number.to_string(), min, max));
    }
    Ok(number.to_string())
}

/// Prints in the largest unit that leaves a whole number.
fn duration(name: &str, value: &str, least: i64) -> Result<String> {
    let hint = "Valid units for this parameter are \"us\", \"ms\", \"s\", \"min\", \"h\", and \"d\".";
    let total = milliseconds(value).ok_or_else(|| invalid(name, value).with_hint(hint))?;
    if total > i64::from(i32::MAX) {
        return Err(invalid(name, value).with_hint("Value exceeds integer range."));
    }
    if total < least {
        return Err(out_of_range(name, &format!("{total} ms"), least, i32::MAX.into()));
    }
    let whole = UNITS.iter().find(|(_, size)| total > 0 && *size >= 1.0 && total % *size as i64 == 0);
    Ok(whole.map_or_else(|| total.to_string(), |(unit, size)| format!("{}{unit}", total / *size as i64)))
}

/// Prints in the largest unit that leaves a whole number.
fn memory(name: &str, value: &str, own_unit: i64, least: i64) -> Result<String> {
    let own_size = own_unit << 10;
    let hint = "Valid units for this parameter are \"B\", \"kB\", \"MB\", \"GB\", and \"TB\".";
    let count = memory_units(value, own_size).ok_or_else(|| invalid(name, value).with_hint(hint))?;
    if !(least..=i32::MAX.into()).contains(&count) {
        let unit = Syntax::Memory(own_unit, least).unit().unwrap_or_default();
        return Err(out_of_range(name, &format!("{count} {unit}"), least, i32::MAX.into()));
    }
    let whole = SIZES.iter().find(|(_, size)| count > 0 && count * own_size % size == 0);
    Ok(whole.map_or_else(|| "0".to_owned(), |(unit, size)| format!("{}{unit}", count * own_size / size)))
}

fn memory_units(value: &str, own_size: i64) -> Option<i64> {
    let text = value.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let (_, size) = SIZES.into_iter().chain([("", own_size)]).find(|(known, _)| *known == unit)?;
    Some((number.trim().parse::<f64>().ok()? * size as f64 / own_size as f64).round_ties_even() as i64)
}

fn choice(name: &str, value: &str, choices: &[&str]) -> Result<String> {
    let named = |value: &str| choices.iter().find(|choice| choice.eq_ignore_ascii_case(value));
    named(value)
        .or_else(|| named(switch(parse_bool(value)?)))
        .map(|choice| (*choice).to_owned())
        .ok_or_else(|| invalid(name, value).with_hint(format!("Available values: {}.", choices.join(", "))))
}

/// Of the style and the order, what `value` does not name stays as it is in `current`.
pub fn date_style(name: &str, value: &str, current: &str) -> Result<String> {
    let (mut style, mut implied) = current.split_once(", ").unwrap_or(("ISO", "MDY"));
    let (mut order, mut styled) = (None, None);
    for word in names(value).ok_or_else(|| invalid(name, value))? {
        let before = order;
        match word.to_ascii_lowercase().as_str() {
            "iso" => style = "ISO",
            "sql" => style = "SQL",
            "postgres" => style = "Postgres",
            "german" => (style, implied) = ("German", "DMY"),
            "mdy" | "us" | "noneuro" | "noneuropean" => order = Some("MDY"),
            "dmy" | "euro" | "european" => order = Some("DMY"),
            "ymd" => order = Some("YMD"),
            "default" => (style, implied) = ("ISO", "MDY"),
            _ => return Err(invalid(name, value).with_detail(format!("Unrecognized key word: \"{word}\"."))),
        }
        let names_style = word.eq_ignore_ascii_case(style);
        if (names_style && styled.replace(style).is_some_and(|other| other != style))
            || before.is_some_and(|it| Some(it) != order)
        {
            return Err(invalid(name, value).with_detail("Conflicting \"datestyle\" specifications."));
        }
    }
    Ok(format!("{style}, {}", order.unwrap_or(implied)))
}

fn invalid(name: &str, value: &str) -> Error {
    error!(INVALID_PARAMETER_VALUE, "invalid value for parameter \"{name}\": \"{value}\"")
}

fn out_of_range(name: &str, value: &str, min: i64, max: i64) -> Error {
    error!(INVALID_PARAMETER_VALUE, "{value} is outside the valid range for parameter \"{name}\" ({min} .. {max})")
}
