//! The syntax of an e-mail address: RFC 5321's mailbox, with the Unicode that RFC 6531 adds.
//!
//! The domain must be one that mail can reach over the internet, so it has a dot, and does not end in a number.
//! Comments, display names and folding belong to a message's header, and are no part of an address.

use std::net::{Ipv4Addr, Ipv6Addr};

use crate::{Arguments, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[scalar("is_email(text text) -> bool", |a, _| Ok(is_email(a.text(0)?).into()))
    .about("Whether a text has the syntax of an e-mail address.")
    .example("is_email('ada@example.org')", "t")];

/// In bytes, but for the label, which is in characters since its form in the DNS is not UTF-8.
const LONGEST_ADDRESS: usize = 254;
const LONGEST_LOCAL_PART: usize = 64;
const LONGEST_LABEL: usize = 63;

pub fn is_email(text: &str) -> bool {
    is_usual(text.as_bytes()) || is_mailbox(text)
}

/// Accepts most addresses quickly: letters and digits, with a single sign between any two runs of them.
fn is_usual(text: &[u8]) -> bool {
    if text.len() > LONGEST_LABEL {
        return false;
    }
    // A bit for each sign, found with no branch.
    let is_sign = |byte: u8| ((byte | 0x20).wrapping_sub(b'a') > 25) & (byte.wrapping_sub(b'0') > 9);
    let mut signs = text.iter().rev().fold(0, |signs: u64, byte| signs << 1 | u64::from(is_sign(*byte)));
    let (mut has_at, mut last, are_apart) = (false, 0, signs & (signs << 1 | 1) == 0);
    while signs != 0 {
        (last, signs) = (signs.trailing_zeros() as usize, signs & (signs - 1));
        match text[last] {
            b'.' | b'-' => {}
            b'_' | b'+' if !has_at => {}
            b'@' if !has_at => has_at = true,
            _ => return false,
        }
    }
    are_apart && has_at && matches!(text[last..], [b'.', first, _, ..] if !first.is_ascii_digit())
}

fn is_mailbox(text: &str) -> bool {
    let Some((local, domain)) = text.rsplit_once('@').filter(|_| text.len() <= LONGEST_ADDRESS) else { return false };
    local.len() <= LONGEST_LOCAL_PART
        && (is_dotted(local) || is_quoted(local))
        && (is_domain(domain) || is_address_literal(domain))
        && (text.is_ascii() || !text.chars().any(is_invisible))
}

/// Whether this is a host's name with a top-level domain.
pub fn is_domain(domain: &str) -> bool {
    let Some((_, top)) = domain.rsplit_once('.') else { return false };
    top.len() > 1 && !top.as_bytes()[0].is_ascii_digit() && domain.split('.').all(is_label)
}

fn is_label(label: &str) -> bool {
    let is_short = label.len() <= LONGEST_LABEL || label.chars().count() <= LONGEST_LABEL;
    let is_allowed = |next: char| {
        next.is_alphanumeric()
            || next == '-'
            || (!next.is_ascii() && unicode_normalization::char::is_combining_mark(next))
    };
    !label.is_empty() && is_short && !label.starts_with('-') && !label.ends_with('-') && label.chars().all(is_allowed)
}

fn is_dotted(local: &str) -> bool {
    let is_allowed = |byte: &u8| {
        matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | 0x80..)
            || matches!(byte, b'!' | b'#'..=b'\'' | b'*' | b'+' | b'-' | b'/' | b'=' | b'?' | b'^'..=b'`' | b'{'..=b'~')
    };
    local.as_bytes().split(|byte| *byte == b'.').all(|atom| !atom.is_empty() && atom.iter().all(is_allowed))
}

fn is_quoted(local: &str) -> bool {
    let Some(inner) = local.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return false };
    let mut bytes = inner.bytes();
    while let Some(byte) = bytes.next() {
        let is_allowed = match byte {
            b'\\' => matches!(bytes.next(), Some(b' '..=b'~')),
            _ => byte != b'"' && !byte.is_ascii_control(),
        };
        if !is_allowed {
            return false;
        }
    }
    !inner.is_empty()
}

fn is_address_literal(domain: &str) -> bool {
    let Some(inner) = domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) else { return false };
    match inner.split_once(':') {
        Some((tag, address)) => tag.eq_ignore_ascii_case("ipv6") && address.parse::<Ipv6Addr>().is_ok(),
        None => inner.parse::<Ipv4Addr>().is_ok(),
    }
}

/// What copying and wrong decoding leave in a text: odd spaces, marks of direction, the BOM, the replacement character.
fn is_invisible(next: char) -> bool {
    let is_mark = matches!(next, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}');
    !next.is_ascii()
        && (next.is_whitespace() || next.is_control() || is_mark || matches!(next, '\u{feff}' | '\u{fffd}'))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_quick_test_accepts_nothing_that_the_full_one_refuses() {
        let (signs, mut accepted) = (b"a1.@-_", 0);
        for number in 0..6usize.pow(8) {
            let text = [0, 1, 2, 3, 4, 5, 6, 7].map(|place| signs[number / 6usize.pow(place) % 6]);
            if super::is_usual(&text) {
                assert!(super::is_mailbox(str::from_utf8(&text).unwrap()), "{text:?}");
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
