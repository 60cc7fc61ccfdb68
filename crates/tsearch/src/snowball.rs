//! The stemmers and stop words of PostgreSQL 15, which has version 2.2 of Snowball.
//!
//! No crate has that version. `rust-stemmers` is a little older and `frostem` is newer, so each word goes to the one
//! that treats it as 2.2 does. Stored values rest on their answers, so both are pinned.

use std::borrow::Cow;
use std::sync::LazyLock;

use frostem::Algorithm as Newer;
use hashbrown::{HashMap, HashSet};
use rust_stemmers::Algorithm as Older;
use weir_types::search::LANGUAGES;

pub type StopWords = &'static HashSet<&'static str>;

#[derive(Clone, Copy)]
pub struct Stemmer {
    newer: Newer,
    /// For a language whose stemmer has changed since 2.2.
    older: Option<Older>,
}

/// Those that 2.2 takes off, and later versions leave.
const LITHUANIAN_ENDINGS: [&str; 9] = ["eria", "eriai", "erimi", "erims", "ers", "eryje", "erys", "erį", "erų"];

/// `cargo xtask words` makes the table: after its version, a line for each language, with a tab before each word.
static STOP_WORDS: LazyLock<HashMap<&str, HashSet<&str>>> = LazyLock::new(|| {
    let lists = include_str!("stop_words.txt").lines().skip(1).filter_map(|line| line.split_once('\t'));
    lists.map(|(language, words)| (language, words.split('\t').collect())).collect()
});

pub fn has_stop_words(language: &str) -> bool {
    stop_words(language).is_some()
}

pub fn stop_words(language: &str) -> Option<StopWords> {
    STOP_WORDS.get(language)
}

impl Stemmer {
    pub fn of(language: &str) -> Option<Stemmer> {
        let older = match language {
            "danish" => Some(Older::Danish),
            "dutch" => Some(Older::Dutch),
            "english" => Some(Older::English),
            "finnish" => Some(Older::Finnish),
            "french" => Some(Older::French),
            "german" => Some(Older::German),
            "italian" => Some(Older::Italian),
            "norwegian" => Some(Older::Norwegian),
            "romanian" => Some(Older::Romanian),
            "spanish" => Some(Older::Spanish),
            "swedish" => Some(Older::Swedish),
            "turkish" => Some(Older::Turkish),
            _ if language == "porter" || LANGUAGES.contains(&language) => None,
            _ => return None,
        };
        Some(Stemmer { newer: frostem::Stemmer::try_from_name(language).ok()?.algorithm(), older })
    }

    /// A word that is all ending stays as it is.
    pub fn stem(self, word: &str) -> Cow<'_, str> {
        let newer = |word| frostem::Stemmer::new(self.newer).stem(word);
        let stem = match self.older {
            // These were mended between the older version and 2.2.
            Some(Older::French) if word.contains(['ë', 'ï']) && !word.trim_end_matches(['e', 's']).ends_with("ai") => {
                newer(word)
            }
            Some(Older::Danish | Older::Finnish) if word.contains(|c: char| c.is_ascii_digit()) => newer(word),
            Some(older) => rust_stemmers::Stemmer::create(older).stem(word),
            None if self.newer == Newer::Lithuanian => lithuanian(word).map_or_else(|| newer(word), Cow::Owned),
            None => newer(word),
        };
        if stem.is_empty() { word.into() } else { stem }
    }
}

/// Such an ending goes where any other would, so one that the newer version knows stands in for it.
fn lithuanian(word: &str) -> Option<String> {
    let root = LITHUANIAN_ENDINGS.iter().find_map(|ending| word.strip_suffix(ending))?;
    let stem = frostem::Stemmer::new(Newer::Lithuanian).stem(&format!("{root}ų")).into_owned();
    (!stem.ends_with('ų')).then(|| if root.ends_with('i') { root.to_owned() } else { stem })
}
