//! Reads a pattern into a tree.
//!
//! ```text
//! pattern  = sequence { "|" sequence }
//! sequence = item { item }
//! item     = [ name ":" ] ( "(" pattern ")" | "[" test "]" | "!" simple | "..." | "^" | "$" | simple ) [ repeat ]
//! repeat   = ( "?" | "*" | "+" | "{" n "}" | "{" n "," [ m ] "}" ) [ "?" ]
//! test     = all { "|" all }
//! all      = one { "&" one }
//! one      = "!" one | "(" test ")" | "[" test "]" | simple
//! simple   = word | quoted | "~" word | "<" type ">" | "/" regex "/" | CLASS | "_" | "@" name
//! ```

use weir_language::{MOST_TOKENS, PartOfSpeech};

use super::Fault;
use super::vocabulary::{Sort, Term, Vocabulary};

pub const MOST_DEPTH: usize = 40;
/// The most tokens that `...` passes over.
const GAP: usize = 10;
/// These end a word that is not in quotes.
const SIGNS: &str = "()[]{}|&!?*+\"<>/~@:^$";
const CLASSES: [(&str, Class); 4] =
    [("WORD", Class::Word), ("CAPITAL", Class::Capital), ("UPPER", Class::Upper), ("LOWER", Class::Lower)];

pub enum Node {
    Term(Term),
    Class(Class),
    /// One token that passes a test.
    Token(Box<Node>),
    /// In a test, its opposite. Elsewhere it takes no token, but the next must fail the test.
    Not(Box<Node>),
    All(Vec<Node>),
    Start,
    End,
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat {
        node: Box<Node>,
        least: usize,
        most: Option<usize>,
        is_lazy: bool,
    },
    Part(String, Box<Node>),
    /// With its `@`.
    Reference(String),
}

#[derive(Clone, Copy)]
pub enum Class {
    Any,
    Word,
    Capital,
    Upper,
    Lower,
    Tag(PartOfSpeech),
    Expression(usize),
}

/// `is_named` says whether there is a row with a name.
pub fn parse(pattern: &str, vocabulary: &mut Vocabulary, is_named: &dyn Fn(&str) -> bool) -> Result<Node, Fault> {
    let mut parser = Parser { pattern, at: 0, depth: 0, vocabulary, is_named };
    let node = parser.pattern()?;
    if parser.peek().is_some() { Err(parser.unexpected("the end")) } else { Ok(node) }
}

struct Parser<'a> {
    pattern: &'a str,
    at: usize,
    depth: usize,
    vocabulary: &'a mut Vocabulary,
    is_named: &'a dyn Fn(&str) -> bool,
}

impl<'a> Parser<'a> {
    fn pattern(&mut self) -> Result<Node, Fault> {
        self.list('|', Node::Choice, |parser| {
            let mut items = vec![parser.item()?];
            while !matches!(parser.peek(), None | Some('|' | ')')) {
                items.push(parser.item()?);
            }
            Ok(one_or(items, Node::Sequence))
        })
    }

    fn item(&mut self) -> Result<Node, Fault> {
        self.peek();
        let (start, name) = (self.at, self.word());
        let is_part = !name.is_empty() && self.rest().starts_with(':');
        self.at = if is_part { self.at + 1 } else { start };
        let node = if self.take('(') {
            self.within(')', Self::pattern)?
        } else if self.take('[') {
            Node::Token(self.within(']', Self::test)?.into())
        } else if self.take('!') {
            Node::Not(self.one()?.into())
        } else if self.take('^') {
            Node::Start
        } else if self.take('$') {
            Node::End
        } else if self.rest().starts_with("...") {
            self.at += 3;
            Node::Repeat { node: Node::Class(Class::Any).into(), least: 0, most: Some(GAP), is_lazy: true }
        } else {
            self.simple()?
        };
        let node = self.repeated(node)?;
        Ok(if is_part { Node::Part(name.into(), node.into()) } else { node })
    }

    fn repeated(&mut self, node: Node) -> Result<Node, Fault> {
        let (least, most) = if self.take('?') {
            (0, Some(1))
        } else if self.take('*') {
            (0, None)
        } else if self.take('+') {
            (1, None)
        } else if self.take('{') {
            self.within('}', |parser| {
                let least = parser.number(0)?;
                if !parser.take(',') {
                    return Ok((least, Some(least)));
                }
                Ok((least, if parser.peek() == Some('}') { None } else { Some(parser.number(least)?) }))
            })?
        } else {
            return Ok(node);
        };
        Ok(Node::Repeat { node: node.into(), least, most, is_lazy: self.take('?') })
    }

    fn number(&mut self, least: usize) -> Result<usize, Fault> {
        self.peek();
        let digits = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        let number = self.rest()[..digits].parse().ok().filter(|number| (least..=MOST_TOKENS).contains(number));
        let number = number.ok_or_else(|| self.unexpected(&format!("a number from {least} to {MOST_TOKENS}")))?;
        self.at += digits;
        Ok(number)
    }

    fn test(&mut self) -> Result<Node, Fault> {
        self.list('|', Node::Choice, |parser| parser.list('&', Node::All, Self::one))
    }

