//! A text's language, and whether that can be relied on.
//!
//! A few words, most of them names and numbers, are easily taken for the wrong language. So a detected language that is
//! written in Latin letters counts as sure only if the text has some of its stop words.

use weir_language::{Language, detect, lower};

use crate::pieces::{Class, Text};

/// How many words are looked at.
const SAMPLE: usize = 200;

#[derive(Clone, Copy)]
pub struct Spoken {
    pub language: Language,
    pub is_sure: bool,
}

impl Spoken {
    pub fn in_text(text: &Text, given: Option<Language>) -> Spoken {
        let sure = |language| Spoken { language, is_sure: true };
        if let Some(language) = given {
            return sure(language);
        }
        let language = detect(text.written).unwrap_or(Language::ENGLISH);
        let words = (0..text.len()).filter(|at| matches!(text.class(*at), Class::Letters | Class::Glyph(_)));
        let (mut all, mut latin, mut own, mut english) = (0, 0, 0, 0);
        for at in words.take(SAMPLE) {
            all += 1;
            latin += usize::from(text.is_latin(at));
            // A single letter is a stop word in too many languages, and `Del` or `Van` is a part of a name.
            if text.is_latin(at) && (2..20).contains(&text.length(at)) && !text.is_joined(at) {
                let word = lower(text.piece(at), Some(language));
                own += usize::from(language.is_stop_word(&word) && (at == 0 || !text.is_capitalized(at)));
                english += usize::from(Language::ENGLISH.is_stop_word(&word));
            }
        }
        match language {
            _ if latin * 2 < all => sure(language),
            _ if language == Language::ENGLISH => Spoken { language, is_sure: english > 0 },
            _ if (own > english && all >= 4) || (english == 0 && all >= 8 && !language.has_stop_words()) => {
                sure(language)
            }
            _ if english >= own + 2 => sure(Language::ENGLISH),
            _ => Spoken { language, is_sure: false },
        }
    }

    /// Whether it is sure to be the language with this code.
    pub fn is(self, code: &str) -> bool {
        self.is_sure && self.language.code() == code
    }

    pub fn may_be_english(self) -> bool {
        !self.is_sure || self.language == Language::ENGLISH
    }
}
