//! Configurations, which say which dictionaries get each kind of token.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use weir_types::search::{LONGEST_LEXEME, SIMPLE_CONFIG, SIMPLE_DICTIONARY, built_in_id, language_ids};
use weir_types::{Reg, Result};

use crate::{Dictionary, Kind, Parser, Verdict, Work};

#[derive(Default)]
pub struct Configuration([Vec<Mapped>; Kind::COUNT]);

#[derive(Clone)]
pub struct Mapped {
    pub oid: u32,
    pub dictionary: Dictionary,
}

/// A token, as a configuration reads it.
pub(crate) struct Word<'a> {
    pub kind: Kind,
    pub token: &'a str,
    /// Whether a dictionary knows it, so that it takes up a position.
    pub counts: bool,
    pub lexeme: Option<Cow<'a, str>>,
}

static BUILT_IN: LazyLock<Vec<(u32, Arc<Configuration>)>> = LazyLock::new(|| {
    let english = built_in_id(Reg::Dictionary, "english_stem").unwrap_or(SIMPLE_DICTIONARY);
    let languages = language_ids().map(|(language, id, stemmer)| {
        (
            id,
            Configuration::stemming(
                if language == "russian" || language == "hindi" { english } else { stemmer },
                stemmer,
            ),
        )
    });
    let simple = (SIMPLE_CONFIG, Configuration::stemming(SIMPLE_DICTIONARY, SIMPLE_DICTIONARY));
    [simple].into_iter().chain(languages).map(|(id, configuration)| (id, configuration.into())).collect()
});

impl Configuration {
    pub fn built_in(oid: u32) -> Option<Arc<Configuration>> {
        BUILT_IN.iter().find(|(id, _)| *id == oid).map(|(_, configuration)| configuration.clone())
    }

    /// Adds a dictionary after those that a kind has.
    pub fn map(&mut self, kind: Kind, mapped: Mapped) {
        self.0[kind.index()].push(mapped);
    }

    pub fn dictionaries(&self, kind: Kind) -> &[Mapped] {
        &self.0[kind.index()]
    }

    /// Gives `each` the tokens of a text, but for those that are too long to be a lexeme.
    pub(crate) fn read<'a>(
        &self,
        text: &'a str,
        work: &mut Work,
        mut each: impl FnMut(Word<'a>, &mut Work) -> Result<()>,
    ) -> Result<()> {
        for (kind, token) in Parser::new(text) {
            work.step(8)?;
            if token.len() > LONGEST_LEXEME {
                work.dropped_long_word = true;
                continue;
            }
            let (counts, lexeme) = match self.judge(kind, token) {
                Verdict::Lexeme(lexeme) => (true, Some(lexeme).filter(|it| it.len() <= LONGEST_LEXEME)),
                verdict => (verdict == Verdict::Stop, None),
            };
            each(Word { kind, token, counts, lexeme }, work)?;
        }
        Ok(())
    }

    fn judge<'a>(&self, kind: Kind, token: &'a str) -> Verdict<'a> {
        let mut spelling = Cow::Borrowed(token);
        for Mapped { dictionary, .. } in self.dictionaries(kind) {
            let verdict = match &spelling {
                Cow::Borrowed(token) => dictionary.judge(token),
                Cow::Owned(respelled) => dictionary.judge(respelled).into_owned(),
            };
            match verdict {
                Verdict::Unknown => {}
                Verdict::Respelled(respelled) => spelling = respelled.into(),
                decided => return decided,
            }
        }
        Verdict::Unknown
    }

    /// With built-in dictionaries for words in ASCII, and for other words.
    fn stemming(ascii: u32, other: u32) -> Configuration {
        let mut configuration = Configuration::default();
        for kind in Kind::all() {
            let oid = match kind {
                Kind::Blank | Kind::Tag | Kind::Protocol | Kind::Entity => continue,
                Kind::AsciiWord | Kind::AsciiCompound | Kind::AsciiPart => ascii,
                Kind::Word | Kind::Compound | Kind::Part => other,
                _ => SIMPLE_DICTIONARY,
            };
            if let Some(dictionary) = Dictionary::built_in(oid) {
                configuration.map(kind, Mapped { oid, dictionary });
            }
        }
        configuration
    }
}

impl Verdict<'_> {
    fn into_owned(self) -> Verdict<'static> {
        match self {
            Verdict::Unknown => Verdict::Unknown,
            Verdict::Respelled(spelling) => Verdict::Respelled(spelling),
            Verdict::Stop => Verdict::Stop,
            Verdict::Lexeme(lexeme) => Verdict::Lexeme(lexeme.into_owned().into()),
        }
    }
}
