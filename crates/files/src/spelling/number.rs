//! Numbers with a decimal point or comma, and perhaps with their thousands set apart.

/// No `double precision` needs more.
const GREATEST_EXPONENT: i32 = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decimal {
    Point,
    Comma,
}

#[derive(Default)]
pub(crate) struct Number<'a> {
    pub is_negative: bool,
    pub has_plus: bool,
    /// With its separators.
    whole: &'a str,
    pub whole_digits: usize,
    /// What sets the thousands apart, and how often.
    pub separator: Option<(char, usize)>,
    pub fraction: Option<&'a str>,
    /// With its sign, if it has one.
    pub exponent: Option<&'a str>,
    pub has_capital: bool,
}

impl Decimal {
    pub fn sign(self) -> char {
        if self == Decimal::Point { '.' } else { ',' }
    }
}

impl<'a> Number<'a> {
    /// `text` is trimmed.
    pub fn parse(text: &'a str, decimal: Decimal) -> Option<Number<'a>> {
        let mut number = Number::default();
        // Ledgers put the sign last.
        let rest = match (text.strip_prefix(['-', '\u{2212}']).or(text.strip_suffix('-')), text.strip_prefix('+')) {
            (Some(rest), _) => (number.is_negative = true, rest).1,
            (_, Some(rest)) => (number.has_plus = true, rest).1,
            _ => text,
        };
        let mut end = digits(rest);
        number.whole_digits = end;
        let separates = |next: &char| *next != decimal.sign() && ",. '\u{a0}\u{202f}\u{2009}\u{2019}".contains(*next);
        if let Some(separator) = rest[end..].chars().next().filter(separates) {
            let (mut groups, mut last, mut pairs) = (0, 0, 0);
            while let Some(group) = rest[end..].strip_prefix(separator) {
                // In India all groups but the last have two digits.
                (pairs, last) = (pairs + usize::from(last == 2), digits(group));
                (groups, end) = (groups + 1, end + separator.len_utf8() + last);
                if !matches!(last, 2 | 3) {
                    return None;
                }
            }
            let is_indian = separator == ',' && pairs + 1 == groups && number.whole_digits <= 2;
            if last != 3
                || !(1..=3).contains(&number.whole_digits)
                || rest.starts_with('0')
                || (pairs > 0 && !is_indian)
            {
                return None;
            }
            (number.whole_digits, number.separator) =
                (number.whole_digits + 3 * groups - pairs, Some((separator, groups)));
        }
        let (whole, mut rest) = rest.split_at(end);
        number.whole = whole;
        if let Some(after) = rest.strip_prefix(decimal.sign()) {
            let (fraction, after) = after.split_at(digits(after));
            (number.fraction, rest) = (Some(fraction), after);
        }
        if let Some(exponent) = rest.strip_prefix(['e', 'E']).filter(|_| number.separator.is_none()) {
            exponent.parse::<i32>().ok().filter(|it| (-GREATEST_EXPONENT..=GREATEST_EXPONENT).contains(it))?;
            (number.exponent, number.has_capital, rest) = (Some(exponent), rest.starts_with('E'), "");
        }
        (rest.is_empty() && number.whole_digits + number.scale() > 0).then_some(number)
    }

    pub fn scale(&self) -> usize {
        self.fraction.map_or(0, str::len)
    }

    /// Whether it is more likely a code, or a number in a list: `01220`, `7.`
    pub fn is_code(&self) -> bool {
        (self.whole.len() > 1 && self.whole.starts_with('0')) || self.fraction == Some("")
    }

    /// As SQL writes it.
    pub fn write(&self, out: &mut String) {
        out.clear();
        out.extend(self.is_negative.then_some('-'));
        out.extend(self.whole.chars().filter(char::is_ascii_digit));
        out.extend(self.fraction.into_iter().flat_map(|fraction| [".", fraction]));
        out.extend(self.exponent.into_iter().flat_map(|exponent| ["e", exponent]));
    }

    /// Its digits as one integer with so many decimals, if that is exact and fits.
    pub fn scaled(&self, scale: usize) -> Option<i64> {
        let padding = scale.checked_sub(self.scale()).filter(|_| self.exponent.is_none())?;
        let digits = self.whole.bytes().filter(u8::is_ascii_digit).chain(self.fraction.unwrap_or_default().bytes());
        let negated = digits
            .chain(std::iter::repeat_n(b'0', padding))
            .try_fold(0i64, |sum, digit| sum.checked_mul(10)?.checked_sub((digit - b'0').into()))?;
        if self.is_negative { Some(negated) } else { negated.checked_neg() }
    }
}

/// The usual case: up to 18 digits, perhaps after a minus, and no zero before them.
#[inline]
pub(crate) fn plain_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let digit = |byte: &u8| Some(i64::from(byte.wrapping_sub(b'0'))).filter(|digit| *digit < 10);
    match digits {
        [] | [b'0', _, ..] => None,
        _ if digits.len() > 18 => None,
        _ => digits.iter().try_fold(0, |sum, byte| Some(sum * 10 + digit(byte)?)).map(|sum| sign * sum),
    }
}

#[inline]
fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}
