//! The words for true and false, and for no value.

use crate::Options;

/// In any case. They are null only among numbers, dates and booleans.
const MARKERS: [&str; 17] = [
    "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "null", "(null)", "none", "nil", "nat", "-", "--", "---", ".", "?",
    "\\n",
];

/// The first few mean nothing else. A column of any other pair is boolean only if it has both.
const PAIRS: [(&str, &str); 8] = [
    ("true", "false"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
    ("yes", "no"),
    ("t", "f"),
    ("y", "n"),
    ("ja", "nein"),
];
const PLAIN_PAIRS: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Truth {
    pub value: bool,
    pair: usize,
}

impl Truth {
    pub fn parse(text: &str) -> Option<Truth> {
        PAIRS.iter().enumerate().find_map(|(pair, (yes, no))| {
            let value = text.eq_ignore_ascii_case(yes);
            (value || text.eq_ignore_ascii_case(no)).then_some(Truth { value, pair })
        })
    }

    pub fn is_plain(self) -> bool {
        self.pair < PLAIN_PAIRS
    }

    /// Its place in a set of such words.
    pub fn bit(self) -> u16 {
        1 << (2 * self.pair + usize::from(self.value))
    }

    /// The pair that makes a column with this set of words boolean, if one does.
    pub fn pair_of(words: u16) -> Option<(&'static str, &'static str)> {
        let pair = words.trailing_zeros() as usize / 2;
        let own = words.checked_shr(2 * pair as u32)?;
        (own == 0b11 || (own < 0b11 && pair < PLAIN_PAIRS)).then(|| PAIRS[pair])
    }
}

/// `text` is trimmed.
pub(crate) fn is_null_marker(text: &str, options: &Options) -> bool {
    match &options.null {
        Some(marker) => text == marker.trim(),
        None => {
            MARKERS.iter().any(|marker| text.eq_ignore_ascii_case(marker))
                || matches!(text, "\u{2013}" | "\u{2014}" | "0000-00-00" | "0000-00-00 00:00:00")
        }
    }
}

/// Not a number or an infinity, as SQL spells it.
pub(crate) fn special_number(text: &str) -> Option<&'static str> {
    const SPELLINGS: [(&str, &str); 5] = [
        ("nan", "NaN"),
        ("inf", "Infinity"),
        ("infinity", "Infinity"),
        ("-inf", "-Infinity"),
        ("-infinity", "-Infinity"),
    ];
    let text = text.strip_prefix('+').unwrap_or(text);
    SPELLINGS.iter().find(|(known, _)| text.eq_ignore_ascii_case(known)).map(|(_, own)| *own)
}
