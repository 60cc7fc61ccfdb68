//! A regular expression as a nondeterministic automaton, with a tree of the parts that a match is divided among.
//!
//! The states of a part are numbered consecutively, from its entry to its exit. So a part, or a run of parts, can be
//! run on its own, forwards or backwards, by ignoring the edges that leave that range. A back reference is a copy of
//! its group: that lets too much through, and dividing the match finds out.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};

use regex::Regex;
use weir_types::Result;
use weir_types::json::descend;

use super::syntax::{Assertion, Flags, Group, Token, too_complex};

const MAX_STATES: usize = 200_000;
/// Each takes a compiled expression of its own.
const MAX_SETS: usize = 2000;

pub type States = RangeInclusive<usize>;

pub struct Automaton {
    pub whole: Part,
    pub groups: usize,
    pub flags: Flags,
    /// For each state, the edges that leave it, and then those that reach it.
    pub edges: Vec<[Vec<(usize, Label)>; 2]>,
    pub sets: Vec<Set>,
}

#[derive(Clone)]
pub enum Label {
    Empty,
    Set(usize),
    Assertion(Assertion),
    Look { states: States, behind: bool, wanted: bool },
}

pub struct Set {
    ascii: u128,
    regex: Regex,
}

pub struct Part {
    pub states: States,
    /// Whether it prefers the shortest match to the longest, if it cares.
    pub shortest: Option<bool>,
    /// The groups inside it.
    pub groups: Range<usize>,
    /// Whether a back reference is inside it.
    pub refers: bool,
    pub shape: Shape,
}

pub enum Shape {
    /// With no group or back reference inside, and so nothing to divide.
    Plain,
    Capture(usize, Box<Part>),
    Reference(usize),
    Sequence(Vec<Part>),
    Choice(Vec<Part>),
    /// A copy for each repetition, of which the last may serve again. The state after a copy's exit is where it ends.
    Repeat {
        copies: Vec<Part>,
        least: usize,
    },
}

impl Automaton {
    pub fn new(tokens: &[Token], flags: Flags) -> Result<Automaton> {
        let (mut closings, mut open, mut bodies) = (HashMap::new(), Vec::new(), HashMap::new());
        for (at, token) in tokens.iter().enumerate() {
            match token {
                Token::Open(group) => open.push((at, *group)),
                Token::Close if let Some((start, group)) = open.pop() => {
                    closings.insert(start, at);
                    if let Group::Capture(number) = group {
                        bodies.insert(number, start + 1..at);
                    }
                }
                _ => {}
            }
        }
        let groups = bodies.len();
        let mut builder = Builder { tokens, closings, bodies, edges: Vec::new(), sets: Vec::new(), copying: false };
        let whole = builder.choice(0..tokens.len())?;
        let sets = builder.sets.iter().map(|set| Set::new(set, flags)).collect::<Result<_>>()?;
        Ok(Automaton { whole, groups, flags, edges: builder.edges, sets })
    }
}

impl Set {
    fn new(spelling: &str, flags: Flags) -> Result<Set> {
        let regex = flags.compile(spelling)?;
        let members = (0..128u8).filter(|byte| regex.is_match(char::from(*byte).encode_utf8(&mut [0; 4])));
        Ok(Set { ascii: members.fold(0, |bits, byte| bits | 1 << byte), regex })
    }

    pub fn holds(&self, c: char) -> bool {
        if c.is_ascii() { self.ascii >> c as u32 & 1 == 1 } else { self.regex.is_match(c.encode_utf8(&mut [0; 4])) }
    }
}

impl Part {
    fn plain(states: States) -> Part {
        Part { states, shortest: None, groups: 0..0, refers: false, shape: Shape::Plain }
    }

    fn of(states: States, shortest: Option<bool>, parts: Vec<Part>, shape: impl FnOnce(Vec<Part>) -> Shape) -> Part {
        let ranges = parts.iter().map(|part| part.groups.clone()).filter(|groups| !groups.is_empty());
        let groups = ranges.reduce(|first, later| first.start..later.end).unwrap_or(0..0);
        let refers = parts.iter().any(|part| part.refers);
        let shape = if refers || !groups.is_empty() { shape(parts) } else { Shape::Plain };
        Part { states, shortest, groups, refers, shape }
    }

    fn is_plain(&self) -> bool {
        matches!(self.shape, Shape::Plain)
    }
}

struct Builder<'a> {
    tokens: &'a [Token],
    /// Where each opening parenthesis is closed, and which tokens each group holds.
    closings: HashMap<usize, usize>,
    bodies: HashMap<usize, Range<usize>>,
    edges: Vec<[Vec<(usize, Label)>; 2]>,
    sets: Vec<&'a str>,
    /// Whether this is the copy for a back reference, where the group's constraints do not hold.
    copying: bool,
}

