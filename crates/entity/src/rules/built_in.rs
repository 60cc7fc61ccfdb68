//! The sets of rules that are built in. They are written in the users' own language, in `crates/entity/rules`.
//!
//! In those files a row starts at the margin with its name, and goes on over the indented lines after it.

use std::sync::OnceLock;

use weir_language::Language;

use super::Rules;

pub const BUILT_IN: [&str; 2] = ["enterprise", "public_sector"];
const SETS: [&str; 2] = [include_str!("../../rules/enterprise.txt"), include_str!("../../rules/public_sector.txt")];
const SHARED: &str = include_str!("../../rules/shared.txt");

/// The names and patterns of a set, with the definitions that it uses.
pub fn built_in_rows(name: &str) -> Option<Vec<(&'static str, String)>> {
    Some(rows(&[SETS[BUILT_IN.iter().position(|known| *known == name)?]]))
}

impl Rules {
    pub fn built_in(name: &str) -> Option<&'static Rules> {
        static COMPILED: [OnceLock<Rules>; 2] = [const { OnceLock::new() }; 2];
        let at = BUILT_IN.iter().position(|known| *known == name)?;
        Some(COMPILED[at].get_or_init(|| compile(&SETS[at..=at])))
    }

    /// The rules of every built-in set.
    pub fn all_built_in() -> &'static Rules {
        static COMPILED: OnceLock<Rules> = OnceLock::new();
        COMPILED.get_or_init(|| compile(&SETS))
    }
}

fn compile(sets: &[&'static str]) -> Rules {
    let rows = rows(sets);
    let rules = Rules::compile(rows.iter().map(|(name, pattern)| (*name, pattern.as_str())));
    Rules { language: Some(Language::ENGLISH), ..rules.expect("the built-in rules compile") }
}

fn rows(sets: &[&'static str]) -> Vec<(&'static str, String)> {
    let mut rows = Vec::<(_, String)>::new();
    for line in sets.iter().chain([&SHARED]).flat_map(|file| file.lines()).filter(|line| !line.starts_with('#')) {
        match (line.split_once(' '), rows.last_mut()) {
            (Some(("", more)), Some((_, pattern))) => pattern.extend([" ", more.trim()]),
            (Some((name, pattern)), _) => rows.push((name, pattern.trim().into())),
            (None, _) => {}
        }
    }
    rows
}
