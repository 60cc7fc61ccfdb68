//! `tsquery`: a tree of terms and operators, kept in postfix order.
//!
//! A term's bytes are 0, its weights under a bit for a prefix, a little-endian length of two bytes, and its lexeme. An
//! operator's are its number, 0, and its distance likewise.

use super::word::{check_length, read_terminated};
use super::{LAST_POSITION, MOST_BYTES, query_text};
use crate::binary::take;
use crate::packed::Codec;
use crate::{Error, Packed, Packing, Result, Value, error};

/// A chain of `&` or `|` is as deep as it is long. PostgreSQL runs out of stack at about this depth.
const DEEPEST: usize = 30_000;
const MOST_NODES: usize = 1 << 20;
const PREFIX: u8 = 16;

pub(crate) const CODEC: Codec = Codec {
    parse: query_text::parse,
    write_text: |bytes, out| query_text::write(&TsQuery::new(bytes), out),
    read_binary,
    write_binary,
    write_rank,
    is_sound: |bytes| unpack(bytes).is_some(),
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node<L> {
    Term(Term<L>),
    Operator(Operator),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term<L> {
    pub lexeme: L,
    /// A bit for each weight that it matches. With none, it matches all.
    pub weights: u8,
    pub is_prefix: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Not,
    And,
    Or,
    /// The right operand starts this many words after the left one ends.
    Phrase(u16),
}

/// A query with no node is empty, and matches nothing.
#[derive(Clone, Debug, Default)]
pub struct TsQuery<'a> {
    nodes: Vec<Node<&'a str>>,
    /// For each node, the first of its subtree.
    starts: Vec<u32>,
}

/// Runs a step of a recursion over a query, on a larger stack if need be.
#[inline]
pub fn descend<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, step)
}

impl<L> Term<L> {
    #[inline]
    pub fn admits(&self, weight: u8) -> bool {
        self.weights == 0 || self.weights >> weight & 1 == 1
    }

    pub fn with<M>(&self, lexeme: M) -> Term<M> {
        Term { lexeme, weights: self.weights, is_prefix: self.is_prefix }
    }
}

impl Term<&str> {
    /// What PostgreSQL orders terms by, greatest first: a CRC-32 that shifts one way through the table of the other.
    pub fn checksum(&self) -> i32 {
        let entry = |index: u32| (0..8).fold(index, |crc, _| crc >> 1 ^ (0xEDB8_8320 * (crc & 1)));
        !self.lexeme.bytes().fold(u32::MAX, |crc, byte| entry(crc >> 24 ^ u32::from(byte)) ^ crc << 8) as i32
    }
}

impl Operator {
    pub fn phrase(distance: i64) -> Result<Operator> {
        const FARTHEST: u16 = LAST_POSITION + 1;
        u16::try_from(distance).ok().filter(|it| *it <= FARTHEST).map(Operator::Phrase).ok_or_else(|| {
            let range = format!("between zero and {FARTHEST} inclusive");
            error!(INVALID_PARAMETER_VALUE, "distance in phrase operator must be an integer value {range}")
        })
    }

    /// As on the wire, and its distance.
    pub fn numbers(self) -> (u8, u16) {
        match self {
            Operator::Not => (1, 0),
            Operator::And => (2, 0),
            Operator::Or => (3, 0),
            Operator::Phrase(distance) => (4, distance),
        }
    }

    fn from_numbers(number: u8, distance: u16) -> Option<Operator> {
        let all = [Operator::Not, Operator::And, Operator::Or, Operator::Phrase(distance)];
        all.into_iter().find(|operator| operator.numbers().0 == number)
    }
}

impl<'a> TsQuery<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> TsQuery<'a> {
        unpack(bytes).unwrap_or_default()
    }

    /// The value of a tree in postfix order. The limits are checked as the nodes come.
    pub fn pack<L: AsRef<str>>(nodes: impl IntoIterator<Item = Node<L>>) -> Result<Value> {
        pack(nodes).map(Value::Packed)
    }

    /// Refuses a query of this many nodes, before it is built.
    pub fn check_count(nodes: usize) -> Result<()> {
        if nodes <= MOST_NODES { Ok(()) } else { Err(too_large()) }
    }

    #[inline]
    pub fn nodes(&self) -> &[Node<&'a str>] {
        &self.nodes
    }

    #[inline]
    pub fn root(&self) -> Option<usize> {
        self.nodes.len().checked_sub(1)
    }

    /// The left and the right operand of the operator at this index. Only the right is `!`'s.
    #[inline]
    pub fn operands(&self, index: usize) -> (usize, usize) {
        ((self.starts[index - 1] as usize).saturating_sub(1), index - 1)
    }

    /// How many nodes the subtree at this index has.
    #[inline]
    pub fn size(&self, index: usize) -> usize {
        index + 1 - self.starts[index] as usize
    }

    /// From left to right.
    pub fn terms(&self) -> impl DoubleEndedIterator<Item = Term<&'a str>> {
        self.nodes.iter().filter_map(|node| if let Node::Term(term) = node { Some(*term) } else { None })
    }
}

