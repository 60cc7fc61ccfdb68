//! What is known of a word from open lists: how common it is as a given and as a family name, and whether it is English.
//!
//! `cargo xtask words` writes the tables, as gzipped text: a line with the format's version, then a line for each word.
//! In `lexicon` that is the folded word, a tab, a digit for each kind of name, `w` for an English word and `i` for a
//! Spanish or Portuguese family name.

use std::sync::LazyLock;

pub const TABLE_VERSION: &str = "weir words 1";

#[derive(Clone, Copy, Default)]
pub struct Facts {
    /// From 0, for never, to 9. Each step is about twice as common.
    pub given: u8,
    pub family: u8,
    pub is_english: bool,
    pub is_iberian: bool,
}

pub fn facts(key: &str) -> Option<Facts> {
    static ROWS: LazyLock<Vec<(&str, &str)>> =
        LazyLock::new(|| rows(include_bytes!("../../words/lexicon.tsv.gz")).collect());
    let found = ROWS.binary_search_by_key(&key, |(word, _)| word).ok()?;
    let [given, family, marks @ ..] = ROWS[found].1.as_bytes() else { return None };
    let (given, family) = (given - b'0', family - b'0');
    Some(Facts { given, family, is_english: marks.contains(&b'w'), is_iberian: marks.contains(&b'i') })
}

/// Whether a folded word is a fairly common given name, and no commoner as a family name.
pub fn is_given_name(word: &str) -> bool {
    facts(word).is_some_and(|facts| facts.given >= facts.family.max(if facts.is_english { 6 } else { 3 }))
}

/// From 0 to 9, how common a folded word is as a given name and as a family name.
pub fn name_frequencies(word: &str) -> (u8, u8) {
    facts(word).map_or((0, 0), |facts| (facts.given, facts.family))
}

pub fn rows(packed: &[u8]) -> impl Iterator<Item = (&'static str, &'static str)> {
    weir_spelling::built_in_table(packed, TABLE_VERSION).filter_map(|line| line.split_once('\t'))
}
