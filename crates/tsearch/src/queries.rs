//! Making a `tsquery` of a text, and of other queries.

use std::collections::BTreeSet;

use weir_types::search::{LAST_POSITION, Node, Operator, Term, TsQuery, read_query};
use weir_types::{Result, Text, Value};

use crate::{Configuration, Work, web};

/// How a text spells a query.
#[derive(Clone, Copy)]
pub enum Syntax {
    /// That of `tsquery`.
    Operators,
    /// Words that must all be there.
    Plain,
    Phrase,
    /// That of a search engine's box.
    Web,
}

/// Takes a tree in postfix order, and leaves out the stop words, with the operators that need them.
#[derive(Default)]
struct Pruner {
    nodes: Vec<Node<Text>>,
    /// The subtrees that no operator has taken yet.
    operands: Vec<Pruned>,
}

/// With the words that it has lost before and after it, which a phrase around it must still leave room for. If it is
/// gone, both are its whole width.
#[derive(Clone, Copy, Default)]
struct Pruned {
    remains: bool,
    before: usize,
    after: usize,
}

/// Each term of the text becomes its lexemes.
pub fn read(text: &str, syntax: Syntax, configuration: &Configuration, work: &mut Work) -> Result<Value> {
    let whole = || vec![Node::Term(Term { lexeme: text.into(), weights: 0, is_prefix: false })];
    let (written, joiner) = match syntax {
        Syntax::Operators => (read_query(text)?, Operator::Phrase(1)),
        Syntax::Plain => (whole(), Operator::And),
        Syntax::Phrase => (whole(), Operator::Phrase(1)),
        Syntax::Web => (web::read(text)?, Operator::Phrase(1)),
    };
    work.hold(size_of_val(&*written))?;
    let mut pruner = Pruner::default();
    for node in written {
        match node {
            Node::Operator(operator) => pruner.operator(operator),
            Node::Term(term) => pruner.words(term.with(&*term.lexeme), joiner, configuration, work)?,
        }
    }
    TsQuery::pack(pruner.nodes)
}

/// An empty operand leaves the other as it is.
pub fn combine(operands: &[TsQuery], operator: Operator) -> Result<Value> {
    let is_whole = operands.iter().all(|query| query.root().is_some());
    let nodes = operands.iter().flat_map(TsQuery::nodes).copied();
    TsQuery::pack(nodes.chain(is_whole.then_some(Node::Operator(operator))))
}

/// Whether it has every lexeme of the other, whatever the operators.
pub fn contains(query: &TsQuery, other: &TsQuery) -> bool {
    let lexemes = BTreeSet::from_iter(query.terms().map(|term| term.lexeme));
    other.terms().all(|term| lexemes.contains(term.lexeme))
}

/// What is left of a query without its negations. If nothing is, an index cannot narrow it.
pub fn positive_part(query: &TsQuery) -> Result<Option<Value>> {
    // For each subtree that no operator has taken yet, where it starts among the nodes that are kept.
    let (mut kept, mut starts) = (Vec::new(), Vec::new());
    for node in query.nodes() {
        let Node::Operator(operator) = node else {
            starts.push(kept.len());
            kept.push(*node);
            continue;
        };
        let right = if *operator == Operator::Not { kept.len() } else { starts.pop().unwrap_or(0) };
        let left = starts.last().copied().unwrap_or(0);
        if left < right && right < kept.len() {
            kept.push(*node);
        } else if matches!(operator, Operator::Not | Operator::Or) {
            kept.truncate(left);
        }
    }
    (!kept.is_empty() || query.root().is_none()).then(|| TsQuery::pack(kept)).transpose()
}

impl Pruner {
    /// One operand, of the lexemes of a term's text.
    fn words(
        &mut self,
        term: Term<&str>,
        joiner: Operator,
        configuration: &Configuration,
        work: &mut Work,
    ) -> Result<()> {
        let (mut place, mut last) = (0, None);
        configuration.read(term.lexeme, work, |word, work| {
            place = (place + u16::from(word.counts)).min(LAST_POSITION);
            let Some(lexeme) = word.lexeme else { return Ok(()) };
            work.hold(4 * size_of::<Node<Text>>() + lexeme.len())?;
            self.nodes.push(Node::Term(term.with(Text::from(&*lexeme))));
            let gap = last.replace(place).map(|last| place - last);
            self.nodes.extend(gap.map(|gap| match joiner {
                Operator::Phrase(_) if gap > 0 => Node::Operator(Operator::Phrase(gap)),
                _ => Node::Operator(Operator::And),
            }));
            TsQuery::check_count(self.nodes.len())
        })?;
        self.operands.push(Pruned { remains: last.is_some(), ..Pruned::default() });
        Ok(())
    }

    fn operator(&mut self, operator: Operator) {
        let right = self.operands.pop().unwrap_or_default();
        if operator == Operator::Not {
            self.nodes.extend(right.remains.then_some(Node::Operator(operator)));
            return self.operands.push(right);
        }
        let left = self.operands.pop().unwrap_or_default();
        let distance = if let Operator::Phrase(distance) = operator { Some(usize::from(distance)) } else { None };
        let gap = distance.map(|distance| left.after + distance + right.before);
        let (before, after) = match (left.remains, right.remains, gap) {
            (true, true, Some(_)) => (left.before, right.after),
            (true, true, None) => (0, 0),
            (true, false, _) => (left.before, gap.unwrap_or(left.after)),
            (false, true, _) => (gap.unwrap_or(right.before), right.after),
            (false, false, _) => [gap.unwrap_or(left.before.max(right.before)); 2].into(),
        };
        if left.remains && right.remains {
            let widened = gap.map(|gap| Operator::Phrase(gap.min(usize::from(LAST_POSITION) + 1) as u16));
            self.nodes.push(Node::Operator(widened.unwrap_or(operator)));
        }
        self.operands.push(Pruned { remains: left.remains || right.remains, before, after });
    }
}
