//! `to_char` for numbers, and `to_number`.
//!
//! A template has a place for each digit, `9` or `0`. The number is rounded to the places after the point, and fills
//! those before it from the right. Unless the template places the sign, one column is kept for it, and it is written
//! just before the first digit. `FM` drops the padding.

use weir_types::{Digits, Error, Numeric, Result, Value, error};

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
                'S' => Token::Sign,
                // The C locale has no currency symbol.
                'L' => Token::Plain(' '),
                'B' | 'C' => continue,
                'V' => return Err(Error::unsupported("the number pattern V")),
                'R' if follows("N") => return Err(Error::unsupported("the number pattern RN")),
                'E' if follows("EEE") => return Err(Error::unsupported("the number pattern EEEE")),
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
        match token {
            Token::Point if self.has(Token::Point) => return Err(error!(SYNTAX_ERROR, "multiple decimal points")),
            Token::Digit(digit) if self.has(Token::Brackets) => {
                return Err(error!(SYNTAX_ERROR, "\"{digit}\" must be ahead of \"PR\""));
            }
            Token::Digit(_) if self.has(Token::Point) => self.decimals += 1,
            Token::Digit(_) => self.whole += 1,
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

    /// Drops the places after the point that a float of so many significant digits cannot fill, and rounds to the rest.
    fn fit_float(&mut self, float: f64, significant: u32) -> Result<Numeric> {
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

    fn write(&self, number: &Numeric) -> Result<String> {
        let rounded = number.round(self.decimals as i32)?;
        let (negative, digits) = (rounded.is_negative(), rounded.abs().to_string());
        let (whole, decimals) = digits.split_once('.').unwrap_or((&digits, ""));
        let mut places = self.places(whole, decimals).into_iter();
        let (mut before, after) = self.clinging_signs(negative);
        let last = self.tokens.iter().rposition(|token| matches!(token, Token::Digit(_)));
        let (mut written, mut started) = (String::new(), false);
        for (at, token) in self.tokens.iter().enumerate() {
            let shown = match *token {
                Token::Digit(_) => places.next().unwrap_or(' '),
                Token::Point if written.ends_with("NaN") => break,
                Token::Point if self.decimals == 0 && !written.ends_with('#') => continue,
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
                Token::Sign | Token::Brackets | Token::Ordinal(_) => continue,
            };
            if matches!(token, Token::Digit(_) | Token::Point) && shown != ' ' {
                started = true;
                written.extend(before.take());
            }
            if shown != ' ' || !self.compact || matches!(token, Token::Plain(_)) {
                written.push(shown);
            }
            written.extend(after.filter(|_| Some(at) == last));
        }
        Ok(written)
    }
}

fn to_char(a: &[Value], _: &Call) -> Result<Value> {
    let mut template = Template::parse(a.text(1)?)?;
    let number = match a.value(0)? {
        Value::Int(int) => Numeric::from(*int),
        Value::Float4(float) => template.fit_float(f64::from(*float), f32::DIGITS)?,
        Value::Float8(float) => template.fit_float(*float, f64::DIGITS)?,
        _ => a.numeric(0)?.clone(),
    };
    Ok(template.write(&number)?.into())
}

fn to_number(a: &[Value], _: &Call) -> Result<Value> {
    if a.text(1)?.is_empty() {
        return Ok(Value::Null);
    }
    let template = Template::parse(a.text(1)?)?;
    let mut input = a.text(0)?.chars().peekable();
    let (mut digits, mut negative, mut decimals) = (String::new(), false, None);
    let signed = template.tokens.iter().any(|token| matches!(token, Token::Sign | Token::FixedSign(..)));
    for token in &template.tokens {
        match token {
            Token::Digit(_) | Token::Point => {
                input.next_if_eq(&' ');
                if digits.is_empty() {
                    let signs = if template.has(Token::Brackets) { "+-<" } else { "+-" };
                    negative |= input.next_if(|c| signs.contains(*c)).is_some_and(|sign| sign != '+');
                }
                match input.next() {
                    Some(digit @ '0'..='9') if decimals.is_none_or(|count| count < template.decimals) => {
                        digits.push(digit);
                        decimals = decimals.map(|count| count + 1);
                    }
                    Some('.') if decimals.is_none() && template.has(Token::Point) => {
                        digits.push('.');
                        decimals = Some(0);
                    }
                    other => negative |= signed && other == Some('-'),
                }
            }
            Token::Comma => drop(input.next_if_eq(&',')),
            Token::Sign | Token::FixedSign(..) => negative |= input.next_if(|c| "+-".contains(*c)) == Some('-'),
            Token::Ordinal(_) => drop([(); 2].map(|()| input.next_if(char::is_ascii_alphabetic))),
            Token::Brackets | Token::Plain(_) => drop(input.next_if(|c| !"0123456789.,+-".contains(*c))),
        }
    }
    negative |= signed && input.next() == Some('-');
    let number = Numeric::parse(&format!("{}{digits}", if negative { '-' } else { ' ' }))?;
    let scale = decimals.unwrap_or(0);
    Ok(number.fit(Digits { precision: (template.whole + scale) as u16, scale: scale as i16 })?.into())
}
