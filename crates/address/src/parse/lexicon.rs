//! The words that give an address its structure, such as `Rue`, `Apt` and `Postfach`, read from `words.txt`.

use std::sync::LazyLock;

use foldhash::HashMap;
use weir_tagger::Feature;

use super::tokens::{Form, Token, Tokens};

/// A set of the roles in [`ROLES`], a bit for each.
pub(super) type Roles = u32;
/// A set of the languages in `words.txt`, a bit for each. The first is English.
pub(super) type Languages = u64;

/// The order is part of the model.
const ROLES: [&str; 22] = [
    "street-before",
    "street-after",
    "street-ending",
    "highway",
    "direction",
    "unit",
    "floor",
    "box",
    "route",
    "number",
    "number-after",
    "numeral",
    "building",
    "company",
    "person",
    "district",
    "city",
    "region",
    "place",
    "particle",
    "contact",
    "prose",
];
pub(super) const STREET: Roles = 0b1111;
pub(super) const HIGHWAY: Roles = 1 << 3;
const STREET_ENDING: Roles = 1 << 2;
pub(super) const UNIT: Roles = 0b11 << 5;
pub(super) const BOX: Roles = 0b11 << 7;
const NUMERAL: Roles = 1 << 11;
pub(super) const RECIPIENT: Roles = 0b111 << 12;
pub(super) const AREA: Roles = 0b111 << 15;
pub(super) const PARTICLE: Roles = 1 << 19;
pub(super) const CONTACT: Roles = 1 << 20;
pub(super) const PROSE: Roles = 1 << 21;

/// What the lists say of a token.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// The first of the senses of the whole word, and that of its ending.
    word: u16,
    ending: u16,
    is_ordinal: bool,
}

impl Entry {
    pub fn is_listed(self) -> bool {
        self.word != 0
    }
}

#[derive(Clone, Copy, Default)]
struct Sense {
    roles: Roles,
    languages: Languages,
    /// Sense 0 is empty, and ends each chain.
    next: u16,
}

pub(super) struct Lexicon {
    words: HashMap<Feature, u16>,
    /// By their last three letters, the longest first.
    endings: HashMap<[u8; 3], Vec<(Vec<u8>, u16)>>,
    senses: Vec<Sense>,
    countries: HashMap<&'static str, (Feature, Languages)>,
}

pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(|| Lexicon::read(include_str!("words.txt")));

impl Lexicon {
    /// `word` is the hash of `folded`.
    pub fn entry(&self, token: &Token, folded: &[u8], word: Feature) -> Entry {
        match (token.form, folded) {
            (Form::Letters | Form::Ideograph, _) => {
                let endings =
                    folded.last_chunk().and_then(|last| self.endings.get(last)).map_or(&[][..], Vec::as_slice);
                let ending =
                    endings.iter().find(|(ending, _)| folded.len() > ending.len() + 1 && folded.ends_with(ending));
                let word = self.words.get(&word).copied().unwrap_or(0);
                Entry { word, ending: ending.filter(|_| word == 0).map_or(0, |it| it.1), is_ordinal: false }
            }
            (Form::Mixed, [b'0'..=b'9', .., a, b]) => {
                Entry { is_ordinal: matches!(&[*a, *b], b"st" | b"nd" | b"rd" | b"th"), ..Entry::default() }
            }
            _ => Entry::default(),
        }
    }

    /// Its roles in these languages.
    pub fn roles(&self, entry: Entry, languages: Languages) -> Roles {
        let senses = self.senses(entry).filter(|sense| sense.languages & languages != 0);
        senses.fold(if entry.is_ordinal { NUMERAL } else { 0 }, |roles, sense| roles | sense.roles)
    }

    /// The languages in which it has one of these roles.
    pub fn languages(&self, entry: Entry, roles: Roles) -> Languages {
        self.senses(entry).filter(|sense| sense.roles & roles != 0).fold(0, |all, sense| all | sense.languages)
    }

    /// The name of a country's first language, and all of its languages.
    pub fn spoken_in(&self, country: &str) -> (Feature, Languages) {
        self.countries.get(country).copied().unwrap_or((Feature::named("other"), 1))
    }

    fn senses(&self, entry: Entry) -> impl Iterator<Item = &Sense> {
        let sense = |at: u16| (at != 0).then(|| &self.senses[usize::from(at)]);
        std::iter::successors(sense(entry.word.max(entry.ending)), move |last| sense(last.next))
    }

    fn read(text: &'static str) -> Self {
        let (words, endings, countries) = Default::default();
        let mut lexicon = Self { words, endings, countries, senses: vec![Sense::default()] };
        let (mut languages, mut roles) = (0, 0);
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if let Some((name, countries)) = line.strip_prefix('[').and_then(|line| line.split_once(']')) {
                languages = (languages << 1).max(1);
                for code in countries.split_whitespace() {
                    let (first, all) = lexicon.countries.entry(code.trim_matches('+')).or_default();
                    *all |= languages;
                    if !code.starts_with('+') {
                        *first = Feature::named(name);
                    }
                }
                continue;
            }
            let (role, words) = line.split_once(':').unwrap_or(("", line));
            if !role.is_empty() {
                roles = 1 << ROLES.iter().position(|name| *name == role).expect("words.txt names only known roles");
            }
            words.split_whitespace().for_each(|word| lexicon.add(word, roles, languages));
        }
        lexicon.endings.values_mut().for_each(|endings| endings.sort_by_key(|it| usize::MAX - it.0.len()));
        lexicon
    }

    fn add(&mut self, word: &str, roles: Roles, languages: Languages) {
        let tokens = Tokens::new(word);
        let folded = tokens.words(0..tokens.all.len());
        let first = match folded.last_chunk().filter(|_| roles == STREET_ENDING) {
            Some(last) => {
                let endings = self.endings.entry(*last).or_default();
                let at = endings.iter().position(|it| it.0 == folded).unwrap_or(endings.len());
                endings.extend((at == endings.len()).then(|| (folded.to_vec(), 0)));
                &mut endings[at].1
            }
            None => self.words.entry(hash(folded)).or_default(),
        };
        self.senses.push(Sense { roles, languages, next: *first });
        *first = (self.senses.len() - 1) as u16;
    }
}

pub(super) fn hash(folded: &[u8]) -> Feature {
    Feature::default().bytes(folded)
}
