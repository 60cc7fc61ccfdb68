//! URLs and e-mail addresses.

use weir_contact::tidy_email;

use super::{Reader, Reading};
use crate::Kind;
use crate::pieces::{Class, key};

/// Of the part of an address before its `@`, and of a host's name.
const MOST_PIECES: usize = 64;

impl Reader<'_> {
    pub(super) fn link(&self, at: usize) -> Option<Reading> {
        let text = self.text;
        let is_part = |at: usize| text.is_alphanumeric(at) || text.is_sign(at, "_");
        let is_inside = text.is_joined(at)
            && (is_part(at - 1) || text.is_sign(at - 1, "@") || (text.is_link(at - 1, ".-+") && is_part(at - 2)));
        if !is_part(at) || !text.is_joined(at + 1) {
            return None;
        }
        self.with_scheme(at).or_else(|| (!is_inside).then(|| self.email(at).or_else(|| self.bare_url(at))).flatten())
    }

    fn email(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let is_local =
            |at: usize| text.is_alphanumeric(at) || text.is_sign(at, "_+-%") || self.is_between_words(at, ".'");
        let sign = (start + 1..start + MOST_PIECES).find(|at| !text.is_joined(*at) || !is_local(*at))?;
        let end = self.host(sign + 1).filter(|_| text.is_link(sign, "@"))?;
        Some(Reading { kind: Kind::Email, pieces: start..end, normalized: tidy_email(text.slice(start..end)) })
    }

    fn with_scheme(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        // `s3` is two pieces.
        let colon = start + 1 + usize::from(text.class(start + 1) == Class::Digits);
        let has_scheme =
            text.is_latin(start) && text.is_link(colon, ":") && (1..=2).all(|it| text.is_link(colon + it, "/"));
        let end = has_scheme.then(|| self.rest_of_url(colon + 3)).filter(|end| *end > colon + 3)?;
        let (scheme, rest) = (text.slice(start..colon).to_lowercase(), text.slice(colon + 3..end));
        Some(Reading { kind: Kind::Url, pieces: start..end, normalized: Some(format!("{scheme}://{}", tidy(rest))) })
    }

    /// Without `www` or a path, only the commonest endings tell a host from a file or a missing space.
    fn bare_url(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let host = self.host(start)?;
        let has_path = text.is_link(host, "/") && text.is_alphanumeric(host + 1);
        let is_sentence = text.is_capitalized(host - 1) && text.piece(host - 1).contains(char::is_lowercase);
        let is_known = self.role(host - 1, "domain").is_some() && !is_sentence && text.piece(host - 1) != "NET";
        let is_short_link = has_path && text.length(host - 1) == 2 && !is_sentence && text.is_latin(start);
        if !(is_known || is_short_link || text.key(start) == key("www")) || text.is_link(host, "@") {
            return None;
        }
        let goes_on = text.is_joined(host) && (text.is_sign(host, "/?#") || self.has_more_digits(host, ":"));
        let end = if goes_on { self.rest_of_url(host) } else { host };
        Some(Reading { kind: Kind::Url, pieces: start..end, normalized: Some(tidy(text.slice(start..end))) })
    }

    /// The end of a name with a dot in it, whose last part is letters.
    fn host(&self, start: usize) -> Option<usize> {
        let text = self.text;
        let is_part = |at: usize| text.is_alphanumeric(at) || text.is_link(at, "-") || self.is_between_words(at, ".");
        let mut end = (start + 1..start + MOST_PIECES).find(|at| !text.is_joined(*at) || !is_part(*at))?;
        // A dash may follow with no space.
        while end > start + 2 && !text.is_sign(end - 2, ".") {
            end = (start..end).rfind(|at| text.is_sign(*at, "-."))?;
        }
        let has_ending = end > start + 2 && text.class(end - 1) == Class::Letters && text.length(end - 1) >= 2;
        (text.is_alphanumeric(start) && has_ending).then_some(end)
    }

    /// The end of what may be in a URL, less the signs that belong to the sentence around it.
    fn rest_of_url(&self, start: usize) -> usize {
        let (text, mut end, mut depth) = (self.text, start, 0);
        for at in (start..).take_while(|at| text.is_joined(*at)) {
            match text.class(at) {
                Class::Sign(_) if !text.piece(at).is_ascii() => break,
                Class::Sign('<' | '>' | '"' | '\\' | '|') => break,
                Class::Sign('(' | '[' | '{') => depth += 1,
                Class::Sign(')' | ']' | '}') if depth == 0 => break,
                Class::Sign(')' | ']' | '}') => (depth, end) = (depth - 1, at + 1),
                Class::Sign('.' | ',' | ';' | ':' | '!' | '?' | '\'' | '*') => {}
                // Chinese and Japanese go on with no space, but a part of a path may also be in them.
                Class::Glyph(_) if text.is_alphanumeric(at - 1) => break,
                _ => end = at + 1,
            }
        }
        end
    }

    fn is_between_words(&self, at: usize, signs: &str) -> bool {
        self.text.is_link(at, signs) && self.text.is_alphanumeric(at + 1) && !self.text.is_sign(at - 1, signs)
    }
}

/// With its host in lower case.
fn tidy(url: &str) -> String {
    let (authority, path) = url.split_at(url.find(['/', '?', '#']).unwrap_or(url.len()));
    let (user, host) = authority.split_at(authority.rfind('@').unwrap_or(0));
    format!("{user}{}{path}", host.to_lowercase())
}
