//! From the order in which a line is seen to that in which it is read.
//!
//! Unicode's algorithm goes the other way. But it only turns runs round, so on a line of text with numbers and foreign
//! words it undoes itself. The line's own direction is that of most of its letters.

use unicode_bidi::BidiClass::{AL, AN, CS, EN, ES, ET, L, NSM, R};
use unicode_bidi::{Level, ParagraphBidiInfo, bidi_class};

const BRACKETS: [(&str, &str); 3] = [("(", ")"), ("[", "]"), ("{", "}")];

pub(super) fn is_right_to_left(text: &str) -> bool {
    text.starts_with(|first: char| first >= '\u{590}' && matches!(bidi_class(first), R | AL))
}

/// The parts are glyphs and spaces from left to right. Each keeps the order of its own characters.
pub(super) fn logical(parts: &[&str]) -> String {
    let against = parts.iter().filter(|part| is_right_to_left(part)).count();
    if against == 0 {
        return parts.concat();
    }
    let along = parts.iter().filter(|part| part.starts_with(|first| bidi_class(first) == L)).count();
    let is_against = against >= along;
    let mut parts = parts.to_vec();
    // Brackets and controls are only neutral here: turned round, they would not pair up.
    let counts = |class| matches!(class, L | R | AL | EN | AN | ES | ET | CS | NSM);
    let first = |part: &&str| part.chars().next().filter(|first| counts(bidi_class(*first))).unwrap_or(' ');
    let line = String::from_iter(parts.iter().map(first));
    let levels = ParagraphBidiInfo::new(&line, Some(if is_against { Level::rtl() } else { Level::ltr() }));
    let levels = levels.reordered_levels_per_char(0..line.len());
    let order = ParagraphBidiInfo::reorder_visual(&levels);
    // Some programs give a bracket as it is seen, and others as it was typed.
    for (open, close) in BRACKETS {
        let own =
            Vec::from_iter(order.iter().filter(|at| levels[**at].is_rtl() && [open, close].contains(&parts[**at])));
        if own.first().is_some_and(|at| parts[**at] == close) && own.last().is_some_and(|at| parts[**at] == open) {
            own.into_iter().for_each(|at| parts[*at] = if parts[*at] == open { close } else { open });
        }
    }
    order.into_iter().map(|at| parts[at]).collect()
}
