//! Each language's closed classes: its articles, prepositions, pronouns and so on. They are its stop words too.

use std::sync::OnceLock;

use foldhash::HashMap;

use crate::{Language, PartOfSpeech, lower};

const CLASSES: &str = include_str!("../words/closed.txt");

/// A word has no part of speech here if it has several, or is in an open class too.
type Words = HashMap<Box<str>, Option<PartOfSpeech>>;

impl Language {
    pub fn has_stop_words(self) -> bool {
        !self.closed_words().is_empty()
    }

    /// Whether a word that has been through [`lower`] says too little to search for.
    pub fn is_stop_word(self, lowered: &str) -> bool {
        let words = self.closed_words();
        words.contains_key(lowered) || self.elision(lowered).is_some_and(|at| words.contains_key(&lowered[at..]))
    }

    pub(crate) fn closed_class(self, lowered: &str) -> Option<PartOfSpeech> {
        *self.closed_words().get(lowered)?
    }

    fn closed_words(self) -> &'static Words {
        static WORDS: [OnceLock<Words>; Language::COUNT] = [const { OnceLock::new() }; Language::COUNT];
        WORDS[self.number()].get_or_init(|| {
            let is_heading = |line: &str| line.starts_with('[');
            let is_own = |line: &str| is_heading(line) && line.split(['[', ' ', ']']).any(|it| it == self.code());
            let lines = CLASSES.lines().skip_while(|line| !is_own(line)).skip(1).take_while(|line| !is_heading(line));
            let mut words = Words::default();
            for (class, list) in lines.filter_map(|line| line.split_once(' ')) {
                let class = PartOfSpeech::named(class);
                for word in list.split(' ') {
                    let known = words.entry(lower(word, Some(self)).into()).or_insert(class);
                    *known = known.filter(|_| *known == class);
                }
            }
            words
        })
    }
}
