//! `to_char` for numbers, and `to_number`.
//!
//! A template has a place for each digit, `9` or `0`. The number is rounded to the places after the point, and fills
//! those before it from the right. Unless the template places the sign, one column is kept for it, and it is written
//! just before the first digit. `FM` drops the padding.

use std::iter::Peekable;
use std::str::Chars;

use weir_types::{Digits, Numeric, Result, Value, error};

use crate::{Arguments, Call, Definition, scalar};

pub const FUNCTIONS: &[Definition] = &[
    scalar("to_char(value int4|int8|float4|float8|numeric, template text) -> text", to_char)
        .about("Writes a number by a template of patterns such as 9, 0, the point, the comma and FM.")
        .example("to_char(1234.5, 'FM9,999.00')", "1,234.50"),
    scalar("to_number(string text, template text) -> numeric", to_number)
        .about("Reads a number by a template.")
        .example("to_number('12,454.8-', '99G999D9S')", "-12454.8"),
];

/// As many places as a `numeric` column may have.
const MAX_PLACES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    /// `0` if it is shown even as a leading or trailing zero, else `9`.
    Digit(char),
    Point,
    Comma,
    /// `S`, which clings to the number.
    Sign,
    /// `MI`, `PL` and `SG`: what stands there for a negative number, and for any other.
    FixedSign(char, char),
    /// `PR`
    Brackets,
    /// `TH`, and whether it is in upper case.
    Ordinal(bool),
    /// `V`: the number is multiplied by ten for each place after it.
    Shift,
    /// `RN`, and whether it is in upper case.
    Roman(bool),
    /// `EEEE`
    Exponent,
    /// `L`. The C locale has no currency symbol, so it is a blank.
    Currency,
    Plain(char),
}

#[derive(Default)]
struct Template {
    tokens: Vec<Token>,
    /// `FM`
    compact: bool,
    whole: usize,
    decimals: usize,
}

/// The `st`, `nd`, `rd` or `th` that follows these digits.
pub fn ordinal_suffix(digits: &str, upper: bool) -> &'static str {
    let suffixes = match digits.as_bytes() {
        [.., b'1', _] => ["th", "TH"],
        [.., b'1'] => ["st", "ST"],
        [.., b'2'] => ["nd", "ND"],
        [.., b'3'] => ["rd", "RD"],
        _ => ["th", "TH"],
    };
    suffixes[usize::from(upper)]
}

impl Template {
    fn parse(text: &str) -> Result<Template> {
        let (mut template, mut rest, mut quoted) = (Template::default(), text.chars(), false);
        while let Some(first) = rest.next() {
            let ahead = rest.as_str();
            let mut follows = |second: &str| {
                let second = if first.is_lowercase() { second.to_lowercase() } else { second.to_owned() };
                ahead.strip_prefix(&second).map(|after| rest = after.chars()).is_some()
            };
            let token = match first.to_ascii_uppercase() {
                '"' => {
                    quoted = !quoted;
                    continue;
                }
                '\\' if quoted || ahead.starts_with('"') => Token::Plain(rest.next().unwrap_or(first)),
                _ if quoted => Token::Plain(first),
                'F' if follows("M") => {
                    template.compact = true;
                    continue;
                }
                '9' | '0' => Token::Digit(first),
                '.' | 'D' => Token::Point,
                ',' | 'G' => Token::Comma,
                'M' if follows("I") => Token::FixedSign('-', ' '),
                'P' if follows("L") => Token::FixedSign(' ', '+'),
                'S' if follows("G") => Token::FixedSign('-', '+'),
                'P' if follows("R") => Token::Brackets,
                'T' if follows("H") => Token::Ordinal(first == 'T'),
                'S' if follows("P") => continue,
                'S' => Token::Sign,
                'L' => Token::Currency,
                'B' | 'C' => continue,
                'V' => Token::Shift,
                'R' if follows("N") => Token::Roman(first == 'R'),
                'E' if follows("EEE") => Token::Exponent,
                _ => Token::Plain(first),
            };
            template.push(token)?;
        }
        Ok(template)
    }

