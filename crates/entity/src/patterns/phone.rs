//! Phone numbers.
//!
//! Most runs of digits are valid in some country, so that alone proves little. A number counts if it has its country's
//! code, if a word such as `phone` comes before it, or if it is valid and has a form that other numbers seldom have.

use weir_contact::cleanse_phone;

use super::{Reader, Reading};
use crate::Kind;
use crate::pieces::{Class, Gap};

const DIGITS: std::ops::RangeInclusive<usize> = 7..=17;
/// How many pieces before a number may announce it.
const REACH: usize = 8;

impl Reader<'_> {
    pub(super) fn phone(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let is_group = |at: usize| text.class(at) == Class::Digits;
        // The middle of a card's or an account's number.
        if is_group(start) && text.is_on_the_line(start) && start > self.taken && is_group(start - 1) {
            return None;
        }
        let mut at = text
            .skip(start + usize::from(text.is_sign(start, "(")), "+")
            .max(start + usize::from(text.is_sign(start, "+")));
        let has_plus = at > start && text.is_sign(at - 1, "+");
        let (mut groups, mut ends, mut is_open) = (Vec::new(), Vec::new(), text.is_sign(start, "("));
        while is_group(at) && groups.iter().sum::<usize>() <= *DIGITS.end() {
            groups.push(text.length(at));
            at += 1;
            if is_open && text.is_sign(at, ")") {
                (at, is_open) = (at + 1, false);
            } else if !is_open && !self.has_more_digits(at, "-./,:") && DIGITS.contains(&groups.iter().sum()) {
                ends.push((at, groups.len()));
            }
            at += usize::from(text.is_link(at, ".") || (text.is_sign(at, "-/") && text.gap(at) == text.gap(at + 1)));
            if !is_open && text.is_sign(at, "(") && text.is_sign(at + 2, ")") {
                (at, is_open) = (at + 1, true);
            }
            if text.gap(at) > Gap::Space {
                break;
            }
        }
        // Other numbers may follow it, but without a plus nothing tells where a long row of groups should be cut.
        let is_row = groups.len() > 3 && groups.iter().all(|length| *length == 4);
        let (end, normalized) = ends.iter().rev().filter(|_| !is_row).find_map(|&(end, count)| {
            let normalized =
                if has_plus { self.international(start, end) } else { self.national(start, end, &groups[..count]) };
            Some((end, normalized?))
        })?;
        let at = self.role(text.skip(end, ","), "extension").map(|at| text.skip(at, ".:"));
        let extension = at.filter(|at| text.integer(*at, 1..=6).is_some() && text.is_on_the_line(end));
        Some(Reading { kind: Kind::Phone, pieces: start..extension.map_or(end, |at| at + 1), normalized })
    }

    /// `Some` if it is a phone number, with its E.164 form if that is known.
    fn international(&self, start: usize, end: usize) -> Option<Option<String>> {
        let phone = cleanse_phone(self.text.slice(start..end), None)?;
        let is_last = self.text.class(end) != Class::Digits || !self.text.is_on_the_line(end);
        let is_decimal = end == start + 4 && self.text.is_sign(start + 2, ".");
        ((phone.kind.is_some() || is_last) && !is_decimal).then_some(Some(phone.e164))
    }

    fn national(&self, start: usize, end: usize, groups: &[usize]) -> Option<Option<String>> {
        let (text, count) = (self.text, groups.iter().sum::<usize>());
        let (written, first) = (text.slice(start..end), start + usize::from(text.is_sign(start, "(")));
        let is_announced = self.has_role_near(start, "phone", REACH);
        let is_american = matches!(groups, [3, 3, 4]) || (groups == [1, 3, 3, 4] && text.piece(first) == "1");
        let has_trunk = text.digits(first).next() == Some(0) && count >= 9;
        let is_bracketed = first > start && text.is_sign(first + 1, ")") && groups[0] <= 5 && count >= 9;
        let is_chinese =
            self.spoken.is("zh") && matches!(groups, [11] | [3, 4, 4]) && text.digits(first).next() == Some(1);
        let is_russian = groups == [1, 3, 3, 2, 2] && text.piece(first) == "8";
        let has_form = is_american || is_bracketed || is_chinese || is_russian || (has_trunk && groups.len() > 1);
        let is_labelled = || self.role_before(start, "code").is_some() && !self.has_role_near(start, "phone", 4);
        if !(is_announced || has_form) || is_labelled() || self.date(start).is_some() {
            return None;
        }
        let valid_in = |country| cleanse_phone(written, country).filter(|it| it.kind.is_some()).map(|it| it.e164);
        if let Some(e164) = valid_in(None) {
            return Some(Some(e164));
        }
        let countries = match self.locale.countries {
            _ if is_american && !has_trunk && self.spoken.may_be_english() => "US",
            countries if self.spoken.is_sure => countries,
            _ => "",
        };
        let countries = countries.split_terminator(',');
        let mut readings = Vec::from_iter(countries.filter_map(|country| valid_in(Some(country))));
        readings.dedup();
        let is_last = text.class(end) != Class::Digits || !text.is_on_the_line(end);
        let is_dotted = groups.len() == 4 && text.is_sign(first + 1, ".") && groups.iter().all(|length| *length <= 3);
        let is_plain = is_bracketed
            || (is_american && written.contains('-'))
            || (has_trunk && !self.spoken.is_sure && groups.len() > 2);
        let is_likely =
            is_last && !is_dotted && count <= 12 && (is_plain || (is_announced && (groups.len() > 1 || count >= 9)));
        match readings.len() {
            0 => is_likely.then_some(None),
            1 => Some(readings.pop()),
            _ => Some(None),
        }
    }
}
