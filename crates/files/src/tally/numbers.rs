//! What the numbers of a column have in common, read with one decimal sign, and the type that holds them all.

use weir_types::{Digits, Type};

use crate::grid::Kind;
use crate::spelling::Number;

/// So many numbers with the same decimals show that a later file will have no more.
const SURE_OF_SCALE: u64 = 1000;

#[derive(Clone, Default)]
pub(super) struct Numbers {
    pub count: u64,
    /// The least and the greatest of each.
    pub digits: Option<(usize, usize)>,
    pub scales: Option<(usize, usize)>,
    pub flags: u16,
}

const CODE: u16 = 1;
const PLUS: u16 = 2;
pub(super) const MINUS: u16 = 4;
const EXPONENT: u16 = 8;
/// An exponent that is surely one, unlike that of `12E3`.
const SCIENTIFIC: u16 = 16;
pub(super) const GROUPED: u16 = 32;
/// Grouped as a phone number or an address is.
const LOOSELY_GROUPED: u16 = 64;
const TOO_LARGE: u16 = 128;
/// A decimal sign that somebody has written, which tells of the whole file.
pub(super) const SIGNED: u16 = 256;

impl Numbers {
    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    pub fn add(&mut self, number: &Number<'_>, kind: Kind) {
        // R writes a thousand as `1e3`.
        let is_short = number.whole_digits == 1 && !number.has_capital;
        let is_sure = |exponent: &str| kind == Kind::Number || is_short || exponent.starts_with(['+', '-']);
        let flags = [
            (CODE, number.is_code()),
            (PLUS, number.has_plus),
            (MINUS, number.is_negative),
            (EXPONENT, number.exponent.is_some()),
            (SCIENTIFIC, number.exponent.is_some_and(is_sure)),
            (GROUPED, number.separator.is_some()),
            (LOOSELY_GROUPED, matches!(number.separator, Some((' ', _) | ('.', 2..)))),
            (TOO_LARGE, number.whole_digits > 18 && number.scaled(0).is_none()),
            (SIGNED, number.fraction.is_some() && kind != Kind::Number),
        ];
        let flags = flags.into_iter().fold(0, |all, (flag, is_set)| all | if is_set { flag } else { 0 });
        let (digits, scale) = (number.whole_digits, number.scale());
        self.merge(&Numbers { count: 1, digits: Some((digits, digits)), scales: Some((scale, scale)), flags });
    }

    pub fn merge(&mut self, other: &Numbers) {
        let hull = |one: Option<(usize, usize)>, other| {
            one.into_iter().chain(other).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        };
        (self.digits, self.scales) = (hull(self.digits, other.digits), hull(self.scales, other.scales));
        (self.count, self.flags) = (self.count + other.count, self.flags | other.flags);
    }

    /// Whether they only look like numbers, and would lose something as such.
    pub fn are_codes(&self) -> bool {
        let (is_whole, is_even) = (self.scales == Some((0, 0)), self.digits.is_some_and(|(least, most)| least == most));
        let are_addresses = self.digits.is_some_and(|(least, most)| least >= 10 && most <= 12);
        self.has(CODE)
            || (is_whole && self.has(EXPONENT) && !self.has(SCIENTIFIC))
            || (is_whole && self.has(PLUS) && !self.has(MINUS))
            || (is_whole && (is_even || are_addresses) && self.has(LOOSELY_GROUPED))
    }

    pub fn ty(&self, has_specials: bool) -> Type {
        match (self.scales, self.digits) {
            _ if has_specials || self.has(EXPONENT) => Type::NUMERIC,
            (Some((0, 0)), _) if !self.has(TOO_LARGE) => Type::Int8,
            (Some((least, scale)), Some((_, digits)))
                if least == scale && digits + scale <= 15 && self.count >= SURE_OF_SCALE =>
            {
                Type::Numeric(Some(Digits { precision: 18, scale: scale as i16 }))
            }
            _ => Type::NUMERIC,
        }
    }
}
