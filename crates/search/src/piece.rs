//! The pieces of a text that have a position each: its words, but in Chinese, Japanese and Korean its characters.
//!
//! Dictionaries cut those scripts differently in a query than in a sentence, and Korean joins particles to its words. A
//! word that is looked for as a phrase of characters is found however its surroundings would be cut.

use std::borrow::Cow;

use weir_language::{Word, words};

/// Calls `visit` for each, until it says to stop.
#[inline]
pub(crate) fn each_piece<'a>(text: &'a str, mut visit: impl FnMut(Word<'a>) -> bool) {
    let is_ascii = text.is_ascii();
    for word in words(text) {
        let goes_on = if is_ascii || word.text.is_ascii() { visit(word) } else { pieces_of(word).all(&mut visit) };
        if !goes_on {
            return;
        }
    }
}

pub(crate) fn pieces_of(Word { mut text, mut start }: Word<'_>) -> impl Iterator<Item = Word<'_>> {
    std::iter::from_fn(move || {
        let mut letters = text.char_indices();
        let is_alone = stands_alone(letters.next()?.1);
        let is_next = |(_, letter): &(usize, char)| if is_alone { !is_voicing(*letter) } else { stands_alone(*letter) };
        let len = letters.find(is_next).map_or(text.len(), |(at, _)| at);
        let piece = Word { text: &text[..len], start };
        (text, start) = (&text[len..], start + len);
        Some(piece)
    })
}

/// Of a word in lower case. It leaves the marks that tell letters apart, as in Cyrillic, Indic scripts and kana.
pub(crate) fn unaccented(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        return word.into();
    }
    let mut plain = String::with_capacity(word.len());
    for letter in word.chars() {
        match letter {
            '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{640}' => {}
            '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => plain.push_str(any_ascii::any_ascii_char(letter)),
            'ς' => plain.push('σ'),
            'ё' => plain.push('е'),
            'أ' | 'إ' | 'آ' => plain.push('ا'),
            '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => {
                let mut base = None;
                unicode_normalization::char::decompose_canonical(letter, |part| _ = base.get_or_insert(part));
                plain.extend(base);
            }
            other => plain.push(other),
        }
    }
    plain.into()
}

/// Kana, Han and Hangul syllables.
fn stands_alone(letter: char) -> bool {
    !is_voicing(letter)
        && matches!(letter, '\u{3005}'..='\u{3007}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7a3}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9d}' | '\u{20000}'..='\u{3ffff}')
}

fn is_voicing(letter: char) -> bool {
    matches!(letter, '\u{3099}' | '\u{309a}' | '\u{ff9e}' | '\u{ff9f}')
}