    fn push(&mut self, token: Token) -> Result<()> {
        let signs = [Token::Sign, Token::Brackets];
        let clashes = |known: &Token| match (*known, token) {
            (Token::FixedSign(..), Token::FixedSign(..)) => false,
            (Token::FixedSign(..), other) | (other, Token::FixedSign(..)) => signs.contains(&other),
            (known, _) => signs.contains(&known) && signs.contains(&token),
        };
        if self.tokens.len() >= 4 * MAX_PLACES || self.whole + self.decimals >= MAX_PLACES {
            return Err(error!(PROGRAM_LIMIT_EXCEEDED, "number format is too long"));
        }
        let decorates = |known: &Token| {
            matches!(known, Token::Sign | Token::FixedSign(..) | Token::Brackets | Token::Shift | Token::Roman(_))
        };
        match token {
            Token::Plain(_) | Token::Currency => {}
            Token::Exponent if self.has(token) => return Err(error!(SYNTAX_ERROR, "cannot use \"EEEE\" twice")),
            _ if self.has(Token::Exponent) => {
                return Err(error!(SYNTAX_ERROR, "\"EEEE\" must be the last pattern used"));
            }
            Token::Exponent if self.compact || self.tokens.iter().any(decorates) => {
                return Err(error!(SYNTAX_ERROR, "\"EEEE\" is incompatible with other formats"));
            }
            Token::Point | Token::Shift
                if self.has(if token == Token::Point { Token::Shift } else { Token::Point }) =>
            {
                return Err(error!(SYNTAX_ERROR, "cannot use \"V\" and decimal point together"));
            }
            Token::Point if self.has(Token::Point) => return Err(error!(SYNTAX_ERROR, "multiple decimal points")),
            Token::Digit(digit) if self.has(Token::Brackets) => {
                return Err(error!(SYNTAX_ERROR, "\"{digit}\" must be ahead of \"PR\""));
            }
            Token::Digit(_) if self.has(Token::Point) => self.decimals += 1,
            Token::Digit(_) => self.whole += 1,
            Token::Sign if self.has(token) => return Err(error!(SYNTAX_ERROR, "cannot use \"S\" twice")),
            _ if self.tokens.iter().any(clashes) => {
                return Err(error!(SYNTAX_ERROR, "cannot use \"S\" or \"PR\" together with another sign"));
            }
            _ => {}
        }
        self.tokens.push(token);
        Ok(())
    }

    fn has(&self, token: Token) -> bool {
        self.tokens.contains(&token)
    }

    /// Ten to the power of the number of places after `V`.
    fn factor(&self) -> Result<Numeric> {
        let shifted = self.tokens.iter().skip_while(|token| **token != Token::Shift);
        Numeric::parse(&format!("1e{}", shifted.filter(|token| matches!(token, Token::Digit(_))).count()))
    }

    fn scientific(&self, value: &Value) -> Result<String> {
        let places = self.decimals;
        let (mantissa, exponent) =
            match (value.as_f64(), value.as_int().map(Numeric::from).or(value.as_numeric().cloned())) {
                (Some(float), _) if float.is_finite() => {
                    let text = format!("{float:.places$e}");
                    let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
                    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
                }
                (_, Some(number)) if number.is_finite() => {
                    let text = number.abs().to_string();
                    let (point, first) = (text.find('.').unwrap_or(text.len()), text.find(|c| c > '0').unwrap_or(0));
                    let exponent = point as i64 - first as i64 - i64::from(first < point);
                    let digits: String = text[first..].chars().filter(char::is_ascii_digit).take(places + 2).collect();
                    let sign = if number.is_negative() { "-" } else { "" };
                    let mantissa = Numeric::parse(&format!("{sign}{}.{}", &digits[..1], &digits[1..]))?;
                    (mantissa.round(places as i32)?.to_string(), exponent)
                }
                _ => return Ok(format!(" {}.{}", "#".repeat(self.whole), "#".repeat(places + 4))),
            };
        Ok(format!("{}{mantissa}e{exponent:+03}", if mantissa.starts_with('-') { "" } else { " " }))
    }

    /// Drops the places after the point that a float of so many significant digits cannot fill, and rounds to the rest.
    fn fit_float(&mut self, float: f64, significant: u32) -> Result<Numeric> {
        let float = if self.has(Token::Shift) { float * self.factor()?.to_f64()? } else { float };
        if !float.is_finite() {
            return Ok(Numeric::from_f64(float));
        }
        let room = (significant as usize).saturating_sub(format!("{:.0}", float.abs()).len());
        while self.decimals > room
            && let Some(last) = self.tokens.iter().rposition(|token| matches!(token, Token::Digit(_)))
        {
            self.tokens.remove(last);
            self.decimals -= 1;
        }
        Numeric::parse(&format!("{float:.0$}", self.decimals))
    }

    /// What each place shows: a digit, `#` if the number is too large, or a blank for a zero that is left out.
    fn places(&self, whole: &str, decimals: &str) -> Vec<char> {
        // A lone zero before the point is left out, as in `.5`.
        let whole = if whole == "0" && self.whole > 0 && self.decimals > 0 { "" } else { whole };
        if whole.len() > self.whole {
            return vec!['#'; self.whole + self.decimals];
        }
        let mut places: Vec<char> = format!("{whole:>0$}{decimals}", self.whole).chars().collect();
        let digits = || self.tokens.iter().filter(|token| matches!(token, Token::Digit(_))).enumerate();
        let mut zeros = digits().filter(|(_, token)| **token == Token::Digit('0')).map(|(place, _)| place);
        let first_zero = zeros.next();
        let kept = zeros.last().or(first_zero).map_or(0, |last| last + 1).max(self.whole);
        places.iter_mut().skip(first_zero.unwrap_or(usize::MAX)).filter(|place| **place == ' ').for_each(|p| *p = '0');
        if self.compact {
            places.iter_mut().skip(kept).rev().take_while(|place| **place == '0').for_each(|place| *place = ' ');
            if let Some(units) = self.whole.checked_sub(1).filter(|_| places.iter().all(|place| *place == ' ')) {
                places[units] = '0';
            }
        }
        places
    }

