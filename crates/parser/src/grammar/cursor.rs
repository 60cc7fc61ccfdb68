//! The parser's state: its place among the tokens, and the depth of the tree that it builds.
//!
//! Recursion alone does not bound a tree: the loop that reads `a + b + c + ...` pushes `a` one level further down
//! at each operator. So besides the level of the node being read, the parser tracks the deepest level within the
//! current chain, and each new link moves that down by one.

use std::borrow::Cow;
use std::mem;

use weir_types::{Error, Result, error};

use super::MAX_DEPTH;
use crate::ast::Sourced;
use crate::lexer::{Kind, Lexer, Token, error_near};

const LOOKAHEAD: usize = 3;

pub(super) struct Parser<'a> {
    sql: &'a str,
    lexer: Lexer<'a>,
    /// Words are in lower case here.
    tokens: [Token<'a>; LOOKAHEAD],
    /// The lexer's error, held back until the parser reaches it, so that the first fault in the text is reported.
    invalid: Option<Error>,
    consumed: usize,
    level: usize,
    deepest: usize,
    spells_system_column: Option<bool>,
    /// The `INTO` of a `SELECT`, until the statement ends.
    pub into: Option<Box<super::temporary::IntoClause>>,
    /// Whether `ISTREAM` or `CHANGES` has been met since the statement began.
    pub reads_changes: bool,
    /// Whether it has read a `KEEP`.
    pub has_keep: bool,
    /// Whether its text is a step of a job, which keeps jobs from nesting.
    pub is_in_job: bool,
}

impl<'a> Parser<'a> {
    pub fn new(sql: &'a str) -> Parser<'a> {
        Parser::starting(sql, 0)
    }

    /// Another parser, of the text from the next token up to `end`. Positions stay as they are.
    pub fn up_to(&self, end: usize) -> Parser<'a> {
        Parser::starting(&self.sql[..end.min(self.sql.len())], self.position())
    }

