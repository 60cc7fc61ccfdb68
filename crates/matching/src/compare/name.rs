//! Compares parts of people's names, and mailboxes.

use weir_contact::formal_names;
use weir_spelling::{edits_within, jaro_winkler};

use super::Level;
use crate::terms::{compact, mailbox, sound, words};

pub fn compare(a: &[u8], b: &[u8], is_given: bool) -> Level {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if short.len() == 1 {
        return if long[0] == short[0] { Level::Similar } else { Level::Different };
    }
    let are_nicknames = || is_given && (is_nickname(short, long) || is_nickname(long, short));
    // Most names that differ have few letters in common, which is quick to see.
    let letters = |name: &[u8]| name.iter().fold(0u32, |set, letter| set | 1 << (letter & 31));
    if 2 * (letters(short) & letters(long)).count_ones() <= letters(short).count_ones() && short.len() > 2 {
        return if are_nicknames() { Level::Variant } else { Level::Different };
    }
    if long.contains(&b' ') || short.contains(&b' ') {
        if compact(short) == compact(long) {
            return Level::Variant;
        }
        if words(short).all(|word| words(long).any(|other| other == word)) {
            return Level::Shortened;
        }
    }
    let edits = edits_within(short, long, if long.len() > 4 { 2 } else { 1 });
    if edits == Some(1) && long.len() > 2 {
        return Level::Misspelt;
    }
    if are_nicknames() {
        return Level::Variant;
    }
    if long.starts_with(short) {
        return Level::Shortened;
    }
    let similarity = jaro_winkler(short, long);
    if (edits.is_some() && long.len() > 5) || similarity >= 0.9 || (similarity >= 0.7 && sound(short) == sound(long)) {
        return Level::Close;
    }
    let shares_word = words(short).any(|word| word.len() > 3 && words(long).any(|other| other == word));
    if shares_word || (edits.is_some() && long.len() > 4) || similarity >= 0.8 {
        Level::Partial
    } else {
        Level::Different
    }
}

pub fn mailboxes(a: &[u8], b: &[u8]) -> Level {
    let ((local, domain), (other_local, other_domain)) = (mailbox(a), mailbox(b));
    let letters = |local: &[u8]| local.iter().take_while(|byte| !byte.is_ascii_digit()).count();
    let is_numbered = letters(local) > 2 && local[..letters(local)] == other_local[..letters(other_local)];
    match edits_within(a, b, 2) {
        // Namesakes tell their mailboxes apart by a number.
        _ if is_numbered && local != other_local => Level::Similar,
        Some(1) => Level::Misspelt,
        _ if local == other_local => Level::Variant,
        Some(_) if local.len() > 5 => Level::Close,
        _ if domain == other_domain => Level::Slight,
        _ => Level::Different,
    }
}

fn is_nickname(nickname: &[u8], formal: &[u8]) -> bool {
    str::from_utf8(nickname).is_ok_and(|nickname| formal_names(nickname).any(|name| name.as_bytes() == formal))
}
