//! PostgreSQL's storage parameters and tablespaces. They tune a heap that Weir does not have, so they are checked and
//! recorded, and change nothing.

use weir_parser::ast::{Ident, NamedOption, OptionValue};
use weir_plan::{IndexMethod, TableColumn};
use weir_types::{Result, error};

use crate::Severity;
use crate::options::OptionList;
use crate::session::Session;

#[derive(Clone, Copy)]
enum Hint {
    Flag,
    FlagOrAuto,
    /// That of a full-text index, which is no mere hint.
    Language,
    Integer(i64, i64),
    Real(f64, f64),
}

const MOST: i64 = i32::MAX as i64;

const OF_TABLES: &[(&str, Hint)] = &[
    ("autovacuum_analyze_scale_factor", Hint::Real(0.0, 100.0)),
    ("autovacuum_analyze_threshold", Hint::Integer(0, MOST)),
    ("autovacuum_enabled", Hint::Flag),
    ("autovacuum_freeze_max_age", Hint::Integer(100_000, 2_000_000_000)),
    ("autovacuum_freeze_min_age", Hint::Integer(0, 1_000_000_000)),
    ("autovacuum_freeze_table_age", Hint::Integer(0, 2_000_000_000)),
    ("autovacuum_multixact_freeze_max_age", Hint::Integer(10_000, 2_000_000_000)),
    ("autovacuum_multixact_freeze_min_age", Hint::Integer(0, 1_000_000_000)),
    ("autovacuum_multixact_freeze_table_age", Hint::Integer(0, 2_000_000_000)),
    ("autovacuum_vacuum_cost_delay", Hint::Real(0.0, 100.0)),
    ("autovacuum_vacuum_cost_limit", Hint::Integer(1, 10_000)),
    ("autovacuum_vacuum_insert_scale_factor", Hint::Real(0.0, 100.0)),
    ("autovacuum_vacuum_insert_threshold", Hint::Integer(-1, MOST)),
    ("autovacuum_vacuum_scale_factor", Hint::Real(0.0, 100.0)),
    ("autovacuum_vacuum_threshold", Hint::Integer(0, MOST)),
    ("fillfactor", Hint::Integer(10, 100)),
    ("log_autovacuum_min_duration", Hint::Integer(-1, MOST)),
    ("oids", Hint::Flag),
    ("parallel_workers", Hint::Integer(0, 1024)),
    ("toast_tuple_target", Hint::Integer(128, 8160)),
    ("user_catalog_table", Hint::Flag),
    ("vacuum_index_cleanup", Hint::FlagOrAuto),
    ("vacuum_truncate", Hint::Flag),
];

pub fn of_table(options: &[NamedOption], tablespace: Option<&Ident>) -> Result<Vec<(String, String)>> {
    let mut hints = read(options, tablespace, OF_TABLES)?;
    if hints.extract_if(.., |(name, _)| name == "oids").any(|(_, value)| weir_types::parse_bool(&value) == Some(true)) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "tables declared WITH OIDS are not supported"));
    }
    Ok(hints)
}

/// A column's `STATISTICS`, `STORAGE` or `COMPRESSION`.
pub fn set_for_column(session: &mut Session, column: &mut TableColumn, hint: &NamedOption) -> Result<()> {
    let (name, ty) = (hint.name.name.as_str(), column.ty.base());
    let value = match (name, &hint.value) {
        ("statistics", _) => statistics_target(session, hint)?.map(|target| target.to_string()),
        ("compression", Some(OptionValue::Text(method))) => return set_compression(column, method),
        (_, Some(OptionValue::Text(storage))) => match &*storage.to_lowercase() {
            "external" | "extended" | "main" if ty.wire_size() > 0 => {
                return Err(error!(FEATURE_NOT_SUPPORTED, "column data type {ty} can only have storage PLAIN"));
            }
            known @ ("plain" | "external" | "extended" | "main") => Some(known.to_owned()),
            _ => return Err(error!(INVALID_PARAMETER_VALUE, "invalid storage type \"{storage}\"")),
        },
        _ => None,
    };
    column.set_hint(name, value.as_deref());
    Ok(())
}

pub fn set_compression(column: &mut TableColumn, method: &str) -> Result<()> {
    if method != "default" && column.ty.base().wire_size() > 0 {
        let ty = column.ty.base();
        return Err(error!(FEATURE_NOT_SUPPORTED, "column data type {ty} does not support compression"));
    }
    if !matches!(method, "default" | "pglz" | "lz4") {
        return Err(error!(INVALID_PARAMETER_VALUE, "invalid compression method \"{method}\""));
    }
    column.set_hint("compression", Some(method).filter(|method| *method != "default"));
    Ok(())
}

