//! What is known of an English word, and the lists of names.
//!
//! A row of `lexicon` has a word in lower case, and then the numbers of a [`Usage`] in its order, with tabs between. In
//! `gazetteer`, a line such as `[city]` starts one of the [`LISTS`], and each other line is a name.

use std::sync::LazyLock;

use foldhash::HashMap;
use weir_spelling::built_in_table;
use weir_tagger::Feature;

use crate::TABLE_VERSION;
use crate::phrases::Phrases;
use crate::pieces::{Text, key};

/// A set of the [`LISTS`], a bit for each.
pub type Lists = u32;

/// The order is part of the model.
pub const LISTS: [&str; 18] = [
    "country",
    "region",
    "city",
    "town",
    "landmark",
    "person",
    "institution",
    "company",
    "brand",
    "operator",
    "product",
    "other",
    "title",
    "of-organizations",
    "of-places",
    "abroad",
    "given",
    "family",
];
pub const COUNTRY: Lists = 1;
pub const REGION: Lists = 1 << 1;
pub const CITY: Lists = 1 << 2;
pub const TOWN: Lists = 1 << 3;
pub const PERSON: Lists = 1 << 5;
pub const INSTITUTION: Lists = 1 << 6;
pub const COMPANY: Lists = 1 << 7;
pub const BRAND: Lists = 1 << 8;
/// Words that tell the type of a name that has them, or follows them.
pub const TELLING: Lists = 0b111 << 12;
pub const OF_ORGANIZATIONS: Lists = 1 << 13;
/// Countries and cities, as other languages call them.
pub const ABROAD: Lists = 1 << 15;
/// In the scripts that `weir_contact` lacks.
pub const GIVEN: Lists = 1 << 16;
pub const FAMILY: Lists = 1 << 17;
pub const PLACES: Lists = COUNTRY | REGION | CITY | TOWN | ABROAD;

/// How a word is used in a large body of English. All is 0 for an unknown one.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// The Brown clusters of its forms with and without a capital. Each is a path in a tree, from the lowest bit up.
    pub capital_cluster: u16,
    pub small_cluster: u16,
    /// From 1 to 9, how often it has a capital, how often it is all capitals, and how common it is.
    pub capitals: u8,
    pub all_capitals: u8,
    pub frequency: u8,
    /// The number of WordNet's file for its first sense as a common noun: persons, groups, locations and so on.
    pub noun_class: u8,
}

static GAZETTEER: LazyLock<Phrases<Lists>> = LazyLock::new(|| {
    let (mut phrases, mut list) = (Phrases::default(), 0);
    for line in built_in_table(include_bytes!("../../words/gazetteer.txt.gz"), TABLE_VERSION) {
        let heading = line.strip_prefix('[').and_then(|line| line.strip_suffix(']'));
        match heading.and_then(|name| LISTS.iter().position(|list| *list == name)) {
            Some(bit) => list = 1 << bit,
            None => phrases.entry(&Text::new(line)).into_iter().for_each(|lists| *lists |= list),
        }
    }
    phrases
});

pub fn usage(word: Feature) -> Usage {
    static LEXICON: LazyLock<HashMap<Feature, Usage>> = LazyLock::new(|| {
        let row = |line: &str| {
            let mut cells = line.split('\t');
            let word = key(cells.next().unwrap_or_default());
            let [capital_cluster, small_cluster, rest @ ..] =
                [(); 6].map(|()| cells.next().and_then(|cell| cell.parse::<u16>().ok()).unwrap_or(0));
            let [capitals, all_capitals, frequency, noun_class] = rest.map(|number| number as u8);
            (word, Usage { capital_cluster, small_cluster, capitals, all_capitals, frequency, noun_class })
        };
        built_in_table(include_bytes!("../../words/lexicon.tsv.gz"), TABLE_VERSION).map(row).collect()
    });
    LEXICON.get(&word).copied().unwrap_or_default()
}

/// The end and the lists of each name that starts at the piece, the shortest first.
pub fn listed<'t>(text: &'t Text, at: usize) -> impl Iterator<Item = (usize, Lists)> + 't {
    started(text, at).filter(move |(end, _)| text.is_whole(at..*end))
}

/// The same, whether or not they are whole words.
pub fn started<'t>(text: &'t Text, at: usize) -> impl Iterator<Item = (usize, Lists)> + 't {
    GAZETTEER.at(text, at).map(|(end, lists)| (end, *lists)).filter(|(_, lists)| *lists != 0)
}

/// The end of the longest name of a town, region or country here.
pub fn place_at(text: &Text, at: usize) -> Option<usize> {
    listed(text, at).filter(|(_, lists)| lists & PLACES != 0).last().map(|(end, _)| end)
}
