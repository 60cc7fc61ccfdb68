//! Reading the binary form of `jsonb`.

use std::cmp::Ordering;
use std::fmt;

use crate::text::display;
use crate::{Bytes, Numeric, Value, stored};

pub(super) const NULL: u8 = 0;
pub(super) const FALSE: u8 = 1;
pub(super) const TRUE: u8 = 2;
pub(super) const STRING: u8 = 3;
pub(super) const NUMBER: u8 = 4;
pub(super) const ARRAY: u8 = 5;
pub(super) const OBJECT: u8 = 6;

/// A whole `jsonb` value. Cloning takes constant time.
#[derive(Clone)]
pub struct Jsonb(Bytes);

/// A `jsonb` value or any part of one. Asking a node for what its kind lacks gives nothing.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub(super) &'a [u8]);

/// In the order in which values of different kinds sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Null,
    String,
    Number,
    Bool,
    Array,
    Object,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["null", "string", "number", "boolean", "array", "object"][self as usize]
    }

    pub fn is_scalar(self) -> bool {
        self < Kind::Array
    }
}

impl Jsonb {
    #[inline]
    pub fn root(&self) -> Node<'_> {
        Node(&self.0)
    }

    pub(crate) fn from_stored(bytes: &[u8]) -> Jsonb {
        Jsonb(bytes.into())
    }
}

impl<'a> Node<'a> {
    pub const NULL: Node<'static> = Node(&[NULL]);

    pub const fn from_bool(truth: bool) -> Node<'static> {
        Node(if truth { &[TRUE] } else { &[FALSE] })
    }

    pub fn to_jsonb(self) -> Jsonb {
        Jsonb::from_stored(self.0)
    }

    pub fn as_bytes(self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn kind(self) -> Kind {
        match self.tag() {
            FALSE | TRUE => Kind::Bool,
            STRING => Kind::String,
            NUMBER => Kind::Number,
            ARRAY => Kind::Array,
            OBJECT => Kind::Object,
            _ => Kind::Null,
        }
    }

    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.tag() == TRUE)
    }

    pub fn as_str(self) -> Option<&'a str> {
        str::from_utf8(self.0.strip_prefix(&[STRING])?).ok()
    }

    pub fn as_number(self) -> Option<Numeric> {
        match stored::decode(&mut self.0.strip_prefix(&[NUMBER])?) {
            Ok(Value::Numeric(number)) => Some(number),
            _ => None,
        }
    }

    /// The number of elements or members.
    #[inline]
    pub fn count(self) -> usize {
        match self.tag() {
            ARRAY => self.word(0),
            OBJECT => self.word(0) / 2,
            _ => 0,
        }
    }

    pub fn element(self, index: usize) -> Option<Node<'a>> {
        (self.tag() == ARRAY && index < self.count()).then(|| Node(self.part(index)))
    }

    pub fn elements(self) -> impl DoubleEndedIterator<Item = Node<'a>> + ExactSizeIterator + Clone {
        (0..if self.tag() == ARRAY { self.count() } else { 0 }).map(move |index| Node(self.part(index)))
    }

    pub fn member(self, key: &str) -> Option<Node<'a>> {
        let (mut low, mut high) = (0, if self.tag() == OBJECT { self.count() } else { 0 });
        while low < high {
            let middle = low.midpoint(high);
            match key_order(self.part(middle), key.as_bytes()) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return Some(Node(self.part(self.count() + middle))),
            }
        }
        None
    }

    pub fn members(self) -> impl DoubleEndedIterator<Item = (&'a str, Node<'a>)> + ExactSizeIterator + Clone {
        let count = if self.tag() == OBJECT { self.count() } else { 0 };
        (0..count).map(move |index| (str::from_utf8(self.part(index)).unwrap_or(""), Node(self.part(count + index))))
    }

    /// The elements of an array, or the values of an object.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let first = if self.tag() == OBJECT { self.count() } else { 0 };
        (first..first + self.count()).map(move |index| Node(self.part(index)))
    }

    /// 0 for a scalar.
    pub(super) fn depth(self) -> usize {
        match self.0 {
            [low, high, ..] if !self.kind().is_scalar() => usize::from(u16::from_le_bytes([*low, *high]) >> 5),
            _ => 0,
        }
    }

    #[inline]
    fn tag(self) -> u8 {
        self.0.first().map_or(NULL, |byte| byte & 7)
    }

    #[inline]
    fn width(self) -> usize {
        1 << self.0.first().map_or(0, |byte| byte >> 3 & 3)
    }

    /// The header's count at 0, and then its offsets.
    #[inline]
    fn word(self, index: usize) -> usize {
        let start = 2 + index * self.width();
        match self.0.get(start..start + self.width()) {
            Some(&[a]) => a.into(),
            Some(&[a, b]) => u16::from_le_bytes([a, b]).into(),
            Some(&[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => 0,
        }
    }

    #[inline]
    fn part(self, index: usize) -> &'a [u8] {
        let body = 2 + (1 + self.word(0)) * self.width();
        let start = if index == 0 { 0 } else { self.word(index) };
        self.0.get(body + start..body + self.word(index + 1)).unwrap_or(&[])
    }
}

impl fmt::Display for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        display(f, |out| self.write_text(out))
    }
}

impl fmt::Debug for Jsonb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.root(), f)
    }
}

/// The order of an object's keys.
#[inline]
pub(super) fn key_order(a: &[u8], b: &[u8]) -> Ordering {
    a.len().cmp(&b.len()).then_with(|| a.cmp(b))
}
