//! What is said of an index besides its keys: its access method, operator classes, and the marks that a table gives it.

use weir_types::Type;

use crate::{BoundIndex, Index, IndexKind};

/// In an index of lexemes, the key of a live view's row whose own could not be computed.
pub const UNREADABLE: &[u8] = &[u8::MAX];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexTraits {
    pub method: IndexMethod,
    /// One for each key, or none at all.
    pub keys: Vec<KeyTraits>,
    /// Those of its `WITH` clause. Only a full-text index's change anything.
    pub options: Vec<(String, String)>,
    /// `CLUSTER` orders the table by it.
    pub clustered: bool,
    pub replica_identity: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyTraits {
    /// Unless it is the type's default.
    pub class: Option<String>,
    pub collation: Option<String>,
    /// That of an exclusion constraint.
    pub operator: Option<String>,
}

/// The method that was asked for. An index that holds entries is a B-tree, or else is inverted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum IndexMethod {
    #[default]
    Btree,
    Hash,
    Gist,
    Gin,
    Spgist,
    Brin,
    Fulltext,
}

/// With PostgreSQL's names and ids, but for the last.
const METHODS: [(IndexMethod, &str, u32); 7] = [
    (IndexMethod::Btree, "btree", 403),
    (IndexMethod::Hash, "hash", 405),
    (IndexMethod::Gist, "gist", 783),
    (IndexMethod::Gin, "gin", 2742),
    (IndexMethod::Spgist, "spgist", 4000),
    (IndexMethod::Brin, "brin", 3580),
    (IndexMethod::Fulltext, "fulltext", 9001),
];

/// Sets `key` to what an index of lexemes holds for one in its key at this place.
pub fn lexeme_key(place: usize, lexeme: &[u8], key: &mut Vec<u8>) {
    key.clear();
    key.push(place as u8);
    key.extend_from_slice(lexeme);
}

impl IndexMethod {
    pub fn named(name: &str) -> Option<IndexMethod> {
        METHODS.iter().find(|(_, known, _)| *known == name).map(|(method, ..)| *method)
    }

    pub fn name(self) -> &'static str {
        METHODS[self as usize].1
    }

    pub fn oid(self) -> u32 {
        METHODS[self as usize].2
    }
}

impl Index {
    pub fn key_traits(&self, key: usize) -> &KeyTraits {
        static PLAIN: KeyTraits = KeyTraits { class: None, collation: None, operator: None };
        self.traits.keys.get(key).unwrap_or(&PLAIN)
    }

    /// Whether it has its keys in their order, so that a query can look them up.
    pub fn is_searchable(&self) -> bool {
        !matches!(self.traits.method, IndexMethod::Gin | IndexMethod::Fulltext) && self.exclusion_order().is_none()
    }

    /// Whether it is an inverted index of the lexemes in its `tsvector` keys.
    pub fn holds_lexemes(&self, bound: &BoundIndex) -> bool {
        matches!(self.traits.method, IndexMethod::Gin | IndexMethod::Gist)
            && self.kind == IndexKind::Plain
            && bound.keys.iter().any(|key| key.ty() == Type::TSVECTOR)
    }

    /// For an exclusion constraint with an operator other than `=`: the places of its keys, those with `=` first, and
    /// how many those are.
    pub fn exclusion_order(&self) -> Option<(Vec<usize>, usize)> {
        if self.kind != IndexKind::Exclusion {
            return None;
        }
        let is_equality = |key: &usize| self.key_traits(*key).operator.as_deref() == Some("=");
        let (equal, others): (Vec<_>, Vec<_>) = (0..self.keys.len()).partition(is_equality);
        (!others.is_empty()).then(|| ([&equal[..], &others].concat(), equal.len()))
    }
}
