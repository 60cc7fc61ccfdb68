//! A compiled regular expression, and which of two engines answers for it.
//!
//! The `regex` crate takes linear time, but has no back references or lookaround, and prefers the first alternative
//! where PostgreSQL prefers the longest match. So it answers alone only where that cannot show. Otherwise it finds the
//! places at which a match may start, and the [`Automaton`] decides.

use std::cell::OnceCell;
use std::ops::Range;

use regex::Regex;
use weir_types::{Interrupt, Result};

use super::automaton::Automaton;
use super::search::Search;
use super::syntax::{Flags, Group, Token, tokenize};

pub struct Pattern {
    tokens: Vec<Token>,
    flags: Flags,
    /// Matches wherever the pattern does and, unless `exact`, in other places too.
    outline: Regex,
    exact: bool,
    /// Whether taking as much as possible at each step is sure to give the longest match.
    greedy: bool,
    automaton: OnceCell<Result<Automaton>>,
}

/// A match: where the whole of it is, and then each group.
pub struct Found<'a> {
    string: &'a str,
    groups: Vec<Option<Range<usize>>>,
}

impl Pattern {
    pub fn new(pattern: &str, flags: Flags) -> Result<Pattern> {
        let (tokens, flags) = tokenize(pattern, flags)?;
        let exact = !tokens.iter().any(|token| matches!(token, Token::Reference(_) | Token::Open(Group::Look { .. })));
        let wavers = |token: &Token| matches!(token, Token::Or | Token::Repeat { shortest: Some(true), .. });
        let repeats_group = tokens.windows(2).any(|pair| matches!(pair, [Token::Close, Token::Repeat { .. }]));
        let greedy = exact && !repeats_group && !tokens.iter().any(wavers);
        let outline = flags.compile(&outline(&tokens))?;
        Ok(Pattern { tokens, flags, outline, exact, greedy, automaton: OnceCell::new() })
    }

    pub fn is_match(&self, string: &str, interrupt: &Interrupt) -> Result<bool> {
        if self.exact { Ok(self.outline.is_match(string)) } else { Ok(self.find(string, 0, interrupt)?.is_some()) }
    }

    /// The first match that starts at the byte `from` or later.
    pub fn find<'a>(&self, string: &'a str, mut from: usize, interrupt: &Interrupt) -> Result<Option<Found<'a>>> {
        if self.greedy {
            let groups = |found: regex::Captures| found.iter().map(|group| Some(group?.range())).collect();
            return Ok(self.outline.captures_at(string, from).map(|found| Found { string, groups: groups(found) }));
        }
        while let Some(start) = self.outline.find_at(string, from).map(|found| found.start()) {
            let automaton = self.automaton.get_or_init(|| Automaton::new(&self.tokens, self.flags));
            let automaton = automaton.as_ref().map_err(Clone::clone)?;
            if let Some(groups) = Search::new(automaton, string, interrupt).at(start)? {
                return Ok(Some(Found { string, groups }));
            }
            let Some(skipped) = string[start..].chars().next() else { break };
            from = start + skipped.len_utf8();
        }
        Ok(None)
    }
}

impl<'a> Found<'a> {
    pub fn whole(&self) -> Range<usize> {
        self.place(0).unwrap_or_default()
    }

    pub fn place(&self, group: usize) -> Option<Range<usize>> {
        self.groups.get(group)?.clone()
    }

    pub fn text(&self, group: usize) -> Option<&'a str> {
        self.string.get(self.place(group)?)
    }

    /// The numbers of the groups, or 0 for the whole match if there are none.
    pub fn reported(&self) -> Range<usize> {
        usize::from(self.groups.len() > 1)..self.groups.len()
    }
}

/// The pattern in the `regex` crate's syntax, with lookaround left out and any text for a back reference.
fn outline(tokens: &[Token]) -> String {
    let (mut out, mut hidden) = (String::new(), 0usize);
    for token in tokens {
        match token {
            Token::Open(Group::Look { .. }) => hidden += 1,
            Token::Open(_) if hidden > 0 => hidden += 1,
            Token::Close if hidden > 0 => hidden -= 1,
            _ if hidden > 0 => {}
            Token::Open(Group::Capture(_)) => out.push('('),
            Token::Open(Group::Plain) => out.push_str("(?:"),
            Token::Close => out.push(')'),
            Token::Or => out.push('|'),
            Token::Set(set) => out.push_str(set),
            Token::Assertion(assertion) => out.push_str(assertion.spelling()),
            Token::Reference(_) => out.push_str("(?s:.*?)"),
            Token::Repeat { least, most, shortest } => {
                let most = most.map(|most| most.to_string()).unwrap_or_default();
                out.push_str(&format!("{{{least},{most}}}{}", if *shortest == Some(true) { "?" } else { "" }));
            }
        }
    }
    out
}
