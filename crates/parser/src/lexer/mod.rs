//! Text to tokens, one at a time.
//!
//! A token borrows its text unless quotes or escapes had to be resolved. After an error the lexer stands past the
//! faulty token, so a caller may go on.

mod escape;
mod quoted;

use std::borrow::Cow;

use weir_types::{Error, Result, error};

/// Longer names are cut, as in PostgreSQL.
pub(crate) const MAX_NAME_BYTES: usize = 63;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword or unquoted name, in the case in which it is written.
    Word,
    QuotedName,
    Number,
    String,
    /// `B'01'` or `X'1f'`
    BitString,
    /// Its text is the digits after the `$`.
    Parameter,
    /// Punctuation, and the operators that have a precedence of their own.
    Symbol,
    /// Any other operator.
    Operator,
    /// The comment that marks the relation of a monitoring select.
    EventHint,
    /// Stands in the parser's lookahead for a token that could not be read.
    Invalid,
    #[default]
    End,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Token<'a> {
    pub kind: Kind,
    pub text: Cow<'a, str>,
    pub start: usize,
    pub end: usize,
}

pub(crate) struct Lexer<'a> {
    sql: &'a str,
    start: usize,
    at: usize,
    /// Up to here the text is known to be single `+` and `-` tokens, which spares rescanning a long run of them.
    signs_end: usize,
    unclosed: Option<char>,
    /// Whether a backslash escapes in a string with no `E` too.
    backslashes: bool,
}

type Lexeme<'a> = (Kind, Cow<'a, str>);

impl<'a> Lexer<'a> {
    pub fn new(sql: &'a str) -> Lexer<'a> {
        Lexer { sql, start: 0, at: 0, signs_end: 0, unclosed: None, backslashes: false }
    }

    pub fn starting_at(self, start: usize) -> Lexer<'a> {
        Lexer { start, at: start, ..self }
    }

