//! Makes a pattern's tree into the steps of an automaton.
//!
//! References and counted repetitions are written out, which could make a short pattern enormous. So each node that is
//! visited is paid for from a budget, and the work stops when that is spent.
//!
//! Nothing that can match no token may repeat without bound. Every loop thus takes a token, which `search` relies on.

use std::collections::BTreeMap;

use super::Fault;
use super::syntax::{Class, MOST_DEPTH, Node};
use super::vocabulary::{Term, Vocabulary};

/// How many nodes one pattern, and all of them, may have when they are written out.
const MOST_IN_RULE: usize = 20_000;
const MOST_IN_ALL: usize = 1_000_000;
const MOST_PARTS: usize = 100;
/// Each level of brackets is up to four levels of a tree.
const MOST_LEVELS: usize = 5 * MOST_DEPTH;
/// How many of its needs a program is tested for before it is run.
const MOST_NEEDS: usize = 3;

/// Each name's patterns, as written and as trees.
pub type Trees<'a> = BTreeMap<&'a str, Vec<(&'a str, Node)>>;

/// It starts at its first step, and has matched when it goes past its last.
#[derive(Default)]
pub struct Program {
    pub steps: Vec<Step>,
    pub parts: Vec<String>,
    /// A sentence cannot match unless it has a term from each of these.
    pub needs: Vec<Vec<Term>>,
    pub bytes: usize,
}

pub enum Step {
    /// Takes the tokens of any of these terms, which are sorted.
    Terms(Vec<Term>),
    Token(Test),
    NotBefore(Test),
    Start,
    End,
    /// Goes to the first step, and to the second if that fails.
    Fork(usize, usize),
    Jump(usize),
    /// The start of a part, and its end.
    Open,
    Close(usize),
}

pub enum Test {
    /// The token is this word, has this stem, or is within such an entity.
    Term(Term),
    Class(Class),
    Not(Box<Test>),
    All(Vec<Test>),
    Any(Vec<Test>),
}

pub struct Compiler<'a> {
    trees: &'a Trees<'a>,
    vocabulary: &'a Vocabulary,
    program: Program,
    /// The nodes visited for this program, and for all.
    spent: (usize, usize),
    levels: usize,
    /// The references that are being written out.
    open: Vec<&'a str>,
}

/// What is known of all that a node matches.
#[derive(Default)]
struct Summary {
    takes_token: bool,
    needs: Vec<Vec<Term>>,
}

impl<'a> Compiler<'a> {
    pub fn new(trees: &'a Trees<'a>, vocabulary: &'a Vocabulary) -> Self {
        Self { trees, vocabulary, program: Program::default(), spent: (0, 0), levels: 0, open: Vec::new() }
    }

    pub fn program(&mut self, tree: &'a Node) -> Result<Program, Fault> {
        self.spent.0 = 0;
        let Summary { takes_token, needs } = self.node(tree)?;
        if !takes_token {
            return Err(Fault::general("the pattern could match no token at all".into()));
        }
        self.program.steps.shrink_to_fit();
        let bytes = size_of::<Program>() + size_of_val(&*self.program.steps) + self.spent.0 * size_of::<Test>();
        Ok(Program { needs, bytes, ..std::mem::take(&mut self.program) })
    }

    fn node(&mut self, node: &'a Node) -> Result<Summary, Fault> {
        self.enter()?;
        let summary = match node {
            Node::Term(_) => self.choice(&[node])?,
            Node::Class(_) | Node::Token(_) | Node::All(_) => {
                let test = self.test(node)?;
                self.push(Step::Token(test));
                Summary { takes_token: true, needs: Vec::new() }
            }
            Node::Not(inner) => self.test(inner).map(|test| self.condition(Step::NotBefore(test)))?,
            Node::Start => self.condition(Step::Start),
            Node::End => self.condition(Step::End),
            Node::Sequence(nodes) => {
                let mut whole = Summary::default();
                for node in nodes {
                    let next = self.node(node)?;
                    whole.takes_token |= next.takes_token;
                    whole.needs.extend(next.needs);
                }
                let frequency =
                    |terms: &Vec<Term>| terms.iter().map(|&it| self.vocabulary.frequency(it)).sum::<usize>();
                whole.needs.sort_by_cached_key(frequency);
                whole.needs.truncate(MOST_NEEDS);
                whole
            }
            Node::Choice(nodes) => self.choice(&Vec::from_iter(nodes))?,
            Node::Repeat { node, least, most, is_lazy } => self.repeat(node, *least, *most, *is_lazy)?,
            Node::Part(name, inner) => {
                let part = self.program.parts.iter().position(|known| known == name).unwrap_or_else(|| {
                    self.program.parts.push(name.clone());
                    self.program.parts.len() - 1
                });
                if part == MOST_PARTS {
                    return Err(Fault::limit(format!("the pattern has more than {MOST_PARTS} named parts")));
                }
                self.push(Step::Open);
                let summary = self.node(inner)?;
                self.push(Step::Close(part));
                summary
            }
            Node::Reference(name) => self.referred(name, |compiler, nodes| compiler.choice(&nodes))?,
        };
        self.levels -= 1;
        Ok(summary)
    }

