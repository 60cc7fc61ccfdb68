//! Words: where one ends, with the full stop of an abbreviation, and the clitic that is cut from it.

use super::is_among;
use crate::Language;
use crate::class::{Class, class, is_apostrophe, starts_with};
use crate::words::word_length;

/// What stands before a name or a number, and so ends no sentence.
const TITLES: &str = "mr mrs ms mx dr drs prof st sts mt ft rev hon gov sen rep pres gen col lt maj capt cpt sgt cpl \
                      adm cmdr det supt insp amb messrs mme mlle sra srta dott ing vs cf";
const ABBREVIATIONS: &str = "inc corp ltd co bros llc pvt pty jr sr esq etc approx dept univ assn ave blvd rd hwy apt \
                             ste tel ext jan feb apr aug sep sept oct nov dec tues thurs fri calif fla vol pp ph.d";
/// These are words too, so they are abbreviations only before a number.
const BEFORE_NUMBERS: &str = "no nos nr fig art sec ch p mar jun jul est ca rs";
/// A hyphen after one of these is within the word.
const PREFIXES: &str = "e x co re de ex un bi non pre pro mis mid sub tri anti semi post vice multi inter intra ultra \
                        micro macro neo counter cyber pseudo quasi";
/// English contractions as they are often typed, each of which ends with `nt`.
const NEGATIVES: &str = "dont doesnt didnt isnt arent wasnt werent hasnt havent hadnt cant wont couldnt wouldnt \
                         shouldnt aint";

/// The length of the word that the text starts with, including any clitic.
pub fn length(text: &str, language: Option<Language>) -> usize {
    if let Some(length) = language.and_then(|language| language.elision(text)) {
        return length;
    }
    let length = word_length(text);
    let (word, rest) = text.split_at(length);
    let Some((&next, _)) = rest.as_bytes().split_first().filter(|(next, _)| next.is_ascii_punctuation()) else {
        return length;
    };
    let after = &rest[1..];
    let next_word = || &after[..if starts_with(after, Class::Letter) { word_length(after) } else { 0 }];
    let is_initials = |word: &str| word.len() <= 2 && word.starts_with(char::is_uppercase);
    let is_joined = match next {
        b'.' => return dotted(text).unwrap_or_else(|| length + usize::from(is_abbreviation(word, after, language))),
        b'-' => is_among(word, PREFIXES) && !next_word().is_empty(),
        b'&' => is_initials(word) && next_word().split(is_apostrophe).next().is_some_and(is_initials),
        b'/' if length == 1 => is_among(&text[..2 + next_word().len()], "b/c w/o w/ n/a c/o"),
        b'+' if word == "C" && after.starts_with('+') => return length + 2,
        b'#' => matches!(word, "C" | "F") && next_word().is_empty(),
        b'_' => return snake_case(text, length),
        _ => false,
    };
    if is_joined { length + 1 + next_word().len() } else { length }
}

/// The length of the clitic that a word ends with, or 0.
pub fn clitic(word: &str, language: Option<Language>) -> usize {
    let code = language.map_or("", Language::code);
    let Some((at, apostrophe)) = word.char_indices().rfind(|(_, sign)| is_apostrophe(*sign)) else {
        return match word.len() {
            4..=8 if code == "en" && word.ends_with(['t', 'T']) && is_among(word, NEGATIVES) => 2,
            5 if code == "en" && word.ends_with(['a', 'A']) && is_among(word, "gonna wanna gotta") => 2,
            2..=7 if code == "en" && word.ends_with(['m', 's']) && is_among(word, "im thats theres whats shes") => 1,
            3..=6 if code == "en" && word.ends_with('e') && is_among(word, "ive youve youre theyre") => 2,
            6 if word.eq_ignore_ascii_case("cannot") => 3,
            _ => 0,
        };
    };
    let (host, ending) = (&word[..at], &word[at + apostrophe.len_utf8()..]);
    match code {
        // Here an apostrophe is a letter, or marks a plural.
        "af" | "be" | "ha" | "nl" | "so" | "sw" | "uk" | "uz" => 0,
        // The endings of a name.
        "tr" | "az" if !ending.is_empty() => word.len() - at,
        _ if ending.eq_ignore_ascii_case("t") && host.len() > 1 && host.ends_with(['n', 'N']) => word.len() - at + 1,
        _ if is_among(ending, "s m d re ve ll") && !host.ends_with(|last: char| last.is_ascii_digit()) => {
            word.len() - at
        }
        _ => 0,
    }
}

/// Whether an abbreviation, with its full stop, is one that a name follows.
pub fn is_title(abbreviation: &str) -> bool {
    let word = abbreviation.trim_end_matches('.');
    is_among(word, TITLES) || is_among(word, "e.g i.e z.b d.h")
}

fn is_abbreviation(word: &str, after: &str, language: Option<Language>) -> bool {
    // A full stop that ends the text is the sentence's.
    if after.starts_with('.') || after.trim_start().is_empty() {
        return false;
    }
    let own = match language.map_or("", Language::code) {
        "de" => "bzw ca usw vgl ggf evtl inkl zzgl str hr fr abs mio mrd sog z u d b",
        "fr" => "av bd env mm",
        "es" | "gl" | "ca" => "ud uds av avda pág núm dra lic aprox",
        "pt" => "av pág dra ltda eng exmo",
        "it" => "sig avv ecc pag",
        "nl" => "dhr mevr bijv enz blz ca",
        "sv" | "da" | "no" => "kl ca osv bl.a t.ex f.eks",
        "pl" | "cs" | "sk" => "np ul tzw tzv tj itd atd mgr godz např napr r",
        "ru" | "uk" | "be" | "bg" => "г гг ул вул д т тыс млн млрд руб стр см им др проф",
        _ => "",
    };
    let mut signs = word.chars();
    let is_initial = signs.next().is_some_and(char::is_uppercase) && signs.next().is_none() && word != "I";
    is_initial
        || [ABBREVIATIONS, own].iter().any(|list| is_among(word, list))
        || (is_among(word, TITLES) && (word.starts_with(char::is_uppercase) || is_among(word, "mr mrs dr vs cf")))
        || (is_among(word, BEFORE_NUMBERS) && starts_with(after.trim_start_matches(' '), Class::Digit))
}

/// The length of letters with a point after each, as in `U.S.` and `e.g.`. The last point may be missing.
fn dotted(text: &str) -> Option<usize> {
    if text.starts_with("Ph.D") && word_length(&text[3..]) == 1 {
        return Some(4 + usize::from(text[4..].starts_with('.')));
    }
    let (mut length, mut letters) = (0, 0);
    while let Some(letter) = text[length..].chars().next().filter(|&sign| class(sign) == Class::Letter) {
        let after = &text[length + letter.len_utf8()..];
        if starts_with(after, Class::Letter) || starts_with(after, Class::Digit) || starts_with(after, Class::Mark) {
            break;
        }
        (length, letters) = (length + letter.len_utf8(), letters + 1);
        if !after.starts_with('.') || after.starts_with("...") {
            break;
        }
        length += 1;
    }
    (letters > 1).then_some(length)
}

fn snake_case(text: &str, mut length: usize) -> usize {
    let goes_on = |rest: &&str| starts_with(rest, Class::Letter) || starts_with(rest, Class::Digit);
    while let Some(rest) = text[length..].strip_prefix('_').filter(goes_on) {
        length += 1 + word_length(rest);
    }
    length
}
