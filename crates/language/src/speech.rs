//! Parts of speech: a trained tagger's for English, and for other languages only those that need no context.

use crate::{Kind, Language, Token, lower, tag_english};

/// The tags of Universal Dependencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PartOfSpeech {
    Adj,
    Adp,
    Adv,
    Aux,
    Cconj,
    Det,
    Intj,
    Noun,
    Num,
    Part,
    Pron,
    Propn,
    Punct,
    Sconj,
    Sym,
    Verb,
    X,
}

impl PartOfSpeech {
    pub const ALL: [Self; 17] = {
        use PartOfSpeech::*;
        [Adj, Adp, Adv, Aux, Cconj, Det, Intj, Noun, Num, Part, Pron, Propn, Punct, Sconj, Sym, Verb, X]
    };

    pub fn name(self) -> &'static str {
        const NAMES: [&str; 17] = [
            "ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT",
            "SCONJ", "SYM", "VERB", "X",
        ];
        NAMES[self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|part| part.name() == name)
    }
}

/// One for each token of a sentence. In English none is `None`.
pub fn parts_of_speech(sentence: &[Token], language: Option<Language>) -> Vec<Option<PartOfSpeech>> {
    if language == Some(Language::ENGLISH) {
        let words: Vec<&str> = sentence.iter().map(|token| token.text).collect();
        return tag_english(&words).into_iter().map(Some).collect();
    }
    let part = |(at, token): (usize, &Token)| match token.kind {
        Kind::Number => Some(PartOfSpeech::Num),
        Kind::Punctuation => Some(PartOfSpeech::Punct),
        Kind::Symbol | Kind::Emoticon => Some(PartOfSpeech::Sym),
        Kind::Url | Kind::Email | Kind::Handle => Some(PartOfSpeech::Propn),
        // Within a sentence, a capital may make a name of any word.
        Kind::Word if at > 0 && sentence[at - 1].kind == Kind::Word && token.text.starts_with(char::is_uppercase) => {
            None
        }
        Kind::Word => language?.closed_class(&lower(token.text, language)),
    };
    sentence.iter().enumerate().map(part).collect()
}
