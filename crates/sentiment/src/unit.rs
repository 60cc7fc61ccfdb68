//! A sentence as patterns see it: tokens in a plain form, with how loudly each is said.

use std::borrow::Cow;
use std::ops::Range;

use weir_language::{Kind, Token, lower};

use crate::lexicon::{Cut, Lexicon};

/// In bytes. No entry is longer, and a token may be as long as its text.
const LONGEST: usize = 80;
/// Of capitals among lower case, and of a stretched word.
const STRESS: f32 = 1.25;

pub(crate) struct Unit<'a> {
    pub form: Cow<'a, str>,
    /// The lexicon's number for it.
    pub word: Option<u32>,
    pub is_barrier: bool,
    pub shape: Shape,
    pub stress: f32,
    /// Its token's place in the sentence.
    pub token: usize,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    Word,
    /// An emoji or emoticon.
    Face,
    /// Punctuation that ends a clause.
    Pause,
    Other,
}

impl Unit<'_> {
    pub fn is_pause(&self) -> bool {
        matches!(self.shape, Shape::Pause | Shape::Face)
    }
}

pub(crate) fn units<'a>(sentence: &[Token<'a>], lexicon: &'a Lexicon) -> Vec<Unit<'a>> {
    let has_lower = sentence.iter().any(|token| token.text.contains(char::is_lowercase));
    let mut units = Vec::with_capacity(sentence.len());
    for (at, token) in sentence.iter().enumerate() {
        let mut push = |form: Cow<'a, str>, shape, stress, bytes| {
            let (word, is_barrier) = lexicon.look_up(&form);
            units.push(Unit { form, word, is_barrier, shape, stress, token: at, bytes });
        };
        let (text, bytes) = (&token.text[..token.text.floor_char_boundary(LONGEST)], token.start..token.end());
        let touches_next = sentence.get(at + 1).is_some_and(|next| next.start == bytes.end);
        match token.kind {
            Kind::Emoticon => push(face(text), Shape::Face, 1.0, bytes),
            Kind::Word if lexicon.cut == Cut::Letters && !text.is_ascii() => {
                for (offset, letter) in text.match_indices(|_| true) {
                    let start = token.start + offset;
                    push(lexicon.plain(letter), Shape::Word, 1.0, start..start + letter.len());
                }
            }
            Kind::Word => {
                let is_loud = has_lower
                    && text.len() > 1
                    && text.contains(char::is_uppercase)
                    && !text.contains(char::is_lowercase);
                let (form, is_stretched) = word(text, lexicon);
                let stress = if is_loud || is_stretched { STRESS } else { 1.0 };
                // "Can't" and "won't" are cut as "ca n't" and "wo n't".
                let is_cut =
                    || sentence.get(at + 1).is_some_and(|next| matches!(&*lower(next.text, None), "n't" | "nt"));
                let form = match &*form {
                    "ca" if is_cut() => "can".into(),
                    "wo" if is_cut() => "will".into(),
                    _ => form,
                };
                push(form, Shape::Word, stress, bytes);
            }
            Kind::Handle if let Some(tag) = text.strip_prefix('#') => {
                push(",".into(), Shape::Pause, 1.0, bytes.clone());
                tag_words(tag).for_each(|part| push(word(part, lexicon).0, Shape::Word, 1.0, bytes.clone()));
            }
            // "Well-made" is "well made".
            Kind::Punctuation if text == "-" && touches_next && at > 0 && sentence[at - 1].end() == token.start => {}
            Kind::Punctuation if text.starts_with(['"', '\'', '“', '”', '‘', '’', '«', '»', '*', '_']) => {}
            Kind::Punctuation if !text.starts_with(['&', '%', '/', '#', '@']) => {
                push(text.into(), Shape::Pause, 1.0, bytes)
            }
            _ => push(text.into(), Shape::Other, 1.0, bytes),
        }
    }
    units
}

/// "Goooood" as "good" and "sooo" as "so". None unless a letter comes three times running.
pub(crate) fn unstretched(form: &str, lexicon: &Lexicon) -> Option<String> {
    let (mut last, mut count) = (' ', 0);
    form.chars().find(|&letter| {
        count = if std::mem::replace(&mut last, letter) == letter { count + 1 } else { 1 };
        count == 3 && letter.is_alphabetic()
    })?;
    let letters = Vec::from_iter(form.chars().take(LONGEST));
    // The bits of `doubled` say which of the long runs keep two letters.
    let spelt = |mut doubled: u32| {
        let runs = letters.chunk_by(|one, other| one == other).flat_map(|run| {
            let kept = if run.len() < 3 { run.len() } else { 1 + (doubled & 1) as usize };
            doubled >>= u32::from(run.len() >= 3);
            &run[..kept]
        });
        String::from_iter(runs)
    };
    [3, 1, 2].into_iter().map(spelt).find(|form| lexicon.knows(form)).or_else(|| Some(spelt(0)))
}

/// Its form in the lexicon, and whether it was stretched.
fn word<'a>(text: &'a str, lexicon: &'a Lexicon) -> (Cow<'a, str>, bool) {
    let mut form = lexicon.plain(text);
    if form.contains('-') {
        form = form.replace('-', "").into();
    }
    let shorter = unstretched(&form, lexicon).filter(|_| lexicon.look_up(&form).0.is_none());
    let is_stretched = shorter.is_some();
    form = shorter.map_or(form, Cow::Owned);
    if let Some(meant) = lexicon.spellings.get(&*form) {
        form = meant.into();
    } else if !lexicon.clitics.is_empty() && !lexicon.knows(&form) {
        let bare =
            lexicon.clitics.iter().find_map(|clitic| form.strip_prefix(clitic).filter(|bare| lexicon.knows(bare)));
        form = bare.map(str::to_owned).map_or(form, Cow::Owned);
    }
    (form, is_stretched)
}

/// An emoji without its skin tone or what is joined to it, or an emoticon with one mouth and no nose.
fn face(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        return text[..text.ceil_char_boundary(1)].into();
    }
    let mut signs = Vec::from_iter(lower(text, None).chars());
    if signs.first() != Some(&'-') && signs.len() > 2 {
        signs.retain(|&sign| sign != '-');
        signs.dedup();
    }
    signs.into_iter().collect()
}

/// "NotHappy" and "not_happy" are two words each.
fn tag_words(tag: &str) -> impl Iterator<Item = &str> {
    let mut rest = tag;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let mut last = rest.chars().next()?;
        let ends = |letter: char| {
            std::mem::replace(&mut last, letter).is_lowercase() && letter.is_uppercase() || letter == '_'
        };
        let (word, after) = rest.split_at(rest.find(ends).unwrap_or(rest.len()));
        rest = after;
        Some(word)
    })
}
