//! The tokens of a path. Strings and numbers are ECMAScript's.

use crate::{Error, Numeric, Result, error};

#[derive(PartialEq)]
pub(super) enum Token {
    Symbol(&'static str),
    /// A key or keyword, with no quotes.
    Word(String),
    String(String),
    Variable(String),
    Number(Numeric),
    End,
}

pub(super) struct Lexer<'a> {
    rest: &'a str,
    /// The text from the start of the latest token.
    from: &'a str,
}

/// The longer ones first.
const SYMBOLS: [&str; 32] = [
    "&&", "||", "**", "<=", ">=", "==", "!=", "<>", "?", "%", "$", ".", "[", "]", "{", "}", "(", ")", "|", "&", "!",
    "=", "<", ">", "@", ",", "*", "-", "+", "/", ":", "#",
];

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer { rest: text, from: text }
    }

    pub fn next(&mut self) -> Result<Token> {
        self.rest = self.rest.trim_ascii_start();
        while self.eat("/*") {
            let rest = self.rest.split_once("*/").ok_or_else(|| at_end("unexpected end of comment"))?.1;
            self.rest = rest.trim_ascii_start();
        }
        self.from = self.rest;
        match self.rest.as_bytes() {
            [] => Ok(Token::End),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            _ if self.eat("\"") => self.quoted().map(Token::String),
            _ if self.eat("$\"") => self.quoted().map(Token::Variable),
            [b'$', ..] if self.rest[1..].starts_with(is_plain) => {
                self.eat("$");
                Ok(Token::Variable(self.take(is_plain).to_owned()))
            }
            _ => match SYMBOLS.into_iter().find(|symbol| self.eat(symbol)) {
                Some("<>") => Ok(Token::Symbol("!=")),
                Some(symbol) => Ok(Token::Symbol(symbol)),
                None => self.escaped(is_plain).map(Token::Word),
            },
        }
    }

    /// The latest token as it was written.
    pub fn spelling(&self) -> &'a str {
        &self.from[..self.from.len() - self.rest.len()]
    }

    pub fn error(&self, problem: &str) -> Error {
        match self.spelling() {
            "" => at_end(problem),
            near => error!(SYNTAX_ERROR, "{problem} at or near \"{near}\" of jsonpath input"),
        }
    }

    fn number(&mut self) -> Result<Token> {
        let digit = |c: char| c.is_ascii_digit();
        if !self.eat("0") {
            self.take(digit);
        }
        if self.eat(".") {
            self.take(digit);
        }
        if let [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..] = self.rest.as_bytes() {
            self.rest = &self.rest[1..];
            let _ = self.eat("+") || self.eat("-");
            if self.take(digit).is_empty() {
                return Err(self.error("invalid numeric literal"));
            }
        }
        if let Some(rest) = self.rest.strip_prefix(is_plain) {
            self.rest = rest;
            return Err(self.error("trailing junk after numeric literal"));
        }
        Numeric::parse(self.spelling()).map(Token::Number)
    }

    fn quoted(&mut self) -> Result<String> {
        let text = self.escaped(|c| c != '"' && c != '\\')?;
        if self.eat("\"") { Ok(text) } else { Err(at_end("unexpected end of quoted string")) }
    }

    /// A run of escapes and of the characters that are `plain`.
    fn escaped(&mut self, plain: fn(char) -> bool) -> Result<String> {
        let mut text = self.take(plain).to_owned();
        while self.eat("\\") {
            text.push(self.escape()?);
            text.push_str(self.take(plain));
        }
        Ok(text)
    }

    fn escape(&mut self) -> Result<char> {
        let letter = self.rest.chars().next().ok_or_else(|| self.error("unexpected end after backslash"))?;
        self.rest = &self.rest[letter.len_utf8()..];
        let code = match letter {
            'b' => 0x08,
            'f' => 0x0c,
            'n' => 0x0a,
            'r' => 0x0d,
            't' => 0x09,
            'v' => 0x0b,
            'x' => self.hex(2, 2).ok_or_else(|| self.error("invalid hex character sequence"))?,
            'u' => match self.code_unit()? {
                high @ 0xd800..0xdc00 if self.eat("\\u") => match self.code_unit()? {
                    low @ 0xdc00..0xe000 => 0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff),
                    _ => high,
                },
                code => code,
            },
            _ => letter.into(),
        };
        if code == 0 {
            return Err(error!(UNTRANSLATABLE_CHARACTER, "unsupported Unicode escape sequence")
                .with_detail("\\u0000 cannot be converted to text."));
        }
        char::from_u32(code).ok_or_else(|| {
            error!(INVALID_TEXT_REPRESENTATION, "invalid input syntax for type jsonpath")
                .with_detail("Unicode low surrogate must follow a high surrogate.")
        })
    }

    fn code_unit(&mut self) -> Result<u32> {
        let code = if self.eat("{") { self.hex(1, 6).filter(|_| self.eat("}")) } else { self.hex(4, 4) };
        code.ok_or_else(|| self.error("invalid unicode sequence"))
    }

    fn hex(&mut self, least: usize, most: usize) -> Option<u32> {
        let (digits, rest) = self.rest.split_at(self.rest.bytes().take(most).take_while(u8::is_ascii_hexdigit).count());
        self.rest = rest;
        u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() >= least)
    }

    fn take(&mut self, taken: fn(char) -> bool) -> &'a str {
        let (run, rest) = self.rest.split_at(self.rest.find(|c| !taken(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        run
    }

    fn eat(&mut self, wanted: &str) -> bool {
        self.rest.strip_prefix(wanted).map(|rest| self.rest = rest).is_some()
    }
}

/// Whether the character can be part of a word.
fn is_plain(c: char) -> bool {
    !c.is_ascii_whitespace() && !"?%$.[]{}()|&!=<>@#,*:-+/\\\"".contains(c)
}

fn at_end(problem: &str) -> Error {
    error!(SYNTAX_ERROR, "{problem} at end of jsonpath input")
}
