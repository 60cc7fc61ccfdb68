//! The forms in which words are compared: lower case, and stems.

use std::borrow::Cow;

use frostem::Stemmer;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

use crate::Language;
use crate::class::is_apostrophe;

/// In bytes, which is 42 letters of an Indian script. A stemmer's time grows faster than a word's length.
const LONGEST_STEMMED: usize = 128;
const KOREAN: Language = Language::of("ko");
/// What Korean writes after a noun to mark its case, the longest first.
pub const KOREAN_PARTICLES: &[&str] = &[
    "으로부터",
    "에게서",
    "에서는",
    "에서도",
    "에서의",
    "으로는",
    "입니다",
    "에서",
    "에게",
    "에는",
    "에도",
    "으로",
    "까지",
    "부터",
    "보다",
    "처럼",
    "한테",
    "께서",
    "이다",
    "였다",
    "은",
    "는",
    "이",
    "가",
    "을",
    "를",
    "의",
    "에",
    "와",
    "과",
    "로",
    "도",
    "만",
];

/// Lower case in Unicode's form NFKC, with a plain apostrophe and no soft hyphen. Accents stay.
pub fn lower(word: &str, language: Option<Language>) -> Cow<'_, str> {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return word.into();
    }
    let has_dotless_i = language.is_some_and(|language| matches!(language.code(), "tr" | "az"));
    if word.is_ascii() && !has_dotless_i {
        return word.to_ascii_lowercase().into();
    }
    let mut plain = Cow::from(word);
    if is_nfkc_quick(word.chars()) != IsNormalized::Yes {
        plain = word.nfkc().collect::<String>().into();
    }
    let replaced = |sign| match sign {
        '\u{ad}' | '\u{2060}' => None,
        '’' => Some('\''),
        'İ' => Some('i'),
        'I' if has_dotless_i => Some('ı'),
        _ => Some(sign),
    };
    if plain.chars().any(|sign| replaced(sign) != Some(sign)) {
        plain = plain.chars().filter_map(replaced).collect::<String>().into();
    }
    if plain.chars().all(|sign| sign.to_lowercase().eq([sign])) { plain } else { plain.to_lowercase().into() }
}

impl Language {
    pub fn has_stems(self) -> bool {
        self.stemmer().is_some() || self == KOREAN
    }

    /// The stem of a word that has been through [`lower`]: the word itself if the language has no stemmer.
    pub fn stem(self, lowered: &str) -> Cow<'_, str> {
        if lowered.len() > LONGEST_STEMMED {
            return lowered.into();
        }
        let word = &lowered[self.elision(lowered).filter(|&length| length < lowered.len()).unwrap_or(0)..];
        let stem = match self.stemmer() {
            Some(algorithm) => Stemmer::new(algorithm).stem(word),
            None if self == KOREAN => without_particle(word).into(),
            None => word.into(),
        };
        if stem.is_empty() { word.into() } else { stem }
    }

    /// The length of the elided word that this one starts with, such as the `l'` of `l'eau`.
    pub(crate) fn elision(self, word: &str) -> Option<usize> {
        let elided: &[&str] = match self.code() {
            "fr" => &["c", "d", "j", "l", "m", "n", "s", "t", "qu", "jusqu", "lorsqu", "puisqu", "quoiqu"],
            "ca" => &["d", "l", "m", "n", "s", "t"],
            "it" => &[
                "c", "d", "l", "m", "s", "t", "v", "un", "all", "dall", "dell", "nell", "sull", "quest", "quell",
                "com", "cos", "dov", "anch", "nessun", "senz",
            ],
            _ => return None,
        };
        let (at, apostrophe) = word.char_indices().take(8).find(|(_, sign)| is_apostrophe(*sign))?;
        elided.iter().any(|it| it.eq_ignore_ascii_case(&word[..at])).then_some(at + apostrophe.len_utf8())
    }
}

/// Many nouns of two syllables end as a particle does, so two syllables must be left, unless no noun ends so.
fn without_particle(word: &str) -> &str {
    let stem = |particle: &&str| {
        let least = if matches!(*particle, "을" | "를" | "는" | "에" | "에서") { 1 } else { 2 };
        word.strip_suffix(particle).filter(|stem| stem.chars().count() >= least)
    };
    KOREAN_PARTICLES.iter().find_map(stem).unwrap_or(word)
}
