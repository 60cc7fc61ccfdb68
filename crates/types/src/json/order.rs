//! How `jsonb` values sort: by kind, then by their number of elements or members, then part by part.
//!
//! PostgreSQL keeps a lone scalar in an array of one element, and so a whole value that is an empty array sorts before
//! every other.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use super::{Jsonb, Kind, Node, descend};
use crate::key::{encode_bytes, encode_int, encode_numeric};

impl Jsonb {
    /// The value's [`key`](crate::key).
    pub(crate) fn key(&self) -> Vec<u8> {
        let mut key = vec![1 + u8::from(self.follows_empty_array())];
        self.root().write_key(&mut key);
        key
    }

    fn follows_empty_array(&self) -> bool {
        self.root().kind() != Kind::Array || self.root().count() > 0
    }
}

impl Node<'_> {
    /// The order of two parts of values. Numbers are equal whatever their scales.
    pub fn compare(self, other: Node) -> Ordering {
        let differs = |order: &Ordering| order.is_ne();
        (self.kind(), self.count()).cmp(&(other.kind(), other.count())).then_with(|| match self.kind() {
            Kind::Number => self.as_number().cmp(&other.as_number()),
            Kind::Array => descend(|| {
                let mut orders = self.elements().zip(other.elements()).map(|(a, b)| a.compare(b));
                orders.find(differs).unwrap_or(Ordering::Equal)
            }),
            Kind::Object => descend(|| {
                let pairs = self.members().zip(other.members());
                pairs.map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.compare(b.1))).find(differs).unwrap_or(Ordering::Equal)
            }),
            Kind::Null | Kind::Bool | Kind::String => self.as_bytes().cmp(other.as_bytes()),
        })
    }

    fn write_key(self, out: &mut Vec<u8>) {
        out.push(self.kind() as u8);
        match self.kind() {
            Kind::Null | Kind::Bool => out.extend_from_slice(self.as_bytes()),
            Kind::String => encode_bytes(&self.as_bytes()[1..], out),
            Kind::Number => encode_numeric(&self.as_number().unwrap_or_default(), out),
            Kind::Array | Kind::Object => descend(|| {
                encode_int(self.count() as i64, 0, out);
                self.elements().for_each(|element| element.write_key(out));
                for (key, value) in self.members() {
                    encode_bytes(key.as_bytes(), out);
                    value.write_key(out);
                }
            }),
        }
    }
}

impl Ord for Jsonb {
    fn cmp(&self, other: &Jsonb) -> Ordering {
        self.follows_empty_array().cmp(&other.follows_empty_array()).then_with(|| self.root().compare(other.root()))
    }
}

impl PartialOrd for Jsonb {
    fn partial_cmp(&self, other: &Jsonb) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Jsonb {
    fn eq(&self, other: &Jsonb) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Jsonb {}

impl Hash for Jsonb {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
