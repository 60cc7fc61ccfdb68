//! What feeds what within one maker.
//!
//! A value may pass through variables, results, temporary tables and private streams on its way to a stored column. The
//! order of statements plays no part: a variable comes from all that is ever assigned to it in its call.

use hashbrown::{HashMap, HashSet};
use weir_plan::{Derivation, ObjectId};
use weir_types::{Reservation, Result, Text};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    /// A relation, and a position in it.
    Column(ObjectId, usize),
    /// A relation's rows as such.
    Rows(ObjectId),
    /// Files, a model, or a table that does not exist; and perhaps a column.
    Named(Text, Option<Text>),
    Variable(Variable, Part),
}

/// Stands for one call of a routine, or for the statements of one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame(usize);

/// A frame, and a slot in it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(pub Frame, pub usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    Field(usize),
    /// What has been assigned with no fields told apart.
    EveryField,
}

pub type Derived = Derivation<Vec<Node>>;

pub struct Flow {
    feeds: HashMap<Node, Vec<Node>>,
    frames: usize,
    memory: Reservation,
}

impl Flow {
    pub fn new(memory: Reservation) -> Flow {
        Flow { feeds: HashMap::new(), frames: 0, memory }
    }

    pub fn frame(&mut self) -> Frame {
        self.frames += 1;
        Frame(self.frames)
    }

    pub fn feed(&mut self, node: Node, from: &[Node]) -> Result<()> {
        self.charge(from)?;
        self.feeds.entry(node).or_default().extend_from_slice(from);
        Ok(())
    }

    /// Accounts for a list of nodes that is kept.
    pub fn charge(&mut self, nodes: &[Node]) -> Result<()> {
        self.memory.grow((nodes.len() + 2) * size_of::<Node>())
    }

    pub fn assign(&mut self, variable: Variable, value: &Derived) -> Result<()> {
        self.feed(Node::Variable(variable, Part::Whole), &value.whole)?;
        if value.fields.is_empty() {
            return self.feed(Node::Variable(variable, Part::EveryField), &value.whole);
        }
        value
            .fields
            .iter()
            .enumerate()
            .try_for_each(|(at, it)| self.feed(Node::Variable(variable, Part::Field(at)), it))
    }

    pub fn assign_field(&mut self, variable: Variable, field: usize, from: &[Node]) -> Result<()> {
        [Part::Whole, Part::Field(field)].into_iter().try_for_each(|it| self.feed(Node::Variable(variable, it), from))
    }

    /// The nodes of relations, private or not, that these are, or that they come from by way of variables alone.
    pub fn relations<'a>(&'a self, nodes: &'a [Node]) -> Vec<&'a Node> {
        let (mut waiting, mut seen, mut found) = (Vec::from_iter(nodes), HashSet::new(), Vec::new());
        while let Some(node) = waiting.pop() {
            match node {
                _ if !seen.insert(node) => {}
                Node::Variable(..) => waiting.extend(self.feeds.get(node).into_iter().flatten()),
                _ => found.push(node),
            }
        }
        found
    }

    /// The nodes that these come from, and that nothing within the maker feeds. What feeds the rows of a private
    /// relation counts only as rows.
    pub fn sources(&self, nodes: &[Node]) -> Vec<Node> {
        let mut waiting = Vec::from_iter(nodes.iter().map(|node| (node, false)));
        let (mut seen, mut sources) = (HashSet::new(), Vec::new());
        while let Some((node, as_rows)) = waiting.pop() {
            match (self.feeds.get(node), node) {
                _ if !seen.insert((node, as_rows)) => {}
                (Some(from), _) => waiting.extend(from.iter().map(|it| (it, as_rows || matches!(node, Node::Rows(_))))),
                (None, Node::Variable(..)) => {}
                (None, Node::Column(relation, _)) if as_rows => sources.push(Node::Rows(*relation)),
                (None, Node::Named(name, _)) if as_rows => sources.push(Node::Named(name.clone(), None)),
                (None, _) => sources.push(node.clone()),
            }
        }
        sources
    }
}

impl Frame {
    /// What the call returns.
    pub fn result(self) -> Variable {
        Variable(self, usize::MAX)
    }
}

impl Variable {
    pub fn read(self, field: Option<usize>) -> Vec<Node> {
        let parts = field.map_or_else(|| vec![Part::Whole], |at| vec![Part::Field(at), Part::EveryField]);
        parts.into_iter().map(|part| Node::Variable(self, part)).collect()
    }

    /// Its value, which has so many fields.
    pub fn value(self, fields: usize) -> Derived {
        Derived { whole: self.read(None), fields: (0..fields).map(|at| self.read(Some(at))).collect() }
    }
}

pub fn scalar(from: Vec<Node>) -> Derived {
    Derived { whole: from, fields: Vec::new() }
}

pub fn record(fields: impl IntoIterator<Item = Vec<Node>>) -> Derived {
    let fields = Vec::from_iter(fields);
    Derived { whole: fields.concat(), fields }
}
