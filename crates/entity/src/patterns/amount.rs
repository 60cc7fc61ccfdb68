//! Money, percentages and measures: a number or a range, with a unit before or after it.

use super::number::Number;
use super::{Meaning, Reader, Reading, Word};
use crate::Kind;
use crate::pieces::{Class, Gap};

/// They have three decimal places, so `1.250` is no more likely to be thousands than it is elsewhere.
const IN_THOUSANDTHS: [&str; 7] = ["BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"];

/// One number, or the two ends of a range.
struct Span {
    low: Option<Number>,
    high: Number,
}

impl Reader<'_> {
    pub(super) fn amount(&self, start: usize) -> Option<Reading> {
        let text = self.text;
        let is_minus = |at: usize| text.is_sign(at, "-") && text.is_joined(at + 1);
        let mut is_negative = is_minus(start) && !(text.is_joined(start) && self.ends_a_word(start));
        let first = start + usize::from(is_negative);
        let (unit, span, end) = match self.unit(first).filter(|unit| unit.leads) {
            Some(unit) => {
                let at = if text.is_alphanumeric(unit.end - 1) { text.skip(unit.end, ".") } else { unit.end };
                let has_own_minus = is_minus(at) && text.is_joined(at);
                is_negative |= has_own_minus;
                self.after_unit(unit, at + usize::from(has_own_minus))?
            }
            None => self.before_unit(first)?,
        };
        if self.has_more_digits(end, ":") {
            return None;
        }
        let (kind, name) = match unit {
            Meaning::Currency(code) => (Kind::Money, code),
            Meaning::Unit("%") => (Kind::Percent, ""),
            Meaning::Unit(symbol) => (Kind::Measure, symbol),
            _ => return None,
        };
        let value = |number: &Number| number.value(self.is_decimal_in(number, unit));
        let numbers = span.low.iter().chain([&span.high]).map(|number| Some(value(number)?.to_string()));
        let normalized = numbers.collect::<Option<Vec<_>>>().map(|numbers| {
            format!("{}{} {name}", if is_negative { "-" } else { "" }, numbers.join("..")).trim_end().to_owned()
        });
        Some(Reading { kind, pieces: start..end, normalized })
    }

    /// `$5`, `USD 1.5m`, `%15`, `百分之十五`, `shilingi milioni 5`.
    fn after_unit(&self, unit: Word<Meaning>, at: usize) -> Option<(Meaning, Span, usize)> {
        let text = self.text;
        let scale = self.scale(at).filter(|scale| scale.leads);
        let at = scale.map_or(at, |scale| scale.end);
        let mut span = self.span(at, matches!(unit.value, Meaning::Currency(_))).filter(|_| text.is_on_the_line(at))?;
        span.high = span.high.scaled(scale.map_or(0, |scale| scale.value))?;
        let is_sign = matches!(text.class(unit.end - 1), Class::Sign(_));
        // `PHP 8` and `TOP 100` are no prices, and `%20` is in a link.
        let is_price = || (at..span.high.end).any(|at| text.is_link(at, ".,") && text.length(at + 1) >= 2);
        if (unit.is_short && !is_price()) || (span.high.is_spelt && text.is_cased(at)) {
            return None;
        }
        if is_sign && text.is_joined(unit.end - 1) && unit.value == Meaning::Unit("%") && self.ends_a_word(unit.end - 1)
        {
            return None;
        }
        let end = self.after_dash(span.high.end);
        // `$20 CAD`, `$5 million dollars`.
        let second = self.unit(end).filter(|second| is_sign && text.is_on_the_line(end) && !second.is_short);
        match second.filter(|second| text.class(second.end) != Class::Digits && self.number(second.end).is_none()) {
            Some(Word { value: value @ Meaning::Currency(code), end, .. })
                if !matches!(unit.value, Meaning::Unit(_)) =>
            {
                Some((if code.is_empty() { unit.value } else { value }, span, end))
            }
            _ => Some((unit.value, span, end)),
        }
    }

    /// `5 km`, `10-15%`, `1,5 Mio. €`, `3 millones de euros`, `a 5-mile run`.
    fn before_unit(&self, start: usize) -> Option<(Meaning, Span, usize)> {
        let text = self.text;
        let with = |is_money: bool| {
            let span = self.span(start, is_money)?;
            let mut at = self.after_dash(span.high.end);
            if span.high.scale > 0 {
                at = text.skip(at, ".");
                at = self.role(at, "of").filter(|_| self.unit(at).is_none()).unwrap_or(at);
            }
            at += usize::from(text.is_link(at, "-") && text.class(at + 1) == Class::Letters);
            let unit = self.word(at, |meaning| match meaning {
                Meaning::Currency(_) => is_money.then_some(meaning),
                Meaning::Unit(_) => (!is_money).then_some(meaning),
                _ => None,
            })?;
            self.fits(start, &span.high, at, &unit).then(|| (unit.value, span, self.with_dot(at, unit.end)))
        };
        let (money, measure) = (with(true), with(false));
        match (money, measure) {
            // Pounds are weighed unless they are paid.
            (Some(money), Some(measure)) if money.2 == measure.2 => {
                Some(if money.1.high.scale > 0 || self.has_role_near(start, "price", 6) { money } else { measure })
            }
            (money, measure) => money.into_iter().chain(measure).max_by_key(|(.., end)| *end),
        }
    }

    fn fits(&self, start: usize, number: &Number, at: usize, unit: &Word<Meaning>) -> bool {
        let text = self.text;
        let is_measure = matches!(unit.value, Meaning::Unit(_));
        // In `item 3 $5` the sign belongs to what follows.
        let is_next_ones =
            unit.leads && !text.is_joined(at) && text.is_joined(unit.end) && text.class(unit.end) == Class::Digits;
        let is_in_word = match text.class(at) {
            // 一度 is "once", and 十分 is "very".
            Class::Glyph(_) => number.is_spelt && unit.end == at + 1 && (is_measure || number.end == start + 1),
            _ => (number.is_spelt && text.length(at) < 3) || (text.is_link(unit.end, "'&") && text.length(at) == 1),
        };
        let is_idiom = number.is_spelt && number.is_below(2) && matches!(unit.value, Meaning::Unit("d" | "s"));
        let is_apart = unit.is_short && is_measure && !text.is_joined(at);
        let gap = if text.length(at) > 3 { Gap::Line } else { Gap::Space };
        text.gap(at) <= gap && !is_next_ones && !is_in_word && !is_apart && !is_idiom
    }

    /// The scale of a range's end holds for its start too, where that keeps the two in order.
    fn span(&self, start: usize, is_money: bool) -> Option<Span> {
        let text = self.text;
        let number = |at: usize| {
            let number = self.number(at).filter(|number| !self.is_fragment(at, number))?;
            let scale = self.scale(number.end).filter(|scale| is_money && scale.is_short && !number.is_spelt);
            match scale.filter(|scale| text.is_on_the_line(number.end) && !text.is_link(scale.end, "-'&")) {
                Some(scale) => Number { end: scale.end, ..number }.scaled(scale.value),
                None => Some(number),
            }
        };
        let first = number(start)?;
        let is_range =
            text.is_sign(first.end, "-~") && text.gap(first.end) == text.gap(first.end + 1) && !first.is_spelt;
        let high = is_range.then(|| number(first.end + 1)).flatten().filter(|high| !high.is_spelt);
        let range = high.filter(|_| text.is_joined(first.end) || first.is_below(1000)).and_then(|high| {
            let lows = [first.scaled(high.scale).filter(|_| first.scale == 0), Some(first)];
            let low = lows.into_iter().flatten().find(|low| low.value(Some(false)) < high.value(Some(false)))?;
            Some(Span { low: Some(low), high })
        });
        range.or(Some(Span { low: None, high: first }))
    }

    /// Whether it is only a part of a number that cannot be read: `10^6`, `one point five`, `a hundred and five`, `三点五`.
    fn is_fragment(&self, start: usize, number: &Number) -> bool {
        let text = self.text;
        let before = |count: usize, test: &dyn Fn(usize) -> bool| start >= self.taken + count && test(start - count);
        if !number.is_spelt {
            return before(1, &|at| text.is_link(at, "^"));
        }
        let is_digit = |at: usize| self.spelt_digit(at).is_some() || text.piece(at).eq_ignore_ascii_case("zero");
        let is_point = |at: usize| text.is_glyph(at, "点點") || text.piece(at).eq_ignore_ascii_case("point");
        let is_scale = |at: usize| text.is_latin(at) && self.scale(at).is_some_and(|scale| !scale.is_short);
        let is_tens = |at: usize| self.spelt_digit(at).is_some_and(|digit| digit.value >= 20);
        let is_decimal = before(1, &is_point) && (before(2, &is_digit) || before(2, &|at| text.is_glyph(at, "十")));
        let is_rest = before(1, &is_scale)
            || before(1, &is_tens)
            || (before(1, &|at| self.role(at, "and").is_some()) && before(2, &is_scale))
            || (before(1, &|at| text.is_link(at, "-")) && before(2, &is_tens));
        let is_start = text.is_glyph(number.end, "点點") && is_digit(number.end + 1);
        is_decimal || is_start || (is_rest && text.is_on_the_line(start))
    }

    fn unit(&self, at: usize) -> Option<Word<Meaning>> {
        self.word(at, |meaning| matches!(meaning, Meaning::Currency(_) | Meaning::Unit(_)).then_some(meaning))
    }

    /// The end of `20,-`, which is a price with no cents.
    fn after_dash(&self, end: usize) -> usize {
        let has_dash = self.text.is_link(end, ",.") && self.text.is_sign(end + 1, "-") && !self.text.is_joined(end + 2);
        if has_dash { end + 2 } else { end }
    }

    fn ends_a_word(&self, at: usize) -> bool {
        at == self.taken || self.text.is_alphanumeric(at - 1) || self.text.is_sign(at - 1, "-)%")
    }

    /// Prices seldom have three decimal places, and then they are small, as that of fuel is.
    fn is_decimal_in(&self, number: &Number, unit: Meaning) -> Option<bool> {
        let by_language = self.is_decimal(number);
        match unit {
            Meaning::Currency(code) if number.scale == 0 && !IN_THOUSANDTHS.contains(&code) => match number.doubtful {
                Some(',') => Some(by_language == Some(true) && code == "EUR" && number.is_below(10_000)),
                _ => Some(
                    by_language == Some(true)
                        && matches!(code, "USD" | "GBP" | "CAD" | "AUD" | "CHF" | "EUR")
                        && (self.spoken.is_sure || code != "EUR"),
                ),
            },
            _ => by_language,
        }
    }
}
