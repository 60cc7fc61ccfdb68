//! `unaccent`: text without its accents, by the rules that PostgreSQL 15 comes with.
//!
//! There the rules are a file that may be edited, so the function is only stable. These are fixed, and so it may stand
//! in an index or a live view. `cargo xtask words` makes the table: a line for each replacement, with a tab and then
//! all the characters that it replaces.

use std::sync::LazyLock;

use hashbrown::HashMap;
use weir_types::{Error, Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("unaccent(string text) -> text", |a, call| unaccent(a.text(0)?, call))
        .about("A text without its accents, and with ligatures and typographic signs spelled plainly.")
        .example("unaccent('Hôtel Zürich')", "Hotel Zurich"),
    scalar("unaccent(dictionary text, string text) -> text", |a, call| {
        check_dictionary(a.text(0)?)?;
        unaccent(a.text(1)?, call)
    })
    .about("The same, given the name of the dictionary, which must be `unaccent`.")
    .example("unaccent('unaccent', 'Straße')", "Strasse"),
];

static REPLACEMENTS: LazyLock<HashMap<char, &str>> = LazyLock::new(|| {
    let rules = include_str!("unaccent.txt").lines().skip(1).filter_map(|line| line.split_once('\t'));
    rules.flat_map(|(plain, signs)| signs.chars().map(move |sign| (sign, plain))).collect()
});

/// `None` if it has none.
pub fn without_accents(text: &str) -> Option<String> {
    (!text.is_ascii() && text.chars().any(|sign| REPLACEMENTS.contains_key(&sign))).then(|| pieces(text).collect())
}

fn pieces(text: &str) -> impl Iterator<Item = &str> + Clone {
    let pieces = text.split_inclusive(|_| true).zip(text.chars());
    pieces.map(|(piece, sign)| REPLACEMENTS.get(&sign).copied().unwrap_or(piece))
}

fn unaccent(text: &str, call: &Call) -> Result<Value> {
    if text.is_ascii() {
        return Ok(text.into());
    }
    let mut plain = String::with_capacity(call.reserve(pieces(text).map(str::len).sum())?);
    plain.extend(pieces(text));
    Ok(plain.into())
}

fn check_dictionary(written: &str) -> Result<()> {
    let name = written.rsplit('.').next().unwrap_or(written).trim().trim_matches('"').to_ascii_lowercase();
    match &*name {
        "unaccent" => Ok(()),
        _ if name == "simple" || name.ends_with("_stem") => {
            Err(Error::unsupported(format_args!("unaccent with the dictionary \"{name}\"")))
        }
        _ => Err(error!(UNDEFINED_OBJECT, "text search dictionary \"{written}\" does not exist")),
    }
}