impl Builder<'_> {
    fn choice(&mut self, tokens: Range<usize>) -> Result<Part> {
        let entry = self.state()?;
        let (mut branches, mut at) = (Vec::new(), tokens.start);
        while at <= tokens.end {
            branches.push(descend(|| self.sequence(&mut at, tokens.end))?);
            at += 1;
        }
        let exit = self.state()?;
        for branch in &branches {
            self.link(entry, *branch.states.start(), Label::Empty);
            self.link(*branch.states.end(), exit, Label::Empty);
        }
        let shortest = if let [only] = &branches[..] { only.shortest } else { Some(false) };
        Ok(Part::of(entry..=exit, shortest, branches, Shape::Choice))
    }

    /// Reads up to the next `|`. Plain neighbours that do not disagree in what they prefer become one part.
    fn sequence(&mut self, at: &mut usize, end: usize) -> Result<Part> {
        let entry = self.state()?;
        let (mut parts, mut exit) = (Vec::<Part>::new(), entry);
        while *at < end && !matches!(self.tokens[*at], Token::Or) {
            let atom = *at;
            *at = self.closings.get(&atom).unwrap_or(&atom) + 1;
            let part = match self.tokens.get(*at) {
                Some(&Token::Repeat { least, most, shortest }) => {
                    *at += 1;
                    self.quantified(atom, least, most, shortest)?
                }
                _ => self.atom(atom)?,
            };
            self.link(exit, *part.states.start(), Label::Empty);
            exit = *part.states.end();
            match parts.last_mut() {
                Some(last)
                    if last.is_plain()
                        && part.is_plain()
                        && last.shortest.zip(part.shortest).is_none_or(|(a, b)| a == b) =>
                {
                    (last.states, last.shortest) = (*last.states.start()..=exit, last.shortest.or(part.shortest));
                }
                _ => parts.push(part),
            }
        }
        Ok(Part::of(entry..=exit, parts.iter().find_map(|part| part.shortest), parts, Shape::Sequence))
    }

    /// Only a group's last repetition is reported. If it must have one, the others are one part that goes first.
    fn quantified(&mut self, atom: usize, least: usize, most: Option<usize>, shortest: Option<bool>) -> Result<Part> {
        let inside = &self.tokens[atom..=*self.closings.get(&atom).unwrap_or(&atom)];
        if least == 0 || inside.len() == 1 || inside.iter().any(|token| matches!(token, Token::Reference(_))) {
            return self.repeat(atom, least, most, shortest);
        }
        let others = self.repeat(atom, least - 1, most.map(|most| most - 1), shortest)?;
        let last = self.atom(atom)?;
        self.link(*others.states.end(), *last.states.start(), Label::Empty);
        let (states, shortest) = (*others.states.start()..=*last.states.end(), shortest.or(last.shortest));
        Ok(Part::of(states, shortest, vec![Part { shortest, ..Part::plain(others.states) }, last], Shape::Sequence))
    }

    fn repeat(&mut self, atom: usize, least: usize, most: Option<usize>, shortest: Option<bool>) -> Result<Part> {
        let (mut copies, mut ends) = (Vec::new(), vec![self.state()?]);
        for _ in 0..most.unwrap_or(least.max(1)) {
            let (copy, end) = (self.atom(atom)?, self.state()?);
            self.link(ends[copies.len()], *copy.states.start(), Label::Empty);
            self.link(*copy.states.end(), end, Label::Empty);
            ends.push(end);
            copies.push(copy);
        }
        if let (None, Some(last)) = (most, copies.last()) {
            self.link(last.states.end() + 1, *last.states.start(), Label::Empty);
        }
        let exit = self.state()?;
        ends[least..].iter().for_each(|end| self.link(*end, exit, Label::Empty));
        let shortest = shortest.or(copies.first().and_then(|copy| copy.shortest));
        Ok(Part::of(ends[0]..=exit, shortest, copies, |copies| Shape::Repeat { copies, least }))
    }

    fn atom(&mut self, at: usize) -> Result<Part> {
        let (tokens, body) = (self.tokens, at + 1..self.closings.get(&at).copied().unwrap_or(at));
        let label = match &tokens[at] {
            Token::Open(Group::Plain) => return self.choice(body),
            Token::Open(Group::Capture(number)) => {
                let inner = self.choice(body)?;
                let (states, groups) = (inner.states.clone(), *number..inner.groups.end.max(number + 1));
                let (shortest, refers) = (inner.shortest, inner.refers);
                return Ok(Part { states, shortest, groups, refers, shape: Shape::Capture(*number, inner.into()) });
            }
            Token::Reference(number) => {
                let copying = std::mem::replace(&mut self.copying, true);
                let copy = self.choice(self.bodies.get(number).cloned().unwrap_or_default())?;
                self.copying = copying;
                return Ok(Part { refers: true, shape: Shape::Reference(*number), ..Part::plain(copy.states) });
            }
            Token::Set(set) => Label::Set(self.sets.iter().position(|known| known == set).unwrap_or_else(|| {
                self.sets.push(set);
                self.sets.len() - 1
            })),
            _ if self.copying => Label::Empty,
            &Token::Open(Group::Look { behind, wanted }) => {
                Label::Look { states: self.choice(body)?.states, behind, wanted }
            }
            Token::Assertion(assertion) => Label::Assertion(*assertion),
            Token::Close | Token::Or | Token::Repeat { .. } => Label::Empty,
        };
        let (entry, exit) = (self.state()?, self.state()?);
        self.link(entry, exit, label);
        Ok(Part::plain(entry..=exit))
    }

    fn state(&mut self) -> Result<usize> {
        if self.edges.len() == MAX_STATES || self.sets.len() > MAX_SETS {
            return Err(too_complex());
        }
        self.edges.push(Default::default());
        Ok(self.edges.len() - 1)
    }

    fn link(&mut self, from: usize, to: usize, label: Label) {
        self.edges[from][0].push((to, label.clone()));
        self.edges[to][1].push((from, label));
    }
}
