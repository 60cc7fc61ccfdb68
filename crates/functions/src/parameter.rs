//! What a function accepts: named parameters, each of a fixed or a polymorphic type.

use std::fmt;

use weir_types::{Type, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: &'static str,
    pub pattern: Pattern,
    pub default: Option<Value>,
    /// Whether it stands for one or more arguments. Only the last parameter can.
    pub variadic: bool,
}

/// A type, or one of PostgreSQL's pseudo-types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Exact(Type),
    /// Any type, whatever the other arguments are.
    Any,
    /// Any type but an array.
    NonArray,
    /// The call's element type: the common type of all its `Element`s and the elements of all its `Array`s.
    Element,
    /// An array of the call's element type.
    Array,
    /// As `Element`, but that must be an enum.
    Enum,
    /// The rest are only for users' functions, where a [`Binding`](crate::Binding) gives all of these their meaning.
    Range,
    Multirange,
    Compatible,
    CompatibleArray,
    CompatibleNonArray,
    CompatibleRange,
    CompatibleMultirange,
}

const PSEUDO_TYPES: [(&str, Pattern); 12] = [
    ("any", Pattern::Any),
    ("anynonarray", Pattern::NonArray),
    ("anyelement", Pattern::Element),
    ("anyarray", Pattern::Array),
    ("anyenum", Pattern::Enum),
    ("anyrange", Pattern::Range),
    ("anymultirange", Pattern::Multirange),
    ("anycompatible", Pattern::Compatible),
    ("anycompatiblearray", Pattern::CompatibleArray),
    ("anycompatiblenonarray", Pattern::CompatibleNonArray),
    ("anycompatiblerange", Pattern::CompatibleRange),
    ("anycompatiblemultirange", Pattern::CompatibleMultirange),
];

impl Pattern {
    /// Reads a name of `pg_type`, with `[]` for an array.
    pub(crate) fn parse(name: &str) -> Option<Pattern> {
        if let Some(element) = name.strip_suffix("[]") {
            return Some(Pattern::Exact(Type::from_catalog_name(element)?.array()));
        }
        Pattern::pseudo(name).or_else(|| Type::from_catalog_name(name).map(Pattern::Exact))
    }

    pub fn pseudo(name: &str) -> Option<Pattern> {
        PSEUDO_TYPES.iter().find(|(known, _)| *known == name).map(|(_, pattern)| *pattern)
    }

    pub(crate) fn exact(self) -> Option<Type> {
        if let Pattern::Exact(ty) = self { Some(ty) } else { None }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Pattern::Exact(ty) => ty.fmt(f),
            _ => PSEUDO_TYPES.iter().filter(|(_, pattern)| pattern == self).try_for_each(|(name, _)| f.write_str(name)),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.pattern)?;
        match &self.default {
            Some(Value::Null) => f.write_str(" = NULL"),
            Some(Value::Text(text)) => write!(f, " = '{text}'"),
            Some(Value::Bool(value)) => write!(f, " = {value}"),
            Some(value) => write!(f, " = {value}"),
            None if self.variadic => f.write_str("..."),
            None => Ok(()),
        }
    }
}
