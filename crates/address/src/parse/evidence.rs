//! Tells an address from other text. The model finds fields in anything, so some must hold what such fields do.

use std::ops::Range;

use weir_tagger::Label;

use super::fields::{Tag, runs};
use super::lexicon::{self, Roles};
use super::reading::{Reading, Within};
use super::tokens::{Form, Joint, Token};

/// An address may be in its own script and in Latin.
const MOST_SCRIPTS: u32 = 2;
/// A field with more words than this is a phrase, whatever words it holds.
const MOST_WORDS: usize = 10;

pub(super) fn is_an_address(reading: &Reading<'_>, labels: &[Label]) -> bool {
    let has = |wanted| labels.iter().any(|&label| Tag::of(label) == wanted);
    let is_exclaimed = reading.tokens.text.trim_end().ends_with(['!', '?']);
    let (mut backed, mut is_numbered, mut stray) = (0, false, usize::from(is_exclaimed));
    for (field, run) in runs(labels) {
        let (words, tokens) = (&reading.words[run.clone()], &reading.tokens.all[run.clone()]);
        let is_phrase = tokens.iter().filter(|token| token.form != Form::Ideograph).count() > MOST_WORDS;
        if field == Tag::Other || is_phrase {
            let is_word = |token: &Token| matches!(token.form, Form::Letters | Form::Ideograph);
            stray += tokens
                .iter()
                .zip(words)
                .filter(|(token, word)| is_word(token) && word.roles != lexicon::CONTACT)
                .count();
        } else if field == Tag::HouseNumber {
            is_numbered = tokens.iter().any(|token| is_plain_number(reading.tokens.word(token)));
        } else {
            backed += usize::from(is_backed(reading, field, run));
            let prose = words.iter().filter(|word| word.roles == lexicon::PROSE && word.ends == 0).count();
            stray += prose;
        }
    }
    let is_numbered = is_numbered && (has(Tag::Street) || has(Tag::City) || has(Tag::District));
    // A town that is named in a sentence is no address, but a whole address in a note is.
    let needed = match stray {
        0 => 1,
        1 | 2 => 2,
        _ => 3,
    };
    backed + usize::from(is_numbered) >= needed && weir_spelling::scripts(reading.tokens.text) <= MOST_SCRIPTS
}

fn is_backed(reading: &Reading<'_>, field: Tag, run: Range<usize>) -> bool {
    let (words, first) = (&reading.words[run.clone()], &reading.tokens.all[run.start]);
    let has_role = |roles: Roles| words.iter().any(|word| word.roles & roles != 0);
    let is_whole = |name: Within| name.offset == 0 && usize::from(name.length) == words.len();
    let has_number =
        reading.tokens.all[run.clone()].iter().any(|token| token.form != Form::Letters || token.length == 1);
    // The codes of Maine and Namibia are also words.
    let is_a_word = words.len() == 1 && has_role(lexicon::PROSE) && (first.joint != Joint::Comma || run.start == 0);
    match field {
        Tag::Recipient => has_role(lexicon::RECIPIENT) && words.len() > 1 && first.form != Form::Ideograph,
        Tag::Street => has_role(if has_number { lexicon::STREET } else { lexicon::STREET & !lexicon::HIGHWAY }),
        Tag::Unit => has_role(lexicon::UNIT) && has_number || first.is_signed,
        Tag::PoBox => has_role(lexicon::BOX) && has_number,
        Tag::PostalCode => words[0].postcode.is_some(),
        Tag::Country => is_whole(words[0].country) && first.joint == Joint::Comma && !is_a_word,
        Tag::District | Tag::County | Tag::City | Tag::Region => {
            let named =
                words.iter().filter(|word| word.town.is_some() || word.district.is_some() || word.region.is_some());
            !is_a_word && (named.count() * 2 >= words.len() || is_whole(words[0].abroad))
        }
        Tag::HouseNumber | Tag::Other => false,
    }
}

/// Such as `12`, `221b` or `12-14`, when folded.
fn is_plain_number(folded: &[u8]) -> bool {
    let digits = folded.iter().filter(|byte| byte.is_ascii_digit()).count();
    (1..=6).contains(&digits) && folded.len() <= digits + 1
}