/// `None` for the default.
pub fn statistics_target(session: &mut Session, hint: &NamedOption) -> Result<Option<i32>> {
    const HIGHEST: i32 = 10_000;
    let text = if let Some(OptionValue::Text(text)) = &hint.value { text.as_str() } else { "" };
    let too_low = || error!(INVALID_PARAMETER_VALUE, "statistics target {text} is too low");
    let target = text.parse().ok().filter(|target: &i32| *target >= -1).ok_or_else(too_low)?;
    if target > HIGHEST {
        session.report(Severity::Warning, error!(INVALID_PARAMETER_VALUE, "lowering statistics target to {HIGHEST}"));
    }
    Ok((target >= 0).then_some(target.min(HIGHEST)))
}

pub fn of_column(options: &[NamedOption]) -> Result<Vec<(String, String)>> {
    const DISTINCT: Hint = Hint::Real(-1.0, f64::MAX);
    read(options, None, &[("n_distinct", DISTINCT), ("n_distinct_inherited", DISTINCT)])
}

pub fn of_index(
    method: IndexMethod,
    options: &[NamedOption],
    tablespace: Option<&Ident>,
) -> Result<Vec<(String, String)>> {
    const FILL: (&str, Hint) = ("fillfactor", Hint::Integer(10, 100));
    let known: &[_] = match method {
        IndexMethod::Btree => &[("deduplicate_items", Hint::Flag), FILL],
        IndexMethod::Hash | IndexMethod::Spgist => &[FILL],
        IndexMethod::Gist => &[("buffering", Hint::FlagOrAuto), FILL],
        IndexMethod::Gin => &[("fastupdate", Hint::Flag), ("gin_pending_list_limit", Hint::Integer(64, MOST))],
        IndexMethod::Brin => &[("autosummarize", Hint::Flag), ("pages_per_range", Hint::Integer(1, 131_072))],
        IndexMethod::Fulltext => &[("language", Hint::Language)],
    };
    read(options, tablespace, known)
}

fn read(options: &[NamedOption], tablespace: Option<&Ident>, known: &[(&str, Hint)]) -> Result<Vec<(String, String)>> {
    if tablespace.is_some_and(|tablespace| tablespace.name == "pg_global") {
        return Err(error!(INVALID_PARAMETER_VALUE, "only shared relations can be placed in pg_global tablespace"));
    }
    if let Some(Ident { name, position }) = tablespace.filter(|tablespace| tablespace.name != "pg_default") {
        return Err(error!(UNDEFINED_OBJECT, "tablespace \"{name}\" does not exist").at(*position));
    }
    let names: Vec<_> = known.iter().map(|(name, _)| *name).collect();
    let (mut own, mut toast, mut hints) = (Vec::new(), Vec::new(), Vec::new());
    for option in options {
        let Ident { name, position } = &option.name;
        match name.split_once('.') {
            None => own.push(option.clone()),
            Some(("toast", name)) if names.contains(&"oids") => {
                toast.push(NamedOption { name: Ident { name: name.to_owned(), position: *position }, ..option.clone() })
            }
            Some((space, _)) => {
                return Err(error!(INVALID_PARAMETER_VALUE, "unrecognized parameter namespace \"{space}\""));
            }
        }
    }
    // Those of a TOAST table are that table's, and there is none to record them.
    let of_toast: Vec<_> =
        names.iter().copied().filter(|name| name.contains("vacuum") && !name.contains("analyze")).collect();
    for (given, names, is_kept) in [(&own, &names, true), (&toast, &of_toast, false)] {
        let options = OptionList::parameters(given, names)?;
        for (name, hint) in given.iter().filter_map(|option| known.iter().find(|(name, _)| *name == option.name.name)) {
            let value = hint.normalize(name, options.text(name)?.unwrap_or_default())?;
            hints.extend(is_kept.then(|| ((*name).to_owned(), value)));
        }
    }
    Ok(hints)
}

impl Hint {
    fn normalize(self, name: &str, text: &str) -> Result<String> {
        let invalid = |kind| error!(INVALID_PARAMETER_VALUE, "invalid value for {kind} option \"{name}\": {text}");
        let (value, least, most) = match self {
            Hint::Language => return weir_search::Analyzer::named(text).map(|_| text.to_lowercase()),
            Hint::FlagOrAuto if text.eq_ignore_ascii_case("auto") => return Ok(text.to_owned()),
            Hint::Flag | Hint::FlagOrAuto => {
                let kind = if matches!(self, Hint::Flag) { "boolean" } else { "enum" };
                return weir_types::parse_bool(text).map(|_| text.to_owned()).ok_or_else(|| invalid(kind));
            }
            Hint::Integer(least, most) => {
                (text.parse::<f64>().map_err(|_| invalid("integer"))?.round_ties_even(), least as f64, most as f64)
            }
            Hint::Real(least, most) => (text.parse().map_err(|_| invalid("floating point"))?, least, most),
        };
        if !(least..=most).contains(&value) {
            let digits = if matches!(self, Hint::Real(..)) { 6 } else { 0 };
            return Err(error!(INVALID_PARAMETER_VALUE, "value {text} out of bounds for option \"{name}\"")
                .with_detail(format!("Valid values are between \"{least:.digits$}\" and \"{most:.digits$}\".")));
        }
        Ok(text.to_owned())
    }
}