pub(super) fn pack<L: AsRef<str>>(nodes: impl IntoIterator<Item = Node<L>>) -> Result<Packed> {
    let malformed = || error!(INVALID_BINARY_REPRESENTATION, "malformed tsquery");
    let (mut bytes, mut depths, mut size) = (Vec::new(), Vec::<usize>::new(), 0);
    for (index, node) in nodes.into_iter().enumerate() {
        TsQuery::check_count(index + 1)?;
        match node {
            Node::Term(Term { lexeme, weights, is_prefix }) => {
                let lexeme = lexeme.as_ref().as_bytes();
                check_length(lexeme)?;
                if size >= MOST_BYTES {
                    return Err(too_large());
                }
                size += lexeme.len() + 1;
                bytes.extend([0, weights | (PREFIX * u8::from(is_prefix))]);
                bytes.extend((lexeme.len() as u16).to_le_bytes());
                bytes.extend_from_slice(lexeme);
                depths.push(1);
            }
            Node::Operator(operator) => {
                let right = if operator == Operator::Not { 0 } else { depths.pop().ok_or_else(malformed)? };
                let depth = depths.last_mut().ok_or_else(malformed)?;
                *depth = right.max(*depth) + 1;
                if *depth > DEEPEST {
                    return Err(error!(STATEMENT_TOO_COMPLEX, "tsquery is more than {DEEPEST} operators deep"));
                }
                let (number, distance) = operator.numbers();
                bytes.extend([number, 0].into_iter().chain(distance.to_le_bytes()));
            }
        }
    }
    if depths.len() > 1 { Err(malformed()) } else { Ok(Packed::new(Packing::TsQuery, &[&bytes])) }
}

fn unpack(mut bytes: &[u8]) -> Option<TsQuery<'_>> {
    let most = bytes.len() / 4;
    let (mut nodes, mut starts) = (Vec::with_capacity(most), Vec::<u32>::with_capacity(most));
    while !bytes.is_empty() {
        let &[kind, flags, low, high] = bytes.split_off(..4)? else { return None };
        let number = u16::from_le_bytes([low, high]);
        if kind == 0 {
            let lexeme = str::from_utf8(bytes.split_off(..usize::from(number))?).ok()?;
            starts.push(nodes.len() as u32);
            nodes.push(Node::Term(Term { lexeme, weights: flags % PREFIX, is_prefix: flags >= PREFIX }));
        } else {
            let (operator, right) = (Operator::from_numbers(kind, number)?, *starts.last()?);
            starts.push(if operator == Operator::Not { right } else { starts[right.checked_sub(1)? as usize] });
            nodes.push(Node::Operator(operator));
        }
    }
    starts.last().is_none_or(|start| *start == 0).then_some(TsQuery { nodes, starts })
}

fn too_large() -> Error {
    error!(PROGRAM_LIMIT_EXCEEDED, "tsquery is too large")
        .with_detail(format!("It may have {MOST_NODES} terms and operators, and {MOST_BYTES} bytes of lexemes."))
}

/// As in PostgreSQL, smaller queries come first, and weights and prefixes make no difference.
fn write_rank(bytes: &[u8], out: &mut Vec<u8>) {
    let query = TsQuery::new(bytes);
    let size = query.terms().map(|term| term.lexeme.len()).sum::<usize>() + query.terms().count();
    out.extend([query.nodes.len(), size].into_iter().flat_map(|number| (number as u32).to_be_bytes()));
    // A distance counts after both operands, the right one first.
    let mut distances = Vec::new();
    for (index, node) in query.nodes.iter().enumerate().rev() {
        match node {
            Node::Operator(operator) => {
                out.push(!operator.numbers().0);
                distances.push((query.starts[index] as usize, operator.numbers().1));
            }
            Node::Term(term) => {
                out.push(u8::MAX);
                out.extend((term.checksum() ^ i32::MAX).to_be_bytes());
                out.extend(term.lexeme.bytes().chain([0]));
            }
        }
        while let Some((_, distance)) = distances.pop_if(|(start, _)| *start == index) {
            out.extend((!distance).to_be_bytes());
        }
    }
}

/// The wire has the nodes in the opposite order.
fn write_binary(bytes: &[u8], out: &mut Vec<u8>) {
    let query = TsQuery::new(bytes);
    out.extend((query.nodes.len() as u32).to_be_bytes());
    for node in query.nodes.iter().rev() {
        match node {
            Node::Term(term) => {
                out.extend([1, term.weights, term.is_prefix.into()].into_iter().chain(term.lexeme.bytes()).chain([0]));
            }
            Node::Operator(operator) => {
                out.extend([2, operator.numbers().0]);
                if let Operator::Phrase(distance) = operator {
                    out.extend(distance.to_be_bytes());
                }
            }
        }
    }
}

fn read_binary(input: &mut &[u8]) -> Result<Packed> {
    let count = u32::from_be_bytes(take(input)?) as usize;
    TsQuery::check_count(count)?;
    let mut node = || match take(input)? {
        [1, weights @ ..PREFIX] => {
            let is_prefix = take(input)? != [0];
            Ok(Node::Term(Term { lexeme: read_terminated(input)?, weights, is_prefix }))
        }
        [2, 4] => Operator::phrase(u16::from_be_bytes(take(input)?).into()).map(Node::Operator),
        [2, number] if let Some(operator) = Operator::from_numbers(number, 0) => Ok(Node::Operator(operator)),
        _ => Err(error!(INVALID_BINARY_REPRESENTATION, "invalid node in a tsquery")),
    };
    pack((0..count).map(|_| node()).collect::<Result<Vec<_>>>()?.into_iter().rev())
}