    fn one(&mut self) -> Result<Node, Fault> {
        let is_negated = self.take('!');
        let start = self.at;
        let node = if self.take('(') {
            self.within(')', Self::test)?
        } else if self.take('[') {
            self.within(']', Self::test)?
        } else {
            match self.simple()? {
                Node::Sequence(_) => return Err(Fault::at(start, "a test is of one token, so it takes one word")),
                node => node,
            }
        };
        Ok(if is_negated { Node::Not(node.into()) } else { node })
    }

    fn simple(&mut self) -> Result<Node, Fault> {
        self.peek();
        let start = self.at;
        if self.take('"') {
            let quoted = self.until('"')?.replace("\\\"", "\"").replace("\\\\", "\\");
            let words: Vec<_> = quoted.split_whitespace().map(|word| self.term(Sort::Word, word)).collect();
            let is_empty = words.is_empty();
            return if is_empty {
                Err(Fault::at(start, "the quotes hold no word"))
            } else {
                Ok(one_or(words, Node::Sequence))
            };
        }
        if self.take('/') {
            let source = self.until('/')?;
            return Ok(Node::Class(Class::Expression(self.vocabulary.expression(source, start)?)));
        }
        if self.take('<') {
            let kind = self.until('>')?.trim();
            return if kind.is_empty() {
                Err(Fault::at(start, "the entity has no type"))
            } else {
                Ok(self.term(Sort::Entity, kind))
            };
        }
        let is_stem = self.take('~');
        let is_reference = !is_stem && self.take('@');
        match self.word() {
            "" => Err(self.unexpected("a word, a class or an entity")),
            word if is_stem => Ok(self.term(Sort::Stem, word)),
            word if is_reference => match format!("@{word}") {
                name if (self.is_named)(&name) => Ok(Node::Reference(name)),
                name => Err(Fault::at(start, format!("no row is named \"{name}\""))),
            },
            "_" => Ok(Node::Class(Class::Any)),
            word if word.bytes().all(|byte| byte.is_ascii_uppercase()) => class(word, start).map(Node::Class),
            word => Ok(self.term(Sort::Word, word)),
        }
    }

    fn term(&mut self, sort: Sort, text: &str) -> Node {
        Node::Term(self.vocabulary.term(sort, text))
    }

    fn list(
        &mut self,
        between: char,
        join: fn(Vec<Node>) -> Node,
        read: fn(&mut Self) -> Result<Node, Fault>,
    ) -> Result<Node, Fault> {
        let mut nodes = vec![read(self)?];
        while self.take(between) {
            nodes.push(read(self)?);
        }
        Ok(one_or(nodes, join))
    }

    fn within<T>(&mut self, close: char, read: fn(&mut Self) -> Result<T, Fault>) -> Result<T, Fault> {
        if self.depth == MOST_DEPTH {
            let fault = Fault::at(self.at - 1, format!("brackets are nested more than {MOST_DEPTH} deep"));
            return Err(Fault { is_limit: true, ..fault });
        }
        self.depth += 1;
        let inner = read(self)?;
        self.depth -= 1;
        if self.take(close) { Ok(inner) } else { Err(self.unexpected(&format!("\"{close}\""))) }
    }

    /// What stands before the next `close` that has no backslash before it.
    fn until(&mut self, close: char) -> Result<&'a str, Fault> {
        let (rest, mut is_escaped) = (self.rest(), false);
        let length = rest.find(|sign| {
            let is_plain = !is_escaped;
            is_escaped = is_plain && sign == '\\';
            is_plain && sign == close
        });
        let length = length.ok_or_else(|| Fault::at(self.at - 1, format!("the closing {close} is missing")))?;
        self.at += length + 1;
        Ok(&rest[..length])
    }

    fn word(&mut self) -> &'a str {
        let rest = self.rest();
        let is_end =
            |&(at, sign): &(usize, char)| sign.is_whitespace() || SIGNS.contains(sign) || rest[at..].starts_with("...");
        let length = rest.char_indices().find(is_end).map_or(rest.len(), |(at, _)| at);
        self.at += length;
        &rest[..length]
    }

    fn rest(&self) -> &'a str {
        &self.pattern[self.at..]
    }

    /// Passes over spaces.
    fn peek(&mut self) -> Option<char> {
        self.at = self.pattern.len() - self.rest().trim_start().len();
        self.rest().chars().next()
    }

    fn take(&mut self, sign: char) -> bool {
        let is_next = self.peek() == Some(sign);
        self.at += usize::from(is_next);
        is_next
    }

    fn unexpected(&self, wanted: &str) -> Fault {
        let found = self.rest().chars().next().map_or("the end".into(), |sign| format!("\"{sign}\""));
        Fault::at(self.at, format!("expected {wanted}, but found {found}"))
    }
}

fn class(name: &str, at: usize) -> Result<Class, Fault> {
    let classes = || PartOfSpeech::ALL.into_iter().map(|tag| (tag.name(), Class::Tag(tag))).chain(CLASSES);
    classes().find(|(known, _)| *known == name).map(|(_, class)| class).ok_or_else(|| {
        let known = Vec::from_iter(classes().map(|(known, _)| known)).join(", ");
        Fault::at(at, format!("{name} is no class: put a word in quotes, or use one of {known}"))
    })
}

fn one_or(nodes: Vec<Node>, join: fn(Vec<Node>) -> Node) -> Node {
    <[Node; 1]>::try_from(nodes).map_or_else(join, |[only]| only)
}