    fn choice(&mut self, nodes: &[&'a Node]) -> Result<Summary, Fault> {
        let term = |node: &&Node| if let Node::Term(term) = node { Some(*term) } else { None };
        // Terms in a row make one step.
        let branches: Vec<_> = nodes.chunk_by(|one, next| term(one).and(term(next)).is_some()).collect();
        let (mut summaries, mut jumps) = (Vec::new(), Vec::new());
        for (number, branch) in branches.iter().enumerate() {
            let fork = (number + 1 < branches.len()).then(|| self.push(Step::Jump(0)));
            let mut terms: Vec<Term> = branch.iter().filter_map(term).collect();
            summaries.push(if terms.is_empty() {
                self.node(branch[0])?
            } else {
                self.spend(terms.len())?;
                terms.sort_unstable();
                self.push(Step::Terms(terms.clone()));
                Summary { takes_token: true, needs: vec![terms] }
            });
            if let Some(fork) = fork {
                jumps.push(self.push(Step::Jump(0)));
                self.program.steps[fork] = Step::Fork(fork + 1, self.program.steps.len());
            }
        }
        let end = self.program.steps.len();
        jumps.into_iter().for_each(|jump| self.program.steps[jump] = Step::Jump(end));
        if summaries.len() == 1 {
            return Ok(summaries.remove(0));
        }
        let rarest: Option<Vec<_>> = summaries.iter().map(|summary| summary.needs.first().cloned()).collect();
        let needs = Vec::from_iter(rarest.map(|terms| terms.concat()));
        Ok(Summary { takes_token: summaries.iter().all(|summary| summary.takes_token), needs })
    }

    fn repeat(&mut self, node: &'a Node, least: usize, most: Option<usize>, is_lazy: bool) -> Result<Summary, Fault> {
        let mut summary = Summary::default();
        for _ in 0..least {
            summary = self.node(node)?;
        }
        let mut forks = Vec::new();
        for _ in least..most.unwrap_or(least + 1) {
            let fork = self.push(Step::Jump(0));
            let takes_token = self.node(node)?.takes_token;
            if most.is_none() && !takes_token {
                return Err(Fault::general("what could match no token cannot be repeated without limit".into()));
            } else if most.is_none() {
                self.push(Step::Jump(fork));
            }
            forks.push(fork);
        }
        let end = self.program.steps.len();
        for fork in forks {
            self.program.steps[fork] = if is_lazy { Step::Fork(end, fork + 1) } else { Step::Fork(fork + 1, end) };
        }
        Ok(summary)
    }

    fn test(&mut self, node: &'a Node) -> Result<Test, Fault> {
        self.enter()?;
        let each = |compiler: &mut Self, nodes: Vec<&'a Node>| {
            nodes.into_iter().map(|it| compiler.test(it)).collect::<Result<Vec<_>, _>>()
        };
        let test = match node {
            Node::Term(term) => Test::Term(*term),
            Node::Class(class) => Test::Class(*class),
            Node::Token(inner) => self.test(inner)?,
            Node::Not(inner) => Test::Not(self.test(inner)?.into()),
            Node::All(nodes) => each(self, nodes.iter().collect()).map(Test::All)?,
            Node::Choice(nodes) => each(self, nodes.iter().collect()).map(Test::Any)?,
            Node::Reference(name) => self.referred(name, each).map(Test::Any)?,
            _ => {
                let name = self.open.last().copied().unwrap_or_default();
                return Err(Fault::general(format!("\"{name}\" is used in a test, but is not one token")));
            }
        };
        self.levels -= 1;
        Ok(test)
    }

    fn referred<T>(
        &mut self,
        name: &'a str,
        compile: impl FnOnce(&mut Self, Vec<&'a Node>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        if self.open.contains(&name) {
            return Err(Fault::general(format!("\"{name}\" refers to itself")));
        }
        self.open.push(name);
        let compiled = compile(self, self.trees.get(name).into_iter().flatten().map(|(_, tree)| tree).collect())?;
        self.open.pop();
        Ok(compiled)
    }

    fn condition(&mut self, step: Step) -> Summary {
        self.push(step);
        Summary::default()
    }

    fn push(&mut self, step: Step) -> usize {
        self.program.steps.push(step);
        self.program.steps.len() - 1
    }

    fn enter(&mut self) -> Result<(), Fault> {
        self.levels += 1;
        if self.levels > MOST_LEVELS {
            return Err(Fault::limit("references are nested too deeply".into()));
        }
        self.spend(1)
    }

    fn spend(&mut self, nodes: usize) -> Result<(), Fault> {
        self.spent = (self.spent.0 + nodes, self.spent.1 + nodes);
        let (what, most) = match self.spent {
            (own, _) if own > MOST_IN_RULE => ("the pattern has", MOST_IN_RULE),
            (_, all) if all > MOST_IN_ALL => ("the rules together have", MOST_IN_ALL),
            _ => return Ok(()),
        };
        Err(Fault::limit(format!("{what} more than {most} items once repetitions and references are written out")))
    }
}