    /// Likewise, for one of many parts, each of which would otherwise search all the text before it.
    pub fn part_up_to(&mut self, end: usize) -> Parser<'a> {
        Parser { spells_system_column: Some(self.spells_system_column()), ..self.up_to(end) }
    }

    /// Another parser, of the text from `start` on.
    pub fn onward(&self, start: usize) -> Parser<'a> {
        Parser::starting(self.sql, start)
    }

    fn starting(sql: &'a str, start: usize) -> Parser<'a> {
        let (lexer, tokens) = (Lexer::new(sql).starting_at(start), Default::default());
        let mut parser = Parser {
            sql,
            lexer,
            tokens,
            invalid: None,
            consumed: 0,
            level: 0,
            deepest: 0,
            spells_system_column: None,
            into: None,
            reads_changes: false,
            has_keep: false,
            is_in_job: false,
        };
        parser.skip(LOOKAHEAD);
        parser
    }

    pub fn token(&self, ahead: usize) -> &Token<'a> {
        &self.tokens[ahead]
    }

    pub fn kind(&self, ahead: usize) -> Kind {
        self.tokens[ahead].kind
    }

    /// The text of a word, symbol or operator, and "" for any other token: a quoted `"select"` is no keyword.
    pub fn peek(&self, ahead: usize) -> &str {
        let token = &self.tokens[ahead];
        if matches!(token.kind, Kind::Word | Kind::Symbol | Kind::Operator) { &token.text } else { "" }
    }

    pub fn position(&self) -> usize {
        self.tokens[0].start
    }

    /// Where the last token taken ends.
    pub fn consumed(&self) -> usize {
        self.consumed
    }

    /// Whether `ctid` or `tableoid` is a word anywhere in the text.
    pub fn spells_system_column(&mut self) -> bool {
        let mut words = self.sql.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        let is_one = |word: &[u8]| word.eq_ignore_ascii_case(b"ctid") || word.eq_ignore_ascii_case(b"tableoid");
        *self.spells_system_column.get_or_insert_with(|| words.any(is_one))
    }

    pub fn at_end(&self) -> bool {
        self.kind(0) == Kind::End
    }

    /// Whether the text has ended, or cannot be read further.
    pub fn is_past_tokens(&self) -> bool {
        matches!(self.kind(0), Kind::End | Kind::Invalid)
    }

    pub fn at_statement_end(&self) -> bool {
        self.at_end() || self.at(";")
    }

    pub fn at(&self, text: &str) -> bool {
        self.peek(0) == text
    }

    pub fn at_all(&self, texts: &[&str]) -> bool {
        texts.iter().enumerate().all(|(ahead, text)| self.peek(ahead) == *text)
    }

    pub fn advance(&mut self) -> Token<'a> {
        let next = self.read();
        let token = mem::replace(&mut self.tokens[0], next);
        self.tokens.swap(0, 1);
        self.tokens.swap(1, 2);
        self.consumed = token.end;
        token
    }

    /// Takes the next token for its text.
    pub fn take_text(&mut self) -> String {
        self.advance().text.into_owned()
    }

    pub fn skip(&mut self, count: usize) {
        for _ in 0..count {
            self.advance();
        }
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.skip(found.into());
        found
    }

    /// Takes all of the tokens or none.
    pub fn eat_all(&mut self, texts: &[&str]) -> bool {
        let found = self.at_all(texts);
        self.skip(if found { texts.len() } else { 0 });
        found
    }

    /// Takes a phrase that its first word announces.
    pub fn eat_phrase(&mut self, first: &str, rest: &[&str]) -> Result<bool> {
        let found = self.eat(first);
        if found {
            self.expect_all(rest)?;
        }
        Ok(found)
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub fn expect_all(&mut self, texts: &[&str]) -> Result<()> {
        texts.iter().try_for_each(|text| self.expect(text))
    }

    /// Takes one of two words, and tells whether it is the first.
    pub fn either(&mut self, first: &str, second: &str) -> Result<bool> {
        if self.eat(first) { Ok(true) } else { self.expect(second).map(|()| false) }
    }

    /// Reads a part if `text` introduces it.
    pub fn after<T>(&mut self, text: &str, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(text) { part(self).map(Some) } else { Ok(None) }
    }

    /// One item or more, with commas between them.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesized<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let part = part(self)?;
        self.expect(")")?;
        Ok(part)
    }

    pub fn parenthesized_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesized(|parser| parser.list(item))
    }

    /// A list in parentheses, or no items if no parenthesis follows.
    pub fn optional_list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at("(") { self.parenthesized_list(item) } else { Ok(Vec::new()) }
    }

    pub fn sourced<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<Sourced<T>> {
        let start = self.position();
        let node = part(self)?;
        Ok(Sourced { node, text: self.text_from(start).to_owned() })
    }

    /// From `start` to the last token that has been taken.
    pub fn text_from(&self, start: usize) -> &'a str {
        &self.sql[start..self.consumed]
    }

    /// Reads a subtree one level down, as a chain of its own. Every cycle of the grammar passes through here.
    pub fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = mem::replace(&mut self.deepest, self.level);
        self.level += 1;
        self.deepen()?;
        let part = part(self);
        self.level -= 1;
        self.deepest = self.deepest.max(outer);
        part
    }

    /// Accounts for a new node above all that the current chain holds.
    pub fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest <= MAX_DEPTH {
            return Ok(());
        }
        Err(error!(STATEMENT_TOO_COMPLEX, "statement is nested too deeply")
            .with_detail(format!("Expressions, queries and joins may nest {MAX_DEPTH} levels deep."))
            .at(self.position()))
    }

    /// Gives back the level of the parentheses that open the current chain, which leave no node.
    pub fn flatten(&mut self) {
        self.deepest -= 1;
    }

    /// The error for a next token that fits nowhere.
    pub fn unexpected(&self) -> Error {
        let token = self.token(0);
        let error = error_near("syntax error", &self.sql[token.start..token.end], token.start);
        match (token.kind, &self.invalid) {
            (Kind::Invalid, Some(invalid)) => invalid.clone(),
            (Kind::EventHint, _) => error.with_hint("The EVENT hint stands directly before a relation in FROM."),
            _ => error,
        }
    }

    /// 0A000 at the next token.
    pub fn unsupported(&self, what: &str) -> Error {
        Error::unsupported(what).at(self.position())
    }

    /// Fails if the next tokens start one of the given features, each a phrase and its name.
    pub fn refuse(&self, features: &[(&[&str], &str)]) -> Result<()> {
        match features.iter().find(|(phrase, _)| self.at_all(phrase)) {
            Some((_, what)) => Err(self.unsupported(what)),
            None => Ok(()),
        }
    }

    fn read(&mut self) -> Token<'a> {
        if self.invalid.is_none() {
            match self.lexer.next_token() {
                Ok(token) => return folded(token),
                Err(error) => self.invalid = Some(error),
            }
        }
        Token { kind: Kind::Invalid, text: Cow::Borrowed(""), start: self.sql.len(), end: self.sql.len() }
    }
}

fn folded(mut token: Token<'_>) -> Token<'_> {
    if token.kind == Kind::Word && token.text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        token.text.to_mut().make_ascii_lowercase();
    }
    token
}
