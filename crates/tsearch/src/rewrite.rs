//! `ts_rewrite`: putting one query in place of another, wherever a third holds it.
//!
//! Chains of `&` and of `|` are flattened and sorted first, so `a & c` is found in `c & b & a`. The order is
//! PostgreSQL's, since it shows in the result.

use std::cmp::Ordering;
use std::mem::take;

use weir_types::search::{Node, Operator, Term, TsQuery, descend};
use weir_types::{Result, Text, Value};

use crate::Work;

pub struct Rewriter(Option<Tree>);

struct Tree {
    label: Label,
    /// From right to left.
    operands: Vec<Tree>,
    /// What a rule has put in is not searched by that rule.
    is_new: bool,
    /// A bit for each term that it had at first. PostgreSQL tests this before it compares, and never updates it, so a
    /// rule may miss a match between an old term and one that an earlier rule has put in.
    signature: u32,
}

#[derive(Clone)]
enum Label {
    /// With its checksum.
    Term(Term<Text>, i32),
    Operator(Operator),
}

struct Rule<'a, 'w> {
    target: Tree,
    substitute: &'a TsQuery<'a>,
    /// No fewer than the nodes of the result.
    nodes: usize,
    work: &'a mut Work<'w>,
}

impl Rewriter {
    pub fn new(query: &TsQuery) -> Rewriter {
        Rewriter(Tree::of(query))
    }

    /// Flattens and sorts the query. Each rule does so first.
    pub fn arrange(&mut self) {
        self.0.iter_mut().for_each(Tree::arrange);
    }

    /// An empty substitute removes the target.
    pub fn apply(&mut self, target: &TsQuery, substitute: &TsQuery, work: &mut Work) -> Result<()> {
        let Some(mut target) = Tree::of(target) else { return Ok(()) };
        target.arrange();
        self.arrange();
        if let Some(tree) = self.0.take() {
            self.0 = Rule { target, substitute, nodes: tree.size(), work }.apply(tree)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Value> {
        let mut nodes = Vec::new();
        self.0.into_iter().for_each(|tree| tree.write(&mut nodes));
        TsQuery::pack(nodes)
    }
}

impl Rule<'_, '_> {
    fn apply(&mut self, mut tree: Tree) -> Result<Option<Tree>> {
        if tree.is_new {
            return Ok(Some(tree));
        }
        self.work.step(self.target.operands.len() + 16)?;
        let may_match = tree.signature & self.target.signature == self.target.signature;
        if may_match && tree.compare(&self.target).is_eq() {
            return self.substitute();
        }
        let Label::Operator(operator) = tree.label else { return Ok(Some(tree)) };
        if may_match
            && matches!(self.target.label, Label::Operator(other) if other == operator)
            && tree.remove(&self.target.operands)
        {
            tree.operands.extend(self.substitute()?);
            tree.sort();
        }
        for operand in take(&mut tree.operands) {
            tree.operands.extend(descend(|| self.apply(operand))?);
        }
        let is_whole = tree.operands.len() >= if operator == Operator::Not { 1 } else { 2 };
        Ok(if is_whole { Some(tree) } else { tree.operands.pop() })
    }

    fn substitute(&mut self) -> Result<Option<Tree>> {
        let count = self.substitute.nodes().len();
        self.nodes += count;
        TsQuery::check_count(self.nodes)?;
        self.work
            .hold(count * 2 * size_of::<Tree>() + self.substitute.terms().map(|it| it.lexeme.len()).sum::<usize>())?;
        let mut tree = Tree::of(self.substitute);
        tree.iter_mut().for_each(|tree| tree.is_new = true);
        Ok(tree)
    }
}

impl Tree {
    fn new(label: Label, operands: Vec<Tree>) -> Tree {
        let own = if let Label::Term(_, checksum) = label { 1 << (checksum as u32 % 32) } else { 0 };
        let signature = operands.iter().fold(own, |all, operand| all | operand.signature);
        Tree { label, operands, is_new: false, signature }
    }

    fn of(query: &TsQuery) -> Option<Tree> {
        let mut trees = Vec::new();
        for node in query.nodes() {
            let (label, count) = match node {
                Node::Term(term) => (Label::Term(term.with(term.lexeme.into()), term.checksum()), 0),
                Node::Operator(operator) => {
                    (Label::Operator(*operator), if *operator == Operator::Not { 1 } else { 2 })
                }
            };
            let operands = (0..count).filter_map(|_| trees.pop()).collect();
            trees.push(Tree::new(label, operands));
        }
        trees.pop()
    }

    fn size(&self) -> usize {
        1 + descend(|| self.operands.iter().map(Tree::size).sum::<usize>())
    }

    fn chains(&self) -> Option<Operator> {
        if let Label::Operator(operator @ (Operator::And | Operator::Or)) = self.label { Some(operator) } else { None }
    }

    fn arrange(&mut self) {
        self.flatten();
        self.sort();
    }

    fn flatten(&mut self) {
        self.is_new = false;
        let mut waiting = take(&mut self.operands);
        while let Some(mut operand) = waiting.pop() {
            if self.chains().is_some() && operand.chains() == self.chains() {
                waiting.append(&mut operand.operands);
            } else {
                descend(|| operand.flatten());
                self.operands.push(operand);
            }
        }
        self.operands.reverse();
    }

    fn sort(&mut self) {
        descend(|| self.operands.iter_mut().for_each(Tree::sort));
        if self.chains().is_some() {
            self.operands.sort_by(Tree::compare);
        }
    }

    /// Weights and prefixes make no difference.
    fn compare(&self, other: &Tree) -> Ordering {
        match (&self.label, &other.label) {
            (Label::Term(a, first), Label::Term(b, second)) => second.cmp(first).then_with(|| a.lexeme.cmp(&b.lexeme)),
            (Label::Term(..), Label::Operator(_)) => Ordering::Greater,
            (Label::Operator(_), Label::Term(..)) => Ordering::Less,
            (Label::Operator(a), Label::Operator(b)) => {
                let (a, b) = (a.numbers(), b.numbers());
                let mut operands = self.operands.iter().zip(&other.operands).map(|(a, b)| descend(|| a.compare(b)));
                let shape = (b.0, other.operands.len()).cmp(&(a.0, self.operands.len()));
                shape.then_with(|| operands.find(|order| order.is_ne()).unwrap_or(b.1.cmp(&a.1)))
            }
        }
    }

    /// Takes these sorted trees out of its operands, if it has them all and others too.
    fn remove(&mut self, unwanted: &[Tree]) -> bool {
        let mut rest = unwanted.iter().peekable();
        let found =
            Vec::from_iter(self.operands.iter().map(|own| rest.next_if(|it| own.compare(it).is_eq()).is_some()));
        let has_them = rest.peek().is_none() && found.contains(&false);
        let mut found = found.into_iter();
        self.operands.retain(|_| !has_them || found.next() == Some(false));
        has_them
    }

    /// In postfix order. A chain's rightmost pair is its first two operands, and the others follow it from the last.
    fn write(mut self, nodes: &mut Vec<Node<Text>>) {
        let operator = match &self.label {
            Label::Term(term, _) => return nodes.push(Node::Term(term.clone())),
            Label::Operator(operator) => *operator,
        };
        let mut operands = take(&mut self.operands);
        let pair = Vec::from_iter(operands.drain(..operands.len().min(2)).rev());
        let total = operands.len() + 1;
        descend(|| operands.into_iter().chain(pair).for_each(|operand| operand.write(nodes)));
        nodes.extend(std::iter::repeat_n(Node::Operator(operator), total));
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        descend(|| self.operands.clear());
    }
}
