//! PostgreSQL's storage parameters and tablespaces. They tune a heap that Weir does not have, so they are checked and
//! recorded, and change nothing.

use weir_parser::ast::{Ident, NamedOption};
use weir_types::{Error, Result, error};

use crate::options::OptionList;
use crate::settings::switch;

#[derive(Clone, Copy)]
enum Hint {
    Flag,
    Integer(i64, i64),
    Real(f64, f64),
}

const MOST: i64 = i32::MAX as i64;

const OF_TABLES: &[(&str, Hint)] = &[
    ("autovacuum_analyze_scale_factor", Hint::Real(0.0, 100.0)),
    ("autovacuum_analyze_threshold", Hint::Integer(0, MOST)),
    ("autovacuum_enabled", Hint::Flag),
    ("autovacuum_vacuum_insert_scale_factor", Hint::Real(0.0, 100.0)),
    ("autovacuum_vacuum_insert_threshold", Hint::Integer(-1, MOST)),
    ("autovacuum_vacuum_scale_factor", Hint::Real(0.0, 100.0)),
    ("autovacuum_vacuum_threshold", Hint::Integer(0, MOST)),
    ("fillfactor", Hint::Integer(10, 100)),
    ("oids", Hint::Flag),
    ("parallel_workers", Hint::Integer(0, 1024)),
    ("toast.autovacuum_enabled", Hint::Flag),
    ("toast_tuple_target", Hint::Integer(128, 8160)),
    ("vacuum_truncate", Hint::Flag),
];

const OF_INDEXES: &[(&str, Hint)] = &[("deduplicate_items", Hint::Flag), ("fillfactor", Hint::Integer(10, 100))];

pub fn of_table(options: &[NamedOption], tablespace: Option<&Ident>) -> Result<Vec<(String, String)>> {
    let mut hints = read(options, tablespace, OF_TABLES)?;
    if hints.extract_if(.., |(name, _)| name == "oids").any(|(_, value)| value == "on") {
        return Err(Error::unsupported("a table WITH OIDS"));
    }
    Ok(hints)
}

/// A column's `STATISTICS` or `STORAGE`.
pub fn check_for_column(hint: &NamedOption) -> Result<()> {
    let options = OptionList::parameters(std::slice::from_ref(hint), &["statistics", "storage"])?;
    match (options.text("statistics")?, options.text("storage")?) {
        (Some(target), _) if !target.parse().is_ok_and(|target: i32| target >= -1) => {
            Err(error!(INVALID_PARAMETER_VALUE, "statistics target {target} is too low"))
        }
        (_, Some(storage)) if !matches!(storage, "plain" | "external" | "extended" | "main") => {
            Err(error!(INVALID_PARAMETER_VALUE, "invalid storage type \"{storage}\""))
        }
        _ => Ok(()),
    }
}

pub fn check_for_index(options: &[NamedOption], tablespace: Option<&Ident>) -> Result<()> {
    read(options, tablespace, OF_INDEXES).map(drop)
}

fn read(options: &[NamedOption], tablespace: Option<&Ident>, known: &[(&str, Hint)]) -> Result<Vec<(String, String)>> {
    if let Some(Ident { name, position }) = tablespace.filter(|tablespace| tablespace.name != "pg_default") {
        return Err(error!(UNDEFINED_OBJECT, "tablespace \"{name}\" does not exist").at(*position));
    }
    let options = OptionList::parameters(options, &known.iter().map(|(name, _)| *name).collect::<Vec<_>>())?;
    let mut hints = Vec::new();
    for (name, hint) in known {
        if let Some(text) = options.text(name)? {
            hints.push(((*name).to_owned(), hint.normalize(name, text)?));
        }
    }
    Ok(hints)
}

impl Hint {
    fn normalize(self, name: &str, text: &str) -> Result<String> {
        let invalid = |kind| error!(INVALID_PARAMETER_VALUE, "invalid value for {kind} option \"{name}\": {text}");
        let (value, least, most) = match self {
            Hint::Flag => {
                return weir_types::parse_bool(text).map(|on| switch(on).to_owned()).ok_or_else(|| invalid("boolean"));
            }
            Hint::Integer(least, most) => {
                (text.parse::<i64>().map_err(|_| invalid("integer"))? as f64, least as f64, most as f64)
            }
            Hint::Real(least, most) => (text.parse().map_err(|_| invalid("floating point"))?, least, most),
        };
        if !(least..=most).contains(&value) {
            return Err(error!(INVALID_PARAMETER_VALUE, "value {text} out of bounds for option \"{name}\"")
                .with_detail(format!("Valid values are between \"{least}\" and \"{most}\".")));
        }
        Ok(value.to_string())
    }
}
