//! Tells an address from other text. The model finds fields in anything, so some must hold what such fields do.

use std::ops::Range;

use weir_tagger::Label;

use super::fields::{Field, runs};
use super::lexicon::{self, Roles};
use super::reading::{Reading, Within};
use super::tokens::{Form, Joint, Token};

/// An address may be in its own script and in Latin.
const MOST_SCRIPTS: u32 = 2;
/// A field with more words than this is a phrase, whatever words it holds.
const MOST_WORDS: usize = 10;

pub(super) fn is_an_address(reading: &Reading<'_>, labels: &[Label]) -> bool {
    let has = |wanted| labels.iter().any(|&label| Field::of(label) == wanted);
    let is_exclaimed = reading.tokens.text.trim_end().ends_with(['!', '?']);
    let (mut backed, mut is_numbered, mut stray) = (0, false, usize::from(is_exclaimed));
    for (field, run) in runs(labels) {
        let (words, tokens) = (&reading.words[run.clone()], &reading.tokens.all[run.clone()]);
        let is_phrase = tokens.iter().filter(|token| token.form != Form::Ideograph).count() > MOST_WORDS;
        if field == Field::Other || is_phrase {
            let is_word = |token: &Token| matches!(token.form, Form::Letters | Form::Ideograph);
            stray += tokens
                .iter()
                .zip(words)
                .filter(|(token, word)| is_word(token) && word.roles != lexicon::CONTACT)
                .count();
        } else if field == Field::HouseNumber {
            is_numbered = tokens.iter().any(|token| is_plain_number(reading.tokens.word(token)));
        } else {
            backed += usize::from(is_backed(reading, field, run));
            let prose = words.iter().filter(|word| word.roles == lexicon::PROSE && word.ends == 0).count();
            stray += prose;
        }
    }
    let is_numbered = is_numbered && (has(Field::Street) || has(Field::City) || has(Field::District));
    // A town that is named in a sentence is no address, but a whole address in a note is.
    let needed = match stray {
        0 => 1,
        1 | 2 => 2,
        _ => 3,
    };
    backed + usize::from(is_numbered) >= needed && scripts(reading) <= MOST_SCRIPTS
}

fn is_backed(reading: &Reading<'_>, field: Field, run: Range<usize>) -> bool {
    let (words, first) = (&reading.words[run.clone()], &reading.tokens.all[run.start]);
    let has_role = |roles: Roles| words.iter().any(|word| word.roles & roles != 0);
    let is_whole = |name: Within| name.offset == 0 && usize::from(name.length) == words.len();
    let has_number =
        reading.tokens.all[run.clone()].iter().any(|token| token.form != Form::Letters || token.length == 1);
    // The codes of Maine and Namibia are also words.
    let is_a_word = words.len() == 1 && has_role(lexicon::PROSE) && (first.joint != Joint::Comma || run.start == 0);
    match field {
        Field::Recipient => has_role(lexicon::RECIPIENT) && words.len() > 1 && first.form != Form::Ideograph,
        Field::Street => has_role(if has_number { lexicon::STREET } else { lexicon::STREET & !lexicon::HIGHWAY }),
        Field::Unit => has_role(lexicon::UNIT) && has_number || first.is_signed,
        Field::PoBox => has_role(lexicon::BOX) && has_number,
        Field::PostalCode => words[0].postcode.is_some(),
        Field::Country => is_whole(words[0].country) && first.joint == Joint::Comma && !is_a_word,
        Field::District | Field::County | Field::City | Field::Region => {
            let named =
                words.iter().filter(|word| word.town.is_some() || word.district.is_some() || word.region.is_some());
            !is_a_word && (named.count() * 2 >= words.len() || is_whole(words[0].abroad))
        }
        Field::HouseNumber | Field::Other => false,
    }
}

/// Such as `12`, `221b` or `12-14`, when folded.
fn is_plain_number(folded: &[u8]) -> bool {
    let digits = folded.iter().filter(|byte| byte.is_ascii_digit()).count();
    (1..=6).contains(&digits) && folded.len() <= digits + 1
}

fn scripts(reading: &Reading<'_>) -> u32 {
    let script = |letter: char| match letter {
        '\u{370}'..='\u{3ff}' | '\u{1f00}'..='\u{1fff}' => 1,
        '\u{400}'..='\u{52f}' => 2,
        '\u{530}'..='\u{58f}' => 3,
        '\u{590}'..='\u{5ff}' => 4,
        '\u{600}'..='\u{8ff}' => 5,
        // The scripts of south and south-east Asia, and Georgian, have a block of 128 each.
        '\u{900}'..='\u{10ff}' => 7 + (u32::from(letter) - 0x900) / 128,
        '\u{3000}'..='\u{d7ff}' => 6,
        _ => 0,
    };
    let text = Some(reading.tokens.text).filter(|text| !text.is_ascii()).unwrap_or_default();
    text.chars()
        .filter(|letter| letter.is_alphabetic())
        .fold(0u32, |all, letter| all | 1 << script(letter))
        .count_ones()
}
