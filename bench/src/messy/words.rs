//! The lists of `words.txt`, and invented names that carry them on into a long tail.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::dice::Dice;

/// A word or phrase with the other ways to write it: `Robert=Bob=Rob`.
#[derive(Clone, PartialEq, Eq)]
pub struct Term(pub String);

static LISTS: LazyLock<HashMap<&str, Vec<Term>>> = LazyLock::new(|| {
    let lists = include_str!("words.txt").split("\n[").filter_map(|list| list.split_once("]\n"));
    let terms = |entries: &str| {
        Vec::from_iter(entries.lines().flat_map(|line| line.split(", ")).map(|entry| Term(entry.to_owned())))
    };
    lists.map(|(name, entries)| (name, terms(entries))).collect()
});

impl Term {
    pub fn usual(&self) -> &str {
        self.forms().next().unwrap_or_default()
    }

    pub fn forms(&self) -> impl Iterator<Item = &str> {
        self.0.split('=')
    }
}

pub fn list(name: &str) -> &'static [Term] {
    &LISTS[name]
}

/// The entry of a list at this rank, or past the list's end a name invented with one of the list `endings`.
pub fn ranked(name: &str, rank: usize, endings: &str) -> Term {
    list(name).get(rank).cloned().unwrap_or_else(|| Term(invent(&mut Dice::of(name, rank), endings)))
}

/// The commonest is borne by one person in 120, and the first thousand by 45%, much as in the United States.
pub fn family_name(dice: &mut Dice) -> Term {
    ranked("families", dice.skewed(200_000, 12), "family endings")
}

pub fn given_name(dice: &mut Dice, is_woman: bool) -> Term {
    let (names, endings) = if is_woman { ("women", "women endings") } else { ("men", "men endings") };
    ranked(names, dice.skewed(3000, 8), endings)
}

pub fn invent(dice: &mut Dice, endings: &str) -> String {
    let longer: &[&str] = if dice.percent(30) { &["vowels", "codas"] } else { &[] };
    let parts = ["onsets", "vowels", "codas"].iter().chain(longer).chain([&endings]);
    let mut word = String::from_iter(parts.map(|part| dice.term(part).0));
    word[..1].make_ascii_uppercase();
    word
}

/// As in an e-mail address or a domain.
pub fn plain(text: &str) -> String {
    text.to_lowercase().replace(|letter: char| !letter.is_ascii_alphanumeric(), "")
}

pub fn initial(name: &str) -> String {
    String::from_iter(name.chars().take(1))
}

/// Those parts that are not empty, with spaces between.
pub fn phrase(parts: &[&str]) -> String {
    Vec::from_iter(parts.iter().copied().filter(|part| !part.is_empty())).join(" ")
}
