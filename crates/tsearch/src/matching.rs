//! Whether a document matches a query.
//!
//! Outside a phrase an operand is just true or false. Within one it is a set of positions, those at which it ends, and
//! a width. `a <2> b` keeps the ends of `b` that lie two after an end of `a`. `&` and `|` line their operands up at
//! their starts, and `!` is every position but its operand's. Each node is evaluated once.

use weir_types::Result;
use weir_types::search::{Node, Operator, Term, TsQuery, TsVector, descend};

use crate::Work;

/// What a query is tested against. A term comes with the index of its node.
pub(crate) trait Source {
    fn has(&self, index: usize, term: Term<&str>) -> bool;
    /// Ascending. `None` if the term is there, but it is not known where.
    fn places(&self, index: usize, term: Term<&str>) -> Option<Vec<usize>>;
}

/// Where an operand of a phrase matches.
#[derive(Default)]
struct Ends {
    places: Vec<usize>,
    /// If so, it matches everywhere else.
    is_negated: bool,
    width: usize,
}

struct Test<'a, 'w, S> {
    query: &'a TsQuery<'a>,
    source: &'a S,
    work: &'a mut Work<'w>,
}

pub fn matches(vector: TsVector, query: &TsQuery, work: &mut Work) -> Result<bool> {
    holds(query, &vector, work)
}

pub(crate) fn holds(query: &TsQuery, source: &impl Source, work: &mut Work) -> Result<bool> {
    query.root().map_or(Ok(false), |root| Test { query, source, work }.holds(root))
}

impl<S: Source> Test<'_, '_, S> {
    fn holds(&mut self, index: usize) -> Result<bool> {
        self.work.step(4)?;
        let operator = match self.query.nodes()[index] {
            Node::Term(term) => return Ok(self.source.has(index, term)),
            Node::Operator(operator) => operator,
        };
        let (left, right) = self.query.operands(index);
        descend(|| match operator {
            Operator::Not => Ok(!self.holds(right)?),
            Operator::And => Ok(self.holds(left)? && self.holds(right)?),
            Operator::Or => Ok(self.holds(left)? || self.holds(right)?),
            Operator::Phrase(_) => Ok(self.ends(index)?.is_some_and(|ends| ends.is_somewhere())),
        })
    }

    /// `None` if that depends on positions which the document lacks.
    fn ends(&mut self, index: usize) -> Result<Option<Ends>> {
        let ends = match self.query.nodes()[index] {
            Node::Term(term) => self.source.places(index, term).map(|places| Ends { places, ..Ends::default() }),
            Node::Operator(Operator::Not) => {
                descend(|| self.ends(index - 1))?.map(|ends| Ends { is_negated: !ends.is_negated, ..ends })
            }
            Node::Operator(operator) => descend(|| self.joined(index, operator))?,
        };
        self.work.step(4 + ends.as_ref().map_or(0, |ends| ends.places.len())).map(|()| ends)
    }

    fn joined(&mut self, index: usize, operator: Operator) -> Result<Option<Ends>> {
        let (left, right) = self.query.operands(index);
        // With the larger operand first, few lists wait at a time.
        let is_swapped = self.query.size(right) > self.query.size(left);
        let is_nowhere = |ends: &Option<Ends>| ends.as_ref().is_some_and(|ends| !ends.is_somewhere());
        let (first, is_or) = (self.ends(if is_swapped { right } else { left })?, operator == Operator::Or);
        if !is_or && is_nowhere(&first) {
            return Ok(Some(Ends::default()));
        }
        let second = self.ends(if is_swapped { left } else { right })?;
        if is_nowhere(&second) && (!is_or || is_nowhere(&first)) {
            return Ok(Some(Ends::default()));
        }
        let (left, right) = if is_swapped { (second, first) } else { (first, second) };
        Ok(left.zip(right).map(|(left, right)| Ends::join(&left, &right, operator)))
    }
}

impl Ends {
    fn is_somewhere(&self) -> bool {
        self.is_negated || !self.places.is_empty()
    }

    fn join(left: &Ends, right: &Ends, operator: Operator) -> Ends {
        let [left_width, right_width] = [left, right].map(|ends| if ends.is_somewhere() { ends.width } else { 0 });
        let (width, right_shift) = match operator {
            Operator::Phrase(distance) => (left_width + usize::from(distance) + right_width, 0),
            _ => (left_width.max(right_width), left_width.saturating_sub(right_width)),
        };
        let holds = |in_left: bool, in_right: bool| match (in_left != left.is_negated, in_right != right.is_negated) {
            (left, right) if operator == Operator::Or => left || right,
            (left, right) => left && right,
        };
        let mut lefts = left.places.iter().map(|place| place + width - left_width).peekable();
        let mut rights = right.places.iter().map(|place| place + right_shift).peekable();
        let (is_negated, mut places) = (holds(false, false), Vec::new());
        while let Some(place) = lefts.peek().into_iter().chain(rights.peek()).min().copied() {
            if holds(lefts.next_if_eq(&place).is_some(), rights.next_if_eq(&place).is_some()) != is_negated {
                places.push(place);
            }
        }
        Ends { places, is_negated, width }
    }
}

impl Source for TsVector<'_> {
    /// A lexeme without positions has every weight.
    fn has(&self, _: usize, term: Term<&str>) -> bool {
        self.find(term.lexeme.as_bytes(), term.is_prefix)
            .any(|entry| entry.is_stripped() || entry.positions().any(|position| term.admits(position.weight())))
    }

    fn places(&self, _: usize, term: Term<&str>) -> Option<Vec<usize>> {
        let mut places = Vec::new();
        for entry in self.find(term.lexeme.as_bytes(), term.is_prefix) {
            if entry.is_stripped() {
                return None;
            }
            let admitted = entry.positions().filter(|position| term.admits(position.weight()));
            places.extend(admitted.map(|position| usize::from(position.place())));
        }
        if term.is_prefix {
            places.sort_unstable();
            places.dedup();
        }
        Some(places)
    }
}

/// A run of a document's words, given where each of a query's nodes occurs in the whole.
pub(crate) struct Window<'a> {
    /// For each node, the numbers of the words that it matches, ascending, with their places.
    pub occurrences: &'a [Vec<(u32, u16)>],
    pub first: usize,
    pub last: usize,
}

impl Window<'_> {
    fn within(&self, index: usize) -> impl Iterator<Item = u16> {
        let all = &self.occurrences[index];
        let later = &all[all.partition_point(|(word, _)| (*word as usize) < self.first)..];
        later.iter().take_while(|(word, _)| *word as usize <= self.last).map(|(_, place)| *place)
    }

    /// False if neither it nor any part of it can match. That takes only to see which terms it has.
    pub fn may_match(&self, query: &TsQuery) -> bool {
        let mut operands = Vec::new();
        for (index, node) in query.nodes().iter().enumerate() {
            let mut pop = || operands.pop().unwrap_or(true);
            let possible = match node {
                Node::Term(term) => self.has(index, *term),
                Node::Operator(Operator::Not) => pop() | true,
                Node::Operator(Operator::Or) => pop() | pop(),
                Node::Operator(_) => pop() & pop(),
            };
            operands.push(possible);
        }
        operands.pop().unwrap_or(false)
    }
}

impl Source for Window<'_> {
    fn has(&self, index: usize, _: Term<&str>) -> bool {
        self.within(index).next().is_some()
    }

    fn places(&self, index: usize, _: Term<&str>) -> Option<Vec<usize>> {
        let mut places = Vec::from_iter(self.within(index).map(usize::from));
        places.dedup();
        Some(places)
    }
}
