//! The languages that are known: their codes, names and stemmers.

use std::fmt;

use frostem::Algorithm;

/// Its number may change between releases, so what is stored is its code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Language(u8);

impl Language {
    pub const ENGLISH: Self = Self::of("en");
    pub(crate) const COUNT: usize = LANGUAGES.len();

    /// By ISO 639-1 code or English name, in any case. A region or script after the code (`pt-BR`) is passed over.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_ascii_lowercase();
        let name = name.split_once(['-', '_']).filter(|(code, _)| code.len() <= 3).map_or(&*name, |(code, _)| code);
        let name = OTHER_NAMES.iter().find(|(other, _)| *other == name).map_or(name, |(_, code)| code);
        Self::all().find(|language| language.code() == name || language.name() == name)
    }

    /// In the order of their codes.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..Self::COUNT as u8).map(Self)
    }

    /// Its code in ISO 639-1.
    pub fn code(self) -> &'static str {
        LANGUAGES[self.number()].0
    }

    /// Its English name, in lower case.
    pub fn name(self) -> &'static str {
        LANGUAGES[self.number()].1
    }

    pub(crate) fn stemmer(self) -> Option<Algorithm> {
        LANGUAGES[self.number()].2
    }

    pub(crate) fn number(self) -> usize {
        self.0.into()
    }

    /// For constants: an unknown code does not compile.
    pub(crate) const fn of(code: &str) -> Self {
        let (code, mut at) = (code.as_bytes(), 0);
        while LANGUAGES[at].0.as_bytes()[0] != code[0] || LANGUAGES[at].0.as_bytes()[1] != code[1] {
            at += 1;
        }
        Self(at as u8)
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.code())
    }
}

const OTHER_NAMES: &[(&str, &str)] = &[
    ("bangla", "bn"),
    ("farsi", "fa"),
    ("fil", "tl"),
    ("filipino", "tl"),
    ("mandarin", "zh"),
    ("nb", "no"),
    ("nn", "no"),
    ("oriya", "or"),
    ("panjabi", "pa"),
    ("slovene", "sl"),
];

const LANGUAGES: &[(&str, &str, Option<Algorithm>)] = &[
    ("af", "afrikaans", None),
    ("am", "amharic", None),
    ("ar", "arabic", Some(Algorithm::Arabic)),
    ("az", "azerbaijani", Some(Algorithm::Azerbaijani)),
    ("be", "belarusian", None),
    ("bg", "bulgarian", None),
    ("bn", "bengali", None),
    ("bs", "bosnian", Some(Algorithm::Serbian)),
    ("ca", "catalan", Some(Algorithm::Catalan)),
    ("cs", "czech", Some(Algorithm::Czech)),
    ("cy", "welsh", None),
    ("da", "danish", Some(Algorithm::Danish)),
    ("de", "german", Some(Algorithm::German)),
    ("el", "greek", Some(Algorithm::Greek)),
    ("en", "english", Some(Algorithm::English)),
    ("es", "spanish", Some(Algorithm::Spanish)),
    ("et", "estonian", Some(Algorithm::Estonian)),
    ("eu", "basque", Some(Algorithm::Basque)),
    ("fa", "persian", Some(Algorithm::Persian)),
    ("fi", "finnish", Some(Algorithm::Finnish)),
    ("fr", "french", Some(Algorithm::French)),
    ("ga", "irish", Some(Algorithm::Irish)),
    ("gl", "galician", None),
    ("gu", "gujarati", None),
    ("ha", "hausa", None),
    ("he", "hebrew", None),
    ("hi", "hindi", Some(Algorithm::Hindi)),
    ("hr", "croatian", Some(Algorithm::Serbian)),
    ("hu", "hungarian", Some(Algorithm::Hungarian)),
    ("hy", "armenian", Some(Algorithm::Armenian)),
    ("id", "indonesian", Some(Algorithm::Indonesian)),
    ("ig", "igbo", None),
    ("is", "icelandic", None),
    ("it", "italian", Some(Algorithm::Italian)),
    ("ja", "japanese", None),
    ("jv", "javanese", None),
    ("ka", "georgian", None),
    ("kk", "kazakh", None),
    ("km", "khmer", None),
    ("kn", "kannada", None),
    ("ko", "korean", None),
    ("lo", "lao", None),
    ("lt", "lithuanian", Some(Algorithm::Lithuanian)),
    ("lv", "latvian", None),
    ("mk", "macedonian", None),
    ("ml", "malayalam", None),
    ("mr", "marathi", None),
    ("ms", "malay", Some(Algorithm::Indonesian)),
    ("mt", "maltese", None),
    ("my", "burmese", None),
    ("ne", "nepali", Some(Algorithm::Nepali)),
    ("nl", "dutch", Some(Algorithm::Dutch)),
    ("no", "norwegian", Some(Algorithm::Norwegian)),
    ("or", "odia", None),
    ("pa", "punjabi", None),
    ("pl", "polish", Some(Algorithm::Polish)),
    ("ps", "pashto", None),
    ("pt", "portuguese", Some(Algorithm::Portuguese)),
    ("ro", "romanian", Some(Algorithm::Romanian)),
    ("ru", "russian", Some(Algorithm::Russian)),
    ("si", "sinhala", None),
    ("sk", "slovak", None),
    ("sl", "slovenian", None),
    ("so", "somali", None),
    ("sq", "albanian", None),
    ("sr", "serbian", Some(Algorithm::Serbian)),
    ("su", "sundanese", None),
    ("sv", "swedish", Some(Algorithm::Swedish)),
    ("sw", "swahili", None),
    ("ta", "tamil", Some(Algorithm::Tamil)),
    ("te", "telugu", None),
    ("th", "thai", None),
    ("tl", "tagalog", None),
    ("tr", "turkish", Some(Algorithm::Turkish)),
    ("uk", "ukrainian", Some(Algorithm::Ukrainian)),
    ("ur", "urdu", None),
    ("uz", "uzbek", None),
    ("vi", "vietnamese", None),
    ("yo", "yoruba", None),
    ("zh", "chinese", None),
    ("zu", "zulu", None),
];