    /// What stands just before the first digit, and just after the last.
    fn clinging_signs(&self, negative: bool) -> (Option<char>, Option<char>) {
        let blank = Some(' ').filter(|_| !self.compact);
        let sign = Some(if negative { '-' } else { '+' });
        let after_digits = |at: usize| !self.tokens[at..].iter().any(|token| matches!(token, Token::Digit(_)));
        match self.tokens.iter().position(|token| *token == Token::Sign) {
            Some(at) if after_digits(at) || self.tokens[..at].contains(&Token::Point) => (None, sign),
            Some(_) => (sign, None),
            None if self.has(Token::Brackets) && negative => (Some('<'), Some('>')),
            None if self.has(Token::Brackets) => (blank, blank),
            None if self.tokens.iter().any(|token| matches!(token, Token::FixedSign('-', _))) => (None, None),
            None => (if negative { sign } else { blank }, None),
        }
    }

    /// A float keeps its minus when it is rounded to zero, which `keeps_minus` tells.
    fn write(&self, number: &Numeric, keeps_minus: bool) -> Result<String> {
        let is_roman = self.tokens.iter().any(|token| matches!(token, Token::Roman(_)));
        let rounded = number.round(self.decimals as i32)?;
        let (negative, digits) = (keeps_minus || rounded.is_negative(), rounded.abs().to_string());
        let (whole, decimals) = digits.split_once('.').unwrap_or((&digits, ""));
        let mut places = self.places(whole, decimals).into_iter();
        let (mut before, after) = self.clinging_signs(negative);
        // PostgreSQL's text ends at a point that no digit follows.
        let ends_at_point = (self.decimals == 0 || !number.is_finite()) && whole.len() <= self.whole;
        let after = after.filter(|_| !ends_at_point || !self.has(Token::Point));
        let last = self.tokens.iter().rposition(|token| matches!(token, Token::Digit(_)));
        let (mut written, mut started) = (String::new(), false);
        for (at, token) in self.tokens.iter().enumerate() {
            let shown = match *token {
                Token::Roman(upper) => {
                    let numeral =
                        format!("{:>1$}", roman(number.round(0)?.to_i64()), if self.compact { 0 } else { 15 });
                    written.push_str(&if upper { numeral } else { numeral.to_lowercase() });
                    continue;
                }
                Token::Digit(_) | Token::Point if is_roman => continue,
                Token::Digit(_) => places.next().unwrap_or(' '),
                Token::Point if ends_at_point => break,
                Token::Point => '.',
                Token::Comma if started => ',',
                Token::Comma => ' ',
                Token::FixedSign(minus, plus) => {
                    if negative {
                        minus
                    } else {
                        plus
                    }
                }
                Token::Ordinal(upper) if !negative && self.decimals == 0 && written.ends_with(char::is_numeric) => {
                    written.push_str(ordinal_suffix(whole, upper));
                    continue;
                }
                Token::Plain(plain) => plain,
                Token::Currency => ' ',
                Token::Sign | Token::Brackets | Token::Ordinal(_) | Token::Shift | Token::Exponent => continue,
            };
            if matches!(token, Token::Digit(_) | Token::Point) && shown != ' ' {
                started = true;
                written.extend(before.take());
            }
            if shown != ' ' || !self.compact || matches!(token, Token::Plain(_) | Token::Currency) {
                written.push(shown);
            }
            written.extend(after.filter(|_| Some(at) == last));
        }
        Ok(written)
    }
}

fn roman(number: Option<i64>) -> String {
    const DIGITS: [&str; 10] = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];
    let Some(number @ 1..=3999) = number else { return "#".repeat(15) };
    let places = [(1000, *b"M  "), (100, *b"CDM"), (10, *b"XLC"), (1, *b"IVX")];
    let spell = |(unit, letters): (i64, [u8; 3])| {
        DIGITS[(number / unit % 10) as usize]
            .chars()
            .filter_map(|c| "IVX".find(c))
            .map(move |at| char::from(letters[at]))
    };
    places.into_iter().flat_map(spell).collect()
}

