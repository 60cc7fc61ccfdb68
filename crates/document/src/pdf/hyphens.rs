//! Words that the end of a line has cut.
//!
//! `well-` and `known` look just like `in-` and `voice`. So two parts are joined only if the document has them as one
//! word elsewhere, and all other hyphens stay as they are seen.

use hashbrown::HashMap;
use weir_types::Result;

use crate::output::Output;

const LONGEST_PART: usize = 40;
const ENTRY_BYTES: usize = 64;

pub(super) fn join(text: &str, out: &mut Output<'_>) -> Result<()> {
    let (mut is_known, memory) = (HashMap::new(), out.meter.hold(0)?);
    for (_, word) in cuts(text) {
        memory.grow(ENTRY_BYTES + word.len()).and_then(|()| out.meter.spend(word.len()))?;
        is_known.insert(word, false);
    }
    let (mut lower, has_cuts) = (String::new(), !is_known.is_empty());
    for word in text.split(|next: char| !next.is_alphabetic()).take_while(|_| has_cuts) {
        out.meter.spend(word.len() + 1)?;
        lower.clear();
        lower.extend(word.chars().take(2 * LONGEST_PART + 1).flat_map(char::to_lowercase));
        is_known.get_mut(&lower).into_iter().for_each(|is_known| *is_known = true);
    }
    let mut from = 0;
    for (hyphen, _) in cuts(text).filter(|(_, word)| is_known[word]) {
        out.push_verbatim(&text[from..hyphen])?;
        from = hyphen + "-\n".len();
    }
    out.push_verbatim(&text[from..])
}

/// The place of each hyphen that ends a line within letters, and those letters in lower case.
fn cuts(text: &str) -> impl Iterator<Item = (usize, String)> {
    fn len(letters: impl Iterator<Item = char>) -> usize {
        letters.take(LONGEST_PART).take_while(|next| next.is_alphabetic()).map(char::len_utf8).sum()
    }
    text.match_indices("-\n").filter_map(|(at, cut)| {
        let (before, after) = (&text[..at], &text[at + cut.len()..]);
        let parts = [&before[at - len(before.chars().rev())..], &after[..len(after.chars())]];
        (!parts.contains(&"")).then(|| (at, parts.concat().chars().flat_map(char::to_lowercase).collect()))
    })
}
