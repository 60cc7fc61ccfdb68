//! What is known of an English word out of context. `cargo xtask languages` makes the table.
//!
//! A row has the word in lower case and then, with tabs between:
//! 1. its Penn Treebank tags in lower case, the likeliest first, and 2. those when it has a capital;
//! 3. the open classes that it can be in: `n`oun, `v`erb, `a`djective, adve`r`b;
//! 4. its Brown cluster in lower case, and 5. with a capital: a path in a tree of words that are used alike, from the
//!    lowest bit;
//! 6. how often it has a capital, from 1 (hardly ever) to 7 (nearly always).

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::PartOfSpeech;
use crate::table::rows;

/// An unknown word's entry is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct EnglishWord {
    /// In lower case, and with a capital.
    pub(super) tags: [&'static str; 2],
    pub(super) classes: &'static str,
    pub(super) clusters: [u16; 2],
    pub(super) capitals: u8,
}

/// The entry for a word that has been through [`crate::lower`].
pub fn english_word(lowered: &str) -> EnglishWord {
    static ROWS: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| rows(include_bytes!("../../words/english.tsv.gz")).collect());
    let Some(row) = ROWS.get(lowered) else { return EnglishWord::default() };
    let mut cells = row.split('\t');
    let [plain, capital, classes, plain_cluster, capital_cluster, capitals] =
        std::array::from_fn(|_| cells.next().unwrap_or_default());
    EnglishWord {
        tags: [plain, capital],
        classes,
        clusters: [plain_cluster, capital_cluster].map(|cluster| cluster.parse().unwrap_or(0)),
        capitals: capitals.parse().unwrap_or(0),
    }
}

impl EnglishWord {
    pub fn can_be(&self, part: PartOfSpeech) -> bool {
        let (class, tags): (&str, &[&str]) = match part {
            PartOfSpeech::Noun => ("n", &["NN", "NNS"]),
            PartOfSpeech::Verb => ("v", &["VB", "VBD", "VBG", "VBN", "VBP", "VBZ"]),
            PartOfSpeech::Adj => ("a", &["JJ", "JJR", "JJS"]),
            PartOfSpeech::Adv => ("r", &["RB", "RBR", "RBS", "WRB"]),
            PartOfSpeech::Adp => ("", &["IN", "RP", "TO"]),
            PartOfSpeech::Sconj => ("", &["IN"]),
            PartOfSpeech::Aux => ("", &["MD"]),
            PartOfSpeech::Cconj => ("", &["CC"]),
            PartOfSpeech::Det => ("", &["DT", "PDT", "WDT"]),
            PartOfSpeech::Intj => ("", &["UH"]),
            PartOfSpeech::Num => ("", &["CD"]),
            PartOfSpeech::Part => ("", &["TO", "POS"]),
            PartOfSpeech::Pron => ("", &["PRP", "PRP$", "WP", "WP$", "EX"]),
            PartOfSpeech::Propn => return self.tags[1].contains("NNP"),
            PartOfSpeech::Punct | PartOfSpeech::Sym | PartOfSpeech::X => return false,
        };
        (!class.is_empty() && self.classes.contains(class)) || self.tags[0].split(' ').any(|tag| tags.contains(&tag))
    }

    /// Whether it is an ordinary word in lower case.
    pub fn is_common(&self) -> bool {
        !self.classes.is_empty() || !(self.tags[0].is_empty() || self.tags[0].starts_with("NNP"))
    }

    /// Whether it is a name more often than not.
    pub fn is_name(&self) -> bool {
        let is_tagged_so = self.tags[1].starts_with("NNP");
        if self.is_common() { is_tagged_so && self.capitals >= 5 } else { is_tagged_so || self.capitals >= 5 }
    }
}
