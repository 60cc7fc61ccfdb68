//! Dictionaries, which make a lexeme of a token.

use std::borrow::Cow;

use weir_types::search::{SIMPLE_DICTIONARY, language_ids};
use weir_types::{Error, Result, error, parse_bool};

use crate::snowball::{Stemmer, StopWords, stop_words};

/// A longer token is no word of any language, and is not stemmed.
const LONGEST_WORD: usize = 1000;

/// Gives another spelling for a token, if it has one.
pub type Filter = fn(&str) -> Option<String>;

#[derive(Clone, Copy)]
pub struct Dictionary {
    stop_words: Option<StopWords>,
    /// For the words that are not those.
    action: Action,
}

#[derive(Clone, Copy)]
enum Action {
    Accept,
    Pass,
    Stem(Stemmer),
    Filter(Filter),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict<'a> {
    /// It is for the next dictionary to say.
    Unknown,
    /// Likewise, but of this spelling.
    Respelled(String),
    /// It takes up a position, and gives no lexeme.
    Stop,
    Lexeme(Cow<'a, str>),
}

impl Dictionary {
    pub fn built_in(oid: u32) -> Option<Dictionary> {
        if oid == SIMPLE_DICTIONARY {
            return Some(Dictionary { stop_words: None, action: Action::Accept });
        }
        let (language, ..) = language_ids().find(|(.., dictionary)| *dictionary == oid)?;
        Some(Dictionary { stop_words: stop_words(language), action: Action::Stem(Stemmer::of(language)?) })
    }

    /// Of the template `simple`. The names of the options are in lower case.
    pub fn simple(options: &[(String, String)]) -> Result<Dictionary> {
        let [list, accept] = read_options(options, "simple dictionary", ["StopWords", "Accept"])?;
        let accepts = accept.map_or(Some(true), parse_bool);
        let accepts = accepts.ok_or_else(|| error!(SYNTAX_ERROR, "accept requires a Boolean value"))?;
        let action = if accepts { Action::Accept } else { Action::Pass };
        Ok(Dictionary { stop_words: list.map(named_stop_words).transpose()?, action })
    }

    /// Likewise of `snowball`.
    pub fn snowball(options: &[(String, String)]) -> Result<Dictionary> {
        let [list, language] = read_options(options, "Snowball", ["StopWords", "Language"])?;
        let language = language.ok_or_else(|| error!(INVALID_PARAMETER_VALUE, "missing Language parameter"))?;
        let stemmer = Stemmer::of(&language.to_ascii_lowercase()).ok_or_else(|| {
            error!(UNDEFINED_OBJECT, "no Snowball stemmer available for language \"{language}\" and encoding \"UTF8\"")
        })?;
        Ok(Dictionary { stop_words: list.map(named_stop_words).transpose()?, action: Action::Stem(stemmer) })
    }

    pub fn filter(filter: Filter) -> Dictionary {
        Dictionary { stop_words: None, action: Action::Filter(filter) }
    }

    pub fn judge<'a>(&self, token: &'a str) -> Verdict<'a> {
        if let Action::Filter(filter) = self.action {
            return filter(token).map_or(Verdict::Unknown, Verdict::Respelled);
        }
        let word = lower(token);
        if word.is_empty() || self.stop_words.is_some_and(|list| list.contains(&*word)) {
            return Verdict::Stop;
        }
        match (self.action, word) {
            (Action::Pass, _) => Verdict::Unknown,
            (Action::Stem(stemmer), word) if token.len() <= LONGEST_WORD => Verdict::Lexeme(match word {
                Cow::Borrowed(word) => stemmer.stem(word),
                Cow::Owned(word) => stemmer.stem(&word).into_owned().into(),
            }),
            (_, word) => Verdict::Lexeme(word),
        }
    }
}

/// A character at a time and to one character each, as the C library does it.
fn lower(token: &str) -> Cow<'_, str> {
    if token.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return token.into();
    }
    token.chars().filter_map(|c| c.to_lowercase().next()).collect()
}

fn read_options<'o, const N: usize>(
    options: &'o [(String, String)],
    template: &str,
    names: [&str; N],
) -> Result<[Option<&'o str>; N]> {
    let mut values = [None; N];
    for (name, value) in options {
        let Some(place) = names.iter().position(|known| known.to_ascii_lowercase() == *name) else {
            return Err(error!(INVALID_PARAMETER_VALUE, "unrecognized {template} parameter: \"{name}\"")
                .with_hint(format!("The parameters are {}.", names.join(" and "))));
        };
        if values[place].replace(value.as_str()).is_some() {
            return Err(error!(INVALID_PARAMETER_VALUE, "multiple {} parameters", names[place]));
        }
    }
    Ok(values)
}

fn named_stop_words(name: &str) -> Result<StopWords> {
    stop_words(name).ok_or_else(|| {
        let lists = Vec::from_iter(language_ids().map(|ids| ids.0).filter(|it| stop_words(it).is_some())).join(", ");
        Error::unsupported(format_args!("reading the stop-word file \"{name}\""))
            .with_hint(format!("The lists that are built in are: {lists}."))
    })
}
