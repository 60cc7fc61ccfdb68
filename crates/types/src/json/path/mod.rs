//! The SQL/JSON path language: its syntax tree and its text.
//!
//! `$.a[*] ? (@ > 1)` is an [`Expr`] whose head is the root and whose steps are a key, every element and a filter. The
//! filter holds another expression, with a comparison as its head. Running a path is a function's job.

mod lexer;
mod output;
mod parser;

use std::fmt;
use std::sync::Arc;

use super::Jsonb;
use crate::Result;

#[derive(Clone)]
pub struct JsonPath(Arc<Parsed>);

struct Parsed {
    text: String,
    strict: bool,
    expr: Expr,
}

pub struct Expr {
    pub head: Head,
    pub steps: Vec<Step>,
    /// How deep running it recurses, but for the depth of the document.
    height: usize,
}

pub enum Head {
    /// `$`
    Root,
    /// `@`
    Current,
    Last,
    Variable(String),
    Literal(Jsonb),
    /// With the symbol: `+` or `-`.
    Sign(&'static str, Box<Expr>),
    Binary(Operator, Box<[Expr; 2]>),
    Not(Box<Expr>),
    IsUnknown(Box<Expr>),
    Exists(Box<Expr>),
    LikeRegex {
        operand: Box<Expr>,
        pattern: String,
        flags: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    StartsWith,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

pub enum Step {
    Key(String),
    /// `.*`
    AnyKey,
    /// `[*]`
    AnyElement,
    /// Subscripts, each perhaps with the end of a range.
    Elements(Vec<(Expr, Option<Expr>)>),
    /// `.**`, between two levels. [`LAST_LEVEL`] stands for `last`.
    Descendants(u32, u32),
    Filter(Box<Expr>),
    Method(Method),
    /// With its template.
    Datetime(Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Abs,
    Ceiling,
    Double,
    Floor,
    KeyValue,
    Size,
    Type,
}

pub const LAST_LEVEL: u32 = u32::MAX;

/// How tightly the operators that are not in [`OPERATORS`] bind, and the one level there that does not chain.
const COMPARISON: u8 = 2;
const SIGN: u8 = 5;
const PRIMARY: u8 = 6;

/// In the order of [`Operator`]: each with its spelling and how tightly it binds.
const OPERATORS: [(Operator, &str, u8); 14] = [
    (Operator::Or, "||", 0),
    (Operator::And, "&&", 1),
    (Operator::Equal, "==", COMPARISON),
    (Operator::NotEqual, "!=", COMPARISON),
    (Operator::Less, "<", COMPARISON),
    (Operator::LessOrEqual, "<=", COMPARISON),
    (Operator::Greater, ">", COMPARISON),
    (Operator::GreaterOrEqual, ">=", COMPARISON),
    (Operator::StartsWith, "starts with", COMPARISON),
    (Operator::Add, "+", 3),
    (Operator::Subtract, "-", 3),
    (Operator::Multiply, "*", 4),
    (Operator::Divide, "/", 4),
    (Operator::Remainder, "%", 4),
];

/// In the order of [`Method`].
const METHODS: [(Method, &str); 7] = [
    (Method::Abs, "abs"),
    (Method::Ceiling, "ceiling"),
    (Method::Double, "double"),
    (Method::Floor, "floor"),
    (Method::KeyValue, "keyvalue"),
    (Method::Size, "size"),
    (Method::Type, "type"),
];

impl JsonPath {
    pub fn parse(text: &str) -> Result<JsonPath> {
        let (strict, expr) = parser::parse(text)?;
        let mut text = if strict { "strict ".to_owned() } else { String::new() };
        expr.write(true, &mut text);
        Ok(JsonPath(Arc::new(Parsed { text, strict, expr })))
    }

    /// The path in PostgreSQL's spelling, which reads back as the same path.
    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    pub fn is_strict(&self) -> bool {
        self.0.strict
    }

    pub fn expr(&self) -> &Expr {
        &self.0.expr
    }

    /// An estimate: the tree has at most a node for every three bytes of the text.
    pub(crate) fn heap_size(&self) -> usize {
        size_of::<Parsed>() + self.0.text.len() * (1 + size_of::<Expr>() / 3)
    }
}

impl fmt::Debug for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl Head {
    /// Whether it is true, false or unknown, and not a sequence of items.
    pub fn is_predicate(&self) -> bool {
        match self {
            Head::Binary(operator, _) => operator.priority() <= COMPARISON,
            Head::Not(_) | Head::IsUnknown(_) | Head::Exists(_) | Head::LikeRegex { .. } => true,
            _ => false,
        }
    }
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        OPERATORS[self as usize].1
    }

    fn priority(self) -> u8 {
        OPERATORS[self as usize].2
    }
}

impl Method {
    pub fn name(self) -> &'static str {
        METHODS[self as usize].1
    }
}