    pub fn with_backslashes(self) -> Lexer<'a> {
        Lexer { backslashes: true, ..self }
    }

    pub fn next_token(&mut self) -> Result<Token<'a>> {
        let (kind, text) = if self.skip_to_token()? { (Kind::EventHint, Cow::Borrowed("")) } else { self.lexeme()? };
        Ok(Token { kind, text, start: self.start, end: self.at })
    }

    /// Where the last token, or the last attempt at one, starts.
    pub fn token_start(&self) -> usize {
        self.start
    }

    /// The quote or comment that the text ended in, if any.
    pub fn unclosed(&self) -> Option<char> {
        self.unclosed
    }

    fn lexeme(&mut self) -> Result<Lexeme<'a>> {
        match self.rest() {
            [] => Ok(self.lexed(Kind::End)),
            [b'\'', ..] if self.backslashes => Ok((Kind::String, self.escaped_parts()?)),
            [b'\'', ..] => Ok((Kind::String, self.plain_string()?)),
            [b'"', ..] => Ok((Kind::QuotedName, cut_name(self.quoted_name()?))),
            [b'e' | b'E', b'\'', ..] => Ok((Kind::String, self.escape_string()?)),
            [b'u' | b'U', b'&', b'\'' | b'"', ..] => self.unicode_quoted(),
            [base @ (b'b' | b'B' | b'x' | b'X'), b'\'', ..] => {
                let base = char::from(base.to_ascii_lowercase());
                self.at += 1;
                Ok((Kind::BitString, format!("{base}{}", self.plain_string()?).into()))
            }
            [b'n' | b'N', b'\'', ..] => {
                self.at += 1;
                Ok((Kind::Word, Cow::Borrowed("nchar")))
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'$', b'0'..=b'9', ..] => self.parameter(),
            [b'$', ..] => self.dollar_string(),
            [b':', b':' | b'=', ..] | [b'.', b'.', ..] => Ok(self.symbol(2)),
            [first, ..] if starts_name(*first) => {
                self.skip_while(continues_name);
                Ok((Kind::Word, cut_name(Cow::Borrowed(self.text()))))
            }
            [first, ..] if is_operator(*first) && self.at >= self.signs_end => self.operator(),
            _ => Ok(self.symbol(1)),
        }
    }

    /// Skips blanks and comments. Stops after an event hint, and then says so.
    fn skip_to_token(&mut self) -> Result<bool> {
        loop {
            self.skip_while(is_blank);
            self.start = self.at;
            match self.rest() {
                [b'-', b'-', ..] => self.skip_while(|byte| !is_newline(byte)),
                [b'/', b'*', ..] => {
                    let hint = self.block_comment()?.trim().strip_prefix('+');
                    if hint.is_some_and(|hint| hint.trim().eq_ignore_ascii_case("event")) {
                        return Ok(true);
                    }
                }
                _ => return Ok(false),
            }
        }
    }

    /// The text between the outermost `/*` and `*/`.
    fn block_comment(&mut self) -> Result<&'a str> {
        let mut depth = 0usize;
        loop {
            match self.rest() {
                [] => return Err(self.unterminated('*', "unterminated /* comment")),
                [b'/', b'*', ..] => (depth, self.at) = (depth + 1, self.at + 2),
                [b'*', b'/', ..] => (depth, self.at) = (depth - 1, self.at + 2),
                _ => self.at += 1,
            }
            if depth == 0 {
                return Ok(&self.sql[self.start + 2..self.at - 2]);
            }
        }
    }

    fn number(&mut self) -> Result<Lexeme<'a>> {
        self.skip_digits();
        if self.rest().starts_with(b".") && !self.rest().starts_with(b"..") {
            self.at += 1;
            self.skip_digits();
        }
        match self.rest() {
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                self.at += 2;
                self.skip_digits();
            }
            [b'e' | b'E', b'+' | b'-', ..] => {
                self.at += 2;
                return Err(self.fault("trailing junk after numeric literal"));
            }
            _ => {}
        }
        self.refuse_junk("trailing junk after numeric literal")?;
        Ok(self.lexed(Kind::Number))
    }

    fn parameter(&mut self) -> Result<Lexeme<'a>> {
        self.at += 1;
        self.skip_digits();
        self.refuse_junk("trailing junk after parameter")?;
        Ok((Kind::Parameter, Cow::Borrowed(&self.text()[1..])))
    }

    fn refuse_junk(&mut self, message: &str) -> Result<()> {
        if !self.rest().first().is_some_and(|byte| starts_name(*byte)) {
            return Ok(());
        }
        self.skip_while(continues_name);
        Err(self.fault(message))
    }

    /// The longest run of operator characters that starts no comment. It sheds a trailing `+` or `-`, so that `a<-1`
    /// compares with -1, unless it holds a character that no operator of the SQL standard has.
    fn operator(&mut self) -> Result<Lexeme<'a>> {
        while matches!(self.rest(), [byte, ..] if is_operator(*byte))
            && !matches!(self.rest(), [b'-', b'-', ..] | [b'/', b'*', ..])
        {
            self.at += 1;
        }
        let run = self.text();
        if run.len() > 1 && !run.contains(['~', '!', '@', '#', '^', '&', '|', '`', '?', '%']) {
            self.signs_end = self.at;
            self.at = self.start + run.trim_end_matches(['+', '-']).len().max(1);
        }
        match self.text() {
            "!=" => Ok((Kind::Symbol, Cow::Borrowed("<>"))),
            "+" | "-" | "*" | "/" | "%" | "^" | "<" | ">" | "=" | "<=" | ">=" | "<>" | "=>" => {
                Ok(self.lexed(Kind::Symbol))
            }
            text if text.len() > MAX_NAME_BYTES => Err(self.fault("operator too long")),
            _ => Ok(self.lexed(Kind::Operator)),
        }
    }

    fn symbol(&mut self, length: usize) -> Lexeme<'a> {
        self.at += length;
        self.lexed(Kind::Symbol)
    }

    fn lexed(&self, kind: Kind) -> Lexeme<'a> {
        (kind, Cow::Borrowed(self.text()))
    }

    fn text(&self) -> &'a str {
        &self.sql[self.start..self.at]
    }

    fn rest(&self) -> &'a [u8] {
        &self.sql.as_bytes()[self.at..]
    }

    fn skip_digits(&mut self) {
        self.skip_while(|byte| byte.is_ascii_digit());
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        let bytes = self.sql.as_bytes();
        while self.at < bytes.len() && wanted(bytes[self.at]) {
            self.at += 1;
        }
    }

    fn fault(&self, message: &str) -> Error {
        error_near(message, self.text(), self.start)
    }

    fn unterminated(&mut self, opener: char, message: &str) -> Error {
        self.at = self.sql.len();
        self.unclosed = Some(opener);
        self.fault(message)
    }
}

/// A 42601 that quotes the faulty text, or its start if it is long.
pub(crate) fn error_near(message: &str, text: &str, position: usize) -> Error {
    const MAX_QUOTED_BYTES: usize = 1000;
    if text.is_empty() {
        return error!(SYNTAX_ERROR, "{message} at end of input").at(position);
    }
    let text = &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)];
    error!(SYNTAX_ERROR, "{message} at or near \"{text}\"").at(position)
}

fn cut_name(name: Cow<'_, str>) -> Cow<'_, str> {
    if name.len() <= MAX_NAME_BYTES {
        return name;
    }
    Cow::Owned(name[..name.floor_char_boundary(MAX_NAME_BYTES)].to_owned())
}

fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r' | 0x0c)
}

fn is_newline(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn starts_name(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80..)
}

fn continues_name(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.. | b'0'..=b'9' | b'$')
}

fn is_operator(byte: u8) -> bool {
    b"+-*/<>=~!@#%^&|`?".contains(&byte)
}
