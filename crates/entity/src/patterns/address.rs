//! Postal addresses.
//!
//! An address is found by its house number beside a street, or by a post box. It then takes in the unit, town, region,
//! postcode and country that follow. `weir_address` expects a text that is all address, so it only normalizes.

use std::ops::Range;

use weir_address::facts::country;

use super::{Reader, Reading};
use crate::Kind;
use crate::names::place_at;
use crate::pieces::{Class, Gap, Script};

/// Of a street's name.
const MOST_WORDS: usize = 5;
/// How a street's name ends in the languages that write it as one word.
const ENDINGS: [&str; 22] = [
    "straße", "strasse", "str", "weg", "platz", "gasse", "allee", "damm", "ufer", "straat", "laan", "plein", "gracht",
    "kade", "gatan", "vägen", "gade", "vej", "veien", "gata", "katu", "ntie",
];

impl Reader<'_> {
    pub(super) fn address(&self, at: usize) -> Option<Reading> {
        let text = self.text;
        text.integer(at, 1..=6)?;
        let pieces = self.without_spaces(at).or_else(|| {
            let end = self.house_number(at)?;
            let street = self.street_after(end).map(|end| at..end).or_else(|| Some(self.street_before(at)?..end))?;
            let end = self.locality(street.end);
            // `In 2008 Wall Street fell`.
            (end > street.end || street.start < at || self.date(at).is_none()).then_some(street.start..end)
        })?;
        if pieces.start < self.taken {
            return None;
        }
        let (written, countries) = (text.slice(pieces.clone()), self.locale.countries);
        let cleansed = weir_address::cleanse(written, country(countries).filter(|_| self.spoken.is_sure), None);
        let normalized = cleansed.formatted.map(|lines| lines.replace('\n', ", "));
        Some(Reading { kind: Kind::Address, pieces, normalized })
    }

    /// The end of `12`, `221B` or `3/5`.
    fn house_number(&self, at: usize) -> Option<usize> {
        let text = self.text;
        let end = if self.has_more_digits(at + 1, "-/") { at + 3 } else { at + 1 };
        let has_letter = text.is_joined(end) && text.is_cased(end) && text.length(end) == 1;
        (!self.has_more_digits(end, ".,:/-")).then_some(end + usize::from(has_letter))
    }

    /// The end of `S Wacker Dr` or of `rue de la Paix`.
    fn street_after(&self, number_end: usize) -> Option<usize> {
        let text = self.text;
        let start = text.skip(self.role(number_end, "bis").unwrap_or(number_end), ",");
        if text.gap(start) != Gap::Space {
            return None;
        }
        if let Some(end) = self.role(start, "street-before").and_then(|at| self.street_name(text.skip(at, "."))) {
            return Some(end);
        }
        let (mut at, mut found, mut is_lower) = (start, None, false);
        for _ in 0..MOST_WORDS {
            let is_small = text.is_cased(at) && !text.is_capitalized(at);
            is_lower |= is_small;
            let is_stop_word = is_small && self.spoken.language.is_stop_word(text.piece(at));
            let Some(next) = self.name_word(at).filter(|_| !is_stop_word) else { break };
            at = next;
            let kind = self.word(at, |meaning| (meaning == super::Meaning::Role("street-after")).then_some(()));
            let Some(kind) = kind.filter(|_| text.is_on_the_line(at)) else { continue };
            // `5 minute drive` and `3 Supreme Court` are no addresses, unless a town follows.
            let is_doubtful = if is_lower {
                kind.is_short || self.amount(number_end - 1).is_some()
            } else {
                kind.is_short && !text.is_capitalized(at)
            };
            let end = self.role(text.skip(kind.end, "."), "quarter").unwrap_or(kind.end);
            if !is_doubtful || self.locality(end) > end {
                found = Some(end);
            }
        }
        found
    }

    /// The start of `Calle de Alcalá`, `Berliner Straße`, `Hauptstr.` or `PO Box`, before their number.
    fn street_before(&self, number: usize) -> Option<usize> {
        let text = self.text;
        if let Some(start) = self.role_before(number, "box") {
            return Some(start);
        }
        let mut end = self.role_before(number, "house").unwrap_or(number);
        for sign in [",", "."] {
            end -= usize::from(text.is_sign(end.wrapping_sub(1), sign));
        }
        let last = end.checked_sub(1).filter(|_| text.is_on_the_line(number) && text.length(number) <= 4)?;
        let named_from = |start: &usize| {
            let name = self.role(*start, "street-before").and_then(|at| self.street_name(text.skip(at, ".")));
            name.is_some_and(|name| name == end || text.skip(end, ".") == name)
        };
        if let Some(start) = (end.saturating_sub(2 * MOST_WORDS)..last).find(named_from) {
            return Some(start);
        }
        let is_typed = self.role(last, "street-then-number") == Some(end) && text.is_capitalized(last.wrapping_sub(1));
        let word = if text.length(last) < 40 { text.piece(last).to_lowercase() } else { String::new() };
        let is_compound = ENDINGS.iter().any(|ending| word.len() > ending.len() + 2 && word.ends_with(ending));
        let is_new_sentence = text.is_sign(end, ".") && text.length(last) > 4 && !word.ends_with("str");
        let mut start = match is_typed {
            _ if is_new_sentence || self.amount(number).is_some() => return None,
            true => last - 1,
            false => (is_compound && text.is_capitalized(last)).then_some(last)?,
        };
        for _ in 0..MOST_WORDS {
            start -= if text.is_link(start.wrapping_sub(1), "-") && text.is_capitalized(start - 2) { 2 } else { 0 };
        }
        Some(start)
    }

    /// The end of the name after a word such as `rue`. Without capitals only a comma or a number shows a longer one.
    fn street_name(&self, start: usize) -> Option<usize> {
        let (text, mut at, mut end) = (self.text, start, None);
        for _ in 0..MOST_WORDS {
            if let Some(next) = self.role(at, "particle").filter(|_| text.is_on_the_line(at)) {
                at = text.skip(next, "'");
                continue;
            }
            let is_uncased = text.class(at) == Class::Letters && !text.is_cased(at);
            let Some(next) = self.name_word(at).filter(|_| text.is_capitalized(at) || is_uncased) else { break };
            if self.role_before(text.skip(next, ".:"), "house") == Some(at) && end.is_some() {
                break;
            }
            if !is_uncased || end.is_none() || text.is_sign(next, ",") || text.class(next) == Class::Digits {
                end = Some(next - usize::from(text.is_sign(next - 1, ".")));
            }
            at = next;
        }
        end
    }

    /// The end of a word on this line, with its hyphens, and its dot if it is short. `5th` is one.
    fn name_word(&self, at: usize) -> Option<usize> {
        let text = self.text;
        if text.integer(at, 1..=3).is_some() && text.is_joined(at + 1) {
            return self.role(at + 1, "ordinal");
        }
        let mut end = (text.class(at) == Class::Letters && text.is_on_the_line(at)).then_some(at + 1)?;
        while end < at + 6 && text.is_link(end, "-'") && text.class(end + 1) == Class::Letters {
            end += 2;
        }
        Some(if text.length(end - 1) <= 2 { text.skip(end, ".") } else { end })
    }

    /// The end of all that follows a street. A word that no list has counts if a postcode is beside it, or a place after.
    fn locality(&self, street_end: usize) -> usize {
        let text = self.text;
        let (mut at, mut end, mut unknown) = (street_end, street_end, 0);
        let (mut has_town, mut has_postcode) = (false, false);
        if text.length(at - 1) <= 4
            && text.is_sign(at, ".")
            && (text.is_sign(at + 1, ",#") || self.flat(at + 1).is_some())
        {
            at += 1;
        }
        for _ in 0..12 {
            let next = text.skip(at, ",-");
            let is_set_off = next > at || text.gap(next) == Gap::Line;
            let is_name = text.is_capitalized(next) || (text.class(next) == Class::Letters && !text.is_cased(next));
            let is_code = text.is_latin(next)
                && (2..=3).contains(&text.length(next))
                && !text.piece(next).contains(char::is_lowercase);
            let is_after_postcode = has_postcode && !has_town && !is_set_off;
            if text.gap(next) == Gap::Paragraph {
                break;
            } else if let Some(after) = self.flat(next).filter(|_| !has_town) {
                at = after;
            } else if let Some(after) = self.postcode(next).filter(|_| !has_postcode) {
                (at, has_postcode, has_town) = (after, true, has_town || unknown > 0);
                if !has_town && !text.is_capitalized(text.skip(at, ",")) && text.class(next) == Class::Digits {
                    break;
                }
            } else if let Some(after) = place_at(text, next).filter(|_| is_set_off || (is_name && unknown == 0)) {
                (at, has_town) = (after, true);
            } else if is_code && (has_town || unknown > 0) && (!has_postcode || is_set_off) {
                (at, has_town) = (next + 1, true);
            } else if is_name && is_after_postcode {
                (at, has_town) = (self.name_word(next).unwrap_or(next + 1), true);
            } else if is_name && unknown < 4 && !(has_postcode && has_town) {
                (at, unknown) = (self.name_word(next).unwrap_or(next + 1), unknown + 1);
                continue;
            } else {
                break;
            }
            (end, unknown) = (at - usize::from(text.is_sign(at - 1, ".")), 0);
        }
        end
    }

    /// The end of `Suite 400`, `Apt. 3B` or `#12`.
    fn flat(&self, start: usize) -> Option<usize> {
        let text = self.text;
        let at = if text.is_sign(start, "#") {
            start + 1
        } else {
            text.skip(text.skip(self.role(start, "flat")?, ".:"), "#")
        };
        let end = (at + 1..at + 4).find(|next| !text.is_joined(*next) || !text.is_alphanumeric(*next))?;
        (text.class(at) == Class::Digits || (text.is_capitalized(at) && text.length(at) == 1)).then_some(end)
    }

    /// The end of what has the form of a postcode somewhere.
    fn postcode(&self, start: usize) -> Option<usize> {
        const FORMS: [&str; 17] = [
            "99999-9999",
            "99999-999",
            "9999-999",
            "99-999",
            "999 999",
            "999 99",
            "9999 AA",
            "999999",
            "99999",
            "9999",
            "A9A 9A9",
            "A9 9AA",
            "A99 9AA",
            "AA9 9AA",
            "AA99 9AA",
            "AA9A 9AA",
            "A9A 9AA",
        ];
        let (text, mut form, mut found) = (self.text, String::new(), None);
        for at in (start..start + 6).take_while(|at| *at == start || text.is_on_the_line(*at)) {
            form.extend((at > start && !text.is_joined(at)).then_some(' '));
            form.extend(text.piece(at).chars().take(8).map(|sign| match sign {
                'A'..='Z' => 'A',
                _ if sign.is_numeric() => '9',
                _ => sign,
            }));
            if FORMS.contains(&form.as_str()) && text.is_edge(at + 1) && !self.has_more_digits(at + 1, "-./:") {
                found = Some(at + 1);
            }
        }
        found.filter(|_| self.amount(start).is_none())
    }

    /// An address in Chinese, Japanese, Korean or Thai, by its first number.
    fn without_spaces(&self, number: usize) -> Option<Range<usize>> {
        let (text, before) = (self.text, number.wrapping_sub(1));
        if let Some(name) = self.role(self.house_number(number).unwrap_or(number + 1), "thai-street") {
            let line = (name..name + 120).take_while(|at| text.is_on_the_line(*at));
            let postcode = line.clone().find(|at| text.integer(*at, 5..=5).is_some());
            let first_word = line.take_while(|at| *at == name || text.is_joined(*at)).last();
            return Some(number..postcode.or(first_word)? + 1);
        }
        if text.is_glyph(before, "로길") {
            let word_before = |end: usize| (end.saturating_sub(12)..end).rfind(|at| !text.is_joined(*at));
            let street = word_before(number)?;
            let is_area = |end: &usize| text.is_glyph(end.wrapping_sub(1), "시도군구읍면동");
            let start =
                std::iter::successors(Some(street), |end| word_before(*end).filter(|_| is_area(end))).take(5).last()?;
            let end = if text.is_glyph(number + 1, "길번") {
                number + 3 + usize::from(text.is_glyph(number + 1, "번"))
            } else {
                number + 1
            };
            return (start < street && text.class(end - 1) == Class::Digits)
                .then(|| start..self.house_number(end - 1).unwrap_or(end));
        }
        let is_name = |at: &usize| {
            let is_written = matches!(text.class(*at), Class::Glyph(Script::Han | Script::Katakana));
            // Of the kana, only one within the last name is no particle.
            (is_written && !text.is_glyph(*at, "在于於是到至从從往为為址的寄"))
                || (text.is_glyph(*at, "のが") && at + 2 == number)
        };
        let mut start = (number.saturating_sub(30)..number)
            .rev()
            .take_while(|at| is_name(at) && (at + 1 == number || text.is_joined(at + 1)))
            .last()?;
        let is_chinese = text.is_glyph(before, "路街道巷弄段") && text.is_glyph(number + 1, "号號巷弄");
        let is_block =
            text.is_glyph(number + 1, "丁番") || (self.has_more_digits(number + 1, "-") && text.length(number) <= 2);
        let is_japanese = is_block
            && text.digits(number).next() != Some(0)
            && (start..number).any(|at| text.is_glyph(at, "区市町村"));
        if !is_chinese && !is_japanese {
            return None;
        }
        let is_part = |at: &usize| {
            text.class(*at) == Class::Digits
                || text.is_glyph(*at, "号號巷弄楼樓层室丁目番地")
                || self.has_more_digits(*at, "-")
        };
        let last = (number + 1..number + 16).take_while(|at| text.is_joined(*at) && is_part(at)).last()?;
        if start >= 4 && text.is_sign(start - 4, "〒") {
            start -= 4;
        }
        Some(start..last + 1)
    }
}
