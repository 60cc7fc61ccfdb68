//! The built-in configurations and dictionaries. They are known here so that a parameter or a line of `COPY`, which
//! is read with no catalog, can name one.

use crate::{Error, Reg, error, nearest};

pub const SIMPLE_CONFIG: u32 = 3748;
pub const SIMPLE_DICTIONARY: u32 = 3765;
const FIRST_STEMMER: u32 = 13151;

/// Each has a configuration, and a dictionary whose name ends in `_stem`. Their ids follow from this order, and are
/// stored.
#[rustfmt::skip]
pub const LANGUAGES: [&str; 28] = [
    "arabic", "armenian", "basque", "catalan", "danish", "dutch", "english", "finnish", "french", "german", "greek",
    "hindi", "hungarian", "indonesian", "irish", "italian", "lithuanian", "nepali", "norwegian", "portuguese",
    "romanian", "russian", "serbian", "spanish", "swedish", "tamil", "turkish", "yiddish",
];

/// Each language, with the ids of its configuration and its dictionary.
pub fn language_ids() -> impl Iterator<Item = (&'static str, u32, u32)> {
    LANGUAGES.into_iter().zip((FIRST_STEMMER..).step_by(2)).map(|(name, stemmer)| (name, stemmer + 1, stemmer))
}

/// `name` has no schema and no quotes.
pub fn built_in_id(kind: Reg, name: &str) -> Option<u32> {
    let ids = |language: &str| language_ids().find(|ids| ids.0 == language);
    match (kind, name) {
        (Reg::Config, "simple") => Some(SIMPLE_CONFIG),
        (Reg::Dictionary, "simple") => Some(SIMPLE_DICTIONARY),
        (Reg::Config, _) => ids(name).map(|(_, config, _)| config),
        (Reg::Dictionary, _) => ids(name.strip_suffix("_stem")?).map(|(.., dictionary)| dictionary),
        _ => None,
    }
}

pub fn built_in_name(kind: Reg, oid: u32) -> Option<String> {
    match (kind, oid) {
        (Reg::Config, SIMPLE_CONFIG) | (Reg::Dictionary, SIMPLE_DICTIONARY) => Some("simple".to_owned()),
        (Reg::Config, _) => language_ids().find(|ids| ids.1 == oid).map(|ids| ids.0.to_owned()),
        (Reg::Dictionary, _) => language_ids().find(|ids| ids.2 == oid).map(|ids| format!("{}_stem", ids.0)),
        _ => None,
    }
}

/// The error for a name that means none.
pub fn missing(kind: Reg, name: &str) -> Error {
    let (noun, suffix) = if kind == Reg::Config { ("configuration", "") } else { ("dictionary", "_stem") };
    let mut error = error!(UNDEFINED_OBJECT, "text search {noun} \"{name}\" does not exist");
    let near = nearest(name.strip_suffix(suffix).unwrap_or(name), LANGUAGES);
    error.hint = near.map(|language| format!("Perhaps you meant \"{language}{suffix}\"."));
    error
}