fn to_char(a: &[Value], _: &Call) -> Result<Value> {
    let mut template = Template::parse(a.text(1)?)?;
    if template.has(Token::Exponent) {
        return template.scientific(a.value(0)?).map(Value::from);
    }
    let number = match a.value(0)? {
        Value::Float4(float) => template.fit_float(f64::from(*float), f32::DIGITS)?,
        Value::Float8(float) => template.fit_float(*float, f64::DIGITS)?,
        Value::Int(int) => Numeric::from(*int).mul(&template.factor()?)?,
        _ => a.numeric(0)?.mul(&template.factor()?)?,
    };
    let keeps_minus = a.value(0)?.as_f64().is_some_and(|float| float.is_sign_negative() && !float.is_nan());
    Ok(template.write(&number, keeps_minus)?.into())
}

fn to_number(a: &[Value], _: &Call) -> Result<Value> {
    if a.text(1)?.is_empty() {
        return Ok(Value::Null);
    }
    let template = Template::parse(a.text(1)?)?;
    if template.has(Token::Exponent) {
        return Err(error!(FEATURE_NOT_SUPPORTED, "\"EEEE\" not supported for input"));
    }
    let input = a.text(0)?.chars().peekable();
    let mut reading = Reading { input, sign: ' ', digits: String::new(), decimals: None };
    for token in &template.tokens {
        if reading.input.peek().is_some() {
            reading.token(*token, &template)?;
        }
    }
    let Reading { sign, digits, decimals, .. } = reading;
    let number = Numeric::parse(&format!("{sign}{}", digits.trim_end_matches('.')))?;
    let scale = decimals.unwrap_or(0);
    let number = number.fit(Digits { precision: (template.whole + scale) as u16, scale: scale as i16 })?;
    if !template.has(Token::Shift) {
        return Ok(number.into());
    }
    Ok(number.mul(&template.factor()?.power(&Numeric::from(-1))?)?.into())
}

/// What `to_number` has read so far.
struct Reading<'a> {
    input: Peekable<Chars<'a>>,
    /// A blank until there is one.
    sign: char,
    digits: String,
    /// How many digits have followed the point, if there has been one.
    decimals: Option<usize>,
}

impl Reading<'_> {
    fn token(&mut self, token: Token, template: &Template) -> Result<()> {
        match token {
            Token::Digit(_) | Token::Point => self.place(token, template),
            Token::Roman(_) => return Err(error!(FEATURE_NOT_SUPPORTED, "\"RN\" not supported for input")),
            Token::Comma => drop(self.input.next_if_eq(&',')),
            Token::FixedSign(minus, plus) => match self.input.next_if(|c| *c != ' ' && [minus, plus].contains(c)) {
                Some(sign) => self.sign = sign,
                None => self.skip_ornament(1),
            },
            Token::Ordinal(_) if self.sign != '-' && !template.has(Token::Point) => self.skip_ornament(2),
            Token::Currency => self.skip_ornament(1),
            Token::Plain(_) => drop(self.input.next()),
            Token::Shift | Token::Sign | Token::Brackets | Token::Ordinal(_) | Token::Exponent => {}
        }
        Ok(())
    }

    /// Takes a character whatever it is, with a blank and a sign before it, or a sign after it.
    fn place(&mut self, token: Token, template: &Template) {
        let has_digit = |reading: &Self| !matches!(reading.digits.as_str(), "" | ".");
        self.input.next_if_eq(&' ');
        if self.sign == ' ' && token != Token::Point && !has_digit(self) {
            let is_sign = |c: &char| matches!(c, '+' | '-') || (*c == '<' && template.has(Token::Brackets));
            self.sign = self.input.next_if(is_sign).map_or(' ', |sign| if sign == '+' { '+' } else { '-' });
        }
        let Some(c) = self.input.next() else { return };
        let is_point = c == '.' && self.decimals.is_none() && template.has(Token::Point);
        if c.is_ascii_digit() && self.decimals == Some(template.decimals) {
            return;
        }
        if c.is_ascii_digit() || is_point {
            self.digits.push(c);
            self.decimals = if is_point { Some(0) } else { self.decimals.map(|count| count + 1) };
        }
        let is_placed = || template.tokens.iter().any(|token| matches!(token, Token::FixedSign(..)));
        match c {
            _ if self.sign != ' ' || !has_digit(self) => {}
            _ if template.has(Token::Sign) && (c.is_ascii_digit() || is_point) => {
                self.sign = self.input.next_if(|c| matches!(c, '+' | '-')).unwrap_or(' ');
            }
            '+' | '-' if is_placed() => self.sign = c,
            _ => {}
        }
    }

    /// Skips what cannot be part of a number.
    fn skip_ornament(&mut self, most: usize) {
        for _ in 0..most {
            self.input.next_if(|c| !"0123456789.,+-".contains(*c));
        }
    }
}
