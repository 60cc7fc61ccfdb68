//! From the labels of tokens to stretches of text.
//!
//! A word has the label of its first token, since models are trained on no other. `B-PER` begins a span of the class
//! `PER`, and `I-PER` or a bare `PER` goes on with one, or else begins it. `E-` and `L-` end a span, `S-` and `U-` are one
//! by themselves, and `O` is in none.

use std::ops::Range;

use crate::tokenizer::Token;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    /// It starts and ends at a character, with no blank.
    pub bytes: Range<usize>,
    /// A label, less its prefix.
    pub class: &'a str,
}

pub fn gather<'a>(text: &str, tokens: &[Token], labels: impl Iterator<Item = &'a str>) -> Vec<Span<'a>> {
    let (mut spans, mut is_open) = (Vec::<Span>::new(), false);
    for Span { bytes, class: label } in words(text, tokens, labels) {
        let (prefix, class) = match label.as_bytes() {
            [prefix @ (b'B' | b'I' | b'E' | b'L' | b'S' | b'U'), b'-' | b'_', _, ..] => (*prefix, &label[2..]),
            _ => (b'I', label),
        };
        let goes_on = is_open && matches!(prefix, b'I' | b'E' | b'L');
        match spans.last_mut() {
            _ if label == "O" => {}
            Some(last) if goes_on && last.class == class => last.bytes.end = bytes.end,
            _ => spans.push(Span { bytes, class }),
        }
        is_open = label != "O" && matches!(prefix, b'B' | b'I');
    }
    spans
}

/// Each with its whole label. They never overlap, though several tokens may share a character.
fn words<'a>(text: &str, tokens: &[Token], labels: impl Iterator<Item = &'a str>) -> Vec<Span<'a>> {
    let (mut words, mut covered) = (Vec::<Span>::new(), 0);
    for (token, class) in tokens.iter().zip(labels) {
        let whole = text.get(token.bytes.start.max(covered)..token.bytes.end).unwrap_or_default();
        let piece = whole.trim();
        let start = token.bytes.end - whole.trim_start().len();
        let bytes = start..start + piece.len();
        match words.last_mut().filter(|_| !token.begins_word) {
            Some(_) if piece.is_empty() => {}
            // Its first token was only the mark for a blank.
            Some(word) if word.bytes.is_empty() => word.bytes = bytes,
            Some(word)
                if !stands_alone(text[..word.bytes.end].chars().next_back()) && !stands_alone(piece.chars().next()) =>
            {
                word.bytes.end = bytes.end
            }
            _ => words.push(Span { bytes, class }),
        }
        covered = covered.max(token.bytes.end);
    }
    words.retain(|word| !word.bytes.is_empty());
    words
}

/// Punctuation, and the scripts that put no blanks between words. Some tokenizers cut words only at blanks.
fn stands_alone(character: Option<char>) -> bool {
    character.is_some_and(|it| {
        it.is_ascii_punctuation()
            || matches!(it, '¡' | '«' | '»' | '¿' | '،' | '؛' | '؟' | '।' | '\u{2010}'..='\u{205e}' | '\u{ff01}'..='\u{ff0f}')
            || matches!(it, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
            || matches!(it, '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff1a}'..='\u{ff1f}')
    })
}
